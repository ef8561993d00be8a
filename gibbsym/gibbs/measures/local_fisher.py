"""The quantum Fisher information Σ ∂ρᵢⱼ ∂ρⱼᵢ/m(pᵢ, pⱼ) of a reduced state, in one parameter."""

import itertools

import numpy as np
import sympy as sp

from gibbsym.aliases import Array, Intervals
from gibbsym.errors import GibbsymError, PrecisionError
from gibbsym.gibbs.density import in_closed_form, in_floats
from gibbsym.gibbs.density.in_closed_form import ExactDensity, as_printed
from gibbsym.gibbs.density.kernels import MEANS
from gibbsym.gibbs.gaussian.state import GaussianState, gaussian_measure
from gibbsym.gibbs.manifold.state import ExactState, FloatState, GibbsState, LimitState
from gibbsym.gibbs.measures.given_states import Given, Result, measure, narrowed
from gibbsym.gibbs.spectrum.eigenvalues import common_blocks, spectral_projectors
from gibbsym.symbolic.algebra.compact.tidy import Tidier
from gibbsym.symbolic.core.traversal import shortest, symbols_of
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.domain import Domain
from gibbsym.symbolic.operators.coefficients import vanishes
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.subsystems import Sites, arrangement

#: Rounding leaves the eigenvalues of a reduced state about this uncertain.
NOISE = 1e-15
TOLERANCE = 1e-9


def fisher_of(
    given: Given, x: sp.Symbol, sites: Sites, kind: str, domain: Intervals | None
) -> Result:
    """Choose the method for the kind of state."""
    state = given.value
    if not isinstance(x, sp.Symbol) or x not in (known := _parameters(state)):
        raise GibbsymError(f"the parameter is one of {_parameters(state)}, got {x!r}")
    if isinstance(state, GaussianState):
        return gaussian_measure(
            lambda own: own.fisher(kind), [state._of(tuple(sorted(sites)))], Domain(domain), [x]
        )
    if given.is_exact:
        return measure(lambda own: _exactly(own.reduced(sites), x, kind), [given], domain)
    assert isinstance(state, GibbsState)
    index = known.index(x)
    if len(sites) == len(given.space.sites):
        return state.fisher(kind)[..., index, index][()]
    if not isinstance(state, FloatState) or isinstance(state, LimitState):
        raise GibbsymError("for a part, this needs a finite λ in floats, or an exact state")
    given, (sites,) = narrowed(given, sites)
    return _in_floats(given, index, sites, kind)


def _parameters(state: GibbsState | GaussianState | Operator | Array) -> list[sp.Symbol]:
    if isinstance(state, GaussianState):
        return state.symbols
    if isinstance(state, ExactState):
        operators = state.manifold.model.parts
        return symbols_of(*state.points, *(x for op in operators for x in op.free_symbols))
    if isinstance(state, GibbsState):
        return list(state.manifold.lagrange)
    if isinstance(state, np.ndarray):
        raise GibbsymError("a matrix of numbers has no parameter; give it as a SymPy matrix")
    return symbols_of(*state.free_symbols)


def _exactly(state: ExactDensity, x: sp.Symbol, kind: str) -> sp.Expr:
    """Sum tr(P ∂ρ Q ∂ρ)/m(p, q) over the pairs of eigenspaces in each block."""
    tidy = Tidier(state.domain, steps=in_closed_form.STEPS)
    matrix = state.matrix()
    slope = np.frompyfunc(lambda entry: tidy(derivative(entry, x)), 1, 1)(matrix)
    terms = []
    for block, change in common_blocks([matrix, slope], tidy):
        halves = [(p, own @ change) for p, own in spectral_projectors(block, tidy).items()]
        for (p, first), (q, second) in itertools.combinations_with_replacement(halves, 2):
            weight = tidy((first * second.T).sum() * (1 if p is q else 2))
            if not vanishes(weight, tidy.domain):
                if (mean := _exact_mean(p, q, kind, tidy)) == 0:
                    return sp.oo
                terms.append(tidy(weight / mean))
    return shortest(sp.Add(*terms), as_printed(sp.Add(*terms), tidy))


def _exact_mean(p: sp.Expr, q: sp.Expr, kind: str, tidy: Tidier) -> sp.Expr:
    p, q = (q, p) if vanishes(p, tidy.domain) else (p, q)
    exponent = -sp.oo if vanishes(q, tidy.domain) else sp.log(tidy(q / p))
    return tidy(p * MEANS[kind](exponent, in_closed_form.FUNCTIONS))


def _in_floats(given: Given, index: int, sites: Sites, kind: str) -> Array:
    state, functions = given.value, in_floats.FUNCTIONS
    assert isinstance(state, GibbsState)
    model = state.manifold.model
    observables = np.array([op.numpy() for op in model.observables])
    base = 0 if model.base is None else model.base.numpy()
    rows, signs = arrangement(given.space, sites)

    def traced(matrix: Array) -> Array:
        return (matrix[rows[:, None], rows] * signs[:, None] * signs).sum(-1)

    def at(lagrange: Array) -> float:
        energies, vectors = np.linalg.eigh(np.tensordot(lagrange, observables, 1) - base)
        p = np.exp(energies[0] - energies)
        p /= p.sum()
        probe = vectors.conj().T @ observables[index] @ vectors
        probe -= np.eye(len(p)) * (p @ probe.diagonal())
        # ∂ρᵢⱼ is −δGᵢⱼ times the logarithmic mean of pᵢ and pⱼ.
        logarithmic = np.maximum.outer(p, p) * functions.exprel(-abs(energies[:, None] - energies))
        q, axes = np.linalg.eigh(traced(vectors * p @ vectors.conj().T))
        slope = axes.conj().T @ traced(vectors @ (logarithmic * probe) @ vectors.conj().T) @ axes

        def total(noise: float) -> float:
            larger, smaller = functions.ordered(abs(q[:, None]) + noise, abs(q) + noise)
            means = larger * MEANS[kind](np.log(smaller / larger), functions)
            return float((abs(slope) ** 2 / means).sum())

        if abs(total(NOISE) - total(2 * NOISE)) > TOLERANCE * total(NOISE) + NOISE:
            raise PrecisionError("this part is too nearly pure for floats; use an exact state")
        return total(NOISE)

    return np.vectorize(at, signature="(n)->()", otypes=[float])(state.points)[()]
