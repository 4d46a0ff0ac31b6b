"""The order in which to create roles that trust each other."""

from __future__ import annotations

from contextlib import suppress

from .._aws.api import Aws
from .._errors import TaskError
from .role import RoleResource


def trusted_first(roles: list[RoleResource], aws: Aws) -> tuple[list[RoleResource], list[RoleResource]]:
    """Return all the roles, each after the new roles that it trusts, and those new roles alone in the same order.

    In a circle one role must go first. Its `created_later` is set.
    """
    trusted = _trusted_among(roles, aws)
    unborn = {role for role in set().union(*trusted.values()) if _is_unborn(role, aws)}

    order: dict[RoleResource, None] = {}
    entered = set()
    stack = roles[::-1]
    while stack:
        role = stack[-1]
        awaited = [other for other in trusted[role] if other in unborn]
        if role not in entered:
            entered.add(role)
            stack.extend(other for other in awaited if other not in entered)
        elif stack.pop() not in order:
            if role in unborn:
                role.created_later = {other.spec.name.lower() for other in awaited if other not in order}
            order[role] = None
    return list(order), [role for role in order if role in unborn]


def _trusted_among(roles: list[RoleResource], aws: Aws) -> dict[RoleResource, list[RoleResource]]:
    by_name = {role.spec.name.lower(): role for role in roles if role.spec.present}
    return {
        role: [
            by_name[name]
            for account, name in sorted(role.spec.trusted_roles())
            if name in by_name and account == aws.identity.account
        ]
        for role in roles
    }


def _is_unborn(role: RoleResource, aws: Aws) -> bool:
    # A read that fails here is made again by the role's own run, which reports it.
    with suppress(TaskError):
        role.prefetched = role.prefetched or role.fetch(aws)
    return role.prefetched is not None and role.prefetched.role is None
