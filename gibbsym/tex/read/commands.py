"""Reading the commands that take arguments: fractions, derivatives, sums, integrals, matrices."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import sympy as sp

from gibbsym.calculus.operations import close
from gibbsym.tex.read.functions import TIMES
from gibbsym.tex.read.symbols import Name, read_name, spelling, starts_name
from gibbsym.tex.read.tokens import group_end

if TYPE_CHECKING:
    from gibbsym.tex.read.parser import Parser


def fraction(p: "Parser") -> Any:
    middle = group_end(p.tokens, p.i)
    end = group_end(p.tokens, middle)
    top, bottom = p.inner(slice(p.i + 1, middle - 1)), p.inner(slice(middle + 1, end - 1))
    if not (top.differential_ahead() and bottom.differential_ahead()):
        if top.peek() == bottom.peek() == "d" and bottom.peek(1) and starts_name(bottom.peek(1)):
            p.fail(r"with d declared this may be a derivative or a ratio; write \mathrm{d}")
        above, below = p.argument(), p.scalar(p.argument())
        return above / below
    p.i, variables = end, []
    while after := bottom.differential_ahead():
        bottom.i = after
        base, count = p.scalar(bottom.factor()).as_base_exp()
        variables += [variable(p, base)] * _order(bottom, count)
    top.i = top.differential_ahead() or 0
    if bottom.peek() or (top.script() if top.take("^") else 1) != len(variables):
        p.fail("the orders above and below the line do not match", middle)
    return derivative(p, variables, top.whole() if top.peek() else operand(p))


def operand(p: "Parser") -> Any:
    """What a derivative acts on: the rest of the term, or a bracket that ends the term."""
    if p.peek() not in ("(", "[", r"\{"):
        return p.term()
    value = p.factor()
    if p.at_factor() or p.peek() in ("/", *TIMES):
        p.fail("it is unclear whether the derivative acts on this too; add brackets")
    return value


def variable(p: "Parser", value: Any) -> sp.Symbol:
    if not isinstance(value, sp.Symbol):
        p.fail("expected a symbol", p.i - 1)
    return value


def derivative(p: "Parser", variables: list[sp.Symbol], body: Any) -> Any:
    if body.is_Symbol and body not in variables:
        p.fail(f"{body} is a symbol, not a function; declare what it stands for", p.i - 1)
    return close(sp.Derivative(p.scalar(body), *variables))


def root(p: "Parser") -> Any:
    degree = p.bracket() if p.peek() == "[" else 2
    if p.peek().isdigit() and p.peek(1).isdigit():
        p.fail("TeX takes one digit only; put the number in braces")
    return p.scalar(p.argument()) ** (sp.S.One / degree)


def binomial(p: "Parser") -> Any:
    n, k = p.scalar(p.argument()), p.scalar(p.argument())
    if n.is_number and abs(n) > 10_000:
        p.fail("this binomial is too large", p.i - 1)
    return sp.binomial(n, k)


def bound(p: "Parser", separator: str) -> tuple[Name, sp.Symbol, slice]:
    """Read the `_{k=0}` of a sum or the `_{x \\to 0}` of a limit."""
    p.expect("_")
    end = group_end(p.tokens, p.i)
    name, after, _ = read_name(p.tokens, p.i + 1)
    if p.peek() != "{" or after >= end or p.tokens[after].text != separator:
        p.fail(f"expected a symbol, {separator} and a value")
    p.i = end
    return name, local(p, name, integer=separator == "="), slice(after + 1, end - 1)


def local(p: "Parser", name: Name, integer: bool) -> sp.Symbol:
    fresh = sp.Symbol(str(name).lstrip("\\"), **{"integer" if integer else "real": True})
    return variable(p, p.symbols.get(name, fresh))


def within(p: "Parser", name: Name, symbol: sp.Symbol, read: Callable[[], Any]) -> sp.Expr:
    outer, p.symbols = p.symbols, p.symbols | {name: symbol}
    body, p.symbols = p.scalar(read()), outer
    return body


def series(p: "Parser") -> Any:
    kind = sp.Sum if p.tokens[p.i - 1].text == r"\sum" else sp.Product
    high = p.script() if p.take("^") else None
    name, index, start = bound(p, "=")
    if high is None:
        p.expect("^")
        high = p.script()
    low, body = p.part(start), within(p, name, index, p.term)
    total = kind(body, (index, low, high))
    is_short = (high - low).is_Integer and high - low < 100 and not body.has(sp.Sum, sp.Product)
    return close(total) if is_short else total


def limit(p: "Parser") -> Any:
    name, symbol, where = bound(p, r"\to")
    side = spelling(p.tokens[where])[-2:]
    if side in ("^+", "^-"):
        where = slice(
            where.start, max(i for i in range(where.start, where.stop) if p.tokens[i].text == "^")
        )
    point = p.part(where)
    direction = side[1] if side in ("^+", "^-") else "+" if point.is_infinite else "+-"
    return sp.Limit(within(p, name, symbol, p.term), symbol, point, direction)


def integral(p: "Parser") -> Any:
    ends = {}
    while p.peek() in ("_", "^") and (mark := p.peek()) not in ends:
        p.i += 1
        ends[mark] = p.script()
    if len(ends) < 2:
        p.fail("an integral needs both its limits")
    start, leading, skip = p.i, p.differential_ahead(), 0
    while not (after := p.differential_ahead()) or skip:
        skip += (p.peek() == r"\int") - bool(after)
        p.i = after or p.i + 1
        if not p.peek():
            p.fail("the integral has no differential; with d declared, write \\mathrm{d}", start)
    name, end, _ = read_name(p.tokens, after)
    symbol = local(p, name, integer=False)
    p.i, p.integrals = end if leading else start, p.integrals + (not leading)
    body = within(p, name, symbol, p.term if leading else p.sum)
    if not leading:
        if p.differential_ahead() != after:
            p.fail("expected the differential")
        p.i, p.integrals = end, p.integrals - 1
    return sp.Integral(body, (symbol, ends["_"], ends["^"]))


def matrix(p: "Parser") -> Any:
    closing = p.tokens[p.i - 1].text.replace("begin", "end")
    rows: list[list[Any]] = [[]]
    while not rows[0] or not p.take(closing):
        rows[-1].append(p.scalar(p.sum()))
        if p.take("\\\\"):
            rows += [[]] * (p.peek() != closing)
        elif p.peek() != closing:
            p.expect("&")
    return p.matrices(lambda: sp.ImmutableMatrix(rows))


def partial_derivative(p: "Parser") -> Any:
    p.i += 2
    symbol = variable(p, p.argument())
    order = p.script() if p.take("^") else sp.S.One
    return derivative(p, [symbol] * _order(p, order), operand(p))


def _order(p: "Parser", count: sp.Expr) -> int:
    if not (count.is_Integer and 0 < count <= 50):
        p.fail("the order of a derivative must be a small whole number", p.i - 1)
    return int(count)


COMMANDS: dict[str, Callable[["Parser"], Any]] = {
    r"\frac": fraction,
    r"\sqrt": root,
    r"\binom": binomial,
    r"\sum": series,
    r"\prod": series,
    r"\lim": limit,
    r"\int": integral,
    r"\infty": lambda _: sp.oo,
}
COMMANDS |= {rf"\begin{{{name}}}": matrix for name in ("pmatrix", "bmatrix", "matrix")}
