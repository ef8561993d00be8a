"""What can be proved of a minimum for all parameters: its ends, and whether it is a plain root."""

import itertools
from contextlib import suppress

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.algebra.compact.tidy import tidy
from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.series.limits import approach, final_sign, one_sided
from gibbsym.symbolic.calculus.single_crossing import crossing_direction
from gibbsym.symbolic.calculus.solved import closed_solution, pinned_down
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.traversal import INFINITIES, is_undefined, substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.roots.argmin import (
    EXCLUDED,
    FREE,
    HIGH,
    LOW,
    OWN_SLOPE,
    STATIONARY,
    Argmin,
    Face,
)
from gibbsym.symbolic.roots.isolation import EndSigns
from gibbsym.symbolic.roots.root import Root

_SMALL = sp.Dummy("t", positive=True)


def as_argmin(
    function: sp.Expr, unknowns: sp.Tuple, brackets: sp.Tuple, work: ProofContext
) -> Argmin:
    """Return the minimum, with the value of the function on each face and the role of that face."""
    if len(unknowns) == 1:
        brackets = sp.Tuple(_without_mirror_image(function, unknowns[0], brackets[0], work))
    ranges = dict(zip(unknowns, brackets, strict=True))
    all_sides = itertools.product((LOW, FREE, HIGH), repeat=len(unknowns))
    faces = [_face(function, ranges, sides, work) for sides in all_sides if any(sides)]
    if len(unknowns) > 1 and any(face.function in (sp.nan, -sp.oo) for face in faces):
        raise GibbsymError("the function has no limit on a face of the box; narrow the brackets")
    inside = Domain(work.domain.intervals | {x: tuple(ends) for x, ends in ranges.items()})
    gradient = sp.Tuple(*(tidy(derivative(function, x), inside) for x in unknowns))
    details = function, *(face.stored for face in sorted(faces, key=lambda face: face.role))
    return Argmin(gradient, unknowns, brackets, 0, details)


def _without_mirror_image(
    function: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, work: ProofContext
) -> sp.Tuple:
    """A symmetric function has its minima in equal pairs, of which the upper one is meant."""
    low, high = bracket
    centre = sp.S.Zero if low == -high else (low + high) / 2
    if centre.is_infinite:
        return bracket
    y = sp.Dummy("y", positive=True)
    above, below = (substitute(function, {x: centre + side * y}) for side in (1, -1))
    is_symmetric = work.within(y, sp.S.Zero, high - centre).is_zero(above - below)
    return sp.Tuple(centre, high) if is_symmetric else bracket


def _face(
    function: sp.Expr,
    ranges: dict[sp.Symbol, sp.Tuple],
    sides: tuple[sp.Integer, ...],
    work: ProofContext,
) -> Face:
    fixed = {x: int(side) for x, side in zip(ranges, sides, strict=True) if side != FREE}
    ends = {x: ranges[x][side > 0] for x, side in fixed.items()}
    for x in ranges.keys() - fixed.keys():
        work = work.within(x, *ranges[x])
    value, roles = _at(function, ends, ranges, work), []
    for x, side in fixed.items():
        others = {y: end for y, end in ends.items() if y != x}
        slope = _at(derivative(function, x), others, ranges, work)
        roles.append(_role(slope, x, ends[x], side, work))
    is_out = EXCLUDED in roles or value is sp.oo or set(ends.values()) & set(INFINITIES)
    return Face(sp.Tuple(*sides), work.close(value), EXCLUDED if is_out else max(roles))


def _at(
    expr: sp.Expr,
    ends: dict[sp.Symbol, sp.Expr],
    ranges: dict[sp.Symbol, sp.Tuple],
    work: ProofContext,
) -> sp.Expr:
    """Return the value with some unknowns at their ends, as a limit if need be, or else NaN."""
    for count, (x, end) in enumerate(ends.items(), 1):
        there = sp.nan if end in INFINITIES else substitute(expr, {x: end})
        if is_undefined(there) or there.has(*INFINITIES):
            inner = work
            for y in list(ends)[count:]:
                inner = inner.within(y, *ranges[y])
            there = _limit(expr, x, end, 1 if end == ranges[x][0] else -1, inner)
        expr = there
    return expr


def _limit(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, work: ProofContext) -> sp.Expr:
    attempt = work.aside()
    with suppress(GiveUp), library_errors_as(GiveUp):
        value = one_sided(expr, x, end, side, attempt)
        if all(work.proved_sign(condition).is_strict for condition in attempt.nonzero):
            return value
    return sp.nan


def _role(slope: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, work: ProofContext) -> sp.Integer:
    """An end at which the function is proved to rise outward cannot be the minimum."""
    if _outward_sign(slope, x, end, side, work) > 0:
        return EXCLUDED
    there = sp.nan if end in INFINITIES else substitute(slope, {x: end})
    return STATIONARY if _vanishes(there, work) else OWN_SLOPE


def _vanishes(value: sp.Expr, work: ProofContext) -> bool:
    return not (is_undefined(value) or value.has(*INFINITIES)) and work.is_zero(work.close(value))


def end_signs(equation: sp.Expr, x: sp.Symbol, bracket: sp.Tuple, work: ProofContext) -> EndSigns:
    """Return the sign of an equation beside each finite end: 0 if it vanishes there, or None."""
    signs: list[int | None] = []
    for side, end in zip((-1, 1), bracket, strict=True):
        if end in INFINITIES:
            signs.append(None)
        elif _vanishes(substitute(equation, {x: end}), work):
            signs.append(0)
        else:
            signs.append(side * _outward_sign(equation, x, end, side, work) or None)
    low, high = signs
    return low, high


def _outward_sign(slope: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, work: ProofContext) -> int:
    """Return the sign of the slope toward the lower (side −1) or upper end, just inside; or 0."""
    attempt = work.aside()
    with suppress(GiveUp), library_errors_as(GiveUp):
        sign = final_sign(approach(slope, x, end, -side, _SMALL), _SMALL, attempt)
        if not is_undefined(slope) and all(work.proved_sign(c).is_strict for c in attempt.nonzero):
            return side * sign
    return 0


def as_root(least: Argmin, work: ProofContext) -> sp.Expr:
    """Return the minimum as a root or as an end, if it is proved to be that on all the domain.

    It is so if the slope changes its sign at most once, and the signs at both ends are known.
    """
    if len(least.unknowns) > 1 or least.is_step:
        raise GiveUp("there is no exact rule for a minimum in several unknowns")
    (slope,), (x,), (bracket,) = least.equations, least.unknowns, least.brackets
    outward = [_outward_sign(slope, x, bracket[side > 0], side, work) for side in (-1, 1)]
    if all(outward) and 1 in outward and crossing_direction(slope, x, bracket, work):
        if outward == [1, 1]:
            return Root(least.equations, least.unknowns, least.brackets)
        if (end := bracket[outward.index(-1)]) not in INFINITIES:
            return end
    raise GiveUp("it could not be proved which of the stationary points is the least")


def stationary_range(least: Argmin, work: ProofContext) -> sp.Tuple:
    """Prove that a minimum exists and is stationary, and return an open interval that holds it."""
    if len(least.unknowns) > 1 or least.is_step:
        raise GiveUp("there is no exact rule for a minimum in several unknowns")
    (slope,), (x,), (bracket,) = least.equations, least.unknowns, least.brackets
    plain = sp.Dummy(x.name, real=True)
    work.within(plain, *bracket).require_continuous(substitute(least.function, {x: plain}))
    wider = []
    for side, end in zip((-1, 1), bracket, strict=True):
        role = _role(slope, x, end, side, work)  # on this domain, which may be a wider one
        if role == OWN_SLOPE:
            raise GiveUp("the minimum may lie at an end, where it satisfies no equation")
        wider.append(end if role == EXCLUDED else end + side)
    return sp.Tuple(*wider)


def simplest(least: Argmin, work: ProofContext) -> sp.Expr:
    """Return a minimum as a formula if it has one, and without parameters as a root."""
    if not least.free_symbols:
        return closed_solution(pinned_down(least), work)
    with suppress(GiveUp), library_errors_as(GiveUp):
        if least.equations[0].is_rational_function(least.unknowns[0]):
            found = closed_solution(as_root(least, work), work)
            return least if isinstance(found, Root) else found
    return least
