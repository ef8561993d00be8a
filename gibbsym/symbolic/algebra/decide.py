"""Proofs that an expression is zero, real, continuous or of one sign on a domain.

The expression is brought to its normal form. Where that depends on an unknown sign, as for |x|, the
domain is split into cases. A "box" is a domain whose bounds are all constant.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import sympy as sp

from gibbsym.symbolic.algebra.normal_form import NormalForm
from gibbsym.symbolic.algebra.real import NeedSign
from gibbsym.symbolic.algebra.sign import Sign
from gibbsym.symbolic.balls.enclosure import constant_sign
from gibbsym.symbolic.balls.integrand import polynomial_zeros
from gibbsym.symbolic.core.budget import Budget, GiveUp
from gibbsym.symbolic.core.function_table import JUMPS
from gibbsym.symbolic.core.traversal import holds, is_undefined, substitute, symbols_of
from gibbsym.symbolic.domain import Domain, below, whole_part

T = TypeVar("T")

#: How often a case may be split again, and what each split costs in steps.
MAX_SPLITS, SPLIT_STEPS = 8, 200
#: The budgets of a test for zero and of a test for a sign, when the caller has none.
ZERO_STEPS, SIGN_STEPS = 200_000, 30_000
#: A range of angles is split at multiples of π/2 if it holds at most this many.
MAX_QUARTER_TURNS = 13


def in_each_case(
    task: Callable[[NormalForm, sp.Expr], T],
    expr: sp.Expr,
    domain: Domain,
    budget: Budget,
    assumed: Mapping[sp.Expr, int] | None = None,
    depth: int = 0,
) -> Iterator[T]:
    """Yield `task(form, expr)` for each case of a split of the box by the signs that it needs.

    `form` is the case's `NormalForm`, and `assumed` maps expressions to the signs assumed so far.
    The borders between cases follow by continuity, unless the expression jumps or the symbol is an
    integer; then they are cases of their own.
    """
    form = NormalForm(symbols_of(expr), domain, budget, assumed)
    try:
        result = form.run(lambda: task(form, expr))
    except NeedSign as need:
        factor = need.factor
    else:
        yield result
        return
    if depth >= MAX_SPLITS or not factor.free_symbols:
        raise GiveUp("a sign could not be settled")
    budget.spend(SPLIT_STEPS)
    jumps = holds(expr, (*JUMPS, sp.binomial))
    if cut := _zero_of(factor, domain):
        symbol, value = cut
        low, high = domain.range(symbol)
        for part in (domain.narrowed(symbol, low, value), domain.narrowed(symbol, value, high)):
            if below(*part.range(symbol)):
                yield from in_each_case(task, expr, part, budget, assumed, depth + 1)
        if (jumps or symbol.is_integer) and not domain.excludes(symbol, value):
            border = substitute(expr, {symbol: value})
            if is_undefined(border):  # a closed sum may be 0/0 where the sum has a value
                raise GiveUp(f"a side has no value at {symbol} = {value}")
            yield from in_each_case(task, border, domain, budget, None, depth + 1)
        return
    if jumps or factor in form.assumed or all(x.is_integer for x in factor.free_symbols):
        raise GiveUp("a case distinction would miss its own border")
    for direction in (1, -1):
        more = {**form.assumed, factor: direction}
        yield from in_each_case(task, expr, domain, budget, more, depth + 1)


def _zero_of(factor: sp.Expr, domain: Domain) -> tuple[sp.Symbol, sp.Expr] | None:
    """Return a simple value inside the range at which a factor in one symbol may change sign.

    It only says where to split, so a wrong guess costs time and nothing else.
    """
    symbol, *others = factor.free_symbols
    if others:
        return None
    low, high = domain.range(symbol)
    candidates = [sp.S.Zero, sp.S.One, sp.S.NegativeOne]
    if factor.is_polynomial(symbol):
        candidates = polynomial_zeros(factor, symbol) or candidates
    elif factor.has(sp.tan) and below(high - low, MAX_QUARTER_TURNS * sp.pi / 2):
        first = whole_part(2 * low / sp.pi)
        candidates = [(first + 1 + k) * sp.pi / 2 for k in range(MAX_QUARTER_TURNS + 1)]
    for value in candidates:
        is_inside = below(low, value) and below(value, high)
        if is_inside and not constant_sign(substitute(factor, {symbol: value})):
            return symbol, value
    return None


def _sides_agree(form: NormalForm, sides: sp.Tuple) -> bool:
    left, right = map(form.convert, sides)
    return form.is_zero(left - right)


def prove_equal(lhs: sp.Expr, rhs: sp.Expr, box: Domain, budget: Budget) -> bool:
    """Try to prove both sides real and equal on the box. False or GiveUp means "not proved"."""
    return all(in_each_case(_sides_agree, sp.Tuple(lhs, rhs), box, budget))


def prove_real(expr: sp.Expr, box: Domain, budget: Budget) -> None:
    """Prove that the expression is real on the box, by converting it, or else raise GiveUp."""
    list(in_each_case(NormalForm.convert, expr, box, budget))


def prove_continuous(exprs: sp.Tuple, box: Domain, budget: Budget) -> bool:
    """Are the expressions real and continuous on the whole box, with no kink inside?"""

    def is_continuous(form: NormalForm, parts: sp.Tuple) -> bool:
        for part in parts:
            form.convert(part)
        return form.domain is box and form.is_continuous()

    return all(in_each_case(is_continuous, exprs, box, budget))


def prove_sign(expr: sp.Expr, box: Domain, budget: Budget) -> Sign:
    """Return the sign that can be proved on the box, perhaps UNKNOWN. It may also raise GiveUp."""

    def sign_in_case(form: NormalForm, part: sp.Expr) -> Sign:
        value = form.convert(part)
        form.sign(value)  # asks for further cases if it must
        sign = form.sign_of(value)
        is_whole = form.domain is box and not form.assumed and part is expr
        return sign if is_whole else sign.weak  # it may vanish between two cases

    total = Sign.ZERO
    for sign in in_each_case(sign_in_case, expr, box, budget):
        total += sign
        if not total.is_known:
            break
    return total


def is_zero(expr: sp.Expr, domain: Domain | None = None, steps: int = ZERO_STEPS) -> bool:
    """Return True only if the expression is proved to vanish."""
    if expr.is_Number:
        return bool(expr == 0)
    box, moved = (domain or Domain()).straighten()
    expr = substitute(expr, moved)
    if constant_sign(expr, next(box.generic_points(symbols_of(expr), 1))):
        return False
    try:
        return prove_equal(expr, sp.S.Zero, box, Budget(steps))
    except GiveUp:
        return False


def proved_sign(expr: sp.Expr, domain: Domain | None = None, steps: int = SIGN_STEPS) -> Sign:
    """Return what can be proved of the sign on the open domain."""
    box, moved = (domain or Domain()).straighten()
    expr = substitute(expr, moved)
    symbols = symbols_of(expr)
    seen = {
        constant_sign(expr, point) for point in box.generic_points(symbols, 4 if symbols else 1)
    }
    if {1, -1} <= seen:
        return Sign.UNKNOWN
    if not symbols and None not in seen:
        return Sign.of(seen.pop())
    try:
        return prove_sign(expr, box, Budget(steps))
    except GiveUp:
        return Sign.UNKNOWN


def sign_on(expr: sp.Expr, domain: Domain | None = None, steps: int = SIGN_STEPS) -> int | None:
    """Return 1, 0 or −1 if the expression is proved to keep that sign, zeros aside."""
    sign = proved_sign(expr, domain, steps)
    return sign.direction if sign.is_known else None
