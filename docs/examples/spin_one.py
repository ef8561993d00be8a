"""A spin 1 in a field."""

import sympy as sp

import gibbsym as gs

x = sp.Symbol("x")
m = gs.GibbsManifold([gs.spins(1)[0].z], lagrange=[x])
gs.claim("1", m.partition_function, sp.sinh(3 * x / 2) / sp.sinh(x / 2))
gs.claim("2", m.expectations[0], -2 * x / 3, order=(x, 3), sharp=True, note="Curie's law")
gs.claim.figure("3", "entropy", m.entropy.subs(x, 1), "0.832")
