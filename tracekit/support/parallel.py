"""Runs independent jobs on every core. The work is pure Python, so it takes processes and not threads."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar

from tracekit.errors import TracekitError

T = TypeVar("T")
_MAX_PART = 15


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_worker() -> bool:
    return multiprocessing.parent_process() is not None


def shared_lots(items: Sequence[T], size: Callable[[T], int], least: int, most: int) -> Iterator[list[T]]:
    """Each lot opens the store anew, so they start large. They shrink, so that the cores end together."""
    left, rest = sum(map(size, items)), iter(items)
    while lot := next(lots(rest, size, min(max(left // (cores() + 1), least), most)), None):
        left -= sum(map(size, lot))
        yield lot


def lots(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """The items in order, in lots that end on reaching `limit`. That bounds the memory of a job that loads one lot."""
    lot: list[T] = []
    total = 0
    for item in items:
        lot.append(item)
        total += size(item)
        if total >= limit:
            yield lot
            lot, total = [], 0
    if lot:
        yield lot


class Workers:
    """A process pool that starts on first use. Close the store before then: a forked worker must not inherit it."""

    def __init__(self, worthwhile: bool = True) -> None:
        self._method = "fork" if sys.platform == "linux" else "spawn"
        # A spawned worker imports the main script again, which only the command line is known to be safe for.
        safe = self._method == "fork" or "tracekit.cli" in sys.modules
        self._worthwhile = worthwhile and safe and cores() > 1
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._pool:
            for process in list(self._pool._processes.values()) if error else ():
                process.kill()  # their results are no longer wanted, and a job may take minutes
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, T]]:
        """Each job's index and result, as they finish. Put the longest jobs first."""
        if not self._worthwhile or (len(jobs) < 2 and not self._pool):
            yield from ((index, function(*job)) for index, job in enumerate(jobs))
            return
        self._pool = self._pool or ProcessPoolExecutor(cores(), multiprocessing.get_context(self._method), _start)
        try:
            futures = {self._pool.submit(_each, function, jobs[part]): part.start for part in _parts(len(jobs))}
            for future in as_completed(futures):
                yield from enumerate(future.result(), futures.pop(future))
        except BrokenProcessPool as error:
            raise TracekitError("A worker process was killed, perhaps for lack of memory. Nothing changed.") from error


def _parts(jobs: int) -> Iterator[slice]:
    """Handing work over has a cost, so jobs go several at a time, but for the long first ones and the last."""
    start, workers = 0, cores()
    while start < jobs:
        end = start + 1 + min(start // (4 * workers), (jobs - start) // (8 * workers), _MAX_PART)
        yield slice(start, end)
        start = end


def _each(function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]) -> list[T]:
    return [function(*job) for job in jobs]


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphan would go on writing to the scratch folder and hold the ingest lock."""
    parent = multiprocessing.parent_process()
    while parent and parent.pid == os.getppid() and not wait([parent.sentinel], 0.05):
        pass
    os._exit(1)
