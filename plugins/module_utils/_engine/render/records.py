"""What a task adds to the report: a record of each resource, and the permissions that it needs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from ..._aws.permissions import ANY_RESOURCE, Need, Paths, Permission, permissions_for
from ..._policy.explain.results import SubjectJudgement
from ..._values.errors import RefusedError, TaskError
from ..._values.secrets import mask
from ..._values.sharing import SharingParser
from ..._values.text import group_titles
from ..._values.unknown import without_digests
from ..context import TaskAws
from ..model.mode import Mode
from ..model.outcome import Ended, Outcome
from ..model.plan import JudgedPlan
from ..model.resource import Resource, Result
from ..model.resource_change import REMOVE
from ..model.view import SETTINGS, exists
from ..output import Change, NeededPermissions, ResourceRecord
from ..secrets.discretion import Discretion
from .results import shown_error

# An action, and the parameters that it is used with.
_Need = tuple[str, Mapping[str, Any]]


def resource_record(
    ended: Ended[Any],
    result: Result,
    judgements: Sequence[SubjectJudgement],
    discretion: Discretion,
    parser: SharingParser,
) -> ResourceRecord:
    """Return a resource's record. `result` is the resource's own."""
    resource = ended.resource
    record = ResourceRecord(title=resource.title, given_name=resource.name, change="none", access=list(judgements))
    if ended.judged_plans:
        record.update(_plan_fields(ended, discretion.of(ended.judged_plans[0])))
        if not ended.mode.check:
            record["writes"] = result["plan"]
    if managed := {type_: list(names) for type_, names in resource.managed_holdings().items() if names}:
        record["manages"] = managed
    if ended.drift:
        record["drift"], record["drift_gaps"] = list(ended.drift.resources), list(ended.drift.gaps)
        record["drift_ignored"] = ended.drift.ignored
    record["outcome"] = ended.outcome.value
    if ended.error or ended.outcome is Outcome.HELD_BACK:
        record["status"] = "failed"
        record["msg"] = result.get("msg", "Nothing was written, because the task was refused.")
        if isinstance(error := shown_error(ended), RefusedError):
            record["msg"], record["lacks"] = "\n".join(error.reasons), error.exemptions
    else:
        record["status"] = "undetermined" if ended.mode.check and record.get("doubts") else "ok"
    return cast(ResourceRecord, parser.parse(without_digests(json.dumps(record))))


def permissions_of(ended: Ended[Any]) -> Iterator[NeededPermissions]:
    """Yield the permissions that a resource needs, in this run and for any later change."""
    needs = _needs(ended.aws, ended.resource.named_by)
    return _permissions(ended.aws, ended.mode, needs, _maintenance_needs(ended.resource, needs), _known_paths(ended))


def task_permissions(aws: TaskAws, mode: Mode) -> Iterator[NeededPermissions]:
    """Yield the permissions that belong to none of a task's resources, such as for a listing."""
    if needs := _needs(aws, {}):
        yield from _permissions(aws, mode, needs, (), {})


def _plan_fields(ended: Ended[Any], judged: JudgedPlan[Any]) -> ResourceRecord:
    """Describe the first plan, which is the one that a check would have shown."""
    secrets = [*ended.mode.secrets, *judged.secrets]
    undetermined = list(judged.plan.undetermined)
    if judged.plan.blocker:
        undetermined.append(judged.plan.blocker.message)
    stored = ended.mode.recorder(judged, secrets, ended.resource.manages) if ended.mode.recorder else {}
    return {
        **cast(ResourceRecord, stored),
        **(ended.resource.for_the_page(judged.start, judged.plan.after) if judged.calls else ResourceRecord()),
        "change": _change(judged) if ended.changed or ended.is_not_fully_applied else "none",
        "losses": mask([loss.as_loss() for loss in judged.plan.losses], secrets),
        "doubts": mask(undetermined, secrets),
    }


def _change(judged: JudgedPlan[Any]) -> Change:
    if not judged.calls:
        return "unknown" if judged.plan.blocker else "none"
    if exists(judged.before) and not exists(judged.after):
        return "delete"
    if not exists(judged.before) and exists(judged.after) and not judged.awaits_creation:
        return "create"
    if any(loss.action != REMOVE for loss in judged.plan.losses):
        return "replace"
    return "update"


def _needs(aws: TaskAws, named_by: Mapping[str, Any]) -> list[_Need]:
    return [(action, {**named_by, **params}) for action, uses in aws.permissions.items() for params in uses]


def _maintenance_needs(resource: Resource[Any], needs: Sequence[_Need]) -> Iterator[_Need]:
    """Yield what any later change can need, on the resource and on all else that the task's calls name."""
    uses = [resource.named_by, *resource.also_names(), *(params for _action, params in needs)]
    for target, actions in resource.kind.maintenance_actions.items():
        if target is ANY_RESOURCE:
            targets = [{"Arn": "*"}]
        else:
            parameter = target.parameters[0]
            values = {use[parameter] for use in uses if parameter in use}
            targets = [{**resource.named_by, parameter: value} for value in values]
        yield from ((action, params) for params in targets for action in actions)


def _known_paths(ended: Ended[Any]) -> Paths:
    """Return the resource's IAM path, unless the plan changes it, or an earlier task has yet to choose it."""
    if not ended.judged_plans or ended.judged_plans[-1].awaits_creation:
        return {}
    sides = (view[SETTINGS] for view in (ended.judged_plans[-1].before, ended.judged_plans[-1].after) if exists(view))
    paths = {settings.get("path", "/") for settings in sides} or {"/"}
    address = ended.resource.address
    return {(address.kind, address.name): paths.pop()} if len(paths) == 1 else {}


def _permissions(
    aws: TaskAws, mode: Mode, needs: Sequence[_Need], maintenance: Iterable[_Need], paths: Paths
) -> Iterator[NeededPermissions]:
    def placed(wanted: Iterable[_Need]) -> set[Permission]:
        in_full = (Need(action, params, aws.connection, paths) for action, params in wanted)
        return {one for need in in_full for one in permissions_for(need, mode.kinds.targets_of(need.action))}

    # Without working credentials there is no account to write ARNs for, and the task has failed already.
    with suppress(TaskError):
        account, needed = aws.identity.account, placed(needs)
        for action in sorted({action for action, _params in needs} - {one.action for one in needed}):
            aws.task.warnings.append(f"The report's policy lacks {action}, since it is not known what that acts on.")
        yield {"account": account, "policies": _by_arn(needed), "maintenance_policies": _by_arn(placed(maintenance))}


def _by_arn(permissions: Iterable[Permission]) -> list[Any]:
    """Return each ARN with its condition's key and values, and the actions that are needed on it."""
    by_arn = group_titles((permission.action, permission[1:]) for permission in sorted(permissions))
    return [[*arn, actions] for arn, actions in by_arn.items()]
