"""Symbol names and users' text in LaTeX."""

import re
import unicodedata
from functools import lru_cache

GREEK = (
    "alpha", "beta", "gamma", "delta", "epsilon", "varepsilon", "zeta", "eta", "theta", "vartheta",
    "iota", "kappa", "lambda", "mu", "nu", "xi", "pi", "rho", "varrho", "sigma", "tau", "upsilon",
    "phi", "varphi", "chi", "psi", "omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi",
    "Sigma", "Upsilon", "Phi", "Psi", "Omega", "hbar", "ell",
)  # fmt: skip
ACCENTS = ("hat", "tilde", "bar", "vec", "dot", "mathcal", "mathbf", "boldsymbol")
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
_COMMANDS = "|".join(
    [*GREEK, *ACCENTS, "mathrm", "prime", "ast", "star", "perp", "parallel", "uparrow", "downarrow"]
)
_HARMLESS = re.compile(rf"(\\({_COMMANDS})(?![A-Za-z])|[A-Za-z0-9_^{{}}(),'+\-* ])+")


def greek_name(character: str) -> str | None:
    """Return "lambda" for λ."""
    words = unicodedata.name(character, "").split()
    if words[:1] != ["GREEK"] or len(words) != 4:
        return "hbar" if character == "ħ" else None
    name = words[3].lower().replace("lamda", "lambda")
    name = name.capitalize() if words[1] == "CAPITAL" else name
    return name if name in GREEK else None


def spelt_out(plain: str) -> str:
    """Write Greek names and SymPy's infinity as their characters."""
    letters = {name: c for c in map(chr, range(0x391, 0x3CA)) if (name := greek_name(c))}
    letters["oo"] = "∞"
    spelt = re.sub(r"[A-Za-z]+", lambda word: letters.get(word.group(), word.group()), plain)
    return re.sub(r"(?<=\d)\*(?=[^\W\d])|(?<=[α-ω])_", "", spelt).replace("^2", "²")


def text(string: str) -> str:
    """Return LaTeX that prints the string as it is, whatever it holds."""
    parts = []
    for c in unicodedata.normalize("NFC", string):
        if math := _MATH.get(c) or ((name := greek_name(c)) and "\\" + name):
            parts.append(rf"\ensuremath{{{math}}}")
        elif c in _SPECIAL or (c.isprintable() and (c < "Ħ" or c in "ŁłŒœŠšŽžŐő–—‘’“”")):
            parts.append(_SPECIAL.get(c, c))
        else:
            parts.append(f"{{[}}U+{ord(c):04X}{{]}}")
    return "".join(parts)


def _is_latex(name: str) -> bool:
    depth = 0
    for c in name:
        if (depth := depth + (c == "{") - (c == "}")) < 0:
            return False
    well_formed = not depth and not re.search(r"[_^]\s*([_^}]|$)|([_^])(\{[^{}]*\}|\w)\2", name)
    return ("\\" in name or "{" in name) and well_formed and bool(_HARMLESS.fullmatch(name))


def _word(word: str, upright: str) -> str:
    word = (greek_name(word) or word) if len(word) == 1 else word
    if word in GREEK or word == "lamda":
        return "\\" + word.replace("lamda", "lambda")
    if re.fullmatch(r"[A-Za-z]|[0-9]+|[xyzijk]{2}", word):
        return word
    return (
        rf"\{upright}{{{word}}}"
        if re.fullmatch("[A-Za-z0-9]+", word)
        else rf"\text{{{text(word)}}}"
    )


@lru_cache(maxsize=4096)
def symbol(name: str) -> str:
    """Return math for a symbol's name: hx is h_x, lambda_1 is λ₁, r_prime is r′, J__a is J^a."""
    if _is_latex(name):
        return name
    name, primes = re.subn(r"(_?prime|')(?=(_?prime|')*$)", "", name) if name[1:] else (name, 0)
    name, _, upper = name.replace("^", "__", 1).partition("__")
    head, *lower = name.split("_") if name[:1] != "_" else [name]
    is_phrase = any(len(word) > 1 and word.isalpha() and word != "star" for word in lower)
    pattern = r"([^\W\d]+)(\d+)" + ("" if is_phrase else "|([A-Za-w])([xyz]{1,2})")
    if head not in GREEK and (match := re.fullmatch(pattern, head)):
        head, *more = filter(None, match.groups())
        lower = more + lower
    if lower[-1:] == ["star"]:
        lower, upper = lower[:-1], "*"
    result = _word(head, "mathit") + "'" * primes
    if lower:
        result += "_{" + r"\,".join(_word(word, "mathrm") for word in lower) + "}"
    if upper:
        result = f"{{{result}}}" if primes else result
        result += "^{" + ("*" if upper == "*" else _word(upper, "mathrm")) + "}"
    return result
