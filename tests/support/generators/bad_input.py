"""One argument of a valid call is spoilt. The call may succeed, or else raise a GibbsymError."""

import contextlib

import numpy as np
import sympy as sp

import gibbsym as gs
from generators.runner import family

x, T = sp.Symbol("x", real=True), sp.Symbol("T", positive=True)
JUNK = [
    None, "", "nonsense", -1, 0, 2.5, np.nan, np.inf, 1j, True, [], [[]], {}, (), [None], [1, "a"],
    [[1, 2], [3]], {"a": None}, {1: 2}, np.zeros((2, 3)), np.array([np.nan, 1]), object(), sp.zoo,
    sp.nan, sp.oo, sp.I, x, x > 0, sp.Matrix([[1, 2]]), sp.Function("f"), b"Z", {1, 2}, len,
]  # fmt: skip


def calls():
    qubit, rho = gs.GibbsManifold(["X", "Z"]), np.eye(4) / 4
    spin, sample = gs.spins("1/2", "1/2"), gs.Sample.from_settings({"Z": [7, 3], "X": [5, 5]})
    model, info = gs.thermodynamics(spin[0].dot(spin[1]) - x * spin[0].z, 1 / T), gs.information
    return [
        (gs.qubits, 2),
        (gs.spins, "1/2"),
        (gs.fermions, 2),
        (gs.bosons, 1, 3),
        (gs.operator, "X"),
        (gs.commutator, spin[0].x, spin[0].y),
        (gs.trace, spin[0].z),
        (gs.tensor, spin, spin),
        (gs.lattice, spin, 1),
        (gs.Level, ["X"]),
        (gs.canonical_correlation, "X", "Z", np.eye(2) / 2),
        (gs.GibbsManifold, ["X"], None, [x]),
        (gs.GibbsManifold.from_log_partition, sp.log(sp.cosh(x)), [x], None),
        (gs.chain, [[1, -1, -1, 1]], 3, None),
        (gs.relative_entropy, rho, rho),
        (qubit.at, [1, 2], None),
        (qubit.fit, [0.1, 0.2], None),
        (qubit.project, np.eye(2) / 2, None, None),
        (qubit.state, [1, x]),
        (qubit.cumulant, 0, 1),
        (qubit.expect, "Y"),
        (qubit.response, "Y"),
        (qubit.inverse, None),
        (qubit.copies, 2),
        (qubit.chart, qubit.lagrange),
        (qubit.at([1, 2]).expect, "Y"),
        (qubit.at([1, 2]).fisher, "sld"),
        (qubit.at([1, 2]).correlator, "X", "Y", 0.5),
        (info.reduced, rho, [0]),
        (info.entropy, rho, [0], 2),
        (info.purity, rho, [0]),
        (info.mutual_information, rho, [0], [1]),
        (info.concurrence, rho, (0, 1)),
        (info.negativity, rho, [0]),
        (info.fidelity, rho, rho),
        (info.trace_distance, rho, rho),
        (gs.thermodynamics, spin[0].z, 1 / T, None, None),
        (gs.Thermodynamics, sp.log(T), 1 / T),
        (model.at, {x: 1, T: 1}),
        (model.force, x),
        (model.susceptibility, x, None),
        (model.fisher, T, "sld"),
        (model.expect, spin[0].z),
        (model.derivative, T**2, T, [x]),
        (model.zero_temperature, T, None),
        (model.high_temperature, 1 / T, 2),
        (model.low_temperature, T, 1, None),
        (gs.lambdify, [x], sp.exp(x), None),
        (gs.lambdify(x, sp.exp(x)), 1),
        (gs.lambdify(x, sp.exp(x), 20), 1),
        (gs.root, x - T, x, (0, 9), None),
        (gs.simplify, sp.cosh(x) ** 2, None),
        (gs.series, sp.exp(T), T, 2, None),
        (gs.latex, x, None),
        (gs.parse_latex, "x", [x]),
        (gs.verify, x, x, None),
        (gs.claim, "1", x, x, None),
        (gs.check_manuscript, "absent.tex"),
        (gs.Sample.from_counts, [1, 2], None, None),
        (gs.Sample.from_observations, [["a"], ["b"]], None),
        (gs.Sample.from_settings, {"Z": [1, 2]}, None, None, None),
        (gs.Sample.from_projectors, [[1, 0], [0, 1]], [4, 5], None, 0),
        (gs.Sample.from_means, ["Z"], [0.5], 10, None, None),
        (gs.read_sample, np.eye(3)),
        (gs.estimate, qubit, sample, None, "laplace", 0),
        (gs.compare, {"a": qubit, "b": gs.GibbsManifold(["Z"])}, sample, None, None, "laplace"),
        (gs.search, ["X", "Z"], sample, None),
        (gs.occam_ratio, gs.GibbsManifold(["Z"]), qubit, [0, "1/2"], 400, 4),
        (gs.Entropic, qubit, 1, None),
        (gs.formulas.chi2_tail, 1, 2),
        (gs.formulas.chi2_quadratic, 9, [[1]], [1]),
    ]


@family(1400)
def spoilt_arguments(dice):
    function, *arguments = dice.choice(calls())
    arguments[dice.randrange(len(arguments))] = dice.choice(JUNK)
    with contextlib.suppress(gs.GibbsymError):
        function(*arguments)
