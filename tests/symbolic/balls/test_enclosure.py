"""Sums and products whose limits depend on a symbol."""

import math

import pytest
import sympy as sp

import gibbsym as gs

n = sp.Symbol("n", positive=True)
k = sp.Symbol("k", integer=True)


@pytest.mark.parametrize("digits", [None, 20])
@pytest.mark.parametrize("operation, plain", [(sp.Sum, sum), (sp.Product, math.prod)])
def test_a_fractional_limit_is_named_as_the_cause(operation, plain, digits):
    f = gs.lambdify(n, operation(2 + sp.sin(k**2), (k, 0, n)), digits)
    assert float(f(2)) == pytest.approx(plain(2 + math.sin(i**2) for i in range(3)))
    with pytest.raises(gs.GibbsymError, match="must differ by a whole number"):
        f(2.5)
