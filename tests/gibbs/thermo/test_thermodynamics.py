"""Potentials, their derivatives and their limits, against textbooks."""

import pytest
import sympy as sp
from sympy import exp, log

import gibbsym as gs

J, T, beta, U, V, N = sp.symbols("J T beta U V N", positive=True)
B, mu, eps = sp.symbols("B mu epsilon", real=True)


@pytest.fixture(scope="module")
def dimer():
    a, b = gs.spins("1/2", "1/2")
    return gs.thermodynamics(J * a.dot(b) - B * (a.z + b.z), 1 / T)


def test_bleaney_bowers(dimer):
    assert dimer.susceptibility(B, at={B: 0}) == 2 / (T * (exp(J / T) + 3))


def test_the_potentials_fit_together(dimer):
    assert gs.verify(dimer.free_energy, dimer.energy - T * dimer.entropy)
    assert gs.verify(dimer.heat_capacity, dimer.energy.diff(T))


def test_maxwell_relations(dimer):
    M, S, d = -dimer.force(B), dimer.entropy, dimer.derivative
    assert gs.verify(d(S, B, [T]), d(M, T, [B]))
    assert gs.verify(d(T, B, [S, J]), -d(M, S, [B, J]))


def test_limits_in_temperature(dimer):
    assert dimer.zero_temperature(dimer.energy, {B: (0, J)}) == -3 * J / 4
    assert dimer.zero_temperature(dimer.energy, {B: (J, sp.oo)}) == J / 4 - B
    assert dimer.high_temperature(dimer.entropy) == log(4)
    assert dimer.high_temperature(dimer.susceptibility(B), 2) == 1 / (2 * T)
    with pytest.raises(gs.NoClosedFormError, match=r"sign of B [+-] J"):
        dimer.zero_temperature(dimer.energy)


def test_the_grand_potential():
    (c,) = gs.fermions(1)
    level = gs.thermodynamics(eps * c.n, beta, {mu: c.n})
    assert gs.verify(level.grand_potential, -log(1 + exp(-beta * (eps - mu))) / beta)
    assert gs.verify(level.energy, eps * level.mean(mu))
    assert gs.verify(level.free_energy, level.energy - level.entropy / beta)


def test_both_energy_pairings_give_the_ideal_gas():
    sharp = gs.Thermodynamics(N * log(V * U ** sp.Rational(3, 2)), energy=U)
    mean = gs.Thermodynamics(N * log(V * T ** sp.Rational(3, 2)), 1 / T)
    assert sharp.heat_capacity == mean.heat_capacity == 3 * N / 2
    assert gs.verify(sharp.force(V).subs(U, mean.energy), mean.force(V))
    assert gs.verify(T * mean.derivative(mean.entropy, T, [mean.force(V), N]), 5 * N / 2)


def test_a_spin_one_where_its_levels_cross():
    (s,), (d, bx, bz) = gs.spins(1), sp.symbols("D B_x B_z")
    beta = sp.Symbol("beta", positive=True)
    chi = gs.thermodynamics(d * s.z**2 - bx * s.x - bz * s.z, beta).susceptibility(bz)
    value = gs.lambdify([d, bx, bz, beta], chi)(1, 0, 0, 1)
    assert value == pytest.approx(float(2 / (2 + sp.E)), rel=1e-11)
    along = gs.lambdify(bz, chi.subs({d: 1, bx: 0, beta: 1}), 12)(0)
    assert float(along) == pytest.approx(value, rel=1e-11)


def test_a_degenerate_coupling_has_its_own_limit():
    n, beta = sp.Symbol("n", integer=True, positive=True), sp.Symbol("beta", positive=True)
    system = gs.thermodynamics((n - 1) * gs.operator("Z"), beta)
    entropy = system.zero_temperature(system.entropy)
    assert [entropy.subs(n, value) for value in (1, 2)] == [sp.log(2), 0]


def test_van_vleck_takes_each_value_once_and_zero_temperature_as_a_limit():
    (ion,) = gs.spins(1)
    model = gs.thermodynamics(J * ion.z**2 - B * ion.x, 1 / T)
    doubled = 2 * (1 - exp(-2 * J / T)) / (2 * J * (1 + 2 * exp(-2 * J / T)))
    assert gs.verify(model.susceptibility(B, at={B: 0, J: 2 * J}), doubled)
    assert gs.verify(model.susceptibility(B, at={B: 0, J: 2 * J, T: 3}), doubled.subs(T, 3))
    assert model.susceptibility(B, at={B: 0, T: 0}) == 2 / J
