"""Kambe's vector coupling, which reduces a Heisenberg cluster to smaller spin models.

Two spins that feel the same field and have the same exchange with every other spin enter the rest
of the Hamiltonian only through their sum. Their own exchange J S₁·S₂ is then a constant for each
value of that total spin. The sums may be coupled again in the same way.
"""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

import sympy as sp

from gibbsym.gibbs.spectrum.factors import restricted
from gibbsym.gibbs.structure.symmetry import as_spins
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.words import IDENTITY, Terms, multiply

MAX_COUPLINGS = 3000  # ways to choose the lengths of all sums

Lengths = Counter[tuple[int, sp.Expr]]  # how often a sum has each 2S and inner energy


class _Heisenberg(NamedTuple):
    """The parameters of a Heisenberg model, constant + Σ J Sᵢ·Sⱼ + Σ hᵢ·Sᵢ.

    Each J is listed under both orders of its sites.
    """

    constant: sp.Expr
    exchange: dict[tuple[int, int], sp.Expr]
    fields: list[tuple[sp.Expr, ...]]


class Core(NamedTuple):
    """One reduced spin model, for fixed values of the total spins that Kambe's method formed.

    `energy` is its Hamiltonian. Its spectrum occurs in the original model shifted by each constant
    in `shifts`, as many times as that counter says.
    """

    energy: Operator
    shifts: Counter[sp.Expr]


def _as_heisenberg(exponent: Terms, dims: tuple[int, ...]) -> _Heisenberg | None:
    """Extract the exchange constants and fields, or return None if this is no Heisenberg model."""
    pairs = {tuple(sorted(word.sites)) for word in exponent if len(word.sites) > 1}
    if any(len(pair) > 2 for pair in pairs):
        return None
    spins = as_spins(dims)
    rest, exchange, fields = Operator(spins.space, exponent), {}, []
    for i, j in pairs:
        bond = spins[i].dot(spins[j])
        word = next(word for word in bond.terms if not word.is_diagonal)
        exchange[i, j] = exchange[j, i] = multiply(
            1 / bond.terms[word], exponent.get(word, sp.S.Zero)
        )
        rest -= bond * exchange[i, j]
    if any(len(word.sites) > 1 for word in rest.terms):
        return None
    for i, spin in enumerate(spins):
        entries = defaultdict(lambda: sp.S.Zero, restricted(rest, 1 << i).entries())
        up, down = (multiply(1 / sp.sqrt(dims[i] - 1), entries[x]) for x in ((0, 1), (1, 0)))
        fields.append((up + down, multiply(sp.I, up - down), entries[0, 0] - entries[1, 1]))
        rest -= spin.dot(fields[-1])
    if set(rest.terms) - {IDENTITY}:
        return None
    return _Heisenberg(rest.terms.get(IDENTITY, sp.S.Zero), exchange, fields)


def _twins(model: _Heisenberg, sites: list[int]) -> tuple[int, int] | None:
    """Return two sites with the same field and the same exchange with all others, or None."""
    for i, j in itertools.combinations(sites, 2):
        others = (k for k in sites if k not in (i, j))
        if model.fields[i] == model.fields[j] and all(
            model.exchange.get((i, k), 0) == model.exchange.get((j, k), 0) for k in others
        ):
            return i, j
    return None


def _added(left: Lengths, right: Lengths, exchange: sp.Expr) -> Lengths:
    """Couple two spins: count each total 2S with its energy, which includes their J S₁·S₂."""
    found: Lengths = Counter()
    for ((a, first), m), ((b, second), n) in itertools.product(left.items(), right.items()):
        for total in range(abs(a - b), a + b + 1, 2):
            product = sp.Rational(total * (total + 2) - a * (a + 2) - b * (b + 2), 8)  # S₁·S₂
            found[total, first + second + multiply(product, exchange)] += m * n
    return found


def _on_lengths(model: _Heisenberg, lengths: dict[int, int]) -> Operator:
    """Return the Heisenberg Hamiltonian on the remaining sites; `lengths` gives the 2S of each."""
    sites = [site for site, length in lengths.items() if length]
    if not sites:
        return Operator(Space.plain(1), {})
    spins = dict(zip(sites, as_spins([lengths[site] + 1 for site in sites]), strict=True))
    pairs = (pair for pair in itertools.combinations(sites, 2) if pair in model.exchange)
    terms = [spins[i].dot(spins[j]) * model.exchange[i, j] for i, j in pairs]
    terms += [spin.dot(model.fields[site]) for site, spin in spins.items()]
    return sum(terms[1:], terms[0])


def cores(exponent: Terms, space: Space) -> list[Core] | None:
    """Reduce a Heisenberg model by Kambe's method to smaller ones that together have its spectrum.

    Those with the largest spins come first. Returns None if the method does not apply, or if it
    would give too many cases.
    """
    if (model := _as_heisenberg(exponent, space.dims)) is None:
        return None
    sums: dict[int, Lengths] = {
        i: Counter({(d - 1, sp.S.Zero): 1}) for i, d in enumerate(space.dims)
    }
    while pair := _twins(model, list(sums)):
        i, j = pair
        sums[i] = _added(sums[i], sums.pop(j), model.exchange.get(pair, sp.S.Zero))
        if math.prod(map(len, sums.values())) > MAX_COUPLINGS:
            return None
    if len(sums) == len(space.dims):
        return None
    shifts: dict[tuple[int, ...], Counter[sp.Expr]] = defaultdict(Counter)
    for choice in itertools.product(*(own.items() for own in sums.values())):
        inner = sp.Add(model.constant, *(energy for (_, energy), _ in choice))
        shifts[tuple(length for (length, _), _ in choice)][inner] += math.prod(n for _, n in choice)
    return [
        Core(_on_lengths(model, dict(zip(sums, lengths, strict=True))), shifts[lengths])
        for lengths in sorted(shifts, reverse=True)
    ]
