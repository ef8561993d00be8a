"""Exact evaluation of the derivatives, sums, products, integrals and limits in an expression.

An operation for which no closed form is found is left as it is. A closed form equals its original
at every point of the domain where both have a value. Where it is 0/0 and the original has a value,
that value is its limit. Special values at which the general form fails are done again from the
original, and become cases of a `Piecewise`.
"""

from collections import defaultdict
from contextlib import suppress

import sympy as sp

from gibbsym.symbolic.balls.enclosure import NO_VALUE
from gibbsym.symbolic.calculus import convergence, cross_check
from gibbsym.symbolic.calculus.expansions.of_integrals import approximate
from gibbsym.symbolic.calculus.proof_context import STEPS, ProofContext, quoted
from gibbsym.symbolic.calculus.rules.integration import closed_integral
from gibbsym.symbolic.calculus.rules.products import closed_product
from gibbsym.symbolic.calculus.rules.summation import closed_sum
from gibbsym.symbolic.calculus.series.gruntz import SMALL
from gibbsym.symbolic.calculus.series.limits import Terms, leading_term, one_sided, terms_below
from gibbsym.symbolic.calculus.solved import closed_solution, pinned_down
from gibbsym.symbolic.calculus.special_cases import special_values
from gibbsym.symbolic.core.branches import guards
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.complex_parts import is_complex, real_and_imaginary
from gibbsym.symbolic.core.function_table import JUMPS
from gibbsym.symbolic.core.traversal import (
    INFINITIES,
    OPERATIONS,
    Binder,
    bit_size,
    holds,
    is_abstract,
    is_undefined,
    nodes,
    substitute,
    symbols_of,
    unnested,
)
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.roots.solution import Solution

#: A sum or a product of up to this many terms is written out, at this cost for each node.
MAX_WRITTEN_TERMS, NODE_STEPS = 2000, 40
#: The order of a derivative, at most.
MAX_DERIVATIVES = 50

_SIDES = {"+": (1,), "-": (-1,), "+-": (1, -1)}


class Calculation(ProofContext):
    """Evaluates derivatives, sums, integrals, limits and series exactly, on a domain.

    `sentences` collects an account of each step, for the user to read.
    """

    def __init__(self, domain: Domain | None = None, steps: int = STEPS) -> None:
        super().__init__(domain, steps)
        self.sentences: list[str] = []
        #: Why the operations that are left could not be carried out.
        self.obstacles: list[str] = []
        self._is_outermost = True

    def close(self, expr: sp.Expr) -> sp.Expr:
        done, left = {}, []
        for node in nodes([expr], (*OPERATIONS, Binder)):
            if isinstance(node, OPERATIONS):
                try:
                    done[node] = self.carry_out(node)
                except GiveUp as reason:
                    self.obstacles.append(str(reason))
                    if isinstance(node, sp.Integral) and len(node.limits) > 1:
                        done[node] = self._with_inner_closed(node)
                    left.append(done.get(node, node))
            elif isinstance(node, Solution):
                done[node] = self._solved(node)
        closed = substitute(expr, {node: value for node, value in done.items() if value != node})
        return closed if self._keeps_its_doubts(left, closed) else expr

    def _solved(self, solution: Solution) -> sp.Expr:
        with suppress(*NO_VALUE):
            found = solution if solution.free_symbols else pinned_down(solution)
            if not isinstance(found := closed_solution(found, self._nested()), Solution):
                self.sentences.append(f"The solution {quoted(solution)} is {quoted(found)}.")
            return found
        return solution

    def _keeps_its_doubts(self, left: list[sp.Expr], result: sp.Expr) -> bool:
        """Does each unevaluated operation in `left` still occur in the result, or else converge?

        One that may diverge must not cancel, or vanish through a factor 0.
        """
        kept = set(nodes([result], OPERATIONS)) if left else set()
        try:
            for node in left:
                if node not in kept and not is_abstract(node):
                    self.require_convergent(node)
        except GiveUp:
            return False
        return True

    def _with_inner_closed(self, integral: sp.Integral) -> sp.Expr:
        """Return a multiple integral with its inner integrals evaluated, if they can be."""
        with suppress(GiveUp), library_errors_as(GiveUp):
            body, x, inner = convergence.inside(integral, self._nested())
            closed = inner.close(body)
            if not holds(closed, (*OPERATIONS, sp.Piecewise)) and not closed.has(*INFINITIES):
                simpler = sp.Integral(closed, (x, *integral.limits[-1][1:]))
                cross_check.check_operation(integral, simpler, self.domain)
                return simpler
        return integral

    def approximate(self, node: sp.Expr, t: sp.Symbol, length: int) -> sp.Expr:
        inner = self._nested()
        inner.guess_calls //= 8  # an expansion asks for many integrals, and can do without them
        result = approximate(node, t, length, inner)
        self.adopt(inner)
        return result

    def require_convergent(self, operation: sp.Expr) -> None:
        # Where a condition fails, it may diverge; but then the formula has no value there.
        convergence.require_convergent(operation, self._nested())

    def _nested(self) -> "Calculation":
        inner = self.aside()
        inner._is_outermost = False
        return inner

    def carry_out(self, operation: sp.Expr) -> sp.Expr:
        """Return the closed form of one sum, integral, limit or the like, or raise GiveUp."""
        work = self._nested()
        with library_errors_as(GiveUp):
            value = work._with_cases(operation)
            if isinstance(operation, sp.Sum | sp.Product | sp.Integral) and self._is_outermost:
                cross_check.check_operation(operation, value, self.domain)
        if not self._is_outermost:
            self.rules += work.rules
        elif work.rules:
            rules = "; ".join(dict.fromkeys(work.rules))
            self.sentences.append(f"{quoted(operation)} is {quoted(value)}, by {rules}.")
        return value

    def _with_cases(self, operation: sp.Expr) -> sp.Expr:
        if isinstance(operation, sp.Derivative):
            return self._derivative(operation)
        if isinstance(operation, sp.Subs):
            return self._substitution(operation)
        if (
            isinstance(operation, sp.Sum | sp.Product)
            and (terms := self._written(operation)) is not None
        ):
            return terms
        usual, cases = self._usual(operation), []
        for x, value in special_values(self, symbols_of(operation)):
            there = substitute(operation, {x: value})
            if is_undefined(there):
                continue
            pinned = self._nested().on(self.domain.pinned(x, value))
            own = pinned.carry_out(there) if type(there) is type(operation) else pinned.close(there)
            diverges = own in INFINITIES and not isinstance(operation, sp.Limit)
            if not diverges and not pinned.agrees(usual, x, value, own):
                cases.append((own, sp.Eq(x, value, evaluate=False)))
            self.rules.append(f"a separate look at {quoted(x)} = {quoted(value)}")
        return sp.Piecewise(*cases, (usual, True), evaluate=False) if cases else usual

    def agrees(self, usual: sp.Expr, x: sp.Symbol, value: sp.Expr, own: sp.Expr) -> bool:
        """Does the general result `usual` equal `own` at x = value, or tend to it there?"""
        expected = [substitute(usual, {x: value})]
        if is_undefined(expected[0]) and not x.is_integer:
            sides = (1,) if x.is_nonnegative and value == 0 else (1, -1)
            try:
                expected = [self._nested().carry_out(_limit(usual, x, value, s)) for s in sides]
            except GiveUp:
                return False
        return all(self._are_equal(own, other) for other in expected)

    def _are_equal(self, a: sp.Expr, b: sp.Expr) -> bool:
        if a == b or sp.Tuple(a, b).has(sp.nan, sp.zoo, *INFINITIES):
            return a == b
        return all(map(self.is_zero, self.parts(a - b)))

    def _derivative(self, operation: sp.Derivative) -> sp.Expr:
        counts = operation.variable_count
        if not all(x.is_Symbol and n.is_Integer and n <= MAX_DERIVATIVES for x, n in counts):
            raise GiveUp("it is not an ordinary derivative")
        body = self.close(operation.expr)
        for x in operation.variables:
            if x.is_integer and body != operation.expr and holds(operation.expr, OPERATIONS[1:]):
                raise GiveUp("a closed form in an integer has no derivative")
            if is_complex(body):
                real, imaginary = self.parts(body)
                body = real + sp.I * imaginary
            for inner in nodes([body], OPERATIONS):
                if isinstance(inner, sp.Sum | sp.Integral) and x in inner.free_symbols:
                    self._require_leibniz(inner, x)
            body = derivative(self._smooth(body), x)
            self.budget.spend(len(nodes([body])))
        is_new = holds(body, (sp.Sum, sp.Integral)) and not holds(body, sp.Derivative)
        return self.close(body) if is_new else body

    def _smooth(self, body: sp.Expr) -> sp.Expr:
        """Replace each step function that keeps to one branch on the domain by that branch."""
        is_open = not any(map(self.domain.closed_ends, body.free_symbols))
        return self.unbranched(body) if holds(body, JUMPS) and is_open else body

    def _require_leibniz(self, operation: sp.Expr, x: sp.Symbol) -> None:
        """Raise GiveUp unless uniform convergence allows differentiation by x under the sign."""
        body, limits = unnested(operation)
        self.require_convergent(operation)
        is_finite_sum = isinstance(operation, sp.Sum) and not limits.has(*INFINITIES)
        if len(limits) == 3 and x != limits[0] and body.has(x) and not is_finite_sum:
            convergence.require_uniform(operation.func(derivative(body, x), limits), self)
        self.rules.append("differentiation under the sign, with uniform convergence")

    def _substitution(self, operation: sp.Subs) -> sp.Expr:
        """Evaluate a `Subs`. The values go in first, except that a derivative is taken before."""
        values = dict(zip(operation.variables, operation.point, strict=True))
        body = operation.expr
        if is_abstract(operation):
            return operation
        if holds(body, sp.Derivative):
            free = {x: sp.Dummy(x.name, real=True) for x in values}
            self._require_no_kink(body.xreplace(free), {free[x]: v for x, v in values.items()})
            body = self.close(body.xreplace(free))
            if holds(operation.expr, OPERATIONS[1:]) and not all(
                v.is_number for v in values.values()
            ):
                raise GiveUp("a closed form may not hold at these values")
            if any(isinstance(n, sp.Derivative) and not is_abstract(n) for n in nodes([body])):
                raise GiveUp("the derivative could not be taken")
            values = {free[x]: value for x, value in values.items()}
            for guard in guards(body):
                self.removable(substitute(guard, values))
            if special_values(self, []):
                raise GiveUp("the derivative may be singular at these values")
        return self.close(substitute(body, values))

    def _require_no_kink(self, body: sp.Expr, values: dict[sp.Symbol, sp.Expr]) -> None:
        """Raise GiveUp if a differentiated function has a kink or a singularity at these values.

        The formula for its derivative may have a value there, though no derivative exists.
        """
        for inner in body.atoms(sp.Derivative):
            for guard in guards(sp.Tuple(*real_and_imaginary(inner.expr))):
                if guard.has(*inner.variables) and self.is_zero(substitute(guard, values)):
                    raise GiveUp("the function may have a kink at these values")

    def _written(self, operation: sp.Expr) -> sp.Expr | None:
        """Write out a short sum or product term by term, or return None if it is not short."""
        body, (k, low, high) = unnested(operation)
        count = high - low + 1
        if not (count.is_Integer and abs(count) <= MAX_WRITTEN_TERMS):
            return None
        self.budget.spend(NODE_STEPS * abs(int(count)) * len(nodes([body])))
        # With reversed limits it is minus the sum over what lies strictly between them.
        steps = range(min(count, 0), max(count, 0))
        terms = []
        for n in steps:
            terms.append(self.close(substitute(body, {k: low + n})))
            self.budget.spend(bit_size(terms[-1]))  # this also ends the work if an inner one has
        sign = 1 if count >= 0 else -1
        total = sign * sp.Add(*terms) if isinstance(operation, sp.Sum) else sp.Mul(*terms) ** sign
        left = [node for node in nodes(terms, OPERATIONS) if isinstance(node, OPERATIONS)]
        if not self._keeps_its_doubts(left, total):
            raise GiveUp("a term may have no value")
        return total

    def _usual(self, operation: sp.Expr) -> sp.Expr:
        if isinstance(operation, sp.Limit):
            body, x, point, direction = operation.args
            sides = (-sp.sign(point),) if point in INFINITIES else _SIDES[str(direction)]
            first, *others = (self._limit(body, x, point, int(side)) for side in sides)
            if not all(self._are_equal(first, other) for other in others):
                raise GiveUp("the two sides have different limits")
            return first
        body, limits = unnested(operation)
        if len(limits) != 3:
            raise GiveUp("an indefinite integral has no single value")
        if isinstance(operation, sp.Integral):
            return closed_integral(body, limits[0], limits[1], limits[2], self)
        return self._sum_or_product(operation, body, *limits)

    def _sum_or_product(
        self, operation: sp.Expr, body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr
    ) -> sp.Expr:
        if low is sp.oo or high is -sp.oo:
            raise GiveUp("an infinite sum must run upwards")
        self.require_real(sp.Tuple(*(end for end in (low, high) if end not in INFINITIES)))
        anchor = low if low is not -sp.oo else high if high is not sp.oo else sp.S.Zero
        offset = sp.S.Zero if anchor.is_integer else anchor  # so that k is a whole number
        low, high = low - offset, high - offset
        # If the limits may be reversed, k may lie anywhere.
        is_ordered = (
            low is -sp.oo or high is sp.oo or self.proved_sign(high - low + 1).is_not_negative
        )
        is_positive = is_ordered and self.proved_sign(low).is_strict and low.is_positive
        is_counting = is_ordered and low.is_nonnegative
        k = sp.Dummy(
            index.name, integer=True, nonnegative=is_counting or None, positive=is_positive or None
        )
        inner = self.within(k, low - 1, high + 1) if is_ordered else self
        body = inner.unbranched(inner.close(substitute(body, {index: k + offset})))
        if isinstance(operation, sp.Product):
            return closed_product(body, k, low, high, inner)
        real, imaginary = (
            closed_sum(part, k, low, high, inner) if part != 0 else part
            for part in inner.parts(body)
        )
        return real + sp.I * imaginary

    def _limit(self, body: sp.Expr, x: sp.Symbol, point: sp.Expr, side: int) -> sp.Expr:
        """Return the limit of the body as x → point, from above (side 1) or below (side −1).

        The variable gets a range of its own, whatever the domain says of its name.
        """
        if point in INFINITIES:
            near = sp.Dummy(x.name, positive=True, integer=x.is_integer or None)
            inner, place, goal = self.within(near, 1 / SMALL, sp.oo), -side * near, sp.oo
        else:
            self.require_real(point)
            near = sp.Dummy(x.name, positive=True)
            inner, place, goal = self.within(near, sp.S.Zero, SMALL), point + side * near, sp.S.Zero
        closed = self._closed_near(substitute(body, {x: place}), near, inner)
        real, imaginary = (one_sided(part, near, goal, 1, self) for part in inner.parts(closed))
        if imaginary != 0 and {real, imaginary} & set(INFINITIES):
            raise GiveUp("the limit is infinite and complex")
        self.rules.append("its expansion near the point")
        value = real + sp.I * imaginary
        cross_check.check_limit(closed, near, goal, value, sp.Tuple(*self.nonzero), self.domain)
        return value

    def expansion(self, expr: sp.Expr, x: sp.Symbol, order: sp.Rational) -> Terms:
        """Return (power, coefficient) for each term that is not O(x^order) as x → 0⁺.

        The result holds wherever the expressions recorded in `nonzero` do not vanish.
        """
        # SymPy is slow to rebuild a long formula, so a plain positive x stands for itself.
        is_plain = x == sp.Symbol(x.name, positive=True) and not self.domain.intervals.keys() & {x}
        is_tied = any(sp.Tuple(*ends).has(x) for ends in self.domain.intervals.values())
        t = x if is_plain and not is_tied else sp.Dummy(x.name, positive=True)
        inner = self.within(t, sp.S.Zero, SMALL)
        found: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        with library_errors_as(GiveUp):
            closed = self._closed_near(substitute(expr, {x: t}), t, inner)
            for part, unit in zip(inner.parts(closed), (1, sp.I), strict=True):
                terms = terms_below(part, t, order, self)
                series = sp.Add(*(c * t**power for power, c in terms))
                cross_check.check_series(
                    part, series, t, order, sp.Tuple(*self.nonzero), self.domain
                )
                for power, c in terms:
                    found[power] += unit * substitute(c, {t: x})
        return list(found.items())

    def leading_terms(self, expr: sp.Expr, x: sp.Symbol, count: int) -> Terms:
        """Return the scales and coefficients of the first terms that do not vanish, as x → 0⁺."""
        t, found = sp.Dummy(x.name, positive=True), []
        with library_errors_as(GiveUp):
            inner = self.within(t, sp.S.Zero, SMALL)
            rest = self._closed_near(substitute(expr, {x: t}), t, inner)
            for _ in range(count):
                lead = leading_term(rest, t, self)
                if lead.coefficient == 0:
                    break
                conditions = sp.Tuple(*self.nonzero)
                cross_check.check_limit(
                    rest / lead.scale, t, sp.S.Zero, lead.coefficient, conditions, self.domain
                )
                found.append((substitute(sp.powsimp(lead.scale), {t: x}), lead.coefficient))
                rest -= lead.coefficient * lead.scale
        return found

    def _closed_near(self, expr: sp.Expr, t: sp.Symbol, inner: "Calculation") -> sp.Expr:
        self.nonzero += [x for x in symbols_of(expr) if self.domain.closed_ends(x)]
        closed = inner.close(expr)
        if closed == expr:
            return expr
        # Where a closed form is 0/0, the order of the two limits could matter.
        self.nonzero += [guard for guard in guards(closed) if not guard.has(t)]
        return inner.unbranched(closed)


def _limit(expr: sp.Expr, x: sp.Symbol, point: sp.Expr, side: int) -> sp.Limit:
    return sp.Limit(expr, x, point, "+" if side > 0 else "-")


def close(expr: sp.Expr, domain: Domain | None = None) -> sp.Expr:
    """Replace each sum, product, integral, limit and derivative by its closed form, if any."""
    return Calculation(domain).close(expr)


def limit(
    expr: sp.Expr, x: sp.Symbol, point: sp.Expr, side: int = 1, domain: Domain | None = None
) -> sp.Expr:
    """Return the limit from above (side 1) or below (side −1). Raises GiveUp if none is found."""
    return Calculation(domain).carry_out(_limit(expr, x, point, side))


def coefficients(expr: sp.Expr, x: sp.Symbol, order: int, domain: Domain | None = None) -> Terms:
    """Return the pairs (power, coefficient) of the series below x^order, for generic parameters."""
    return Calculation(domain).expansion(expr, x, sp.Integer(order))
