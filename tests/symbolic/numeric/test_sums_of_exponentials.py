"""The quick route for sums of exponentials, against certified digits."""

import itertools
import pickle
import random

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import curve_fit
from sympy import Rational, cosh, coth, exp, log, sinh, sqrt, tanh

import gibbsym as gs
from gibbsym.symbolic.numeric.exponential import form
from gibbsym.symbolic.numeric.exponential.route import Exponentials

T, J, B = SYMBOLS = sp.symbols("T J B")
TEMPERATURES = np.array([1e-3, 0.004, 0.03, 0.2, 1, 7, 300, 1e5, -0.5])


def assert_right(expr, parameters):
    quick, certified = gs.lambdify(SYMBOLS, expr), gs.lambdify(SYMBOLS, expr, 15)
    wanted = certified(TEMPERATURES, *parameters).astype(float)
    one_by_one = [quick(t, *parameters) for t in TEMPERATURES]
    in_pairs = [quick(np.array([t, 1.0]), *parameters)[0] for t in TEMPERATURES]
    for found in (quick(TEMPERATURES, *parameters), one_by_one, in_pairs):
        np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-300)


def random_log_partition(dice):
    def energy():
        size = dice.choice([J, J, sqrt(J**2 + B**2)])
        return Rational(dice.randint(-4, 4), 2) * size + dice.randint(-2, 2) * B

    return log(sum(dice.randint(1, 3) * exp(-energy() / T) for _ in range(dice.randint(2, 5))))


@pytest.mark.parametrize("seed", range(8))
def test_derivatives_of_random_partition_functions(seed, monkeypatch):
    if seed % 2:  # as for long sums, which are set aside
        monkeypatch.setattr(form, "MAX_PAIRS", 1)
        monkeypatch.setattr(form, "MIN_ASIDE", 1)
    dice = random.Random(seed)
    free_energy = -T * random_log_partition(dice)
    parameters = [dice.choice([1, -1.3, 0.25, 1e-4]) for _ in "JB"]
    for variables in ([T], [T, T], [B], [B, B]):
        assert_right(free_energy.diff(*variables), parameters)


@pytest.mark.parametrize(
    "expr",
    [
        coth(B / T) - T / B,
        (B / T) ** 2 / sinh(B / T) ** 2,
        1 / (exp((J - B) / T) - 1),
        tanh(B / T) - 1,
        log(2 * cosh(B / T)) - B / T * tanh(B / T),
        log(1 + exp(-J / T)) ** 2 * sp.pi,
        sinh(B / T) / sqrt(sinh(B / T) ** 2 + exp(-4 * J / T)),
        J / (J + B * exp(1 - J / T)) ** 3,
        exp(-J / T) * sqrt(T),
        J / T / (exp(J / T) - 1) - log(1 - exp(-J / T)),
        -T * log(1 + 2 * cosh(B / T)),
        (J - B) * coth((J - B) / T),
        B**2 / (T * cosh(sqrt(J**2 - J * B + B**2) / T)) ** 2,
        10**40 / (1 + 10**13 * exp(J / T)) ** 24,
    ],
)
@pytest.mark.parametrize("parameters", [(1.3, 0.25), (-0.2, -0.20001), (0.5, 1e-160)])
def test_typed_formulas(expr, parameters):
    assert_right(expr, parameters)


def test_a_cold_sweep_across_ground_states_is_never_in_doubt():
    z = exp(J / T) + 1 + 2 * cosh(B / T)
    entropy = (T * log(z)).diff(T)
    fields = np.linspace(-3, 3, 20_000)
    (values,), doubtful = Exponentials(SYMBOLS, [entropy]).many_points(
        [0.02, 1.0, fields], len(fields)
    )
    assert not len(doubtful)
    wanted = gs.lambdify(SYMBOLS, entropy, 15)(0.02, 1, fields[::999]).astype(float)
    np.testing.assert_allclose(values[::999], wanted, rtol=1e-9)


def never_in_doubt(symbols, expr, *columns):
    (values,), doubtful = Exponentials(symbols, [expr]).many_points(columns, len(columns[0]))
    wanted = gs.lambdify(symbols, expr, 15)(columns[0][::50], *columns[1:]).astype(float)
    np.testing.assert_allclose(values[::50], wanted, rtol=1e-9)
    return not len(doubtful)


def test_a_cold_ring_whose_partition_function_factorises_is_never_in_doubt():
    spins = gs.qubits(6)
    hamiltonian = -sum(J * spins[i].z * spins[i - 1].z + B * spins[i].z for i in range(6))
    heat_capacity = gs.thermodynamics(hamiltonian, 1 / T).heat_capacity
    assert never_in_doubt(SYMBOLS, heat_capacity, np.linspace(0.05, 10, 500), 1.3, 0.25)


def test_a_cold_ring_with_irrational_levels_is_never_in_doubt():
    spins = gs.spins(*["1/2"] * 6)
    hamiltonian = sum(J * spins[i].dot(spins[i - 1]) - B * spins[i].z for i in range(6))
    capacity = gs.thermodynamics(hamiltonian, 1 / T).heat_capacity
    assert never_in_doubt(SYMBOLS, capacity, np.linspace(0.01, 5, 600), 1.0, 0.3)


def test_si_units_are_never_in_doubt():
    k = sp.Symbol("k")
    capacity = T * (k * T * log(1 + 3 * exp(-J / (k * T)))).diff(T, 2)
    assert never_in_doubt([T, J, k], capacity, np.linspace(2, 300, 200), 5e-22, 1.380649e-23)


def test_a_list_is_right_where_only_one_entry_is_in_doubt():
    z = 1 + exp(J / T) + 2 * cosh(B / T)
    exprs = [log(z), log(z).diff(B), log(z).diff(B, 2), T * J]
    fields = np.array([-1, 0, 1e-9, 1])
    for listed in (exprs, exprs[:3]):
        wanted = gs.lambdify(SYMBOLS, listed, 15)(0.3, 1, fields)
        found = gs.lambdify(SYMBOLS, listed)(0.3, 1, fields)
        np.testing.assert_allclose(found, np.array(wanted, float), rtol=1e-9)


def test_curve_fit_counts_the_parameters():
    function = gs.lambdify(SYMBOLS, B / (T * (3 + exp(J / T))))
    temperatures = np.linspace(0.2, 5, 30)
    fitted, _ = curve_fit(function, temperatures, function(temperatures, 1.4, 0.8))
    np.testing.assert_allclose(fitted, [1.4, 0.8])
    assert function(0.5, B=2, J=1) == function(0.5, 1, 2)
    for call in (lambda: function(1, 2), lambda: function(1, 2, 3, J=1)):
        with pytest.raises(gs.GibbsymError, match="one value for each"):
            call()


def test_shapes_limits_and_copies():
    function = gs.lambdify(SYMBOLS, [sinh(B / T) / B, exp(J)])
    first, second = function(np.array([[1.0], [2.0]]), 0, [0, 1, np.nan])
    np.testing.assert_allclose(first, [[1, np.sinh(1), np.nan], [0.5, np.sinh(0.5), np.nan]])
    assert second.shape == (2, 3) and function([], 1, 1)[0].shape == (0,)
    assert pickle.loads(pickle.dumps(function))(1, 2, 3) == function(1, 2, 3)


def test_a_sweep_from_zero_temperature_starts_in_the_ground_state():
    t = sp.Symbol("T", positive=True)
    a, b = gs.spins("1/2", "1/2")
    dimer = gs.thermodynamics(J * a.dot(b) - B * (a.z + b.z), 1 / t)
    function = gs.lambdify([t, J, B], [dimer.energy, -dimer.force(B), dimer.free_energy])
    np.testing.assert_allclose(function(0, 1, [0.5, 2]), [[-0.75, -1.75], [0, 1], [-0.75, -1.75]])
    assert np.isnan(gs.lambdify([t, B], tanh(B / t))(0, 0))  # which depends on the approach


@pytest.mark.parametrize("count", [5, 600])
def test_results_share_no_memory(count):
    sweep = np.linspace(1, 2, count)
    for exprs in ([exp(T), exp(T)], [T * (1 + exp(T)) - T * exp(T)], [coth(T), 1 / tanh(T)]):
        pairs = itertools.combinations([sweep, *gs.lambdify(T, exprs)(sweep)], 2)
        assert not any(np.shares_memory(a, b) for a, b in pairs)


def test_very_many_variables():
    expr = exp(-T) * sp.Add(*(sp.sin(k * T) / k for k in range(1, 251)))
    assert gs.lambdify(T, expr)(1.0) == pytest.approx(float(expr.subs(T, 1)), rel=1e-9)
    with pytest.raises(gs.GibbsymError, match="too large for a float"):
        gs.lambdify(T, exp(-T))(10**400)
