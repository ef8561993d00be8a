"""Gaussian states, the Fisher information of a part, and exponentials of operators."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import gibbsym as gs
from gibbsym import information

g, T, u = sp.symbols("g T u", positive=True)
a, b = gs.bosons(2)
PAIR = gs.thermodynamics(a.n + b.n + g * (a + a.dag) * (b + b.dag), 1 / T, domain={g: (0, "1/2")})
UPPER, LOWER = sp.sqrt(1 + 2 * g), sp.sqrt(1 - 2 * g)
WARM_UPPER, WARM_LOWER = (sp.coth(w / (2 * T)) for w in (UPPER, LOWER))


def test_the_negativity_of_two_oscillators():
    found = sp.log(1 + 2 * information.negativity(PAIR.state, [0]))
    assert gs.lambdify([g, T], found)(0.3, 0.2) == pytest.approx(0.30242729738, abs=1e-11)
    numbers = information.negativity(PAIR.at({g: 0.3, T: [0.2, 5]}).state, [0])
    assert_allclose(np.log1p(2 * numbers), [0.30242729738, 0], atol=1e-11)


def test_one_mode_of_two():
    xx = (WARM_UPPER / UPPER + WARM_LOWER / LOWER) / 2
    pp = (WARM_UPPER * UPPER + WARM_LOWER * LOWER) / 2
    assert gs.verify(
        information.reduced(PAIR.state, [0]).covariance, sp.diag(xx, pp), {g: (0, "1/2")}
    )
    nu = sp.sqrt(xx * pp)
    entropy = (nu + 1) / 2 * sp.log((nu + 1) / 2) - (nu - 1) / 2 * sp.log((nu - 1) / 2)
    squeezing = sp.log(xx / pp).diff(g) ** 2 * nu**2 / (4 * (nu**2 + 1))
    found = [information.entropy(PAIR.state, [0]), information.fisher(PAIR.state, g, [0])]
    expected = [entropy, nu.diff(g) ** 2 / (nu**2 - 1) + squeezing]
    assert_allclose(*(gs.lambdify([g, T], x)(0.3, [0.2, 3]) for x in (found, expected)), rtol=1e-9)


def test_the_information_about_the_coupling_is_that_of_the_normal_modes():
    def of_mode(w, coth):
        return (coth**2 - 1) / (2 * T * w) ** 2 + coth**2 / (w**4 * (coth**2 + 1))

    expected = of_mode(UPPER, WARM_UPPER) + of_mode(LOWER, WARM_LOWER)
    assert gs.verify(PAIR.fisher(g), expected, {g: (0, "1/2")})
    assert gs.verify(PAIR.fisher([g, T])[1, 1], PAIR.fisher(T), {g: (0, "1/2")})


def test_a_cold_state_keeps_its_entropy():
    values = PAIR.at({g: 0.3, T: [0.002, 0.02, 2]})
    assert_allclose(information.entropy(values.state), values.entropy, rtol=1e-8)


def test_a_block_of_a_long_chain():
    modes = gs.bosons(40)
    x = [m + m.dag for m in modes]
    chain = sum(m.n for m in modes) + sum(x[i] * x[i + 1] for i in range(39)) / 5
    state = gs.thermodynamics(chain, 1 / T).at({T: 0.01}).state
    left, right = (information.entropy(state, sites) for sites in (range(10), range(10, 40)))
    assert left > 0.01 and left == pytest.approx(right, abs=1e-8)  # the whole is pure


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: information.concurrence(s), "negativity"),
        (lambda s: information.trace_distance(s, s), "fidelity"),
        (lambda s: information.fidelity(s, sp.eye(2) / 2), "as many modes"),
        (lambda s: information.fisher(s, u), "the parameter is one of"),
        (lambda s: gs.relative_entropy(s, s), "cutoff"),
        (lambda s: information.fidelity(s, PAIR.at({g: 0.1, T: 1}).state), "with symbols"),
        (lambda s: gs.exp(a.n), "cutoff"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(gs.GibbsymError, match=words):
        call(PAIR.state)


def test_in_a_model_file(cli, tmp_path):
    (tmp_path / "pair.toml").write_text(
        'system.bosons = { modes = 2 }\nsymbols = { g = [0, "1/2"], T = "positive" }\n'
        '[thermodynamics]\nbeta = "1/T"\n'
        'hamiltonian = "a[0].n + a[1].n + g * (a[0] + a[0].dag) * (a[1] + a[1].dag)"\n'
        '[information]\nE = "log(1 + 2 * negativity([0]))"\n'
    )
    output = cli("derive", "pair.toml", "--show", "E,fisher_g", "--at", "g=0.3,T=0.2").output
    assert "E = 0.30242729738" in output
    assert float(output.partition("fisher_g =")[2]) == pytest.approx(6.4978084, abs=1e-7)


def test_the_fisher_information_of_a_matrix():
    r, phase = sp.symbols("r phi")
    rho = sp.Matrix([[1, r * sp.exp(-sp.I * phase)], [r * sp.exp(sp.I * phase), 1]]) / 2
    assert information.fisher(rho, phase, domain={r: (0, 1)}) == r**2
    assert gs.verify(
        information.fisher(rho, phase, None, "kubo-mori", domain={r: (0, 1)}),
        r * sp.atanh(r),
        {r: (0, 1)},
    )
    pure = rho.subs(r, 1)
    assert [information.fisher(pure, phase, kind=k) for k in ("sld", "kubo-mori")] == [1, sp.oo]


def test_the_fisher_information_of_one_spin_of_two():
    first, second = gs.spins("1/2", "1/2")
    dimer = gs.thermodynamics(first.dot(second) + g * (first.z + second.z), 1 / T)
    polarisation = 2 * dimer.expect(first.z)
    expected = polarisation.diff(g) ** 2 / (1 - polarisation**2)
    assert gs.verify(information.fisher(dimer.state, g, [0]), expected)


def test_the_work_of_a_quench():
    (s,) = gs.qubits(1)
    before, after = s.z / 2, (s.z + s.x) / 2
    rho = gs.exp(-before) / gs.trace(gs.exp(-before))
    characteristic = gs.trace(gs.exp(sp.I * u * after) * gs.exp(-sp.I * u * before) * rho)
    assert gs.verify(characteristic.subs(u, sp.I), sp.cosh(1 / sp.sqrt(2)) / sp.cosh(sp.S.Half))
    assert gs.verify(-characteristic.diff(u, 2).subs(u, 0), sp.Rational(1, 4))


def test_exponentials_of_other_kinds(cli, tmp_path):
    (s,) = gs.spins(1)
    assert gs.exp(u * s.plus) == 1 + u * s.plus + (u * s.plus) ** 2 / 2
    with pytest.raises(gs.NoClosedFormError, match="neither commutes"):
        gs.exp(s.plus + s.z)
    (tmp_path / "turn.toml").write_text(
        'system.qubits = 1\nsymbols = { t = "real" }\n'
        '[formulas]\nsignal = "trace(exp(I * t * X[0]) * Z[0] * exp(-I * t * X[0]) * Z[0]) / 2"\n'
    )
    t = sp.Symbol("t")
    found = cli("derive", "turn.toml").output.rpartition("=")[2]
    assert gs.verify(sp.sympify(found), sp.cos(2 * t))
