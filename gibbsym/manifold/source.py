"""What `lambdify` evaluates in place of a manifold's printed closed forms."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import sympy as sp

from gibbsym.exact.trees import entries_of
from gibbsym.solve.certified import certify
from gibbsym.solve.compiled.moments import Compiled
from gibbsym.solve.model import by_energies, numerical
from gibbsym.spectrum.closed import TracedForm

if TYPE_CHECKING:
    from gibbsym.manifold.manifold import GibbsManifold


class EnergySource:
    def __init__(self, manifold: "GibbsManifold") -> None:
        self.manifold, self.symbols = manifold, manifold.lagrange

    @cached_property
    def floats(self) -> Compiled:
        solved = cast(TracedForm, self.manifold.closed).factors
        return Compiled(
            self.manifold.model.product([by_energies(s) or numerical(s.factor) for s in solved])
        )

    def balls(self, point: list[sp.Expr], order: int, bits: int) -> list[Any]:
        manifold = self.manifold
        found = certify(
            lambda: manifold.ball_moments(point, order)[order],
            bits,
            lambda: entries_of(manifold.state(point)._moment(order)),
        )
        return list(found.flat)
