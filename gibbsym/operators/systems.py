"""The systems that users name, and the operators on each of their sites."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.exact.numbers import exact, exact_entry
from gibbsym.operators import words
from gibbsym.operators.operator import Operator, Vector
from gibbsym.operators.space import Site, Space
from gibbsym.operators.words import Word

MAX_SITES = 1000
MAX_SITE_STATES = 2000


def _local(space: Space, site: int, entries: dict[tuple[int, int], sp.Expr]) -> Operator:
    terms = words.from_entries(entries, Space((space.sites[site],)))
    return Operator(space, {word.moved({0: site}): c for word, c in terms.items()})


class Mode(Operator):
    """The annihilation operator of a fermion or boson."""

    @property
    def n(self) -> Operator:
        """The occupation number."""
        return self.dag * self


class Variable(Operator):
    """A classical variable. In arithmetic it stands for its value, if the labels are numbers."""

    def __init__(self, space: Space, index: int) -> None:
        self.space, self.index, self.rounded = space, index, False
        self.name, self.labels = space.sites[index].name, space.sites[index].labels

    def __getattr__(self, name: str) -> Any:
        if name != "terms":
            raise AttributeError(name)
        try:
            self.terms = self.map(lambda label: label).terms
        except GibbsymError:
            raise GibbsymError(
                f"the labels of {self.name} are not numbers; use {self.name}.equals(label) "
                f"or {self.name}.map({{label: value}})"
            ) from None
        return self.terms

    def map(self, values: Callable[[Any], Any] | dict[Any, Any]) -> Operator:
        """Return a function of the variable, given as a callable or by its value at each label."""
        if isinstance(values, dict):
            self._check(values)
        function = values if callable(values) else lambda label: values.get(label, 0)
        entries = [exact_entry(function(label)) for label in self.labels]
        local = _local(self.space, self.index, {(i, i): v for i, (v, _) in enumerate(entries)})
        return Operator(self.space, local.terms, any(rounded for _, rounded in entries))

    def equals(self, *others: Any) -> Operator:
        """Return 1 where the variable has one of these labels, or equals another variable."""
        if len(others) == 1 and isinstance(other := others[0], Variable):
            shared = [label for label in self.labels if label in other.labels]
            return sum((self.equals(x) * other.equals(x) for x in shared), Operator(self.space, {}))
        return self.map(dict.fromkeys(others, 1))

    @property
    def indicators(self) -> list[Operator]:
        """One indicator for each label but the first. They span every function of the variable."""
        return [self.equals(label) for label in self.labels[1:]]

    def _check(self, labels: Iterable[Any]) -> None:
        for label in labels:
            if label not in self.labels:
                raise GibbsymError(
                    f"{self.name} has no label {label!r}; it has {list(self.labels)}"
                )


class System:
    """A sequence of sites. Index it for the operators of a site; variables also go by name."""

    def __init__(self, space: Space, scales: tuple[int, ...]) -> None:
        if len(space.sites) > MAX_SITES or max(space.dims) > MAX_SITE_STATES:
            raise TooLargeError(f"the limit is {MAX_SITES} sites, of {MAX_SITE_STATES} states each")
        self.space, self._scales = space, scales  # a qubit is a spin ½ with operators times 2
        self._site = cache(self._build)

    def __len__(self) -> int:
        return len(self.space.sites)

    def __iter__(self) -> Iterator[Any]:
        return map(self._site, range(len(self)))

    def __getitem__(self, key: int | str | slice) -> Any:
        if isinstance(key, slice):
            return list(self)[key]
        names = [site.name for site in self.space.sites]
        if isinstance(key, str) and key in names:
            return self._site(names.index(key))
        if isinstance(key, str) or not -len(self) <= key < len(self):
            raise GibbsymError(f"there is no site {key!r} in {self.space}; sites count from 0")
        return self._site(int(key) % len(self))

    def __getattr__(self, name: str) -> Any:
        if name != "space" and name in [site.name for site in self.space.sites]:
            return self[name]
        raise AttributeError(f"the system has no variable {name!r}")

    def __mul__(self, other: "System") -> "System":
        return System(self.space * other.space, self._scales + other._scales)

    def __repr__(self) -> str:
        return f"System({self.space})"

    def _build(self, i: int) -> Any:
        space, site = self.space, self.space.sites[i]
        if site.kind == "variable":
            return Variable(space, i)
        if site.kind == "spin":
            return self._spin(i) if site.dimension != 2 else self._pauli(i)
        lower = _local(space, i, {(n - 1, n): sp.sqrt(n) for n in range(1, site.dimension)})
        if site.kind == "fermion":  # the Jordan-Wigner string
            string = sum(1 << s for s in range(i) if space.sites[s].kind == "fermion")
            lower *= Operator(space, {Word(0, string): sp.S.One})
        return Mode(space, lower.terms)

    def _pauli(self, i: int) -> Vector:
        bit, scale = 1 << i, sp.Rational(self._scales[i], 2)
        paulis = (Word(bit, 0), Word(bit, bit), Word(0, bit))
        return Vector(*(Operator(self.space, {word: scale}) for word in paulis))

    def _spin(self, i: int) -> Vector:
        d = self.space.dims[i]
        plus = _local(self.space, i, {(n - 1, n): sp.sqrt(n * (d - n)) for n in range(1, d)})
        z = _local(self.space, i, {(n, n): sp.Rational(d - 1, 2) - n for n in range(d)})
        return Vector((plus + plus.dag) / 2, (plus - plus.dag) / (2 * sp.I), z)


def _count(n: Any, what: str) -> int:
    if isinstance(n, bool) or not isinstance(n, int | np.integer | sp.Integer) or n < 1:
        raise GibbsymError(f"{what} must be a positive whole number, got {n!r}")
    if n > max(MAX_SITES, MAX_SITE_STATES):
        raise TooLargeError(f"the limit is {MAX_SITES} sites, of {MAX_SITE_STATES} states each")
    return int(n)


def _system(sites: list[Site], scale: int = 1) -> System:
    if not sites:
        raise GibbsymError("a system needs at least one site")
    return System(Space(tuple(sites)), (scale,) * len(sites))


def qubits(n: int) -> System:
    """Return n qubits. `q[i].x`, `.y` and `.z` are Pauli matrices, with eigenvalues ±1."""
    return _system([Site("spin", 2)] * _count(n, "the number of qubits"), 2)


def spins(*sizes: Any) -> System:
    """Return spins of these sizes, with ħ = 1 and states in the order m = j, …, −j.

    >>> S = spins("1/2", "1/2")
    >>> S[0].dot(S[1]).matrix().eigenvals() == {sp.Rational(1, 4): 3, sp.Rational(-3, 4): 1}
    True
    """
    doubled = [2 * exact(size) for size in sizes]
    if not all(n.is_Integer and n > 0 for n in doubled):
        raise GibbsymError(f"a spin is 1/2, 1, 3/2, …, got {sizes}")
    return _system([Site("spin", int(n) + 1) for n in doubled])


def fermions(n: int) -> System:
    """Return n fermionic modes. `c[i]` annihilates, `c[i].dag` creates and `c[i].n` counts."""
    return _system([Site("fermion", 2)] * _count(n, "the number of modes"))


def bosons(n: int, cutoff: int) -> System:
    """Return n bosonic modes that hold 0 to `cutoff` quanta each."""
    return _system(
        [Site("boson", _count(cutoff, "the cutoff") + 1)] * _count(n, "the number of modes")
    )


def variables(**outcomes: Iterable[Any]) -> System:
    """Return classical variables, each with its list of outcome labels.

    >>> die = variables(face=range(1, 7))
    >>> (die.face - 3.5).diagonal()
    array([-2.5, -1.5, -0.5,  0.5,  1.5,  2.5])
    """
    sites = []
    for name, given in outcomes.items():
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise GibbsymError(f"{name} needs a list of outcomes, got {given!r}")
        if isinstance(given, range):
            _count(len(given), f"the number of outcomes of {name}")
        labels = tuple(x.item() if isinstance(x, np.generic) else x for x in given)
        if len(set(labels)) < max(len(labels), 2):
            raise GibbsymError(f"{name} needs two or more distinct outcomes, got {list(labels)}")
        sites.append(Site("variable", len(labels), name, labels))
    return _system(sites)
