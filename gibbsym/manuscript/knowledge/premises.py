"""The earlier equations that are still in force."""

from collections import defaultdict
from dataclasses import replace

from gibbsym.manuscript.knowledge.definitions import THERMAL, Definition, Key, keys_in
from gibbsym.manuscript.knowledge.solving import RecentEquation
from gibbsym.manuscript.notation.spelling import UNIVERSAL

_IN_PASSAGE, _BEFORE_PASSAGE = 4, 2  # how many equations for one quantity are kept in view
_RECENT = 14  # displays for which a rearranged equation or a special value is kept in view
_MAX_REARRANGED = 3
_RECENT_EQUATIONS = 3
# An equation for one of these, as N = Σn, is a constraint where it stands and no definition.
_REUSED = ("N", "V", "T", "n", "m", "x", "t", "k")
# The search tries cheap premises first. An equation costs more for each later one on its subject.
_LOCAL, _LATEST, _EACH_LATER, _MODEL, _STANDARD, _REARRANGED = 0.8, 1.0, 0.4, 1.3, 2.0, 2.5


class Premises:
    """For each quantity, the definitions that a step may use."""

    def __init__(self) -> None:
        self._explicit: dict[Key, list[Definition]] = defaultdict(list)
        self._rearranged: dict[Key, list[Definition]] = defaultdict(list)
        self.standard: dict[Key, list[Definition]] = defaultdict(list)
        #: From a model file, where that is in force.
        self.model: dict[Key, Definition] = {}
        #: From a "where" just after the statement at hand, or from its own conditions.
        self.local: list[Definition] = []
        #: Every quantity that an earlier statement shows.
        self.seen: set[Key] = set()
        #: The quantities that have been looked up for the statement at hand.
        self.asked: set[Key | None] = set()
        #: The statements of closed examples, and of the theorem whose proof this is.
        self.barred: set[int] = set()
        self._recent: list[RecentEquation] = []
        #: The numbers of the statement at hand, of its display and of its passage.
        self.statement = self.order = self.passage = 0
        self._chapter = 0  # the passage with which the chapter at hand begins

    @property
    def recent(self) -> list[RecentEquation]:
        """The last few equations of the passage, whole."""
        return [equation for equation in self._recent if not self._is_barred(equation.origin)]

    def start_passage(self, passage: int, chapter: int) -> None:
        """Move on past a heading, into a passage of the chapter that began with another."""
        self.passage, self._chapter, self._recent = passage, chapter, []
        self.standard.pop("Z", None)

    def add_recent(self, equation: RecentEquation) -> None:
        """Keep a whole equation in view for a while."""
        self._recent = [*self._recent[1 - _RECENT_EQUATIONS :], equation]

    def add(self, definitions: list[Definition]) -> None:
        """Put definitions in force."""
        for definition in definitions:
            kept = self._explicit if definition.is_explicit else self._rearranged
            kept[definition.key].append(definition)

    def doubt(self, statements: set[int]) -> None:
        """Mark the definitions that these statements have given as suspect."""

        def marked(d: Definition) -> Definition:
            return replace(d, is_suspect=True) if d.statement in statements else d

        for definitions in (*self._explicit.values(), *self._rearranged.values()):
            definitions[:] = map(marked, definitions)
        self._recent = [x._replace(origin=marked(x.origin)) for x in self._recent]

    def drop_special_values(self, key: Key) -> None:
        """After "h → ∞", an earlier "h = 0" no longer holds."""
        if kept := [d for d in self._explicit.pop(key, []) if not is_special(d)]:
            self._explicit[key] = kept

    def view(self, keys: list[Key]) -> object:
        """Return what a step can learn here of these quantities, in a form that can be compared."""

        def shown(d: Definition | None) -> object:
            return d and (d.statement, d.key, d.parameters, d.body, d.stated_for, d.is_suspect)

        options = [[(shown(d), cost) for d, cost in self.candidates(key)] for key in keys]
        latest = [(bool(self.latest(x)), self.is_defined_here(x), self.has_seen(x)) for x in keys]
        recent = [(left, right, shown(origin)) for left, right, origin in self.recent]
        return options, latest, recent, list(map(shown, self.local))

    def has_seen(self, key: Key | None) -> bool:
        """Does an earlier statement show this quantity?"""
        self.asked.add(key)
        return key in self.seen

    def latest(self, key: Key | None) -> Definition | None:
        """Return the last equation that was written for this quantity."""
        self.asked.add(key)
        return self._explicit[key][-1] if key in self._explicit else None

    def is_defined_here(self, key: Key | None) -> bool:
        """Does the passage at hand have an equation for this quantity?"""
        latest = self.latest(key)
        return latest is not None and latest.passage == self.passage

    def candidates(self, key: Key) -> list[tuple[Definition, float]]:
        """Return the definitions of a quantity, each with a cost."""
        self.asked.add(key)
        found = [(d, _LOCAL) for d in self.local if d.key == key]
        found += [(self.model[key], _MODEL)] if key in self.model else []
        sources: list[str] = []
        outside = 0
        for definition in reversed(self._explicit.get(key, ())):
            is_new = definition.source not in sources
            if is_new:
                outside += definition.passage != self.passage
                if len(sources) == _IN_PASSAGE or outside > _BEFORE_PASSAGE:
                    break
                sources.append(definition.source)
            if self._is_in_force(definition):
                later = len(sources) - 1 + bool(outside) + (not is_new) / 2
                found.append((definition, _LATEST + _EACH_LATER * later + definition.is_suspect))
        recent = self._rearranged.get(key, [])[-_MAX_REARRANGED:]
        found += [(d, _REARRANGED) for d in reversed(recent) if self._is_in_force(d)]
        return found + [(d, _STANDARD) for d in self.standard.get(key, ())]

    def _is_barred(self, definition: Definition) -> bool:
        """Is it out of scope, or worked out from the statement at hand, in a "where" clause?"""
        return definition.statement in self.barred or self.statement in definition.origins

    def _is_in_force(self, definition: Definition) -> bool:
        if self._is_barred(definition):
            return False
        if definition.is_thermal:
            return True
        if definition.passage < self._chapter:  # a book uses its letters anew in each chapter
            return False
        is_near = self.order - definition.order <= _RECENT
        if definition.passage == self.passage:
            is_passing = is_special(definition) and not definition.rounding
            return is_near or (definition.is_explicit and not is_passing)
        if (is_special(definition) and not definition.rounding) or self._is_overtaken(definition):
            return False
        return definition.is_explicit and (is_near or definition.key not in _REUSED)

    def _is_overtaken(self, definition: Definition) -> bool:
        """Is it a result of an earlier passage, which rests on what this one defines anew?

        A rule such as F = −kT ln Z stays in force when Z changes, but F = −NkT ln V does not.
        """
        shown = set(keys_in(definition.body)) - THERMAL
        is_rule = any(not isinstance(key, str) or self.is_defined_here(key) for key in shown)
        if is_rule and definition.is_explicit:
            return False
        changed = (self.latest(key) for key in (definition.key, *definition.rests_on, *shown))
        return any(
            d and d.passage == self.passage and not d.is_derived and d.key not in THERMAL
            for d in changed
        )


def is_special(definition: Definition) -> bool:
    """Is it a special case, such as h = 0, which holds for a while only?"""
    return not keys_in(definition.body) and definition.key not in UNIVERSAL
