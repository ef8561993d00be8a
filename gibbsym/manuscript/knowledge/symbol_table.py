"""What the manuscript has shown so far of each name: its kind, its range and what it depends on."""

from collections import defaultdict
from dataclasses import dataclass, field

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.knowledge.definitions import (
    PARAMETERS,
    THERMAL,
    Definition,
    Definitions,
    Key,
    key_of,
    keys_in,
    names_among,
    undefined_in,
)
from gibbsym.manuscript.notation.nodes import Mean, Partial
from gibbsym.manuscript.notation.spelling import INDEX, UNIVERSAL, unprimed

Range = tuple[sp.Expr, sp.Expr]

# With one of these held fixed, the others follow an equation of state.
_STATE = {*THERMAL, "V", "p", "P", "S"}
_POTENTIALS = {"F", "G", "Z"}  # these depend on the temperature, whether that is said or not


@dataclass
class Declaration:
    """What is known of one name. By default it is a positive number that depends on nothing."""

    kind: NameKind | None = None
    source: Definition | None = None  # the statement from which its kind was learnt
    range: Range | None = None  # an open interval, which a model file gives
    spaces: tuple[str, ...] = ()  # the factors of a tensor product on which it acts
    outcomes: int = 0  # how many of its arguments are the outcomes of a distribution
    #: Its last plain arguments, so that Z stands for Z(β).
    arguments: tuple[sp.Expr, ...] = ()
    #: The variables with respect to which it is differentiated.
    variables: set[str] = field(default_factory=set)
    #: The quantities in its latest definition, if that is of this passage.
    ingredients: list[str] = field(default_factory=list)
    is_averaged: bool = False  # it stands alone between angle brackets somewhere


class SymbolTable:
    """The declaration of every name in one section."""

    def __init__(self) -> None:
        self._entries: dict[str, Declaration] = defaultdict(Declaration)

    def __getitem__(self, name: str) -> Declaration:
        return self._entries[name]

    def start_passage(self, ranges: dict[str, Range]) -> None:
        """Forget how the last passage defined its names, and put these ranges in force."""
        for entry in self._entries.values():
            entry.ingredients, entry.range = [], None
        for name, ends in ranges.items():
            self[name].range = ends

    def learn(self, expr: sp.Expr) -> None:
        """Take note of the calls, derivatives and averages in a side."""
        for node in sp.preorder_traversal(expr):
            if isinstance(node, AppliedUndef) and INDEX not in node.name:
                self._learn_arguments(node)
            elif isinstance(node, Partial):
                inside, x = names_among(keys_in(node.body)), key_of(node.args[1])
                if isinstance(x, str) and x not in inside:
                    for name in likely_to_vary(inside):
                        self[name].variables.add(x)
            elif isinstance(node, Mean) and len(inside := names_among(keys_in(node.body))) == 1:
                self[inside[0]].is_averaged = True

    def _learn_arguments(self, call: AppliedUndef) -> None:
        """No function is noted as an argument of another, so that none can depend on itself."""
        are_plain = all(
            x.is_Symbol and x.name != call.name and not self[x.name].arguments for x in call.args
        )
        if are_plain and not any(
            self.has_argument(name, call.name) for name in list(self._entries)
        ):
            self[call.name].arguments = call.args

    @property
    def ingredients(self) -> dict[str, list[str]]:
        """For each name that has been defined, the names in its latest definition."""
        return {name: x.ingredients for name, x in self._entries.items() if x.ingredients}

    def has_argument(self, name: str, variable: Key) -> bool:
        """Is it written as a function of this variable?"""
        return variable in map(key_of, self[name].arguments)

    def is_derivative(self, name: str, definitions: Definitions) -> bool:
        """Is f′ the derivative of f? It is, if f is a function and f′ has no equation in force."""
        plain = unprimed(name)
        is_function = plain in definitions or bool(self[plain].arguments)
        return plain != name and is_function and name not in definitions

    def fluctuates(self, name: str) -> bool:
        """May it differ between the states of an average or a sum?"""
        is_fixed = name in PARAMETERS or self[name].kind is NameKind.CONSTANT
        return self[name].is_averaged or not is_fixed

    def depends(self, name: str, changing: set[str]) -> bool:
        """Is it known to depend on one of these, directly or through others?"""
        if name in _POTENTIALS and changing & THERMAL:
            return True
        pending, seen = [name], {name}
        while pending:
            other = pending.pop()
            if other in changing or changing & self[other].variables:
                return True
            new = set(self[other].ingredients) - seen
            seen |= new
            pending += new
        return False

    def variation(self, derivative: Partial, definitions: Definitions) -> tuple[Key, set[str]]:
        """Return the free variable to vary, and the names that follow it in an unknown way.

        If x is itself defined, as β is by T, then ∂f/∂x is the ratio of two derivatives.
        """
        x, held = derivative.args[1], {y.name for y in derivative.args[2]}
        variable = key_of(x)
        if variable is None or variable in definitions:
            variable = _underlying(x, definitions)
        inside = names_among(undefined_in(derivative.body, definitions))
        if held:  # in S(T, V) at a fixed p, the volume follows
            inside += [y.name for name in inside for y in self[name].arguments]
        changing = {str(variable)} | {
            key
            for key, definition in definitions.items()
            if isinstance(key, str) and variable in undefined_in(definition.body, definitions)
        }
        if changing & THERMAL:
            changing |= THERMAL
        if held & THERMAL:
            held |= THERMAL
        following = {
            name
            for name in inside
            if name in changing or self.depends(name, changing) or (held and name in _STATE)
        }
        has_argument = any(self.has_argument(y, variable) for y in inside)
        if not following and not has_argument:  # nobody writes a derivative for 0
            following = set(likely_to_vary(inside))
        if held:  # in T = (U − F)/S, the entropy is no constant unless it is held
            following |= _STATE.intersection(names_among(undefined_in(x, definitions)))
        # A function of the variable follows it already.
        explicit = {y for y in inside if self.has_argument(y, variable)}
        return variable, following - held - explicit - {variable}


def likely_to_vary(names: list[str]) -> list[str]:
    """Return the names that a derivative is most likely meant to act on."""
    others = [name for name in names if name not in UNIVERSAL]
    return [name for name in others if name not in PARAMETERS - {"Z"}] or others


def _underlying(x: sp.Expr, definitions: Definitions) -> Key:
    """Of h = βH it is H that varies, and of β = 1/kT it is T."""
    names = names_among(undefined_in(x, definitions))
    if not names:
        raise ArithmeticError("a derivative with respect to a constant")
    is_thermal = key_of(x) in THERMAL
    return max(names, key=lambda y: (y not in UNIVERSAL | {"k"}, (y in THERMAL) == is_thermal))
