"""The writes that take a role from what it is to what the task wants."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from .._aws.shapes import given, last_segment
from .._aws.tags import to_aws
from .._converge.plan import Call, Explained, Lagging, Outdated
from .._errors import Match, TaskError
from ..policy import Document, equivalent, serialize
from .common import ALREADY_GONE, CREATED_MEANWHILE, NOT_VISIBLE_YET, STILL_IN_USE, quota_size, require_unchanged, retag
from .policy_names import is_aws_managed
from .role_spec import INLINE_QUOTA, RoleSpec
from .role_state import Profile, Role

_UNKNOWN_PRINCIPAL = Lagging("MalformedPolicyDocument", "Invalid principal in policy")
_NO_SUCH_POLICY = "does not exist or is not attachable"
_ALLOWED_WHEN_SERVICE_LINKED = ("iam:TagRole", "iam:UntagRole", "iam:UpdateRole")

# IAM refuses a principal that does not exist yet, so a role that names one starts out trusting nobody.
_TRUST_NOBODY = {
    "Version": "2012-10-17",
    "Statement": [{"Effect": "Deny", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}],
}


@dataclass(frozen=True)
class RoleState:
    role: Role | None
    profile: Profile | None = None
    # The task's managed policies and boundary as ARNs, and the references that IAM does not know.
    policy_arns: tuple[str, ...] = ()
    boundary_arn: str | None = None
    unknown_policies: tuple[str, ...] = ()
    # Set only where that quota forces a removal before an addition.
    attachment_quota: int | None = None
    trusts_unborn_role: bool = False


def wanted_role(role: Role, state: RoleState, spec: RoleSpec) -> Role:
    """Lay the task over the role."""
    keep_attached = spec.managed_policies is None or not spec.purge_policies
    keep_inline = spec.inline_policies is None or not spec.purge_inline_policies
    # IAM may ignore the case of an inline policy's name. Deleting the old spelling would then delete the new.
    spelling = {name.lower(): name for name in role.inline}
    inline = {spelling.get(name.lower(), name): policy for name, policy in (spec.inline_policies or {}).items()}
    return replace(
        role,
        **given(
            description=spec.description,
            max_session_duration=spec.max_session_duration,
            trust=spec.trust,
            boundary=state.boundary_arn,
        ),
        tags=spec.tags.applied_to(role.tags),
        attached=tuple(sorted({*state.policy_arns, *(role.attached if keep_attached else ())})),
        inline={**(role.inline if keep_inline else {}), **inline},
    )


def blank_role(spec: RoleSpec) -> Role:
    return Role(spec.name, spec.path or "/", arn="", role_id="", create_date="", trust=_TRUST_NOBODY)


def plan_create(state: RoleState, spec: RoleSpec) -> Iterator[Call]:
    wanted = wanted_role(blank_role(spec), state, spec)
    if wanted.service_linked:
        raise TaskError(f"The path {wanted.path} is for service-linked roles, which only their service creates.")
    created = replace(wanted, attached=(), inline={}, trust=_TRUST_NOBODY if state.trusts_unborn_role else wanted.trust)
    create = _call(
        created,
        "CreateRole",
        "the role does not exist",
        CREATED_MEANWHILE,
        _UNKNOWN_PRINCIPAL,
        _missing_policy(created.boundary),
        AssumeRolePolicyDocument=serialize(created.trust),
        **given(
            Path=spec.path,
            Description=spec.description or None,
            MaxSessionDuration=spec.max_session_duration,
            PermissionsBoundary=created.boundary or None,
            Tags=to_aws(created.tags) or None,
        ),
    )
    yield replace(create, implies=("iam:TagRole",) if created.tags else ())
    yield from _reconcile(created, state, spec)


def plan_update(role: Role, state: RoleState, spec: RoleSpec) -> list[Call]:
    require_unchanged(f"role {role.name}", "path", role.path, spec.path)
    calls = list(_reconcile(role, state, spec))
    if role.service_linked:
        forbidden = [call.reason for call in calls if call.action not in _ALLOWED_WHEN_SERVICE_LINKED]
        if spec.max_session_duration not in (None, role.max_session_duration):
            forbidden.append("set max_session_duration")
        if forbidden:
            raise TaskError(
                f"Role {role.name} is service-linked, so IAM lets only its description and tags change. "
                f"The task also asks to: {'; '.join(forbidden)}."
            )
    return calls


def plan_delete(state: RoleState, spec: RoleSpec) -> Iterator[Call]:
    role, profile = state.role, state.profile
    if role:
        if role.service_linked:
            raise TaskError(
                f"Role {role.name} is service-linked, and only its service can release it. "
                f"Run: aws iam delete-service-linked-role --role-name {role.name}"
            )
        for name in role.profiles:
            reason = f"leave instance profile {name}"
            yield _call(role, "RemoveRoleFromInstanceProfile", reason, ALREADY_GONE, InstanceProfileName=name)
    if profile and not profile.holds_other_than(spec.name):
        yield _profile_call(profile.name, "DeleteInstanceProfile", "delete the profile", ALREADY_GONE, STILL_IN_USE)
    if role:
        yield from (_detach(role, arn) for arn in role.attached)
        yield from (_delete_inline(role, name) for name in role.inline)
        yield _call(role, "DeleteRole", "the role is to be absent", ALREADY_GONE, STILL_IN_USE)


def _reconcile(role: Role, state: RoleState, spec: RoleSpec) -> Iterator[Call]:
    """The boundary comes first and removals last, so a failed run neither escapes nor locks out."""
    wanted = wanted_role(role, state, spec)
    attach, detach = _managed_policies(role, wanted, state.attachment_quota)
    put, delete = _inline_policies(role, wanted)
    tag, untag = retag("Role", functools.partial(_call, role), role.tags, spec.tags)

    yield from _set_boundary(role, wanted)
    yield from _update_trust(role, wanted)
    yield from _update_settings(role, wanted)
    yield from tag + attach + put
    yield from _join_profile(role, state.profile, spec)
    yield from detach + delete + untag
    yield from _remove_boundary(role, wanted)


def _set_boundary(role: Role, wanted: Role) -> Iterator[Call]:
    if wanted.boundary and wanted.boundary != role.boundary:
        reason = f"set boundary {last_segment(wanted.boundary)}"
        errors = (_missing_policy(wanted.boundary), NOT_VISIBLE_YET)
        yield _call(role, "PutRolePermissionsBoundary", reason, *errors, PermissionsBoundary=wanted.boundary)


def _remove_boundary(role: Role, wanted: Role) -> Iterator[Call]:
    if role.boundary and not wanted.boundary:
        reason = f"remove boundary {last_segment(role.boundary)}"
        yield _call(role, "DeleteRolePermissionsBoundary", reason, ALREADY_GONE)


def _update_trust(role: Role, wanted: Role) -> Iterator[Call]:
    if not equivalent(role.trust, wanted.trust):
        errors = (_UNKNOWN_PRINCIPAL, NOT_VISIBLE_YET)
        document = serialize(wanted.trust)
        yield _call(role, "UpdateAssumeRolePolicy", "set the trust policy", *errors, PolicyDocument=document)


def _update_settings(role: Role, wanted: Role) -> Iterator[Call]:
    changed = [name for name in ("description", "max_session_duration") if getattr(role, name) != getattr(wanted, name)]
    if changed:
        # Both are sent, because the API reference says that an omitted duration is reset.
        duration = None if role.service_linked else wanted.max_session_duration
        settings = given(Description=wanted.description, MaxSessionDuration=duration)
        yield _call(role, "UpdateRole", f"set {' and '.join(changed)}", NOT_VISIBLE_YET, **settings)


def _managed_policies(role: Role, wanted: Role, quota: int | None) -> tuple[list[Call], list[Call]]:
    """Return the additions and the removals. A full role gives up one policy at a time, just before each addition."""
    surplus = [arn for arn in role.attached if arn not in wanted.attached]
    additions = []
    for count, arn in enumerate((arn for arn in wanted.attached if arn not in role.attached), len(role.attached)):
        early = [surplus.pop(0)] if quota is not None and count >= quota else []
        additions += [_detach(role, old) for old in early]
        additions.append(replace(_attach(role, arn), restores=tuple(_attach(role, old) for old in early)))
    return additions, [_detach(role, arn) for arn in surplus]


def _inline_policies(role: Role, wanted: Role) -> tuple[list[Call], list[Call]]:
    """Return the additions and the removals. A policy goes early only when the next one would not fit."""
    sizes = {name: quota_size(policy) for name, policy in role.inline.items()}
    surplus = [name for name in role.inline if name not in wanted.inline]
    growth = {
        name: quota_size(policy) - sizes.get(name, 0)
        for name, policy in wanted.inline.items()
        if name not in role.inline or not equivalent(role.inline[name], policy)
    }
    used = sum(sizes.values())
    final = used + sum(growth.values()) - sum(sizes[name] for name in surplus)
    if growth and final > INLINE_QUOTA:
        raise TaskError(
            f"The inline policies of role {role.name} would total {final} characters, and IAM allows {INLINE_QUOTA}. "
            "Move some into a managed policy."
        )
    additions = []
    for name in sorted(growth, key=lambda name: growth[name] > 0):
        used += growth[name]
        early = []
        while used > INLINE_QUOTA and surplus:
            early.append(surplus.pop(0))
            used -= sizes[early[-1]]
        additions += [_delete_inline(role, old) for old in early]
        restores = tuple(_put_inline(role, old, role.inline[old]) for old in early)
        additions.append(replace(_put_inline(role, name, wanted.inline[name]), restores=restores))
    return additions, [_delete_inline(role, name) for name in surplus]


def _join_profile(role: Role, profile: Profile | None, spec: RoleSpec) -> Iterator[Call]:
    if not spec.manage_profile:
        return
    if profile is None:
        reason = "create the instance profile"
        yield _profile_call(role.name, "CreateInstanceProfile", reason, CREATED_MEANWHILE, Path=role.path)
    elif profile.holds_other_than(spec.name):
        raise TaskError(
            f"Instance profile {profile.name} holds role {profile.role}, and is not taken over. "
            "Remove that role from it, or turn create_instance_profile off."
        )
    if profile is None or profile.role is None:
        errors = (
            NOT_VISIBLE_YET,
            Lagging("InvalidParameterValue", "Invalid IAM Instance Profile name"),
            Outdated("LimitExceeded"),
        )
        join = _profile_call(role.name, "AddRoleToInstanceProfile", "add the role", *errors, RoleName=role.name)
        yield replace(join, implies=("iam:PassRole",))


def _missing_policy(arn: str) -> Match:
    if is_aws_managed(arn):
        advice = "AWS has no such policy. Check the spelling and the path, such as policy/service-role/."
        return Explained("NoSuchEntity", _NO_SUCH_POLICY, advice)
    return Lagging("NoSuchEntity", _NO_SUCH_POLICY)


def _attach(role: Role, arn: str) -> Call:
    errors = (_missing_policy(arn), NOT_VISIBLE_YET)
    return _call(role, "AttachRolePolicy", f"attach {last_segment(arn)}", *errors, PolicyArn=arn)


def _detach(role: Role, arn: str) -> Call:
    return _call(role, "DetachRolePolicy", f"detach {last_segment(arn)}", ALREADY_GONE, PolicyArn=arn)


def _put_inline(role: Role, name: str, policy: Document) -> Call:
    reason = f"put inline policy {name}"
    return _call(role, "PutRolePolicy", reason, NOT_VISIBLE_YET, PolicyName=name, PolicyDocument=serialize(policy))


def _delete_inline(role: Role, name: str) -> Call:
    return _call(role, "DeleteRolePolicy", f"delete inline policy {name}", ALREADY_GONE, PolicyName=name)


def _call(role: Role, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    return Call(f"iam:{operation}", f"role/{role.name}", reason, {"RoleName": role.name, **params}, errors)


def _profile_call(name: str, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    return Call(f"iam:{operation}", f"instance-profile/{name}", reason, {"InstanceProfileName": name, **params}, errors)
