"""The journal: what a playbook run has written to AWS or, in a check, would have written.

It is a directory that the run's tasks share, and that goes when the run ends. It answers five questions:

- Is this read stale? Overwrites say which values the run's writes have replaced.
- What is this resource after the earlier tasks? Effects say so, and a check plans from them.
- What are other hosts about to write, and which records of the approved plan are used up? Marks say so.
- What did a task send before it was killed? Each planned call is logged before it leaves.
- What has an earlier task read at great cost? It is kept for as long as it can be trusted.
"""

from __future__ import annotations

import itertools
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..._values import json_lines
from ..._values.clock import Clock
from ..._values.parallel import Once
from .lines import JournalCopy, JournalEffect, JournalError, JournalOverwrites, Mark, SentWrite, copy_of
from .locks import Turn, digest_of_name, locking
from .log import Log

_SENT = "sent"
_LOCKS = "locks"
_OVERWRITES = "overwrites"
_EFFECTS = "effects"
_MARKS = "marks"
_UNPREDICTED = "unpredicted"
_KEPT = "kept"
_FIELDS: dict[str, Callable[..., Any]] = {_OVERWRITES: JournalOverwrites, _EFFECTS: JournalEffect, _MARKS: Mark}


class Journal:
    """One task's handle on the journal.

    `attempt` tells this attempt of the task from all others. With `no_log`, values are stored only as digests.
    Tasks and loop items with the same `span` share what one of them keeps. `memory` lasts for all the loop items that
    this process runs.
    """

    def __init__(
        self, directory: Path, attempt: str = "", no_log: bool = False, span: str = "", memory: Once[Any] | None = None
    ) -> None:
        self._directory = directory
        self._attempt = attempt
        self._no_log = no_log
        self.span = span
        self.memory: Once[Any] = memory or Once()
        # Tells this handle's marks from those of all others.
        self.token = secrets.token_hex(8)
        self._numbers = itertools.count()
        # How many writes this task has sent.
        self.calls_sent = 0
        self._turns: Once[Turn] = Once()
        self._own_overwrites: list[JournalOverwrites] = []
        self._own_effects: list[JournalEffect] = []
        self._own_marks: list[Mark] = []

    def add_overwrites(self, entry: JournalOverwrites) -> None:
        self._file(_OVERWRITES, entry)
        self._own_overwrites.append(entry)

    def overwrites(self, kind: str, name: str) -> list[JournalOverwrites]:
        """Return the overwrites of the resources with this name, in any account and region, oldest first."""
        return self._log(kind, _OVERWRITES).under(name)

    def overwrites_since(self, time: float, kind: str) -> list[JournalOverwrites]:
        return [entry for entry in self._log(kind, _OVERWRITES).everything() if entry.time > time]

    def add_effect(self, effect: JournalEffect) -> None:
        """Store what a task leaves. With `no_log`, store only that it has predicted something of this kind."""
        if not self._no_log:
            self._file(_EFFECTS, effect)
            self._own_effects.append(effect)
        elif effect.is_prediction:
            self.note_unpredicted(effect.kind)

    def note_unpredicted(self, kind: str) -> None:
        """Note that a task would change a resource of this kind, but cannot say how."""
        if not self.has_unpredicted(kind):
            self.mark(Mark(_UNPREDICTED, kind, True))

    def has_unpredicted(self, kind: str) -> bool:
        return bool(self.marks(_UNPREDICTED, kind))

    def effects(self, kind: str, name: str) -> list[JournalEffect]:
        """Return the effects of the resources with this name, in any account and region, oldest first."""
        return self._log(kind, _EFFECTS).under(name)

    def effects_of(self, kind: str) -> list[JournalEffect]:
        """Return the effects of all resources of a kind. Those of each resource are oldest first."""
        return self._log(kind, _EFFECTS).everything()

    def keep(self, key: str, value: Any, for_the_run: bool = False) -> None:
        """Store something that has been read, for the rest of the span or the run. A task with `no_log` does not."""
        if self.keeps_values:
            self.mark(Mark(self._kept_topic(for_the_run), key, value))

    def kept(self, key: str, for_the_run: bool = False) -> Any:
        """Return what was last kept under this key, or None."""
        return next(reversed(self.marks(self._kept_topic(for_the_run), key)), None)

    def mark(self, mark: Mark) -> None:
        self._file(_MARKS, mark)
        self._own_marks.append(mark)

    @property
    def keeps_values(self) -> bool:
        """Whether the task may leave more than names and digests."""
        return not self._no_log

    def marks(self, topic: str, key: str) -> list[Any]:
        """Return the values of the marks under this topic and key, oldest first."""
        return [mark.value for mark in self._log(topic, _MARKS).under(key)]

    def count_marks(self, topic: str, key: str) -> int:
        return self._log(topic, _MARKS).count(key)

    def has_marked(self, topic: str) -> bool:
        """Tell whether this task has left a mark under the topic."""
        return any(mark.topic == topic for mark in self._own_marks)

    def copy(self, now: float) -> JournalCopy:
        """Return all of the journal but what other spans have kept, for a module that cannot reach its files."""

        def lines(suffix: str, is_wanted: Callable[[str], bool] = bool) -> list[Any]:
            topics = filter(is_wanted, self._topics(suffix))
            return [line for topic in topics for line in self._log(topic, suffix).everything()]

        marks = lines(_MARKS, lambda topic: topic == self._kept_topic() or not topic.startswith(_KEPT))
        return copy_of(lines(_OVERWRITES), lines(_EFFECTS), marks, now)

    def additions(self, now: float) -> JournalCopy:
        """Return what this task has added, without what it has merged."""
        return copy_of(self._own_overwrites, self._own_effects, self._own_marks, now)

    def merge(self, copy: JournalCopy, now: float) -> None:
        """Add the lines of another journal."""
        for aged in (JournalOverwrites(*fields) for fields in copy["overwrites"]):
            self._file(_OVERWRITES, aged._replace(time=now - aged.time))
        for fields in copy["effects"]:
            self._file(_EFFECTS, JournalEffect(*fields))
        for fields in copy["marks"]:
            self._file(_MARKS, Mark(*fields))

    def log_sending(self, title: str, action: str, target: str, reason: str) -> SentWrite:
        """Log a call before it is sent, so that the report has it even if the task is killed."""
        details = () if self._no_log else (title, action, target, reason)
        write = SentWrite(self._attempt, next(self._numbers), *details)
        with self._writing():
            json_lines.append(self._directory / _SENT, [write])
        self.calls_sent = write.number + 1
        return write

    def log_refusal(self, write: SentWrite) -> None:
        """Log that a call had no effect. If that cannot be stored, the log errs towards a change."""
        with suppress(OSError):
            json_lines.append(self._directory / _SENT, [write._replace(applied=False)])

    def sent_writes(self) -> list[SentWrite]:
        """Return the calls of all tasks in the order of their sending, each with its last known outcome."""
        writes = (SentWrite(*fields) for fields in json_lines.read(self._directory / _SENT))
        return list({(write.attempt, write.number): write for write in writes}.values())

    def locking(
        self, names: Iterable[str], clock: Clock, timeout: int = 0, jointly: Iterable[str] = ()
    ) -> AbstractContextManager[None]:
        """Hold the locks with these names. A process can hold only one such set at a time."""
        return locking(self._directory / _LOCKS, names, clock, timeout, jointly)

    def turn(self, name: str, clock: Clock) -> AbstractContextManager[None]:
        """Hold one lock for the whole task, which may ask for it again while it has it."""
        path = self._directory / f"{digest_of_name(name)}.{_LOCKS}"
        return self._turns.get(name, lambda: Turn(path)).taken(clock)

    def _kept_topic(self, for_the_run: bool = False) -> str:
        return _KEPT if for_the_run else f"{_KEPT}-{digest_of_name(self.span)}"

    def _topics(self, suffix: str) -> list[str]:
        return sorted(file.stem for file in self._directory.glob(f"*.{suffix}"))

    def _log(self, topic: str, suffix: str) -> Log[Any]:
        """Return the file with one kind's overwrites or effects, or with one topic's marks."""

        def opened() -> Log[Any]:
            return Log(self._directory / f"{topic}.{suffix}", lambda fields: _FIELDS[suffix](*fields))

        log: Log[Any] = self.memory.get((Log, topic, suffix), opened)
        return log

    def _file(self, suffix: str, line: JournalOverwrites | JournalEffect | Mark) -> None:
        topic, key = line[:2]
        with self._writing():
            self._log(topic, suffix).append([(key, line)])

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JournalError(self._directory, error) from None
