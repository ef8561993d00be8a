"""Reading the commands that take arguments: fractions, derivatives, sums, integrals, matrices.

Each rule starts just past its command. `COMMANDS` lists them.
"""

import itertools
from collections.abc import Callable

import sympy as sp

from gibbsym.symbolic.calculus.calculation import close
from gibbsym.symbolic.latex.function_syntax import BRACKETS
from gibbsym.symbolic.latex.read.reader import OPENING, Formula, Reader
from gibbsym.symbolic.latex.read.symbols import Name, read_name, spelling, starts_name
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, TIMES, Gap, group_end

MAX_ORDER = 50  # of a derivative
MAX_WRITTEN_TERMS = 100  # a longer sum stays a sum


def _fraction(p: Reader) -> Formula:
    middle = group_end(p.tokens, p.i)
    end = group_end(p.tokens, middle)
    top = p.inner(slice(p.i + 1, middle - 1))
    bottom = p.inner(slice(middle + 1, end - 1))
    if top.differential_ahead() and bottom.differential_ahead():
        p.i = end
        return _leibniz_derivative(p, top, bottom)
    if top.peek() == bottom.peek() == "d" and starts_name(bottom.peek(1)):
        p.fail(r"with d declared this may be a derivative or a ratio; write \mathrm{d}")
    return p.quotient(p.argument(), p.argument())


def _leibniz_derivative(p: Reader, top: Reader, bottom: Reader) -> sp.Expr:
    """Read ∂²f/∂x∂y. If nothing follows the ∂ above the line, f follows the fraction."""
    variables: list[sp.Symbol] = []
    while after := bottom.differential_ahead():
        bottom.i = after
        base, count = bottom.scalar(bottom.factor()).as_base_exp()
        variables += [_variable(bottom, base)] * _order(bottom, count)
    top.i = top.differential_ahead() or 0
    order = top.script() if top.take("^") else 1
    if bottom.peek() or order != len(variables):
        bottom.fail("the orders above and below the line do not match", 0)
    return _derivative(p, variables, top.whole() if top.peek() else _operand(p))


def _partial_derivative(p: Reader) -> sp.Expr:
    """Read ∂_x f."""
    if not p.take("_"):
        p.fail(r"write a derivative as \partial_x or \frac{\partial}{\partial x}", p.i - 1)
    symbol = _variable(p, p.argument())
    order = _order(p, p.script()) if p.take("^") else 1
    return _derivative(p, [symbol] * order, _operand(p))


def _operand(p: Reader) -> Formula:
    """What a derivative acts on: the rest of the term, or a bracket that ends the term."""
    if p.peek() not in OPENING:
        return p.term()
    value = p.factor()
    if p.at_factor() or p.peek() in ("/", *TIMES):
        p.fail("it is unclear whether the derivative acts on this too; add brackets")
    return value


def _variable(p: Reader, value: Formula) -> sp.Symbol:
    if not isinstance(value, sp.Symbol):
        p.fail("expected a symbol", p.i - 1)
    return value


def _order(p: Reader, count: sp.Expr) -> int:
    if not (count.is_Integer and 0 < count <= MAX_ORDER):
        p.fail("the order of a derivative must be a small whole number", p.i - 1)
    return int(count)


def _derivative(p: Reader, variables: list[sp.Symbol], body: Formula) -> sp.Expr:
    """Nobody writes ∂ ln Z/∂β for 0. If it vanishes, Z is a function in disguise."""
    value = close(sp.Derivative(p.scalar(body), *variables))
    others = body.free_symbols - set(variables)
    if value == 0 and (others or not body.free_symbols >= set(variables)) and not body.is_number:
        suspects = ", ".join(sorted(map(str, others or body.free_symbols)))
        p.fail(
            f"this derivative is 0 only if {suspects} is a symbol and not a function; "
            "declare what it stands for",
            p.i - 1,
        )
    return value


def _root(p: Reader) -> sp.Expr:
    degree = p.scalar(p.single(p.bracketed())) if p.peek() == "[" else sp.Integer(2)
    if p.peek().isdigit() and p.peek(1).isdigit():
        p.fail("TeX takes one digit only; put the number in braces")
    return p.power(p.scalar(p.argument()), 1 / degree, p.i - 1)


def _binomial(p: Reader) -> sp.Expr:
    n = p.factorial_argument(p.argument())
    k = p.factorial_argument(p.argument())
    return sp.binomial(n, k)


def _running_symbol(p: Reader, name: Name, *ends: sp.Expr, is_index: bool = False) -> sp.Symbol:
    """Return the declared symbol of this name, unless its assumptions fail between the ends.

    An index is whole only if it starts at a whole number, which that of a spin ½ does not.
    """
    is_whole = is_index and bool(ends[0].is_integer or ends[0].is_infinite)
    fresh = sp.Symbol(str(name).lstrip("\\"), **{"integer" if is_whole else "real": True})
    declared = _variable(p, p.scope.meanings.get(name, fresh))
    signs = ["nonnegative", "nonpositive", *(["positive", "negative"] if is_index else [])]
    stated = [sign for sign in signs if getattr(declared, f"is_{sign}")]
    has_sign = all(getattr(end, f"is_extended_{sign}") for sign in stated for end in ends)
    return declared if has_sign and (is_whole or not declared.is_integer or not ends) else fresh


def _lower_limit(p: Reader, separator: str) -> tuple[Name, slice]:
    r"""Pass the `_{k=0}` of a sum or the `_{x \to 0}` of a limit, and find its two parts."""
    p.expect("_")
    end = group_end(p.tokens, p.i)
    reading = read_name(p.tokens, p.i + 1)
    is_closed = p.peek() == "{" and reading.end < end <= len(p.tokens)
    if not is_closed or p.tokens[reading.end].text != separator:
        p.fail(f"expected a symbol, {separator} and a value")
    p.i = end
    return reading.name, slice(reading.end + 1, end - 1)


def _body(p: Reader, name: Name, symbol: sp.Symbol, read: Callable[[], Formula]) -> sp.Expr:
    outer, p.scope = p.scope, p.scope.binding(name, symbol)
    body = p.scalar(read())
    p.scope = outer
    return body


def _sum_or_product(p: Reader) -> sp.Expr:
    kind = sp.Sum if p.peek(-1) == r"\sum" else sp.Product
    if p.peek() == "_" and p.peek(2) == r"\substack":
        return _over_several_indices(p, kind)
    high = p.script() if p.take("^") else None
    name, start = _lower_limit(p, "=")
    if high is None:
        p.expect("^")
        high = p.script()
    low = p.scalar(p.part(start))
    index = _running_symbol(p, name, low, high, is_index=True)
    body = _body(p, name, index, p.term)
    total = kind(body, (index, low, high))
    is_short = (high - low).is_Integer and high - low < MAX_WRITTEN_TERMS
    return close(total) if is_short and not body.has(sp.Sum, sp.Product) else total


def _over_several_indices(p: Reader, kind: type[sp.Expr]) -> sp.Expr:
    r"""Read SymPy's \sum_{\substack{0 \le j \le k \\ 0 \le k \le n}}, innermost range first."""
    start, end = p.i + 4, group_end(p.tokens, p.i + 3) - 1
    if p.peek(1) != "{" or group_end(p.tokens, p.i + 1) != end + 2 or end + 2 > len(p.tokens):
        p.fail("an argument is missing or its brace is not closed")
    breaks = [i for i in range(start + 1, end) if p.tokens[i].gap is Gap.BREAK]
    outer = p.scope
    limits: list[sp.Tuple] = []
    for first, stop in reversed(list(itertools.pairwise([start, *breaks, end]))):
        signs = [i for i in range(first, stop) if p.tokens[i].text == r"\le"]
        if len(signs) != 2 or (index := read_name(p.tokens, signs[0] + 1)).end != signs[1]:
            p.fail(r"expected a range such as 0 \le k \le n", first)
        low = p.scalar(p.part(slice(first, signs[0])))
        high = p.scalar(p.part(slice(signs[1] + 1, stop)))
        symbol = _running_symbol(p, index.name, low, high, is_index=True)
        if any(symbol in limit.free_symbols for limit in limits):
            p.fail(f"a later range holds {symbol}; write one sum for each index", first)
        limits.insert(0, sp.Tuple(symbol, low, high))
        p.scope = p.scope.binding(index.name, symbol)
    p.i = end + 2
    body = p.scalar(p.term())
    p.scope = outer
    return kind(body, *limits)


def _limit(p: Reader) -> sp.Expr:
    name, target = _lower_limit(p, r"\to")
    symbol = _running_symbol(p, name)
    ending = spelling(p.tokens[target])[-2:]
    if ending in ("^+", "^-"):
        caret = max(i for i in range(target.start, target.stop) if p.tokens[i].text == "^")
        point, direction = p.scalar(p.part(slice(target.start, caret))), ending[1]
    else:
        point = p.scalar(p.part(target))
        direction = "+" if point.is_infinite else "+-"
    return sp.Limit(_body(p, name, symbol, p.term), symbol, point, direction)


def _own_differential(p: Reader) -> int:
    """Return the index past the d of this integral. An inner integral takes the first d."""
    start, inner = p.i, 0
    while (after := p.differential_ahead()) is None or inner:
        if not p.peek():
            p.fail(r"the integral has no differential; with d declared, write \mathrm{d}", start)
        if after is None:
            inner += p.peek() == r"\int"
            p.i += 1
        else:
            inner, p.i = inner - 1, after
    p.i = start
    return after


def _integral(p: Reader) -> sp.Expr:
    ends = {}
    while (mark := p.peek()) not in ends and p.take("_", "^"):
        ends[mark] = p.script()
    if len(ends) < 2:
        p.fail("an integral needs both its limits")
    after_d = _own_differential(p)
    variable = read_name(p.tokens, after_d)
    if variable.end > len(p.tokens) or not starts_name(p.tokens[after_d].text):
        p.fail("expected the variable of integration", after_d)
    symbol = _running_symbol(p, variable.name, *ends.values())
    if p.differential_ahead():  # ∫ dx f
        p.i = variable.end
        body = _body(p, variable.name, symbol, p.term)
    else:  # ∫ f dx
        p.open_integrals += 1
        body = _body(p, variable.name, symbol, p.sum)
        p.open_integrals -= 1
        if p.differential_ahead() != after_d:
            p.fail("expected the differential")
        p.i = variable.end
    return sp.Integral(body, (symbol, ends["_"], ends["^"]))


def _matrix(p: Reader) -> sp.MatrixBase:
    closing = p.peek(-1).replace("begin", "end")
    rows = []
    while True:
        row = [p.scalar(p.sum())]
        while p.take("&"):
            row.append(p.scalar(p.sum()))
        rows.append(row)
        if not p.take(NEW_ROW) or p.peek() == closing:
            break
    p.expect(closing)
    return p.with_matrices(lambda: sp.ImmutableMatrix(rows))


def _rounded(p: Reader) -> sp.Expr:
    function, closing = next((f, pair[1]) for f, pair in BRACKETS.items() if pair[0] == p.peek(-1))
    value = p.scalar(p.sum())
    p.expect(closing)
    return function(value)


COMMANDS: dict[str, Callable[[Reader], Formula]] = {
    r"\frac": _fraction,
    r"\partial": _partial_derivative,
    r"\sqrt": _root,
    r"\binom": _binomial,
    r"\sum": _sum_or_product,
    r"\prod": _sum_or_product,
    r"\lim": _limit,
    r"\int": _integral,
    **{opening: _rounded for opening, _ in BRACKETS.values()},
    r"\infty": lambda _: sp.oo,
    r"\begin{matrix}": _matrix,
    r"\begin{pmatrix}": _matrix,
    r"\begin{bmatrix}": _matrix,
}
