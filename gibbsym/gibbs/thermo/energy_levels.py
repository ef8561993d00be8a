"""The energies of a Hamiltonian with their degeneracies, and the total spin if it is conserved."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.gibbs.closed.energies import SolvedFactor, Spectrum, Unsolved, rough_value
from gibbsym.gibbs.numeric.family import snapped
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.gibbs.numeric.sector import NO_STATE, Sector, blocks_within
from gibbsym.gibbs.spectrum.factors import Factor
from gibbsym.gibbs.structure import symmetry
from gibbsym.symbolic.algebra.decide import is_zero
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import SiteKind
from gibbsym.symbolic.operators.span import parts_of

MAX_EXACT_STATES = 256  # past this, energies in radicals are rare unless Kambe's method applies
SHOWN_ROWS = 40
SHOWN_DIGITS = 10


#: The share of the largest energy by which diagonalising a large block may split a level.
SAME_LEVEL = 1e-13


class EnergyLevel(NamedTuple):
    """One energy, the number of states that have it, and their total spin or None."""

    energy: sp.Expr | float
    degeneracy: int
    spin: sp.Rational | None = None


class Levels(tuple[EnergyLevel, ...]):
    """A tuple of energy levels that prints as a table, lowest first if every symbol is 1."""

    def __repr__(self) -> str:
        width = 2 if self[0].spin is None else 3
        rows = [EnergyLevel._fields[:width]]
        rows += [(_text(x.energy), *map(str, x[1:width])) for x in self[:SHOWN_ROWS]]
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, sizes)) for row in rows]
        more = [f"and {len(self) - SHOWN_ROWS} more"] if len(self) > SHOWN_ROWS else []
        return "\n".join(lines + more)


def _text(energy: sp.Expr | float) -> str:
    return f"{energy:.{SHOWN_DIGITS}g}" if isinstance(energy, float) else str(energy)


def _solved(hamiltonian: Operator, marked: Sequence[Operator]) -> SolvedFactor:
    """Return the exact solver of H + Σ μQ, with a new symbol μ for each conserved Q in `marked`.

    In each eigenvalue, the coefficient of μ is then that level's quantum number Q.
    """
    symbols = [sp.Dummy(real=True) for _ in marked]
    factor = Factor(hamiltonian.space, list(range(len(marked))), list(marked), -hamiltonian)
    return SolvedFactor(factor, symbols)


def _within(solved: SolvedFactor, values: Iterable[sp.Expr]) -> Spectrum:
    """Keep the levels whose leading quantum numbers Q equal `values`, and drop their terms μQ."""
    pairs = list(zip(solved.lagrange, values, strict=False))
    unmarked = {symbol: sp.S.Zero for symbol, _ in pairs}

    def belongs(energy: sp.Expr) -> bool:
        return all(is_zero(derivative(energy, symbol) - value) for symbol, value in pairs)

    found = Spectrum()
    for energy, count in solved.spectrum.energies.items():
        if belongs(energy):
            found.energies[substitute(energy, unmarked)] += count
    for (centre, monic), count in solved.spectrum.unsolved.items():
        if any(c.has(*unmarked) for c in monic):
            raise NoClosedFormError("the sector's observables have eigenvalues with no closed form")
        if belongs(centre):
            found.unsolved[Unsolved(substitute(centre, unmarked), monic)] += count
    if not found.energies and not found.unsolved:
        raise GibbsymError(NO_STATE)
    return found


def sector_spectrum(hamiltonian: Operator, sector: Sector) -> Spectrum:
    """Return the exact spectrum of the states in which conserved observables have given values."""
    return _within(_solved(hamiltonian, [op for op, _ in sector]), (x for _, x in sector))


def _total_spin_squared(operators: list[Operator]) -> Operator | None:
    """Return S², if the sites are spins and each operator commutes with it."""
    space = operators[0].space
    if any(site.kind != SiteKind.SPIN for site in space.sites) or len(space.sites) == 1:
        return None
    spins = symmetry.as_spins(space.dims)
    total = sum(spins[1:], spins[0])
    square = total.dot(total)
    return square if all(symmetry.commute(op, square) for op in operators) else None


def _exact_levels(hamiltonian: Operator, sector: Sector) -> list[EnergyLevel] | None:
    marked = [op for op, _ in sector]
    is_small = hamiltonian.space.dimension <= MAX_EXACT_STATES or hamiltonian.is_diagonal
    if not (is_small or _solved(hamiltonian, marked).cores):
        return None
    square = None if hamiltonian.is_diagonal else _total_spin_squared([hamiltonian, *marked])
    solved = _solved(hamiltonian, marked if square is None else [*marked, square])
    try:
        spectrum = _within(solved, (value for _, value in sector))
    except NoClosedFormError:
        return None
    if spectrum.unsolved:
        return None
    if square is None:
        return [EnergyLevel(*pair) for pair in spectrum.energies.items()]
    marker = solved.lagrange[-1]
    return [
        EnergyLevel(
            substitute(energy, {marker: sp.S.Zero}), count, _spin(derivative(energy, marker))
        )
        for energy, count in spectrum.energies.items()
    ]


def _spin(square: sp.Expr) -> sp.Rational:
    """Return the total spin S, given the eigenvalue S(S + 1)."""
    return sp.Rational(round((1 + 4 * rough_value(square)) ** 0.5) - 1, 2)


def _float_levels(hamiltonian: Operator, sector: Sector, runner: Runner) -> list[EnergyLevel]:
    parts = parts_of(hamiltonian)
    blocks = blocks_within(list(parts.values()), sector, runner)
    if not blocks.commute:
        raise NoClosedFormError(
            "the energies have no closed form; give the couplings numbers, with `subs` on the "
            "Hamiltonian"
        )
    tables, counts, spins = [], [], []
    for alike in blocks.multiplets:
        values, own = alike.merged()
        for charges in alike.charges:
            table = np.empty((len(parts) + len(sector), len(own)))
            table[blocks.varying], table[blocks.charges] = values, charges[:, None]
            tables.append(table[: len(parts)])
            counts += own.tolist()
            spins += [alike.twice_spin] * len(own)
    rows = [snapped(row, SAME_LEVEL * abs(row).max()).tolist() for row in np.hstack(tables)]
    found: Counter[tuple[float, ...]] = Counter()
    for key, count in zip(zip(*rows, spins, strict=True), counts, strict=True):
        found[key] += count

    def energy(values: Sequence[float]) -> sp.Expr | float:
        if not hamiltonian.free_symbols:
            return values[0]
        return sp.Add(*(sp.Float(x) * theta for x, theta in zip(values, parts, strict=True) if x))

    weights = list(map(rough_value, parts))
    ordered = sorted(found.items(), key=lambda item: float(np.dot(item[0][:-1], weights)))
    return [
        EnergyLevel(energy(values), count, None if spin is None else sp.Rational(spin, 2))
        for (*values, spin), count in ordered
    ]


def levels(hamiltonian: Operator, sector: Sector, runner: Runner) -> Levels:
    """Return the levels exactly if they have a form in radicals, and else in floats."""
    if (found := _exact_levels(hamiltonian, sector)) is None:
        return Levels(_float_levels(hamiltonian, sector, runner))
    return Levels(sorted(found, key=lambda x: (rough_value(x.energy), x.spin or 0, str(x.energy))))
