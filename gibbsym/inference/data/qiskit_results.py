"""Extract counts and Pauli settings from Qiskit's results, in memory or saved as JSON.

In Qiskit's bit strings, qubit 0 is the rightmost bit.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from gibbsym.aliases import Foreign
from gibbsym.choice import Choice
from gibbsym.errors import GibbsymError
from gibbsym.symbolic.operators.foreign import is_instance, is_qiskit

HEX_KEY = re.compile(r"0x[0-9a-f]+", re.IGNORECASE)
_QISKIT_KEY = re.compile(rf"{HEX_KEY.pattern}|[01]+( [01]+)+", re.IGNORECASE)
_BASES = "ZXY"  # by the index that qiskit-experiments gives them


class QubitOrder(Choice):
    """Whether qubit 0 is the leftmost character of a bit string or, as in Qiskit, the rightmost."""

    LEFT = "left"
    QISKIT = "qiskit"


def qubit_order(stated: str | None, *counts: object) -> QubitOrder | None:
    """Return the qubit order: as stated, else Qiskit's if the counts look like its, else None."""
    if stated is not None:
        return QubitOrder.read(stated, "order")
    return QubitOrder.QISKIT if any(map(_is_qiskits, counts)) else None


def _is_qiskits(counts: object) -> bool:
    if is_qiskit(counts):
        return True
    keys = counts if isinstance(counts, Mapping | list) else ()
    return any(isinstance(key, str) and _QISKIT_KEY.fullmatch(key) for key in keys)


class _Circuit(NamedTuple):
    """The counts and metadata of one circuit in a Qiskit result."""

    counts: dict[str, float]  # by bits, with a space between registers
    metadata: Mapping[str, Foreign]
    name: str = ""
    letters: str = _BASES  # the Pauli matrix of each index, in a tomography


def recorded_counts(value: Foreign) -> dict[str, dict[str, float]] | None:
    """Return {setting: {bits: count}} from a Qiskit result, or None if `value` is no such result.

    The counts of a lone circuit that names no setting stand under the setting "".
    """
    try:
        if not (circuits := _circuits(value)):
            return None
        settings: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for circuit in circuits:
            setting, counts = _measurement(circuit, is_alone=len(circuits) == 1)
            for bits, count in counts:
                settings[setting][bits] += count
    except GibbsymError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise GibbsymError(f"this Qiskit result holds no counts to read ({error!r})") from None
    return settings


def _circuits(value: Foreign) -> list[_Circuit]:
    if is_instance(value, "qiskit.primitives", "BitArray"):
        return [_Circuit(_of_one_state(value).get_counts(), {})]
    if is_instance(value, "qiskit.primitives", "SamplerPubResult"):
        return [_Circuit(_registers(value), value.metadata.get("circuit_metadata", {}))]
    if is_instance(value, "qiskit.primitives", "PrimitiveResult"):
        return [circuit for part in value for circuit in _circuits(part)]
    if is_instance(value, "qiskit.result", "Result"):
        value = value.to_dict()
    elif is_instance(value, "qiskit_experiments.framework", "ExperimentData"):
        letters = _letters(getattr(value.experiment, "_meas_circ_basis", None))
        return [circuit._replace(letters=letters) for circuit in _circuits(value.data())]
    if isinstance(value, Mapping) and isinstance(value.get("results"), list):
        return [_from_result(entry) for entry in value["results"]]
    if isinstance(value, list) and all(_has_counts(entry) for entry in value):
        return [_Circuit(entry["counts"], entry.get("metadata") or {}) for entry in value]
    return []


def _of_one_state(bits: Foreign) -> Foreign:
    if bits.size > 1:
        raise GibbsymError(
            f"the result is a sweep over {bits.size} values of the parameters, each a state of its "
            "own; pass the bits of one, as in result[0].data.meas[0]"
        )
    return bits


def _letters(basis: Foreign) -> str:
    """Return the Pauli letter that each index of a tomography basis measures, or "?" if none."""
    if basis is None:
        return _BASES
    from qiskit.quantum_info import Operator, Pauli

    letters = ""
    for index in range(basis.index_shape([0])[0]):
        turn = Operator(basis.circuit([index], [0]).remove_final_measurements(inplace=False))
        measured = turn.adjoint() @ Operator(Pauli("Z")) @ turn
        letters += next((name for name in _BASES if measured == Operator(Pauli(name))), "?")
    return letters


def _has_counts(entry: Foreign) -> bool:
    is_record = isinstance(entry, Mapping) and isinstance(entry.get("counts"), Mapping)
    return is_record and {"setting", "basis"}.isdisjoint(
        map(str.lower, entry)
    )  # those are not Qiskit's


def _registers(result: Foreign) -> dict[str, float]:
    """Return the counts of a sampler's result, with its classical registers joined shot by shot.

    As in Qiskit's counts, spaces separate the registers and the first one is on the right.
    """
    registers = [_of_one_state(bits).get_bitstrings() for bits in result.data.values()]
    shots = zip(*registers, strict=True)
    return dict(Counter(" ".join(reversed(shot)) for shot in shots))


def _from_result(entry: Mapping[str, Foreign]) -> _Circuit:
    header = entry["header"]
    sizes = [int(size) for _, size in reversed(header.get("creg_sizes") or [])]
    ends = list(itertools.accumulate(sizes or [int(header["memory_slots"])], initial=0))

    def spelled(key: str) -> str:
        if not HEX_KEY.fullmatch(key):
            return key
        bits = f"{int(key, 16):b}".zfill(ends[-1])
        return " ".join(bits[start:end] for start, end in itertools.pairwise(ends))

    counts = {spelled(key): count for key, count in entry["data"]["counts"].items()}
    return _Circuit(counts, header.get("metadata") or {}, header.get("name", ""))


def _measurement(circuit: _Circuit, is_alone: bool) -> tuple[str, list[tuple[str, float]]]:
    """Return a circuit's Pauli setting, and (bits, count) pairs for the qubits that it measured.

    The setting comes from tomography metadata or from the circuit's name. It is "" if there is
    neither, which is allowed only if the circuit `is_alone` in its result.
    """
    metadata, counts = circuit.metadata, list(circuit.counts.items())
    if "m_idx" in metadata:
        if "p_idx" in metadata or metadata.get("cond_clbits"):
            raise GibbsymError(
                "this tomography holds several states; pass the counts of one, by their settings"
            )
        letters = dict(enumerate(circuit.letters))
        setting = "".join(letters.get(int(index), "?") for index in reversed(metadata["m_idx"]))
        if "?" in setting:
            raise GibbsymError(
                "this tomography does not measure only X, Y and Z; "
                "give its projectors and counts to Sample.from_projectors"
            )
        places = [-1 - int(bit) for bit in reversed(metadata["clbits"])]
        return setting, [("".join(k.replace(" ", "")[i] for i in places), n) for k, n in counts]
    if re.fullmatch("[IXYZ]+", circuit.name):
        return circuit.name, counts
    if not is_alone:
        raise GibbsymError(
            "the result has several circuits that do not name their Pauli settings; "
            'give Sample.from_settings the counts of each, as in {"XZ": result.get_counts(0)}'
        )
    return "", counts
