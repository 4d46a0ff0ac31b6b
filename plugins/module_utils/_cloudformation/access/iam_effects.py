"""What a deployment does to IAM's principals, managed policies and instance profiles. It takes no read.

CloudFormation sends only what differs between two templates, so what others have added to a role stays.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._access.entries import ENTRY
from ..._account.policies.current import policy_state
from ..._account.policies.model import Policy, new_policy
from ..._account.principal import CREATED, EXISTS, ITSELF, Principal, principal_effects
from ..._account.relations import ITS_PROFILES, ITS_ROLES, address_of
from ..._account.roles.read import Profile, Role
from ..._engine.model.effect import Effect, Found, Knowledge, link_changes, may_differ
from ..._engine.model.kinds import Address
from ..._kinds.iam import INSTANCE_PROFILE, POLICY, ROLE
from ..._policy.language.document import listed
from ..._policy.model.names import Subject
from ..._values.unknown import UNKNOWN, has_unknown, show_unknown_names
from ..template.iam_names import INSTANCE_PROFILE_TYPE
from .declared import Declared, DeclaredPolicy, DeclaredPrincipal

_UNNAMED = (
    "it is judged from the template alone, since the name, the path or the existence of an IAM resource is unresolved"
)


def iam_effects(old: Declared, new: Declared) -> Iterator[Effect]:
    """Yield the effects of going from one template to another. What stays as it is has an empty one."""
    for arn in {**old.policies, **new.policies}:
        yield _policy_effect(arn, old, new)
    for address in {**old.principals, **new.principals}:
        before, after = old.principals.get(address), new.principals.get(address)
        yield from _existence(address, before, after, new)
        old_principal, new_principal = _both_sides(before, after)
        found = _found_principal(before, after, old, new)
        if may_differ(old_principal, new_principal):
            # Whatever makes the old template uncertain also makes uncertain what the deployment takes away.
            unread = (*old_principal.unread, *new_principal.unread)
            yield from principal_effects(old_principal, new_principal._replace(unread=unread), found=found)
        else:
            yield Effect(new_principal.kind, address, found=found)
        if address.kind == ROLE.name and after and after.logical_id and not after.subject.is_replaced:
            earlier = _settings(old, before)
            edits = {name: value for name, value in _settings(new, after).items() if value != earlier.get(name)}
            yield Effect(ROLE, address, edits=edits)
    yield from _profile_effects(old, new)


def _both_sides(before: DeclaredPrincipal | None, after: DeclaredPrincipal | None) -> tuple[Principal, Principal]:
    known = next(side.principal for side in (after, before) if side)
    blank = Principal(known.kind, known.name, path=known.path)
    return before.principal if before else blank, after.principal if after else blank


def _found_principal(
    before: DeclaredPrincipal | None, after: DeclaredPrincipal | None, old: Declared, new: Declared
) -> Found:
    """Return what the old template says of a principal, which stands in where IAM cannot be asked."""
    sides = [side for side in (after, before) if side]
    subject = sides[0].subject if after else _maybe_replaced(sides[0].subject, new)
    is_unnamed = any(side.is_unnamed for side in sides)
    caveat = _UNNAMED if is_unnamed else ""
    if after and after.logical_id and not (before and before.logical_id):
        return Found(None, Knowledge.ALL_THERE_IS, subject, caveat)
    principal = _both_sides(before, after)[0]
    if after and subject.is_outside and has_unknown(principal.name) and (added := _added_inline_policies(after, old)):
        reason = f"its name is not known, so inline policy {min(added)} may replace one that denies"
        principal = principal._replace(unread=(reason,))
    return Found(principal, Knowledge.ALL_THERE_IS if is_unnamed else Knowledge.IN_PART, subject, caveat)


def _maybe_replaced(subject: Subject, new: Declared) -> Subject:
    """Mark the subject of something that goes, if the new template has another under its logical id."""
    subjects = [one.subject for one in new.principals.values()] + [one.subject for one in new.policies.values()]
    return replace(subject, is_replaced=subject in subjects)


def _added_inline_policies(after: DeclaredPrincipal, old: Declared) -> set[str]:
    """Name the inline policies that the old template did not give to this principal."""
    # An unknown name is another placeholder in each template, but reads the same.
    name = show_unknown_names(after.principal.name)
    earlier = (one.principal for one in old.principals.values() if show_unknown_names(one.principal.name) == name)
    return set(after.principal.inline).difference(*(one.inline for one in earlier))


def _existence(
    address: Address, before: DeclaredPrincipal | None, after: DeclaredPrincipal | None, new: Declared
) -> Iterator[Effect]:
    """Yield the creation or the deletion of a principal. Its policies and settings come as links and edits."""
    existed, exists = (bool(side and side.logical_id) for side in (before, after))
    kind = _both_sides(before, after)[0].kind
    if existed and not exists:
        yield Effect(kind, address, {"role": None, EXISTS: False})
    elif after and exists and not existed:
        name, path, arn = new.names[after.logical_id]
        role = Role(name, path, {}, arn, role_id=UNKNOWN, create_date=UNKNOWN, inline={}, profiles=())
        itself = {"role": role.as_plain_data()} if kind is ROLE else {ITSELF: {"name": name, "path": path, "arn": arn}}
        yield Effect(kind, address, {**itself, EXISTS: True, CREATED: True})


def _settings(side: Declared, role: DeclaredPrincipal | None) -> dict[str, Any]:
    if role is None or not role.logical_id:
        return {}
    properties = side.deployment.properties(role.logical_id)
    duration = str(properties.get("MaxSessionDuration", 3600))
    return {
        "description": properties.get("Description", ""),
        "max_session_duration": int(duration) if duration.isdigit() else duration,
    }


def _policy_effect(arn: str, old: Declared, new: Declared) -> Effect:
    before, after = old.policies.get(arn), new.policies.get(arn)
    known = next(side for side in (after, before) if side)
    # AWS is asked for a new one too, since its name may be taken.
    is_unknown_to_aws = known.is_unnamed or (before is None and has_unknown(arn))
    found = Found(
        before and before.policy,
        Knowledge.ALL_THERE_IS if is_unknown_to_aws else Knowledge.IN_PART,
        known.subject if after else _maybe_replaced(known.subject, new),
        _UNNAMED if known.is_unnamed else "",
    )
    effect = Effect(POLICY, address_of(arn), found=found)
    if after is None:
        return effect._replace(state=policy_state(Policy(arn)))
    if before and not may_differ(before.policy, after.policy):
        return effect
    return effect._replace(state={ENTRY: after.policy}, outside=_policy_for_later_tasks(before, after, new))


def _policy_for_later_tasks(before: DeclaredPolicy | None, after: DeclaredPolicy, new: Declared) -> Effect:
    arn, document = after.policy.arn, after.policy.document
    if before:
        return Effect(POLICY, address_of(arn), edits={"document": document})
    description = str(new.deployment.properties(after.logical_id).get("Description", ""))
    policy = new_policy(arn, new.names[after.logical_id].path, description, {}, document)
    return Effect(POLICY, address_of(arn), policy_state(policy))


def _profile_effects(old: Declared, new: Declared) -> Iterator[Effect]:
    before, after = _profiles(old), _profiles(new)
    for name in {**before, **after}:
        address = INSTANCE_PROFILE.address(name)
        if (name in before) != (name in after):
            yield Effect(INSTANCE_PROFILE, address, {"profile": after[name]._asdict() if name in after else None})
        old_roles, new_roles = ([side[name].role or ""] if name in side else [] for side in (before, after))
        for role, joined in link_changes(filter(None, old_roles), filter(None, new_roles)).items():
            yield Effect(INSTANCE_PROFILE, address, links={ITS_ROLES: {role: joined}})
            yield Effect(ROLE, ROLE.address(role), links={ITS_PROFILES: {name: joined}})


def _profiles(side: Declared) -> dict[str, Profile]:
    profiles = {}
    for logical_id, (name, path, arn) in side.names.items():
        if side.deployment.type_of(logical_id) == INSTANCE_PROFILE_TYPE:
            roles = listed(side.deployment.properties(logical_id).get("Roles", []))
            profiles[name] = Profile(name, path, arn, next((side.name_of(str(role)) for role in roles), None))
    return profiles
