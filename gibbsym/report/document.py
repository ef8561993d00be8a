"""A LaTeX report on disk: the text, its macros, its figures and, where TeX is installed, a PDF."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gibbsym.errors import GibbsymError
from gibbsym.tex.names import text
from gibbsym.tex.write.layout import Layout

MARK = "% Written by gibbsym, which overwrites this file."
WIDTH = 80
_PREAMBLE = r"""
\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,amsmath,array,booktabs,graphicx,longtable}
\usepackage[margin=25mm]{geometry}
\allowdisplaybreaks
\sloppy
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\newcolumntype{P}[1]{>{\raggedright\arraybackslash\hspace{0pt}}p{#1\linewidth}}
"""
_MACRO = r"""
% Use \gibbsym{key} in math mode.
\providecommand{\gibbsym}[1]{%
  \ifcsname gibbsym@#1\endcsname\csname gibbsym@#1\endcsname
  \else\errmessage{gibbsym has no value called #1}\fi}
"""
ROWS_AT_ONCE = 150  # TeX holds a whole align environment in memory


def display(lines: Sequence[tuple[str, Any]]) -> str:
    """Displayed equations that fit the page, with their list of names."""
    main, where = Layout(lines, None, True, WIDTH).rows()

    def aligned(rows: list[str]) -> str:
        parts = (rows[i : i + ROWS_AT_ONCE] for i in range(0, len(rows), ROWS_AT_ONCE))
        return "".join(
            "\\begin{align*}\n" + " \\\\\n".join(part) + "\n\\end{align*}\n" for part in parts
        )

    return aligned(main) + ("where\n" + aligned(where) if where else "")


def table(widths: Sequence[float], header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    columns = "".join(f"P{{{width}}}" for width in widths)
    top, body = " & ".join(header), "".join(" & ".join(row) + " \\\\\n" for row in rows)
    return (
        f"\\begin{{longtable}}{{@{{}}{columns}@{{}}}}\n\\toprule\n{top} "
        "\\\\\n\\midrule\n\\endhead\n"
        f"\\bottomrule\n\\endfoot\n{body}\\end{{longtable}}\n"
    )


def decimal_math(decimal: str) -> str:
    """1.5e-56 in math."""
    mantissa, _, exponent = decimal.lower().partition("e")
    if not exponent:
        return mantissa
    return ("" if mantissa == "1" else rf"{mantissa} \times ") + f"10^{{{int(exponent)}}}"


class Document:
    def __init__(self, path: Path, title: str) -> None:
        self.path = path.with_name(re.sub(r"\.(tex|pdf)$", "", path.name) + ".tex")
        self.title = title
        self.parts: list[str] = []
        self.macros: dict[str, str] = {}
        self.figures: list[Any] = []
        self.macro_path = self._beside("-macros.tex")
        if not self.path.parent.is_dir():
            raise GibbsymError(f"there is no folder {self.path.parent}")
        ours = {
            p: p.read_bytes().startswith(MARK.encode())
            for p in (self.path, self.macro_path)
            if p.exists()
        }
        foreign = [p for p, mine in ours.items() if not mine]
        foreign += [
            p
            for p in (self._beside(".pdf"), self._beside("-figure1.pdf"))
            if p.exists() and not ours
        ]
        if foreign:
            raise GibbsymError(
                f"{foreign[0]} exists and is not a gibbsym report; choose another name"
            )

    def _beside(self, ending: str) -> Path:
        return self.path.with_name(self.path.stem + ending)

    def section(self, title: str) -> None:
        self.parts.append(rf"\section*{{{text(title)}}}")

    def macro(self, key: str, math: str) -> None:
        key = re.sub(r"[^A-Za-z0-9._:+-]", "-", key)
        taken = sum(name == key or name.startswith(key + "/") for name in self.macros)
        self.macros[f"{key}/{taken + 1}" if taken else key] = math

    @property
    def has_plots(self) -> bool:
        return find_spec("matplotlib") is not None

    def figure(self, figure: Any, caption: str) -> None:
        self.figures.append(figure)
        count = len(self.figures)  # no float, which could land in the middle of a formula
        self.parts.append(
            "\\begin{center}\\begin{minipage}{0.8\\linewidth}\n"
            f"\\includegraphics[width=\\linewidth]{{@FIGURE{count}@}}\\par\n"
            f"\\small Figure {count}: {text(caption)}\n\\end{{minipage}}\\end{{center}}"
        )

    def _source(self, figure_names: Mapping[int, str]) -> str:
        body = re.sub(
            r"\]\{@FIGURE(\d+)@\}",
            lambda m: f"]{{{figure_names[int(m.group(1))]}}}",
            "\n\n".join(self.parts),
        )
        heading = rf"\begin{{center}}\LARGE {text(self.title)}\end{{center}}"
        return f"{MARK}{_PREAMBLE}\\begin{{document}}\n{heading}\n\n{body}\n\\end{{document}}\n"

    def write(self) -> list[Path]:
        """Write everything, and return the paths."""
        stem = re.sub(
            r"[^A-Za-z0-9_-]", "-", self.path.stem
        )  # TeX must be able to name the figures
        pictures = {
            i: self.path.with_name(f"{stem}-figure{i}.pdf") for i in range(1, len(self.figures) + 1)
        }
        source = self._source({i: path.name for i, path in pictures.items()})
        self.path.write_text(source, encoding="utf-8")
        lines = (
            rf"\expandafter\def\csname gibbsym@{key}\endcsname{{{math}}}" + "%\n"
            for key, math in self.macros.items()
        )
        self.macro_path.write_text(MARK + _MACRO + "".join(lines), encoding="utf-8")
        for figure, path in zip(self.figures, pictures.values(), strict=True):
            figure.savefig(path)
        written = [self.path, self.macro_path, *pictures.values()]
        return (
            [*written, self._compile(source, list(pictures.values()))]
            if shutil.which("pdflatex")
            else written
        )

    def _compile(self, source: str, pictures: list[Path]) -> Path:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "report.tex").write_text(source, encoding="utf-8")
            for picture in pictures:
                shutil.copy(picture, folder)
            command = [
                "pdflatex",
                "-no-shell-escape",
                "-interaction=nonstopmode",
                "-halt-on-error",
                "report.tex",
            ]
            run = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
            )
            if run.returncode:
                problem = next(
                    (line for line in run.stdout.splitlines() if line.startswith("!")), ""
                )
                raise GibbsymError(f"{self.path} was written, but pdflatex failed on it: {problem}")
            return Path(shutil.copy(Path(folder, "report.pdf"), self._beside(".pdf")))
