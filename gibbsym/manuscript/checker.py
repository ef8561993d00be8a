"""The walk through a manuscript's statements. Each is judged, and then becomes a premise."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.against_model import ManuscriptModel
from gibbsym.manuscript.chains import ChainJudge, Judgement
from gibbsym.manuscript.findings import Finding, FindingStatus, ManuscriptCheck
from gibbsym.manuscript.knowledge.definitions import (
    BETA,
    TEMPERATURE,
    Definition,
    Key,
    key_of,
    keys_in,
    names_among,
    subject,
)
from gibbsym.manuscript.knowledge.facts import Facts
from gibbsym.manuscript.knowledge.premises import Premises, is_special
from gibbsym.manuscript.knowledge.rearranging import EQUAL, definitions_of, differentials_of
from gibbsym.manuscript.knowledge.solving import RecentEquation, roots
from gibbsym.manuscript.knowledge.standard_relations import (
    plain_partition_function,
    standard_relations,
)
from gibbsym.manuscript.reading.document import Chain, Formula, formulas
from gibbsym.manuscript.reading.reading_printer import reading
from gibbsym.manuscript.semantics.comparison import BITS
from gibbsym.manuscript.semantics.evaluate import NO_VALUE
from gibbsym.manuscript.source.project import Project
from gibbsym.manuscript.tactics.approximation import Limit, limit_in
from gibbsym.manuscript.tactics.commutation import stated_rule
from gibbsym.symbolic.core.budget import OverBudget
from gibbsym.symbolic.core.precision import working_precision
from gibbsym.symbolic.latex.informal_nodes import INDEX

#: Is told how many statements are done, of how many.
Progress = Callable[[int, int], None]

_LOOK_AHEAD = 7  # formulas in which a "where" clause is looked for
_RECENT_EQUATIONS = 3
_LIMIT_LASTS = 10  # displays
_WORST_FIRST = [
    FindingStatus.SUSPECT, FindingStatus.PARTLY, FindingStatus.OPEN, FindingStatus.GIVEN,
    FindingStatus.SUPPORTED, FindingStatus.PROVED,
]  # fmt: skip


class Checker:
    """What is in force at one place in a manuscript."""

    def __init__(self, root: Path) -> None:
        self.project = Project(root)
        self.formulas = list(formulas(self.project))
        self.premises, self.facts = Premises(), Facts()
        self._limits: dict[str, tuple[sp.Expr, int]] = {}  # each target, and where it was named
        self._explaining: set[int] = set()  # the "where" clauses that a proof has used
        self._display_start = -1
        self._section: tuple[str, ...] = ()
        sides = (s.value for f in self.formulas for chain in f.chains for s in chain.sides)
        self._used = {key for side in sides for key in keys_in(side)}
        for definition in standard_relations(self._used):
            self.premises.standard[definition.key].append(definition)
        self._model = ManuscriptModel()
        self._ranges = self._model.named_ranges()
        self._model_premises: dict[Key, Definition] = {}

    def use(self, model: ManuscriptModel) -> None:
        """Hold the manuscript, or the model's section of it, against a model."""
        if model.section and not any(model.covers(f.math.headings) for f in self.formulas):
            raise GibbsymError(
                f"no section with equations has a title that starts {model.section!r}"
            )
        self._model = model
        self._model_premises = {d.key: d for d in model.definitions(self._used)}
        self._ranges = model.named_ranges()

    def run(self, progress: Progress | None = None) -> ManuscriptCheck:
        """Judge every displayed statement."""
        findings = []
        for index, formula in enumerate(self.formulas):
            self._arrive_at(formula)
            if formula.is_displayed:
                with working_precision(BITS):
                    findings.append(self._finding(index, formula))
            else:
                for chain in formula.chains:
                    self._learn(formula, chain)
            if progress:
                progress(index + 1, len(self.formulas))
        none = [] if findings else [f"{self.project.sources.root} leads to no displayed equation"]
        return ManuscriptCheck(findings, [*self.project.notes, *none])

    def _arrive_at(self, formula: Formula) -> None:
        math = formula.math
        if math.passage != self.premises.passage:
            self._limits, self.facts.ingredients, self.premises.recent = {}, {}, []
            self.premises.standard.pop("Z", None)
        if math.headings[:2] != self._section:
            self.facts = Facts()
        is_covered = self._model.covers(math.headings)
        self.premises.model = self._model_premises if is_covered else {}
        self.facts.ranges = self._ranges if is_covered else {}
        self.premises.passage, self._section = math.passage, math.headings[:2]
        if formula.is_displayed and math.start != self._display_start:
            self._display_start = math.start
            self.premises.order += 1
        if formula.temperature is not None:
            self._limits.pop(BETA, None)
            self._limits[TEMPERATURE] = formula.temperature, self.premises.order
        for chain in formula.chains:
            for side in chain.sides:
                self.facts.learn(side.value)

    def _file(self, formula: Formula) -> str:
        folder = self.project.sources.root.parent
        return Path(os.path.relpath(formula.place.path, folder)).as_posix()

    def _template(self, formula: Formula) -> Definition:
        source = f"{self._file(formula)}:{formula.place.line}"
        return Definition("", (), sp.S.Zero, source, self.premises.order, self.premises.passage)

    def _learn(self, formula: Formula, chain: Chain, judgement: Judgement | None = None) -> None:
        """Put a statement in force, in the reading that held."""
        for stated in [chain, *([] if formula.is_displayed else formula.conditions)]:
            for name, target in limit_in(stated).items() if len(stated.sides) == 2 else ():
                self._limits.pop(name, None)
                self._limits[name] = target, self.premises.order
                self.premises.drop_special_values(name)
        self.premises.seen.update(key for side in chain.sides for key in keys_in(side.value))
        template = self._template(formula)
        if rule := stated_rule(chain):
            self.facts.modes[rule[0]] = rule[1], template
        subjects = {other.sides[0].value for other in formula.chains}
        if formula.has_cases or len(subjects) < len(formula.chains):
            return  # x = ±1 and a list of cases give no one value
        if judgement:
            pairs = zip(chain.sides, judgement.sides, strict=True)
            chain = chain._replace(sides=[side._replace(value=value) for side, value in pairs])
            template = _with_origin(template, judgement)
        definitions = definitions_of(chain, template)
        self.premises.add(definitions + differentials_of(definitions, self._used))
        if chain.relations and all(relation in EQUAL for relation in chain.relations):
            ends = chain.sides[-2 if chain.sides[-1].value == 0 else 0], chain.sides[-1]
            latest = RecentEquation(ends[0].value, ends[1].value, template)
            self.premises.recent = [*self.premises.recent[1 - _RECENT_EQUATIONS :], latest]
        for name in names_among(d.key for d in definitions if d.is_explicit):
            if name.startswith("Z_") and INDEX not in name:  # authors go on to write plain Z for it
                self.premises.standard["Z"] = [plain_partition_function(name, template)]
        for d in definitions:
            if d.is_explicit and isinstance(d.key, str) and not is_special(d):
                self.facts.ingredients[d.key] = names_among(keys_in(d.body))

    def _explanations(self, index: int) -> dict[Definition, int]:
        """Return the definitions in a "where" clause just after a statement, with their indices."""
        formula = self.formulas[index]
        found: dict[Definition, int] = {}
        shown = {key for c in formula.chains for side in c.sides for key in keys_in(side.value)}
        subjects = (subject(chain.sides[0].value) for chain in formula.chains)
        wanted = shown - {key_of(x) for x in subjects if x is not None}
        is_in_clause = False
        for later, other in enumerate(self.formulas[index + 1 : index + _LOOK_AHEAD], index + 1):
            is_in_clause = other.explains or (is_in_clause and not other.is_displayed)
            if is_in_clause and len(other.chains) == 1 and not other.has_cases:
                definitions = definitions_of(other.chains[0], self._template(other))
                found |= {d: later for d in definitions if d.is_explicit and d.key in wanted}
            if other.is_displayed and other.math is not formula.math:
                break
        return found

    def _finding(self, index: int, formula: Formula) -> Finding:
        place = self._file(formula), formula.place.line, formula.end
        if not formula.chains:
            return Finding(*place, FindingStatus.UNREAD, reason=formula.problem)
        explanations, template = self._explanations(index), self._template(formula)
        conditions = [d for chain in formula.conditions for d in definitions_of(chain, template)]
        self.premises.local = [*(d for d in conditions if d.is_explicit), *explanations]
        for first in dict.fromkeys(chain.sides[0].value for chain in formula.chains):
            self.premises.local += roots(first, self.premises.recent, len(formula.chains) == 2)
        judgements = [self._judge(index, formula, chain) for chain in formula.chains]
        readings = []
        for chain, judgement in zip(formula.chains, judgements, strict=True):
            self._learn(formula, chain, judgement)
            readings.append(_reading(judgement.sides, chain.relations))
        worst = min(judgements, key=lambda judgement: _WORST_FIRST.index(judgement.status))
        shown = [worst] if worst.status is FindingStatus.SUSPECT else judgements
        outcomes = [outcome for judgement in shown for outcome in judgement.outcomes]
        uses = [definition for outcome in outcomes for definition in outcome.uses]
        self._explaining |= {explanations[d] for d in uses if d in explanations}
        remarks = [r for o in outcomes for r in o.remarks] + [r for j in shown for r in j.remarks]
        return Finding(
            *place,
            worst.status,
            r",\quad ".join(readings),
            _sources(uses),
            "; ".join(dict.fromkeys(remarks)),
            next((o.repair for o in outcomes if o.repair), ""),
            next((o.counterexample for o in outcomes if o.counterexample), {}),
        )

    def _judge(self, index: int, formula: Formula, chain: Chain) -> Judgement:
        sides = [side.value for side in chain.sides]
        if index in self._explaining and len(sides) == 2:  # or each would prove the other
            return Judgement(FindingStatus.GIVEN, sides=sides)
        own: Limit = {}
        for condition in formula.conditions:
            own |= limit_in(condition)
        order = self.premises.order
        nearby = {x: to for x, (to, named) in self._limits.items() if order - named <= _LIMIT_LASTS}
        judge = ChainJudge(chain, self.premises, self.facts, own, nearby)
        try:
            return judge.judge(may_accuse=not formula.has_cases)
        except (OverBudget, *NO_VALUE):  # one hard statement costs only itself
            return Judgement(FindingStatus.OPEN, [], ["it is too hard to work out"], sides)


def _with_origin(template: Definition, judgement: Judgement) -> Definition:
    """Note on a statement's definitions what it was worked out from."""
    uses = [definition for outcome in judgement.outcomes for definition in outcome.uses]
    shown = [key for side in judgement.sides[1:-1] for key in keys_in(side)]
    about = subject(judgement.sides[0])
    return replace(
        template,
        rests_on=frozenset([*shown, *(key for d in uses for key in (d.key, *d.rests_on))]),
        is_derived=about is not None and any(d.key == key_of(about) for d in uses),
        is_suspect=judgement.status is FindingStatus.SUSPECT or any(d.is_suspect for d in uses),
    )


def _reading(sides: Sequence[sp.Expr], relations: Sequence[str]) -> str:
    parts = [
        f" {relation} {reading(side)}" for relation, side in zip(relations, sides[1:], strict=True)
    ]
    return reading(sides[0]) + "".join(parts)


def _sources(uses: list[Definition]) -> list[str]:
    ordered = sorted(uses, key=lambda definition: (definition.is_standard, definition.order))
    return [source for source in dict.fromkeys(d.source for d in ordered) if source]
