"""Large and infinite systems. QuSpin is told each symmetry, and gibbsym finds its own.

Each case runs once, and gibbsym's time includes building the operators.
"""

import gc
import statistics
import subprocess
import sys
import time
from functools import partial

import magnets
import numpy as np
import sympy as sp
from magnets import B, J, T
from timing import row

import gibbsym as gs

TEMPERATURES, FIELDS = np.geomspace(0.05, 20, 200), np.linspace(0, 2, 5)
CASES = {
    "ring12": ("Heisenberg ring of 12", partial(magnets.ring, 12)),
    "ring14": ("Heisenberg ring of 14", partial(magnets.ring, 14)),
    "ring16": ("Heisenberg ring of 16", partial(magnets.ring, 16)),
    "xxz14": ("XXZ ring of 14", partial(magnets.ring, 14, delta=0.5)),
    "j1j2": ("Open J₁-J₂ chain of 14", partial(magnets.open_chain, 14)),
    "ring13": ("Heisenberg ring of 13", partial(magnets.ring, 13)),
    "ring15": ("Heisenberg ring of 15", partial(magnets.ring, 15)),
    "xxz15": ("XXZ ring of 15", partial(magnets.ring, 15, delta=0.5)),
    "j1j2_13": ("Open J₁-J₂ chain of 13", partial(magnets.open_chain, 13)),
    "j1j2_15": ("Open J₁-J₂ chain of 15", partial(magnets.open_chain, 15)),
    "ni9": ("Ring of nine spins 1", partial(magnets.ring, 9, 1)),
    "cr7": ("Ring of seven spins 3/2", partial(magnets.ring, 7, "3/2")),
    "fe6": ("Ring of six spins 5/2", partial(magnets.ring, 6, "5/2")),
    "icosahedron": ("Icosahedron", magnets.icosahedron),
    "hubbard6": ("Hubbard ring of 6", partial(magnets.hubbard, 6)),
}


def timed(work):
    gc.collect()  # or else one side would pay for the garbage that the other left
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def sweep(model):
    """ln Z, U, C and χ at 1,000 points."""
    exchange, moment = model()
    at = gs.thermodynamics(exchange - B * moment, 1 / T).at({T: TEMPERATURES[:, None], B: FIELDS})
    return np.array([at.log_partition, at.energy, at.heat_capacity, at.susceptibility(B)])


def against_quspin():
    import symmetric

    sweep(partial(magnets.ring, 8))  # both load their libraries first
    symmetric.ring(8)
    times = []
    for key, (title, model) in CASES.items():
        ours, found = timed(partial(sweep, model))
        theirs, expected = timed(lambda key=key: symmetric.thermodynamics(symmetric.CASES[key]()))
        assert np.allclose(found, expected, rtol=1e-8, atol=1e-9)
        row(f"{title}: ln Z, U, C and χ at 1,000 points", ours, "QuSpin", theirs)
        times.append((ours, theirs))
    ours, theirs = map(statistics.geometric_mean, zip(*times, strict=True))
    row("Geometric mean of those", ours, "QuSpin", theirs)


def ring_of_eighteen():
    """In a process of its own, whose peak memory is then the ring's."""
    code = (
        f"import sys; sys.path[:0] = {sys.path}\n"
        "import large, magnets\n"
        "seconds, _ = large.timed(lambda: large.sweep(lambda: magnets.ring(18)))\n"
        "print(seconds, *(x.split()[1] for x in open('/proc/self/status') if 'VmHWM' in x))"
    )
    seconds, kilobytes = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
    row(f"Heisenberg ring of 18, in {kilobytes / 1024:.0f} MB", seconds)


def free_fermions():
    c = gs.fermions(1000)
    hops = sum(c[i].dag * c[i + 1] for i in range(999))
    return sweep(lambda: (-hops - hops.dag, sum(mode.n for mode in c)))


def star():
    centre, *leaves = gs.spins(*["1/2"] * 13)
    return gs.thermodynamics(J * centre.dot(sum(leaves)), 1 / T).log_partition


def transverse_ring():
    q = gs.qubits(20)
    hamiltonian = -J * sum(q[i].z * q[i - 1].z for i in range(20)) - B * sum(q).x
    return gs.thermodynamics(hamiltonian, 1 / T).log_partition


def series(cell, steps, power):
    """In a field, so that the series gives χ too."""
    L = gs.lattice(cell, len(steps[0]))
    site, others = L[(0,) * len(steps[0])], sum(L[step] for step in steps)
    if isinstance(site, gs.Vector):
        hamiltonian = J * site.dot(others) - B * site.z
    else:
        hamiltonian = J * site * others - B * site
    return gs.thermodynamics(hamiltonian, sp.Symbol("beta"), order=power + 1).log_partition


def run():
    against_quspin()
    ring_of_eighteen()
    row("1,000 free fermions at 1,000 points", timed(free_fermions)[0])
    row("ln Z of a star of 13 spins, in closed form", timed(star)[0])
    row("ln Z of the transverse-field ring of 20, in closed form", timed(transverse_ring)[0])
    half, square = gs.spins("1/2"), [(1, 0), (0, 1)]
    for title, *model, power in [
        ("Heisenberg chain", half, [(1,)], 14),
        ("square lattice", half, square, 10),
        ("triangular lattice", half, [*square, (1, 1)], 9),
        ("spin-1 chain", gs.spins(1), [(1,)], 9),
        ("square Ising model", gs.variables(s=[1, -1]), square, 11),
    ]:
        row(
            f"Series through β^{power} in a field, {title}",
            timed(partial(series, *model, power))[0],
        )
