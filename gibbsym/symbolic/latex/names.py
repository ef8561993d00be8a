"""Conversion of symbol names to LaTeX math, and the escaping of users' text for LaTeX."""

import itertools
import re
import unicodedata
from functools import lru_cache

GREEK = (
    "alpha", "beta", "gamma", "delta", "epsilon", "varepsilon", "zeta", "eta", "theta", "vartheta",
    "iota", "kappa", "lambda", "mu", "nu", "xi", "pi", "rho", "varrho", "sigma", "tau", "upsilon",
    "phi", "varphi", "chi", "psi", "omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi",
    "Sigma", "Upsilon", "Phi", "Psi", "Omega", "hbar", "ell", "varpi", "varsigma",
)  # fmt: skip
ACCENTS = (
    "hat", "tilde", "bar", "vec", "dot", "ddot", "check", "breve", "mathcal", "mathbf",
    "boldsymbol", "mathbb", "mathfrak",
)  # fmt: skip
_SPECIAL = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "[": "{[}",
    "]": "{]}",
    "\n": " ",
}
_MATH = {
    "−": r"-", "×": r"\times", "·": r"\cdot", "≈": r"\approx", "≤": r"\le", "≥": r"\ge",
    "≠": r"\ne", "→": r"\to", "∞": r"\infty", "⊗": r"\otimes", "⟨": r"\langle", "⟩": r"\rangle",
    "‖": r"\|", "∂": r"\partial", "√": r"\surd", "±": r"\pm", "∩": r"\cap", "∪": r"\cup",
    "⊂": r"\subset", "¬": r"\neg", "∫": r"\int", "∝": r"\propto", "′": r"{}'", "″": r"{}''",
    "…": r"\ldots", "²": r"{}^2", "³": r"{}^3", "⁻": r"{}^-", "¹": r"{}^1", "ⁿ": r"{}^n",
    "½": r"\tfrac12", "ₐ": r"{}_a", "₀": r"{}_0", "₁": r"{}_1", "₂": r"{}_2", "ᵃ": r"{}^a",
    "°": r"{}^\circ", "⊃": r"\supset", "∈": r"\in", "∇": r"\nabla", "₃": r"{}_3",
}  # fmt: skip
# A name that is itself LaTeX passes through only if it is made of these.
NAME_COMMANDS = (
    *GREEK, *ACCENTS, "mathrm", "prime", "ast", "star", "perp", "parallel", "uparrow", "downarrow",
    "dagger", "langle", "rangle", "cdot", "infty", "pm", "ne", "le", "ge", "in", "to", "dots",
    "times", "otimes", "bullet", "det", "nabla", "top", "circ",
)  # fmt: skip
_COMMANDS = "|".join(NAME_COMMANDS)
_HARMLESS = re.compile(
    rf"(\\({_COMMANDS})(?![A-Za-z])|[A-Za-z0-9_^{{}}(),'+\-*|=<>/\[\] ]|\\[{{}}])+"
)
# A script with nothing in it, or two scripts of one kind on one symbol, stops TeX.
_BAD_SCRIPT = re.compile(r"[_^]\s*([_^}]|$)|([_^])(\{[^{}]*\}|\w)\2")
_TRAILING_PRIME = re.compile(r"(_?prime|')(?=(_?prime|')*$)")
_NUMBERED = r"([^\W\d]+)(\d+)"  # lambda1
_CARTESIAN = r"([A-Za-w])([xyz]{1,2})"  # hx, Jzz
# With T1 fonts, pdflatex knows the Latin letters below Ħ, and these.
_MORE_TEXT = "ŁłŒœŠšŽžŐő–—‘’“”"


def greek_name(character: str) -> str | None:
    """Return "lambda" for λ, and None for a character that has no such command."""
    if character == "ħ":
        return "hbar"
    match unicodedata.name(character, "").split():
        case ["GREEK", case, _, letter]:
            name = letter.lower().replace("lamda", "lambda")
            name = name.capitalize() if case == "CAPITAL" else name
            return name if name in GREEK else None
    return None


_CHARACTERS = {name: c for c in map(chr, range(ord("Α"), ord("ω") + 1)) if (name := greek_name(c))}
_CHARACTERS["oo"] = "∞"


def spelt_out(plain: str) -> str:
    """Write Greek names and SymPy's infinity as their characters: 2*beta_1^2 is 2β1²."""
    spelt = re.sub(r"[A-Za-z]+", lambda word: _CHARACTERS.get(word.group(), word.group()), plain)
    spelt = re.sub(r"(?<=\d)\*(?=[^\W\d])", "", spelt)
    spelt = re.sub(r"(?<=[α-ω])_", "", spelt)
    return spelt.replace("^2", "²")


def text(string: str) -> str:
    """Return LaTeX that prints the string as it is, whatever it holds."""
    return "".join(map(_character, unicodedata.normalize("NFC", string)))


def _character(c: str) -> str:
    if c in _MATH:
        return rf"\ensuremath{{{_MATH[c]}}}"
    if name := greek_name(c):
        return rf"\ensuremath{{\{name}}}"
    if c in _SPECIAL:
        return _SPECIAL[c]
    if c.isprintable() and (c < "Ħ" or c in _MORE_TEXT):
        return c
    return f"{{[}}U+{ord(c):04X}{{]}}"


def is_latex(name: str) -> bool:
    """Is the name already written in LaTeX math, and safe to pass to TeX as it is?"""
    if "\\" not in name and "{" not in name:
        return False
    grouping = re.sub(r"\\[{}]", "x", name)
    depths = list(itertools.accumulate((c == "{") - (c == "}") for c in grouping))
    is_balanced = min(depths) >= 0 and depths[-1] == 0
    return is_balanced and not _BAD_SCRIPT.search(name) and bool(_HARMLESS.fullmatch(name))


def _word(word: str, font: str) -> str:
    """Return math for one part of a name. A word of several letters is set in this font."""
    if len(word) == 1:
        word = greek_name(word) or word
    if word in GREEK or word == "lamda":
        return "\\" + word.replace("lamda", "lambda")
    if re.fullmatch(r"[A-Za-z]|[0-9]+|[xyzijk]{2}", word):
        return word
    if re.fullmatch("[A-Za-z0-9]+", word):
        return rf"\{font}{{{word}}}"
    return rf"\text{{{text(word)}}}"


def _head_and_indices(name: str) -> tuple[str, list[str]]:
    """Part a name at its underscores, and before an index that is attached, as in hx or g1."""
    head, *indices = [name] if name.startswith("_") else name.split("_")
    # In a phrase such as by_hand, "by" is a word and no component of b.
    is_phrase = any(len(word) > 1 and word.isalpha() and word != "star" for word in indices)
    match = re.fullmatch(_NUMBERED, head)
    if not match and not is_phrase:
        match = re.fullmatch(_CARTESIAN, head)
    if match and head not in GREEK:
        return match[1], [match[2], *indices]
    return head, indices


@lru_cache(maxsize=4096)
def symbol(name: str) -> str:
    """Return math for a symbol's name: hx is h_x, lambda_1 is λ₁, r_prime is r′, J__a is J^a."""
    if is_latex(name):
        return name
    primes = 0
    if len(name) > 1:
        name, primes = _TRAILING_PRIME.subn("", name)
    name, _, upper = name.replace("^", "__", 1).partition("__")
    head, indices = _head_and_indices(name)
    if indices[-1:] == ["star"]:
        indices, upper = indices[:-1], "*"
    math = _word(head, "mathit") + "'" * primes
    if indices:
        math += "_{" + r"\,".join(_word(word, "mathrm") for word in indices) + "}"
    if not upper:
        return math
    if primes:  # a prime is a superscript already
        math = f"{{{math}}}"
    return math + "^{" + ("*" if upper == "*" else _word(upper, "mathrm")) + "}"
