"""Fits of observables that are nearly dependent, or whose scale floats cannot hold."""

import numpy as np
import pytest
import sympy as sp
from oracles import PAULI, close, gibbs

import gibbsym as gs


def nearly_parallel(gap):
    return [PAULI["Z"], PAULI["Z"] + gap * PAULI["X"]]


def test_nearly_dependent_observables_give_back_their_parameters():
    matrices, point = nearly_parallel(2**-12), [-1000, 1000.5]
    means = [np.trace(gibbs(matrices, point) @ matrix) for matrix in matrices]
    assert gs.GibbsManifold(matrices).fit(means).lagrange == close(point, 1e-7)


def test_means_that_no_doubles_reach_are_refused():
    with pytest.raises(gs.ConvergenceError, match="nearly dependent"):
        gs.GibbsManifold(nearly_parallel(2**-36)).fit([0.3, 0.3 + 2**-37])


def test_a_variance_that_underflows_is_refused():
    with pytest.raises(gs.ConvergenceError, match="rescale"):
        gs.GibbsManifold([[0, 1e-200, 3e-200]]).fit([1e-200])


def test_means_beyond_the_reach_of_a_given_log_partition_are_refused():
    x = sp.Symbol("x")
    with pytest.raises(gs.ConvergenceError, match="may be out of reach"):
        gs.GibbsManifold.from_log_partition(sp.log(2 * sp.cosh(x)), [x]).fit([2])
