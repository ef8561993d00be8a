"""The records that `gs.claim` returns, with a class for each kind of claim.

A claim is checked lazily, when its status is first read.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cached_property

import mpmath
import numpy as np
import sympy as sp

from gibbsym.aliases import Array, ExprLike, Intervals
from gibbsym.choice import Choice
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.latex.write.jupyter import verdict_math
from gibbsym.symbolic.latex.write.printer import plain_text
from gibbsym.symbolic.numeric.lambdify import lambdify
from gibbsym.symbolic.proof.verdict import Verdict
from gibbsym.symbolic.proof.verify import verify

_GUARD_DIGITS = 10  # so that rounding the certified digits again changes none that is shown
_COMPARED_DIGITS = 60  # at the least; far more than anyone prints
# Numbers from 10⁻⁴ up to 10⁶, or up to as many places as are shown, need no exponent.
_MIN_FIXED, _MAX_FIXED = -5, 6


class ClaimStatus(Choice):
    """The outcome of checking a claim. Each member equals its name in lower case.

    The first four are those of a `Verdict`.

    Examples
    --------
    >>> status = gs.claim.figure("1", "pi", sp.pi, "3.14").status
    >>> status is gs.ClaimStatus.REPRODUCED, status == "reproduced"
    (True, True)
    """

    PROVED = "proved"
    REFUTED = "refuted"
    SUPPORTED = "supported"
    UNDECIDED = "undecided"
    REPRODUCED = "reproduced"  # a printed figure is right
    DEFINED = "defined"
    CITED = "cited"


class Agreement(StrEnum):
    """How a printed number compares with the computed one: exact, correctly rounded, and so on."""

    NOT_PRINTED = "not printed"
    EXACT = "exact"
    NOT_EQUAL = "not equal"
    ROUNDED = "correct rounding"
    MISROUNDED = "not the correct rounding"
    MAGNITUDE = "order of magnitude"
    OTHER_MAGNITUDE = "not the order of magnitude"
    UNDECIDED = "undecided"


_STATUS_OF_A_FIGURE = {
    Agreement.NOT_PRINTED: ClaimStatus.DEFINED,
    Agreement.EXACT: ClaimStatus.REPRODUCED,
    Agreement.ROUNDED: ClaimStatus.REPRODUCED,
    Agreement.MAGNITUDE: ClaimStatus.REPRODUCED,
    Agreement.NOT_EQUAL: ClaimStatus.REFUTED,
    Agreement.MISROUNDED: ClaimStatus.REFUTED,
    Agreement.OTHER_MAGNITUDE: ClaimStatus.REFUTED,
    Agreement.UNDECIDED: ClaimStatus.UNDECIDED,
}


@dataclass(repr=False, kw_only=True)
class Claim:
    """What `claim` returns. It is true if its status is the expected one, so it can be asserted.

    This class itself stands for a definition or a citation, which is not checked.

    Attributes
    ----------
    label, note, scope : str
        As they were given.
    expect : ClaimStatus
        The status that it should have.

    Examples
    --------
    >>> stated = gs.claim("1", sp.sqrt(4), 3)
    >>> stated.status, stated.expect, bool(stated)
    ('refuted', 'proved', False)
    """

    label: str
    expect: ClaimStatus
    note: str = ""
    scope: str = ""

    @property
    def status(self) -> ClaimStatus:
        """The outcome of checking the claim, such as "proved" or "refuted"."""
        return self.expect

    @property
    def detail(self) -> str:
        """The counterexample or the reason, in words."""
        return ""

    def __bool__(self) -> bool:
        return self.status is self.expect

    def __repr__(self) -> str:
        surprise = "" if self else f", but expected {self.expect}"
        detail = f" ({self.detail})" if self.detail else ""
        return f"{self.label}: {self.status}{surprise}{detail}"

    def _repr_latex_(self) -> str:
        return verdict_math(f"{self.label}: {self.status}", None, self.detail)


@dataclass(repr=False, kw_only=True)
class FormulaClaim(Claim):
    """A claim that a derived formula equals, or bounds, a printed one, as checked by `verify`."""

    derived: sp.Expr | sp.MatrixBase
    printed: sp.Expr | sp.MatrixBase
    domain: Intervals | None = None
    relation: str = "=="
    order: tuple[sp.Symbol, int] | None = None
    source: str = ""  # the file and line of a formula that was read from a manuscript
    is_legible: bool = True  # False if the sides are not fit to show, as with abstract traces
    is_next_order: bool = False  # added by `sharp`, and expected to fail, so it is no erratum
    #: The sides, if they are operators of a system. The formulas above are then their coefficients.
    operators: tuple[object, object] | None = None

    @cached_property
    def verdict(self) -> Verdict:
        """The result of `verify` on the two sides, with any counterexample."""
        lhs, rhs = self.operators or (self.derived, self.printed)
        return verify(lhs, rhs, self.domain, relation=self.relation, order=self.order)

    @property
    def status(self) -> ClaimStatus:
        return ClaimStatus(self.verdict.status)

    @property
    def detail(self) -> str:
        point = self.verdict.counterexample or {}
        place = ", ".join(f"{x} = {plain_text(value)}" for x, value in point.items())
        found = ": ".join(filter(None, [place and f"at {place}", self.verdict.reason]))
        if self or not self.source:
            return found
        return "; ".join(
            filter(None, [f"{self.source}, read as {plain_text(self.printed)}", found])
        )


@dataclass(repr=False, kw_only=True)
class ChainClaim(Claim):
    """A chain such as a = b = c as one claim. Its first unproved step decides its status."""

    steps: list[FormulaClaim]

    @property
    def _decisive(self) -> FormulaClaim:
        unproved = (step for step in self.steps if step.status is not ClaimStatus.PROVED)
        return next(unproved, self.steps[-1])

    @property
    def status(self) -> ClaimStatus:
        return self._decisive.status

    @property
    def detail(self) -> str:
        return self._decisive.detail


@dataclass(repr=False, kw_only=True)
class SampledClaim(Claim):
    """A claim that two arrays of numbers agree within a tolerance. It is support, not proof."""

    derived: Array
    printed: Array
    tolerance: float

    @cached_property
    def error(self) -> float:
        """The largest difference, relative to the largest printed number."""
        with np.errstate(invalid="ignore"):  # ∞ − ∞ is NaN, which meets no tolerance
            difference = float(np.max(abs(self.derived - self.printed)))
        scale = float(np.max(abs(self.printed)))
        if not scale:
            return np.inf if difference else 0.0
        return difference / scale

    @property
    def status(self) -> ClaimStatus:
        return ClaimStatus.SUPPORTED if self.error <= self.tolerance else ClaimStatus.UNDECIDED

    @property
    def detail(self) -> str:
        return f"relative difference {self.error:.0e}, allowed {self.tolerance:.0e}"


@dataclass(repr=False, kw_only=True)
class FigureClaim(Claim):
    """A claim that a computed constant matches a printed number (a "figure"), such as "0.693".

    If several formulas may be meant by one printed number, `reading` says which this one is. With
    `printed` as None, the value is only listed.
    """

    key: str
    value: sp.Expr
    printed: str | None
    reading: str = ""
    _decimals: dict[int, str] = field(default_factory=dict, init=False)

    def decimal(self, digits: int) -> str:
        """Return the computed value as a decimal string with `digits` significant digits."""
        if digits not in self._decimals:
            value = lambdify((), self.value, digits + _GUARD_DIGITS)()
            if mpmath.im(value) or not mpmath.isfinite(value):
                raise GibbsymError(f"{self.key} is not a finite real number")
            self._decimals[digits] = mpmath.nstr(
                mpmath.re(value),
                digits,
                strip_zeros=False,
                min_fixed=_MIN_FIXED,
                max_fixed=max(digits, _MAX_FIXED),
            ).rstrip(".")
        return self._decimals[digits]

    @cached_property
    def agreement(self) -> Agreement:
        """How the printed number compares with the computed value.

        A fraction must be exact, a power such as 1e-56 must be the nearest power of ten, and a
        decimal must be correctly rounded.
        """
        if self.printed is None:
            return Agreement.NOT_PRINTED
        if "/" in self.printed:
            status = ClaimStatus(verify(self.value, self.printed).status)
            known = {ClaimStatus.PROVED: Agreement.EXACT, ClaimStatus.REFUTED: Agreement.NOT_EQUAL}
            return known.get(status, Agreement.UNDECIDED)
        digits = max(_COMPARED_DIGITS, 2 * len(self.printed))
        value, printed = Decimal(self.decimal(digits)), Decimal(self.printed)
        if re.fullmatch(r"1e[+-]?\d+", self.printed):
            is_near = value > 0 and abs(value.log10() - printed.log10()) <= Decimal("0.5")
            return Agreement.MAGNITUDE if is_near else Agreement.OTHER_MAGNITUDE
        last_place = Decimal(1).scaleb(int(printed.as_tuple().exponent))
        return Agreement.ROUNDED if abs(value - printed) <= last_place / 2 else Agreement.MISROUNDED

    @property
    def status(self) -> ClaimStatus:
        return _STATUS_OF_A_FIGURE[self.agreement]

    @property
    def detail(self) -> str:
        return self.agreement.value


@dataclass
class Plot:
    """A plot that a derivation adds to its LaTeX report: labelled curves against one symbol."""

    label: str
    curves: Mapping[str, ExprLike]
    symbol: sp.Symbol
    span: tuple[float, float]
    caption: str
    logarithmic: bool = False
