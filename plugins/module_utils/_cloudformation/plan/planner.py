"""The writes that take a stack from what it is to what the task wants."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._aws.shapes import given
from ..._engine.model.plan import Blocker, Call, Explained, Plan, Unneeded
from ..._engine.model.resource_change import ResourceChange
from ..._policy.language.document import serialize
from ..._values.errors import Match, TaskError
from ..._values.unknown import UNKNOWN
from ..read.change_sets import ChangeSet, deletion
from ..read.need_to_ask import needs_question
from ..read.request import change_set_name, request
from ..read.stack import Stack
from ..read.state import StackState
from ..spec import StackSpec
from ..watch.protection import protection
from .calls import deployment_reason, operation, set_policy, set_protection
from .predict import predict, references_without_version
from .proposals import can_reuse_change_set, execute, plan_execution, propose
from .question import question
from .resource_changes import change_set_hint, changes_for_review, resource_changes, unchecked

_NO_UPDATES = Unneeded("ValidationError", "No updates are to be performed")

# For how many seconds the listings of exports and imports may lag behind an operation that has just ended.
_EXPORT_PATIENCE = 10


def plan_stack(state: StackState, spec: StackSpec) -> Plan[StackState]:
    """Plan the calls for a stack. If the plan is a question, the engine asks it, and has the stack planned again."""
    if not spec.present:
        return _plan_delete(state, spec)
    if needs_question(state, spec):
        return Plan(state, question=question(state, spec))

    if spec.execute_change_set:
        calls, blocker = plan_execution(state, spec)
    else:
        calls = tuple(_update(state, state.live, spec) if state.live else _create(state, spec))
        blocker = _blocker(state, spec)
    blocker = blocker or _export_blocker(state) or _replacement_blocker(state, spec)
    after = _predicted_state(state, spec)
    is_undecided = calls and not state.question_result and not state.comparison.differences
    return Plan(
        after,
        calls,
        blocker,
        passes_through=_states_during_create(state, after, spec) if state.new and not blocker else (),
        resource_changes=_listed_changes(state, spec),
        forbids_losses=spec.fail_on_replacement and blocker is None,
        unchecked=_listed_gaps(state, spec),
        undetermined=tuple(state.undetermined) if is_undecided else (),
    )


def _plan_delete(state: StackState, spec: StackSpec) -> Plan[StackState]:
    return Plan(
        StackState(changes=state.changes),
        tuple(_delete(state, state.stack, spec)) if state.stack else (),
        _export_blocker(state),
        passes_through=(_with_safeguards(state, spec, protected=False),),
        resource_changes=_listed_changes(state, spec),
        unchecked=_listed_gaps(state, spec),
    )


def _listed_changes(state: StackState, spec: StackSpec) -> tuple[ResourceChange, ...]:
    return tuple(changes_for_review(state, spec)) if spec.needs_analysis else ()


def _listed_gaps(state: StackState, spec: StackSpec) -> tuple[str, ...]:
    return tuple(unchecked(state, spec)) if spec.needs_analysis else ()


def _states_during_create(before: StackState, after: StackState, spec: StackSpec) -> tuple[StackState, ...]:
    """Return the states that a new stack can be in on its way.

    A failed first create is unprotected and deleted, and a stack from a change set is protected only afterwards.
    """
    unprotected = _with_safeguards(after, spec, protected=False)
    failed = StackState(
        unprotected.stack and replace(unprotected.stack, status="ROLLBACK_COMPLETE"), wanted=after.wanted
    )
    return _with_safeguards(before, spec, protected=False), failed, StackState(), unprotected


def _predicted_state(state: StackState, spec: StackSpec) -> StackState:
    """Return the state that the plan leads to."""
    safeguarded = _with_safeguards(state, spec, protected=spec.protected)
    if not state.outdated:
        return safeguarded
    predicted = predict(safeguarded, spec)
    if not spec.create_change_set:
        return replace(safeguarded, stack=predicted.stack, deployed=predicted)
    change_set = state.change_set if can_reuse_change_set(state, spec) else ChangeSet(UNKNOWN, UNKNOWN)
    return replace(
        safeguarded,
        stack=safeguarded.live or Stack(UNKNOWN, "REVIEW_IN_PROGRESS"),
        change_set=change_set,
        proposed=predicted,
    )


def _with_safeguards(state: StackState, spec: StackSpec, protected: bool | None) -> StackState:
    """Return the state with the task's stack policy and this termination protection. None leaves that as it is."""
    stack = state.stack
    if stack and protected is not None:
        stack = replace(stack, protected=protected)
    deployed = replace(state.deployed, stack=stack) if state.live else state.deployed
    return replace(state, stack=stack, deployed=deployed, policy=spec.policy or state.policy)


def _blocker(state: StackState, spec: StackSpec) -> Blocker | None:
    """Return what keeps the plan from being applied, if anything."""
    if state.source.missing:
        return Blocker(f"S3 has no object at template_url, {spec.template_url}.", patience=0)
    return None


def _export_blocker(state: StackState) -> Blocker | None:
    """Stop what CloudFormation would fail over an export."""
    if not state.export_conflicts:
        return None
    return Blocker(" ".join(state.export_conflicts), patience=_EXPORT_PATIENCE, fails_check=True)


def _replacement_blocker(state: StackState, spec: StackSpec) -> Blocker | None:
    """Stop fail_on_replacement's update where only a change set could tell, and there is none.

    A check then only warns, since the real run may be allowed to make one. What reading does show, the gate refuses.
    """
    if not spec.fail_on_replacement:
        return None
    losses = [change for change in resource_changes(state, spec) or () if change.is_loss]
    if losses and (state.question_result or any(loss.is_evident_loss for loss in losses)):
        return None
    reasons = [*(f"it {loss.as_loss()}" for loss in losses), *unchecked(state, spec)]
    if not reasons:
        return None
    message = f"fail_on_replacement stops the update of {spec.title}: {'; '.join(reasons)}.{change_set_hint(state)}"
    return Blocker(message, patience=0, awaits_question=True)


def _create(state: StackState, spec: StackSpec) -> Iterator[Call]:
    """Yield the calls that create the stack, after deleting what a failed first create has left."""
    stack = state.stack
    yield from (upload.call() for upload in state.source.uploads)
    if stack and stack.status == "ROLLBACK_COMPLETE":
        deleting = _delete_stack(
            state, stack, spec, "its first create failed", may_unprotect=spec.protected is not None
        )
        # It holds no resource any more, so a review of the create has all that this does.
        yield from (replace(call, outcome_says_all=True) for call in deleting)
        stack = None
    if stack is None and not spec.create_change_set and not spec.import_existing:
        options = given(
            EnableTerminationProtection=spec.protected,
            StackPolicyBody=spec.policy and serialize(spec.policy),
            TimeoutInMinutes=spec.create_timeout,
            OnFailure=spec.on_create_failure,
            DisableRollback=spec.disable_rollback or None,
        )
        yield operation(state, spec, "CreateStack", deployment_reason(state), **request(state, spec), **options)
        return
    # Only a change set can import, or create a stack that awaits review.
    yield from propose(state, spec, **given(ChangeSetType="CREATE", OnStackFailure=spec.on_create_failure))
    if not spec.create_change_set:
        yield execute(state, spec, change_set_name(state, spec), has_failure_mode=bool(spec.on_create_failure))
        yield from set_policy(state, spec)
    yield from set_protection(stack, spec)


def _update(state: StackState, stack: Stack, spec: StackSpec) -> Iterator[Call]:
    """Yield the calls that update a live stack.

    Termination protection and the stack policy come first, so that they govern this very update.
    """
    if stack.status == "UPDATE_ROLLBACK_FAILED":
        options = given(StackName=spec.name, RoleARN=spec.role_arn or None, ResourcesToSkip=spec.resources_to_skip)
        yield operation(state, spec, "ContinueUpdateRollback", "its last rollback failed", **options)
    yield from set_protection(stack, spec)
    yield from set_policy(state, spec)
    if not state.outdated:
        if state.change_set and state.change_set.execution_status == "AVAILABLE":
            yield deletion(spec.name, change_set_name(state, spec), "the task no longer asks for its changes")
        return
    yield from (upload.call() for upload in state.source.uploads)
    if spec.create_change_set or (spec.import_existing and state.adds_resources):
        yield from propose(state, spec)
        if not spec.create_change_set:
            yield execute(state, spec, change_set_name(state, spec), has_failure_mode=False)
        return
    options = given(
        DisableRollback=spec.disable_rollback or None,
        StackPolicyDuringUpdateBody=spec.policy_during_update and serialize(spec.policy_during_update),
    )
    update = operation(state, spec, "UpdateStack", deployment_reason(state), **request(state, spec), **options)
    yield replace(update, errors=(*update.errors, *_meaning_of_no_updates(state, stack, spec)))


def _meaning_of_no_updates(state: StackState, stack: Stack, spec: StackSpec) -> tuple[Match, ...]:
    """Return how to treat UpdateStack's error "No updates are to be performed", which is usually harmless."""
    if unpinned := references_without_version(state, spec):
        advice = f"So the stack may keep the old value of {' and '.join(unpinned)}. Put the version in the reference."
        return (Explained(_NO_UPDATES.code, _NO_UPDATES.pattern, advice),)
    # A failed stack is not converged, whatever CloudFormation says of its template.
    return () if stack.left_unfinished else (_NO_UPDATES,)


def _delete(state: StackState, stack: Stack, spec: StackSpec) -> Iterator[Call]:
    """Yield the calls for state: absent."""
    if spec.retain_resources and stack.status != "DELETE_FAILED":
        raise TaskError(
            f"Stack {spec.name} is {stack.status}. CloudFormation honours retain_resources only after a failed delete, "
            "so these would be deleted. Give them DeletionPolicy: Retain, or leave retain_resources out."
        )
    options = given(RetainResources=spec.retain_resources)
    yield from _delete_stack(
        state, stack, spec, "the stack is to be absent", may_unprotect=spec.protected is False, **options
    )


def _delete_stack(
    state: StackState, stack: Stack, spec: StackSpec, reason: str, may_unprotect: bool, **options: Any
) -> Iterator[Call]:
    """Yield the calls that delete the stack. Termination protection is turned off first, if `may_unprotect`."""
    if stack.protected:
        if not may_unprotect:
            raise TaskError(
                f"Stack {spec.name} has to be deleted, because {reason}, but it has termination protection. "
                "Set termination_protection: false to delete it."
            )
        undo = (protection(spec, on=True),)
        yield replace(protection(spec, on=False), undo=undo)
    role = given(RoleARN=spec.role_arn or None)
    yield operation(state, spec, "DeleteStack", reason, StackName=stack.stack_id, **role, **options)
