"""The formulas of manuscript.tex."""

import sympy as sp

import gibbsym as gs

beta, J, h = sp.symbols("beta J h", positive=True)
a, b = gs.spins("1/2", "1/2")
dimer = gs.GibbsManifold([a.dot(b), a.z + b.z]).state([beta * J, -beta * h])

paper = gs.Manuscript("manuscript.tex", [beta, J, h])
gs.claim("Z", dimer.partition_function, paper["eq:Z"])
gs.claim("M", dimer.expect(a.z + b.z), paper["eq:M"])
gs.claim("exchange", dimer.expect(a.dot(b)), paper["eq:exchange"])
