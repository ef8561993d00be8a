"""Evaluate a model file's table [information], with formulas such as "concurrence(0, 1)".

Their functions are quantum-information measures, and act on the model's Gibbs state.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeAlias

import numpy as np
import sympy as sp

from gibbsym.aliases import Foreign
from gibbsym.app.modelfile.expressions import TakesText, Value, evaluate
from gibbsym.errors import GibbsymError, ParseError
from gibbsym.gibbs.manifold.manifold import GibbsManifold
from gibbsym.gibbs.manifold.reference import Reference
from gibbsym.gibbs.manifold.state import GibbsState
from gibbsym.gibbs.measures import information
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.symbolic.core.numbers import exact
from gibbsym.symbolic.core.traversal import substitute, symbols_of
from gibbsym.symbolic.domain import Domain, Point
from gibbsym.symbolic.operators.convert import operator
from gibbsym.symbolic.operators.operator import Operator

Form: TypeAlias = sp.Expr | sp.MatrixBase


class Information:
    """Evaluates formulas such as "purity([0])" on the Gibbs state of a Hamiltonian or manifold.

    The results are closed forms or, given `point` and `digits`, numbers found without one.
    """

    def __init__(
        self,
        source: Thermodynamics | GibbsManifold,
        names: Mapping[str, Value],
        domain: Domain,
        point: Point | None = None,
        digits: int | None = None,
    ) -> None:
        self._source, self._names, self._domain = source, names, domain
        self._point, self._digits = point or {}, digits

    @property
    def symbols(self) -> list[sp.Symbol]:
        """The symbols on which the state depends."""
        source = self._source
        if isinstance(source, GibbsManifold):
            return symbols_of(*source.lagrange, *source.couplings)
        return symbols_of(source.beta, *source._operators.hamiltonian.free_symbols)

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        """The parameters of the state with respect to which a Fisher information can be taken."""
        source = self._source
        if isinstance(source, GibbsManifold):
            return source.lagrange
        return (source.variable, *source.controls, *source.conserved)

    def at(self, point: Point, digits: int) -> "Information":
        """Return a numerical evaluator at `point`, which must give a value to all of `symbols`."""
        return Information(self._source, self._names, self._domain, point, digits)

    def _changed(self, changes: Point) -> GibbsState:
        """Return the model's Gibbs state, with the symbols in `changes` set to those values."""
        values = self._point | {x: self._number(value) for x, value in changes.items()}
        source = self._source
        if isinstance(source, Thermodynamics):
            setting = source._operators
            hamiltonian = setting.hamiltonian.subs(values) if values else setting.hamiltonian
            beta = substitute(setting.beta, values)
            return setting._replace(hamiltonian=hamiltonian, beta=beta, digits=self._digits).state()
        lagrange = [values.get(x, x) for x in source.lagrange]
        if source.couplings & values.keys():
            base, observables = source.model.base, source.model.observables
            reference = None if base is None else Reference.from_exponent(base.subs(values))
            source = GibbsManifold([op.subs(values) for op in observables], reference)
        if self._digits is None:
            return source.state(lagrange, domain=self._domain.intervals)
        return source.at(lagrange, self._digits)

    @cached_property
    def _state(self) -> GibbsState:
        return self._changed({})

    def _number(self, value: Foreign) -> Foreign:
        """Substitute the symbols' values into an expression or operator; keep anything else."""
        if isinstance(value, Operator):
            return value.subs(self._point) if self._point else value
        return substitute(value, self._point) if isinstance(value, sp.Expr) else value

    def _other(self, value: Value) -> object:
        """Return the second state of a fidelity or a trace distance.

        It is given as a matrix, or as a dict such as {B: 0} for the model's state at other values.
        """
        if not isinstance(value, dict):
            return self._number(operator(value))
        if not set(value) <= set(self.symbols):
            raise ParseError(
                f"the state depends on {self.symbols}, and not on all of {list(value)}"
            )
        return self._changed({x: exact(new) for x, new in value.items()})

    def _fisher(self, *arguments: Value) -> Foreign:
        """Evaluate `fisher(x, y, …, 'kind')`, the quantum Fisher information in those parameters.

        One parameter gives a scalar, several a matrix, and none the matrix for all. The default
        kind is "sld".
        """
        kinds = [x for x in arguments if isinstance(x, str)]
        parameters = [x for x in arguments if not isinstance(x, str)]
        kind, source = " ".join(kinds) or "sld", self._source
        if isinstance(source, Thermodynamics):
            chosen = source._estimated(parameters or self.parameters)
            at_point = source._operators._replace(point=self._point, digits=self._digits)
            matrix = at_point.fisher(chosen, kind) if self._digits else source.fisher(chosen, kind)
        else:
            if not all(x in source.lagrange for x in parameters):
                raise ParseError(f"fisher takes some of the parameters {source.lagrange}")
            rows = [source.lagrange.index(x) for x in parameters or source.lagrange]
            matrix = _as_form(self._state.fisher(kind))[rows, rows]
        return matrix[0, 0] if len(parameters) == 1 else matrix

    @property
    def _functions(self) -> dict[str, Callable[..., Foreign]]:
        def of_state(measure: Callable[..., Foreign]) -> Callable[..., Foreign]:
            return lambda *arguments: measure(self._state, *arguments)

        def of_pair(measure: Callable[..., Foreign]) -> Callable[[Value], Foreign]:
            return lambda other: measure(self._state, self._other(other))

        return {
            "reduced": of_state(information.reduced),
            "entropy": of_state(information.entropy),
            "purity": of_state(information.purity),
            "mutual_information": of_state(information.mutual_information),
            "concurrence": of_state(_concurrence),
            "negativity": of_state(_negativity),
            "correlator": of_state(GibbsState.correlator),
            "fidelity": of_pair(information.fidelity),
            "trace_distance": of_pair(information.trace_distance),
        }

    def work_out(self, formula: object) -> Form:
        """Evaluate one formula of [information]. Numerical measures come as SymPy rationals."""
        if not isinstance(formula, str):
            raise ParseError('expected a formula in quotes, such as "concurrence(0, 1)"')

        def at_point(function: Callable[..., Foreign]) -> TakesText:
            return TakesText(lambda *args: _as_form(function(*map(self._number, args))))

        functions = {name: at_point(function) for name, function in self._functions.items()}
        own = {x.name: x for x in self.symbols}
        value = evaluate(
            formula, {**functions, "fisher": TakesText(self._fisher), **self._names, **own}
        )
        if not isinstance(value, sp.Expr | sp.MatrixBase):
            raise GibbsymError(f"{formula!r} gives neither a number nor a matrix")
        return value


def _concurrence(state: GibbsState, *sites: Foreign) -> Foreign:
    """Return the concurrence of two sites, given singly or as a list, and by default 0 and 1."""
    return information.concurrence(state, sites[0] if len(sites) == 1 else sites or (0, 1))


def _negativity(state: GibbsState, sites: Foreign, others: Foreign = None) -> Foreign:
    """Return the negativity between `sites` and `others`, or else all the remaining sites.

    Sites in neither list are traced out.
    """
    if others is None:
        return information.negativity(state, sites)
    left, right = (x if isinstance(x, list) else [x] for x in (sites, others))
    return information.negativity(state, left, keep=left + right)


def _as_form(value: Foreign) -> Form:
    if isinstance(value, np.ndarray):
        return sp.ImmutableMatrix(np.frompyfunc(exact, 1, 1)(value))
    return exact(value)
