"""`gs.exp`: the exponential of an operator, in closed form."""

import math
from numbers import Number

import sympy as sp

from gibbsym.aliases import Foreign
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.gibbs.closed.lehmann import Lehmann
from gibbsym.gibbs.spectrum.factors import restricted, support
from gibbsym.gibbs.spectrum.pauli import connected
from gibbsym.gibbs.structure.symmetry import commute
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.numbers import as_scalar
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.operators.convert import operator
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.words import IDENTITY, bits, from_entries, summed

MAX_POWER = 16  # that is tried for being 0


def exp(exponent: Foreign) -> Operator | sp.Expr:
    """Return the exponential of an operator, such as exp(−βH) or exp(−iHt).

    Parameters
    ----------
    exponent : operator, or anything that `operator` takes
        A Hermitian operator times any complex number, or another that commutes with its adjoint,
        or one with a power that vanishes. A number gives SymPy's `exp`.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> (q,), t = gs.qubits(1), sp.Symbol("t")
    >>> gs.exp(-sp.I * t * q.x)
    Operator((cos(t))*1 + (-I*sin(t))*X0)
    """
    if isinstance(exponent, Number) or (isinstance(exponent, sp.Expr) and not exponent.is_Matrix):
        return sp.exp(exponent if isinstance(exponent, sp.Expr) else as_scalar(exponent))
    whole = operator(exponent)
    found = (whole * 0 + 1) * sp.exp(whole.terms.get(IDENTITY, 0))
    varying = Operator(whole.space, {w: c for w, c in whole.terms.items() if w != IDENTITY})
    for group in connected(set(map(support, varying.terms))):  # separate sites commute
        own = _on_coupled_sites(restricted(varying, group))
        places = dict(enumerate(bits(group)))
        found *= Operator(whole.space, {word.moved(places): c for word, c in own.terms.items()})
    return found


def _on_coupled_sites(exponent: Operator) -> Operator:
    if exponent.space.is_unbounded:
        raise GibbsymError("an exponential of bosons needs a cutoff, as in gs.bosons(1, cutoff=8)")
    real, imaginary = (exponent + exponent.dag) / 2, (exponent - exponent.dag) / (2 * sp.I)
    if not commute(real, imaginary):
        return _terminating(exponent)
    return _of_hermitian(real, sp.S.One) * _of_hermitian(imaginary, sp.I)


def _of_hermitian(op: Operator, factor: sp.Expr) -> Operator:
    """Return Σ exp(factor · E) P, over the eigenvalues E of `op` and their projectors P."""
    if not op.terms:
        return op + 1
    try:
        shares = Lehmann(op).projectors()
    except NoClosedFormError:
        raise NoClosedFormError(
            "the exponent's eigenvalues have no form in radicals; for numbers, pass its .numpy() "
            "to scipy.linalg.expm"
        ) from None
    # In a real variable s, pairs of exponentials fold into cosh and sinh. At s = i they are waves.
    s, tidy = sp.Dummy("s", real=True), Tidier()
    terms = summed(
        (word, c * sp.exp(s * energy))
        for energy, entries in shares.items()
        for word, c in from_entries(entries, op.space).items()
    )
    folded = ((word, substitute(tidy(c), {s: factor})) for word, c in terms.items())
    return Operator(op.space, summed(folded))


def _terminating(exponent: Operator) -> Operator:
    """Sum the power series of a nilpotent operator, whose N-th power vanishes on N states."""
    total = power = exponent * 0 + 1
    for n in range(1, min(exponent.space.dimension, MAX_POWER) + 1):
        if (power := power * exponent) == 0:
            return total
        total += power / math.factorial(n)
    raise NoClosedFormError(
        "this exponent neither commutes with its adjoint nor has a power that vanishes; "
        "SymPy's .matrix().exp() may find its exponential"
    )
