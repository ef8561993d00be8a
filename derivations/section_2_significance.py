"""Section II: statistical significance."""

import numpy as np
import sympy as sp

import gibbsym as gs

N, k, x, eps = sp.symbols("N k x epsilon", positive=True)
a, b = sp.symbols("a b", real=True)

families = {
    "three outcomes, σ = (1/2, 1/3, 1/6)": gs.GibbsManifold([[0, 1, 0], [0, 0, 1]], [3, 2, 1]),
    "a qubit with X and Z, σ = diag(4/5, 1/5)": gs.GibbsManifold(["X", "Z"], [4, 1]),
}
for family, m in families.items():
    rho, mu = m.state([0, 0]), m.state([a * eps, b * eps])
    df = mu.expectations - rho.expectations
    chi2 = gs.formulas.chi2(N, gs.relative_entropy(mu, rho))
    printed = N * (df.T * rho.correlation.inv() * df)[0]
    gs.claim("1", chi2, printed, order=(eps, 3), sharp=True, scope=family, note="2NS is χ²")
gs.claim.defined("2", gs.formulas.chi2_quadratic, "χ² as a quadratic form")

pdf = gs.formulas.chi2_density(x, k)
gs.claim("3", pdf, 2 ** (-k / 2) / sp.gamma(k / 2) * x ** (k / 2 - 1) * sp.exp(-x / 2),
         note="the density of χ²")
gs.claim("3", sp.Integral(pdf, (x, 0, sp.oo)), 1, note="it is normalised")
gs.claim("3", pdf.diff(x).subs(x, k - 2), 0, {k: (2, sp.oo)}, note="it peaks at k − 2")
gs.claim("4", sp.Integral(x * pdf, (x, 0, sp.oo)), k, note="the mean")
gs.claim("4", sp.Integral((x - k) ** 2 * pdf, (x, 0, sp.oo)), 2 * k, note="the variance")

ratio = sp.Limit(pdf.subs(k, 5) / sp.exp(-x / 2), x, sp.oo)
gs.claim("5", ratio, 1, expect="refuted", scope="k = 5",
         note="the ratio of the two sides tends to 1")
logs = sp.Limit(sp.expand_log(sp.log(pdf)) / (-x / 2), x, sp.oo)
gs.claim("5", logs, 1, note="repaired: the ratio of their logarithms tends to 1")
gs.claim.figure("5", "eq5.prefactor_271", (pdf / sp.exp(-x / 2)).subs({x: 271, k: 5}),
                note="the factor left out at x = 271, k = 5")

# The concentration theorem, on simulated throws of a die with four faces.
rng, p = np.random.default_rng(0), np.array([0.4, 0.3, 0.2, 0.1])
die = gs.GibbsManifold(list(np.eye(4)[1:]), p)
for size in (400, 40_000):
    f = rng.multinomial(size, p, 20_000) / size
    values = 2 * size * gs.relative_entropy(die.fit(f[:, 1:]), p)
    scope = f"20,000 samples of N = {size}, k = 3"
    gs.claim.sampled("concentration", [values.mean(), values.var()], [3, 6], 0.05, scope=scope,
                     note="2NS has mean k and variance 2k")
    gs.claim.sampled("concentration", f.std(0), np.sqrt(p * (1 - p) / size), 0.03, scope=scope,
                     note="deviations fall as 1/√N")
