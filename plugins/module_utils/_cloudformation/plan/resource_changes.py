"""The list of what a task does to each resource: from a change set where there is one, and otherwise from reading."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ..._engine.model.resource_change import MODIFY, Replacement, ResourceChange
from ..._values.text import group_titles, join_first
from ..read.change_sets import ChangeSet, changes_of
from ..read.state import StackState
from ..secrets.texts import secret_texts
from ..spec import StackSpec

if TYPE_CHECKING:
    from ..changes.resources import DeploymentChanges

_MOST_NAMED = 5


def resource_changes(state: StackState, spec: StackSpec) -> list[ResourceChange] | None:
    """List what the task does to each resource, or return None if that is not known."""
    if state.changes is None or (spec.present and not state.outdated):
        return []
    if state.question_result:
        return list(_from_change_set(state.question_result, state, state.changes))
    return state.changes.listed


def detailed_changes(state: StackState, spec: StackSpec) -> list[ResourceChange] | None:
    """List the same for people to read, with old and new values."""
    changes = resource_changes(state, spec)
    if changes is None or not (state.outdated and state.changes and state.changes.new):
        return changes
    # Imported here: a module is compiled anew for each task, and a converged run needs none of this.
    from ..changes.details import with_details

    return with_details(changes, state.changes.old, state.changes.new, state.known_imports, secret_texts(state, spec))


def changes_for_review(state: StackState, spec: StackSpec) -> list[ResourceChange]:
    """List what the task does to each resource, and the resources with data for which that is not known."""
    changes = {(change.action, change.logical_id): change for change in detailed_changes(state, spec) or ()}
    if state.changes and state.outdated and not state.question_result:
        at_risk = {change.logical_id for change in changes.values() if change.may_be_loss}
        for unknown in (change for change in state.changes.data_in_gaps if change.logical_id not in at_risk):
            listed = changes.get((MODIFY, unknown.logical_id), unknown)
            changes[MODIFY, unknown.logical_id] = replace(unknown, properties=listed.properties)
    return list(changes.values())


def unchecked(state: StackState, spec: StackSpec) -> list[str]:
    """Give each reason why more may be replaced or removed than `resource_changes` says."""
    if state.changes is None or (spec.present and not state.outdated):
        return []
    gaps = [] if state.question_result else state.changes.gaps
    changes = (change for change in resource_changes(state, spec) or () if change.unchecked_reason)
    by_reason = group_titles((change.logical_id, change.unchecked_reason) for change in changes)
    return gaps + [
        f"replacement was not checked for {join_first(names, _MOST_NAMED)}, since {reason}"
        for reason, names in by_reason.items()
    ]


def change_set_hint(state: StackState) -> str:
    """Return a sentence to append, which says why no change set has closed those gaps."""
    return f" A change set could tell, but {state.question_failure}." if state.question_failure else ""


def _from_change_set(change_set: ChangeSet, state: StackState, reading: DeploymentChanges) -> Iterator[ResourceChange]:
    """Yield a change set's entries, and what follows from values and nested stacks that it cannot see."""
    by_reading = reading.listed or []
    at_risk = {change.logical_id for change in by_reading if change.may_be_loss}
    entered = {path for path, _child in change_set.walk_stacks()}

    def may_be_replaced(path: str) -> bool:
        return path in at_risk or bool(reading.gaps)

    entries = changes_of(change_set, state.comparison, may_be_replaced)
    unseen = {change.logical_id: change for change in reading.unseen_by(entries)}
    for entry in entries:
        path = entry.logical_id
        yield _with_unseen(reading.described(entry), unseen.pop(path, None))
        if path not in entered:
            for inner in (change for change in by_reading if change.logical_id.startswith(f"{path}/")):
                unseen.pop(inner.logical_id, None)
                yield inner
    yield from unseen.values()


def _with_unseen(entry: ResourceChange, unseen: ResourceChange | None) -> ResourceChange:
    if unseen is None or entry.action != MODIFY:
        return entry
    entry = replace(entry, properties=tuple(sorted({*entry.properties, *unseen.properties})))
    if entry.replacement is not Replacement.NO:
        return entry
    return replace(
        entry,
        replacement=unseen.replacement,
        replaced_by=unseen.replaced_by,
        unchecked_reason=unseen.unchecked_reason,
    )
