"""Measured data. A sample meets a system only when it is used, and aligns with it by name."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gibbsym.aliases import ArrayLike, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.inference.likelihood import Likelihood
from gibbsym.inference.means import Means
from gibbsym.inference.probes import divided
from gibbsym.inference.tally import Keyed, Tally, variable_names
from gibbsym.inference.tomography import MAX_QUANTUM_STATES, Projectors, Settings
from gibbsym.operators.space import Space

MAX_CLASSICAL_STATES = 2**20
_ROW = (list, np.ndarray)  # rows that must become tuples to be counted


class Sample:
    """Measured data. Make one with a `from_…` method, or with `gs.read_sample`.

    Attributes
    ----------
    size : float
        N, the number of copies that were measured.

    Examples
    --------
    >>> import gibbsym as gs
    >>> gs.Sample.from_counts({"heads": 7, "tails": 3})
    Sample of 10 measurements
    >>> gs.Sample.from_settings({"X": {"0": 60, "1": 40}, "Z": [95, 5]}).size
    200.0
    """

    def __init__(self, data: Tally | Settings | Projectors | Means) -> None:
        if not isinstance(data, Tally | Settings | Projectors | Means):
            raise GibbsymError("make a sample with gs.Sample.from_… or gs.read_sample")
        self._data = data
        self.size = data.size

    @staticmethod
    def from_counts(
        counts: "ArrayLike | Mapping[Foreign, float]", variables: Sequence[str] | None = None
    ) -> "Sample":
        """Return a sample of classical counts, with the multinomial law L ∝ Π pⁿ.

        Parameters
        ----------
        counts : array_like or dict
            An array in C order, or a dict from outcome to count. An outcome is a label, or a tuple
            of labels. Omitted outcomes count as zero.
        variables : sequence of str, optional
            The names of the tuple's places, or of the array's axes. By default they are the
            system's sites.
        """
        return Sample(Tally(counts, variables))

    @staticmethod
    def from_observations(rows: Foreign, variables: Sequence[str] | None = None) -> "Sample":
        """Return a sample of classical observations, which are counted as for `from_counts`.

        Parameters
        ----------
        rows : iterable, dict or data frame
            One label, or one row of labels, for each observation; or columns by name.
        variables : sequence of str, optional
            The names of the places in a row, or the columns to use.
        """
        names = variable_names(variables)
        if isinstance(rows, Keyed):
            columns = dict(rows.items())
            names = names or list(columns)  # type: ignore[arg-type]
            rows = _rows(columns, names)
        elif isinstance(rows, np.ndarray):
            rows = rows.tolist()
        try:
            counts = Counter(tuple(r) if isinstance(r, _ROW) else r for r in rows)
        except TypeError:
            raise GibbsymError("expected a list of labels, or of rows of labels") from None
        return Sample(Tally(counts, names))

    @staticmethod
    def from_settings(
        settings: "Mapping[str, Mapping[str, float] | ArrayLike]",
        order: str = "left",
        register: int | None = None,
    ) -> "Sample":
        """Return a sample of Pauli measurements, with a multinomial law for each setting.

        Parameters
        ----------
        settings : dict
            The counts of each setting, as in {"XZ": {"01": 17}}, or as a list in binary order.
            Bit 0 is the eigenvalue +1. A qubit with the setting I was not measured.
        order : {"left", "qiskit"}
            Whether site 0 is on the left or on the right, in settings and bits alike.
        register : int, optional
            Of keys such as "01 1" that hold more bits than qubits, the group to use, counted from
            the left.
        """
        return Sample(Settings(settings, order, register))

    @staticmethod
    def from_projectors(projectors: Iterable[Foreign], counts: ArrayLike) -> "Sample":
        """Return a sample of Poisson counts, with means I·tr(ρP) for one unknown intensity I.

        Parameters
        ----------
        projectors : sequence
            Each P, as a positive matrix or as a ket of any norm. The kets of QuTiP and Qiskit are
            read too.
        counts : array_like
            One for each projector.
        """
        return Sample(Projectors(projectors, counts))

    @staticmethod
    def from_means(
        observables: Foreign,
        means: "ArrayLike | Mapping[str, float]",
        size: ArrayLike,
        measured: str | None = None,
        errors: "ArrayLike | None" = None,
    ) -> "Sample":
        """Return a sample of means, with the law exp(−N S(μ‖p)) for each set measured together.

        Here p is the distribution of outcomes, and μ the one nearest to it that has these means.

        Parameters
        ----------
        observables : list or dict
            Anything that `gs.operator` reads.
        means : array_like or dict
            One for each observable.
        size : number or array_like
            N, the shots behind each mean: one number, or one for each.
        measured : {"separately", "stein"}, optional
            Commuting observables with one size are taken as measured together. Others need
            "separately", each on shots of its own, or "stein" for the paper's Eq. 9.
        errors : number or array_like, optional
            Standard errors. With them the means are Gaussian, as after a calibration.
        """
        return Sample(Means(observables, means, size, measured, errors))

    def __repr__(self) -> str:
        return f"Sample of {self.size:g} measurements"


def likelihood_of(sample: Sample, space: Space, quantum: bool) -> Likelihood:
    """Align a sample with a system. States are matrices if either model or data are `quantum`."""
    quantum |= sample._data.is_quantum
    space.require(MAX_QUANTUM_STATES if quantum else MAX_CLASSICAL_STATES, "inference")
    return Likelihood(sample._data.terms(space, quantum), sample.size, divided(space).dims, quantum)


def _rows(columns: Mapping[Foreign, Foreign], names: list[str]) -> list[tuple[object, ...]]:
    if missing := [name for name in names if name not in list(columns)]:
        raise GibbsymError(f"the observations have no column {missing}; they have {list(columns)}")
    try:
        return list(zip(*(columns[name] for name in names), strict=True))
    except TypeError:
        raise GibbsymError(
            "each column is a list of labels; for counts by outcome, use Sample.from_counts"
        ) from None
    except ValueError:
        raise GibbsymError("the columns of the observations differ in length") from None
