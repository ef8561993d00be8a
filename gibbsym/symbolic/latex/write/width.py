"""A cautious estimate of the typeset width of LaTeX math, in letters of about 5.5 pt at 10 pt."""

import itertools
import re
from collections import defaultdict

from gibbsym.symbolic.latex.function_syntax import PREDEFINED

_TOKEN = re.compile(r"\\(?:left|right)(?![a-z])|\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\S")

# The widths are those of Computer Modern, with the space that TeX puts round each item.
_LETTER, _CAPITAL = 1.1, 1.45
_UPRIGHT_LETTER, _ROUND_A_FUNCTION = 0.85, 0.6
_ROUND_A_FRACTION, _ROUND_A_MATRIX, _BETWEEN_COLUMNS = 0.5, 3, 2
_SCRIPT_SCALE, _AFTER_A_SCRIPT = 0.8, 0.1
_WIDTHS = {
    **{"\\" + word: _UPRIGHT_LETTER * len(word) + _ROUND_A_FUNCTION for word in PREDEFINED},
    **dict.fromkeys([r"\mathrm", r"\mathit", r"\text", r"\operatorname", r"\limits"], 0.1),
    **dict.fromkeys([r"\mathbf", r"\boldsymbol", r"\mathcal", r"\tilde", r"\hat"], 0.2),
    **dict.fromkeys([r"\bigl", r"\bigr", r"\Bigl", r"\Bigr"], 0.3),
    **dict.fromkeys([r"\left", r"\right", r"\,", "'"], 0.55),
    **dict.fromkeys("()[]|/0123456789", 0.92),
    "+": 2.3,
    "-": 2.3,
    "=": 2.5,
    r"\times": 2.3,
    r"\bmod": 4.5,
    ",": 0.9,
    "m": 1.6,
    "w": 1.4,
    r"\sqrt": 1.9,
    r"\sum": 3.0,
    r"\int": 2.5,
}


def width(math: str) -> float:
    """Return the estimated width of some LaTeX math, in average letters."""
    return _group(_TOKEN.findall(math)[::-1])


def terms_of(math: str) -> list[str]:
    r"""Cut some math before each + and − that stands outside all braces and \left … \right."""
    depth, cuts = 0, [0]
    for token in _TOKEN.finditer(math):
        depth += token[0] in ("{", r"\left") or token[0].startswith(r"\begin")
        depth -= token[0] in ("}", r"\right") or token[0].startswith(r"\end")
        if not depth and math[token.start() - 1 : token.end() + 1] in (" + ", " - "):
            cuts.append(token.start())
    return [math[start:end].strip() for start, end in itertools.pairwise([*cuts, len(math)])]


def _group(pending: list[str]) -> float:
    """Pop the tokens up to the closing brace, and return their width, by columns in a matrix."""
    columns: dict[int, float] = defaultdict(float)
    column, entry = 0, 0.0
    while pending and pending[-1] != "}" and not pending[-1].startswith(r"\end"):
        if pending[-1] in ("&", "\\\\"):
            columns[column] = max(columns[column], entry)
            column = column + 1 if pending.pop() == "&" else 0
            entry = 0.0
        else:
            entry += _item(pending)
    del pending[-1:]
    columns[column] = max(columns[column], entry)
    return sum(columns.values()) + _BETWEEN_COLUMNS * (len(columns) - 1)


def _item(pending: list[str]) -> float:
    """Pop one token with its arguments, and return its width."""
    token = pending.pop() if pending else ""
    if token == "{":
        return _group(pending)
    if token.startswith(r"\begin"):
        return _group(pending) + _ROUND_A_MATRIX
    if token == r"\frac":
        return max(_item(pending), _item(pending)) + _ROUND_A_FRACTION
    if token in ("^", "_"):
        return _SCRIPT_SCALE * _item(pending) + _AFTER_A_SCRIPT
    is_capital = token.lstrip("\\")[:1].isupper()
    return _WIDTHS.get(token, _CAPITAL if is_capital else _LETTER)
