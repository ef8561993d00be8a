"""Derived forms are no larger than those in print."""

import statistics

import sympy as sp
import zoo
from magnets import B, J, T, published
from test_information import published as measures

import gibbsym as gs
from gibbsym.symbolic.algebra.compact.tidy import tidy

K, h, g, w, D = sp.symbols("K h g w D")
beta = sp.Symbol("beta", positive=True)


def from_the_zoo():
    for name, model in zoo.ZOO.items():
        if model["lnZ"]:
            printed = zoo.textbook_form(name) + sp.expand_log(zoo.constant(name), factor=True)
            yield name, zoo.manifold(name).log_partition, printed


def from_the_literature():
    """Each case whose printed form is a formula, and not a number or a series."""
    for name, (derive, printed) in measures().items():
        yield name, derive(), printed
    (s,) = gs.spins("5/2")
    ion = gs.thermodynamics(D * s.z**2 - B * s.x, 1 / T)
    yield "S6", ion.susceptibility(B, at={B: 0}), published("S6", D=D)
    centre, *tips = gs.spins(*["1/2"] * 5)
    star = gs.thermodynamics(J * sum(centre.dot(tip) for tip in tips), 1 / T)
    yield "S5", star.log_partition, sp.log(published("S5", N=4).doit())
    L = gs.lattice(gs.qubits(1), 1)
    chain = gs.thermodynamics(-J * L[0].z * L[1].z - h * L[0].x, beta)
    yield "L1", chain.log_partition, published("L1", h=h, beta=beta)
    c = gs.fermions(6)
    kitaev = -J * sum((c[i].dag - c[i]) * (c[i + 1].dag + c[i + 1]) for i in range(5))
    yield (
        "L4",
        gs.thermodynamics(kitaev, beta).log_partition,
        sp.log(published("L4", N=6, t=J, beta=beta)),
    )
    a, b = gs.bosons(2)
    modes = gs.thermodynamics(w * (a.n + b.n) + g * (a + a.dag) * (b + b.dag), beta)
    yield "L5", modes.log_partition, sp.log(published("L5", w=w, g=g, beta=beta))
    s, r = gs.lattice(gs.variables(s=[1, -1]), 1), sp.Symbol("r", integer=True, nonnegative=True)
    ising = gs.thermodynamics(-K * s[0] * s[1] - h * s[0], beta)
    yield "L8", ising.correlation(s[0], s[0], r).subs(beta, 1), published("L8", K=K, h=h, r=r)
    N = sp.Symbol("N", integer=True, positive=True)
    left, right = gs.variables(a=range(10), b=range(10))
    potts = gs.chain([-left.equals(right)], N, [K])
    yield "L9", potts.partition_function, published("L9", K=K, N=N, q=10)


def size_ratios():
    cases = [*from_the_zoo(), *from_the_literature()]
    return {
        name: int(sp.count_ops(own)) / int(sp.count_ops(printed)) for name, own, printed in cases
    }


def test_the_forms_are_as_short_as_they_are_in_print():
    ratios = size_ratios()
    assert len(ratios) == 50
    assert statistics.median(ratios.values()) <= 1
    assert {name: ratio for name, ratio in ratios.items() if ratio > 2} == {}


def test_the_root_of_the_ising_chain():
    left, right = gs.variables(left=[1, -1], right=[1, -1])
    own = gs.chain([-left * right, -left], None, [K, h]).log_partition
    assert own == K + sp.log(sp.cosh(h) + sp.sqrt(sp.sinh(h) ** 2 + sp.exp(-4 * K)))


def test_no_number_is_left_above_and_below_the_line():
    above, below = sp.exp(h) - sp.exp(-h), sp.exp(h) + sp.exp(-h) + sp.exp(K) + sp.exp(-K)
    assert tidy(above / below) == sp.sinh(h) / (sp.cosh(h) + sp.cosh(K))


def test_a_modulus_stays_only_where_it_matters():
    x, y = sp.symbols("x y", real=True)
    assert tidy(sp.exp(abs(x)) + sp.exp(-abs(x))) == 2 * sp.cosh(x)
    assert tidy(sp.sinh(y * abs(x)) / abs(x)) == sp.sinh(x * y) / x
    for needed in (sp.sinh(abs(x)), x * abs(x), abs(x) * abs(y), sp.Integral(abs(x), (x, -1, y))):
        assert tidy(needed).has(sp.Abs)
