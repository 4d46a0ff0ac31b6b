"""The order of a task's writes where several entries change what one user may do.

A user's policies come from its own entry, from its groups, and from the managed policies that it or they hold. Each
entry's part is a *share*. One entry waits for another if a user who had only its share done could do something that
it can do neither before nor after the task. The user's other policies are taken to allow anything or nothing.

Checking the shares in pairs is enough: a request that slips through is let in by one share and stopped by another.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from .._account.kinds import GROUP
from .._account.users.read import UserOrGroup
from .._engine.apply.coordination import Runs
from .._engine.apply.reconciler import Reconciler
from .._policy.language.document import Document
from .._policy.language.statements import has_deny
from .._policy.model.change import Policies
from .identity.plan import stripped
from .identity.policy_order import Edit, Slot, is_within, policy_edits, unread_policy
from .lookups import changing_documents
from .reader import IamReader
from .users.resource import GroupResource, UserOrGroupResource, UserResource


class Wait(NamedTuple):
    """One resource's writes come before another's. Both are indexes into the task's runs."""

    earlier: int
    later: int


class Sides(NamedTuple):
    """The policies that change, as they are before and after."""

    old: Policies
    new: Policies


@dataclass(frozen=True)
class Share:
    """What one entry changes of the policies of some users."""

    index: int
    # In lower case. None where they may be any.
    users: frozenset[str] | None
    # Called only for a share that meets another, since it may have to read policies.
    read: Callable[[], Sides]

    @cached_property
    def sides(self) -> Sides:
        return self.read()

    def meets(self, other: Share) -> bool:
        """Tell whether the two are of different entries, and may have a user in common."""
        known = [users for users in (self.users, other.users) if users is not None]
        return self.index != other.index and (not known or bool(frozenset.intersection(*known)))

    def may_go_before(self, other: Share) -> bool:
        """Tell whether it is safe to have this share done and the other not."""
        sides = (*self.sides, *other.sides)
        if not any(side.boundary or any(map(has_deny, side.documents.values())) for side in sides):
            return True
        # Imported late, so that a converged run does not load the solver.
        from .._policy.transition import is_within_either

        before, after = _together(self.sides.old, other.sides.old), _together(self.sides.new, other.sides.new)
        return is_within_either(_together(self.sides.new, other.sides.old), before, after)


def waits_for_users(runs: Runs, iam: IamReader, of_policies: Sequence[Share]) -> Iterator[Wait]:
    """Yield which writes must wait for which, so that no user gets a policy at the wrong time.

    `of_policies` are the shares of the managed policies. fleet_order.py orders those among the users' own entries.
    """
    users, groups = _entries(runs, UserResource, iam), _entries(runs, GroupResource, iam)
    own_entries = {run.resource.address.name for run in runs if isinstance(run.resource, UserResource)}
    of_users = [share for user in users for share in user.own_share()]
    of_groups = [share for group in groups for share in group.shares_of_members(own_entries)]
    pairs = [*itertools.combinations(of_groups, 2), *itertools.product(of_groups, [*of_users, *of_policies])]
    for one, other in (pair for pair in pairs if pair[0].meets(pair[1])):
        for first, second in ((one, other), (other, one)):
            if not runs[first.index].error and not first.may_go_before(second):
                yield Wait(second.index, first.index)
    for group in groups:
        yield from group.waits_of_movers(users)


def unknown_sides(name: str) -> Sides:
    """Return the sides of a change of which nothing is known, since it could not be planned."""
    return Sides(*(Policies.unnamed([unread_policy(f"{side} {name}", may_deny=True)]) for side in ("old", "new")))


class _Entry:
    """A user or a group that the task writes, or that it could not plan."""

    def __init__(self, index: int, run: Reconciler[Any], iam: IamReader) -> None:
        self.index, self.name = index, run.resource.address.name
        self._run, self._iam = run, iam
        self.before: UserOrGroup | None = run.state and run.state.held
        self.after: UserOrGroup | None = self.before if run.error else run.planned.plan.after.held

    def own_share(self) -> Iterator[Share]:
        """Yield a user's share, which includes the groups that it joins and leaves. Nobody can use a new user yet."""
        before, users = self.before, frozenset([self.name])
        if self._run.error:
            yield Share(self.index, users, lambda: unknown_sides(self.name))
        elif before:
            yield Share(self.index, users, lambda: self._sides(before, self.after or stripped(before)))

    def shares_of_members(self, own_entries: set[str]) -> Iterator[Share]:
        """Yield a group's shares: for those who stay, and for those whom its own entry removes and adds."""
        old, new = _members(self.before), _members(self.after)
        if self._run.error:
            yield Share(self.index, None, lambda: unknown_sides(self.name))
            return
        nothing = UserOrGroup(GROUP, self.name)
        before, after = self.before or nothing, self.after or nothing
        yield Share(self.index, old & new, lambda: self._group_sides)
        yield Share(self.index, old - new - own_entries, lambda: self._sides(before, nothing))
        yield Share(self.index, new - old - own_entries, lambda: self._sides(nothing, after))

    def waits_of_movers(self, users: Sequence[_Entry]) -> Iterator[Wait]:
        """Have a group's users leave before it grants anything, and join after it has taken away what is to go."""
        for user in users if not self._run.error else ():
            was_member, is_member = (self.name in _groups(side) for side in (user.before, user.after))
            may_leave = was_member and (not is_member or user._run.error)
            if may_leave and (self.after is None or self._grants):
                yield Wait(user.index, self.index)
            if is_member and not was_member and (self.before is None or self._takes_away):
                yield Wait(self.index, user.index)

    @cached_property
    def _grants(self) -> bool:
        return not is_within(_together(self._group_sides.new), _together(self._group_sides.old))

    @cached_property
    def _takes_away(self) -> bool:
        return not is_within(_together(self._group_sides.old), _together(self._group_sides.new))

    @cached_property
    def _group_sides(self) -> Sides:
        nothing = UserOrGroup(GROUP, self.name)
        return self._sides(self.before or nothing, self.after or nothing)

    def _sides(self, old: UserOrGroup, new: UserOrGroup) -> Sides:
        edits = policy_edits(old, new, changing_documents(self._run.aws, self._iam, old, new))
        return Sides(
            _side(edits, lambda edit: edit.old, old.boundary), _side(edits, lambda edit: edit.new, new.boundary)
        )


def _entries(runs: Runs, kind: type[UserOrGroupResource], iam: IamReader) -> list[_Entry]:
    return [
        _Entry(index, run, iam)
        for index, run in enumerate(runs)
        if isinstance(run.resource, kind) and (run.error or run.planned.calls)
    ]


def _side(edits: Sequence[Edit], document_of: Callable[[Edit], Document | None], boundary_arn: str) -> Policies:
    """Return one side of some edits. A policy that could not be read may allow and deny anything."""
    documents: dict[str, Document] = {}
    boundary = None
    for edit in edits:
        label, document = f"{edit.slot.name} {edit.name}", document_of(edit)
        if document is not None and edit.slot is Slot.BOUNDARY:
            boundary = document or unread_policy(boundary_arn)
        elif document is not None:
            documents[label] = document or unread_policy(label, may_deny=True)
    return Policies.unnamed(documents.values(), boundary)


def _together(*sides: Policies) -> Policies:
    """Return the policies of a user who has these, and others that are not known."""
    documents = [unread_policy(""), *(document for side in sides for document in side.documents.values())]
    boundary = next((side.boundary for side in sides if side.boundary is not None), None)
    return Policies.unnamed(documents, boundary)


def _members(group: UserOrGroup | None) -> frozenset[str]:
    return frozenset(map(str.lower, group.members if group else ()))


def _groups(user: UserOrGroup | None) -> frozenset[str]:
    return frozenset(map(str.lower, user.groups if user else ()))
