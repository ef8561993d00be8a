"""An equation, solved for each quantity that stands in it once."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import Definition, Key, key_of, keys_in, subject
from gibbsym.manuscript.notation.chain import ABOUT, EQUAL, Chain
from gibbsym.manuscript.notation.nodes import Bracket, Partial, Remainder, total_differential
from gibbsym.manuscript.notation.spelling import UNIVERSAL, differential_of, is_differential

_MOST_PARTS = 7  # of a sum or a product that is solved for each of them
_INVERSES = {
    sp.exp: sp.log, sp.log: sp.exp, sp.tanh: sp.atanh, sp.atanh: sp.tanh, sp.sinh: sp.asinh,
    sp.asinh: sp.sinh, sp.tan: sp.atan, sp.atan: sp.tan, sp.cosh: sp.acosh,
}  # fmt: skip


def definitions_of(chain: Chain, template: Definition) -> list[Definition]:
    """Return what a chain says of each quantity. All get the source and place of the template."""
    found: list[Definition] = []
    sides, last = chain.values, len(chain.sides) - 1
    # The first side equals each other one, and the last equals the two before it.
    pairs = [(0, j) for j in range(1, last + 1)] + [(i, last) for i in range(1, last)][-2:]
    for i, j in pairs:
        relations = chain.relations[i:j]
        is_infinite = any(side in (sp.oo, -sp.oo, sp.zoo, sp.nan) for side in (sides[i], sides[j]))
        is_unread = chain.sides[i].problem or chain.sides[j].problem
        if is_infinite or is_unread or not all(relation in EQUAL + ABOUT for relation in relations):
            continue
        is_approximate = any(r in ABOUT for r in relations) or sides[j].has(Remainder)
        marked = replace(template, stated_for=sides[i], is_approximate=is_approximate)
        if figure := chain.sides[j].figure:
            marked = replace(marked, rounding=figure.last_place / 2 / abs(figure.value))
        is_main = (i, j) in ((0, 1), (0, last), (last - 1, last))
        solved = solutions(sides[i], sides[j], marked)
        found += [d for d in solved if d.is_explicit or (is_main and not is_approximate)]
    return found


def differentials_of(definitions: list[Definition], wanted: set[Key]) -> list[Definition]:
    """F = U − TS gives dF = dU − T dS − S dT, if the manuscript writes dF anywhere."""
    found = []
    for d in definitions:
        name = differential_of(d.key).name if isinstance(d.key, str) else ""
        if d.is_explicit and name in wanted and (body := total_differential(d.body)) is not None:
            found.append(replace(d, key=name, parameters=(), body=body, stated_for=None))
    return found


def solutions(left: sp.Expr, right: sp.Expr, template: Definition) -> Iterator[Definition]:
    """Yield an equation, solved for each quantity that can be isolated."""
    # It is written for the subject of its left side or, as in a + b ≡ c, for its right side.
    about = subject(left)
    if about is None and not left.is_number:
        about = right
    for side, other in ((left, right), (right, left)):
        for quantity, body in _isolated(side, other):
            key, is_explicit = key_of(quantity), quantity == about
            if key is None or key in keys_in(body) or (key in UNIVERSAL and not is_explicit):
                continue
            parameters = quantity.args if isinstance(key, str) else ()
            solved = replace(template, key=key, parameters=parameters, body=body)
            yield replace(solved, is_explicit=is_explicit)
    for derivative, slope in slopes(left, right):
        yield replace(template, key=derivative, body=slope)


def _isolated(side: sp.Expr, other: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Yield each quantity of a side, with what it equals, by undoing one operation at a time."""
    if key_of(side) is not None:
        yield side, other
    elif isinstance(side, Bracket):
        yield from _isolated(side.body, other)
    elif side.is_Add:
        for term, rest in _each_with_the_rest(side):
            negated = sp.Mul(-1, rest, evaluate=False)
            yield from _isolated(term, sp.Add(other, negated, evaluate=False))
    elif not side.is_commutative:
        return
    elif side.is_Mul and other != 0:  # of a product that vanishes, any factor may
        for factor, rest in _each_with_the_rest(side):
            inverse = sp.Pow(rest, -1, evaluate=False)
            yield from _isolated(factor, sp.Mul(other, inverse, evaluate=False))
    elif side.is_Pow:
        yield from _isolated(side.base, sp.Pow(other, 1 / side.exp, evaluate=False))
    elif type(side) in _INVERSES:
        yield from _isolated(side.args[0], _INVERSES[type(side)](other, evaluate=False))


def _each_with_the_rest(whole: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    parts = whole.args if len(whole.args) <= _MOST_PARTS else ()
    for i, part in enumerate(parts):
        if keys_in(part):
            yield part, whole.func(*parts[:i], *parts[i + 1 :], evaluate=False)


def slopes(left: sp.Expr, right: sp.Expr) -> Iterator[tuple[Partial, sp.Expr]]:
    """dF = −S dT − p dV gives (∂F/∂T)_V = −S and (∂F/∂V)_T = −p."""
    function = variable_of(left)
    found: dict[sp.Symbol, sp.Expr] = {}
    for term in sp.Add.make_args(right):
        steps = {x: step for step in sp.Mul.make_args(term) if (x := variable_of(step))}
        if function is None or len(steps) != 1 or steps.keys() & found.keys():
            return
        found |= {x: term / step for x, step in steps.items()}
    for x, slope in found.items():
        others = sorted((y for y in found if y != x), key=str)
        # What is held fixed may go without saying, and N mostly does.
        for held in dict.fromkeys([(), tuple(others), tuple(y for y in others if y.name != "N")]):
            yield Partial(function, x, sp.Tuple(*held)), slope


def variable_of(step: sp.Expr) -> sp.Symbol | None:
    """Return x for the symbol dx."""
    if not step.is_Symbol or not is_differential(step.name) or "^" in step.name:
        return None
    return sp.Symbol(step.name.removeprefix(r"\mathrm{d}{")[:-1])
