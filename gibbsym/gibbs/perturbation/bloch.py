"""Bloch's equation HΩ = Ω(H₀ + W), solved order by order.

The wave operator Ω is 1 plus words that are not resonant, and the level shift W holds only resonant
ones. So H₀ + W is similar to H, and W commutes with H₀. W need not be Hermitian, which does no harm
to a trace or a spectrum.
"""

from typing import NamedTuple

from gibbsym.gibbs.perturbation.transitions import Series, Transitions, scaled


class Effective(NamedTuple):
    """Ω and W, order by order."""

    wave: Series
    shift: Series


def effective(algebra: Transitions, perturbation: Series, needs_wave: bool = False) -> Effective:
    """Solve [H₀, Ωₙ] − Wₙ = −Σ VₖΩₙ₋ₖ + Σ Ωₙ₋ₖWₖ. The last Ωₙ is left out unless it is needed."""
    wave: Series = [algebra.one]
    shift: Series = [{}]
    for n in range(1, len(perturbation)):
        pairs = [(perturbation[k], wave[n - k]) for k in range(1, n + 1)]
        only_resonant = n == len(perturbation) - 1 and not needs_wave
        if not only_resonant:  # ΩW has no resonant part
            pairs += [(wave[n - k], scaled(shift[k], -1)) for k in range(1, n)]
        source = algebra.products(pairs, only_resonant)
        shift.append(algebra.resonant(source))
        inverses = ((word, algebra.inverse_gap(word)) for word in source)
        wave.append({word: -source[word] * x for word, x in inverses if x is not None})
    return Effective(wave, shift)


def dressed(algebra: Transitions, observable: Series, wave: Series) -> Series:
    """Return the resonant part of D = Ω⁻¹AΩ, from ΩD = AΩ. The other words have no thermal mean."""
    found: Series = []
    for n in range(len(observable)):
        pairs = [(observable[k], wave[n - k]) for k in range(n + 1)]
        pairs += [(scaled(wave[k], -1), found[n - k]) for k in range(1, n + 1)]
        found.append(algebra.products(pairs, only_resonant=n == len(observable) - 1))
    return list(map(algebra.resonant, found))
