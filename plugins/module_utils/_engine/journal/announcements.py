"""What the run's tasks are about to write, and how that has ended.

A task announces the effects of each plan that passes the gate, so that the next host is judged on top of them. When it
ends, it says what became of them. What was read of an account before then stays true if they were applied as
announced. After any other write, it has to be read anew: an epoch has ended.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache, partial
from typing import NamedTuple

from .lines import JournalEffect, Mark
from .store import Journal

_TOPIC = "announcements"


class Ending(str, Enum):
    # Nothing was written. In a check, predictions have taken their place.
    WITHDRAWN = "withdrawn"
    APPLIED = "applied"
    # The writes did something else, or more, or were never announced.
    OTHERWISE = "otherwise"


class Announced(NamedTuple):
    """What one task has to take from the others."""

    # Changes whenever the run has written something that `applied` does not tell.
    epoch: str
    # The effects that this span's tasks have applied in this epoch, oldest first.
    applied: list[JournalEffect]
    # Those that other tasks are about to apply.
    pending: list[JournalEffect]


def announce(journal: Journal, effects: Iterable[JournalEffect]) -> None:
    if journal.keeps_values:
        # They stay text until they are needed. Most are withdrawn, or are the reader's own.
        journal.mark(Mark(_TOPIC, "", [journal.token, journal.span, None, json.dumps(list(effects))]))


def conclude(journal: Journal, is_as_announced: bool) -> None:
    """Say what became of the task's announcements, if it has made one or has written."""
    has_announced = journal.has_marked(_TOPIC)
    if journal.calls_sent:
        ending = Ending.APPLIED if has_announced and is_as_announced else Ending.OTHERWISE
    elif has_announced:
        ending = Ending.WITHDRAWN
    else:
        return
    journal.mark(Mark(_TOPIC, "", [journal.token, journal.span, ending, ""]))


def turns_taken(journal: Journal) -> int:
    """Return a number that grows with each plan that the run's tasks announce."""
    return journal.count_marks(_TOPIC, "")


def announced(journal: Journal) -> Announced:
    """Return what the other tasks have announced so far."""
    board: _Board = journal.memory.get((_Board, journal.span), partial(_Board, journal.span))
    return board.as_seen_by(journal)


class _Board:
    """The announcements as they concern one span. Each is taken in once."""

    def __init__(self, span: str) -> None:
        self._span = span
        self._seen = 0
        self._epoch = ""
        self._applied: list[JournalEffect] = []
        self._pending: dict[str, list[str]] = {}
        self._parse = cache(_parse_effects)
        self._lock = threading.Lock()

    def as_seen_by(self, journal: Journal) -> Announced:
        with self._lock:
            for token, span, ending, effects in journal.marks(_TOPIC, "")[self._seen :]:
                self._seen += 1
                if ending is None:
                    self._pending.setdefault(token, []).append(effects)
                else:
                    self._end(token, span, Ending(ending))
            others = (text for token, texts in self._pending.items() if token != journal.token for text in texts)
            return Announced(self._epoch, list(self._applied), list(self._effects_in(others)))

    def _effects_in(self, texts: Iterable[str]) -> Iterator[JournalEffect]:
        return (effect for text in texts for effect in self._parse(text))

    def _end(self, token: str, span: str, ending: Ending) -> None:
        texts = self._pending.pop(token, [])
        if ending is Ending.APPLIED and span == self._span:
            self._applied += self._effects_in(texts)
        elif ending is not Ending.WITHDRAWN:
            self._epoch, self._applied = token, []


def _parse_effects(text: str) -> list[JournalEffect]:
    return [JournalEffect(*fields) for fields in json.loads(text)]
