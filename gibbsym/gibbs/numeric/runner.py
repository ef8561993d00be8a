"""Running independent tasks serially or on an executor, with an optional progress bar."""

import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

from gibbsym.errors import GibbsymError

PATIENCE = 2.0  # seconds of work, after which a terminal gets a bar unasked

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
        shown = sys.stderr.isatty() if self.progress is None else self.progress
        if not shown:
            return list(results)
        from rich.console import Console
        from rich.progress import Progress

        found: list[Result] = []
        due = time.monotonic() + (0 if self.progress else PATIENCE)
        bar = Progress(console=Console(stderr=True), transient=not self.progress)
        line = bar.add_task(what, total=count)
        with ExitStack() as stack:
            for result in results:
                found.append(result)
                bar.advance(line)
                if not bar.live.is_started and time.monotonic() >= due:
                    stack.enter_context(bar)
        return found
