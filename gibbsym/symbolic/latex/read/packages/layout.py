"""The commands that box, colour, brace or space a formula, and other names for common signs."""

from gibbsym.symbolic.latex.names import GREEK
from gibbsym.symbolic.latex.read.tex.macros import Commands


def _arrow(sign: str) -> tuple[str, str]:
    return "o m", rf"\overset{{#2,#1}}{{{sign}}}"


LAYOUT: Commands = {
    "boxed Aboxed fbox ensuremath lefteqn shoveleft shoveright mathrel mathbin mathord mathinner "
    "mathopen mathclose mathpunct mathclap mathllap mathrlap clap llap rlap cramped": ("m", "#1"),
    "cancel bcancel xcancel underline mathnormal": ("m", "#1"),
    "smash": ("o m", "#2"),
    "cancelto scalebox": ("m m", "#2"),
    "textcolor colorbox mathcolor": ("o m m", "#3"),
    "resizebox": ("z m m m", "#3"),
    "displaybreak pagebreak nopagebreak": ("!o", ""),
    "mathchoice": ("m m m m", "#1"),
    "underbrace overbrace underbracket overbracket": ("o m e{_^}", "#2"),
    "intertext shortintertext": ("m", r"\\\text{, #1}\\"),
    "nicefrac sfrac": ("o m m", r"\frac{#2}{#3}"),
    "splitfrac splitdfrac": ("m m", "#1#2"),
    "prescript": ("m m m", "{}^{#1}_{#2}#3"),
    "sideset": ("m m m", "#3#2"),
    "stackrel": ("", r"\overset"),
    "xrightarrow xlongrightarrow": _arrow(r"\to"),
    "xlongequal": _arrow("="),
    "xRightarrow xLeftrightarrow xLongrightarrow": _arrow(r"\Rightarrow"),
    "contraction bcontraction": ("o m m m m", ""),
    "iint iiint": ("", r"\int"),
    "oiint": ("", r"\oint"),
    "overleftrightarrow": ("m", r"\vec{#1}"),
    # Plain TeX
    "cr tabularnewline": ("", r"\\\relax"),
    "eqalign": ("m", r"\begin{aligned}#1\end{aligned}"),
    "cases": ("m", r"\begin{cases}#1\end{cases}"),
    "pmatrix": ("m", r"\begin{pmatrix}#1\end{pmatrix}"),
    "matrix": ("m", r"\begin{matrix}#1\end{matrix}"),
    # The names that classes and small packages give to upright letters and other signs
    "upe rme": ("", r"\mathrm{e}"),
    "upi iu rmi": ("", r"\mathrm{i}"),
    "d dif rmd": ("", r"\mathrm{d}"),
    **{f"up{letter}": ("", "\\" + letter) for letter in GREEK},
    "openone": ("", r"\mathbb{1}"),
    "agt": ("", r"\gtrsim"),
    "alt": ("", r"\lesssim"),
}
TENSOR: Commands = {"tensor": ("z o m m", "#2#3"), "indices": ("z m", "#1")}
IOPART: Commands = {
    "e": ("", r"\mathrm{e}"),
    "Or": ("", r"\mathrm{O}"),
    "case": ("m m", r"\frac{#1}{#2}"),
    "bi": ("m", r"\boldsymbol{#1}"),
    "lo": ("m", "#1"),
    "eql": ("", "="),
    "fl ms bs ns": ("", ""),
}
