"""Rigorous enclosures of expressions, by Arb's ball arithmetic.

A formula without an i is taken as real: where a part of it is not, `NotReal` is raised. A ball
that is not finite means "unresolved".
"""

import math
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import lru_cache

import sympy as sp
from flint import acb, arb, ctx, fmpz_poly
from sympy.core.relational import Relational

from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.symbolic.balls import quadrature
from gibbsym.symbolic.balls.arithmetic import (
    Divergent,
    NoEnclosure,
    NotReal,
    atom,
    holomorphic_step,
    is_principal,
    principal_value,
    step,
)
from gibbsym.symbolic.balls.integrand import Integrand, piecewise_value
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import NumberTooLarge
from gibbsym.symbolic.core.complex_parts import is_complex
from gibbsym.symbolic.core.function_table import JUMPS, Ball, lookup
from gibbsym.symbolic.core.precision import precisions, settled, to_mpf, working_precision
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    OPERATIONS,
    bit_size,
    holds,
    substitute,
    unnested,
    upward_halves,
)

#: Why a formula may have no value at a point.
NO_VALUE = (NotReal, NoEnclosure, Divergent)
#: Terms of sums, and values of integrands, that one evaluation may use at full effort.
MAX_TERMS = 1_200_000
#: Evaluations of an integrand allowed for each bit: for a required result, and for an optional
#: check.
FULL_EFFORT, LOW_EFFORT = 1500, 60
#: Beyond this precision, an integral or an infinite sum is not tried.
MAX_QUADRATURE_BITS = 15_000
#: The factors of an infinite product that are taken as they are.
FIRST_FACTORS = 32
#: The relative positions in a range at which an integrand or summand is tested for being complex.
PROBED_SHARES = [1e-12, 1 - 1e-12, *((k + 0.47) / 32 for k in range(32))]
#: Longer fractions are not put into a formula exactly, since SymPy would try to factor them.
MAX_EXACT_BITS = 200


class _FractionalRange(NotReal):
    """The limits of a sum or a product do not differ by a whole number, so it has no value."""


class Enclosed(sp.Expr):
    """The base class of gibbsym's own SymPy expressions that compute their own ball value."""

    #: Does `enclosure` also hold on complex balls, where the function has no singularity?
    is_entire = False

    def enclosure(self, value: "Enclosure") -> Ball:
        """Return a ball around this expression, at the point of the evaluator `value`."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        # SymPy probes an expression at values of its own choice, and must get no error there.
        with suppress(NotReal, GibbsymError):
            return None if self.free_symbols or is_complex(self) else to_float(self, prec)
        return None

    def __float__(self) -> float:
        if self.free_symbols:
            return float(super().__float__())
        with suppress(NotReal):
            return float(to_float(self, 53))
        return math.nan


class Enclosure:
    """Evaluates expressions in ball arithmetic at one point, at the working precision.

    `point` maps symbols to exact values or balls. `effort` limits the work on sums and integrals.
    """

    def __init__(
        self, point: Mapping[sp.Basic, sp.Expr | Ball] | None = None, effort: int = FULL_EFFORT
    ) -> None:
        self.point, self.effort = dict(point or {}), effort
        self.known: dict[sp.Basic, Ball] = {}
        self.shared: dict[Hashable, list[arb]] = {}  # what several `Enclosed` parts have in common
        self._analytic = False
        self._terms = [MAX_TERMS * effort // FULL_EFFORT]  # shared with the nested evaluations
        self.known |= {
            x: self.value(v) if isinstance(v, sp.Basic) else v for x, v in self.point.items()
        }

    def __call__(self, expr: sp.Basic) -> arb:
        """Return the value of a real expression."""
        value = self.value(expr)
        if isinstance(value, acb):
            if value.is_finite() and not value.imag.contains(0):
                raise NotReal(expr)
            return value.real if value.imag == 0 else arb.nan()
        return value

    def value(self, expr: sp.Basic) -> Ball:
        """Return the value, which is complex only if there is an i in the expression."""
        value = self.known.get(expr)
        if value is None:
            value = self.known[expr] = self._evaluate(expr)
        return value

    def moved(self, values: Mapping[sp.Basic, sp.Expr | Ball], analytic: bool) -> "Enclosure":
        """Return a new evaluator whose point is this one's, updated with `values`.

        With `analytic` they may be complex, and a result is NaN where the function is not analytic.
        """
        other = Enclosure(None, self.effort)
        other.point = self.point | dict(values)
        other.known = {x: self.known[x] for x in self.point}
        other.known |= {
            x: self.value(v) if isinstance(v, sp.Basic) else v for x, v in values.items()
        }
        other._analytic, other._terms = analytic, self._terms
        return other

    def spend(self, evaluations: int) -> None:
        """Charge terms of sums or values of integrands to the budget that nested evaluators share.

        Raises NoEnclosure once it is used up.
        """
        self._terms[0] -= evaluations
        if self._terms[0] < 0:
            raise NoEnclosure("a sum or an integral has no closed form and needs too many terms")

    def _evaluate(self, expr: sp.Basic) -> Ball:
        if isinstance(expr, Enclosed):
            is_unknown = self._analytic and expr.free_symbols and not expr.is_entire
            return arb.nan() if is_unknown else expr.enclosure(self)
        if not expr.args:
            return atom(expr)
        if isinstance(expr, sp.Piecewise):
            return self._sharpened(expr, piecewise_value(expr, self.value, self._analytic))
        if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
            return self._operation(expr)
        if isinstance(expr, sp.CRootOf):
            return _real_root(expr)
        if expr.is_Function and (entry := lookup(expr)) and entry.is_alias and entry.definition:
            return self.value(entry.definition(*expr.args))
        function = holomorphic_step(expr) if self._analytic else step(expr)
        balls = [self.value(argument) for argument in expr.args]
        if expr.is_Add or expr.is_Mul:
            return function(*balls)
        if not all(ball.is_finite() for ball in balls):
            return arb.nan()  # Arb would bound the sine even of what is undefined
        return self._sharpened(expr, function(*balls))

    def _sharpened(self, expr: sp.Expr, rough: Ball) -> Ball:
        """Improve a ball that is unresolved at a jump or a branch point, by exact substitution.

        No precision shows that 10 · 0.3 is whole or that 0.3² − 0.09 is 0, but fractions do.
        """
        is_rough = not rough.is_finite() or (isinstance(expr, JUMPS) and not rough.is_exact())
        if not is_rough or not self.point or holds(expr, (*OPERATIONS, Enclosed)):
            return rough
        if not all(
            isinstance(v, sp.Basic) and bit_size(v) < MAX_EXACT_BITS for v in self.point.values()
        ):
            return rough
        if not any(self._may_vanish(guard) for guard in guards(expr)):
            return rough
        with suppress(NumberTooLarge):
            there = substitute(expr, self.point)
            return rough if there.has(*INFINITIES) else Enclosure().value(there)
        return rough

    def _may_vanish(self, guard: sp.Expr) -> bool:
        with suppress(NotReal):
            ball = Enclosure({x: self.known[x] for x in self.point}).value(guard)
            return ball.contains(0) and not ball.is_exact()
        return False

    def _operation(self, expr: sp.Expr) -> Ball:
        body, limits = unnested(expr)
        if len(limits) != 3:
            raise NoEnclosure(f"{expr} has no limits, and so no single value")
        x, low, high = limits
        if not isinstance(expr, sp.Integral) and not {low, high} & set(INFINITIES):
            return self._finite(expr.func, body, x, low, high)
        if ctx.prec > MAX_QUADRATURE_BITS:
            return arb.nan()
        if isinstance(expr, sp.Integral):
            f = Integrand(body, x, self, self._analytic)
            return quadrature.integral(f, low, high, self.effort)
        if self._analytic:
            raise NoEnclosure("an infinite sum inside an integral needs a closed form")
        if low is sp.oo or high is -sp.oo:
            raise NoEnclosure("an infinite sum or product must run upwards")
        return self._infinite(expr)

    def _finite(self, kind: type, body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Ball:
        first, count = (substitute(end, self._exact()) for end in (low, high - low + 1))
        if not count.is_Integer:
            count = self(count)
            if not count.contains_integer():
                raise _FractionalRange
            if not count.is_exact():
                return arb.nan()
            count = count.unique_fmpz()
        count = int(count)
        self.spend(abs(count))
        f, start = Integrand(body, k, self, self._analytic), self.value(first)

        def term(n: int) -> Ball:
            value = f(start + n)
            is_sharp = value.is_finite() and not f.jumps
            return value if is_sharp else self.moved({k: first + n}, self._analytic).value(body)

        # With reversed limits it is minus the sum over what lies strictly between them.
        terms = map(term, range(min(count, 0), max(count, 0)))
        if kind is sp.Sum:
            return sum(terms, arb(0)) * (1 if count >= 0 else -1)
        return math.prod(terms, start=arb(1)) ** (1 if count >= 0 else -1)

    def _exact(self) -> dict[sp.Basic, sp.Expr]:
        return {x: value for x, value in self.point.items() if isinstance(value, sp.Basic)}

    def _infinite(self, expr: sp.Expr) -> Ball:
        kind, (j, terms) = expr.func, _halves(expr)
        if kind is sp.Sum:
            return sum(quadrature.infinite_sum(Integrand(term, j, self, False)) for term in terms)
        # The first factors may be negative or 0. The rest go by their logarithms.
        head = FIRST_FACTORS
        total = math.prod(self._finite(kind, term, j, sp.S.Zero, head - sp.S.One) for term in terms)
        logs = (sp.log(substitute(term, {j: j + head})) for term in terms)
        try:
            tails = [quadrature.infinite_sum(Integrand(log, j, self, False)) for log in logs]
        except (NotReal, Divergent):
            raise NoEnclosure("the product may diverge, or change its sign, or be 0") from None
        return total * sum(tails, arb(0)).exp()


class ComplexEnclosure(Enclosure):
    """An `Enclosure` that takes the principal complex value where a part, like √−2, is not real.

    It raises `NotReal` only for what has no complex value either: the maximum of a complex number,
    a root that does not exist, or a sum or an integral whose body is certainly not real.
    """

    def _evaluate(self, expr: sp.Basic) -> Ball:
        entry = lookup(expr)
        if isinstance(expr, sp.Piecewise) or (entry and entry.breaks and expr.func is not sp.Abs):
            list(map(self, _compared(expr)))  # which raises NotReal for a complex one
        try:
            value = super()._evaluate(expr)
        except _FractionalRange:  # complex numbers are no help with that
            raise NoEnclosure(
                "the limits of a sum or a product must differ by a whole number; "
                "give whole values, or write a limit with floor or ceiling"
            ) from None
        except NotReal:
            if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
                self._require_a_complex_body(expr)
            if not (expr.is_Pow or entry):
                raise
            value = arb.nan()
        is_analytic = expr.is_Pow or (entry and not (entry.breaks or entry.is_alias))
        if is_analytic and not value.is_finite():
            balls = list(map(self.value, expr.args))
            if all(ball.is_finite() for ball in balls) and is_principal(expr, balls):
                value = principal_value(expr, *balls)
        return value.real if isinstance(value, acb) and value.imag.is_zero() else value

    def _require_a_complex_body(self, operation: sp.Expr) -> None:
        """Raise the right error for a sum or an integral in whose body some part is not real.

        That is NotReal if the body is complex at a sample point. Otherwise it is NoEnclosure: the
        body may be real as a whole, but quadrature cannot pass through complex parts.
        """
        body, (x, *ends) = unnested(operation)
        low, high = map(self, ends)
        for share in PROBED_SHARES:
            if low.is_finite() and high.is_finite():
                place = low + (high - low) * share
            else:
                rise, fall = 1 / arb(1 - share) - 1, 1 / arb(share) - 1
                place = low + rise if low.is_finite() else high - fall
                place = place if place.is_finite() else rise - fall
            place = place if isinstance(operation, sp.Integral) else (place + 0.5).floor()
            ComplexEnclosure(self.point | {x: place.mid()}, self.effort)(body)
        raise NoEnclosure(
            "a part of the body of a sum or an integral is not real; write it in real functions"
        )


def _compared(expr: sp.Expr) -> list[sp.Expr]:
    """Return what must be real in a step function: its arguments, or a Piecewise's first test."""
    if not isinstance(expr, sp.Piecewise):
        return list(expr.args)
    return [side for relation in expr.args[0].cond.atoms(Relational) for side in relation.args]


@lru_cache(maxsize=256)
def _halves(operation: sp.Expr) -> tuple[sp.Symbol, list[sp.Expr]]:
    j = sp.Dummy("j", integer=True, nonnegative=True)
    return j, upward_halves(operation, j)


def _real_root(expr: sp.CRootOf) -> arb:
    roots = fmpz_poly([int(c) for c in reversed(expr.poly.all_coeffs())]).complex_roots()
    real = sorted((z.real for z, _ in roots if z.imag == 0), key=lambda x: x.mid())
    if expr.index >= len(real):
        raise NotReal(expr)
    return real[expr.index]


def to_float(expr: sp.Expr, bits: int) -> sp.Float:
    """Return a real constant to this many bits. What stays below 2^−4000 counts as zero."""
    for precision in precisions(bits + 64, bits + 40_000):
        with working_precision(precision):
            value = Enclosure()(expr)
            if settled([value], bits) or (value.contains(0) and value.rad() < arb(2) ** -4000):
                return sp.Float(to_mpf(value), precision=bits)
    raise PrecisionError("a constant did not settle; it may be a pole, or its parts too large")


def constant_sign(expr: sp.Expr, point: Mapping[sp.Basic, sp.Expr] | None = None) -> int | None:
    """Return the sign of a real value, or None if ball arithmetic cannot tell."""
    if expr.is_Rational or expr in INFINITIES:
        return 1 if expr.is_extended_positive else -1 if expr.is_extended_negative else 0
    for precision in precisions(64, 2048):
        with working_precision(precision):
            try:
                value = Enclosure(point, LOW_EFFORT)(expr)
            except NO_VALUE:
                return None
            if value > 0 or value < 0 or value == 0:
                return int(value > 0) - int(value < 0)
        if precision > 64 and holds(expr, OPERATIONS):
            break  # more digits of an integral are dear, and seldom help
    return None
