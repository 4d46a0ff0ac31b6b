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
from ..._values.unknown import has_unknown, without_digests
from ..apply.reconciler import Reconciler
from ..context import TaskAws
from ..model.kinds import ANY_RESOURCE
from ..model.outcome import Outcome
from ..model.plan import Planned
from ..model.resource import Resource, Result
from ..model.resource_change import REMOVE
from ..model.view import SETTINGS, differences, exists, shown, value_of
from .discretion import Discretion

# An action, and the parameters that it is used with.
_Need = tuple[str, Mapping[str, Any]]


def report_resource(
    run: Reconciler[Any],
    result: Result,
    judgements: Sequence[Mapping[str, Any]],
    discretion: Discretion,
    parser: SharingParser,
) -> None:
    """Add a resource's record and permissions to the task's output. `result` is the resource's own."""
    resource = run.resource
    record: Result = {
        "title": resource.title,
        "given_name": resource.name,
        "change": "none",
        "access": list(judgements),
    }
    if run.plans:
        record.update(_plan_fields(run, discretion.of(run.plans[0])))
        if not run.mode.check:
            record["writes"] = result["plan"]
    if run.drift:
        record.update(drift=run.drift.resources, drift_gaps=run.drift.gaps)
    record["outcome"] = outcome = _outcome(run).value
    if result.get("msg"):
        record.update(status="failed", msg=result["msg"])
    elif outcome == Outcome.HELD_BACK.value:
        record.update(status="failed", msg="Nothing was written, because the task was refused.")
    elif run.mode.check and record.get("doubts"):
        record.update(status="undetermined")
    else:
        record.update(status="ok")
    run.aws.task.output.setdefault("records", []).append(parser.parse(without_digests(json.dumps(record))))

    needs = _needs(run.aws, run.resource.named_by)
    _report_needs(run.aws, needs, _maintenance_needs(run.resource, needs), _known_paths(run))


def report_task_permissions(aws: TaskAws) -> None:
    """Add to the task's output the permissions that belong to none of its resources, such as for a listing."""
    if needs := _needs(aws, {}):
        _report_needs(aws, needs, (), {})


def _plan_fields(run: Reconciler[Any], planned: Planned[Any]) -> Result:
    """Describe the first plan, which is the one that a check would have shown."""
    secrets = [*run.mode.secrets, *planned.secrets]
    undetermined = list(planned.plan.undetermined)
    if planned.plan.blocker:
        undetermined.append(planned.plan.blocker.message)
    return {
        **(run.mode.recorder(planned, secrets, run.resource.manages) if run.mode.recorder else {}),
        "change": _change(planned) if run.changed or run.is_not_fully_applied else "none",
        "losses": mask([loss.as_loss() for loss in planned.plan.losses], secrets),
        "doubts": mask(undetermined, secrets),
    }


def _outcome(run: Reconciler[Any]) -> Outcome:
    if run.refusals and not run.changed:
        return Outcome.REFUSED
    if run.skipped_for or (run.held_back and not run.error and run.planned.calls):
        return Outcome.HELD_BACK
    if run.error:
        return Outcome.FAILED
    if not run.mode.check:
        return Outcome.APPLIED if run.changed else Outcome.UNCHANGED
    if _may_change_nothing(run.planned):
        return Outcome.UNDETERMINED
    return Outcome.PLANNED if run.planned.calls or run.planned.plan.blocker else Outcome.UNCHANGED


def _may_change_nothing(planned: Planned[Any]) -> bool:
    """Tell whether the plan has calls only because reading cannot rule out a change."""
    after = shown(planned.after)
    is_certain = any(not has_unknown(value_of(after, fact)) for fact in differences(shown(planned.before), after))
    return bool(planned.plan.undetermined) and not is_certain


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


def _known_paths(run: Reconciler[Any]) -> Paths:
    """Return the resource's IAM path, unless the plan changes it, or an earlier task has yet to choose it."""
    if not run.plans or run.planned.awaits_creation:
        return {}
    sides = (view[SETTINGS] for view in (run.planned.before, run.planned.after) if exists(view))
    paths = {settings.get("path", "/") for settings in sides} or {"/"}
    address = run.resource.address
    return {(address.kind, address.name): paths.pop()} if len(paths) == 1 else {}


def _report_needs(aws: TaskAws, needs: Iterable[_Need], maintenance: Iterable[_Need], paths: Paths) -> None:
    def grants(wanted: Iterable[_Need]) -> list[Any]:
        """Return each ARN with its condition's key and values, and the actions that are needed on it."""
        found = sorted(
            {grant for action, params in wanted for grant in arns_for(action, params, aws.connection, paths)}
        )
        by_target = group_titles((grant.action, grant[1:]) for grant in found)
        return [[*target, actions] for target, actions in by_target.items()]

    # Without working credentials there is no account to write ARNs for, and the task has failed already.
    with suppress(TaskError):
        permissions = {
            "account": aws.identity.account,
            "policies": grants(needs),
            "maintenance_policies": grants(maintenance),
        }
        aws.task.output.setdefault("permissions", []).append(permissions)
