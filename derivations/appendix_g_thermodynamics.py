"""Appendix G: the link to thermodynamics."""

import sympy as sp

import gibbsym as gs
from gibbsym import abstract

Thermodynamics = gs.Thermodynamics
xi, B, J, mu = sp.symbols("xi B J mu", real=True)
beta, U, V, n = sp.symbols("beta U V n", positive=True)

gs.claim.defined("G1", gs.GibbsState.entropy, "the thermodynamic entropy")
gs.claim.defined("G4", Thermodynamics.force, "κ, as X = −κ/β")
gs.claim.defined("G6", Thermodynamics.temperature, "the temperature")
gs.claim.defined("G7", Thermodynamics.mean,
                 "the variables w and X; from here on the sums leave out the energy")
gs.claim.defined("G9", Thermodynamics.free_energy, "the free energy")
gs.claim.defined("G10", Thermodynamics.grand_potential, "the grand potential")

# A Hamiltonian with a control parameter ξ, and one more observable. A differential is the list of
# the derivatives in β, λ and ξ.
H0, coupling, G = abstract.observables("H V G")
omega = abstract.Gibbs(r"\omega", [H0 + xi * coupling, G], abstract.State(r"\sigma"))
(b, lam), (energy, g), entropy = omega.lagrange, omega.expectations, omega.entropy


def d(expr):
    return sp.Matrix([omega.derivative(expr, x) for x in (b, lam, xi)])


kappa = d(omega.log_partition)[2]
T, w, X = 1 / b, -lam / b, -kappa / b
free, grand = energy - T * entropy, energy - T * entropy - w * g

gs.claim("G2", entropy, omega.log_partition + b * energy + lam * g, note="the entropy from ln Z")
gs.claim("G3", d(entropy)[:2], (b * d(energy) + lam * d(g))[:2], note="its differential at fixed ξ")
gs.claim("G5", d(entropy), b * d(energy) + lam * d(g) + kappa * d(xi), note="and with ξ")
gs.claim("G8", d(energy), T * d(entropy) + w * d(g) + X * d(xi), note="the first law")
gs.claim("G11", d(free), -entropy * d(T) + w * d(g) + X * d(xi),
         note="the differential of the free energy")
gs.claim("G12", d(grand), -entropy * d(T) - g * d(w) + X * d(xi), note="and of the grand potential")
gs.claim("G13", grand, -T * omega.log_partition, note="it holds if the energy is canonical")

gas = Thermodynamics(3 * n * sp.log(U) / 2 + n * sp.log(V), energy=U)
scope = "the ideal gas at a sharp energy"
gs.claim("G8", gas.derivative(gas.energy, gas.entropy, [V, n]), 2 * U / (3 * n), scope=scope,
         note="∂U/∂S is T")
gs.claim("G13", gas.grand_potential, -gas.temperature * gas.log_partition, expect="refuted",
         scope=scope, note="A = −T ln Z also at a sharp energy")
gs.claim("G13", gas.grand_potential, U - 2 * U / (3 * n) * gas.log_partition, scope=scope,
         note="repaired: A = U − T ln Z")

(spin,) = gs.qubits(1)
magnet = gs.thermodynamics(-B * spin.z - J * spin.x, beta)
field = sp.sqrt(B**2 + J**2)
gs.claim("G12", magnet.entropy,
         -magnet.derivative(magnet.grand_potential, magnet.temperature, [B, J]),
         scope="a spin in an oblique field", note="S = −∂A/∂T")
magnetisation = B / field * sp.tanh(beta * field)
gs.claim("Table III", magnet.force(B), -magnetisation, scope="a spin in an oblique field",
         note="(ξ, X) = (B, −M)")
gs.claim("Table III", gas.force(V), -n * gas.temperature / V, scope=scope, note="(ξ, X) = (V, −p)")
(mode,) = gs.fermions(1)
level = gs.thermodynamics(xi * mode.n, beta, {mu: mode.n})
gs.claim("Table III", level.mean(mu), 1 / (sp.exp(beta * (xi - mu)) + 1),
         scope="one fermionic level", note="(g, w) = (N, μ)")
