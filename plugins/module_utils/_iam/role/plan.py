"""The writes that take a role from what it is to what the task wants."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._account.conventions import issuer_of
from ..._account.roles.read import NOTHING, TRUST_NOBODY, Profile, Role
from ..._aws.shapes import given
from ..._engine.model.kinds import Address
from ..._engine.model.plan import Blocker, Call, Plan
from ..._kinds.iam import OIDC_PROVIDER, ROLE, USER
from ..._policy.language.statements import principals, trusted_roles
from ..._values.arns import last_segment
from ..._values.errors import TaskError
from ..identity.plan import (
    Lookups,
    plan_policies_and_tags,
    plan_stripping,
    policy_warnings,
    unknown_policy_blocker,
    used_policies,
    with_wanted_policies,
)
from ..identity.rules import UNKNOWN_NAME_PATIENCE, require_deletable_at, require_unchanged
from ..order.trust import plan_trust
from . import calls
from .spec import RoleSpec

_ALLOWED_WHEN_SERVICE_LINKED = ("iam:TagRole", "iam:UntagRole", "iam:UpdateRole")


class RoleState(NamedTuple):
    """A role, and all else that was read to plan its writes."""

    role: Role | None
    # Those of the task's instance profiles that exist, by the task's name for them.
    profiles: Mapping[str, Profile] = NOTHING
    lookups: Lookups = Lookups()
    # The task's roles that this one is to trust, and whether it has to be created before one of those.
    trusted: tuple[str, ...] = ()
    precedes_trusted: bool = False
    # The task's other roles that have to leave an instance profile before this one can join it.
    takes_profiles_from: tuple[str, ...] = ()


class _Writes(NamedTuple):
    calls: Sequence[Call] = ()
    # The role after each precaution.
    interim_roles: Sequence[Role] = ()


def plan_role(state: RoleState, spec: RoleSpec) -> Plan[RoleState]:
    """Plan the calls that create, update or delete a role and its instance profiles."""
    if not spec.present:
        return _plan_absence(state, spec)
    role = state.role or blank_role(spec)
    wanted = wanted_role(role, state, spec)
    is_creation = spec.trust and not state.role
    writes = _create(wanted, state, spec) if is_creation else _update(role, wanted, state, spec)
    profiles_before_join = {
        name: state.profiles.get(name, Profile(name, role.path, "", None)) for name in spec.profiles
    }
    profiles = {name: profile._replace(role=role.name) for name, profile in profiles_before_join.items()}
    interim_roles = list(writes.interim_roles)
    if profiles:
        # The role is complete before it joins its instance profiles.
        interim_roles.insert(0, wanted)
    return Plan(
        RoleState(wanted, profiles),
        tuple(writes.calls),
        _blocker(state, spec),
        later_reads=_later_reads(spec),
        passes_through=tuple(RoleState(interim, profiles_before_join) for interim in interim_roles),
        uses=(*_uses(role), *_uses(wanted)) if writes.calls else (),
        warnings=tuple(policy_warnings(role, state.lookups, spec)),
    )


def _plan_absence(state: RoleState, spec: RoleSpec) -> Plan[RoleState]:
    kept = {name: profile for name, profile in state.profiles.items() if profile.holds_other_than(spec.name)}
    emptied = {name: profile._replace(role=None) for name, profile in state.profiles.items() if name not in kept}
    trust = state.role.trust if state.role else {}
    trusted = [ROLE.address(name) for _account, name in trusted_roles(trust)]
    writes = _delete(state, spec)
    return Plan(
        RoleState(None, kept),
        tuple(writes.calls),
        later_reads=_later_reads(spec),
        passes_through=tuple(RoleState(role, emptied) for role in (state.role, *writes.interim_roles)),
        uses=(*_uses(state.role), *trusted),
        warnings=tuple(policy_warnings(state.role, state.lookups, spec)),
    )


def blank_role(spec: RoleSpec) -> Role:
    """Return a role with no policies and no trust, to stand for one that does not exist yet."""
    return Role(spec.name, spec.path or "/", TRUST_NOBODY, inline={}, profiles=())


def wanted_role(role: Role, state: RoleState, spec: RoleSpec) -> Role:
    """Return the role as the task leaves it."""
    settings = given(description=spec.description, max_session_duration=spec.max_session_duration, trust=spec.trust)
    role = with_wanted_policies(role, state.lookups, spec)._replace(**settings)
    if role.profiles is not None:
        # The profile with the role's own name is create_instance_profile's, and is never purged.
        staying = [name for name in role.profiles if not spec.purge_profiles or name.lower() == role.name.lower()]
        names = {name.lower(): name for name in (*spec.profiles, *role.profiles)}
        role = role._replace(profiles=tuple(sorted({names[name.lower()] for name in (*spec.profiles, *staying)})))
    return role


def _blocker(state: RoleState, spec: RoleSpec) -> Blocker | None:
    """Return what the plan lacks, if anything: the role itself, or a managed policy."""
    if not state.role and not spec.trust:
        message = f"Role {spec.name} does not exist, and creating it needs assume_role_policy_document."
        return Blocker(message, UNKNOWN_NAME_PATIENCE, "a role is missing")
    return unknown_policy_blocker(state.lookups, spec)


def _create(wanted: Role, state: RoleState, spec: RoleSpec) -> _Writes:
    if wanted.service_linked:
        raise TaskError(f"The path {wanted.path} is for service-linked roles, which only their service creates.")
    created = wanted._replace(attached=(), inline={}, profiles=())
    if state.precedes_trusted:
        # IAM refuses a principal that does not exist yet, so the trust policy is set by a later call.
        created = created._replace(trust=TRUST_NOBODY)
        create = calls.create(created, spec)
    else:
        create = replace(calls.create(created, spec), needs=_trusted(state))
    writes = _reconcile(created, wanted, state, spec)
    return writes._replace(calls=[create, *writes.calls])


def _update(role: Role, wanted: Role, state: RoleState, spec: RoleSpec) -> _Writes:
    require_unchanged(f"role {role.name}", "path", role.path, spec.path)
    writes = _reconcile(role, wanted, state, spec)
    if role.service_linked:
        forbidden = [call.reason for call in writes.calls if call.action not in _ALLOWED_WHEN_SERVICE_LINKED]
        if wanted.max_session_duration != role.max_session_duration:
            forbidden.append("set max_session_duration")
        if forbidden:
            raise TaskError(
                f"Role {role.name} is service-linked, so IAM lets only its description and tags change. "
                f"The task also asks to: {'; '.join(forbidden)}."
            )
    return writes


def _delete(state: RoleState, spec: RoleSpec) -> _Writes:
    role = state.role
    if role is None:
        return _Writes(_delete_profiles(state, spec))
    require_deletable_at(f"role {role.name}", role.path, spec.path)
    if role.service_linked:
        raise TaskError(
            f"Role {role.name} is service-linked, and only its service can release it. "
            f"Run: aws iam delete-service-linked-role --role-name {role.name}"
        )
    leave = [calls.leave_profile(role, name) for name in role.profiles or ()]
    policies = plan_stripping(role, state.lookups)
    return _Writes([*leave, *_delete_profiles(state, spec), *policies.calls, calls.delete(role)], policies.interim)


def _delete_profiles(state: RoleState, spec: RoleSpec) -> list[Call]:
    to_delete = [profile for profile in state.profiles.values() if not profile.holds_other_than(spec.name)]
    for profile in to_delete:
        require_deletable_at(f"instance profile {profile.name}", profile.path, None if state.role else spec.path)
    return [calls.delete_profile(profile.name) for profile in to_delete]


def _reconcile(role: Role, wanted: Role, state: RoleState, spec: RoleSpec) -> _Writes:
    """Return the calls that turn an existing role into `wanted`, in a safe order.

    Callers lose their trust before the policies change, and gain it afterwards. So nobody ever has the old role's
    access by the new trust, or the new role's access by the old.
    """
    policies = plan_policies_and_tags(role, wanted, state.lookups, spec)
    trust = plan_trust(role, wanted, policies.order, _trusted(state))
    settings = [key for key in ("description", "max_session_duration") if getattr(role, key) != getattr(wanted, key)]

    planned = list(policies.first)
    planned += [calls.leave_profile(role, name) for name in role.profiles or () if name not in (wanted.profiles or ())]
    planned += trust.before_policies
    if settings:
        planned.append(calls.update_settings(wanted, settings))
    planned += policies.rest
    planned += trust.after_policies
    planned += _join_profiles(role, state, spec)
    planned += trust.last
    return _Writes(planned, [*trust.interim_roles, *policies.interim])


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


def _trusted(state: RoleState) -> tuple[Address, ...]:
    return tuple(ROLE.address(name) for name in state.trusted)


def _uses(role: Role | None) -> Iterator[Address]:
    """Yield the customer managed policies, the users and the OIDC providers that the role refers to."""
    if role is None:
        return
    yield from used_policies(role)
    yield from (USER.address(last_segment(arn)) for arn in principals(role.trust) if ":user/" in arn)
    for arn in principals(role.trust, "Federated"):
        yield OIDC_PROVIDER.address(issuer_of(arn))


def _later_reads(spec: RoleSpec) -> tuple[str, ...]:
    """Name the reads that the task makes once the role exists."""
    needed = {
        "iam:GetRole": True,
        "iam:ListAttachedRolePolicies": True,
        "iam:ListRolePolicies": not spec.present or spec.inline_policies is not None,
        "iam:GetRolePolicy": spec.present and spec.inline_policies is not None,
        "iam:ListInstanceProfilesForRole": not spec.present or spec.purge_profiles,
        "iam:GetInstanceProfile": spec.profiles,
    }
    return tuple(action for action, is_needed in needed.items() if is_needed)
