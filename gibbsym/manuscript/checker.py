"""The walk through a manuscript's statements. Each is judged, and then becomes a premise."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.against_model import ManuscriptModel
from gibbsym.manuscript.chains import ChainJudge, Judgement
from gibbsym.manuscript.display.document import entries
from gibbsym.manuscript.findings import CONFIRMED, Finding, FindingStatus, ManuscriptCheck
from gibbsym.manuscript.in_force import InForce
from gibbsym.manuscript.knowledge.definitions import Definition, key_of, keys_in, subject
from gibbsym.manuscript.knowledge.limits import Limit, limit_in
from gibbsym.manuscript.notation.chain import Chain, chain_reading
from gibbsym.manuscript.reading.formulas import Formula, formulas
from gibbsym.manuscript.repeats import StatedEquations
from gibbsym.manuscript.semantics.comparison import BITS
from gibbsym.manuscript.source.project import Project
from gibbsym.symbolic.core.budget import GiveUp, library_errors_as
from gibbsym.symbolic.core.precision import working_precision

#: Is told how many statements are done, of how many.
Progress = Callable[[int, int], None]

_WORST_FIRST = [
    FindingStatus.SUSPECT, FindingStatus.PARTLY, FindingStatus.OPEN, FindingStatus.GIVEN,
    FindingStatus.SUPPORTED, FindingStatus.PROVED,
]  # fmt: skip


class Checker:
    """Reads a manuscript, and gives each displayed statement its finding."""

    def __init__(self, root: Path) -> None:
        self.project = Project(root)
        self.formulas = list(formulas(entries(self.project)))
        self._in_force = InForce(self.formulas, ManuscriptModel())
        self._stated = StatedEquations()

    def use(self, model: ManuscriptModel) -> None:
        """Hold the manuscript, or the model's section of it, against a model."""
        if model.section and not any(model.covers(f.entry.math.headings) for f in self.formulas):
            raise GibbsymError(
                f"no section with equations has a title that starts {model.section!r}"
            )
        self._in_force = InForce(self.formulas, model)

    def run(self, progress: Progress | None = None) -> ManuscriptCheck:
        """Judge every displayed statement."""
        findings = []
        for index, formula in enumerate(self.formulas):
            self._in_force.arrive_at(formula)
            if formula.entry.is_displayed:
                with working_precision(BITS):
                    findings.append(self._finding(index, formula))
            else:
                for chain in formula.chains:
                    self._learn(formula, chain, Judgement(FindingStatus.GIVEN, sides=chain.values))
            if progress:
                progress(index + 1, len(self.formulas))
        none = [] if findings else [f"{self.project.sources.root} leads to no displayed equation"]
        return ManuscriptCheck(findings, [*self.project.notes, *none])

    def _finding(self, index: int, formula: Formula) -> Finding:
        judgements = [self._judge(index, formula, chain) for chain in formula.chains]
        repeats = self._repeated(judgements)
        for chain, judgement in zip(formula.chains, judgements, strict=True):
            self._learn(formula, chain, judgement)
        status = _status(formula, judgements)
        if status is FindingStatus.UNREAD:
            return Finding(*formula.entry.place, status, reason=formula.problem)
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
        )

    def _judge(self, index: int, formula: Formula, chain: Chain) -> Judgement:
        if formula.no_claim:
            return Judgement(FindingStatus.GIVEN, [], [formula.no_claim], chain.values)
        own: Limit = {}
        for condition in formula.conditions:
            own |= limit_in(condition)
        known = self._in_force
        try:
            with library_errors_as(GiveUp):
                known.focus_on(index)
                judge = ChainJudge(chain, known.premises, known.symbols, own, known.nearby_limit)
                return judge.judge(may_accuse=not formula.has_cases)
        except (GiveUp, GibbsymError):  # one hard statement costs only itself
            return Judgement(FindingStatus.OPEN, [], ["it is too hard to work out"], chain.values)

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
        template = _with_origin(self._in_force.template(formula), judgement)
        self._stated.add(chain.values, formula.entry.source)
        # A statement that cannot be rearranged is simply no premise.
        with suppress(GiveUp), library_errors_as(GiveUp):
            self._in_force.learn(formula, chain, template)


def _status(formula: Formula, judgements: list[Judgement]) -> FindingStatus:
    """Return the worst status of its chains. With a side that is unread, none is confirmed."""
    statuses = [judgement.status for judgement in judgements]
    worst = min(statuses, key=_WORST_FIRST.index, default=FindingStatus.OPEN)
    if not formula.problem or worst is FindingStatus.SUSPECT:
        return worst
    has_step = worst in (*CONFIRMED, FindingStatus.PARTLY)
    return FindingStatus.PARTLY if has_step else FindingStatus.UNREAD


def _with_origin(template: Definition, judgement: Judgement) -> Definition:
    """Note on a statement's definitions what it was worked out from."""
    uses = [definition for outcome in judgement.outcomes for definition in outcome.uses]
    shown = [key for side in judgement.sides[1:-1] for key in keys_in(side)]
    about = subject(judgement.sides[0])
    return replace(
        template,
        origins=template.origins.union(*(d.origins for d in uses)),
        rests_on=frozenset([*shown, *(key for d in uses for key in (d.key, *d.rests_on))]),
        is_derived=about is not None and any(d.key == key_of(about) for d in uses),
        is_suspect=judgement.status is FindingStatus.SUSPECT or any(d.is_suspect for d in uses),
    )


def _sources(uses: list[Definition]) -> list[str]:
    ordered = sorted(uses, key=lambda definition: (definition.is_standard, definition.order))
    return [source for source in dict.fromkeys(d.source for d in ordered) if source]
