"""A product may peak far out, where each of its factors is beyond the range of floats."""

import numpy as np
import pytest
import sympy as sp
from scipy.stats import poisson

import gibbsym as gs

x, p = sp.symbols("x p", positive=True)
n = sp.Symbol("n", integer=True)
INDICES = np.arange(5000.0)


@pytest.mark.parametrize("mean", [500, 3000])
def test_a_mixture_of_dim_and_bright_light_keeps_both_peaks(mean):
    body = (sp.exp(-1) + p**n * sp.exp(-p)) / sp.factorial(n) * sp.sqrt(n)
    right = (poisson.pmf(INDICES, 1) + poisson.pmf(INDICES, mean)) @ np.sqrt(INDICES)
    assert gs.lambdify(p, sp.Sum(body, (n, 0, sp.oo)))(mean) == pytest.approx(right, rel=1e-9)


def test_a_gaussian_that_is_multiplied_out_keeps_its_peak():
    body = sp.sqrt(x) * sp.exp(-(x**2) / p) * sp.exp(2 * x) * sp.exp(-p) + sp.exp(-(x**2))
    right = np.sqrt(INDICES) @ np.exp(-((INDICES - 500) ** 2) / 500) + np.sqrt(np.pi) / 2
    assert gs.lambdify(p, sp.Integral(body, (x, 0, sp.oo)))(500) == pytest.approx(right, rel=1e-9)
