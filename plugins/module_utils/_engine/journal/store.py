"""The journal: what a playbook run has written to AWS or, in a check, would have written.

It is a directory that the run's tasks share, and that goes when the run ends. Each resource has its own files, named
after its kind and name, so a task reads only the lines that concern it. It answers five questions:

- Is this read stale? Entries say which values the run's writes have replaced.
- What is this resource after the earlier tasks? Expectations say so, and a check plans from them.
- Which records of the approved plan are used up? Marks say so.
- What did a task send before it was killed? Each planned call is logged before it leaves.
- What has an earlier loop item read at great cost? It is kept for as long as it can be trusted.
"""

from __future__ import annotations

import fcntl
import hashlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..._values import json_lines
from ..._values.clock import Backoff, Clock
from ..._values.errors import TaskError
from .entries import Expectation, JournalEntry, JournalExcerpt, Mark, SentWrite, excerpt_of

_SENT = "sent"
_LOCKS = "locks"
_ENTRIES = "entries"
_EXPECTATIONS = "expectations"
_MARKS = "marks"
_UNPREDICTED = "unpredicted"
_KEPT = "kept"
_SHORTEST_LOCK_TIMEOUT = 1800


class JournalError(TaskError):
    def __init__(self, directory: Path, error: OSError) -> None:
        super().__init__(
            f"The run cannot keep track of its writes, because {directory} cannot be written: {error.strerror}. "
            "Free some space there, or set ANSIBLE_LOCAL_TEMP to another directory, and run again."
        )


class Journal:
    """One task's handle on the journal.

    `attempt` tells this attempt of the task from all others. With `no_log`, values are stored only as digests.
    Tasks and loop items with the same `span` share what one of them keeps.
    """

    def __init__(self, directory: Path, attempt: str = "", no_log: bool = False, span: str = "") -> None:
        self._directory = directory
        self._attempt = attempt
        self._no_log = no_log
        self._span = span
        self._numbers = itertools.count()
        # How many writes this task has sent.
        self.calls_sent = 0
        self._own_entries: list[JournalEntry] = []
        self._own_expectations: list[Expectation] = []
        self._own_marks: list[Mark] = []

    def add(self, entry: JournalEntry) -> None:
        self._append(self._file_of(entry.kind, entry.name, _ENTRIES), entry)
        self._own_entries.append(entry)

    def entries(self, kind: str, name: str) -> list[JournalEntry]:
        """Return the entries of the resources with this name, in any account and region, oldest first."""
        return [JournalEntry(*fields) for fields in json_lines.read(self._file_of(kind, name, _ENTRIES))]

    def entries_since(self, time: float, kind: str = "*") -> list[JournalEntry]:
        files = sorted(self._directory.glob(f"{kind}.*.{_ENTRIES}"))
        entries = (JournalEntry(*fields) for file in files for fields in json_lines.read(file))
        return [entry for entry in entries if entry.time > time]

    def expect(self, expectation: Expectation) -> None:
        """Store what a task leaves. With `no_log`, store only that it has predicted something of this kind."""
        if not self._no_log:
            self._append(self._file_of(expectation.kind, expectation.name, _EXPECTATIONS), expectation)
            self._own_expectations.append(expectation)
        elif expectation.is_prediction:
            self.note_unpredicted(expectation.kind)

    def note_unpredicted(self, kind: str) -> None:
        """Note that a task would change a resource of this kind, but cannot say how."""
        if not self.has_unpredicted(kind):
            self.mark(Mark(_UNPREDICTED, kind, True))

    def has_unpredicted(self, kind: str) -> bool:
        return bool(self.marks(_UNPREDICTED, kind))

    def expectations(self, kind: str, name: str) -> list[Expectation]:
        """Return the expectations of the resources with this name, in any account and region, oldest first."""
        return [Expectation(*fields) for fields in json_lines.read(self._file_of(kind, name, _EXPECTATIONS))]

    def expectations_of(self, kind: str) -> list[Expectation]:
        """Return the expectations of all resources of a kind. Those of each resource are oldest first."""
        files = sorted(self._directory.glob(f"{kind}.*.{_EXPECTATIONS}"))
        return [Expectation(*fields) for file in files for fields in json_lines.read(file)]

    def keep(self, value: Any) -> None:
        """Store something that has been read, for the rest of the span. A task with `no_log` stores nothing."""
        if self.keeps_values:
            self.mark(Mark(_KEPT, self._span, value))

    def kept(self) -> list[Any]:
        """Return all that has been kept in this span, oldest first."""
        return self.marks(_KEPT, self._span)

    def mark(self, mark: Mark) -> None:
        self._append(self._file_of(mark.topic, mark.key, _MARKS), mark)
        self._own_marks.append(mark)

    @property
    def keeps_values(self) -> bool:
        """Whether the task may leave more than names and digests."""
        return not self._no_log

    def marks(self, topic: str, key: str) -> list[Any]:
        """Return the values of the marks under this topic and key, oldest first."""
        return [Mark(*fields).value for fields in json_lines.read(self._file_of(topic, key, _MARKS))]

    def excerpt(self, now: float, longest_lag: float, names: Iterable[str], kinds: Collection[str]) -> JournalExcerpt:
        """Return the recent entries, the marks, and the expectations of all that has one of these names or kinds."""
        digests = set(map(_digest, names))
        expectations = []
        for file in sorted(self._directory.glob(f"*.{_EXPECTATIONS}")):
            kind, digest, _suffix = file.name.split(".")
            if kind in kinds or digest in digests:
                expectations += [Expectation(*fields) for fields in json_lines.read(file)]
        kept = self._file_of(_KEPT, self._span, _MARKS)
        files = (one for one in self._directory.glob(f"*.{_MARKS}") if one == kept or not one.name.startswith(_KEPT))
        marks = [Mark(*fields) for file in files for fields in json_lines.read(file)]
        # To bring what was kept up to date, the task needs every write since.
        since = 0 if kept.exists() else now - longest_lag
        return excerpt_of(self.entries_since(since), expectations, marks, now)

    def additions(self, now: float) -> JournalExcerpt:
        """Return what this task has added, without what it has merged."""
        return excerpt_of(self._own_entries, self._own_expectations, self._own_marks, now)

    def merge(self, excerpt: JournalExcerpt, now: float) -> None:
        """Add the lines of another journal."""
        for aged in (JournalEntry(*fields) for fields in excerpt["entries"]):
            self._append(self._file_of(aged.kind, aged.name, _ENTRIES), aged._replace(time=now - aged.time))
        for expectation in (Expectation(*fields) for fields in excerpt["expectations"]):
            self._append(self._file_of(expectation.kind, expectation.name, _EXPECTATIONS), expectation)
        for mark in (Mark(*fields) for fields in excerpt["marks"]):
            self._append(self._file_of(mark.topic, mark.key, _MARKS), mark)

    def log_sending(self, title: str, action: str, target: str, reason: str) -> SentWrite:
        """Log a call before it is sent, so that the report has it even if the task is killed."""
        details = () if self._no_log else (title, action, target, reason)
        write = SentWrite(self._attempt, next(self._numbers), *details)
        self._append(self._directory / _SENT, write)
        self.calls_sent = write.number + 1
        return write

    def log_refusal(self, write: SentWrite) -> None:
        """Log that a call had no effect. If that cannot be stored, the log errs towards a change."""
        with suppress(JournalError):
            self._append(self._directory / _SENT, write._replace(applied=False))

    def sent_writes(self) -> list[SentWrite]:
        """Return the calls of all tasks in the order of their sending, each with its last known outcome."""
        writes = (SentWrite(*fields) for fields in json_lines.read(self._directory / _SENT))
        return list({(write.attempt, write.number): write for write in writes}.values())

    @contextmanager
    def locking(
        self, names: Iterable[str], clock: Clock, timeout: int = 0, jointly: Iterable[str] = ()
    ) -> Iterator[None]:
        """Keep the run's other tasks from holding any of these locks, or fail if they are not free in time.

        Several tasks can hold a lock `jointly`, which keeps out only one that wants it alone.
        """
        # Every task takes its locks in one order, so that no two wait for each other.
        offsets = [
            (offset, mode)
            for some, mode in ((jointly, fcntl.LOCK_SH), (names, fcntl.LOCK_EX))
            for offset in sorted({int(_digest(name)[:15], 16) for name in some})
        ]
        if not offsets:
            yield
            return
        try:
            file = (self._directory / _LOCKS).open("a+b")
        except OSError as error:
            raise JournalError(self._directory, error) from None
        # Many hosts may be ahead in the queue, each for as long as this task would take.
        timeout = max(timeout, _SHORTEST_LOCK_TIMEOUT)
        backoff = Backoff(clock, timeout, longest=0.5)
        with file:
            for offset, mode in offsets:
                while not _try_lock(file.fileno(), offset, mode):
                    if not backoff.pause():
                        raise TaskError(
                            f"Another host or background task of this run has kept this task waiting for {timeout} s, "
                            "since both work on the same thing. This task has changed nothing. Run it on fewer hosts "
                            "at a time, such as with throttle."
                        )
            yield

    def _file_of(self, kind: str, name: str, suffix: str) -> Path:
        return self._directory / f"{kind}.{_digest(name)}.{suffix}"

    def _append(self, path: Path, entry: object) -> None:
        try:
            json_lines.append(path, [entry])
        except OSError as error:
            raise JournalError(self._directory, error) from None


def _try_lock(descriptor: int, offset: int, mode: int) -> bool:
    """Lock one byte. Thousands of locks then need only one open file."""
    try:
        fcntl.lockf(descriptor, mode | fcntl.LOCK_NB, 1, offset)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()
