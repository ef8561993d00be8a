"""A user's script, which `.ci/run` gives to mypy against the installed wheel.

Each `type: ignore` marks a mistake that mypy must find, since an unused one is an error.
"""

from typing import assert_type

import gibbsym as gs


def right_uses() -> None:
    manifold = gs.GibbsManifold(["Z"])
    sample = gs.Sample.from_counts([3, 5])
    assert_type(gs.verify(1, 1), gs.Verdict)
    assert_type(gs.latex(1), str)
    assert_type(gs.estimate(manifold, sample), gs.Posterior)
    assert_type(gs.compare({"z": manifold}, sample), gs.Comparison)
    assert_type(gs.read_sample("counts.csv"), gs.Sample)
    assert_type(gs.Manuscript("paper.tex", [])["eq:Z"], gs.Equation)


def mistakes() -> None:
    gs.verfy(1, nonsense=3)  # type: ignore[attr-defined]
    gs.verify(1, 1, nonsense=3)  # type: ignore[call-arg]
    gs.verify(1, 1).staus  # type: ignore[attr-defined]  # noqa: B018
    gs.latex(1, width="wide")  # type: ignore[arg-type]
    gs.plot.curvs()  # type: ignore[attr-defined]
