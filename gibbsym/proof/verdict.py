"""What the checker concludes."""

from dataclasses import dataclass, field
from typing import Literal

import sympy as sp

from gibbsym.tex.write.display import verdict_math

Status = Literal["proved", "refuted", "supported", "undecided"]


@dataclass(frozen=True)
class Verdict:
    """`status` is one of four, and a verdict is true only if it is "proved".

    proved: an exact argument shows that both sides are real and the statement holds on the domain,
    except on a set without interior where a side is undefined.
    refuted: ball arithmetic certifies `counterexample`.
    supported: the sides agree to `digits` digits at `points` points, and no more is known.
    undecided: anything else, with its `reason`.
    """

    status: Status
    reason: str = ""
    counterexample: dict[sp.Symbol, sp.Expr] | None = field(default=None)
    points: int = 0
    digits: int = 0

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        place = ", ".join(f"{x} = {value}" for x, value in (self.counterexample or {}).items())
        return (
            self.status
            + (f" at {place}" if place else "")
            + (f": {self.reason}" if self.reason else "")
        )

    def _repr_latex_(self) -> str:
        return verdict_math(self.status, self.counterexample, self.reason)
