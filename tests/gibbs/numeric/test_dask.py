"""Each use of `executor=`, on a local cluster of Dask."""

import pytest
import sympy as sp
from dask.distributed import Client, LocalCluster
from oracles import close
from test_cold_and_degenerate import exchange, log_z, ring

import gibbsym as gs

pytestmark = pytest.mark.xdist_group("dask")
T = sp.Symbol("T", positive=True)


@pytest.fixture(scope="module")
def executor():
    """The worker is a process of its own, so that each task has to be pickled."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    cluster = LocalCluster(n_workers=1, threads_per_worker=1, **loopback)
    with cluster, Client(cluster) as client:
        yield client.get_executor()


def test_dasks_executor_takes_the_blocks_of_a_spectrum(executor):
    n, bonds = 12, ring(12)
    model = gs.thermodynamics(exchange(gs.spins(*["1/2"] * n), bonds), 1 / T, executor=executor)
    assert model.at({T: 1}).log_partition == close(log_z(n, dict.fromkeys(bonds, 1), 0, 1))


def test_dasks_executor_takes_the_clusters_of_a_series(executor):
    L = gs.lattice(gs.spins("1/2"), 2)
    hamiltonian, order = L[0, 0].dot(L[1, 0] + L[0, 1]), 5
    found = gs.thermodynamics(hamiltonian, 1 / T, order=order, executor=executor).energy
    assert sp.expand(found - gs.thermodynamics(hamiltonian, 1 / T, order=order).energy) == 0


def test_dasks_executor_takes_the_levels_of_a_search(executor):
    sample = gs.Sample.from_settings({"X": [90, 10], "Y": [52, 48], "Z": [30, 70]})
    found, alone = (gs.search(list("XYZ"), sample, runner).best for runner in (executor, None))
    assert found.names == alone.names and found.log_evidence == close(alone.log_evidence)
