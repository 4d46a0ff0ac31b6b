"""The writes that take a role from what it is to what the task wants."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ..._aws.shapes import given, last_segment
from ..._converge.plan import Blocker, Call, Key, Plan
from ..._errors import TaskError
from ..._policy.statements import has_deny, principals, quota_size, trusted_roles
from ...policy import equivalent
from ..rules import UNKNOWN_NAME_PATIENCE, is_aws_managed, require_deletable_at, require_unchanged, retag
from . import calls
from .read import NOTHING, TRUST_NOBODY, Profile, Role
from .spec import RoleSpec

_INLINE_QUOTA = 10240
_ALLOWED_WHEN_SERVICE_LINKED = ("iam:TagRole", "iam:UntagRole", "iam:UpdateRole")


class RoleState(NamedTuple):
    role: Role | None
    # Those of the task's instance profiles that exist, by the task's name for them.
    profiles: Mapping[str, Profile] = NOTHING
    # The task's managed policies and boundary as ARNs, and the references that IAM does not know.
    policy_arns: tuple[str, ...] = ()
    boundary_arn: str | None = None
    unknown_policies: tuple[str, ...] = ()
    # Set only where that quota forces a removal before an addition.
    attachment_quota: int | None = None
    # The task's roles that this one is to trust, and whether it has to be created before one of those.
    trusted: tuple[str, ...] = ()
    precedes_trusted: bool = False


def plan_role(state: RoleState, spec: RoleSpec) -> Plan[RoleState]:
    if not spec.present:
        kept = {name: profile for name, profile in state.profiles.items() if profile.holds_other_than(spec.name)}
        emptied = {name: profile._replace(role=None) for name, profile in state.profiles.items() if name not in kept}
        trusted = [Key("role", name) for _account, name in trusted_roles(state.role.trust if state.role else {})]
        return Plan(
            RoleState(None, kept),
            tuple(_delete(state, spec)),
            later_reads=_later_reads(spec),
            passes_through=(RoleState(state.role, emptied),),
            uses=(*_uses(state.role), *trusted),
        )
    role = state.role or blank_role(spec)
    wanted = wanted_role(role, state, spec)
    planned = _create(wanted, state, spec) if spec.trust and not state.role else _update(role, wanted, state, spec)
    empty = {name: state.profiles.get(name, Profile(name, role.path, "", None)) for name in spec.profiles}
    return Plan(
        RoleState(wanted, {name: profile._replace(role=role.name) for name, profile in empty.items()}),
        tuple(planned),
        _blocker(state, spec),
        later_reads=_later_reads(spec),
        passes_through=(RoleState(wanted, empty),) if empty else (),
        uses=(*_uses(role), *_uses(wanted)) if planned else (),
    )


def blank_role(spec: RoleSpec) -> Role:
    return Role(spec.name, spec.path or "/", TRUST_NOBODY, inline={}, profiles=())


def wanted_role(role: Role, state: RoleState, spec: RoleSpec) -> Role:
    """Lay the task over the role."""
    keep_attached = spec.managed_policies is None or not spec.purge_policies
    role = role._replace(
        **given(
            description=spec.description,
            max_session_duration=spec.max_session_duration,
            trust=spec.trust,
            boundary=state.boundary_arn,
        ),
        tags=spec.tags.applied_to(role.tags),
        attached=tuple(sorted({*state.policy_arns, *(role.attached if keep_attached else ())})),
    )
    if spec.inline_policies is not None:
        # IAM may ignore the case of an inline policy's name. Deleting the old spelling would then delete the new.
        spelling = {name.lower(): name for name in role.inline or ()}
        listed = {spelling.get(name.lower(), name): policy for name, policy in spec.inline_policies.items()}
        inline = {**({} if spec.purge_inline_policies else role.inline or {}), **listed}
        role = role._replace(inline={name: policy for name, policy in inline.items() if policy is not None})
    if role.profiles is not None:
        # The profile with the role's own name is create_instance_profile's, and is never purged.
        staying = [name for name in role.profiles if not spec.purge_profiles or name.lower() == role.name.lower()]
        names = {name.lower(): name for name in (*spec.profiles, *role.profiles)}
        role = role._replace(profiles=tuple(sorted({names[name.lower()] for name in (*spec.profiles, *staying)})))
    return role


def _blocker(state: RoleState, spec: RoleSpec) -> Blocker | None:
    if not state.role and not spec.trust:
        message = f"Role {spec.name} does not exist, and creating it needs assume_role_policy_document."
        return Blocker(message, UNKNOWN_NAME_PATIENCE, "a role is missing")
    if missing := " or ".join(state.unknown_policies):
        message = (
            f"IAM has no managed policy {missing}, so role {spec.name} was left alone. "
            "Check the spelling; a policy that was created moments ago is best given by its ARN."
        )
        return Blocker(message, UNKNOWN_NAME_PATIENCE, missing)
    return None


def _create(wanted: Role, state: RoleState, spec: RoleSpec) -> list[Call]:
    if wanted.service_linked:
        raise TaskError(f"The path {wanted.path} is for service-linked roles, which only their service creates.")
    trust = TRUST_NOBODY if state.precedes_trusted else wanted.trust
    created = wanted._replace(attached=(), inline={}, profiles=(), trust=trust)
    create = replace(calls.create(created, spec), needs=() if state.precedes_trusted else _trusted(state))
    return [create, *_reconcile(created, wanted, state, spec)]


def _update(role: Role, wanted: Role, state: RoleState, spec: RoleSpec) -> list[Call]:
    require_unchanged(f"role {role.name}", "path", role.path, spec.path)
    planned = list(_reconcile(role, wanted, state, spec))
    if role.service_linked:
        forbidden = [call.reason for call in planned if call.action not in _ALLOWED_WHEN_SERVICE_LINKED]
        if wanted.max_session_duration != role.max_session_duration:
            forbidden.append("set max_session_duration")
        if forbidden:
            raise TaskError(
                f"Role {role.name} is service-linked, so IAM lets only its description and tags change. "
                f"The task also asks to: {'; '.join(forbidden)}."
            )
    return planned


def _delete(state: RoleState, spec: RoleSpec) -> Iterator[Call]:
    role = state.role
    if role:
        require_deletable_at(f"role {role.name}", role.path, spec.path)
        if role.service_linked:
            raise TaskError(
                f"Role {role.name} is service-linked, and only its service can release it. "
                f"Run: aws iam delete-service-linked-role --role-name {role.name}"
            )
        yield from (calls.leave_profile(role, name) for name in role.profiles or ())
    for profile in state.profiles.values():
        if not profile.holds_other_than(spec.name):
            require_deletable_at(f"instance profile {profile.name}", profile.path, None if role else spec.path)
            yield calls.delete_profile(profile.name)
    if role:
        yield from (calls.detach(role, arn) for arn in role.attached)
        yield from (calls.delete_inline(role, name) for name in role.inline or ())
        yield calls.delete(role)


def _reconcile(role: Role, wanted: Role, state: RoleState, spec: RoleSpec) -> Iterator[Call]:
    """The boundary comes first and removals last, so that a failed run locks nobody out."""
    attach, detach = _managed_policies(role, wanted, state.attachment_quota)
    put, delete = _inline_policies(role, wanted)
    tag, untag = retag("Role", functools.partial(calls.on_role, role), role.tags, spec.tags)

    if wanted.boundary and wanted.boundary != role.boundary:
        yield calls.set_boundary(wanted)
    if not equivalent(role.trust, wanted.trust):
        yield replace(calls.set_trust(wanted), needs=_trusted(state))
    if changed := [
        key for key in ("description", "max_session_duration") if getattr(role, key) != getattr(wanted, key)
    ]:
        yield calls.update_settings(wanted, changed)
    # An inline Deny is often there to rein in a managed policy, so it must not come after that.
    denies = any(has_deny(call.writes.document) for call in put if call.writes)
    yield from (tag + put + attach) if denies else (tag + attach + put)
    yield from _join_profiles(role, state, spec)
    yield from (calls.leave_profile(role, name) for name in role.profiles or () if name not in (wanted.profiles or ()))
    yield from detach + delete + untag
    if role.boundary and not wanted.boundary:
        yield calls.remove_boundary(role)


def _managed_policies(role: Role, wanted: Role, quota: int | None) -> tuple[list[Call], list[Call]]:
    """Return the additions and the removals. A full role gives up one policy at a time, just before each addition."""
    surplus = [arn for arn in role.attached if arn not in wanted.attached]
    additions = []
    for count, arn in enumerate((arn for arn in wanted.attached if arn not in role.attached), len(role.attached)):
        if quota is not None and count >= quota:
            old = surplus.pop(0)
            additions.append(replace(calls.detach(role, old), undo=(calls.attach(role, old),)))
        additions.append(calls.attach(role, arn))
    return additions, [calls.detach(role, arn) for arn in surplus]


def _inline_policies(role: Role, wanted: Role) -> tuple[list[Call], list[Call]]:
    """Return the additions and the removals. A policy goes early only when the next one would not fit."""
    held, listed = role.inline or {}, wanted.inline or {}
    surplus = [name for name in held if name not in listed]
    differing = [name for name in listed if name not in held or not equivalent(held[name], listed[name])]
    sizes = {name: quota_size(policy) for name, policy in held.items()} if differing else {}
    growth = {name: quota_size(listed[name]) - sizes.get(name, 0) for name in differing}
    used = sum(sizes.values())
    if differing and (final := used + sum(growth.values()) - sum(sizes[name] for name in surplus)) > _INLINE_QUOTA:
        raise TaskError(
            f"The inline policies of role {role.name} would total {final} characters, and IAM allows {_INLINE_QUOTA}. "
            "Move some into a managed policy."
        )
    additions = []
    for name in sorted(growth, key=lambda name: growth[name] > 0):
        used += growth[name]
        while used > _INLINE_QUOTA and surplus:
            old = surplus.pop(0)
            used -= sizes[old]
            additions.append(replace(calls.delete_inline(role, old), undo=(calls.put_inline(role, old, held[old]),)))
        additions.append(calls.put_inline(role, name, listed[name]))
    return additions, [calls.delete_inline(role, name) for name in surplus]


def _join_profiles(role: Role, state: RoleState, spec: RoleSpec) -> Iterator[Call]:
    for name in spec.profiles:
        profile = state.profiles.get(name)
        if profile is None:
            yield calls.create_profile(name, role.path)
        elif profile.holds_other_than(spec.name):
            raise TaskError(
                f"Instance profile {profile.name} holds role {profile.role}, and is not taken over. "
                "Remove that role from it, or do not ask for that profile."
            )
        if profile is None or profile.role is None:
            yield calls.join_profile(role, name)


def _trusted(state: RoleState) -> tuple[Key, ...]:
    return tuple(Key("role", name) for name in state.trusted)


def _uses(role: Role | None) -> Iterator[Key]:
    if role:
        arns = (arn for arn in (*role.attached, role.boundary) if arn and not is_aws_managed(arn))
        yield from (Key("policy", last_segment(arn).lower()) for arn in arns)
        yield from (
            Key("provider", arn.partition(":oidc-provider/")[2].lower()) for arn in principals(role.trust, "Federated")
        )


def _later_reads(spec: RoleSpec) -> tuple[str, ...]:
    needed = {
        "iam:GetRole": True,
        "iam:ListAttachedRolePolicies": True,
        "iam:ListRolePolicies": not spec.present or spec.inline_policies is not None,
        "iam:GetRolePolicy": spec.present and spec.inline_policies is not None,
        "iam:ListInstanceProfilesForRole": not spec.present or spec.purge_profiles,
        "iam:GetInstanceProfile": spec.profiles,
    }
    return tuple(action for action, is_needed in needed.items() if is_needed)
