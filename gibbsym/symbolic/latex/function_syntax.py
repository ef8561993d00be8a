"""How each known function is written in LaTeX, for the printer and the reader alike."""

import re
from enum import Enum, auto

import sympy as sp

from gibbsym.symbolic.core.function_table import TABLE
from gibbsym.symbolic.core.special_functions import ZetaDerivative
from gibbsym.symbolic.latex.names import GREEK


class ArgumentLayout(Enum):
    """Where a function's arguments stand in LaTeX: in brackets, or as a sub- or superscript."""

    LISTED = auto()  # Γ(s, x)
    FIRST_BELOW = auto()  # Li_s(x)
    SECOND_BELOW = auto()  # W_k(x), or W(x)
    ALL_BELOW = auto()  # δ_{i,j}
    ORDER_ABOVE = auto()  # ψ^{(n)}(x)


_FORMS = {
    ArgumentLayout.FIRST_BELOW: (
        sp.polylog,
        sp.besseli,
        sp.besselj,
        sp.besselk,
        sp.bessely,
        sp.expint,
    ),
    ArgumentLayout.SECOND_BELOW: (sp.LambertW,),
    ArgumentLayout.ALL_BELOW: (sp.KroneckerDelta, sp.harmonic, sp.stieltjes),
    ArgumentLayout.ORDER_ABOVE: (sp.polygamma, ZetaDerivative),
}

#: What the power −1 means, as in tanh⁻¹.
INVERSES = {
    sp.sin: sp.asin,
    sp.cos: sp.acos,
    sp.tan: sp.atan,
    sp.cot: sp.acot,
    sp.sinh: sp.asinh,
    sp.cosh: sp.acosh,
    sp.tanh: sp.atanh,
    sp.coth: sp.acoth,
}

#: The names that are commands in LaTeX. Any other needs \operatorname.
PREDEFINED = (
    "sin", "cos", "tan", "cot", "sec", "csc", "arcsin", "arccos", "arctan",
    "sinh", "cosh", "tanh", "coth", "ln", "exp", "lim", "max", "min",
)  # fmt: skip

#: The functions that are written with brackets of their own.
BRACKETS = {sp.floor: (r"\lfloor", r"\rfloor"), sp.ceiling: (r"\lceil", r"\rceil")}


def form_of(function: type) -> ArgumentLayout:
    """Return the `ArgumentLayout` with which a SymPy function is written in LaTeX."""
    return next(
        (form for form, kinds in _FORMS.items() if function in kinds), ArgumentLayout.LISTED
    )


def _is_letter(tex: str) -> bool:
    return len(tex) == 1 or tex[1:] in GREEK


def command(word: str) -> str:
    """Return LaTeX for a function's name."""
    return "\\" + word if word in PREDEFINED else rf"\operatorname{{{word}}}"


# \binom is no name, and ln Γ is two.
_WORDS = {
    function: entry.tex[1:]
    for function, entry in TABLE.items()
    if entry.tex[1:].isalnum() and not _is_letter(entry.tex) and function is not sp.binomial
}

#: The functions whose brackets are never left out, each with its letter or word.
SPECIAL = {function: entry.tex for function, entry in TABLE.items() if _is_letter(entry.tex)} | {
    function: word for function, word in _WORDS.items() if function in (sp.polylog, sp.atan2)
}

#: The command that is written for each other function of one argument.
WRITTEN = {
    function: command(word)
    for function, word in _WORDS.items()
    if function not in (*SPECIAL, sp.exp, sp.Max, sp.Min)
}

#: The function that each word is read as. Its name in SymPy counts, and arcsinh beside arsinh.
READ = {
    spelling: function
    for function, word in _WORDS.items()
    if function not in SPECIAL
    for spelling in (word, function.__name__, re.sub("^a(?=.{3}h$)", "arc", function.__name__))
} | {"cosech": sp.csch, "diag": sp.diag}
