"""Sweeps through points at which a formula cancels, against mpmath with digits to spare."""

import mpmath
import numpy as np
import pytest
import sympy as sp

import gibbsym as gs

T, B = sp.symbols("T B", real=True)
LARGEST = sp.log(sp.cosh(B / T) + sp.sqrt(sp.sinh(B / T) ** 2 + sp.exp(-4 / T)))


@pytest.mark.parametrize(
    "formula",
    [
        sp.diff(T * LARGEST, T),  # the entropy of the Ising chain
        sp.sqrt(1 + sp.exp(-B / T)) - 1,
        sp.atan(sp.exp(B / T)) - sp.pi / 2,
        sp.log(sp.erf(B / sp.sqrt(T))),
        sp.sqrt(1 + T**40) - sp.cos(B * T**20),
    ],
    ids=["entropy", "root", "arctangent", "erf", "power"],
)
def test_against_mpmath(formula):
    rng = np.random.default_rng(0)
    temperatures, fields = np.geomspace(0.003, 1, 60), rng.uniform(0.1, 1, 60)
    plain = sp.lambdify([T, B], formula, "mpmath")
    with mpmath.workdps(1000):
        points = zip(temperatures.tolist(), fields.tolist(), strict=True)
        expected = [float(plain(mpmath.mpf(t), mpmath.mpf(b))) for t, b in points]
    found = gs.lambdify([T, B], formula)(temperatures, fields)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-300)


def test_singular_and_complex_points_among_them():
    x = np.r_[np.geomspace(1e-30, 1e-10, 40), 0, -2, np.nan]
    found = gs.lambdify(T, (sp.sqrt(1 + T) - 1) / T)(x)
    np.testing.assert_allclose(found, [0.5] * 41 + [np.nan] * 2, rtol=1e-9)
