"""Symbols that stand for long parts of a formula, so that algebra leaves those parts whole."""

import sympy as sp

from gibbsym.symbolic.core.traversal import substitute


class StandIns:
    """Gives each part one real symbol, and later puts the parts back."""

    def __init__(self) -> None:
        self.symbols: dict[sp.Expr, sp.Dummy] = {}

    def held(self, part: sp.Expr) -> sp.Dummy:
        """Return the symbol for a part."""
        return self.symbols.setdefault(part, sp.Dummy(real=True))

    def restored(self, expr: sp.Expr) -> sp.Expr:
        """Put each part back in place of its symbol."""
        return substitute(expr, {x: part for part, x in self.symbols.items()})
