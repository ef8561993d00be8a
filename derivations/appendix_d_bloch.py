"""Appendix D: the geometry of the Bloch sphere, from the three Pauli matrices."""

import sympy as sp
from sympy import atanh, cos, sin, sqrt

import gibbsym as gs

pauli = [
    sp.Matrix([[0, 1], [1, 0]]),
    sp.Matrix([[0, -sp.I], [sp.I, 0]]),
    sp.Matrix([[1, 0], [0, -1]]),
]
lam = sp.Matrix(sp.symbols("lambda_x lambda_y lambda_z", real=True))
qubit = gs.GibbsManifold(pauli, lagrange=lam)

r, theta, phi = sp.symbols("r theta phi", positive=True)
s, vartheta, varphi = sp.symbols("r' theta' phi'", positive=True)
eps, dr, dtheta, dphi = sp.Symbol("epsilon", positive=True), *sp.symbols("u v w", real=True)
ball = {r: (0, 1), theta: (0, sp.pi), phi: (0, 2 * sp.pi)}
other = {s: (0, 1), vartheta: (0, sp.pi), varphi: (0, 2 * sp.pi)}


def direction(theta, phi):
    return sp.Matrix([sin(theta) * cos(phi), sin(theta) * sin(phi), cos(theta)])


def dot(vector):
    return sum((x * matrix for x, matrix in zip(vector, pauli, strict=True)), sp.zeros(2))


n, m = direction(theta, phi), direction(vartheta, varphi)
chart = qubit.chart([r, theta, phi], expectations=r * n, domain=ball)
rho = chart.state

gs.claim("D1", qubit.state().density_matrix, (sp.eye(2) + dot(qubit.expectations)) / 2,
         note="a qubit's state by its Bloch vector")
gs.claim("D2", chart.express(qubit.expectations), r * n, ball, note="the Bloch vector")
length = sqrt(lam.dot(lam))
weight = (
    sp.cosh(length) * sp.eye(2) - sp.sinh(length) * dot(lam) / length
)  # exp(−λ·σ), as (λ·σ)² = |λ|²
gs.claim("D3", qubit.state().density_matrix, weight / weight.trace(), note="the Gibbs form")
gs.claim("D3", rho.density_matrix, (sp.eye(2) + r * dot(n)) / 2, ball,
         note="every state with r < 1 has it")
gs.claim("D4", rho.lagrange, -atanh(r) * n, ball, note="the Lagrange parameters")
gs.claim("D5", qubit.partition_function, 2 * sp.cosh(length), note="the partition function")
gs.claim("D5", rho.partition_function, 2 / sqrt(1 - r**2), ball,
         note="the same by the Bloch radius")

entropy = gs.relative_entropy(rho, qubit.state(expectations=s * m, domain=other))
printed = r * atanh(r) - r * atanh(s) * n.dot(m) + sp.log((1 - r**2) / (1 - s**2)) / 2
gs.claim("D6", entropy, printed, ball | other, note="the relative entropy")

metric = sp.diag(1 / (1 - r**2), r * atanh(r), r * atanh(r) * sin(theta) ** 2)
nearby = entropy.subs({s: r + eps * dr, vartheta: theta + eps * dtheta, varphi: phi + eps * dphi})
step = eps * sp.Matrix([dr, dtheta, dphi])
gs.claim("D7", nearby, (step.T * metric * step)[0] / 2, ball, (eps, 3), sharp=True,
         note="for the step ε(u, v, w) in (r, θ, φ)")
gs.claim.defined("D8", gs.GibbsManifold.chart, "spherical coordinates")
gs.claim("D9", chart.metric, metric, ball, note="the metric")
gs.claim("D10", chart.volume_element, r * atanh(r) * sin(theta) / sqrt(1 - r**2), ball,
         note="the volume element")

ratio = chart.volume_element / (r**2 * sin(theta))
gs.claim("D11", ratio, atanh(r) / (r * sqrt(1 - r**2)), ball, note="against the ordinary volume")
gs.claim("D11", sp.Limit(ratio, r, 0, "+"), 1, note="the limit at the centre")
gs.claim("D11", sp.Limit(ratio, r, 1, "-"), sp.oo, note="the limit at the surface")

curves = {
    r"C^{-1}_{rr}": chart.metric[0, 0],
    r"C^{-1}_{\theta\theta}": chart.metric[1, 1],
    "r^2": r**2,
}
gs.claim.plot(
    "D9",
    curves,
    r,
    (0, 0.9),
    "The radial and polar parts of the metric D9, and the polar part of the ordinary metric.",
)
