"""Section IV: comparing levels of description."""

import numpy as np
import sympy as sp

import gibbsym as gs
from gibbsym import formulas

N, alpha, S, s = sp.symbols("N alpha S s", positive=True)
g, x, y, u, v = sp.symbols("g x y u v", real=True)

gs.claim.defined("18", gs.compare, "posterior odds are prior odds times the ratio of the evidences")
gs.claim.defined("19", gs.compare, "the evidence, by numerical integration")

# In the Gaussian approximation, in coordinates in which C = 1. The data are at (u, v), the coarser
# level is the first axis, and the prior is centred on the origin.
plane = gs.GibbsManifold.from_log_partition((x**2 + y**2) / 2, [x, y])
line = gs.GibbsManifold.from_log_partition(x**2 / 2, [x])


def gaussian(weight, manifold, *offsets):
    exponent = weight * sum(offset**2 for offset in offsets) / 2
    return sp.exp(-exponent) / gs.Entropic(manifold, weight).gaussian_normaliser


likelihood = gaussian(N, plane, u - x, v - y)
coarse = sp.Integral(likelihood.subs(y, 0) * gaussian(alpha, line, x), (x, -sp.oo, sp.oo))
fine = sp.Integral(
    likelihood * gaussian(alpha, plane, x, y), (x, -sp.oo, sp.oo), (y, -sp.oo, sp.oo)
)
printed = gaussian(N, line, v) * gaussian(alpha, line, u)
gs.claim("20", sp.Limit(coarse / printed, N, sp.oo), 1, scope="Gaussian, N → ∞",
         note="the evidence is misfit × prior")

occam = sp.exp(formulas.log_odds(N, alpha, 1, v**2 / 2))
gs.claim("21", sp.Limit(coarse / fine / occam, N, sp.oo), 1, scope="Gaussian, N → ∞",
         note="the ratio of the integrals tends to Eq. 21")

spin, nothing = gs.GibbsManifold(["Z"]), gs.GibbsManifold([], gs.qubits(1))
gain = (1 + g) / 2 * sp.log(1 + g) + (1 - g) / 2 * sp.log(1 - g)
derived = gs.occam_ratio(nothing, spin, [g], N, alpha, {g: (-1, 1)})
gs.claim("21", derived, sp.sqrt(N) * sp.exp(-N * gain) / (sp.sqrt(alpha) * sp.exp(-alpha * gain)),
         {g: (-1, 1)}, note="from two manifolds, for a coin")

sample = gs.Sample.from_counts([510_000, 490_000])
result = gs.compare({"O": nothing, "G": spin}, sample, alpha=2000, method="exact")
gs.claim.sampled("21", np.exp(result.log_odds("O", "G") - result.refinements[0].log_occam_ratio), 1,
                 0.01, scope="a coin, N = 1,000,000, α = 2000", note="against Eq. 19")

even = s * sp.log(N / alpha) / (2 * (N - alpha))
gs.claim("22", formulas.log_odds(N, alpha, s, even), 0,
         note="the relative entropy at which Eq. 21 gives even odds")
threshold = formulas.rule_of_thumb(formulas.chi2(N, even), s, N)
gs.claim("22", sp.Limit(threshold, N, sp.oo), 1, note="there χ²/s tends to ln N")

for extra in (2, 3):
    chance = formulas.chi2_tail(extra, extra)
    gs.claim("significance", chance, sp.Rational(1, 20), relation="<=", expect="refuted",
             scope=f"s = {extra}", note="χ²/s = 1 is significant at 5%")
