"""The public functions `root`, `roots` and `argmin`, with the checks of their input."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, overload

import sympy as sp

from gibbsym.aliases import ExprLike, Intervals
from gibbsym.errors import GibbsymError, Mismatch
from gibbsym.symbolic.balls.arithmetic import NotReal
from gibbsym.symbolic.balls.enclosure import Enclosure
from gibbsym.symbolic.calculus import minima
from gibbsym.symbolic.calculus.calculation import Calculation, close
from gibbsym.symbolic.calculus.single_crossing import single_crossing
from gibbsym.symbolic.calculus.solved import pinned_down
from gibbsym.symbolic.core.function_table import JUMPS
from gibbsym.symbolic.core.numbers import as_scalar, exact
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.core.traversal import INFINITIES, nodes, symbol_list, symbols_of
from gibbsym.symbolic.domain import Domain, interval_of
from gibbsym.symbolic.roots.root import Crossing, Root
from gibbsym.symbolic.roots.zeros import NO_SIGN, RankedZero, certain_places

Bracket = Sequence[ExprLike | None]

#: The points of a domain at which `roots` counts the zeros, and the bits for that.
COUNTED_POINTS, COUNTING_BITS = 12, 64
#: A box has 3ⁿ − 1 faces, each of which is searched.
MAX_UNKNOWNS = 4


class _Problem(NamedTuple):
    formulas: sp.Tuple
    unknowns: sp.Tuple
    brackets: sp.Tuple


def _problem(
    formulas: Sequence[object],
    unknown: sp.Symbol | Sequence[sp.Symbol],
    brackets: Sequence[object],
    domain: Intervals | None,
) -> _Problem:
    """Check the input, and carry out what sums and integrals can be."""
    unknowns = symbol_list(unknown, "the unknowns")
    if not isinstance(brackets, Sequence) or len(brackets) != len(unknowns):
        raise GibbsymError("give one bracket (low, high) for each unknown")
    ranges = {x: interval_of(x, ends) for x, ends in zip(unknowns, brackets, strict=True)}
    inside = Domain({**Domain(domain).intervals, **ranges})
    ends = sp.Tuple(*(sp.Tuple(*Domain({x: ranges[x]}).intervals[x]) for x in unknowns))
    listed = sp.Tuple(*(exact(e.lhs - e.rhs if isinstance(e, sp.Eq) else e) for e in formulas))
    if not all(isinstance(formula, sp.Expr) for formula in listed):
        raise GibbsymError(f"an equation is an expression that vanishes, or an Eq; got {formulas}")
    with suppress(Mismatch):  # the sums and integrals are then evaluated as they were written
        listed = close(listed, inside)
    symbols_of(listed, *unknowns)  # refuses two symbols with one name
    if unused := sorted(set(unknowns) - listed.free_symbols, key=str):
        raise GibbsymError(f"the formula does not depend on {', '.join(map(str, unused))}")
    has_jumps = any(isinstance(node, (*JUMPS, sp.Limit)) for node in nodes([listed]))
    if has_jumps or ends.has(*unknowns):
        raise GibbsymError("the formulas must be continuous, and the brackets without the unknowns")
    return _Problem(listed, sp.Tuple(*unknowns), ends)


@overload
def root(
    equation: Sequence[sp.Expr], unknown: Sequence[sp.Symbol], bracket: Sequence[Bracket],
    domain: Intervals | None = None,
) -> list[sp.Expr]: ...  # fmt: skip
@overload
def root(
    equation: sp.Expr, unknown: sp.Symbol, bracket: Bracket, domain: Intervals | None = None
) -> sp.Expr: ...
def root(
    equation: sp.Expr | Sequence[sp.Expr],
    unknown: sp.Symbol | Sequence[sp.Symbol],
    bracket: Bracket | Sequence[Bracket],
    domain: Intervals | None = None,
) -> sp.Expr | list[sp.Expr]:
    """Return the zero of an equation, or the solution of a system, as an exact expression.

    The result can be differentiated, expanded, verified, and evaluated to any number of digits.
    For values of the parameters at which the bracket holds no zero, it evaluates to NaN. Where it
    holds several, or their number cannot be certified, that is an error.

    Parameters
    ----------
    equation : expression or Eq, or a list of them
        It must be continuous, and change sign at the zero. Its other symbols are parameters.
    unknown : Symbol, or a list of them
    bracket : (low, high), or one such pair for each unknown
        An open interval that holds just one zero. An end may be infinite, or hold parameters.
    domain : dict, optional
        Open intervals for the parameters, on which sums and integrals in the equation are closed.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> m, T = sp.symbols("m T", positive=True)
    >>> magnetisation = gs.root(m - sp.tanh(m / T), m, (0, 1))
    >>> gs.lambdify(T, magnetisation)([0.5, 0.9, 1.1])
    array([0.95750402, 0.52542951,        nan])
    """
    is_system = isinstance(equation, list | tuple | sp.MatrixBase)
    listed = (list(equation), bracket) if is_system else ([equation], [bracket])
    if len(listed[0]) != len(symbol_list(unknown, "the unknowns")):
        raise GibbsymError("a root needs one equation and one bracket (low, high) for each unknown")
    equations, unknowns, ends = _problem(listed[0], unknown, listed[1], domain)
    crossing = Crossing()
    if len(unknowns) == 1:
        crossing = single_crossing(equations[0], unknowns[0], ends[0], Calculation(Domain(domain)))
    solution = Root(equations, unknowns, ends, 0, crossing)
    if not solution.free_symbols:
        try:
            with working_precision(COUNTING_BITS):
                Enclosure()(solution)
        except NotReal:
            raise GibbsymError("the bracket holds no zero; widen it, or move it") from None
    return list(solution.components.values()) if is_system else solution


def roots(
    equation: sp.Expr, unknown: sp.Symbol, bracket: Bracket, domain: Intervals | None = None
) -> list[sp.Expr]:
    """Return every zero of an equation in an open bracket, ascending, as exact expressions.

    Each is as `root` gives it. Their number is certified by subdivision of the whole bracket. If
    the equation has parameters, that is done again at each evaluation, and another number is then
    an error.

    Parameters
    ----------
    equation : expression or Eq
        It must be continuous. Its other symbols are parameters.
    unknown : Symbol
    bracket : (low, high)
        An end may be infinite, or hold parameters.
    domain : dict, optional
        Open intervals for the parameters, on which the number of zeros does not change.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> m = sp.Symbol("m")
    >>> [round(float(zero), 6) for zero in gs.roots(m - sp.tanh(2 * m), m, (-1, 1))]
    [-0.957504, 0.0, 0.957504]
    """
    (formula,), (x,), (ends,) = _problem([equation], [unknown], [bracket], domain)
    formula, ranges = _without_repeated_factors(formula, x), Domain(domain)
    parameters = [y for y in symbols_of(formula, ends) if y != x]
    counts, signs = {}, minima.end_signs(formula, x, ends, Calculation(ranges))
    with working_precision(COUNTING_BITS):
        for point in ranges.sample_points(parameters, COUNTED_POINTS) if parameters else [{}]:
            counts[len(certain_places(formula, x, ends, Enclosure(point), signs))] = point
    is_never_zero = Calculation(ranges).within(x, *ends).proved_sign(formula).is_strict
    if len(counts) != 1 or (0 in counts and parameters and not is_never_zero):
        seen = (
            f"{n} at { ({y: round(float(v), 3) for y, v in p.items()}) }" for n, p in counts.items()
        )
        raise GibbsymError(
            f"the number of zeros may depend on the parameters ({'; '.join(seen)}); "
            "put in their values, or give a `domain` on which it stays the same"
        )
    (count,) = counts
    problem = sp.Tuple(formula), sp.Tuple(x), sp.Tuple(ends)
    known = [NO_SIGN if sign is None else sign for sign in signs]
    zeros = [RankedZero(*problem, 0, (rank, count, *known)) for rank in range(count)]
    return zeros if parameters else list(map(pinned_down, zeros))


def _without_repeated_factors(formula: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """A polynomial has the zeros of its square-free part, at each of which that changes sign."""
    if formula.free_symbols == {x} and formula.is_polynomial(x):
        polynomial = sp.Poly(formula, x)
        if polynomial.domain in (sp.ZZ, sp.QQ) and not polynomial.is_sqf:
            return polynomial.sqf_part().as_expr()
    return formula


@overload
def argmin(
    f: ExprLike, unknown: Sequence[sp.Symbol], bracket: Sequence[Bracket],
    domain: Intervals | None = None,
) -> list[sp.Expr]: ...  # fmt: skip
@overload
def argmin(
    f: ExprLike, unknown: sp.Symbol, bracket: Bracket, domain: Intervals | None = None
) -> sp.Expr: ...
def argmin(
    f: ExprLike,
    unknown: sp.Symbol | Sequence[sp.Symbol],
    bracket: Bracket | Sequence[Bracket],
    domain: Intervals | None = None,
) -> sp.Expr | list[sp.Expr]:
    """Return where a function is least on a closed bracket, as an expression in its parameters.

    For a free energy, that is the stable phase at each point of a sweep. The result can be
    differentiated, expanded, verified and evaluated as a `root` can. Of equal minima it is the
    largest. Where the function falls toward an infinite end, it evaluates to NaN.

    Parameters
    ----------
    f : expression
        It must be smooth inside the bracket. At an end it may be infinite, or have only a limit.
    unknown : Symbol, or a list of up to four
    bracket : (low, high), or one such pair for each unknown
        An end may hold parameters. For a single unknown it may be infinite.
    domain : dict, optional
        Open intervals for the parameters. The result need hold only there.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> m, T = sp.Symbol("m"), sp.Symbol("T", positive=True)
    >>> order = gs.argmin(m**2 / 2 - T * sp.log(sp.cosh(m / T)), m, (-1, 1))
    >>> gs.lambdify(T, order)([0.5, 0.9, 1, 1.1])
    array([0.95750402, 0.52542951, 0.        , 0.        ])
    """
    is_system = isinstance(unknown, list | tuple)
    brackets = bracket if is_system else [bracket]
    (function,), unknowns, ends = _problem([as_scalar(f)], unknown, brackets, domain)
    if len(unknowns) > MAX_UNKNOWNS or (len(unknowns) > 1 and ends.has(*INFINITIES)):
        raise GibbsymError(
            f"several unknowns need finite brackets, and are limited to {MAX_UNKNOWNS}"
        )
    if any(
        isinstance(node, sp.Abs | sp.Max | sp.Min) and node.has(*unknowns)
        for node in nodes([function])
    ):
        raise GibbsymError("the function has a kink; minimise on each side of it, and compare")
    work = Calculation(Domain(domain))
    least = minima.as_argmin(function, unknowns, ends, work)
    try:
        found = [minima.simplest(part, work) for part in least.components.values()]
    except NotReal:
        raise GibbsymError("the function has no minimum in the bracket; give finite ends") from None
    return found if is_system else found[0]
