"""Zeros, minima, Legendre transforms, continuous variables and metrics, against NumPy and SciPy."""

from functools import cache

import mpmath
import numpy as np
import sympy as sp
from scipy import integrate, optimize

import gibbsym as gs
from generators.runner import agree, family

x, y, s = sp.symbols("x y s", real=True)
T, V, p = sp.symbols("T V p", positive=True)
R, oo = sp.Rational, sp.oo
CASES = 2000
GRID = 20_001


@family(CASES)
def all_zeros(dice):
    """The zeros are planted: some double, some a millionth apart, some on an end of the bracket."""
    planted = [dice.signed() for _ in range(dice.randint(1, 3))]
    planted += dice.choice([[], [], [planted[0] + R(1, 10**6)], [0]])
    bend = dice.choice([lambda z: z, sp.sinh, sp.atan, lambda z: sp.exp(z) - 1])
    equation = sp.Mul(*(bend(x - c) for c in set(planted)))
    if equation.is_polynomial(x):
        equation = sp.expand(equation * (x - planted[0]) ** dice.randrange(2))
    low, high = dice.choice([(-10, 10), (-10, 10), (min(planted), 10), (-oo, oo), (0, 3)])
    inside = sorted({c for c in planted if low < c < high})
    found = gs.roots(equation, x, (low, high))
    agree(f"the zeros of {equation}", [gs.lambdify([], z)() for z in found], inside, 1e-10)


def minima_on_a_grid(function, slope, low, high):
    """The ends, and each place at which the slope turns positive, with the function's value."""
    grid = np.linspace(low, high, GRID)
    slopes = slope(grid)
    turns = np.flatnonzero((slopes[:-1] < 0) & (slopes[1:] >= 0))
    places = [low, high, *(optimize.brentq(slope, *grid[i : i + 2], xtol=1e-14) for i in turns)]
    return sorted((function(place), place) for place in places)


@family(CASES)
def stable_phase(dice):
    """Landau's and Weiss's free energies, also at their transitions and just beside them."""
    field = dice.choice([0, 0, 0, dice.signed() / 10])
    a, b = dice.fraction() / 4, dice.fraction() / 4
    energy, critical = dice.choice(
        [
            ((T - a) * x**2 + b * x**4, a),
            (T * x**2 - a * x**4 + b * x**6, a**2 / (4 * b)),
            (T * x**2 - a * x**3 + b * x**4, a**2 / (4 * b)),
            (a * x**2 / 2 - T * sp.log(sp.cosh(a * x / T)), a),
            (a * x**2 / 2 - T * sp.log(1 + 2 * sp.cosh(a * x / T)), 2 * a / 3),
        ]
    )
    energy -= field * x
    at = critical * dice.choice([1, R(999, 1000), R(1001, 1000), R(1, 5), R(3, 4), 2])
    there = energy.subs(T, at)
    function, slope = (sp.lambdify(x, f) for f in (there, there.diff(x)))
    minima = minima_on_a_grid(function, slope, -2, 2)
    expected = max(place for value, place in minima if value <= minima[0][0] + 1e-13)
    # A float can miss the very point of a transition, so that point is put in exactly.
    if at == critical or dice.chance(0.3):
        found = gs.lambdify([], gs.argmin(there, x, (-2, 2)))()
    else:
        found = gs.lambdify(T, gs.argmin(energy, x, (-2, 2)))([float(at)])[0]
    agree(
        f"the minimum of {energy} at T = {at}", found, expected, 0, 1e-4 if at == critical else 1e-8
    )


@family(CASES)
def fluid_at_a_pressure(dice):
    """The stable volume of van der Waals is the root of his cubic with the least F + pV."""
    a, b = dice.fraction(), dice.fraction() / 4
    log_partition = sp.log((V - b) * T ** R(3, 2)) + a / (V * T)
    fluid = gs.Thermodynamics(log_partition, 1 / T, domain={V: (b, oo)}).legendre(V, p)
    reduced = [
        (0.9, 0.64699835187 * (1 + dice.choice([-1, 1]) * 1e-8)),  # beside the boiling point
        (1, 1 + dice.choice([-1, 1]) * 1e-3),
        (dice.uniform(0.2, 1.5), np.exp(dice.uniform(-8, 2))),
    ]
    a, b, (warmth, load) = float(a), float(b), dice.choice(reduced)
    warmth, load = warmth * 8 * a / (27 * b), load * a / (27 * b**2)
    cubic = np.roots([load, -load * b - warmth, a, -a * b])
    volumes = [v.real for v in cubic if abs(v.imag) < 1e-9 and v.real > b]
    volume = min(volumes, key=lambda v: load * v - warmth * np.log(v - b) - a / v)
    found = fluid.at({T: warmth, p: load})
    agree("the volume", found.force(p), volume)
    if dice.chance(0.2):
        stiffness = 1 - 2 * a * (volume - b) ** 2 / (warmth * volume**3)
        agree("C_p", found.heat_capacity, 1.5 + 1 / stiffness, 1e-7)


@cache
def well(energy, ends, measure):
    return gs.thermodynamics(energy, 1 / T, over={x: ends}, measure=measure)


@family(CASES)
def continuous_variable(dice):
    """Single and double wells on a line, a half line or a circle, from cold to hot."""
    a, b, couplings = s, p, {s: dice.coupling(), p: dice.fraction()}
    energy, ends, measure = dice.choice(
        [
            (a * x**2 + b * x**4, (-oo, oo), 1),
            (a * x + b * x**4, (-oo, oo), 1),
            (a * x + b * x**2, (0, oo), dice.choice([1, x, x**2])),
            (b * x ** dice.choice([1, 3]), (0, oo), dice.choice([1, x**2])),
            (b * sp.cos(x) + a * sp.cos(x) ** 2, (0, sp.pi), dice.choice([1, sp.sin(x)])),
            (b * x + a * x**3, (-1, 2), 1),
        ]
    )
    at = dice.temperature(0.02, 50)
    model = well(energy.subs(couplings) if dice.chance(0.05) else energy, ends, measure)
    found = model.at({T: at} | {c: couplings[c] for c in model.controls})
    energy = energy.subs(couplings)
    grid = np.linspace(*np.clip(np.array(ends, float), -2e4, 2e4), GRID * 20)
    level, density = sp.lambdify(x, energy), sp.lambdify(x, measure)
    least = level(grid).min()
    occupied = grid[level(grid) < least + 60 * at]
    step = grid[1] - grid[0]
    low, high = max(occupied[0] - step, grid[0]), min(occupied[-1] + step, grid[-1])
    nodes = np.linspace(low, high, GRID)
    excess = level(nodes) - level(nodes).min()
    weights = density(nodes) * np.exp(-excess / at)
    total, first, second = (integrate.simpson(weights * excess**n, x=nodes) for n in range(3))
    name, expected = dice.choice(
        [
            ("log_partition", np.log(total) - level(nodes).min() / at),
            ("energy", first / total + level(nodes).min()),
            ("heat_capacity", (second / total - (first / total) ** 2) / at**2),
        ]
    )
    agree(f"{name} of {energy} at T = {at}", getattr(found, name), expected, 1e-7, 1e-9)


@cache
def densities(*functions):
    return gs.GibbsManifold(functions, over={x: (-oo, oo)})


@family(CASES)
def fitted_density(dice):
    """The moments of a known density give its λ back, also with two far peaks."""
    functions = dice.choice([[x**2, x**4], [x, x**2, x**4], [x, x**4], [sp.cos(x), x**2]])
    lagrange = [dice.uniform(-3, 3) for _ in functions[:-1]] + [dice.uniform(0.2, 3)]
    nodes = np.linspace(-25, 25, GRID)
    values = np.array([sp.lambdify(x, f)(nodes) for f in functions])
    means = np.average(values, 1, np.exp(-(lagrange @ values)))
    found = densities(*functions).fit(means)
    agree(f"λ of {functions}", found.lagrange, lagrange, 1e-6)


@family(CASES)
def any_metric(dice):
    """A metric E dx² + G dy², by Gauss's formula for the curvature and by plain quadrature."""
    shapes = [1, x, 1 + x**2, sp.exp(x), 1 / y**2, x + y, sp.cosh(y) ** 2, 1 / (x * y)]
    first, second = (dice.fraction() * dice.choice(shapes) for _ in range(2))
    chart = gs.Chart(sp.diag(first, second), [x, y], {x: (0, 3), y: (0, 3)})
    e, g = (sp.lambdify([x, y], f, "mpmath") for f in (first, second))
    point = [dice.choice([1e-3, 1, dice.uniform(0.1, 2.9)]) for _ in range(2)]
    if dice.chance(0.2):
        length = chart.length([1 + s, 2 - s], (s, 0, 1))
        expected = mpmath.quad(lambda z: mpmath.sqrt(e(1 + z, 2 - z) + g(1 + z, 2 - z)), [0, 1])
        agree(f"a length in {chart.metric}", gs.lambdify([], length)(), expected)
        return

    def area(u, v):
        return mpmath.sqrt(e(u, v) * g(u, v))

    def bending(f, axis):
        return mpmath.diff(lambda u, v: mpmath.diff(f, (u, v), axis) / area(u, v), point, axis)

    expected = -(bending(g, (1, 0)) + bending(e, (0, 1))) / area(*point)
    found = gs.lambdify([x, y], [chart.scalar_curvature, chart.christoffel[0, 1, 1]])(*point)
    agree(f"R of {chart.metric}", found[0], expected, 1e-8, 1e-9)
    agree("Γ", found[1], -mpmath.diff(g, point, (1, 0)) / (2 * e(*point)), 1e-8, 1e-12)
