"""The public functions `simplify` and `series`, with the checks of their input."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import sympy as sp

from gibbsym.aliases import ExprLike, Intervals
from gibbsym.errors import GibbsymError, Mismatch, NoClosedFormError
from gibbsym.symbolic.algebra.compact.tidy import Tidier, tidy
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.algebra.trisection import tidy_over_roots
from gibbsym.symbolic.calculus.calculation import Calculation, close
from gibbsym.symbolic.calculus.cross_check import check_closed_ends
from gibbsym.symbolic.calculus.special_cases import special_values
from gibbsym.symbolic.calculus.term_shapes import NoRule
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.numbers import as_scalar, exact
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    is_undefined,
    substitute,
    symbol_list,
    symbols_of,
)
from gibbsym.symbolic.domain import Domain, below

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
