"""Convert and validate the arguments of `Posterior`'s methods: observables, targets and sites."""

import math

import numpy as np

from gibbsym.aliases import Array, Foreign
from gibbsym.errors import GibbsymError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.state import GibbsState
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.foreign import is_qiskit, ket_amplitudes
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.subsystems import Sites, site_list

_ROUNDED = 1e-3  # tolerance on the norm or purity of a state that was typed to a few digits
_SYMMETRIC = 1e-9  # the relative rounding of an operator's entries


def ket_projector(ket: Array, name: str) -> Array:
    """Return the projector on a ket of any norm."""
    if not 0 < (norm := np.vdot(ket, ket).real) < np.inf:
        raise GibbsymError(f"{name} needs finite amplitudes that are not all zero")
    return np.outer(ket, ket.conj()) / norm


def divided(space: Space) -> Space:
    """Split a space that is one unstructured site of 2ⁿ states into n qubits; keep any other."""
    qubits = math.log2(space.dimension)
    is_bare = space.is_plain and len(space.sites) == 1
    return (
        Space.plain(*[2] * int(qubits)) if is_bare and qubits > 1 and qubits.is_integer() else space
    )


def require_symmetric(probe: Operator, space: Space) -> None:
    """Raise an error if an operator changes when the order of the sites is reversed.

    It is called for operators from Qiskit when the order of the qubits in the data is unknown,
    since the answer would then depend on that order.
    """
    mirror = np.arange(space.dimension).reshape(divided(space).dims).T.ravel()
    entries = probe.diagonal() if probe.is_diagonal else probe.numpy()
    change = entries[np.ix_(*[mirror] * entries.ndim)] - entries
    if abs(change).max() > _SYMMETRIC * abs(entries).max():
        raise GibbsymError(
            "the answer for this Qiskit object depends on the order of the qubits in the data; "
            'make the sample with order="qiskit" if qubit 0 is on the right, or else "left"'
        )


class Probes:
    """Converts a user's observables, target states and sites to those of one manifold's system.

    `quantum` says that states are density matrices. `is_order_open` says that the user has not
    stated whether qubit 0 is on the left or on the right in the data.
    """

    def __init__(self, manifold: GibbsManifold, quantum: bool, is_order_open: bool) -> None:
        self._is_order_open = is_order_open
        self._named = manifold.observables
        self._space = manifold.model.space
        self._quantum = quantum

    def observable(self, value: Foreign) -> Operator:
        """Return the operator for the name of one of the manifold's observables, or convert one.

        A vector that could be either a ket or a diagonal observable is refused.
        """
        if isinstance(value, str) and value in self._named:
            return self._named[value]
        if self._may_be_ket(value):
            raise GibbsymError(
                "this may be a ket: use fidelity(ket) for the fidelity with it, "
                "or expect(np.diag(values)) for an observable with these values"
            )
        return self._checked(observable(value), value)

    def _may_be_ket(self, value: Foreign) -> bool:
        if (self._space.is_classical and not self._quantum) or (
            ket := ket_amplitudes(value)
        ) is None:
            return False
        if isinstance(value, list | tuple | np.ndarray) and np.count_nonzero(ket) == 1 == ket.sum():
            return False  # a basis state's amplitudes are also its projector's diagonal
        return self._quantum or abs(np.linalg.norm(ket) - 1) < _ROUNDED

    def target(self, value: Foreign) -> Operator:
        """Return the projector on a pure state, which is given as a ket or a density matrix."""
        if (ket := ket_amplitudes(value)) is None:
            matrix = value.density_matrix if isinstance(value, GibbsState) else value
            weights, vectors = np.linalg.eigh(observable(matrix, "the target").numpy())
            if not abs(weights[:-1]).sum() < _ROUNDED * weights[-1]:
                raise GibbsymError(
                    "the target must be a pure state; for a mixed one, "
                    "take gs.information.fidelity of the states that draws() gives"
                )
            ket = vectors[:, -1]
        return self._checked(observable(ket_projector(ket, "the target")), value)

    def _checked(self, probe: Operator, given: Foreign) -> Operator:
        self._space.join(probe.space)  # refuses an operator of another system
        if self._is_order_open and is_qiskit(given):
            require_symmetric(probe, self._space)
        return probe

    def sites(self, given: object) -> Sites:
        """Return the indices of the sites that the user named, or of all sites for None."""
        space = divided(self._space)
        return tuple(range(len(space.sites))) if given is None else site_list(given, space)
