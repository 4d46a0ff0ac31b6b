"""From the permissions that tasks noted to IAM policies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ...module_utils._engine.output import NeededPermissions, ResourceRecord
from ...module_utils._values.arns import account_of


class _Target(NamedTuple):
    """What some actions are needed on."""

    arn: str
    condition_key: str
    condition_values: tuple[str, ...]


def policies_by_account(notes: Sequence[NeededPermissions], resources: Sequence[ResourceRecord]) -> dict[str, Any]:
    """Return the report's `policies` and `maintenance_policies`, for each account in which the run needs anything."""
    accounts = dict.fromkeys(note["account"] for note in notes if note["policies"])

    def policy(account: str, *keys: Literal["policies", "maintenance_policies"]) -> dict[str, Any]:
        needed = (one for note in notes if note["account"] == account for key in keys for one in note[key])
        return _policy(needed, resources)

    return {
        "policies": {account: policy(account, "policies") for account in accounts},
        "maintenance_policies": {account: policy(account, "policies", "maintenance_policies") for account in accounts},
    }


def _policy(permissions: Iterable[Sequence[Any]], resources: Sequence[ResourceRecord]) -> dict[str, Any]:
    """Resources that need the same actions share a statement."""
    needed: dict[_Target, set[str]] = {}
    for arn, key, values, actions in permissions:
        for action in actions:
            for one in _roles_in(arn, resources) if action == "iam:PassRole" else [arn]:
                needed.setdefault(_Target(one, key, tuple(values)), set()).add(action)
    everywhere = _Target("*", "", ())
    arns: dict[tuple[tuple[str, ...], str, tuple[str, ...]], list[str]] = {}
    for target in sorted(needed):
        allowed = needed[target] if target == everywhere else needed[target] - needed.get(everywhere, set())
        if allowed:
            arns.setdefault((tuple(sorted(allowed)), *target[1:]), []).append(target.arn)
    statements = [
        {"Effect": "Allow", "Action": list(allowed), "Resource": listed, **_condition(key, value)}
        for (allowed, key, value), listed in sorted(arns.items())
    ]
    return {"Version": "2012-10-17", "Statement": statements}


def _condition(key: str, values: Sequence[str]) -> dict[str, Any]:
    operator = {"kms:ResourceAliases": "ForAnyValue:StringEquals", "iam:PolicyARN": "ArnLike"}.get(key, "StringEquals")
    if not key:
        return {}
    return {"Condition": {operator: {key: values[0] if len(values) == 1 else list(values)}}}


def _roles_in(arn: str, resources: Iterable[ResourceRecord]) -> Iterator[str]:
    """Yield the roles that iam:PassRole is about. An instance profile stands for the role that the run puts in it."""
    prefix, is_profile, name = arn.partition(":instance-profile/")
    if not is_profile:
        yield arn
        return
    for record in resources:
        after = record.get("after") or {}
        if record.get("account") == account_of(arn) and after.get(f"instance profile {name.lower()}"):
            yield f"{prefix}:role{after['settings']['path']}{record['given_name']}"
