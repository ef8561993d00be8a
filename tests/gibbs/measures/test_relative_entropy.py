"""The relative entropy where σ is cold or singular, against formulas worked out by hand."""

import mpmath as mp
import pytest
import sympy as sp

import gibbsym as gs

QUBIT = gs.GibbsManifold(["X", "Z"])
MIXED = sp.eye(2) / 2


def projector(angle):
    ket = sp.Matrix([sp.cos(angle), sp.sin(angle)])
    return ket * ket.T


def assert_digits(found, expected, digits=19):
    assert abs(sp.Float(found, 40) / expected.n(40) - 1) < 10**-digits


@pytest.mark.parametrize("field", [(50, 25), (200, 1), (3000, 4000)])
def test_a_cold_gibbs_state_has_full_rank(field):
    """Here ln σ = −λ·G − ln(2 cosh |λ|)."""
    sigma, log_cosh = QUBIT.at(field, digits=20), sp.log(sp.cosh(sp.Matrix(field).norm()))
    assert_digits(gs.relative_entropy(MIXED, sigma), log_cosh)
    assert_digits(gs.relative_entropy(mp.eye(2) / 2, sigma), log_cosh, 14)
    assert_digits(gs.relative_entropy(sp.diag(1, 0), sigma), field[1] + sp.log(2) + log_cosh)


def test_a_tiny_exact_eigenvalue_is_not_zero():
    small = sp.Rational(1, 10**80)
    turn = sp.Matrix([[3, 4], [-4, 3]]) / 5
    sigma = turn * sp.diag(1 - small, small) * turn.T
    expected = -sp.log(4 * small * (1 - small)) / 2
    assert_digits(gs.relative_entropy(QUBIT.at([0, 0], digits=20), sigma), expected)


@pytest.mark.parametrize("sigma", [sp.diag(1, 0), projector(1), mp.diag([1, 0])])
@pytest.mark.parametrize("field", [(0, 0), (0, -500)])
def test_a_gibbs_state_has_weight_outside_any_pure_state(sigma, field):
    assert gs.relative_entropy(QUBIT.at(field, digits=20), sigma) == mp.inf


@pytest.mark.parametrize("angle", [1, sp.pi / 7, sp.Symbol("t", real=True)], ids=str)
def test_a_pure_state_whose_null_eigenvalue_is_disguised(angle):
    pure = projector(angle)
    assert gs.relative_entropy(pure, pure) == 0
    assert gs.relative_entropy(pure, MIXED) == sp.log(2)
    assert gs.relative_entropy(MIXED, pure) == sp.oo
    assert gs.information.entropy(pure) == 0


def test_a_symbolic_gibbs_state_is_infinitely_far_from_a_pure_one():
    assert gs.relative_entropy(gs.GibbsManifold(["Z"]).state(), sp.diag(1, 0)) == sp.oo


def test_two_singular_states_are_compared_on_their_support():
    rho = sp.diag(projector(1) / 2, sp.S.Half)
    sigma = sp.diag(projector(1) / 4, sp.Rational(3, 4))
    assert_digits(gs.relative_entropy(rho, sigma).n(30), sp.log(sp.Rational(4, 3)) / 2)
    assert gs.relative_entropy(sp.diag(projector(2), 0), sigma) == sp.oo


def test_singular_matrices_of_many_digits():
    with mp.workdps(30):
        rho, sigma = mp.diag([0.5, 0.5, 0]), mp.diag([0.25, 0.75, 0])
        assert_digits(gs.relative_entropy(rho, sigma), sp.log(sp.Rational(4, 3)) / 2, 25)
        assert gs.relative_entropy(mp.diag([0.5, 0, 0.5]), sigma) == mp.inf


@pytest.mark.mismatch  # with no domain, the shortest form is checked outside the disc, and dropped
def test_the_means_that_specify_a_state_are_not_worked_out_again():
    x, z = sp.symbols("x z", real=True)
    plane = gs.GibbsManifold(["X", "Z"])
    entropy = gs.relative_entropy(plane.state(expectations=[x, z]), plane.state([0, 1]))
    assert not entropy.has(sp.tanh)
    in_floats = gs.relative_entropy(plane.fit([0.3, -0.4]), plane.at([0, 1]))
    assert float(entropy.subs({x: 0.3, z: -0.4})) == pytest.approx(in_floats)
