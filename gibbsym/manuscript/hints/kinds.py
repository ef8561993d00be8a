"""The kinds of object that a name can stand for."""

from enum import StrEnum


class NameKind(StrEnum):
    """What a name stands for. The value is the word for it in a hint."""

    REAL = "real"
    POSITIVE = "positive"
    COMPLEX = "complex"
    INTEGER = "integer"
    CONSTANT = "constant"
    FUNCTION = "function"
    PROBABILITY = "probability"
    DENSITY = "density"
    SPIN = "spin"
    VECTOR = "vector"
    UNIT = "unit"
    MATRIX = "matrix"
    OPERATOR = "operator"
    HERMITIAN = "hermitian"
    UNITARY = "unitary"
    STATE = "state"
    KET = "ket"
    BASIS = "basis"
    PROJECTORS = "projectors"
    MEASUREMENT = "measurement"
    PAULI = "pauli"
    FERMION = "fermion"
    BOSON = "boson"
    EIGENVALUES = "eigenvalues"
    EIGENVECTORS = "eigenvectors"


VECTORS = frozenset({NameKind.VECTOR, NameKind.UNIT})
KETS = frozenset({NameKind.KET, NameKind.BASIS, NameKind.EIGENVECTORS})
#: The kinds that do not commute.
OPERATORS = KETS | {
    NameKind.MATRIX, NameKind.OPERATOR, NameKind.HERMITIAN, NameKind.UNITARY, NameKind.STATE,
    NameKind.PROJECTORS, NameKind.MEASUREMENT, NameKind.PAULI, NameKind.FERMION, NameKind.BOSON,
}  # fmt: skip
