"""Finite systems of spins, fermions and bosons, as numbers and in closed form."""

import itertools
import math

import numpy as np
import sympy as sp

import gibbsym as gs
from generators.brute_force import Gibbs, annihilators, of_modes, spin_matrix
from generators.runner import agree, family

T = sp.Symbol("T", positive=True)
u, v, B, mu = sp.symbols("u v B mu", real=True)
HALF = sp.S.Half
POTENTIALS = ("log_partition", "energy", "entropy", "heat_capacity", "free_energy")


def graph(dice, n):
    """Two sets of bonds, which often commute with each other."""
    ring = [(i, (i + 1) % n) for i in range(n if n > 2 else 1)]
    rim = [(i, i % (n - 1) + 1) for i in range(1, n) if n > 3]
    pairs = list(itertools.combinations(range(n), 2))
    return dice.choice(
        [
            (ring, [(i, (i + 2) % n) for i in range(n) if n > 2]),
            (ring[: n - 1 : 2], ring[1 : n - 1 : 2]),
            ([(0, i) for i in range(1, n)], rim),
            (pairs, ring),
            ([(i, j) for i, j in pairs if (i + j) % 2], [(i, j) for i, j in pairs if j - i == 2]),
            (dice.sample(pairs, len(pairs) // 2), dice.sample(pairs, 1)),
        ]
    )


def exchange(bonds, weights=(1, 1, 1)):
    axes = list(zip(weights, "xyz", strict=True))
    return [(c, (i, axis), (j, axis)) for i, j in bonds for c, axis in axes]


def operator(spins, terms):
    products = (c * math.prod(getattr(spins[i], a) for i, a in factors) for c, *factors in terms)
    return sum(products, 0 * spins[0].z)


class Magnet:
    """H = u·first + v·second − B·moment, as operators and as matrices."""

    def __init__(self, dice, most_states, isotropic=False, axis=None):
        self.sizes = [HALF] * 20
        while math.prod(2 * s + 1 for s in self.sizes) > most_states:
            usual = dice.choice([HALF, HALF, HALF, sp.S.One])
            self.sizes = [dice.choice([usual, 3 * HALF]), *[usual] * dice.randint(1, 8)]
        sites = range(len(self.sizes))
        shapes = [(1, 1, 1), (1, 1, dice.coupling()), (0, 0, 1), (1, 0, 0), (1, -1, HALF)]
        weights = (
            shapes[0] if isotropic or dice.chance(0.5) else dice.choice(shapes[: 3 if axis else 5])
        )
        first, second = (exchange(bonds, weights) for bonds in graph(dice, len(sites)))
        if not isotropic and dice.chance(0.15):
            second += [(1, (0, "x"), (1, "y")), (-1, (0, "y"), (1, "x"))]
        axes = axis or dice.choice(["x", "y", "z", "xz", "xyz"])
        self.terms = [first, second, [(-1, (i, a)) for i in sites for a in axes]]
        self.spins = gs.spins(*self.sizes)
        self.values = {u: dice.coupling() or sp.S.One, v: dice.coupling(), B: dice.coupling()}
        self.parts = [self.matrix(terms) for terms in self.terms]

    def matrix(self, terms):
        return spin_matrix(self.sizes, terms)

    def hamiltonian(self, symbols):
        """The operator in which only some couplings stay symbols."""
        couplings = (x if x in symbols else c for x, c in self.values.items())
        return sum(c * operator(self.spins, t) for c, t in zip(couplings, self.terms, strict=True))

    def point(self, hamiltonian, temperature):
        used = hamiltonian.free_symbols
        return {x: float(c) for x, c in self.values.items() if x in used} | {T: temperature}

    def gibbs(self, temperature, basis=None):
        couplings = [float(c) for c in self.values.values()]
        return Gibbs(np.tensordot(couplings, self.parts, 1), temperature, basis)


def check_potentials(found, right, size):
    """`size` is that of H. Rounding in the oracle's own levels sets each absolute allowance."""
    noise = 1e-13 * size / right.temperature
    allowed = (
        noise + 1e-14,
        1e-12 * size,
        1e-300,
        noise * (noise + right.heat_capacity**0.5),
        1e-12 * size,
    )
    for name, atol in zip(POTENTIALS, allowed, strict=True):
        agree(name, found(name), getattr(right, name), atol=atol)


def check_magnet(magnet, values, right):
    size = 1 + sum(abs(part).sum(1).max() for part in magnet.parts) * 9
    check_potentials(lambda name: getattr(values, name), right, size)
    field = magnet.parts[2]
    agree("force", values.force(B), right.expect(field), atol=1e-9)
    chi = right.metric([field])[0, 0] / right.temperature
    agree("susceptibility", values.susceptibility(B), chi, atol=1e-16 / right.temperature)


@family(1500)
def spin_clusters(dice):
    magnet, temperature = Magnet(dice, dice.choice([32, 256, 512])), dice.temperature()
    hamiltonian = magnet.hamiltonian([B, *dice.sample([u, v], dice.randint(0, 2))])
    values = gs.thermodynamics(hamiltonian, 1 / T).at(magnet.point(hamiltonian, temperature))
    right = magnet.gibbs(temperature)
    check_magnet(magnet, values, right)
    probe = [(1, (0, dice.choice("xyz")), (1, dice.choice("xyz")))]
    found = values.expect(operator(magnet.spins, probe))
    agree("a mean", found, right.expect(magnet.matrix(probe)), atol=1e-9)


@family(800)
def spin_sectors(dice):
    by_total_spin, temperature = dice.chance(0.5), dice.temperature()
    magnet = Magnet(dice, 256, by_total_spin, axis="z")
    sites = range(len(magnet.sizes))
    square = exchange(itertools.product(sites, repeat=2))
    label = square if by_total_spin else [(1, (i, "z")) for i in sites]
    labels, vectors = np.linalg.eigh(magnet.matrix(label))
    value = dice.choice([min(abs(labels)), dice.choice(labels)])
    sector = {operator(magnet.spins, label): sp.Rational(round(4 * value), 4)}
    right = magnet.gibbs(temperature, vectors[:, abs(labels - value) < 0.01])
    hamiltonian = magnet.hamiltonian([B, *dice.sample([u, v], dice.randint(0, 2))])
    model = gs.thermodynamics(hamiltonian, 1 / T, sector=sector)
    check_magnet(magnet, model.at(magnet.point(hamiltonian, temperature)), right)


@family(500)
def levels(dice):
    magnet = Magnet(dice, dice.choice([16, 64]))
    found = gs.thermodynamics(magnet.hamiltonian([]), 1 / T).levels
    listed = [float(level.energy) for level in found for _ in range(level.degeneracy)]
    agree("levels", listed, magnet.gibbs(1).levels, atol=1e-12)


@family(900)
def closed_forms(dice):
    magnet = Magnet(dice, 16, axis=None if dice.chance(0.2) else "z")
    hamiltonian, temperature = magnet.hamiltonian([B, dice.choice([u, B])]), dice.temperature()
    model, point = gs.thermodynamics(hamiltonian, 1 / T), magnet.point(hamiltonian, temperature)
    right, digits = magnet.gibbs(temperature), dice.choice([None, None, 20])

    def value(expr):
        return gs.lambdify(list(point), expr, digits)(*point.values())

    check_potentials(lambda name: value(getattr(model, name)), right, 300)
    field = magnet.parts[2]
    chi = right.metric([field])[0, 0] / temperature
    question = dice.choice(["susceptibility", "at its field", "force", "fisher", "derivative"])
    if question == "susceptibility":
        agree(question, value(model.susceptibility(B)), chi, atol=1e-16 / temperature)
    elif question == "at its field":
        found = value(model.susceptibility(B, at={B: magnet.values[B]}))
        agree(question, found, chi, atol=1e-16 / temperature)
    elif question == "force":
        agree(question, value(model.force(B)), right.expect(field), atol=1e-9)
    elif question == "fisher":
        found = value(model.fisher(T)) * temperature**2
        agree(question, found, right.heat_capacity, atol=(1e-10 / temperature) ** 2)
    else:
        slope = value(model.derivative(model.entropy, T, list(point)[:-1])) * temperature
        agree(question, slope, right.heat_capacity, atol=(1e-10 / temperature) ** 2)


@family(400)
def hot_and_cold_limits(dice):
    energies = sorted([dice.coupling() for _ in range(dice.randint(1, 5))] + [sp.S(10)])
    model, ground = gs.thermodynamics(energies, 1 / T), energies.count(energies[0])
    agree("S(0)", model.zero_temperature(model.entropy), np.log(ground))
    agree("U(0)", model.zero_temperature(model.energy), energies[0])
    gap = energies[ground] - energies[0]
    share = sp.Rational(energies.count(energies[ground]), ground)
    cold = model.low_temperature(model.heat_capacity).subs(T, 3)
    agree("cold C", cold, share * (gap / 3) ** 2 * sp.exp(-gap / 3))
    deviations = np.array(energies, float) - float(sum(energies)) / len(energies)
    hot = model.high_temperature(model.heat_capacity, order=4).subs(T, 3)
    agree("hot C", hot, (deviations**2).mean() / 9 - (deviations**3).mean() / 27, atol=1e-12)


@family(900)
def fermions(dice):
    n, temperature = dice.randint(2, 8), dice.temperature()
    bonds, others = graph(dice, n)
    hop, pair = dice.choice([1, 1, sp.I, 1 + sp.I]), dice.choice([0, 0, 1, dice.fraction()])
    repulsion, potential = dice.choice([0, 0, dice.signed()]), dice.coupling()
    c, m = gs.fermions(n), annihilators(n)
    half = sum((hop * c[i].dag * c[j] + pair * c[i] * c[j] for i, j in bonds), 0 * c[0])
    matrix = sum(complex(hop) * m[i].T @ m[j] + float(pair) * m[i] @ m[j] for i, j in bonds)
    density, count = sum(mode.n for mode in c), sum(a.T @ a for a in m)
    energy = half + half.dag + repulsion * sum(c[i].n * c[j].n for i, j in others) - mu * density
    matrix = matrix + np.conj(matrix).T - float(potential) * count
    matrix = matrix + float(repulsion) * sum(m[i].T @ m[i] @ m[j].T @ m[j] for i, j in others)
    values = gs.thermodynamics(energy, 1 / T).at({T: temperature, mu: float(potential)})
    right = Gibbs(matrix, temperature)
    check_potentials(lambda name: getattr(values, name), right, 1 + abs(matrix).sum(1).max())
    agree("filling", -values.force(mu), right.expect(count), atol=1e-9)
    found = values.expect(c[0].n * c[n - 1].n)
    agree("a mean", found, right.expect(m[0].T @ m[0] @ m[-1].T @ m[-1]), atol=1e-9)


@family(500)
def jordan_wigner_chains(dice):
    n, temperature = dice.randint(3, 9), dice.temperature()
    a, b, field_axis = dice.sample("xyz", 3)
    bonds = [(i, (i + 1) % n) for i in range(n - dice.randint(0, 1))]
    along, across, field = dice.signed(), dice.coupling(), dice.coupling()
    terms = [(c, (i, x), (j, x)) for i, j in bonds for c, x in ((along, a), (across, b))]
    terms += [(field, (i, field_axis)) for i in range(n)]
    spins, matrix = gs.spins(*[HALF] * n), spin_matrix([HALF] * n, terms)
    values = gs.thermodynamics(operator(spins, terms), 1 / T).at({T: temperature})
    right = Gibbs(matrix, temperature)
    size = abs(matrix).sum(1).max()
    check_potentials(lambda name: getattr(values, name), right, size)
    probe = [(1, (0, a), (n // 2, a))]
    found = values.expect(operator(spins, probe))
    agree("a mean", found, right.expect(spin_matrix([HALF] * n, probe)), atol=1e-9)


@family(400)
def long_wires(dice):
    n, temperature = dice.randint(14, 50), dice.temperature()
    hops, potential = [1, dice.choice([1, dice.fraction()])], dice.coupling()
    c, matrix = gs.fermions(n), -float(potential) * np.eye(n)
    bonds = [(hops[i % 2], i, (i + 1) % n) for i in range(n - dice.randint(0, 1))]
    for hop, i, j in bonds:
        matrix[i, j] = matrix[j, i] = hop
    half = sum(hop * c[i].dag * c[j] for hop, i, j in bonds)
    model = gs.thermodynamics(half + half.dag - potential * sum(a.n for a in c), 1 / T)
    values = model.at({T: temperature})
    for name, right in of_modes(np.linalg.eigvalsh(matrix), temperature).items():
        noise = {"entropy": 1e-300, "heat_capacity": (1e-13 / temperature) ** 2}.get(name, 1e-11)
        agree(name, getattr(values, name), right.sum(), atol=noise)


@family(300)
def quadratic_bosons(dice):
    n, temperature = dice.randint(1, 3), dice.temperature()
    a, rates = gs.bosons(n), [dice.choice([1, 1, dice.fraction() + 1]) for _ in range(n)]
    hop, squeeze = dice.choice([0, HALF / 4]), dice.choice([0, HALF / 4, HALF / 5])
    half = sum(hop * a[i].dag * a[i + 1] for i in range(n - 1)) + squeeze * a[0] * a[n - 1]
    energy = sum(w * mode.n for w, mode in zip(rates, a, strict=True)) + half + half.dag
    moves = np.diag(np.array(rates, float)) + float(hop) * (np.eye(n, k=1) + np.eye(n, k=-1))
    pairs = np.zeros((n, n))
    np.add.at(pairs, ([0, n - 1], [n - 1, 0]), float(squeeze))
    frequencies = np.sqrt(np.linalg.eigvals((moves - pairs) @ (moves + pairs)).real)
    zero_point = (frequencies.sum() - moves.trace()) / 2
    shifts = {"energy": zero_point, "log_partition": -zero_point / temperature}
    values = gs.thermodynamics(energy, 1 / T).at({T: temperature})
    for name, right in of_modes(frequencies, temperature, -1).items():
        noise = 1e-13 * (1 + 1 / temperature) if name in shifts else 1e-300
        agree(name, getattr(values, name), right.sum() + shifts.get(name, 0), atol=noise)


@family(400)
def operator_algebra(dice):
    sizes = [dice.choice([HALF, 1, 3 * HALF]) for _ in range(dice.randint(1, 3))]

    def word():
        return [(dice.randrange(len(sizes)), dice.choice("xyz")) for _ in range(dice.randint(1, 3))]

    terms = [[(dice.signed(), *word()) for _ in range(2)] for _ in range(2)]
    spins = gs.spins(*sizes)
    (a, b), (m, k) = [operator(spins, t) for t in terms], [spin_matrix(sizes, t) for t in terms]
    agree(
        "a commutator", gs.commutator(a, b.dag).numpy(), m @ k.conj().T - k.conj().T @ m, atol=1e-10
    )
    agree("a trace", gs.trace(a * b), np.trace(m @ k), atol=1e-10)
    agree(
        "a product",
        gs.tensor(a, gs.operator("Y")).numpy(),
        np.kron(m, [[0, -1j], [1j, 0]]),
        atol=1e-12,
    )
    assert bool(gs.verify(a * b, b * a)) == np.allclose(m @ k, k @ m), "a verdict on commuting"
    hermitian = [x + x.conj().T for x in (np.eye(len(m)), m, k, m @ k)]
    rank = np.linalg.matrix_rank([x.ravel() for x in hermitian], 1e-9)
    assert gs.Level([x + x.dag for x in (a, b, a * b)]).dimension == rank, "a level's dimension"
