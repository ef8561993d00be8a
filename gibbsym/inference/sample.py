"""Measured data. A sample meets a system only when it is used, and aligns with it by name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gibbsym.errors import GibbsymError
from gibbsym.inference.likelihood import Likelihood
from gibbsym.inference.means import Means
from gibbsym.inference.tally import Tally
from gibbsym.inference.tomography import MAX_QUANTUM_STATES, Projectors, Settings
from gibbsym.operators.space import Space


class Sample:
    """Measured data. Make one with a `from_…` method, or with `gs.read_sample`."""

    def __init__(self, data: Tally | Settings | Projectors | Means) -> None:
        self._data = data
        self.size = data.size  # the number of copies that were measured

    @staticmethod
    def from_counts(counts: Any, variables: Sequence[str] | None = None) -> "Sample":
        """Classical counts: an array in C order, or a dict from outcome to count.

        An outcome is a label, or a tuple of labels. `variables` names the tuple's places, or the
        array's axes; by default they are the system's sites. Omitted outcomes count as zero.
        """
        return Sample(Tally(counts, variables))

    @staticmethod
    def from_observations(rows: Any, variables: Sequence[str] | None = None) -> "Sample":
        """Classical data with one label, or one row of labels, for each observation.

        A dict of columns, or a data frame, brings the names of its variables.
        """
        if hasattr(rows, "keys"):
            variables = list(variables or rows)
            if len({len(rows[name]) for name in variables}) != 1:
                raise GibbsymError("the columns of the observations differ in length")
            rows = list(zip(*(rows[name] for name in variables), strict=True))
        listed = rows.tolist() if isinstance(rows, np.ndarray) else rows
        return Sample(
            Tally(Counter(tuple(r) if isinstance(r, list) else r for r in listed), variables)
        )

    @staticmethod
    def from_settings(
        settings: Mapping[str, Any], order: str = "left", register: int | None = None
    ) -> "Sample":
        """Counts for each Pauli setting, as in {"XZ": {"01": 17}}. Bit 0 is the eigenvalue +1.

        Site 0 is on the left, or with `order="qiskit"` on the right, in settings and bits alike.
        Of keys such as "01 1" that hold more bits than qubits, `register` picks one group,
        counted from the left. A qubit with the setting I was not measured.
        """
        return Sample(Settings(settings, order, register))

    @staticmethod
    def from_projectors(projectors: Sequence[Any], counts: Any) -> "Sample":
        """Counts of single projectors, given as kets or matrices, at one unknown intensity."""
        return Sample(Projectors(projectors, counts))

    @staticmethod
    def from_means(
        observables: Any, means: Any, size: Any, measured: str | None = None, errors: Any = None
    ) -> "Sample":
        """Sample means. `size` is the number of shots behind each: one number, or one for each.

        Commuting observables with one size are taken as measured together. Others need
        `measured="separately"`, each on shots of its own, or `"stein"` for the paper's Eq. 9. With
        `errors`, the means are Gaussian with those standard errors, as after a calibration.
        """
        return Sample(Means(observables, means, size, measured, errors))

    def likelihood(self, space: Space, quantum: bool) -> Likelihood:
        quantum |= self._data.is_quantum
        space.require(MAX_QUANTUM_STATES if quantum else 2**20, "inference")
        identity = np.eye(space.dimension).ravel() if quantum else np.ones(space.dimension)
        return Likelihood(self._data.terms(space, quantum), self.size, identity, quantum)

    def __repr__(self) -> str:
        return f"Sample of {self.size:g} measurements"
