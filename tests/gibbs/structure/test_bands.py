"""Closed forms of free particles whose couplings have a sum in a denominator."""

import numpy as np
import pytest
import sympy as sp

import gibbsym as gs

T, g = sp.symbols("T g", positive=True)
HOPS = [1 / (1 + g), 1 / (1 + sp.sqrt(2)), 1 / (1 + sp.I * g), g / (1 + sp.pi) ** 2]


def value(expr):
    return gs.lambdify([g, T], expr)(0.5, 1)


@pytest.mark.parametrize("hop", HOPS, ids=str)
def test_a_band_keeps_its_dispersion(hop):
    c = gs.lattice(gs.fermions(1), 1)
    bond = hop * c[0].dag * c[1]
    wire = gs.thermodynamics(bond + bond.dag, 1 / T)
    band = 2 * abs(complex(hop.subs(g, 0.5))) * np.cos(2 * np.pi * np.arange(64) / 64)
    assert value(wire.log_partition) == pytest.approx(np.log1p(np.exp(-band)).mean())
    assert value(wire.expect(bond + bond.dag)) == pytest.approx((band / (1 + np.exp(band))).mean())


@pytest.mark.parametrize("hop", HOPS, ids=str)
def test_a_ring_keeps_its_dispersion(hop):
    c = gs.fermions(6)
    bonds = sum(hop * c[i].dag * c[i - 1] for i in range(6))
    ring = bonds + bonds.dag
    energies = np.linalg.eigvalsh(ring.subs(g, 0.5).numpy())
    right = np.log(np.exp(-energies).sum())
    assert value(gs.thermodynamics(ring, 1 / T).log_partition) == pytest.approx(right)


@pytest.mark.parametrize("bond", [g / (1 + sp.sqrt(2)), 1 / (1 + g), g / (1 + sp.pi)], ids=str)
@pytest.mark.parametrize("field", [sp.Rational(1, 10), 2])
@pytest.mark.slow
def test_a_ring_of_spins_keeps_the_sign_of_its_parity(bond, field):
    q, h = gs.qubits(6), sp.Symbol("h", positive=True)
    ring = -sum(bond * q[i].z * q[i - 1].z + h * q[i].x for i in range(6))
    energies = np.linalg.eigvalsh(ring.subs({g: 0.5, h: field}).numpy())
    log_z = gs.thermodynamics(ring, 1 / T).log_partition
    assert value(log_z.subs(h, field)) == pytest.approx(np.log(np.exp(-energies).sum()), rel=1e-9)
