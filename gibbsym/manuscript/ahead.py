"""Judging later statements on other cores, with the same findings as on one.

A helper process takes the statements that it does not judge for true, so its premises may not be
the real ones. Its judgement therefore comes with a record of all that it has looked at, and is
used only if the same is in force when the walk arrives there. Otherwise the walk judges anew.
To keep that rare, the walk tells the helpers which statements have turned out suspect.
"""

import io
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from ctypes import Array, c_bool
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from threading import Event, Thread
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import sympy as sp

from gibbsym.manuscript.chains import Judgement, Standpoint
from gibbsym.manuscript.in_force import InForce
from gibbsym.manuscript.knowledge.definitions import Key
from gibbsym.manuscript.notation.nodes import RANGED, over

#: Elsewhere a helper starts as a new Python, which imports the user's script again.
CAN_FORK = sys.platform == "linux"
_BATCH = 6  # statements that a helper takes at a time
_WORTH_A_HELPER = 16  # statements; fewer are judged before a process has started
_TIME_TO_SEND = 0.3  # seconds

#: Gives the judgements of the statement with a number. The last argument works them out.
Judging: TypeAlias = Callable[[int, Standpoint, Callable[[], list[Judgement]]], list[Judgement]]


class Walker(Protocol):
    """A walk through a manuscript, of which each helper gets a copy."""

    in_force: InForce

    def walk(self, wanted: set[int], judging: Judging) -> Iterator[object]:
        """Go on to the last of these statements, and yield a finding for each."""


class Foreseen(NamedTuple):
    """What a helper has found of one statement."""

    asked: list[Key]  # the quantities whose definitions it has looked up
    view: object  # what it has seen of them
    judgements: list[Judgement]


class Shared(NamedTuple):
    """What each helper starts with."""

    walker: Walker
    is_suspect: Array[c_bool]  # for each statement, in memory that all the processes see


def usable_cores() -> int:
    """Return the number of cores on which this process may run."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def helped(walker: Walker, wanted: set[int], jobs: int) -> Iterator[Judging]:
    """Start helpers on the wanted statements, and give the way to judge that uses their work."""
    jobs = min(jobs, len(wanted) // _WORTH_A_HELPER)
    if jobs < 2 or multiprocessing.current_process().daemon:  # a daemon may have no children
        yield lambda number, standpoint, work_out: work_out()
        return
    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    listening, lifeline = context.Pipe(duplex=False)
    shared = Shared(walker, context.RawArray(c_bool, max(wanted) + 1))
    pool = ProcessPoolExecutor(jobs, context, _start_helper, (shared, listening, lifeline))
    with pool, listening, lifeline:  # the lifeline closes first, which ends the helpers at once
        futures: dict[int, Future[dict[int, bytes]]] = {}
        in_order = sorted(wanted)
        for start in range(0, len(in_order), _BATCH):
            batch = set(in_order[start : start + _BATCH])
            futures |= dict.fromkeys(batch, pool.submit(_foresee, batch))
        yield partial(_reused, shared, futures)


def _reused(
    shared: Shared,
    futures: dict[int, Future[dict[int, bytes]]],
    number: int,
    standpoint: Standpoint,
    work_out: Callable[[], list[Judgement]],
) -> list[Judgement]:
    for suspect in shared.walker.in_force.suspects:
        shared.is_suspect[suspect] = True
    future = futures.pop(number)
    if future.exception() or number not in future.result():
        return work_out()
    asked, view, judgements = pickle.loads(future.result()[number])
    return judgements if view == standpoint.view(asked) else work_out()


# In a helper

_shared: list[Shared] = []
#: Clear while a helper may be sending a result, since half a message would block the receiver.
_is_judging = Event()


def _start_helper(shared: Shared, listening: Connection, lifeline: Connection) -> None:
    """A helper leaves Ctrl-C to the main process, and ends as soon as that one lets go."""

    def end_with_main() -> None:
        listening.poll(None)
        _is_judging.wait(_TIME_TO_SEND)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lifeline.close()
    Thread(target=end_with_main, daemon=True).start()
    _shared.append(shared)


def _foresee(batch: set[int]) -> dict[int, bytes]:
    """Judge some statements. Batches are handed out in order, so the walk never has to go back."""
    found: dict[int, bytes] = {}
    walker, is_suspect = _shared[0]

    def recorded(
        number: int, standpoint: Standpoint, work_out: Callable[[], list[Judgement]]
    ) -> list[Judgement]:
        walker.in_force.doubt(set(np.flatnonzero(is_suspect).tolist()))
        judgements = work_out()
        asked = [key for key in standpoint.premises.asked if key is not None]
        sent = Foreseen(asked, standpoint.view(asked), list(map(_without_workings, judgements)))
        _AsWritten(stream := io.BytesIO()).dump(sent)
        found[number] = stream.getvalue()
        return judgements

    _is_judging.set()
    try:
        list(walker.walk(batch, recorded))
    finally:
        _is_judging.clear()
    return found


def _without_workings(judgement: Judgement) -> Judgement:
    outcomes = [replace(outcome, failed=None, edit=None) for outcome in judgement.outcomes]
    return replace(judgement, outcomes=outcomes)


class _AsWritten(pickle.Pickler):
    """Keeps formulas as the author wrote them. SymPy would simplify them as they are loaded."""

    def reducer_override(self, obj: object) -> tuple[partial[sp.Basic], tuple[sp.Basic, ...]]:
        if isinstance(obj, sp.Add | sp.Mul | sp.Pow | sp.Function):
            return partial(obj.func, evaluate=False), obj.args
        if isinstance(obj, RANGED):
            return partial(over, obj.func), obj.args
        return NotImplemented
