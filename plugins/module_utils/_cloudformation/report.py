"""A stack's own keys of the result, and what the user is warned of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._aws.connection import Reply
from .._aws.shapes import snake_case
from .._converge.resource import Result
from .._masking import printable
from .._policy.statements import UNKNOWN
from .causes import is_about_the_stack
from .deployed import Deployed, withheld, withholding_warnings
from .predict import as_deployed, resource_changes
from .request import change_set_name
from .spec import StackSpec
from .state import StackState
from .template.inputs import SSM
from .template.secrets import secret_outputs


def report_stack(state: StackState, spec: StackSpec, changed: bool) -> Result:
    stack = state.stack
    result = {
        "stack_id": stack and stack.stack_id,
        "stack_status": stack and stack.status,
        "stack_outputs": withheld(stack.outputs, () if spec.reveal_outputs else _secret_outputs(state))
        if stack
        else {},
        "stack_resources": [_resource(summary) for summary in state.deployed.resources or ()],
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
    """Return the keys that a failure has too."""
    known = state.answer or state.new or not (state.outdated or state.comparison.doubts)
    changes = {"resource_changes": resource_changes(state) if known else None} if spec.wants_changes else {}
    return {**report_events(state.events, spec.events_limit), **changes}


def report_events(events: Sequence[Reply], limit: int) -> Result:
    newest = events[::-1]
    return {
        "events": [
            f"StackEvent {event['ResourceType']} {event['LogicalResourceId']} {event['ResourceStatus']}"
            for event in newest[:limit]
        ],
        "log": [printable(describe_event(event)) for event in newest if event["ResourceStatus"].endswith("_FAILED")][
            :limit
        ],
    }


def describe_event(event: Reply) -> str:
    line = f"{event['ResourceType']} {event['LogicalResourceId']} {event['ResourceStatus']}"
    return f"{line}: {event['ResourceStatusReason']}" if event.get("ResourceStatusReason") else line


def _behind_outputs(state: StackState) -> Deployed:
    known = state.deployed if state.deployed.resolved or state.outdated else as_deployed(state.wanted, state.deployed)
    return Deployed(state.stack, known.resolved, children=known.children)


def _secret_outputs(state: StackState) -> set[str]:
    """Until an update has ended, the outputs can come from either template."""
    coming = state.wanted.resolved.outputs if state.wanted.resolved else {}
    return _behind_outputs(state).secret_outputs() | secret_outputs(state.wanted, coming)


def _warnings(state: StackState, spec: StackSpec, changed: bool) -> Iterator[str]:
    proposed = spec.create_change_set and state.outdated and state.change_set
    ignored = [name for name in (*state.comparison.differences, *state.comparison.idle_edits) if name != "force_update"]
    if proposed:
        yield f"Nothing was deployed to {spec.title}. To deploy, give change_set_id to a task with execute_changeset."
    elif ignored and not changed:
        yield (
            f"CloudFormation sees no update for {spec.title}, although these differ: {', '.join(ignored)}. "
            "It stores them with the next change to a resource."
        )
    if _took_no_new_value(state):
        yield (
            f"The update of {spec.title} changed no resource, although an SSM parameter that it refers to is newer. "
            "If the value is new, CloudFormation has kept the old one: put the version in the reference."
        )
    if not spec.reveal_outputs:
        yield from withholding_warnings(spec.title, _behind_outputs(state))
    if state.live and state.live.stack_id != UNKNOWN and state.deployed.resources is None:
        yield "stack_resources is empty, because this caller may not call cloudformation:ListStackResources."
    if spec.preview and resource_changes(state) is None:
        yield f"There is no preview of {spec.title}, because {state.unanswered or 'its template cannot be read'}."
    if spec.policy and proposed and not state.live:
        yield f"The policy of {spec.title} can be set only once it exists. Give it to the executing task."


def _took_no_new_value(state: StackState) -> bool:
    """CloudFormation has been seen to accept an unchanged template without reading its references again."""
    moved = any(text.startswith(f"the {SSM} ") for text in state.comparison.differences)
    return moved and bool(state.events) and all(map(is_about_the_stack, state.events))


def _resource(summary: Reply) -> Result:
    return {
        "logical_resource_id": summary["LogicalResourceId"],
        "physical_resource_id": summary.get("PhysicalResourceId", ""),
        "resource_type": summary["ResourceType"],
        "last_updated_time": snake_case(summary["LastUpdatedTimestamp"]),
        "status": summary["ResourceStatus"],
        "status_reason": summary.get("ResourceStatusReason"),
    }
