"""`Verdict`, the result of `verify`, with its four statuses and ways to combine verdicts."""

from dataclasses import dataclass, field, replace

import sympy as sp

from gibbsym.choice import Choice
from gibbsym.symbolic.latex.write.jupyter import verdict_math


class Status(Choice):
    """The four verdicts, from the worst to the best. Each equals its name as a string.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.verify(1, 2).status == gs.Status.REFUTED == "refuted"
    True
    """

    #: Ball arithmetic certifies a counterexample.
    REFUTED = "refuted"
    #: Nothing is known, for the reason given.
    UNDECIDED = "undecided"
    #: The sides agree at some points, and no more is known.
    SUPPORTED = "supported"
    #: An exact argument shows that the statement holds wherever its sides have a value.
    PROVED = "proved"


@dataclass(frozen=True)
class Verdict:
    """The result of `verify`. It is true only if the statement is proved.

    Attributes
    ----------
    status : Status
        "proved", "refuted", "supported" or "undecided".
    reason : str
        Why it is not proved.
    counterexample : dict or None
        For a refutation, a point of the domain at which the statement fails.
    points, digits : int
        For a supported statement, at how many points the sides agree, and to how many digits.
    argument : list of str
        The steps of a proof or a refutation, as sentences.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> x = sp.Symbol("x")
    >>> verdict = gs.verify(sp.sqrt(x**2), x)
    >>> verdict.status, verdict.counterexample
    ('refuted', {x: -1})
    """

    status: Status
    reason: str = ""
    counterexample: dict[sp.Symbol, sp.Expr] | None = None
    points: int = 0
    digits: int = 0
    argument: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.status == Status.PROVED

    def __hash__(self) -> int:
        return hash((self.status, self.reason))

    def __repr__(self) -> str:
        place = place_of(self.counterexample or {})
        return f"{self.status}{place}" + (f": {self.reason}" if self.reason else "")

    def _repr_latex_(self) -> str:
        return verdict_math(self.status, self.counterexample, self.reason)


def place_of(point: dict[sp.Symbol, sp.Expr]) -> str:
    """Return " at x = 1, y = 2", or nothing for a point without symbols."""
    return " at " + ", ".join(f"{x} = {value}" for x, value in point.items()) if point else ""


def located(verdict: Verdict, where: str) -> Verdict:
    """Prefix the reason and steps of a verdict with `where`, such as "in the real part".

    A proved verdict is returned as it is.
    """
    steps = [f"{where[0].upper()}{where[1:]}, {s[0].lower()}{s[1:]}" for s in verdict.argument]
    return (
        verdict
        if verdict
        else replace(verdict, reason=f"{where}, {verdict.reason}", argument=steps)
    )


def worst(verdicts: list[Verdict]) -> Verdict:
    """Combine the verdicts on the parts of a statement into the worst of them.

    If all are proved, the result has the steps of them all.
    """
    found = min(
        verdicts, key=lambda v: list(Status).index(v.status), default=Verdict(Status.PROVED)
    )
    if not found:
        return found
    return replace(found, argument=list(dict.fromkeys(s for v in verdicts for s in v.argument)))
