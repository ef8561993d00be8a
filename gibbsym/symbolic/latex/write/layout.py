"""The public `latex`, and the layout of formulas to fit a column.

Repeated or wide parts are abbreviated, and long sums are broken over several rows.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import sympy as sp

from gibbsym.aliases import ArrayLike
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import BINDERS, entries_of, nodes, size, symbols_of
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.write.abbreviations import Abbreviations, rebuilt
from gibbsym.symbolic.latex.write.order import signed_terms, split_fraction
from gibbsym.symbolic.latex.write.printer import Printer, Verbatim
from gibbsym.symbolic.latex.write.starred import conditions, defining_lines, stars_in
from gibbsym.symbolic.latex.write.width import terms_of
from gibbsym.symbolic.latex.write.width import width as measure
from gibbsym.symbolic.root_sum import RootSumExp
from gibbsym.symbolic.roots.solution import Solution

#: A left-hand side in LaTeX, and an expression or a matrix.
Line: TypeAlias = tuple[str, sp.Expr | sp.MatrixBase]

# Widths, in letters.
MIN_WIDTH = 30
_EQUALS = 5  # the sign, with some slack for the estimate
_ROUND_A_MATRIX = 8
_SIGN = 2
_INDENT_AND_SIGN = 4
_BRACKET = 2
_MAX_DEPTH = 2  # of the brackets within which a row may end
# A matrix is written as one if it has at most so many operations and entries.
_SIMPLE_OPERATIONS, _SIMPLE_ENTRIES = 40, 64
_MAX_OPERATIONS_PER_LETTER = 20  # a larger formula cannot fit, so it is not even printed
# In a product of at least so many factors, all of them this small, half are named together.
_MANY_FACTORS, _SMALL_FACTOR = 4, 5
_LONG_NAME = "A_{100}"  # the list of names may share the column of labels
_SHORT_REPEAT = 12  # operations in a formula that may be written twice
_NESTS = (list, tuple, np.ndarray, sp.MatrixBase)


@runtime_checkable
class HasMatrix(Protocol):
    """An operator, or anything else that is typeset as its matrix."""

    def matrix(self) -> sp.MatrixBase:
        """Return the exact matrix."""


def independent_entries(
    name: str, value: sp.Expr | sp.MatrixBase, plain: bool = False
) -> list[Line]:
    """Return pairs (label, expression) for a scalar, or for the nonzero entries of a matrix.

    Of a symmetric matrix, only the upper triangle is listed. The entries are labelled as C_{12}, or
    with `plain` as C[1,2].
    """
    if not isinstance(value, sp.MatrixBase):
        return [(name, value)]
    if len(value) == 1:
        return [(name, value[0])]
    is_symmetric = value.is_square and value == value.T
    comma = "," if plain or max(value.shape) >= 10 else ""
    base = f"{{{name}}}" if "_" in name else name
    lines = []
    for (i, j), entry in sorted(value.todok().items()):
        if i <= j or not is_symmetric:
            index = str(i + 1) if value.cols == 1 else f"{i + 1}{comma}{j + 1}"
            lines.append((f"{name}[{index}]" if plain else f"{base}_{{{index}}}", entry))
    return lines or [(name, sp.S.Zero)]


def _without_repeats(lines: Sequence[Line]) -> list[sp.Expr]:
    """Return the lines' formulas, with a long one that is repeated replaced by its first label."""
    first: dict[sp.Expr, str] = {}
    exprs = []
    for label, expr in lines:
        earlier = first.setdefault(expr, label)
        is_repeat = earlier and earlier != label and size(expr) > _SHORT_REPEAT
        exprs.append(Verbatim(earlier) if is_repeat else expr)
    return exprs


class Layout:
    """Lays out labelled formulas as the rows of an `aligned` or `align*` environment.

    The options are those of `latex`, with `renamed` for its `names`.
    """

    def __init__(
        self,
        lines: Sequence[Line],
        *,
        renamed: Mapping[sp.Symbol, str] | None = None,
        where: bool = True,
        width: float | None = None,
    ) -> None:
        if width is not None and not (isinstance(width, Real) and float(width) >= MIN_WIDTH):
            raise GibbsymError(f"a column must be at least {MIN_WIDTH} letters wide, got {width!r}")
        self._printer = Printer(renamed)
        self._width = width or float("inf")
        stars = stars_in(x for _, value in lines for x in entries_of(value)) if where else {}
        lines = [(name, value.xreplace(stars) if stars else value) for name, value in lines]
        groups = [self._entries(name, value, where) for name, value in lines]
        scalars = [entry for group in groups for entry in group]
        self._conditions: dict[int, list[str]] = {}  # the rows that follow a defining equation
        for root in (root for root in stars if root.index == 0):
            scalars += defining_lines(root, stars, self._printer)[0]
            self._conditions[len(scalars) - 1] = conditions(root, stars, self._printer)
        self._starts = [0, *itertools.accumulate(map(len, groups))]  # of each line's entries
        self._labels = [name for name, _ in scalars]
        typeset = (expr.math for _, expr in scalars if isinstance(expr, Verbatim))
        taken = [*self._labels, *self._printer.renamed.values()]
        taken += [name for math in typeset for name in re.findall(r"\w_\{\d+\}", math)]
        exprs = _without_repeats(scalars) if where else [expr for _, expr in scalars]
        self._parts = Abbreviations(exprs, taken)
        integrals = (node for node in nodes(exprs) if isinstance(node, sp.Sum | sp.Integral))
        self._bound = {x for integral in integrals for x in integral.variables}
        if where:
            self._parts.name_repeats()
        self._align_with([*self._labels, _LONG_NAME])

    def _align_with(self, labels: Sequence[str]) -> None:
        """Leave room for the widest of the labels that share an environment."""
        self._room = self._width - max(map(measure, labels)) - _EQUALS

    def rows(self) -> tuple[list[str], list[str]]:
        """Return the LaTeX rows of the formulas, and those that define stars and abbreviations."""
        formulas: list[str] = []
        definitions: list[str] = []
        for n, (label, expr) in enumerate(zip(self._labels, self._parts.exprs, strict=True)):
            own = formulas if n < self._starts[-1] else definitions
            own += [*self._rows(label, expr), *self._conditions.get(n, [])]
        done = 0
        while done < len(self._parts.definitions):  # breaking a definition may add more
            symbol, meaning = list(self._parts.definitions.items())[done]
            definitions += self._rows(self._printer.doprint(symbol), meaning)
            done += 1
        return formulas, definitions

    def equations(self, line: int) -> list[list[str]]:
        """Return the rows of each equation for the input line with this index.

        A matrix may give several equations. They are fitted to an environment of their own.
        """
        own = slice(self._starts[line], self._starts[line + 1])
        self._align_with(self._labels[own])
        pairs = zip(self._labels[own], self._parts.exprs[own], strict=True)
        return [list(self._rows(label, expr)) for label, expr in pairs]

    def definition(self, name: str) -> list[str]:
        """Return the rows that define the abbreviation whose LaTeX is `name`, or [] if none is."""
        for symbol, meaning in self._parts.definitions.items():
            if names.symbol(symbol.name) == name:
                self._align_with([label := self._printer.doprint(symbol)])
                return list(self._rows(label, meaning))
        return []

    def aligned(self) -> str:
        """Return all the rows in one environment."""
        rows, definitions = self.rows()
        if definitions:
            rows += [r"&\text{where}", *definitions]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def _entries(self, name: str, value: sp.Expr | sp.MatrixBase, where: bool) -> list[Line]:
        if not isinstance(value, sp.MatrixBase):
            return [(name, value)]
        is_simple = len(value) <= _SIMPLE_ENTRIES and sum(map(size, value)) <= _SIMPLE_OPERATIONS
        if is_simple or not where:
            math = self._printer.doprint(value)
            # Within a matrix, fractions are set small, and no root gets a name.
            is_cramped = where and (r"\sqrt" in math or (r"\frac" in math and "pmatrix" in math))
            if not is_cramped and measure(name) + measure(math) + _ROUND_A_MATRIX < self._width:
                return [(name, Verbatim(math))]
        return independent_entries(name or "M", value)

    def _rows(self, label: str, expr: sp.Expr) -> Iterator[str]:
        start = f"{label} &= " if label else "&"
        if self._fits(expr, 0):
            yield start + self._printer.doprint(expr)
            return
        row, *pieces = self._pieces(expr, 0)
        for piece in pieces:
            if measure(row + piece) > self._room - _SIGN:
                yield start + row
                start, row = r"&\quad ", piece if piece[0] in "+-" else rf"\times {piece}"
            else:
                row += " " + piece
        yield start + row

    def _pieces(self, expr: sp.Expr, depth: int) -> list[str]:
        """Split a sum into pieces of LaTeX between which a row may end, inside `depth` brackets."""
        if isinstance(expr, Verbatim):
            return terms_of(expr.math)
        pieces = []
        for sign, term in signed_terms(expr):
            first, *others = self._term_pieces(term, depth)
            pieces += [f"{sign} {first}", *others]
        return [pieces[0].removeprefix("+ "), *pieces[1:]]

    def _term_pieces(self, term: sp.Expr, depth: int) -> list[str]:
        """Split a wide term into pieces, by running its longest sum on inside large brackets."""
        margin = _INDENT_AND_SIGN + depth * _BRACKET
        factors = sp.Mul.make_args(term) if term.is_commutative else ()
        sums = [f for f in factors if f.is_Add or (isinstance(f, sp.log) and f.args[0].is_Add)]
        if self._fits(term, margin) or not sums or depth == _MAX_DEPTH:
            return [self._printer.term(self._fitted(term, margin))]
        widest = max(sums, key=size)
        rest = sp.Mul(*(factor for factor in factors if factor is not widest))
        front = (
            [] if rest == 1 else [self._printer.factor_before_others(self._fitted(rest, margin))]
        )
        pieces = self._pieces(widest if widest.is_Add else widest.args[0], depth + 1)
        has_square = any("[" in piece for piece in pieces)
        opening, closing = (r"\Bigl\{", r"\Bigr\}") if has_square else (r"\Bigl[", r"\Bigr]")
        pieces[0] = ("" if widest.is_Add else r"\ln") + opening + pieces[0]
        pieces[-1] += closing
        if front and measure(front[0] + pieces[0]) <= self._room - margin:
            return [f"{front[0]} {pieces[0]}", *pieces[1:]]  # a factor stays with its bracket
        return front + pieces

    def _fits(self, expr: sp.Expr, margin: float) -> bool:
        if size(expr) >= _MAX_OPERATIONS_PER_LETTER * self._room:
            return False
        return measure(self._printer.doprint(expr)) <= self._room - margin

    def _fitted(self, expr: sp.Expr, margin: float) -> sp.Expr:
        """Name the widest parts of a term until it fits on one row."""
        if isinstance(expr, RootSumExp) and not self._fits(expr, margin):
            return self._with_named_polynomials(expr)
        while not self._fits(expr, margin):
            if (smaller := self._shrunk(expr)) is None:
                break
            expr = smaller
        return expr

    def _name(self, part: sp.Expr, letter: str = "A") -> sp.Symbol:
        """Return an abbreviation for a part. One in a bound variable is shown as in A₁(k)."""
        symbol = self._parts.name(part, letter)
        if bound := [x for x in symbols_of(part) if x in self._bound]:
            arguments = ", ".join(map(self._printer.doprint, bound))
            self._printer.renamed[symbol] = f"{names.symbol(symbol.name)}({arguments})"
        return symbol

    def _with_named_polynomials(self, expr: RootSumExp) -> sp.Expr:
        x = expr.root_symbol()
        top, bottom = expr.polynomials(x)
        if not (expr.is_plain_sum or top.is_Atom):
            top = self._name(top, "Q")
        return Verbatim(expr.latex_with(self._printer, x, top, self._name(bottom, "P")))

    def _shrunk(self, expr: sp.Expr) -> sp.Expr | None:
        """Return the expression with one wide part abbreviated, or None if none is worth it."""
        if isinstance(expr, RootSumExp) or expr.is_Add:
            return self._name(expr)
        if isinstance(expr, BINDERS):
            body, *limits = expr.args
            return None if body.is_Atom else expr.func(self._name(body), *limits)
        parts = [part for part in expr.args if isinstance(part, sp.Expr) and size(part) > 1]
        if expr.is_Mul and all(size(part) < _SMALL_FACTOR for part in parts):
            return self._halved(expr) if expr.is_commutative else None
        if not parts:
            return None
        widest = max(parts, key=size)
        if (smaller := self._shrunk(widest)) is None:
            smaller = self._name(widest)
        return rebuilt(expr, [smaller if part is widest else part for part in expr.args])

    def _halved(self, product: sp.Expr) -> sp.Expr | None:
        """Name half the factors of the numerator or the denominator, whichever has more."""
        top, bottom = split_fraction(product)
        line, power = (top, 1) if len(top) >= len(bottom) else (bottom, -1)
        if len(line) < _MANY_FACTORS:
            return None
        on_line = [f for f in product.args if f**power in line and not f.is_Rational]
        half = on_line[len(line) // 2 :]
        if not half or (len(half) == 1 and (half[0] ** power).is_Symbol):
            return None  # a name would be no shorter
        named = self._name(sp.Mul(*(factor**power for factor in half)))
        return sp.Mul(*(factor for factor in product.args if factor not in half), named**power)


def latex(
    expr: "ArrayLike | sp.MatrixBase | HasMatrix",
    names: Mapping[sp.Symbol, str] | None = None,
    *,
    name: str = "",
    where: bool = False,
    width: float | None = None,
) -> str:
    r"""Return LaTeX for an expression or a matrix, for use in math mode with amsmath.

    Parameters
    ----------
    expr : expression, number, matrix, list or Operator
        A list is a column, and a list of lists a matrix.
    names : dict, optional
        Your own LaTeX for some symbols.
    name : str, optional
        LaTeX for a left-hand side.
    where : bool, default False
        Name each repeated part once, and define each starred root, in a list below.
    width : float, optional
        Break the formula to a column of this many letters. A page holds about 75, and one of two
        columns about 42.

    Returns
    -------
    str
        With `where` or `width` it is an `aligned` environment, in which a large matrix is given by
        its independent entries.

    Examples
    --------
    >>> r, theta = sp.symbols("r theta")
    >>> print(gs.latex(r * sp.atanh(r) * sp.sin(theta) ** 2))
    r \operatorname{artanh} r\, \sin^{2} \theta
    >>> print(gs.latex(1 - r**2, {r: r"\rho"}, name="D"))
    D = 1 - \rho^{2}
    """
    try:
        formula = _as_formula(expr)
        _check_names(formula, {} if names is None else names, where)
        if where or width is not None:
            return Layout([(name, formula)], renamed=names, where=where, width=width).aligned()
        math = Printer(names).doprint(formula)
    except RecursionError:
        raise TooLargeError("the formula is nested too deeply to be typeset") from None
    return f"{name} = {math}" if name else math


def _as_formula(value: object) -> sp.Basic | sp.MatrixBase:
    if isinstance(value, sp.Basic | sp.MatrixBase):
        return value
    if isinstance(value, HasMatrix):
        return value.matrix()
    if not isinstance(value, _NESTS):
        return exact(value)
    entries = np.atleast_1d(np.array(value, dtype=object))
    if entries.ndim > 2 or any(isinstance(entry, _NESTS) for entry in entries.flat):
        raise GibbsymError("a matrix is a list of rows, all of one length")
    columns = entries.shape[1] if entries.ndim == 2 else 1
    return sp.Matrix(len(entries), columns, [_as_entry(entry) for entry in entries.flat])


def _as_entry(entry: object) -> sp.Expr:
    """Convert a matrix entry to SymPy. A float stays a decimal, which reads best in a table."""
    return sp.sympify(entry) if isinstance(entry, float | sp.Basic) else exact(entry)


def _check_names(
    formula: sp.Basic | sp.MatrixBase, renamed: Mapping[sp.Symbol, str], where: bool
) -> None:
    if not isinstance(renamed, Mapping) or not all(isinstance(n, str) for n in renamed.values()):
        raise GibbsymError("`names` is a dict from symbols to strings of LaTeX")
    roots = [node for node in nodes(entries_of(formula), (Solution,)) if isinstance(node, Solution)]
    if not where and len({Printer().doprint(root) for root in roots}) < len(roots):
        raise GibbsymError(
            "two different roots would look alike; set where=True, or put a symbol for each"
        )
    seen: dict[str, str] = {}
    for x in nodes(entries_of(formula)):
        if x.is_Symbol and x not in renamed:
            math = names.symbol(x.name)
            if seen.setdefault(math, x.name) != x.name:
                raise GibbsymError(
                    f"{seen[math]} and {x} are both typeset as {math}; give one other `names`"
                )
