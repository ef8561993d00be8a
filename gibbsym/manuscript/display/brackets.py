"""Finding the end of an argument or a bracket among tokens, and what stands outside them all."""

from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.read.tokens import Token, group_end

RELATIONS = {
    "=", r"\equiv", r"\approx", r"\sim", r"\propto", r"\to", "<", ">", r"\le", r"\ge", r"\ne",
    r"\ll", r"\gg", r"\lesssim", r"\gtrsim", r"\in", r"\notin", r"\subset", r"\subseteq",
    r"\mapsto", r"\perp", r"\asymp", r"\leftarrow", r"\longmapsto", r"\supset", r"\supseteq",
    r"\succeq", r"\preceq", r"\succ", r"\prec", r"\parallel", r"\lessgtr", r"\gtrless",
    r"\rightleftharpoons", r"\rightleftarrows", r"\ni",
}  # fmt: skip
OPENERS = {"{", "(", "[", r"\{", r"\lfloor", r"\lceil"}
CLOSERS = {"}", ")", "]", r"\}", r"\rfloor", r"\rceil"}
ACCENTS = {"\\" + accent for accent in names.ACCENTS}
UPRIGHT = {r"\mathrm", r"\operatorname", r"\mathop"}
BARS = ("|", r"\lvert", r"\rvert")


def top_level(tokens: list[Token]) -> list[int]:
    """Return the indices of the tokens outside all brackets, braces, scripts and environments."""
    found, depth, is_script = [], 0, False
    for i, token in enumerate(tokens):
        if not depth and not (is_script and token.text != "{"):
            found.append(i)
        if token.text in OPENERS or token.text.startswith(r"\begin"):
            depth += not is_script or token.text == "{"
        elif token.text in CLOSERS or token.text.startswith(r"\end{"):
            depth = max(0, depth - 1)
        is_script = token.text in ("_", "^")
    return found


def split_at(tokens: list[Token], *separators: str) -> list[list[Token]]:
    """Part tokens at the separators that stand outside all brackets."""
    cuts = [i for i in top_level(tokens) if tokens[i].text in separators]
    return [tokens[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def unbraced(tokens: list[Token]) -> list[Token]:
    """Return what an argument's braces hold."""
    while tokens and tokens[0].text == "{" and group_end(tokens, 0) == len(tokens):
        tokens = tokens[1:-1]
    return tokens


def script_end(tokens: list[Token], i: int) -> int:
    r"""Return the end of an argument, which may be `\mathrm{eff}` or `\frac12` without braces."""
    while i < len(tokens) and (tokens[i].text in ACCENTS or tokens[i].text in UPRIGHT):
        i += 1
    if i < len(tokens) and tokens[i].text == r"\frac":
        i = group_end(tokens, i + 1)
    return group_end(tokens, i)


def bracket_after(tokens: list[Token], i: int) -> tuple[list[Token], int] | None:
    """Return what a bracket at i holds, and the index past it. It may stand in braces."""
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


def brace_pairs(tokens: list[Token]) -> dict[int, int]:
    """Return the index of the closing brace for that of each opening one."""
    pairs, opened = {}, []
    for i, token in enumerate(tokens):
        if token.text == "{":
            opened.append(i)
        elif token.text == "}" and opened:
            pairs[opened.pop()] = i
    return pairs
