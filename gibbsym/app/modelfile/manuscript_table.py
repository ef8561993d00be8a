"""Checking a manuscript, with what the [manuscript] table of a model file says of it."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path

import sympy as sp

from gibbsym.app.modelfile.expressions import evaluate
from gibbsym.app.modelfile.model_file import ModelFile
from gibbsym.app.modelfile.quantities import Selection, quantities
from gibbsym.app.modelfile.schema import as_list, as_table
from gibbsym.errors import GibbsymError, ParseError
from gibbsym.inference.io.text_files import located
from gibbsym.manuscript.against_model import ManuscriptModel
from gibbsym.manuscript.checker import Checker, Progress
from gibbsym.manuscript.findings import InterruptedCheck, ManuscriptCheck
from gibbsym.manuscript.source.archives import root_of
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


def check_manuscript(
    path: str | PathLike[str],
    model: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    *,
    hints: str | PathLike[str] | None = None,
    only: str | Sequence[str] = (),
) -> ManuscriptCheck:
    r"""Check every displayed equation of a LaTeX project, as `gibbsym check paper.tex` does.

    Parameters
    ----------
    path : str or Path
        The root file, its folder, or a .zip, .tar.gz or .gz archive.
        It is read, and never run or passed to TeX.
    model : str or Path, optional
        A model file, whose Z, F, U, S, C and other quantities the manuscript must agree with.
    progress : callable, optional
        It is told how many statements are done, and of how many.
    hints : str or Path, optional
        A file of hints, with `PLACE: HINT` on each line. It is data, and nothing in it is run.
    only : str or list of str, optional
        The places to check, each a label or `file:line`. The other statements are taken for true.

    Returns
    -------
    ManuscriptCheck
        It is true if nothing is suspect.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.tex").write_text(r'''
    ... \[ Z = e^{\beta h} + e^{-\beta h} = 2\cosh\beta h \]
    ... \[ E = -\frac{\partial \ln Z}{\partial\beta} = h \tanh\beta h \]''')
    >>> found = gs.check_manuscript("a.tex")
    >>> found
    2 statements: 1 proved, 1 suspect
    >>> found.suspects, found.suspects[0].uses
    ([a.tex:3: suspect], ['a.tex:2'])
    """
    for given in (path, model or "", hints or ""):
        if not isinstance(given, str | PathLike):
            raise GibbsymError(f"expected the path of a file, got {type(given).__name__}")
    with root_of(Path(path)) as (root, unpacked):
        try:
            checker = Checker(root, None if hints is None else Path(hints), unpacked)
        except GibbsymError as error:
            raise type(error)(_as_given(str(error), unpacked, path)) from None
    folder = Path(_as_given(str(root.parent), unpacked, path))
    if model is not None:
        file = ModelFile(Path(model))
        with located(f"{file.path}: [manuscript]"):
            checker.use(_model(file))
    try:
        found = checker.run(progress, [only] if isinstance(only, str) else only)
    except KeyboardInterrupt:
        raise InterruptedCheck(ManuscriptCheck(checker.findings, [], folder)) from None
    return ManuscriptCheck(
        found.equations, [_as_given(x, unpacked, path) for x in found.notes], folder
    )


def _as_given(words: str, unpacked: Path | None, archive: str | PathLike[str]) -> str:
    """Name the files of an archive by the archive, and not by its temporary folder."""
    return words.replace(str(unpacked), str(archive)) if unpacked else words


def _model(file: ModelFile) -> ManuscriptModel:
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
    return ManuscriptModel(
        derivable, stated, file.ranges, str(section), cache(partial(_by_key, file))
    )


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
