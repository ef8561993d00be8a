"""Blocks by symmetry, against whole matrices."""

import itertools
import pickle

import magnets
import numpy as np
import pytest
import sympy as sp
from magnets import assert_as_brute_force, brute_force

import gibbsym as gs
from gibbsym.gibbs.numeric.large.symmetric import Symmetric
from gibbsym.gibbs.numeric.mixture import Held, SectorMixture
from gibbsym.gibbs.numeric.runner import Runner
from gibbsym.gibbs.structure import symmetry


def around(sites, term):
    n = len(sites)
    return sum(term(*(sites[(i + d) % n] for d in range(3))) for i in range(n))


def models():
    S, q, c = gs.spins(*["1/2"] * 8), gs.qubits(9), gs.fermions(8)
    exchange, sz = magnets.ring(8)
    yield "ring", [exchange, sz]
    yield "odd ring without a field", [magnets.ring(9)[0]]
    yield "xxz", list(magnets.ring(8, delta=0.3))
    yield "spin 3/2", list(magnets.ring(4, "3/2"))
    yield (
        "mixed spins",
        list(magnets.exchange([1, "1/2"] * 3 + ["1/2"], [(1, i, 6) for i in range(6)])),
    )
    yield "two exchanges", [exchange, around(S, lambda a, _, b: a.dot(b)), sz]
    yield "chirality", [exchange + around(S, lambda a, b, d: a.dot(b.cross(d))) / 2, sz]
    yield "twisted", [exchange + 0.4 * around(S, lambda a, b, _: a.cross(b).z), sz]
    yield "transverse field", [exchange, sum(s.x for s in S)]
    yield "staggered field", [exchange, sum((-1) ** i * s.z for i, s in enumerate(S))]
    yield (
        "xyz",
        [around(q, lambda a, b, d: a.x * b.x + 0.3 * a.y * b.y - a.z * d.z), sum(s.z for s in q)],
    )
    yield "no charge", [around(S, lambda a, b, _: a.z * b.z + a.x + a.y * b.x), sz]
    even, odd = sum(S[0::2]), sum(S[1::2])
    yield "commuting", [even.dot(odd), even.dot(even), sz]
    yield "hubbard", list(magnets.hubbard(4))
    yield "flux", list(magnets.hubbard(4, phase=(3 + 4 * sp.I) / 5))
    pairs = around(c, lambda a, b, _: a.dag * b + sp.I * a * b / 3 + a.n * b.n)
    yield "pairing", [pairs + pairs.dag, sum(a.n for a in c)]
    hops = sum(a.dag * b + a.n * b.n for a, b in itertools.permutations(c, 2))
    yield "complete graph", [hops, sum(a.n for a in c)]
    b = gs.bosons(4, cutoff=3)
    hops = around(b, lambda a, d, _: a.dag * d + a.n * a.n / 4)
    yield "bosons", [hops + hops.dag, sum(a.n for a in b)]
    ones = gs.spins(1, 1, 1, 1, 1, "1/2")
    yield "anisotropy", [around(ones[:5], lambda a, b, _: a.dot(b) ** 2 + a.x**2 + a.dot(ones[5]))]


MODELS = dict(models())


@pytest.mark.parametrize("name", MODELS)
def test_blocks_agree_with_the_whole_matrix(name):
    assert isinstance(gs.GibbsManifold(MODELS[name]).model.family.whole, SectorMixture)
    assert_as_brute_force(MODELS[name])


@pytest.mark.parametrize("seed", [0, 1, 3, 6])
def test_random_models_agree_with_the_whole_matrix(seed):
    """Random terms are summed over a random cyclic group, which is trivial for the last seeds."""
    rng = np.random.default_rng(seed)
    sites = gs.fermions(8) if seed % 2 else gs.qubits(8)
    shift, total = rng.permutation(8) if seed < 6 else np.arange(8), 0
    for _ in range(6):
        chosen, factor = (
            rng.choice(8, 3, replace=False),
            int(rng.integers(1, 4)) * sp.I ** int(rng.integers(4)),
        )
        places, letters = chosen, rng.choice(["z", "plus", "minus"], 2)
        while True:
            a, b, c = (sites[int(i)] for i in places)
            if seed % 2:
                total += factor * a.dag * b * (1 + c.n)
            else:
                total += factor * getattr(a, letters[0]) * getattr(b, letters[1]) + a.dot(c)
            if ((places := shift[places]) == chosen).all():
                break
    assert_as_brute_force([(total + total.dag) / 10, sites[0].n if seed % 2 else sites[0].z], seed)


def test_a_symmetry_that_is_broken_by_a_trifle_is_not_used():
    S, (exchange, sz) = gs.spins(*["1/2"] * 8), magnets.ring(8)
    assert len(symmetry.permutations([exchange])) == 16
    assert len(symmetry.permutations([exchange + 1e-12 * S[0].dot(S[1])])) == 2
    assert symmetry.is_isotropic([exchange]) and symmetry.has_flip([exchange])
    assert not symmetry.is_isotropic([exchange + 1e-12 * S[0].z * S[1].z])
    assert not symmetry.has_flip([exchange + 1e-12 * S[0].z])
    assert not symmetry.is_charge(sz, [exchange + 1e-12 * S[0].x])
    assert Symmetric([exchange + 1e-12 * S[0].x], Runner()).sector_count == 1
    # The ferromagnet's nine ground states split, and at this β they show it.
    magnet, m = gs.GibbsManifold([1e-12 * sz - exchange, sz]), np.arange(-4, 5)
    with pytest.raises(gs.PrecisionError, match="too cold"):
        _ = magnet.at([1e12, 0]).expectations
    found = float(magnet.at([10**12, 0], digits=12).expectations[1])
    assert found == pytest.approx(m @ np.exp(-m) / np.exp(-m).sum(), rel=1e-10)


def test_commute_agrees_with_matrices():
    S = gs.spins(1, "1/2", "3/2")
    total, bonds = sum(S), S[0].dot(S[1]) + S[1].dot(S[2]) ** 2
    some = [bonds, total.z, total.x, total.dot(total), S[0].z ** 2, S[0].dot(S[2]), S[2].y + 1]
    some += [total.z**2, S[0].z * S[1].x, S[0].x ** 2 * S[1].x]
    for a, b in itertools.combinations(some, 2):
        x, y = a.numpy(), b.numpy()
        assert symmetry.commute(a, b) == np.allclose(x @ y, y @ x)


def test_a_reference_state_takes_part():
    exchange, sz = magnets.ring(8)
    anisotropy = magnets.ring(8, delta=2)[0]
    reference = gs.GibbsManifold([anisotropy]).state([sp.Rational(1, 2)])
    manifold = gs.GibbsManifold([exchange, sz], reference)
    assert isinstance(manifold.model.family.whole, Held)
    lam, state = np.array([0.7, -0.4]), manifold.at([0.7, -0.4])
    base = -anisotropy.numpy() / 2
    log_z, means, correlation, _ = brute_force([exchange, sz], lam, base)
    log_z += brute_force([anisotropy], np.array([0.5]))[1][0] / 2
    assert np.allclose([state.log_partition, state.entropy], [log_z, log_z + lam @ means])
    assert np.allclose(state.expectations, means) and np.allclose(state.correlation, correlation)


@pytest.mark.parametrize("observables", [magnets.ring(14), MODELS["two exchanges"]])
def test_fit_inverts_at(observables):
    manifold = pickle.loads(pickle.dumps(gs.GibbsManifold(list(observables))))
    lam = np.array([1.3, -0.4, 0.2])[: len(observables)]
    assert np.allclose(manifold.fit(manifold.at(lam).expectations).lagrange, lam)


@pytest.mark.parametrize("sites", [5, 10])
def test_a_sweep_diagonalises_once(sites, monkeypatch):
    manifold, sweep = gs.GibbsManifold(list(magnets.ring(sites))), np.linspace([0, 1], [9, 2], 200)
    expected = manifold.at(sweep).expectations
    assert np.allclose(manifold.at(sweep[7]).expectations, expected[7], atol=1e-12)
    monkeypatch.setattr(np.linalg, "eigh", None)
    monkeypatch.setattr(np.linalg, "eigvalsh", None)
    assert np.allclose(manifold.at(sweep[::-1]).expectations, expected[::-1])


def test_a_dense_matrix_is_diagonalised_once_for_a_sweep(monkeypatch):
    matrix = np.random.default_rng(0).normal(size=(40, 40))
    manifold, sweep = gs.GibbsManifold([matrix + matrix.T]), np.linspace([0.1], [9], 200)
    expected = manifold.at(sweep[7]).correlation
    monkeypatch.setattr(np.linalg, "eigh", None)
    assert np.allclose(manifold.at(sweep).correlation[7], expected)


def test_a_probe_keeps_the_symmetries_of_the_model():
    S, observables = gs.spins(*["1/2"] * 10), list(magnets.ring(10))
    state = gs.GibbsManifold(observables).at([1.5, 0.4])
    assert state.expect(S[3].dot(S[4])) == pytest.approx(state.expectations[0] / 10, rel=1e-11)
    assert state.expect(S[3].x) == 0
    assert state.expect(2 * S[3].x * S[4].x + S[3].z * S[4].z) == pytest.approx(
        state.expectations[0] / 10
    )
    (hubbard, _), c = magnets.hubbard(4), gs.fermions(8)
    probe = c[0].dag * c[2] * c[6].n + c[2].dag * c[0] * c[6].n
    expected = brute_force([hubbard, probe], np.array([0.8, 0]))[1][1]
    extended = gs.GibbsManifold([hubbard]).model.with_whole_probe(probe)
    assert extended.family.moments(np.array([[0.8], [0]]), 1)[1][1, 0] == pytest.approx(expected)


def test_a_refusal_names_a_remedy_that_works():
    beta, field = sp.symbols("beta B")
    small, large = (exchange - field * sz for exchange, sz in map(magnets.ring, (14, 24)))
    with pytest.raises(gs.NoClosedFormError, match="use `at`"):
        _ = gs.thermodynamics(small, beta).energy
    assert gs.thermodynamics(small, beta).at({beta: 1, field: 0}).energy < 0
    with pytest.raises(gs.NoClosedFormError, match="with `order`"):
        _ = gs.thermodynamics(large, beta).energy
    assert gs.thermodynamics(large, beta, order=3).energy.subs(field, 0) == -9 * beta / 2


def test_blocks_past_the_limit_are_refused_before_any_is_built(monkeypatch):
    monkeypatch.setattr(Symmetric, "_tasks", None)
    bonds = [(i + 1, i, i + 1) for i in range(17)]
    with pytest.raises(gs.TooLargeError, match="order"):
        gs.GibbsManifold(list(magnets.exchange(["1/2"] * 18, bonds))).at([1, 0])
