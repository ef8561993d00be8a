"""A quadratic Hamiltonian of bosons in its quadratures: H = ½ rᵀAr + bᵀr + a constant."""

from typing import NamedTuple

import sympy as sp

from gibbsym.gibbs.spectrum.quadratic_form import Fields
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import multiply, summed

_SHARES = ((1, sp.I), (1, -sp.I))  # of x and p, in √2 a and in √2 a†


class InQuadratures(NamedTuple):
    """The nonzero entries of the matrix A, and of the column b as one more column of it."""

    size: int
    entries: dict[tuple[int, int], sp.Expr]

    @classmethod
    def of(cls, hamiltonian: Operator) -> "InQuadratures":
        """Put Ψ = Cr into ½ Ψ†MΨ + v†Ψ, so that A = C†MC and b = C†v."""
        form, terms = Fields(hamiltonian.space).form(hamiltonian), []

        def rows(i: int) -> list[tuple[int, sp.Expr]]:
            return [(i - i % 2 + n, share / sp.sqrt(2)) for n, share in enumerate(_SHARES[i % 2])]

        for (_, i, j), c in form.matrix.items():  # a row of C† is that of C for the partner
            terms += [((m, n), multiply(u * v, c)) for m, u in rows(i ^ 1) for n, v in rows(j)]
        for i, c in form.linear.items():
            terms += [((m, form.size), multiply(u, c)) for m, u in rows(i ^ 1)]
        real = ((place, real_and_imaginary(c)[0]) for place, c in summed(terms).items())
        return cls(form.size, summed(real))
