"""`gs.check_manuscript`: from a manuscript, its hints and its model to the findings."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from gibbsym.errors import GibbsymError
from gibbsym.manuscript.ahead import CAN_FORK, usable_cores
from gibbsym.manuscript.checker import Checker, Progress
from gibbsym.manuscript.findings import InterruptedCheck, ManuscriptCheck
from gibbsym.manuscript.source.archives import root_of

_Name: TypeAlias = str | PathLike[str]


def check_manuscript(
    path: str | PathLike[str],
    model: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    *,
    hints: str | PathLike[str] | None = None,
    only: str | Sequence[str] = (),
    jobs: int | None = None,
) -> ManuscriptCheck:
    r"""Check every displayed equation of a LaTeX project, as `gibbsym check paper.tex` does.

    Parameters
    ----------
    path : str or Path
        The root file, its folder, or a .zip, .tar.gz or .gz archive.
        It is read, and never run or passed to TeX.
    model : str or Path, optional
        A model file, whose Z, F, U, S, C and other quantities the manuscript must agree with.
    progress : callable, optional
        It is told how many statements are done, and of how many.
    hints : str or Path, optional
        A file of hints, with `PLACE: HINT` on each line. It is data, and nothing in it is run.
    only : str or list of str, optional
        The places to check, each a label or `file:line`. The other statements are taken for true.
    jobs : int, optional
        The number of processes for a long document, on which the findings do not depend. On Linux
        the default is one for each core. Elsewhere it is 1, since a script that asks for more
        needs the guard `if __name__ == "__main__"`.

    Returns
    -------
    ManuscriptCheck
        It is true if nothing is suspect.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("a.tex").write_text(r'''
    ... \[ Z = e^{\beta h} + e^{-\beta h} = 2\cosh\beta h \]
    ... \[ E = -\frac{\partial \ln Z}{\partial\beta} = h \tanh\beta h \]''')
    >>> found = gs.check_manuscript("a.tex")
    >>> found
    2 statements: 1 proved, 1 suspect
    >>> found.suspects, found.suspects[0].uses
    ([a.tex:3: suspect], ['a.tex:2'])
    """
    for given in (path, model or "", hints or ""):
        if not isinstance(given, str | PathLike):
            raise GibbsymError(f"expected the path of a file, got {type(given).__name__}")
    if jobs is not None and not (isinstance(jobs, int) and jobs > 0):
        raise GibbsymError(f"jobs is a number of processes, such as 2; got {jobs!r}")
    checker, places = _OpenManuscript(path, model, hints), [only] if isinstance(only, str) else only
    jobs = jobs or (usable_cores() if CAN_FORK else 1)
    folder = Path(checker.as_given(str(checker.root.parent)))
    try:
        found = checker.run(progress, places, jobs)
    except KeyboardInterrupt:
        raise InterruptedCheck(ManuscriptCheck(checker.findings, [], folder)) from None
    return ManuscriptCheck(found.equations, list(map(checker.as_given, found.notes)), folder)


class _OpenManuscript(Checker):
    """A checker of the files that the user has named."""

    def __init__(self, path: _Name, model: _Name | None, hints: _Name | None) -> None:
        self._names = path, model, hints
        with root_of(Path(path)) as (self.root, self._unpacked):
            try:
                super().__init__(self.root, None if hints is None else Path(hints), self._unpacked)
            except GibbsymError as error:
                raise type(error)(self.as_given(str(error))) from None
        if model is not None:  # most checks have none, and start sooner without this machinery
            from gibbsym.app.modelfile.manuscript_table import model_of
            from gibbsym.app.modelfile.model_file import ModelFile
            from gibbsym.inference.io.text_files import located

            file = ModelFile(Path(model))
            with located(f"{file.path}: [manuscript]"):
                self.use(model_of(file))

    def __reduce__(self) -> tuple[type, tuple[_Name | None, ...]]:
        """A helper process that is not forked reads the files for itself."""
        return type(self), self._names

    def as_given(self, words: str) -> str:
        """Name the files of an archive by the archive, and not by its temporary folder."""
        return words.replace(str(self._unpacked), str(self._names[0])) if self._unpacked else words
