"""Write a LaTeX report to disk: the text, its macros, its figures and, with pdflatex, a PDF.

Each file carries a mark that shows that gibbsym wrote it. A file without that mark is never
overwritten.
"""

import os
import re
import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from gibbsym.errors import GibbsymError
from gibbsym.symbolic.latex.names import text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEX_SECONDS = 120  # the report on the whole paper takes about two
_TEX_MARK = "% Written by gibbsym, which overwrites this file."
_PDFLATEX = ("pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error")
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


class Document:
    """A LaTeX report, which collects text, macros and figures until `write` saves its files.

    The constructor raises an error if the report would overwrite a file that is not such a report.
    """

    def __init__(self, path: Path, title: str) -> None:
        stem = re.sub(r"\.(tex|pdf)$", "", path.name)
        if not stem:
            raise GibbsymError("a report needs a name, such as report.tex")
        if not path.parent.is_dir():
            raise GibbsymError(f"there is no folder {path.parent}")
        self.path = path.with_name(f"{stem}.tex")
        self.macro_path = path.with_name(f"{stem}-macros.tex")
        self._pdf_path = path.with_name(f"{stem}.pdf")
        self._title = title
        self._parts: list[str] = []
        self._macros: dict[str, str] = {}
        self._figures: dict[Path, Figure] = {}
        self._require_own_files()

    def add(self, paragraph: str) -> None:
        """Append a paragraph of LaTeX to the report."""
        self._parts.append(paragraph)

    def section(self, title: str) -> None:
        """Start a section. Its title is plain text."""
        self.add(rf"\section*{{{text(title)}}}")

    def macro(self, key: str, math: str) -> None:
        r"""Define `\gibbsym{key}` as `math` in the macro file. Repeated keys get /2, /3, …."""
        key = re.sub(r"[^A-Za-z0-9._:+-]", "-", key)
        taken = sum(name.partition("/")[0] == key for name in self._macros)
        self._macros[f"{key}/{taken + 1}" if taken else key] = math

    def figure(self, figure: "Figure", caption: str) -> None:
        """Add a figure, with a caption in LaTeX."""
        number = len(self._figures) + 1
        stem = re.sub(r"[^A-Za-z0-9_-]", "-", self.path.stem)  # TeX must be able to name the file
        path = self.path.with_name(f"{stem}-figure{number}.pdf")
        self._figures[path] = figure
        self.add(self._placed(path, caption))

    def _placed(self, path: Path, caption: str) -> str:
        """Return LaTeX that includes a figure in place, as a float could land in a formula."""
        return (
            "\\begin{center}\\begin{minipage}{0.8\\linewidth}\n"
            f"\\includegraphics[width=\\linewidth]{{{path.name}}}\\par\n"
            f"\\small Figure {len(self._figures)}: {caption}\n\\end{{minipage}}\\end{{center}}"
        )

    def write(self) -> list[Path]:
        """Write the report's files and return their paths.

        If any would overwrite a file that gibbsym did not write, none is written.
        """
        self._require_own_files()
        self.path.write_text(self._source(), encoding="utf-8")
        for path, figure in self._figures.items():
            figure.savefig(path, metadata={"Creator": self._pdf_mark(path)})
        self._write_companions()
        return self._paths()

    def _write_companions(self) -> None:
        definitions = "".join(
            rf"\expandafter\def\csname gibbsym@{key}\endcsname{{{math}}}" + "%\n"
            for key, math in self._macros.items()
        )
        self.macro_path.write_text(_TEX_MARK + _MACRO + definitions, encoding="utf-8")
        if shutil.which("pdflatex"):
            self._compile()

    def _paths(self) -> list[Path]:
        paths = [self.path, self.macro_path, *self._figures]
        return [*paths, self._pdf_path] if shutil.which("pdflatex") else paths

    def _pdf_mark(self, path: Path) -> str:
        """Return the mark in a PDF's metadata by which we recognise it as ours to overwrite.

        It depends on the file names, since a user's PDF that includes ours holds our mark too.
        """
        names = os.fsencode(f"{self.path.name}/{path.name}")
        return f"gibbsym {zlib.crc32(names):08x}"

    def _is_own(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if path.suffix == ".tex":
            return path.read_bytes().startswith(_TEX_MARK.encode())
        return f"({self._pdf_mark(path)})".encode() in path.read_bytes()

    def _require_own_files(self) -> None:
        for path in self._paths():
            if os.path.lexists(path) and not self._is_own(path):
                raise GibbsymError(
                    f"{path} exists and is not a gibbsym report of this name; "
                    "move it, or choose another name"
                )

    def _source(self) -> str:
        lines = [
            _TEX_MARK + _PREAMBLE,
            rf"\ifdefined\pdfinfo\pdfinfo{{/Creator ({self._pdf_mark(self._pdf_path)})}}\fi",
            r"\begin{document}",
            rf"\begin{{center}}\LARGE {text(self._title)}\end{{center}}",
            *filter(None, self._parts),
            r"\end{document}",
        ]
        return "\n\n".join(lines) + "\n"

    def _compile(self) -> None:
        """Compile the PDF in a temporary folder, so that no .aux or .log of the user's is lost."""
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(self.path, Path(folder, "report.tex"))
            for path in self._figures:
                shutil.copy(path, folder)
            self._run_tex(folder)
            if any(r"\ref{" in part for part in self._parts):  # the first run found the numbers
                self._run_tex(folder)
            shutil.copy(Path(folder, "report.pdf"), self._pdf_path)

    def _run_tex(self, folder: str) -> None:
        try:
            run = subprocess.run(
                [*_PDFLATEX, "report.tex"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TEX_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise GibbsymError(
                f"{self.path} was written, but pdflatex was stopped after {TEX_SECONDS} s; "
                "run it yourself"
            ) from None
        if run.returncode:
            problem = next((line for line in run.stdout.splitlines() if line[:1] == "!"), "")
            raise GibbsymError(f"{self.path} was written, but pdflatex failed on it: {problem}")


class Body(Document):
    r"""A report without a preamble, as a section to \input into a paper. It needs only amsmath."""

    def _placed(self, path: Path, caption: str) -> str:
        return (
            "\\begin{figure}[htbp]\n"
            f"\\includegraphics[width=\\linewidth]{{{path.name}}}\n"
            f"\\caption{{{caption}}}\n\\end{{figure}}"
        )

    def _write_companions(self) -> None:
        """Write no macro file and no PDF, since only a full report has those."""

    def _paths(self) -> list[Path]:
        return [self.path, *self._figures]

    def _source(self) -> str:
        # Within the group, a narrow line may be loose, so that none is overfull.
        opening = rf"\section{{{text(self._title)}}}" + "\n" + r"\begingroup\sloppy"
        return "\n\n".join([_TEX_MARK, opening, *self._parts, r"\endgroup"]) + "\n"
