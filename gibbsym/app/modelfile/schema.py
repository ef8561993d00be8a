"""The keys of a model file, and the shapes of their values."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import TypeAlias

from gibbsym.errors import ParseError
from gibbsym.inference.io.read_sample import OPTIONS
from gibbsym.inference.io.text_files import located, read_text, unknown

TomlTable: TypeAlias = dict[str, object]

FORMAT = 1
_PLAIN_KEYS = ("format", "title", "lagrange", "log_partition", "copies")
# The keys of each table. With None, they are names of the user's choice.
_TABLES: dict[str, Collection[str] | None] = {
    "system": ("qubits", "spins", "fermions", "bosons", "variables", "lattice"),
    "symbols": None,
    "observables": None,
    "probes": None,
    "levels": None,
    "prior": None,
    "reference": ("weights", "matrix", "exponent"),
    "chain": ("length",),
    "chart": ("coordinates", "lagrange", "expectations", "kind"),
    "information": None,
    "formulas": None,
    "thermodynamics": (
        "hamiltonian",
        "log_partition",
        "beta",
        "energy",
        "conserved",
        "order",
        "sector",
        "derivatives",
    ),
    "manuscript": ("section", "names", "conventions"),
    "data": OPTIONS,
}


def as_table(value: object, keys: Collection[str] | None = None) -> TomlTable:
    """Return a table, which has none but these keys."""
    if not isinstance(value, dict):
        raise ParseError("expected a table of keys and values")
    for key in value:
        if keys is not None and key not in keys:
            raise unknown("key", key, keys)
    return value


def as_list(value: object) -> list[object]:
    """Return a list. One item needs no brackets."""
    return value if isinstance(value, list) else [value]


def as_count(value: object) -> int:
    """Return a whole number."""
    if isinstance(value, bool) or not isinstance(value, int):
        raise ParseError(f"expected a positive whole number, got {value!r}")
    return value


def load(path: Path) -> tuple[TomlTable, dict[str, TomlTable]]:
    """Return the plain keys of a file, and all its tables. One that is left out is empty."""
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
