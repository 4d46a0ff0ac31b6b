"""Roles and instance profiles as the earlier tasks of the run have left them."""

from __future__ import annotations

from collections.abc import Callable

from ..._engine.context import TaskAws
from ..._engine.deadline import while_lagging
from ..._engine.journal.announcements import announced
from ..._engine.model.compatibility import has_placeholder
from ..._engine.model.effect import NetEffect, sum_of
from ..._engine.reads.effects import net_effect_at
from ..._engine.reads.freshness import is_stale, read_fresh, recently_written
from ..._kinds.iam import INSTANCE_PROFILE, ROLE
from ..._policy.language.document import Document
from ..conventions import NOT_VISIBLE_YET
from ..relations import ITS_INLINE_POLICIES, ITS_POLICIES, ITS_PROFILES, ITS_ROLES, ITS_TAGS
from .read import (
    Part,
    Profile,
    Role,
    read_parts,
    read_profile,
    read_role,
)
from .view import profile_view, role_view


def current_role(aws: TaskAws, name: str, fetch: Callable[[], Role | None]) -> Role | None:
    """Return the role as the earlier tasks have left it. `fetch` asks IAM, unless one of them has left it whole."""
    net_effect = net_effect_at(aws, ROLE, ROLE.address(name))
    if net_effect.state is None:
        role = fetch()
    else:
        fields = net_effect.state["role"]
        role = Role(**fields) if fields else None
    return role and _with_links(role._replace(**net_effect.edits), net_effect)


def with_current_parts(aws: TaskAws, role: Role, parts: Part) -> Role:
    """Add those of the parts that a role from the journal lacks, as the earlier tasks have left them."""
    parts &= ~Part.ATTACHED
    if role.inline is not None:
        parts &= ~(Part.INLINE | Part.INLINE_NAMES)
    if role.profiles is not None:
        parts &= ~Part.PROFILES
    if not parts:
        return role
    return _with_links(
        role._replace(**read_parts(aws, role.name, parts)), net_effect_at(aws, ROLE, ROLE.address(role.name))
    )


def inline_left_in_span(aws: TaskAws, name: str) -> dict[str, Document]:
    """Return a role's inline policies as an earlier loop item or host of this very task has left them, if any has."""
    address = ROLE.address(name)
    applied = (one for one in announced(aws.task.journal).applied if one.address[:2] == address[:2])
    left = sum_of(one for one in applied if one.account == aws.identity.account)
    role = (left.state or {}).get("role") or {}
    inline = left.linked_values(ITS_INLINE_POLICIES, role.get("inline") or {})
    return {policy: document for policy, document in inline.items() if not has_placeholder(document)}


def current_profile(aws: TaskAws, name: str, fetch: Callable[[], Profile | None]) -> Profile | None:
    """Return the instance profile as the earlier tasks have left it. `fetch` asks IAM, if they have left it alone."""
    net_effect = net_effect_at(aws, INSTANCE_PROFILE, INSTANCE_PROFILE.address(name))
    if net_effect.state is None:
        profile = fetch()
    else:
        fields = net_effect.state["profile"]
        profile = Profile(**fields) if fields else None
    if profile is None:
        return None
    roles = net_effect.linked(ITS_ROLES, [profile.role] if profile.role else [])
    return profile._replace(role=roles[0] if roles else None)


def fresh_role(aws: TaskAws, name: str, parts: Part) -> Role | None:
    """Return IAM's role with these parts, once reads show the run's writes."""

    def is_behind(role: Role | None) -> bool:
        return is_stale(aws, ROLE, ROLE.address(name), lambda: role_view(role))

    return read_fresh(
        aws, lambda: while_lagging(aws, lambda: read_role(aws, name, parts), [NOT_VISIBLE_YET]), is_behind
    )


def fresh_profile(aws: TaskAws, name: str) -> Profile | None:
    """Return IAM's instance profile, once reads show the run's writes."""

    def is_behind(profile: Profile | None) -> bool:
        # The writes to a profile are in the history of the role whose task made them.
        roles = recently_written(aws, ROLE)
        return any(is_stale(aws, ROLE, ROLE.address(role), lambda: profile_view(name, profile)) for role in roles)

    return read_fresh(aws, lambda: read_profile(aws, name), is_behind)


def _with_links(role: Role, net_effect: NetEffect) -> Role:
    return role._replace(
        attached=tuple(net_effect.linked(ITS_POLICIES, role.attached)),
        tags=net_effect.linked_values(ITS_TAGS, role.tags),
        inline=None if role.inline is None else net_effect.linked_values(ITS_INLINE_POLICIES, role.inline),
        profiles=None if role.profiles is None else tuple(net_effect.linked(ITS_PROFILES, role.profiles)),
    )
