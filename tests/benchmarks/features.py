"""The functions that no other part times, each on a small and a large input.

Each run starts with SymPy's cache empty. A peer that takes over 20 s is stopped.
"""

import functools
import os
import tempfile
import time
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import qutip
import scipy.optimize
import simulate
import sympy as sp
from derivation import TIME_OUT, forked
from sympy.core.cache import clear_cache
from sympy.parsing.latex import parse_latex
from sympy.physics.quantum import Dagger
from sympy.physics.quantum.boson import BosonOp
from sympy.physics.quantum.operatorordering import normal_ordered_form
from timing import duration, row

import gibbsym as gs

x, T, J, B = sp.symbols("x T J B", positive=True)
n = sp.Symbol("n", integer=True)


def magnet(*sizes):
    spins = gs.spins(*sizes)
    bonds = sum(spins[i].dot(spins[i + 1]) for i in range(len(spins) - 1))
    return gs.thermodynamics(J * bonds - B * sum(spins).z, 1 / T)


def calculus():
    sums = {
        "an oscillator's energy": sp.Sum(n * sp.exp(-n * x), (n, 0, sp.oo)),
        "a Maxwell moment": sp.Integral(x**6 * sp.exp(-J * x**2 / T), (x, 0, sp.oo)),
    }
    for name, expr in sums.items():
        yield f"`simplify`: {name}", lambda e=expr: gs.simplify(e), "`doit`", expr.doit
    langevin = sp.log(sp.sinh(x) / x)
    for order in (6, 20):
        ours, theirs = (functools.partial(f, langevin, x) for f in (gs.series, sp.series))
        title = f"`series` of ln(sinh x/x) to order {order}"
        yield title, lambda f=ours, k=order: f(k), "SymPy", lambda f=theirs, k=order: f(0, k)
    for sizes in (("1/2", 1), (1, "3/2", "1/2")):
        t, name = magnet(*sizes), f"{len(sizes)} spins"
        chi = t.susceptibility(B)
        energy = t.energy.subs(B, J / 4)
        yield (
            f"`high_temperature` of χ to order 4, {name}",
            lambda t=t, chi=chi: t.high_temperature(chi, 4),
            "`series`",
            lambda chi=chi: sp.series(chi.subs(T, 1 / x), x, 0, 4),
        )
        yield (
            f"`zero_temperature` of U, {name}",
            lambda t=t, energy=energy: t.zero_temperature(energy),
            "`limit`",
            lambda energy=energy: sp.limit(energy, T, 0),
        )
        yield f"`low_temperature` of U, {name}", lambda t=t, u=energy: t.low_temperature(u, 2)


def roots():
    order = gs.root(x - sp.tanh(x / T), x, (0, 1))
    function = gs.lambdify(T, order)

    def solved(t):
        return scipy.optimize.brentq(lambda m: m - np.tanh(m / t), 1e-9, 1)

    for count in (1, 2000):
        sweep = np.linspace(0.3, 0.95, count)
        yield (
            f"`root` of the Curie-Weiss equation, {count:,} point{'s' * (count > 1)}",
            functools.partial(function, sweep),
            "`brentq`",
            lambda sweep=sweep: list(map(solved, sweep)),
        )
    yield (
        "The same to 300 certified digits",
        functools.partial(gs.lambdify(T, order, 300), "1/2"),
        "`findroot`",
        mpmath.workdps(300)(lambda: mpmath.findroot(lambda m: m - mpmath.tanh(2 * m), 0.9)),
    )


def typesetting():
    for name, expr in (
        ("ln Z of 2 spins", magnet("1/2", 1).log_partition),
        ("C of 3 spins", magnet(1, "3/2", "1/2").heat_capacity),
    ):
        text = gs.latex(expr)
        yield f"`latex`: {name}", lambda e=expr: gs.latex(e), "SymPy", lambda e=expr: sp.latex(e)
        yield "The same, abbreviated and broken", lambda e=expr: gs.latex(e, where=True, width=42)
        yield f"`parse_latex`: {name}", lambda text=text: gs.parse_latex(text, [T, J, B])
    simple = r"\frac{2 \cosh(B)}{T \cdot (3 + \exp(J))}"  # SymPy cannot read the other two
    yield (
        "`parse_latex`: a short fraction",
        lambda: gs.parse_latex(simple, [T, J, B]),
        "SymPy, with Lark",
        lambda: parse_latex(simple, backend="lark"),
    )


def operators():
    (a,), b = gs.bosons(1), BosonOp("b")
    for power in (4, 7):
        yield (
            f"(a + a†)^{power} in normal order",
            lambda k=power: (a + a.dag) ** k,
            "`normal_ordered_form`",
            lambda k=power: normal_ordered_form(
                sp.expand((b + Dagger(b)) ** k), recursive_limit=99
            ),
        )
    for count in (4, 200):
        yield f"`verify` of [H, Sx] = 0 for {count} spins", functools.partial(conserves, count)
    for count in (2, 3):
        level = functools.partial(gs.Level, simulate.local_strings(count)[:5])
        yield f"`Level.complement`, {count} qubits", lambda level=level: level().complement()
    for labels in (["X", "Z"], ["XX", "ZI", "IZ"]):
        name = ", ".join(labels)
        yield f"`scalar_curvature` of {name}", lambda g=labels: gs.GibbsManifold(g).scalar_curvature
    yield "`chart`: the Bloch ball's metric and volume", bloch_ball
    yield "`occam_ratio` of Z against X, Y, Z", odds
    for outcomes in (2, 6):
        yield f"`chain`: Potts model of {outcomes} states in a field", lambda q=outcomes: potts(q)


def conserves(count):
    spins = gs.spins(*["1/2"] * count)
    exchange = sum(spins[i].dot(spins[i - 1]) for i in range(count))
    assert gs.verify(gs.commutator(exchange, sum(spins).x), 0)


def bloch_ball():
    means = [x * sp.sin(J) * sp.cos(B), x * sp.sin(J) * sp.sin(B), x * sp.cos(J)]
    domain = {x: (0, 1), J: (0, sp.pi)}
    chart = gs.GibbsManifold(list("XYZ")).chart([x, J, B], expectations=means, domain=domain)
    return chart.metric, chart.volume_element


def odds():
    return gs.occam_ratio(gs.GibbsManifold(["Z"]), gs.GibbsManifold(list("XYZ")))


def potts(outcomes):
    left, right = gs.variables(left=range(outcomes), right=range(outcomes))
    same = sum(left.equals(i) * right.equals(i) for i in range(outcomes))
    return gs.chain([same, left.equals(0)]).log_partition


def states():
    rng = np.random.default_rng(0)
    for count in (2, 8):
        labels = simulate.local_strings(count)
        level = gs.GibbsManifold(labels)
        a, b = (level.at(rng.normal(0, 0.3, len(labels))).density_matrix for _ in "ab")
        pair = [qutip.Qobj(rho, dims=[[2] * count] * 2) for rho in (a, b)]
        halves = list(range(count // 2)), list(range(count // 2, count))
        for ours, theirs, given, other in (
            (gs.information.entropy, qutip.entropy_vn, [a], pair[:1]),
            (
                gs.information.mutual_information,
                qutip.entropy_mutual,
                [a, *halves],
                [pair[0], *halves],
            ),
            (gs.information.fidelity, qutip.fidelity, [a, b], pair),
            (gs.information.trace_distance, qutip.tracedist, [a, b], pair),
            (gs.relative_entropy, qutip.entropy_relative, [a, b], pair),
        ):
            title = f"`{ours.__name__}` of one matrix of {count} qubits"
            yield title, functools.partial(ours, *given), "QuTiP", functools.partial(theirs, *other)
        coarse = gs.GibbsManifold(labels[: 3 * count])
        yield (
            f"`project` on single sites, {count} qubits",
            lambda m=coarse, a=a: m.project(a).lagrange,
        )


def data():
    rng, folder = np.random.default_rng(0), Path(tempfile.mkdtemp())
    for size in (100, 200_000):
        path, names = folder / f"{size}.csv", list("abcdefghi")
        pd.DataFrame(rng.integers(2, size=(size, 9)), columns=names).to_csv(path, index=False)
        yield (
            f"`read_sample`, {size:,} rows",
            functools.partial(gs.read_sample, path),
            "pandas, `value_counts`",
            lambda path=path: pd.read_csv(path).value_counts(),
        )
    for count in (1, 2):
        sample = simulate.tomography(np.eye(2**count) / 2**count, 100, rng)
        strings = simulate.pauli_strings(count)
        levels = {"one": gs.GibbsManifold(strings[:1]), "all": gs.GibbsManifold(strings)}
        yield (
            f"`compare`, 1 against {len(strings)} parameters",
            lambda v=levels, s=sample: gs.compare(v, s),
        )


def least_time(call, answer):
    times = []
    while len(times) < 2 or (len(times) < 20 and sum(times) < 0.5):
        clear_cache()
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
        if times[-1] > TIME_OUT / 4:
            break
    answer.put(min(times))


def run():
    for group in (calculus, roots, typesetting, operators, states, data):
        for title, ours, *peer in group() if os.environ.get("ONLY", "") in group.__name__ else ():
            seconds = forked(least_time, ours)
            theirs = forked(least_time, peer[1], limit=TIME_OUT) if peer else None
            if peer and theirs is None:
                print(f"| {title} | {duration(seconds)} | {peer[0]} | no result |  |", flush=True)
            else:
                row(title, seconds, *peer[:1], theirs=theirs)
