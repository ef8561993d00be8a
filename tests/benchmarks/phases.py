"""Sweeps through a transition, and a maximum-entropy density, against loops over SciPy."""

import numpy as np
import sympy as sp
from integrating import best
from scipy import integrate, optimize
from timing import row

import gibbsym as gs

m, x, T = sp.Symbol("m"), sp.Symbol("x"), sp.Symbol("T", positive=True)
GRID = 201
FREE_ENERGIES = {
    "Curie-Weiss": m**2 / 2 - T * sp.log(2 * sp.cosh(m / T)),
    "Blume-Capel": m**2 / 2 - T * sp.log(1 + 2 * sp.exp(-sp.Rational(12, 25) / T) * sp.cosh(m / T)),
    "Landau, with a cubic term": (T - sp.Rational(1, 2)) * m**2 - m**3 + m**4,
}


def by_scipy(function, temperature):
    grid = np.linspace(0, 1, GRID)
    i = function(grid, temperature).argmin()
    bounds = grid[max(i - 1, 0)], grid[min(i + 1, GRID - 1)]
    options = {"xatol": 1e-10}
    return optimize.minimize_scalar(function, bounds=bounds, args=(temperature,), options=options).x


def sweep(name, free_energy):
    temperatures, plain = np.linspace(0.1, 1.5, 2000), sp.lambdify([m, T], free_energy)
    order = gs.lambdify(T, gs.argmin(free_energy, m, (0, 1)))
    ours, found = best(lambda: order(temperatures))
    theirs, expected = best(lambda: [by_scipy(plain, t) for t in temperatures], 1)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    row(f"`argmin` at 2,000 temperatures: {name}", ours, "a grid, then `minimize_scalar`", theirs)


def misfit(lagrange):
    def moment(n):
        a, b = lagrange
        return integrate.quad(lambda y: y**n * np.exp(-a * y**2 - b * y**4), -np.inf, np.inf)[0]

    return np.array([moment(2), moment(4)]) / moment(0) - [1, 2]


def run():
    for name, free_energy in FREE_ENERGIES.items():
        sweep(name, free_energy)
    densities = gs.GibbsManifold([x**2, x**4], over={x: (-sp.oo, sp.oo)})
    first, _ = best(lambda: densities.fit([1, 2]), 1)
    ours, found = best(lambda: densities.fit([1, 2]).lagrange)
    theirs, expected = best(lambda: optimize.root(misfit, [0, 0.1]).x)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    row("The density with ⟨x²⟩ = 1 and ⟨x⁴⟩ = 2", ours, "`root` over `quad`", theirs)
    row("The first such fit, which also looks for a closed form", first)
