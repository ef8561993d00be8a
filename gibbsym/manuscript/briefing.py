"""Gathering what a statement is to be tested under: its hints, and else the cues in its prose.

The statement and its premises are read again here, since a kind may change how a name is read.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.display.document import Entry
from gibbsym.manuscript.display.written_names import head_of, is_one_name, written
from gibbsym.manuscript.hints import derivation_cues
from gibbsym.manuscript.hints.context_cues import formulas_leading_to
from gibbsym.manuscript.hints.grammar import From, InLimit, KindOf, Relations
from gibbsym.manuscript.hints.kind_cues import stated_kinds
from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.hints.placing import Hint, Hints
from gibbsym.manuscript.in_force import InForce
from gibbsym.manuscript.knowledge.assumptions import Assumptions, Declared, Premise, Rule, Tending
from gibbsym.manuscript.knowledge.definitions import (
    BETA,
    TEMPERATURE,
    Definition,
    Key,
    is_name,
    key_of,
    keys_in,
    names_among,
    subject,
)
from gibbsym.manuscript.knowledge.limits import Limit, limit_in
from gibbsym.manuscript.knowledge.rearranging import definitions_of, variable_of
from gibbsym.manuscript.knowledge.usual_kinds import usual_average, usual_kinds
from gibbsym.manuscript.notation.nodes import Partial
from gibbsym.manuscript.notation.spelling import named_in
from gibbsym.manuscript.reading.context import Usage
from gibbsym.manuscript.reading.formulas import Formula, defined_operators, read_again
from gibbsym.manuscript.reading.hinted import hinted_chain, hinted_name, with_kinds
from gibbsym.manuscript.tactics.on_instances import Brief

_BLANK = Definition("", (), sp.S.Zero, "")
_SEVERAL = 3  # statements, to which "these equations" points
_RECENT = 8  # displays, whose definitions are read again to see whether they are of operators


class Circular(GibbsymError):
    """The premises that hints name lead back to the statement."""


class Briefing:
    """Gives each statement its brief, on the walk through a manuscript."""

    def __init__(self, formulas: list[Formula], hints: Hints, in_force: InForce) -> None:
        self.hints, self.in_force = hints, in_force
        self._formulas = {formula.entry.number: formula for formula in formulas}
        self._inline: dict[int, list[Formula]] = defaultdict(list)
        self._kind_cues: dict[tuple[str, ...], list[tuple[int, Hint]]] = defaultdict(list)
        for formula in formulas:
            self._inline[formula.entry.math.number] += [formula] * (not formula.entry.is_displayed)
        self._mentions: dict[int, list[Entry]] = defaultdict(list)  # inline formulas of one name
        for entry in hints.entries:
            self._mentions[entry.math.number] += [entry] * is_one_name(entry.statement.tokens)
            for tokens, kind in stated_kinds(entry):
                cue = Hint(KindOf([tokens], kind), entry.source, is_cue=True)
                self._kind_cues[entry.math.headings[:2]].append((entry.math.number, cue))
        self.before: list[Formula] = []  # the displayed statements so far

    def brief(self, formula: Formula) -> tuple[Formula, Brief]:
        """Return the statement, read with the kinds of its names, and what it is tested under."""
        hints = self.hints.of(formula.entry)
        is_derived = any(isinstance(hint.content, From) for hint in hints)
        premises = self.named_premises(formula) if is_derived else self.cued_premises(formula)
        inherited = [x for p in premises for x in self._passed_on(p, set())] if is_derived else []
        kinds = [
            x for p in premises for x in self.hints.of(p.entry) if isinstance(x.content, KindOf)
        ]
        hints = list(dict.fromkeys([*self._cued_kinds(formula), *kinds, *inherited, *hints]))
        reader = _Reader(self, hints, formula, premises)
        target = reader.formula(formula)
        alternatives = [reader.assumptions(target, premises)]
        if not is_derived:
            alternatives = self._with_cues(reader, target, premises)
        has_hints = any(not hint.is_cue for hint in reader.used)
        for hint in reader.used:
            self.hints.note_use(hint)
        stated = reader.assumptions(target, premises * is_derived).premises if has_hints else []
        is_result = is_derived or derivation_cues.is_derived(formula.entry)
        return target, Brief(alternatives, reader.latest, is_derived, is_result, has_hints, stated)

    def own_limit(self, formula: Formula) -> Limit:
        """Return the limit that is written beside a statement."""
        return {x: to for condition in formula.conditions for x, to in limit_in(condition).items()}

    def cued_limit(self, formula: Formula) -> Limit:
        """Return the limit that its sentence names after it, or in words such as "for large N"."""
        entry = formula.entry
        found: Limit = {"N": sp.oo} if derivation_cues.names_stirling(entry) else {}
        for number, is_large in derivation_cues.extremes(entry):
            names = (written(x.statement.tokens, 0) for x in self._mentions[number])
            found |= {head_of(x): sp.oo if is_large else sp.S.Zero for x in names if x}
        after = (
            x for number in derivation_cues.formulas_after(entry) for x in self._inline[number]
        )
        return found | {x: to for other in after for x, to in limit_in(other.chains[0]).items()}

    # Hints

    def named_premises(self, formula: Formula) -> list[Formula]:
        """Return the equations that its hints name. They may not lead back to it."""
        direct = list(self._named_by(formula))
        pending, seen = list(direct), set()
        while pending:
            premise = pending.pop()
            number = premise.entry.number
            origins = self.in_force.origin_of(premise).origins - {number}
            if formula.entry.number in (number, *origins):
                raise Circular(f"its premises lead back to it, through {premise.entry.source}")
            if number not in seen:
                seen.add(number)
                pending += self._named_by(premise)
        return direct

    def _named_by(self, formula: Formula) -> Iterator[Formula]:
        for hint in self.hints.own(formula.entry):
            for place in hint.content.places if isinstance(hint.content, From) else ():
                numbers = [x.number for x in self.hints.at(place) if x.number in self._formulas]
                if not numbers:
                    self.hints.report_place(hint, place)
                    raise GibbsymError(f"its hint names {place}, where there is no equation")
                # The label of its own display names the rows before it.
                is_own = formula.entry.number in numbers and len(numbers) > 1
                numbers = [x for x in numbers if not is_own or x < formula.entry.number]
                yield from (self._formulas[x] for x in numbers if not self.in_force.is_ignored(x))

    def _passed_on(self, premise: Formula, seen: set[int]) -> list[Hint]:
        """Return the conditions and the limits under which a premise was derived."""
        if premise.entry.number in seen:
            return []
        seen.add(premise.entry.number)
        earlier = [x for other in self._named_by(premise) for x in self._passed_on(other, seen)]
        own = self.hints.own(premise.entry)
        return earlier + [x for x in own if isinstance(x.content, Relations | InLimit)]

    # Cues

    def _cued_kinds(self, formula: Formula) -> list[Hint]:
        entry = formula.entry
        last = max([entry.math.number, *derivation_cues.formulas_after(entry)])
        return [cue for number, cue in self._kind_cues[entry.math.headings[:2]] if number <= last]

    def cued_premises(self, formula: Formula, displays: int = 1) -> list[Formula]:
        """Return the displays before, and the equations that its sentence cites or assumes."""
        entry = formula.entry
        earlier = [x for x in self.before[-_RECENT:] if x.entry.math.passage == entry.math.passage]
        earlier = [x for x in earlier if x.entry.number not in self.in_force.premises.barred]
        by_display = itertools.groupby(earlier, lambda x: x.entry.math.number)
        found = [x for rows in [list(x) for _, x in by_display][-displays:] for x in rows[-2:]]
        found = earlier[-_SEVERAL:] if derivation_cues.uses_several(entry) else found
        referred = (x.number for label in entry.sentence.references for x in self.hints.at(label))
        found += [self._formulas[x] for x in referred if x < entry.number and x in self._formulas]
        found += [x for n in derivation_cues.assumed_formulas(entry) for x in self._inline[n]]
        usable = (x for x in {id(x): x for x in found}.values() if self.in_force.is_usable(x))
        return [x for x in usable if entry.number not in self.in_force.origin_of(x).origins]

    def likely_premises(self, formula: Formula) -> dict[str, set[str]]:
        """Return the names at each place that `from` might name, the likeliest place first."""
        found: dict[str, set[str]] = defaultdict(set)
        passage, recent = formula.entry.math.passage, self.before[-_RECENT:][::-1]
        recent = [x for x in recent if x.entry.math.passage == passage]
        for other in (*self.cued_premises(formula)[::-1], *filter(self.in_force.is_usable, recent)):
            sides = sp.Tuple(*(side for chain in other.chains for side in chain.values))
            place = next(iter(other.entry.labels), other.entry.source)
            found[place].update(names_among(keys_in(sides)))
        return dict(found)

    def _with_cues(
        self, reader: "_Reader", target: Formula, premises: list[Formula]
    ) -> list[Assumptions]:
        """Return the assumptions to try, the fewest first. Those that narrow a kind come last."""
        alone, whole = reader.assumptions(target, []), reader.assumptions(target, premises)
        sides = sp.Tuple(*(side for chain in target.chains for side in chain.values))
        is_held = any(x.args[2] for x in sides.atoms(Partial))
        found = [alone] if alone.declared or alone.premises or alone.limits or is_held else []
        singles = (
            [reader.assumptions(target, [x]) for x in premises[::-1]] if len(premises) > 1 else []
        )
        entry = target.entry  # what the sentence cites is meant to be used together
        is_cited = entry.sentence.references or derivation_cues.uses_several(entry)
        found += [] if not premises else [whole, *singles] if is_cited else [*singles, whole]
        if is_cited or _is_second_row(target, premises):
            found.append(reader.assumptions(target, self.cued_premises(target, displays=2)))
        expressions = [*sides, *(x for p in whole.premises for x in p.chain.values)]
        expressions += [d.body for key in keys_in(sides) for d in reader.latest(key)[:1]]
        taken = {x.named.name for x in whole.declared}
        declared = [*whole.declared, *usual_kinds(expressions, taken)]
        states = {x.named.name: x.named for x in declared if x.kind is NameKind.STATE}
        rules = whole.rules or list(usual_average(expressions, list(states.values())))
        is_narrower = declared != whole.declared or rules != whole.rules
        found += [replace(whole, declared=declared, rules=rules)] * is_narrower
        if limits := [] if whole.limits else self._limits_in_words(target, expressions):
            found += [replace(x, limits=limits) for x in (alone, whole)[: 1 + bool(premises)]]
        return found

    def _limits_in_words(self, formula: Formula, expressions: list[sp.Expr]) -> list[Tending]:
        """Return the limits that its sentence or the one before names, as `as` would."""
        entry, limit = formula.entry, self.cued_limit(formula)
        for other in (x for number in formulas_leading_to(entry) for x in self._inline[number]):
            limit = limit_in(other.chains[0]) | limit
        shown = {x.name for expr in expressions for x in named_in(expr)}
        shown -= {TEMPERATURE} if BETA in shown & limit.keys() else set()  # the same limit twice
        origin = replace(_BLANK, is_standard=True)
        return [Tending(sp.Symbol(x), to, origin) for x, to in limit.items() if x in shown]


class _Reader:
    """Reads hints and formulas with the kinds that hold for one statement."""

    def __init__(
        self, briefing: Briefing, hints: list[Hint], target: Formula, premises: list[Formula]
    ) -> None:
        self._briefing, self._hints, self._target = briefing, hints, target
        self._kinds = [hint.content for hint in hints if isinstance(hint.content, KindOf)]
        self._operators: set[str] = set()
        self._read: dict[int, Formula] = {}
        self.used: dict[Hint, None] = {}
        self._is_plain = all(hint.is_cue for hint in hints)  # the first reading has had the cues
        if not self._is_plain:
            self._find_operators([*briefing.before[-_RECENT:], *premises, target])

    def _find_operators(self, formulas: list[Formula]) -> None:
        """A name that is defined from operators is one, and so are those defined from it."""
        while True:
            chains = [chain for formula in formulas for chain in self.formula(formula).chains]
            chains += [x.chain for hint in self._hints for x in self._facts(hint).premises]
            if not (new := set(defined_operators(chains)) - self._operators):
                return
            self._operators, self._read = self._operators | new, {}

    def _usage(self, usage: Usage, wild: set[str] | None = None) -> Usage:
        return with_kinds(usage, self._kinds, self._operators | (wild or set()))

    def formula(self, formula: Formula) -> Formula:
        """Return a statement in the reading that the kinds give it."""
        if formula.entry.number not in self._read and not self._is_plain:
            self._read[formula.entry.number] = read_again(formula, self._usage)
        return self._read.get(formula.entry.number, formula)

    def _facts(self, hint: Hint) -> Assumptions:
        """Read one hint. One that cannot be read is reported, and says nothing."""
        content, facts, usage = hint.content, Assumptions(), self._usage(self._target.usage)
        origin = replace(_BLANK, source=hint.source, order=self._briefing.in_force.premises.order)
        try:
            if isinstance(content, KindOf):
                of = hinted_chain(content.of, usage).values[0] if content.of else None
                names = [hinted_name(tokens, usage) for tokens in content.names]
                facts.declared += [
                    Declared(x, content.kind, content.spaces, of, origin) for x in names
                ]
            elif isinstance(content, InLimit):
                formula, target = hinted_chain(content.tokens, usage).values
                facts.limits.append(Tending(formula, target, origin))
            elif isinstance(content, Relations):
                wild = {hinted_name(tokens, usage).name for tokens in content.for_any}
                for tokens in content.relations:
                    chain = hinted_chain(tokens, self._usage(self._target.usage, wild))
                    if wild and not isinstance(key_of(chain.values[0]), str):
                        facts.rules.append(Rule(chain.values[0], chain.values[-1], wild, origin))
                    elif wild:  # a function of its arguments holds for any of them as it is
                        facts.premises.append(Premise(chain, origin))
                    else:
                        facts.premises.append(Premise(chain, origin, may_fix_a_point=True))
        except GibbsymError as error:
            self._briefing.hints.report(hint, str(error))
            return Assumptions()
        return facts

    def assumptions(self, target: Formula, premises: list[Formula]) -> Assumptions:
        """Return the premises, with the hints that bear on them or on the statement."""
        in_force, found = self._briefing.in_force, Assumptions()
        for premise in map(self.formula, premises):
            origin, is_inline = in_force.origin_of(premise), not premise.entry.is_displayed
            # λ± = … gives two names their values, but of a ± b = c only one sign may hold.
            are_names = all(is_name(chain.values[0]) for chain in premise.chains)
            chains = [*premise.chains[: None if are_names else 1], *premise.conditions]
            chains = chains if in_force.gives_values(premise) else []
            found.premises += [
                Premise(x, origin, is_inline or x in premise.conditions) for x in chains
            ]
        template = in_force.template(target)
        own = [Premise(chain, replace(template, source=""), True) for chain in target.conditions]
        hinted = self._bearing_on([*target.chains, *(x.chain for x in found.premises)])
        return replace(hinted, premises=[*hinted.premises, *own, *found.premises])

    def _bearing_on(self, chains: list) -> Assumptions:
        """Return the hints about these formulas, and about what they lead to. A later one wins."""
        facts = {hint: self._facts(hint) for hint in self._hints}
        own = [x for x in facts if not x.is_lasting and not x.is_cue]
        expressions = [side for chain in chains for side in chain.values]
        keys = {key for side in expressions for key in keys_in(side)}
        keys |= {x.name for key in names_among(keys) if (x := variable_of(sp.Symbol(key)))}
        for _ in range(2):
            keys |= {x for key in keys for d in self.latest(key)[:1] for x in keys_in(d.body)}
        chosen: set[Hint] = set()
        while new := [
            x for x in facts if x not in chosen and (x in own or _is_about(facts[x], keys))
        ]:
            chosen.update(new)
            keys |= {key for hint in new for key in _keys(facts[hint])}
        found = Assumptions()
        for hint in (hint for hint in facts if hint in chosen):
            self.used[hint] = None
            replaced = {_subject(x) for x in facts[hint].premises} - {None}
            found.premises = [x for x in found.premises if _subject(x) not in replaced]
            for part in ("declared", "premises", "rules", "limits"):
                getattr(found, part).extend(getattr(facts[hint], part))
        return replace(found, rules=found.rules[::-1])

    def latest(self, key: Key) -> list[Definition]:
        """Return the definitions of a quantity that are in force, the likeliest first."""
        options = sorted(self._briefing.in_force.premises.candidates(key), key=lambda pair: pair[1])
        usual = (d for d, _ in options if d.is_thermal or d.is_model or not d.is_standard)
        found = [
            d for d in usual if (d.is_explicit or d.is_thermal) and not (d.is_aside or d.rounding)
        ]
        if not found or self._is_plain or found[0].statement not in self._briefing._formulas:
            return found
        chains = self.formula(self._briefing._formulas[found[0].statement]).chains
        again = [d for chain in chains for d in definitions_of(chain, found[0]) if d.is_explicit]
        return [d for d in again if d.key == key][::-1] + found[1:]


def _is_second_row(formula: Formula, premises: list[Formula]) -> bool:
    """Is it the second statement of its display? Then it may well rest on the display before."""
    return sum(x.entry.math is formula.entry.math for x in premises) == 1


def _subject(premise: Premise) -> Key | None:
    left = premise.chain.values[0]
    return key_of(left) if premise.chain.relations[0] == "=" and subject(left) == left else None


def _keys(facts: Assumptions) -> set[Key]:
    expressions = [side for premise in facts.premises for side in premise.chain.values]
    expressions += [x.right for x in facts.rules] + [
        x.of for x in facts.declared if x.of is not None
    ]
    return set(keys_in(sp.Tuple(*expressions)))


def _letters(name: Key) -> str:
    """A hint on p_i or on σ⃗ is also about p_1 and σ_x, and one on |n⟩ about |0⟩."""
    plain = re.sub(r"\\(hat|vec|mathbf|boldsymbol)\{|\}", "", str(name))
    return "|" if plain.startswith("|") else re.split("[_^¦]", plain)[0]


def _is_about(facts: Assumptions, keys: set[Key]) -> bool:
    letters = {_letters(key) for key in keys if isinstance(key, str)}
    is_named = any(_letters(x.named.name) in letters for x in facts.declared)
    kinds = {type(key) for key in keys if not isinstance(key, str)}
    has_rule = any(
        type(x.left) in kinds or any(y.name in keys for y in x.left.atoms(AppliedUndef))
        for x in facts.rules
    )
    about = (_subject(x) for x in facts.premises)
    lefts = {
        y.name
        for x, key in zip(facts.premises, about, strict=True)
        if key is None
        for y in named_in(sp.Tuple(*x.chain.values))
    }
    subjects = {_subject(x) for x in facts.premises}
    return (
        is_named
        or has_rule
        or not keys.isdisjoint(lefts | subjects)
        or any(isinstance(x, str) and "#" in x and _letters(x) in letters for x in subjects)
    )
