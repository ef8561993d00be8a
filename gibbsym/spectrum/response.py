"""The expectation value of any operator, in closed form."""

import math
from collections import defaultdict
from collections.abc import Sequence

import sympy as sp

from gibbsym.algebra.field import Frac
from gibbsym.algebra.tidy import Tidier, tidy
from gibbsym.errors import NoClosedFormError
from gibbsym.exact.budget import GiveUp
from gibbsym.exact.derivative import derivative
from gibbsym.exact.parts import real_and_imaginary
from gibbsym.exact.rootsum import RootSumExp
from gibbsym.exact.trees import substitute
from gibbsym.operators.operator import Operator
from gibbsym.operators.space import Space
from gibbsym.operators.span import combination
from gibbsym.operators.words import IDENTITY, Terms, Word, bits
from gibbsym.spectrum import pauli, pencil, radicals
from gibbsym.spectrum.closed import TracedForm
from gibbsym.spectrum.energies import Spectrum
from gibbsym.spectrum.factors import split, support

MAX_STATES = 256


def expectation(probe: Operator, weights: Sequence[sp.Expr], parts: Sequence[Operator]) -> sp.Expr:
    """Return ⟨probe⟩ in the state exp(−Σ weight × part)/Z."""
    space = probe.space
    exponent = combination(weights, parts).terms if parts else {}
    singles = (1 << site for site in range(len(space.dims)))
    groups = pauli.connected({*singles, *map(support, exponent)} - {0})
    # Words that differ only within their first subsystem are taken together.
    shared: dict[tuple[int, tuple[tuple[int, Word], ...]], Terms] = defaultdict(dict)
    for word, coefficient in probe.terms.items():
        touched = [group for group in groups if group & support(word)] or groups[:1]
        (first, head), *rest = ((g, word.moved(_places(g))) for g in touched)
        shared[first, tuple(rest)][head] = coefficient
    total = sp.S.Zero
    for (first, others), terms in shared.items():
        parts_of_term = [(first, terms), *((group, {word: sp.S.One}) for group, word in others)]
        total += math.prod(_within(group, own, exponent, space) for group, own in parts_of_term)
    return total


def _places(group: int) -> dict[int, int]:
    return {site: i for i, site in enumerate(bits(group))}


def _within(group: int, terms: Terms, exponent: Terms, whole: Space) -> sp.Expr:
    places = _places(group)
    space = Space.plain(*(whole.dims[site] for site in places))
    own = {word.moved(places): c for word, c in exponent.items() if support(word) & group}
    probe, energy = Operator(space, terms), Operator(space, own)
    if set(terms) == {IDENTITY}:
        return terms[IDENTITY]
    if energy.is_diagonal:
        probe = Operator(space, {w: c for w, c in terms.items() if w.is_diagonal})
    elif space.dimension <= MAX_STATES:
        try:
            return _by_resolvent(probe, energy)
        except (GiveUp, NoClosedFormError):
            pass
    real, imaginary = (probe + probe.dag) / 2, (probe - probe.dag) / (2 * sp.I)
    return _by_source(real, energy) + sp.I * _by_source(imaginary, energy)


def _by_source(probe: Operator, energy: Operator) -> sp.Expr:
    """Add the probe to the exponent, and differentiate."""
    if not probe.terms:
        return sp.S.Zero
    source = sp.Dummy("source", real=True)
    form = TracedForm(*split(probe.space, [probe], -energy), (source,), sp.S.Zero)
    slope = sp.Add(*(derivative(term.value, source) for term in form.potentials))
    return tidy(-substitute(slope, {source: sp.S.Zero}))


def _by_resolvent(probe: Operator, energy: Operator) -> sp.Expr:
    """tr(A e^−K) is the sum of the residues of e^−x tr(A (x − K)⁻¹), block by block."""
    one, field = sp.S.One, Tidier(steps=3_000_000)
    entries, probed = energy.entries(), probe.entries()
    whole, terms = Spectrum(), []
    for group, block in pencil.block_matrices(
        pencil.assemble([one], [energy]), probe.space.dimension
    ):
        clusters = pencil.clusters(block, len(group))
        whole.add(clusters)
        inside = set(group)
        own = {place: v for place, v in probed.items() if set(place) <= inside}
        matrix = {place: v for place, v in entries.items() if place[0] in inside}
        if own:
            terms += field.run(lambda: _block_terms(field, clusters, matrix, own))  # noqa: B023
    parts = real_and_imaginary(sp.Add(*terms))
    field.steps = 200_000
    real, imaginary = (field(part / whole.trace()) for part in parts)
    return real + sp.I * imaginary


def _block_terms(
    field: Tidier,
    clusters: list[pencil.Cluster],
    matrix: dict[tuple[int, int], sp.Expr],
    probe: dict[tuple[int, int], sp.Expr],
) -> list[sp.Expr]:
    zero, minimal = field.lift(0), [field.lift(1)]
    for cluster in clusters:
        centre, product = field.convert(cluster.centre), minimal
        for c in reversed(pencil.coefficients(cluster)):  # Horner's rule in x − centre
            product = [
                a - centre * b for a, b in zip([zero, *product], [*product, zero], strict=True)
            ]
            product = [
                p + field.convert(c) * m for p, m in zip(product, minimal, strict=False)
            ] + product[len(minimal) :]
        minimal = product
    degree, rows = len(minimal) - 1, defaultdict(list)
    for (i, j), value in matrix.items():
        rows[i].append((j, field.convert(value)))
    power, moments = {place: field.convert(value) for place, value in probe.items()}, []
    for _ in range(degree):
        moments.append(sum((value for (i, j), value in power.items() if i == j), zero))
        following: dict[tuple[int, int], Frac] = defaultdict(lambda: zero)
        for (i, j), value in power.items() if len(moments) < degree else ():
            for k, entry in rows[j]:
                following[i, k] += value * entry
        power = following
    top = [
        sum((minimal[n + m + 1] * moments[m] for m in range(degree - n)), zero)
        for n in range(degree)
    ]
    if all(c.num.is_zero() for c in top):
        return []
    found = [radicals.roots(cluster) for cluster in clusters]
    if None in found:
        bottom = [field.express(c * (-1) ** (degree - n)) for n, c in enumerate(minimal[:-1])]
        split_top = [
            real_and_imaginary(field.express(c * (-1) ** (degree - 1 - n)))
            for n, c in enumerate(top)
        ]
        return [
            unit * RootSumExp(part, bottom, 1)
            for unit, part in zip((1, sp.I), zip(*split_top, strict=True), strict=True)
        ]
    terms = []
    for level in (
        c.centre + root for c, roots in zip(clusters, found, strict=True) for root in roots or ()
    ):
        x = field.convert(level)
        value = sum((c * x**n for n, c in enumerate(top)), zero)
        slope = sum((c * n * x ** (n - 1) for n, c in enumerate(minimal) if n), zero)
        terms.append(field.express(field.rationalised(value / slope)) * sp.exp(-level))
    return terms
