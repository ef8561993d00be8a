"""Fourier integrals of rational functions, and the integrals of relativistic gases."""

import math

import sympy as sp

from gibbsym.symbolic.calculus.proof_context import ProofContext
from gibbsym.symbolic.calculus.rules.mellin import termwise
from gibbsym.symbolic.calculus.rules.residues import partial_fractions
from gibbsym.symbolic.calculus.term_shapes import FactoredTerm, NoRule, polynomial
from gibbsym.symbolic.core.traversal import nodes, substitute


def by_transform(
    body: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, work: ProofContext
) -> sp.Expr:
    """Integrate a rational function times exp(ikx), or a relativistic Boltzmann factor.

    The range is the whole line, or x > 0 if the body is even.
    """
    if high is not sp.oo or low not in (0, -sp.oo):
        raise NoRule
    y = sp.Dummy("y", real=True)
    inner = work.within(y, -sp.oo, sp.oo)
    body = _in_rapidity(substitute(body, {x: y}), y, inner)
    if low == 0 and not inner.is_zero(substitute(body, {y: -y}) - body):
        raise NoRule
    return termwise((_fourier, _macdonald), body, y, inner) / (2 if low == 0 else 1)


def _in_rapidity(body: sp.Expr, y: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Change to the rapidity if the body holds √(a + cy²), by y → √(a/c) sinh y.

    That removes the root. The result includes the Jacobian.
    """
    powers = [n for n in nodes([body]) if n.is_Pow and n.exp.is_Rational and n.base.has(y)]
    radicands = {power.base for power in powers if power.exp.q == 2}
    if len(radicands) != 1:
        return body
    (radicand,) = radicands
    line = polynomial(radicand, y, 2)
    if not line or line[1] != 0:
        raise NoRule
    a, _, c = line
    work.require_positive(a, c)
    scale = sp.sqrt(a / c)
    energies = {p: a**p.exp * sp.cosh(y) ** (2 * p.exp) for p in powers if p.base == radicand}
    return substitute(body, energies | {y: scale * sp.sinh(y)}) * scale * sp.cosh(y)


def _macdonald(term: FactoredTerm, y: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Integrate a term over the whole line by ∫ exp(νy − a cosh y) dy = 2K_ν(a)."""
    if term.power != 0 or not isinstance(term.rest, sp.exp):
        raise NoRule
    a, order = sp.expand_mul(-term.rest.args[0] / sp.cosh(y)), term.rate(work)
    if a.has(y) or order.has(sp.I):
        raise NoRule
    work.require_positive(a)
    work.rules.append("the integral for Bessel's K, whose rate is positive")
    return 2 * sp.besselk(order, a)


def _fourier(term: FactoredTerm, y: sp.Symbol, work: ProofContext) -> sp.Expr:
    """Integrate a rational function times exp(iky) over the line, by residues (Jordan's lemma)."""
    damping, k = work.parts(term.rate(work))
    if damping != 0 or k == 0 or not term.power.is_Integer:
        raise NoRule
    fractions = partial_fractions(y**term.power * term.rest, y, work)
    halves = {1: sp.S.Zero, -1: sp.S.Zero}
    for f in fractions:
        height = work.proved_sign(work.parts(f.pole)[1])
        if not height.is_strict:
            raise NoRule
        n = f.order - 1
        residue = f.weight * (sp.I * k) ** n * sp.exp(sp.I * k * f.pole) / math.factorial(n)
        halves[height.direction] += 2 * sp.pi * sp.I * height.direction * residue
    work.rules.append("the residues of a rational function times a wave")
    work.nonzero.append(k)
    if side := work.proved_sign(k).direction:
        return halves[side]
    parts = zip(work.parts(halves[1]), work.parts(halves[-1]), strict=True)
    real, imaginary = (sp.Piecewise((upper, k > 0), (lower, True)) for upper, lower in parts)
    return real + sp.I * imaginary
