"""`derive --at` takes the numbers of a large system from floats, unless many digits are wanted."""

import json

import numpy as np
import pytest

BONDS = 7
MODEL = f"""
system.qubits = {BONDS + 1}
symbols = {{ T = "positive" }}
[thermodynamics]
beta = "1/T"
hamiltonian = "sum(X[i] * X[i + 1] for i in range({BONDS}))"
"""


@pytest.mark.parametrize(("digits", "error"), [(15, 1e-8), (20, 1e-14)])
def test_independent_bonds(cli, tmp_path, digits, error):
    (tmp_path / "chain.toml").write_text(MODEL)
    options = ["--at", "T=2", "--show", "energy", "--digits", digits, "--json"]
    energy = json.loads(cli("derive", "chain.toml", *options).stdout)["energy"]
    assert float(energy) == pytest.approx(-BONDS * np.tanh(0.5), abs=error)
