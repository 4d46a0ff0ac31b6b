"""What a change to a role, or to the instance profile that an instance has, means for access."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ..._account.access import no_change, principal_changes
from ..._account.kinds import INSTANCE_PROFILE, ITS_UNREAD, ROLE
from ..._account.model import Account
from ..._account.principal import Principal, changes_access
from ..._account.reader import AccountReader, UnreadableError
from ..._account.roles.current import fresh_inline_policies, fresh_profile
from ..._account.roles.read import Role
from ..._account.roles.view import role_view
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effects
from ..._engine.model.view import SETTINGS, differences
from ..._engine.reads.expected import expected_at
from ..._policy.model.change import Policies, PolicyChange
from ..identity.holder import BRIDGE
from .plan import RoleState

_ACCESS_SECTIONS = ("trust policy", "managed policy", "inline policy")


def role_changes(
    aws: TaskAws, title: str, before: RoleState, after: RoleState, reader: AccountReader, task: Effects
) -> Iterator[PolicyChange]:
    """Yield the changes to what the role may do, to who may assume it, and to the instance profiles that it joins."""
    joined = [
        profile.name
        for name, profile in before.profiles.items()
        if after.role and name in after.profiles and not profile.role
    ]
    # No instance has a new profile, so nobody gains. But a run that is cut off can leave it empty, to be joined.
    for name in sorted(after.profiles.keys() - before.profiles.keys()):
        yield no_change(INSTANCE_PROFILE.title(name))
    if not joined and not _changes_access(before.role, after.role):
        return
    for action in ("iam:ListRolePolicies", "iam:GetRolePolicy"):
        aws.need(action, {})
    old = _as_principal(aws, before.role) if before.role else None
    new = _as_planned(after.role, old) if after.role else None
    account = Account(aws, reader)
    held = account.after(task).policies_of(new)
    yield from principal_changes(title, account.policies_of(old), held)
    # An instance may hold that profile already.
    for name in joined:
        yield PolicyChange(INSTANCE_PROFILE.title(name), "identity", Policies({}), held)


def profile_change(aws: TaskAws, title: str, before: str, after: str) -> PolicyChange:
    """Return the change to what an instance may do when its instance profile `before` is replaced by `after`.

    An instance may do what the role in its profile may. An empty name means no profile.
    """
    account = Account(aws, AccountReader())

    def policies_of_profile(name: str) -> Policies:
        if not name:
            return Policies({})
        with aws.unless_denied(), suppress(UnreadableError):
            if profile := fresh_profile(aws, name):
                role = account.principal(ROLE.address(profile.role), profile.role) if profile.role else None
                return account.policies_of(role)
        return Policies({}, unread=(f"instance profile {name} does not exist yet, or this caller may not read it",))

    return PolicyChange(title, "identity", policies_of_profile(before), policies_of_profile(after))


def _changes_access(before: Role | None, after: Role | None) -> bool:
    facts = differences(role_view(before), role_view(after))
    has_bridge = before is not None and BRIDGE in before.tags
    if has_bridge and after is not None and BRIDGE not in after.tags:
        return True
    return any(fact[0] in _ACCESS_SECTIONS or fact == (SETTINGS, "boundary") for fact in facts)


def _as_principal(aws: TaskAws, role: Role) -> Principal:
    """Return the role with its inline documents, which a task that leaves them alone has not read."""
    expected = expected_at(aws, ROLE, ROLE.address(role.name))
    principal = Principal.of_role(role, is_live=not changes_access(expected))._replace(
        unread=tuple(expected.linked(ITS_UNREAD))
    )
    with aws.unless_denied():
        return principal._replace(inline=fresh_inline_policies(aws, role))
    return principal._replace(inline={}, unread=(f"this caller may not read the inline policies of role {role.name}",))


def _as_planned(role: Role, old: Principal | None) -> Principal:
    principal = Principal.of_role(role)
    if old is None:
        return principal
    if role.inline is None:
        # The task leaves them alone, apart from a bridge that a failed run has left.
        inline = {name: document for name, document in old.inline.items() if name != BRIDGE or BRIDGE in role.tags}
        principal = principal._replace(inline=inline)
    return principal._replace(unread=old.unread)
