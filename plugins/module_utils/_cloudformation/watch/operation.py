"""Following one stack operation, or the making of a change set, to its end."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._engine.context import TaskAws
from ..._engine.deadline import Value, while_lagging
from ..._engine.model.plan import Awaited, Call, Sent, Unneeded
from ..._values.errors import AwsError, TaskError
from ..read.causes import describe_event, first_cause
from ..read.change_sets import ChangeSet, await_change_set, deletion, refusal_cause, refusal_error
from ..read.deployed import Deployed, find_resources, read_deployed
from ..read.export_listing import export_listing
from ..read.polling import polling
from ..read.request import service_role_of
from ..read.stack import NOT_VISIBLE_YET, SUCCEEDED, Stack, describe, is_busy
from ..read.state import StackState
from ..read.statuses import RECOVERY_ADVICE
from ..read.view import REVISION, revision_of
from ..read.wanted import as_deployed
from ..secrets.redaction import is_about_the_stack, redacted, redacted_reason
from ..spec import StackSpec
from .protection import protection
from .service_role import explain_denial, note_written_roles
from .swaps import check_deployed_content

# The operations that deploy nothing, each with the status in which it has succeeded.
_UNDOING_END_STATUSES = {
    "cloudformation:DeleteStack": ("DELETE_COMPLETE",),
    "cloudformation:ContinueUpdateRollback": ("UPDATE_ROLLBACK_COMPLETE",),
}


def await_operation(spec: StackSpec, aws: TaskAws, state: StackState, sent: Sent) -> Awaited:
    """Follow an operation that was just started, and return the state after it, with an error if it failed."""
    stack_id = sent.reply.get("StackId", state.stack.stack_id if state.stack else spec.name)
    # Even without wait, a call that another one depends on is seen to its end.
    if sent.last and not spec.wait.enabled:
        stack = _once_visible(aws, lambda: describe(aws, stack_id))
        return Awaited(_with_stack(aws, state, spec, stack, state.deployed))
    started = aws.clock.now()
    watch = _Watch(aws, sent, state)
    stack, ended = watch.follow(stack_id, spec.wait.timeout)
    state = replace(state, events=(*state.events, *watch.events))
    if not ended:
        return _timed_out(spec, state, sent.call, stack)
    observed = (((REVISION, ""), revision_of(stack)),)
    # Somebody else's operation may have followed ours already.
    status = watch.final_status() or stack.status
    if status not in _UNDOING_END_STATUSES.get(sent.call.action, SUCCEEDED):
        cause = watch.cause_of_failure(stack).rstrip(". ")
        delay = explain_denial(aws, service_role_of(state, spec), cause, started)
        advice = f" {RECOVERY_ADVICE[status]}." if status in RECOVERY_ADVICE else ""
        message = f"{sent.call.action} on {spec.title} ended in {status}: {cause}.{delay}{advice}"
        # CloudFormation calls a delete off, for an export in use, only after accepting it.
        was_protected = sent.call.action == "cloudformation:DeleteStack" and state.stack and state.stack.protected
        then = (protection(spec, on=True),) if was_protected and not status.startswith("DELETE_") else ()
        return Awaited(state, TaskError(message, status), then=then, observed=observed)
    has_deployed = sent.call.action not in _UNDOING_END_STATUSES
    if not has_deployed:
        deployed = state.deployed
    elif state.wanted.resolved:
        deployed = as_deployed(state.wanted, state.deployed)
    else:
        deployed = _once_visible(aws, lambda: read_deployed(aws, stack))
    state = _with_stack(aws, state, spec, stack, deployed)
    note_written_roles(aws, state)
    error = check_deployed_content(aws, stack, state, spec) if spec.enforced and has_deployed else None
    return Awaited(state, error, observed=observed)


def await_proposal(spec: StackSpec, aws: TaskAws, state: StackState, sent: Sent) -> Awaited:
    """Wait for the task's change set to be created. One that is refused or empty is deleted again."""
    name = sent.call.params["ChangeSetName"]
    change_set = await_change_set(aws, spec.name, name, spec.wait.timeout)
    removal = (deletion(spec.name, name, "CloudFormation cannot execute it"),)
    if change_set.refused:
        cause = refusal_cause(aws, change_set, state.secret_flow())
        error = refusal_error(spec.title, cause)
        stack_removal = () if state.stack else _empty_stack_removal(aws, spec, change_set)
        if state.stack or stack_removal:
            return Awaited(state, error, undo=(*removal, *stack_removal))
        return Awaited(state, error, then=removal)
    if change_set.empty:
        return Awaited(replace(state, change_set=None), undo=removal)
    stack = state.stack or _once_visible(aws, lambda: describe(aws, spec.name))
    return Awaited(replace(state, change_set=change_set, stack=stack))


def _empty_stack_removal(aws: Aws, spec: StackSpec, refused: ChangeSet) -> tuple[Call, ...]:
    """Return the call that deletes the empty stack which a refused first change set has left.

    There is no call if another job has begun to use that stack.
    """
    stack_id = refused.head["StackId"]
    with suppress(AwsError), aws.unless_denied():
        held = [
            item["ChangeSetId"] for item in aws.items("cloudformation:ListChangeSets", "Summaries", StackName=spec.name)
        ]
        if held == [refused.arn] and describe(aws, stack_id).status == "REVIEW_IN_PROGRESS":
            return (Call("cloudformation:DeleteStack", spec.name, "remove the empty stack", {"StackName": stack_id}),)
    return ()


def _once_visible(aws: TaskAws, read: Callable[[], Value]) -> Value:
    """Run a read, and repeat it while CloudFormation does not know the new stack yet."""
    return while_lagging(aws, read, [NOT_VISIBLE_YET])


def _with_stack(aws: TaskAws, state: StackState, spec: StackSpec, stack: Stack, deployed: Deployed) -> StackState:
    """Return the state with the stack as an operation has left it, and its resources read again."""
    export_listing(aws).note(stack)
    if stack.status == "DELETE_COMPLETE":
        return replace(state, stack=None, deployed=Deployed())
    resources = _once_visible(aws, lambda: find_resources(aws, stack.stack_id)) if spec.present else None
    return replace(state, stack=stack, deployed=replace(deployed, stack=stack, resources=resources))


def _timed_out(spec: StackSpec, state: StackState, call: Call, stack: Stack) -> Awaited:
    """Fail an operation that has outlasted wait_timeout, and cancel it if the task asks for that."""
    late = f"{call.action} on {spec.title} has not ended after {spec.wait.timeout} s ({stack.status})"
    if not (spec.cancel_on_timeout and stack.status == "UPDATE_IN_PROGRESS"):
        message = f"{late}, and goes on. Run again to wait for it, or raise wait_timeout."
        return Awaited(state, TaskError(message))
    cancel = Call(
        "cloudformation:CancelUpdateStack",
        spec.name,
        "cancel the update",
        {"StackName": stack.stack_id},
        errors=(Unneeded("ValidationError", "current stack status"), Unneeded("TokenAlreadyExistsException")),
        token="ClientRequestToken",
    )
    message = f"{late}, so CloudFormation is told to cancel it and roll back. Raise wait_timeout to give it longer."
    return Awaited(state, TaskError(message), then=(cancel,))


class _Watch:
    """Polls a stack during one operation, and collects and logs that operation's events."""

    def __init__(self, aws: TaskAws, sent: Sent, state: StackState) -> None:
        self._aws = aws
        self._token = sent.token
        self._state = state
        self._before = state.stack
        self._undoing = sent.call.action in _UNDOING_END_STATUSES
        self._has_template = bool(state.deployed.stack or state.new)
        self._events_allowed = True
        # This operation's events, oldest first.
        self.events: list[Reply] = []

    def follow(self, stack_id: str, timeout: int) -> tuple[Stack, bool]:
        """Poll until the operation ends or the time is up. Return the stack, and whether the operation has ended."""
        stack = _once_visible(self._aws, lambda: self._poll(stack_id))
        seen_busy = False
        with polling(self._aws, stack.stack_id, timeout) as turns:
            while True:
                seen_busy |= stack.busy
                ended = not stack.busy and self._is_after_the_operation(stack, seen_busy)
                if ended or not turns.wait():
                    return stack, ended
                stack = _once_visible(self._aws, lambda: self._poll(stack_id))

    def final_status(self) -> str | None:
        """Return the status in which this operation ended by its own events, or None if they show no end."""
        statuses = [event["ResourceStatus"] for event in self.events if is_about_the_stack(event)]
        return statuses[-1] if statuses and not is_busy(statuses[-1]) else None

    def cause_of_failure(self, stack: Stack) -> str:
        """Say why the operation failed, from its events or else from the stack's status reason."""
        flow = self._state.secret_flow()
        if cause := first_cause(self._aws, self.events, flow) or redacted_reason(stack.status_reason, flow):
            return cause
        if self._events_allowed:
            return "CloudFormation gave no reason"
        return "the reason is in its events, so allow cloudformation:DescribeStackEvents"

    def _is_after_the_operation(self, stack: Stack, seen_busy: bool) -> bool:
        """Tell whether a stack that is not busy shows the outcome, and is not a stale read from before the start."""
        if not self._before or revision_of(stack) != revision_of(self._before):
            return stack.status != "REVIEW_IN_PROGRESS"
        return self.final_status() == stack.status if self._events_allowed else seen_busy

    def _poll(self, stack_id: str) -> Stack:
        """Read the stack, and log its new events if the caller may read them."""
        stack = describe(self._aws, stack_id)
        if self._events_allowed:
            new = None
            with self._aws.unless_denied():
                new = list(self._new_events(stack.stack_id))
            self._events_allowed = new is not None
            for event in reversed(new or ()):
                self.events.append(self._redacted(event, stack))
                self._aws.say(f"{self._aws.subject}: {describe_event(self.events[-1])}")
        return stack

    def _redacted(self, event: Reply, stack: Stack) -> Reply:
        """Redact an event by the template that it belongs to: the old one during a rollback or a delete."""
        status = event["ResourceStatus"]
        if status.endswith("_FAILED") and not self._has_template:
            # A plain delete reads the template only now, to see which reasons may quote a secret.
            with suppress(AwsError):
                self._state = replace(self._state, deployed=read_deployed(self._aws.with_own_permissions(), stack))
            self._has_template = True
        flow = self._state.secret_flow(undoing=self._undoing or status.startswith("DELETE_"))
        self._undoing |= "ROLLBACK" in status
        return redacted(event, flow)

    def _new_events(self, stack_id: str) -> Iterator[Reply]:
        """Yield this operation's events that were not seen yet, newest first, reading no further back than needed."""
        known = {event["EventId"] for event in self.events}
        for page in self._aws.pages("cloudformation:DescribeStackEvents", StackName=stack_id):
            ours = [event for event in page["StackEvents"] if event.get("ClientRequestToken") == self._token]
            new = [event for event in ours if event["EventId"] not in known]
            yield from new
            if not new or new[-1] is not page["StackEvents"][-1]:
                return
