"""The stacks of a task's regions that it does not list."""

from __future__ import annotations

from collections.abc import Sequence

from ..._aws.replies import Reply
from ..._engine.context import TaskAws
from ..._engine.model.mode import Mode
from ..._engine.model.resource import Result
from ..._values.inputs import matches_any
from ..read.polling import LIST_STACKS
from .entries import Entries


def find_unmanaged(aws: TaskAws, mode: Mode, entries: Entries, ignored: Sequence[str]) -> Result:
    """Return the root stacks that the task neither lists nor ignores, and add them to the report."""
    regions = dict.fromkeys(entries.regions or [aws.connection.region])
    listings = aws.for_each(lambda region: _list_root_stacks(aws.in_region(region)), regions)
    stacks = [
        {"name": one["StackName"], "arn": one["StackId"], "region": region, "status": one["StackStatus"]}
        for region, summaries in listings.items()
        for one in summaries
        if entries.at(one["StackName"], region) is None and not matches_any(one["StackName"], ignored)
    ]
    if mode.reported:
        aws.task.output.setdefault("unmanaged", []).append({"account": aws.identity.account, "stacks": stacks})
    return {"stacks": stacks}


def _list_root_stacks(aws: TaskAws) -> list[Reply]:
    # A filter would spare the stacks that were deleted in the last 90 days, but miss a status that AWS has added.
    summaries = aws.items(LIST_STACKS, "StackSummaries")
    roots = (one for one in summaries if one["StackStatus"] != "DELETE_COMPLETE" and not one.get("ParentId"))
    return sorted(roots, key=lambda one: one["StackName"])
