"""The fidelity and the peak against qiskit-experiments, and the slower parts of inference."""

import time
from functools import partial

import baselines as peers
import numpy as np
import simulate
from baselines import best_time
from timing import row

import gibbsym as gs


def distance(a, b):
    return abs(np.linalg.eigvalsh(a - b)).sum() / 2


def peak(m, work):
    sample = gs.Sample.from_settings(dict(zip(work.settings, work.counts, strict=True)))
    return gs.estimate(m, sample).state.density_matrix


def fidelity(m, work):
    sample = gs.Sample.from_settings(dict(zip(work.settings, work.counts, strict=True)))
    return gs.estimate(m, sample).fidelity(np.linalg.eigh(work.rho)[1][:, -1])


def errors(m, sample):
    return gs.estimate(m, sample).posterior.errors


def run():
    m, table = gs.GibbsManifold(simulate.pauli_strings(3)), []
    for work in (peers.tomography(3, seed=seed) for seed in range(100)):
        ours, rho = best_time(partial(peak, m, work), 2)
        theirs, other = best_time(partial(peers.t_qiskit, work), 2)
        with_bars, _ = best_time(partial(fidelity, m, work), 2)
        table.append([with_bars, ours, theirs, distance(rho, work.rho), distance(other, work.rho)])
    with_bars, ours, theirs, *distances = np.mean(table, axis=0)
    row("Fidelity of three qubits, with error bars", with_bars, "`cvxpy_gaussian_lstsq`", theirs)
    strings = simulate.pauli_strings(4)
    pairs = [string for string in strings if string.count("I") >= 2]
    for title, labels in (("complete level", strings), ("66 strings on one or two", pairs)):
        seconds, _ = best_time(partial(fidelity, gs.GibbsManifold(labels), peers.tomography(4)), 2)
        row(f"The same for four qubits, on the {title}", seconds)
    row("Posterior peak of three qubits", ours, "`cvxpy_gaussian_lstsq`", theirs)
    for n in (1, 2, 3, 4):
        work, m = peers.tomography(n), gs.GibbsManifold(simulate.pauli_strings(n))
        sample = gs.Sample.from_settings(dict(zip(work.settings, work.counts, strict=True)))
        row(
            f"Sampling the posterior on the complete level, {2**n} states",
            best_time(partial(errors, m, sample), 2)[0],
        )
    start, found = time.process_time(), 0
    for planted, sample in map(simulate.planted_chain, range(100)):
        found += set(gs.search(simulate.local_strings(4), sample, keep=1).best.names) == set(
            planted
        )
    row("Search among the 39 local strings of four qubits", (time.process_time() - start) / 100)
    print(f"\nMean trace distance: {distances[0]:.4f}, against {distances[1]:.4f}.")
    print(f"The planted five terms came first in {found} of 100 searches.")
