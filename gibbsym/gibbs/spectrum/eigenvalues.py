"""Exact eigenvalues of small matrices with symbolic entries, such as reduced density matrices."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.spectrum.factors import blocks
from gibbsym.gibbs.spectrum.polynomial_roots import by_formula
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.complex_parts import is_complex, real_and_imaginary
from gibbsym.symbolic.core.traversal import nodes, shortest
from gibbsym.symbolic.operators.coefficients import conjugate, vanishes

MAX_BLOCK = 20  # rows of a block whose characteristic polynomial is factored
MAX_ROTATED = 16  # rows of a matrix for which other axes of quantisation are tried
STEPS = 1_500_000  # of field arithmetic, for one characteristic polynomial
#: The eigenvectors of σx and of σy, times √2. A parity about either axis shows as blocks there.
_AXES = (np.array([[1, 1], [1, -1]], object), np.array([[1, 1], [sp.I, -sp.I]], object))
_NO_FORM = "the eigenvalues have no closed form; give the parameters numbers, with `at`"


def _groups(matrices: list[Array]) -> list[Array]:
    present = np.any([matrix != 0 for matrix in matrices], axis=0)
    return blocks(len(present), *np.nonzero(present))


def common_blocks(matrices: list[Array], tidy: Tidier) -> list[list[Array]]:
    """Split matrices into their common diagonal blocks; for each block, list each matrix's part.

    For a few qubits the σx and σy product bases are tried too, and the basis in which the largest
    block is smallest is used.
    """
    size, best = len(matrices[0]), matrices

    def largest(some: list[Array]) -> int:
        return max(map(len, _groups(some)))

    def unless_zero(entry: sp.Expr) -> sp.Expr:
        vanishes = all(is_zero(part, tidy.domain) for part in real_and_imaginary(entry))
        return sp.S.Zero if vanishes else entry

    for axis in _AXES if size <= MAX_ROTATED and size.bit_count() == 1 else ():
        if largest(best) > 2:
            basis = reduce(np.kron, [axis] * (size.bit_length() - 1)) * sp.S.One
            back = np.frompyfunc(conjugate, 1, 1)(basis).T / size
            rotated = [np.frompyfunc(unless_zero, 1, 1)(back @ m @ basis) for m in matrices]
            if largest(rotated) < largest(best):
                best = list(map(np.frompyfunc(tidy, 1, 1), rotated))
    return [[matrix[np.ix_(group, group)] for matrix in best] for group in _groups(best)]


def square_root(value: sp.Expr, tidy: Tidier) -> sp.Expr:
    """Return the non-negative square root, with perfect squares taken out where possible."""
    content, rest = value.as_content_primitive(radical=False)
    plain = sp.sqrt(content) * sp.sqrt(rest) if rest.is_Mul else sp.sqrt(value)
    found = tidy.rewrite(sp.Pow(value, sp.S.Half, evaluate=False))
    if found is None or is_complex(value):
        return plain if found is None else found
    return found if _roots_in(found) <= _roots_in(value) else shortest(found, plain)


def _roots_in(expr: sp.Expr) -> set[sp.Expr]:
    powers = (node for node in nodes([expr]) if node.is_Pow and not node.exp.is_Integer)
    return {power.base for power in powers if not power.base.is_Rational}


def either_root(value: sp.Expr, tidy: Tidier) -> sp.Expr:
    """Return ±√value, for a formula in which both signs occur. So √(x²) is x, and not |x|."""
    factors = (factor.as_base_exp() for factor in sp.Mul.make_args(square_root(value, tidy)))
    return sp.Mul(
        *((x.args[0] if isinstance(x, sp.Abs) and n.is_Integer else x) ** n for x, n in factors)
    )


def block_eigenvalues(block: Array, tidy: Tidier) -> list[sp.Expr]:
    """Return the exact eigenvalues of a matrix whose spectrum is real, with repetitions."""
    if len(block) == 1:
        return [block[0, 0]]
    if len(block) == 2:
        (a, b), (c, d) = block
        coupling = tidy(b * c) if is_complex(b * c) else b * c
        mean, spread = tidy((a + d) / 2), either_root(tidy((a - d) / 2) ** 2 + coupling, tidy)
        return [mean + spread, mean - spread]
    if len(block) > MAX_BLOCK:
        raise NoClosedFormError(_NO_FORM)
    field = Tidier(tidy.domain, steps=STEPS)
    try:
        factors = field.run(lambda: _factored(block, field))
    except GiveUp:
        raise NoClosedFormError(_NO_FORM) from None
    return [root for monic, count in factors for root in _roots(monic, tidy) * count]


def spectral_projectors(matrix: Array, tidy: Tidier) -> dict[sp.Expr, Array]:
    """Return the projector on each eigenvalue, of a matrix that is similar to a Hermitian one.

    Within a block it is Lagrange's polynomial Π (M − F)/(E − F), over the other eigenvalues F.
    """
    found: dict[sp.Expr, Array] = {}

    def first_form(value: sp.Expr) -> sp.Expr:
        value = next((x for x in found if vanishes(value - x, tidy.domain)), value)
        found.setdefault(value, np.full(matrix.shape, sp.S.Zero))
        return value

    for group in _groups([matrix]):
        place = np.ix_(group, group)
        block, one = matrix[place], np.eye(len(group), dtype=int)
        values = dict.fromkeys(first_form(tidy(x)) for x in block_eigenvalues(block, tidy))
        for value in values:
            factors = ((block - one * x) / (value - x) for x in values if x != value)
            projector = reduce(np.matmul, factors, one * sp.S.One)
            found[value][place] = np.frompyfunc(tidy, 1, 1)(projector)
    return found


def characteristic_polynomial(matrix: Sequence[Sequence[Frac]], x: Frac) -> Frac:
    """Return det(x − matrix), by the Faddeev-LeVerrier recursion."""
    zero, indices = x.field.lift(0), range(len(matrix))
    polynomial = coefficient = x.field.lift(1)
    power = [[zero for _ in indices] for _ in indices]
    for step in range(1, len(matrix) + 1):
        for i in indices:
            power[i][i] += coefficient
        power = [
            [sum((row[k] * power[k][j] for k in indices), zero) for j in indices] for row in matrix
        ]
        coefficient = -sum((power[i][i] for i in indices), zero) / step
        polynomial = polynomial * x + coefficient
    return polynomial


def _factored(block: Array, field: Tidier) -> list[tuple[list[sp.Expr], int]]:
    """Return the monic factors of the characteristic polynomial, with their multiplicities.

    Each factor is a list of coefficients, lowest first and without the leading 1.
    """
    x = field.convert(sp.Dummy(real=True))
    matrix = [[field.convert(sp.sympify(entry)) for entry in row] for row in block]
    polynomial, zero = characteristic_polynomial(matrix, x), field.lift(0)
    (unknown,) = field.used(x.num)
    found = []
    for factor, count in field.factors(field.rationalised(polynomial).num)[1]:
        parts = field.coefficients(factor, unknown)
        if degree := max(parts):
            lower = (field.frac(parts.get(n, zero.num), parts[degree]) for n in range(degree))
            found.append((list(map(field.express, lower)), count))
    return found


def _roots(monic: list[sp.Expr], tidy: Tidier) -> list[sp.Expr]:
    if len(monic) > 2 and all(c.is_Rational for c in monic):
        return sp.Poly([1, *reversed(monic)], sp.Dummy()).real_roots()
    if (found := by_formula(monic, lambda value: either_root(value, tidy))) is None:
        raise NoClosedFormError(_NO_FORM)
    return found
