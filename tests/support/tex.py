"""Running pdflatex in tests."""

import shutil
import subprocess

import pytest

needed = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def overfull(path):
    """Compile a file, and return TeX's complaints about lines that are too long."""
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    run = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    return [line for line in run.stdout.splitlines() if line.startswith("Overfull")]
