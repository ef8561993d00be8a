"""Counts for Pauli settings, and for single projectors."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gibbsym.errors import GibbsymError, TooLargeError
from gibbsym.evaluate.arrays import float_array
from gibbsym.inference.likelihood import Counts, Term
from gibbsym.inference.tally import checked_counts
from gibbsym.operators.convert import observable
from gibbsym.operators.space import Space
from gibbsym.solve.thermal import pack

MAX_QUANTUM_STATES = 256

MAX_TABLE = 2**26  # outcomes × states²

_ROOT = 0.5**0.5

KETS: dict[str, Any] = {
    "Z": [[1, 0], [0, 1]],
    "X": [[_ROOT, _ROOT], [_ROOT, -_ROOT]],
    "Y": [[_ROOT, 1j * _ROOT], [_ROOT, -1j * _ROOT]],
}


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
    return (
        bits
        if len(bits) == measured
        else "".join(b for b, s in zip(bits, setting, strict=True) if s != "I")
    )


class Settings:
    def __init__(self, settings: Mapping[str, Any], order: str, register: int | None) -> None:
        if order not in ("left", "qiskit"):
            raise GibbsymError(f'order is "left" or "qiskit", got {order!r}')
        step = 1 if order == "left" else -1
        self.counts: dict[str, Any] = {}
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
                for key, count in zip(outcomes, checked_counts(values).tolist(), strict=True):
                    row[int(_outcome(key, setting, register)[::step], 2)] += count
        self.size = float(checked_counts([row.sum() for row in self.counts.values()]).sum())
        self.is_quantum = bool(set("".join(self.counts)) & {"X", "Y"})

    def terms(self, space: Space, quantum: bool) -> list[Term]:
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


class Projectors:
    is_quantum = True

    def __init__(self, projectors: Sequence[Any], counts: Any) -> None:
        self.counts, matrices = checked_counts(counts), []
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
                f"expected {len(matrices)} counts, one for each projector, "
                f"got shape {self.counts.shape}"
            )
        self.rows, self.size = pack(np.array(matrices, complex)), float(self.counts.sum())

    def terms(self, space: Space, quantum: bool) -> list[Term]:
        space.join(Space.plain(round(self.rows.shape[1] ** 0.5)))
        return [Counts(self.rows, self.counts[None], complete=False)]
