"""The order of a task's entries, by `rule`. Two entries meet in one of two ways.

- One decides who has the other. A role that takes up a policy, or lets more callers in, waits until the policy has
  taken away what is to go. A policy or a group that grants waits until those who are to lose it have.
- Both are among the policies of one principal, which may or may not have an entry of its own.

Of the entries in a circle, only a managed policy can be split.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

from ..._account.policies.model import Policy
from ..._account.relations import address_of
from ..._account.users.read import UserOrGroup
from ..._engine.context import TaskAws
from ..._engine.model.kinds import Address
from ..._engine.model.plan import NoSafeOrderError
from ..._engine.model.planning import Planning
from ..._engine.model.view import same
from ..._engine.schedule.coordination import Ordered, Planners, Plannings, in_linked_order
from ..._engine.schedule.links import Link, Stage, find_circle, link
from ..._kinds.iam import GROUP, POLICY, ROLE, USER
from ..._policy.language.document import Document
from ..._policy.model.change import Policies
from ..._values.errors import TaskError
from ..identity.holder import Holder
from ..lookups import changing_documents
from ..policy.resource import ManagedPolicyResource
from ..reader import IamReader
from ..role.plan import RoleState
from .policies import HeldAs, PolicyEdit, policy_edits
from .rule import Change, unread_policy

# Called only where two entries may meet, since it may have to read policies.
_LazyChange = Callable[[], Change]


class _Share(NamedTuple):
    """What an entry changes of the policies of some principals."""

    change: _LazyChange
    # The users whom it reaches, in lower case. None where they may be anybody.
    users: frozenset[str] | None = None

    def meets(self, other: _Share) -> bool:
        known = [users for users in (self.users, other.users) if users is not None]
        return not known or bool(frozenset.intersection(*known))


class _Holding(NamedTuple):
    """One way in which a role, a user or a group has a managed policy or a group."""

    held: Address
    is_boundary: bool = False
    through_group: str = ""


@dataclass(frozen=True)
class _Entry:
    """An entry that the task writes, or that it could not plan."""

    position: int
    title: str
    has_failed: bool
    # Of its own policies or, for a managed policy, of those of a holder and of one who has it as a boundary.
    change: _LazyChange
    change_as_boundary: _LazyChange
    is_new: bool = False
    is_deleted: bool = False
    # What it changes for principals who may have no entry.
    shares: Sequence[_Share] = ()
    holds_before: set[_Holding] = field(default_factory=set)
    holds_after: set[_Holding] = field(default_factory=set)
    # Of who can use all that it holds: a role's callers and instances, or a group's members.
    loses_users: Callable[[], bool] = bool
    gains_users: Callable[[], bool] = bool


def order_fleet(planners: Planners, plannings: Plannings, iam: IamReader) -> Ordered:
    """Put a fleet's plans in a safe order. Where they wait in a circle, a policy is planned again, in two steps."""
    links = [*_profile_moves(plannings), *_links_between(_entries(planners, plannings, iam))]
    ordered, split = list(plannings), set[int]()
    while circle := find_circle(one for one in links if one.earlier.position not in split):
        positions = sorted(one.later.position for one in circle)
        policy = next((one for one in positions if plannings[one].resource.kind is POLICY), None)
        if policy is None:
            ordered[positions[0]] = ordered[positions[0]].failed(_no_safe_order(plannings, positions))
            return in_linked_order(ordered, ())
        split.add(policy)

    for position in sorted(split):
        planner, resource = planners[position], plannings[position].resource
        if isinstance(resource, ManagedPolicyResource):
            in_two_steps = replace(plannings[position], resource=resource.in_two_steps())
            ordered[position] = planner.pass_gate(planner.plan_unasked(in_two_steps))
    # The others wait only for such a policy's first step.
    links = [one._replace(earlier=Stage(one.earlier.position, one.earlier.position not in split)) for one in links]
    return in_linked_order(ordered, links)


def _links_between(entries: Mapping[Address, _Entry]) -> Iterator[Link]:
    """Yield a link for each entry that the rule has wait for another. One that has failed makes no write."""
    holdings = (pair for entry in entries.values() for pair in _waits_by_holding(entry, entries))
    for later, earlier in (*holdings, *_waits_by_shares(entries)):
        if not later.has_failed:
            yield link(earlier.position, later.position, f"{later.title} waits for {earlier.title}")


def _waits_by_holding(holder: _Entry, entries: Mapping[Address, _Entry]) -> Iterator[tuple[_Entry, _Entry]]:
    """Yield who waits for whom, among a holder and the policies and groups that it has before or after the task."""
    for holding in sorted(one for one in holder.holds_before | holder.holds_after if one.held in entries):
        held = entries[holding.held]
        change = held.change_as_boundary if holding.is_boundary else held.change
        had, will_have = holding in holder.holds_before, holding in holder.holds_after
        if had and (held.is_deleted or ((not will_have or holder.loses_users()) and change().grants)):
            yield held, holder
        if will_have and (held.is_new or ((not had or holder.gains_users()) and change().takes_away)):
            yield holder, held
        if had and will_have:
            yield from _waits_side_by_side((holder, holder.change), (held, change))


def _waits_by_shares(entries: Mapping[Address, _Entry]) -> Iterator[tuple[_Entry, _Entry]]:
    """Yield who waits for whom, among the policies and groups that one principal may have together."""
    shares = [(entry, share) for entry in entries.values() for share in entry.shares]
    for (entry, share), (other, its_share) in itertools.combinations(shares, 2):
        if entry is not other and share.meets(its_share):
            yield from _waits_side_by_side((entry, share.change), (other, its_share.change))


def _waits_side_by_side(*pair: tuple[_Entry, _LazyChange]) -> Iterator[tuple[_Entry, _Entry]]:
    for (entry, change), (other, its_change) in itertools.permutations(pair):
        if not entry.has_failed and change().must_wait_beside(its_change()):
            yield entry, other


def _entries(planners: Planners, plannings: Plannings, iam: IamReader) -> dict[Address, _Entry]:
    """Return the entries that bear on others, by address."""
    active = {position: one for position, one in enumerate(plannings) if one.error or one.calls}
    entries: dict[Address, _Entry] = {}
    for position, planning in active.items():
        if planning.resource.kind is POLICY and (entry := _of_policy(position, planning)):
            entries[planning.resource.address] = entry

    holders = _Holders(plannings, [address for address, entry in entries.items() if entry.shares], iam)
    for position, planning in active.items():
        if planning.resource.kind in (GROUP, USER, ROLE):
            entries[planning.resource.address] = holders.entry(position, planning, planners[position].aws)
    return entries


def _of_policy(position: int, planning: Planning[Policy]) -> _Entry | None:
    """Return None for a policy that is new, or that keeps its document."""
    before, after, title = planning.state, planning.end_state, planning.resource.title
    if planning.error:
        unknown = cache(partial(Change.unknown, title))
        may_exist = before is None or before.summary
        return _Entry(position, title, True, unknown, unknown, shares=[_Share(unknown)]) if may_exist else None
    if not before.document or same(before.document, after.document):
        return None

    sides = before.document, after.document or None
    attached = cache(lambda: Change.among_others(*(Policies.unnamed(filter(None, [side])) for side in sides)))
    as_boundary = cache(lambda: Change.among_others(*(Policies({}, side) for side in sides)))
    uses = {"AttachmentCount": attached, "PermissionsBoundaryUsageCount": as_boundary}
    shares = [_Share(change) for count, change in uses.items() if before.summary.get(count)]
    return _Entry(position, title, False, attached, as_boundary, is_deleted=after.summary is None, shares=shares)


class _Holders:
    """Makes the entries of roles, users and groups. `in_use` are the task's policies that somebody has."""

    def __init__(self, plannings: Plannings, in_use: Sequence[Address], iam: IamReader) -> None:
        self._in_use, self._iam = in_use, iam
        groups = [planning for planning in plannings if planning.resource.kind is GROUP]
        self._groups = [planning.resource.address for planning in groups]
        self._users = {planning.resource.address.name for planning in plannings if planning.resource.kind is USER}
        self._policies_of_groups = {
            one.resource.address.name: [address_of(arn) for side in _sides(one) if side for arn in side.attached]
            for one in groups
            if one.judged
        }

    def entry(self, position: int, planning: Planning[Any], aws: TaskAws) -> _Entry:
        if planning.error:
            return self._failed(position, planning)
        (old, new), is_group = _sides(planning), planning.resource.kind is GROUP
        change = self._change(aws, old, new)
        loses_users, gains_users = _moves_of_users(planning)
        return _Entry(
            position,
            planning.resource.title,
            has_failed=False,
            change=change,
            change_as_boundary=change,
            is_new=old is None,
            is_deleted=new is None,
            shares=self._shares_of_members(aws, old, new, change) if is_group else (),
            holds_before=self._holdings(old),
            holds_after=self._holdings(new),
            loses_users=loses_users,
            gains_users=gains_users,
        )

    def _failed(self, position: int, planning: Planning[Any]) -> _Entry:
        """It may have been about to give up all that it holds, which is anything if it could not even be read."""
        kind, unknown = planning.resource.kind, cache(partial(Change.unknown, planning.resource.title))
        anything = {_Holding(address) for address in (*self._in_use, *(self._groups if kind is USER else ()))}
        holdings = anything if planning.state is None else self._holdings(_sides(planning)[0])
        shares = [_Share(unknown)] if kind is GROUP else []
        return _Entry(position, planning.resource.title, True, unknown, unknown, shares=shares, holds_before=holdings)

    def _holdings(self, holder: Holder | None) -> set[_Holding]:
        """A group that the task has not read may have any policy that is in use."""
        if holder is None:
            return set()
        holdings = {_Holding(address_of(arn)) for arn in holder.attached}
        if holder.boundary:
            holdings.add(_Holding(address_of(holder.boundary), is_boundary=True))
        for group in map(str.lower, holder.groups):
            holdings.add(_Holding(GROUP.address(group)))
            policies = self._policies_of_groups.get(group, self._in_use)
            holdings.update(_Holding(policy, through_group=group) for policy in policies)
        return holdings

    def _shares_of_members(self, aws: TaskAws, old: Any, new: Any, change: _LazyChange) -> list[_Share]:
        """Return a group's shares: for those who stay, and for those whom its own entry removes and adds."""
        before, after = _members(old), _members(new)
        return [
            _Share(change, before & after),
            _Share(self._change(aws, old, None), before - after - self._users),
            _Share(self._change(aws, None, new), after - before - self._users),
        ]

    def _change(self, aws: TaskAws, old: Holder | None, new: Holder | None) -> _LazyChange:
        """Return what changes among a holder's own policies. None stands for one who has none."""

        def read() -> Change:
            before, after = (side or UserOrGroup(GROUP, "") for side in (old, new))
            edits = policy_edits(before, after, changing_documents(aws, self._iam, before, after))
            return Change.among_others(
                _policies([(edit, edit.old) for edit in edits], before.boundary),
                _policies([(edit, edit.new) for edit in edits], after.boundary),
            )

        return cache(read)


def _sides(planning: Planning[Any]) -> tuple[Holder | None, Holder | None]:
    """Return a role, a user or a group as it is, and as it is to be."""
    before, after = planning.state, planning.end_state
    return (before.role, after.role) if isinstance(before, RoleState) else (before.held, after.held)


def _moves_of_users(planning: Planning[Any]) -> tuple[Callable[[], bool], Callable[[], bool]]:
    """Return tests for whether somebody stops, and starts, being able to use a holder's policies."""
    before, after = planning.state, planning.end_state
    if not isinstance(before, RoleState):
        old, new = _members(before.held), _members(after.held)
        return lambda: bool(old - new), lambda: bool(new - old)
    if not (before.role and after.role):
        return bool, bool
    old, new = _profiles(before), _profiles(after)
    trust = Change(Policies.unnamed([before.role.trust]), Policies.unnamed([after.role.trust]))
    return lambda: bool(old - new) or trust.takes_away, lambda: bool(new - old) or trust.grants


def _members(group: UserOrGroup | None) -> frozenset[str]:
    return frozenset(map(str.lower, group.members if group else ()))


def _profiles(state: RoleState) -> frozenset[str]:
    """Name the instance profiles that a role is known to be in."""
    listed = (state.role.profiles or ()) if state.role else ()
    return frozenset(map(str.lower, (*listed, *(name for name, one in state.profiles.items() if one.role))))


def _policies(sides: Sequence[tuple[PolicyEdit, Document | None]], boundary_arn: str) -> Policies:
    """Return one side of some edits. A policy that could not be read may allow and deny anything."""
    documents, boundary = [], None
    for edit, document in sides:
        if document is not None and edit.slot is HeldAs.BOUNDARY:
            boundary = document or unread_policy(boundary_arn)
        elif document is not None:
            documents.append(document or unread_policy(f"{edit.slot.name} {edit.name}", may_deny=True))
    return Policies.unnamed(documents, boundary)


def _profile_moves(plannings: Plannings) -> list[Link]:
    """Have each role wait for those whose instance profiles it takes. A profile holds only one role at a time."""
    positions = {planning.resource.address: position for position, planning in enumerate(plannings)}
    moves = [
        link(positions[ROLE.address(giver)], taker, f"{planning.resource.title} takes a profile from role {giver}")
        for taker, planning in enumerate(plannings)
        if planning.judged and isinstance(planning.state, RoleState)
        for giver in planning.state.takes_profiles_from
    ]
    if circle := find_circle(moves):
        names = " and ".join(sorted(plannings[one.later.position].resource.name for one in circle))
        raise TaskError(
            f"Roles {names} are to swap instance profiles, so each would wait for the other. "
            "Take one of them out of its profile in an earlier task. Nothing was changed."
        )
    return moves


def _no_safe_order(plannings: Plannings, circle: Sequence[int]) -> NoSafeOrderError:
    titles = " and ".join(plannings[position].resource.title for position in circle)
    return NoSafeOrderError(
        f"No safe order was found for the writes to {titles}. If one failed, a user could be left with more "
        "access than before or after. Split the task: first take away what is to go and add the new Denys, then "
        "grant what is new. A policy that this caller may not read is taken to deny anything. Nothing was changed."
    )
