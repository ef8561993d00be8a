"""Systems of qubits, spins, fermions, bosons and classical variables, with their operators."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Generic, TypeVar, cast, overload

import numpy as np
import sympy as sp

from gibbsym.aliases import ExprLike, Foreign
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.operators import words
from gibbsym.symbolic.operators.coefficients import as_coefficient
from gibbsym.symbolic.operators.operator import Operator, Vector
from gibbsym.symbolic.operators.space import UNBOUNDED, Site, SiteKind, Space
from gibbsym.symbolic.operators.words import Terms, Word

MAX_SITES = 1000
MAX_SITE_STATES = 2000
_LIMITS = f"the limit is {MAX_SITES} sites, of {MAX_SITE_STATES} states each"
_QUBIT_SCALE = 2  # a qubit is a spin ½ whose operators are doubled

Member = TypeVar("Member")  # what a system gives for one site


def on_one_site(space: Space, site: int, entries: dict[tuple[int, int], sp.Expr]) -> Operator:
    """Return the operator with this matrix on one site, and the identity on the others."""
    terms = words.from_entries(entries, Space((space.sites[site],)))
    return Operator(space, {word.moved({0: site}): c for word, c in terms.items()})


class Mode(Operator):
    """The annihilation operator of a fermion or boson. Its `dag` creates.

    Examples
    --------
    >>> import gibbsym as gs
    >>> (c,) = gs.fermions(1)
    >>> c.n + c * c.dag == 1
    True
    """

    @property
    def n(self) -> Operator:
        """The occupation number a†a."""
        return self.dag * self


class Variable(Operator):
    """A classical variable. In arithmetic it stands for its value, if the labels are numbers.

    Attributes
    ----------
    name : str
        Its keyword in `gs.variables`.
    labels : tuple
        Its outcomes, in order.

    Examples
    --------
    >>> import gibbsym as gs
    >>> (coin,) = gs.variables(coin=["heads", "tails"])
    >>> coin.map({"heads": 1, "tails": -1}).diagonal()
    array([ 1., -1.])
    """

    def __init__(self, space: Space, index: int) -> None:
        self.space = space
        self.rounded = False
        self.name = space.sites[index].name
        self.labels = space.sites[index].labels
        self._index = index

    @cached_property
    def terms(self) -> Terms:  # type: ignore[override]
        """The variable's value as a sum of basis operators, which needs numerical labels."""
        try:
            return self.map(lambda label: label).terms
        except GibbsymError:
            raise GibbsymError(
                f"the labels of {self.name} are not numbers; use {self.name}.equals(label) "
                f"or {self.name}.map({{label: value}})"
            ) from None

    def map(self, values: Callable[[Foreign], ExprLike] | Mapping[Foreign, ExprLike]) -> Operator:
        """Return a function of the variable, Σ f(label) |label⟩⟨label|.

        Parameters
        ----------
        values : callable or dict
            f. A label that a dict leaves out has the value 0.
        """
        if isinstance(values, Mapping):
            self._require_labels(values)
            given = [values.get(label, 0) for label in self.labels]
        elif callable(values):
            given = [values(label) for label in self.labels]
        else:
            raise GibbsymError(f"map takes a function or a dict of the labels, got {values!r}")
        entries, rounded = zip(*map(as_coefficient, given), strict=True)
        local = on_one_site(self.space, self._index, {(i, i): x for i, x in enumerate(entries)})
        return Operator(self.space, local.terms, any(rounded))

    def equals(self, *others: "Hashable | Variable") -> Operator:
        """Return the indicator that is 1 where the variable has a given value, and else 0.

        Parameters
        ----------
        *others : labels, or one Variable
            The labels that count, or another variable with whose label this one must agree.
        """
        if len(others) == 1 and isinstance(other := others[0], Variable):
            shared = [label for label in self.labels if label in other.labels]
            return sum((self.equals(x) * other.equals(x) for x in shared), Operator(self.space, {}))
        self._require_labels(others)
        return self.map(dict.fromkeys(others, 1))

    @property
    def indicators(self) -> list[Operator]:
        """One indicator for each label but the first. They span every function of the variable."""
        return [self.equals(label) for label in self.labels[1:]]

    def _require_labels(self, labels: Iterable[object]) -> None:
        for label in labels:
            if not isinstance(label, Hashable) or label not in self.labels:
                raise GibbsymError(
                    f"{self.name} has no label {label!r}; it has {list(self.labels)}"
                )


class System(Generic[Member]):
    """A sequence of sites. Index it or unpack it for the operators of each site.

    A qubit or spin gives a `Vector`, a fermion or boson a `Mode`, and a classical variable a
    `Variable`, which also goes by its name. `gs.tensor` joins systems.

    Examples
    --------
    >>> import gibbsym as gs
    >>> system = gs.tensor(gs.spins(1), gs.variables(coin=["heads", "tails"]))
    >>> system
    System(spin 1 ⊗ coin(2))
    >>> (system[0].z * system.coin.equals("heads")).diagonal()
    array([ 1.,  0.,  0.,  0., -1.,  0.])
    """

    _max_sites = MAX_SITES

    def __init__(self, space: Space, scales: tuple[int, ...]) -> None:
        if len(space.sites) > self._max_sites or max(space.dims) > MAX_SITE_STATES:
            raise TooLargeError(_LIMITS)
        self.space = space
        self._scales = scales
        self._members: dict[int, Member] = {}

    def __len__(self) -> int:
        return len(self.space.sites)

    def __iter__(self) -> Iterator[Member]:
        return map(self._member, range(len(self)))

    @overload
    def __getitem__(self, key: int | str) -> Member: ...

    @overload
    def __getitem__(self, key: slice) -> list[Member]: ...

    def __getitem__(self, key: int | str | slice) -> Member | list[Member]:
        if isinstance(key, slice):
            return list(self)[key]
        if isinstance(key, str) and key in self._names:
            return self._member(self._names.index(key))
        if isinstance(key, int | np.integer | sp.Integer) and -len(self) <= int(key) < len(self):
            return self._member(int(key) % len(self))
        raise GibbsymError(f"there is no site {key!r} in {self.space}; sites count from 0")

    def __getattr__(self, name: str) -> Member:
        # Pickling and copying ask for attributes before there is a space.
        if "space" in vars(self) and name in self._names:
            return self[name]
        raise AttributeError(f"the system has no variable {name!r}")

    def __mul__(self, other: "System[Foreign]") -> "System[Foreign]":
        if not isinstance(other, System):
            return NotImplemented
        return System(self.space * other.space, self._scales + other._scales)

    def __repr__(self) -> str:
        return f"System({self.space})"

    @property
    def _names(self) -> list[str | None]:
        return [site.name for site in self.space.sites]

    def _member(self, i: int) -> Member:
        if i not in self._members:
            self._members[i] = cast(Member, self._build(i))
        return self._members[i]

    def _build(self, i: int) -> Variable | Vector | Mode:
        site = self.space.sites[i]
        if site.kind == SiteKind.VARIABLE:
            return Variable(self.space, i)
        if site.kind == SiteKind.SPIN:
            return self._pauli(i) if site.dimension == 2 else self._spin(i)
        return self._mode(i)

    def _mode(self, i: int) -> Mode:
        sites = self.space.sites
        if sites[i].dimension == UNBOUNDED:
            return Mode(self.space, {Word(units=((i, 0, 1),)): sp.S.One})
        lower = on_one_site(
            self.space, i, {(n - 1, n): sp.sqrt(n) for n in range(1, sites[i].dimension)}
        )
        if sites[i].kind == SiteKind.FERMION:
            # The Jordan-Wigner string: a Z on each earlier fermion makes the modes anticommute.
            earlier = sum(1 << s for s in range(i) if sites[s].kind == SiteKind.FERMION)
            lower *= Operator(self.space, {Word(z=earlier): sp.S.One})
        return Mode(self.space, lower.terms)

    def _pauli(self, i: int) -> Vector:
        bit = 1 << i
        scale = sp.Rational(self._scales[i], 2)
        paulis = (Word(x=bit), Word(x=bit, z=bit), Word(z=bit))
        vector = Vector(*(Operator(self.space, {word: scale}) for word in paulis))
        return vector._on_scale(self._scales[i])

    def _spin(self, i: int) -> Vector:
        """Return the spin operators of site i. State n has m = j − n, and S⁺ has √(n(d − n))."""
        d = self.space.dims[i]
        plus = on_one_site(self.space, i, {(n - 1, n): sp.sqrt(n * (d - n)) for n in range(1, d)})
        z = on_one_site(self.space, i, {(n, n): sp.Rational(d - 1, 2) - n for n in range(d)})
        return Vector((plus + plus.dag) / 2, (plus - plus.dag) / (2 * sp.I), z)


def _count(n: int, what: str) -> int:
    if isinstance(n, bool) or not isinstance(n, int | np.integer | sp.Integer) or n < 1:
        raise GibbsymError(f"{what} must be a positive whole number, got {n!r}")
    if n > max(MAX_SITES, MAX_SITE_STATES):
        raise TooLargeError(_LIMITS)
    return int(n)


def _system(sites: list[Site], scale: int = 1) -> System[Member]:
    if not sites:
        raise GibbsymError("a system needs at least one site")
    return System(Space(tuple(sites)), (scale,) * len(sites))


def qubits(n: int) -> System[Vector]:
    """Return a system of qubits, whose `x`, `y` and `z` are Pauli matrices with eigenvalues ±1.

    Parameters
    ----------
    n : int
        How many. Qubit 0 is the leftmost tensor factor.

    Examples
    --------
    >>> import gibbsym as gs
    >>> q = gs.qubits(2)
    >>> q[0].x * q[1].z == gs.operator("XZ")
    True
    """
    return _system([Site(SiteKind.SPIN, 2)] * _count(n, "the number of qubits"), _QUBIT_SCALE)


def spins(*sizes: ExprLike) -> System[Vector]:
    """Return a system of spins, with [Sx, Sy] = iSz and states in the order m = j, …, −j.

    Parameters
    ----------
    *sizes : number or str
        The j of each spin, such as 1, 1.5 or "1/2".

    Examples
    --------
    >>> import gibbsym as gs
    >>> S = gs.spins("1/2", "1/2")
    >>> sorted(S[0].dot(S[1]).matrix().eigenvals().items())
    [(-3/4, 1), (1/4, 3)]
    """
    if any(isinstance(size, list | tuple) for size in sizes):
        raise GibbsymError("give each spin as an argument of its own, as in gs.spins(*sizes)")
    values = [exact(size) for size in sizes]
    if not all(isinstance(j, sp.Rational) and j > 0 and j.q <= 2 for j in values):
        raise GibbsymError(f"a spin is 1/2, 1, 3/2, …, got {sizes}")
    return _system([Site(SiteKind.SPIN, int(2 * j + 1)) for j in values])


def fermions(n: int) -> System[Mode]:
    """Return a system of fermionic modes, with {cᵢ, cⱼ†} = δᵢⱼ.

    `c[i]` annihilates, `c[i].dag` creates and `c[i].n` counts.

    Parameters
    ----------
    n : int
        How many modes. Each has the states 0 and 1, in that order.

    Examples
    --------
    >>> import gibbsym as gs
    >>> c = gs.fermions(2)
    >>> c[0] * c[1].dag == -c[1].dag * c[0]
    True
    """
    return _system([Site(SiteKind.FERMION, 2)] * _count(n, "the number of modes"))


def bosons(n: int, cutoff: int | None = None) -> System[Mode]:
    """Return a system of bosonic modes, with a|k⟩ = √k |k − 1⟩.

    Parameters
    ----------
    n : int
        How many modes.
    cutoff : int, optional
        The most quanta that each can hold. [a, a†] = 1 fails on that last state. Without a cutoff
        the rule is exact, and the operators have no matrices. They serve for `verify`, and for the
        `thermodynamics` of quadratic Hamiltonians.

    Examples
    --------
    >>> import gibbsym as gs
    >>> (a,) = gs.bosons(1, cutoff=3)
    >>> a.n.diagonal()
    array([0., 1., 2., 3.])
    >>> (a,) = gs.bosons(1)
    >>> a * a.dag
    Operator((1)*a0† a0 + (1)*1)
    """
    site = Site(SiteKind.BOSON, UNBOUNDED if cutoff is None else _count(cutoff, "the cutoff") + 1)
    return _system([site] * _count(n, "the number of modes"))


def variables(**outcomes: Iterable[Hashable]) -> System[Variable]:
    """Return a system of classical variables.

    Parameters
    ----------
    **outcomes : iterable
        For each name, two or more distinct labels, such as numbers or strings.

    Examples
    --------
    >>> import gibbsym as gs
    >>> die = gs.variables(face=range(1, 7))
    >>> (die.face - 3.5).diagonal()
    array([-2.5, -1.5, -0.5,  0.5,  1.5,  2.5])
    """
    return _system([_variable_site(name, given) for name, given in outcomes.items()])


def _variable_site(name: str, given: Iterable[Hashable]) -> Site:
    try:
        listed = islice(given, MAX_SITE_STATES + 1)  # one more than `System` accepts
        labels = tuple(x.item() if isinstance(x, np.generic) else x for x in listed)
        distinct = set(labels)
    except TypeError:
        distinct = None
    if distinct is None or isinstance(given, str):
        raise GibbsymError(f"{name} needs a list of outcomes, as numbers or text; got {given!r}")
    if len(distinct) < max(len(labels), 2):
        raise GibbsymError(f"{name} needs two or more distinct outcomes, got {list(labels)}")
    return Site(SiteKind.VARIABLE, len(labels), name, labels)
