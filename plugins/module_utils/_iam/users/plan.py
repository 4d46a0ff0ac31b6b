"""The writes that take a user or a group from what it is to what the task wants."""

from __future__ import annotations

from typing import NamedTuple

from ..._account.users.read import UserOrGroup
from ..._aws.permissions import actions
from ..._engine.model.kinds import Address
from ..._engine.model.plan import Blocker, Call, Plan
from ..._kinds.iam import GROUP, USER
from ..._values.arns import last_segment
from ..._values.text import join_first
from ..._values.unknown import has_unknown
from ..identity.calls import set_membership
from ..identity.holder import entity_of
from ..identity.plan import (
    Lookups,
    plan_policies_and_tags,
    plan_stripping,
    policy_warnings,
    unknown_policy_blocker,
    used_policies,
    with_wanted_policies,
)
from ..identity.rules import UNKNOWN_NAME_PATIENCE, require_deletable_at
from . import calls
from .spec import UserOrGroupSpec, require_group_quota

_MOST_NAMED = 5


class UserOrGroupState(NamedTuple):
    """A user or a group, and all else that was read to plan its writes."""

    held: UserOrGroup | None
    lookups: Lookups = Lookups()
    # The titles of the new partners that IAM does not know.
    unknown_partners: tuple[str, ...] = ()
    # For a group: those of the task's users who are to be its members.
    members_by_own_entry: tuple[str, ...] = ()


def plan_user_or_group(state: UserOrGroupState, spec: UserOrGroupSpec) -> Plan[UserOrGroupState]:
    """Plan the calls that create, update or delete a user or a group."""
    if not spec.present:
        return _plan_absence(state, spec)
    held = state.held or blank(spec)
    wanted = wanted_user_or_group(held, state, spec)
    require_group_quota(spec.name, wanted.groups)
    creation = []
    if state.held is None:
        held = held._replace(boundary=wanted.boundary, tags=wanted.tags)
        creation.append(calls.create(held))
    policies = plan_policies_and_tags(held, wanted, state.lookups, spec)
    move = [calls.move(wanted)] if held.path != wanted.path else []
    # Those who leave never have the group's new policies, and those who join never have its old ones.
    leaving, joining = _member_changes(held, wanted, spec)
    planned = (*creation, *policies.first, *leaving, *move, *policies.rest, *joining)
    return Plan(
        UserOrGroupState(wanted if planned else held),
        planned,
        _blocker(state, spec) or _undecided_purge(held, wanted, spec),
        later_reads=_reads(held),
        passes_through=tuple(map(UserOrGroupState, policies.interim)),
        uses=(*_uses(held), *_uses(wanted)) if planned else (),
        warnings=tuple(policy_warnings(held, state.lookups, spec)),
    )


def blank(spec: UserOrGroupSpec) -> UserOrGroup:
    """Return a user or a group with nothing, to stand for one that does not exist yet."""
    return UserOrGroup(spec.kind, spec.name, spec.path or "/")


def wanted_user_or_group(held: UserOrGroup, state: UserOrGroupState, spec: UserOrGroupSpec) -> UserOrGroup:
    """Return the user or the group as the task leaves it."""
    wanted = with_wanted_policies(held, state.lookups, spec)._replace(path=spec.path or held.path)
    if spec.kind is USER:
        return wanted._replace(groups=spec.wanted_partners(held.groups))
    others = [name for name in spec.wanted_partners(held.members) if name.lower() not in spec.own_entries]
    return wanted._replace(members=tuple(sorted((*others, *state.members_by_own_entry))))


def _plan_absence(state: UserOrGroupState, spec: UserOrGroupSpec) -> Plan[UserOrGroupState]:
    held = state.held
    if held is None:
        return Plan(state)
    require_deletable_at(spec.title, held.path, spec.path)
    # Credentials and members go first. Little is then left that could use a state in between.
    credentials = [calls.remove_credential(held, one) for one in held.credentials or ()]
    leaving, _joining = _member_changes(held, held._replace(members=()), spec)
    policies = plan_stripping(held, state.lookups)
    return Plan(
        UserOrGroupState(None),
        (*credentials, *leaving, *policies.calls, calls.delete(held)),
        later_reads=_reads(held),
        passes_through=tuple(map(UserOrGroupState, policies.interim)),
        uses=_uses(held),
        warnings=tuple(policy_warnings(held, state.lookups, spec)),
    )


def _member_changes(group: UserOrGroup, wanted: UserOrGroup, spec: UserOrGroupSpec) -> tuple[list[Call], list[Call]]:
    """Return the calls that remove members, and those that add some. The task's own users make theirs themselves."""
    old, new = ({name for name in side.members if name.lower() not in spec.own_entries} for side in (group, wanted))
    return (
        [set_membership(group, name, is_member=False) for name in sorted(old - new)],
        [set_membership(group, name, is_member=True) for name in sorted(new - old)],
    )


def _blocker(state: UserOrGroupState, spec: UserOrGroupSpec) -> Blocker | None:
    if missing := " or ".join(state.unknown_partners):
        message = f"IAM has no {missing}, so {spec.title} was left alone. Check the spelling."
        return Blocker(message, UNKNOWN_NAME_PATIENCE, missing)
    return unknown_policy_blocker(state.lookups, spec)


def _undecided_purge(held: UserOrGroup, wanted: UserOrGroup, spec: UserOrGroupSpec) -> Blocker | None:
    """Stop a task that would remove members or managed policies without having asked for that."""
    removed = {
        "purge_users": [f"user {name}" for name in held.members if name not in wanted.members],
        "purge_policies": [f"policy {last_segment(arn)}" for arn in held.attached if arn not in wanted.attached],
    }
    sentences = [
        f"The task would take {join_first(removed[option], _MOST_NAMED)} from {spec.title}. Set {option}: true to do "
        f"that, or {option}: false to only add."
        for option in spec.undecided_purges
        if removed.get(option)
    ]
    # A name that is not known yet may turn out to be one of those.
    is_certain = not has_unknown([wanted.members, wanted.attached])
    return Blocker(" ".join(sentences), patience=0, fails_check=is_certain) if sentences else None


def _uses(held: UserOrGroup) -> tuple[Address, ...]:
    return (*used_policies(held), *map(GROUP.address, held.groups))


def _reads(held: UserOrGroup) -> tuple[str, ...]:
    """Name the reads that the task makes once the user or the group exists."""
    operations = "Get{0} Get{0}Policy List{0}Policies ListAttached{0}Policies".format(entity_of(held))
    return actions("iam", f"{operations} ListGroupsForUser" if held.kind is USER else operations)
