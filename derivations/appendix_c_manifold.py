"""Appendix C: the Gibbs manifold."""

import sympy as sp

import gibbsym as gs
from gibbsym import abstract

S = gs.relative_entropy
a, b, x, y = sp.symbols("a b x y", real=True)
eps, p, q, r, w = sp.symbols("epsilon p q r w", positive=True)
X, Y, Z = gs.qubits(1)[0]

redundant = gs.GibbsManifold([X, Z, X + Z + 1], [4, 1])
rank = redundant.state([0, 0, 0]).correlation.rank()
gs.claim("C1", [rank, redundant.dimension], [redundant.level.dimension - 1] * 2,
         scope="a qubit with X, Z and X + Z + 1", note="the rank of C is dim G − 1")

*G, A = abstract.observables("G_1 G_2 A")
sigma = abstract.State(r"\sigma")
omega, other = abstract.Gibbs(r"\omega", G, sigma), abstract.Gibbs(r"\omega'", G, sigma)
lam, g, d = omega.lagrange, omega.expectations, omega.derivative
delta = [op - mean for op, mean in zip(G, g, strict=True)]
C = sp.Matrix(2, 2, lambda i, j: omega.correlate(delta[i], delta[j]))

gs.claim("C2", g, [-d(omega.log_partition, x) for x in lam], note="the expectation values")
gs.claim("C3", [d(omega.expect(A), x) for x in lam], [-omega.correlate(op, A) for op in delta],
         note="the response of any observable")
gs.claim("C4", sp.Matrix(2, 2, lambda i, j: d(g[j], lam[i])), -C,
         note="the response of the relevant ones")
gs.claim("C5", sp.Matrix(2, 2, lambda i, j: d(d(omega.log_partition, lam[i]), lam[j])), C,
         note="C is the Hessian of ln Z")
linear = sum((new - old) * mean for new, old, mean in zip(other.lagrange, lam, g, strict=True))
gs.claim("C8", S(omega, other), linear + other.log_partition - omega.log_partition,
         note="the relative entropy on one manifold")

# The closed forms, from operators, against the definition A1.
qubit = gs.GibbsManifold([X, Z], lagrange=[x, y])
here = qubit.state(expectations=[3 * r / 5, 4 * r / 5], domain={r: (0, 1)})
centred = [X - 3 * r / 5, Z - 4 * r / 5]
integrals = sp.Matrix(
    2,
    2,
    lambda i, j: gs.canonical_correlation(centred[i], centred[j], here.density_matrix, {r: (0, 1)}),
)
gs.claim("C5", here.correlation, integrals, {r: (0, 1)}, scope="a qubit with X and Z",
         note="the Hessian against the integral A1")

gs.claim.cited("C6", "Klein's inequality")
unit = {p: (0, 1), q: (0, 1)}
gs.claim("C6", S(sp.diag(p, 1 - p), sp.diag(q, 1 - q)), 0, unit, relation=">=",
         scope="two outcomes", note="the relative entropy is not negative")
angles = unit | {a: (-1, 1)}
pair = [
    qubit.state(expectations=means, domain=angles)
    for means in ([0, p], [q * sp.sqrt(1 - a**2), q * a])
]
gs.claim("C6", S(*pair), 0, angles, relation=">=", scope="any two qubit states",
         note="also where the states do not commute")

families = {
    "three outcomes, σ = (1/2, 1/3, 1/6)": gs.GibbsManifold([[0, 1, 0], [0, 0, 1]], [3, 2, 1]),
    "a qubit with X and Z, σ = diag(4/5, 1/5)": gs.GibbsManifold([X, Z], [4, 1]),
}
for family, m in families.items():
    here, there = m.state([0, 0]), m.state([a * eps, b * eps])
    dl, dg, C = there.lagrange, there.expectations - here.expectations, here.correlation
    gs.claim("C7", S(here, there), 0, order=(eps, 2), sharp=True, scope=family,
             note="S is of second order")
    gs.claim("C9", S(here, there), (dl.T * C * dl)[0] / 2, order=(eps, 3), sharp=True, scope=family,
             note="in the Lagrange parameters")
    gs.claim("C9", S(here, there), (dg.T * C.inv() * dg)[0] / 2, order=(eps, 3), sharp=True,
             scope=family, note="in the expectation values")

corner = {p: (0, "1/2"), q: (0, "1/2")}
for family, m in families.items():
    chart = m.chart([p, q], expectations=[p, q], domain=corner)
    gs.claim("C10", chart.volume_element, 1 / sp.sqrt(chart.state.correlation.det("berkowitz")),
             corner, scope=family, note="the volume in the expectation values")

gs.claim.defined("C11", gs.GibbsManifold.project, "the bundle projection")
H = G[:1]
base = abstract.project(r"\zeta", omega, H, sigma)
twin = abstract.project(
    r"\zeta'", abstract.project(r"\omega''", omega, G, abstract.State(r"\tau")), H, sigma
)
gs.claim("C12", S(twin, base), -S(base, twin),
         note="states with the same means of H have one base point")

# The fibres over ⟨Z⟩ = p in the disc of X and Z.
chart = qubit.chart([p, q], expectations=[q, p], domain=corner)
below, fibre, missing = chart.fibration(gs.GibbsManifold([Z]))
scope = "a qubit with X and Z, fibred over Z"
gs.claim("C13", chart.volume_element, below * fibre, corner, expect="refuted", scope=scope,
         note="the volume is that of the base times that of the fibre")
gs.claim("C13", chart.volume_element, below * fibre * missing, corner, scope=scope,
         note="repaired: times √(det C(ζ)/det C(ω)), with C on the coarser level")
gs.claim.defined("C13", type(chart).fibration, "the volumes of base and fibre")

chart = gs.GibbsManifold([[1, 0, -1], [0, 1, 0]]).chart([p, q], expectations=[p, q], domain=corner)
below, fibre, missing = chart.fibration(gs.GibbsManifold([[1, 0, -1]]))
scope = "three outcomes, fibred over (1, 0, −1)"
gs.claim("C13", chart.volume_element, below * fibre, corner, expect="refuted", scope=scope,
         note="the same for a classical system")
gs.claim("C13", chart.volume_element, below * fibre * missing, corner, scope=scope,
         note="repaired in the same way")
