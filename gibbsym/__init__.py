"""Derive, prove, typeset and evaluate Gibbs states, classical and quantum."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import gibbsym` and `gibbsym --help` are instant.
_HOMES = {
    "operators.systems": "qubits spins fermions bosons variables",
    "operators.convert": "operator",
    "manifold.manifold": "GibbsManifold",
    "manifold.state": "GibbsState",
    "manifold.level": "Level canonical_correlation tensor",
    "manifold.entropy": "relative_entropy",
    "manifold.thermodynamics": "thermodynamics Thermodynamics",
    "models.chain": "chain",
    "calculus.roots": "root",
    "evaluate.lambdify": "lambdify",
    "proof.verify": "verify",
    "check.claims": "claim",
    "tex.write.layout": "latex",
    "tex.read.parser": "parse_latex",
    "tex.read.manuscript": "Manuscript",
    "inference.formulas": "occam_ratio",
    "inference.entropic": "Entropic",
    "inference.sample": "Sample",
    "inference.estimate": "estimate",
    "inference.compare": "compare",
    "inference.search": "search",
    "files.samples": "read_sample",
    "errors": "GibbsymError TooLargeError NoClosedFormError PrecisionError ParseError "
    "FitError BoundaryError InfeasibleError ConvergenceError",
}
_MODULES = {
    "abstract": "operators.abstract",
    "formulas": "inference.formulas",
    "plot": "report.plots",
}
_NAMES = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted([*_NAMES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"gibbsym.{_MODULES[name]}")
    if name not in _NAMES:
        raise AttributeError(f"gibbsym has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"gibbsym.{_NAMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
