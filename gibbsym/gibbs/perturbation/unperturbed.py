"""H₀ in its eigenbasis: groups of finite sites that it couples, and normal modes of the bosons."""

from collections.abc import Sequence
from functools import reduce

import sympy as sp

from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.gibbs.numeric.sector import NO_STATE, Sector
from gibbsym.gibbs.perturbation.eigenbasis import (
    Eigenbasis,
    Matrix,
    collected,
    eigenbasis,
    is_null,
    require_null,
)
from gibbsym.gibbs.perturbation.transitions import Part, Transitions, Words, scaled
from gibbsym.gibbs.spectrum.pauli import connected
from gibbsym.gibbs.spectrum.quadratic_form import Fields, QuadraticForm
from gibbsym.gibbs.structure.bands import dynamical
from gibbsym.gibbs.structure.quadratic_trace import displacement, require_stable
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import UNBOUNDED, Space
from gibbsym.symbolic.operators.words import Units, Word, bits

MAX_STATES = 1024  # of the finite sites that H₀ couples


class Unperturbed:
    """Diagonalises H₀, and writes any operator in the transitions between its levels."""

    def __init__(self, hamiltonian: Operator, sector: Sector, field: Tidier) -> None:
        self._space, self._field = hamiltonian.space, field
        self._bosons = [site for site, size in enumerate(self._space.dims) if size == UNBOUNDED]
        self._groups = self._coupled_sites(hamiltonian, is_one_group=bool(sector))
        self._bases = [self._basis(hamiltonian, group, sector) for group in self._groups]
        frequencies, self._ladders = self._normal_modes(self._part_on(hamiltonian, self._bosons))
        parts = [Part(basis.values) for basis in self._bases]
        self.algebra = Transitions(parts + [Part([w], is_mode=True) for w in frequencies], field)
        self._factors: dict[tuple[int, Word], Words] = {}
        #: The energy of the state in which each part has its first level, and no mode is excited.
        self.offset = self._checked_offset(hamiltonian)

    def _coupled_sites(self, hamiltonian: Operator, is_one_group: bool) -> list[list[int]]:
        bosons = sum(1 << site for site in self._bosons)
        finite = (1 << len(self._space.dims)) - 1 - bosons
        links = [sum(1 << site for site in word.sites) for word in hamiltonian.terms]
        degrees = (
            sum(i + j for site, i, j in word.units if site in self._bosons)
            for word in hamiltonian.terms
        )
        if max(degrees, default=0) > 2 or any(x & bosons and x & finite for x in links):
            raise NoClosedFormError(
                "bosons without a cutoff must be quadratic, and on their own; multiply their other "
                "terms by the coupling, or give them a cutoff"
            )
        links += [finite] if is_one_group else [1 << site for site in bits(finite)]
        return [list(bits(group)) for group in connected(x for x in links if x & finite)]

    def _subspace(self, sites: Sequence[int]) -> Space:
        return Space(tuple(self._space.sites[site] for site in sites))

    def _part_on(self, op: Operator, sites: Sequence[int]) -> Operator:
        """Return the terms that act on these sites, as an operator on them alone."""
        places = {site: n for n, site in enumerate(sites)}
        own = {w.moved(places): c for w, c in op.terms.items() if places.keys() & w.sites}
        return Operator(self._subspace(sites), own)

    def _matrix(self, op: Operator) -> Matrix:
        return collected((place, self._field.convert(x)) for place, x in op.entries().items())

    def _basis(self, hamiltonian: Operator, group: list[int], sector: Sector) -> Eigenbasis:
        own, field = self._part_on(hamiltonian, group), self._field
        own.space.require(MAX_STATES, "a series in a coupling, for sites that are coupled at 0,")
        basis = eigenbasis({}, own.space.dimension, field)
        for charge, value in sector:
            basis = basis.refined(self._matrix(charge), field)
            distances = (x - field.convert(value) for x in basis.values)
            basis = basis.selected([n for n, x in enumerate(distances) if is_null(x, field)])
            if not basis.values:
                raise GibbsymError(NO_STATE)
        return basis.refined(self._matrix(own), field)

    def _normal_modes(self, quadratic: Operator) -> tuple[list[Frac], list[Words]]:
        """Return each ω, and each of Ψ = (a₀, a₀†, a₁, …) in the ladder operators of the modes.

        Let u and v be the right and left eigenvector of σM for a positive ω. Then b = v·Ψ lowers
        the energy by ω, and Ψ†σu raises it, and their commutator is 1. So they serve as b and b†.
        """
        if not self._bosons:
            return [], []
        form, field = Fields(quadratic.space).form(quadratic), self._field
        require_stable(form, field.domain)
        entries = dynamical(form, is_halved=False).matrix.items()
        matrix = collected(((i, j), field.convert(c)) for (_, i, j), c in entries)
        basis = eigenbasis(matrix, form.size, field)
        basis = basis.selected(self._lowering(basis, form))
        first = len(self._groups)
        terms: list[list[tuple[Units, Frac]]]
        terms = [[((), field.convert(shift))] for shift in displacement(form)]
        for (i, mode), u in basis.right.items():
            terms[i].append((((first + mode, 0, 1),), u))
        for (mode, j), v in basis.left.items():  # [b, Ψᵢ] is the share of b† in Ψᵢ
            terms[j ^ 1].append((((first + mode, 1, 0),), -v if j % 2 else v))
        return basis.values, list(map(collected, terms))

    def _lowering(self, basis: Eigenbasis, form: QuadraticForm) -> list[int]:
        """Choose the positive one of each pair ±ω. Without pairing, it belongs to the a alone."""
        chosen = []
        for n, value in enumerate(basis.values):
            kinds = {i % 2 for i, mode in basis.right if mode == n}
            is_positive = kinds == {0} if len(kinds) == 1 else self._is_positive(value)
            chosen += [n] * is_positive
        if 2 * len(chosen) != form.size:
            raise NoClosedFormError("the normal modes could not be paired")
        return chosen

    def _is_positive(self, frequency: Frac) -> bool:
        """A square root is positive wherever the bosons are stable."""
        shown = self._field.express(frequency)
        roots = [
            x for x in sp.Mul.make_args(shown) if x.is_Pow and x.exp.is_Rational and x.exp.q > 1
        ]
        sign = sign_on(shown / sp.Mul(*roots), self._field.domain)
        if not sign:
            raise GibbsymError(f"the frequency {shown} may have either sign; give it a domain")
        return sign > 0

    def _factor(self, part: int, word: Word) -> Words:
        """Convert a word on one group of sites, or with part = −1 on the bosons."""
        if (part, word) not in self._factors:
            if part < 0:
                fields = [n for s, i, j in word.units for n in [2 * s + 1] * i + [2 * s] * j]
                found = self._product([self._ladders[n] for n in fields])
            else:
                local = Operator(self._subspace(self._groups[part]), {word: sp.S.One})
                matrix = self._bases[part].transformed(self._matrix(local))
                found = self.algebra.on_part(part, matrix)
            self._factors[part, word] = found
        return self._factors[part, word]

    def _product(self, factors: list[Words]) -> Words:
        return reduce(lambda a, b: self.algebra.products([(a, b)]), factors or [self.algebra.one])

    def words(self, op: Operator) -> Words:
        """Return an operator as a sum of transitions. In a sector, that is its block there."""
        terms: list[tuple[Units, Frac]] = []
        for word, coefficient in op.terms.items():
            factors = []
            for part, sites in [*enumerate(self._groups), (-1, self._bosons)]:
                local = word.moved({site: n for n, site in enumerate(sites)})
                factors += [self._factor(part, local)] if local.sites else []
            terms += scaled(self._product(factors), self._field.convert(coefficient)).items()
        return collected(terms)

    def _checked_offset(self, hamiltonian: Operator) -> Frac:
        """In its own eigenbasis, H₀ must be a constant plus Σ (Eᵢ − E₀)|i⟩⟨i| + Σ ω b†b."""
        expected = [
            (((n, i, i),), -part.energies[0] if part.is_mode else part.gap(0, i))
            for n, part in enumerate(self.algebra.parts)
            for i in ([1] if part.is_mode else range(1, len(part.energies)))
        ]
        remainder = collected([*self.words(hamiltonian).items(), *expected])
        offset = remainder.pop((), self._field.lift(0))
        require_null(remainder.values(), self._field, "the diagonal form of H₀")
        return offset
