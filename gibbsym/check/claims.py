"""The lines of a derivation file. Each is checked when its result is first read."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError
from gibbsym.evaluate.lambdify import lambdify
from gibbsym.exact.domain import Domain
from gibbsym.exact.numbers import exact
from gibbsym.exact.trees import entries_of, symbols_of
from gibbsym.operators.abstract import is_trace
from gibbsym.proof.verdict import Verdict
from gibbsym.proof.verify import as_order, as_side, verify
from gibbsym.tex import names
from gibbsym.tex.read.manuscript import Equation
from gibbsym.tex.write.display import verdict_math

VERDICTS = ("proved", "refuted", "supported", "undecided")
_collected: ContextVar[list[Any] | None] = ContextVar("claims", default=None)


@dataclass(repr=False, kw_only=True)
class Entry:
    """A definition or a citation, and the base of everything that is checked.

    An entry is true if it ends as it expects, so `assert gs.claim(...)` is a test.
    """

    label: str
    expect: str
    note: str = ""
    scope: str = ""

    @property
    def status(self) -> str:
        return self.expect

    @property
    def detail(self) -> str:
        return ""

    def __bool__(self) -> bool:
        return self.status == self.expect

    def __repr__(self) -> str:
        surprise = "" if self else f", but expected {self.expect}"
        return f"{self.label}: {self.status}{surprise}" + (
            f" ({self.detail})" if self.detail else ""
        )

    def _repr_latex_(self) -> str:
        return verdict_math(f"{self.label}: {self.status}", None, self.detail)


@dataclass(repr=False, kw_only=True)
class Claim(Entry):
    derived: Any
    printed: Any
    domain: Intervals | None = None
    relation: str = "=="
    order: tuple[sp.Symbol, int] | None = None
    source: str = ""  # file and line of a formula that was read from a manuscript
    of_levels: bool = False  # the sides are bases, which mean nothing to a reader
    sharpness: bool = False  # the refutation of one more order, which is no erratum

    @cached_property
    def verdict(self) -> Verdict:
        return verify(
            self.derived, self.printed, self.domain, relation=self.relation, order=self.order
        )

    @property
    def status(self) -> str:
        return self.verdict.status

    @property
    def detail(self) -> str:
        found = repr(self.verdict).removeprefix(self.status).lstrip(": ")
        read = f"{self.source}, read as {self.printed}" if self.source and not self else ""
        return "; ".join(filter(None, [read, found]))


@dataclass(repr=False, kw_only=True)
class Sampled(Entry):
    """Agreement of numbers on some instances, which can support a statement and no more."""

    derived: Any
    printed: Any
    tolerance: float

    @cached_property
    def error(self) -> float:
        derived, printed = np.broadcast_arrays(self.derived, self.printed)
        return float(abs(derived - printed).max() / abs(printed).max())

    @property
    def status(self) -> str:
        return "supported" if self.error <= self.tolerance else "undecided"

    @property
    def detail(self) -> str:
        return f"relative difference {self.error:.0e}, allowed {self.tolerance:.0e}"


@dataclass(repr=False, kw_only=True)
class Figure(Entry):
    """A number, beside the figure printed for it. Several may be readings of one figure."""

    key: str
    value: sp.Expr
    printed: str | None
    reading: str = ""
    _decimals: dict[int, str] = field(default_factory=dict, init=False)

    def decimal(self, digits: int) -> str:
        if digits not in self._decimals:
            value = lambdify((), self.value, digits + 10)()
            self._decimals[digits] = mpmath.nstr(
                value, digits, strip_zeros=False, min_fixed=-5, max_fixed=max(digits, 6)
            ).rstrip(".")
        return self._decimals[digits]

    @cached_property
    def detail(self) -> str:
        if self.printed is None:
            return "not printed"
        if "/" in self.printed:
            return "exact" if verify(self.value, self.printed) else "not equal"
        value, printed = Decimal(self.decimal(60)), Decimal(self.printed)
        if re.fullmatch(r"1e[+-]?\d+", self.printed):
            near = value > 0 and abs(value.log10() - printed.log10()) <= Decimal("0.5")
            return "order of magnitude" if near else "not the order of magnitude"
        unit = Decimal(1).scaleb(int(printed.as_tuple().exponent))
        return (
            "correct rounding" if abs(value - printed) <= unit / 2 else "not the correct rounding"
        )

    @property
    def status(self) -> str:
        if self.printed is None:
            return "defined"
        return "refuted" if self.detail.startswith("not") else "reproduced"


@dataclass(repr=False, kw_only=True)
class Chain(Entry):
    """The steps of a = b = c, as one assertion."""

    steps: list[Claim]

    @property
    def _decisive(self) -> Claim:
        return next((step for step in self.steps if step.status != "proved"), self.steps[-1])

    @property
    def status(self) -> str:
        return self._decisive.status

    @property
    def detail(self) -> str:
        return self._decisive.detail


@dataclass
class Plot:
    """Curves for the report, as functions of one symbol."""

    label: str
    curves: dict[str, sp.Expr]
    symbol: sp.Symbol
    span: tuple[float, float]
    caption: str
    logarithmic: bool = False


@contextmanager
def collecting() -> Iterator[list[Any]]:
    """Gather the claims that are stated inside the block."""
    found: list[Any] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def _state(entry: Any) -> Any:
    if (found := _collected.get()) is not None:
        found.append(entry)
    return entry


def _scope(derived: Any, printed: Any, domain: Intervals | None) -> str:
    entries = sp.Tuple(*entries_of(derived), *entries_of(printed))
    if any(map(is_trace, entries.atoms(AppliedUndef))):
        return "every dimension"
    ranges = Domain(domain)
    bounds = [
        (x, ranges.intervals.get(x) or (None if x.is_integer else ranges.range(x)))
        for x in symbols_of(entries)
    ]
    free = [str(x) for x, r in bounds if r in (None, (-sp.oo, sp.oo))]
    parts = [
        f"{x} > {r[0]}" if r[1] is sp.oo else f"{r[0]} < {x} < {r[1]}"
        for x, r in bounds
        if r and str(x) not in free
    ]
    scope = ", ".join(parts + [f"any {', '.join(free)}"] * bool(free)) or "no free symbols"
    return names.spelt_out(scope)


class _Claims:
    def __call__(
        self,
        label: str,
        derived: Any,
        printed: Any,
        domain: Intervals | None = None,
        order: Any = None,
        expect: str = "proved",
        *,
        relation: str = "==",
        scope: str = "",
        note: str = "",
        sharp: bool = False,
    ) -> Entry:
        """State that what was derived equals the formula as printed. See `verify`.

        `printed` may be an equation of a `Manuscript`; a chain is then checked step by step, and
        `derived` may be None. `sharp` adds the claim that the next order fails. `scope` names the
        family of states, and is by default the domain.
        """
        if expect not in VERDICTS:
            raise GibbsymError(f"a claim expects one of {VERDICTS}, got {expect!r}")
        order = as_order(order)
        if sharp and order is None:
            raise GibbsymError("`sharp` needs an order")

        def line(a: Any, b: Any, relation: str = relation, source: str = "") -> Claim:
            of_levels, a, b = hasattr(b, "observables"), as_side(a), as_side(b)
            return Claim(
                label=label, expect=expect, note=note, scope=scope or _scope(a, b, domain),
                derived=a, printed=b, domain=domain, relation=relation, order=order, source=source,
                of_levels=of_levels,
            )  # fmt: skip

        if isinstance(printed, Equation):
            steps = [
                line(a, b.value, b.relation or relation, b.place)
                for a, b in _steps(derived, printed, order is not None)
            ]
            chain = Chain(label=label, expect=expect, note=note, scope=steps[0].scope, steps=steps)
            for part in steps if expect == "proved" else [chain]:
                _state(part)
            return chain
        entry = _state(line(derived, printed))
        if sharp:
            further, why = (order[0], order[1] + 1), "the order cannot be raised"
            _state(replace(entry, order=further, expect="refuted", sharpness=True, note=why))
        return entry

    def figure(
        self,
        label: str,
        key: str,
        value: Any,
        printed: str | None = None,
        expect: str = "reproduced",
        *,
        note: str = "",
        reading: str = "",
    ) -> Figure:
        """State that a constant rounds to a printed figure, such as "0.678", "1/4" or "1e-56"."""
        if printed is not None and not isinstance(printed, str):
            raise GibbsymError(
                "give the printed figure as a string, so that its last place is known"
            )
        exact(printed or 0)
        expected = "defined" if printed is None else expect
        return _state(
            Figure(
                label=label,
                expect=expected,
                key=key,
                value=exact(value),
                printed=printed,
                note=note,
                reading=reading,
                scope="a number",
            )
        )

    def sampled(
        self,
        label: str,
        derived: Any,
        printed: Any,
        tolerance: float,
        *,
        scope: str,
        note: str = "",
    ) -> Sampled:
        """State that two arrays of numbers agree, relative to the largest printed one."""
        return _state(
            Sampled(
                label=label,
                expect="supported",
                derived=derived,
                printed=printed,
                tolerance=tolerance,
                scope=scope,
                note=note,
            )
        )

    def defined(self, label: str, by: Any, note: str) -> Entry:
        """Record a definition, with the public function or class that implements it."""
        target = getattr(by, "fget", None) or getattr(by, "func", None) or by
        return _state(Entry(label=label, expect="defined", note=note, scope=target.__qualname__))

    def cited(self, label: str, note: str) -> Entry:
        """Record a theorem that is taken from elsewhere and not checked."""
        return _state(Entry(label=label, expect="cited", note=note, scope="not checked"))

    def plot(
        self,
        label: str,
        curves: dict[str, Any],
        symbol: sp.Symbol,
        span: tuple[float, float],
        caption: str,
        logarithmic: bool = False,
    ) -> None:
        """Add a figure to the LaTeX report. The keys of `curves` are math for the legend."""
        _state(Plot(label, curves, symbol, span, caption, logarithmic))


def _steps(derived: Any, equation: Equation, to_order: bool) -> list[tuple[Any, Any]]:
    sides = equation.sides(derived is not None, to_order)
    steps = [(a.value, b) for a, b in itertools.pairwise(sides)]
    if derived is None and not steps:
        raise GibbsymError(f"{sides[0].place}: there is one formula and nothing to compare it with")
    return steps if derived is None else [(derived, sides[0]), *steps]


claim = _Claims()
