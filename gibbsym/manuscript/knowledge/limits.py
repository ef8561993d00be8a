"""The limit that a condition such as x → 0, N ≫ 1 or βħω ≪ 1 states, or that an O(…) implies."""

from typing import TypeAlias

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import BETA, TEMPERATURE
from gibbsym.manuscript.notation.chain import Chain
from gibbsym.manuscript.notation.nodes import Remainder, without_brackets
from gibbsym.manuscript.notation.spelling import UNIVERSAL

#: The target of each variable that tends somewhere.
Limit: TypeAlias = dict[str, sp.Expr]


def limit_in(chain: Chain) -> Limit:
    """Return what a condition such as x → 0, N ≫ 1 or βħω ≪ 1 says."""
    found: Limit = {}
    for i, relation in enumerate(chain.relations):
        left, right = chain.sides[i].value, chain.sides[i + 1].value
        if relation == r"\to" and left.is_Symbol and (right.is_number or right.is_Symbol):
            found[left.name] = right
        elif relation in (r"\ll", r"\gg"):
            found |= _vanishing(left / right if relation == r"\ll" else right / left, left)
    return found


def _vanishing(ratio: sp.Expr, preferred: sp.Expr) -> Limit:
    """Return a limit of one variable in which a product of powers vanishes, or e⁻ˣ does."""
    ratio = without_brackets(ratio).replace(sp.Abs, lambda x: x)
    for exponential in ratio.atoms(sp.exp):
        exponent = exponential.args[0]
        if exponent.could_extract_minus_sign() and not exponent.is_Add:
            return _vanishing(1 / exponent, preferred)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(ratio)]
    usable = [(x, n) for x, n in powers if x.is_Symbol and n.is_Number and x.name not in UNIVERSAL]
    if not usable:
        return {}
    x, n = max(usable, key=lambda p: (p[0].name in (BETA, TEMPERATURE), preferred.has(p[0])))
    return {x.name: sp.S.Zero if n > 0 else sp.oo}


def limit_of_remainder(side: sp.Expr) -> Limit:
    """Return the limit that an O(…) implies."""
    return {k: v for rest in side.atoms(Remainder) for k, v in _vanishing(rest.body, side).items()}
