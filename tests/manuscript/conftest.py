import pytest

import gibbsym as gs


@pytest.fixture
def check(tmp_path):
    """Write a manuscript and the files beside it, and return the findings."""

    def run(body, preamble="", files=None, style="article"):
        head = rf"\documentclass{{{style}}}\usepackage{{amsmath,amssymb}}"
        main = "\n".join([head, preamble, r"\begin{document}", body, r"\end{document}", ""])
        for name, text in {"main.tex": main, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return list(gs.check_manuscript(tmp_path / "main.tex").equations)

    return run


@pytest.fixture
def last(check):
    """Display each formula, and return the last finding."""

    def run(*formulas, preamble=""):
        return check(
            "\n".join(rf"\begin{{equation}} {f} \end{{equation}}" for f in formulas), preamble
        )[-1]

    return run
