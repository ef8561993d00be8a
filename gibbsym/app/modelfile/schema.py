"""Load a model file's TOML, and check its keys and the types of its values."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import TypeAlias

from gibbsym.errors import ParseError
from gibbsym.inference.io.read_sample import OPTIONS
from gibbsym.inference.io.text_files import located, read_text, unknown

TomlTable: TypeAlias = dict[str, object]

FORMAT = 1
_PLAIN_KEYS = ("format", "title", "lagrange", "log_partition", "copies", "measure")
# The keys of each table. With None, they are names of the user's choice.
_TABLES: dict[str, Collection[str] | None] = {
    "system": ("qubits", "spins", "fermions", "bosons", "variables", "lattice"),
    "symbols": None,
    "over": None,
    "observables": None,
    "probes": None,
    "levels": None,
    "prior": None,
    "reference": ("weights", "matrix", "exponent"),
    "chain": ("length",),
    "chart": (
        "coordinates",
        "lagrange",
        "expectations",
        "kind",
        "metric",
        "path",
        "parameter",
        "distance",
    ),
    "information": None,
    "formulas": None,
    "thermodynamics": (
        "hamiltonian",
        "log_partition",
        "beta",
        "energy",
        "conserved",
        "constants",
        "legendre",
        "order",
        "sector",
        "derivatives",
    ),
    "manuscript": ("section", "names", "conventions"),
    "data": OPTIONS,
}


def as_table(value: object, keys: Collection[str] | None = None) -> TomlTable:
    """Check that a TOML value is a table, with no key outside `keys` if given, and return it."""
    if not isinstance(value, dict):
        raise ParseError("expected a table of keys and values")
    for key in value:
        if keys is not None and key not in keys:
            raise unknown("key", key, keys)
    return value


def as_list(value: object) -> list[object]:
    """Return a TOML value as a list, wrapping it in one if it is a single item."""
    return value if isinstance(value, list) else [value]


def as_count(value: object) -> int:
    """Check that a TOML value is a positive integer, and return it."""
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise ParseError(f"expected a positive whole number, got {value!r}")
    return value


def load(path: Path) -> tuple[TomlTable, dict[str, TomlTable]]:
    """Read and check a model file, and return its top-level keys and its tables by name.

    A table that the file leaves out is returned empty.
    """
    text = read_text(path)
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ParseError(f"this is not valid TOML: {error}") from None
    if content.get("format", FORMAT) != FORMAT:
        raise ParseError(
            f"this gibbsym reads format {FORMAT}, and the file has another; upgrade gibbsym"
        )
    as_table(content, (*_PLAIN_KEYS, *_TABLES))
    tables = {}
    for name, keys in _TABLES.items():
        with located(f"[{name}]"):
            tables[name] = as_table(content.pop(name, {}), keys)
    return content, tables
