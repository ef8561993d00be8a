"""The order in which a physicist writes terms and factors."""

from enum import IntEnum, auto

import sympy as sp

# Symbols with a customary place, as in N g μ_B B, β ħ ω and J k_B T. All others have the place 0.
_FIRST, _LAST = ("N", "N_A", "beta", "g", "mu_0", "mu_B", "hbar"), ("k_B", "kB", "T")
_PLACES = {name: i - len(_FIRST) for i, name in enumerate(_FIRST)}
_PLACES |= {name: i + 1 for i, name in enumerate(_LAST)}
# By custom, a series rises in the first of these, and one with 1/x falls in the others.
_SMALL, _LARGE = ("beta", "g", "epsilon", "varepsilon"), ("T", "N", "n", "V", "L", "r")


class Rank(IntEnum):
    """The kinds of factor in a product, in the order in which they are written."""

    NUMBER = auto()
    SYMBOL = auto()
    ROOT = auto()
    BRACKET = auto()
    EXPONENTIAL = auto()
    FUNCTION = auto()
    OTHER = auto()


def _base(factor: sp.Expr) -> sp.Expr:
    return factor.base if factor.is_Pow else factor


def rank(factor: sp.Expr) -> Rank:
    """Return the kind of a factor. A power has that of its base."""
    base = _base(factor)
    if factor.is_number and not base.is_Function and not base.is_Add:
        return Rank.NUMBER
    if base.is_Symbol:
        return Rank.SYMBOL
    if base.is_Add:
        return Rank.ROOT if factor.is_Pow and not factor.exp.is_Integer else Rank.BRACKET
    if isinstance(base, sp.exp):
        return Rank.EXPONENTIAL
    return Rank.FUNCTION if base.is_Function else Rank.OTHER


def _position(factor: sp.Expr) -> tuple[object, ...]:
    """Return the sort key of a factor, for an order as in 2 r artanh r sin θ cos φ.

    Among functions, inverse ones come first, then sines, and those of the azimuth last.
    """
    base = _base(factor)
    is_inverse = isinstance(base, sp.atanh | sp.log)
    is_azimuth = isinstance(base, sp.sin | sp.cos) and any(
        "phi" in x.name for x in base.free_symbols
    )
    is_cosine = isinstance(base, sp.cos | sp.cosh)
    kind = (not factor.is_Integer, rank(factor), not is_inverse, is_azimuth, is_cosine)
    return *kind, _PLACES.get(base.name, 0) if base.is_Symbol else 0, base.sort_key()


def split_fraction(expr: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Return the factors of a product's numerator and denominator, each in written order."""
    top, bottom = [], []
    for factor in sp.Mul.make_args(expr):
        if factor.is_Rational:
            if factor.p != 1:
                top.append(sp.Integer(factor.p))
            if factor.q != 1:
                bottom.append(sp.Integer(factor.q))
        elif not (factor.is_Pow and factor.exp.is_Rational and factor.exp < 0):
            top.append(factor)
        elif factor.exp == -1:
            bottom.append(factor.base)
        else:
            bottom.append(sp.Pow(factor.base, -factor.exp, evaluate=False))
    return sorted(top, key=_position), sorted(bottom, key=_position)


def is_negated(term: sp.Expr) -> bool:
    """Is the term written with a minus?"""
    return bool(term.as_coeff_Mul()[0].is_negative)


def without_minus(term: sp.Expr) -> sp.Expr:
    """Return −term, with its number not multiplied into a bracket."""
    coefficient, rest = term.as_coeff_Mul()
    if rest == 1:
        return -coefficient
    if coefficient == -1:
        return rest
    return sp.Mul(-coefficient, *sp.Mul.make_args(rest), evaluate=False)


def _power_of(x: sp.Symbol, term: sp.Expr) -> sp.Rational | None:
    """Return n if the term is xⁿ times a factor that is free of x, or has only ln x."""
    power = sp.S.Zero
    for factor in sp.Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        if base == x and exponent.is_Rational:
            power = exponent
        elif base != sp.log(x, evaluate=False) and x in factor.free_symbols:
            return None
    return power


def _as_series(terms: list[sp.Expr]) -> list[sp.Expr] | None:
    """Return the terms from the leading one down, if they form a series in some symbol."""
    bases = {_base(factor) for term in terms for factor in sp.Mul.make_args(term)}
    candidates = []
    for x in sorted((base for base in bases if base.is_Symbol), key=str):
        powers = [n for term in terms if (n := _power_of(x, term)) is not None]
        count, is_small = len(set(powers)), x.name in _SMALL
        if len(powers) == len(terms) and count > (1 if is_small else 2):
            sign = -1 if x.name in _LARGE and min(powers) < 0 else 1
            # In E − T²/E − T⁴/E³ the small quantity is T, which is in no denominator.
            candidates.append(
                ((is_small, count, bool(min(powers) >= 0)), x, [sign * n for n in powers])
            )
    if not candidates:
        return None
    _, x, powers = max(candidates, key=lambda candidate: candidate[0])
    ordered = [term for _, term in sorted(zip(powers, terms, strict=True), key=lambda p: p[0])]
    # A polynomial that is monic or has whole coefficients has falling powers, unless it has a 1.
    is_monic = _base(ordered[-1]) == x and min(powers) >= 0
    is_whole = all(t.is_polynomial() and t.as_coeff_Mul()[0].is_Integer for t in terms)
    is_series = x.name in _SMALL or ordered[0] == 1 or not (is_monic or is_whole)
    return ordered if is_series else None


def signed_terms(expr: sp.Expr) -> list[tuple[str, sp.Expr]]:
    """Return a sum's terms in written order, as pairs of "+" or "-" and the term without it.

    A series starts with its leading term. Otherwise constants come first, and a leading minus is
    avoided.
    """
    if expr.is_Add and not expr.has(sp.Function):  # a polynomial, by falling powers after a 1
        terms = sorted(expr.as_ordered_terms(), key=lambda t: t != 1)
    else:
        terms = sorted(sp.Add.make_args(expr), key=_place_of_term)
    series = _as_series(terms) if expr.is_Add else None
    pairs = [("-", without_minus(t)) if is_negated(t) else ("+", t) for t in series or terms]
    if series and len(terms) > 2:
        return pairs
    first = next((i for i, (sign, _) in enumerate(pairs) if sign == "+"), 0)
    return [pairs[first], *pairs[:first], *pairs[first + 1 :]]


def _place_of_term(term: sp.Expr) -> tuple[object, ...]:
    return not term.is_Rational, not term.is_number, term.as_coeff_Mul()[1].sort_key()
