"""The brackets, vectors, matrices and bra-kets of the packages physics, physics2 and braket."""

from collections.abc import Callable
from functools import partial

from gibbsym.symbolic.latex.read.packages.siunitx import quantity
from gibbsym.symbolic.latex.read.tex.macros import Commands, write
from gibbsym.symbolic.latex.read.tex.signatures import Argument, between_commas
from gibbsym.symbolic.latex.read.tex.stream import Runaway
from gibbsym.symbolic.latex.read.tokens import Token, joined

_MAX_ROWS = 20  # of a matrix that a command builds
_PAULI = {"0": r"1&0\\0&1", "1": r"0&1\\1&0", "2": r"0&-i\\i&0", "3": r"1&0\\0&-1"}
_MATRICES = {"(": "pmatrix", "[": "bmatrix", "|": "vmatrix", "{": "matrix"}
_WORDS = "if then else otherwise unless given using assume since let for all even odd integer"
_WORDS += " and or as in"
_WITH_POWER = "sin cos tan csc sec cot arcsin arccos arctan sinh cosh tanh coth log ln"
_FURTHER_FUNCTIONS = "arccsc arcsec arccot asin acos atan acsc asec acot csch sech"


def _sized(bracket: Argument) -> list[Token]:
    """Give a bracket the size of what it holds. Braces are printed."""
    if not bracket:
        return []
    if bracket[0].text == "{":
        return write(r"\left\{#1\right\}", bracket[1:-1])
    return write(r"\left#1#2\right#3", bracket[:1], bracket[1:-1], bracket[-1:])


def _bracket_or_quantity(bracket: Argument, unit: Argument) -> list[Token]:
    r"""With two arguments in braces, `\qty` is that of siunitx."""
    if bracket and unit is not None and bracket[0].text == "{":
        return quantity(None, bracket[1:-1], unit)
    return _sized(bracket) + (write("{#1}", unit) if unit else [])


def _evaluated(*forms: Argument) -> list[Token]:
    return write(r"\left.#1\right|", next(filter(None, forms), []))


def _function(name: str, power: Argument, argument: Argument) -> list[Token]:
    r"""In `\sin[2](x)` the option is a power. With no round bracket, it is the argument."""
    if argument is None:
        return write(name + ("[#1]" if power else ""), power)
    return write(name + ("^{#1}(#2)" if power else "(#2)"), power, argument)


def _operator(name: str, braced: Argument) -> list[Token]:
    return write(name + (r"\left\{#1\right\}" if braced else ""), braced)


# Matrices


def _matrix(bracket: Argument) -> list[Token]:
    if not bracket or bracket[0].text not in _MATRICES:
        raise Runaway
    kind = _MATRICES[bracket[0].text]
    return write(rf"\begin{{{kind}}}#1\end{{{kind}}}", bracket[1:-1])


def _grid(rows: int, columns: int, entry: Callable[[int, int], list[Token]]) -> list[Token]:
    """Return the entries of a matrix, with the & and the row ends between them."""
    if not (0 < rows <= _MAX_ROWS and 0 < columns <= _MAX_ROWS):
        raise Runaway
    cells = [
        write("&#1" if j else r"\\\relax#1" if i else "#1", entry(i, j))
        for i in range(rows)
        for j in range(columns)
    ]
    return [token for cell in cells for token in cell]


def _size(digits: Argument) -> int:
    text = joined(digits or [])
    return int(text) if text.isdecimal() and len(text) < 4 else 0


def _diagonal(filler: Argument, listed: list[Token], is_anti: bool = False) -> list[Token]:
    """The places off the diagonal are blank on the page, and mean 0."""
    entries = between_commas(listed)
    size, zero = len(entries), filler if filler and "=" not in joined(filler) else write("0")
    return _grid(
        size, size, lambda i, j: entries[i] if j == (size - 1 - i, i)[not is_anti] else zero
    )


def _in_matrix(kind: str, filler: Argument, listed: list[Token]) -> list[Token]:
    return write(rf"\begin{{{kind}}}#1\end{{{kind}}}", _diagonal(filler, listed))


def _identity(size: Argument) -> list[Token]:
    return _grid(_size(size), _size(size), lambda i, j: write(str(int(i == j))))


def _filled(star: Argument, entry: Argument, rows: Argument, columns: Argument) -> list[Token]:
    """With a star, each entry has its row and its column, where there are several, as indices."""
    sizes = _size(rows), _size(columns or rows)

    def cell(*place: int) -> list[Token]:
        indices = "".join(str(k + 1) for k, size in zip(place, sizes, strict=True) if size > 1)
        return write(f"#1_{{{indices}}}" if star else "#1", entry)

    return _grid(*sizes, cell)


def _pauli(name: list[Token]) -> list[Token]:
    return write(_PAULI.get(joined(name).translate(str.maketrans("xyz", "123")), ""))


# Bras and kets


def _bra(state: Argument, has_ket: Argument, _star: Argument, ket: Argument) -> list[Token]:
    if has_ket:
        return write(r"\langle#1|#2\rangle" if ket else r"\langle#1|\ket", state, ket)
    return write(r"\langle#1|#2", state, ket)


def _inner_product(bra: list[Token], ket: Argument, is_repeated: bool = True) -> list[Token]:
    """physics repeats a lone argument. One that has its own bar was written for braket."""
    if ket is None and (not is_repeated or "|" in joined(bra)):
        return write(r"\langle#1\rangle", bra)
    return write(r"\langle#1|#2\rangle", bra, ket or bra)


def _outer_product(ket: Argument, bra: Argument) -> list[Token]:
    return write(r"|#1\rangle\langle#2|", ket, bra or ket)


def _expectation(operator: Argument, state: Argument) -> list[Token]:
    return write(r"\langle#2|#1|#2\rangle" if state else r"\langle#1\rangle", operator, state)


def _delimited(template: str, otherwise: str, inside: Argument) -> list[Token]:
    r"""physics2 has `\ket|a>`. Without those delimiters, the argument is in braces."""
    return write(otherwise) if inside is None else write(template, inside)


def _between_bars(inside: Argument) -> list[Token]:
    if inside is None:
        return write(r"\dyad")
    angles = {">": r"\rangle", "<": r"\langle"}
    return write(
        "|#1|", [token._replace(text=angles.get(token.text, token.text)) for token in inside]
    )


def _counted_braket(inside: Argument, option: Argument) -> list[Token]:
    r"""physics2 has `\braket<a|b>`, and `\braket[3]{a}{A}{b}` with the number of its parts."""
    if inside is not None:
        return write(r"\langle#1\rangle", inside)
    return write(r"\matrixel" if "3" in joined(option or []) else r"\bracedbraket")


#: The commands of physics whose names nothing else has.
PHYSICS: Commands = {
    "qty quantity": ("z a", _sized),
    "pqty": ("z m", r"\left(#1\right)"),
    "bqty": ("z m", r"\left[#1\right]"),
    "Bqty": ("z m", r"\left\{#1\right\}"),
    "vqty abs absolutevalue": ("z m", r"\left|#1\right|"),
    "norm": ("z m", r"\left\|#1\right\|"),
    "order": ("z m", r"\mathcal{O}\left(#1\right)"),
    "eval evaluated": ("z g d[| d(|", _evaluated),
    "comm commutator": ("z m m", r"\left[#1,#2\right]"),
    "acomm acommutator anticommutator poissonbracket": ("z m m", r"\left\{#1,#2\right\}"),
    "mqty matrixquantity smqty smallmatrixquantity": ("z a", _matrix),
    "pmqty Pmqty spmqty sPmqty": ("m", r"\begin{pmatrix}#1\end{pmatrix}"),
    "bmqty sbmqty": ("m", r"\begin{bmatrix}#1\end{bmatrix}"),
    "vmqty svmqty mdet smdet matrixdeterminant": ("m", r"\begin{vmatrix}#1\end{vmatrix}"),
    "imat identitymatrix": ("m", _identity),
    "zmat zeromatrix": ("m g", partial(_filled, None, write("0"))),
    "xmat xmatrix": ("s m m m", _filled),
    "dmat diagonalmatrix": ("o m", _diagonal),
    "admat antidiagonalmatrix": ("o m", partial(_diagonal, is_anti=True)),
    "paulimatrix": ("m", _pauli),
    "vb vectorbold": ("z m", r"\mathbf{#1}"),
    "va vectorarrow": ("z m", r"\vec{#1}"),
    "vu vectorunit": ("z m", r"\mathbf{\hat{#1}}"),
    "vdot dotproduct": ("", r"\cdot"),
    "cross crossproduct": ("", r"\times"),
    "grad gradient vnabla": ("", r"\nabla"),
    "divergence": ("", r"\nabla\cdot"),
    "curl": ("", r"\nabla\times"),
    "laplacian": ("", r"\nabla^2"),
    "tr trace": ("", r"\operatorname{tr}"),
    "Tr Trace": ("", r"\operatorname{Tr}"),
    "qq qqtext": ("z m", r"\quad\text{#1}\quad"),
    "qc qcomma": ("", r",\quad"),
    "qcc": ("z", r"\text{c.c.}"),
    **{f"q{word}": ("z", rf"\quad\text{{{word}}}\quad") for word in _WORDS.split()},
    "flatfrac": ("m m", "{#1}/{#2}"),
    "bra": (r"z m t\ket s g", _bra),
    "ket": ("z m", r"|#1\rangle"),
    "braket ip innerproduct": ("z m g", _inner_product),
    "ketbra dyad op outerproduct": ("z m g", _outer_product),
    "ev expval expectationvalue": ("z m g", _expectation),
    "mel matrixel matrixelement": ("z m m m", r"\langle#1|#2|#3\rangle"),
}
#: Those that have another meaning, or none, where physics is not loaded.
PHYSICS_ALONE: Commands = {
    **{f: ("o d()", partial(_function, rf"\noexpand\{f} ")) for f in _WITH_POWER.split()},
    **{
        f: ("o d()", partial(_function, rf"\operatorname{{{f}}}"))
        for f in _FURTHER_FUNCTIONS.split()
    },
    **{f: ("g", partial(_operator, rf"\noexpand\{f} ")) for f in ("exp", "det", "Pr", "Re", "Im")},
    **{f: ("g", partial(_operator, rf"\operatorname{{{f}}}")) for f in ("tr", "Tr", "Res")},
    "rank": ("", r"\operatorname{rank}"),
    "pb": ("z m m", r"\left\{#1,#2\right\}"),
    "pmat": ("m", _pauli),
    "cp": ("", r"\times"),
    "div": ("", r"\nabla\cdot"),
    "vev": ("m", r"\langle0|#1|0\rangle"),
    "pv principalvalue": ("", r"\mathcal{P}"),
    "PV": ("", r"\mathrm{PV}"),
}
PHYSICS2: Commands = {
    "ab": ("z a", _sized),
    "pab": ("z m", r"\left(#1\right)"),
    "bab": ("z m", r"\left[#1\right]"),
    "Bab": ("z m", r"\left\{#1\right\}"),
    "aab": ("z m", r"\langle#1\rangle"),
    "vab": ("z m", r"\left|#1\right|"),
    "Vab": ("z m", r"\left\|#1\right\|"),
    "peval beval": ("z m", r"\left.#1\right|"),
    "bra": ("z d<|", partial(_delimited, r"\langle#1|", r"\Bra")),
    "ket": ("z d|>", partial(_delimited, r"|#1\rangle", r"\Ket")),
    "braket": ("z d<> o", _counted_braket),
    "bracedbraket": ("m g", partial(_inner_product, is_repeated=False)),
    "ketbra": ("z d||", _between_bars),
    "diagmat": ("o m", partial(_in_matrix, "matrix")),
    **{f"{kind}diagmat": ("o m", partial(_in_matrix, f"{kind}matrix")) for kind in "pbv"},
}
BRAKET: Commands = {
    "bra Bra": ("m", r"\langle#1|"),
    "ket Ket": ("m", r"|#1\rangle"),
    "braket Braket": ("m", r"\langle#1\rangle"),
    "set Set": ("m", r"\{#1\}"),
}
#: For a manuscript that loads none of the three. The bra-kets of physics2 take all forms.
GUESSES: Commands = {
    "qty": ("z a g", _bracket_or_quantity),
    "Bra": BRAKET["bra Bra"],
    "Ket": BRAKET["ket Ket"],
    "Braket": BRAKET["braket Braket"],
}
