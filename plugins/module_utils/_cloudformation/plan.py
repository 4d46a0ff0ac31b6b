"""The writes that take a stack from what it is to what the task wants."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .._aws.api import Aws
from .._aws.shapes import given
from .._converge.plan import Awaited, Blocker, Call, Done, Explained, Outdated, Plan, Sent, Unneeded
from .._converge.view import SETTINGS
from .._errors import TaskError
from .._policy.statements import UNKNOWN
from ..policy import equivalent, serialize
from .change_sets import Change, ChangeSet, deletion
from .compare import has_blind_spots
from .predict import predict, resource_changes
from .question import BUSY, ROLE_NOT_READY, needs_answer, question
from .request import change_set_name, fingerprint, implied, request, reviewed
from .spec import StackSpec
from .stack import Stack
from .state import StackState
from .view import MOMENT
from .watch import await_operation, await_proposal

_OPERATION_ERRORS = (
    ROLE_NOT_READY,
    BUSY,
    Done("TokenAlreadyExistsException"),
    Outdated("AlreadyExistsException"),
    Outdated("InvalidChangeSetStatus"),
    Explained("InsufficientCapabilitiesException", advice="Add them to the capabilities option."),
)
_NO_UPDATES = Unneeded("ValidationError", "No updates are to be performed")
# What following a call to its end takes.
_LATER = {"CreateChangeSet": ("DescribeChangeSet", "DeleteChangeSet"), "DeleteStack": ()}
_PAST_TENSE = {"add": "added", "modify": "changed", "remove": "removed", "import": "imported", "dynamic": "changed"}


def plan_stack(state: StackState, spec: StackSpec) -> Plan[StackState]:
    if not spec.present:
        calls = tuple(_delete(state, state.stack, spec)) if state.stack else ()
        return Plan(StackState(), calls, passes_through=(_guarded(state, spec, protected=False),))
    if needs_answer(state, spec):
        return Plan(state, question=question(state, spec))
    if spec.execute_change_set:
        calls, blocker = _plan_execution(state, spec)
    else:
        calls, blocker = (
            tuple(_update(state, state.live, spec) if state.live else _create(state, spec)),
            _blocker(state, spec),
        )
    changes = (resource_changes(state) or []) if spec.wants_changes else []
    after = _after(state, spec)
    # A failed first create is unprotected and deleted, and a stack from a change set is protected only afterwards.
    on_the_way = (_guarded(state, spec, protected=False), StackState(), _guarded(after, spec, protected=False))
    return Plan(
        after,
        calls,
        blocker,
        passes_through=on_the_way if state.new and not blocker else (),
        losses=tuple(_loss(change) for change in changes if change["replacement"] or change["action"] == "remove"),
        forbids_losses=spec.fail_on_replacement,
        doubts=tuple(state.undetermined) if calls and not state.answer and not state.comparison.differences else (),
        remarks=tuple(_remark(change, spec) for change in changes if spec.preview),
    )


def _after(state: StackState, spec: StackSpec) -> StackState:
    guarded = _guarded(state, spec, **given(protected=spec.protected))
    if not state.outdated:
        return guarded
    coming = predict(guarded, spec)
    if not spec.create_change_set:
        return replace(guarded, stack=coming.stack, deployed=coming)
    change_set = state.change_set if _holds_the_same(state, spec) else ChangeSet(UNKNOWN, UNKNOWN)
    return replace(
        guarded, stack=guarded.live or Stack(UNKNOWN, "REVIEW_IN_PROGRESS"), change_set=change_set, proposed=coming
    )


def _guarded(state: StackState, spec: StackSpec, **settings: Any) -> StackState:
    stack = state.stack and replace(state.stack, **settings)
    deployed = replace(state.deployed, stack=stack) if state.live else state.deployed
    return replace(state, stack=stack, deployed=deployed, policy=spec.policy or state.policy)


def _blocker(state: StackState, spec: StackSpec) -> Blocker | None:
    if state.source.missing:
        return Blocker(f"S3 has no object at template_url, {spec.template_url}.", patience=0)
    if spec.fail_on_replacement and state.unanswered:
        return Blocker(f"fail_on_replacement needs a change set, but {state.unanswered}.", patience=0)
    return None


def _create(state: StackState, spec: StackSpec) -> Iterator[Call]:
    stack = state.stack
    yield from (upload.call() for upload in state.source.uploads)
    if stack and stack.status == "ROLLBACK_COMPLETE":
        yield from _remove(state, stack, spec, "its first create failed", may_unprotect=spec.protected is not None)
        stack = None
    if stack is None and not spec.create_change_set and not spec.import_existing:
        options = given(
            EnableTerminationProtection=spec.protected,
            StackPolicyBody=spec.policy and serialize(spec.policy),
            TimeoutInMinutes=spec.create_timeout,
            OnFailure=spec.on_create_failure,
            DisableRollback=spec.disable_rollback or None,
        )
        yield _operation(state, spec, "CreateStack", _why(state), **request(state, spec), **options)
        return
    # Only a change set can import, or create a stack that awaits review.
    yield from _propose(state, spec, **given(ChangeSetType="CREATE", OnStackFailure=spec.on_create_failure))
    if not spec.create_change_set:
        yield _execute(state, spec, change_set_name(state, spec), has_failure_mode=bool(spec.on_create_failure))
        yield from _set_policy(state, spec)
    yield from _set_protection(stack, spec)


def _update(state: StackState, stack: Stack, spec: StackSpec) -> Iterator[Call]:
    """The safeguards come first, so that they govern this very update."""
    if stack.status == "UPDATE_ROLLBACK_FAILED":
        options = given(StackName=spec.name, RoleARN=spec.role_arn or None, ResourcesToSkip=spec.resources_to_skip)
        yield _operation(state, spec, "ContinueUpdateRollback", "its last rollback failed", **options)
    yield from _set_protection(stack, spec)
    yield from _set_policy(state, spec)
    if not state.outdated:
        if state.change_set and state.change_set.execution_status == "AVAILABLE":
            yield deletion(spec.name, change_set_name(state, spec), "the task no longer asks for its changes")
        return
    yield from (upload.call() for upload in state.source.uploads)
    if spec.create_change_set or (spec.import_existing and state.adds_resources):
        yield from _propose(state, spec)
        if not spec.create_change_set:
            yield _execute(state, spec, change_set_name(state, spec), has_failure_mode=False)
        return
    options = given(
        DisableRollback=spec.disable_rollback or None,
        StackPolicyDuringUpdateBody=spec.policy_during_update and serialize(spec.policy_during_update),
    )
    update = _operation(state, spec, "UpdateStack", _why(state), **request(state, spec), **options)
    # A failed stack is not converged, whatever CloudFormation says of its template.
    yield update if stack.left_unfinished else replace(update, errors=(*update.errors, _NO_UPDATES))


def _delete(state: StackState, stack: Stack, spec: StackSpec) -> Iterator[Call]:
    if spec.retain_resources and stack.status != "DELETE_FAILED":
        raise TaskError(
            f"Stack {spec.name} is {stack.status}. CloudFormation honours retain_resources only after a failed delete, "
            "so these would be deleted. Give them DeletionPolicy: Retain, or leave retain_resources out."
        )
    options = given(RetainResources=spec.retain_resources)
    yield from _remove(state, stack, spec, "the stack is to be absent", spec.protected is False, **options)


def _remove(
    state: StackState, stack: Stack, spec: StackSpec, reason: str, may_unprotect: bool, **options: Any
) -> Iterator[Call]:
    if stack.protected:
        if not may_unprotect:
            raise TaskError(
                f"Stack {spec.name} has to be deleted, because {reason}, but it has termination protection. "
                "Set termination_protection: false to delete it."
            )
        yield from _set_protection(stack, replace(spec, protected=False))
    role = given(RoleARN=spec.role_arn or None)
    yield _operation(state, spec, "DeleteStack", reason, StackName=stack.stack_id, **role, **options)


def _propose(state: StackState, spec: StackSpec, **options: Any) -> Iterator[Call]:
    if _holds_the_same(state, spec):
        return
    # A name that follows from the content is not known while any of that is known only after apply.
    name, target = change_set_name(state, spec), spec.change_set_name or spec.name
    if state.change_set:
        yield deletion(spec.name, name, "it may not hold what the task asks for now", target)
    params = {**request(state, spec), **options, **given(ImportExistingResources=spec.import_existing or None)}
    params.update(ChangeSetName=name, Description=_description(state, spec), IncludeNestedStacks=True)
    create = _operation(state, spec, "CreateChangeSet", _why(state), **params)
    # Its name already keeps a resend from making a second one.
    yield replace(create, target=target, token="", shows=(), awaits=partial(await_proposal, spec))


def _holds_the_same(state: StackState, spec: StackSpec) -> bool:
    existing = state.change_set
    if existing is None or existing.execution_status != "AVAILABLE" or has_blind_spots(state.wanted):
        return False
    return existing.head.get("Description") == _description(state, spec)


def _description(state: StackState, spec: StackSpec) -> str:
    return f"steady.aws content {fingerprint(state, spec)}"


def _plan_execution(state: StackState, spec: StackSpec) -> tuple[tuple[Call, ...], Blocker | None]:
    change_set, name = state.change_set, str(spec.change_set_name)
    safeguards = (*_set_protection(state.stack, spec), *_set_policy(state, spec))
    if not state.outdated:
        return safeguards, None
    if change_set and change_set.execution_status != "AVAILABLE":
        raise TaskError(
            f"Change set {name} of stack {spec.name} is {change_set.execution_status}, and cannot be executed. "
            "Create it again with create_changeset."
        )
    # By its ARN, so that what runs is what was read and judged.
    execute = _execute(
        state, spec, change_set.arn if change_set else name, bool(change_set and change_set.head.get("OnStackFailure"))
    )
    missing = Blocker(
        f"Stack {spec.name} has no change set {name}: it was never made, or has been replaced or deleted since. "
        "Create it with create_changeset, and review it again.",
        patience=0,
    )
    return ((*safeguards, execute) if state.live else (execute, *safeguards)), None if change_set else missing


def _execute(state: StackState, spec: StackSpec, name: str, has_failure_mode: bool) -> Call:
    # The API reference gives true as DisableRollback's default here, so it is spelt out.
    params = {"StackName": spec.name, **({} if has_failure_mode else {"DisableRollback": spec.disable_rollback})}
    call = _operation(
        state, spec, "ExecuteChangeSet", f"execute {spec.change_set_name or 'it'}", **params, ChangeSetName=name
    )
    head = state.change_set.head if state.change_set and spec.execute_change_set else {}
    settings = {key: item for key, item in head.items() if key in ("Tags", "NotificationARNs", "RollbackConfiguration")}
    held = UNKNOWN if spec.execute_change_set and not state.change_set else reviewed(settings, state, spec)
    content = {"ChangeSetName": spec.change_set_name, "DisableRollback": spec.disable_rollback, "Content": held}
    return replace(call, content=content)


def _set_protection(stack: Stack | None, spec: StackSpec) -> Iterator[Call]:
    if spec.protected not in (None, bool(stack and stack.protected)):
        yield Call(
            "cloudformation:UpdateTerminationProtection",
            spec.name,
            f"turn termination protection {'on' if spec.protected else 'off'}",
            {"StackName": spec.name, "EnableTerminationProtection": spec.protected},
            shows=((SETTINGS, "termination_protection"),),
            awaits=_keep_what_is_known,
        )


def _set_policy(state: StackState, spec: StackSpec) -> Iterator[Call]:
    if spec.policy and not equivalent(state.policy, spec.policy):
        params = {"StackName": spec.name, "StackPolicyBody": serialize(spec.policy)}
        yield Call(
            "cloudformation:SetStackPolicy", spec.name, "the stack policy differs", params, awaits=_keep_what_is_known
        )


def _keep_what_is_known(aws: Aws, state: StackState, sent: Sent) -> Awaited:
    """The result has no key that these calls change, and reading back would lose CloudFormation's answer."""
    return Awaited(state)


def _why(state: StackState) -> str:
    if state.new:
        return "the stack does not exist"
    if state.comparison.differences:
        return f"changed: {', '.join(state.comparison.differences)}"
    return "CloudFormation found a change" if state.answer else "reading cannot rule out a change"


def _loss(change: Change) -> str:
    verb = f"{'would' if change['certain'] else 'may'} {'replace' if change['replacement'] else 'remove'}"
    return f"{verb} {change['logical_resource_id']} ({change['resource_type']})"


def _remark(change: Change, spec: StackSpec) -> str:
    fate = "replaced" if change["replacement"] else _PAST_TENSE.get(change["action"], change["action"])
    properties = f": {', '.join(change['properties'])}" if change["properties"] else ""
    resource = f"{change['logical_resource_id']} ({change['resource_type']})"
    return f"{spec.title}: {resource} {'is' if change['certain'] else 'may be'} {fate}{properties}"


def _operation(state: StackState, spec: StackSpec, operation: str, reason: str, **params: Any) -> Call:
    later = _LATER.get(
        operation, ("ListStackResources", "GetTemplate", *["CancelUpdateStack"] * spec.cancel_on_timeout)
    )
    later += ("DescribeStackEvents", "DescribeEvents")
    return Call(
        f"cloudformation:{operation}",
        spec.name,
        reason,
        params,
        _OPERATION_ERRORS,
        (*implied(params, state, spec), *(f"cloudformation:{name}" for name in later)),
        shows=(MOMENT,),
        token="ClientRequestToken",
        awaits=partial(await_operation, spec),
        content=reviewed(params, state, spec) if "Parameters" in params else {**params, "StackName": spec.name},
    )
