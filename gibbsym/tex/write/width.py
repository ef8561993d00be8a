"""A cautious estimate of how wide some math is, in average letters of about 5.5 pt at 10 pt."""

import re

_TOKEN = re.compile(r"\\(?:left|right)(?![a-z])|\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\S")
_WORDS = [
    "sin",
    "cos",
    "tan",
    "cot",
    "sec",
    "csc",
    "sinh",
    "cosh",
    "tanh",
    "coth",
    "ln",
    "exp",
    "arcsin",
    "arccos",
    "arctan",
    "lim",
    "max",
    "min",
]
_WIDTHS = {"\\" + word: 0.85 * len(word) + 0.6 for word in _WORDS}
_WIDTHS |= dict.fromkeys([r"\mathrm", r"\mathit", r"\text", r"\operatorname", r"\limits"], 0.1)
_WIDTHS |= dict.fromkeys([r"\left", r"\right", r"\,", "'"], 0.55)
_WIDTHS |= {
    "+": 2.3,
    "-": 2.3,
    "=": 2.5,
    ",": 0.9,
    r"\sqrt": 1.9,
    r"\sum": 3.0,
    r"\int": 2.5,
    "m": 1.6,
    "w": 1.4,
}
_WIDTHS |= dict.fromkeys("()[]|/0123456789", 0.92)


def width(math: str) -> float:
    return _Measure(math).group()


class _Measure:
    def __init__(self, math: str) -> None:
        self.tokens = _TOKEN.findall(math)[::-1]

    def group(self) -> float:
        """The width up to the closing brace. Of several rows, the widest entries add up."""
        columns, column, current = [0.0], 0, 0.0
        while self.tokens and (token := self.tokens[-1]) != "}" and not token.startswith(r"\end"):
            if token in ("&", "\\\\"):
                self.tokens.pop()
                columns[column] = max(columns[column], current)
                column, current = column + 1 if token == "&" else 0, 0.0
                columns += [0.0] * (column + 1 - len(columns))
            else:
                current += self.item()
        self.tokens[-1:] = []
        columns[column] = max(columns[column], current)
        return sum(columns) + 2 * (len(columns) - 1)

    def item(self) -> float:
        token = self.tokens.pop() if self.tokens else ""
        if token == "{" or token.startswith(r"\begin"):
            return self.group() + 3 * (token != "{")
        if token == r"\frac":
            return max(self.item(), self.item()) + 0.5
        if token in ("^", "_"):
            return 0.8 * self.item() + 0.1
        return _WIDTHS.get(token, 1.45 if token.lstrip("\\")[:1].isupper() else 1.1)
