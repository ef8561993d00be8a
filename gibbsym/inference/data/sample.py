"""`Sample`, the public container of measured data, with a constructor for each kind of data.

A sample is built without a model. `likelihood_of` later matches its variables and outcomes to the
sites of the model's system, by name where they have names.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gibbsym.aliases import ArrayLike, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.inference.data.classical_counts import (
    Keyed,
    Tally,
    checked_counts,
    refuse_totals,
    variable_names,
)
from gibbsym.inference.data.columns import cell_text, count_column
from gibbsym.inference.data.means import Means
from gibbsym.inference.data.qiskit_results import HEX_KEY, QubitOrder, qubit_order, recorded_counts
from gibbsym.inference.data.tomography import MAX_QUANTUM_STATES, Projectors, Settings
from gibbsym.inference.likelihood.likelihood import Likelihood
from gibbsym.inference.probes import divided
from gibbsym.symbolic.operators.foreign import is_instance
from gibbsym.symbolic.operators.space import Space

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
        counts: Foreign, variables: Sequence[str] | None = None, order: str | None = None
    ) -> "Sample":
        """Return a sample of classical counts, with the multinomial law L ∝ Π pⁿ.

        Parameters
        ----------
        counts : array_like, dict, or a result of Qiskit
            An array in C order, or a dict from outcome to count. An outcome is a label, or a tuple
            of labels. Omitted outcomes count as zero. A series or a contingency table of pandas
            goes by the names of its index.
        variables : sequence of str, optional
            The names of the tuple's places, or of the array's axes. By default they are the
            system's sites.
        order : {"left", "qiskit"}, optional
            As for `from_settings`, where there are no names.
        """
        if recorded_counts(counts) is not None:
            return Sample.from_settings(counts, order)
        return Sample(Tally(counts, variables, qubit_order(order, counts)))

    @staticmethod
    def from_observations(
        rows: Foreign,
        variables: Sequence[str] | None = None,
        order: str | None = None,
        count: str | bool | None = None,
    ) -> "Sample":
        """Return a sample of classical observations, which are counted as for `from_counts`.

        Parameters
        ----------
        rows : iterable, dict or data frame
            One label, or one row of labels, for each observation; or columns by name.
        variables : sequence of str, optional
            The names of the places in a row, or the columns to use.
        order : {"left", "qiskit"}, optional
            As for `from_settings`, where there are no names.
        count : str or False, optional
            The column that says how often each row was seen. As in `gs.read_sample`, it is found
            by a usual name, such as count or Freq. False says that there is none.
        """
        names = variable_names(variables)
        if is_instance(rows, "pandas", "DataFrame") and rows.columns.name is not None:
            return Sample.from_counts(rows, names or None)  # a contingency table
        if isinstance(rows, np.ndarray) and rows.dtype.names:
            rows = {name: rows[name] for name in rows.dtype.names}
        if isinstance(rows, Keyed) and not is_instance(rows, "pandas", "Series"):
            return Sample(_tally_of_columns(dict(rows.items()), names, qubit_order(order), count))
        try:
            listed = rows.tolist() if isinstance(rows, np.ndarray) else rows
            counts = Counter(tuple(r) if isinstance(r, _ROW) else r for r in listed)
        except TypeError:
            raise GibbsymError("expected a list of labels, or of rows of labels") from None
        return Sample(Tally(counts, names, qubit_order(order, counts)))

    @staticmethod
    def from_settings(
        settings: Foreign,
        order: str | None = None,
        register: int | None = None,
        readout: "ArrayLike | None" = None,
    ) -> "Sample":
        """Return a sample of Pauli measurements, with a multinomial law for each setting.

        Parameters
        ----------
        settings : dict, or a result of Qiskit
            The counts of each setting, as in {"XZ": {"01": 17}}, or as a list in binary order.
            Bit 0 is the eigenvalue +1. A qubit with the setting I was not measured. Qiskit's
            results and the data of its `StateTomography` bring their own settings.
        order : {"left", "qiskit"}, optional
            Whether site 0 is on the left or on the right, in settings and bits alike. By default
            it is on the left, unless the counts are Qiskit's objects or have hex or spaced keys.
        register : int, optional
            Of keys such as "01 1" that hold more bits than qubits, the group to use, counted from
            the left.
        readout : array_like, optional
            A confusion matrix for all qubits, or one for each, from qubit 0 on. It is
            [[P(0|0), P(1|0)], [P(0|1), P(1|1)]] for the bit read given the true one, or the
            transpose.
        """
        if (recorded := recorded_counts(settings)) is not None:
            settings, order = recorded, QubitOrder.QISKIT if order is None else order
            if "" in recorded:
                return sample_of_bits(recorded[""], order, register, readout)
        return Sample(Settings(settings, order, register, readout))

    @staticmethod
    def from_projectors(
        projectors: Iterable[Foreign],
        counts: ArrayLike,
        times: "ArrayLike | None" = None,
        background: ArrayLike = 0,
    ) -> "Sample":
        """Return a sample of Poisson counts with the means t·(I·tr ρP + b), where I is unknown.

        Parameters
        ----------
        projectors : sequence
            Each P, as a positive matrix or as a ket of any norm. The kets of QuTiP and Qiskit are
            read too.
        counts : array_like
            One for each projector.
        times : array_like, optional
            The integration time t of each count, in any unit. By default each is 1.
        background : number or array_like, default 0
            The known dark counts b in each unit of time: one rate, or one for each projector.
        """
        return Sample(Projectors(projectors, counts, times, background))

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


def sample_of_bits(
    counts: Mapping[str, Foreign],
    order: str | None,
    register: int | None,
    readout: "ArrayLike | None",
) -> Sample:
    """Return a sample from counts of bit strings with no Pauli setting, taken as measured in Z.

    The options are those of `Sample.from_settings`.
    """
    if register is None and readout is None:
        return Sample.from_counts(counts, None, order)
    groups = next(iter(counts), "").split()
    if not groups or HEX_KEY.fullmatch(groups[0]):
        raise GibbsymError(
            'these outcomes do not show how many qubits there are; nest them, as in {"ZZ": {...}}'
        )
    if register is not None and not 0 <= register < len(groups):
        raise GibbsymError(f"the outcomes have no register {register}; they count from 0")
    bits = "".join(groups) if register is None else groups[register]
    return Sample(Settings({"Z" * len(bits): counts}, order, register, readout))


def likelihood_of(sample: Sample, space: Space, quantum: bool) -> Likelihood:
    """Return the likelihood of a sample, as a function of the states of the system `space`.

    `quantum` says that the model needs density matrices. They are also used if the data need them;
    otherwise states are probability vectors.
    """
    quantum |= sample._data.is_quantum
    space.require(MAX_QUANTUM_STATES if quantum else MAX_CLASSICAL_STATES, "inference")
    return Likelihood(sample._data.terms(space, quantum), sample.size, divided(space).dims, quantum)


def _tally_of_columns(
    columns: Mapping[Foreign, Foreign],
    names: list[str],
    order: QubitOrder | None,
    count: str | bool | None,
) -> Tally:
    """Count the distinct rows of the columns `names`, weighted by any column of counts."""
    if count is None or count is True:
        cells = zip(*_rows(columns, list(columns)), strict=True)
        texts = {str(n): list(map(cell_text, own)) for n, own in zip(columns, cells, strict=False)}
        count = count_column(texts, names)
    names = names or [name for name in columns if not (count and name == count)]
    for unused in [name for name in columns if count and name not in (*names, count)]:
        refuse_totals(unused, columns[unused])
    rows = _rows(columns, names)
    weights = checked_counts(_rows(columns, [count]))[:, 0] if count else np.ones(len(rows))
    counts: dict[tuple[object, ...], float] = defaultdict(float)
    for row, weight in zip(rows, weights.tolist(), strict=True):
        counts[row] += weight
    return Tally(counts, names, order, counted_by=count or None)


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
