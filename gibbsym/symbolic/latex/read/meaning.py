"""Deciding what a name stands for: a declared symbol, a constant, or a power of either."""

import re

import sympy as sp

from gibbsym.errors import ParseError
from gibbsym.symbolic.latex.read.reader import Formula, Reader
from gibbsym.symbolic.latex.read.symbols import Name, names_in_index, read_name, starts_name

_CONSTANTS = {Name("e"): sp.E, Name(r"\pi"): sp.pi}
# Upright, these are constants even beside a declared symbol e or i.
_UPRIGHT_CONSTANTS = _CONSTANTS | {Name("i"): sp.I}


def symbol(p: Reader) -> Formula:
    """Read a name, with its superscript."""
    start = p.i
    name, p.i, lower, upper = read_name(p.tokens, start)
    if p.i > len(p.tokens):
        p.fail("an index is missing or its brace is not closed", start)
    declared, plain = p.scope.meanings, name.without_upper
    is_upright = p.tokens[start].text in (r"\mathrm", "{")
    if is_upright and plain in _UPRIGHT_CONSTANTS:
        base = _UPRIGHT_CONSTANTS[plain]
    else:
        base = declared.get(plain, _CONSTANTS.get(plain))

    if upper and name in declared:
        if base is not None and _is_readable(p, upper):
            p.fail(f"{name} is declared, but could also be a power of {plain}", start)
        _refuse_running_index(p, name, [lower, upper], start)
        _refuse_call(p, name)
        return declared[name]
    if base is None:
        p.fail(f"{plain} is not among the declared symbols{_remedy(name)}", start)
    value = _raised(p, base, name, upper, start) if upper else base
    if plain in declared:
        _refuse_running_index(p, plain, [lower], start)
        _refuse_call(p, plain)
    return value


def _remedy(name: Name) -> str:
    if name == Name("i"):
        return r'; for the imaginary unit, write \mathrm{i} or declare {"i": sympy.I}'
    return f"; if the superscript is an index, declare {name}" if name.upper else ""


def _is_readable(p: Reader, where: slice) -> bool:
    try:
        p.inner(where).whole()
    except ParseError:
        return False
    return True


def _raised(p: Reader, base: Formula, name: Name, upper: slice, start: int) -> Formula:
    if upper == slice(p.i - 1, p.i):  # one token without braces, which may start x^23 or x^\frac12
        p.i = upper.start
        return p.power(base, p.script(), start)
    if re.fullmatch(r"\(\w+\)", name.upper):
        p.fail(f"{name} may be an index or a power; declare it, or drop the brackets", start)
    return p.power(base, p.scalar(p.part(upper)), start)


def _refuse_running_index(p: Reader, name: Name, scripts: list[slice | None], start: int) -> None:
    """Under a sum over j, E_j is another number in each term, which one symbol cannot be."""
    if not p.scope.running:
        return
    meaning = p.scope.meanings[name]
    for script in filter(None, scripts):
        for index in names_in_index(p.tokens[script]):
            running = p.scope.running.get(index)
            if running is not None and meaning.free_symbols and not meaning.has(running):
                p.fail(
                    f"{name} would not change as {index} runs; "
                    f"declare {index}, and {name} as an expression in it, or rename {index}",
                    start,
                )


def _refuse_call(p: Reader, name: Name) -> None:
    """A bracket after a name is a factor, as in J(J+1), unless it may be an argument."""
    opening = int(p.peek() == "{")  # SymPy writes f{\left(x\right)}
    if p.peek(opening) not in ("(", "["):
        return
    meaning = p.scope.meanings[name]
    is_expression = bool(meaning.free_symbols) and not isinstance(meaning, sp.Symbol)
    # A product needs no brackets round one symbol, so S(T) is no product either.
    inside = read_name(p.tokens, p.i + opening + 1)
    holds_one_symbol = (
        starts_name(p.peek(opening + 1))
        and not inside.upper
        and p.peek(inside.end - p.i) in (")", "]")
    )
    if is_expression or holds_one_symbol:
        p.fail(rf"this may be an argument of {name} or a factor; leave it out, or write \cdot")
