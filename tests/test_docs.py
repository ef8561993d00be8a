"""Runs every example of the README, the manual and the docstrings."""

import doctest
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
import tex
from typer.testing import CliRunner

import gibbsym
from gibbsym.app.cli.main import app
from gibbsym.app.modelfile.model_file import ModelFile

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SCREENSHOTS = {"page.png"}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    """Each fenced block's language, the name of the file that it shows if any, and its text."""
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_session(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
    names.update(test.globs)


def run_commands(text):
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        program, *words = shlex.split(line, comments=True)
        assert program == "gibbsym"
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == ("# exits 1" in line), result.output
        matches = doctest.OutputChecker().check_output(shown or "...", result.stdout, FLAGS)
        assert matches, result.stdout


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples"))
    names = {}
    for language, name, text in blocks(page):
        assert not name or Path(name).read_text("utf-8") == text
        if language == "pycon":
            run_session(text, names)
        elif language == "console":
            run_commands(text)
        elif language == "python":
            subprocess.run([sys.executable, name], check=True, timeout=300)
        elif language == "toml":
            model = ModelFile(name)
            assert model.manifold or model.levels or model.thermodynamics
        elif language == "latex":
            assert not shutil.which("pdflatex") or not tex.overfull(Path(name).resolve())
        elif language == "math":  # as the example above it has printed
            assert page.read_text("utf-8").count(text) == 2
        else:
            assert name or language in ("sh", "text")
    for figure in set(re.findall(r"!\[.*\]\((\w+\.png)\)", page.read_text("utf-8"))) - SCREENSHOTS:
        assert Path(figure).exists(), "the page's own code must draw each of its figures"
        if os.environ.get("UPDATE_FIGURES"):
            shutil.copy(figure, page.parent)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_has_every_public_name_once():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "reference").glob("*.md"))
    assert sorted(re.findall(r"^::: gibbsym\.(\w+)$", text, re.M)) == gibbsym.__all__


def modules_with_examples():
    files = sorted(p for p in (ROOT / "gibbsym").rglob("*.py") if ">>>" in p.read_text("utf-8"))
    dotted = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in files)
    return [name.removesuffix(".__init__") for name in dotted]


@pytest.mark.parametrize("name", modules_with_examples())
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = {"gs": gibbsym, "np": np, "sp": sp}
    module = importlib.import_module(name)
    result = doctest.testmod(module, extraglobs=usual, optionflags=FLAGS)
    assert result.attempted and not result.failed
