"""Reading until AWS shows what earlier tasks of the run have written."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ..._values.clock import Backoff
from ..context import TaskAws
from ..journal.lines import JournalOverwrites
from ..model.kinds import Address, ResourceKind
from ..model.view import Fact, View
from .overwrites import Overwrites

Value = TypeVar("Value")


def recent_overwrites(aws: TaskAws, kind: ResourceKind, address: Address) -> Overwrites:
    """Return what other tasks did to the resource within propagation_timeout."""
    oldest = aws.clock.now() - aws.task.propagation_timeout
    recent = (entry for entry in aws.task.journal.overwrites(address.kind, address.name) if entry.time > oldest)
    # The account can cost a call, which is made only if there is an entry to compare it with.
    return Overwrites(entry for entry in recent if Address(*entry[:4]) == kind.completed(aws, address))


def recently_written(aws: TaskAws, kind: ResourceKind) -> list[str]:
    """Name the resources of a global kind that earlier tasks wrote, and that a listing may not have yet."""
    return sorted({entry.name for entry in overwrites_of_kind(aws, kind)})


def overwrites_of_kind(aws: TaskAws, kind: ResourceKind) -> list[JournalOverwrites]:
    """Return the run's writes to this account's resources of a global kind, within propagation_timeout."""
    entries = aws.task.journal.overwrites_since(aws.clock.now() - aws.task.propagation_timeout, kind.name)
    return [entry for entry in entries if entry.account == aws.identity.account]


def is_stale(aws: TaskAws, kind: ResourceKind, address: Address, view: Callable[[], View]) -> bool:
    """Tell whether a view shows a value that an earlier task has replaced. It is built only if one wrote there."""
    overwrites = recent_overwrites(aws, kind, address)
    return bool(overwrites and overwrites.stale(view()))


def was_replaced(aws: TaskAws, kind: ResourceKind, address: Address, fact: Fact, value: Any) -> bool:
    """Tell whether an earlier task has replaced this value of one fact."""
    section, name = fact
    return fact in recent_overwrites(aws, kind, address).stale({section: {name: value}})


def read_fresh(aws: TaskAws, read: Callable[[], Value], stale: Callable[[Value], object]) -> Value:
    """Read until the run's writes show. After propagation_timeout, somebody else must have undone them."""
    value = read()
    if not stale(value):
        return value
    announce_wait(aws)
    return read_again(aws, value, read, stale, aws.task.propagation_timeout)


def announce_wait(aws: TaskAws) -> None:
    aws.say(f"{aws.subject}: waiting for reads to show what an earlier task wrote")


def read_again(
    aws: TaskAws, value: Value, read: Callable[[], Value], stale: Callable[[Value], object], timeout: float
) -> Value:
    """Replace a stale `value` with the first read that is fresh, or with the last one before `timeout` has passed."""
    backoff = Backoff(aws.clock, timeout)
    while backoff.pause():
        value = read()
        if not stale(value):
            break
    return value
