"""Section VI: Ising against Heisenberg."""

import sympy as sp

import gibbsym as gs
from gibbsym import formulas

figure = gs.claim.figure
r, theta, N, alpha = sp.symbols("r theta N alpha", positive=True)
domain = {r: (0, 1), theta: (0, sp.pi / 2)}
degree = sp.pi / 180

ising, heisenberg = gs.GibbsManifold(["Z"]), gs.GibbsManifold(["X", "Y", "Z"])
chart = heisenberg.chart(
    [r, theta], expectations=[r * sp.sin(theta), 0, r * sp.cos(theta)], domain=domain
)
mu = chart.state
s = heisenberg.dimension - ising.dimension

# Everything below comes from this one expression.
odds = gs.occam_ratio(ising, heisenberg, mu, N, alpha)
(exponential,) = odds.atoms(sp.exp)
log_odds = sp.log(odds / exponential) + exponential.exp
per_s = formulas.chi2(N, -exponential.exp.subs(N, alpha + 1)) / s

z = r * sp.cos(theta)
entropy = r * sp.atanh(r) - z * sp.atanh(z) + sp.log((1 - r**2) / (1 - z**2)) / 2
gs.claim("21", odds, N / alpha * sp.exp(-(N - alpha) * entropy), domain, note="the odds for Ising")
eq25 = N * r * sp.atanh(r) * theta**2 / 2
gs.claim("25", per_s, eq25, {r: (0, 1)}, (theta, 4), sharp=True, note="χ²/s for a small tilt")

at_model = heisenberg.state(expectations=[0, 0, z], domain=domain)
readings = {
    "eq25": (N * chart.metric[1, 1] * theta**2 / 2, "Eq. 25"),
    "entropy": (per_s, "2NS"),
    "quadratic_at_model": (
        formulas.chi2_quadratic(N, at_model.correlation, mu.expectations - at_model.expectations)
        / s,
        "Eq. 2, metric at the Ising state",
    ),
}
size, curves = 20_000, {}
figure("25", "qubit.r0.73.metric_theta", chart.metric[1, 1].subs(r, sp.Rational("0.73")), "0.678",
       note="the polar metric at r = 0.73")
for length, printed, critical in (("0.73", ["2.1", "8.3", "18.6"], "2"), ("0.995", [], "1")):
    given = {r: sp.Rational(length), N: size}
    for tilt, rounded in enumerate(printed, 1):
        for key, (value, reading) in readings.items():
            figure("25", f"qubit.r{length}.deg{tilt}.chi2_per_s.{key}",
                   value.subs(given).subs(theta, tilt * degree), rounded, note=f"χ²/s at {tilt}°",
                   reading=reading)
    tilt = sp.Symbol("theta", positive=True)
    for key in ("eq25", "entropy"):
        excess = (readings[key][0] - sp.log(N)).subs(given).subs(theta, tilt * degree)
        figure("Sec. VI", f"qubit.r{length}.critical_deg.{key}", gs.root(excess, tilt, (0.5, 5)),
               critical, note=f"the critical angle in degrees at r = {length}",
               reading=readings[key][1])

    from_sigma = formulas.chi2(N, gs.relative_entropy(mu, heisenberg.state([0, 0, 0])))
    strength = formulas.evidence_estimate(N, heisenberg.dimension, from_sigma).subs(given)
    log_curve = log_odds.subs(given).subs({alpha: strength, theta: tilt * degree})
    curves[f"r = {length}"] = sp.exp(log_curve, evaluate=False)
    figure("Sec. VI", f"qubit.r{length}.alpha", strength, note=f"α by Eq. 16 at r = {length}")
    for angle in (1, 2, 3):
        figure("Sec. VI", f"qubit.r{length}.deg{angle}.eq21",
               sp.exp(log_curve.subs(tilt, angle), evaluate=False),
               note=f"odds for Ising at r = {length} and {angle}°")

tail = formulas.chi2_tail((s * per_s).subs({r: sp.Rational("0.73"), N: size, theta: degree}), s)
gs.claim("significance", tail, sp.Rational(1, 20), relation="<=", expect="refuted",
         scope="r = 0.73, 1°", note="the gain at 1° is significant at 5%")
gs.claim.plot(
    "Sec. VI",
    curves,
    tilt,
    (0, 2.5),
    "The odds for Ising against Heisenberg by Eq. 21, against the tilt θ in degrees, "
    "for N = 20,000.",
    logarithmic=True,
)
