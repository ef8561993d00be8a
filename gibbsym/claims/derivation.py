"""Run a derivation, a Python script that calls `gs.claim`, and find those for Rau's paper."""

import contextlib
import re
import runpy
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

from gibbsym.claims.claim import collecting
from gibbsym.claims.entries import Claim, Plot
from gibbsym.errors import GibbsymError

_ROMAN = {"II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6"}


@dataclass
class Derivation:
    """The claims and plots of one derivation script, with its docstring's first line as title."""

    title: str
    claims: list[Claim]
    plots: list[Plot]


def run(path: Path, label: str | None = None) -> Derivation:
    """Run a derivation script from its own folder, and return the claims and plots that it states.

    If `label` is given, only those with that label are kept.
    """
    if not path.is_file():
        raise GibbsymError(f"there is no file {path}")
    if path.suffix.lower() != ".py":
        raise GibbsymError(
            f"{path} is neither a script, whose name ends in .py, nor a manuscript's .tex file; "
            "unpack an archive, and give its root file"
        )
    script = path.resolve()
    sys.path.insert(0, str(script.parent))
    try:
        with (
            collecting() as stated,
            contextlib.chdir(script.parent),
            contextlib.redirect_stdout(sys.stderr),  # keeps what it prints out of the JSON
        ):
            namespace = runpy.run_path(str(script), run_name="__main__")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(script)]
        place = f"{path}:{lines[-1]}" if lines else path
        kind = "" if isinstance(error, GibbsymError) else f"{type(error).__name__}: "
        raise GibbsymError(f"{place}: {kind}{error}") from error
    finally:
        sys.path.remove(str(script.parent))
    if label is not None:
        stated = [entry for entry in stated if entry.label.casefold() == label.casefold()]
    heading = (namespace.get("__doc__") or "").strip() or path.name
    return Derivation(
        title=heading.splitlines()[0].rstrip("."),
        claims=[entry for entry in stated if isinstance(entry, Claim)],
        plots=[entry for entry in stated if isinstance(entry, Plot)],
    )


def _paper_sections() -> dict[str, Path]:
    """Return the path of each of the paper's derivation scripts, by section or appendix.

    An installed wheel has them inside the package, and a checkout has them beside it.
    """
    package = Path(__file__).parent.parent
    folder = package / "derivations"
    if not folder.is_dir():
        folder = package.parent / "derivations"
    files = [*sorted(folder.glob("section_*.py")), *sorted(folder.glob("appendix_*.py"))]
    return {path.stem.split("_")[1].upper(): path for path in files}


def paper_files(section: str | None = None, label: str | None = None) -> list[Path]:
    """Return the paths of the paper's derivation scripts: all, or those for a section or label."""
    sections = _paper_sections()
    files = list(sections.values())
    if section is not None:
        key = _ROMAN.get(section.upper(), section.upper())
        if key not in sections:
            raise GibbsymError(
                f"there is no section {section}; choose one of {', '.join(sections)}"
            )
        files = [sections[key]]
    if label is not None:
        first_argument = re.compile(rf'\(\s*"{re.escape(label)}",', re.IGNORECASE)
        files = [path for path in files if first_argument.search(path.read_text("utf-8"))]
    if not files:
        raise GibbsymError(f"no claim has the label {label}; labels are like 21, D9 or 'Table II'")
    return files
