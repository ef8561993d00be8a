"""Data from quantum state tomography: counts for Pauli settings, or for single projectors.

A setting such as "XZ" names the Pauli matrix that was measured on each qubit. Both kinds of data
become likelihood terms through the measurement operator of each outcome.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from gibbsym.aliases import Array, ArrayLike, Foreign
from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.gibbs.numeric.spectral_batch import pack
from gibbsym.inference.data.classical_counts import (
    Keyed,
    checked_counts,
    is_labelled,
    listed_counts,
)
from gibbsym.inference.data.qiskit_results import QubitOrder, qubit_order, recorded_counts
from gibbsym.inference.likelihood.terms import Counts, CountsWithBackground, LikelihoodTerm
from gibbsym.inference.probes import ket_projector
from gibbsym.symbolic.numeric.arrays import float_array
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.foreign import as_list, ket_amplitudes
from gibbsym.symbolic.operators.space import Space

MAX_QUANTUM_STATES = 256
MAX_TABLE = 2**26  # outcomes × states²
_WHOLE = 1e-9  # the relative rounding of a count that came from a frequency
_UNIT_SUM = 1e-3  # tolerance on the sum of probabilities that were typed to a few digits
_NEGATIVE_ROUNDING = 1e-9  # of a projector's eigenvalue, relative to its largest

_ROOT = 0.5**0.5
_KETS = {  # for the bits 0 and 1
    "Z": np.array([[1, 0], [0, 1]]),
    "X": np.array([[_ROOT, _ROOT], [_ROOT, -_ROOT]]),
    "Y": np.array([[_ROOT, 1j * _ROOT], [_ROOT, -1j * _ROOT]]),
}
_PROJECTORS = {letter: np.einsum("oi,oj->oij", kets, kets.conj()) for letter, kets in _KETS.items()}
_PROJECTORS["I"] = np.eye(2)[None]


def _measured(setting: str) -> int:
    """The number of qubits that a setting measures."""
    return len(setting) - setting.count("I")


def _outcome(key: object, setting: str, register: int | None) -> str:
    """Normalise an outcome (bits, a tuple or hex) to a string with a bit for each measured qubit.

    The bits keep their written order. `register` picks one group of a key such as "01 1".
    """
    measured = _measured(setting)
    if isinstance(key, tuple):
        key = "".join(str(int(bit)) if bit in (0, 1) else str(bit) for bit in key)
    if not isinstance(key, str):
        hint = f", or in hex as '0x{key:x}'" if isinstance(key, int | np.integer) else ""
        raise GibbsymError(f"write the outcome {key} of {setting} as a string of bits{hint}")
    if len(key) == measured and not key.strip("01") and not register:
        return key
    groups = key.lower().replace("_", "").split()
    if register is not None:
        if not 0 <= register < len(groups):
            raise GibbsymError(f"the outcome {key!r} has no register {register}")
        groups = [groups[register]]
    bits = "".join(groups)
    if re.fullmatch("0x[0-9a-f]+", bits):
        if measured < len(setting):
            raise GibbsymError(
                f"a hex outcome is ambiguous for the setting {setting}, which holds an I; "
                "write bits"
            )
        bits = f"{int(bits, 16):0{measured}b}"
    bits = bits.removeprefix("0b")
    if not re.fullmatch("[01]+", bits) or len(bits) not in (len(setting), measured):
        hint = "; say which group was measured, as in register=0" if len(groups) > 1 else ""
        raise GibbsymError(
            f"the setting {setting} needs outcomes of {len(setting)} bits, got {key!r}{hint}"
        )
    if len(bits) == measured:
        return bits
    return "".join(bit for bit, letter in zip(bits, setting, strict=True) if letter != "I")


def _by_outcome(outcomes: Foreign, setting: str) -> Mapping[Foreign, Foreign]:
    """Return one setting's counts as a dict from outcome to count.

    They may be given as a dict, a Qiskit result, a list of shots, or a list in binary order.
    """
    if (recorded := recorded_counts(outcomes)) is not None:
        if list(recorded) not in ([""], [setting]):
            raise GibbsymError(f"the result for {setting} holds the settings {list(recorded)}")
        return next(iter(recorded.values()))
    if is_labelled(outcomes):
        return dict(outcomes.items())
    if isinstance(outcomes, list) and outcomes and all(isinstance(key, str) for key in outcomes):
        return Counter(outcomes)  # one for each shot
    bits, counts = _measured(setting), float_array(outcomes)
    if counts.shape != (2**bits,):
        raise GibbsymError(f"the setting {setting} needs a dict of counts, or a list of {2**bits}")
    return {f"{i:0{bits}b}": count for i, count in enumerate(counts)}


def _confusions(readout: "ArrayLike | None", qubits: int) -> Array:
    """Check `readout`, and return each qubit's confusion matrix, indexed [true bit, bit read]."""
    if readout is None:
        return np.broadcast_to(np.eye(2), (qubits, 2, 2))
    given = float_array(readout)
    if given.shape not in ((2, 2), (qubits, 2, 2)):
        raise GibbsymError(
            f"readout is a 2 × 2 confusion matrix, or one for each of the {qubits} qubits; "
            f"got the shape {given.shape}"
        )
    matrices = np.broadcast_to(given, (qubits, 2, 2))
    # If both the rows and the columns add up to 1, a matrix is symmetric. So there is no doubt.
    matrices = min(matrices, matrices.mT, key=lambda way: abs(way.sum(2) - 1).max())
    if not (abs(matrices.sum(2) - 1).max() < _UNIT_SUM and matrices.min() >= 0):
        raise GibbsymError(
            "readout holds probabilities that add up to 1 for each true bit, "
            "as in [[0.99, 0.01], [0.03, 0.97]]"
        )
    return matrices / matrices.sum(2, keepdims=True)


def _effects(settings: list[str], confusions: Array) -> Array:
    """Return the POVM element of each outcome of each setting, with outcomes in binary order.

    They include the readout errors in `confusions`. Without such errors they are projectors.
    """

    @cache
    def of_site(site: int, letter: str) -> Array:
        if letter == "I":
            return _PROJECTORS[letter]
        return (confusions[site].T @ _PROJECTORS[letter].reshape(2, 4)).reshape(2, 2, 2)

    @cache  # settings share their first letters
    def of_start(letters: str) -> Array:
        if not letters:
            return np.ones((1, 1, 1))
        before, last = of_start(letters[:-1]), of_site(len(letters) - 1, letters[-1])
        # A Kronecker product in outcomes, rows and columns at once.
        product = before[:, None, :, None, :, None] * last[:, None, :, None, :]
        return product.reshape(-1, 2 ** len(letters), 2 ** len(letters))

    matrices = np.concatenate([of_start(setting) for setting in settings])
    of_start.cache_clear()  # it refers to itself, so it would outlast this call
    return matrices


def _whole_counts(by_outcome: Mapping[object, Foreign], setting: str) -> Array:
    counts = listed_counts(by_outcome)
    if all(count >= 0 and count.is_integer() for count in counts.tolist()):
        return counts
    if (abs(checked_counts(counts) - counts.round()) > _WHOLE * counts).any():
        raise GibbsymError(
            f"the numbers for {setting} are not whole, and so not counts; give the raw ones, "
            "with `readout` in place of any correction, or else use Sample.from_means with errors"
        )
    return counts


class Settings:
    """Validated counts of the outcomes of each Pauli setting, stored with site 0 on the left.

    The arguments are those of `Sample.from_settings`.
    """

    def __init__(
        self,
        settings: Mapping[str, Foreign],
        order: str | None,
        register: int | None,
        readout: "ArrayLike | None",
    ) -> None:
        if not isinstance(settings, Keyed):
            raise GibbsymError('expected a dict of settings, such as {"XZ": {"01": 17}}')
        if not isinstance(register, int | np.integer | None):
            raise GibbsymError(f"register is a whole number, got {register!r}")
        known = qubit_order(order, *(outcomes for _, outcomes in settings.items()))
        direction = -1 if known is QubitOrder.QISKIT else 1
        self._qubits = 0
        self._counts: dict[str, Array] = {}
        for given, outcomes in settings.items():
            setting = self._setting(given)
            by_outcome = _by_outcome(outcomes, setting)
            if not (counts := _whole_counts(by_outcome, setting)).any():
                continue
            row = self._counts.setdefault(setting[::direction], np.zeros(2 ** _measured(setting)))
            for key, count in zip(by_outcome, counts.tolist(), strict=True):
                row[int(_outcome(key, setting, register)[::direction], 2)] += count
        self.size = float(checked_counts([row.sum() for row in self._counts.values()]).sum())
        self._confusions = _confusions(readout, self._qubits)
        self.is_quantum = any("X" in setting or "Y" in setting for setting in self._counts)
        self.is_order_open = known is None

    def _setting(self, given: object) -> str:
        """Validate a setting such as "XZ", and return it in capitals. The first fixes the size."""
        setting = "".join(str(given).upper().split())
        is_first, self._qubits = not self._qubits, self._qubits or len(setting)
        if not re.fullmatch("I*[XYZ][IXYZ]*", setting) or len(setting) != self._qubits:
            raise GibbsymError(f"a setting is one of X, Y, Z or I for each qubit, got {given!r}")
        if is_first:
            Space.plain(*[2] * self._qubits).require(MAX_QUANTUM_STATES, "inference")
        return setting

    def terms(self, space: Space, quantum: bool) -> list[LikelihoodTerm]:
        """Return the multinomial likelihood terms, one for each number of measured qubits."""
        qubits = self._qubits
        if space.dimension != 2**qubits or not (space.is_binary or len(space.dims) == 1):
            raise GibbsymError(
                f"the data are on {qubits} qubits, but the model's system is {space}"
            )
        if sum(map(len, self._counts.values())) * 4**qubits > MAX_TABLE:
            raise TooLargeError(f"outcomes × states² is limited to {MAX_TABLE}")
        terms: list[LikelihoodTerm] = []
        widest_first = sorted(self._counts, key=_measured, reverse=True)
        for _, group in itertools.groupby(widest_first, key=_measured):
            settings = list(group)
            matrices = _effects(settings, self._confusions)
            rows = pack(matrices) if quantum else matrices.diagonal(0, 1, 2).real.copy()
            terms.append(Counts(rows, np.array([self._counts[setting] for setting in settings])))
        return terms


def _projector(given: Foreign, name: str) -> Array:
    """Return a measurement operator as a positive matrix, given such a matrix or any ket."""
    if (ket := ket_amplitudes(given)) is not None:
        given = ket_projector(ket, name)
    matrix = observable(given, name).numpy()
    values = np.linalg.eigvalsh(matrix)
    if values[-1] <= 0 or values[0] < -_NEGATIVE_ROUNDING * values[-1]:
        raise GibbsymError(f"{name} must be positive")
    return matrix


class Projectors:
    """Poisson counts, one for each projector, from a source of unknown constant intensity.

    Photon coincidences are an example. The arguments are those of `Sample.from_projectors`.
    """

    is_quantum = True
    is_order_open = False

    def __init__(
        self,
        projectors: Iterable[Foreign],
        counts: ArrayLike,
        times: "ArrayLike | None",
        background: ArrayLike,
    ) -> None:
        self._counts = checked_counts(counts)
        listed = as_list(projectors, "expected a list of kets or matrices")
        matrices = [_projector(given, f"projector {i}") for i, given in enumerate(listed, 1)]
        for i, matrix in enumerate(matrices, 1):
            if matrix.shape != matrices[0].shape:
                raise GibbsymError(f"projector {i} must be as large as the first")
        if self._counts.shape != (len(matrices),):
            raise GibbsymError(
                f"expected {len(matrices)} counts, one for each projector, "
                f"got shape {self._counts.shape}"
            )
        spans = np.ones(len(matrices)) if times is None else float_array(times)
        if spans.shape not in ((), (len(matrices),)) or not ((spans > 0) & (spans < np.inf)).all():
            raise GibbsymError("times must hold a positive number for each projector")
        self._rows = pack(np.array(matrices, complex)) * (spans / spans.max())[..., None]
        self.size = float(self._counts.sum())
        rates = float_array(background)
        if rates.shape not in ((), (len(matrices),)) or not (rates >= 0).all():
            raise GibbsymError("background is a rate ≥ 0, or one such rate for each projector")
        self._dark = np.broadcast_to(rates * spans, len(matrices))
        if self._dark.sum() >= self.size:
            raise GibbsymError(
                f"the background would give {self._dark.sum():.6g} counts, and there are only "
                f"{self.size:.6g}; it is the rate for one projector, in the unit of `times`"
            )

    def terms(self, space: Space, quantum: bool) -> list[LikelihoodTerm]:
        """Return the Poisson likelihood term of these counts, with any dark counts included."""
        space.join(Space.plain(math.isqrt(self._rows.shape[1])))  # refuses another size
        if self._dark.any():
            return [CountsWithBackground(self._rows, self._counts, self._dark)]
        return [Counts(self._rows, self._counts[None], is_normalised=False)]
