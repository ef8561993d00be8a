"""Factorisation of the characteristic polynomial det(x − Σ φᵢ Nᵢ), for integer matrices Nᵢ.

No symbolic determinant is taken. The polynomial in x is factored at integer points φ that are
congruent modulo a prime, so that a factor can be recognised at every point by its residues. Each
factor is then interpolated in φ separately, which takes few points because its degree is usually
small. The product is checked against the determinant at a random point.
"""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mat, fmpz_poly

from gibbsym.errors import NoClosedFormError

USE_NUMBERS = "use `at` and `fit`, which need none"
MAX_POINTS = 4000
MAX_WORK = 1e10  # points × states⁴

# A small prime keeps the numbers short. A larger one is tried if factors collide modulo it.
_PRIMES = (251, 65_521, 2**31 - 1, 2**61 - 1)
# A wrong polynomial of degree n agrees at a random point of this range with odds of n in 10¹².
_CHECK_RANGE = 2**40
_CHECK_X = 2**41 + 15

Step = tuple[int, ...]  # a point φ, as multiples of the prime from the origin
Factors = list[tuple[fmpq_mpoly, int]]  # each with its multiplicity


class _Fingerprint(NamedTuple):
    """The key that identifies one polynomial factor at all the interpolation points."""

    multiplicity: int
    residues: tuple[int, ...]  # its coefficients modulo the prime


def too_large(what: str) -> NoClosedFormError:
    """Return the NoClosedFormError to raise when a closed form needs `what`, past a limit."""
    return NoClosedFormError(f"the closed form needs {what}; {USE_NUMBERS}")


def factored(matrices: list[fmpz_mat]) -> Factors:
    """Return the irreducible factors of det(x − Σ φᵢ Nᵢ), each with its multiplicity.

    The Nᵢ are `matrices`. Each factor is monic in x and homogeneous in x, φ₀, φ₁, … The work is
    done at φ₀ = 1, and the powers of φ₀ are restored from the degree.
    """
    if len(matrices) == 1:
        return _of_one_matrix(matrices[0])
    rng = random.Random(0)
    for prime in _PRIMES:
        origin = [rng.randrange(prime) for _ in matrices[1:]]
        found = _interpolated(matrices, origin, prime)
        if found and _agrees(found, matrices, [rng.randrange(_CHECK_RANGE) for _ in origin]):
            return found
    raise NoClosedFormError("the characteristic polynomial could not be factored")


def _of_one_matrix(matrix: fmpz_mat) -> Factors:
    x, phi = fmpq_mpoly_ctx.get(("v", 2), "lex").gens()
    found = []
    for factor, multiplicity in matrix.charpoly().factor()[1]:
        terms = (c * x**k * phi ** (factor.degree() - k) for k, c in enumerate(factor.coeffs()))
        found.append((sum(terms), multiplicity))
    return found


def _at(matrices: list[fmpz_mat], point: Sequence[int]) -> fmpz_mat:
    return sum((m * value for m, value in zip(matrices[1:], point, strict=True)), matrices[0])


def _simplex(variables: int, degree: int) -> Iterator[Step]:
    """Yield the interpolation nodes: all non-negative integer tuples with sum ≤ `degree`."""
    for chosen in itertools.combinations_with_replacement(range(variables + 1), degree):
        yield tuple(chosen.count(i + 1) for i in range(variables))


def _interpolated(matrices: list[fmpz_mat], origin: list[int], prime: int) -> Factors | None:
    """Interpolate each factor from its values at the points φ = origin + prime × step.

    Returns None if the factors cannot be matched from point to point by their residues.
    """

    def factors_at(step: Sequence[int]) -> dict[_Fingerprint, fmpz_poly]:
        point = [start + prime * n for start, n in zip(origin, step, strict=True)]
        found = _at(matrices, point).charpoly().factor()[1]
        keyed = {_Fingerprint(m, tuple(int(c % prime) for c in f.coeffs())): f for f, m in found}
        return keyed if len(keyed) == len(found) else {}

    variables, size = len(origin), matrices[0].nrows()
    first = factors_at([0] * variables)
    if not first:
        return None
    degree = max(factor.degree() for factor in first.values())
    points = math.comb(variables + degree, degree)
    if points > MAX_POINTS or points * size**4 > MAX_WORK:
        raise too_large(f"a polynomial of degree {degree} in {variables + 1} parameters")
    samples = {
        step: factors_at(step) if any(step) else first for step in _simplex(variables, degree)
    }
    if any(sample.keys() != first.keys() for sample in samples.values()):
        return None
    ring = fmpq_mpoly_ctx.get(("v", variables + 2), "lex")
    steps = [(phi - start) / prime for phi, start in zip(ring.gens()[2:], origin, strict=True)]
    found = []
    for key, factor in first.items():
        own = {s: sample[key] for s, sample in samples.items() if sum(s) <= factor.degree()}
        homogeneous = _homogeneous(_newton(own, steps, ring), factor.degree())
        if homogeneous is None:
            return None
        found.append((homogeneous, key.multiplicity))
    return found


def _homogeneous(polynomial: fmpq_mpoly, degree: int) -> fmpq_mpoly | None:
    """Homogenise a polynomial with powers of φ₀. Return None if a term exceeds `degree`."""
    terms = {}
    for (of_x, _, *others), c in polynomial.terms():
        if (missing := degree - of_x - sum(others)) < 0:
            return None
        terms[of_x, missing, *others] = c
    return polynomial.context().from_dict(terms)


def _newton(
    values: dict[Step, fmpz_poly], steps: list[fmpq_mpoly], ring: fmpq_mpoly_ctx
) -> fmpq_mpoly:
    """Interpolate on a simplex by Newton's formula, Σₛ Δˢf(0) Π binomial(stepᵢ, sᵢ)."""
    degree = max(map(sum, values))
    differences = dict(values)
    for axis in range(len(steps)):
        farthest_first = sorted((s for s in values if s[axis]), key=lambda s: -s[axis])
        for order in range(1, degree + 1):
            for s in farthest_first:
                if s[axis] < order:
                    break
                previous = (*s[:axis], s[axis] - 1, *s[axis + 1 :])
                differences[s] = differences[s] - differences[previous]
    binomials = [_binomials(step, degree) for step in steps]
    free_of_phi = (0,) * (len(steps) + 1)
    total = ring.constant(0)
    for s, difference in differences.items():
        if difference != 0:
            in_x = ring.from_dict({(k, *free_of_phi): c for k, c in enumerate(difference.coeffs())})
            total += math.prod((binomials[i][n] for i, n in enumerate(s) if n), start=in_x)
    return total


def _binomials(t: fmpq_mpoly, degree: int) -> list[fmpq_mpoly]:
    """binomial(t, n) for n = 0, …, degree."""
    found = [t**0]
    for n in range(degree):
        found.append(found[-1] * (t - n) / (n + 1))
    return found


def _agrees(found: Factors, matrices: list[fmpz_mat], point: list[int]) -> bool:
    """Check that the product of the factors equals the determinant at one more point φ."""
    size = matrices[0].nrows()
    identity = fmpz_mat([[int(i == j) for j in range(size)] for i in range(size)])
    product = math.prod(factor(_CHECK_X, 1, *point) ** m for factor, m in found)
    return bool(product == (identity * _CHECK_X - _at(matrices, point)).det())
