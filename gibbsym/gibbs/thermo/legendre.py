"""The Legendre transform of ln Z from a volume to a pressure, which picks the stable phase."""

from typing import NamedTuple

import sympy as sp

from gibbsym.aliases import Intervals
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.calculus.solving import argmin
from gibbsym.symbolic.core.traversal import substitute, symbols_of
from gibbsym.symbolic.domain import Domain


class Transform(NamedTuple):
    """ln Z − βpV at the `stable` volume, and the domain of the symbols that are left."""

    log_partition: sp.Expr
    stable: sp.Expr
    domain: Intervals


def legendre_transform(
    log_partition: sp.Expr, beta: sp.Expr, volume: sp.Symbol, pressure: sp.Expr, domain: Domain
) -> Transform:
    """Maximise ln Z − βpV over the range of V."""
    symbols_of(log_partition, beta, pressure)  # refuses two symbols with one name
    if not pressure.free_symbols - {*log_partition.free_symbols, *beta.free_symbols}:
        raise GibbsymError(f"the conjugate of {volume} needs a new symbol, such as p or −mu")
    if volume.is_integer or pressure.has(volume, *beta.free_symbols):
        raise GibbsymError(
            f"{volume} must be continuous, and its conjugate free of it and of the temperature"
        )
    others = domain.without([volume])
    if tied := sorted(domain.intervals.keys() - others.keys() - {volume}, key=str):
        raise GibbsymError(f"the range of {tied[0]} holds {volume}; state it for {volume} instead")
    free_energy = pressure * volume - sp.Add(*(x / beta for x in sp.Add.make_args(log_partition)))
    stable = argmin(free_energy, volume, domain.ends(volume), others)
    if not stable.has(*pressure.free_symbols):
        raise GibbsymError(f"F + pV is least at {volume} = {stable}, whatever {pressure} is")
    transformed = substitute(log_partition - beta * pressure * volume, {volume: stable})
    return Transform(transformed, stable, others)
