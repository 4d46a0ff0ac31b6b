"""Following one stack operation to its end, and finding out why it failed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from .._aws.api import Aws
from .._aws.connection import Reply
from .._clock import Backoff
from .._converge.plan import Call
from .._converge.retry import while_lagging
from .._errors import AwsError, TaskError
from .planner import WAYS_OUT
from .state import LONGEST_POLL, NO_SUCH_STACK, NOT_VISIBLE_YET, SUCCEEDED, Stack, describe, is_busy
from .template.model import NESTED_STACK

_GOALS = {
    "cloudformation:DeleteStack": ("DELETE_COMPLETE",),
    "cloudformation:ContinueUpdateRollback": ("UPDATE_ROLLBACK_COMPLETE",),
}
_SIDE_EFFECTS = ("Resource creation cancelled", "Resource update cancelled")


class Watch:
    def __init__(self, aws: Aws, call: Call, before: Stack | None) -> None:
        self._aws = aws
        self._call = call
        self._before = before
        self._events_allowed = True
        # This operation's events, oldest first.
        self.events: list[Reply] = []

    def until_done(self, stack_id: str, timeout: int) -> Stack:
        backoff = Backoff(self._aws.clock, timeout, LONGEST_POLL)
        seen_busy = False
        while True:
            stack = while_lagging(self._aws, lambda: self._poll(stack_id), [NOT_VISIBLE_YET])
            seen_busy |= stack.busy
            if not stack.busy and self._is_after_the_operation(stack, seen_busy):
                break
            if not backoff.pause():
                raise TaskError(
                    f"{self._call.action} on {self._aws.subject} has not ended after {timeout} s ({stack.status}), "
                    "and goes on. Run again to wait for it, or raise wait_timeout."
                )
        # Somebody else's operation may have followed ours already.
        status = self._own_end() or stack.status
        if status not in _GOALS.get(self._call.action, SUCCEEDED):
            cause = self._first_cause(self.events) or stack.status_reason or "CloudFormation gave no reason"
            way_out = f" {WAYS_OUT[status]}." if status in WAYS_OUT else ""
            subject = self._aws.subject
            raise TaskError(
                f"{self._call.action} on {subject} ended in {status}: {cause.rstrip('. ')}.{way_out}", status
            )
        return stack

    def _is_after_the_operation(self, stack: Stack, seen_busy: bool) -> bool:
        """A lagging read still shows the stack as it was, and that must not pass for the outcome."""
        before = self._before
        if not before or (stack.stack_id, stack.status, stack.updated) != (
            before.stack_id,
            before.status,
            before.updated,
        ):
            return stack.status != "REVIEW_IN_PROGRESS"
        return self._own_end() == stack.status if self._events_allowed else seen_busy

    def _own_end(self) -> str | None:
        statuses = [event["ResourceStatus"] for event in self.events if _is_about_the_stack(event)]
        return statuses[-1] if statuses and not is_busy(statuses[-1]) else None

    def _poll(self, stack_id: str) -> Stack:
        stack = describe(self._aws, stack_id)
        if self._events_allowed:
            new = None
            with self._aws.unless_denied():
                new = list(self._new_events(stack.stack_id))
            self._events_allowed = new is not None
            for event in reversed(new or ()):
                self.events.append(event)
                self._aws.say(f"{self._aws.subject}: {describe_event(event)}")
        return stack

    def _new_events(self, stack_id: str) -> Iterator[Reply]:
        """The history comes newest first, and is read only as far back as this operation goes."""
        known = {event["EventId"] for event in self.events}
        token = self._call.params["ClientRequestToken"]
        for page in self._aws.pages("cloudformation:DescribeStackEvents", StackName=stack_id):
            ours = [event for event in page["StackEvents"] if event.get("ClientRequestToken") == token]
            new = [event for event in ours if event["EventId"] not in known]
            yield from new
            if not new or new[-1] is not page["StackEvents"][-1]:
                return

    def _first_cause(self, events: list[Reply], prefix: str = "") -> str | None:
        failure = next(filter(_is_real_failure, events), None)
        if failure is None:
            return None
        name = prefix + failure["LogicalResourceId"]
        if failure["ResourceType"] == NESTED_STACK and failure.get("PhysicalResourceId", "").startswith("arn:"):
            with self._aws.unless_denied():
                if cause := self._first_cause(self._nested_events(failure["PhysicalResourceId"]), f"{name}/"):
                    return cause
        return f"{name} ({failure['ResourceType']}) failed: {failure.get('ResourceStatusReason', 'no reason given')}"

    def _nested_events(self, stack_id: str) -> list[Reply]:
        """A nested stack's events need not carry our token, so they are told apart by time."""
        started = self.events[0]["Timestamp"]
        pages = self._aws.pages("cloudformation:DescribeStackEvents", StackName=stack_id)
        history = (event for page in pages for event in page["StackEvents"])
        try:
            return list(itertools.takewhile(lambda event: event["Timestamp"] >= started, history))[::-1]
        except AwsError as error:
            if NO_SUCH_STACK.matches(error):
                return []
            raise


def describe_event(event: Reply) -> str:
    line = f"{event['ResourceType']} {event['LogicalResourceId']} {event['ResourceStatus']}"
    return f"{line}: {event['ResourceStatusReason']}" if event.get("ResourceStatusReason") else line


def _is_about_the_stack(event: Reply) -> bool:
    return bool(event.get("PhysicalResourceId") == event["StackId"])


def _is_real_failure(event: Reply) -> bool:
    return (
        event["ResourceStatus"].endswith("_FAILED")
        and not _is_about_the_stack(event)
        and not event.get("ResourceStatusReason", "").startswith(_SIDE_EFFECTS)
    )
