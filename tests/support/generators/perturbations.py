"""Series in a coupling, against the exact Taylor coefficients of a matrix exponential."""

from functools import reduce

import mpmath
import numpy as np
import scipy
import sympy as sp

import gibbsym as gs
from generators.brute_force import annihilators
from generators.runner import agree, family
from generators.systems import Magnet, operator

g, T = sp.symbols("g T", positive=True)


def taylor_of_exp(matrices, temperature):
    """The coefficients of exp(−ΣgⁿHₙ/T), from the exponential of a block Toeplitz matrix."""
    order, size = len(matrices), len(matrices[0])
    lowest = np.linalg.eigvalsh(matrices[0])[0]
    whole = sum(np.kron(np.eye(order, k=n), m) for n, m in enumerate(matrices))
    row = scipy.linalg.expm((lowest * np.eye(order * size) - whole) / temperature)[:size]
    return np.split(row, order, axis=1), -lowest / temperature


def divided(top, bottom):
    return scipy.linalg.solve_triangular(scipy.linalg.toeplitz(bottom, 0 * bottom), top, lower=True)


def coefficients(series, order, temperature):
    slopes = (series.diff(g, n).subs(g, 0) / sp.factorial(n) for n in range(order))
    return [gs.lambdify(T, slope)(temperature) for slope in slopes]


def compare(model, matrices, probes, temperature, rtol=1e-8):
    """Hold ln Z and one mean against brute force, order by order."""
    order, powers = len(matrices), np.arange(len(matrices))
    blocks, offset = taylor_of_exp(matrices, temperature)
    z = np.array([np.trace(block).real for block in blocks])
    log_z = divided(powers * z, z) / np.maximum(powers, 1)
    log_z[0] = np.log(z[0]) + offset
    mean = divided([np.trace(block @ probes[1]).real for block in blocks], z)
    for what, series, expected in [
        ("ln Z", model.log_partition, log_z),
        ("a mean", model.expect(probes[0]), mean),
    ]:
        found = coefficients(series, order, temperature)
        for n in powers:
            agree(f"{what}, order {n},", found[n], expected[n], rtol, rtol * (1 + abs(z[n] / z[0])))


def compare_levels(model, matrices):
    """At a small g, each energy is right to the order, and so is the lowest one."""
    with mpmath.workdps(40):
        small = mpmath.mpf("1e-3")
        total = sum(mpmath.matrix(m.tolist()) * small**n for n, m in enumerate(matrices))
        exact = sorted(map(float, mpmath.eigh(total, eigvals_only=True)))
    tolerance = 1e-13 + (sum(np.linalg.norm(m, 2) for m in matrices[1:]) * 1e-2) ** len(matrices)
    at = {g: sp.Rational(1, 1000)}
    listed = [complex(x.energy.subs(at)).real for x in model.levels for _ in range(x.degeneracy)]
    agree("the levels", sorted(listed), exact, 1e-13, tolerance)
    lowest = model.zero_temperature(model.grand_potential).subs(at)
    agree("the ground state", complex(lowest), exact[0], 1e-13, tolerance)


@family(300, floor=0.8)
def series_for_spins(dice):
    magnet, order = Magnet(dice, 12), dice.randint(2, 5)
    powers = dice.choice([(0, 1, 1), (0, 1, 0), (1, 1, 0), (0, 0, 1), (1, 2, 0), (1, 1, 1)])
    matrices, hamiltonian = [0j * magnet.parts[0] for _ in range(order)], 0
    for n, terms, matrix in zip(powers, magnet.terms, magnet.parts, strict=True):
        c = dice.coupling() or sp.S.One
        hamiltonian += c * g**n * operator(magnet.spins, terms)
        matrices[n % order] += float(c) * matrix * (n < order)
    probe = [(1, (0, dice.choice("xz"))), (1, (0, "z"), (1, "z"))]
    if g in hamiltonian.free_symbols:
        model = gs.thermodynamics(hamiltonian, 1 / T, order=(g, order))
        probes = operator(magnet.spins, probe), magnet.matrix(probe)
        compare(model, matrices, probes, dice.temperature(0.2, 100))
        compare_levels(model, matrices)


@family(200, floor=0.7)
def series_for_fermions(dice):
    """Hopping or repulsion is the coupling, at a fixed particle number or over all of them."""
    count, order, is_atomic = dice.randint(2, 4), dice.randint(2, 5), dice.chance(0.7)
    pairs = [(i, j, dice.coupling(), dice.coupling()) for i in range(count) for j in range(i)]
    pairs[0] = (1, 0, dice.signed(), dice.signed())
    if not is_atomic:  # one hop for each mode keeps the levels in square roots
        pairs = [(i, j, t * int(i % 2 and i == j + 1), u) for i, j, t, u in pairs]

    def parts(c, dag, number):
        n = [dag(x) @ x for x in c]
        hop = sum(number(t) * (dag(c[i]) @ c[j] + dag(c[j]) @ c[i]) for i, j, t, _ in pairs)
        repulsion = sum(number(u) * (n[i] @ n[j]) for i, j, _, u in pairs)
        return *((repulsion, hop) if is_atomic else (hop, repulsion)), n[0], sum(n)

    free, coupling, probe, total = parts(list(gs.fermions(count)), lambda x: x.dag, sp.S)
    *matrices, number = parts(annihilators(count), np.transpose, float)
    filling = dice.choice([None, dice.randint(0, count)])
    kept = np.flatnonzero(np.diag(number) == filling) if filling is not None else range(2**count)
    *matrices, own = (m[np.ix_(kept, kept)] for m in matrices)
    matrices += [0 * own] * (order - 2)
    sector = None if filling is None else {total: filling}
    model = gs.thermodynamics(free + g * coupling, 1 / T, order=(g, order), sector=sector)
    compare(model, matrices, (probe, own), dice.temperature(0.2, 100))
    compare_levels(model, matrices)


@family(150)
def series_for_bosons(dice):
    """One mode, squeezed or displaced, with a spin or a second mode, and often at resonance."""
    order, partner = dice.randint(2, 4), dice.choice(["none", "spin", "spin", "mode"])
    cutoff = 12 if partner == "mode" else 40
    level, power = dice.choice([1, 1, 2, sp.Rational(3, 2)]), dice.randint(1, 4 - 2 * (cutoff < 20))
    squeeze, push = (dice.choice([0, 0, sp.Rational(1, 8)]) * int(cutoff > 20) for _ in range(2))
    mix, rotating = dice.choice([0, sp.Rational(1, 4)]) * int(partner == "mode"), dice.chance(0.5)

    def parts(a, b, dag, number):
        x, hop = a + dag(a), dag(a) @ b + dag(b) @ a
        free = dag(a) @ a + number(level) * (dag(b) @ b) + number(mix) * hop
        free = free + number(squeeze) * (x @ x) + number(push) * x
        coupling = reduce(lambda u, v: u @ v, [x] * power) + (hop if rotating else x @ (b + dag(b)))
        return free, coupling, x + dag(a) @ a + dag(b) @ b

    lower = np.diag(np.sqrt(np.arange(1.0, cutoff)), 1)
    other = {"none": np.zeros((1, 1)), "spin": np.array([[0.0, 0], [1, 0]]), "mode": lower}[partner]
    a, b = gs.bosons(2) if partner == "mode" else gs.tensor(gs.bosons(1), gs.qubits(1))
    a, b = (a, b) if partner == "mode" else (a, b.minus)
    if partner == "none":
        (a,) = gs.bosons(1)
        b = 0 * a
    free, coupling, probe = parts(a, b, lambda x: x.dag, sp.S)
    ladders = np.kron(lower, np.eye(len(other))), np.kron(np.eye(cutoff), other)
    *matrices, own = parts(*ladders, np.transpose, float)
    model = gs.thermodynamics(free + g * coupling, 1 / T, order=(g, order))
    temperature = dice.uniform(0.15, 0.25 if partner == "mode" else 0.7)
    compare(model, matrices + [0 * own] * (order - 2), (probe, own), temperature, 1e-6)


@family(100)
def series_for_variables(dice):
    x, order, temperature = sp.Symbol("x", real=True), dice.randint(2, 4), dice.temperature(0.2, 5)
    free, ends = dice.choice([(x**2 / 2 - x, (-sp.oo, sp.oo)), (x, (0, sp.oo)), (0, (0, 2))])
    coupling = sum(dice.coupling() * x**n for n in range(3)) + x ** dice.randint(3, 4)
    model = gs.thermodynamics(free + g * coupling, 1 / T, over={x: ends}, order=(g, order))

    def moments(value):
        weight = value * sp.exp(-free / temperature)
        terms = (weight * (-coupling / temperature) ** n / sp.factorial(n) for n in range(order))
        return np.array(
            [
                float(mpmath.quad(sp.lambdify(x, f, "mpmath"), [float(ends[0]), 1, float(ends[1])]))
                for f in terms
            ]
        )

    found = coefficients(model.expect(x**2), order, temperature)
    z = moments(1)
    agree("a mean", found, divided(moments(x**2), z), 1e-7)
    slopes = np.arange(order) * coefficients(model.log_partition, order, temperature)
    agree("ln Z", slopes, divided(np.arange(order) * z, z), 1e-7, 1e-9)
