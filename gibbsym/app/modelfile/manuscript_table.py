"""What a model file, and above all its table [manuscript], says of a manuscript."""

import re
from collections.abc import Callable
from functools import cache, partial

import sympy as sp

from gibbsym.app.modelfile.expressions import evaluate
from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.app.modelfile.quantities import Selection, quantities
from gibbsym.app.modelfile.schema import as_list, as_table
from gibbsym.errors import GibbsymError, ParseError
from gibbsym.manuscript.against_model import ManuscriptModel
from gibbsym.symbolic.latex import names

# What authors mostly call the quantities that `gibbsym derive` gives.
_USUAL_NAMES = {
    "Z": "exp(log_partition)",
    r"\mathcal{Z}": "exp(log_partition)",
    "F": "free_energy",
    "U": "energy",
    r"\langle E \rangle": "energy",
    r"\langle H \rangle": "energy",
    r"\bar{E}": "energy",
    "S": "entropy",
    "C": "heat_capacity",
    "C_V": "heat_capacity",
}
_FIELDS = ("B", "h", "H")


def model_of(file: ModelFile) -> ManuscriptModel:
    """Return the quantities and the conventions that the manuscript must agree with."""
    table = file.manuscript
    own = as_table(table.get("names", {}))
    conventions = as_list(table.get("conventions", []))
    section = table.get("section", "")
    if not all(isinstance(text, str) for text in (section, *own.values(), *conventions)):
        raise ParseError("the section, the names and the conventions are text, in quotes")
    formulas = _usual_names(file) | {latex: str(formula) for latex, formula in own.items()}
    derivable: dict[str, Callable[[], sp.Expr]] = {
        latex: partial(_derived, file, formula)
        for latex, formula in formulas.items()
        if formula and (latex in own or latex not in file.names)
    }
    stated = (*_thermal_conventions(file), *map(str, conventions))
    by_key, thermal = cache(partial(_by_key, file)), file.thermodynamics
    beta = thermal.beta if thermal and thermal.is_canonical else None
    return ManuscriptModel(derivable, stated, file.ranges, str(section), by_key, beta)


def _usual_names(file: ModelFile) -> dict[str, str]:
    found = {names.symbol(name): name for name in file.measures}
    if not (thermal := file.thermodynamics):
        return ({"Z": "partition_function"} if file.manifold else {}) | found
    prefix = "thermal_" if file.manifold else ""
    usual = {
        latex: re.sub("(log_partition|entropy)", prefix + r"\1", formula)
        for latex, formula in _USUAL_NAMES.items()
    }
    fields = [x.name for x in thermal.controls if x.name in _FIELDS]
    if len(fields) == 1:
        usual |= {"M": f"-force_{fields[0]}", r"\chi": f"susceptibility_{fields[0]}"}
    if any(x.name == "mu" for x in thermal.conserved):
        usual |= {r"\langle N \rangle": "mean_mu", r"\Omega": "grand_potential"}
    return usual | found


def _thermal_conventions(file: ModelFile) -> list[str]:
    """A model without k_B measures temperatures as energies."""
    thermal = file.thermodynamics
    if not thermal or not thermal.is_canonical:
        return []
    return ["k_B = 1"] if thermal.beta in (thermal.variable, 1 / thermal.variable) else []


def _by_key(file: ModelFile, key: str) -> sp.Expr | sp.MatrixBase | None:
    """Derive one of the quantities of `gibbsym derive`, if there is one with this key."""
    try:
        return quantities(file, Selection(None, [key], None, None, 1), {})[0].derive()
    except GibbsymError:
        return None


def _derived(file: ModelFile, formula: str) -> sp.Expr:
    """Work out a formula in the keys of `gibbsym derive`."""
    words = re.findall(r"\b[^\W\d]\w*\b(?!\s*\()", formula)
    keys = [word for word in dict.fromkeys(words) if word not in file.names and word != "pi"]
    chosen = quantities(file, Selection(None, keys, None, None, 1), {}) if keys else []
    value = evaluate(formula, {**file.names, **{q.key: q.derive() for q in chosen}})
    if not isinstance(value, sp.Expr) or isinstance(value, sp.MatrixBase):
        raise ParseError(f"{formula!r} is no number")
    return value
