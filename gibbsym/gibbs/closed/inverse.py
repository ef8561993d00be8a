"""Closed forms for the Lagrange parameters λ as functions of the expectation values g.

Each square root in the energies is the length of a vector that is linear in λ, like an effective
field, and the means conjugate to that vector lie along it. That fixes its direction, and leaves a
classical exponential family in the lengths and the remaining linear parameters. That family is
solved if its energies are the corners of a simplex, or three evenly spaced points on a line.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.closed.energies import SolvedFactor
from gibbsym.gibbs.closed.log_partition import ClosedForm
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as, suggestion
from gibbsym.symbolic.core.traversal import BINDERS, holds, size, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain

#: SymPy is asked to invert means of up to this many operations.
MAX_SOLVED = 80


@dataclass
class _FactorEnergies:
    """A subsystem's energies, as linear functions of independent forms in λ and of radicals."""

    linear: list[sp.Expr]  # forms in λ
    vectors: list[list[sp.Expr]]  # one for each radical, which is its length
    slopes: sp.Matrix  # by energy: the coefficients of the linear forms, then of the radicals
    shift: sp.Expr  # what all energies share
    log_weights: list[sp.Expr]

    @property
    def forms(self) -> list[sp.Expr]:
        return [*self.linear, *(form for vector in self.vectors for form in vector)]


def _no_closed_form(reason: str) -> NoClosedFormError:
    return NoClosedFormError(f"λ(g) has no closed form here, as {reason}; use `fit` with numbers")


def _family(solved: SolvedFactor) -> _FactorEnergies:
    if (table := solved.table) is None:
        raise _no_closed_form("the energies are not sums of square roots")
    weights: dict[tuple[sp.Expr, ...], sp.Expr] = {}  # energies that move together are merged
    for row, count, constant in zip(table.slopes, table.counts, table.constants, strict=True):
        weights[tuple(row)] = weights.get(tuple(row), 0) + count * sp.exp(-constant)
    rows, symbols = sp.Matrix(list(weights)), sp.Matrix(solved.symbols)
    of_symbols, of_radicals = rows[:, : len(symbols)], rows[:, len(symbols) :]
    relative = of_symbols - sp.ones(rows.rows, 1) * of_symbols[0, :]
    echelon, pivots = relative.rref()
    return _FactorEnergies(
        linear=list(echelon[: len(pivots), :] * symbols),
        vectors=[
            [sp.sqrt(weight) * form for weight, form in zip(q.weights, q.forms, strict=True)]
            for q in table.radicands
        ],
        slopes=relative[:, list(pivots)].row_join(of_radicals),
        shift=(of_symbols[0, :] * symbols)[0],
        log_weights=[sp.log(weight) for weight in weights.values()],
    )


def _distinct_families(factors: Sequence[SolvedFactor]) -> list[tuple[_FactorEnergies, int]]:
    """Return the distinct spectra among the subsystems, each with the number that share it."""
    families = [_family(solved) for solved in factors if solved.symbols]
    distinct: list[_FactorEnergies] = []
    for family in families:
        if family not in distinct:
            distinct.append(family)
    return [(family, families.count(family)) for family in distinct]


def invert(
    factors: Sequence[SolvedFactor],
    lagrange: Sequence[sp.Symbol],
    means: Sequence[sp.Symbol],
    values: Sequence[sp.Expr] | None = None,
) -> list[sp.Expr]:
    """Solve g = −∂ ln Z/∂λ for λ in closed form, as expressions in the symbols `means`.

    If `values` are given for the means, the form is one that holds at those values, even where a
    mean vector vanishes. Raises NoClosedFormError if the energies allow no solution.
    """
    given = dict(zip(means, means if values is None else values, strict=True))
    families = _distinct_families(factors)
    forms = [form for family, _ in families for form in family.forms]
    slopes = sp.Matrix(len(forms), len(lagrange), lambda i, j: derivative(forms[i], lagrange[j]))
    if not slopes.is_square or slopes.rank() < len(forms):
        raise _no_closed_form(
            "the observables are redundant, "
            "or with the reference move the energies in too many ways"
        )
    inverse = slopes.inv()
    shift = sum(copies * family.shift for family, copies in families)
    centred = sp.Matrix([g - derivative(shift, x) for g, x in zip(means, lagrange, strict=True)])
    conjugates = iter(inverse.T * centred)  # the mean that belongs to each form
    solved_forms = []
    for family, copies in families:
        linear = [next(conjugates) / copies for _ in family.linear]
        vectors = [[next(conjugates) / copies for _ in vector] for vector in family.vectors]
        lengths = [sp.sqrt(sp.Add(*(y**2 for y in vector))) for vector in vectors]
        solution = _classical(family, linear + [-length for length in lengths])
        solved_forms += solution[: len(linear)]
        for radical, length, vector in zip(solution[len(linear) :], lengths, vectors, strict=True):
            # A mean of zero has no direction. By symmetry, only the zero vector gives it.
            vanishes = all(is_zero(y.xreplace(given)) for y in vector)
            solved_forms += [sp.S.Zero if vanishes else -radical * y / length for y in vector]
    origin = dict.fromkeys(lagrange, 0)
    offsets = sp.Matrix([form.subs(origin) for form in forms])
    return list(inverse * (sp.Matrix(solved_forms) - offsets))


def _classical(family: _FactorEnergies, means: list[sp.Expr]) -> list[sp.Expr]:
    """Solve the family pⱼ ∝ weightⱼ exp(−slopesⱼ·x) for the x that gives these means."""
    slopes, logs = family.slopes, family.log_weights
    if slopes.shape == (2, 1):
        centre, half = (slopes[0] + slopes[1]) / 2, (slopes[0] - slopes[1]) / 2
        return [((logs[0] - logs[1]) / 2 - sp.atanh((means[0] - centre) / half)) / half]
    if slopes.rows == slopes.cols + 1:  # the means fix p, and ln p is linear in x
        corners = sp.ones(slopes.rows, 1).row_join(slopes).inv()
        p = corners.T * sp.Matrix([1, *means])
        ratios = [logs[j] - logs[0] + sp.log(p[0] / p[j]) for j in range(slopes.rows)]
        return list(corners * sp.Matrix(ratios))[1:]
    if slopes.shape == (3, 1):
        order = sorted(range(3), key=lambda j: slopes[j])
        low, middle, high = (slopes[j] for j in order)
        a, b, c = (sp.exp(logs[j]) for j in order)
        if (step := high - middle) == middle - low:
            # With u = exp(−x·step), the mean m in steps obeys c(1 − m)u² − bmu − a(1 + m) = 0.
            m = (means[0] - middle) / step
            root = sp.sqrt(sp.expand(b**2 * m**2 + 4 * a * c * (1 - m**2)))
            return [-sp.log((b * m + root) / (2 * c * (1 - m))) / step]
    raise _no_closed_form("it is the root of a polynomial of degree 3 or more")


def solved_for_lagrange(
    form: ClosedForm, means: Sequence[sp.Symbol], domain: Domain
) -> list[sp.Expr] | None:
    """Return λ(g) for a ln Z without operators, or None if none is found.

    SymPy suggests it. It counts if it is proved to give each λ of the domain back from its means.
    """
    expectations = sp.Tuple(*form.expectations)
    if size(expectations) > MAX_SOLVED or holds(expectations, BINDERS):
        return None
    plain = {x: sp.Dummy(x.name, real=True) for x in form.lagrange}
    in_exponentials = substitute(expectations, plain).rewrite(HyperbolicFunction, sp.exp)
    equations = [g - mean for g, mean in zip(in_exponentials, means, strict=True)]
    back = dict(zip(means, expectations, strict=True))
    with suppress(GiveUp), library_errors_as(GiveUp):
        solve = partial(sp.solve, equations, list(plain.values()), dict=True, check=False)
        for solution in suggestion(partial(solve, simplify=False)):
            found = {x: solution.get(unknown, sp.nan) for x, unknown in plain.items()}
            if sp.Tuple(*found.values()).has(sp.I, sp.nan, *plain.values()):
                continue
            if all(is_zero(substitute(value, back) - x, domain) for x, value in found.items()):
                return list(found.values())
    return None
