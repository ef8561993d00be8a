"""The statements of a manuscript, each read with the habits of its section."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.manuscript.display.brackets import split_at
from gibbsym.manuscript.display.document import MAX_TOKENS, Entry
from gibbsym.manuscript.display.written_names import head_of, math_of, written
from gibbsym.manuscript.hints.kind_cues import stated_kinds
from gibbsym.manuscript.hints.kinds import OPERATORS, NameKind
from gibbsym.manuscript.notation.chain import EQUAL, Chain
from gibbsym.manuscript.notation.shapes import is_number_valued
from gibbsym.manuscript.notation.spelling import has_unknown, stem
from gibbsym.manuscript.reading.context import Usage
from gibbsym.manuscript.reading.habits import Habits, has_operators
from gibbsym.manuscript.reading.sides import read_chain, readable, variants
from gibbsym.symbolic.latex.read.tokens import spaced

_LONGEST_QUOTE = 30  # characters


@dataclass
class Formula:
    """A displayed statement, or an equation in the running text, as it was read."""

    entry: Entry
    usage: Usage  # of its section
    continues: "Formula | None"  # the display whose last side is its first, if it starts with =
    #: One chain, or one for each sign of ± and each row of `cases`.
    chains: list[Chain] = field(default_factory=list)
    conditions: list[Chain] = field(default_factory=list)
    problem: str = ""  # why it, or one of its sides, could not be read

    @property
    def has_cases(self) -> bool:
        """Does it give a value for each of several cases?"""
        return any(token.text == r"\begin{cases}" for token in self.entry.statement.tokens)

    @property
    def no_claim(self) -> str:
        """Why it says nothing that could be true or false, if that is so."""
        statement = self.entry.statement
        if statement.is_map:
            return "it is the signature of a map"
        return "it lists values" if split_at(statement.tokens, ",")[1:] else ""


def formulas(entries: list[Entry]) -> Iterator[Formula]:
    """Yield every displayed statement and every inline relation, in the order of the page."""
    latest = None  # display, which the next one may continue
    for _, chapter in itertools.groupby(entries, lambda entry: entry.math.headings[0]):
        operators: set[str] = set()  # what the text calls one stays one to the chapter's end
        # A letter may be a function in one section and a number in the next.
        for _, group in itertools.groupby(chapter, lambda entry: entry.math.headings[1]):
            section, inherited = list(group), set(operators)
            usage = _usage(section, operators)
            # With no sign of operators, an A that was one before may now be an amplitude. It still
            # does not commute, but it must not make an operator of all that is defined from it.
            may_spread = usage.habits.operators != inherited or any(
                has_operators(entry.statement.tokens) for entry in section
            )
            for entry in section:
                if not (entry.is_displayed or entry.statement.chain()[1]):
                    continue
                formula = _formula(entry, usage, latest if entry.is_displayed else None)
                latest = formula if entry.is_displayed else latest
                if entry.is_displayed or not formula.problem:
                    usage.habits.operators.update(defined_operators(formula.chains * may_spread))
                    yield formula


def read_again(formula: Formula, changed: Callable[[Usage], Usage]) -> Formula:
    """Return a statement as it is read with another usage of its names."""
    before = formula.continues
    before = before and _formula(before.entry, changed(before.usage), before.continues)
    return _formula(formula.entry, changed(formula.usage), before)


def defined_operators(chains: list[Chain]) -> Iterator[str]:
    """Yield each name that is set equal to an operator, and so is one from there on."""
    for chain in chains:
        first, last = chain.values[0], chain.values[-1]
        is_equation = isinstance(first, sp.Symbol | AppliedUndef) and set(chain.relations) <= set(
            EQUAL
        )
        if is_equation and not is_number_valued(last) and not has_unknown(last):
            yield first.name if first.is_Symbol else f"{stem(first.name)}()"


def _usage(section: list[Entry], operators: set[str]) -> Usage:
    habits = Habits()
    kinds: dict[str, NameKind] = {}
    for entry in section:
        habits.note(entry.statement.tokens[:MAX_TOKENS])
        for tokens, kind in stated_kinds(entry):
            name = written(tokens, 0)
            if name and not re.fullmatch("[a-z]{2}", math_of(name.lower)):  # C_ab is an entry
                operators |= {stem(head_of(name))} if kind in OPERATORS else set()
                kinds |= {head_of(name): kind} if kind is NameKind.FUNCTION else {}
    habits.operators |= operators
    return Usage(habits, kinds)


def _formula(entry: Entry, usage: Usage, latest: Formula | None) -> Formula:
    is_continued = latest and latest.chains and not entry.statement.chain()[0][0]
    before = latest.chains[0].sides[-1] if latest and is_continued else None
    blank = Formula(entry, usage, latest if is_continued else None)
    statement, source = entry.statement, entry.project.sources.text
    if len(statement.tokens) > MAX_TOKENS:
        return replace(blank, problem=f"a statement is limited to {MAX_TOKENS:,} tokens")
    if statement.stray:
        quoted = spaced(statement.stray)[:_LONGEST_QUOTE]
        problem = rf"it is unclear whether {quoted} is a factor; write \times or a comma before it"
        return replace(blank, problem=problem)
    chains = [read_chain(tokens, source, usage, before) for tokens in variants(statement.tokens)]
    if statement.is_remarked:  # the words after a figure may be its unit
        chains = [_with_unit(chain) for chain in chains]
    problems = (side.problem for chain in chains for side in chain.sides if side.problem)
    problem = next(problems, "" if chains else "its cases are empty")
    return replace(
        blank,
        chains=chains,
        conditions=readable(statement.conditions, source, usage),
        problem=problem,
    )


def _with_unit(chain: Chain) -> Chain:
    *others, last = chain.sides
    figure = last.figure and last.figure._replace(has_unit=True)
    return chain._replace(sides=[*others, last._replace(figure=figure)])
