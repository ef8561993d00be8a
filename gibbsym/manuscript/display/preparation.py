"""Preparing a display for the parser: the braces and arrays that only lay it out are removed."""

import itertools
import re

from gibbsym.manuscript.display.brackets import BARS, RELATIONS, brace_pairs, top_level
from gibbsym.manuscript.display.words import SIGNS, with_prose, with_units
from gibbsym.symbolic.latex.read.cleaning import cleaned
from gibbsym.symbolic.latex.read.tokens import Gap, Token, group_end, joined

_OLD_FONTS = {
    r"\rm": r"\mathrm", r"\bf": r"\mathbf", r"\cal": r"\mathcal", r"\it": r"\mathrm",
    r"\sf": r"\mathrm", r"\tt": r"\mathrm",
}  # fmt: skip
_STYLES = (r"\textstyle", r"\displaystyle")
_NEEDS_OPERAND = {*RELATIONS, "+", "-", "(", "[", "{", "/", r"\times", r"\cdot"}
_SPACED_BY_BRACES = {*SIGNS, "+", "-", ",", r"\times", r"\cdot", r"\{", r"\}", "(", ")", "[", "]"}
_NO_ARGUMENT = re.compile(r"\\(q?quad|[Bb]igg?[lr]?|left|right|to|le|ge|times|cdot|approx)")
_LONGEST_LABEL = 40  # tokens in a bra or a ket


def prepared(raw: list[Token]) -> list[Token]:
    """Return cleaned tokens, in which each run of words or units is one, and layout is left out."""
    tokens = _with_fractions(_with_evaluations(_with_rows(_without_layout(raw))))
    tokens = with_prose(with_units(tokens))
    tokens = cleaned([token for token in tokens if token.text not in ("$", r"\(", r"\)")])
    return _with_braced_labels(_with_dots(_with_angles(_with_bars(_with_cases(tokens)))))


def _with_bars(tokens: list[Token]) -> list[Token]:
    r"""Write the || in D(p||q) as one token, and a \lvert that has a subscript as a plain bar."""
    kept: list[Token] = []
    opened: list[int] = []
    for token in tokens:
        if token.text == "_" and kept and kept[-1].text == r"\lvert":
            kept[-1] = kept[-1]._replace(text="|")
        elif token.text == "(":
            opened.append(len(kept))
        elif token.text == ")" and opened:
            start = opened.pop()
            bars = [start + 1 + i for i in top_level(kept[start + 1 :])]
            bars = [i for i in bars if kept[i].text == "|"]
            if len(bars) == 2 and bars[1] == bars[0] + 1:
                kept[bars[0] : bars[1] + 1] = [kept[bars[0]]._replace(text=r"\|")]
        kept.append(token)
    return kept


def _with_dots(tokens: list[Token]) -> list[Token]:
    """Write three full stops as one token, and drop the side in a = … = b or a = = b."""
    kept: list[Token] = []
    for token in tokens:
        last_two = [t.text for t in kept[-2:]]
        if token.text in (".", r"\cdot") and last_two == [token.text] * 2:
            kept[-2:] = [kept[-2]._replace(text=r"\dots")]
        elif token.text in RELATIONS and last_two == [token.text, r"\dots"]:
            kept.pop()
        elif token.text == "=" and last_two[-1:] == ["="]:
            continue
        elif token.text == r"\prime" and last_two[-1:] not in (["^"], ["{"], [r"\prime"]):
            kept.append(token._replace(text="'"))
        elif not (token.text == "." and last_two[-1:] == [r"\dots"]):
            kept.append(token)
    return kept


def _without_layout(raw: list[Token]) -> list[Token]:
    r"""Drop braces round signs and whole equations, and write {\rm x} as \mathrm{x}."""
    tokens = list(raw)
    closing = brace_pairs(tokens)
    kept: list[Token] = []
    dropped: set[int] = set()
    depth, i = 0, 0
    while i < len(tokens):
        token, before = tokens[i], kept[-1].text if kept else "&"
        i += 1
        if i - 1 in dropped:
            continue
        if token.text == "{" and i < len(tokens) and tokens[i].text in _OLD_FONTS:
            font = tokens[i]._replace(text=_OLD_FONTS[tokens[i].text])
            kept += [token, font, token]
            tokens[closing.get(i - 1, i)] = tokens[closing.get(i - 1, i)]._replace(text="}}")
            depth, i = depth + 1, i + 1
        elif token.text == "}}":
            kept += [token._replace(text="}")] * 2
            depth -= 1
        elif token.text == "{" and _is_wrapper(tokens, i, closing, before, depth):
            dropped.add(closing[i - 1])
        else:
            depth += (token.text == "{") - (token.text == "}")
            kept.append(token)
    return kept


def _with_evaluations(tokens: list[Token]) -> list[Token]:
    r"""Put braces round all that \left. … \right| evaluates."""
    kept: list[Token] = []
    opened: list[int | None] = []
    for token, after in itertools.zip_longest(tokens, tokens[1:], fillvalue=Token("", 0)):
        if token.text == r"\left":
            opened.append(len(kept) if after.text == "." else None)
        start = opened.pop() if token.text == r"\right" and opened else None
        if start is not None and after.text in ("|", r"\vert", r"\rvert"):
            kept[start : start + 2] = [kept[start]._replace(text="{")]
            kept.append(token._replace(text="}"))
        kept.append(token)
    return kept


def _with_fractions(tokens: list[Token]) -> list[Token]:
    r"""Write {a \over b} as {\frac{a}{b}}, since it may be a derivative."""
    if all(token.text != r"\over" for token in tokens):
        return tokens
    kept: list[Token] = []
    opened: list[int] = []  # where each open group starts; -1 once it has had its \over
    for token in tokens:
        left, right = token._replace(text="{"), token._replace(text="}")
        if token.text == r"\over" and opened and opened[-1] >= 0:
            kept[opened[-1] : opened[-1]] = [token._replace(text=r"\frac"), left]
            kept += [right, left]
            opened[-1] = -1
            continue
        if token.text == "}" and opened and opened.pop() < 0:
            kept.append(right)
        kept.append(token)
        if token.text == "{":
            opened.append(len(kept))
    return kept


def _is_wrapper(
    tokens: list[Token], first: int, closing: dict[int, int], before: str, depth: int
) -> bool:
    """Do the braces that hold the token `first` group only spaces, a sign or a whole equation?"""
    is_command = before[1:].isalpha() and not _NO_ARGUMENT.fullmatch(before)
    if first - 1 not in closing:
        return False
    if tokens[first].text in _STYLES and before not in ("^", "_", "}", r"\frac", r"\sqrt"):
        return True
    if before in ("^", "_") or is_command:
        return False
    texts = [token.text for token in tokens[first : closing[first - 1]]]
    if len(texts) == 1 and texts[0] in _SPACED_BY_BRACES and before != "}":  # as in n{+}1
        return texts != [","] or not before.isdigit()
    is_scripted = joined(tokens[closing[first - 1] + 1 :][:1]) in ("^", "_")
    if depth or is_scripted:
        return False
    if texts and set(texts) <= {"~", r"\,", r"\;", "\\ "}:
        return True
    return before != "}" and (not texts or bool(SIGNS.intersection(texts)))


def _with_rows(tokens: list[Token]) -> list[Token]:
    """An array or `cases` that is no side of a relation lists equations, as `aligned` does."""
    kept: list[Token] = []
    lists: list[bool] = []  # for each environment that is open
    has_relation = False  # in the statement so far
    i = 0
    while i < len(tokens):
        token, end = tokens[i], i + 1
        name = ""
        if token.text in (r"\begin", r"\end"):
            end = group_end(tokens, i + 1)
            name = joined(tokens[i + 2 : end - 1])
        if token.text == r"\begin":
            is_bracketed = any(t.text in ("(", "[") for t in kept[-1:])
            is_table = bool(re.fullmatch(r"array|[dr]?cases\*?", name)) and not is_bracketed
            lists.append(is_table and not has_relation and _has_own_relation(tokens, end))
        is_list = bool(name and lists and lists[-1])
        if is_list:
            end = group_end(tokens, end) if name == "array" and token.text == r"\begin" else end
            while kept and kept[-1].text in (r"\left", r"\{", r"\lbrace"):
                kept.pop()
            kept += [token._replace(text=text) for text in ("\\\\", r"\relax")]
            end += 2 * (joined(tokens[end : end + 2]) in (r"\right.", r"\right\}"))
        else:
            kept += tokens[i:end]
        if token.text == r"\end" and lists:
            lists.pop()
        if not lists:
            is_parted = is_list or re.fullmatch(r"\\(\w*[Rr]ightarrow|implies|iff)", token.text)
            has_relation = (has_relation or token.text in SIGNS) and not is_parted
        i = end
    return kept


def _has_own_relation(tokens: list[Token], start: int) -> bool:
    inside = itertools.takewhile(lambda token: token.text != r"\end", tokens[start:])
    return any(token.text in SIGNS for token in inside)


def _with_cases(tokens: list[Token]) -> list[Token]:
    r"""Write \left\{\begin{array} … \right. as `cases`."""
    kept: list[Token] = []
    is_in_cases = False
    for i, token in enumerate(tokens):
        kind = re.fullmatch(r"\\(begin|end)\{(array|matrix|[dr]?cases\*?)\}", token.text)
        if kind and kind[1] == "begin":
            has_brace = bool(kept) and kept[-1].text == r"\{"
            is_closed = any(t.text == r"\}" for t in tokens[i:])
            is_in_cases = "cases" in kind[2] or (has_brace and not is_closed)
            if is_in_cases and has_brace:
                kept.pop()
        kept.append(token._replace(text=rf"\{kind[1]}{{cases}}") if kind and is_in_cases else token)
    return kept


def _with_angles(tokens: list[Token]) -> list[Token]:
    """Read <E> as ⟨E⟩: a < where no left side stands, and the next >."""
    tokens, opening = list(tokens), None
    for i, token in enumerate(tokens):
        if token.text == "<" and (not i or tokens[i - 1].text in _NEEDS_OPERAND):
            opening = i
        elif token.text == ">" and opening is not None:
            tokens[opening] = tokens[opening]._replace(text=r"\langle")
            tokens[i], opening = token._replace(text=r"\rangle"), None
        elif token.text == "=":
            opening = None
    return tokens


def _with_braced_labels(tokens: list[Token]) -> list[Token]:
    """Put braces round the label of |n, m⟩ or ⟨x = 0|, so that its signs part no statements."""
    marks = [i for i, token in enumerate(tokens) if token.text in (*BARS, r"\langle", r"\rangle")]
    kept = list(tokens)
    for first, last in reversed(list(itertools.pairwise(marks))):
        label = tokens[first + 1 : last]
        is_state = tokens[first].text == r"\langle" or tokens[last].text == r"\rangle"
        is_whole = len(label) < _LONGEST_LABEL and all(token.gap < Gap.WIDE for token in label)
        depths = list(itertools.accumulate((t.text == "{") - (t.text == "}") for t in label))
        has_sign = any(token.text in (*RELATIONS, ",", ";") for token in label)
        if is_state and is_whole and has_sign and min(depths) >= 0 == depths[-1]:
            kept.insert(last, tokens[last]._replace(text="}", gap=Gap.NONE))
            kept.insert(first + 1, tokens[first]._replace(text="{", gap=Gap.NONE))
    return kept
