"""Exact eigenvalues of a matrix pencil Σ θᵢ Mᵢ, in which the θᵢ are any symbolic expressions.

The matrix is split into diagonal blocks, and each block is reduced to integer matrices, whose
characteristic polynomial `charpoly` factors. Each irreducible factor becomes a `Cluster` of
eigenvalues.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mat

from gibbsym.gibbs.spectrum.charpoly import factored, too_large
from gibbsym.gibbs.spectrum.factors import blocks
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.numbers import from_fmpq, to_fmpq
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import multiply

MAX_BLOCK = 300  # states in a block that depends on one combination of parameters
MAX_MIXED_BLOCK = 128  # and on several

Entry = dict[tuple[sp.Expr, int], fmpq]  # (θ, n) → c, for the term c θ √n; n < 0 is imaginary
Sparse = dict[tuple[int, int], Entry]
Pencil = dict[sp.Expr, dict[tuple[int, int], fmpq]]  # the rational matrix that each θ multiplies


@dataclass
class Cluster:
    """The eigenvalues that belong to one irreducible factor of a characteristic polynomial.

    They are centre + x, for the roots x of `polynomial`, and each occurs `multiplicity` times. The
    polynomial's first variable is x, and the others stand for the expressions in `forms`.
    """

    centre: sp.Expr
    polynomial: fmpq_mpoly  # monic, homogeneous, and without a term in x^(degree − 1)
    forms: list[sp.Expr]
    multiplicity: int

    @property
    def degree(self) -> int:
        """The number of distinct eigenvalues."""
        return int(self.polynomial.degrees()[0])


@lru_cache(maxsize=8192)
def decompose(value: sp.Expr) -> list[tuple[sp.Expr, int, fmpq]]:
    """Write an expression as Σ c θ √n, with c rational and n an integer; return each (θ, n, c).

    θ is whatever else the term holds, and a negative n marks an imaginary term.
    """
    terms = []
    for part, sign in zip(real_and_imaginary(value), (1, -1), strict=True):
        if part == 0:
            continue
        for term in sp.Add.make_args(part):
            rational, rest = term.as_coeff_Mul()
            factors = sp.Mul.make_args(rest)
            surds = [f for f in factors if f.is_Pow and f.base.is_Integer and f.exp is sp.S.Half]
            theta = sp.Mul(*(f for f in factors if f not in surds)) if surds else rest
            radicand = sign * math.prod(int(surd.base) for surd in surds)
            terms.append((theta, radicand, to_fmpq(rational)))
    return terms


def assemble(weights: Sequence[sp.Expr], operators: Sequence[Operator]) -> Sparse:
    """Return the nonzero entries of Σ weight × operator."""
    matrix: Sparse = defaultdict(lambda: defaultdict(fmpq))
    for weight, op in zip(weights, operators, strict=True):
        for value, rows, columns, signs in op.pieces():
            places = list(zip(rows.tolist(), columns.tolist(), signs.tolist(), strict=True))
            for theta, surd, c in decompose(multiply(weight, value)):
                for i, j, sign in places:
                    matrix[i, j][theta, surd] += sign * c
    entries = ((place, {k: c for k, c in entry.items() if c}) for place, entry in matrix.items())
    return {place: entry for place, entry in entries if entry}


def block_matrices(matrix: Sparse, size: int) -> list[tuple[list[int], Sparse]]:
    """Split a sparse matrix into diagonal blocks; return each one's basis states and entries.

    Within a block, rows and columns are renumbered from 0.
    """
    rows, columns = np.array(list(matrix), int).reshape(-1, 2).T
    groups = [group.tolist() for group in blocks(size, rows, columns)]
    home = {state: b for b, group in enumerate(groups) for state in group}
    number = {state: i for group in groups for i, state in enumerate(group)}
    found: list[Sparse] = [{} for _ in groups]
    for (i, j), entry in matrix.items():
        found[home[i]][number[i], number[j]] = entry
    return list(zip(groups, found, strict=True))


def _surd_product(a: int, b: int) -> tuple[int, int]:
    """Return m and n such that √a √b = m √n, for square-free a and b."""
    shared = math.gcd(a, b)
    return (-shared if a < 0 and b < 0 else shared), a * b // shared**2


def _scales(block: Sparse) -> dict[int, int]:
    """Return an integer n for each basis state, such that rescaling by √n removes square roots.

    They are removed from the entries along a spanning tree of the block's graph.
    """
    neighbours = defaultdict(list)
    for (i, j), entry in block.items():
        _, surd = next(iter(entry))
        neighbours[i].append((j, surd))
    scales, queue = {0: 1}, [0]
    for i in queue:
        for j, surd in neighbours[i]:
            if j not in scales:
                scales[j] = _surd_product(scales[i], surd)[1]
                queue.append(j)
    return scales


def _rational(block: Sparse, size: int) -> tuple[Pencil, int]:
    """Return a similar matrix Σ θ × (rational matrix), and how many copies of the block it holds.

    Scaling the states clears the surds along a spanning tree, and for spins everywhere. Any real
    surd that is left joins θ. If an i is left, A + iB is doubled into the real [[A, −B], [B, A]].
    """
    scales = _scales(block)
    terms = []
    for (i, j), entry in block.items():
        m, ratio = _surd_product(scales[i], scales[j])
        for (theta, surd), c in entry.items():
            n, left = _surd_product(ratio, surd)
            scaled = theta if abs(left) == 1 else theta * sp.sqrt(abs(left))
            terms.append((scaled, i, j, left < 0, c * m * n / scales[i]))
    copies = 2 if any(imaginary for *_, imaginary, _ in terms) else 1
    matrices: Pencil = defaultdict(lambda: defaultdict(fmpq))
    for theta, i, j, imaginary, c in terms:
        if imaginary:
            matrices[theta][i, j + size] -= c
            matrices[theta][i + size, j] += c
        else:
            for shift in range(0, copies * size, size):
                matrices[theta][i + shift, j + shift] += c
    return matrices, copies


def _reduced(matrices: Pencil, size: int) -> tuple[sp.Expr, list[sp.Expr], list[fmpz_mat]]:
    """Write Σ θ M as c + Σ φ N, with linearly independent, traceless integer matrices N.

    Returns c, the φ and the N. Both c and the φ are linear combinations of the θ.
    """
    thetas = sorted(matrices, key=sp.default_sort_key)
    centre = sp.S.Zero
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
    """Return a block's eigenvalues, grouped by the factors of its characteristic polynomial."""
    if size == 1:
        x = fmpq_mpoly_ctx.get(("v", 1), "lex").gen(0)
        entry = block.get((0, 0), {}).items()
        value = sp.Add(*(from_fmpq(c) * sp.sqrt(surd) * theta for (theta, surd), c in entry))
        return [Cluster(value, x, [], 1)]
    if size > MAX_BLOCK:
        raise too_large(f"a block of {size} states, past the limit of {MAX_BLOCK}")
    matrices, copies = _rational(block, size)
    centre, forms, integers = _reduced(matrices, copies * size)
    if len(forms) > 1 and size > MAX_MIXED_BLOCK:
        raise too_large(
            f"a block of {size} states that mixes parameters; the limit is {MAX_MIXED_BLOCK}"
        )
    found = []
    for polynomial, multiplicity in factored(integers):
        x, *others = polynomial.context().gens()
        degree = int(polynomial.degrees()[0])
        mean = -_x_coefficients(polynomial)[degree - 1] / degree  # of the roots
        centred = polynomial.compose(x + mean, *others)
        own_centre = centre + _evaluate(mean, forms)
        found.append(Cluster(own_centre, centred, forms, multiplicity // copies))
    return found


def _x_coefficients(polynomial: fmpq_mpoly) -> list[fmpq_mpoly]:
    """The coefficients of the powers of the first variable, lowest first."""
    parts: list[dict[tuple[int, ...], fmpq]] = [{} for _ in range(polynomial.degrees()[0] + 1)]
    for (power, *rest), c in polynomial.terms():
        parts[power][0, *rest] = c
    return [polynomial.context().from_dict(part) for part in parts]


def _evaluate(polynomial: fmpq_mpoly, forms: Sequence[sp.Expr]) -> sp.Expr:
    """Substitute the forms into a polynomial that is free of x."""
    terms = []
    for (_, *powers), c in polynomial.terms():
        factors = (form ** int(n) for form, n in zip(forms, powers, strict=True))
        terms.append(sp.Mul(from_fmpq(c), *factors))
    return sp.Add(*terms)


def coefficients(cluster: Cluster) -> list[sp.Expr]:
    """Return a cluster's polynomial in x as coefficients, lowest first, without the leading 1."""
    return [_evaluate(c, cluster.forms) for c in _x_coefficients(cluster.polynomial)[:-1]]
