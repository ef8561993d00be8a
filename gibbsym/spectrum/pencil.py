"""The factored characteristic polynomial of a matrix Σ θᵢ Mᵢ, without a symbolic determinant.

Each block is made rational, and its polynomial is factored at integer points that agree modulo a
prime. That tells which factor is which, so each is interpolated by its own, usually small, degree.
"""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mat, fmpz_poly

from gibbsym.errors import NoClosedFormError
from gibbsym.exact.numbers import from_fmpq, to_fmpq
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.operators.operator import Operator
from gibbsym.operators.words import multiply
from gibbsym.spectrum.factors import blocks

MAX_BLOCK = 300  # states in a block that depends on one combination of parameters
MAX_MIXED_BLOCK = 128  # and on several
MAX_POINTS = 4000
MAX_WORK = 1e10  # points × states⁴

Entry = dict[tuple[sp.Expr, int], fmpq]  # (θ, n) → c, for the term c θ √n; n < 0 is imaginary
Sparse = dict[tuple[int, int], Entry]


@dataclass
class Cluster:
    """Eigenvalues centre + x, for the roots x of an irreducible polynomial in x and `forms`."""

    centre: sp.Expr
    polynomial: fmpq_mpoly  # monic, homogeneous, and without a term in x^(degree − 1)
    forms: list[sp.Expr]
    multiplicity: int


@lru_cache(maxsize=8192)
def _decompose(value: sp.Expr) -> list[tuple[sp.Expr, int, fmpq]]:
    parts = []
    for part, sign in zip(real_and_imaginary(value), (1, -1), strict=True):
        for term in sp.Add.make_args(part) if part != 0 else ():
            rational, rest = term.as_coeff_Mul()
            factors = sp.Mul.make_args(rest)
            surds = [f for f in factors if f.is_Pow and f.base.is_Integer and f.exp is sp.S.Half]
            theta = sp.Mul(*(f for f in factors if f not in surds)) if surds else rest
            parts.append((theta, sign * math.prod(int(f.base) for f in surds), to_fmpq(rational)))
    return parts


def assemble(weights: Sequence[sp.Expr], operators: Sequence[Operator]) -> Sparse:
    matrix: Sparse = defaultdict(lambda: defaultdict(fmpq))
    for weight, op in zip(weights, operators, strict=True):
        for value, rows, columns, signs in op.pieces():
            places = list(zip(rows.tolist(), columns.tolist(), signs.tolist(), strict=True))
            for theta, surd, c in _decompose(multiply(weight, value)):
                for i, j, sign in places:
                    matrix[i, j][theta, surd] += sign * c
    entries = ((place, {k: c for k, c in entry.items() if c}) for place, entry in matrix.items())
    return {place: entry for place, entry in entries if entry}


def block_matrices(matrix: Sparse, size: int) -> list[tuple[list[int], Sparse]]:
    """Return the states of each block, and its entries numbered from 0."""
    rows, columns = np.array(list(matrix), int).reshape(-1, 2).T
    groups = [group.tolist() for group in blocks(size, rows, columns)]
    place = {state: (b, i) for b, group in enumerate(groups) for i, state in enumerate(group)}
    found: list[Sparse] = [{} for _ in groups]
    for (i, j), entry in matrix.items():
        found[place[i][0]][place[i][1], place[j][1]] = entry
    return list(zip(groups, found, strict=True))


def _surd_product(a: int, b: int) -> tuple[int, int]:
    """√a √b = m √n, for square-free a and b."""
    shared = math.gcd(a, b)
    return (-shared if a < 0 and b < 0 else shared), a * b // shared**2


def _rational(block: Sparse, size: int) -> tuple[dict[sp.Expr, dict[tuple[int, int], fmpq]], int]:
    """Return a similar matrix as Σ θ × (rational matrix), and how often it holds the original.

    Scaling the states clears the surds along a spanning tree, and for spins everywhere. Any real
    surd that is left joins θ. If an i is left, the matrix is doubled into a real one.
    """
    neighbours = defaultdict(list)
    for (i, j), entry in block.items():
        neighbours[i].append((j, next(iter(entry))[1]))
    scales, queue = {0: 1}, [0]
    for i in queue:
        for j, surd in neighbours[i]:
            if j not in scales:
                scales[j] = _surd_product(scales[i], surd)[1]
                queue.append(j)
    terms = []
    for (i, j), entry in block.items():
        m, ratio = _surd_product(scales[i], scales[j])
        for (theta, surd), c in entry.items():
            n, left = _surd_product(ratio, surd)
            scaled = theta if abs(left) == 1 else theta * sp.sqrt(abs(left))
            terms.append((scaled, i, j, left < 0, c * m * n / scales[i]))
    copies = 2 if any(imaginary for *_, imaginary, _ in terms) else 1
    matrices: dict[sp.Expr, dict[tuple[int, int], fmpq]] = defaultdict(lambda: defaultdict(fmpq))
    for theta, i, j, imaginary, c in terms:
        if imaginary:
            matrices[theta][i, j + size] -= c
            matrices[theta][i + size, j] += c
        else:
            for shift in range(0, copies * size, size):
                matrices[theta][i + shift, j + shift] += c
    return matrices, copies


def _reduced(
    matrices: dict[sp.Expr, dict[tuple[int, int], fmpq]], size: int
) -> tuple[sp.Expr, list[sp.Expr], list[fmpz_mat]]:
    """Return c, forms φ and independent traceless integer matrices N, for c + Σ φ N."""
    thetas, centre = sorted(matrices, key=sp.default_sort_key), sp.S.Zero
    for theta in thetas:
        mean = sum(matrices[theta].get((i, i), fmpq(0)) for i in range(size)) / size
        centre += from_fmpq(mean) * theta
        for i in range(size):
            matrices[theta][i, i] -= mean
    places = sorted({place for matrix in matrices.values() for place in matrix})
    table = fmpq_mat([[matrices[theta].get(place, 0) for theta in thetas] for place in places])
    echelon, rank = table.rref()
    forms, integers = [], []
    for row in range(rank):
        weights = [echelon[row, j] for j in range(len(thetas))]
        pivot = matrices[thetas[next(j for j, w in enumerate(weights) if w)]]
        dense = fmpq_mat(size, size)
        for (i, j), c in pivot.items():
            dense[i, j] = c
        whole, denominator = dense.numer_denom()
        parts = (from_fmpq(w / denominator) * t for w, t in zip(weights, thetas, strict=True))
        forms.append(sp.Add(*parts))
        integers.append(whole)
    return centre, forms, integers


def clusters(block: Sparse, size: int) -> list[Cluster]:
    """Return the eigenvalues of one block."""
    ring = fmpq_mpoly_ctx.get(("v", 1), "lex")
    if size == 1:
        entry = block.get((0, 0), {}).items()
        value = sp.Add(*(from_fmpq(c) * sp.sqrt(surd) * theta for (theta, surd), c in entry))
        return [Cluster(value, ring.gen(0), [], 1)]
    if size > MAX_BLOCK:
        raise too_large(f"a block of {size} states, past the limit of {MAX_BLOCK}")
    matrices, copies = _rational(block, size)
    centre, forms, integers = _reduced(matrices, copies * size)
    if len(forms) > 1 and size > MAX_MIXED_BLOCK:
        raise too_large(
            f"a block of {size} states that mixes parameters; the limit is {MAX_MIXED_BLOCK}"
        )
    found = []
    for polynomial, multiplicity in _factored(integers):
        x, *others = polynomial.context().gens()
        degree = int(polynomial.degrees()[0])
        mean = -(_x_coefficients(polynomial)[degree - 1]) / degree
        shifted = polynomial.compose(x + mean, *others)
        found.append(
            Cluster(centre + evaluate(mean, forms), shifted, forms, multiplicity // copies)
        )
    return found


def too_large(what: str) -> NoClosedFormError:
    return NoClosedFormError(f"the closed form needs {what}; use `at` and `fit`, which need none")


def _x_coefficients(polynomial: fmpq_mpoly) -> list[fmpq_mpoly]:
    parts: list[dict[tuple[int, ...], fmpq]] = [{} for _ in range(polynomial.degrees()[0] + 1)]
    for (power, *rest), c in polynomial.terms():
        parts[power][0, *rest] = c
    return [polynomial.context().from_dict(part) for part in parts]


def evaluate(polynomial: fmpq_mpoly, forms: Sequence[sp.Expr]) -> sp.Expr:
    """Substitute the forms into a polynomial that is free of x."""
    return sp.Add(
        *(
            sp.Mul(
                from_fmpq(c), *(form ** int(n) for form, n in zip(forms, powers[1:], strict=True))
            )
            for powers, c in polynomial.terms()
        )
    )


def coefficients(cluster: Cluster) -> list[sp.Expr]:
    """The coefficients of the polynomial in x, lowest first and without the leading 1."""
    return [evaluate(c, cluster.forms) for c in _x_coefficients(cluster.polynomial)[:-1]]


def _factored(matrices: list[fmpz_mat]) -> list[tuple[fmpq_mpoly, int]]:
    """Factor det(x − N₀ − Σ φᵢ Nᵢ), and make the factors homogeneous."""
    rng = random.Random(0)
    for prime in (251, 65_521, 2**31 - 1, 2**61 - 1):
        origin = [rng.randrange(prime) for _ in matrices[1:]]
        found = _interpolated(matrices, origin, prime)
        if found and _checks(found, matrices, [rng.randrange(2**40) for _ in origin]):
            return found
    raise NoClosedFormError("the characteristic polynomial could not be factored")


def _at(matrices: list[fmpz_mat], point: Sequence[int]) -> fmpz_mat:
    return sum((m * value for m, value in zip(matrices[1:], point, strict=True)), matrices[0])


def _simplex(variables: int, degree: int) -> Iterator[tuple[int, ...]]:
    for chosen in itertools.combinations_with_replacement(range(variables + 1), degree):
        yield tuple(chosen.count(i + 1) for i in range(variables))


def _interpolated(
    matrices: list[fmpz_mat], origin: list[int], prime: int
) -> list[tuple[fmpq_mpoly, int]] | None:
    def factors_at(step: Sequence[int]) -> dict[tuple[int, ...], tuple[fmpz_poly, int]]:
        point = [start + prime * n for start, n in zip(origin, step, strict=True)]
        found = _at(matrices, point).charpoly().factor()[1]
        keyed = {(m, *(int(c % prime) for c in f.coeffs())): (f, m) for f, m in found}
        return keyed if len(keyed) == len(found) or not origin else {}

    variables, size = len(origin), matrices[0].nrows()
    ring = fmpq_mpoly_ctx.get(("v", variables + 2), "lex")
    if not variables:
        x, unit = ring.gens()
        return [
            (sum(c * x**k * unit ** (f.degree() - k) for k, c in enumerate(f.coeffs())), m)
            for f, m in matrices[0].charpoly().factor()[1]
        ]
    first = factors_at([0] * variables)
    degree = max((f.degree() for f, _ in first.values()), default=0)
    points = math.comb(variables + degree, degree)
    if points > MAX_POINTS or points * size**4 > MAX_WORK:
        raise too_large(f"a polynomial of degree {degree} in {variables + 1} parameters")
    samples = {
        step: factors_at(step) if any(step) else first for step in _simplex(variables, degree)
    }
    if not first or any(sample.keys() != first.keys() for sample in samples.values()):
        return None
    steps = [(g - start) / prime for g, start in zip(ring.gens()[2:], origin, strict=True)]
    found = []
    for key, (factor, multiplicity) in first.items():
        own = {s: sample[key][0] for s, sample in samples.items() if sum(s) <= factor.degree()}
        terms = _newton(own, steps, ring).terms()
        terms = {(n, factor.degree() - n - sum(rest), *rest): c for (n, _, *rest), c in terms}
        if any(powers[1] < 0 for powers in terms):
            return None
        found.append((ring.from_dict(terms), multiplicity))
    return found


def _newton(
    values: dict[tuple[int, ...], fmpz_poly], steps: list[fmpq_mpoly], ring: fmpq_mpoly_ctx
) -> fmpq_mpoly:
    """Interpolate on a simplex of integer points, by forward differences."""
    degree, padding = max(map(sum, values)), (0,) * (len(steps) + 1)
    for axis in range(len(steps)):
        ordered = sorted((s for s in values if s[axis]), key=lambda s: -s[axis])
        for order in range(1, degree + 1):
            for s in itertools.takewhile(lambda s: s[axis] >= order, ordered):  # noqa: B023
                values[s] = values[s] - values[(*s[:axis], s[axis] - 1, *s[axis + 1 :])]
    binomials = [
        list(itertools.accumulate(range(degree), lambda b, n: b * (t - n) / (n + 1), initial=t**0))  # noqa: B023
        for t in steps
    ]
    total = ring.constant(0)
    for s, value in values.items():
        if value != 0:
            in_x = ring.from_dict({(k, *padding): c for k, c in enumerate(value.coeffs())})
            total += math.prod((binomials[i][n] for i, n in enumerate(s) if n), start=in_x)
    return total


def _checks(
    found: list[tuple[fmpq_mpoly, int]], matrices: list[fmpz_mat], point: list[int]
) -> bool:
    """Compare with the determinant at a fresh point. A wrong result passes with odds below 1e-9."""
    if not point:
        return True
    x, size = 2**41 + 15, matrices[0].nrows()
    identity = fmpz_mat([[int(i == j) for j in range(size)] for i in range(size)])
    product = math.prod(factor(x, 1, *point) ** m for factor, m in found)
    return bool(product == (identity * x - _at(matrices, point)).det())
