"""Section V: Wolf's die."""

import sympy as sp

import gibbsym as gs
from gibbsym import formulas

figure = gs.claim.figure

# The white die of Rudolf Wolf, as given by Jaynes.
counts = sp.Matrix([3246, 3449, 2897, 2841, 3635, 3932])
N = sum(counts)
f = counts / N

(face,) = die = gs.variables(face=range(1, 7))
G1, G2 = face - 3.5, 1 - 3 * face.equals(3, 4)
gs.claim("23", G1, sp.diag(*(i - sp.Rational(7, 2) for i in range(1, 7))),
         note="the centre of gravity")
gs.claim("24", G2, sp.diag(1, 1, -2, -2, 1, 1), note="the long axis")

levels = {
    "O": gs.GibbsManifold([], die),
    "G": gs.GibbsManifold([G1, G2]),
    "F": gs.GibbsManifold(face.indicators),
}
mu = levels["F"].state(expectations=f[1:])
states = {"O": levels["O"].state([]), "G": levels["G"].project(mu), "F": mu}
p = states["G"].probabilities

frequencies = ["0.16230", "0.17245", "0.14485", "0.14205", "0.18175", "0.19660"]
deviations = ["-0.00437", "+0.00578", "-0.02182", "-0.02462", "+0.01508", "+0.02993"]
for i in range(6):
    figure("Table I", f"wolf.f{i + 1}", mu.probabilities[i], frequencies[i],
           note=f"f of face {i + 1}")
    delta = mu.probabilities[i] - states["O"].probabilities[i]
    figure("Table I", f"wolf.delta{i + 1}", delta, deviations[i], note=f"Δ of face {i + 1}")
figure("Sec. V", "wolf.inv_sqrt_N", 1 / sp.sqrt(N), "0.007", note="1/√N")
figure("Sec. V", "threshold.lnN", sp.log(N), "10", note="ln N")
figure("23", "wolf.g1", mu.expect(G1), "0.0983", note="the mean of G₁")
figure("24", "wolf.g2", mu.expect(G2), "0.1393", note="the mean of G₂")


def quadratic(coarse, fine, at, level="F"):
    """Eq. 2 in the means of one level, with the metric at one of the states."""
    m = levels[level]
    means = [
        sp.Matrix([states[name].expect(op) for op in m.observables.values()])
        for name in (coarse, fine)
    ]
    there = (
        states[at]
        if at == level
        else m.state(expectations=[states[at].expect(op) for op in m.observables.values()])
    )
    return formulas.chi2_quadratic(N, there.correlation, means[1] - means[0])


# The paper leaves open whether χ² is 2NS or Eq. 2, and at which state the metric is taken.
table = {"OG": (2, "262", "131"), "GF": (3, "9", "3"), "OF": (5, "271", "54")}
readings = {
    "OG": {"sigma": "O", "p": "G"},
    "GF": {"p": "G", "f": "F", "sigma": "O"},
    "OF": {"sigma": "O", "f": "F"},
}
chi2 = {}
for step, (s, total, each) in table.items():
    coarse, fine = step
    name = f"{coarse} → {fine}"
    gs.claim("Table II", levels[fine].dimension - levels[coarse].dimension, s, note=f"s for {name}")
    chi2[step] = formulas.chi2(N, gs.relative_entropy(states[fine], states[coarse]))
    values = {"entropy": (chi2[step], "2NS")}
    for key, at in readings[step].items():
        values[f"quadratic_at_{key}"] = (
            quadratic(coarse, fine, at, fine),
            f"Eq. 2, metric at the fit on {at}",
        )
    for key, (value, reading) in values.items():
        wrong = step == "OG" or (step, key) == ("OF", "quadratic_at_f")
        figure("Table II", f"wolf.chi2.{step}.{key}", value, total,
               "refuted" if wrong else "reproduced", note=f"χ² for {name}", reading=reading)
    figure("Table II", f"wolf.chi2_per_s.{step}.entropy", chi2[step] / s, each,
           note=f"χ²/s for {name}")

figure("Sec. V", "wolf.pdf_271", formulas.chi2_density(271, 5), "1e-56", note="the density of χ²",
       reading="at 271")
figure("Sec. V", "wolf.pdf_exact", formulas.chi2_density(chi2["OF"], 5), "1e-56",
       note="the density of χ²", reading="at 2NS")

alpha = formulas.evidence_estimate(N, 5, chi2["OF"])
odds = {step: gs.occam_ratio(levels[step[0]], levels[step[1]], mu, N, alpha) for step in table}
for a in range(2):
    figure("Sec. V", f"wolf.lambda{a + 1}", states["G"].lagrange[a], note=f"λ of G{'₁₂'[a]}")
figure("Sec. V", "wolf.alpha", alpha, note="α by Eq. 16")
for step, value in odds.items():
    figure("Sec. V", f"wolf.eq21.{step}", value,
           note=f"odds for {step[0]} against {step[1]}, by Eq. 21")
gs.claim("ranking", sp.log(odds["GF"]), 0, relation=">",
         note="G is more plausible than F, though by only 4 to 1")
gs.claim("ranking", -sp.log(odds["OF"]), 0, relation=">", note="F is more plausible than O")
