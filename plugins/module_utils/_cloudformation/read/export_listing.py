"""The exports of a region. A task lists them once, and keeps the listing up to date with its own deployments."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import NamedTuple

from ..._engine.context import TaskAws
from .stack import Stack, name_in

_ACTION = "cloudformation:ListExports"


class Export(NamedTuple):
    # None if an earlier task has removed it.
    value: str | None
    # The name of the stack that exports it, or did.
    stack: str


class ExportListing:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_listed = False
        self._exports: dict[str, Export] | None = None
        self._in_conflict: set[str] = set()

    def exports(self, aws: TaskAws) -> Mapping[str, Export] | None:
        """Return the exports by name, or None if the caller may not list them."""
        with self._lock:
            if not self._is_listed:
                self._exports, self._is_listed = _list(aws), True
            elif self._exports is not None:
                aws.need(_ACTION, {})
            return self._exports

    def note(self, stack: Stack) -> None:
        """Take over the exports of a stack that an operation has changed."""
        owner = name_in(stack.stack_id)
        own = stack.export_names if stack.status != "DELETE_COMPLETE" else {}
        with self._lock:
            if self._exports is not None:
                others = {name: export for name, export in self._exports.items() if export.stack != owner}
                self._exports = others | {name: Export(stack.outputs[output], owner) for output, name in own.items()}

    def note_conflict(self, stack: str) -> None:
        """List again if a stack keeps meeting a conflict, since a listing can lag.

        Its first may be no more than the sketch of a plan, made before the stacks that it imports from.
        """
        with self._lock:
            self._is_listed &= stack not in self._in_conflict
            self._in_conflict.add(stack)


def export_listing(aws: TaskAws) -> ExportListing:
    """Return the listing that all of the task's stacks in this region share."""
    listing: ExportListing = aws.task.shared.get((_ACTION, aws.connection.region), ExportListing)
    return listing


def _list(aws: TaskAws) -> dict[str, Export] | None:
    with aws.unless_denied():
        return {
            one["Name"]: Export(one["Value"], name_in(one["ExportingStackId"])) for one in aws.items(_ACTION, "Exports")
        }
    return None
