"""Exact decisions on a domain: is this zero, and what sign has it? Splits cases where needed."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import sympy as sp

from gibbsym.algebra.normal import JUMPS, NormalForm
from gibbsym.algebra.real import NeedSign
from gibbsym.algebra.signs import Sign, sign_of_sum, weak
from gibbsym.exact.balls import constant_sign
from gibbsym.exact.budget import Budget, GiveUp
from gibbsym.exact.domain import Domain, below
from gibbsym.exact.trees import is_undefined, nodes, substitute, symbols_of

T = TypeVar("T")
Task = Callable[[NormalForm, sp.Expr], T]
MAX_SPLITS = 8


def in_each_case(
    task: Task[T],
    expr: sp.Expr,
    domain: Domain,
    budget: Budget,
    assumed: Mapping[sp.Expr, int] | None = None,
    depth: int = 0,
) -> Iterator[T]:
    """Run a task on the normal form, once for each of some cases that cover the box.

    The borders between cases follow by continuity, unless the expression jumps or the symbol
    is an integer; then they are cases of their own.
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
    budget.spend(200)
    jumps = any(isinstance(node, JUMPS) for node in nodes([expr]))
    if cut := _zero_of(factor, domain):
        symbol, value = cut
        low, high = domain.range(symbol)
        for part in (domain.narrowed(symbol, low, value), domain.narrowed(symbol, value, high)):
            if below(*part.range(symbol)):
                yield from in_each_case(task, expr, part, budget, assumed, depth + 1)
        if (jumps or symbol.is_integer) and domain.allows(symbol, value):
            border = substitute(expr, {symbol: value})
            if is_undefined(border):  # a closed sum may be 0/0 where the sum has a value
                raise GiveUp(f"a side has no value at {symbol} = {value}")
            yield from in_each_case(task, border, domain, budget, None, depth + 1)
        return
    if jumps or all(symbol.is_integer for symbol in factor.free_symbols):
        raise GiveUp("a case distinction would miss its own border")
    for sign in (1, -1):
        more = {**form.assumed, factor: sign}
        yield from in_each_case(task, expr, domain, budget, more, depth + 1)


def _zero_of(factor: sp.Expr, domain: Domain) -> tuple[sp.Symbol, sp.Expr] | None:
    """A simple value inside the range at which a factor in one symbol vanishes or diverges."""
    symbol, *others = factor.free_symbols
    if others:
        return None
    low, high = domain.range(symbol)
    candidates = [sp.S.Zero, sp.S.One, sp.S.NegativeOne]
    if factor.is_polynomial(symbol) and sp.degree(factor, symbol) <= 2:
        candidates = [root for root in sp.roots(factor, symbol) if root.is_real]
    elif factor.has(sp.tan) and below(high - low, sp.Integer(20)):
        first = sp.floor(2 * low / sp.pi)
        candidates = [(first + k) * sp.pi / 2 for k in range(1, 14)]
    for value in candidates:
        if below(low, value) and below(value, high):
            there = substitute(factor, {symbol: value})
            if not there.is_finite or not constant_sign(there):
                return symbol, value
    return None


def _vanishes(form: NormalForm, expr: sp.Expr) -> bool:
    sides = [form.convert(side) for side in expr.args]
    return form.is_zero(sides[0] - sides[1])


def prove_equal(lhs: sp.Expr, rhs: sp.Expr, box: Domain, budget: Budget) -> bool:
    """Are both sides real and equal on the box? Raises GiveUp where the method ends."""
    return all(in_each_case(_vanishes, sp.Tuple(lhs, rhs), box, budget))


def is_zero(expr: sp.Expr, domain: Domain | None = None, steps: int = 200_000) -> bool:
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


def _sign(form: NormalForm, expr: sp.Expr) -> Any:
    value = form.convert(expr)
    form.sign(value)
    return form.signs.of(value), form


def prove_sign(expr: sp.Expr, box: Domain, budget: Budget) -> Sign:
    """Return the sign on the box, in the code of `signs`. Raises GiveUp where the method ends."""
    found = []
    for sign, form in in_each_case(_sign, expr, box, budget):
        found.append(sign)
        if (total := sign_of_sum(found)) is None:
            return None
        whole = len(found) == 1 and form.domain is box and not form.assumed
    return total if whole else weak(total)


def sign_on(expr: sp.Expr, domain: Domain | None = None, steps: int = 30_000) -> int | None:
    """Return 1, 0 or −1 if the expression is proved to keep that sign, zeros aside."""
    box, moved = (domain or Domain()).straighten()
    expr = substitute(expr, moved)
    seen = {constant_sign(expr, point) for point in box.generic_points(symbols_of(expr), 4)}
    if {1, -1} <= seen:
        return None
    try:
        return weak(prove_sign(expr, box, Budget(steps)))
    except GiveUp:
        return None
