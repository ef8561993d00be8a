"""Weight functions (kernels) for quantum Fisher metrics and imaginary-time correlators.

Both are sums Σ w(pᵢ, pⱼ) Aᵢⱼ Bⱼᵢ over the eigenstates of ρ. Each kernel has w(p, p) = p, and takes
x = ln p and y = ln q as its arguments, so that tiny populations stay accurate.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from gibbsym.aliases import Array
from gibbsym.errors import GibbsymError


class Functions(NamedTuple):
    """The elementary functions that a kernel calls, for one kind of number."""

    exp: Callable[[Array], Array]
    exprel: Callable[[Array], Array]  # (eˣ − 1)/x, which is 1 at 0
    #: Floats put the larger of two values first, so that nothing overflows.
    ordered: Callable[[Array, Array], tuple[Array, Array]] = lambda x, y: (x, y)


Kernel: TypeAlias = Callable[[Array, Array, Functions], Array]

KUBO_MORI = "kubo-mori"
#: Each monotone metric is Σ |dρᵢⱼ|²/m(pᵢ, pⱼ) for some mean m. This is m(1, eʳ).
MEANS: dict[str, Callable[[Array, Functions], Array]] = {
    "sld": lambda r, f: (1 + f.exp(r)) / 2,
    "wigner-yanase": lambda r, f: (1 + f.exp(r / 2)) ** 2 / 4,
    KUBO_MORI: lambda r, f: f.exprel(r),
}


def require_kind(kind: object) -> None:
    """Raise an error unless `kind` names one of the monotone metrics in `MEANS`."""
    if not isinstance(kind, str) or kind not in MEANS:
        raise GibbsymError(
            f"the kind of metric is one of {list(MEANS)}, got {kind!r}; "
            'the Bures metric is a quarter of "sld"'
        )


def monotone(kind: str) -> Kernel:
    """Return the kernel w = L²/m of the monotone (quantum Fisher) metric of this kind, in λ.

    m(p, q) is the mean that defines the metric. L is the logarithmic mean, which enters through
    dρᵢⱼ = −L δGᵢⱼ dλ.
    """
    require_kind(kind)

    def kernel(x: Array, y: Array, functions: Functions) -> Array:
        x, y = functions.ordered(x, y)
        logarithmic = functions.exprel(y - x)
        return functions.exp(x) * logarithmic * (logarithmic / MEANS[kind](y - x, functions))

    return kernel


def imaginary_time(tau: Array) -> Kernel:
    """Return the kernel p^(1−τ) q^τ of the correlator at the imaginary time βτ."""
    return lambda x, y, functions: functions.exp((1 - tau) * x + tau * y)
