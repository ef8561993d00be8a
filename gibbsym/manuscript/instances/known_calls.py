"""Operations that the reader leaves as unknown functions, and that an instance can carry out."""

import re
from collections.abc import Callable

from flint import acb, acb_mat

from gibbsym.manuscript.instances.spaces import Spaces
from gibbsym.manuscript.semantics.ball_matrices import Value, adjoint, scalar

NORM = "||@||"


def _transposed(value: Value) -> Value:
    return value.transpose() if isinstance(value, acb_mat) else value


def _norm(value: Value) -> acb:
    """Of an operator, there are several."""
    square = adjoint(value) * value
    is_ket = isinstance(square, acb_mat) and square.nrows() == 1
    return (square[0, 0] if is_ket else scalar(square)).sqrt()


def _delta(i: Value, j: Value) -> acb:
    return acb(scalar(i).overlaps(scalar(j)))


def _epsilon(*indices: Value) -> acb:
    i, j, k = map(scalar, indices)
    return (i - j) * (j - k) * (k - i) / 2


_CALLS: dict[str, Callable[..., Value]] = {
    r"\mathrm{Re}": lambda x: acb(scalar(x).real),
    r"\mathrm{Im}": lambda x: acb(scalar(x).imag),
    **dict.fromkeys(["(@)^{T}", r"(@)^{\top}", r"(@)^{\intercal}"], _transposed),
    "(@)^{*}": lambda x: x.conjugate(),
    NORM: _norm,
    r"\delta_{##}": _delta,
    r"\delta_{#,#}": _delta,
    **dict.fromkeys([r"\epsilon_{###}", r"\varepsilon_{###}"], _epsilon),
}


def known_call(name: str, spaces: Spaces) -> Callable[..., Value] | None:
    """Return the operation of this name, if it is known."""
    if name == r"(@\otimes @)":
        return spaces.tensor
    if partial := re.fullmatch(r"\\mathrm\{Tr\}_\{(.+)\}", name):
        return lambda value: spaces.traced(value, partial[1])
    return _CALLS.get(name)
