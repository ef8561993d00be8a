"""Appendix E: the entropic distribution."""

import sympy as sp

import gibbsym as gs
from gibbsym import abstract, formulas

S, Entropic = gs.relative_entropy, gs.Entropic
alpha, N = sp.symbols("alpha N", positive=True)
x, y, u, v = sp.symbols("x y u v", real=True)
X, Y, Z = gs.qubits(1)[0]

gs.claim.defined("E1", Entropic.density, "the entropic distribution")

plane = gs.GibbsManifold([X, Z], [3, 1], [x, y])
U = sp.Matrix([[3, 4 * sp.I], [4 * sp.I, 3]]) / 5
turned = gs.GibbsManifold([U * op.matrix() * U.H for op in (X, Z)], U * sp.diag(3, 1) * U.H, [x, y])
scope = "a qubit with X and Z, σ = diag(3/4, 1/4)"
gs.claim("E2", turned.state().density_matrix, U * plane.state().density_matrix * U.H,
         scope=f"{scope}, one rotation", note="the same λ gives the rotated state")
gs.claim("E2", *(Entropic(m, alpha).exponent(m.state()) for m in (turned, plane)),
         scope=f"{scope}, one rotation", note="which has the same density")
gs.claim("E2", turned.correlation, plane.correlation, scope=f"{scope}, one rotation",
         note="and the same volume")

axis = gs.GibbsManifold([X], [3, 1], [x])
gs.claim("E3", Entropic(axis, alpha).density(axis.state()),
         Entropic(plane, alpha).density(plane.state([x, 0])), scope=scope,
         note="the density on a coarser level is a restriction, though not a marginal")

# E4, for σ ∝ exp(X) ⊗ 1 and the level of Z on each qubit.
A, B = gs.qubits(2)
sigma = gs.GibbsManifold([A.x]).state([-1])
both = gs.GibbsManifold([A.z, B.z, A.z * B.z], sigma)
omega, prior = both.state([0, 0, 1]), Entropic(both, 1)
singles = gs.GibbsManifold([A.x, A.y, A.z, B.x, B.y, B.z])
marginals = singles.project(omega)  # off the manifold of `both`, where the density is 0
scope = "two qubits, σ ∝ exp(X ⊗ 1), ω ∝ exp(X ⊗ 1 − Z ⊗ Z)"
gs.claim("E4", prior.density(omega), prior.density(marginals), relation="<=", expect="refuted",
         scope=scope, note="the product of the marginals is at least as likely as ω")
gs.claim.figure("E4", "e4.marginal_x", omega.expect(A.x), note="⟨X⟩ of the marginal")
gs.claim.figure("E4", "e4.manifold_x", sigma.expect(A.x),
                note="⟨X⟩ of the only state on the manifold with its ⟨Z⟩")

GA, FB = abstract.observables("G F")
sigma, omega = abstract.State(r"\sigma"), abstract.State(r"\omega")
product = abstract.project(r"\pi", omega, [GA, FB], sigma)
note = "repaired: with the marginals' relevant parts, the exponent falls by a relative entropy"
gs.claim("E4", alpha * S(omega, sigma) - alpha * S(product, sigma), alpha * S(omega, product),
         note=note)

left, right = gs.GibbsManifold([X, Z], [3, 1]), gs.GibbsManifold([Y])
whole = gs.GibbsManifold([A.x, A.z, B.y], gs.GibbsManifold([A.z]).state([-sp.log(3) / 2]))
parts = Entropic(left, alpha).density(left.state([x, y])) * Entropic(right, alpha).density(
    right.state([u])
)
gs.claim("E5", Entropic(whole, alpha).density(whole.state([x, y, u])), parts,
         scope="two qubits, σ = diag(3/4, 1/4) ⊗ 1/2", note="the density factorises")
gs.claim.cited(
    "uniqueness",
    "shown by Aczél, Forte and Ng and by Ochs; "
    "for a quantum σ that is not uniform it is a conjecture",
)

mu = abstract.State(r"\mu")
rho = abstract.State(r"\rho", formulas.interpolation(sigma.log, mu.log, N, alpha))
product = N * S(omega, mu) + alpha * S(omega, sigma)
gs.claim("E6", product, (alpha + N) * (S(omega, rho) - rho.log_partition),
         note="the exponents add, up to a term that is free of ω")
gs.claim.defined("E6", Entropic.__mul__, "the product of two entropic distributions")

t = alpha / (alpha + N)
centre = (Entropic(plane, N, plane.state([u, v])) * Entropic(plane, alpha)).centre
gs.claim("E7", centre.lagrange, [(1 - t) * u, (1 - t) * v], scope="a qubit with X and Z",
         note="the interpolated state")
