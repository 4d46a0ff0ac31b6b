"""Waiting until a stack's service role has the permissions that this run has given it.

CloudFormation accepts a role whose new policy has not propagated. The stack then starts, is denied and rolls back.
That cannot be retried safely, so an operation waits before it starts.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._account.conventions import is_aws_managed
from ..._account.roles.read import read_role
from ..._account.roles.view import role_view
from ..._engine.context import TaskAws
from ..._engine.journal.lines import JournalOverwrites
from ..._engine.reads.freshness import is_stale, read_fresh
from ..._kinds.iam import POLICY, ROLE
from ..._values.arns import account_of, last_segment
from ..._values.errors import TaskError
from ..read.state import StackState
from ..template.iam_names import MANAGED_POLICY_TYPE, ROLE_TYPE

_DENIAL = re.compile(r"not authorized|AccessDenied|Access Denied|UnauthorizedOperation", re.IGNORECASE)
# The kind and name under which the journal has a write to a role that only the deployment knew.
_ANY_ROLE = ("unknown role", "")
_POLICY_TYPES = (MANAGED_POLICY_TYPE, "AWS::IAM::Policy", "AWS::IAM::RolePolicy")


def wait_for_role(role_arn: str, settle_time: int, aws: TaskAws) -> None:
    """Return once `settle_time` has passed since this run last wrote to the role, or to a policy that it holds."""
    longest = settle_time + aws.task.propagation_timeout
    deadline = aws.clock.now() + longest
    # Another host may write again meanwhile.
    while (written := _last_write(aws, role_arn, aws.clock.now() - settle_time)) is not None:
        remaining = written + settle_time - aws.clock.now()
        name = last_segment(role_arn)
        if aws.clock.now() > deadline:
            raise TaskError(
                f"{aws.subject} has waited {longest} s for role {name}, which other hosts of this run keep changing. "
                "Change the role in an earlier play, or raise propagation_timeout."
            )
        aws.say(f"{aws.subject}: waiting {math.ceil(remaining)} s for IAM to spread this run's change to role {name}")
        aws.clock.sleep(max(remaining, 0) + 0.001)


def explain_denial(aws: TaskAws, role_arn: str, cause: str, started: float) -> str:
    """Explain the failure of an operation that began at `started`, if IAM's delay may be the cause."""
    if not role_arn or not _DENIAL.search(cause):
        return ""
    written = _last_write(aws, role_arn, started - aws.task.propagation_timeout)
    if written is None:
        return ""
    return (
        f" This run changed role {last_segment(role_arn)} or one of its policies {max(started - written, 0):.0f} s "
        "before the stack started, so IAM may not have spread that change yet. If the role does allow this, run "
        "again, and raise role_settle_time."
    )


def note_written_roles(aws: TaskAws, state: StackState) -> None:
    """Tell later tasks of the roles and managed policies that this stack's operations have changed."""
    if state.stack:
        account = account_of(state.stack.stack_id)
        for kind, name in sorted(set(_written_by_stack(state))):
            aws.task.journal.add_overwrites(JournalOverwrites(kind, name.lower(), account, "", aws.clock.now()))


def _last_write(aws: TaskAws, role_arn: str, since: float) -> float | None:
    """Return when this run last wrote to the role or to one of its policies, if that was after `since`."""
    account, name = account_of(role_arn), last_segment(role_arn)
    entries = [*aws.task.journal.overwrites(ROLE.name, name.lower()), *aws.task.journal.overwrites(*_ANY_ROLE)]
    times = [entry.time for entry in entries if entry.account == account and entry.time > since]
    latest = max(times, default=since)
    policies = [entry for entry in aws.task.journal.overwrites_since(latest, POLICY.name) if entry.account == account]
    if policies:
        held = _policies_of(aws, name)
        times += [entry.time for entry in policies if held is None or entry.name in held]
    return max(times, default=None)


def _policies_of(aws: TaskAws, name: str) -> set[str] | None:
    """Name the account's own policies that a role holds. None means that the caller may not know."""
    # The wait works without these reads, so they are no required permissions.
    reader = aws.with_own_permissions()
    key = ROLE.address(name)
    with reader.unless_denied():
        role = read_fresh(
            reader, lambda: read_role(reader, name), lambda role: is_stale(aws, ROLE, key, lambda: role_view(role))
        )
        if role:
            return {last_segment(arn).lower() for arn in (*role.attached, role.boundary) if not is_aws_managed(arn)}
    return None


def _written_by_stack(state: StackState) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each role and managed policy that the events show to have been touched."""
    ids = {item["LogicalResourceId"]: item.get("PhysicalResourceId", "") for item in state.deployed.resources or ()}
    bodies = state.wanted.resolved.resources if state.wanted.resolved else {}
    for event in state.events:
        name, resource_type = event["LogicalResourceId"], event["ResourceType"]
        if resource_type in (ROLE_TYPE, MANAGED_POLICY_TYPE) and ids.get(name):
            kind = ROLE if resource_type == ROLE_TYPE else POLICY
            yield kind.name, last_segment(ids[name])
        if resource_type in _POLICY_TYPES:
            yield from _roles_named_by(bodies.get(name, {}), ids)


def _roles_named_by(policy: Mapping[str, Any], physical_ids: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each role to which a policy resource attaches."""
    match policy.get("Properties"):
        case {"Roles": list(roles)}:
            references = roles
        case {"RoleName": role} | {"Roles": role}:
            references = [role]
        case _:
            references = []
    for reference in references:
        match reference:
            case str(name):
                yield ROLE.name, name
            case {"Ref": str(logical_id)} if physical_ids.get(logical_id):
                yield ROLE.name, physical_ids[logical_id]
            case _:
                yield _ANY_ROLE
