"""The words in a display, and the braces and arrays that only lay it out."""

import itertools
import re

from gibbsym.symbolic.latex.read.tokens import Token, cleaned, group_end, joined, raw_tokens

#: What stands for some words. They are its note.
PROSE = r"\prose"
RELATIONS = {
    "=", r"\equiv", r"\approx", r"\sim", r"\propto", r"\to", "<", ">", r"\le", r"\ge", r"\ne",
    r"\ll", r"\gg", r"\lesssim", r"\gtrsim", r"\in", r"\notin", r"\subset", r"\subseteq",
    r"\mapsto", r"\perp", r"\asymp", r"\leftarrow", r"\longmapsto",
}  # fmt: skip
OPENERS = {"{", "(", "[", r"\{", r"\lfloor", r"\lceil"}
CLOSERS = {"}", ")", "]", r"\}", r"\rfloor", r"\rceil"}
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
_OLD_FONTS = {
    r"\rm": r"\mathrm", r"\bf": r"\mathbf", r"\cal": r"\mathcal", r"\it": r"\mathrm",
    r"\sf": r"\mathrm", r"\tt": r"\mathrm",
}  # fmt: skip
_STYLES = (r"\textstyle", r"\displaystyle")
_NEEDS_OPERAND = {*RELATIONS, "+", "-", "(", "[", "{", "/", r"\times", r"\cdot"}
_SIGNS = RELATIONS | {r"\simeq", r"\leq", r"\geq", r"\triangleq", r"\approxeq", r"\coloneqq"}
_WORD = re.compile(r"其中|当|[^\W\d_]+")


def words_in(text: str) -> list[str]:
    """Return the words of some text, in lower case."""
    return _WORD.findall(re.sub(r"\\[A-Za-z]+", " ", text).lower())


def words_of(token: Token) -> list[str]:
    """Return the words for which a token stands."""
    return words_in(joined(list(token.note))) if token.text == PROSE else []


def prepared(raw: list[Token], source: str) -> list[Token]:
    """Return cleaned tokens, in which each run of words is one, and layout is left out."""
    tokens = _with_prose(_with_fractions(_with_evaluations(_without_layout(raw))), source)
    tokens = cleaned([token for token in tokens if token.text != "$"])
    return _with_dots(_with_angles(_with_cases(tokens)))


def _with_dots(tokens: list[Token]) -> list[Token]:
    """Write three full stops as one token, and drop the side in a = … = b."""
    kept: list[Token] = []
    for token in tokens:
        last_two = [t.text for t in kept[-2:]]
        if token.text in (".", r"\cdot") and last_two == [token.text] * 2:
            kept[-2:] = [kept[-2]._replace(text=r"\dots")]
        elif token.text in RELATIONS and last_two == [token.text, r"\dots"]:
            kept.pop()
        elif token.text == r"\prime" and last_two[-1:] not in (["^"], ["{"], [r"\prime"]):
            kept.append(token._replace(text="'"))
        elif not (token.text == "." and last_two[-1:] == [r"\dots"]):
            kept.append(token)
    return kept


def _without_layout(raw: list[Token]) -> list[Token]:
    r"""Drop braces round equations, make rows of an array, and write {\rm x} as \mathrm{x}."""
    tokens = list(raw)
    closing = _brace_pairs(tokens)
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
    return _with_rows(kept)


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


def _brace_pairs(tokens: list[Token]) -> dict[int, int]:
    pairs, opened = {}, []
    for i, token in enumerate(tokens):
        if token.text == "{":
            opened.append(i)
        elif token.text == "}" and opened:
            pairs[opened.pop()] = i
    return pairs


def _is_wrapper(
    tokens: list[Token], first: int, closing: dict[int, int], before: str, depth: int
) -> bool:
    """Do the braces that hold the token `first` group nothing but spaces, or a whole equation?"""
    is_argument = before in ("^", "_") or (before[1:].isalpha() and "quad" not in before)
    if first - 1 not in closing:
        return False
    if tokens[first].text in _STYLES and before not in ("^", "_", "}", r"\frac", r"\sqrt"):
        return True
    if is_argument or depth:
        return False
    texts = [token.text for token in tokens[first : closing[first - 1]]]
    if texts and set(texts) <= {"~", r"\,", r"\;", "\\ "}:
        return True
    return before != "}" and (not texts or bool(_SIGNS.intersection(texts)))


def _with_rows(tokens: list[Token]) -> list[Token]:
    """An array or `cases` before any relation lists equations, as `aligned` does."""
    for i, token in enumerate(tokens):
        if token.text in _SIGNS:
            break
        name = (
            joined(tokens[i + 2 : group_end(tokens, i + 1) - 1]) if token.text == r"\begin" else ""
        )
        if name in ("array", "cases", "dcases") and any(t.text in _SIGNS for t in tokens[i:]):
            start = group_end(tokens, i + 1)
            start = group_end(tokens, start) if name == "array" else start
            ends = [j for j in range(start, len(tokens)) if tokens[j].text == r"\end"]
            if ends and all(t.text not in ("(", "[") for t in tokens[:i]):
                return tokens[start : ends[-1]]
    return tokens


def _with_prose(tokens: list[Token], source: str) -> list[Token]:
    kept: list[Token] = []
    i = depth = 0
    while i < len(tokens):
        token = tokens[i]
        end = group_end(tokens, i + 1) if token.text in _TEXT and not depth else i + 1
        before = next((t.text for t in reversed(kept[-3:]) if t.text != "&"), "")
        is_operand = before in (*_SIGNS, "^", "_", "+", "-", r"\times", r"\cdot") or (
            not kept and [t.text for t in tokens[end : end + 2] if t.text != "&"][:1] == ["="]
        )
        text = _spaced(tokens[i + 2 : end - 1], source)
        if end > i + 1 and not is_operand and _is_prose(joined(text), token.text):
            kept.append(Token(PROSE, token.start, note=tuple(text)))
            i = end
        else:
            depth += (token.text == "{") - (token.text == "}")
            kept.append(token)
            i += 1
    return kept


def _spaced(tokens: list[Token], source: str) -> list[Token]:
    """Return the tokens with a ~ wherever the source has a space."""
    spaced = []
    for token in tokens:
        if source.startswith(" " + token.text, token.start - 1):
            spaced += raw_tokens("~")
        spaced.append(token)
    return spaced


def _is_prose(text: str, command: str) -> bool:
    """One word alone is a name, such as Tr or const, unless it links two formulas."""
    if _LINK_WORDS.intersection(words_in(text)[:1]) and len(text) > 1:
        return True
    return command != r"\mathrm" and not re.fullmatch(r"[A-Za-z0-9\\]+", text)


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
