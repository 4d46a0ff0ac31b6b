"""A stack's own keys of the result, and what the user is warned of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._aws.replies import Reply
from .._aws.shapes import snake_case
from .._engine.model.resource import Result
from .._values.secrets import WITHHELD
from .._values.text import printable
from .._values.unknown import UNKNOWN
from .plan.predict import references_without_version
from .plan.resource_changes import change_set_hint, detailed_changes, unchecked
from .read.causes import describe_event
from .read.deployed import withheld, withholding_warnings
from .read.outputs import secret_outputs, source_of_outputs
from .read.request import change_set_name
from .read.state import StackState
from .secrets.redaction import redacted
from .spec import StackSpec


def report_stack(state: StackState, spec: StackSpec, changed: bool) -> Result:
    """Return the stack's keys of the result of a task that has succeeded."""
    stack = state.stack
    outputs = {}
    if stack:
        outputs = withheld(stack.outputs, () if spec.reveal_outputs else secret_outputs(state))
    result = {
        "stack_id": stack and stack.stack_id,
        "stack_status": stack and stack.status,
        "stack_outputs": outputs,
        "stack_resources": _resources(state, spec),
        "undetermined": state.undetermined,
        **report_progress(state, spec),
        "warnings": list(_warnings(state, spec, changed)) if spec.present else [],
    }
    if spec.create_change_set:
        pending = state.change_set if state.outdated else None
        result["change_set_id"] = pending and pending.arn
        result["change_set_name"] = pending and (pending.head.get("ChangeSetName") or change_set_name(state, spec))
    return result


def report_progress(state: StackState, spec: StackSpec) -> Result:
    """Return the keys that the result of a failed task has too."""
    result = report_events(state.events, spec.events_limit)
    if spec.needs_analysis:
        result["resource_changes"] = _resource_changes(state, spec)
    return result


def report_events(events: Sequence[Reply], limit: int) -> Result:
    """Return the newest events as `events`, and the newest failures among all of them as `log`."""
    newest = events[::-1]
    failures = [event for event in newest if event["ResourceStatus"].endswith("_FAILED")]
    return {
        "events": [
            f"StackEvent {event['ResourceType']} {event['LogicalResourceId']} {event['ResourceStatus']}"
            for event in newest[:limit]
        ],
        "log": [printable(describe_event(event)) for event in failures[:limit]],
    }


def _resources(state: StackState, spec: StackSpec) -> list[Result]:
    """Return `stack_resources`. An id is withheld if a secret names it in the deployed or the wanted template."""
    deployed, wanted = source_of_outputs(state).secret_flow, state.wanted.secret_flow
    resources = []
    for summary in state.deployed.resources or ():
        safe = redacted(summary, deployed)
        if spec.reveal_outputs:
            safe["PhysicalResourceId"] = summary.get("PhysicalResourceId", "")
        elif wanted.takes_secret(summary["LogicalResourceId"]) and wanted.names(summary["LogicalResourceId"]):
            safe["PhysicalResourceId"] = WITHHELD
        resources.append(_resource(safe))
    return resources


def _resource_changes(state: StackState, spec: StackSpec) -> list[Result] | None:
    changes = detailed_changes(state, spec)
    return None if changes is None else [change.to_json(spec.reveal_outputs) for change in changes]


def _warnings(state: StackState, spec: StackSpec, changed: bool) -> Iterator[str]:
    proposed = spec.create_change_set and state.outdated and state.change_set
    ignored = state.comparison.differences_to_report
    if proposed:
        yield f"Nothing was deployed to {spec.title}. To deploy, give change_set_id to a task with execute_changeset."
    elif ignored and not changed:
        yield (
            f"CloudFormation sees no update for {spec.title}, although these differ: {', '.join(ignored)}. "
            "It stores them with the next change to a resource."
        )
    if changed and (unpinned := references_without_version(state, spec)):
        yield (
            f"No version could be put into the references of {spec.title} to {' and '.join(unpinned)}, so "
            "CloudFormation may keep the old value. The task is changed on every run until the resources that take it "
            "have been updated. Put the version in the reference, or pass the value as a parameter."
        )
    pinned = (*state.deployed.pins.parameters, *state.source.pins.parameters)
    for parameter in state.wanted.parameters:
        if parameter.kept and parameter.secret and parameter.name in pinned:
            yield (
                f"The NoEcho parameter {parameter.name} of {spec.title} refers to SSM, and stays at the version that "
                "was sent last. To follow that SSM parameter, give the value again."
            )
    if not spec.reveal_outputs:
        yield from withholding_warnings(spec.title, source_of_outputs(state))
    if state.live and state.live.stack_id != UNKNOWN and state.deployed.resources is None:
        yield "stack_resources is empty, because this caller may not call cloudformation:ListStackResources."
    if spec.preview or (spec.is_approved_run and changed):
        yield from (f"For {spec.title}, {gap}.{change_set_hint(state)}" for gap in unchecked(state, spec))
    if spec.policy and proposed and not state.live:
        yield f"The policy of {spec.title} can be set only once it exists. Give it to the executing task."


def _resource(summary: Reply) -> Result:
    return {
        "logical_resource_id": summary["LogicalResourceId"],
        "physical_resource_id": summary.get("PhysicalResourceId", ""),
        "resource_type": summary["ResourceType"],
        "last_updated_time": snake_case(summary["LastUpdatedTimestamp"]),
        "status": summary["ResourceStatus"],
        "status_reason": summary.get("ResourceStatusReason"),
    }
