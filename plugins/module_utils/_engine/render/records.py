"""What a task adds to the report: a record of each resource, and the permissions that it needs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._aws.permissions import Paths, arns_for
from ..._values.errors import TaskError
from ..._values.secrets import mask
from ..._values.sharing import SharingParser
from ..._values.text import group_titles
from ..._values.unknown import without_digests
from ..context import TaskAws
from ..model.kinds import ANY_RESOURCE
from ..model.outcome import Ended, Outcome
from ..model.plan import Planned
from ..model.resource import Resource, Result
from ..model.resource_change import REMOVE
from ..model.view import SETTINGS, exists
from .discretion import Discretion

# An action, and the parameters that it is used with.
_Need = tuple[str, Mapping[str, Any]]


def record_of(
    ended: Ended[Any],
    result: Result,
    judgements: Sequence[Mapping[str, Any]],
    discretion: Discretion,
    parser: SharingParser,
) -> Any:
    """Return a resource's record. `result` is the resource's own."""
    resource = ended.resource
    record: Result = {
        "title": resource.title,
        "given_name": resource.name,
        "change": "none",
        "access": list(judgements),
    }
    if ended.plans:
        record.update(_plan_fields(ended, discretion.of(ended.plans[0])))
        if not ended.mode.check:
            record["writes"] = result["plan"]
    if ended.drift:
        record.update(drift=ended.drift.resources, drift_gaps=ended.drift.gaps)
    record["outcome"] = ended.outcome.value
    if result.get("msg"):
        record.update(status="failed", msg=result["msg"])
    elif ended.outcome is Outcome.HELD_BACK:
        record.update(status="failed", msg="Nothing was written, because the task was refused.")
    elif ended.mode.check and record.get("doubts"):
        record.update(status="undetermined")
    else:
        record.update(status="ok")
    return parser.parse(without_digests(json.dumps(record)))


def permissions_of(ended: Ended[Any]) -> Iterator[Result]:
    """Yield the permissions that a resource needs, in this run and for any later change."""
    needs = _needs(ended.aws, ended.resource.named_by)
    return _permissions(ended.aws, needs, _maintenance_needs(ended.resource, needs), _known_paths(ended))


def task_permissions(aws: TaskAws) -> Iterator[Result]:
    """Yield the permissions that belong to none of a task's resources, such as for a listing."""
    if needs := _needs(aws, {}):
        yield from _permissions(aws, needs, (), {})


def _plan_fields(ended: Ended[Any], planned: Planned[Any]) -> Result:
    """Describe the first plan, which is the one that a check would have shown."""
    secrets = [*ended.mode.secrets, *planned.secrets]
    undetermined = list(planned.plan.undetermined)
    if planned.plan.blocker:
        undetermined.append(planned.plan.blocker.message)
    return {
        **(ended.mode.recorder(planned, secrets, ended.resource.manages) if ended.mode.recorder else {}),
        "change": _change(planned) if ended.changed or ended.is_not_fully_applied else "none",
        "losses": mask([loss.as_loss() for loss in planned.plan.losses], secrets),
        "doubts": mask(undetermined, secrets),
    }


def _change(planned: Planned[Any]) -> str:
    if not planned.calls:
        return "unknown" if planned.plan.blocker else "none"
    if exists(planned.before) and not exists(planned.after):
        return "delete"
    if not exists(planned.before) and exists(planned.after) and not planned.awaits_creation:
        return "create"
    if any(loss.action != REMOVE for loss in planned.plan.losses):
        return "replace"
    return "update"


def _needs(aws: TaskAws, named_by: Mapping[str, Any]) -> list[_Need]:
    return [(action, {**named_by, **params}) for action, uses in aws.permissions.items() for params in uses]


def _maintenance_needs(resource: Resource[Any], needs: Sequence[_Need]) -> Iterator[_Need]:
    """Yield what any later change can need, on the resource and on all else that the task's calls name."""
    uses = [resource.named_by, *resource.also_names(), *(params for _action, params in needs)]
    for parameter, actions in resource.kind.maintenance_actions.items():
        if parameter == ANY_RESOURCE:
            targets = [{"Arn": "*"}]
        else:
            values = {use[parameter] for use in uses if parameter in use}
            targets = [{**resource.named_by, parameter: value} for value in values]
        yield from ((action, params) for params in targets for action in actions)


def _known_paths(ended: Ended[Any]) -> Paths:
    """Return the resource's IAM path, unless the plan changes it, or an earlier task has yet to choose it."""
    if not ended.plans or ended.plans[-1].awaits_creation:
        return {}
    sides = (view[SETTINGS] for view in (ended.plans[-1].before, ended.plans[-1].after) if exists(view))
    paths = {settings.get("path", "/") for settings in sides} or {"/"}
    address = ended.resource.address
    return {(address.kind, address.name): paths.pop()} if len(paths) == 1 else {}


def _permissions(aws: TaskAws, needs: Iterable[_Need], maintenance: Iterable[_Need], paths: Paths) -> Iterator[Result]:
    def grants(wanted: Iterable[_Need]) -> list[Any]:
        """Return each ARN with its condition's key and values, and the actions that are needed on it."""
        found = sorted(
            {grant for action, params in wanted for grant in arns_for(action, params, aws.connection, paths)}
        )
        by_target = group_titles((grant.action, grant[1:]) for grant in found)
        return [[*target, actions] for target, actions in by_target.items()]

    # Without working credentials there is no account to write ARNs for, and the task has failed already.
    with suppress(TaskError):
        yield {
            "account": aws.identity.account,
            "policies": grants(needs),
            "maintenance_policies": grants(maintenance),
        }
