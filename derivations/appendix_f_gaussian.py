"""Appendix F: the Gaussian approximation and the thermodynamic limit."""

import numpy as np
import sympy as sp
from scipy.integrate import quad

import gibbsym as gs
from gibbsym import abstract

S, Entropic = gs.relative_entropy, gs.Entropic
alpha, N, eps, p = sp.symbols("alpha N epsilon p", positive=True)
a, b, x, y = sp.symbols("a b x y", real=True)
series = (eps, 4)  # projections are found as series in the distance ε from σ

families = {
    "three outcomes, σ = (1/5, 2/5, 2/5)": ([[1, 0, 0], [0, 1, -1]], [1, 2, 2]),
    "a qubit with Z and X, σ = diag(4/5, 1/5)": (["Z", "X"], [4, 1]),
}
for family, (observables, weights) in families.items():
    m, base = gs.GibbsManifold(observables, weights), gs.GibbsManifold(observables[:1], weights)
    sigma, omega = m.state([0, 0]), m.state([a * eps, b * eps])
    gs.claim("F1", S(sigma, omega), S(omega, sigma), order=(eps, 3), sharp=True, scope=family,
             note="S is symmetric")
    near = Entropic(m, eps**-2).density(omega) / Entropic(m, eps**-2, omega).density(sigma)
    gs.claim("F3", near, 1, order=(eps, 1), sharp=True, scope=f"{family}, α = 1/ε²",
             note="state and centre may change places")

    omega = m.state([eps, 2 * eps])
    zeta = base.project(omega, order=series)
    across = gs.GibbsManifold(base.level.complement(sigma, m.level).observables, weights).project(
        omega, order=series
    )
    sides = [S(omega, zeta), S(omega, across)], [S(across, sigma), S(zeta, sigma)]
    note = "reconstructed, as the diagram is lost: σ, ω and its two projections form a rectangle"
    gs.claim("F5", *sides, order=(eps, 3), sharp=True, scope=family, note=note)
    prior = Entropic(m, alpha)
    gs.claim("F7", prior.exponent(omega), sum(prior.fibre_exponents(omega, base.level, series)),
             order=(eps, 3), sharp=True, scope=family,
             note="the exponent splits over fibre and base")

    # Along the complement, the means of the base change only at second order.
    fibre = gs.GibbsManifold(base.level.complement(sigma, m.level).observables, weights).state(
        [eps]
    )
    gs.claim("F4", fibre.expect(observables[0]), sigma.expect(observables[0]), order=(eps, 2),
             sharp=True, scope=family, note="the fibre is the manifold of the complement")

# F2 on the Bloch axis, where z = ε·x makes the integrand a series in ε = 1/√α.
axis = gs.GibbsManifold(["Z"])
prior = Entropic(axis, eps**-2)
integrand = prior.normaliser(axis.chart([y], expectations=[y], domain={y: (-1, 1)})).function.subs(
    y, eps * x
)
integral = sp.Integral(eps * integrand.series(eps, 0, 4).removeO(), (x, -sp.oo, sp.oo))
gs.claim("F2", integral / prior.gaussian_normaliser, 1, order=(eps, 2), sharp=True,
         scope="two outcomes, α = 1/ε², term by term", note="the normaliser is Gaussian up to 1/α")
bloch = gs.GibbsManifold(["X", "Y", "Z"])
angles = sp.symbols("theta phi", positive=True)
ball = bloch.chart(
    [p, *angles],
    expectations=[
        p * sp.sin(angles[0]) * sp.cos(angles[1]),
        p * sp.sin(angles[0]) * sp.sin(angles[1]),
        p * sp.cos(angles[0]),
    ],
    domain={p: (0, 1), angles[0]: (0, sp.pi)},
)
radial = gs.lambdify(p, Entropic(bloch, 1000).normaliser(ball).function.subs(angles[0], sp.pi / 2))
gs.claim.sampled("F2", 4 * np.pi * quad(radial, 0, 0.5)[0], (2 * np.pi / 1000) ** 1.5, 3e-3,
                 scope="the Bloch ball, α = 1000", note="by quadrature")

H = abstract.observables("H_1:4")
omega, sigma = abstract.State(r"\omega"), abstract.State(r"\sigma")
zeta = abstract.project(r"\pi", omega, H, sigma)
gs.claim("F6", S(omega, sigma), S(omega, zeta) + S(zeta, sigma), note="the law of Pythagoras")

family, (observables, weights) = next(iter(families.items()))
fine, coarse = gs.GibbsManifold(observables, weights), gs.GibbsManifold(observables[:1], weights)
gs.claim.defined("F8", Entropic.gaussian_product, "the factors of F8 and F9")

omega, mu, prior = coarse.state([a * eps]), fine.state([eps, 2 * eps]), Entropic(coarse, alpha)
parts = prior.gaussian_product(omega, mu, N, series)
gs.claim("F8", N * S(mu, omega) + prior.exponent(omega), sum(parts.values()), order=(eps, 3),
         sharp=True, scope=family, note="likelihood × prior, if F ⊃ G")

# In the limit, the exponent grows as N times two squared distances: those are the δ functions.
rho = coarse.project(mu, order=series)
growth = sp.Limit(sum(parts.values()) / N, N, sp.oo)
gs.claim("F10", growth, S(mu, rho) + S(omega, rho), order=(eps, 3), scope=f"{family}, Gaussian",
         note="for N → ∞, μ and ω are both pinned to ρ")

omega, mu, prior = fine.state([eps, 2 * eps]), coarse.state([3 * eps]), Entropic(fine, 1)
seen = coarse.project(omega, order=series)
parts = prior.gaussian_product(omega, mu, N, series)
gs.claim("F9", N * S(mu, seen) + prior.exponent(omega), sum(parts.values()), order=(eps, 3),
         sharp=True, scope=f"{family}, α = 1", note="likelihood × prior, if F ⊂ G")
growth = sp.Limit(sum(parts.values()) / N, N, sp.oo)
gs.claim("F11", growth, S(seen, mu), order=(eps, 3), scope=f"{family}, Gaussian",
         note="for N → ∞, only the measured part of ω is pinned")
