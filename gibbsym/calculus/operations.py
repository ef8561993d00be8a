"""Derivatives, sums, integrals and limits in closed form.

Sums and integrals come from a few general formulas whose conditions are proved, or from an
antiderivative that is checked. One that resists is left as it is.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from sympy.concrete.gosper import gosper_term
from sympy.integrals.manualintegrate import manualintegrate
from sympy.integrals.rationaltools import ratint

from gibbsym.algebra.decide import in_each_case, is_zero, sign_on
from gibbsym.algebra.normal import NormalForm
from gibbsym.algebra.tidy import tidy
from gibbsym.calculus.special import limit_everywhere, proved_sign, special_values
from gibbsym.exact.budget import Budget, GiveUp
from gibbsym.exact.derivative import derivative
from gibbsym.exact.domain import Domain
from gibbsym.exact.trees import nodes, size, substitute

OPERATIONS = (sp.Derivative, sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Subs)
MAX_TERMS = 2000
MAX_SIZE = 120
STEPS = 200_000


def close(expr: sp.Expr, domain: Domain | None = None) -> sp.Expr:
    """Carry out every operation in the expression that can be carried out exactly."""
    done = {}
    for node in nodes([expr], OPERATIONS):
        if isinstance(node, OPERATIONS):
            try:
                done[node] = _carry_out(node, domain or Domain())
            except GiveUp:
                continue
    return substitute(expr, done)


def _carry_out(expr: sp.Expr, domain: Domain) -> sp.Expr:
    if isinstance(expr, sp.Derivative):
        if not all(x.is_Symbol and n.is_Integer and n <= 50 for x, n in expr.variable_count):
            raise GiveUp("not an ordinary derivative")
        return derivative(close(expr.expr, domain), *expr.variables)
    if isinstance(expr, sp.Subs):
        return close(expr.expr, domain).subs(dict(zip(expr.variables, expr.point, strict=True)))
    if isinstance(expr, sp.Limit):
        body, x, point, direction = expr.args
        sides = {"+": [1], "-": [-1], "+-": [1, -1]}[str(direction)]
        body = close(body, domain)
        first, *rest = (limit_everywhere(body, x, point, side, domain) for side in sides)
        if rest and rest[0] != first and not is_zero(first - rest[0], domain):
            raise GiveUp("the two sides have different limits")
        return first
    *inner, outer = expr.limits
    if len(outer) != 3:
        raise GiveUp("an indefinite integral has no single value")
    body = expr.func(expr.function, *inner) if inner else expr.function
    index, low, high = outer
    if isinstance(expr, sp.Integral):
        return _integral(body, index, low, high, domain)
    count = high - low + 1
    if count.is_Integer and 0 <= count <= MAX_TERMS:
        terms = [close(substitute(body, {index: low + k}), domain) for k in range(count)]
        return sp.Add(*terms) if isinstance(expr, sp.Sum) else sp.Mul(*terms)
    if isinstance(expr, sp.Product):
        if body.has(index):
            raise GiveUp("there is no rule for this product")
        return body**count
    k = sp.Dummy(
        "k", real=True, integer=low.is_integer or None, nonnegative=low.is_nonnegative or None
    )
    return _sum(close(substitute(body, {index: k}), domain), k, low, high, domain)


def _summands(body: sp.Expr, x: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr, sp.Expr]]:
    """Yield (c, m, z, w) such that the body is Σ c · x^m · z^x · w(x)."""
    if size(body) > MAX_SIZE or body.has(*OPERATIONS):
        raise GiveUp("the body is too large")
    waves = {n: n.rewrite(sp.exp) for n in body.atoms(sp.cosh, sp.sinh) if n.has(x)}
    for term in sp.Add.make_args(sp.expand(body.xreplace(waves), power_exp=False, log=False)):
        c, m, z, w = sp.S.One, sp.S.Zero, sp.S.One, sp.S.One
        for factor in sp.Mul.make_args(sp.factor_terms(term)):
            base, exponent = factor.as_base_exp()
            slope = derivative(exponent, x)
            if not factor.has(x):
                c *= factor
            elif base == x and slope == 0:
                m += exponent
            elif not base.has(x) and not slope.has(x):
                c, z = c * base ** exponent.subs(x, 0), z * base**slope
            else:
                w *= factor
        yield c, m, sp.powsimp(z), w


def _sum(body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, domain: Domain) -> sp.Expr:
    try:
        parts = _summands(body, k)
        return sp.Add(*(c * _power_sum(m, z, w, k, low, high, domain) for c, m, z, w in parts))
    except GiveUp:
        return _telescoped(body, k, low, high, domain)


def _power_sum(
    m: sp.Expr, z: sp.Expr, w: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, domain: Domain
) -> sp.Expr:
    """Σ k^m z^k w(k): the operator (z d/dz)^m on the generating function of w."""
    if (z, w, low, high) == (1, 1, 1, sp.oo):
        _require_positive(-m - 1, domain)
        return sp.zeta(-m)
    if not m.is_Integer or not -1 <= m <= 20 or low.is_infinite:
        raise GiveUp("there is no rule for this sum")
    y = sp.Dummy("z")
    if w == 1 and high is sp.oo:
        _require_positive(1 - z, domain)
        _require_positive(1 + z, domain)
        if m == -1 and low == 1:
            return -sp.log(1 - z)
        total = y**low / (1 - y)
    elif w == 1 and m >= 0 and is_zero(z - 1, domain):
        return (sp.bernoulli(m + 1, high + 1) - sp.bernoulli(m + 1, low)) / (m + 1)
    elif w == 1:
        if _has_integers(z):
            require_continuous(sp.Tuple(1 / (z - 1)), domain)
        total = (y ** (high + 1) - y**low) / (y - 1)
    elif low == 0 and high is sp.oo and w == 1 / sp.factorial(k):
        total = sp.exp(y)
    elif low == 0 and high.is_nonnegative and w == sp.binomial(high, k):
        if is_zero(z + 1, domain):
            raise GiveUp("0^n has no single form")
        total = (1 + y) ** high
    else:
        raise GiveUp("there is no rule for this sum")
    if m < 0:
        raise GiveUp("there is no rule for this sum")
    for _ in range(m):
        total = y * derivative(total, y)
    return substitute(total, {y: z})


def _telescoped(
    body: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, domain: Domain
) -> sp.Expr:
    """Gosper's antidifference of a rational term, checked on the range of the sum."""
    if not (body.is_rational_function(k) and low.is_Integer and size(body) <= MAX_SIZE):
        raise GiveUp("there is no rule for this sum")
    ratio = gosper_term(body, k)
    if ratio is None or (sign_on(high - low + 1, domain) not in (0, 1) and high is not sp.oo):
        raise GiveUp("there is no rule for this sum")
    primitive, inside = sp.cancel(body * ratio), domain.narrowed(k, low - 1, sp.oo)
    require_continuous(sp.Tuple(body, primitive), inside)
    if not is_zero(substitute(primitive, {k: k + 1}) - primitive - body, inside):
        raise GiveUp("the antidifference did not check")
    if high is sp.oo:
        return limit_everywhere(primitive, k, high, 1, domain) - primitive.subs(k, low)
    return primitive.subs(k, high + 1) - primitive.subs(k, low)


def _require_positive(expr: sp.Expr, domain: Domain) -> None:
    if proved_sign(expr, domain) != 2 or special_values([expr], domain):
        raise GiveUp("convergence could not be proved")


def require_continuous(exprs: sp.Tuple, domain: Domain) -> None:
    def continuous(form: NormalForm, parts: sp.Expr) -> bool:
        for part in parts.args:
            form.convert(part)
        return form.is_continuous() and form.domain is box

    box, moved = domain.straighten()
    if not all(in_each_case(continuous, substitute(exprs, moved), box, Budget(STEPS))):
        raise GiveUp("continuity could not be proved")


def _integral(body: sp.Expr, s: sp.Symbol, low: sp.Expr, high: sp.Expr, domain: Domain) -> sp.Expr:
    ends = low, high
    if not (low is -sp.oo or high is sp.oo or sign_on(high - low, domain) == 1):
        # Either limit may be the larger, so the body must behave wherever they can be.
        ranges = [
            (e, e) if e.is_number else domain.range(e) if e.is_Symbol else (-sp.oo, sp.oo)
            for e in ends
        ]
        ends = sp.Min(*(r[0] for r in ranges)), sp.Max(*(r[1] for r in ranges))
    x = sp.Dummy("x", **({"positive": True} if ends[0].is_nonnegative else {"real": True}))
    inside = domain.narrowed(x, *ends)
    body = close(substitute(body, {s: x}), inside)
    with suppress(GiveUp):
        parts = _summands(body, x)
        return sp.Add(*(c * _power_integral(m, z, w, x, low, high, domain) for c, m, z, w in parts))
    require_continuous(sp.Tuple(body), inside)
    for primitive in _antiderivatives(body, x, inside):
        with suppress(GiveUp):
            require_continuous(_varying_parts(primitive, x), inside)
            if is_zero(derivative(primitive, x) - body, inside):
                value = limit_everywhere(primitive, x, high, -1, domain)
                value -= limit_everywhere(primitive, x, low, 1, domain)
                if not value.has(sp.oo, -sp.oo, sp.nan):
                    return value
    raise GiveUp("no antiderivative was found")


def _varying_parts(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Drop constant factors, whose poles are no break along x."""
    factors = (factor for term in sp.Add.make_args(expr) for factor in sp.Mul.make_args(term))
    return sp.Tuple(*(factor for factor in factors if factor.has(x) or _has_integers(factor)))


def _has_integers(expr: sp.Expr) -> bool:
    """A pole at an integer is not removable: SymPy takes sin(πn)/n for 0, even where n = 0."""
    return any(symbol.is_integer for symbol in expr.free_symbols)


def _power_integral(
    m: sp.Expr, z: sp.Expr, w: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, domain: Domain
) -> sp.Expr:
    """∫ x^m z^x w(x) dx, where w is 1, an exponential, or the occupation of a boson or fermion."""
    _require_positive(z, domain)
    rate = sp.expand_log(sp.log(z), force=True)
    whole = m.is_Integer and 0 <= m <= 20
    if w == 1 and low == 0 and high is sp.oo:
        _require_positive(-rate, domain)
        _require_positive(m + 1, domain)
        return sp.gamma(m + 1) / (-rate) ** (m + 1)
    sign, growth = (1 / w).as_coeff_Add()
    if rate == 0 and (low, high) == (0, sp.oo) and abs(sign) == 1 and isinstance(growth, sp.exp):
        if (slope := growth.args[0] / x).has(x):
            raise GiveUp("there is no rule for this integral")
        _require_positive(slope, domain)
        _require_positive(m, domain)
        bosons = sp.gamma(m + 1) * sp.zeta(m + 1) / slope ** (m + 1)
        return bosons if sign == -1 else (1 - 2**-m) * bosons
    if rate == 0 and (low, high) == (0, 1) and (beta := w.as_base_exp())[0] == 1 - x:
        if beta[1].has(x):
            raise GiveUp("there is no rule for this integral")
        _require_positive(m + 1, domain)
        _require_positive(beta[1] + 1, domain)
        return sp.gamma(m + 1) * sp.gamma(beta[1] + 1) / sp.gamma(m + beta[1] + 2)
    if rate == 0 and high is sp.oo and isinstance(w := sp.powsimp(w), sp.exp):
        with suppress(GiveUp):
            return _stretched_integral(m, -w.args[0], x, low, domain)
    y = sp.Dummy("rate")
    if w == 1 and whole and not (low.is_infinite or high.is_infinite):
        if is_zero(rate, domain):
            return (high ** (m + 1) - low ** (m + 1)) / (m + 1)
        total = (sp.exp(y * high) - sp.exp(y * low)) / y
    elif isinstance(w := sp.powsimp(w), sp.exp) and whole and (low, high) == (-sp.oo, sp.oo):
        exponent = w.args[0]
        width = -derivative(exponent, x, x)
        if width.has(x):
            raise GiveUp("not a Gaussian")
        _require_positive(width, domain)
        rate += derivative(exponent, x).subs(x, 0)
        total = sp.sqrt(2 * sp.pi / width) * sp.exp(y**2 / (2 * width) + exponent.subs(x, 0))
    else:
        raise GiveUp("there is no rule for this integral")
    return substitute(derivative(total, *[y] * m), {y: rate})


def _stretched_integral(
    m: sp.Expr, decay: sp.Expr, x: sp.Symbol, low: sp.Expr, domain: Domain
) -> sp.Expr:
    """∫ x^m exp(−c x^p) dx up to ∞, from 0 or, if the integrand is even, from −∞."""
    c, p = sp.factor_terms(decay).as_coeff_exponent(x)
    is_even = low is -sp.oo and m.is_even and p.is_even
    if c.has(x) or not (low == 0 or is_even):
        raise GiveUp("there is no rule for this integral")
    for value in (c, p, m + 1):
        _require_positive(value, domain)
    return (2 if is_even else 1) * sp.gamma((m + 1) / p) / (p * c ** ((m + 1) / p))


def _antiderivatives(body: sp.Expr, x: sp.Symbol, domain: Domain) -> Iterator[sp.Expr]:
    """Candidates from SymPy's rules, for a body small enough that they end soon."""
    body = tidy(body, domain)
    if size(body) > 25 or body.has(*OPERATIONS):
        return
    u = sp.Dummy("u", positive=True)
    in_u = (
        body.rewrite([sp.cosh, sp.sinh, sp.tanh, sp.coth, sp.sech], sp.exp).subs(x, sp.log(u)) / u
    )
    methods = [lambda: manualintegrate(body, x)]
    if in_u.is_rational_function(u) and sp.degree(sp.denom(sp.cancel(in_u)), u) <= 6:
        methods.insert(0, lambda: ratint(sp.cancel(in_u), u).subs(u, sp.exp(x)))
    if body.is_rational_function(x) and sp.degree(sp.denom(sp.cancel(body)), x) <= 6:
        methods = [lambda: manualintegrate(sp.apart(body, x), x)]
    elif size(body) <= 10:
        methods.append(lambda: sp.integrate(body, x, meijerg=False, manual=False, conds="none"))
    for method in methods:
        found = sp.piecewise_fold(method())
        for primitive in (branch for branch, _ in found.args) if found.is_Piecewise else [found]:
            if not primitive.has(sp.Integral, sp.RootSum):
                flipped = [n for n in primitive.atoms(sp.log) if sign_on(n.args[0], domain) == -1]
                yield primitive.xreplace({n: sp.log(-n.args[0]) for n in flipped})
