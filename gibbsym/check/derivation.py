"""Running a derivation file, which is a Python script that states claims."""

import contextlib
import re
import runpy
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

from gibbsym.check.claims import Entry, Plot, collecting
from gibbsym.errors import GibbsymError


@dataclass
class Derivation:
    title: str
    entries: list[Entry]
    plots: list[Plot]


def run(path: Path, label: str | None = None) -> Derivation:
    """Run the file as Python would, from its own folder, and keep the claims with this label."""
    if not path.is_file():
        raise GibbsymError(f"there is no file {path}")
    script = path.resolve()
    sys.path.insert(0, str(script.parent))
    try:
        with (
            collecting() as stated,
            contextlib.chdir(script.parent),
            contextlib.redirect_stdout(sys.stderr),
        ):
            scope = runpy.run_path(str(script), run_name="__main__")
    except Exception as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == str(script)
        ]
        kind = "" if isinstance(error, GibbsymError) else f"{type(error).__name__}: "
        raise GibbsymError(f"{path}{f':{lines[-1]}' if lines else ''}: {kind}{error}") from error
    finally:
        sys.path.remove(str(script.parent))
    kept = [
        entry for entry in stated if label is None or entry.label.casefold() == label.casefold()
    ]
    title = (scope.get("__doc__") or path.name).strip().splitlines()[0].rstrip(".")
    return Derivation(
        title, [e for e in kept if isinstance(e, Entry)], [e for e in kept if isinstance(e, Plot)]
    )


def paper_files(section: str | None = None, label: str | None = None) -> list[Path]:
    """Return the paper's derivations in order: all, or those of one section or with one label."""
    package = Path(__file__).parent.parent
    folder = (
        package / "derivations"
        if (package / "derivations").is_dir()
        else package.parent / "derivations"
    )
    files = {
        path.stem.split("_")[1].upper(): path
        for kind in ("section", "appendix")
        for path in sorted(folder.glob(f"{kind}_*.py"))
    }
    if section is not None:
        key = {"II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6"}.get(
            section.upper(), section.upper()
        )
        if key not in files:
            raise GibbsymError(f"there is no section {section}; choose one of {', '.join(files)}")
        files = {key: files[key]}
    pattern = re.compile(rf'\(\s*"{re.escape(label or "")}",', re.IGNORECASE)
    found = [
        path
        for path in files.values()
        if label is None or pattern.search(path.read_text(encoding="utf-8"))
    ]
    if not found:
        raise GibbsymError(f"no claim has the label {label}; labels are like 21, D9 or 'Table II'")
    return found
