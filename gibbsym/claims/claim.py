"""`gs.claim`, with which a script asserts that its results match printed formulas and numbers."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeAlias, TypeVar

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.aliases import ArrayLike, ExprLike, Foreign, Intervals
from gibbsym.claims.entries import (
    ChainClaim,
    Claim,
    ClaimStatus,
    FigureClaim,
    FormulaClaim,
    Plot,
    SampledClaim,
)
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.level import Level
from gibbsym.manuscript.source.labelled_equations import Equation, read_sides
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import entries_of, symbols_of
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.write.printer import plain_text
from gibbsym.symbolic.operators.noncommuting.abstract import is_trace
from gibbsym.symbolic.operators.noncommuting.commutators import holds_operators
from gibbsym.symbolic.operators.operator import Operator, Vector
from gibbsym.symbolic.proof.operator_identities import operator_pairs
from gibbsym.symbolic.proof.sides import as_order, as_side

#: One side of an equation, in any form that `verify` accepts.
Side: TypeAlias = "ArrayLike | sp.MatrixBase | Operator | Level"

EVERY_DIMENSION = "every dimension"  # the scope of a claim on abstract operators
_OF_A_FORMULA = ("proved", "refuted", "supported", "undecided")
_OF_A_FIGURE = ("reproduced", "refuted", "undecided")
_Stated = TypeVar("_Stated", bound=Claim | Plot)
_collected: ContextVar[list[Claim | Plot] | None] = ContextVar("claims", default=None)


@contextmanager
def collecting() -> Iterator[list[Claim | Plot]]:
    """Yield a list that collects every claim and plot that is stated inside the `with` block."""
    found: list[Claim | Plot] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def _stated(entry: _Stated) -> _Stated:
    entry.label = str(entry.label)
    if (found := _collected.get()) is not None:
        found.append(entry)
    return entry


def _expected(expect: str, possible: Sequence[str]) -> ClaimStatus:
    if expect not in possible:
        raise GibbsymError(f"this claim expects one of {', '.join(possible)}; got {expect!r}")
    return ClaimStatus(expect)


def _coefficients(side: Foreign) -> sp.MatrixBase:
    """Return a column of all scalar coefficients in an operator, or in a vector or list of them."""
    parts = side if isinstance(side, Vector | list | tuple) else [side]
    terms = (x.terms.values() if isinstance(x, Operator) else [as_side(x)] for x in parts)
    return sp.ImmutableMatrix(list(itertools.chain(*terms)))


def _ranges_in_words(sides: sp.Tuple, intervals: Intervals | None) -> str:
    domain, bounded, free = Domain(intervals), [], []
    for x in symbols_of(sides):
        own = (-sp.oo, sp.oo) if x.is_integer else domain.range(x)
        low, high = domain.intervals.get(x, own)
        if (low, high) == (-sp.oo, sp.oo):
            free.append(str(x))
        elif high is sp.oo:
            bounded.append(f"{x} > {plain_text(low)}")
        else:
            bounded.append(f"{plain_text(low)} < {x} < {plain_text(high)}")
    if free:
        bounded.append(f"any {', '.join(free)}")
    return names.spelt_out(", ".join(bounded) or "no free symbols")


def _steps(
    derived: "Side | None", equation: Equation, relation: str, to_order: bool
) -> list[tuple[Side, Side, str, str]]:
    """Split a manuscript's chain a = b = c into steps (left, right, relation, place of right).

    If `derived` is given, a first step compares it with the chain's first formula.
    """
    sides = read_sides(equation, skip_name=derived is not None, to_order=to_order)
    pairs = [(left.value, right) for left, right in itertools.pairwise(sides)]
    if derived is not None:
        pairs.insert(0, (derived, sides[0]))
    if not pairs:
        raise GibbsymError(f"{sides[0].place}: there is one formula and nothing to compare it with")
    return [(left, right.value, right.relation or relation, right.place) for left, right in pairs]


class _Claims:
    """State that what was derived agrees with a formula as it is printed.

    `gibbsym check` collects the claims of a script. Elsewhere a claim is just returned, and is true
    if it ends as it expects. `claim.figure`, `.sampled`, `.defined`, `.cited` and `.plot` state
    the other kinds of line.

    Parameters
    ----------
    label : str
        The equation's number or name.
    derived, printed : expression, matrix, Operator or Level
        The sides, as for `verify`. `printed` may be an equation of a `Manuscript`. A chain is then
        checked step by step, and with None as `derived` only the chain is checked.
    domain : dict, optional
        An open interval for each of some symbols.
    order : (Symbol, int), optional
        ``(x, 4)`` claims agreement up to O(x⁴).
    expect : {"proved", "refuted", "supported", "undecided"}
        "refuted" records an erratum.
    relation : {"==", "<", "<=", ">", ">="}
        How `derived` stands to `printed`.
    scope : str, optional
        The family of states that is covered. By default it is the domain.
    note : str, optional
        A remark for the report. One that starts with "repaired" is listed with the errata.
    sharp : bool, default False
        Also claim that the next order fails.

    Returns
    -------
    Claim

    Examples
    --------
    >>> x = sp.Symbol("x")
    >>> spin = gs.GibbsManifold(["Z"], lagrange=[x])
    >>> gs.claim("1", spin.expectations[0], -sp.tanh(x))
    1: proved
    >>> assert gs.claim("2", spin.expectations[0], -x, order=(x, 3), note="Curie's law")
    """

    def __call__(
        self,
        label: str,
        derived: "Side | None",
        printed: "Side | Equation",
        domain: Intervals | None = None,
        order: tuple[sp.Symbol, int] | sp.Order | None = None,
        expect: str = "proved",
        *,
        relation: str = "==",
        scope: str = "",
        note: str = "",
        sharp: bool = False,
    ) -> Claim:
        expected, order = _expected(expect, _OF_A_FORMULA), as_order(order)
        if sharp and order is None:
            raise GibbsymError("`sharp` needs an order")

        def step(left: "Side | None", right: Side, relation: str, source: str) -> FormulaClaim:
            # A system's operators are judged as they are, since their matrices may be out of reach.
            pairs = operator_pairs(left, right) or []
            has_system = any(isinstance(side, Operator) for pair in pairs for side in pair)
            derived, printed = map(_coefficients if has_system else as_side, (left, right))
            sides = sp.Tuple(*entries_of(derived), *entries_of(printed))
            is_abstract = any(map(is_trace, sides.atoms(AppliedUndef)))
            is_general = is_abstract or any(map(holds_operators, sides))
            return FormulaClaim(
                label=label,
                expect=expected,
                note=note,
                scope=scope or (EVERY_DIMENSION if is_general else _ranges_in_words(sides, domain)),
                derived=derived,
                printed=printed,
                domain=domain,
                relation=relation,
                order=order,
                source=source,
                is_legible=not (is_abstract or has_system or isinstance(right, Level)),
                operators=(left, right) if has_system else None,
            )

        if isinstance(printed, Equation):
            steps = [step(*parts) for parts in _steps(derived, printed, relation, bool(order))]
            chain = ChainClaim(
                label=label, expect=expected, note=note, scope=steps[0].scope, steps=steps
            )
            # That a chain fails says nothing about each of its steps.
            lines: Sequence[Claim] = steps if expected is ClaimStatus.PROVED else [chain]
            for line in lines:
                _stated(line)
            return chain
        stated = _stated(step(derived, printed, relation, ""))
        if sharp and order:
            _stated(
                replace(
                    stated,
                    order=(order[0], order[1] + 1),
                    expect=ClaimStatus.REFUTED,
                    is_next_order=True,
                    note="the order cannot be raised",
                )
            )
        return stated

    def figure(
        self,
        label: str,
        key: str,
        value: ExprLike,
        printed: str | None = None,
        expect: str = "reproduced",
        *,
        note: str = "",
        reading: str = "",
    ) -> FigureClaim:
        """State that a constant rounds to a printed figure.

        Parameters
        ----------
        label : str
            The equation or table that holds the figure.
        key : str
            The number's name, in the JSON and among the report's macros.
        value : expression
            A constant, which is worked out to any number of digits.
        printed : str, optional
            A decimal such as "0.678", an exact fraction such as "1/4", or an order of magnitude
            such as "1e-56". Without it the number is only listed.
        expect : {"reproduced", "refuted", "undecided"}
            How it should end.
        note : str, optional
            The quantity, in words. By default it is the key.
        reading : str, optional
            Which formula was used, if several may be meant by one label, note and figure.

        Examples
        --------
        >>> gs.claim.figure("3", "entropy", sp.log(2), "0.693")
        3: reproduced (correct rounding)
        """
        if printed is None:
            expected = ClaimStatus.DEFINED
        elif isinstance(printed, str):
            exact(printed)  # refuses what is no numeral
            expected = _expected(expect, _OF_A_FIGURE)
        else:
            raise GibbsymError(
                "give the printed figure as a string, so that its last place is known"
            )
        if not isinstance(number := exact(value), sp.Expr) or number.is_Matrix:
            raise GibbsymError(f"the value of {key} must be one number")
        return _stated(
            FigureClaim(
                label=label,
                expect=expected,
                note=note,
                scope="a number",
                key=key,
                value=number,
                printed=printed,
                reading=reading,
            )
        )

    def sampled(
        self,
        label: str,
        derived: ArrayLike,
        printed: ArrayLike,
        tolerance: float,
        *,
        scope: str,
        note: str = "",
    ) -> SampledClaim:
        """State that numbers agree on some instances, which supports a statement and no more.

        Parameters
        ----------
        label, note : str
            As for `claim`.
        derived, printed : array_like
            Numbers, whose shapes broadcast.
        tolerance : float
            The largest difference allowed, relative to the largest printed number.
        scope : str
            Which instances these are.

        Examples
        --------
        >>> gs.claim.sampled("4", [1, 2], [1, 2.001], 1e-3, scope="two states").status
        'supported'
        """
        try:
            left, right = np.broadcast_arrays(np.asarray(derived), np.asarray(printed))
            stated = SampledClaim(
                label=label,
                expect=ClaimStatus.SUPPORTED,
                note=note,
                scope=scope,
                derived=left,
                printed=right,
                tolerance=float(tolerance),
            )
            _ = stated.error
        except (TypeError, ValueError):
            raise GibbsymError(
                "a sampled claim needs two arrays of numbers of one shape, and a tolerance"
            ) from None
        return _stated(stated)

    def defined(self, label: str, by: Callable[..., object] | property, note: str) -> Claim:
        """Record a definition.

        Parameters
        ----------
        label, note : str
            As for `claim`.
        by : function, class or property
            What implements it.

        Examples
        --------
        >>> gs.claim.defined("A3", gs.relative_entropy, "the relative entropy").scope
        'relative_entropy'
        """
        return _stated(Claim(label=label, expect=ClaimStatus.DEFINED, note=note, scope=_name(by)))

    def cited(self, label: str, note: str) -> Claim:
        """Record a theorem that is taken from elsewhere, and not checked.

        Parameters
        ----------
        label, note : str
            As for `claim`.

        Examples
        --------
        >>> gs.claim.cited("9", "the quantum Stein lemma")
        9: cited
        """
        return _stated(Claim(label=label, expect=ClaimStatus.CITED, note=note, scope="not checked"))

    def plot(
        self,
        label: str,
        curves: Mapping[str, ExprLike],
        symbol: sp.Symbol,
        span: tuple[float, float],
        caption: str,
        logarithmic: bool = False,
    ) -> None:
        """Add a figure to the LaTeX report.

        Parameters
        ----------
        label : str
            The equation that it belongs to.
        curves, symbol, span, logarithmic
            As for `plot.curves`.
        caption : str
            Text below the figure.
        """
        _stated(Plot(label, curves, symbol, span, caption, logarithmic))


def _name(implementation: object) -> str:
    if isinstance(implementation, property):
        return _name(implementation.fget)
    if isinstance(implementation, cached_property | partial):
        return _name(implementation.func)
    if (name := getattr(implementation, "__qualname__", None)) is None:
        raise GibbsymError(f"expected a function, a class or a property, got {implementation!r}")
    return name


claim = _Claims()
