"""Covariance matrices in closed form.

Each coth(βω/2), and each radical such as a frequency, stays a symbol until the end. So a result is
written in those, and no root is moved out of a denominator.
"""

import itertools
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import sympy as sp

from gibbsym.aliases import Array
from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.density.in_closed_form import FUNCTIONS, STEPS
from gibbsym.gibbs.density.kernels import Functions
from gibbsym.gibbs.gaussian.covariance import Covariance, Moments, inverse, symplectic_form
from gibbsym.gibbs.gaussian.quadratures import InQuadratures
from gibbsym.gibbs.spectrum.eigenvalues import spectral_projectors, square_root
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.core.stand_ins import StandIns
from gibbsym.symbolic.core.traversal import nodes, size
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.coefficients import is_nonzero

_NO_FORM = "the symplectic eigenvalues have no closed form; take numbers from t.at(...).state"
MAX_RADICAND = 300  # operations; SymPy takes long over the root of more


class ExactSymplectic:
    """Symplectic eigenvalues as radicals, and their projectors as matrices of expressions."""

    def __init__(self, values: Array, projectors: Array, counts: Array) -> None:
        self.values, self.projectors, self.counts = values, projectors, counts

    def combined(self, weights: Array) -> Array:
        """Return Σ wₖQₖ."""
        return np.tensordot(weights, self.projectors, 1)

    def traces(self, x: Array, y: Array) -> Array:
        """Return tr QₖXQₗY, for all k and l."""
        return np.tensordot(self.projectors @ x, self.projectors @ y, ([1, 2], [2, 1]))


class ClosedForms:
    """The arithmetic of exact covariance matrices, on one domain."""

    functions = Functions(*(np.frompyfunc(f, 1, 1) for f in FUNCTIONS[:2]))

    def __init__(self, domain: Domain) -> None:
        self._domain, self._stand_ins = domain, StandIns()
        self._tidy = Tidier(domain, steps=STEPS)
        self._radicands: dict[sp.Expr, sp.Expr] = {}  # the first form in which each was met

    def log(self, x: Array) -> Array:
        """Return ln x."""
        return np.frompyfunc(sp.log, 1, 1)(x)

    def root(self, x: Array) -> Array:
        """Return √x, with squares taken out unless x is long."""

        def of(value: sp.Expr) -> sp.Expr:
            if size(value := self._tidy(value)) > MAX_RADICAND:
                return sp.Pow(value, sp.S.Half, evaluate=False)
            return square_root(value, self._tidy)

        return np.frompyfunc(of, 1, 1)(x)

    def at_least_one(self, x: Array) -> Array:
        """Return max(1, x), which stays open unless the sign of x² − 1 is proved."""

        def larger(value: sp.Expr) -> sp.Expr:
            excess = self._tidy(value**-2) - 1
            sign = sign_on(excess, self._tidy.domain) or sign_on(
                self.restored(excess), self._domain
            )
            return sp.Max(1, value, evaluate=False) if sign is None else value ** int(sign < 0)

        return np.frompyfunc(larger, 1, 1)(x)

    def number(self, value: sp.Expr) -> Array:
        """An exact number stays as it is."""
        return value

    def tidied(self, value: Array) -> Array:
        """Shorten an expression, or each entry of an array."""
        return np.frompyfunc(cache(lambda x: self._tidy(sp.S(x))), 1, 1)(value)

    def projectors(self, matrix: Array) -> dict[sp.Expr, Array]:
        """Return the projector on each eigenvalue."""
        try:
            found = spectral_projectors(self.tidied(matrix), self._tidy)
        except NoClosedFormError:
            raise NoClosedFormError(_NO_FORM) from None
        # A projector divides by gaps, which a relation among the radicals must not make 0.
        gaps = (self.restored(a - b) for a, b in itertools.combinations(found, 2))
        if not all(is_nonzero(gap, self._domain, tries=None) for gap in gaps):
            raise NoClosedFormError(_NO_FORM)
        return found

    def symplectic(self, matrix: Array) -> ExactSymplectic:
        """Decompose a positive symmetric matrix."""
        turned = matrix @ symplectic_form(len(matrix))
        found = self.projectors(-turned @ turned)
        values, projectors = self.root(np.array(list(found), object)), np.array([*found.values()])
        return ExactSymplectic(values, projectors, self.tidied(projectors.trace(0, 1, 2) / 2))

    def eigenvalues(self, matrix: Array) -> tuple[Array, Array]:
        """Return the distinct eigenvalues, and half the count of each."""
        found = self.projectors(matrix)
        halves = np.array([own.trace() / 2 for own in found.values()])
        return np.array(list(found), object), self.tidied(halves)

    def restored(self, value: Array) -> Array:
        """Put each coth and radical back in place of its symbol."""
        return np.frompyfunc(self._stand_ins.restored, 1, 1)(value)

    def thermal(
        self, hamiltonian: InQuadratures, beta: sp.Expr, parameters: Sequence[sp.Symbol]
    ) -> Covariance:
        """Return the thermal state, in which V = coth(βω/2) ωA⁻¹ on each normal mode."""
        whole = np.full((hamiltonian.size, hamiltonian.size + 1), sp.S.Zero)
        for place, value in hamiltonian.entries.items():
            whole[place] = value
        matrix, push = whole[:, :-1], whole[:, -1:]
        modes = self.symplectic(matrix)
        coths = np.array([sp.coth(self._tidy(beta * w / 2)) for w in modes.values], object)
        flexibility = self.tidied(inverse(matrix, modes))
        shares = self.tidied(flexibility @ modes.projectors * modes.values[:, None, None])
        moments = Moments(np.tensordot(coths, shares, 1), self.tidied(-flexibility @ push))
        held = np.frompyfunc(cache(partial(self._held, coths=set(coths))), 1, 1)
        slope = np.frompyfunc(derivative, 2, 1)
        every = [moments, *(Moments(*(slope(own, x) for own in moments)) for x in parameters)]
        moments, *slopes = (Moments(*map(held, own)) for own in every)
        # The normal modes of H are those of the state.
        known = ExactSymplectic(held(coths), held(modes.projectors.mT), modes.counts)
        ranges = dict.fromkeys(self._stand_ins.symbols.values(), (0, sp.oo))
        ranges |= self._tidy.domain.intervals | dict.fromkeys(known.values, (1, sp.oo))
        self._tidy = Tidier(Domain(ranges), steps=STEPS)
        return Covariance(moments, slopes, self, known)

    def _held(self, entry: sp.Expr, coths: set[sp.Expr]) -> sp.Expr:
        """Write an entry in the symbols. A derivative of coth holds 1/sinh², which is coth² − 1."""
        held = self._stand_ins.held
        parts: dict[sp.Expr, sp.Expr] = {}
        for coth in coths:
            sign, call = coth.as_coeff_Mul()  # SymPy may have taken a sign out of the argument
            parts |= {call: sign * held(coth), sp.sinh(*call.args) ** -2: held(coth) ** 2 - 1}
        for node in nodes([entry]):
            if node.is_Pow and not node.base.is_Atom and (2 * node.exp).is_odd:
                root = held(sp.sqrt(self._radicands.setdefault(node.base.expand(), node.base)))
                parts |= {node: root ** (2 * node.exp), node.base: root**2}
        return entry.xreplace(parts)
