"""Measured data. A sample meets a system only when it is used, and aligns with it by name."""

import itertools
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from gibbsym.errors import BoundaryError, GibbsymError, InfeasibleError, TooLargeError
from gibbsym.evaluate.lambdify import float_array
from gibbsym.inference.likelihood import Counts, Gaussian, JointMeans, Likelihood, Stein, Term
from gibbsym.manifold.manifold import GibbsManifold
from gibbsym.operators.convert import named_observables, observable
from gibbsym.operators.system import Space
from gibbsym.solve.family import Array
from gibbsym.solve.model import Model
from gibbsym.solve.thermal import pack, unpack

MAX_QUANTUM_STATES = 256
MAX_TABLE = 2**26  # outcomes × states²
_ROOT = 0.5**0.5
KETS = {
    "Z": [[1, 0], [0, 1]],
    "X": [[_ROOT, _ROOT], [_ROOT, -_ROOT]],
    "Y": [[_ROOT, 1j * _ROOT], [_ROOT, -1j * _ROOT]],
}


class Sample(ABC):
    """Measured data. Make one with a `from_…` method, or with `gs.read_sample`."""

    size: float  # the number of copies that were measured
    is_quantum: bool

    @staticmethod
    def from_counts(counts: Any, variables: Sequence[str] | None = None) -> "Sample":
        """Classical counts: an array in C order, or a dict from outcome to count.

        An outcome is a label, or a tuple of labels. `variables` names the tuple's places, or the
        array's axes; by default they are the system's sites. Omitted outcomes count as zero.
        """
        return _Table(counts, variables)

    @staticmethod
    def from_observations(rows: Sequence[Any], variables: Sequence[str] | None = None) -> "Sample":
        """Classical data with one label, or one row of labels, for each observation."""
        listed = rows.tolist() if isinstance(rows, np.ndarray) else rows
        return _Table(Counter(tuple(r) if isinstance(r, list) else r for r in listed), variables)

    @staticmethod
    def from_settings(
        settings: Mapping[str, Any], order: str = "left", register: int | None = None
    ) -> "Sample":
        """Counts for each Pauli setting, as in {"XZ": {"01": 17}}. Bit 0 is the eigenvalue +1.

        Site 0 is on the left, or with `order="qiskit"` on the right, in settings and bits alike.
        Of keys such as "01 1" that hold more bits than qubits, `register` picks one group,
        counted from the left. A qubit with the setting I was not measured.
        """
        return _Settings(settings, order, register)

    @staticmethod
    def from_projectors(projectors: Sequence[Any], counts: Any) -> "Sample":
        """Counts of single projectors, given as kets or matrices, at one unknown intensity."""
        return _Projectors(projectors, counts)

    @staticmethod
    def from_means(
        observables: Any, means: Any, size: Any, measured: str | None = None, errors: Any = None
    ) -> "Sample":
        """Sample means. `size` is the number of shots behind each: one number, or one for each.

        Commuting observables with one size are taken as measured together. Others need
        `measured="separately"`, each on shots of its own, or `"stein"` for the paper's Eq. 9. With
        `errors`, the means are Gaussian with those standard errors, as after a calibration.
        """
        return _Means(observables, means, size, measured, errors)

    @abstractmethod
    def _terms(self, space: Space, quantum: bool) -> list[Term]: ...

    def likelihood(self, space: Space, quantum: bool) -> Likelihood:
        quantum |= self.is_quantum
        space.require(MAX_QUANTUM_STATES if quantum else 2**20, "inference")
        identity = np.eye(space.dimension).ravel() if quantum else np.ones(space.dimension)
        return Likelihood(self._terms(space, quantum), self.size, identity, quantum)

    def __repr__(self) -> str:
        return f"Sample of {self.size:g} measurements"


def _counts(values: Any) -> Array:
    counts = float_array(values)
    if not (np.isfinite(counts).all() and (counts >= 0).all()):
        raise GibbsymError("counts must be finite and not negative")
    if not counts.sum():
        raise GibbsymError("the sample is empty")
    if counts.sum() <= 1.001 and (counts % 1).any():
        raise GibbsymError(
            "these are frequencies, not counts; multiply them by the number of shots"
        )
    return counts


def label_key(label: Any) -> Any:
    """Labels match as numbers, or else as text in any letter case."""
    text = str(label).strip()
    try:
        number = Decimal(re.sub(r"^(-?\d+),(\d{1,2})$", r"\1.\2", text.replace("−", "-")))
        return number if number.is_finite() else text.casefold()
    except InvalidOperation:
        return " ".join(text.casefold().split())


def _position(wanted: Any, known: Sequence[Any]) -> int | None:
    if wanted in known:
        return known.index(wanted)
    matches = [i for i, label in enumerate(known) if label_key(label) == label_key(wanted)]
    return matches[0] if len(matches) == 1 else None


def _selection(outcomes: Array, count: int, quantum: bool) -> Any:
    """The flat projectors that add up the states with the same outcome."""
    from scipy.sparse import csr_array

    size = len(outcomes)
    columns = np.arange(size) * (size + 1 if quantum else 1)
    rows = csr_array((np.ones(size), (outcomes, columns)), (count, size ** (1 + quantum)))
    return rows.toarray() if count * rows.shape[1] <= 4096 else rows


class _Table(Sample):
    is_quantum = False

    def __init__(
        self, counts: Any, variables: Sequence[str] | None, places: Mapping[Any, str] | None = None
    ) -> None:
        self.variables = (
            [variables] if isinstance(variables, str) else variables and list(variables)
        )
        self.cells, self.places = None, places or {}
        if isinstance(counts, Mapping) or hasattr(counts, "to_dict"):
            counts = dict(counts.items())
            self.cells = [key if isinstance(key, tuple) else (key,) for key in counts]
            counts = list(counts.values())
        self.counts = _counts(counts)
        self.size = float(self.counts.sum())

    def _sites(self, space: Space) -> list[int | None]:
        """For each column of the data, its site."""
        if not self.variables:
            return list(range(len(space.sites)))
        names = [site.name for site in space.sites]
        if not any(names) and len(self.variables) == len(names):
            return list(range(len(names)))
        sites = [_position(name, names) for name in self.variables]
        used = [site for site in sites if site is not None]
        if not used or len(set(used)) < len(used):
            raise GibbsymError(
                f"the data have the columns {self.variables}, which do not match the system {space}"
            )
        unused = [name for name, site in zip(self.variables, sites, strict=True) if site is None]
        if unused and (missing := [name for i, name in enumerate(names) if i not in used]):
            raise GibbsymError(
                f"the data have no column for {missing}, but have {unused}; rename one side"
            )
        return sites

    def _table(self, space: Space, sites: list[int | None]) -> Array:
        used = [site for site in sites if site is not None]
        shape = [space.dims[site] for site in used]
        if self.cells is None:
            spare = tuple(axis for axis, site in enumerate(sites) if site is None)
            counts = self.counts.sum(spare) if self.counts.ndim == len(sites) else self.counts
            if counts.size != np.prod(shape) or (
                counts.ndim > 1 < len(shape) and list(counts.shape) != shape
            ):
                raise GibbsymError(
                    f"the counts have shape {counts.shape}, but the system has {tuple(shape)} outcomes"
                )
            return counts.reshape(shape)
        table, known = np.zeros(shape), [{} for _ in sites]  # type: ignore[var-annotated]
        for cell, count in zip(self.cells, self.counts, strict=True):
            where = self.places.get(cell, "")
            if len(cell) == 1 < len(sites) and isinstance(cell[0], str):
                cell = tuple(cell[0].replace(" ", ""))
            if len(cell) != len(sites):
                raise GibbsymError(f"{where}the outcome {cell} needs {len(sites)} labels")
            for label, site, seen in zip(cell, sites, known, strict=True):
                if site is not None and label not in seen:
                    own = space.sites[site]
                    labels = own.labels if own.kind == "variable" else range(own.dimension)
                    if (position := _position(label, labels)) is None:
                        raise GibbsymError(
                            f"{where}{own.name or f'site {site}'} has no outcome {label!r}; it has {list(labels)}"
                        )
                    seen[label] = position
            table[tuple(seen[label] for label, seen in zip(cell, known, strict=True) if seen)] += (
                count
            )
        return table

    def _terms(self, space: Space, quantum: bool) -> list[Term]:
        sites = self._sites(space)
        table = self._table(space, sites)
        digits = [
            np.arange(space.dimension) // space.strides[s] % space.dims[s]
            for s in sites
            if s is not None
        ]
        outcomes = np.ravel_multi_index(digits, table.shape)
        return [Counts(_selection(outcomes, table.size, quantum), table.reshape(1, -1))]


def table_sample(
    counts: Mapping[Any, float], variables: Sequence[str], places: Mapping[Any, str]
) -> Sample:
    """Counts from a file. `places` says where each cell stood, for error messages."""
    return _Table(counts, variables, places)


def _outcome(key: Any, setting: str, register: int | None) -> str:
    """Return the bits of the measured qubits, in the order in which they are written."""
    if (
        isinstance(key, str)
        and len(key) == len(setting)
        and not key.strip("01")
        and "I" not in setting
        and not register
    ):
        return key
    measured = len(setting.replace("I", ""))
    if isinstance(key, int | np.integer):
        raise GibbsymError(
            f"write the outcome {key} of {setting} as a string of bits, or in hex as '0x{key:x}'"
        )
    groups = key.lower().replace("_", "").split()
    if register is not None:
        if not 0 <= register < len(groups):
            raise GibbsymError(f"the outcome {key!r} has no register {register}")
        groups = [groups[register]]
    bits = "".join(groups)
    if re.fullmatch("0x[0-9a-f]+", bits):
        if measured < len(setting):
            raise GibbsymError(
                f"a hex outcome is ambiguous for the setting {setting}, which holds an I; write bits"
            )
        bits = f"{int(bits, 16):0{measured}b}"
    bits = bits.removeprefix("0b")
    if not re.fullmatch("[01]+", bits) or len(bits) not in (len(setting), measured):
        hint = "; say which group was measured, as in register=0" if len(groups) > 1 else ""
        raise GibbsymError(
            f"the setting {setting} needs outcomes of {len(setting)} bits, got {key!r}{hint}"
        )
    return (
        bits
        if len(bits) == measured
        else "".join(b for b, s in zip(bits, setting, strict=True) if s != "I")
    )


class _Settings(Sample):
    def __init__(self, settings: Mapping[str, Any], order: str, register: int | None) -> None:
        if order not in ("left", "qiskit"):
            raise GibbsymError(f'order is "left" or "qiskit", got {order!r}')
        step, self.counts = (1 if order == "left" else -1), {}  # type: ignore[var-annotated]
        for given, outcomes in settings.items():
            setting = "".join(str(given).upper().split())
            if not re.fullmatch("I*[XYZ][IXYZ]*", setting) or len(setting) != len(
                "".join(str(next(iter(settings))).split())
            ):
                raise GibbsymError(
                    f"a setting is one of X, Y, Z or I for each qubit, got {given!r}"
                )
            Space.plain(*[2] * len(setting)).require(MAX_QUANTUM_STATES, "inference")
            bits = len(setting.replace("I", ""))
            if not isinstance(outcomes, Mapping):
                if np.shape(outcomes) != (2**bits,):
                    raise GibbsymError(
                        f"the setting {setting} needs a dict of counts, or a list of {2**bits}"
                    )
                outcomes = {f"{i:0{bits}b}": count for i, count in enumerate(outcomes)}
            if (values := float_array(list(outcomes.values()))).any():
                row = self.counts.setdefault(setting[::step], np.zeros(2**bits))
                for key, count in zip(outcomes, _counts(values).tolist(), strict=True):
                    row[int(_outcome(key, setting, register)[::step], 2)] += count
        self.size = float(_counts([row.sum() for row in self.counts.values()]).sum())
        self.is_quantum = bool(set("".join(self.counts)) & {"X", "Y"})

    def _terms(self, space: Space, quantum: bool) -> list[Term]:
        qubits = len(next(iter(self.counts)))
        if space.dimension != 2**qubits or not (space.is_binary or len(space.dims) == 1):
            raise GibbsymError(
                f"the data are on {qubits} qubits, but the model's system is {space}"
            )
        if sum(map(len, self.counts.values())) * 4**qubits > MAX_TABLE:
            raise TooLargeError(f"outcomes × states² is limited to {MAX_TABLE}")
        local = {
            letter: np.einsum("oi,oj->oij", kets, np.conj(kets)) for letter, kets in KETS.items()
        }
        local["I"], terms = np.eye(2)[None], []
        for _, group in itertools.groupby(sorted(self.counts, key=_idle), key=_idle):
            own = list(group)
            blocks = []
            for setting in own:
                effects = local[setting[0]]
                for letter in setting[1:]:
                    product = (
                        effects[:, None, :, None, :, None]
                        * local[letter][None, :, None, :, None, :]
                    )
                    effects = product.reshape(-1, 2 * effects.shape[1], 2 * effects.shape[1])
                blocks.append(effects)
            effects = np.concatenate(blocks)
            rows = pack(effects) if quantum else effects.diagonal(0, 1, 2).real.copy()
            terms.append(Counts(rows, np.array([self.counts[setting] for setting in own])))
        return list(terms)


def _idle(setting: str) -> int:
    return setting.count("I")


class _Projectors(Sample):
    is_quantum = True

    def __init__(self, projectors: Sequence[Any], counts: Any) -> None:
        self.counts, matrices = _counts(counts), []
        for i, given in enumerate(projectors, 1):
            given = given.full() if hasattr(given, "full") else given
            if isinstance(given, np.ndarray | list | tuple) and np.squeeze(given).ndim == 1:
                ket = np.squeeze(given).astype(complex)
                given = np.outer(ket, ket.conj()) / np.vdot(ket, ket).real
            matrices.append(observable(given, f"projector {i}").numpy())
            values = np.linalg.eigvalsh(matrices[-1])
            if (
                values[0] < -1e-9 * values[-1]
                or values[-1] <= 0
                or matrices[-1].shape != matrices[0].shape
            ):
                raise GibbsymError(f"projector {i} must be positive, and as large as the first")
        if self.counts.shape != (len(matrices),):
            raise GibbsymError(
                f"expected {len(matrices)} counts, one for each projector, got shape {self.counts.shape}"
            )
        self.rows, self.size = pack(np.array(matrices, complex)), float(self.counts.sum())

    def _terms(self, space: Space, quantum: bool) -> list[Term]:
        space.join(Space.plain(round(self.rows.shape[1] ** 0.5)))
        return [Counts(self.rows, self.counts[None], complete=False)]


def require_feasible(observables: Sequence[Any], means: Array, remedy: str) -> None:
    try:
        GibbsManifold(observables).fit(means)
    except BoundaryError:
        return
    except InfeasibleError:
        raise InfeasibleError(
            f"no state has the means {np.array2string(means, threshold=8)}; {remedy}"
        ) from None


class _Means(Sample):
    def __init__(
        self, observables: Any, means: Any, size: Any, measured: str | None, errors: Any
    ) -> None:
        named = named_observables(observables)
        self.operators, self.measured = list(named.values()), measured
        if isinstance(means, Mapping) and set(means) == set(named):
            means = [means[name] for name in named]
        self.means, self.errors = np.atleast_1d(float_array(means)), None
        if not named or self.means.shape != (len(named),) or not np.isfinite(self.means).all():
            raise GibbsymError(f"expected {len(named)} finite means, one for each observable")
        if measured not in (None, "separately", "stein"):
            raise GibbsymError(f'measured is "separately" or "stein", got {measured!r}')
        self.sizes = self._positive(size, "size")
        self.is_quantum = not all(op.is_diagonal for op in self.operators)
        if errors is not None:
            self.errors, self.measured = self._positive(errors, "errors"), "separately"
        elif np.ndim(size) and measured != "stein":
            self.measured = "separately"
        if self.measured != "separately" and np.ptp(self.sizes):
            raise GibbsymError("Eq. 9 has one sample size")
        self.size = float(self.sizes.sum() if self.measured == "separately" else self.sizes[0])
        if self.measured is None and self.is_quantum and not self._commute():
            raise GibbsymError(
                'these observables do not commute, so say how they were measured: measured="separately" '
                'if each had shots of its own, or "stein" for the idealisation of the paper\'s Eq. 9'
            )

    def _positive(self, values: Any, name: str) -> Array:
        array = float_array(values)
        if (
            array.shape not in ((), self.means.shape)
            or not ((array > 0) & np.isfinite(array)).all()
        ):
            raise GibbsymError(f"{name} must be a positive number, or one for each observable")
        return np.broadcast_to(array, self.means.shape)

    def _commute(self) -> bool:
        matrices = [(m := op.numpy()) / max(abs(m).max(), 1e-300) for op in self.operators]
        return all(abs(a @ b - b @ a).max() < 1e-10 for a, b in itertools.combinations(matrices, 2))

    def _terms(self, space: Space, quantum: bool) -> list[Term]:
        space = space.join(self.operators[0].space)
        rows = Model(space, [], None).flat(self.operators, quantum)
        if self.errors is not None:
            return [Gaussian(rows, self.means, self.errors)]
        if self.measured == "stein":
            require_feasible(
                self.operators, self.means, 'Eq. 9 does not apply, but measured="separately" does'
            )
            identity = np.eye(space.dimension).ravel() if quantum else np.ones(space.dimension)
            return [Stein(rows, self.means, self.size, identity, quantum)]
        groups = [[i] for i in range(len(rows))] if self.measured else [list(range(len(rows)))]
        terms = [_joint_term(rows[g], self.means[g], self.sizes[g[0]], quantum) for g in groups]
        if all(
            isinstance(t, Counts) and t.counts.shape == (1, 2) and isinstance(t.rows, np.ndarray)
            for t in terms
        ):
            return [
                Counts(np.vstack([t.rows for t in terms]), np.vstack([t.counts for t in terms]))
            ]  # type: ignore[attr-defined]
        return terms


def _joint_term(rows: Array, means: Array, size: float, quantum: bool) -> Term:
    """The means of commuting observables. If they fix the frequencies, they are as good as counts."""
    scaled = rows / (abs(rows).max(1, keepdims=True) + 1e-300)
    if quantum:
        mixing = np.random.default_rng(0).uniform(1, 2, len(rows))
        vectors = np.linalg.eigh(unpack(mixing @ scaled))[1]
        projectors = pack(np.einsum("io,jo->oij", vectors, vectors.conj()))
        rows, scaled = rows @ projectors.T, scaled @ projectors.T
    _, first, outcomes = np.unique(scaled.round(11), axis=1, return_index=True, return_inverse=True)
    effects, values = _selection(outcomes.ravel(), len(first), False), rows[:, first]
    effects = effects @ projectors if quantum else effects
    remedy = "if they were corrected or calibrated, give their standard `errors`"
    table = np.vstack([values, np.ones(len(first))])
    if table.shape[0] == table.shape[1] == 2:
        frequencies = np.array([values[0, 1] - means[0], means[0] - values[0, 0]]) / (
            values[0, 1] - values[0, 0]
        )
        if frequencies.min() > -1e-12:
            return Counts(effects, size * np.where(frequencies > 1e-14, frequencies, 0)[None])
    require_feasible(list(values), means, remedy)
    if len(first) <= len(table) and np.linalg.matrix_rank(
        table / abs(table).max(1, keepdims=True)
    ) == len(first):
        frequencies = np.linalg.lstsq(table, np.r_[means, 1])[0]
        return Counts(effects, size * np.where(frequencies > 1e-14, frequencies, 0)[None])
    return JointMeans(effects, values, means, size)
