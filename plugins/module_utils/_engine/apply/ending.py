"""The last steps of a resource: telling the later tasks what it has done, and describing it for the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..._values.errors import TaskError
from ..._values.text import join_first
from ..journal.lines import JournalError
from ..model.outcome import Ended
from ..model.resource_drift import DetectedDrift
from ..model.view import exists
from ..reads.effects import record_effects
from ..reads.overwrites import Overwrites, digest

_MOST_NAMED = 5


def tell_later_tasks(ended: Ended[Any]) -> Ended[Any]:
    """Add the writes to the journal. If that fails so does the task, since later ones might trust a stale read."""
    try:
        _note_writes(ended)
    except JournalError as error:
        ended = replace(ended, error=ended.error or error)
    except TaskError as error:
        ended = replace(
            ended, warnings=(*ended.warnings, f"Later tasks will not wait for this change to show: {error}")
        )
    if not _is_as_announced(ended):
        ended.aws.task.inexact.append(ended.resource.title)
    return _unless_failed(ended, _note_approved_writes)


def described(ended: Ended[Any]) -> Ended[Any]:
    """Add the resource's own keys: as it is or, in a check, as the plan would leave it.

    A check's prediction goes into the journal here, so the resources must come in the order of their writes.
    """
    return _unless_failed(ended, _describe)


def _unless_failed(ended: Ended[Any], step: Callable[[Ended[Any]], Ended[Any]]) -> Ended[Any]:
    try:
        return ended if ended.error else step(ended)
    except TaskError as error:
        return replace(ended, error=error)


def _note_writes(ended: Ended[Any]) -> None:
    """Note which values the writes have replaced. A write whose outcome is still unknown counts as made."""
    aws, writes = ended.aws, [delivery for delivery in ended.deliveries if delivery.may_be_in_effect]
    if not any(delivery.judged for delivery in writes):
        return
    address = ended.resource.kind.completed(aws, ended.planning.address_with(ended.state))
    time = max(aws.clock.now() if delivery.ended_at is None else delivery.ended_at for delivery in writes)
    overwrites = Overwrites.of(writes)
    if ended.settled_view is not None:
        overwrites.accept(ended.settled_view)
    aws.task.journal.add_overwrites(
        overwrites.for_the_journal(address, time, deleted=not ended.error and not exists(ended.judged_plans[-1].after))
    )
    if not ended.error:
        _note_state(ended)

    for other, fact, old, new in filter(None, (delivery.call.elsewhere for delivery in writes)):
        overwrites = Overwrites()
        overwrites.replace(fact, [digest(old)], [digest(new)])
        aws.task.journal.add_overwrites(overwrites.for_the_journal(other._replace(account=address.account), time))


def _note_state(ended: Ended[Any]) -> None:
    """Keep the state that the writes have left, in case reads deny it to a later task."""
    own = ended.planning.own_resources
    effects = ended.resource.effects(ended.judged_plans[0].start, ended.state)
    own_effects = (effect for effect in effects if (effect.address.kind, effect.address.name) in own)
    record_effects(ended.aws, own_effects, ended.mode.secrets, is_prediction=False)


def _is_as_announced(ended: Ended[Any]) -> bool:
    """Tell whether a resource's effects are all that its writes did. Work in the background may do more."""
    works_in_background = any(delivery.call.awaits for delivery in ended.deliveries)
    return not (ended.error or ended.is_held_back or ended.planning.disputed or works_in_background)


def _note_approved_writes(ended: Ended[Any]) -> Ended[Any]:
    """Tell the later tasks and the report which reviewed writes are now in effect."""
    approved = ended.mode.approved
    if approved is not None and not ended.mode.check and not ended.is_held_back:
        approved.note_end(ended.aws, ended.judged_plans[-1], ended.resource.held_names(ended.state))
    return ended


def _describe(ended: Ended[Any]) -> Ended[Any]:
    planning = ended.planning
    is_prediction = ended.mode.check and planning.is_to_change and not ended.is_held_back
    keys = ended.resource.report(ended.aws, planning.end_state if is_prediction else ended.state, ended.changed)
    # They speak of how the task has left the resource.
    warnings = [warning for warning in keys.pop("warnings", ()) if not ended.is_held_back]
    if ended.drift:
        keys["drift"], keys["drift_ignored"] = ended.drift.resources, ended.drift.ignored
        warnings += _drift_warnings(ended.resource.title, ended.drift)
    if is_prediction:
        _note_prediction(ended)
    return replace(ended, described=keys, warnings=(*ended.warnings, *warnings))


def _drift_warnings(title: str, drift: DetectedDrift) -> Iterator[str]:
    if drifted := [one["logical_resource_id"] for one in drift.resources]:
        yield f"In {title}, these have drifted: {join_first(drifted, _MOST_NAMED)}. The result's drift has the values."
    yield from (f"In {title}, {gap}." for gap in drift.gaps)


def _note_prediction(ended: Ended[Any]) -> None:
    """Tell the later tasks of a check what this plan would leave. A plan that is blocked has no known end."""
    plan, task = ended.judged_plans[-1].plan, ended.aws.task
    if not (task.leaves_predictions and plan.calls):
        return
    if plan.has_known_end:
        record_effects(ended.aws, ended.planning.effects(), ended.mode.secrets, is_prediction=True)
    else:
        task.journal.note_unpredicted(ended.resource.kind.name)
