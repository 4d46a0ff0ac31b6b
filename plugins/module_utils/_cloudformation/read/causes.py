"""Finding the cause of a failed stack operation or change set in CloudFormation's events."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._values.errors import AwsError
from ..._values.text import join_first
from ..secrets.flow import SecretFlow
from ..secrets.redaction import is_about_the_stack, redacted
from ..template.model import NESTED_STACK

_CANCELLED_BY_ANOTHER_FAILURE = ("Resource creation cancelled", "Resource update cancelled")
_ROUTINE_REASONS = ("", "User Initiated", "Transformation succeeded", "Eventual consistency check initiated")
_MOST_NAMED = 5


def first_cause(aws: Aws, events: Sequence[Reply], flow: SecretFlow, prefix: str = "") -> str | None:
    """Describe the first failure of an operation, following it into nested stacks.

    `events` are the operation's, oldest first and already redacted. `prefix` is a nested stack's path, as in "Child/".
    """
    if not events:
        return None
    started = events[0]["Timestamp"]
    for event in events:
        if _is_real_failure(event):
            return _resource_failure(aws, event, started, flow, prefix)
    # Validation, transforms, outputs and exports in use fail on the stack's own event.
    invalid = validation_failures(aws, flow, prefix, started, StackName=events[0]["StackId"])
    return invalid or _stack_failure(events, prefix)


def _resource_failure(aws: Aws, failure: Reply, started: datetime, flow: SecretFlow, prefix: str) -> str:
    """Describe a resource's failure or, for a nested stack, the failure inside it."""
    path = prefix + failure["LogicalResourceId"]
    physical_id = failure.get("PhysicalResourceId", "")
    if failure["ResourceType"] == NESTED_STACK and physical_id.startswith("arn:"):
        child_flow = flow.child(failure["LogicalResourceId"])
        child_events = [redacted(event, child_flow) for event in _events_since(aws, physical_id, started)]
        if cause := first_cause(aws, child_events, child_flow, f"{path}/"):
            return cause
    return f"{path} ({failure['ResourceType']}) failed: {failure.get('ResourceStatusReason', 'no reason given')}"


def _stack_failure(events: Sequence[Reply], prefix: str) -> str | None:
    """Return the first reason on the stack's own events that is not routine."""
    for event in events:
        reason: str = event.get("ResourceStatusReason", "")
        if is_about_the_stack(event) and reason not in _ROUTINE_REASONS:
            return f"{prefix.removesuffix('/')}: {reason}" if prefix else reason
    return None


def validation_failures(aws: Aws, flow: SecretFlow, prefix: str, since: datetime | None = None, **owner: str) -> str:
    """Describe what failed validation in the stack or change set that `owner` names, or return "".

    Only DescribeEvents lists these, and older botocore lacks it. Errors are ignored, so that they do not hide the
    failure that is being explained.
    """
    events = []
    if hasattr(aws.connection.client("cloudformation"), "describe_events"):
        with suppress(AwsError), aws.unless_denied():
            events = aws.items(
                "cloudformation:DescribeEvents", "OperationEvents", **owner, Filters={"FailedEvents": True}
            )
    found = [
        prefix + _describe_validation_failure(redacted(event, flow))
        for event in events
        if event.get("ValidationStatusReason")
        and event.get("ValidationFailureMode") != "WARN"
        and (since is None or event["Timestamp"] >= since)
    ]
    return join_first(found, _MOST_NAMED, "; ")


def _describe_validation_failure(event: Reply) -> str:
    place = f" at {event['ValidationPath']}" if event.get("ValidationPath") else ""
    reason = event["ValidationStatusReason"].rstrip(". ")
    return f"{event.get('LogicalResourceId')} ({event.get('ResourceType')}) is not valid{place}: {reason}"


def _is_real_failure(event: Reply) -> bool:
    """Tell whether a resource failed by itself, and was not just cancelled after another one failed."""
    return (
        event["ResourceStatus"].endswith("_FAILED")
        and not is_about_the_stack(event)
        and not event.get("ResourceStatusReason", "").startswith(_CANCELLED_BY_ANOTHER_FAILURE)
    )


def _events_since(aws: Aws, stack_id: str, started: datetime) -> list[Reply]:
    """Return a stack's events from `started` on, oldest first.

    A nested stack's events need not carry our request token, so they are picked by time.
    """
    pages = aws.pages("cloudformation:DescribeStackEvents", StackName=stack_id)
    history = (event for page in pages for event in page["StackEvents"])
    with suppress(AwsError), aws.unless_denied():
        return list(itertools.takewhile(lambda event: event["Timestamp"] >= started, history))[::-1]
    return []


def describe_event(event: Reply) -> str:
    """Return an event as one line for the log."""
    line = f"{event['ResourceType']} {event['LogicalResourceId']} {event['ResourceStatus']}"
    return f"{line}: {event['ResourceStatusReason']}" if event.get("ResourceStatusReason") else line
