"""The calls on a stack that several plans share."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..._engine.model.plan import Call, Done, Explained, Outdated
from ..._policy.language.canonical import equivalent
from ..._policy.language.document import serialize
from ..read.request import content_for_review, implied_actions, list_items, service_role_of
from ..read.stack import Stack
from ..read.state import StackState
from ..read.view import REVISION
from ..spec import StackSpec
from ..watch.protection import PROTECTION, keep_state, protection
from .question import BUSY, ROLE_NOT_READY

_OPERATION_ERRORS = (
    ROLE_NOT_READY,
    BUSY,
    Done("TokenAlreadyExistsException"),
    Outdated("AlreadyExistsException"),
    Outdated("InvalidChangeSetStatus"),
    Explained("InsufficientCapabilitiesException", advice="Add them to the capabilities option."),
)


def _actions_to_follow(name: str, spec: StackSpec) -> list[str]:
    """Return the IAM actions that it takes to follow an operation to its end."""
    if name == "CreateChangeSet":
        actions = ["DescribeChangeSet", "DeleteChangeSet"]
    elif name == "DeleteStack":
        actions = []
    else:
        actions = ["ListStackResources", "GetTemplate"]
        if spec.cancel_on_timeout:
            actions.append("CancelUpdateStack")
    return [f"cloudformation:{action}" for action in (*actions, "DescribeStackEvents", "DescribeEvents")]


def operation(state: StackState, spec: StackSpec, name: str, reason: str, **params: Any) -> Call:
    """Return a call that starts a stack operation, and that the executor follows to its end."""
    # Imported here: a module is compiled anew for each task, and a converged run starts no operation.
    from ..watch.operation import await_operation
    from ..watch.service_role import wait_for_role

    role = service_role_of(state, spec)
    return Call(
        f"cloudformation:{name}",
        spec.name,
        reason,
        params,
        _OPERATION_ERRORS,
        (*implied_actions(params, state, spec), *_actions_to_follow(name, spec)),
        shows=(REVISION,),
        # A new stack does not inherit the termination protection of a deleted one with its name.
        forgets=(PROTECTION,) if state.new else (),
        token="ClientRequestToken",
        ready=partial(wait_for_role, role, spec.role_settle_time) if role else None,
        awaits=partial(await_operation, spec),
        content=content_for_review(params, state, spec)
        if "Parameters" in params
        else {**params, "StackName": spec.name},
        lists=list_items(state),
    )


def set_protection(stack: Stack | None, spec: StackSpec) -> Iterator[Call]:
    """Yield the call that sets termination protection, if it differs from what the task wants."""
    if spec.protected not in (None, bool(stack and stack.protected)):
        yield protection(spec, on=bool(spec.protected))


def set_policy(state: StackState, spec: StackSpec) -> Iterator[Call]:
    """Yield the call that sets the stack policy, if it differs from what the task wants."""
    if spec.policy and not equivalent(state.policy, spec.policy):
        params = {"StackName": spec.name, "StackPolicyBody": serialize(spec.policy)}
        yield Call("cloudformation:SetStackPolicy", spec.name, "the stack policy differs", params, awaits=keep_state)


def deployment_reason(state: StackState) -> str:
    """Say why the stack is deployed, for the plan."""
    if state.new:
        return "the stack does not exist"
    if state.comparison.differences:
        return f"changed: {', '.join(state.comparison.differences)}"
    return "CloudFormation found a change" if state.question_result else "reading cannot rule out a change"
