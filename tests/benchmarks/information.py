"""Sweeps of entanglement and Fisher information, against a loop in QuTiP."""

import os
import statistics

import numpy as np
import qutip
from baselines import best_time
from timing import row

import gibbsym as gs

POINTS, SIZES = 2000, range(2, 7)


def models(n):
    """Each model's observables and λ: a sweep of the temperature, and one of a field."""
    q, sweep = gs.qubits(n), np.linspace(0.1, 2, POINTS)
    bonds = [(q[i], q[i + 1]) for i in range(n - 1)]
    heisenberg = sum(a.dot(b) for a, b in bonds) + sum(s.z for s in q) / 2
    ising = [sum(a.x * b.x for a, b in bonds), sum(s.z for s in q)]
    yield [heisenberg], sweep[:, None]
    yield ising, np.c_[np.full(POINTS, 2.0), 2 * sweep]


def exponent(observables, point):
    return sum(float(x) * op for x, op in zip(point, observables, strict=True))


def state(observables, point):
    weight = (-exponent(observables, point)).expm()
    return weight / weight.tr()


def concurrence(observables, point):
    return qutip.concurrence(state(observables, point).ptrace([0, 1]))


def negativity(observables, point):
    return qutip.negativity(state(observables, point), 0, method="eigenvalues")


def fisher(observables, point):
    """QuTiP has no function for this, so it is the Lehmann sum over its eigenstates."""
    energies, basis = exponent(observables, point).eigenstates(output_type="oper")
    p = np.exp(energies.min() - energies)
    p /= p.sum()
    half = (energies[:, None] - energies) / 2 + 1e-300
    weights = (p[:, None] + p) / 2 * (np.tanh(half) / half) ** 2
    rotated = np.array([(basis.dag() @ op @ basis).full() for op in observables])
    means = rotated.diagonal(0, 1, 2).real @ p
    flat = rotated.reshape(len(rotated), -1)
    return ((flat * weights.ravel()) @ flat.conj().T).real - np.outer(means, means)


MEASURES = {
    "Concurrence": (gs.information.concurrence, concurrence),
    "Negativity": (lambda batch: gs.information.negativity(batch, [0]), negativity),
    "Fisher information": (lambda batch: batch.fisher("sld"), fisher),
}


def compare(measure, peer, n, observables, points):
    theirs = [qutip.Qobj(op.numpy(), dims=[[2] * n] * 2) for op in observables]
    own, found = best_time(lambda: measure(gs.GibbsManifold(observables).at(points)), 3, 1)
    other, expected = best_time(lambda: [peer(theirs, point) for point in points], 2, 1)
    assert np.allclose(found, expected, atol=1e-6)
    if os.environ.get("VERBOSE"):
        print(peer.__name__, n, len(observables), f"{own:.3g} {other:.3g}", flush=True)
    return own, other


def run():
    everything = []
    for name, pair in MEASURES.items():
        times = [compare(*pair, n, *model) for n in SIZES for model in models(n)]
        ours, theirs = map(statistics.geometric_mean, zip(*times, strict=True))
        row(f"{name} at {POINTS:,} points, 2 to 6 qubits: geometric mean", ours, "QuTiP", theirs)
        everything += times
    worst = max(everything, key=lambda pair: pair[0] / pair[1])
    row(f"The worst of those {len(everything)} sweeps", worst[0], "QuTiP", worst[1])
