"""Appendix B: the relevant part of a state."""

import numpy as np
import sympy as sp

import gibbsym as gs
from gibbsym import abstract

S = gs.relative_entropy
x, y, z, u, v = sp.symbols("x y z u v", real=True)
p = sp.Symbol("p", positive=True)

gs.claim.defined("B1", gs.relative_entropy, "the relative entropy")
gs.claim.defined("B2", gs.GibbsManifold.project, "the relevant part")
gs.claim.cited("B3", "the error probability of the quantum Stein lemma, which only B4 uses")
gs.claim.cited("B4", "the quantum Stein lemma of Hiai and Petz, and of Ogawa and Nagaoka")
gs.claim.cited("B5", "that the relevant part has the Gibbs form is due to Ruskai")
gs.claim.defined("B6", gs.GibbsManifold.partition_function, "the partition function")

F = abstract.observables("G_1 G_2 F")
G = F[:2]
rho, sigma, tau = (abstract.State(name) for name in (r"\rho", r"\sigma", r"\tau"))
relevant, other = abstract.project(r"\pi", rho, G, sigma), abstract.Gibbs(r"\omega", G, sigma)
gs.claim("B5", S(rho, sigma) - S(relevant, sigma), S(rho, relevant),
         note="with Klein's inequality: a Gibbs state with the right means solves B2")
gs.claim("B7", S(rho, other) - S(rho, relevant), S(relevant, other),
         note="with Klein's inequality: no other Gibbs state is nearer to ρ")

uniform = abstract.Gibbs(r"\omega", G, abstract.State(r"\sigma", sp.S.Zero))
plain = abstract.State(r"\omega", -sum(x * g for x, g in zip(uniform.lagrange, G, strict=True)))
gs.claim("B8", uniform.expect(uniform.exponent), uniform.expect(plain.exponent),
         note="a uniform σ drops out of the exponent")

# Relative entropies are not negative, so two states with S(a‖b) = −S(b‖a) are the same.
twice, once = abstract.project("a", relevant, G, tau), abstract.project("b", rho, G, tau)
gs.claim("B9", S(twice, once), -S(once, twice),
         note="projecting again, even with another reference")
stepwise = abstract.project("a", abstract.project("c", rho, F, sigma), G, sigma)
gs.claim("B10", S(stepwise, relevant), -S(relevant, stepwise),
         note="projecting in two steps, if G ⊂ F")

# The same for a qubit, where the projections have closed forms.
state = (
    sp.eye(2)
    + x * gs.operator("X").matrix()
    + y * gs.operator("Y").matrix()
    + z * gs.operator("Z").matrix()
) / 2
domain = {x: (0, "1/2"), y: (0, "1/2"), z: (0, "1/2")}
X, Y, Z = gs.qubits(1)[0]
rho = gs.GibbsManifold([X, Y, Z]).state(expectations=[x, y, z], domain=domain)
plane = gs.GibbsManifold([X, Z], [3, 1])
axis = gs.GibbsManifold([Z])
slanted = gs.GibbsManifold([X + Z])
gs.claim("B9", axis.project(plane.project(rho)).density_matrix, sp.diag(1 + z, 1 - z) / 2, domain,
         scope="a qubit, σ = diag(3/4, 1/4), τ uniform", note="in closed form")
gs.claim("B10", axis.project(slanted.project(rho)).expect(Z), (x + z) / 2, domain, scope="a qubit",
         note="if G is not in F, two steps give another state")

U = sp.Matrix([[3, 4 * sp.I], [4 * sp.I, 3]]) / 5
turned = gs.GibbsManifold([U * op.matrix() * U.H for op in (X, Z)], U * sp.diag(3, 1) * U.H)
means = [sp.expand((U * state * U.H * op.matrix()).trace()) for op in turned.observables.values()]
moved = turned.state(expectations=means, domain=domain).density_matrix
gs.claim("B11", moved, U * plane.project(rho).density_matrix * U.H, domain,
         scope="a qubit, σ = diag(3/4, 1/4), one rotation", note="covariance")

ladder = gs.GibbsManifold([[1, 0, -1]])
ends = [sp.Matrix([3, 4, 1]) / 8, sp.Matrix([1, 4, 3]) / 8]
mixed = sum((ladder.state(expectations=[e[0] - e[2]]).probabilities[1] for e in ends), 0) / 2
gs.claim("nonlinearity", ladder.state(expectations=[0]).probabilities[1], mixed, relation=">",
         scope="three outcomes",
         note="the projection of a mixture is not the mixture of the projections")
gs.claim.cited("Kawasaki-Gunton", "the duality with their projector")

# With no closed form: random states of three levels.
rng, found = np.random.default_rng(0), []
for _ in range(5):
    noise = rng.normal(size=(5, 3, 3)) + 1j * rng.normal(size=(5, 3, 3))
    a, b, c, d, e = noise + noise.conj().mT
    rho, sigma = (m @ m + np.eye(3) for m in (d, e))
    rho, U = rho / rho.trace(), np.linalg.eigh(c)[1]
    direct = gs.GibbsManifold([a, b], sigma).project(rho).density_matrix
    turn = [U @ m @ U.conj().T for m in (a, b, sigma, rho, direct)]
    found.append([gs.GibbsManifold(turn[:2], turn[2]).project(turn[3]).density_matrix, turn[4]])
gs.claim.sampled("B11", *np.swapaxes(found, 0, 1), 1e-9, scope="5 random systems of three levels",
                 note="covariance")
