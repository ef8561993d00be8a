"""LaTeX helpers for reports: displayed equations, tables, lists and numbers."""

from collections.abc import Mapping, Sequence

from gibbsym.symbolic.latex.write.layout import Layout, Line

WIDTH = 80  # letters in a line of the report
_ROWS_AT_ONCE = 150  # TeX holds a whole align environment in memory


def aligned(rows: list[str], kind: str = "align*") -> str:
    """Wrap rows of LaTeX in an `align*` or other environment, or in several if they are many."""
    parts = (rows[i : i + _ROWS_AT_ONCE] for i in range(0, len(rows), _ROWS_AT_ONCE))
    bodies = (" \\\\\n".join(part) for part in parts)
    return "".join(f"\\begin{{{kind}}}\n{body}\n\\end{{{kind}}}\n" for body in bodies)


def display(lines: Sequence[Line]) -> str:
    """Return LaTeX for equations broken to fit the page, then "where" and their abbreviations."""
    formulas, definitions = Layout(lines, width=WIDTH).rows()
    return aligned(formulas) + ("where\n" + aligned(definitions) if definitions else "")


def table(columns: Mapping[str, float], rows: Sequence[Sequence[str]]) -> str:
    """Return a LaTeX longtable. `columns` maps each heading to its share of the line's width."""
    widths = "".join(f"P{{{share}}}" for share in columns.values())
    lines = [
        rf"\begin{{longtable}}{{@{{}}{widths}@{{}}}}",
        r"\toprule " + " & ".join(columns) + r" \\ \midrule \endhead",
        r"\bottomrule \endfoot",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\end{longtable}",
    ]
    return "\n".join(lines) + "\n"


def listed(items: Sequence[str]) -> str:
    """Join items in an English list, as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def decimal_math(decimal: str) -> str:
    """Convert a decimal string to LaTeX, with an exponent such as e-56 as a power of ten."""
    mantissa, _, exponent = decimal.lower().partition("e")
    if not exponent:
        return mantissa
    power = f"10^{{{int(exponent)}}}"
    return power if mantissa == "1" else rf"{mantissa} \times {power}"
