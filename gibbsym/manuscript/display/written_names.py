"""Recognising a symbol among tokens, with its accents, primes, indices and labels."""

import re
from typing import NamedTuple

from gibbsym.manuscript.display.brackets import (
    ACCENTS,
    RELATIONS,
    UPRIGHT,
    script_end,
    top_level,
    unbraced,
)
from gibbsym.manuscript.notation.spelling import INDEX, SLOT
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.read.tokens import Token

GREEK = {"\\" + letter for letter in names.GREEK}
_NAME_STARTS = GREEK | ACCENTS | UPRIGHT
_LONGEST_NAME = 40  # tokens
_PREFIXES = (r"\Delta", r"\delta")  # ΔE is one name
_LABELS = re.compile(
    r"\(.*\)|\w?[-+*]+|\\(ast|star|circ|perp|parallel|uparrow|downarrow|top|pm|mp|bullet|ominus)"
    r"|[A-Z]{2,}|[<>]|\[.*\]"
)
_WORD = re.compile(r"(?=.*[aeiou])[a-z]{3,}|eq|ex|id|in")


class Written(NamedTuple):
    """A name as it is written, and the index past it."""

    base: str
    lower: list[Token]
    upper: list[Token]  # a label or a power
    end: int


def starts_name(text: str) -> bool:
    """Can a symbol start with this token?"""
    return (len(text) == 1 and text.isalpha()) or text in _NAME_STARTS


def math_of(tokens: list[Token]) -> str:
    """Return one spelling of a label, whatever its braces and fonts."""
    texts = [token.text for token in tokens if token.text not in ("{", "}", *UPRIGHT)]
    math = "".join(text + " " * text[1:].isalpha() for text in texts)
    return re.sub(r" (?![A-Za-z])", "", math).replace(INDEX, "").replace(SLOT, "")


def written(tokens: list[Token], i: int) -> Written | None:
    """Read the name at i, if it is one."""
    if i >= len(tokens):
        return None
    text = tokens[i].text
    if text in _PREFIXES and i + 1 < len(tokens) and tokens[i + 1].text not in (*_PREFIXES, "{"):
        rest = written(tokens, i + 1)
        if rest and rest.base not in (r"\mathrm{d}", r"\mathrm{e}") and not tokens[i + 1].gap:
            return rest._replace(base=f"{text} {rest.base}")
    if text in ACCENTS or text == "{":
        name = _accented(tokens, i)
    elif text in UPRIGHT:
        end = script_end(tokens, i + (i + 1 < len(tokens) and tokens[i + 1].text == "*") + 1)
        word = math_of(tokens[i:end]).lstrip("*")
        is_plain = word in GREEK or (len(word) == 1 and word not in "dei")
        name = Written(word if is_plain else rf"\mathrm{{{word}}}", [], [], end)
    else:
        name = Written(text, [], [], i + 1) if starts_name(text) else None
    return _with_scripts(tokens, name) if name and name.end <= len(tokens) else None


def _accented(tokens: list[Token], i: int) -> Written | None:
    """Read one name under an accent, or in braces."""
    accent = tokens[i].text if tokens[i].text != "{" else ""
    end = script_end(tokens, i)
    inside = unbraced(tokens[i + bool(accent) : end])
    name = written(inside, 0) if len(inside) < _LONGEST_NAME and end <= len(tokens) else None
    if accent == r"\mathbb" and math_of(inside) == "1":
        name = Written("1", [], [], len(inside))
    if name is None or name.end != len(inside) or (name.upper and not is_label(name)):
        return None
    return name._replace(base=f"{accent}{{{name.base}}}" if accent else name.base, end=end)


def _with_scripts(tokens: list[Token], name: Written) -> Written:
    base, lower, upper, i = name
    while i < len(tokens):
        if [token.text for token in tokens[i : i + 3]] in (["{", "}", "_"], ["{", "}", "^"]):
            i += 2  # as in the staggered indices of a tensor
        mark, end = tokens[i].text, script_end(tokens, i + 1)
        if mark == "'":
            base, i = base + "'", i + 1
            continue
        if mark not in ("_", "^") or end > len(tokens) or (mark == "^" and upper):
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
        return upper in ("+", "-", "*")
    is_upright = name.upper[0].text in UPRIGHT and script_end(name.upper, 0) == len(name.upper)
    is_component = bool(re.search(r"\b(S|s|sigma|J|L|tau)\b", name.base)) and upper in list("xyz")
    is_bracketed = upper.startswith("(") and top_level(name.upper) == [0]
    is_arithmetic = upper.startswith("(") and (not is_bracketed or bool(re.search("[-+/]", upper)))
    is_marked = bool(_LABELS.fullmatch(upper) or _WORD.fullmatch(upper)) and not is_arithmetic
    return is_upright or is_component or is_marked or upper in ("0", "1") or "," in upper


def head_of(name: Written) -> str:
    """Return the name without its power, as one string."""
    lower = f"_{{{math_of(name.lower)}}}" if name.lower else ""
    upper = f"^{{{math_of(name.upper)}}}" if name.upper and is_label(name) else ""
    return name.base + lower + upper


def is_one_name(tokens: list[Token]) -> bool:
    """Are these tokens one symbol, with no power?"""
    name = written(tokens, 0)
    return name is not None and name.end == len(tokens) and (not name.upper or is_label(name))


def is_argument_list(inside: list[Token]) -> bool:
    """Is this bracket no factor? A factor needs no brackets round one symbol, and has no commas."""
    inside = unbraced(inside)
    if is_one_name(inside):
        return True
    texts = [inside[i].text for i in top_level(inside)]
    has_separator = "," in texts or ";" in texts or 1 in (texts.count("|"), texts.count(r"\|"))
    has_separator &= r"\rangle" not in texts or "," in texts
    is_special = texts in (["0"], [r"\infty"], [r"\{"], [r"\cdot"], [r"\dots"])
    return has_separator or is_special or not RELATIONS.isdisjoint(texts)
