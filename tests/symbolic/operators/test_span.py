"""Linear relations that hold only by an identity, against the rank of the matrices in floats."""

import numpy as np
import pytest
import sympy as sp
from sympy import cos, cosh, exp, log, sin, sinh, sqrt, tan

import gibbsym as gs
from gibbsym.symbolic.operators.span import independent

t = sp.Symbol("t", real=True)
p, r = sp.symbols("p r", positive=True)
POINT = {t: sp.Rational(2, 7), p: sp.Rational(1, 5), r: sp.Rational(1, 3)}
(QUBIT,) = gs.qubits(1)
X, Y, Z = QUBIT.x, QUBIT.y, QUBIT.z


@pytest.mark.parametrize(
    "operators",
    [
        [cos(t) * X + sin(t) * Z, X + tan(t) * Z],
        [cos(1) * X + sin(1) * Z, X + tan(1) * Z, Y],
        [log(6) * X + Z, (log(2) + log(3)) * X + Z],
        [(cosh(t) + sinh(t)) * X + Z, X + exp(-t) * Z, X],
        [(sin(t) ** 2 + cos(t) ** 2 - 1) * X + Z, Z, X],
        [sqrt(3 + 2 * sqrt(2)) * X + Z, (1 + sqrt(2)) * X + Z],
        [log(1 - p - r) * X + Z, X + Z / log(1 - p - r), Y],
        [cos(t) * X + sin(t) * Z, X + tan(2 * t) * Z],
    ],
)
def test_a_pivot_is_never_a_disguised_zero(operators):
    vectors = np.array([op.subs(POINT).numpy().ravel() for op in operators])
    basis, relations = independent(operators)
    assert len(basis) == np.linalg.matrix_rank(vectors)
    weights = np.array(relations.subs(POINT).n(), float)
    assert weights.T @ vectors[basis] == pytest.approx(vectors)


def test_a_tiny_difference_keeps_observables_apart():
    assert len(independent([cos(1) * X + sin(1) * Z, X + (tan(1) + exp(-100)) * Z])[0]) == 2


def test_a_manifold_holds_its_own_states():
    spin = gs.GibbsManifold([gs.spins(1)[0].z])
    assert spin.state([1]).density_matrix in spin
    products = gs.GibbsManifold(["ZI", "IZ"])
    assert sp.diag(p * r, p, r, 1) in products
    assert sp.diag(p + r, p, r, 1) not in products
