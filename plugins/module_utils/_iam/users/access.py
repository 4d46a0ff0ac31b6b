"""What a change to a user or a group means for access."""

from __future__ import annotations

from dataclasses import replace

from ..._account.access import Reach, changes_of, principal_changes, without_holders
from ..._account.conventions import group_reference
from ..._account.kinds import ITS_UNREAD, USER
from ..._account.model import Account
from ..._account.principal import Principal, changes_access
from ..._account.reader import AccountReader, UnreadableError
from ..._account.users.current import user_or_group_effects
from ..._account.users.read import UserOrGroup
from ..._account.users.view import IN_GROUP, MEMBER, user_or_group_view
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effects
from ..._engine.model.view import SETTINGS, differences
from ..._engine.reads.expected import expected_at
from ..._policy.model.change import Policies, PolicyChange
from .spec import UserOrGroupSpec

_POLICY_SECTIONS = ("managed policy", "inline policy", IN_GROUP)


def user_or_group_changes(
    aws: TaskAws,
    spec: UserOrGroupSpec,
    before: UserOrGroup | None,
    after: UserOrGroup | None,
    reader: AccountReader,
    task: Effects,
) -> list[PolicyChange]:
    """Return the change to what a user may do, or the changes to a group and to the users whom they reach."""
    facts = list(differences(*(user_or_group_view(spec.kind, side) for side in (before, after))))
    account = Account(aws, reader)
    planned = account.after(task).after(Effects(user_or_group_effects(before, after)))
    old, new = _as_principals(aws, before, after)
    spelling = {name.lower(): name for side in (before, after) if side for name in side.members}
    movers = [name for section, name in facts if section == MEMBER and name not in spec.own_entries]
    account.prefetch(list(map(USER.address, movers)))
    changes = [_of_moving_user(spelling[name], account, planned, new) for name in movers]
    if not any(fact[0] in _POLICY_SECTIONS or fact == (SETTINGS, "boundary") for fact in facts):
        return changes
    [own] = principal_changes(spec.title, _held(account, old), _held(planned, new), is_group=spec.kind is not USER)
    if spec.kind is USER:
        return [own]
    reference = group_reference(spec.name)
    reach = Reach(account, planned)
    try:
        members = reach.add_holders(reference)
        staying = {one.address: one for one in members if one.address.name not in movers}
        changes += [one for user in staying.values() for one in reach.traced(user, changes_of(user, account, planned))]
    except UnreadableError as error:
        return [without_holders(own, reference, str(error)), *changes]
    return [replace(own, holders_of=(reference,)), *changes]


def _as_principals(
    aws: TaskAws, before: UserOrGroup | None, after: UserOrGroup | None
) -> tuple[Principal | None, Principal | None]:
    if before is None:
        return None, after and after.as_principal()
    expected = expected_at(aws, before.kind, before.kind.address(before.name))
    unread = tuple(expected.linked(ITS_UNREAD))
    old = before.as_principal(is_live=not changes_access(expected))._replace(unread=unread)
    return old, after and after.as_principal()._replace(unread=unread)


def _held(account: Account, principal: Principal | None) -> Policies:
    """Return all the policies of a principal, or why those of its groups cannot be read."""
    try:
        return account.policies_of(principal)
    except UnreadableError as error:
        return Policies({}, unread=(str(error),))


def _of_moving_user(name: str, account: Account, planned: Account, group: Principal | None) -> PolicyChange:
    """Return what joining or leaving a group means to a user."""
    reason = "it does not exist yet"
    try:
        if user := account.principal(USER.address(name), name):
            [change] = changes_of(user, account, planned)
            return change
    except UnreadableError as error:
        reason = str(error)
    return PolicyChange(USER.title(name), "identity", Policies({}, unread=(reason,)), _held(planned, group))
