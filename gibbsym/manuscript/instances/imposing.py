"""Turning assumptions into a setting, in which every premise is solved for one name.

As few names as possible are solved for, and the rest are drawn at random. A premise that defines a
name is used so. Any other is rearranged, or solved numerically, unless it holds already.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.instances import members, substitutions
from gibbsym.manuscript.instances.pair import pair_in
from gibbsym.manuscript.instances.setting import ON_SITES, Flow, Inequality, InstanceSetting
from gibbsym.manuscript.knowledge.assumptions import Assumptions, Declared, Premise
from gibbsym.manuscript.knowledge.definitions import (
    THERMAL,
    Definition,
    Key,
    key_of,
    keys_in,
    names_among,
    reaches,
    undefined_in,
)
from gibbsym.manuscript.knowledge.limits import Limit
from gibbsym.manuscript.knowledge.rearranging import slopes, solutions
from gibbsym.manuscript.knowledge.symbol_table import likely_to_vary
from gibbsym.manuscript.notation.chain import ABOUT, EQUAL, GREATER, LESS
from gibbsym.manuscript.notation.nodes import Partial, RootOfPremise
from gibbsym.manuscript.notation.reading_printer import reading
from gibbsym.manuscript.notation.spelling import (
    INDEX,
    UNIT_VECTORS,
    UNIVERSAL,
    has_unknown,
    is_differential,
    named_in,
    scripts_of,
    unaccented,
    unprimed,
)
from gibbsym.manuscript.semantics.instance import NO_VALUE
from gibbsym.symbolic.core.budget import Budget

_MAX_ROUNDS = 4  # of rules that apply within what other rules have put in
_PATIENCE = 6  # draws with no value, after which an unknown is taken for the wrong one
_DRAWN = (NameKind.REAL, NameKind.POSITIVE, NameKind.COMPLEX, NameKind.FUNCTION, None)


class Constraint(NamedTuple):
    """Two sides of a premise."""

    left: sp.Expr
    right: sp.Expr
    premise: Premise


class Imposer:
    """Builds the setting in which two sides are tested."""

    def __init__(self, assumptions: Assumptions, sides: Iterable[sp.Expr], budget: Budget) -> None:
        written_out = partial(substitutions.with_superoperators, rules=assumptions.rules)
        self.assumptions, self.sides = assumptions, list(map(written_out, sides))
        self.budget = budget
        self.steps_for_a_root = budget.left  # Newton's method gives up on a premise after so many
        self.setting = InstanceSetting(expressions=list(self.sides))
        self.pending: list[Constraint] = []  # the premises that define no name
        self.setting.uses += [premise.origin for premise in assumptions.premises]
        self._tending: Limit = {}
        premises = [substitutions.changed(x, written_out) for x in assumptions.premises]
        premises = substitutions.with_expansions(premises)
        self.setting.expressions += [side for x in premises for side in x.chain.values]
        for expr in self.setting.expressions:
            self.setting.symbols.learn(expr)
        for declared in assumptions.declared:
            self._declare(declared)
        for premise in self._with_special_values(premises):
            for equation in self._equations(premise):
                if not (self._as_potential(equation) or self._as_definition(equation)):
                    self.pending.append(equation)
        self.complete()

    def _declare(self, declared: Declared) -> None:
        named, kind = declared.named, declared.kind
        name = unaccented(scripts_of(named.name)[0]) if kind in ON_SITES else named.name
        name, _, before_bar = name.partition("¦")
        known, arguments = self.setting.symbols[name], named.args[name.count(INDEX) :]
        known.kind, known.source, known.spaces = kind, declared.origin, declared.spaces
        if kind not in ON_SITES and arguments and all(x.is_Symbol for x in arguments):
            known.arguments = arguments
        varied = self.variables
        parameters = [x for x in arguments if key_of(x) in varied and kind is NameKind.PROBABILITY]
        known.outcomes = 0 if INDEX in name else int(before_bar or len(arguments) - len(parameters))
        known.range = (-sp.oo, sp.oo) if kind is NameKind.REAL else None
        if declared.of is not None:
            same = [x.named for x in self.assumptions.declared if x.origin is declared.origin]
            self.define(members.spectrum(declared, same.index(named), len(same)))

    def _with_special_values(self, premises: list[Premise]) -> list[Premise]:
        values = substitutions.special_values(premises)
        values = {x: y for x, y in values.items() if not self.setting.declaration(x.name).kind}
        for call, number in values.items():
            self.define(Definition(call, (), number, "", is_standard=True, is_convention=True))
        return [substitutions.replaced(premise, values) for premise in premises]

    @property
    def variables(self) -> set[Key | None]:
        """The variables of all the derivatives."""
        keys = (key for expr in self.setting.expressions for key in keys_in(expr))
        return {key_of(x.args[1]) for x in keys if isinstance(x, Partial)}

    def _equations(self, premise: Premise) -> Iterator[Constraint]:
        """Yield each side of a chain with the last that it equals. Note its inequalities."""
        values, relations = premise.chain.values, premise.chain.relations
        run, is_approximate = values[:1], any(relation in ABOUT for relation in relations)
        for relation, value in zip([*relations, ""], [*values[1:], sp.nan], strict=True):
            if relation in EQUAL + ABOUT:
                run.append(value)
                continue
            usable = [x for x in run if not has_unknown(x)] if len(run) > 2 else run
            for side in usable[:-1]:
                origin = replace(premise.origin, stated_for=side, is_approximate=is_approximate)
                yield Constraint(side, usable[-1], premise._replace(origin=origin))
            if relation in LESS + GREATER:
                self.setting.bound(Inequality(*[run[-1], value][:: 1 if relation in LESS else -1]))
            run = [value]

    def define(self, definition: Definition) -> bool:
        """Add a definition, unless its quantity has one or it would lead back to itself."""
        definitions, key, body = self.setting.definitions, definition.key, definition.body
        is_circular = not isinstance(body, RootOfPremise) and reaches(body, key, definitions)
        if key in definitions or key in self.setting.flows or is_circular:
            return False
        definitions[key] = definition
        self.setting.expressions.append(definition.body)
        return True

    def _as_definition(self, equation: Constraint) -> bool:
        left, right, premise = equation
        explicit = (d for d in solutions(left, right, premise.origin) if d.is_explicit)
        for definition in explicit:
            if isinstance(definition.key, str) and not self._is_constrained(definition):
                # If both x and y are differentiated by, x = 2y changes the variable.
                shown = keys_in(definition.body)
                is_fixed = definition.key in self.variables and self.variables.isdisjoint(shown)
                is_point = is_fixed or not shown
                is_condition = premise.may_fix_a_point and is_point and not definition.is_thermal
                return self.define(replace(definition, is_condition=is_condition))
        return False

    def _is_constrained(self, definition: Definition) -> bool:
        """Is the equation rather a condition on something else than the name that it gives?

        One for ln ρ does not define a ρ whose kind is declared. And given v(p), neither
        p = f(v) nor f(v) = T defines p or T: they fix v. Nor is f′(x) free, once f is defined.
        """
        symbols, key, left = self.setting.symbols, str(definition.key), definition.stated_for
        if definition.parameters and unprimed(key) in self.setting.definitions:
            return True
        if key_of(left) != key and symbols[key].kind not in _DRAWN:
            return True
        names = names_among(keys_in(definition.body))
        functions = [x for x in names if symbols[x].kind and symbols[x].arguments]
        is_on_right = key not in keys_in(left) and not symbols[key].arguments
        return any(is_on_right or symbols.has_argument(name, key) for name in functions)

    def _as_potential(self, equation: Constraint) -> bool:
        """dF = −S dT − p dV makes F a function of T and V, whose slopes give S and p."""
        found = [pair for pair in slopes(equation.left, equation.right) if not pair[0].args[2]]
        if not found or not set(keys_in(equation.right)).isdisjoint(UNIT_VECTORS):
            return False
        potential, variables = found[0][0].body, tuple(x.args[1] for x, _ in found)
        self.setting.symbols[potential.name].arguments = variables
        for derivative, slope in found:
            origin = replace(equation.premise.origin, stated_for=slope)
            premise = equation.premise._replace(origin=origin)
            held = sp.Tuple(*(x for x in variables if x != derivative.args[1]))
            parts = Constraint(slope, Partial(potential, derivative.args[1], held), premise)
            self.setting.expressions.append(parts.right)
            self.pending += [] if self._as_definition(parts) else [parts]
        if sp.Tuple(*self.sides).has(equation.left):  # the statement is about dF itself
            self._as_definition(equation)
        return True

    def complete(self) -> None:
        """Define what follows from the rules "for any X" and from the families."""
        for _ in range(_MAX_ROUNDS):
            rules = self.assumptions.rules
            found = [d for rule in rules for d in members.instances_of(rule, self.setting)]
            if not sum(map(self.define, [*found, *members.members(self.setting)])):
                break

    def limit(self) -> Limit:
        """Return the limits as those of free variables. For βh → 0, β or h is solved for."""
        found, definitions = self._tending, self.setting.definitions
        for formula, target, origin in self.assumptions.limits:
            self.setting.uses.append(origin)
            while defined := {
                x: definitions[x.name].body for x in formula.free_symbols if x.name in definitions
            }:
                formula = formula.xreplace(defined)
            variable = formula if formula.is_Symbol else sp.Symbol(reading(formula))
            options = [
                d
                for d in solutions(formula, variable, origin)
                if d.key not in (variable.name, *found)
            ]
            options.sort(key=lambda definition: definition.key not in THERMAL)
            if variable == formula or any(self.define(d) for d in options):
                found[variable.name] = target
        return found

    def finished(self) -> InstanceSetting:
        """Impose the premises that are no definitions, and return the setting."""
        self.pending = [equation for equation in self.pending if not self._as_flow(equation)]
        self._give_equations_of_state()
        self._give_arguments()
        for equation in self.pending:
            if not (self._holds(equation) or self._rearranged(equation) or self._solved(equation)):
                self._impose_loosely(equation)
                self.setting.left_out.append(equation.premise.origin)
        named = [self.setting.declaration(x.name).source for x in self.setting.named()]
        self.setting.uses += [*filter(None, named), *self.setting.definitions.values()]
        return self.setting

    def _as_flow(self, equation: Constraint) -> bool:
        """Take ∂f/∂x = … as a differential equation, if nothing else defines f."""
        if equation.right == 0 and equation.premise.may_fix_a_point:
            return False  # it is the condition for an extremum
        for definition in solutions(equation.left, equation.right, equation.premise.origin):
            slope = definition.key
            if isinstance(slope, Partial) and definition.is_explicit and slope.args[1].is_Symbol:
                name, x = key_of(slope.body), slope.args[1].name
                is_free = isinstance(name, str) and not self.setting.definitions.keys() & {name, x}
                if is_free and not definition.body.has(Partial):
                    self.setting.flows.setdefault(str(name), []).append(Flow(x, definition.body))
                    return True
        return False

    def _give_equations_of_state(self) -> None:
        """If (T, V) fix the state, then a p that is held elsewhere is a function of those."""
        setting, symbols = self.setting, self.setting.symbols
        found = sp.Tuple(*setting.expressions).atoms(Partial)
        held = sorted((x for x in found if x.args[2]), key=lambda x: (-len(x.args[2]), str(x)))
        states = [symbols[y.name].arguments for x in held for y in named_in(x.body)]
        states += [(x.args[1], *x.args[2]) for x in held]
        state = next((x for x in states if len(x) > 1), ())
        under = undefined_in(sp.Tuple(*state), setting.definitions)
        for variable in (y for x in held for y in (x.args[1], *x.args[2]) if y.is_Symbol):
            name = variable.name
            is_free = name not in setting.definitions and not symbols[name].arguments
            if is_free and name not in under and name != "N":  # which mostly goes without saying
                symbols[name].arguments = tuple(x for x in state if x.is_Symbol)

    def _give_arguments(self) -> None:
        """Nobody writes a derivative for 0, so what is differentiated depends on the variable."""
        setting, symbols = self.setting, self.setting.symbols
        derivatives = (
            x for expr in setting.expressions[::-1] for x in sp.postorder_traversal(expr)
        )
        for body, x, held in (x.args for x in derivatives if isinstance(x, Partial)):
            inside = names_among(undefined_in(body, setting.definitions))
            variables = [y for y in (x, *held) if y.is_Symbol]
            under = {key for y in variables for key in undefined_in(y, setting.definitions)}
            under |= {y.name for key in names_among(under) for y in symbols[key].arguments}
            is_explicit = any(
                name in under
                or name in setting.flows
                or under & {*map(key_of, symbols[name].arguments)}
                for name in inside
            )
            for name in (
                []
                if is_explicit or reaches(body, key_of(x) or "", setting.definitions)
                else likely_to_vary(inside)
            ):
                is_argument = any(symbols.has_argument(y.name, name) for y in setting.named())
                if not is_argument and symbols[name].kind is not NameKind.CONSTANT:
                    symbols[name].arguments = tuple(
                        dict.fromkeys([*symbols[name].arguments, *variables])
                    )

    def _holds(self, equation: Constraint) -> bool:
        pair = pair_in(self.setting, equation.left, equation.right, self.budget)
        first = next(pair.admissible_draws(_PATIENCE), None)
        return first is not None and bool(pair.agrees_at(first[1]))

    def _unknowns(self, equation: Constraint) -> list[sp.Expr]:
        """Return the free names of a premise, with those that it most likely determines first."""
        setting, both = self.setting, sp.Tuple(equation.left, equation.right)
        free = names_among(undefined_in(both, setting.definitions))
        own = [key_of(x.args[1]) for x in both.atoms(Partial)]
        is_extremum = equation.right == 0 and isinstance(equation.left, Partial)

        def order(named: sp.Expr) -> tuple[bool, ...]:
            name = named.name
            is_function = bool(setting.symbols[name].arguments)
            is_variable = name in self.variables and not (is_extremum and name in own)
            is_repeated = sum(name in keys_in(side) for side in both) == 2
            return (
                is_differential(name),
                is_variable,
                not (is_extremum and name in own),
                name not in keys_in(both),
                not is_function,
                not is_repeated,
            )

        free = [x for x in free if not setting.symbols.is_derivative(x, setting.definitions)]
        found = {x.name: x for x in setting.named() if x.name in free and x.name not in UNIVERSAL}
        usable = (x for x in found.values() if setting.declaration(x.name).kind not in _FIXED)
        return sorted((x for x in usable if x.name not in setting.flows | self._tending), key=order)

    def _rearranged(self, equation: Constraint) -> bool:
        """Isolate the likeliest unknown, if it stands in the premise once."""
        left, right, premise = equation
        unknowns = [x.name for x in self._unknowns(equation)]
        found = {d.key: d for d in solutions(left, right, premise.origin)}
        compound = [key for key, d in found.items() if d.is_explicit and self._is_stand_in(key)]
        is_drawn = bool(unknowns) and self.setting.declaration(unknowns[0]).kind in _DRAWN
        for key in (*compound, *unknowns[:is_drawn]):
            if key in found and self.define(found[key]):
                return True
        return False

    def _impose_loosely(self, equation: Constraint) -> None:
        """Isolate any plain number or slope that stands in the premise once, whatever its sign.

        That admits more than the true solutions. So it may confirm a step, but never accuse one.
        """
        left, right, premise = equation
        found = {d.key: d for d in solutions(left, right, premise.origin)}
        known = ((x.name, self.setting.declaration(x.name)) for x in self._unknowns(equation))
        keys: list[Key] = [name for name, x in known if x.kind in _DRAWN and not x.arguments]
        keys += [key for key in found if isinstance(key, Partial)]
        usable = (found[x] for x in keys if x in found and x not in self.variables)
        if not premise.origin.is_approximate:
            any(map(self.define, usable))

    def _is_stand_in(self, key: Key) -> bool:
        """Is it an average or the like that has no value of its own, or f at a special point?"""
        # Two integrals over one range are tied by linearity, so neither is free to take a value.
        alike = (x for x in sp.Tuple(*self.setting.expressions).atoms(sp.Integral) if x != key)
        if isinstance(key, str) or any(x.args[1:] == key.args[1:] for x in alike):
            return False
        with suppress(*NO_VALUE):
            point = pair_in(self.setting, key, key, self.budget).point(0)
            point(key)
            is_special = isinstance(key, AppliedUndef) and key.name not in self.setting.definitions
            return point.record.is_formal or (
                is_special and not self.setting.symbols[key.name].kind
            )
        return True

    def _is_under(self, operation: type[sp.Expr], named: sp.Expr, residual: sp.Expr) -> bool:
        """Is it a function under a derivative or an integral? No root at one point can fix that."""
        definitions = self.setting.definitions
        bodies = [d.body for key, d in definitions.items() if reaches(residual, key, definitions)]
        inside = (x.args[0] for x in sp.Tuple(residual, *bodies).atoms(operation))
        is_function = bool(self.setting.symbols[named.name].arguments)
        return is_function and any(reaches(x, named.name, definitions) for x in inside)

    def _size_of(self, function: sp.Expr, origin: Definition) -> sp.Symbol:
        """Make a function a multiple of an arbitrary one, and return the factor to solve for."""
        name, symbols = function.name, self.setting.symbols
        size, shape = sp.Symbol(f"|{name}|"), sp.Function(rf"\check{{{name}}}")
        arguments = symbols[name].arguments
        symbols[shape.name].arguments, symbols[shape.name].kind = arguments, symbols[name].kind
        self.define(replace(origin, key=name, parameters=arguments, body=size * shape(*arguments)))
        return size

    def _solved(self, equation: Constraint) -> bool:
        """Make the likeliest unknown a root of the premise, if one is found."""
        left, right, premise = equation
        if premise.origin.is_approximate:  # it holds near a limit, and a root would be an accident
            return False
        residual = sp.Add(left, sp.Mul(-1, right, evaluate=False), evaluate=False)
        own = {key_of(x.args[1]) for x in residual.atoms(Partial)}
        # A function that stands at two points, as in f(x + h) − f(x), has no one value to find.
        calls = Counter(x.name for x in residual.atoms(AppliedUndef))
        unknowns = [
            x for x in self._unknowns(equation) if INDEX not in x.name and calls[x.name] < 2
        ]
        for named in [x for x in unknowns if not self._is_under(Partial, x, residual)][:2]:
            known = dict(self.setting.definitions)
            if self._is_under(sp.Integral, named, residual):
                named = self._size_of(named, premise.origin)
            unknown = sp.Symbol(named.name, commutative=named.is_commutative)
            root = replace(premise.origin, key=named.name, body=RootOfPremise(residual, unknown))
            root = replace(root, is_explicit=False, is_condition=named.name in own)
            with self.budget.at_most(self.steps_for_a_root):
                if self.define(root) and self._holds(equation):
                    return True
            self.setting.definitions = known
        return False


#: The instances of these kinds are not for a premise to change.
_FIXED = (
    *ON_SITES, NameKind.SPIN, NameKind.INTEGER, NameKind.PROBABILITY, NameKind.DENSITY,
    NameKind.KET, NameKind.BASIS, NameKind.PROJECTORS, NameKind.MEASUREMENT, NameKind.UNITARY,
    NameKind.UNIT,
)  # fmt: skip
