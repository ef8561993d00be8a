"""The formulas that are no premises at some place: a closed example, a theorem under proof."""

import re

_EXAMPLES = re.compile(r"example\*?", re.IGNORECASE)
_THEOREMS = re.compile(r"(theorem|thm|lemma|lem|proposition|prop|corollary|cor)\*?", re.IGNORECASE)


class Scopes:
    """Follows the environments of a project. Each span is a range of numbers of formulas."""

    def __init__(self) -> None:
        self._examples: tuple[range, ...] = ()
        self._theorem = self._under_proof = range(0)
        self._starts: dict[str, int] = {}
        #: What holds in an example ends with it, and a proof cannot use what it is to establish.
        self.barred: tuple[range, ...] = ()

    def cross(self, name: str, is_opening: bool, count: int) -> None:
        """Pass the start or the end of an environment, after `count` formulas."""
        if name == "proof":
            self._under_proof = self._theorem if is_opening else range(0)
            self._theorem = range(0)
        elif is_opening:
            self._starts[name] = count
        elif _THEOREMS.fullmatch(name):
            self._theorem = range(self._starts.get(name, count), count)
        elif _EXAMPLES.fullmatch(name):
            self._examples += (range(self._starts.get(name, count), count),)
        self.barred = (*self._examples, self._under_proof)
