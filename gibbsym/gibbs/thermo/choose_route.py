"""The function `thermodynamics`, which chooses the method of solution that suits a Hamiltonian."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

import sympy as sp

from gibbsym.aliases import ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError, NoClosedFormError
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.gibbs.spectrum.quadratic_form import as_quadratic
from gibbsym.gibbs.structure.phase_space import PhaseSpace
from gibbsym.gibbs.thermo.continuous import Continuous
from gibbsym.gibbs.thermo.high_temperature import HighTemperature
from gibbsym.gibbs.thermo.in_coupling import Perturbed, PerturbedContinuous
from gibbsym.gibbs.thermo.infinite_chain import ClassicalChain
from gibbsym.gibbs.thermo.of_hamiltonian import Ensemble, Finite, InSector
from gibbsym.gibbs.thermo.quadratic_lattice import Free
from gibbsym.gibbs.thermo.temperature import thermal_variable
from gibbsym.gibbs.thermo.thermodynamics import Thermodynamics
from gibbsym.symbolic.core.numbers import as_scalar, exact
from gibbsym.symbolic.core.traversal import by_symbol
from gibbsym.symbolic.operators.convert import observable
from gibbsym.symbolic.operators.lattice import Window
from gibbsym.symbolic.operators.space import Space


def thermodynamics(
    hamiltonian: Foreign,
    beta: ExprLike,
    conserved: Mapping[sp.Symbol, Foreign] | None = None,
    domain: Intervals | None = None,
    *,
    over: Intervals | None = None,
    measure: ExprLike = 1,
    constants: Sequence[sp.Symbol] = (),
    order: int | tuple[sp.Symbol, int] | None = None,
    sector: Mapping[Foreign, ExprLike] | Sequence[tuple[Foreign, ExprLike]] | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Thermodynamics:
    """Return the thermodynamics of exp(−β(H − Σ wᵃ Gₐ)), from the operators.

    Closed forms are derived on first use. `at` gives numbers, and needs none.

    Parameters
    ----------
    hamiltonian : operator, or anything that `operator` takes
        On a `lattice`, the terms of one cell. All translates are implied, and results are per cell.
    beta : Symbol or expression
        A symbol, 1/T or 1/(k_B*T), as for `Thermodynamics`.
    conserved : dict, optional
        Each w with its observable G, such as {mu: N}.
    domain : dict, optional
        An open interval for each of some symbols.
    over : dict, optional
        Continuous or unbounded variables, each with its range. H is then a SymPy expression, and
        Z = ∫ measure · exp(−βH). An integer symbol is summed, with both ends included.
    measure : expression, optional
        The weight of the variables, such as sin θ or a degeneracy.
    constants : sequence of Symbol, optional
        Symbols that are no controls. Nothing responds to them.
    order : int or (Symbol, int), optional
        With n, ln Z is its exact series in β, with an error of O(βⁿ). With (g, n), it is the series
        in the coupling g at any temperature, with an error of O(gⁿ).
    sector : dict, optional
        Conserved observables with their values, such as {N: 3}. Only those states count.
    executor : concurrent.futures.Executor, optional
        It takes the blocks of a spectrum, or the clusters of a series.
    progress : bool, optional
        Whether to show a progress bar. By default a terminal gets one for long work.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> B, beta = sp.symbols("B beta")
    >>> gs.thermodynamics(sp.diag(-B, B), beta).energy
    -B*tanh(B*beta)
    """
    if over is not None:
        if sector or not (order is None or isinstance(order, tuple | list)):
            raise GibbsymError("`over` takes no `sector`; for a series in β, use high_temperature")
        space, charges = PhaseSpace(over, measure), by_symbol(conserved, "`conserved`")
        energy = space.function(hamiltonian, "the Hamiltonian")
        energy -= sp.Add(*(w * space.function(g, "an observable") for w, g in charges.items()))
        model = energy, exact(beta), list(charges), domain, space, constants
        return Continuous(*model) if order is None else PerturbedContinuous(*model, order)
    if as_scalar(measure) != 1:
        raise GibbsymError("`measure` goes with `over`; give that too")
    total = observable(hamiltonian, "the Hamiltonian")
    for w, charge in by_symbol(conserved, "`conserved`").items():
        total = total - w * observable(charge, f"the observable of {w}")
    if (variable := thermal_variable(as_scalar(beta))) in total.free_symbols:
        raise GibbsymError(f"the Hamiltonian must not depend on {variable}")
    pairs = sector.items() if isinstance(sector, Mapping) else sector or ()
    fixed = [(observable(op, "an observable of the sector"), as_scalar(x)) for op, x in pairs]
    for op, _ in fixed:
        total = total.on(total.space.join(op.space))
    ensemble = Ensemble(
        total, exact(beta), list(conserved or ()), domain, constants, Runner(executor, progress)
    )
    fixed = [(op.on(total.space), value) for op, value in fixed]
    is_in_coupling = isinstance(order, tuple | list)
    if fixed and (_is_infinite(total.space) or not (order is None or is_in_coupling)):
        raise GibbsymError(
            "a sector needs finitely many states and no series in β; use `conserved`"
        )
    if isinstance(order, tuple | list):
        return Perturbed(ensemble, order, fixed)
    return InSector(ensemble, fixed) if fixed else _by_route(ensemble, order)


def _is_infinite(space: Space) -> bool:
    return isinstance(space, Window) or space.is_unbounded


def _by_route(ensemble: Ensemble, order: int | None) -> Thermodynamics:
    space = ensemble.hamiltonian.space
    if order is not None:
        return HighTemperature(ensemble, order)
    if not _is_infinite(space):
        return Finite(ensemble)
    is_chain = isinstance(space, Window) and space.axes == 1 and not space.is_unbounded
    if is_chain and ensemble.hamiltonian.is_diagonal:
        return ClassicalChain(ensemble)
    if quadratic := as_quadratic([ensemble.hamiltonian]):
        return Free(ensemble, quadratic)
    if space.is_unbounded:
        in_coupling = ", or ask for a series in a coupling g with order=(g, 3)"
        raise NoClosedFormError(
            "bosons without a cutoff must be quadratic, and on their own; give them a cutoff"
            + (", and ask for a series with order=6" if isinstance(space, Window) else in_coupling)
        )
    raise NoClosedFormError(
        "this lattice model is neither quadratic nor a classical chain; "
        "ask for its series in β, as with order=6"
    )
