"""A task's result, from how its resources have ended."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._values.errors import TaskError
from ..._values.secrets import mask
from ..._values.text import group_titles, join_titles, printable
from ..context import TaskAws
from ..model.mode import Mode
from ..model.outcome import Ended
from ..model.resource import Result
from ..output import ListedWrite
from ..schedule.links import Stage

_FAILURES_IN_MESSAGE = 3


def own_result(ended: Ended[Any]) -> Result:
    """Return one resource's own keys, with its writes and any failure."""
    secrets, keys = ended.secrets(), dict(ended.described)
    if ended.error:
        keys = mask({**ended.resource.on_failure(ended.state), **ended.error.result()}, secrets)
        keys["msg"] = printable(keys["msg"])
    if ended.skipped_for:
        keys["skipped_for"] = ended.skipped_for
    plan: list[ListedWrite] = [
        {
            "action": delivery.call.action,
            "target": delivery.call.target,
            "reason": mask(delivery.call.reason, secrets),
            "applied": delivery.may_have_applied,
        }
        for delivery in ended.deliveries
    ]
    return {"changed": ended.changed, "plan": plan, **keys}


def shared_result(
    ended: Sequence[Ended[Any]], own: Sequence[Result], order: Sequence[Stage], aws: TaskAws, mode: Mode
) -> Result:
    """Return the keys of the task as a whole. `own` are the resources' own results."""
    warnings = [printable(mask(line, one.secrets())) for one in ended for line in one.warnings]
    return {
        "changed": any(result["changed"] for result in own),
        "plan": _in_running_order(ended, [result["plan"] for result in own], order),
        "required_permissions": sorted({*aws.permissions}.union(*(one.aws.permissions for one in ended))),
        "warnings": [*_hints(ended, mode.kinds.plurals), *warnings],
    }


def batch_failure(ended: Sequence[Ended[Any]], own: Sequence[Result], noun: str) -> Result:
    """Return the keys that mark a task with several entries as failed, or none if every entry succeeded."""
    failed = [(one, result["msg"]) for one, result in zip(ended, own, strict=True) if one.error]
    if not failed:
        return {}
    # An entry that was skipped for another's failure is no cause. Refusals are told first.
    causes = sorted((pair for pair in failed if not pair[0].skipped_for), key=lambda pair: not pair[0].is_refused)
    shown = " ".join(
        message if one.is_refused else f"{one.resource.with_region(one.resource.name)}: {message}"
        for one, message in causes[:_FAILURES_IN_MESSAGE]
    )
    outcome = ""
    if all(one.is_held_back for one in ended):
        outcome = ", so nothing was written"
    elif unstarted := sum(one.is_held_back for one in ended):
        outcome = f", and {unstarted} did not start after that"
    message = f"{len(failed)} of {len(ended)} {noun} failed{outcome}; each has its own result. {shown}"
    first_error = causes[0][0].error or TaskError(message)
    return TaskError(message, first_error.code, **first_error.details).result()


def _in_running_order(
    ended: Sequence[Ended[Any]], plans: Sequence[list[Result]], order: Sequence[Stage]
) -> list[Result]:
    """Merge the resources' lists of writes into one, in the order in which a single worker makes them."""
    remaining = list(plans)
    writes: list[Result] = []
    for stage in order:
        plan, own = ended[stage.position].planning.plan, remaining[stage.position]
        count = plan.first_stage if stage.is_first and plan else len(own)
        writes += own[:count]
        remaining[stage.position] = own[count:]
    return writes + [write for plan in remaining for write in plan]


def _hints(ended: Iterable[Ended[Any]], plurals: Mapping[str, str]) -> list[str]:
    hints = ((one.resource.title, hint) for one in ended for planning in one.plannings for hint in planning.hints)
    return [printable(f"{join_titles(titles, plurals)}, {hint}") for hint, titles in group_titles(hints).items()]
