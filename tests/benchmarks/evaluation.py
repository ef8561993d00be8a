"""Compiled closed forms against SymPy's lambdify and SymEngine's LLVM."""

import os
import statistics

import numpy as np
import symengine
import sympy as sp
import zoo
from baselines import best_time
from timing import row

import gibbsym as gs


def compare(name):
    m, log_z = zoo.manifold(name), zoo.textbook_form(name)
    symbols, k = m.lagrange, len(m.lagrange)
    means = [-log_z.diff(x) for x in symbols]
    textbook = [
        log_z,
        *means,
        *(-means[min(a, b)].diff(symbols[max(a, b)]) for a, b in np.ndindex(k, k)),
    ]
    count = min(10**6, 10**9 // (8 * len(textbook)))
    points = np.random.default_rng(0).normal(size=(count, k))
    columns, point = list(np.ascontiguousarray(points.T)), points[0].tolist()
    ours = gs.lambdify(symbols, [m.log_partition, m.expectations, m.correlation])
    numpy = sp.lambdify(symbols, textbook, cse=True)
    llvm = symengine.Lambdify(symbols, textbook, backend="llvm", cse=True)
    assert np.allclose(ours(*point)[2].ravel(), numpy(*point)[1 + k :])
    with np.errstate(all="ignore"):
        calls = [lambda: ours(*columns), lambda: numpy(*columns), lambda: llvm(points)]
        calls += [lambda: ours(*point), lambda: numpy(*point)]
        times = [best_time(lambda: call() is None, 3, 3)[0] for call in calls]  # noqa: B023
    if os.environ.get("VERBOSE"):
        print(name, *(f"{t:.3g}" for t in times), flush=True)
    return times


def run():
    times = [compare(name) for name, model in zoo.ZOO.items() if model["lnZ"]]
    ours, numpy, llvm, one, numpy_one = map(statistics.geometric_mean, zip(*times, strict=True))
    work = f"ln Z, g and C at 10⁶ points: geometric mean of {len(times)} models"
    row(work, ours, "`sympy.lambdify(cse=True)`", numpy)
    row("The same", ours, "SymEngine's LLVM", llvm)
    row("The same at one point", one, "`sympy.lambdify(cse=True)`", numpy_one)
    worst = max(times, key=lambda t: t[3] / t[4])
    row("One point, worst model", worst[3], "the same", worst[4])
