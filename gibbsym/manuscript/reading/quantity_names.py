"""Symbols that declare themselves, with their accents, indices, labels and arguments."""

import re
from typing import NamedTuple

import sympy as sp

from gibbsym.manuscript.reading.context import Ambiguity, InformalReader
from gibbsym.manuscript.reading.prose import RELATIONS
from gibbsym.manuscript.reading.statements import top_level
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.informal_nodes import INDEX, SLOT, Adjoint, Mean
from gibbsym.symbolic.latex.read.tokens import Token, group_end

_ACCENTS = {"\\" + accent for accent in names.ACCENTS}
_UPRIGHT = {r"\mathrm", r"\operatorname", r"\mathop"}
_LETTERS = {"\\" + letter for letter in names.GREEK}
_LONGEST_NAME = 40  # tokens
_PREFIXES = (r"\Delta", r"\delta")  # ΔE is one name
_NEVER_CALLED = {r"\beta", r"\pi", r"\hbar", "k_{B}", "i"}
_LABELS = re.compile(
    r"\(.*\)|[-+*]+|\\(ast|star|circ|perp|parallel|uparrow|downarrow|top)|[A-Z]{2,}"
)
_OPERATOR_NAME = re.compile(r"\\hat|\\mathbb|\\sigma.*[_^]\{[xyz+-]\}")
# Beside a bra, a trace or a commutator, these are taken for operators.
_MAY_BE_OPERATOR = re.compile(
    r"(\\mathcal\{|\\tilde\{|\\mathbf\{|\\boldsymbol\{)?([A-DF-HK-MO-SU-Y]|\\rho|\\sigma)"
)


class Written(NamedTuple):
    """A name as it is written, and the index past it."""

    base: str
    lower: list[Token]
    upper: list[Token]  # a label or a power
    end: int


def starts_name(text: str) -> bool:
    """Can a symbol start with this token?"""
    return (len(text) == 1 and text.isalpha()) or text in _LETTERS | _ACCENTS | _UPRIGHT


def math_of(tokens: list[Token]) -> str:
    """Return one spelling of a label, whatever its braces and fonts."""
    texts = [token.text for token in tokens if token.text not in ("{", "}", *_UPRIGHT)]
    math = "".join(text + " " * text[1:].isalpha() for text in texts)
    return re.sub(r" (?![A-Za-z])", "", math).replace(INDEX, "").replace(SLOT, "")


def unbraced(tokens: list[Token]) -> list[Token]:
    """Return what an argument's braces hold."""
    while tokens and tokens[0].text == "{" and group_end(tokens, 0) == len(tokens):
        tokens = tokens[1:-1]
    return tokens


def script_end(tokens: list[Token], i: int) -> int:
    r"""Return the end of an argument, which may be `\mathrm{eff}` or `\frac12` without braces."""
    while i < len(tokens) and tokens[i].text in _ACCENTS | _UPRIGHT:
        i += 1
    if i < len(tokens) and tokens[i].text == r"\frac":
        i = group_end(tokens, i + 1)
    return group_end(tokens, i)


def written(tokens: list[Token], i: int) -> Written | None:
    """Read the name at i, if it is one."""
    if i >= len(tokens):
        return None
    text = tokens[i].text
    if text in _PREFIXES and i + 1 < len(tokens) and tokens[i + 1].text not in (*_PREFIXES, "{"):
        rest = written(tokens, i + 1)
        if rest and rest.base not in (r"\mathrm{d}", r"\mathrm{e}") and not tokens[i + 1].gap:
            return rest._replace(base=f"{text} {rest.base}")
    if text in _ACCENTS or text == "{":
        start, end = i + (text != "{"), script_end(tokens, i)
        inside = unbraced(tokens[start:end])
        name = written(inside, 0) if len(inside) < _LONGEST_NAME and end <= len(tokens) else None
        if text == r"\mathbb" and math_of(inside) == "1":
            name = Written("1", [], [], len(inside))
        if name is None or name.end != len(inside) or (name.upper and not is_label(name)):
            return None
        name = name._replace(base=name.base if text == "{" else f"{text}{{{name.base}}}", end=end)
    elif text in _UPRIGHT:
        end = script_end(tokens, i + (i + 1 < len(tokens) and tokens[i + 1].text == "*") + 1)
        word = math_of(tokens[i:end]).lstrip("*")
        is_plain = word in _LETTERS or (len(word) == 1 and word not in "dei")
        name = Written(word if is_plain else rf"\mathrm{{{word}}}", [], [], end)
    elif starts_name(text):
        name = Written(text, [], [], i + 1)
    else:
        return None
    return _with_scripts(tokens, name) if name.end <= len(tokens) else None


def _with_scripts(tokens: list[Token], name: Written) -> Written:
    base, lower, upper, i = name
    while i < len(tokens) and tokens[i].text in ("'", "_", "^"):
        mark, end = tokens[i].text, script_end(tokens, i + 1)
        if mark == "'":
            base, i = base + "'", i + 1
            continue
        if end > len(tokens) or (mark == "^" and upper):
            break
        script = unbraced(tokens[i + 1 : end])
        while mark == "^" and script and script[0].text in (r"\prime", "'"):
            base, script = base + "'", script[1:]
        lower, upper = (lower + script, upper) if mark == "_" else (lower, script)
        i = end
    return Written(base, lower, upper, i)


def is_label(name: Written) -> bool:
    """Is the superscript a part of the name, and no power?"""
    upper = math_of(name.upper)
    if name.base in ("e", r"\mathrm{e}") and not name.lower:
        return False
    is_upright = name.upper[0].text in _UPRIGHT and script_end(name.upper, 0) == len(name.upper)
    is_component = bool(re.search(r"\b(S|s|sigma|J|L|tau)\b", name.base)) and upper in list("xyz")
    is_bracketed = upper.startswith("(") and top_level(name.upper) == [0]
    is_arithmetic = upper.startswith("(") and (not is_bracketed or bool(re.search("[-+/]", upper)))
    is_marked = bool(_LABELS.fullmatch(upper)) and not is_arithmetic
    return is_upright or is_component or is_marked or upper in ("0", "1") or "," in upper


def head_of(name: Written) -> str:
    """Return the name without its power, as one string."""
    lower = f"_{{{math_of(name.lower)}}}" if name.lower else ""
    return (
        name.base + lower + (f"^{{{math_of(name.upper)}}}" if name.upper and is_label(name) else "")
    )


def split_at(tokens: list[Token], *separators: str) -> list[list[Token]]:
    """Part tokens at the separators that stand outside all brackets."""
    cuts = [i for i in top_level(tokens) if tokens[i].text in separators]
    return [tokens[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def read_tokens(p: InformalReader, tokens: list[Token]) -> sp.Expr:
    """Read other tokens in the same scope."""
    if not tokens:
        p.fail("an argument is missing")
    with p.nested():
        return type(p)(list(tokens), p.source, p.scope, p.depth).whole()


def indexed(p: InformalReader, script: list[Token]) -> tuple[str, list[sp.Expr]]:
    """Return a subscript with # for each index, and the indices."""
    parts, indices = [], []
    for item in split_at(script, ","):
        found = _indices(p, unbraced(item))
        parts.append(INDEX * len(found) if found else math_of(item))
        indices += found
    return ",".join(parts), indices


def _indices(p: InformalReader, item: list[Token]) -> list[sp.Expr]:
    letters, i = [], 0
    while i < len(item):
        name = written(item, i)
        if item[i].text in _UPRIGHT or item[i].text in RELATIONS or (name and name.upper):
            return []
        if name:
            letters.append(head_of(name))
        elif not (item[i].text.isdigit() or item[i].text in "+-"):
            return []
        i = name.end if name else i + 1
    running = [p.scope.runs(letter) for letter in letters]
    usual = [letter.rstrip("'") in p.scope.attempt.habits.indices for letter in letters]
    is_arithmetic = any(token.text in "+-" for token in item) and item[-1].text not in "+-"
    if is_arithmetic and any(running + usual):
        outer, p.scope = p.scope, p.scope.running_over(*map(sp.Symbol, letters))
        value = read_tokens(p, item)
        p.scope = outer
        return [value]
    if any(token.text.isdigit() or token.text in "+-" for token in item):
        return []
    is_word = len(letters) > 2 or letters == ["i", "n"]
    are_indices = all(map(max, running, usual)) and not is_word
    if all(running) or are_indices or (any(running) and len(letters) == 2):
        return [sp.Symbol(letter) for letter in letters]
    return []


def symbol(p: InformalReader) -> sp.Expr:
    """Read a name with its indices, its arguments and its power."""
    start, name = p.i, written(p.tokens, p.i)
    if name is None:
        return _accented_formula(p)
    p.i = name.end
    label = math_of(name.upper)
    is_adjoint = label == r"\dagger"
    has_label = bool(name.upper) and is_label(name)
    lower, indices = indexed(p, name.lower) if name.lower else ("", [])
    head = name.base + (f"_{{{lower}}}" if lower else "") + (f"^{{{label}}}" if has_label else "")
    is_exponential = head in ("e", r"\mathrm{e}") and bool(name.upper)
    arguments = (
        [] if is_exponential else _arguments(p, head_of(name), bool(name.upper) and not has_label)
    )
    value = _constant(p, head) if not arguments else None
    if value is None:
        value = atom(
            head, [*indices, *arguments], is_adjoint or _is_operator(p, head, bool(arguments))
        )
    if is_adjoint:
        return Adjoint(value)
    if name.upper and not has_label:
        return p.power(value, read_tokens(p, name.upper), start)
    return value


def atom(head: str, arguments: list[sp.Expr], is_operator: bool = False) -> sp.Expr:
    """Return a symbol, or a function of its indices and arguments."""
    kind = {"commutative": False} if is_operator else {}
    return sp.Function(head, **kind)(*arguments) if arguments else sp.Symbol(head, **kind)


def _constant(p: InformalReader, head: str) -> sp.Expr | None:
    if p.scope.runs(head):
        return None
    if head == "i":
        return None if p.prefers_unusual(Ambiguity.IMAGINARY) else sp.I
    constants = {"e": sp.E, r"\mathrm{e}": sp.E, r"\pi": sp.pi, r"\mathrm{i}": sp.I}
    return (constants | {r"\mathbb{1}": sp.S.One, r"\mathbb{I}": sp.S.One}).get(head)


def _is_operator(p: InformalReader, head: str, is_call: bool) -> bool:
    attempt = p.scope.attempt
    if _OPERATOR_NAME.match(head) or (stem(head) in attempt.habits.operators and not is_call):
        return True
    return attempt.has_operators and bool(_MAY_BE_OPERATOR.match(head)) and not p.scope.runs(head)


def stem(head: str) -> str:
    """Return a name without its scripts."""
    return re.split("[_^]", head)[0]


def _accented_formula(p: InformalReader) -> sp.Expr:
    """A bar over a formula is an average. Any other accent on one makes a new function of it."""
    accent = p.peek()
    p.i += 1
    value = p.argument()
    if accent == r"\bar":
        return Mean(value, "bar")
    return value if accent in (r"\mathbf", r"\boldsymbol") else atom(accent + "{@}", [value])


def bracket_after(tokens: list[Token], i: int) -> tuple[list[Token], int] | None:
    r"""Return what a bracket at i holds, and the index past it. It may stand in braces."""
    is_braced = i + 1 < len(tokens) and tokens[i].text == "{"
    if i + is_braced >= len(tokens) or tokens[i + is_braced].text not in ("(", "["):
        return None
    depth = 0
    for j in range(i + is_braced, len(tokens)):
        depth += (tokens[j].text in ("(", "[")) - (tokens[j].text in (")", "]"))
        if not depth:
            is_whole = not is_braced or group_end(tokens, i) == j + 2
            return (tokens[i + is_braced + 1 : j], j + 1 + is_braced) if is_whole else None
    return None


def is_one_name(tokens: list[Token]) -> bool:
    """Are these tokens one symbol, with no power?"""
    name = written(tokens, 0)
    return name is not None and name.end == len(tokens) and (not name.upper or is_label(name))


def is_argument_list(inside: list[Token]) -> bool:
    """A factor needs no brackets round one symbol or number, and holds no commas."""
    inside = unbraced(inside)
    if is_one_name(inside):
        return True
    texts = [inside[i].text for i in top_level(inside)]
    has_separator = "," in texts or ";" in texts or texts.count("|") == 1
    return has_separator or texts in (["0"], [r"\infty"], [r"\{"]) or bool(RELATIONS & set(texts))


def _arguments(p: InformalReader, head: str, has_power: bool) -> list[sp.Expr]:
    bracket = bracket_after(p.tokens, p.i)
    if not bracket or head in _NEVER_CALLED or p.scope.runs(head):
        return []
    inside, end = bracket
    is_pair = p.peek() == "[" and len(split_at(inside, ",")) == 2
    if is_pair and p.scope.attempt.has_operators:  # A[B, C] has a commutator
        return []
    is_word = head.startswith(r"\mathrm{") and len(head) > len(r"\mathrm{e}")
    if not is_argument_list(inside) and not is_word:
        is_function = head in p.scope.attempt.habits.functions or stem(head) == r"\delta"
        is_long = p.peek() == "[" or has_power or any(t.text == r"\frac" for t in inside[1:])
        if not is_function or p.prefers_unusual(Ambiguity.CALL) != is_long:
            return []
    p.i = end
    items = split_at(inside, ",", ";")
    if sum(token.text == "|" for token in inside) % 2:
        items = [part for item in items for part in split_at(item, "|")]
    return [_argument(p, item) for item in items]


def _argument(p: InformalReader, item: list[Token]) -> sp.Expr:
    """An argument such as h = 0 counts by its value. Dots and conditions are mere names."""
    sides = split_at(item, "=")
    if len(sides) == 2:
        return read_tokens(p, sides[1])
    if (
        not item
        or any(
            token.text in RELATIONS or token.text in (r"\dots", r"\cdot")
            for token in item[:1] + item[-1:]
        )
        or any(token.text in RELATIONS for token in item)
    ):
        return sp.Symbol(f"{{{math_of(item)}}}")
    return read_tokens(p, item)
