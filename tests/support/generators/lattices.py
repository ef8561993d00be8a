"""Infinite lattices: bands, transfer matrices and series in β."""

import itertools

import mpmath
import numpy as np
import sympy as sp

import gibbsym as gs
from generators.brute_force import Gibbs, of_modes, spin_matrix
from generators.runner import agree, family
from generators.systems import HALF, T, mu


def momenta(count):
    return (np.arange(count) + 0.5) * np.pi / count


def check_bands(values, bands, temperature, shifts=None):
    for name, per_mode in of_modes(np.array(bands), temperature).items():
        right = per_mode.mean() * len(bands) + (shifts or {}).get(name, 0)
        noise = 1e-12 / temperature if name in ("log_partition", "energy") else 1e-280
        agree(name, getattr(values, name), right, 1e-7, noise)


@family(500)
def bands(dice):
    """The chemical potential lies at or just inside a band's edge, or in a gap."""
    temperature, second = dice.temperature(), dice.choice([0, dice.signed() / 4])
    k = momenta(int(2000 + 40 / temperature))
    if dice.chance(0.6):
        L = gs.lattice(gs.fermions(1), 1)
        half, density = -L[0].dag * (L[1] + second * L[2]), L[0].n
        energies = [-2 * np.cos(k) - 2 * float(second) * np.cos(2 * k)]
    else:
        L = gs.lattice(gs.fermions(2), 1)
        half = L[0][0].dag * L[0][1] + (1 + second / 4) * L[0][1].dag * L[1][0]
        density = L[0][0].n + L[0][1].n
        energies = [side * abs(1 + (1 + float(second) / 4) * np.exp(1j * k)) for side in (1, -1)]
    edge = round(dice.choice([np.min, np.max])(energies[0]), 3)
    potential = dice.choice([0, edge, edge + dice.choice([-1, 1]) * 10 ** dice.uniform(-3, 0)])
    model = gs.thermodynamics(half + half.dag - mu * density, 1 / T)
    values = model.at({T: temperature, mu: potential})
    check_bands(values, [band - potential for band in energies], temperature)


@family(100)
def plane_bands(dice):
    temperature, across = dice.temperature(0.02), dice.choice([1, dice.fraction() / 9])
    L, k = gs.lattice(gs.fermions(1), 2), momenta(int(50 + 15 / temperature))
    half = -L[0, 0].dag * (L[1, 0] + across * L[0, 1])
    band = -2 * np.cos(k)[:, None] - 2 * float(across) * np.cos(k)
    potential = dice.choice([0, round(band.min(), 2) + dice.uniform(-0.1, 0.1)])
    model = gs.thermodynamics(half + half.dag - mu * L[0, 0].n, 1 / T)
    check_bands(model.at({T: temperature, mu: potential}), [band - potential], temperature)


@family(300)
def infinite_xy_chains(dice):
    temperature, across, field = dice.temperature(), dice.coupling() / 4, dice.coupling()
    across = dice.choice([0, 1, across])
    field = dice.choice([field, 1 + across, 1 + across - sp.Rational(1, 100)])  # near critical
    L, (a, b, c) = gs.lattice(gs.qubits(1), 1), dice.sample("xyz", 3)
    bond = getattr(L[0], a) * getattr(L[1], a) + across * getattr(L[0], b) * getattr(L[1], b)
    values = gs.thermodynamics(-bond - field * getattr(L[0], c), 1 / T).at({T: temperature})
    k = momenta(int(2000 + 80 / temperature))
    band = 2 * np.hypot(float(1 + across) * np.cos(k) - float(field), float(1 - across) * np.sin(k))
    right = of_modes(band, temperature)
    for name in ("entropy", "heat_capacity"):
        agree(name, getattr(values, name), right[name].mean(), 1e-7, 1e-280)
    total = (right["log_partition"] + band / temperature / 2).mean()
    agree("ln Z", values.log_partition, total, 1e-7)


def classical_bond(dice, most_states=3):
    """The outcomes of a site, and the energy of a link."""
    states = dice.choice([[1, -1], [0, 1], [1, 0, -1]][:most_states])
    j, h, d, skew = dice.signed(), dice.coupling(), dice.coupling(), dice.choice([0, 0, 1])
    return states, lambda a, b: (j * a * b + h * a + d * a * a + skew * a * a * b) / 4


@family(500)
def classical_chains(dice):
    (states, bond), temperature = classical_bond(dice), dice.temperature(0.02)
    s = gs.lattice(gs.variables(s=states), 1)
    values = gs.thermodynamics(bond(s[0], s[1]), 1 / T).at({T: temperature})
    energies = [[bond(a, b) for b in states] for a in states]
    digits = int(60 + np.ptp(np.array(energies, float)) / temperature * 2)

    def log_z(beta):
        matrix = mpmath.matrix([[mpmath.exp(-beta * e.p / e.q) for e in row] for row in energies])
        return mpmath.log(max(x.real for x in mpmath.eig(matrix, right=False)))

    with mpmath.workdps(2 * digits):
        beta, step = 1 / mpmath.mpf(temperature), mpmath.mpf(10) ** -(digits // 2)
        below, here, above = (log_z(beta + side * step) for side in (-1, 0, 1))
        energy, variance = (below - above) / (2 * step), (above - 2 * here + below) / step**2
        agree("ln Z", values.log_partition, here, atol=1e-13 / temperature)
        agree("U", values.energy, energy, atol=1e-13)
        agree("S", values.entropy, here + beta * energy)
        agree("C", values.heat_capacity, beta**2 * variance, atol=1e-24 / temperature**2)


@family(200)
def classical_rings(dice):
    """`chain` needs a closed form, which sites with two outcomes always have."""
    (states, bond), length = classical_bond(dice, 2), dice.randint(1, 6)
    left, right = gs.variables(left=states, right=states)
    ring, beta = gs.chain([bond(left, right)], length), 1 / dice.temperature()
    rows = itertools.product(states, repeat=length)
    energies = np.diag([float(sum(bond(s[i - 1], s[i]) for i in range(length))) for s in rows])
    expected, state = Gibbs(energies, 1 / beta), ring.at([beta])
    agree("ln Z", state.log_partition, expected.log_partition, atol=1e-13)
    agree("U", state.expectations[0], expected.energy, atol=1e-12)


@family(200)
def series_in_beta(dice):
    """Below the order of its length, a ring has the series of the infinite chain."""
    order, axes = dice.randint(2, 6), dice.sample("xyz", 3)
    couplings, field = [dice.signed(), dice.coupling(), dice.coupling()], dice.coupling()
    L, field_axis = gs.lattice(gs.spins(HALF), 1), dice.choice("xyz")
    pairs = list(zip(couplings, axes, strict=True))
    cell = sum(c * getattr(L[0], a) * getattr(L[1], a) for c, a in pairs)
    found = gs.thermodynamics(cell + field * getattr(L[0], field_axis), 1 / T, order=order)
    terms = [(c, (i, a), ((i + 1) % 6, a)) for i in range(6) for c, a in pairs]
    terms += [(field, (i, field_axis)) for i in range(6)]
    levels = np.linalg.eigvalsh(spin_matrix([HALF] * 6, terms))
    m2, m3, m4, m5 = ((levels**n).mean() for n in (2, 3, 4, 5))
    cumulants = [6 * np.log(2), 0, m2, m3, m4 - 3 * m2**2, m5 - 10 * m2 * m3]
    right = sum(c * (-2) ** -n / float(sp.factorial(n)) for n, c in enumerate(cumulants[:order]))
    agree("ln Z", found.log_partition.subs(T, 2), right / 6, atol=1e-10)
