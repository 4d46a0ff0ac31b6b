"""A task's result, from how its resources have ended."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._values.errors import RefusedError, TaskError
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
    if error := shown_error(ended):
        keys = mask({**ended.resource.on_failure(ended.state), **error.result()}, secrets)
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


def shown_error(ended: Ended[Any]) -> TaskError | None:
    """Return a resource's error, if it has one, without secrets and with nothing that a terminal would act on."""
    return ended.error and ended.error.reworded(lambda line: printable(mask(line, ended.secrets())))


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


def batch_failure(ended: Sequence[Ended[Any]], noun: str) -> Result:
    """Return the keys that mark a task with several entries as failed, or none if every entry succeeded."""
    failed = [(one, error) for one in ended if (error := shown_error(one))]
    if not failed:
        return {}
    outcome = ""
    if all(one.is_held_back for one in ended):
        outcome = ", so nothing was written"
    elif unstarted := sum(one.is_held_back for one in ended):
        outcome = f", and {unstarted} did not start after that"
    summary = f"{len(failed)} of {len(ended)} {noun} failed{outcome}; each has its own result."

    refused = [error for _one, error in failed if isinstance(error, RefusedError)]
    # An entry that was skipped for another's failure is no cause.
    others = [(one, error) for one, error in failed if not (one.is_refused or one.skipped_for)]
    causes = [f"{one.resource.with_region(one.resource.name)}: {error}" for one, error in others[:_FAILURES_IN_MESSAGE]]
    if not refused:
        first = others[0][1]
        return TaskError(" ".join((summary, *causes)), first.code, **first.details).result()
    reasons = (reason for error in refused for reason in error.reasons)
    exemptions = (exemption for error in refused for exemption in error.exemptions)
    return RefusedError(summary, *causes, *reasons, exemptions=exemptions).result()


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
