"""Reading a change set, and asking CloudFormation what would change through one that is removed again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._aws.api import Aws
from .._aws.connection import Reply
from .._aws.tags import Tags, from_aws
from .._clock import Backoff
from .._converge.plan import Call, Done, Lagging
from .._converge.retry import send, while_lagging
from .._errors import AwsError, Match, TaskError
from .state import LONGEST_POLL, parameter_values
from .template.model import NESTED_STACK, Template

Change = dict[str, Any]

NO_SUCH_CHANGE_SET = Match("ChangeSetNotFound")
ROLE_NOT_READY = Lagging("ValidationError", "is invalid or cannot be assumed")

# One fixed name lets a run remove what a killed run left behind.
_QUESTION = "steady-aws-question"
_TURN_PATIENCE = 60
_NO_CHANGES = ("didn't contain changes", "No updates are to be performed")


@dataclass(frozen=True)
class ChangeSet:
    arn: str
    status: str
    status_reason: str
    execution_status: str
    description: str
    has_failure_mode: bool
    changes: tuple[Change, ...]
    # CloudFormation lists every nested stack, changed or not. This is set when it listed nothing else.
    only_idle_children: bool
    child_failure: str
    parameters: Mapping[str, str]
    tags: Tags

    @property
    def empty(self) -> bool:
        """Judged by status: a change to the outputs alone lists no resources."""
        return self.status == "FAILED" and any(text in self.status_reason for text in _NO_CHANGES)

    def require_success(self, subject: str) -> None:
        if self.status == "FAILED" and not self.empty:
            reason = self.child_failure or self.status_reason
            raise TaskError(f"CloudFormation refused the change set for {subject}: {reason.rstrip('.')}.")


def ask(aws: Aws, request: Mapping[str, Any], timeout: int) -> ChangeSet | None:
    """Return what an update with `request` would do, or None if this caller may not create change sets."""
    stack = request["StackName"]
    params = {**request, "ChangeSetName": _QUESTION, "IncludeNestedStacks": True}
    created = None
    with aws.unless_denied():
        created = _create_in_turn(aws, Call("cloudformation:CreateChangeSet", stack, "ask", params, (ROLE_NOT_READY,)))
    if created is None:
        return None
    try:
        return await_change_set(aws, stack, created["Id"], timeout)
    finally:
        discard(aws, stack, created["Id"])


def _create_in_turn(aws: Aws, create: Call) -> Reply:
    """If the name is taken, give another run time to finish with it before taking it for abandoned."""
    backoff = Backoff(aws.clock, _TURN_PATIENCE)
    while True:
        try:
            return send(aws, create)
        except AwsError as error:
            if error.code != "AlreadyExistsException":
                raise
            if error.may_have_applied or not backoff.pause():
                break
    discard(aws, create.target, _QUESTION)
    return send(aws, create)


def deletion(stack: str, name: str, reason: str) -> Call:
    errors = (Done(NO_SUCH_CHANGE_SET.code), Lagging("InvalidChangeSetStatus"))
    return Call("cloudformation:DeleteChangeSet", name, reason, {"StackName": stack, "ChangeSetName": name}, errors)


def discard(aws: Aws, stack: str, name: str) -> None:
    try:
        send(aws, deletion(stack, name, "clean up"))
    except AwsError as error:
        if not NO_SUCH_CHANGE_SET.matches(error):
            raise


def await_change_set(aws: Aws, stack: str, name: str, timeout: int) -> ChangeSet:
    return while_lagging(aws, lambda: _read_finished(aws, stack, name, timeout), [Lagging(NO_SUCH_CHANGE_SET.code)])


def find_change_set(aws: Aws, stack: str, name: str, timeout: int) -> ChangeSet | None:
    try:
        return _read_finished(aws, stack, name, timeout)
    except AwsError as error:
        if NO_SUCH_CHANGE_SET.matches(error):
            return None
        raise


def _read_finished(aws: Aws, stack: str, name: str, timeout: int) -> ChangeSet:
    backoff = Backoff(aws.clock, timeout, LONGEST_POLL)
    while True:
        change_set = _read(aws, "", StackName=stack, ChangeSetName=name)
        if change_set.status not in ("CREATE_PENDING", "CREATE_IN_PROGRESS"):
            return change_set
        if not backoff.pause():
            raise TaskError(f"The change set for {aws.subject} is not ready after {timeout} s. Raise wait_timeout.")


def _read(aws: Aws, prefix: str, **params: str) -> ChangeSet:
    pages = list(aws.pages("cloudformation:DescribeChangeSet", **params))
    listed = [entry["ResourceChange"] for page in pages for entry in page.get("Changes", ())]
    children = {
        entry["LogicalResourceId"]: _read(
            aws, f"{prefix}{entry['LogicalResourceId']}/", ChangeSetName=entry["ChangeSetId"]
        )
        for entry in listed
        if entry["ResourceType"] == NESTED_STACK and entry.get("ChangeSetId")
    }
    changes = [
        change for entry in listed for change in _expand(prefix, entry, children.get(entry["LogicalResourceId"]))
    ]
    failures = [
        child.child_failure or f"{prefix}{name}: {child.status_reason}"
        for name, child in children.items()
        if child.status == "FAILED" and not child.empty
    ]
    reason = pages[0].get("StatusReason", "")
    return ChangeSet(
        arn=pages[0]["ChangeSetId"],
        status=pages[0]["Status"],
        status_reason=reason,
        execution_status=pages[0]["ExecutionStatus"],
        description=pages[0].get("Description", ""),
        has_failure_mode=bool(pages[0].get("OnStackFailure")),
        changes=tuple(changes),
        only_idle_children=bool(listed) and not changes,
        child_failure=next(iter(failures), reason if reason.startswith("Nested change set") else ""),
        parameters=parameter_values(pages[0]),
        tags=from_aws(pages[0].get("Tags")),
    )


def _expand(prefix: str, entry: Reply, child: ChangeSet | None) -> list[Change]:
    """Return the entry and those of its nested stack, or nothing for a nested stack in which nothing changes."""
    details = entry.get("Details", ())
    # A Dynamic detail depends on a value that is known only while the update runs.
    deferred = bool(details) and all(detail.get("Evaluation") == "Dynamic" for detail in details)
    targets = [detail.get("Target", {}) for detail in details]
    change = _change(
        prefix + entry["LogicalResourceId"],
        entry["ResourceType"],
        action=entry["Action"].lower(),
        physical_resource_id=entry.get("PhysicalResourceId", ""),
        replacement=entry.get("Replacement") in ("True", "Conditional"),
        properties=sorted({target.get("Name") or target.get("Attribute", "") for target in targets} - {""}),
        certain=not deferred and entry["Action"] != "Dynamic" and entry.get("Replacement") != "Conditional",
    )
    if child is None:
        return [change]
    automatic = entry["Action"] == "Modify" and all(detail.get("ChangeSource") == "Automatic" for detail in details)
    if automatic and child.empty:
        return []
    return [{**change, "certain": change["certain"] or any(item["certain"] for item in child.changes)}, *child.changes]


def additions(template: Template) -> tuple[Change, ...]:
    """Preview a new stack from its template, because a change set would create the stack's shell."""
    return tuple(
        _change(name, str(body.get("Type")), certain="Condition" not in body and "Transform" not in template.tree)
        for name, body in template.entries("Resources").items()
    )


def _change(logical_id: str, resource_type: str, **known: Any) -> Change:
    return {
        "action": "add",
        "logical_resource_id": logical_id,
        "physical_resource_id": "",
        "resource_type": resource_type,
        "replacement": False,
        "properties": [],
        **known,
    }
