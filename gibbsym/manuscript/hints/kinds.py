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


def _kinds(words: str) -> frozenset[NameKind]:
    return frozenset(map(NameKind, words.split()))


VECTORS = _kinds("vector unit")
MATRICES = _kinds("matrix operator hermitian unitary state")
#: The kinds that do not commute.
OPERATORS = MATRICES | _kinds("ket basis eigenvectors projectors measurement pauli fermion boson")
#: The kinds that have several members, which an index tells apart.
FAMILIES = _kinds("probability spin basis projectors measurement eigenvalues eigenvectors")
