"""The locks by which the hosts and background tasks of a run take turns. Each wait has a deadline."""

from __future__ import annotations

import fcntl
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..._values.clock import Backoff, Clock
from ..._values.errors import TaskError
from .lines import JournalError

_SHORTEST_TIMEOUT = 1800


@contextmanager
def locking(path: Path, names: Iterable[str], clock: Clock, timeout: int, jointly: Iterable[str]) -> Iterator[None]:
    """Keep the run's other tasks from holding any of these locks, or fail if they are not free in time.

    Several tasks can hold a lock `jointly`, which keeps out only one that wants it alone. Each lock is one byte of the
    file, so thousands need only one descriptor.
    """
    # Every task takes its locks in one order, so that no two wait for each other.
    offsets = [
        (offset, mode)
        for some, mode in ((jointly, fcntl.LOCK_SH), (names, fcntl.LOCK_EX))
        for offset in sorted({int(digest_of_name(name)[:15], 16) for name in some})
    ]
    if not offsets:
        yield
        return
    wait = _Wait(clock, timeout)
    with _opened(path) as file:
        for offset, mode in offsets:
            wait.until_locked(fcntl.lockf, file, mode | fcntl.LOCK_NB, 1, offset)
        yield


class Turn:
    """A lock that a task has for as long as any of its threads wants it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._files: list[IO[bytes]] = []
        self._holders = 0
        self._lock = threading.Lock()

    @contextmanager
    def taken(self, clock: Clock) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._files.append(_opened(self._path))
                _Wait(clock).until_locked(fcntl.flock, self._files[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                while self._files and not self._holders:
                    self._files.pop().close()


class _Wait:
    def __init__(self, clock: Clock, timeout: int = 0) -> None:
        # Many hosts may be ahead in the queue, each for as long as this task would take.
        self._timeout = max(timeout, _SHORTEST_TIMEOUT)
        self._backoff = Backoff(clock, self._timeout, longest=0.5)

    def until_locked(self, lock: Callable[..., Any], *arguments: object) -> None:
        while True:
            try:
                lock(*arguments)
                return
            except (BlockingIOError, PermissionError):
                if not self._backoff.pause():
                    raise TaskError(
                        f"Another host or background task of this run has kept this task waiting for {self._timeout} "
                        "s, since both work on the same thing. This task has changed nothing. Run it on fewer hosts at "
                        "a time, such as with throttle."
                    ) from None


def digest_of_name(name: str) -> str:
    """Return what stands for any text in the name of a file."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()


def _opened(path: Path) -> IO[bytes]:
    try:
        return path.open("a+b")
    except OSError as error:
        raise JournalError(path.parent, error) from None
