"""The writes that take a stack from what it is to what the task wants."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._aws.shapes import given
from .._converge.plan import Blocker, Call, Done, Explained, Outdated, Plan, Unneeded
from .._errors import TaskError
from ..policy import equivalent, serialize
from .change_sets import ROLE_NOT_READY, deletion
from .preparation import fingerprint
from .spec import StackSpec
from .state import SUCCEEDED, Stack
from .survey import Survey

_OPERATION_ERRORS = (
    ROLE_NOT_READY,
    Done("TokenAlreadyExistsException"),
    Outdated("AlreadyExistsException"),
    Outdated("InvalidChangeSetStatus"),
    Outdated("ValidationError", "_IN_PROGRESS"),
    Explained("InsufficientCapabilitiesException", advice="Add them to the capabilities option."),
)
_IMPLIED_BY = {"RoleARN": "iam:PassRole", "TemplateURL": "s3:GetObject"}
_NO_UPDATES = Unneeded("ValidationError", "No updates are to be performed")

_REMOVE = "remove it with state: absent"
_RETRY = "Set disable_rollback: true to update it from there"
WAYS_OUT = {
    "CREATE_FAILED": f"{_RETRY}, or {_REMOVE}, which is the only way after on_create_failure: DO_NOTHING",
    "UPDATE_FAILED": f"{_RETRY}, or run: aws cloudformation rollback-stack",
    "ROLLBACK_FAILED": f"Its first create could not be undone: {_REMOVE}",
    "DELETE_FAILED": f"Fix the cause and {_REMOVE}, naming in retain_resources what is to be left behind",
    "IMPORT_ROLLBACK_FAILED": "Repair the resources of the failed import, or ask AWS Support to recover the stack",
    "UPDATE_ROLLBACK_FAILED": "Fix the cause and set continue_update_rollback: true, with resources_to_skip if need be",
}


def refuse_dead_end(stack: Stack, spec: StackSpec) -> None:
    """A stack that may hold live resources is never deleted to get out of a failure."""
    may_retry = spec.disable_rollback or spec.create_change_set or spec.execute_change_set
    allowed = {"CREATE_FAILED": may_retry, "UPDATE_FAILED": may_retry, "UPDATE_ROLLBACK_FAILED": spec.continue_rollback}
    if stack.status in WAYS_OUT and not allowed.get(stack.status):
        reason = f" ({stack.status_reason.rstrip('. ')})" if stack.status_reason else ""
        raise TaskError(f"Stack {spec.name} is {stack.status}{reason}. {WAYS_OUT[stack.status]}.")


def plan_stack(survey: Survey, spec: StackSpec) -> Plan:
    if not spec.present:
        calls = tuple(_delete(survey.stack, spec)) if survey.stack else ()
        return Plan(calls, later_reads=("cloudformation:DescribeStackEvents",))
    if spec.execute_change_set:
        calls, blocker = _plan_execution(survey, spec)
    else:
        calls, blocker = tuple(_update(survey, survey.live, spec) if survey.live else _create(survey, spec)), None
    later = ["DescribeStackEvents", "ListStackResources"]
    if any(call.action == "cloudformation:CreateChangeSet" for call in calls):
        later += ["DescribeChangeSet", "DeleteChangeSet"]
    if survey.template_missing:
        blocker = Blocker(f"S3 has no object at template_url, {spec.template_url}.", patience=0)
    blocker = blocker or _guard_replacement(survey, spec)
    return Plan(calls, blocker, tuple(f"cloudformation:{operation}" for operation in later))


def _create(survey: Survey, spec: StackSpec) -> Iterator[Call]:
    stack = survey.stack
    yield from filter(None, [survey.upload])
    if stack and stack.status == "ROLLBACK_COMPLETE":
        yield from _remove(stack, spec, "its first create failed", may_unprotect=spec.protected is not None)
        stack = None
    if stack is None and not spec.create_change_set:
        options = given(
            EnableTerminationProtection=spec.protected,
            StackPolicyBody=spec.policy and serialize(spec.policy),
            TimeoutInMinutes=spec.create_timeout,
            OnFailure=spec.on_create_failure,
            DisableRollback=spec.disable_rollback or None,
        )
        yield _operation(spec, "CreateStack", "the stack does not exist", **survey.request, **options)
        return
    # A stack that awaits review can be created only through a change set.
    yield from _propose(survey, spec, **given(ChangeSetType="CREATE", OnStackFailure=spec.on_create_failure))
    if not spec.create_change_set:
        yield _execute(survey, spec, has_failure_mode=bool(spec.on_create_failure))
        yield from _set_policy(survey, spec)
    yield from _set_protection(stack, spec)


def _update(survey: Survey, stack: Stack, spec: StackSpec) -> Iterator[Call]:
    """The safeguards come first, so that they govern this very update."""
    if stack.status == "UPDATE_ROLLBACK_FAILED":
        options = given(RoleARN=spec.role_arn or None, ResourcesToSkip=spec.resources_to_skip)
        yield _operation(spec, "ContinueUpdateRollback", "its last rollback failed", StackName=spec.name, **options)
    yield from _set_protection(stack, spec)
    yield from _set_policy(survey, spec)
    if not survey.outdated:
        if survey.change_set and survey.change_set.execution_status == "AVAILABLE":
            yield deletion(spec.name, str(survey.change_set_name), "the task no longer asks for its changes")
        return
    yield from filter(None, [survey.upload])
    if spec.create_change_set:
        yield from _propose(survey, spec)
        return
    options = given(
        DisableRollback=spec.disable_rollback or None,
        StackPolicyDuringUpdateBody=spec.policy_during_update and serialize(spec.policy_during_update),
    )
    update = _operation(spec, "UpdateStack", _why(survey), **survey.request, **options)
    # A failed stack is not converged, whatever CloudFormation says of its template.
    yield update if stack.left_unfinished else replace(update, errors=(*update.errors, _NO_UPDATES))


def _delete(stack: Stack, spec: StackSpec) -> Iterator[Call]:
    if spec.retain_resources and stack.status != "DELETE_FAILED":
        raise TaskError(
            f"Stack {spec.name} is {stack.status}. CloudFormation honours retain_resources only after a failed delete, "
            "so these would be deleted. Give them DeletionPolicy: Retain, or leave retain_resources out."
        )
    options = given(RetainResources=spec.retain_resources)
    yield from _remove(stack, spec, "the stack is to be absent", may_unprotect=spec.protected is False, **options)


def _remove(stack: Stack, spec: StackSpec, reason: str, may_unprotect: bool, **options: Any) -> Iterator[Call]:
    if stack.protected:
        if not may_unprotect:
            raise TaskError(
                f"Stack {spec.name} has to be deleted, because {reason}, but it has termination protection. "
                "Set termination_protection: false to delete it."
            )
        yield from _set_protection(stack, replace(spec, protected=False))
    role = given(RoleARN=spec.role_arn or None)
    yield _operation(spec, "DeleteStack", reason, StackName=stack.stack_id, **role, **options)


def _propose(survey: Survey, spec: StackSpec, **options: Any) -> Iterator[Call]:
    name, existing = str(survey.change_set_name), survey.change_set
    description = f"steady.aws content {fingerprint(survey, spec)}"
    # Deleting a stack takes its change sets with it.
    if existing and survey.stack and survey.stack.status != "ROLLBACK_COMPLETE":
        current = existing.description == description and not any(survey.content.blind_spots())
        if current and existing.execution_status == "AVAILABLE":
            return
        yield deletion(spec.name, name, "it may not hold what the task asks for now")
    params = {**survey.request, "ChangeSetName": name, "Description": description, "IncludeNestedStacks": True}
    reason = _why(survey) if survey.live else "the stack does not exist"
    yield replace(_operation(spec, "CreateChangeSet", reason, **params, **options), target=name)


def _plan_execution(survey: Survey, spec: StackSpec) -> tuple[tuple[Call, ...], Blocker | None]:
    stack, change_set, name = survey.stack, survey.change_set, spec.change_set_name
    safeguards = (*_set_protection(stack, spec), *_set_policy(survey, spec))
    if change_set:
        executed = change_set.execution_status == "EXECUTE_COMPLETE"
    else:
        last_used = stack.last_change_set if stack and stack.status in SUCCEEDED else ""
        executed = name == last_used or f":changeSet/{name}/" in last_used
    if executed:
        return safeguards, None
    if change_set and change_set.execution_status != "AVAILABLE":
        raise TaskError(
            f"Change set {name} of stack {spec.name} is {change_set.execution_status}, and cannot be executed. "
            "Create it again with create_changeset."
        )
    execute = _execute(survey, spec, has_failure_mode=bool(change_set and change_set.has_failure_mode))
    missing = Blocker(f"Stack {spec.name} has no change set {name}. Create it with create_changeset.", patience=0)
    return ((*safeguards, execute) if survey.live else (execute, *safeguards)), None if change_set else missing


def _execute(survey: Survey, spec: StackSpec, has_failure_mode: bool) -> Call:
    name = str(survey.change_set_name)
    # The API reference gives true as DisableRollback's default here, so it is spelt out.
    rollback = {} if has_failure_mode else {"DisableRollback": spec.disable_rollback}
    return _operation(spec, "ExecuteChangeSet", f"execute {name}", StackName=spec.name, ChangeSetName=name, **rollback)


def _set_protection(stack: Stack | None, spec: StackSpec) -> Iterator[Call]:
    if spec.protected not in (None, bool(stack and stack.protected)):
        reason = f"turn termination protection {'on' if spec.protected else 'off'}"
        params = {"StackName": spec.name, "EnableTerminationProtection": spec.protected}
        yield Call("cloudformation:UpdateTerminationProtection", spec.name, reason, params)


def _set_policy(survey: Survey, spec: StackSpec) -> Iterator[Call]:
    if spec.policy and not equivalent(survey.policy, spec.policy):
        params = {"StackName": spec.name, "StackPolicyBody": serialize(spec.policy)}
        yield Call("cloudformation:SetStackPolicy", spec.name, "the stack policy differs", params)


def _guard_replacement(survey: Survey, spec: StackSpec) -> Blocker | None:
    if not spec.fail_on_replacement or not survey.live:
        return None
    if survey.unanswered:
        return Blocker(f"fail_on_replacement needs a change set, but {survey.unanswered}.", patience=0)
    losses = [
        f"{'would' if change['certain'] else 'may'} {'replace' if change['replacement'] else 'remove'} "
        f"{change['logical_resource_id']} ({change['resource_type']})"
        for change in survey.changes or ()
        if change["replacement"] or change["action"] == "remove"
    ]
    if losses:
        raise TaskError(
            f"The update of stack {spec.name} {' and '.join(losses)}, so it was not started. "
            "Turn fail_on_replacement off to allow that."
        )
    return None


def _why(survey: Survey) -> str:
    if survey.comparison.differences:
        return f"changed: {', '.join(survey.comparison.differences)}"
    return "reading cannot rule out a change" if survey.unanswered else "CloudFormation found a change"


def _operation(spec: StackSpec, operation: str, reason: str, **params: Any) -> Call:
    # A change set's name already keeps a resend from making a second one.
    if operation != "CreateChangeSet":
        params["ClientRequestToken"] = f"{spec.token}-{operation}"
    implies = tuple(action for name, action in _IMPLIED_BY.items() if name in params)
    return Call(f"cloudformation:{operation}", spec.name, reason, params, _OPERATION_ERRORS, implies)
