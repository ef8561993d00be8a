"""Sets of observables that a model file names in words, such as "all pairs"."""

import itertools
import re
from functools import reduce
from operator import mul

import sympy as sp

from gibbsym.errors import ParseError, TooLargeError
from gibbsym.manifold.level import site_basis
from gibbsym.operators.operator import Operator
from gibbsym.operators.space import Space

MAX_OBSERVABLES = 4096
_PHRASE = re.compile(
    r"(?i:(everything|single sites|all pairs|all triples|nearest neighbou?rs( on a ring)?))"
    r"((?: [XYZ]+)*)"
    r"|(?i:everything on) (.+)"
)


def _local(space: Space, site: int) -> dict[str, Operator]:
    """A basis of one site, by name. Of two outcomes, the first is +1 and the other −1."""
    own, basis = space.sites[site], site_basis(space, site)[1:]
    if own.kind == "variable":
        names = (
            [own.name]
            if own.dimension == 2
            else [f"{own.name}={label}" for label in own.labels[1:]]
        )
    else:
        names = (
            [f"{p}{site}" for p in "XYZ"]
            if own.dimension == 2
            else [f"T{i + 1}_{site}" for i in range(len(basis))]
        )
    return dict(zip(map(str, names), basis, strict=True))


def _groups(phrase: str, ring: bool, count: int) -> list[tuple[int, ...]]:
    if phrase.startswith("nearest"):
        return [(i, (i + 1) % count) for i in range(count if ring and count > 2 else count - 1)]
    size = {"everything": count, "single sites": 1, "all pairs": 2, "all triples": 3}[phrase]
    if sp.binomial(count, size) > MAX_OBSERVABLES:
        raise TooLargeError(f"a phrase is limited to {MAX_OBSERVABLES} observables")
    return list(itertools.combinations(range(count), min(size, count)))


def expand(text: str, space: Space | None) -> dict[str, Operator] | None:
    """Return the observables that the words stand for, or None if they are no such phrase."""
    if not (match := _PHRASE.fullmatch(" ".join(text.split()))):
        return None
    if space is None:
        raise ParseError(f"{text!r} needs a [system]")
    phrase, ring, letters, listed = match.groups()
    if listed:
        known = {site.name or str(i): i for i, site in enumerate(space.sites)}
        if strays := [name for name in re.split(r", ?| ", listed) if name not in known]:
            raise ParseError(f"the system has no site {strays[0]!r}; it has {', '.join(known)}")
        groups = [tuple(sorted({known[name] for name in re.split(r", ?| ", listed)}))]
    else:
        groups = _groups(phrase.lower(), bool(ring), len(space.sites))
    if any(
        sp.prod(space.dims[s] ** (2 - space.is_classical) for s in g) > MAX_OBSERVABLES
        for g in groups
    ):
        raise TooLargeError(f"a phrase is limited to {MAX_OBSERVABLES} observables")
    local = {site: _local(space, site) for group in groups for site in group}
    if letters:
        chosen = [
            tuple((s, f"{p}{s}") for s, p in zip(g, word, strict=False))
            for g in groups
            for word in letters.split()
        ]
        if any(len(word) != len(groups[0]) for word in letters.split()) or any(
            n not in local[s] for c in chosen for s, n in c
        ):
            raise ParseError(f"{text!r} needs qubits, and one letter for each site of a group")
    else:  # all that acts within a group, on some of its sites or on all
        parts = {
            tuple(sorted(part))
            for g in groups
            for n in range(len(g))
            for part in itertools.combinations(g, n + 1)
        }
        chosen = [
            c
            for part in sorted(parts, key=lambda p: (len(p), p))
            for c in itertools.product(*([(s, n) for n in local[s]] for s in part))
        ]
    if len(chosen) > MAX_OBSERVABLES:
        raise TooLargeError(f"a phrase is limited to {MAX_OBSERVABLES} observables")
    return {
        "*".join(name for _, name in c): reduce(mul, (local[s][name] for s, name in c))
        for c in chosen
    }
