"""Series in a coupling, against SymPy's series of the exact ln Z."""

import sympy as sp
from integrating import best
from timing import row

import gibbsym as gs

g, J, B, T = sp.symbols("g J B T", positive=True)


def models():
    c = gs.fermions(4)
    hopping = sum(c[i].dag * c[i + 2] + c[i + 2].dag * c[i] for i in (0, 1))
    yield "Hubbard dimer", J * (c[0].n * c[1].n + c[2].n * c[3].n) - g * hopping
    a, b = gs.qubits(2)
    yield "Two qubits in a staggered field", J * a.z * b.z + B * (a.z - b.z) + g * a.x * b.x
    (s,) = gs.spins("3/2")
    yield "Spin 3/2 in a transverse field", J * s.z**2 + g * s.x
    q = gs.qubits(4)
    yield "Transverse Ising ring of 4", sum(J * q[i].z * q[i - 1].z + g * q[i].x for i in range(4))


def fresh(work):
    sp.core.cache.clear_cache()
    return work()


def run():
    for name, hamiltonian in models():
        exact = gs.thermodynamics(hamiltonian, 1 / T).log_partition
        ours, found = best(
            lambda h=hamiltonian: fresh(
                lambda: gs.thermodynamics(h, 1 / T, order=(g, 5)).log_partition
            )
        )
        theirs, expected = best(lambda e=exact: fresh(lambda: sp.series(e, g, 0, 5).removeO()), 1)
        assert abs((found - expected).subs({g: 0.3, J: 1.1, B: 0.4, T: 0.7})) < 1e-10
        row(f"Fourth order: {name}", ours, "SymPy's `series`", theirs)
    (a,) = gs.bosons(1)

    def ground_state():
        model = gs.thermodynamics(a.n + g * (a + a.dag) ** 4 / 4, 1 / T, order=(g, 7))
        return model.zero_temperature(model.free_energy)

    row("The quartic oscillator to g⁶, at T = 0", best(lambda: fresh(ground_state), 1)[0])
