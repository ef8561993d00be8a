"""Symbolic forms and ball evaluations of the special functions in `function_table.py`.

These are the cases in which SymPy's or Arb's own version is missing, slow or wrong at a pole.
"""

from collections.abc import Callable

import sympy as sp
from flint import acb, arb, arb_series
from sympy.printing.printer import Printer

from gibbsym.symbolic.core.precision import series_length

#: Below this order, Li_{−n} is written out as a rational function.
MAX_RATIONAL_ORDER = 20
#: A binomial coefficient with a whole k up to this is a plain product.
MAX_FACTORS = 10_000


class ZetaDerivative(sp.Function):
    """The n-th derivative of Hurwitz's ζ(s, a) in s, with the arguments (s, a, n)."""

    nargs = 3

    @classmethod
    def eval(cls, s: sp.Expr, shift: sp.Expr, n: sp.Expr) -> sp.Expr | None:
        """Lerch's formula gives the first derivative at s = 0 (DLMF 25.11.18)."""
        is_known = s == 0 and n == 1 and shift.is_positive
        return sp.loggamma(shift) - (sp.log(2) + sp.log(sp.pi)) / 2 if is_known else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        s, shift, n = self.args
        return ZetaDerivative(s, shift, n + 1) if argindex == 1 else super().fdiff(argindex)

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        s, shift, n = self.args
        inside = ", ".join(map(printer._print, [s] if shift == 1 else [s, shift]))
        call = rf"\zeta^{{({n})}}\left({inside}\right)"
        return call if exp is None else f"{{{call}}}^{{{exp}}}"


def polylog(s: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Return Li_s(z). SymPy's own constructor takes Li_s(1) for ζ(s) even where it diverges."""
    s, z = sp.sympify(s), sp.sympify(z)
    if z == 0:
        return z
    if s == 1:
        return -sp.log(1 - z)
    if s.is_Integer and -MAX_RATIONAL_ORDER <= s <= 0:
        y = sp.Dummy()
        value = y / (1 - y)
        for _ in range(-s):
            value = sp.factor(y * value.diff(y))
        return value.xreplace({y: z})
    if z == 1 and (s - 1).is_positive:
        return sp.zeta(s)
    if z == 1 and (s - 1).is_nonpositive:
        return sp.zoo
    if z == -1 and (s - 1).is_nonzero:
        return (2 ** (1 - s) - 1) * sp.zeta(s)
    return sp.polylog(s, z, evaluate=False)


def harmonic(n: sp.Expr, power: sp.Expr = sp.S.One) -> sp.Expr:
    """Return Σ 1/k^power for k from 1 to n, in derivatives of ln Γ."""
    difference = sp.polygamma(power - 1, n + 1) - sp.polygamma(power - 1, 1)
    return (-1) ** (power - 1) * difference / sp.factorial(power - 1)


def through_complex(function: Callable[..., acb]) -> Callable[..., arb | acb]:
    """Wrap one of Arb's complex functions so that it returns its real part for a real ball.

    The caller must know that the function is real there.
    """

    def ball(x: arb | acb, *others: arb | acb | int) -> arb | acb:
        value = function(acb(x), *others)
        return value.real if isinstance(x, arb) else value

    return ball


def polylog_ball(s: arb, z: arb | acb) -> arb | acb:
    """Return Li_s(z), or NaN on a real ball that reaches the cut z > 1."""
    if z == 1:
        return s.zeta() if s > 1 else arb.nan()
    if z == -1 and isinstance(s, arb) and abs(s - 1) > 0.125:  # Arb's own route is far slower
        return (2 ** (1 - s) - 1) * s.zeta()
    if isinstance(z, arb) and not z < 1:
        return arb.nan()
    return through_complex(acb.polylog)(z, s)


def polygamma(order: arb, x: arb | acb) -> arb | acb:
    """Return ψ⁽ⁿ⁾(x) for a whole n ≥ 0, for which it is real on the real axis."""
    return through_complex(acb.polygamma)(x, order)


def lambert(x: arb | acb, branch: arb | int = 0) -> arb | acb:
    """Return Lambert's W on the branch 0 or −1."""
    if isinstance(x, acb) and branch != 0 and not x.imag.is_zero():
        return acb("nan")  # the real branch −1 lies along a cut of the complex one
    return x.lambertw(int(float(branch)))


def zeta_derivative(s: arb | acb, shift: arb, order: arb) -> arb:
    """Return ∂ⁿζ(s, a)/∂sⁿ for real s, from Arb's Taylor series."""
    if isinstance(s, acb):
        return arb.nan()
    n = int(order.unique_fmpz())
    with series_length(n + 1):
        return arb_series([s, 1]).zeta(shift)[n] * arb.fac_ui(n)


def binomial(n: arb | acb, k: arb | acb) -> arb | acb:
    """Return the binomial coefficient of two balls.

    For a whole k it is evaluated as a polynomial in n, which has no pole where n is negative.
    """
    whole = k.unique_fmpz() if k.is_exact() else None
    if whole is not None and whole <= MAX_FACTORS:
        return (n - k + 1).rising(k) * (k + 1).rgamma() if whole >= 0 else arb(0)
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def step(x: arb, middle: arb) -> arb:
    """Return Heaviside's step, which has the value `middle` at 0."""
    if x == 0:
        return middle
    value = (1 + x.sgn()) / 2
    return value.union(middle) if x.contains(0) else value


def arccot(x: arb) -> arb:
    """Return arctan(1/x), which SymPy takes to be π/2 at its jump."""
    if x == 0:
        return arb.pi() / 2
    return arb(0, 2) if x.contains(0) else (1 / x).atan()


def double_factorial(n: sp.Expr) -> sp.Expr:
    """Return n!! = 2^(n/2) Γ(n/2 + 1), which for an odd n has a further factor √(2/π)."""
    is_odd = int(n.is_odd) if n.is_odd is not None else (1 - (-1) ** n) / 2
    return 2 ** (n / 2) * sp.gamma(n / 2 + 1) * (1 - is_odd + is_odd * sp.sqrt(2 / sp.pi))
