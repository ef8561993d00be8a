"""Appendix A: levels of description."""

import sympy as sp

import gibbsym as gs

Level = gs.Level
p, nu = sp.symbols("p nu", positive=True)
a, b, c, d = sp.symbols("a b c d", positive=True)
domain = {p: (sp.S.Half, 1)}

(spin,) = qubit = gs.qubits(1)
X, Y, Z = spin
sigma = sp.diag(p, 1 - p)
family = "a qubit, σ = diag(p, 1 − p), oblique observables"

A, B = a * X + b * Z + 1, c * X + d * Y + Z
integrand = (
    sp.diag(p**nu, (1 - p) ** nu)
    * A.matrix()
    * sp.diag(p ** (1 - nu), (1 - p) ** (1 - nu))
    * B.matrix()
).trace()
gs.claim("A1", gs.canonical_correlation(A, B, sigma, domain),
         sp.Integral(sp.expand(integrand), (nu, 0, 1)), domain, scope=family,
         note="the canonical correlation")
gs.claim("A1", gs.canonical_correlation(A, A, sigma, domain), 0, domain, relation=">", scope=family,
         note="it is positive")
gs.claim.defined("A2", Level, "the span of 1 and some observables")
gs.claim.defined("A3", Level.complement, "the complement with respect to σ")

G, F, H = Level([A]), Level([A, Y + Z]), Level([X + 2 * Y])
not_G, not_F, not_H = (level.complement(sigma) for level in (G, F, H))
gs.claim("A3", G | not_G, Level.complete(qubit), domain, scope=family,
         note="a level and its complement span everything")
mean = [(sigma * op.matrix()).trace() for op in (A, not_G.observables[0])]
gs.claim("A3", gs.canonical_correlation(A, not_G.observables[0], sigma, domain), mean[0] * mean[1],
         domain, scope=family, note="and are uncorrelated in σ")
gs.claim("A4", not_F & not_G, not_F, domain, scope=family, note="complements reverse inclusion")
gs.claim("A5", not_G.complement(sigma), G, domain, scope=family,
         note="two complements undo each other")
gs.claim("De Morgan", (G | H).complement(sigma), not_G & not_H, domain, scope=family,
         note="the complement of a hull")
gs.claim("De Morgan", (F & (G | H)).complement(sigma), not_F | (G | H).complement(sigma), domain,
         scope=family, note="the complement of an intersection")
gs.claim("orthomodularity", G | (F & not_G), F, domain, scope=family,
         note="a coarser level and its complement within a finer one")

tilted, x, z = Level([X + Z]), Level([X]), Level([Z])
dimensions = [(tilted & (x | z)).dimension, ((tilted & x) | (tilted & z)).dimension]
gs.claim("distributivity", dimensions, [2, 1], scope="a qubit",
         note="it fails, as the paper says: the two sides differ in dimension")

# Two systems.
left, right = gs.qubits(2)
trivial = Level([], qubit)
GA, FB = gs.tensor(Level([a * X + Z]), trivial), gs.tensor(trivial, Level([X, b * Y + Z]))
g, f = [a * left.x + left.z], [right.x, b * right.y + right.z]
scope = "two qubits, oblique observables"
gs.claim("A6", (GA & FB).dimension, 1, scope=scope, note="levels of different systems meet in O")
gs.claim("A6", GA | FB, Level(g + f), scope=scope, note="their hull")
product = gs.tensor(Level([a * X + Z]), Level([X, b * Y + Z]))
gs.claim("A7", product, Level(g + f + [g[0] * op for op in f]), scope=scope,
         note="their tensor product")
