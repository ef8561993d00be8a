"""A report of one file, which replaces only an earlier report and never other work."""

from pathlib import Path

from gibbsym.errors import GibbsymError

MARK = "Written by gibbsym, which overwrites this file."
_HEAD = 300  # bytes, among which the mark stands


def require_own(path: Path) -> None:
    """Raise an error if the path has no folder, or holds a file without our mark."""
    if not path.parent.is_dir():
        raise GibbsymError(f"there is no folder {path.parent}")
    if path.exists():
        with path.open("rb") as file:
            if MARK.encode() not in file.read(_HEAD):
                raise GibbsymError(f"{path} was not written by gibbsym; choose another name")
