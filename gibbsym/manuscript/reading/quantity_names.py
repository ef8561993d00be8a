"""Reading a symbol with its indices, its arguments and its power. Symbols declare themselves."""

import re

import sympy as sp

from gibbsym.manuscript.display.brackets import (
    RELATIONS,
    UPRIGHT,
    bracket_after,
    script_end,
    split_at,
    top_level,
    unbraced,
)
from gibbsym.manuscript.display.written_names import (
    GREEK,
    Written,
    head_of,
    is_argument_list,
    is_label,
    is_one_name,
    math_of,
    starts_name,
    written,
)
from gibbsym.manuscript.hints.kinds import OPERATORS, NameKind
from gibbsym.manuscript.notation.chain import Ambiguity
from gibbsym.manuscript.notation.nodes import Adjoint, Mean
from gibbsym.manuscript.notation.spelling import BARS_OF_CALLS, INDEX, UNIT_VECTORS, atom, stem
from gibbsym.manuscript.reading.context import InformalReader
from gibbsym.manuscript.reading.habits import MAY_BE_OPERATOR
from gibbsym.manuscript.reading.unknowns import verbatim
from gibbsym.symbolic.latex.read.tokens import Token

_NEVER_CALLED = {r"\beta", r"\pi", r"\hbar", "k_{B}", "i", r"\mathrm{i}"}
_MOSTLY_CALLED = {"f", "g", "F", "G", r"\phi", r"\varphi", r"\psi", r"\Phi", r"\theta"}
_OPERATOR_NAME = re.compile(r"\\hat|\\mathbb|\\sigma.*[_^]\{[xyz+-]\}")
_UPPER_INDEX = {*GREEK, *"ijk0123[]()"}
_CONSTANTS = {
    r"\mathrm{e}": sp.E, r"\pi": sp.pi, r"\mathrm{i}": sp.I,
    r"\mathbb{1}": sp.S.One, r"\mathbb{I}": sp.S.One,
}  # fmt: skip


def symbol(p: InformalReader) -> sp.Expr:
    """Read a name with its indices, its arguments and its power."""
    start, name = p.i, written(p.tokens, p.i)
    if name is None:
        return _accented_formula(p)
    is_adjoint = bool(name.upper) and name.upper[-1].text == r"\dagger"
    upper = name.upper[:-1] if is_adjoint else name.upper
    has_label = bool(upper) and (is_adjoint or _is_label(p, name))
    power = [] if has_label else upper
    p.account_for([t for t in p.tokens[start : name.end] if not any(t is x for x in power)])
    p.i = name.end
    if name.base in ("e", r"\mathrm{e}") and power and not name.lower:
        base = sp.E if name.base != "e" or math_of(power) not in list("234") else _letter(p, "e")
        return p.power(base, p.read(power), start)
    head, indices = _with_indices(p, name.base, name.lower, upper if has_label else [])
    suffix, arguments = _arguments(p, name, head, bool(power))
    if arguments and math_of(power) == "-1":  # the inverse function
        p.account_for(power)
        head, power = head + "^{-1}", []
    if not (indices or arguments) and head in (*_CONSTANTS, "e", "i") and not is_adjoint:
        value = _letter(p, head)
    else:
        is_operator = is_adjoint or _is_operator(p, head, bool(arguments))
        value = atom(head + suffix, [*indices, *arguments], is_operator)
    if is_adjoint:
        return Adjoint(value)
    return p.power(value, p.read(power), start) if power else value


def _is_label(p: InformalReader, name: Written) -> bool:
    """Among tensors, a superscript of Greek letters is an index."""
    texts = {token.text for token in name.upper}
    is_index = texts <= _UPPER_INDEX and not math_of(name.upper).isdigit() and name.base[-1] != "e"
    return is_label(name) or (is_index and p.scope.habits.has_upper_indices)


def _letter(p: InformalReader, head: str) -> sp.Expr:
    """Return a constant. A plain e or i is one only as far as the habits of its section allow."""
    if p.scope.runs(head) or head in p.scope.usage.kinds:
        return sp.Symbol(head)
    if head in _CONSTANTS:
        return _CONSTANTS[head]
    is_usual = p.scope.habits.has_imaginary_unit if head == "i" else not p.scope.habits.has_charge
    is_constant = is_usual != p.prefers_unusual(Ambiguity.CONSTANT)
    return _CONSTANTS[rf"\mathrm{{{head}}}"] if is_constant else sp.Symbol(head)


def _is_operator(p: InformalReader, head: str, is_call: bool) -> bool:
    usage = p.scope.usage
    if kind := usage.kinds.get(head) or usage.kinds.get(stem(head)):
        return kind in OPERATORS or (kind is NameKind.FUNCTION and usage.has_operators)
    if head in UNIT_VECTORS and usage.habits.has_axes and not usage.has_operators:
        return False
    is_used_as_one = not usage.habits.operators.isdisjoint([head, stem(head)]) and not is_call
    if is_used_as_one or f"{stem(head)}()" in usage.habits.operators or _OPERATOR_NAME.match(head):
        return True
    return usage.has_operators and bool(MAY_BE_OPERATOR.match(head)) and not p.scope.runs(head)


def _accented_formula(p: InformalReader) -> sp.Expr:
    """A bar over a formula is an average. Any other accent on one makes a new function of it."""
    accent = p.peek()
    p.i += 1
    value = p.argument()
    if accent == r"\bar":
        return Mean(value, "bar")
    if accent in (r"\mathbf", r"\boldsymbol") and value.is_number:
        return value
    return atom(accent + "{@}", [value], not value.is_commutative or accent != r"\dot")


# Indices


def _with_indices(
    p: InformalReader, base: str, lower: list[Token], upper: list[Token]
) -> tuple[str, list[sp.Expr]]:
    """Return a name with # for each index in its scripts, and those indices."""
    below, indices = indexed(p, lower) if lower else ("", [])
    above, more = _running_in(p, upper)
    head = base + (f"_{{{below}}}" if below else "") + (f"^{{{above}}}" if above else "")
    return head, indices + more


def indexed(p: InformalReader, script: list[Token]) -> tuple[str, list[sp.Expr]]:
    """Return a subscript with # for each index, and the indices."""
    p.account_for(script)
    parts, indices = [], []
    for item in split_at(script, ","):
        found = _indices(p, unbraced(item))
        spelt, found = (INDEX * len(found), found) if found else _running_in(p, item)
        parts.append(spelt)
        indices += found
    return ",".join(parts), indices


def _indices(p: InformalReader, item: list[Token]) -> list[sp.Expr]:
    """Return the indices in ij or i + 1, or none if these tokens are a mere label."""
    letters, i = [], 0
    while i < len(item):
        name = written(item, i)
        if item[i].text in UPRIGHT or item[i].text in RELATIONS or (name and name.upper):
            return []
        if name:
            letters.append(head_of(name))
        elif not (item[i].text.isdigit() or item[i].text in "+-"):
            return []
        i = name.end if name else i + 1
    running = [p.scope.runs(letter) for letter in letters]
    usual = [letter.rstrip("'") in p.scope.habits.indices for letter in letters]
    is_arithmetic = any(token.text in "+-" for token in item) and item[-1].text not in "+-"
    if is_arithmetic and any(running + usual):
        outer, p.scope = p.scope, p.scope.running_over(*map(sp.Symbol, letters))
        value = p.read(item)
        p.scope = outer
        return [value]
    if any(token.text.isdigit() or token.text in "+-" for token in item):
        return []
    is_word = len(letters) > 2 or letters == ["i", "n"]
    are_indices = all(map(max, running, usual)) and not is_word
    if all(running) or are_indices or (any(running) and len(letters) == 2):
        return [sp.Symbol(letter) for letter in letters]
    return []


def _running_in(p: InformalReader, label: list[Token]) -> tuple[str, list[sp.Expr]]:
    """Return a label such as (i) or 2k with # for each letter that a sum runs over, and those."""
    spelt = math_of(label)
    if not p.scope.running or re.search(r"(?<![\\A-Za-z])[a-z]{3}", spelt):  # a word
        return spelt, []
    pieces, indices, i = [], [], 0
    while i < len(label):
        name = None if label[i].text in UPRIGHT else written(label, i)
        end = name.end if name else script_end(label, i) if label[i].text in UPRIGHT else i + 1
        is_running = name is not None and not name.upper and p.scope.runs(head_of(name))
        pieces.append(INDEX if is_running else math_of(label[i:end]))
        indices += [sp.Symbol(head_of(name))] if name and is_running else []
        i = end
    return ("".join(pieces), indices) if indices else (spelt, [])


# Arguments


def _arguments(
    p: InformalReader, name: Written, head: str, has_power: bool
) -> tuple[str, list[sp.Expr]]:
    """Read the bracket after a name, if it is a call. Return what its form adds to the name too."""
    bracket = bracket_after(p.tokens, p.i)
    if not bracket or not _is_call(p, name, head, has_power, *bracket):
        return "", []
    inside, p.i = unbraced(bracket[0]), bracket[1]
    halves, suffix = [inside], ""
    for mark, bar in BARS_OF_CALLS.items():
        is_ket = any(token.text == r"\rangle" for token in inside)
        if len(parts := split_at(inside, bar)) % 2 == 0 and not is_ket and not suffix:
            halves = parts if len(parts) == 2 else halves
            suffix = f"{mark}{len(split_at(parts[0], ',', ';'))}" * (len(parts) == 2)
    items = [item for half in halves for item in split_at(half, ",", ";")]
    return suffix, [_argument(p, head_of(name), item) for item in items]


def _is_call(
    p: InformalReader, name: Written, head: str, has_power: bool, inside: list[Token], end: int
) -> bool:
    """Is the bracket that follows a list of arguments, and no factor?"""
    usage, plain = p.scope.usage, head_of(name)
    is_commutator = p.peek() == "[" and len(split_at(inside, ",")) == 2 and usage.has_operators
    if plain in _NEVER_CALLED or p.scope.runs(plain) or is_commutator:
        return False
    is_word = head.startswith(r"\mathrm{") and len(stem(head)) > len(r"\mathrm{e}")
    if is_argument_list(inside) or is_word or "^{(" in head:
        return True
    if usage.kinds.get(plain) is NameKind.FUNCTION:
        return True
    is_scripted = p.peek(end - p.i) in ("^", "_")
    is_function = plain in usage.habits.functions or stem(head) == r"\delta"
    if plain not in usage.habits.plain:
        is_likely = plain in _MOSTLY_CALLED or _is_monomial(inside)
        return is_function or (is_likely and not is_scripted and not has_power)
    is_factor = p.peek() == "[" or has_power or plain in usage.plain
    return is_function and p.prefers_unusual(Ambiguity.CALL) == is_factor


def _is_monomial(tokens: list[Token]) -> bool:
    """Is it a product of symbols, such as xy? As a factor, that would need no brackets."""
    texts = [tokens[i].text for i in top_level(tokens)]
    return bool(texts) and all(starts_name(text) or text in "_^{([" for text in texts)


def _argument(p: InformalReader, function: str, item: list[Token]) -> sp.Expr:
    """Read one argument. That in M(h = 0) counts by its value if M(h) is written elsewhere."""
    sides = split_at(item, "=")
    is_named = len(sides) == 2 and is_one_name(sides[0]) and bool(sides[1])
    if is_named and math_of(sides[0]) in p.scope.habits.functions.get(function, ()):
        p.account_for(sides[0])
        return p.read(sides[1])
    texts = [token.text for token in item]
    is_placeholder = not item or not {r"\dots", r"\cdot", ":"}.isdisjoint(texts[:1] + texts[-1:])
    is_formula = not is_placeholder and RELATIONS.isdisjoint(item[i].text for i in top_level(item))
    return p.read(item) if is_formula else verbatim(p, item)
