"""The words and the units in a display. Each run of them becomes one token."""

import re

from gibbsym.manuscript.display.brackets import RELATIONS, unbraced
from gibbsym.manuscript.notation import units
from gibbsym.symbolic.latex.read.packages.siunitx import UNIT
from gibbsym.symbolic.latex.read.tokens import Token, group_end, joined, spaced

#: What stands for some words. They are its note, as the unit is that of a `UNIT`.
PROSE = r"\prose"
#: The relations as they are spelt before a formula is cleaned.
SIGNS = RELATIONS | {
    r"\simeq", r"\leq", r"\geq", r"\triangleq", r"\approxeq", r"\coloneqq", r"\neq", r"\rightarrow"
}  # fmt: skip

# In English, French, German, Italian, Spanish, Portuguese and Chinese.
WHERE_WORDS = {
    "where", "with", "here", "defining", "defined", "define", "introduced", "où", "avec", "wobei",
    "mit", "dove", "con", "donde", "onde", "com", "其中",
}  # fmt: skip
CONDITION_WORDS = {
    "for", "if", "when", "as", "at", "provided", "pour", "si", "für", "falls", "wenn", "per", "se",
    "para", "当",
}  # fmt: skip
_LINK_WORDS = {
    "and", "or", "so", "then", "thus", "hence", "since", "otherwise", "else", "et", "und", "ou",
    "oder", "quindi", "oppure", *WHERE_WORDS, *CONDITION_WORDS,
}  # fmt: skip
_TEXT = (r"\text", r"\mbox", r"\textrm", r"\textit", r"\textnormal", r"\hbox", r"\mathrm", r"\emph")
_THIN = ("~", r"\,", r"\;", r"\:", "\\ ", r"\!")
_WIDE = ("&", r"\quad", r"\qquad", "\\\\")
_WORD = re.compile(r"其中|当|[^\W\d_]+")
_DIFFERENTIALS = re.compile(r"( *d *(\\?[A-Za-z]|\\[a-z]+)('|_\w)? *)+")


def words_in(text: str) -> list[str]:
    """Return the words of some text, in lower case."""
    return _WORD.findall(re.sub(r"\\[A-Za-z]+", " ", text).lower())


def words_of(token: Token) -> list[str]:
    """Return the words for which a token stands."""
    return words_in(spaced(token.note)) if token.text == PROSE else []


def with_units(tokens: list[Token]) -> list[Token]:
    """Make one token of each unit: that of siunitx, or a known one set upright after a number."""
    kept: list[Token] = []
    i = 0
    while i < len(tokens):
        if tokens[i].text == UNIT:
            end = group_end(tokens, i + 1)
            note = unbraced(tokens[i + 1 : end])
        else:
            end = _unit_end(tokens, i) if _ends_with_number(kept) else i
            note = tokens[i:end]
        kept.append(Token(UNIT, tokens[i].start, note=tuple(note)) if end > i else tokens[i])
        i = max(end, i + 1)
    return kept


def _ends_with_number(tokens: list[Token]) -> bool:
    if not tokens or not (tokens[-1].text.isdigit() or tokens[-1].text in "})"):
        return False
    ending = joined(tokens[-12:])
    return bool(
        re.search(r"((?<![_^])\d|10\^(\d|\{[-+]?\d+\})\}?|\\pm[\d.]+(\\right)?\))$", ending)
    )


def _unit_end(tokens: list[Token], start: int) -> int:
    """Return the end of the longest known unit that starts here, which may be in several groups."""
    i = best = start
    while i < len(tokens):
        text = tokens[i].text
        if text in (*_THIN, "/", r"\cdot", r"\mu"):
            i += 1
            continue
        if text in _TEXT or (text == "^" and (i == best > start or _is_degree(tokens, i))):
            i = group_end(tokens, i + 1)
        elif text in (r"\%", r"\AA", r"\degree", "°") or (text == r"\Omega" and best > start):
            i += 1
        else:
            break
        typed = units.as_typed(tokens[start:i])
        is_close = tokens[start].text == r"\mathrm" and len(typed) == 1  # as in 2N, a product
        if units.is_known(typed) or typed == "°C":
            best = i if not is_close or _ends_term(tokens, i) else best
        elif typed not in ("k", "M"):  # a prefix, before Ω
            break
    return best if tokens[start].text not in ("/", r"\cdot", r"\mu") or best > start + 2 else start


def _is_degree(tokens: list[Token], i: int) -> bool:
    return joined(unbraced(tokens[i + 1 : group_end(tokens, i + 1)])) == r"\circ"


def _ends_term(tokens: list[Token], i: int) -> bool:
    return i >= len(tokens) or not (tokens[i].text.isalpha() or tokens[i].text in "_(")


def with_prose(tokens: list[Token]) -> list[Token]:
    """Make one token of each run of words that is no name. Upright differentials are set apart."""
    kept: list[Token] = []
    i = depth = 0
    while i < len(tokens):
        token = tokens[i]
        end = group_end(tokens, i + 1) if token.text in _TEXT else i + 1
        inside = tokens[i + 2 : end - 1]
        if inside and _is_differential(inside, kept):
            kept += _as_differentials(token, inside)
        elif end > i + 1 and not depth and _is_prose(tokens, i, end, kept):
            kept.append(Token(PROSE, token.start, note=tuple(inside)))
        else:
            depth += (token.text == "{") - (token.text == "}")
            kept.append(token)
            end = i + 1
        i = end
    return kept


def _is_differential(inside: list[Token], before: list[Token]) -> bool:
    r"""Is the variable set upright with its d, as in `\textrm{dx}`? That needs an integral."""
    is_integral = any(token.text in (r"\int", r"\oint") for token in before)
    is_script = bool(before) and before[-1].text in ("_", "^", "{")
    return is_integral and not is_script and bool(_DIFFERENTIALS.fullmatch(joined(inside)))


def _as_differentials(font: Token, inside: list[Token]) -> list[Token]:
    upright = [font._replace(text=text) for text in (r"\mathrm", "{", "d", "}")]
    return [token for letter in inside for token in (upright if letter.text == "d" else [letter])]


def _is_prose(tokens: list[Token], start: int, end: int, before: list[Token]) -> bool:
    """One word alone is a name, such as Tr or const, unless it links two formulas."""
    previous = next((t.text for t in reversed(before[-3:]) if t.text != "&"), "")
    following = [t.text for t in tokens[end : end + 2] if t.text != "&"][:1]
    is_operand = previous in (*SIGNS, "^", "_", "+", "-", "(", "|", r"\times", r"\cdot", r"\mid")
    if is_operand or previous == r"\langle" or (not before and following == ["="]):
        return False
    inside = tokens[start + 2 : end - 1]
    text = spaced(inside)
    is_padded = bool(inside) and (inside[0].is_spaced or tokens[end - 1].is_spaced)
    if _LINK_WORDS.intersection(words_in(text)[:1]) and len(text) > 1:
        return True
    if before and before[-1].text in _WIDE and end < len(tokens) and tokens[end].text in _WIDE:
        return following[:1] not in ([], *([sign] for sign in SIGNS))
    is_word = re.fullmatch(r"[A-Za-z0-9\\]+", text) and not is_padded
    return tokens[start].text != r"\mathrm" and not is_word
