"""The relations that authors use without stating them. They are a last resort, and are named."""

from dataclasses import replace

import sympy as sp

from gibbsym.manuscript.knowledge.definitions import Definition, Key
from gibbsym.manuscript.knowledge.rearranging import definitions_of
from gibbsym.manuscript.notation.reading_printer import name_math
from gibbsym.manuscript.reading.sides import chain_of
from gibbsym.symbolic.latex.read.tokens import raw_tokens

_RELATIONS = (
    r"\beta = 1/(k_B T)",
    r"T = 1/(k_B \beta)",
    "k = k_B",
    "k_b = k_B",
    r"\hbar = h/(2\pi)",
    r"F = -k_B T \ln Z",
    r"U = -\partial_\beta \ln Z",
    r"\langle E \rangle = -\partial_\beta \ln Z",
    r"\rho = N/V",
    "n = N/V",
    r"\mathrm{d}N = 0",
)


def stated(latex: str, source: str) -> list[Definition]:
    """Return what an equation outside the manuscript defines."""
    template = Definition("", (), sp.S.Zero, source, is_standard=True)
    return [
        d for d in definitions_of(chain_of(raw_tokens(latex), latex), template) if d.is_explicit
    ]


def plain_partition_function(name: str, template: Definition) -> Definition:
    """Return Z = Z_N, for a passage whose latest partition function has that name."""
    source = f"$Z = {name_math(name)}$"
    return replace(template, key="Z", body=sp.Symbol(name), source=source, is_standard=True)


def standard_relations(used: set[Key]) -> list[Definition]:
    """Return the relations. For a manuscript that never writes k_B, it may be 1."""
    relations = [*_RELATIONS, *([] if used & {"k_{B}", "k_{b}"} else ["k_B = 1"])]
    return [d for latex in relations for d in stated(latex, f"${latex}$")]
