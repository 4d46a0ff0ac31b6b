"""What a deployment does to IAM, for later tasks and for the verdict on access. It takes no read.

CloudFormation sends only what differs between two templates, so what others have added to a role stays.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._account.kinds import INSTANCE_PROFILE, ITS_PROFILES, ITS_ROLES, ITS_TAGS, POLICY, ROLE
from ..._account.policies.current import policy_state
from ..._account.policies.model import Policy, new_policy
from ..._account.principal import CREATED, EXISTS, ITSELF, Principal, principal_effects
from ..._account.roles.read import Profile, Role
from ..._aws.tags import Tags
from ..._engine.model.effect import Effect, link_changes, value_changes
from ..._engine.model.kinds import Address
from ..._policy.language.document import listed
from ..._values.unknown import UNKNOWN, has_anonymous_unknown
from ..template.iam_names import INSTANCE_PROFILE_TYPE
from .declared import Declared, DeclaredPrincipal


def iam_effects(old: Declared, new: Declared, old_tags: Tags, new_tags: Tags) -> Iterator[Effect]:
    """Yield the effects of going from one template to another. A stack gives its own tags to its roles."""
    yield from _policy_effects(old, new)
    for address in {**old.principals, **new.principals}:
        before, after = old.principals.get(address), new.principals.get(address)
        yield from _existence(address, before, after, new)
        old_principal, new_principal = _both_sides(before, after)
        if old_principal != new_principal or has_anonymous_unknown(new_principal):
            # Whatever makes the old template uncertain also makes uncertain what the deployment takes away.
            unread = (*old_principal.unread, *new_principal.unread)
            yield from principal_effects(old_principal, new_principal._replace(unread=unread))
        if address.kind == ROLE.name and after and after.logical_id and not after.is_left_behind:
            yield _role_settings(address, _settings(old, before, old_tags), _settings(new, after, new_tags))
    yield from _profile_effects(old, new)


def _both_sides(before: DeclaredPrincipal | None, after: DeclaredPrincipal | None) -> tuple[Principal, Principal]:
    known = next(side.principal for side in (after, before) if side)
    blank = Principal(known.kind, known.name)
    return before.principal if before else blank, after.principal if after else blank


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


def _settings(side: Declared, role: DeclaredPrincipal | None, stack_tags: Tags) -> dict[str, Any]:
    if role is None or not role.logical_id:
        return {"tags": {}}
    properties = side.deployment.properties(role.logical_id)
    duration = str(properties.get("MaxSessionDuration", 3600))
    tags = {tag.get("Key"): tag.get("Value") for tag in listed(properties.get("Tags", [])) if isinstance(tag, dict)}
    return {
        "description": properties.get("Description", ""),
        "max_session_duration": int(duration) if duration.isdigit() else duration,
        "tags": {**stack_tags, **tags},
    }


def _role_settings(address: Address, before: Mapping[str, Any], after: Mapping[str, Any]) -> Effect:
    edits = {name: value for name, value in after.items() if name != "tags" and value != before.get(name)}
    return Effect(ROLE, address, links={ITS_TAGS: value_changes(before["tags"], after["tags"])}, edits=edits)


def _policy_effects(old: Declared, new: Declared) -> Iterator[Effect]:
    for arn, before in old.policies.items():
        if arn not in new.policies:
            yield Effect(POLICY, POLICY.address(old.names[before.logical_id].name), policy_state(Policy(arn)))
    for arn, after in new.policies.items():
        name, path, _arn = new.names[after.logical_id]
        if arn not in old.policies:
            description = str(new.deployment.properties(after.logical_id).get("Description", ""))
            policy = new_policy(arn, path, description, {}, after.document)
            yield Effect(POLICY, POLICY.address(name), policy_state(policy))
        elif after.document != old.policies[arn].document:
            yield Effect(POLICY, POLICY.address(name), edits={"document": after.document})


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
    deployment = side.deployment
    own_roles = {deployment.reference(logical_id): name.name for logical_id, name in side.names.items()}
    profiles = {}
    for logical_id, (name, path, arn) in side.names.items():
        if deployment.type_of(logical_id) == INSTANCE_PROFILE_TYPE:
            roles = [
                own_roles.get(str(role)) or side.known_text(str(role))
                for role in listed(deployment.properties(logical_id).get("Roles", []))
            ]
            profiles[name] = Profile(name, path, arn, next(iter(roles), None))
    return profiles
