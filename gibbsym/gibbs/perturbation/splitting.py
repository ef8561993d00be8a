"""The energies as series, also where the perturbation splits a degenerate level.

On one level of H₀, the shift is a matrix gW₁ + g²W₂ + …. Divided by g, that is again a problem of
perturbation theory, with W₁ in the place of H₀ and one order less to go.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.gibbs.perturbation.bloch import effective
from gibbsym.gibbs.perturbation.eigenbasis import Matrix, collected, eigenbasis, grouped
from gibbsym.gibbs.perturbation.transitions import Part, Series, Transitions, Words
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.algebra.decide import sign_on
from gibbsym.symbolic.algebra.rational_functions import Frac

State = tuple[int, ...]  # the number of each part's state; 0 is the vacuum of a mode
Member = TypeVar("Member")
Level = tuple[Frac, list[Member]]
#: Says which levels to follow, given their energies and the power of g that multiplies those.
Choice = Callable[[list[Level[int]], int], list[Level[int]]]


class Branch(NamedTuple):
    """The coefficients of one energy, and the number of states that share them all."""

    energy: list[Frac]
    degeneracy: int


def every_level(levels: list[Level[int]], power: int) -> list[Level[int]]:
    """Follow them all."""
    return levels


def lowest_level(g: sp.Symbol, field: Tidier) -> Choice:
    """Return the choice of the level that is proved to be lowest on the domain."""

    def is_below(a: Frac, b: Frac, power: int) -> bool:
        return sign_on(field.express(b - a) * g ** (power % 2), field.domain) == 1

    def choose(levels: list[Level[int]], power: int) -> list[Level[int]]:
        for level in levels:
            if all(x is level or is_below(level[0], x[0], power) for x in levels):
                return [level]
        energies = ", ".join(str(field.express(energy) * g**power) for energy, _ in levels[:4])
        raise GibbsymError(
            f"the ground state depends on which of {energies} is lowest; give `domain` to say so"
        )

    return choose


def levels_of(algebra: Transitions, choose: Choice, power: int = 0) -> list[Level[State]]:
    """Return the chosen levels of H₀, with energies counted from each part's first level."""
    field, of_parts = algebra.field, []
    for part in algebra.parts:
        gaps = [(part.gap(i, 0), i) for i in range(len(part.energies))]
        chosen = choose(grouped(gaps, field), power)
        of_parts.append([(energy, i) for energy, states in chosen for i in states])
    states = (
        (sum((energy for energy, _ in own), field.lift(0)), tuple(i for _, i in own))
        for own in itertools.product(*of_parts)
    )
    return grouped(states, field)


def branches(
    algebra: Transitions, offset: Frac, perturbation: Series, choose: Choice, power: int = 0
) -> Iterator[Branch]:
    """Yield the series of each chosen energy."""
    field, shift = algebra.field, effective(algebra, perturbation).shift
    for energy, states in levels_of(algebra, choose, power):
        matrices = [_matrix_on(states, own) for own in shift[1:]]
        if not matrices:
            yield Branch([offset + energy], len(states))
            continue
        basis = eigenbasis(matrices[0], len(states), field)
        inner = Transitions([Part(basis.values)], field)
        rest = [inner.on_part(0, basis.transformed(matrix)) for matrix in matrices]
        for higher, count in branches(inner, basis.values[0], rest, choose, power + 1):
            yield Branch([offset + energy, *higher], count)


def _matrix_on(states: list[State], operator: Words) -> Matrix:
    """Return the matrix of a resonant operator, on the states of one level."""
    places, entries = {state: n for n, state in enumerate(states)}, []
    for (word, value), (state, column) in itertools.product(operator.items(), places.items()):
        if all(state[part] == j for part, _, j in word):
            image = list(state)
            for part, i, _ in word:
                image[part] = i
            entries.append(((places[tuple(image)], column), value))
    return collected(entries)
