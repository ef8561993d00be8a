"""Traversal, inspection and substitution of SymPy expressions.

Closed forms repeat their subexpressions many times, so an expression is treated as a directed
acyclic graph, in which each distinct node is visited once. Substitution respects bound variables.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.core.budget import NumberTooLarge
from gibbsym.symbolic.core.function_table import TABLE
from gibbsym.symbolic.core.special_functions import polylog

#: SymPy works out powers and factorials of fractions at once. Beyond this size that takes too long.
MAX_BITS = 200_000

Value = TypeVar("Value")


class Binder(sp.Expr):
    """The base class of gibbsym's expressions with bound variables, such as an equation's root.

    A subclass defines its own `free_symbols`.
    """


#: What binds a symbol, so that a plain replacement inside it would be wrong.
BINDERS = (sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Subs, sp.CRootOf, Binder)
#: What `calculus` can carry out.
OPERATIONS = (sp.Derivative, sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Subs)
INFINITIES = (sp.oo, -sp.oo)

#: Functions that SymPy writes out at whole numbers, each with a rough cost relative to that of n!.
_FACTORIALS = dict.fromkeys((sp.factorial, sp.gamma, sp.loggamma, sp.binomial), 1)
_FACTORIALS |= dict.fromkeys((sp.harmonic, sp.polygamma, sp.zeta, sp.uppergamma, sp.lowergamma), 50)


def entries_of(value: sp.Basic | sp.MatrixBase) -> list[sp.Basic]:
    """Return the entries of a matrix or array by rows, or a scalar in a list."""
    if isinstance(value, sp.NDimArray):
        return sp.flatten(value.tolist())
    return value.flat() if isinstance(value, sp.MatrixBase) else [value]


def nodes(roots: Iterable[sp.Basic], leaves: tuple[type, ...] = ()) -> list[sp.Basic]:
    """Return every distinct subexpression once, arguments first, without entering the leaves.

    Closed forms share most of their parts, so this is far quicker than SymPy's tree walks.
    """
    seen: dict[sp.Basic, None] = {}

    def visit(node: sp.Basic) -> None:
        if not isinstance(node, leaves):
            for argument in node.args:
                if argument not in seen:
                    visit(argument)
        seen[node] = None

    for root in roots:
        visit(root)
    return list(seen)


def holds(expr: sp.Basic, kinds: type | tuple[type, ...]) -> bool:
    """Does the expression contain a subexpression that is an instance of `kinds`?"""
    return any(isinstance(node, kinds) for node in nodes([expr]))


def dependents(expr: sp.Basic, sources: Iterable[sp.Basic]) -> set[sp.Basic]:
    """Return the sources, and the parts of the expression in which one of them occurs."""
    found = set(sources)
    for node in nodes([expr], BINDERS):
        inputs = node.free_symbols if isinstance(node, BINDERS) else node.args
        if not found.isdisjoint(inputs):
            found.add(node)
    return found


def is_undefined(expr: sp.Basic) -> bool:
    """Does the expression contain NaN or complex infinity, as 0/0 and 1/0 give?"""
    return not {sp.nan, sp.zoo}.isdisjoint(nodes([expr]))


def is_abstract(expr: sp.Basic) -> bool:
    """Is it an unspecified function f(x), or a derivative of one, perhaps taken at some point?"""
    while isinstance(expr, sp.Derivative | sp.Subs):
        expr = expr.expr
    return isinstance(expr, AppliedUndef)


def symbols_of(*values: sp.Basic | sp.MatrixBase) -> list[sp.Symbol]:
    """Return the free symbols in order of name. They must be real, and have distinct names."""
    found: set[sp.Symbol] = set()
    for node in nodes((entry for value in values for entry in entries_of(value)), BINDERS):
        if node.is_Symbol or isinstance(node, BINDERS):
            found |= node.free_symbols
    names = set()
    for symbol in found:
        require_real(symbol)
        if symbol.is_Dummy:
            continue
        if symbol.name in names:
            raise GibbsymError(
                f"two different symbols are called {symbol.name}; "
                "create it once, with one set of assumptions, and reuse it"
            )
        names.add(symbol.name)
    return sorted(found, key=sp.default_sort_key)


def require_real(name: sp.Expr) -> None:
    """Refuse a symbol or an arbitrary function that was declared complex or non-commuting."""
    declared_complex = name.is_complex and not name.is_real
    if declared_complex or name.is_real is False or not name.is_commutative:
        raise GibbsymError(
            f"{name} is not real; gibbsym works with real symbols and functions, "
            "so write a complex one as a + I*b"
        )


def symbol_list(symbols: sp.Symbol | Iterable[sp.Symbol], role: str) -> tuple[sp.Symbol, ...]:
    """Return one symbol, or a sequence of distinct ones, as a tuple. `role` names it in errors."""
    is_many = isinstance(symbols, Iterable | sp.MatrixBase) and not isinstance(symbols, str)
    listed = tuple(symbols) if is_many else (symbols,)
    for symbol in listed:
        if not isinstance(symbol, sp.Symbol):
            raise GibbsymError(f"{role} must be SymPy symbols, got {symbol!r}; use sympy.symbols")
    if len(symbols_of(*listed)) != len(listed):
        raise GibbsymError(f"{role} must be distinct symbols, got {listed}")
    return listed


def by_symbol(given: Mapping[sp.Symbol, Value] | None, role: str) -> Mapping[sp.Symbol, Value]:
    """Check that an argument is a dict keyed by symbols, and return it, or {} for None.

    `role` names the argument in error messages.
    """
    if not isinstance(given, Mapping | None):
        raise GibbsymError(f"{role} is a dict whose keys are symbols, got {given!r}")
    symbol_list(given or (), f"the keys of {role}")
    return given or {}


def unnested(operation: sp.Expr) -> tuple[sp.Expr, sp.Tuple]:
    """Return the body and the limits of the outermost sum, product or integral."""
    *inner, outer = operation.limits
    return operation.func(operation.function, *inner) if inner else operation.function, outer


def upward_halves(operation: sp.Expr, j: sp.Symbol) -> list[sp.Expr]:
    """Reindex an infinite sum or product to run over j = 0, 1, 2, …, and return its general terms.

    There is one term, or two if the range is infinite in both directions.
    """
    body, (k, low, high) = unnested(operation)
    if low is not -sp.oo:
        return [substitute(body, {k: low + j})]
    return [
        substitute(body, {k: place}) for place in ([j, -1 - j] if high is sp.oo else [high - j])
    ]


def substitute(expr: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """Replace free symbols or whole parts simultaneously, rebuilding each shared part only once."""
    if all(old is new for old, new in values.items()):
        return expr
    done: dict[sp.Basic, sp.Basic] = dict(values)
    opaque = (*BINDERS, sp.Derivative)
    for node in nodes([expr], opaque):
        if node in done:
            continue
        if isinstance(node, opaque):
            done[node] = _substitute_bound(node, values)
        elif any(argument in done for argument in node.args):
            done[node] = rebuilt(node, [done.get(argument, argument) for argument in node.args])
    return done.get(expr, expr)


def _substitute_bound(node: sp.Expr, values: Mapping[sp.Basic, sp.Basic]) -> sp.Expr:
    """Substitute for the free symbols of an operation. Its own symbol is renamed on a clash."""
    free = node.free_symbols
    values = {old: sp.sympify(new) for old, new in values.items() if old in free}
    if not values:
        return node
    if isinstance(node, sp.Derivative) and not values.keys().isdisjoint(node.variables):
        # The derivative comes first, and the values after it.
        if is_abstract(node):
            return node.subs(values, simultaneous=True)
        return sp.Subs(node, tuple(values), tuple(values.values()))
    if isinstance(node, sp.Derivative):
        return sp.Derivative(substitute(node.expr, values), *node.variable_count)
    if isinstance(node, sp.Subs):
        outer = {old: new for old, new in values.items() if old not in node.variables}
        point = [substitute(value, values) for value in node.point]
        return sp.Subs(node.expr, (*node.variables, *outer), (*point, *outer.values()))
    if isinstance(node, sp.Limit):
        body, index, *ends = node.args[:3]
    elif isinstance(node, sp.Sum | sp.Product | sp.Integral) and len(node.limits[-1]) == 3:
        body, (index, *ends) = unnested(node)
    else:
        return node.subs(values, simultaneous=True)
    ends = [substitute(end, values) for end in ends]
    inside = {old: new for old, new in values.items() if old != index}
    if any(index in new.free_symbols for new in inside.values()):
        inside[index] = sp.Dummy(index.name, **index.assumptions0)
    body, index = substitute(body, inside), inside.get(index, index)
    if isinstance(node, sp.Limit):
        return sp.Limit(body, index, *ends, node.args[3])
    return node.func(body, (index, *ends))


def rebuilt(node: sp.Basic, arguments: list[sp.Basic]) -> sp.Basic:
    """Return `node.func(*arguments)`, without SymPy's unsafe or slow automatic evaluation.

    SymPy would decide a comparison or a step function from rounded digits. NumberTooLarge is raised
    where it would write out a huge power or factorial.
    """
    kind = type(node)
    if kind is sp.polylog:
        return polylog(*arguments)
    if _is_huge(kind, arguments):
        raise NumberTooLarge("a number is too long to write out; use `lambdify` to evaluate it")
    if kind is sp.log and _is_compound(arguments[0]):
        return sp.log(*arguments, evaluate=False)  # SymPy would search long, and find nothing
    if kind is sp.Piecewise:
        pairs = [pair for pair in arguments if pair.cond is not sp.false]
        if not pairs or pairs[0].cond is sp.true:
            return pairs[0].expr if pairs else sp.nan
        return sp.Piecewise(*pairs, evaluate=False)
    if isinstance(node, Relational) or (kind in TABLE and TABLE[kind].breaks):
        if any(argument in (sp.nan, sp.zoo) for argument in arguments):
            return sp.false if isinstance(node, Relational) else sp.nan
        if any(argument.is_number and not argument.is_Number for argument in arguments):
            return node.func(*arguments, evaluate=False)
    return node.func(*arguments)


def _is_compound(expr: sp.Basic) -> bool:
    """Is it a real sum or product that holds a symbol?"""
    return (expr.is_Add or expr.is_Mul) and not expr.is_number and sp.I not in nodes([expr])


def bit_size(number: sp.Basic) -> int:
    """Return the length in bits of the longest numerator or denominator in an expression."""
    fractions = (node for node in nodes([number]) if node.is_Rational)
    return max((max(abs(node.p), node.q).bit_length() for node in fractions), default=1)


def _is_huge(kind: type, arguments: list[sp.Basic]) -> bool:
    """Would SymPy take minutes to write this number out?"""
    first, last = arguments[0], arguments[-1]
    if kind is sp.Pow and last.is_Rational:
        bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(first))
        return bool(
            sum(bit_size(base) - 1 for base in bases if base.is_Rational) * abs(last) > MAX_BITS
        )
    if kind in _FACTORIALS:
        return any(
            n.is_Rational and abs(n) * bit_size(n) > MAX_BITS // _FACTORIALS[kind]
            for n in arguments
        )
    return False


def size(expr: sp.Expr, values: Mapping[sp.Symbol, sp.Expr] | None = None) -> int:
    """Count the operations in the written expression, much as `count_ops` does but quickly.

    Symbols that have `values` count as those.
    """
    counts: dict[sp.Basic, int] = {}
    for node in nodes([expr]):
        if node.is_Atom:
            if values and node in values:
                counts[node] = size(values[node])
                continue
            counts[node] = int(bool(node.is_Rational and node.q != 1))
            continue
        own = len(node.args) - 1 if node.is_Add or node.is_Mul else 1
        if node.is_Pow and node.exp == -1:
            own = 0
        counts[node] = own + sum(counts[argument] for argument in node.args)
    return counts[expr]


def shortest(*candidates: sp.Expr) -> sp.Expr:
    """Return the candidate with the fewest operations, or the first such if there is a tie."""
    return candidates[0] if len(candidates) == 1 else min(candidates, key=size)
