"""The names whose meaning follows from that of others: E₀ from Eₙ, n_x from n⃗, ⟨A⟩ from ⟨X⟩."""

import re
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.hints.kinds import FAMILIES, MATRICES, VECTORS, NameKind
from gibbsym.manuscript.instances.setting import InstanceSetting
from gibbsym.manuscript.knowledge.assumptions import Declared, Rule
from gibbsym.manuscript.knowledge.definitions import Definition, key_of
from gibbsym.manuscript.notation.nodes import Component, Eigen
from gibbsym.manuscript.notation.spelling import (
    INDEX,
    atom,
    is_vector,
    named_in,
    scripts_of,
    unaccented,
)

_BLANK = Definition("", (), sp.S.Zero, "", is_standard=True, is_convention=True)
_INDEX_TEXT = r"(\d+|[A-Za-z]'?(?:[-+]\d)?|\\[a-z]+|[-+])"
_MARKS = {"*": "(@)^{*}", "T": "(@)^{T}", r"\top": "(@)^{T}"}


def _index(text: str) -> sp.Expr:
    """The index + is that of the largest eigenvalue, and − that of the least."""
    if text in ("+", "-") or text.isdecimal():
        return {"+": sp.oo, "-": -sp.oo}.get(text) or sp.Integer(text)
    letter, *offset = re.split("(?=[-+])", text)
    return sp.Symbol(letter) + sum(map(int, offset))


def spectrum(declared: Declared, rank: int, count: int) -> Definition:
    """Define a name as an eigenvalue or an eigenvector. With no index, the first is the least."""
    named = declared.named
    script = re.search(r"[_|]\{?([-+]|\d)(\}|\\rangle)", named.name)
    if INDEX in named.name:
        index, parameters = named.args[0], named.args[:1]
    else:
        index, parameters = _index(script[1]) if script else -sp.oo if not rank else sp.oo, ()
        if not script and count > 2:
            index = sp.Integer(rank + 1)
    body = Eigen(declared.of, index, declared.kind.value)
    return replace(declared.origin, key=named.name, parameters=parameters, body=body)


def members(setting: InstanceSetting) -> Iterator[Definition]:
    """Yield a definition for each name that is a member of a family, or a part of an object."""
    everything = {x.name: x for x in setting.named()}
    for name, named in everything.items():
        if name not in setting.definitions and not setting.declaration(name).kind:
            body = _of_a_family(setting, named, everything)
            body = _of_an_object(setting, named, everything) if body is None else body
            if body is not None:
                yield replace(
                    _BLANK, key=name, parameters=named.args[: name.count(INDEX)], body=body
                )


def _of_a_family(
    setting: InstanceSetting, named: sp.Expr, everything: dict[str, sp.Expr]
) -> sp.Expr | None:
    """Return E_n at n = 0 for E₀. That T_c belongs to a family T_n needs a hint on the family."""
    for family, example in everything.items():
        is_declared = setting.symbols[family].kind in FAMILIES
        if (
            INDEX not in family
            or INDEX in named.name
            or not (is_declared or family in setting.definitions)
        ):
            continue
        pattern = re.escape(family).replace(
            re.escape(INDEX), _INDEX_TEXT if is_declared else r"(\d)"
        )
        if match := re.fullmatch(pattern, named.name):
            return example.func(*map(_index, match.groups()), *named.args)
    return None


def _of_an_object(
    setting: InstanceSetting, named: sp.Expr, everything: dict[str, sp.Expr]
) -> sp.Expr | None:
    """Return the conjugate z*, the transpose Aᵀ, the entry A₁₂ or the component n_x."""
    base, lower, upper = scripts_of(named.name)
    plain = named.name.removesuffix(f"^{{{upper}}}")
    if upper in _MARKS and setting.symbols[plain].kind in (*MATRICES, NameKind.COMPLEX):
        whole = atom(plain, list(named.args), not named.is_commutative)
        return atom(_MARKS[upper], [whole])
    marks = list(lower.replace(",", ""))
    given = iter(named.args)
    if upper or not all(mark in f"{INDEX}xyz0123" for mark in marks):
        return None
    indices = [next(given) if x == INDEX else sp.Integer("xyz".find(x) + 1 or x) for x in marks]
    if len(marks) == 2 and setting.symbols[base].kind in MATRICES and not lower.islower():
        return Component(atom(base, [], is_operator=True), *indices)
    vectors = (x for x in everything.values() if is_vector(x.name) and unaccented(x.name) == base)
    vector = next((x for x in vectors if setting.symbols[x.name].kind in VECTORS), None)
    return (
        Component(vector, *indices)
        if vector is not None and len(marks) == 1 and lower != "0"
        else None
    )


def instances_of(rule: Rule, setting: InstanceSetting) -> Iterator[Definition]:
    """Yield a definition for each part of the formulas that a rule "for any X" applies to."""
    parts = {x for expr in setting.expressions for x in sp.preorder_traversal(expr)}
    for node in sorted((x for x in parts if x.func == rule.left.func), key=str):
        found: dict[str, sp.Expr] = {}
        if node not in setting.definitions and _matches(rule.left, node, rule.wild, found):
            body = _filled(rule.right, found, setting)
            yield replace(rule.origin, key=node, body=body)


def _matches(pattern: sp.Basic, node: sp.Basic, wild: set[str], found: dict[str, sp.Expr]) -> bool:
    if key_of(pattern) in wild:
        return found.setdefault(pattern.name, node) == node
    if pattern.func != node.func or len(pattern.args) != len(node.args) or not pattern.args:
        return pattern == node
    return all(_matches(a, b, wild, found) for a, b in zip(pattern.args, node.args, strict=True))


def _filled(body: sp.Expr, found: dict[str, sp.Expr], setting: InstanceSetting) -> sp.Expr:
    """Put a formula for X. For X_i, each name in it that has a family gets the index."""
    families = {x.name: x for x in setting.named() if x.name.endswith(f"_{{{INDEX}}}")}
    values = {}
    for named in named_in(body):
        base = scripts_of(named.name)[0]
        if named.name in found:
            values[named] = found[named.name]
        elif base in found and isinstance(named, AppliedUndef):
            plain = (x for x in named_in(found[base]) if f"{x.name}_{{{INDEX}}}" in families)
            indexed = {x: families[f"{x.name}_{{{INDEX}}}"].func(named.args[0]) for x in plain}
            values[named] = found[base].xreplace(indexed)
    return body.xreplace(values)
