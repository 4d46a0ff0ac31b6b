"""The question: a change set that is created only to read what an update would do, and is then deleted."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ..._aws.bucket_keys import question_key
from ..._engine.context import TaskAws
from ..._engine.model.plan import Awaited, Call, Done, Lagging, Outdated, Question, Sent
from ..._values.errors import AwsError, Match, TaskError
from ..._values.trees import map_keys_and_texts
from ..._values.unknown import has_unknown
from ..read.change_sets import NO_SUCH_CHANGE_SET, await_change_set, deletion, refusal_cause, refusal_error
from ..read.need_to_ask import QUESTION_PREFIX
from ..read.request import implied_actions, request
from ..read.state import StackState
from ..spec import StackSpec

ROLE_NOT_READY = Lagging("ValidationError", "is invalid or cannot be assumed")
BUSY = Outdated("ValidationError", "_IN_PROGRESS")

_ABOUT_NESTING = Match("ValidationError", "nested")


class _Attempt(NamedTuple):
    """One way to create the question."""

    role_arn: str | None
    # Whether to retry while the role cannot be assumed yet.
    waits_for_role: bool = False


def question(state: StackState, spec: StackSpec) -> Question:
    """Return the calls that create the question, each with the calls that clean up after it."""
    name = f"{QUESTION_PREFIX}-{spec.run_id}"
    attempt = _attempts(spec)[state.role_refusals]
    params = request(state, spec)
    params.pop("RoleARN", None)
    if attempt.role_arn:
        params["RoleARN"] = attempt.role_arn
    if spec.import_existing:
        params["ImportExistingResources"] = True
    uploads, source = _temporary_uploads(state, spec)
    params.update(ChangeSetName=name, IncludeNestedStacks=_includes_nested_stacks(state), **source)
    # Only an earlier attempt of our own can have taken the name.
    errors: list[Match] = [BUSY, Done("AlreadyExistsException")]
    if attempt.waits_for_role:
        errors.append(ROLE_NOT_READY)
    create = Call(
        "cloudformation:CreateChangeSet",
        name,
        "ask what would change",
        params,
        errors=tuple(errors),
        implies=implied_actions(params, state, spec),
        awaits=partial(_await_question, spec),
        undo=tuple(deletion(spec.name, old, "remove a question") for old in (name, *state.abandoned_questions)),
    )
    unasked = replace(
        state, question_failure="CloudFormation cannot be asked before the stacks that it waits for change"
    )
    return Question((*uploads, create), partial(_after_error, spec), unasked)


def _includes_nested_stacks(state: StackState) -> bool:
    """Tell whether the question has to cover nested stacks. Some valid trees cannot have change sets for those."""
    if state.wanted.children and state.outdated:
        return True
    return not all(child.same for child in state.comparison.children.values())


def _attempts(spec: StackSpec) -> list[_Attempt]:
    """List the ways to create the question, in the order in which they are tried.

    The task's service role may be new, or in check mode not there at all. Only fail_on_replacement is worth a wait.
    """
    role = spec.role_arn if spec.role_arn and not has_unknown(spec.role_arn) else None
    attempts = [_Attempt(role)] if role else []
    attempts.append(_Attempt(None))
    if spec.fail_on_replacement:
        attempts.append(_Attempt(role, waits_for_role=True))
    return attempts


def _temporary_uploads(state: StackState, spec: StackSpec) -> tuple[list[Call], dict[str, Any]]:
    """Return the uploads that the question needs, and the request's template parameter pointed at them.

    They get keys of this run's own, so that they can be deleted again without harm to another run.
    """
    source = state.source
    # Where nothing is known to differ, a new key would itself be the change.
    needed = [
        upload
        for upload in source.uploads
        if upload.key in source.params.get("TemplateURL", "") or (state.outdated and not upload.key.endswith(".zip"))
    ]
    keys = {
        upload.key: question_key(spec.run_id, number, PurePosixPath(upload.key).suffix)
        for number, upload in enumerate(needed)
    }

    def rekeyed(text: str) -> str:
        for key, temporary_key in keys.items():
            text = text.replace(key, temporary_key)
        return text

    calls = []
    for upload in needed:
        body = rekeyed(upload.body.decode()).encode() if isinstance(upload.body, bytes) else upload.body
        copy = replace(upload, key=keys[upload.key], body=body)
        calls.append(replace(copy.call(), undo=(copy.removal(),)))
    return calls, map_keys_and_texts(dict(source.params), rekeyed)


def _await_question(spec: StackSpec, aws: TaskAws, state: StackState, sent: Sent) -> Awaited:
    """Wait for the question, and put its result, or why it has none, into the state."""
    try:
        change_set = await_change_set(aws, spec.name, sent.call.params["ChangeSetName"], spec.wait.timeout)
    except TaskError as error:
        # Executing any change set deletes the others.
        if error.code != NO_SUCH_CHANGE_SET.code:
            raise
        return Awaited(_without_change_set(state, "it has gone"))
    if not change_set.refused:
        return Awaited(replace(state, question_result=change_set))
    cause = refusal_cause(aws, change_set, state.secret_flow())
    # A child can need a sibling's output, which a change set lacks and an update has.
    if state.comparison.differences and "nested" not in change_set.status_reason.lower():
        return Awaited(state, refusal_error(spec.title, cause))
    return Awaited(_without_change_set(state, cause))


def _after_error(spec: StackSpec, state: StackState, error: AwsError) -> StackState:
    """Return the state to go on with after a call of the question failed, or raise if the update would fail too."""
    about_role = ROLE_NOT_READY.matches(error) or (error.denied and "iam:PassRole" in error.reason)
    if about_role and state.role_refusals + 1 < len(_attempts(spec)):
        return replace(state, role_refusals=state.role_refusals + 1)
    if error.denied:
        what = "upload the template" if error.action.startswith("s3:") else "create change sets"
        return replace(state, question_failure=f"this caller may not {what}")
    update_would_fail = state.comparison.differences and not about_role and not _ABOUT_NESTING.matches(error)
    if error.unanswered or update_would_fail:
        raise error
    return _without_change_set(state, error.reason)


def _without_change_set(state: StackState, cause: str) -> StackState:
    return replace(state, question_failure=f"CloudFormation could make no change set ({cause})")
