"""All that is in force at one place in a manuscript, and how each statement changes it."""

from collections import defaultdict
from dataclasses import replace

import sympy as sp

from gibbsym.manuscript.against_model import ManuscriptModel
from gibbsym.manuscript.hints.context_cues import (
    explains,
    formulas_leading_to,
    is_a_setting,
    names_a_point,
    names_an_outcome,
    temperature_regime,
)
from gibbsym.manuscript.hints.kinds import NameKind
from gibbsym.manuscript.knowledge.assumptions import Premise
from gibbsym.manuscript.knowledge.definitions import (
    BETA,
    TEMPERATURE,
    Definition,
    key_of,
    keys_in,
    names_among,
    subject,
)
from gibbsym.manuscript.knowledge.limits import Limit, limit_in
from gibbsym.manuscript.knowledge.premises import Premises, is_special
from gibbsym.manuscript.knowledge.rearranging import definitions_of, differentials_of
from gibbsym.manuscript.knowledge.solving import RecentEquation, roots
from gibbsym.manuscript.knowledge.standard_relations import (
    plain_partition_function,
    standard_relations,
)
from gibbsym.manuscript.knowledge.symbol_table import SymbolTable
from gibbsym.manuscript.notation.chain import EQUAL, Chain
from gibbsym.manuscript.notation.spelling import INDEX
from gibbsym.manuscript.reading.formulas import Formula
from gibbsym.manuscript.tactics.commutation import stated_rule

_LOOK_AHEAD = 7  # formulas in which a "where" clause is looked for
_LIMIT_LASTS = 10  # displays


class InForce:
    """The premises, the table of symbols and the limits, on a walk through the formulas."""

    def __init__(self, formulas: list[Formula], model: ManuscriptModel, ignored: set[int]) -> None:
        self._ignored = ignored
        self._origins: dict[int, Definition] = {}
        #: The statements so far that are suspect, or follow from one that is.
        self.suspects: set[int] = set()
        self.premises, self.symbols = Premises(), SymbolTable()
        self._formulas, self._model = formulas, model
        self._limits: dict[str, tuple[sp.Expr, int]] = {}  # each target, and where it was named
        self._asides: dict[int, list[Definition]] = defaultdict(list)  # by inline formula
        self._display = -1
        self._barred: tuple[range, ...] = ()
        self._statements: dict[int, list[int]] = defaultdict(list)  # of each formula of the source
        for formula in formulas:
            self._statements[formula.entry.math.number].append(formula.entry.number)
        self._section: tuple[str, ...] = ()
        sides = (side for formula in formulas for chain in formula.chains for side in chain.values)
        self._used = {key for side in sides for key in keys_in(side)}
        for definition in standard_relations(self._used):
            self.premises.standard[definition.key].append(definition)
        self._model_premises = {d.key: d for d in model.definitions(self._used)}

    @property
    def nearby_limit(self) -> Limit:
        """The limits that the text has named lately."""
        order = self.premises.order
        return {x: to for x, (to, named) in self._limits.items() if order - named <= _LIMIT_LASTS}

    def arrive_at(self, formula: Formula) -> None:
        """Move on to the next formula, and forget what does not reach so far."""
        entry, math, premises = formula.entry, formula.entry.math, self.premises
        if math.headings[:2] != self._section:
            self.symbols = SymbolTable()
        if math.passage != premises.passage or not self._section:
            is_covered = self._model.covers(math.headings)
            self._limits, premises.model = {}, self._model_premises if is_covered else {}
            premises.start_passage(math.passage, math.chapter)
            self.symbols.start_passage(self._model.named_ranges() if is_covered else {})
        self._section, premises.statement = math.headings[:2], entry.number
        if math.barred != self._barred:
            self._barred = math.barred
            premises.barred = {n for span in math.barred for k in span for n in self._statements[k]}
        if entry.is_displayed and math.number != self._display:
            self._display = math.number
            premises.order += 1
        if (temperature := temperature_regime(entry)) is not None:
            self._limits.pop(BETA, None)
            self._limits[TEMPERATURE] = temperature, premises.order
        for chain in formula.chains:
            for side in chain.values:
                self.symbols.learn(side)

    def template(self, formula: Formula) -> Definition:
        """Return a blank definition with the place of a formula, for its definitions to copy."""
        entry, premises = formula.entry, self.premises
        blank = Definition("", (), sp.S.Zero, entry.source, premises.order, premises.passage)
        return replace(blank, statement=entry.number, origins=frozenset({entry.number}))

    def focus_on(self, index: int) -> None:
        """Put in force what holds for one statement alone: its conditions and "where" clause."""
        formula, self.premises.asked = self._formulas[index], set()
        exact = [c for c in formula.conditions if all(sign in EQUAL for sign in c.relations)]
        conditions = [d for chain in exact for d in definitions_of(chain, self.template(formula))]
        self.premises.local = [d for d in conditions if d.is_explicit] + self._explanations(index)
        self.premises.local += self._values_leading_to(formula)
        for first in dict.fromkeys(chain.values[0] for chain in formula.chains):
            self.premises.local += roots(first, self.premises.recent, len(formula.chains) == 2)

    def assume(self, premises: list[Premise]) -> None:
        """Let the statement at hand use these equations, wherever they stand."""
        found = (d for premise in premises for d in definitions_of(premise.chain, premise.origin))
        self.premises.local += [d for d in found if d.is_explicit]

    def _values_leading_to(self, formula: Formula) -> list[Definition]:
        """Return the special values in the words before a statement, unless a name has several."""
        numbers = formulas_leading_to(formula.entry)
        asides = [d for number in numbers for d in self._asides.get(number, ())]
        single = (d for d in asides if all(e.body == d.body for e in asides if e.key == d.key))
        return [replace(d, is_aside=False) for d in single]

    def _explanations(self, index: int) -> list[Definition]:
        """Return the definitions in a "where" clause just after a statement."""
        formula, found = self._formulas[index], []
        shown = {key for chain in formula.chains for side in chain.values for key in keys_in(side)}
        subjects = (subject(chain.values[0]) for chain in formula.chains)
        wanted = shown - {key_of(x) for x in subjects if x is not None}
        is_in_clause = False
        for other in self._formulas[index + 1 : index + _LOOK_AHEAD]:
            entry = other.entry
            is_in_clause = explains(entry) or (is_in_clause and not entry.is_displayed)
            if is_in_clause and len(other.chains) == 1 and self.is_usable(other):
                definitions = definitions_of(other.chains[0], self.template(other))
                found += [d for d in definitions if d.is_explicit and d.key in wanted]
            if entry.is_displayed and entry.math is not formula.entry.math:
                break
        return found

    def learn(self, formula: Formula, chain: Chain, template: Definition) -> None:
        """Put a statement in force. The template says where it stands and what it rests on."""
        self._origins[formula.entry.number] = template
        if template.is_suspect:
            self.suspects.add(formula.entry.number)
        if self.is_ignored(formula.entry.number):
            return
        self._learn_limits([chain, *([] if formula.entry.is_displayed else formula.conditions)])
        self.note_shown(chain)
        if rule := stated_rule(chain):
            mode = self.symbols[rule[0]]
            mode.kind, mode.source = NameKind.FERMION if rule[1] else NameKind.BOSON, template
        if not self.gives_values(formula):
            return
        definitions = definitions_of(chain, template)
        if not formula.entry.is_displayed:
            definitions = [replace(d, is_aside=_is_aside(d, formula)) for d in definitions]
            self._asides[formula.entry.math.number] += [d for d in definitions if d.is_aside]
        self.premises.add(definitions + differentials_of(definitions, self._used))
        if chain.relations and all(relation in EQUAL for relation in chain.relations):
            first, last = chain.values[-2 if chain.values[-1] == 0 else 0], chain.values[-1]
            self.premises.add_recent(RecentEquation(first, last, template))
        for name in names_among(d.key for d in definitions if d.is_explicit):
            if name.startswith("Z_") and INDEX not in name:  # authors go on to write plain Z for it
                self.premises.standard["Z"] = [plain_partition_function(name, template)]
        for d in definitions:
            if d.is_explicit and isinstance(d.key, str) and not is_special(d):
                self.symbols[d.key].ingredients = names_among(keys_in(d.body))

    def learn_sound_part(self, formula: Formula, head: Chain, template: Definition) -> None:
        """Put in force the first sides of a suspect chain, as premises that are not suspect."""
        if self.gives_values(formula) and not self.is_ignored(formula.entry.number):
            self.premises.add(definitions_of(head, replace(template, is_suspect=False)))

    def doubt(self, statements: set[int]) -> None:
        """Mark as suspect those of these statements that were taken for true, unjudged."""
        if new := {number for number in statements - self.suspects if number in self._origins}:
            self.suspects |= new
            self._origins |= {n: replace(self._origins[n], is_suspect=True) for n in new}
            self.premises.doubt(new)

    def note_shown(self, chain: Chain) -> None:
        """Note that the quantities of a chain are no longer new."""
        self.premises.seen.update(key for side in chain.values for key in keys_in(side))

    def _learn_limits(self, chains: list[Chain]) -> None:
        for chain in chains:
            for name, target in limit_in(chain).items() if len(chain.sides) == 2 else ():
                self._limits.pop(name, None)
                self._limits[name] = target, self.premises.order
                self.premises.drop_special_values(name)

    def gives_values(self, formula: Formula) -> bool:
        """x = ±1, a list of cases and a point of expansion give a quantity no one value."""
        subjects = {chain.values[0] for chain in formula.chains}
        if formula.has_cases or formula.no_claim or not 0 < len(subjects) == len(formula.chains):
            return False
        is_point = names_a_point(formula.entry, formula.chains[0].values[-1])
        return not (is_point or names_an_outcome(formula.entry))

    def origin_of(self, formula: Formula) -> Definition:
        """Return the place of a statement and, once it is judged, what it rests on."""
        return self._origins.get(formula.entry.number) or self.template(formula)

    def grounds_of(self, definition: Definition) -> Definition:
        """Return the record of what the statement of a definition was worked out from."""
        return self._origins.get(definition.statement, definition)

    def is_usable(self, formula: Formula) -> bool:
        """May a cue make it a premise?"""
        is_sound = not (formula.problem or self.origin_of(formula).is_suspect)
        return is_sound and not self.is_ignored(formula.entry.number) and self.gives_values(formula)

    def is_ignored(self, number: int) -> bool:
        """Does a hint say that the statement is not to be used?"""
        return number in self._ignored


def _is_aside(definition: Definition, formula: Formula) -> bool:
    """Does an inline equation hold for one step only, as h = 0 or E_F ≈ μ in passing do?"""
    is_swap = definition.is_approximate and definition.body.is_Symbol
    return is_swap or (is_special(definition) and not is_a_setting(formula.entry))
