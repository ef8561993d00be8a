"""Random operators of each kind, which vary smoothly with their arguments, and their spectra."""

from flint import acb, acb_mat

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.semantics import random_values
from gibbsym.manuscript.semantics.ball_matrices import adjoint, eigensystem, on_eigenvalues

Labels = tuple[object, ...]


def _entries(
    shape: tuple[int, int], arguments: list[acb], labels: Labels, is_real: bool
) -> acb_mat:
    def part(*place: int) -> acb:
        sign = 1 if random_values.fraction("sign", *place, *labels) < 0.5 else -1
        return sign * random_values.function(arguments, *place, *labels)

    rows, columns = map(range, shape)
    unit = acb(0, 0 if is_real else 1)
    return acb_mat([[part(0, i, j) + unit * part(1, i, j) for j in columns] for i in rows])


def operator(kind: NameKind | None, size: int, arguments: list[acb], labels: Labels) -> acb_mat:
    """Return a matrix of some kind, or a unit column for a ket."""
    if kind is NameKind.KET:
        ket = _entries((size, 1), arguments, labels, is_real=False)
        return ket / (adjoint(ket) * ket)[0, 0].sqrt()
    matrix = _entries((size, size), arguments, labels, is_real=kind is NameKind.MATRIX)
    if kind is NameKind.STATE:
        positive = matrix * adjoint(matrix)
        return positive / positive.trace()
    if kind in (NameKind.HERMITIAN, NameKind.UNITARY):
        hermitian = (matrix + adjoint(matrix)) / 2
        return hermitian if kind is NameKind.HERMITIAN else (hermitian * acb(0, 3)).exp()
    return matrix


def member(kind: NameKind, size: int, index: int, arguments: list[acb], labels: Labels) -> acb_mat:
    """Return one of a basis, or of a family of operators that adds up to the identity."""
    if kind is NameKind.MEASUREMENT:
        parts = [operator(NameKind.STATE, size, arguments, (k, *labels)) for k in range(size)]
        root = on_eigenvalues(sum(parts[1:], parts[0]), lambda x: 1 / x.sqrt())
        return root * parts[index] * root
    ket = _column(operator(NameKind.UNITARY, size, arguments, labels), index)
    return ket if kind is NameKind.BASIS else ket * adjoint(ket)


def _column(matrix: acb_mat, index: int) -> acb_mat:
    return acb_mat([[row[index]] for row in matrix.tolist()])


def eigenpair(matrix: acb_mat, index: int, labels: Labels) -> tuple[acb, acb_mat]:
    """Return an eigenvalue, counted from the least, and its unit eigenvector.

    The phase is fixed by the overlap with a random ket, so that it is random but varies smoothly.
    """
    values, vectors = eigensystem(matrix)
    chosen = sorted(range(len(values)), key=lambda i: values[i].real.mid())[index]
    ket = _column(vectors, chosen)
    ket /= (adjoint(operator(NameKind.KET, len(values), [], labels)) * ket)[0, 0]
    return values[chosen], ket / (adjoint(ket) * ket)[0, 0].sqrt()
