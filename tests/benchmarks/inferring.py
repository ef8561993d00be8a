"""The posterior peak against qiskit-experiments, and the slower parts of inference."""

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


def errors(m, sample):
    return gs.estimate(m, sample).errors


def run():
    m, table = gs.GibbsManifold(simulate.pauli_strings(3)), []
    for work in (peers.tomography(3, seed=seed) for seed in range(100)):
        ours, rho = best_time(partial(peak, m, work), 2)
        theirs, other = best_time(partial(peers.t_qiskit, work), 2)
        table.append([ours, theirs, distance(rho, work.rho), distance(other, work.rho)])
    ours, theirs, *distances = np.mean(table, axis=0)
    row("Posterior peak of three qubits, mean of 100 seeds", ours, "`cvxpy_gaussian_lstsq`", theirs)
    for n in (1, 2, 3, 4):
        work, m = peers.tomography(n), gs.GibbsManifold(simulate.pauli_strings(n))
        sample = gs.Sample.from_settings(dict(zip(work.settings, work.counts, strict=True)))
        row(
            f"Error bars on the complete level, {2**n} states",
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
