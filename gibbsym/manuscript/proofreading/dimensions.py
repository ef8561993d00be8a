"""A statement whose dimensions clash, with the letters as its neighbours use them.

A list of what each letter usually means would mostly give false alarms. So each statement that fits
the usual meanings is a vote for them, and only letters that the neighbours bear out can accuse.
"""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

import sympy as sp

from gibbsym.manuscript.notation.chain import Chain
from gibbsym.manuscript.notation.reading_printer import name_math, reading
from gibbsym.manuscript.proofreading.dimension_rules import DOT, Demand, Demands, eliminated
from gibbsym.manuscript.proofreading.usual_dimensions import (
    NUMBER,
    TIME,
    Dimension,
    candidates,
    in_words,
    letter_of,
    needing_no_votes,
)

_MAX_CHOICES = 500
_LEAST_VOTES = 2  # for the dimension of a name
_VOTES_PER_MISFIT = 2
_LONGEST_QUOTE = 60  # characters

Options = Mapping[str, tuple[Dimension, ...]]


def _misfit(demand: Demand, chosen: Mapping[str, Dimension]) -> Dimension:
    terms = [[power * x for x in chosen[name]] for name, power in demand.powers.items()]
    return tuple(sum(powers, Fraction(0)) for powers in zip(NUMBER, *terms, strict=True))


def _choices(demands: list[Demand], options: Options) -> list[dict[str, Dimension]] | None:
    """Return each choice of dimensions that meets the demands, or None if there are too many."""
    names = sorted({name for demand in demands for name in demand.powers})
    if math.prod(len(options[name]) for name in names) > _MAX_CHOICES:
        return None
    every = itertools.product(*(options[name] for name in names))
    choices = (dict(zip(names, choice, strict=True)) for choice in every)
    return [x for x in choices if all(_misfit(demand, x) == NUMBER for demand in demands)]


def _is_telling(demand: Demand) -> bool:
    """Does it tie different letters together? That x and x₀ agree holds whatever x is."""
    return len(set(map(letter_of, demand.powers))) > 1


class Ballot:
    """What one statement says of the dimensions of its letters."""

    def __init__(self, chains: list[Chain], is_remarked: bool = False) -> None:
        self.demands = [
            demand for chain in chains[:1] for demand in Demands(chain, is_remarked).found
        ]
        names = {name for demand in self.demands for name in demand.powers}
        self.options = {x: candidates(x) for x in names if candidates(x)} | {DOT: (TIME,)}

    @cached_property
    def _tested(self) -> tuple[set[str], list[dict[str, Dimension]] | None]:
        demands = eliminated(self.demands, set(self.options))
        telling = list(filter(_is_telling, demands))
        names = {name for demand in telling for name in demand.powers}
        return names, _choices(demands, self.options) if telling else None

    @cached_property
    def votes(self) -> set[tuple[str, Dimension]]:
        """Each name and each letter with the dimensions in which the statement fits."""
        names, choices = self._tested
        fitting = {(name, choice[name]) for choice in choices or () for name in names}
        return fitting | {(letter_of(name), dimension) for name, dimension in fitting}

    @cached_property
    def misfits(self) -> set[str]:
        """If it fits in no usual meaning, the names that may be the cause, and their letters."""
        names, choices = self._tested
        if choices != []:
            return set()
        without = {x: eliminated(self.demands, self.options.keys() - {x}) for x in names}
        causes = {x for x, rest in without.items() if _choices(rest, self.options) != []} or names
        return causes | set(map(letter_of, causes))


def clash(own: Ballot, neighbours: list[Ballot]) -> str:
    """Return in words how the dimensions of a statement clash, or "" if they need not."""
    if not own.misfits:
        return ""
    votes = Counter(vote for ballot in neighbours for vote in ballot.votes)
    misfits = Counter(name for ballot in neighbours for name in ballot.misfits)
    options: dict[str, tuple[Dimension, ...]] = {DOT: (TIME,)}
    steady = needing_no_votes(set(map(letter_of, own.options)))
    for name, usual in own.options.items():
        least = 0 if letter_of(name) in steady else _LEAST_VOTES
        for key in (name, letter_of(name)):
            fits = sum(any(x[0] == key for x in ballot.votes) for ballot in neighbours)
            if fits >= max(least, _VOTES_PER_MISFIT * misfits[key]) and name not in options:
                options[name] = tuple(sorted(usual, key=lambda x: -votes[key, x]))
            elif misfits[key]:
                break
    demands = eliminated(own.demands, set(options))
    # A letter that clashes only with itself, as in 1 + x, may be a pure number here.
    tied = {name for x in demands if _is_telling(x) for name in x.powers}
    demands = [demand for demand in demands if tied.issuperset(demand.powers)]
    if _choices(demands, options) != []:
        return ""
    likeliest = {name: dimensions[0] for name, dimensions in options.items()}
    demand = next(x for x in demands if _misfit(x, likeliest) != NUMBER)
    return _in_words(demand, likeliest)


def _quoted(part: sp.Expr) -> str:
    math = reading(part)
    return f"${math}$" if len(math) <= _LONGEST_QUOTE else ""


def _in_words(demand: Demand, chosen: Mapping[str, Dimension]) -> str:
    excess = in_words(_misfit(demand, chosen))
    if len(demand.parts) == 1:
        subject = "the exponent" if isinstance(demand.parts[0], sp.exp) else "the argument"
        words = (
            f"{subject} of {_quoted(demand.parts[0]) or 'a function'} has the dimension of {excess}"
        )
    else:
        first, second = map(_quoted, demand.parts)
        words = f"{first or 'one term'} and {second or 'another term'} differ"
        words += f" by the dimension of {excess}"
    meanings = (
        f"${name_math(x.replace('#', 'i'))}$ {in_words(chosen[x])}"
        for x in demand.powers
        if x != DOT
    )
    return f"{words}, with {', '.join(meanings)} as in the equations nearby"
