"""A model of the system, which the quantities of a manuscript must agree with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from gibbsym.errors import GibbsymError, ParseError
from gibbsym.manuscript.diagnosis.counterexamples import accusation
from gibbsym.manuscript.diagnosis.evidence import look_for_error
from gibbsym.manuscript.diagnosis.vetoes import ChainPosition, not_understood
from gibbsym.manuscript.knowledge.definitions import THERMAL, Definition, Key, key_of, subject
from gibbsym.manuscript.knowledge.standard_relations import stated
from gibbsym.manuscript.notation.chain import Side
from gibbsym.manuscript.reading.sides import chain_of
from gibbsym.manuscript.semantics.instance import NO_VALUE
from gibbsym.manuscript.tactics.confirmation import confirm
from gibbsym.manuscript.tactics.step import Outcome, Step, StepResult
from gibbsym.symbolic.core.budget import Budget, OverBudget
from gibbsym.symbolic.latex import names
from gibbsym.symbolic.latex.read.tokens import raw_tokens

SOURCE = "the model"
_BUDGET = 50_000


@dataclass(frozen=True)
class ManuscriptModel:
    """What a model file says of a manuscript."""

    #: For the LaTeX of each quantity, how to derive it. That is done only if it is needed.
    quantities: Mapping[str, Callable[[], sp.Expr]] = field(default_factory=dict)
    conventions: tuple[str, ...] = ()  # equations in LaTeX
    ranges: Mapping[sp.Symbol, tuple[sp.Expr, sp.Expr]] = field(default_factory=dict)
    section: str = ""  # the start of a heading; with none, the model holds throughout
    #: Derives the quantity with a key of `gibbsym derive`, or gives None if there is none.
    by_key: Callable[[str], sp.Expr | sp.MatrixBase | None] = lambda key: None
    beta: sp.Expr | None = None  # in the model's own symbols, such as 1/T

    def definitions(self, used: set[Key]) -> list[Definition]:
        """Return the premises for a manuscript that has these quantities."""
        found: dict[Key, Definition] = {}
        for latex, derive in self.quantities.items():
            if (key := _key(latex)) in used:
                body = in_manuscript(derive())
                found[key] = Definition(key, (), body, SOURCE, is_standard=True, is_model=True)
        for latex in self.conventions:
            if not (definitions := stated(latex, f"${latex}$")):
                raise ParseError(f"the convention {latex} defines no symbol; write it as K = …")
            found |= {d.key: replace(d, is_convention=True) for d in definitions}
        return list(found.values())

    def named_ranges(self) -> dict[str, tuple[sp.Expr, sp.Expr]]:
        """Return the ranges by the manuscript's names. A temperature stays positive."""
        ranges = {name_of(x): ends for x, ends in self.ranges.items()}
        return {name: ends for name, ends in ranges.items() if name not in THERMAL or ends[0] >= 0}

    def covers(self, headings: tuple[str, ...]) -> bool:
        """Does it hold under these headings?"""
        return any(heading.lower().startswith(self.section.lower()) for heading in headings)


def _key(latex: str) -> Key:
    sides = chain_of(raw_tokens(latex), latex).sides
    if len(sides) != 1 or (key := key_of(sides[0].value)) is None:
        raise ParseError(rf"{latex} is no name; write one such as M, C_V or \langle n \rangle")
    return key


def name_of(symbol: sp.Symbol) -> str:
    r"""Return the manuscript's name for a model's symbol: \beta for beta, and h_{x} for hx."""
    try:
        return str(_key(names.symbol(symbol.name)))
    except GibbsymError:
        return symbol.name


def in_manuscript(form: sp.Expr) -> sp.Expr:
    """Return a formula of the model with the manuscript's symbols."""
    return form.xreplace({x: sp.Symbol(name_of(x)) for x in form.free_symbols})


def against_model(step: Step) -> Outcome | None:
    """Judge `name = …` by the model's value for that name, if it has one."""
    about = subject(step.left.value)
    known = None if about is None else step.premises.model.get(key_of(about))
    if known is None or not known.is_model:
        return None
    derived = Side(step.left.value.xreplace({about: known.body}), {})
    return against_value(replace(step, left=derived, tried=[]), known)


def against_value(step: Step, known: Definition) -> Outcome | None:
    """Judge a step whose left side comes from the model."""
    outcome = confirm(step)
    if outcome.result is StepResult.UNKNOWN:
        outcome = look_for_error(step, ChainPosition(True, True, False))
    if outcome.result in (StepResult.UNKNOWN, StepResult.CONFLICT) and not step.is_approximate:
        outcome = _disagreement(step)
    outcome.sides = None
    outcome.uses.append(known)
    return None if outcome.result is StepResult.UNKNOWN else outcome


def _disagreement(step: Step) -> Outcome:
    """The model leaves nothing open, so to differ from it is evidence enough."""
    for comparison in step.tried:
        comparison = replace(comparison, budget=Budget(_BUDGET))
        is_open = comparison.lone[1] or comparison.has_unknown_slopes
        if is_open or comparison.is_rearranged or not_understood(step, comparison):
            continue
        try:
            if (
                any(d.is_suspect for d in comparison.definitions.values())
                or not comparison.differs()
            ):
                continue
            absent = sorted(comparison.lone[0])
            for name in absent:  # the text may have said "in zero field"
                zero = Definition(name, (), sp.S.Zero, "")
                if replace(comparison, definitions={**comparison.definitions, name: zero}).agrees():
                    return Outcome(
                        StepResult.LEADING_ORDER, remarks=[f"it holds only for ${name} = 0$"]
                    )
            return accusation(comparison, None)
        except (OverBudget, *NO_VALUE):
            continue
    return Outcome()
