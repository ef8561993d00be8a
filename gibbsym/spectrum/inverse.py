"""λ as a function of the expectation values, where the levels allow a closed form.

Each radical is the length of a vector that is linear in λ, and the mean of that vector points
along it. What is left is a classical family in the lengths. It is solved if its levels are the
corners of a simplex, or three evenly spaced points on a line.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from gibbsym.errors import NoClosedFormError
from gibbsym.exact.derivative import derivative
from gibbsym.spectrum.energies import SolvedFactor


@dataclass
class _Piece:
    """A factor's levels in its own independent coordinates, and how many copies there are."""

    linear: list[sp.Expr]  # forms in λ
    vectors: list[list[sp.Expr]]  # one for each radical
    slopes: sp.Matrix  # by level: the coefficients of the linear forms, then of the radicals
    shift: sp.Expr  # what all levels share
    log_weights: list[sp.Expr]


def _none(reason: str) -> NoClosedFormError:
    return NoClosedFormError(f"λ(g) has no closed form here, as {reason}; use `fit` with numbers")


def _piece(solved: SolvedFactor) -> _Piece:
    if (table := solved.table) is None:
        raise _none("the levels are not sums of square roots")
    k = len(solved.symbols)
    merged: dict[Any, Any] = {}
    for row, count, constant in zip(table.slopes, table.counts, table.constants, strict=True):
        merged[tuple(row)] = merged.get(tuple(row), 0) + count * sp.exp(-constant)
    rows, symbols = sp.Matrix(list(merged)), sp.Matrix(solved.symbols)
    moved = rows[:, :k] - sp.ones(rows.rows, 1) * rows[0, :k]
    echelon, pivots = moved.rref()
    vectors = [
        [sp.sqrt(weight) * form for weight, form in zip(q.weights, q.forms, strict=True)]
        for q in table.radicands
    ]
    return _Piece(
        list(echelon[: len(pivots), :] * symbols),
        vectors,
        moved[:, list(pivots)].row_join(rows[:, k:]),
        (rows[0, :k] * symbols)[0],
        [sp.log(weight) for weight in merged.values()],
    )


def invert(
    factors: Sequence[SolvedFactor], lagrange: Sequence[sp.Symbol], means: Sequence[sp.Expr]
) -> list[sp.Expr]:
    pieces: list[_Piece] = []
    copies: list[int] = []
    for piece in (_piece(solved) for solved in factors if solved.symbols):
        if piece not in pieces:
            pieces.append(piece)
            copies.append(0)
        copies[pieces.index(piece)] += 1
    forms = [f for p in pieces for f in (*p.linear, *(y for vector in p.vectors for y in vector))]
    slopes = sp.Matrix(len(forms), len(lagrange), lambda i, j: derivative(forms[i], lagrange[j]))
    if not slopes.is_square or slopes.rank() < len(forms):
        raise _none(
            "the observables are redundant, or with the reference move the levels in too many ways"
        )
    shift = sum(n * piece.shift for n, piece in zip(copies, pieces, strict=True))
    inverse = slopes.inv()
    centred = sp.Matrix([g - derivative(shift, x) for g, x in zip(means, lagrange, strict=True)])
    duals, values = iter(inverse.T * centred), []
    for count, piece in zip(copies, pieces, strict=True):
        linear = [next(duals) / count for _ in piece.linear]
        vectors = [[next(duals) / count for _ in vector] for vector in piece.vectors]
        lengths = [sp.sqrt(sp.Add(*(y**2 for y in vector))) for vector in vectors]
        solution = _classical(piece, linear + [-length for length in lengths])
        values += solution[: len(linear)]
        for s, length, vector in zip(solution[len(linear) :], lengths, vectors, strict=True):
            values += [-s * y / length for y in vector]
    origin = dict.fromkeys(lagrange, 0)
    return list(
        inverse * sp.Matrix([v - f.subs(origin) for v, f in zip(values, forms, strict=True)])
    )


def _classical(piece: _Piece, means: list[sp.Expr]) -> list[sp.Expr]:
    slopes, logs = piece.slopes, piece.log_weights
    if slopes.shape == (2, 1):
        centre, half = (slopes[0] + slopes[1]) / 2, (slopes[0] - slopes[1]) / 2
        return [((logs[0] - logs[1]) / 2 - sp.atanh((means[0] - centre) / half)) / half]
    if slopes.rows == slopes.cols + 1:
        corners = sp.ones(slopes.rows, 1).row_join(slopes).inv()
        p = corners.T * sp.Matrix([1, *means])
        ratios = [logs[j] - logs[0] + sp.log(p[0] / p[j]) for j in range(slopes.rows)]
        return list(corners * sp.Matrix(ratios))[1:]
    if slopes.shape == (3, 1):
        order = sorted(range(3), key=lambda j: slopes[j])
        (low, middle, high) = [slopes[j] for j in order]
        (a, b, c) = [sp.exp(logs[j]) for j in order]
        if high - middle == middle - low:
            # With u = exp(−λ·step), the mean m in steps obeys c(1 − m)u² − bmu − a(1 + m) = 0.
            m = (means[0] - middle) / (high - middle)
            root = sp.sqrt(sp.expand(b**2 * m**2 + 4 * a * c * (1 - m**2)))
            return [-sp.log((b * m + root) / (2 * c * (1 - m))) / (high - middle)]
    raise _none("it is the root of a polynomial of degree 3 or more")
