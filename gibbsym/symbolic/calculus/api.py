"""The public functions `simplify`, `series` and `root`, with the checks of their input."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import overload

import sympy as sp

from gibbsym.aliases import ExprLike, Intervals
from gibbsym.errors import GibbsymError, Mismatch, NoClosedFormError
from gibbsym.symbolic.algebra.compact.tidy import Tidier, tidy
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.algebra.trisection import tidy_over_roots
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.calculus.calculation import Calculation, close
from gibbsym.symbolic.calculus.cross_check import check_closed_ends
from gibbsym.symbolic.calculus.single_crossing import single_crossing
from gibbsym.symbolic.calculus.special_cases import special_values
from gibbsym.symbolic.calculus.term_shapes import NoRule
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.function_table import JUMPS
from gibbsym.symbolic.core.numbers import as_scalar, exact
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    holds,
    is_undefined,
    substitute,
    symbol_list,
    symbols_of,
)
from gibbsym.symbolic.domain import Domain, below
from gibbsym.symbolic.roots.root import Crossing, Root

Bracket = Sequence[ExprLike | None]

#: The generic points at which a simplified form is held against the original.
CHECKED_POINTS = 4
#: The order of a series, at most.
MAX_ORDER = 40


@contextmanager
def failures_as_errors(
    what: str, expr: sp.Basic, variable: sp.Symbol | None = None
) -> Iterator[None]:
    """Within this context, turn a failure into a NoClosedFormError that suggests a remedy.

    The message begins with `what`, and may name the symbols of `expr` other than `variable`.
    """
    try:
        with library_errors_as(GiveUp):
            yield
    except (GiveUp, Mismatch) as reason:
        remedy = "`lambdify` gives its values as numbers"
        parameters = sorted(x.name for x in expr.free_symbols if x != variable)
        if parameters and not isinstance(reason, NoRule | Mismatch):
            remedy = f"give values to {', '.join(parameters)}, or narrow their ranges; or {remedy}"
        raise NoClosedFormError(f"{what}: {reason}; {remedy}") from None


def simplify(expr: ExprLike | sp.MatrixBase, domain: Intervals | None = None) -> sp.Expr:
    """Carry out what can be carried out, and return a compact form.

    Parameters
    ----------
    expr : expression or matrix
        It may hold derivatives, sums, products, integrals and limits. One that has no closed form
        is left as it is.
    domain : dict, optional
        An open interval for each of some symbols. The result need hold only there.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> n, x = sp.Symbol("n", integer=True), sp.Symbol("x", positive=True)
    >>> gs.simplify(sp.Sum(sp.exp(-x * (n + sp.S.Half)), (n, 0, sp.oo)))
    1/(2*sinh(x/2))
    """
    given, ranges = exact(expr), Domain(domain)
    if isinstance(given, sp.MatrixBase):
        return given.applyfunc(lambda entry: simplify(entry, domain))
    symbols_of(given, *ranges.intervals)
    with failures_as_errors("the expression could not be simplified", given):
        return compact(close(given, ranges), ranges)


class _Simplifier(Tidier):
    """A `Tidier` for users' formulas, which proves a part real before it relies on that.

    Such a formula may be real though a part of it is not, as |√x| is.
    """

    def __init__(self, domain: Domain) -> None:
        super().__init__(domain, points=CHECKED_POINTS)

    def _for_body(self, domain: Domain) -> Tidier:
        return _Simplifier(domain)

    def is_real(self, value: Frac) -> bool:
        parts = [generator.expr for generator in self.used(value.num, value.den)]
        try:
            Calculation(self.domain).require_real(sp.Tuple(*parts))
        except GiveUp:
            return False
        return True


def compact(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Simplify an expression with `_Simplifier`, case by case for a Piecewise. ±∞ is kept."""
    if isinstance(expr, sp.Piecewise):
        cases = ((compact(value, domain), condition) for value, condition in expr.args)
        return sp.Piecewise(*cases, evaluate=False)
    return expr if expr in INFINITIES else _Simplifier(domain)(expr)


def require_small(x: sp.Symbol, domain: Domain) -> None:
    """Refuse a domain that does not let x tend to 0 from above, with the other symbols fixed."""
    low, high = domain.range(x)
    stated_low = domain.intervals.get(x, (low, high))[0]
    reaches_zero = stated_low.is_number and not below(sp.S.Zero, low) and below(sp.S.Zero, high)
    if x.is_integer or not reaches_zero:
        raise GibbsymError(f"an order is for {x} → 0 from above, which its domain does not allow")
    if tied := [y for y, ends in domain.intervals.items() if sp.Tuple(*ends).has(x)]:
        raise GibbsymError(f"the range of {tied[0]} shrinks with {x}; write it as t·{x} instead")


def as_power(order: ExprLike) -> sp.Rational:
    """Return the order of a series as an exact rational, or raise if it is none or too large."""
    power = as_scalar(order)
    if not power.is_Rational or abs(power) > MAX_ORDER:
        raise GibbsymError(
            f"an order is a whole number or a fraction up to {MAX_ORDER}, got {order!r}"
        )
    return power


def series(
    expr: ExprLike | sp.MatrixBase, x: sp.Symbol, order: ExprLike, domain: Intervals | None = None
) -> sp.Expr:
    """Return the expansion as x → 0 from above, with an error of O(x^order).

    Powers may be fractional or negative, and may come with logarithms. What is smaller than every
    power is left out. If some values of the parameters need another form, the result is a
    `Piecewise`.

    Parameters
    ----------
    expr : expression or matrix
        It may hold special functions, sums, integrals and roots.
    x : Symbol
        The small variable. For a large one, substitute 1/x first.
    order : int or fraction
    domain : dict, optional
        An open interval for each of some other symbols.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> j, x = sp.Symbol("j", integer=True), sp.Symbol("x", positive=True)
    >>> gs.series(sp.Sum((2 * j + 1) * sp.exp(-x * j * (j + 1)), (j, 0, sp.oo)), x, 2)
    x/15 + 1/3 + 1/x
    """
    given, ranges, (x,) = exact(expr), Domain(domain), symbol_list([x], "the variable")
    if isinstance(given, sp.MatrixBase):
        return given.applyfunc(lambda entry: series(entry, x, order, domain))
    symbols_of(given, x, *ranges.intervals)
    require_small(x, ranges)
    with failures_as_errors("there is no series", given, x):
        power = as_power(order)
        found = expanded(partial(up_to_order, x=x, order=power), given, x, ranges)
        check_closed_ends(given, found, x, power, ranges)
        return found


def up_to_order(work: Calculation, expr: sp.Expr, x: sp.Symbol, order: sp.Rational) -> sp.Expr:
    """Return the series in x → 0⁺ with an error of O(x^order), its coefficients simplified."""
    domain = work.domain.narrowed(x, sp.S.Zero, sp.S.One)
    return sp.Add(
        *(tidy_over_roots(c, domain) * x**power for power, c in work.expansion(expr, x, order))
    )


def first_terms(work: Calculation, expr: sp.Expr, x: sp.Symbol, count: int) -> sp.Expr:
    """Return the sum of the first `count` nonzero terms as x → 0⁺, be they powers or not."""
    return sp.Add(
        *(tidy(c, work.domain) * scale for scale, c in work.leading_terms(expr, x, count))
    )


def expanded(
    expand: Callable[[Calculation, sp.Expr], sp.Expr], expr: sp.Expr, x: sp.Symbol, domain: Domain
) -> sp.Expr:
    """Apply `expand` for generic parameters, and again at each of their special values.

    A value at which the expansion differs becomes a case of a Piecewise.
    """
    work, cases = Calculation(domain), []
    usual = expand(work, expr)
    for y, value in special_values(work, []):
        if not is_undefined(there := substitute(expr, {y: value})):
            pinned = domain.pinned(y, value)
            own = expanded(expand, there, x, pinned)
            if not Calculation(pinned.narrowed(x, sp.S.Zero, sp.S.One)).agrees(
                usual, y, value, own
            ):
                cases.append((own, sp.Eq(y, value, evaluate=False)))
    return sp.Piecewise(*cases, (usual, True), evaluate=False) if cases else usual


@overload
def root(
    equation: Sequence[sp.Expr], unknown: Sequence[sp.Symbol], bracket: Sequence[Bracket],
    domain: Intervals | None = None,
) -> list[sp.Expr]: ...  # fmt: skip
@overload
def root(
    equation: sp.Expr, unknown: sp.Symbol, bracket: Bracket, domain: Intervals | None = None
) -> sp.Expr: ...
def root(
    equation: sp.Expr | Sequence[sp.Expr],
    unknown: sp.Symbol | Sequence[sp.Symbol],
    bracket: Bracket | Sequence[Bracket],
    domain: Intervals | None = None,
) -> sp.Expr | list[sp.Expr]:
    """Return the zero of an equation, or the solution of a system, as an exact expression.

    The result can be differentiated, expanded, verified, and evaluated to any number of digits.
    For values of the parameters at which the bracket holds no zero, it evaluates to NaN. Where it
    holds several, or their number cannot be certified, that is an error.

    Parameters
    ----------
    equation : expression or Eq, or a list of them
        It must be continuous, and change sign at the zero. Its other symbols are parameters.
    unknown : Symbol, or a list of them
    bracket : (low, high), or one such pair for each unknown
        An open interval that holds just one zero. An end may be infinite, or hold parameters.
    domain : dict, optional
        Open intervals for the parameters, on which sums and integrals in the equation are closed.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> m, T = sp.symbols("m T", positive=True)
    >>> magnetisation = gs.root(m - sp.tanh(m / T), m, (0, 1))
    >>> gs.lambdify(T, magnetisation)([0.5, 0.9, 1.1])
    array([0.95750402, 0.52542951,        nan])
    """
    is_system = isinstance(equation, list | tuple | sp.MatrixBase)
    unknowns = symbol_list(unknown, "the unknowns")
    listed = (list(equation), bracket) if is_system else ([equation], [bracket])
    if not isinstance(bracket, Sequence) or not len(listed[0]) == len(listed[1]) == len(unknowns):
        raise GibbsymError("a root needs one equation and one bracket (low, high) for each unknown")
    brackets = dict(zip(unknowns, listed[1], strict=True))
    inside = Domain({**Domain(domain).intervals, **brackets})
    ends = sp.Tuple(*(sp.Tuple(*Domain({x: brackets[x]}).intervals[x]) for x in unknowns))
    sides = (e.lhs - e.rhs if isinstance(e, sp.Eq) else e for e in listed[0])
    equations = sp.Tuple(*map(exact, sides))
    if not all(isinstance(equation, sp.Expr) for equation in equations):
        raise GibbsymError(f"an equation is an expression that vanishes, or an Eq; got {equation}")
    with suppress(Mismatch):  # the sums and integrals are then evaluated as they were written
        equations = close(equations, inside)
    if unused := set(unknowns) - set(symbols_of(equations, *unknowns)).intersection(
        equations.free_symbols
    ):
        raise GibbsymError(f"the equation does not depend on {', '.join(map(str, unused))}")
    if holds(equations, (*JUMPS, sp.Limit)) or ends.has(*unknowns):
        raise GibbsymError("a root needs continuous equations, and brackets without the unknowns")
    crossing = Crossing()
    if len(unknowns) == 1:
        crossing = single_crossing(equations[0], unknowns[0], ends[0], Domain(domain))
    solution = Root(equations, sp.Tuple(*unknowns), ends, 0, crossing)
    if not solution.free_symbols:
        try:
            with working_precision(64):
                Enclosure()(solution)
        except NotReal:
            raise GibbsymError("the bracket holds no zero; widen it, or move it") from None
    return list(solution.components.values()) if is_system else solution
