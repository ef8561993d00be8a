"""Coefficients with a hidden i or a disguised 0, against SymPy's numbers."""

import numpy as np
import pytest
import sympy as sp

import gibbsym as gs
from gibbsym.symbolic.operators.coefficients import machine_number, vanishes

x, y = sp.symbols("x y", real=True)
p = sp.Symbol("p", positive=True)
k = sp.Symbol("k", integer=True)
POINT = {x: sp.Rational(3, 10), y: sp.Rational(7, 10), p: sp.Rational(5, 4)}
(QUBIT,) = gs.qubits(1)


@pytest.mark.parametrize(
    "c",
    [
        sp.exp(sp.I * sp.arg(x + sp.I * y)),
        sp.im(sp.gamma(x + sp.I * y)) + sp.I * sp.re(sp.gamma(x + sp.I * y)),
        sp.Abs(sp.gamma(x + sp.I * y)),
        (-1) ** x,
        (-2) ** (x + sp.I * y),
        sp.S(-1) ** sp.Rational(1, 3),
        sp.sqrt(1 - sp.pi),
        sp.sqrt(-1 - x**2),
        (-p) ** sp.Rational(1, 3),
        sp.log(-p),
        sp.Ynm(2, -1, x, y),
        sp.floor(3 * sp.exp(sp.I * y)),
        sp.log(1 - sp.pi),
        sp.Sum((-1) ** k / (k + p), (k, 0, 3)),
        sp.CRootOf(x**3 + x + 1, 0),
    ],
    ids=str,
)
def test_the_adjoint_has_the_conjugate_coefficient(c):
    expected = complex(c.subs(POINT).n())
    op = c * QUBIT.plus
    assert complex(op.matrix()[0, 1].subs(POINT).n()) == pytest.approx(expected)
    assert complex(op.dag.matrix()[1, 0].subs(POINT).n()) == pytest.approx(expected.conjugate())


@pytest.mark.parametrize("phase", [sp.exp(sp.I * sp.arg(x + sp.I * y)), (-1) ** x], ids=str)
def test_a_phase_leaves_the_levels_alone(phase):
    op = phase * QUBIT.plus
    assert gs.verify(op * op.dag, QUBIT.plus * QUBIT.minus).status == "proved"
    found = gs.GibbsManifold([op + op.dag], lagrange=[p]).log_partition
    assert complex(found.subs(POINT).n()) == pytest.approx(np.log(2 * np.cosh(1.25)))


@pytest.mark.parametrize(
    "c",
    [sp.CRootOf(x**3 + x + 1, 1), sp.asin(2), sp.LambertW(-1), sp.atanh(3), sp.hankel1(0, 1)],
    ids=str,
)
def test_an_i_that_cannot_be_written_out_is_refused(c):
    with pytest.raises(gs.GibbsymError, match="shows no i"):
        c * QUBIT.z
    assert not (complex(c) * QUBIT.z).is_hermitian


def test_a_disguised_zero_is_told_from_a_tiny_number():
    zero = sp.cos(1) ** 2 + sp.sin(1) ** 2 - 1
    assert vanishes(zero) and vanishes(sp.I * (sp.tan(x) * sp.cos(x) - sp.sin(x)))
    assert not vanishes(zero + sp.exp(-200)) and not vanishes(sp.Abs(x) - x)
    assert machine_number(zero + sp.exp(-200)) == pytest.approx(np.exp(-200), rel=1e-14, abs=0)
