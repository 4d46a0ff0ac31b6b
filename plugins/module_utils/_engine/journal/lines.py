"""What the journal holds. Each value is a line of JSON, so that it can pass between processes and hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from ..._values.errors import TaskError


class JournalError(TaskError):
    def __init__(self, directory: Path, error: OSError) -> None:
        super().__init__(
            f"The run cannot keep track of its writes, because {directory} cannot be written: {error.strerror}. "
            "Free some space there, or set ANSIBLE_LOCAL_TEMP to another directory, and run again."
        )


class JournalOverwrites(NamedTuple):
    """One task's writes to one resource, by which a later task tells a stale read. It holds only digests of values."""

    kind: str
    name: str
    account: str
    region: str
    # When the last of the writes ended.
    time: float
    # For each fact that changed: its section, its name, the values that were replaced, and the values now expected.
    facts: Sequence[Sequence[Any]] = ()
    # Facts and whole sections about which earlier overwrites are no longer true.
    forgotten: Sequence[Any] = ()
    deleted: bool = False


class JournalEffect(NamedTuple):
    """What a task has left of one resource or, in a check, would have left. It holds no secret."""

    kind: str
    name: str
    account: str
    region: str
    # Set by a check, which has written nothing.
    is_prediction: bool
    # The resource as plain data, in a form that its kind chooses. None if only links have changed.
    state: Mapping[str, Any] | None
    # See Effect.
    links: Mapping[str, Mapping[str, Any]]
    edits: Mapping[str, Any]

    @property
    def address(self) -> tuple[str, str, str, str]:
        return self.kind, self.name, self.account, self.region


class SentWrite(NamedTuple):
    """A call that left for AWS. Of a task with no_log, the texts are empty."""

    attempt: str
    number: int
    title: str = ""
    action: str = ""
    target: str = ""
    reason: str = ""
    # Until AWS has refused it, it counts as made.
    applied: bool = True


class Mark(NamedTuple):
    """A note for later tasks that is about no one resource, such as how far the run has come with its plan."""

    topic: str
    key: str
    value: Any


class JournalCopy(TypedDict):
    """Lines of a journal, on their way to or from a module that cannot reach the controller's files."""

    # Each has its age in place of its time, since two hosts' clocks may differ.
    overwrites: list[Any]
    effects: list[Any]
    marks: list[Any]


def copy_of(
    overwrites: Sequence[JournalOverwrites], effects: Sequence[JournalEffect], marks: Sequence[Mark], now: float
) -> JournalCopy:
    return {
        "overwrites": [list(one._replace(time=now - one.time)) for one in overwrites],
        "effects": list(map(list, effects)),
        "marks": list(map(list, marks)),
    }
