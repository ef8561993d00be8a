"""Pauli matrices, fermions and bosons, as matrices on the product of all the sites in a setting.

Fermions are Jordan and Wigner's matrices. A boson's ladder is cut, so only its lowest levels count.
"""

import itertools
import math
import re
from functools import lru_cache
from typing import NamedTuple

from flint import acb, acb_mat

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.instances.setting import ON_SITES, Draw, InstanceSetting
from gibbsym.manuscript.instances.spaces import identity, kronecker
from gibbsym.manuscript.notation.spelling import INDEX, is_vector, scripts_of, unaccented

AXES = "xyz"
_PAULI = {
    "0": [[1, 0], [0, 1]], "x": [[0, 1], [1, 0]], "y": [[0, -1j], [1j, 0]], "z": [[1, 0], [0, -1]],
    "+": [[0, 1], [0, 0]], "-": [[0, 0], [1, 0]],
}  # fmt: skip
_MAX_STATES = 64
_LEVELS_ALONE, _LEVELS_AMONG_OTHERS = 26, 6  # of a boson


class SpinOrMode(NamedTuple):
    """One spin or one mode."""

    kind: NameKind
    letter: str
    label: tuple[str, ...]


def _site_and_component(name: str, kind: NameKind) -> tuple[SpinOrMode, str]:
    """Read the scripts of a name, in which # is an index. A vector has no component of its own."""
    base, lower, upper = scripts_of(name)
    letter, marks = unaccented(base), re.findall(r"\\[A-Za-z]+|[^\s,()]", lower + upper)
    component = ""
    if kind is NameKind.PAULI and letter.lower() in tuple(AXES):
        letter, component = "", letter.lower()
    elif kind is NameKind.PAULI and marks and not is_vector(name):
        lettered = [i for i, mark in enumerate(marks) if mark in f"{AXES}+-"]
        component = marks.pop(lettered[-1] if lettered else -1)
    return SpinOrMode(kind, letter, tuple(marks)), component


def has_running_component(name: str) -> bool:
    """Is it a Pauli matrix whose component is an index, as in σ_i σ_j?"""
    return _site_and_component(name, NameKind.PAULI)[1] == INDEX


class Sites:
    """The sites that the names of a setting refer to. An index runs over the sites of a ring."""

    def __init__(self, setting: InstanceSetting, draw: Draw) -> None:
        self._count = draw.size
        found: dict[SpinOrMode, None] = {}
        for named in setting.named():
            if (kind := setting.declaration(named.name).kind) in ON_SITES and kind:
                site = _site_and_component(named.name, kind)[0]
                for indices in itertools.product(range(draw.size), repeat=site.label.count(INDEX)):
                    found[self._numbered(site, list(indices))] = None
        self.sites = tuple(sorted(found))
        bosons = sum(site.kind is NameKind.BOSON for site in self.sites)
        levels = (
            _LEVELS_ALONE + 6 * draw.cut if len(found) == 1 else _LEVELS_AMONG_OTHERS + draw.cut
        )
        self.sizes = tuple(levels if x.kind is NameKind.BOSON else 2 for x in self.sites)
        self.is_cut, self.size = bool(bosons), math.prod(self.sizes)
        if self.size > _MAX_STATES:
            raise ValueError("there are too many sites")

    def _numbered(self, site: SpinOrMode, indices: list[int]) -> SpinOrMode:
        def number(mark: str) -> str:
            if mark == INDEX:
                return str((indices.pop(0) - 1) % self._count + 1)
            return str(self._count) if mark == "N" else mark

        return site._replace(label=tuple(map(number, site.label)))

    def operator(self, name: str, kind: NameKind, indices: list[int], axis: int) -> acb_mat:
        """Return a Pauli matrix or an annihilation operator."""
        site, component = _site_and_component(name, kind)
        site = self._numbered(site, indices)
        component = str(indices.pop()) if component == INDEX else component or AXES[axis]
        component = {"1": "x", "2": "y", "3": "z"}.get(component, component)
        if kind is NameKind.PAULI and component not in _PAULI:
            raise ValueError("this is no component of a Pauli matrix")
        return _on_site(self.sites, self.sizes, self.sites.index(site), component)

    def lowest_levels(self, matrix: acb_mat) -> acb_mat:
        """Return the part of an operator that the cut at the top of the ladders does not reach."""
        if not self.is_cut or (matrix.nrows(), matrix.ncols()) != (self.size, self.size):
            return matrix
        trusted = (_LEVELS_ALONE if len(self.sites) == 1 else _LEVELS_AMONG_OTHERS) // 2
        states = enumerate(itertools.product(*map(range, self.sizes)))
        low = [i for i, levels in states if max(levels) < trusted]
        return acb_mat([[matrix[i, j] for j in low] for i in low])


@lru_cache(maxsize=256)
def _on_site(
    sites: tuple[SpinOrMode, ...], sizes: tuple[int, ...], place: int, axis: str
) -> acb_mat:
    factors, kind = list(map(identity, sizes)), sites[place].kind
    factors[place] = acb_mat(_PAULI[axis]) if kind is NameKind.PAULI else _lowering(sizes[place])
    for earlier in range(place):
        if kind is sites[earlier].kind is NameKind.FERMION:
            factors[earlier] = acb_mat(_PAULI["z"])
    return kronecker(*factors)


def _lowering(levels: int) -> acb_mat:
    ladder = range(levels)
    return acb_mat([[acb(j).sqrt() if j == i + 1 else 0 for j in ladder] for i in ladder])
