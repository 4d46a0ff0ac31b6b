"""What a task leaves of a role and its instance profiles, for later tasks and for the verdict on access."""

from __future__ import annotations

from collections.abc import Iterator

from ..._account.principal import CREATED, EXISTS, Principal, principal_effects
from ..._account.relations import ITS_INLINE_POLICIES, ITS_PROFILES, ITS_ROLES
from ..._account.roles.read import Role
from ..._engine.model.effect import Effect, Found, Knowledge, link_changes
from ..._kinds.iam import INSTANCE_PROFILE, ROLE
from ..._values.arns import account_of
from ..identity.holder import BRIDGE
from .plan import RoleState


def role_effects(name: str, before: RoleState, after: RoleState) -> Iterator[Effect]:
    """Yield the effects on the role, on what its policies name, and on its instance profiles."""
    old, new = before.role, after.role
    account = ""
    if known := new or old:
        name, account = known.name, account_of(known.arn)
    profiles = link_changes(_memberships(before), _memberships(after))

    state = {"role": new.as_plain_data() if new else None, EXISTS: new is not None, CREATED: old is None}
    yield Effect(ROLE, ROLE.address(name, account), state, {ITS_PROFILES: profiles})
    blank = Principal(ROLE, name, path=known.path if known else "/")
    old_principal, new_principal = (Principal.of_role(role) if role else blank for role in (old, new))
    yield from principal_effects(old_principal, new_principal, account, _found(old))
    if old and new and new.inline is None and BRIDGE in old.tags and BRIDGE not in new.tags:
        # A task that leaves the inline policies alone still deletes the one that a failed run has left.
        yield Effect(ROLE, ROLE.address(name, account), links={ITS_INLINE_POLICIES: {BRIDGE: None}})
    for profile_name, joined in profiles.items():
        address = INSTANCE_PROFILE.address(profile_name, account)
        yield Effect(INSTANCE_PROFILE, address, links={ITS_ROLES: {name: joined}})
    for profile_name in {**before.profiles, **after.profiles}:
        profile = after.profiles.get(profile_name)
        address = INSTANCE_PROFILE.address(profile_name, account)
        state = {"profile": profile._asdict() if profile else None}
        yield Effect(INSTANCE_PROFILE, address, state, found=Found(before.profiles.get(profile_name)))


def _found(role: Role | None) -> Found:
    """A task that leaves the inline policies alone, or deletes them, has not read their documents."""
    if role is None or (role.inline is not None and all(role.inline.values())):
        return Found(role and Principal.of_role(role, is_live=True))
    unread = f"this caller may not read the inline policies of role {role.name}"
    return Found(Principal.of_role(role, is_live=True)._replace(inline={}, unread=(unread,)), Knowledge.IN_PART)


def _memberships(state: RoleState) -> set[str]:
    """Name the instance profiles that the role is known to be in. A task may have read only those that it names."""
    role = state.role
    if role is None:
        return set()
    holding = [one.name for one in state.profiles.values() if one.role and not one.holds_other_than(role.name)]
    return {*holding, *(role.profiles or ())}
