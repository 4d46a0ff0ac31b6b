"""Doing several things at once, within one limit for the whole task."""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from .clock import stop_on, stop_signal

_Value = TypeVar("_Value")

DEFAULT_CONCURRENCY = 10


class Lanes:
    """A task's limit on concurrency. A thread occupies one lane for as long as it works."""

    def __init__(self, count: int = DEFAULT_CONCURRENCY) -> None:
        self.count = count
        self._free = threading.Semaphore(count)
        self._occupants: set[int] = set()

    @contextmanager
    def occupying(self) -> Iterator[None]:
        """Hold a lane during the block. A thread that has one already keeps that."""
        if threading.get_ident() in self._occupants:
            yield
            return
        self._free.acquire()
        with self._until_done():
            yield

    def together(self, works: Sequence[Callable[[], _Value]]) -> list[_Value]:
        """Return the results of all works, in their order, or raise the error of the first that failed.

        The calling thread does the work, helped by as many others as there are free lanes. So it never waits for a
        lane, however deeply this is nested. After a failure, no further work starts.
        """
        if len(works) <= 1:
            return [work() for work in works]
        queue = _Queue(works)
        helpers: list[threading.Thread] = []
        with self.occupying():
            try:
                while len(helpers) < len(works) - 1 and self._free.acquire(blocking=False):
                    helpers.append(threading.Thread(target=self._help, args=(queue, stop_signal()), daemon=True))
                    helpers[-1].start()
                queue.work_off(Exception)
                for helper in helpers:
                    helper.join()
            finally:
                # After Ctrl-C or the task's timeout, nobody waits for the helpers.
                queue.close()
        return queue.results()

    def _help(self, queue: _Queue[Any], signal: threading.Event) -> None:
        stop_on(signal)
        with self._until_done():
            queue.work_off(BaseException)

    @contextmanager
    def _until_done(self) -> Iterator[None]:
        """Count this thread as the occupant of a lane that has been acquired for it, and free that afterwards."""
        self._occupants.add(threading.get_ident())
        try:
            yield
        finally:
            self._occupants.discard(threading.get_ident())
            self._free.release()


class _Queue(Generic[_Value]):
    """Works that several threads take from, and how each has ended."""

    def __init__(self, works: Sequence[Callable[[], _Value]]) -> None:
        self._waiting = deque(enumerate(works))
        self._results: dict[int, _Value] = {}
        self._errors: dict[int, BaseException] = {}

    def work_off(self, kept_errors: type[BaseException]) -> None:
        """Do works until none is left. An error of this type is kept for `results`."""
        while True:
            try:
                position, work = self._waiting.popleft()
            except IndexError:
                return
            try:
                self._results[position] = work()
            except kept_errors as error:
                self._errors[position] = error
                self.close()

    def close(self) -> None:
        self._waiting.clear()

    def results(self) -> list[_Value]:
        if self._errors:
            raise self._errors[min(self._errors)]
        return [self._results[position] for position in sorted(self._results)]


class Once(Generic[_Value]):
    """Values that are worked out once for each key, even if several threads ask at a time. A failure is not kept."""

    def __init__(self) -> None:
        self._values: dict[Hashable, _Value] = {}
        self._locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def has(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, work_out: Callable[[], _Value]) -> _Value:
        if key not in self._values:
            with self._locks[key]:
                if key not in self._values:
                    self._values[key] = work_out()
        return self._values[key]
