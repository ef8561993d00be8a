"""Infinite classical chains, against published formulas and long rings; and large model files."""

import json

import numpy as np
import pytest
import sympy as sp
from magnets import published
from typer.testing import CliRunner

import gibbsym as gs
from gibbsym.app.cli.main import app

K, h = sp.symbols("K h")
beta = sp.Symbol("beta", positive=True)


def test_correlations_of_the_ising_chain():
    s, r = gs.lattice(gs.variables(s=[1, -1]), 1), sp.Symbol("r", integer=True, nonnegative=True)
    t = gs.thermodynamics(-K * s[0] * s[1] - h * s[0], beta)
    own, expected = t.correlation(s[0], s[0], r), published("L8", K=K, h=h, r=r)
    for point in ({K: 0.7, h: 0.3, beta: 1}, {K: -0.4, h: 1.1, beta: 1}):
        values = [float(expected.subs(point | {r: n})) for n in range(4)]
        assert [float(own.subs(point | {r: n})) for n in range(4)] == pytest.approx(values)
        at = t.at(point)
        assert at.correlation_length == pytest.approx(-1 / np.log(abs(values[1] / values[0])))
        assert at.expect(s[-1] * s[2]) - at.expect(s[0]) ** 2 == pytest.approx(values[3])


def test_the_potts_model_with_ten_states():
    N, (left, right) = (
        sp.Symbol("N", integer=True, positive=True),
        gs.variables(a=range(10), b=range(10)),
    )
    own = gs.chain([-left.equals(right)], N, [K]).partition_function
    assert gs.verify(own, published("L9", K=K, N=N, q=10)).status == "proved"
    s = gs.lattice(gs.variables(s=range(10)), 1)
    t = gs.thermodynamics(-s[0].equals(s[1]), beta)
    assert gs.verify(t.log_partition, sp.log(sp.exp(beta) + 9)).status == "proved"
    assert t.at({beta: 1}).correlation_length == pytest.approx(1 / np.log((np.e + 9) / (np.e - 1)))


CHAINS = {
    "cubic": (3, 9, lambda a, b, c: K * (a - 1) * (b - 1) + h * a),
    "next neighbours": (2, 16, lambda a, b, c: K * a * b + h * a * c + a * b * c),
    "chiral": (4, 8, lambda a, b, c: K * a.equals(1) * b + h * b * b * a / 9),
    "potts in a field": (9, 5, lambda a, b, c: K * a.equals(b) / 4 + h * a.equals(2)),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_agrees_with_a_ring_that_is_longer_than_its_correlations(name):
    states, length, terms = CHAINS[name]
    L = gs.lattice(gs.variables(s=range(states)), 1)
    s = gs.variables(**{f"s{i}": range(states) for i in range(length)})
    ring = sum(terms(s[i - 2], s[i - 1], s[i]) for i in range(length))
    t, point = gs.thermodynamics(terms(L[0], L[1], L[2]), beta), {K: -0.5, h: 0.4, beta: 0.3}
    ours, theirs = t.at(point), gs.thermodynamics(ring, beta).at(point)
    for read in (lambda x: x.log_partition, lambda x: x.entropy, lambda x: x.susceptibility(h)):
        assert read(ours) == pytest.approx(read(theirs) / length, rel=1e-5)
    assert ours.expect(L[0] * L[1]) == pytest.approx(theirs.expect(s[0] * s[1]), rel=1e-5)
    assert 0 < ours.correlation_length < length / 9
    if name in ("cubic", "potts in a field"):
        assert float(t.log_partition.subs(point)) == pytest.approx(ours.log_partition)


def test_a_chain_that_is_too_cold_for_floats_is_refused():
    L = gs.lattice(gs.variables(s=[1, -1]), 1)
    t = gs.thermodynamics(-L[0] * L[1] - L[0] * L[2] / 3 - L[0] * L[3] / 7, beta)
    with pytest.raises(gs.PrecisionError, match="raise the temperature"):
        _ = t.at({beta: 30}).energy


def derive(tmp_path, system, thermodynamics, *options):
    path = tmp_path / "model.toml"
    path.write_text(f"system = {{ {system} }}\n[thermodynamics]\n{thermodynamics}", "utf-8")
    return CliRunner().invoke(app, ["derive", str(path), *options], catch_exceptions=False)


FILES = [
    ("bosons = { modes = 1 }", 'hamiltonian = "a[0].n"', "energy", 1 / (np.e - 1)),
    (
        "fermions = 2",
        'hamiltonian = "c[0].n"\nsector = { "c[0].n + c[1].n" = 1 }',
        "energy",
        1 / (np.e + 1),
    ),
    (
        "qubits = 1, lattice = 1",
        'hamiltonian = "L[0].z * L[1].z"',
        "correlation_length",
        -1 / np.log(np.tanh(1)),
    ),
    (
        "qubits = 2, lattice = 3",
        'hamiltonian = "L[0, 0, 0][0].x * L[0, 1, 0][1].z"\norder = 3',
        "energy",
        -1,
    ),
    (
        "qubits = 1, lattice = 1",
        'hamiltonian = "L[0].x * L[1].x"\n[probes]\nfar = "L[0].x * L[2].x"',
        "expect_far",
        np.tanh(1) ** 2,
    ),
]


@pytest.mark.parametrize(("system", "table", "key", "expected"), FILES)
def test_model_files(system, table, key, expected, tmp_path):
    result = derive(tmp_path, system, table, "--show", key, "--at", "beta=1")
    assert float(result.stdout.split("=")[-1]) == pytest.approx(expected)


def test_levels_in_a_model_file(tmp_path):
    table = 'hamiltonian = "4 * S[0].dot(S[1])"'
    result = derive(tmp_path, 'spins = ["1/2", "1/2"]', table, "--show", "levels", "--json")
    assert "[[-3, 1, 0], [1, 3, 1]]" in json.dumps(json.loads(result.stdout)).replace('"', "")
    lines = derive(
        tmp_path, 'spins = ["1/2", "1/2"]', table, "--show", "levels"
    ).stdout.splitlines()
    rows = [line.split() for line in lines if len(line.split()) == 3]
    assert rows[-3:] == [["energy", "degeneracy", "spin"], ["-3", "1", "0"], ["1", "3", "1"]]


@pytest.mark.parametrize(
    ("system", "table", "remedy"),
    [
        ("lattice = 1", 'hamiltonian = "Z"', "cell"),
        ('spins = "1/2", lattice = 2', 'hamiltonian = "L[0, 0].dot(L[0, 1])"', "order"),
        ('spins = "1/2", lattice = 2', 'hamiltonian = "L[0].z"', "coordinates"),
        ("qubits = 1", 'log_partition = "1"\norder = 3', "hamiltonian"),
    ],
)
def test_bad_model_files(system, table, remedy, tmp_path):
    result = derive(tmp_path, system, table)
    assert result.exit_code == 2 and remedy in result.output


def test_an_eigenvalue_that_comes_in_two_forms_counts_once():
    J, T = sp.symbols("J T", positive=True)
    marked = gs.lattice(gs.variables(s=list(range(9))), 1)[0].equals(0)
    variance = gs.thermodynamics(J * marked, 1 / T).correlation(marked, marked, 0)
    share = 1 / (1 + 8 * np.exp(0.5))
    assert gs.lambdify([J, T], variance)(1, 2) == pytest.approx(share * (1 - share))
