"""The engine's entry: converge a task's resources, and return the task's result.

The scheduler has each resource planned and then applied, and gives back how each has ended. `render` turns that into
the result and the report's records.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._values.errors import TaskError
from .._values.parallel import Lanes
from .context import TaskAws
from .model.mode import Mode
from .model.outcome import Ended
from .model.resource import Resource, Result
from .render.results import batch_failure, own_result, shared_result
from .schedule.coordination import Coordination
from .schedule.scheduler import Scheduler


def converge(resource: Resource[Any], aws: TaskAws, mode: Mode) -> Result:
    """Bring one resource to the state that the task wants, and return the task's result."""
    ended, order = Scheduler([resource], aws, mode, Coordination()).run()
    own = own_result(ended[0])
    shared = shared_result(ended, [own], order, aws, mode)
    return {**own, **shared, **_review(ended, [own], aws, mode)}


def converge_batch(
    resources: Sequence[Resource[Any]], aws: TaskAws, mode: Mode, coordination: Coordination, noun: str
) -> tuple[list[Result], Result]:
    """Converge the resources, and return each one's result and the task's own keys. `noun` is what to call them."""
    ended, order = Scheduler(resources, aws, mode, coordination).run()
    own = list(map(own_result, ended))
    shared = {**shared_result(ended, own, order, aws, mode), **batch_failure(ended, noun)}
    entries = [{"name": one.name, "failed": False, **result} for one, result in zip(resources, own, strict=True)]
    return entries, {**shared, **_review(ended, own, aws, mode)}


def limit_concurrency(aws: TaskAws, concurrency: int, most: int) -> None:
    """Set how many calls, and so how many entries, the task works on at a time."""
    if not 1 <= concurrency <= most:
        raise TaskError(f"concurrency must be from 1 to {most}.")
    aws.lanes = Lanes(concurrency)


def _review(ended: list[Ended[Any]], results: Sequence[Result], aws: TaskAws, mode: Mode) -> Result:
    """Return the task's `access` and `diff`, and add its resources to the report. This empties `ended`."""
    if not mode.wants_access:
        return {}
    # A module is compiled anew for each task, and a plain run needs none of this.
    from .._values.sharing import SharingParser
    from .render.records import permissions_of, resource_record
    from .render.review import judgements_of, review
    from .secrets.discretion import Discretion, note_secret_policies

    discretion = Discretion(aws.task.journal)
    judgements = [judgements_of(one, discretion) for one in ended]
    reviewed = review(ended, judgements, mode)
    for one in (one for one in ended if one.judged_plans):
        note_secret_policies(aws.task.journal, one.resource.secrets(one.state).policies(), one.secrets())

    parser, output = SharingParser(), aws.task.output
    for result, of_resource in zip(results, judgements, strict=True) if mode.reported else ():
        # The records of a large task then take the memory that its plans have had.
        one = ended.pop(0)
        output.setdefault("records", []).append(resource_record(one, result, of_resource, discretion, parser))
        output.setdefault("permissions", []).extend(permissions_of(one))
    return reviewed
