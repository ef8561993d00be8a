"""`thermodynamics`, which chooses the route that suits a Hamiltonian."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

import sympy as sp

from gibbsym.aliases import ExprLike, Foreign, Intervals
from gibbsym.errors import GibbsymError
from gibbsym.exact.numbers import exact
from gibbsym.manifold.of_hamiltonian import Ensemble, Finite, InSector
from gibbsym.manifold.thermodynamics import Thermodynamics, thermal_variable
from gibbsym.operators.coefficients import as_scalar
from gibbsym.operators.convert import observable
from gibbsym.solve.runner import Runner


def thermodynamics(
    hamiltonian: Foreign,
    beta: ExprLike,
    conserved: Mapping[sp.Symbol, Foreign] | None = None,
    domain: Intervals | None = None,
    *,
    sector: Mapping[Foreign, ExprLike] | Sequence[tuple[Foreign, ExprLike]] | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Thermodynamics:
    """Return the thermodynamics of exp(−β(H − Σ wᵃ Gₐ)), from the operators.

    Closed forms are derived on first use. `at` gives numbers, and needs none.

    Parameters
    ----------
    hamiltonian : operator, or anything that `operator` takes
    beta : Symbol or expression
        A symbol, 1/T or 1/(k_B*T), as for `Thermodynamics`.
    conserved : dict, optional
        Each w with its observable G, such as {mu: N}.
    domain : dict, optional
        An open interval for each of some symbols.
    sector : dict, optional
        Conserved observables with their values, such as {N: 3}. Only those states count.
    executor : concurrent.futures.Executor, optional
        It takes the blocks of a spectrum.
    progress : bool, optional
        Whether to show a progress bar. By default a terminal gets one for long work.

    Examples
    --------
    >>> import gibbsym as gs, sympy as sp
    >>> B, beta = sp.symbols("B beta")
    >>> gs.thermodynamics(sp.diag(-B, B), beta).energy
    -B*tanh(B*beta)
    """
    total = observable(hamiltonian, "the Hamiltonian")
    for w, charge in (conserved or {}).items():
        total = total - w * observable(charge, f"the observable of {w}")
    if (variable := thermal_variable(exact(beta))) in total.free_symbols:
        raise GibbsymError(f"the Hamiltonian must not depend on {variable}")
    pairs = sector.items() if isinstance(sector, Mapping) else sector or ()
    fixed = [(observable(op, "an observable of the sector"), as_scalar(x)) for op, x in pairs]
    for op, _ in fixed:
        total = total.on(total.space.join(op.space))
    ensemble = Ensemble(
        total, exact(beta), list(conserved or ()), domain, Runner(executor, progress)
    )
    if fixed:
        return InSector(ensemble, [(op.on(total.space), value) for op, value in fixed])
    return Finite(ensemble)
