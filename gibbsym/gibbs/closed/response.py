"""The expectation value of any operator in a Gibbs state exp(−K)/Z, in closed form.

Small quantum systems use the residues of the resolvent of K. Otherwise the operator is added to K
as a source term, and ln Z is differentiated by its strength.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import sympy as sp

from gibbsym.errors import NoClosedFormError
from gibbsym.gibbs.closed.energies import Spectrum
from gibbsym.gibbs.closed.log_partition import TracedForm
from gibbsym.gibbs.spectrum import pauli, pencil, polynomial_roots
from gibbsym.gibbs.spectrum.factors import renumbering, split, support
from gibbsym.symbolic.algebra.compact.tidy import Tidier, tidy
from gibbsym.symbolic.algebra.rational_functions import Frac
from gibbsym.symbolic.core.budget import GiveUp
from gibbsym.symbolic.core.complex_parts import real_and_imaginary
from gibbsym.symbolic.core.traversal import substitute
from gibbsym.symbolic.derivative import derivative
from gibbsym.symbolic.operators.operator import Operator
from gibbsym.symbolic.operators.space import Space
from gibbsym.symbolic.operators.span import combination
from gibbsym.symbolic.operators.words import IDENTITY, Terms, Word
from gibbsym.symbolic.root_sum import RootSumExp

_MAX_RESOLVENT_STATES = 256
# The tidier's budgets, for one block and for the final quotient.
_BLOCK_STEPS = 3_000_000
_QUOTIENT_STEPS = 200_000

Entries = dict[tuple[int, int], sp.Expr]
Polynomial = list[Frac]  # its coefficients, lowest first


def expectation(probe: Operator, weights: Sequence[sp.Expr], parts: Sequence[Operator]) -> sp.Expr:
    """Return ⟨probe⟩ in the state exp(−Σ weight × part)/Z.

    Groups of sites that the exponent does not couple are independent, so means multiply.
    """
    space = probe.space
    exponent = combination(weights, parts).terms if parts else {}
    singles = (1 << site for site in range(len(space.dims)))
    groups = pauli.connected({*singles, *map(support, exponent)} - {0})
    # Words that differ only within their first subsystem are taken together.
    shared: dict[tuple[int, tuple[tuple[int, Word], ...]], Terms] = defaultdict(dict)
    for word, coefficient in probe.terms.items():
        touched = [group for group in groups if group & support(word)] or groups[:1]
        (first, head), *rest = ((group, word.moved(renumbering(group))) for group in touched)
        shared[first, tuple(rest)][head] = coefficient
    total = sp.S.Zero
    for (first, others), terms in shared.items():
        parts_of_term = [(first, terms), *((group, {word: sp.S.One}) for group, word in others)]
        total += math.prod(_within(group, own, exponent, space) for group, own in parts_of_term)
    return total


def _within(group: int, terms: Terms, exponent: Terms, whole: Space) -> sp.Expr:
    """Return the mean of an operator's `terms` on one group of sites that K couples to no others.

    `group` is a bit mask. `terms` number its sites from 0, and `exponent`, which is K, numbers them
    as the whole system does.
    """
    places = renumbering(group)
    space = Space.plain(*(whole.dims[site] for site in places))
    own = {word.moved(places): c for word, c in exponent.items() if support(word) & group}
    probe, energy = Operator(space, terms), Operator(space, own)
    if set(terms) == {IDENTITY}:
        return terms[IDENTITY]
    if energy.is_diagonal:
        probe = Operator(space, {w: c for w, c in terms.items() if w.is_diagonal})
    elif space.dimension <= _MAX_RESOLVENT_STATES:
        try:
            return _by_resolvent(probe, energy)
        except (GiveUp, NoClosedFormError):
            pass  # the source below may still find a form
    real, imaginary = (probe + probe.dag) / 2, (probe - probe.dag) / (2 * sp.I)
    return _by_source(real, energy) + sp.I * _by_source(imaginary, energy)


def _by_source(probe: Operator, energy: Operator) -> sp.Expr:
    """Return ⟨A⟩ = −∂/∂s ln tr exp(−K − sA) at s = 0, for a Hermitian `probe` A and `energy` K."""
    if not probe.terms:
        return sp.S.Zero
    source = sp.Dummy("source", real=True)
    form = TracedForm(*split(probe.space, [probe], -energy), (source,), sp.S.Zero)
    slope = sp.Add(*(derivative(term.value, source) for term in form.potentials))
    return tidy(-substitute(slope, {source: sp.S.Zero}))


def _by_resolvent(probe: Operator, energy: Operator) -> sp.Expr:
    """Return the mean of `probe` A in exp(−K)/Z, from the resolvent of `energy` K.

    In each block, tr(A e^−K) is the sum of the residues of e^−x tr(A (x − K)⁻¹).
    """
    field = Tidier(steps=_BLOCK_STEPS)
    energy_entries, probe_entries = energy.entries(), probe.entries()
    matrix = pencil.assemble([sp.S.One], [energy])
    spectrum, terms = Spectrum(), []
    for states, block in pencil.block_matrices(matrix, probe.space.dimension):
        clusters = pencil.clusters(block, len(states))
        spectrum.add(clusters)
        inside = set(states)
        own_probe = {place: v for place, v in probe_entries.items() if set(place) <= inside}
        own_energy = {(i, j): v for (i, j), v in energy_entries.items() if i in inside}
        if own_probe:
            terms += field.run(partial(_residues, field, clusters, own_energy, own_probe))
    parts = real_and_imaginary(sp.Add(*terms))
    field.steps = _QUOTIENT_STEPS
    real, imaginary = (field(part / spectrum.trace()) for part in parts)
    return real + sp.I * imaginary


def _residues(
    field: Tidier, clusters: list[pencil.Cluster], energy: Entries, probe: Entries
) -> list[sp.Expr]:
    """Return the terms of tr(A e^−K) on one block.

    K is Hermitian, so its minimal polynomial m has simple roots. The resolvent is
    (m(x) − m(K))/((x − K) m(x)), whose trace with A is a polynomial in x over m(x).
    """
    zero = field.lift(0)
    minimal = _minimal_polynomial(field, clusters)
    degree = len(minimal) - 1
    moments = list(_moments(field, energy, probe, degree))
    numerator = [
        sum((minimal[n + k + 1] * moments[k] for k in range(degree - n)), zero)
        for n in range(degree)
    ]
    if all(c.num.is_zero() for c in numerator):
        return []
    energies = []
    for cluster in clusters:
        if (found := polynomial_roots.in_radicals(cluster)) is None:
            return _residues_as_root_sums(field, numerator, minimal)
        energies += [cluster.centre + root for root in found]
    terms = []
    for value in energies:
        x = field.convert(value)
        top = sum((c * x**n for n, c in enumerate(numerator)), zero)
        slope = sum((c * n * x ** (n - 1) for n, c in enumerate(minimal) if n), zero)
        terms.append(field.express(field.rationalised(top / slope)) * sp.exp(-value))
    return terms


def _minimal_polynomial(field: Tidier, clusters: list[pencil.Cluster]) -> Polynomial:
    """Return a block's minimal polynomial, which is the product of its clusters' polynomials.

    Each is multiplied in by Horner's rule in x − centre.
    """
    zero, minimal = field.lift(0), [field.lift(1)]
    for cluster in clusters:
        centre, product = field.convert(cluster.centre), minimal
        for coefficient in reversed(pencil.coefficients(cluster)):
            times_x, times_one = [zero, *product], [*product, zero]
            product = [a - centre * b for a, b in zip(times_x, times_one, strict=True)]
            for n, term in enumerate(minimal):
                product[n] += field.convert(coefficient) * term
        minimal = product
    return minimal


def _moments(field: Tidier, energy: Entries, probe: Entries, count: int) -> Iterator[Frac]:
    """Yield tr(A Kⁿ) for n = 0, …, count − 1."""
    zero, rows = field.lift(0), defaultdict(list)
    for (i, j), value in energy.items():
        rows[i].append((j, field.convert(value)))
    product = {place: field.convert(value) for place, value in probe.items()}
    for n in range(count):
        if n:
            following: dict[tuple[int, int], Frac] = defaultdict(lambda: zero)
            for (i, j), value in product.items():
                for k, entry in rows[j]:
                    following[i, k] += value * entry
            product = following
        yield sum((value for (i, j), value in product.items() if i == j), zero)


def _residues_as_root_sums(
    field: Tidier, numerator: Polynomial, minimal: Polynomial
) -> list[sp.Expr]:
    """Return the sum of the residues of e^−x numerator/minimal, with its roots left unsolved.

    The two terms are its real part and i times its imaginary part. `RootSumExp` has e^x, so x
    changes its sign.
    """
    degree = len(numerator)
    bottom = [field.express(c * (-1) ** (degree - n)) for n, c in enumerate(minimal[:-1])]
    top = [field.express(c * (-1) ** (degree - 1 - n)) for n, c in enumerate(numerator)]
    real, imaginary = zip(*map(real_and_imaginary, top), strict=True)
    return [RootSumExp(real, bottom, 1), sp.I * RootSumExp(imaginary, bottom, 1)]
