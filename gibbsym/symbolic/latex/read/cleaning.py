"""Taking out of a formula what only affects its looks: spaces, sizes, alignment and synonyms."""

import itertools
import re
import unicodedata

from gibbsym.symbolic.latex.names import GREEK, greek_name
from gibbsym.symbolic.latex.read.tokens import NEW_ROW, Gap, Token, group_end, joined

_LENGTH = re.compile(r"([-+]?[\d.]*)(pt|ex|em|mm|cm|in|mu|bp|pc|\\[a-z]*(?:skip|jot|width|sep))")
_POINTS = {"pt": 1, "bp": 1, "ex": 4.3, "em": 10, "mm": 2.8, "cm": 28, "in": 72, "mu": 0.55}
_LONGEST_LENGTH = 16  # tokens
_SPACES = dict.fromkeys([r"\,", r"\;", r"\:", "\\ ", "\\\n", "~", r"\thinspace"], Gap.THIN)
_SPACES |= dict.fromkeys([r"\>", r"\enspace", r"\medspace", r"\thickspace"], Gap.THIN)
_SPACES |= dict.fromkeys([r"\quad", r"\qquad"], Gap.WIDE)
# Each command that sizes a delimiter, and whether it says that this is a left or a right one.
_SIZES = {r"\left": "l", r"\right": "r"} | {
    "\\" + size + ending: ending.strip("m")
    for size in ("big", "Big", "bigg", "Bigg")
    for ending in ("", "l", "r", "m")
}
_IGNORED = {
    r"\!", r"\displaystyle", r"\textstyle", r"\limits", r"\nolimits", r"\nonumber", r"\notag",
    r"\allowbreak", r"\middle", r"\scriptstyle", r"\scriptscriptstyle", r"\hfill", r"\qedhere",
    r"\displaybreak", r"\relax", r"\xspace", r"\protect", r"\mathstrut", r"\strut", r"\/", r"\par",
    r"\small", r"\footnotesize", r"\scriptsize", r"\tiny", r"\normalsize", r"\large", r"\Large",
    r"\negthinspace", r"\noindent", r"\centering", r"\boldmath", r"\hline", r"\nobreak",
    r"\negmedspace", r"\negthickspace", r"\hfil", r"\unskip", r"\ignorespaces", r"\delimsize",
    r"\nolinebreak", r"\newline", r"\bgroup", r"\egroup", r"\begingroup", r"\endgroup", r"\qed",
}  # fmt: skip
_IGNORED_WITH_ARGUMENT = {
    r"\tag", r"\label", r"\vspace", r"\phantom", r"\vphantom", r"\hphantom",
    r"\color", r"\footnote", r"\marginnote", r"\marginpar", r"\noalign", r"\cite",
    r"\addtocounter", r"\stepcounter", r"\refstepcounter", r"\index",
}  # fmt: skip
ROW_ENVIRONMENTS = ("split", "aligned", "gathered", "multlined", "alignedat")
_SYNONYMS = {
    r"\dfrac": r"\frac", r"\tfrac": r"\frac", r"\cfrac": r"\frac", r"\dbinom": r"\binom",
    r"\tbinom": r"\binom", r"\lbrack": "[", r"\rbrack": "]", r"\lbrace": r"\{", r"\rbrace": r"\}",
    r"\vert": "|", r"\ast": "*", r"\leq": r"\le", r"\geq": r"\ge", r"\leqslant": r"\le",
    r"\geqslant": r"\ge", r"\coloneqq": r"\equiv", r"\rightarrow": r"\to",
    r"\bm": r"\boldsymbol", r"\widehat": r"\hat", r"\widetilde": r"\tilde", r"\overline": r"\bar",
    r"\textrm": r"\mathrm", r"\text": r"\mathrm", r"\mathit": r"\mathrm", "−": "-", "·": r"\cdot",
    "×": r"\times", "≤": r"\le", "≥": r"\ge", "′": "'", "∞": r"\infty", "∂": r"\partial",
    r"\triangleq": r"\equiv", r"\doteq": r"\equiv", r"\eqqcolon": r"\equiv", "≡": r"\equiv",
    r"\coloneq": r"\equiv", r"\longrightarrow": r"\to", "→": r"\to", r"\neq": r"\ne", "≠": r"\ne",
    r"\approxeq": r"\approx", r"\simeq": r"\approx", r"\cong": r"\approx", "≈": r"\approx",
    r"\lt": "<", r"\gt": ">", r"\dag": r"\dagger", "†": r"\dagger", "±": r"\pm", r"\mid": "|",
    r"\ldots": r"\dots", r"\cdots": r"\dots", r"\dotsb": r"\dots", r"\dotsc": r"\dots",
    "…": r"\dots", "⟨": r"\langle", "⟩": r"\rangle", r"\Vert": r"\|", r"\lVert": r"\|",
    r"\rVert": r"\|", r"\textbf": r"\mathbf", r"\textit": r"\mathrm", r"\mbox": r"\mathrm",
    r"\textnormal": r"\mathrm", r"\mathsf": r"\mathrm", r"\mathtt": r"\mathrm",
    r"\texttt": r"\mathrm", r"\textsf": r"\mathrm", r"\textup": r"\mathrm", r"\pmb": r"\boldsymbol",
    r"\mathscr": r"\mathcal", r"\mathds": r"\mathbb", r"\mathbbm": r"\mathbb",
    r"\overrightarrow": r"\vec",
    r"\hslash": r"\hbar", r"\intop": r"\int", "∑": r"\sum", "∫": r"\int", r"\lparen": "(",
    r"\rparen": ")", r"\colon": ":", r"\slash": "/", r"\cdotp": r"\cdot", r"\dotsm": r"\dots",
    r"\dotsi": r"\dots", r"\hdots": r"\dots", r"\bold": r"\mathbf", r"\Bbb": r"\mathbb",
    **{rf"\var{name}": "\\" + name for name in GREEK if name[0].isupper()},
}  # fmt: skip
_SPACE_COMMANDS = (r"\hspace", r"\mspace", r"\hskip", r"\mskip", r"\kern", r"\mkern")
_STACKED = (r"\overset", r"\underset")
_WITH_LIMITS = (r"\lim", r"\max", r"\min", r"\sup", r"\inf", r"\sum", r"\prod", r"\int")


def cleaned(tokens: list[Token]) -> list[Token]:
    r"""Turn spacing, sizes and alignment into fields of the next token, and drop tags.

    Synonyms get one spelling, `\begin{name}` is one token, and a sized bar is \lvert or \rvert.
    """
    return _Cleaner(_as_typed(tokens)).run()


def _as_typed(tokens: list[Token]) -> list[Token]:
    """Replace the characters that come from pasting: x² by x^{2}, – by -, and 𝑥 by x."""
    if all(token.text.isascii() for token in tokens):
        return tokens
    typed: list[Token] = []
    for mark, run in itertools.groupby(tokens, _script_mark):
        plain = [t._replace(text=_plain(t.text)) for t in run if _plain(t.text)]
        if mark:
            caret, left, right = (plain[0]._replace(text=text) for text in (mark, "{", "}"))
            plain = [caret, left, *plain, right]
        typed += plain
    return typed


def _script_mark(token: Token) -> str:
    """Return ^ for a raised character such as ², _ for a lowered one, and else nothing."""
    kind = unicodedata.decomposition(token.text[0]).partition(" ")[0]
    return {"<super>": "^", "<sub>": "_"}.get(kind, "")


def _plain(text: str) -> str:
    if len(text) > 1 or text in _SYNONYMS:
        return text
    category, compatible = unicodedata.category(text), unicodedata.normalize("NFKC", text)
    replaced = {"Cf": "", "Pd": "-", "Zs": "~"}.get(category, compatible)
    return replaced if len(replaced) <= 1 else text


def _points(length: str) -> float:
    """Return a length roughly, in points. One in terms of the page counts as wide."""
    match = _LENGTH.match(length)
    number = match[1] if match and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", match[1]) else "1"
    return float(number) * _POINTS.get(match[2] if match else "", _POINTS["em"])


class _Cleaner:
    """One pass over a formula, which collects the layout that precedes each token."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.i = 0
        self.kept: list[Token] = []
        self.open_matrices = 0
        self.is_gathered = False
        self.ampersands = 0  # in this row
        # The layout since the last token that was kept.
        self.gap = Gap.NONE
        self.is_aligned = False
        self.side: str | None = None

    def run(self) -> list[Token]:
        while self.i < len(self.tokens):
            token = self.tokens[self.i]
            self.i += 1
            if token.text in (r"\begin", r"\end"):
                self._environment(token)
            elif token.text in _IGNORED_WITH_ARGUMENT:
                self._skip("*")
                self._skip_option()
                for _ in range(1 + (token.text == r"\addtocounter")):
                    self._group()
            elif token.text in _SIZES:
                self.side = _SIZES[token.text]
                if self._skip("."):  # the invisible delimiter
                    self.side = None
            elif token.text in _SPACES:
                self.gap = max(self.gap, _SPACES[token.text])
            elif token.text in _SPACE_COMMANDS:
                self._space()
            elif token.text in _STACKED:
                self._stacked(token)
            elif token.text == NEW_ROW:
                self._new_row(token)
            elif token.text == "&" and not self.open_matrices:
                self._ampersand()
            elif token.text not in _IGNORED:
                self._keep(token)
        return self.kept

    def _ahead(self) -> str:
        return joined(self.tokens[self.i : self.i + _LONGEST_LENGTH])

    def _skip(self, text: str) -> bool:
        is_next = self.i < len(self.tokens) and self.tokens[self.i].text == text
        self.i += is_next
        return is_next

    def _skip_text(self, text: str) -> None:
        """Pass the tokens that spell this."""
        while text:
            text, self.i = text[len(self.tokens[self.i].text) :], self.i + 1

    def _skip_option(self, pattern: str = r"[^]]*") -> None:
        if option := re.match(rf"\[{pattern}\]", self._ahead()):
            self._skip_text(option[0])

    def _group(self) -> list[Token]:
        """Pass an argument, and return it without its braces."""
        start, self.i = self.i, group_end(self.tokens, self.i)
        group = self.tokens[start : self.i]
        return group[1:-1] if len(group) > 1 else group

    def _space(self) -> None:
        self._skip("*")
        if self._ahead().startswith("{"):
            length = joined(self._group())
        else:
            match = _LENGTH.match(self._ahead())
            length = match[0] if match else ""
            self._skip_text(length)
        if (points := _points(length)) > 0:
            self.gap = max(self.gap, Gap.WIDE if points >= _POINTS["em"] else Gap.THIN)

    def _stacked(self, command: Token) -> None:
        """What is set over a relation, such as x → 0, becomes its note."""
        note, base = self._group(), self._group()
        sign = _SYNONYMS.get(joined(base), joined(base))
        if sign in _WITH_LIMITS or sign.isalpha() or sign[1:] in GREEK:
            # On a large sign it is a limit, and on a letter it makes another symbol.
            opening, closing = ("_{", "}") if sign in _WITH_LIMITS else ("^{(", ")}")
            marks = [[command._replace(text=c) for c in text] for text in (opening, closing)]
            base = [*base, *marks[0], *note, *marks[1]]
        elif len(base) == 1:
            is_definition = sign == "=" and "def" in joined(note).lower()
            base = [base[0]._replace(text=r"\equiv" if is_definition else sign, note=tuple(note))]
        self.tokens[self.i : self.i] = base

    def _environment(self, command: Token) -> None:
        name, is_opening = joined(self._group()), command.text == r"\begin"
        if is_opening and (name in (*ROW_ENVIRONMENTS, "array") or name.endswith("matrix*")):
            self._skip_option("[tbclr]")  # where it stands, or how its columns are set
        if is_opening and name in ("array", "alignedat", "subarray"):  # they list their columns
            self._group()
        if name in ROW_ENVIRONMENTS:
            self._skip_option(_LENGTH.pattern if is_opening else "")
            self.is_gathered = is_opening and name == "gathered"
        else:
            self.open_matrices += 1 if is_opening else -1
            self._keep(Token(f"{command.text}{{{name.rstrip('*')}}}", command.start))

    def _new_row(self, token: Token) -> None:
        self._skip("*")
        self._skip_option(_LENGTH.pattern)  # the space before the next row
        if self.open_matrices:
            self._keep(token)
        else:
            self.gap, self.ampersands = Gap.BREAK, 0

    def _ampersand(self) -> None:
        """As in amsmath, the first & aligns within an equation, and the second starts another."""
        self.ampersands += 1
        self.is_aligned = True
        if self.ampersands % 2 == 0:
            self.gap = Gap.BREAK

    def _keep(self, token: Token) -> None:
        text = _SYNONYMS.get(token.text, token.text)
        if self.kept and {text, self.kept[-1].text} == {":", "="}:
            self.kept[-1] = self.kept[-1]._replace(text=r"\equiv")
            return
        if text in "<>" and self.side is not None:
            text = r"\langle" if text == "<" else r"\rangle"
        elif text == "|" and self.side:
            text = rf"\{self.side}vert"
        elif len(text) == 1 and not text.isascii() and (name := greek_name(text)):
            text = "\\" + name
        is_aligned = self.is_aligned or self.is_gathered
        is_sized = self.side is not None
        self.kept.append(
            Token(text, token.start, token.is_spaced, self.gap, is_aligned, is_sized, token.note)
        )
        self.gap, self.is_aligned, self.side = Gap.NONE, False, None
