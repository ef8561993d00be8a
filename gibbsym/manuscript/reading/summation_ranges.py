"""Sums, products, integrals and limits, whose ranges may be implied."""

import itertools
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.display.brackets import (
    RELATIONS,
    script_end,
    split_at,
    unbraced,
)
from gibbsym.manuscript.display.written_names import (
    math_of,
    written,
)
from gibbsym.manuscript.notation.chain import Ambiguity
from gibbsym.manuscript.notation.nodes import (
    Tends,
    Total,
    TotalProduct,
    over,
)
from gibbsym.manuscript.notation.spelling import INDEX, UNKNOWN, is_vector
from gibbsym.manuscript.reading.context import InformalReader
from gibbsym.manuscript.reading.unknowns import letters_in
from gibbsym.symbolic.latex.read.tokens import Token

_MAX_WRITTEN_TERMS = 6  # a sum of so few terms is written out, so that N_i becomes N_1 and N_2
_MAX_WRITTEN_PARTS = 150
_SHELLS = {2: 2 * sp.pi, 3: 4 * sp.pi}  # the area of the unit sphere in each dimension


def scripts(p: InformalReader) -> tuple[list[Token], list[Token]]:
    """Pass the scripts of a large sign, and return the lower and the upper one."""
    found: dict[str, list[Token]] = {}
    while (mark := p.peek()) in ("_", "^", "'") and mark not in found:
        start, p.i = p.i + 1, p.i + 1 if mark == "'" else script_end(p.tokens, p.i + 1)
        found[mark] = unbraced(p.tokens[start : p.i])
    return found.get("_", []), found.get("^", [])


def _body(p: InformalReader, running: list[sp.Symbol]) -> sp.Expr:
    if not (p.at_factor() or p.peek() == "-"):  # the sign stands alone, as where it is defined
        return sp.Symbol(UNKNOWN + r"{\bullet}")
    outer, p.scope = p.scope, p.scope.running_over(*running)
    body = p.term() if p.peek() != "-" else p.sum()
    if p.peek() in ("+", "-") and running and p.prefers_unusual(Ambiguity.SUM):
        body += p.sum()
    p.scope = outer
    return body


def _indexes_only(body: sp.Expr, index: sp.Symbol) -> bool:
    """Does the index stand in a subscript, or in the argument of an unknown function?"""
    return any(index in call.free_symbols for call in body.atoms(AppliedUndef))


def _is_short(body: sp.Expr) -> bool:
    """Nested sums would grow without bound if each were written out."""
    parts = sp.preorder_traversal(body)
    return next(itertools.islice(parts, _MAX_WRITTEN_PARTS, None), None) is None


def _at(body: sp.Expr, variable: sp.Expr, value: sp.Expr) -> sp.Expr:
    """Put in a value. N_i at i = 1 is the symbol N_1."""

    def numbered(call: sp.Expr) -> sp.Expr:
        name = call.name
        for index in call.args:
            name = name.replace(INDEX, str(index), 1)
        return sp.Symbol(name, **({} if call.is_commutative else {"commutative": False}))

    def is_numbered(x: sp.Expr) -> bool:
        is_indexed = isinstance(x, AppliedUndef) and x.name.count(INDEX) == len(x.args)
        return is_indexed and all(index.is_Integer for index in x.args)

    return body.xreplace({variable: value}).replace(is_numbered, numbered)


def sum_or_product(p: InformalReader) -> sp.Expr:
    """Read Σ or Π."""
    is_sum = p.peek(-1) == r"\sum"
    start = p.i
    lower, upper = scripts(p)
    # The lower script gives the variables, the first value or a label, and is never passed over.
    p.account_for(lower)
    if (
        any(token.text == "'" for token in p.tokens[start : p.i][:1] + upper[:1])
        or math_of(upper) == r"\prime"
    ):
        p.account_for(upper)  # a prime leaves some terms out
        return _unknown_range(p, is_sum, math_of(p.tokens[start : p.i]), letters_in(lower))
    if "=" in math_of(upper) and split_at(upper, "=")[0] != upper:  # as in Σ_{i=1}^{i=N}
        p.account_for(upper)
        upper = split_at(upper, "=")[-1]
    if p.peek() == r"\dots" and p.peek(1) in (r"\sum", r"\prod"):  # Σ ⋯ Σ
        p.i += 2
        last, last_upper = scripts(p)
        label = p.label(lower + upper) + r",\dots," + p.label(last + last_upper)
        return (Total if is_sum else TotalProduct)(_body(p, []), label, sp.Tuple())
    signs = [token.text for token in lower if token.text in RELATIONS]
    left, *right = split_at(lower, *RELATIONS)
    letters = letters_in(left)
    is_plain = bool(letters) and all(
        (name := written(item, 0)) and name.end == len(item) for item in split_at(left, ",")
    )
    if signs == ["="] and is_plain and right:
        if not upper and len(letters) == 1 and (values := _listed(p, right[0])):
            variable = p.read(left) if left[1:] else letters[0]
            body = _body(p, letters)
            if not _is_short(body):
                return (Total if is_sum else TotalProduct)(body, math_of(lower), sp.Tuple(*letters))
            terms = [_at(_at(body, variable, value), letters[0], value) for value in values]
            return sp.Add(*terms) if is_sum else sp.Mul(*terms)
        if upper and len(split_at(right[0], ",")) == 1:
            low, high = p.read(right[0]), p.read(upper)
            return _over(is_sum, _body(p, letters), letters, low, high)
    if signs in (["<"], [">"], [r"\ne"]) and is_plain and right:
        others = [x for x in letters_in(right[0]) if not p.scope.runs(x.name)]
        is_pair = len(right[0]) == 1 and right[0][0].text.isalpha()
        if is_pair and len(letters) == 1:
            return _over_pairs(p, is_sum, letters[0], signs[0], right[0], others, upper)
    return _over_implied(p, is_sum, lower, upper, letters, is_plain and not signs)


def _listed(p: InformalReader, tokens: list[Token]) -> list[sp.Expr]:
    """The values in σ = ±1 or i = 1, 2."""
    items = split_at(tokens, ",")
    has_signs = any(item[:1] and item[0].text == r"\pm" for item in items)
    if (len(items) < 2 and not has_signs) or any(t.text == r"\dots" for t in tokens):
        return []
    values = []
    for item in items:
        digits = item[1:] if item and item[0].text in (r"\pm", "+", "-") else item
        if not all(token.text.isdigit() or token.text == "/" for token in digits):
            return []
        value = p.read(digits) if digits else sp.S.One
        values += {r"\pm": [value, -value], "-": [-value]}.get(math_of(item[:1]), [value])
    return values


def _over(
    is_sum: bool, body: sp.Expr, letters: list[sp.Symbol], low: sp.Expr, high: sp.Expr
) -> sp.Expr:
    for index in reversed(letters):
        if (
            low.is_Integer
            and high.is_Integer
            and 0 <= high - low < _MAX_WRITTEN_TERMS
            and _is_short(body)
        ):
            terms = [_at(body, index, sp.Integer(k)) for k in range(low, high + 1)]
            body = sp.Add(*terms) if is_sum else sp.Mul(*terms)
        else:
            body = over(sp.Sum if is_sum else sp.Product, body, sp.Tuple(index, low, high))
    return body


def _over_pairs(
    p: InformalReader,
    is_sum: bool,
    index: sp.Symbol,
    sign: str,
    other: list[Token],
    others: list[sp.Symbol],
    upper: list[Token],
) -> sp.Expr:
    """Read a sum over j ≠ i or i < j. It runs over both, unless an outer sum has the second."""
    letters, second = [index, *others], sp.Symbol(other[0].text)
    body = _body(p, letters)
    difference = second - index if sign == "<" else index - second
    weight = 1 - sp.KroneckerDelta(index, second) if sign == r"\ne" else sp.Heaviside(difference, 0)
    body = body * weight if is_sum else body**weight
    if upper:
        return _over(is_sum, body, letters, sp.S.One, p.read(upper))
    return (Total if is_sum else TotalProduct)(body, "", sp.Tuple(*letters))


def _over_implied(
    p: InformalReader,
    is_sum: bool,
    lower: list[Token],
    upper: list[Token],
    letters: list[sp.Symbol],
    is_plain: bool,
) -> sp.Expr:
    body = _body(p, letters)
    if not lower:
        usual = sorted(p.scope.habits.indices)
        letters = [x for x in map(sp.Symbol, usual) if _indexes_only(body, x)]
        letters, is_plain = [x for x in letters if not p.scope.runs(x.name)], True
    if is_plain and upper and (letters or not lower):
        is_label = all(_indexes_only(body, x) for x in letters)
        low = sp.S.One if is_label != p.prefers_unusual(Ambiguity.RANGE) else sp.S.Zero
        return _over(is_sum, body, letters or [sp.Symbol("j")], low, p.read(upper))
    is_number = len(letters) == 1 and letters[0].name in "nklmj" and body.has(letters[0])
    if is_plain and is_number and not _indexes_only(body, letters[0]):
        return _over(
            is_sum, body, letters, sp.Integer(int(p.prefers_unusual(Ambiguity.RANGE))), sp.oo
        )
    label = "" if is_plain else math_of(lower) + (rf"\dots {p.label(upper)}" if upper else "")
    return (Total if is_sum else TotalProduct)(body, label, sp.Tuple(*letters))


def _unknown_range(
    p: InformalReader, is_sum: bool, label: str, letters: list[sp.Symbol]
) -> sp.Expr:
    return (Total if is_sum else TotalProduct)(_body(p, letters), label, sp.Tuple(*letters))


def limit(p: InformalReader) -> sp.Expr:
    r"""Read \lim."""
    lower, _ = scripts(p)
    parts = split_at(lower, r"\to")
    if len(parts) != 2:
        return sp.Function(rf"\lim_{{{p.label(lower)}}}")(_body(p, []))
    target = p.read(parts[1])
    body = _body(p, [])
    for item in split_at(parts[0], ","):
        body = Tends(body, p.read(item), target)
    return body


def integral(p: InformalReader) -> sp.Expr:
    """Read ∫. Its differentials are factors of the term that follows, wherever they stand."""
    lower, upper = scripts(p)
    seen = p.scope.attempt.differentials
    first, outer = len(seen), p.scope
    if p.peek() == r"\dots" and p.peek(1) == r"\int":  # ∫ ⋯ ∫
        p.i += 1
        return Total(_body(p, []), _region(p, lower, upper) + r"\dots", sp.Tuple())
    p.scope = replace(outer, integrals=outer.integrals + 1)
    body = p.term() if p.peek() != "-" else p.sum()
    if len(seen) == first and p.peek() in ("+", "-") and _has_differential_ahead(p):
        body = _up_to_differential(p, body)
    p.scope = outer
    factors = sp.Mul.make_args(body)
    own = [entry for entry in dict.fromkeys(seen[first:]) if entry[0] in factors]
    body = sp.Mul(*(factor for factor in factors if all(factor != entry[0] for entry in own)))
    if not own:
        return Total(body, _region(p, lower, upper), sp.Tuple())
    # Within another integral, only the first differential is ours.
    mine, others = (own[:1], own[1:]) if outer.integrals else (own, [])
    for _, variable, dimension in mine:
        body = _one_integral(p, body, variable, dimension, lower, upper)
    return sp.Mul(body, *(entry[0] for entry in others))


def _has_differential_ahead(p: InformalReader) -> bool:
    """Does a d follow before the next integral sign?"""
    texts = (token.text for token in p.tokens[p.i :])
    return "d" in itertools.takewhile(lambda text: text != r"\int", texts)


def _up_to_differential(p: InformalReader, body: sp.Expr) -> sp.Expr:
    """Read the rest of ∫ a + b dx."""
    seen, start = p.scope.attempt.differentials, p.i
    count = len(seen)
    while p.peek() in ("+", "-") and len(seen) == count:
        sign = -1 if p.peek() == "-" else 1
        p.i += 1
        term = sign * p.term()
        if len(seen) > count and seen[count][0] in sp.Mul.make_args(term):
            return (body + term / seen[count][0]) * seen[count][0]
        body += term
    return p.fail("the integral has no differential", start)


def _one_integral(
    p: InformalReader,
    body: sp.Expr,
    variable: sp.Expr,
    dimension: sp.Expr,
    lower: list[Token],
    upper: list[Token],
) -> sp.Expr:
    x = variable
    if not isinstance(variable, sp.Symbol):  # dp_i, or d cos θ
        is_indexed = isinstance(variable, AppliedUndef)
        x = sp.Symbol(variable.name.replace(INDEX, r"\bullet ") if is_indexed else f"({variable})")
        if variable.func is sp.cos and variable.args[0].is_Symbol:
            body = body.xreplace({sp.sin(*variable.args): sp.sqrt(1 - x**2)})
        body = body.xreplace({variable: x})
        if not is_indexed and body.has(*variable.free_symbols):
            return Total(body, _region(p, lower, upper), sp.Tuple(x))
    if lower and upper and dimension == 1:
        limits = sp.Tuple(x, p.read(lower), p.read(upper))
        return over(sp.Integral, body, limits)
    if p.label(lower) == "V" and not upper and not body.has(x) and body.is_number:
        return body * sp.Symbol("V")
    is_explicit = body.has(x) and not _indexes_only(body, x) and body.has(sp.exp)
    is_everywhere = not lower or lower[0].text == r"\mathbb" or math_of(lower) == x.name
    is_everywhere &= not upper and math_of(lower)[-1:] != "+"
    if is_explicit and is_everywhere and not p.prefers_unusual(Ambiguity.RANGE):
        if dimension == 1 and not is_vector(x.name):
            return over(sp.Integral, body, sp.Tuple(x, -sp.oo, sp.oo))
        vectors = {y for y in body.free_symbols if is_vector(y.name)}
        if dimension in _SHELLS and vectors <= {x}:  # the body depends on the length alone
            shell = _SHELLS[dimension] * x ** (dimension - 1)
            return over(sp.Integral, shell * body, sp.Tuple(x, 0, sp.oo))
    measure = "" if dimension == 1 else rf"\mathrm{{d}}^{{{dimension}}}"
    return Total(body, _region(p, lower, upper) + measure, sp.Tuple(x))


def _region(p: InformalReader, lower: list[Token], upper: list[Token]) -> str:
    """Return the label of an integral whose range is not worked out."""
    return rf"\int {p.label(lower)}" + (rf"\dots {p.label(upper)}" if upper else "")
