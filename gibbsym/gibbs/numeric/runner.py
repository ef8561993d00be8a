"""Running independent tasks serially or on an executor, with an optional progress bar."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from gibbsym.errors import GibbsymError

PATIENCE = 2.0  # seconds of work, after which a terminal gets a bar unasked

_SHOWN = threading.Lock()  # held while there is a bar
Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Runner:
    """Maps a function over tasks, on `executor` if there is one, and may show a progress bar.

    With `progress` None, the bar appears only on a terminal and only for long work.
    """

    executor: Executor | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.executor is not None and not callable(getattr(self.executor, "map", None)):
            raise GibbsymError(
                "expected an executor of concurrent.futures, such as Dask's client.get_executor(); "
                f"got {self.executor!r}"
            )

    def __reduce__(self) -> tuple[type["Runner"], tuple[None, bool | None]]:
        return Runner, (None, self.progress)  # an executor belongs to its process

    def map(
        self, work: Callable[[Task], Result], tasks: Iterable[Task], count: int, what: str
    ) -> list[Result]:
        """Return work(task) for each of `count` tasks, in order. `what` labels the progress bar."""
        # Dask's `map` takes lists only. Here, the tasks are made one by one to save memory.
        results = self.executor.map(work, list(tasks)) if self.executor else map(work, tasks)
        found = []
        with progress_bar(what, count, self.progress) as advance:
            for result in results:
                found.append(result)
                advance()
        return found


@contextmanager
def progress_bar(
    what: str, count: int | None = None, shown: bool | None = None
) -> Iterator[Callable[[], None]]:
    """Yield a function that counts one task as done. By default only long work shows a bar.

    A timer starts it, so that it appears even within one long task. Work inside it gets no other.
    """
    if not (sys.stderr.isatty() if shown is None else shown) or not _SHOWN.acquire(blocking=False):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=not shown)
    line, timer = bar.add_task(what, total=count), threading.Timer(PATIENCE, bar.start)
    try:
        (bar if shown else timer).start()
        yield partial(bar.advance, line)
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        if bar.live.is_started:
            bar.stop()
        _SHOWN.release()
