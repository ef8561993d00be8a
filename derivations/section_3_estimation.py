"""Section III: estimating Lagrange parameters."""

import numpy as np
import sympy as sp

import gibbsym as gs
from gibbsym import abstract, formulas

N, alpha, eps, t, k, chi2, S = sp.symbols("N alpha epsilon t k chi^2 S", positive=True)
a, b, f, x = sp.symbols("a b f x", real=True)

gs.claim.defined("6", gs.estimate, "Bayes' rule")
gs.claim.defined("7", gs.Sample.from_means, 'the likelihood of sample means, with measured="stein"')
gs.claim.defined("8", gs.Entropic.normaliser, "its normalisation by the volume C10")

# Among the states ρ with the measured means, μ is nearest to ω, so it gives the leading exponent.
F = abstract.observables("F_1:4")
omega, rho = abstract.State(r"\omega"), abstract.State(r"\rho")
mu = abstract.project(r"\mu", rho, F, omega)
excess = gs.relative_entropy(rho, omega) - gs.relative_entropy(mu, omega)
gs.claim("9", excess, gs.relative_entropy(rho, mu),
         note="every other state with the same means is further from ω, by S(ρ‖μ)")

# Likelihood × prior, against the Gaussian posterior. What does not depend on ω is taken off.
family = "three outcomes, σ = (1/5, 2/5, 2/5)"
full = gs.GibbsManifold([[1, 0, 0], [0, 1, -1]], [1, 2, 2])
coarse = gs.GibbsManifold([[1, 0, 0]], [1, 2, 2])

omega, mu = coarse.state([a * eps]), full.state([eps, 2 * eps])
prior = gs.Entropic(coarse, alpha)
parts = prior.gaussian_product(omega, mu, N, (eps, 4))
exponent = (
    N * gs.relative_entropy(mu, omega) + prior.exponent(omega) - parts["misfit"] - parts["prior"]
)
gs.claim("10", exponent, parts["measured"], order=(eps, 3), sharp=True, scope=family,
         note="the posterior if F ⊃ G")

omega, mu = full.state([eps, 2 * eps]), coarse.state([3 * eps])
prior = gs.Entropic(full, 1)
parts = prior.gaussian_product(omega, mu, 3, (eps, 4))
likelihood = 3 * gs.relative_entropy(mu, coarse.project(omega))
exponent = likelihood + prior.exponent(omega) - parts["misfit"] - parts["prior"]
gs.claim("11", exponent, parts["measured"] + parts["unmeasured"], order=(eps, 3), sharp=True,
         scope=f"{family}, N = 3α", note="the posterior if F ⊂ G")

# Eq. 12 against the true peak. One Newton step from it gives the distance to leading order.
gs.claim.defined("12", formulas.interpolation, "the interpolated state")
coin = gs.GibbsManifold([[1, 0]], [2, 1], [x])
height = (1 - t) * gs.relative_entropy(coin.state([eps]), coin.state()) + t * gs.Entropic(
    coin, 1
).exponent(coin.state())
centre = formulas.interpolation(0, eps, 1 - t, t)
distance = (height.diff(x) / height.diff(x, 2)).subs(x, centre)
scope = "two outcomes, σ = (2/3, 1/3)"
gs.claim("12", centre - distance, (1 - t) * eps, {t: (0, 1)}, (eps, 2), sharp=True, scope=scope,
         note="it is the peak, up to ε²")
gs.claim("12", centre - distance, (1 - t) * eps, order=(t, 2), sharp=True, scope=scope,
         note="and up to t²")

G = abstract.observables("G_1:4")
tau = abstract.State(r"\tau")
sigma, fitted = abstract.Gibbs(r"\sigma", G, tau), abstract.Gibbs(r"\mu", G, tau)
rho = abstract.State(r"\rho", formulas.interpolation(sigma.log, fitted.log, N, alpha))
slopes = [-sp.expand(rho.log).coeff(g) for g in G]
rest = rho.log + sum(x * g for x, g in zip(slopes, G, strict=True))
gs.claim("13", sp.expand(rest).coeff(tau.exponent), 1, scope="every dimension",
         note="ln ρ is ln τ plus a member of the level")
mixed = [
    alpha / (alpha + N) * p + N / (alpha + N) * q
    for p, q in zip(sigma.lagrange, fitted.lagrange, strict=True)
]
gs.claim("14", slopes, mixed, scope="every dimension",
         note="the Lagrange parameters interpolate linearly")

spin = gs.GibbsManifold({"X": "X", "Z": "Z"})
errors = [
    gs.estimate(spin, gs.Sample.from_means(["Z"], [0], n, "stein"), 400, "exact").errors
    for n in (500, 9600)
]
gs.claim.sampled("error bars", errors, [[400**-0.5, 900**-0.5], [400**-0.5, 0.01]], 0.02,
                 scope="a qubit, α = 400, N = 500 and 9600",
                 note="1/√(α + N) if measured, and 1/√α if not")

gs.claim.defined("15", gs.estimate, 'the regime of Eq. 16; method="paper" refuses χ² ≤ k')
gs.claim.cited("16", "the evidence procedure is from J. Rau, Phys. Rev. A 82, 012104 (2010)")
estimate = formulas.evidence_estimate(N, k, chi2)
gs.claim("16", formulas.prior_share(N, estimate), k / chi2, note="the share of the prior")
evidence = t ** (k / 2) * sp.exp(-t * chi2 / 2)
gs.claim("16", evidence.diff(t).subs(t, formulas.prior_share(N, estimate)), 0,
         note="it makes the Gaussian evidence stationary")
gs.claim("16", sp.Limit(estimate.subs(chi2, formulas.chi2(N, S)), N, sp.oo), k / (2 * S),
         note="for large N, α does not depend on N")

# The thermal source.
p = sp.symbols("f_1 f_2", positive=True)
frequencies = sp.Matrix([1 - sum(p), *p])
derived = formulas.chi2(N, gs.relative_entropy(frequencies, sp.Matrix([2, 1, 1]) / 4))
printed = (
    2
    * N
    * sum(
        fi * sp.log(fi / pi) for fi, pi in zip(frequencies, sp.Matrix([2, 1, 1]) / 4, strict=True)
    )
)
gs.claim("17", derived, printed, {p[0]: (0, 1), p[1]: (0, 1 - p[0])}, scope="three outcomes",
         note="χ² of frequencies")
strength = formulas.evidence_estimate(12_000, 24, 96)
beta = formulas.interpolation(sp.Rational(1, 100), sp.Rational(1, 110), 12_000, strength)
gs.claim.figure("17", "thermal.t", formulas.prior_share(12_000, strength), "1/4", note="α/(α + N)")
gs.claim.figure("17", "thermal.T", 1 / beta, "107.3", note="the posterior temperature in K")
gs.claim.figure("17", "thermal.alpha", strength, note="α")

# The same from counts: 25 levels 20 K apart at 110 K, bent at fixed energy until χ² = 96.
levels = np.arange(25) * 20.0
bent = gs.GibbsManifold([levels, levels**2])
source = gs.GibbsManifold({"H": levels})
energy, square = bent.at([1 / 110, 0]).expectations
trials = bent.fit(np.c_[np.full(200, energy), square * np.linspace(1, 1.05, 200)])
misfit = 24_000 * gs.relative_entropy(trials, source.at([1 / 100]))
counts = 12_000 * bent.fit([energy, np.interp(96, misfit, trials.expectations[:, 1])]).probabilities
model = gs.GibbsManifold({"H": levels}, source.at([1 / 100]))
post = gs.estimate(model, gs.Sample.from_counts(counts), method="paper")
gs.claim.sampled("17", 1 / post.lagrange(absolute=True)["H"].mean, 107.3, 5e-4,
                 scope="25 levels, 20 K apart", note="the whole procedure on counts gives 107.3 K")
