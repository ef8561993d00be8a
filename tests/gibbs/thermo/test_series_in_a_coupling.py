"""Perturbation theory, against published series and the series of exact results."""

import mpmath
import pytest
import sympy as sp
from sympy import Rational as R

import gibbsym as gs

g, t, U, T, w, B = sp.symbols("g t U T omega B", positive=True)
(a,) = gs.bosons(1)
x, p = (a + a.dag) / sp.sqrt(2), (a - a.dag) / (sp.I * sp.sqrt(2))
QUARTIC = (p**2 + x**2) / 2 + g * x**4


def hubbard(order=None):
    c = gs.fermions(4)
    hopping = sum(c[i].dag * c[i + 2] + c[i + 2].dag * c[i] for i in (0, 1))
    hamiltonian = U * (c[0].n * c[1].n + c[2].n * c[3].n) - t * hopping
    return gs.thermodynamics(hamiltonian, 1 / T, sector={sum(k.n for k in c): 2}, order=order)


def test_the_quartic_oscillator():
    first = gs.thermodynamics(QUARTIC, 1 / T, order=(g, 2))
    half = 1 / (2 * T)
    assert first.free_energy == T * sp.log(2 * sp.sinh(half)) + 3 * g * sp.coth(half) ** 2 / 4
    third = gs.thermodynamics(QUARTIC, 1 / T, order=(g, 3))
    assert third.high_temperature(third.heat_capacity) == 1 - 6 * g * T + 288 * g**2 * T**2


def test_the_ground_state_of_bender_and_wu():
    model = gs.thermodynamics(QUARTIC, 1 / T, order=(g, 7))
    found = sp.Poly(model.zero_temperature(model.free_energy), g).all_coeffs()[::-1]
    higher = [R(-30885, 128), R(916731, 256), R(-65518401, 1024)]
    assert found == [R(1, 2), R(3, 4), R(-21, 8), R(333, 16), *higher]


def test_a_response_to_the_coupling_has_the_full_order():
    model = gs.thermodynamics(QUARTIC, 1 / T, order=(g, 2))
    assert gs.verify(model.force(g), model.expect(x**4))
    assert model.zero_temperature(model.susceptibility(g)) == R(21, 4) - R(999, 8) * g


def test_the_hubbard_dimer():
    model = hubbard((t, 5))
    assert gs.verify(model.log_partition, hubbard().log_partition, order=(t, 5))
    singlet = -4 * t**2 / U + 16 * t**4 / U**3
    assert [tuple(level[:2]) for level in model.levels[:2]] == [(singlet, 1), (0, 3)]
    assert model.zero_temperature(model.energy) == singlet
    assert model.zero_temperature(model.entropy) == 0
    assert gs.verify(model.zero_temperature(model.force(t)), singlet.diff(t))


@pytest.mark.parametrize("level", [w, 3 * w / 2])
def test_jaynes_and_cummings_without_a_cutoff(level):
    atom, light = gs.tensor(gs.qubits(1), gs.bosons(1))
    coupling = light * atom.plus + light.dag * atom.minus
    model = gs.thermodynamics(w * light.n + level * atom.z / 2 + g * coupling, 1 / T, order=(g, 5))
    detuning = mpmath.mpf(level / w - 1)

    def log_partition(coupling):  # the dressed doublets and the ground state, at ω = T = 1
        rabi = (mpmath.sqrt(detuning**2 / 4 + coupling**2 * n) for n in range(1, 150))
        doublets = (2 * mpmath.exp(0.5 - n) * mpmath.cosh(r) for n, r in enumerate(rabi, 1))
        return mpmath.log(mpmath.exp((1 + detuning) / 2) + sum(doublets))

    found = sp.Poly(model.log_partition.subs({w: 1, T: 1}), g).all_coeffs()[::-1]
    expected = map(float, mpmath.taylor(log_partition, 0, 4))
    assert list(map(float, found)) == pytest.approx(list(expected), abs=1e-10)


def test_classical_variables():
    q, k = sp.symbols("q k", real=True)
    plane = dict.fromkeys((q, k), (-sp.oo, sp.oo))
    model = gs.thermodynamics((k**2 + q**2) / 2 + g * q**4, 1 / T, over=plane, order=(g, 3))
    assert model.heat_capacity == 1 - 6 * g * T + 288 * g**2 * T**2
    assert model.expect(q**2) == T - 12 * g * T**2 + 384 * g**2 * T**3


def test_a_coupling_inside_a_function():
    (s,) = gs.qubits(1)
    model = gs.thermodynamics(B * (sp.cos(g) * s.z + sp.sin(g) * s.x), 1 / T, order=(g, 5))
    assert not model.log_partition.has(g)  # a rotation leaves the levels alone


def test_the_sign_of_the_coupling_decides_a_split_ground_state():
    (s,), h = gs.qubits(1), sp.Symbol("h")
    model, short = (gs.thermodynamics(h * s.x, 1 / T, order=(h, n)) for n in (3, 2))
    with pytest.raises(gs.GibbsymError, match="several quantities"):
        short.zero_temperature(short.energy)  # it is 0 to this order, at each T > 0
    assert model.zero_temperature(model.energy, {h: (-1, 0)}) == h
    with pytest.raises(gs.GibbsymError, match="give `domain`"):
        model.zero_temperature(model.log_partition)


@pytest.mark.parametrize(
    ("hamiltonian", "order", "words"),
    [
        (QUARTIC, (g, 0), "whole number"),
        (QUARTIC, (t, 2), "the coupling is one of"),
        (a.n + sp.sqrt(g) * x, (g, 2), "no Taylor series"),
        (a.n**2 + g * x, (g, 2), "must be quadratic"),
        (g * x**2, (g, 2), "unstable"),
        (g * gs.lattice(gs.qubits(1), 1)[0].x, (g, 2), "finitely many sites"),
    ],
)
def test_refusals(hamiltonian, order, words):
    with pytest.raises(gs.GibbsymError, match=words):
        _ = gs.thermodynamics(hamiltonian, 1 / T, order=order).log_partition


def test_a_mean_in_a_split_ground_state_is_not_taken_for_the_energy():
    q, s = gs.qubits(2)
    model = gs.thermodynamics(g * q.z + g**2 * s.z, 1 / T, order=(g, 3))
    assert model.expect(s.z) == model.energy  # at this order
    with pytest.raises(gs.GibbsymError, match="tells them apart"):
        model.zero_temperature(model.expect(s.z))
    deeper = gs.thermodynamics(g * q.z + g**2 * s.z, 1 / T, order=(g, 5))
    assert deeper.zero_temperature(5 * deeper.expect(s.z)) == -5


def test_double_occupancy_in_the_singlet():
    model, c = hubbard((t, 4)), gs.fermions(4)
    assert model.zero_temperature(model.expect(c[0].n * c[1].n)) == 2 * t**2 / U**2


def test_what_would_lose_an_order_is_refused():
    (s,) = gs.qubits(1)
    model = gs.thermodynamics(B * s.z + g * s.x, 1 / T, order=(g, 3))
    assert gs.verify(model.derivative(T, B, model.entropy), T / B - T * g**2 / B**3, order=(g, 3))
    for call in (
        lambda: model.derivative(model.entropy, g, T),
        lambda: model.derivative(T, g, model.entropy),
        lambda: model.chart([T, g]),
    ):
        with pytest.raises(gs.GibbsymError, match="one order less"):
            call()
    with pytest.raises(gs.GibbsymError, match="false minima"):
        model.legendre(B, w)
