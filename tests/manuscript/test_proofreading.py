"""Dimensions, indices and brackets, which are checked with no derivation."""

from pathlib import Path

import pytest

import gibbsym as gs

MOTION = r"\[ x = x_0 + v t \] \[ v = v_0 + a t \] \[ r = a t^2 / 2 \] \[ d = v^2 / a \] "


@pytest.mark.parametrize(
    ("text", "right", "wrong", "reason"),
    [
        (MOTION + r"\[ y = v_0 t + SLIP \]", "a t^2", "a t^3", "differ by the dimension of"),
        (
            r"\[ w = e^{-\hbar \omega / SLIP} \]",
            "(k_B T)",
            "k_B",
            "the exponent of $\\mathrm{e}^{-\\hbar \\omega/k_{B}}$ has the dimension of",
        ),
        (r"\[ v^2 = \frac{2 G M}{SLIP} \]", "r", "r^2", "differ by the dimension of"),
        (r"\[ S = -\sum_i p_i \ln p_SLIP \]", "i", "j", "nothing binds the index $j$"),
        (r"\[ M = \int_0^{SLIP} \rho(r') \, dr' \]", "r", "r'", "both the variable of an"),
        (r"\[ A = \int_0^1 \int_0^2 f(x, y) \, dx \, dSLIP \]", "y", "x", "over $x$ twice"),
        (r"\[ y = (a + b SLIP^2 + c \]", ")", "", "a bracket is not closed"),
    ],
)
def test_a_flaw_is_named_and_the_right_statement_has_none(check, text, right, wrong, reason):
    assert "suspect" not in [x.status for x in check(text.replace("SLIP", right))]
    found = check(text.replace("SLIP", wrong))[-1]
    assert found.status == "suspect"
    assert reason in found.reason


@pytest.mark.parametrize(
    "text",
    [
        r"\[ y = v_0 t + a t \]",  # nothing nearby says what the letters are
        MOTION + r"\[ y = 2.5 t + v_0 t \]",  # a decimal may hide a unit
        MOTION + r"\[ v^2 = 2 a(x - x_0) \]",
        r"\[ x \in [0, 1) \]",
        r"\[ y_j = \sum_i A_{ij} x_i \]",
    ],
)
def test_what_may_be_meant_is_no_flaw(check, text):
    assert "suspect" not in [x.status for x in check(text)]


@pytest.mark.parametrize(
    "name",
    ["magnet", "dimer", "entangled", "ideal_gas", "qubit", "curie_weiss", "van_der_waals", "kerr"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("quartic", "chain", "bell")],
)
def test_a_derived_appendix_is_held_against_its_model(cli, name):
    model = Path(__file__).parents[2] / "docs" / "examples" / f"{name}.toml"
    assert cli("derive", model, "--appendix", "own.tex").exit_code == 0
    found = gs.check_manuscript("own.tex", model)
    definitions = ("H", "observables", "exponent", "sum", "chart")
    results = [x for x in found if x.label and x.label.rpartition(":")[2] not in definitions]
    assert len(results) >= 4
    assert {x.status for x in results} <= {"proved", "supported"}
    assert {x.status for x in found} <= {"proved", "supported", "given"}
    text = Path("own.tex").read_text("utf-8")
    first = r"\ln Z &= " if r"\ln Z &= " in text else "g_{1} &= "
    Path("own.tex").write_text(text.replace(first, first + "2 "), "utf-8")
    label = "eq:own:" + ("log_partition" if "Z" in first else "expectations")
    assert gs.check_manuscript("own.tex", model, only=label).suspects[0].label == label
