"""Formulas that fit a column: repeated parts named once, and long sums broken."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.exact.numbers import exact
from gibbsym.exact.rootsum import RootSumExp
from gibbsym.exact.trees import BINDERS, entries_of, nodes, size
from gibbsym.tex import names
from gibbsym.tex.write.printer import Printer, signed_terms, split_fraction
from gibbsym.tex.write.width import width as measure

MIN_WIDTH = 30
NAMED_SIZE = 12  # a repeated part this large gets a name; a repeated root always does
Line = tuple[str, sp.Expr]


def _rebuilt(node: sp.Expr, arguments: Sequence[sp.Expr]) -> sp.Expr:
    if tuple(arguments) == node.args:
        return node
    return (
        node.func(*arguments, evaluate=False)
        if node.is_Function and len(arguments) == 1
        else node.func(*arguments)
    )


def _is_whole_power(node: sp.Basic) -> bool:
    return bool(node.is_Pow and node.exp.is_Integer)


class Abbreviations:
    """Names for the parts of some formulas. `definitions` maps each new symbol to its meaning."""

    def __init__(self, exprs: Sequence[sp.Expr], taken: Sequence[str] = ()) -> None:
        self.definitions: dict[sp.Symbol, sp.Expr] = {}
        self._symbols: dict[sp.Expr, sp.Symbol] = {}
        self._taken = {names.symbol(n.name) for n in nodes(exprs) if n.is_Symbol}
        self._taken |= {re.sub(r"_(\w)", r"_{\1}", math) for math in taken}
        self.exprs = list(exprs)

    def name(self, expr: sp.Expr, letter: str = "A") -> sp.Symbol:
        if expr not in self._symbols:
            fresh = (f"{letter}_{n}" for n in itertools.count(1))
            name = next(name for name in fresh if names.symbol(name) not in self._taken)
            self._taken.add(names.symbol(name))
            self._symbols[expr] = sp.Symbol(name, positive=True)
            self.definitions[self._symbols[expr]] = expr
        return self._symbols[expr]

    def name_repeats(self) -> None:
        parts = nodes(self.exprs, (*BINDERS, sp.Derivative))
        uses = Counter(self.exprs)
        written = Counter(self.exprs)
        for node in reversed(parts):
            uses.update(node.args)
            if _is_whole_power(node):  # name Z, not 1/Z²
                uses[node.base] += uses[node] - 1
            written.update(dict.fromkeys(node.args, written[node]))
        roots = Counter[sp.Expr]()
        for node in parts:
            if node.is_Pow and node.exp.is_Rational and node.exp.q == 2 and node.base.is_Add:
                roots[node.base] += written[node]
        short: dict[sp.Basic, sp.Basic] = {}
        for node in parts:
            if isinstance(node, (*BINDERS, sp.Derivative)) or not node.args:
                short[node] = node
                continue
            plain = _rebuilt(node, [short[a] for a in node.args])
            if node.is_Pow and roots[node.base] > 1 and (2 * node.exp).is_Integer:
                plain = short[node.base] ** node.exp
            elif roots[node] > 1:
                plain = self.name(sp.sqrt(plain), "r") ** 2
            elif (
                uses[node] > 1
                and isinstance(node, sp.Expr)
                and not _is_whole_power(node)
                and size(plain) >= NAMED_SIZE - 6 * (node.is_Add or written[node] > 3)
            ):
                plain = self.name(plain)
            short[node] = plain
        self.exprs = [short[expr] for expr in self.exprs]


def independent_entries(name: str, value: Any, plain: bool = False) -> list[Line]:
    """A scalar as one line; a matrix by its nonzero entries, or half of them if symmetric."""
    if not isinstance(value, sp.MatrixBase):
        return [(name, value)]
    symmetric, lines = value.is_square and value == value.T, []
    for (i, j), entry in sorted(value.todok().items()):
        index = ("," if plain or max(value.shape) > 9 else "").join(
            map(str, [i + 1, j + 1][: min(value.cols, 2)])
        )
        base = f"{{{name}}}" if "_" in name else name
        label = f"{name}[{index}]" if plain else f"{base}_{{{index}}}"
        lines += [(label if len(value) > 1 else name, entry)] * (i <= j or not symmetric)
    return lines or [(name, sp.S.Zero)]


class Layout:
    """Rows for an `aligned` or `align*` environment."""

    def __init__(
        self,
        lines: Sequence[tuple[str, Any]],
        renamed: Mapping[sp.Symbol, str] | None,
        where: bool,
        width: float | None,
    ) -> None:
        if width is not None and width < MIN_WIDTH:
            raise GibbsymError(f"a column must be at least {MIN_WIDTH} letters wide")
        self.printer, self.width = Printer(renamed), width or float("inf")
        flat = [entry for name, value in lines for entry in self._entries(name, value, where)]
        self._labels = [name for name, _ in flat]
        self._parts = Abbreviations(
            [expr for _, expr in flat], [*self._labels, *self.printer.renamed.values()]
        )
        if where:
            self._parts.name_repeats()
        self._room = self.width - max(5, *map(measure, self._labels)) - 5

    def _entries(self, name: str, value: Any, where: bool) -> list[Line]:
        if isinstance(value, sp.MatrixBase):
            simple = sum(map(size, value)) <= 40 and len(value) <= 64
            if (simple or not where) and measure(
                self.printer.doprint(value)
            ) < self.width - measure(name) - 8:
                return [(name, Verbatim(self.printer.doprint(value)))]
        return independent_entries(name or "M" * isinstance(value, sp.MatrixBase), value)

    def rows(self) -> tuple[list[str], list[str]]:
        """Return the rows of the formulas, and those of the list of names."""
        main = [
            row
            for pair in zip(self._labels, self._parts.exprs, strict=True)
            for row in self._rows(*pair)
        ]
        where: list[str] = []
        done = 0
        while done < len(self._parts.definitions):  # breaking a definition may add more
            symbol, meaning = list(self._parts.definitions.items())[done]
            where += self._rows(self.printer.doprint(symbol), meaning)
            done += 1
        return main, where

    def _rows(self, label: str, expr: sp.Expr) -> Iterator[str]:
        start = f"{label} &= " if label else "&"
        if self._fits(expr, 0) or not expr.is_Add:
            yield start + self.printer.doprint(self._fitted(expr, 0))
            return
        row = ""
        for sign, term in signed_terms(expr):
            math = f"{sign} {self.printer.term(self._fitted(term, 4))}"
            if row and measure(row + math) > self._room - 2:
                yield start + row.strip()
                start, row = r"&\quad ", ""
            row += " " + (math if row or start == r"&\quad " else math.removeprefix("+ "))
        yield start + row.strip()

    def _fits(self, expr: sp.Expr, margin: float) -> bool:
        return (
            size(expr) < 20 * self._room
            and measure(self.printer.doprint(expr)) <= self._room - margin
        )

    def _fitted(self, expr: sp.Expr, margin: float) -> sp.Expr:
        """Name the widest parts of a term until it fits on one row."""
        if isinstance(expr, RootSumExp) and not self._fits(expr, margin):
            return self._root_sum(expr)
        while not self._fits(expr, margin):
            if (smaller := self._shrunk(expr)) is None:
                break
            expr = smaller
        return expr

    def _root_sum(self, expr: RootSumExp) -> sp.Expr:
        x = expr.root_symbol()
        top, bottom = expr.polynomials(x)
        top = top if expr.is_plain_sum or top.is_Atom else self._parts.name(top, "Q")
        return Verbatim(expr.latex_with(self.printer, x, top, self._parts.name(bottom, "P")))

    def _shrunk(self, expr: sp.Expr) -> sp.Expr | None:
        if isinstance(expr, RootSumExp) or expr.is_Add:
            return self._parts.name(expr)
        if isinstance(expr, BINDERS):
            return (
                None
                if expr.args[0].is_Atom
                else expr.func(self._parts.name(expr.args[0]), *expr.args[1:])
            )
        parts = [a for a in expr.args if isinstance(a, sp.Expr) and size(a) > 1]
        if expr.is_Mul and max(map(size, parts), default=0) < 5:
            longer = max(split_fraction(expr), key=len)
            if len(longer) < 4:
                return None
            half = [f for f in expr.args if (f in longer or 1 / f in longer) and not f.is_Rational][
                len(longer) // 2 :
            ]
            inverted = half[0] not in longer
            named = self._parts.name(sp.Mul(*(1 / f if inverted else f for f in half)))
            return sp.Mul(
                *(f for f in expr.args if f not in half), 1 / named if inverted else named
            )
        if not parts:
            return None
        widest = max(parts, key=size)
        smaller = self._shrunk(widest)
        smaller = self._parts.name(widest) if smaller is None else smaller
        return _rebuilt(expr, [smaller if a is widest else a for a in expr.args])


class Verbatim(sp.AtomicExpr):
    """Math that is already typeset."""

    def __new__(cls, math: str) -> "Verbatim":
        self = sp.AtomicExpr.__new__(cls)
        self.math = math
        return self

    def _hashable_content(self) -> tuple[str]:
        return (self.math,)

    def _latex(self, printer: Any) -> str:
        return self.math


def latex(
    expr: Any,
    names: Mapping[sp.Symbol, str] | None = None,
    *,
    name: str = "",
    where: bool = False,
    width: float | None = None,
) -> str:
    r"""Return LaTeX for an expression or a matrix, for use in math mode with amsmath.

    `names` gives your own LaTeX for symbols, and `name` a left-hand side. `where` names repeated
    parts once, in a list below. `width` breaks the formula to a column of that many letters; a
    full page holds about 75, and one of two columns about 42. With either, the result is an
    `aligned` environment, and a large matrix is given by its independent entries.

    >>> r, theta = sp.symbols("r theta")
    >>> print(latex(r * sp.atanh(r) * sp.sin(theta) ** 2))
    r \operatorname{artanh} r\, \sin^{2} \theta
    """
    if isinstance(expr, list | tuple):
        expr = sp.Matrix(expr)
    elif not isinstance(expr, sp.Basic | sp.MatrixBase):
        expr = expr.matrix() if hasattr(expr, "matrix") else exact(expr)
    _require_distinct(expr, names or {})
    if not where and width is None:
        return (f"{name} = " if name else "") + Printer(names).doprint(expr)
    return aligned(Layout([(name, expr)], names, where, width))


def _require_distinct(expr: Any, renamed: Mapping[sp.Symbol, str]) -> None:
    seen: dict[str, str] = {}
    for x in (n for n in nodes(entries_of(expr)) if n.is_Symbol and n not in renamed):
        if (other := seen.setdefault(math := names.symbol(x.name), x.name)) != x.name:
            raise GibbsymError(
                f"{other} and {x} are both typeset as {math}; give one other `names`"
            )


def aligned(layout: Layout) -> str:
    main, definitions = layout.rows()
    rows = main + [r"&\text{where}"] * bool(definitions) + definitions
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
