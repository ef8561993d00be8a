"""Finding a command among the packages that we know."""

from collections.abc import Sequence
from functools import partial

from gibbsym.symbolic.latex.read.packages import derivatives, layout, physics, siunitx
from gibbsym.symbolic.latex.read.tex.expander import Expander
from gibbsym.symbolic.latex.read.tex.macros import Commands, Macro, Macros, write
from gibbsym.symbolic.latex.read.tex.signatures import signature
from gibbsym.symbolic.latex.read.tokens import Token


def _macros(*tables: Commands) -> dict[str, Macro]:
    """Turn tables into macros. Of two commands with one name, the later counts."""
    return {
        "\\" + name: Macro(
            partial(write, body) if isinstance(body, str) else body, signature(kinds)
        )
        for table in tables
        for names, (kinds, body) in table.items()
        for name in names.split()
    }


#: What each package or class defines, where that needs it to be loaded.
PACKAGES = {
    "physics": _macros(
        physics.PHYSICS, physics.PHYSICS_ALONE, derivatives.PHYSICS, derivatives.PHYSICS_ALONE
    ),
    "physics2": _macros(physics.PHYSICS2),
    "braket": _macros(physics.BRAKET),
    "derivative": _macros(derivatives.DERIVATIVE),
    "diffcoeff": _macros(derivatives.DIFFCOEFF),
    "commath": _macros(derivatives.COMMATH),
    "siunitx": _macros(siunitx.SIUNITX),
    "tensor": _macros(layout.TENSOR),
    "iopart": _macros(layout.IOPART),
}
# A class that is not at hand may load any package, so a name that only one of them has is known
# in any case. Where they clash, the guesses go by the form of the arguments.
_ANYWHERE = _macros(
    layout.LAYOUT,
    siunitx.SIUNITX,
    derivatives.DIFFCOEFF,
    derivatives.DERIVATIVE,
    derivatives.PHYSICS,
    physics.PHYSICS,
    physics.PHYSICS2,
    derivatives.GUESSES,
    physics.GUESSES,
)


def find(name: str, loaded: Sequence[str]) -> Macro | None:
    """Return a command as the last package to define it has it."""
    for package in reversed(loaded):
        # siunitx leaves \qty to physics, in whichever order they are loaded.
        is_yielded = (package, name) == ("siunitx", r"\qty") and "physics" in loaded
        if name in PACKAGES.get(package, ()) and not is_yielded:
            return PACKAGES[package][name]
    return _ANYWHERE.get(name)


def in_plain_latex(tokens: list[Token], macros: Macros | None = None) -> list[Token]:
    """Return a formula with the commands of packages, and these macros, expanded."""
    return Expander(macros or Macros(), find).expanded(tokens, is_in_math=True)
