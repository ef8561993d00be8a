"""Derive, prove, typeset and evaluate Gibbs states, classical and quantum.

Examples
--------
>>> import gibbsym as gs
>>> gs.GibbsManifold(["Z"]).log_partition
log(2*cosh(lambda_1))
"""

import ast as _ast
from importlib import import_module as _import_module

__version__ = "0.3.0"

# The public names are listed once, in __init__.pyi, where type checkers and editors see them.
# Each is imported on first use, so that `import gibbsym` and `gibbsym --help` are instant.
with open(__file__ + "i", "rb") as _file:
    _STUB = _ast.parse(_file.read())
_HOMES = {
    alias.name: statement.module
    for statement in _STUB.body
    if isinstance(statement, _ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"gibbsym has no attribute {name!r}")
    home = _import_module(_HOMES[name])
    is_module = not hasattr(home, name)
    value = _import_module(f"{home.__name__}.{name}") if is_module else getattr(home, name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
