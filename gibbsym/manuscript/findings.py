"""What the check of a manuscript gives."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gibbsym.choice import Choice


class FindingStatus(Choice):
    """What was found of a statement. Each equals its name as a string."""

    #: Every step that is not a definition holds, by itself or from the equations in `uses`.
    PROVED = "proved"
    #: The same, but numerically.
    SUPPORTED = "supported"
    #: Some steps hold; or it holds only to leading order.
    PARTLY = "partly"
    #: There is evidence of an error.
    SUSPECT = "suspect"
    #: A definition, an assumption or a condition.
    GIVEN = "given"
    #: Read, with no conclusion.
    OPEN = "open"
    UNREAD = "unread"


CONFIRMED = (FindingStatus.PROVED, FindingStatus.SUPPORTED)
_REPEATED = "repeated"


@dataclass(frozen=True)
class Finding:
    r"""One displayed statement.

    Attributes
    ----------
    file : str
        Relative to the folder of the root file.
    line, end : int
        The statement's first and last lines.
    status : FindingStatus
    reading : str
        LaTeX for how it was read.
    uses : list of str
        The file and line of each premise. A standard relation is written out.
    reason, repair : str
        Text, with formulas between dollar signs.
    counterexample : dict
        For a suspect, the value of each symbol at a point where it fails.
    repeats : str
        If it is confirmed only because an earlier statement says the same, the place of that one.
    label : str
        Its `\label`, if it has one.
    hint : str
        For a statement that is not confirmed, a comment to put before it that may help.
    source : str
        Its LaTeX, with the macros expanded.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.tex").write_text(r"\[ f = (1 + x)^2 = 1 + x + x^2 \]")
    >>> (finding,) = gs.check_manuscript("a.tex")
    >>> finding.status, finding.repair
    ('suspect', 'a factor: $2 x$ for $x$')
    """

    file: str
    line: int
    end: int
    status: FindingStatus
    reading: str = ""
    uses: list[str] = field(default_factory=list)
    reason: str = ""
    repair: str = ""
    counterexample: dict[str, float] = field(default_factory=dict)
    repeats: str = ""
    label: str = ""
    hint: str = ""
    source: str = ""

    def __repr__(self) -> str:
        return f"{self.file}:{self.line}: {self.status}"


@dataclass(frozen=True)
class ManuscriptCheck:
    r"""The result of `check_manuscript`. It is true if nothing is suspect.

    Attributes
    ----------
    equations : list of Finding
        One for each displayed statement, in the order of the page.
    notes : list of str
        On files that were left out, and on hints that are malformed or unused.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.tex").write_text(r"\[ x = \tanh y \] \[ 1 - x^2 = 1/\cosh^2 y \]")
    >>> gs.check_manuscript("a.tex")
    2 statements: 1 proved, 1 given
    """

    equations: list[Finding]
    notes: list[str]
    #: The folder to which the files of the findings are relative. For an archive, its own path.
    folder: Path = Path()

    @property
    def suspects(self) -> list[Finding]:
        """The statements against which there is evidence."""
        return [x for x in self.equations if x.status is FindingStatus.SUSPECT]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.equations)

    def __bool__(self) -> bool:
        return not self.suspects

    def __repr__(self) -> str:
        counts = Counter(_REPEATED if x.repeats else x.status for x in self.equations)
        kinds = dict.fromkeys([*CONFIRMED, _REPEATED, *FindingStatus])
        parts = [f"{counts[kind]} {kind}" for kind in kinds if counts[kind]]
        total = f"{len(self.equations)} statement" + "s" * (len(self.equations) != 1)
        return f"{total}: {', '.join(parts)}" if parts else total


class InterruptedCheck(KeyboardInterrupt):
    """Ctrl-C has stopped the check of a manuscript. `found` has the statements up to there."""

    def __init__(self, found: ManuscriptCheck) -> None:
        super().__init__()
        self.found = found
