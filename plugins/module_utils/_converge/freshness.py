"""Telling a read from before a write: it still shows a value that the write replaced.

Any other value is fresh, so a change by somebody else, or a form that AWS chose, keeps nobody waiting.
"""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from .._aws.api import Aws
from .._clock import Backoff
from ..policy import normalize
from .plan import Call, Key, Planned
from .resource import completed
from .view import Fact, View, differences, is_policy, value_of, was_read

Value = TypeVar("Value")


class Replaced:
    """The values that writes have replaced, as digests by fact."""

    def __init__(self) -> None:
        self._values: dict[Fact, set[str]] = {}
        self._latest: dict[Fact, str] = {}

    def __bool__(self) -> bool:
        return bool(self._latest)

    def add(self, fact: Fact, old: Iterable[str], new: str) -> None:
        self._values.setdefault(fact, set()).update(old)
        self._latest[fact] = new

    def add_call(self, call: Call, planned: Planned[Any], undone: bool) -> None:
        before, after = (planned.after, planned.before) if undone else (planned.before, planned.after)
        for fact in differences(before, after):
            if fact in call.shows or fact[0] in call.shows:
                old = [digest(value_of(view, fact)) for view in (before, *planned.between)]
                self.add(fact, old, digest(value_of(after, fact)))

    def stale(self, view: View) -> list[Fact]:
        return [fact for fact in self.unexpected(view) if digest(value_of(view, fact)) in self._values[fact]]

    def unexpected(self, view: View) -> list[Fact]:
        latest = self._latest.items()
        return [fact for fact, new in latest if was_read(view, fact[0]) and digest(value_of(view, fact)) != new]

    def accept(self, view: View) -> None:
        """Take `view` for what the writes have led to."""
        self._latest.update({fact: digest(value_of(view, fact)) for fact in self.unexpected(view)})

    def note(self, key: Key, now: float, deleted: bool = False) -> dict[str, Any]:
        facts = [[*fact, sorted(self._values[fact]), new] for fact, new in self._latest.items()]
        return {**key._asdict(), "time": now, "facts": facts, "deleted": deleted}


def digest(value: Any) -> str:
    return _digest(json.dumps(value, sort_keys=True), is_policy(value))


@functools.lru_cache(maxsize=1024)
def _digest(text: str, of_policy: bool) -> str:
    """Many roles share most of their values."""
    canonical = json.dumps(normalize(json.loads(text)), sort_keys=True) if of_policy else text
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def by_resource(notes: Iterable[Mapping[str, Any]]) -> dict[str, list[Mapping[str, Any]]]:
    index: dict[str, list[Mapping[str, Any]]] = {}
    for note in notes:
        index.setdefault(f"{note['kind']}/{note['name']}", []).append(note)
    return index


def recently_written(aws: Aws, kind: str) -> list[str]:
    """Name the global resources of `kind` that earlier tasks wrote, which a listing may not have yet."""
    keys = (Key(kind, notes[0]["name"]) for notes in aws.earlier_writes.values() if notes[0]["kind"] == kind)
    return [key.name for key in keys if _recent_notes(aws, key, regional=False)]


def foreseen(aws: Aws, key: Key) -> Any:
    """Return what an earlier task of this check would have left of a global resource, if any changed it."""
    notes = reversed(aws.foreseen.get(f"{key.kind}/{key.name}", ()))
    return next((note["state"] for note in notes if note["account"] == aws.identity.account), None)


def foreseen_all(aws: Aws, kind: str) -> list[Any]:
    keys = (Key(kind, notes[0]["name"]) for notes in aws.foreseen.values() if notes[0]["kind"] == kind)
    return list(filter(None, (foreseen(aws, key) for key in keys)))


def is_stale(aws: Aws, key: Key, view: Callable[[], View], regional: bool = False) -> bool:
    replaced = _replaced_earlier(aws, key, regional)
    return bool(replaced and replaced.stale(view()))


def was_replaced(aws: Aws, key: Key, fact: Fact, value: Any) -> bool:
    return fact in _replaced_earlier(aws, key, regional=False).stale({fact[0]: {fact[1]: value}})


def read_fresh(aws: Aws, read: Callable[[], Value], stale: Callable[[Value], bool]) -> Value:
    """Read until earlier tasks' writes show. After propagation_timeout, somebody else must have undone them."""
    value = read()
    if aws.earlier_writes and stale(value):
        aws.say(f"{aws.subject}: waiting for reads to show what an earlier task wrote")
        backoff = Backoff(aws.clock, aws.propagation_timeout)
        while backoff.pause() and stale(value := read()):
            pass
    return value


def _replaced_earlier(aws: Aws, key: Key, regional: bool) -> Replaced:
    replaced = Replaced()
    for note in _recent_notes(aws, key, regional):
        # A delete takes with it what its task never read.
        replaced = Replaced() if note["deleted"] else replaced
        for section, name, old, new in note["facts"]:
            replaced.add((section, name), old, new)
    return replaced


def _recent_notes(aws: Aws, key: Key, regional: bool) -> Sequence[Mapping[str, Any]]:
    oldest = aws.clock.now() - aws.propagation_timeout
    notes = [note for note in aws.earlier_writes.get(f"{key.kind}/{key.name}", ()) if note["time"] > oldest]
    return [note for note in notes if (note["account"], note["region"]) == completed(aws, key, regional)[2:]]
