"""The commands of packages and the classes of journals, held against TeX itself."""

import re
import shutil
import string
import subprocess
import unicodedata
from pathlib import Path

import pytest
import tex

from gibbsym.manuscript.source.project import Project
from gibbsym.symbolic.latex.read.packages.library import PACKAGES

# Each use is followed by a group or a bracket wherever the command might wrongly take or leave it.
USES = {
    "physics": r"""
        \qty(a+b){c} \quantity[a]{c} \qty\big(a) \pqty{a}{b} \bqty*{a} \Bqty{a} \vqty{a} \abs*{a}{b}
        \absolutevalue\Big{a} \norm{a}{b} \order{x^2}{y} \eval{f}_a^b \evaluated{f}_a \comm{A}{B}{C}
        \commutator*{A}{B} \acomm{A}{B} \acommutator{A}{B} \anticommutator{A}{B} \pb{f}{g}
        \poissonbracket{f}{g} \mqty(a&b\\c&d){e} \matrixquantity[a&b] \smqty(a&b) \pmqty{a&b}
        \Pmqty{a&b} \bmqty{a&b} \vmqty{a&b\\c&d} \mdet{a&b\\c&d} \mqty(\imat{2}) \mqty(\zmat{2}{3})
        \mqty(\xmat*{a}{2}{3}) \mqty(\xmat{a}{2}{2}) \mqty(\dmat[0]{a,b,c}) \mqty(\admat[0]{a,b})
        \mqty(\pmat{2}) \vb{a}{b} \vb*{a} \va{a} \vu{a} a\vdot{b} a\cross{b} a\cp{b} \grad{f}
        \grad(f+g) \div{a} \curl{a} \laplacian{f} \tr{A}{b} \Tr(A) \rank{A} \sin[2](x){y}
        \cosh(x) \tanh[3](x) \ln[2](x) \log(x) \arctan(x) \sech[2](x) \exp(x) \det{A} \Pr(A)
        a\qq{so}b a\qc{b} a\qif{b} a\qfor{b} a\qand{b} \flatfrac{a}{b}{c} \bra{a}\ket{b} \bra*{a}
        \ket*{a}{b} \braket{a}{b}{c} \braket{a} \ip*{a}{b} \ketbra{a}{b} \dyad{a} \op{a}{b}
        \ev{A}{u}{v} \ev*{A} \ev**{A}{u} \expval{A} \mel{a}{A}{b}{c} \mel**{a}{A}{b} \vev{A}
        \dv{f}{x}{y} \dv{x}(f) \dv[n]{f}{x} \dv[2]{x}f \dv*{f}{x} \dv{f}{x}(y) \pdv{f}{x}{y}{z}
        \pdv[3]{f}{x} \pdv{x}f \fdv{F}{g} \dd{x}{y} \dd[3]{x} \dd(x) \var{F} \variation[2]{F}
        \dv{t}\log(Z)
    """,
    "braket": r"\bra{a}{b} \ket{a}{b} \braket{a|b}{c} \Braket{a|A|b} \Bra{a} \Ket{a} \set{a}{b}",
    "derivative": r"""
        \odv{f}{x}{y} \odv*{f}{x} \odv[order=n]{f}{x} \odv{f}/{x} \odv{f}{x}_{a}^{b}
        \pdv{f}{x,y} \pdv*[order={2,1}]{f}{x,y} \pdv{S}{T}_{V} \fdv{F}{g} \mdv{f}{t} \adv{f}{x}
        \odif{x,y} \odif[order=3]{x} \pdif{x} \fdif{F} \adif{x} \jdv{f,g}{x,y}
    """,
    "diffcoeff": r"""
        \diff{f}{x}{y} \diff{R}r \diff*{f}{x} \diff[n]{f}{x} \diff[2]fx \diffp{f}{x,y}
        \diffp[2,1]{f}{x,y} \diffp{S}{T}[V] \difs{f}{x} \difcp{f}{x} \dl{x} \jacob{f,g}{x,y}
    """,
    "commath": r"""
        \od{f}{x}{y} \od[2]{f}{x} \pd[n]{f}{x} \md{f}{5}{x}{2}{y}{3} \del{a}{b} \del[2]{a} \sbr{a}
        \cbr{a} \abs{a} \norm{a} \eval{f}_{a}
    """,
    "siunitx": r"""
        \num{1.5e3}{x} \num{-1.2e-3} \num{e3} \num{1,5} \num{1.2d3} \num{2.002(3)} \SI{25}{meV}{x}
        \qty{3}{m} \si{kg}{x} \unit{K} \ang{30}
    """,
}
SIGNIFICANT = string.ascii_letters + string.digits + "∂δ"
JOURNALS = ["revtex4-2", "revtex4-1", "elsarticle", "iopart", "quantumarticle", "svjour3", "llncs"]
PAPER = r"""
\section{A spin} Let \begin{equation} Z = 2 \cosh(\beta h) . \end{equation} Then
\begin{align} U &= -\frac{\partial \ln Z}{\partial \beta} = -h \tanh(\beta h), \\
  \frac{\partial U}{\partial \beta} &= -\frac{h^2}{\cosh(\beta h)} . \end{align}
\[ \exp(x) \exp(y) = \exp(x + y) \] \begin{eqnarray} \vec{a} \cdot \vec{b} &=& 0 \end{eqnarray}
"""


def installed(name):
    if not shutil.which("kpsewhich"):
        pytest.skip("TeX is not installed")
    path = subprocess.run(["kpsewhich", name], capture_output=True, text=True).stdout.strip()
    return Path(path) if path else pytest.skip(f"{name} is not installed")


def document(path, preamble, formulas):
    """Write one formula to a page."""
    pages = "\\newpage\n".join(rf"\[ {formula} \]" for formula in formulas)
    head = rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}{preamble}\pagestyle{{empty}}"
    path.write_text(rf"{head}\begin{{document}}{pages}\end{{document}}")
    return path


def printed(path):
    """Return the letters and digits on each page, in whatever order and font."""
    tex.overfull(path)
    text = subprocess.check_output(["pdftotext", path.with_suffix(".pdf"), "-"], text=True)
    pages = unicodedata.normalize("NFKD", text).split("\f")[:-1]
    return [sorted(x for x in page if x in SIGNIFICANT) for page in pages]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
@pytest.mark.parametrize("package", USES)
def test_an_expansion_prints_what_the_package_prints(package, tmp_path):
    installed(f"{package}.sty")
    if package in ("derivative", "diffcoeff"):
        installed("mleftright.sty")
    uses = USES[package].split()
    original = document(tmp_path / "original.tex", rf"\usepackage{{{package}}}", uses)
    expansions = [[token.text for token in math.tokens] for math in Project(original).maths]
    left = {text for texts in expansions for text in texts} & PACKAGES[package].keys()
    assert all(re.fullmatch(r"\\(unit|sin|cosh|tanh|ln|log|arctan|exp|det|Pr)", x) for x in left)
    plain = ["".join(x + " " * (x[0] == "\\") for x in texts) for texts in expansions]
    ours = document(tmp_path / "ours.tex", r"\newcommand\unit[1]{#1}", plain)
    assert dict(zip(uses, printed(ours), strict=True)) == dict(
        zip(uses, printed(original), strict=True)
    )


@pytest.mark.parametrize("name", [None, "house"], ids=["as it is", "renamed"])
@pytest.mark.parametrize("journal", JOURNALS)
def test_a_class_beside_the_paper_changes_no_finding(check, journal, name):
    source = installed(f"{journal}.cls").read_text("latin-1")
    alone = check(PAPER)
    assert [f.status for f in alone] == ["given", "proved", "suspect", "proved", "given"]
    assert check(PAPER, files={f"{name or journal}.cls": source}, style=name or journal) == alone
