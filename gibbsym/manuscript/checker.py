"""The walk through a manuscript's statements. Each is judged, and then becomes a premise."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import sympy as sp

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.against_model import ManuscriptModel
from gibbsym.manuscript.ahead import Judging, helped
from gibbsym.manuscript.briefing import Briefing
from gibbsym.manuscript.chains import ChainJudge, Judgement, Standpoint
from gibbsym.manuscript.derived_appendix import DerivedAppendix
from gibbsym.manuscript.display.as_written import as_latex
from gibbsym.manuscript.display.document import entries
from gibbsym.manuscript.findings import CONFIRMED, Finding, FindingStatus, ManuscriptCheck
from gibbsym.manuscript.hints.grammar import Unchecked
from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.hints.placing import Hint, Hints, read_hints
from gibbsym.manuscript.in_force import InForce
from gibbsym.manuscript.knowledge.definitions import THERMAL, Definition, key_of, keys_in, subject
from gibbsym.manuscript.notation.chain import Chain, chain_reading
from gibbsym.manuscript.proofreading.proofreader import Proofreader
from gibbsym.manuscript.reading.formulas import Formula, formulas
from gibbsym.manuscript.repeats import StatedEquations
from gibbsym.manuscript.semantics.comparison import BITS
from gibbsym.manuscript.source.project import Project
from gibbsym.manuscript.tactics.on_instances import Brief
from gibbsym.manuscript.tactics.step import Outcome, Step, StepResult
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.precision import working_precision

#: Is told how many statements are done, of how many.
Progress = Callable[[int, int], None]

_TOO_HARD = "it is too hard to work out"
_OF_RESULT = {
    StepResult.PROVED: FindingStatus.PROVED,
    StepResult.SUPPORTED: FindingStatus.SUPPORTED,
    StepResult.WRONG: FindingStatus.SUSPECT,
}
_WORST_FIRST = [
    FindingStatus.SUSPECT, FindingStatus.PARTLY, FindingStatus.OPEN, FindingStatus.GIVEN,
    FindingStatus.SUPPORTED, FindingStatus.PROVED,
]  # fmt: skip


class Checker:
    """Reads a manuscript, and gives each displayed statement its finding."""

    def __init__(self, root: Path, hints: Path | None = None, within: Path | None = None) -> None:
        self.project = Project(root, read_hints(hints) if hints else (), within)
        listed = entries(self.project)
        self.formulas, self.hints = list(formulas(listed)), Hints(self.project, listed)
        self._stated, self._proofreader = StatedEquations(), Proofreader(self.formulas)
        self.findings: list[Finding] = []  # so far
        self._ahead = enumerate(self.formulas)
        self.use(ManuscriptModel())

    def use(self, model: ManuscriptModel) -> None:
        """Hold the manuscript, or the model's section of it, against a model."""
        if model.section and not any(model.covers(f.entry.math.headings) for f in self.formulas):
            raise GibbsymError(
                f"no section with equations has a title that starts {model.section!r}"
            )
        hinted = ((x.entry.number, self._unchecked(x)) for x in self.formulas)
        ignored = {number for number, hint in hinted if hint and hint.content == Unchecked(False)}
        self.in_force = InForce(self.formulas, model, ignored)
        self._appendix = DerivedAppendix(self.formulas, model)
        self._briefing = Briefing(self.formulas, self.hints, self.in_force)

    def run(
        self, progress: Progress | None = None, only: Sequence[str] = (), jobs: int = 1
    ) -> ManuscriptCheck:
        """Judge every displayed statement, or only those at some places."""
        wanted = {entry.number for place in only for entry in self.hints.displayed_at(place)}
        wanted = wanted or {x.entry.number for x in self.formulas if x.entry.is_displayed}
        with helped(self, wanted, jobs) as judging:
            for finding in self.walk(wanted, judging):
                self.findings.append(finding)
                if progress:
                    progress(len(self.findings), len(wanted))
        none = [] if wanted else [f"{self.project.sources.root} leads to no displayed equation"]
        on_hints = self.hints.problems + ([] if only else self.hints.never_used)
        return ManuscriptCheck(self.findings, [*on_hints, *self.project.notes, *none])

    def walk(self, wanted: set[int], judging: Judging) -> Iterator[Finding]:
        """Go on to the last of these statements. The others on the way are taken for true."""
        left = len(wanted)
        chapter = min((self.hints.entries[x].math.chapter for x in wanted), default=0)
        while left:
            index, formula = next(self._ahead)
            self.in_force.arrive_at(formula)
            if formula.entry.number in wanted:
                left -= 1
                with working_precision(BITS):
                    finding = self._finding(*self._judged(index, formula, judging))
                yield finding
            elif formula.entry.math.chapter < chapter and not _may_be_thermal(formula):
                self._pass_over(formula)
            else:
                for chain in formula.chains:
                    self._learn(formula, chain, Judgement(FindingStatus.GIVEN, sides=chain.values))
            self._briefing.before += [formula] * formula.entry.is_displayed

    def _pass_over(self, formula: Formula) -> None:
        """A statement of an earlier chapter is a premise only if cited, so do not solve it."""
        for chain in formula.chains:
            self._stated.add(chain.values, formula.entry.source)
            self.in_force.note_shown(chain)

    def _finding(self, formula: Formula, judgements: list[Judgement]) -> Finding:
        label = next(iter(formula.entry.labels), "")
        source = as_latex(formula.entry.statement.tokens)
        judgements = self._proofread(formula, judgements)
        repeats = self._repeated(judgements)
        for chain, judgement in zip(formula.chains, judgements, strict=True):
            self._learn(formula, chain, judgement)
        status = _status(formula, judgements)
        if status is FindingStatus.UNREAD and self._unchecked(formula):
            status = FindingStatus.GIVEN
        if status is FindingStatus.UNREAD:
            return Finding(
                *formula.entry.place, status, reason=formula.problem, label=label, source=source
            )
        pairs = zip(formula.chains, judgements, strict=True)
        readings = [chain_reading(judgement.sides, chain.relations) for chain, judgement in pairs]
        shown = [j for j in judgements if j.status is FindingStatus.SUSPECT][:1] or judgements
        outcomes = [outcome for judgement in shown for outcome in judgement.outcomes]
        remarks = [f"it only repeats {repeats}"] * bool(repeats)
        remarks += [remark for outcome in outcomes for remark in outcome.remarks]
        remarks += [remark for judgement in shown for remark in judgement.remarks]
        remarks += [f"a side is unread: {formula.problem}"] * bool(formula.problem)
        return Finding(
            *formula.entry.place,
            status,
            r",\quad ".join(readings),
            _sources([definition for outcome in outcomes for definition in outcome.uses]),
            "; ".join(dict.fromkeys(remarks)),
            next((o.repair for o in outcomes if o.repair), ""),
            next((o.counterexample for o in outcomes if o.counterexample), {}),
            repeats,
            label,
            next((f"% gibbsym: {j.hint}" for j in judgements if j.hint), ""),
            source,
        )

    def _proofread(self, formula: Formula, judgements: list[Judgement]) -> list[Judgement]:
        """Accuse a statement with a flaw, unless it follows from others and has it from them."""
        results = {outcome.result for judgement in judgements for outcome in judgement.outcomes}
        is_settled = _status(formula, judgements) in (*CONFIRMED, FindingStatus.SUSPECT)
        is_exempt = self._unchecked(formula) or self._appendix.is_abbreviation(formula)
        if is_settled or StepResult.INHERITED in results or is_exempt:
            return judgements
        with suppress(GiveUp), library_errors_as(GiveUp):
            if flaw := self._proofreader.flaw(formula):
                evidence = Outcome(StepResult.WRONG, remarks=[flaw.reason], repair=flaw.repair)
                return [
                    Judgement(FindingStatus.SUSPECT, [evidence], [], x.sides) for x in judgements
                ]
        return judgements

    def _unchecked(self, formula: Formula) -> Hint | None:
        own = self.hints.own(formula.entry)
        return next((hint for hint in own if isinstance(hint.content, Unchecked)), None)

    def _judged(
        self, index: int, formula: Formula, judging: Judging
    ) -> tuple[Formula, list[Judgement]]:
        """Return a statement, as it is read with its hints, and the judgement on each chain."""
        status, reason = FindingStatus.GIVEN, formula.no_claim
        if hint := self._unchecked(formula):
            self.hints.note_use(hint)
            reason = f"the hint at {hint.source} says not to check it"
        elif self._appendix.is_abbreviation(formula):
            reason = "an abbreviation is checked with each result that holds it"
        try:
            if not reason:
                with library_errors_as(GiveUp):
                    formula, standpoint = self._standpoint(index, formula)
                work_out = partial(self._judgements, formula, standpoint)
                return formula, judging(formula.entry.number, standpoint, work_out)
        except (GiveUp, GibbsymError) as error:
            status = FindingStatus.OPEN
            reason = _TOO_HARD if isinstance(error, GiveUp) else str(error)
        return formula, [Judgement(status, [], [reason], chain.values) for chain in formula.chains]

    def _judgements(self, formula: Formula, standpoint: Standpoint) -> list[Judgement]:
        with library_errors_as(GiveUp):
            if judgement := self._as_derived(formula, standpoint):
                return [judgement]
        if reason := _restated_hint(formula, standpoint.brief):
            return [Judgement(FindingStatus.GIVEN, [], [reason], x.values) for x in formula.chains]
        return [_judge(formula, chain, standpoint) for chain in formula.chains]

    def _as_derived(self, formula: Formula, standpoint: Standpoint) -> Judgement | None:
        """Judge a display that `derive` wrote by the quantity that its label names."""
        if formula.problem or [chain.relations for chain in formula.chains] != [["="]]:
            return None
        (chain,), known = formula.chains, (standpoint.premises, standpoint.symbols)
        step = Step(chain.sides[0], chain.sides[1], "=", *known, {}, {})
        outcome = self._appendix.outcome(formula, step)
        status = _OF_RESULT.get(outcome.result) if outcome else None
        return Judgement(status, [outcome], [], chain.values) if outcome and status else None

    def _standpoint(self, index: int, formula: Formula) -> tuple[Formula, Standpoint]:
        known, briefing = self.in_force, self._briefing
        known.focus_on(index)
        formula, brief = briefing.brief(formula)
        known.assume(brief.stated)
        for declared in (x for assumptions in brief.alternatives for x in assumptions.declared):
            if declared.kind is NameKind.REAL:  # so no proof takes it to be positive
                known.symbols[declared.named.name].range = -sp.oo, sp.oo
        likely = {} if brief.is_derived else briefing.likely_premises(formula)
        limits = briefing.own_limit(formula), known.nearby_limit | briefing.cued_limit(formula)
        return formula, Standpoint(known.premises, known.symbols, *limits, brief, likely)

    def _repeated(self, judgements: list[Judgement]) -> str:
        """Return the place of an earlier statement, if each step that holds was stated before."""
        if any(judgement.status not in CONFIRMED for judgement in judgements):
            return ""
        steps = [o for judgement in judgements for o in judgement.outcomes if o.holds]
        sources = [self._stated.source_of(*o.sides) if o.sides and o.uses else "" for o in steps]
        return sources[-1] if sources and all(sources) else ""

    def _learn(self, formula: Formula, chain: Chain, judgement: Judgement) -> None:
        """Put a statement in force, in the reading that held."""
        pairs = zip(chain.sides, judgement.sides, strict=True)
        chain = chain._replace(sides=[side._replace(value=value) for side, value in pairs])
        template = _with_origin(self.in_force, formula, judgement)
        self._stated.add(chain.values, formula.entry.source)
        # A statement that cannot be rearranged is simply no premise.
        with suppress(GiveUp), library_errors_as(GiveUp):
            self.in_force.learn(formula, chain, template)
            if judgement.sound:  # what follows from the steps before an error is not in doubt
                self.in_force.learn_sound_part(formula, chain.head(judgement.sound), template)


def _may_be_thermal(formula: Formula) -> bool:
    """Might it say how β and T are related? That holds in every later chapter."""
    sides = (side for chain in formula.chains for side in chain.values)
    return THERMAL.issubset(key for side in sides for key in keys_in(side))


def _restated_hint(formula: Formula, brief: Brief) -> str:
    """Return a remark if the statement says no more than a hint does."""
    hinted = StatedEquations()
    for premise in brief.stated:
        if premise.origin.statement < 0:
            hinted.add(premise.chain.values, premise.origin.source)
    sources = [hinted.source_of(*x.values) if len(x.sides) == 2 else "" for x in formula.chains]
    return f"it restates the hint at {sources[0]}" if sources and all(sources) else ""


def _judge(formula: Formula, chain: Chain, standpoint: Standpoint) -> Judgement:
    try:
        with library_errors_as(GiveUp):
            return ChainJudge(chain, standpoint).judge(may_accuse=not formula.has_cases)
    except (GiveUp, GibbsymError):  # one hard statement costs only itself
        return Judgement(FindingStatus.OPEN, [], [_TOO_HARD], chain.values)


def _status(formula: Formula, judgements: list[Judgement]) -> FindingStatus:
    """Return the worst status of its chains. With a side that is unread, none is confirmed."""
    statuses = [judgement.status for judgement in judgements]
    worst = min(statuses, key=_WORST_FIRST.index, default=FindingStatus.OPEN)
    if not formula.problem or worst is FindingStatus.SUSPECT:
        return worst
    has_step = worst in (*CONFIRMED, FindingStatus.PARTLY)
    return FindingStatus.PARTLY if has_step else FindingStatus.UNREAD


def _with_origin(in_force: InForce, formula: Formula, judgement: Judgement) -> Definition:
    """Return the template of a statement's definitions, with what it was worked out from."""
    uses = [definition for outcome in judgement.outcomes for definition in outcome.uses]
    template, grounds = in_force.template(formula), list(map(in_force.grounds_of, uses))
    shown = [key for side in judgement.sides[1:-1] for key in keys_in(side)]
    about = subject(judgement.sides[0])
    return replace(
        template,
        origins=template.origins.union(*(x.origins for x in grounds)),
        rests_on=frozenset([*shown, *(d.key for d in uses)]).union(*(x.rests_on for x in grounds)),
        is_derived=about is not None and any(d.key == key_of(about) for d in uses),
        is_suspect=judgement.status is FindingStatus.SUSPECT or any(d.is_suspect for d in uses),
    )


def _sources(uses: list[Definition]) -> list[str]:
    ordered = sorted(uses, key=lambda definition: (definition.is_standard, definition.order))
    return [source for source in dict.fromkeys(d.source for d in ordered) if source]
