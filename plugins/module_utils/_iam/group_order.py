"""The order of a task's writes to groups, and to the users who join, leave or stay in them.

A group takes access away before its users change, and grants access after them. A user joins the groups that deny
before the others, and leaves them last.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._account.conventions import is_aws_managed
from .._account.users.read import UserOrGroup
from .._engine.apply.coordination import Runs
from .._engine.apply.order import Precedence, Stage
from .._policy.language.statements import has_deny
from .identity.policy_order import Documents, PolicyOrder
from .users.resource import GroupResource, UserOrGroupResource, UserResource


class _Change(NamedTuple):
    """A user or a group that the task writes."""

    stage: Stage
    name: str
    before: UserOrGroup | None
    after: UserOrGroup | None
    documents: Documents


def order_groups(runs: Runs) -> Iterator[Precedence]:
    """Yield which writes must wait for which, so that nobody gets a group's policies at the wrong time."""
    users, groups = _changes(runs, UserResource), _changes(runs, GroupResource)
    for group in groups if users else ():
        yield from _around(group, users)
    yield from _between(groups, own_entries={user.name.lower() for user in users})


def _changes(runs: Runs, kind: type[UserOrGroupResource]) -> list[_Change]:
    return [
        _Change(
            Stage(index), run.resource.name, run.state.held, run.planned.plan.after.held, run.state.lookups.documents
        )
        for index, run in enumerate(runs)
        if isinstance(run.resource, kind) and run.plans and run.planned.calls
    ]


def _around(group: _Change, users: Sequence[_Change]) -> Iterator[Precedence]:
    """Put a group's writes before or after those of each of its users. A group that goes waits for them anyway."""
    if group.after is None:
        return
    grants, comes_first = False, True
    if group.before:
        order = PolicyOrder(group.before, group.after, group.documents)
        grants, comes_first = not order.grants_nothing_new(), not order.takes_nothing_away()
    for user in users:
        was_member, is_member = (_is_in(group.name, side) for side in (user.before, user.after))
        must_go_first, must_go_last = was_member and grants, is_member and comes_first
        # No order is known to be safe for a user who stays in a group that both grants and takes away.
        if must_go_first != must_go_last:
            yield Precedence(user.stage, group.stage) if must_go_first else Precedence(group.stage, user.stage)


def _between(groups: Sequence[_Change], own_entries: set[str]) -> Iterator[Precedence]:
    """Order the groups that add or remove the same user. One with an entry of its own orders that itself."""
    ranks: dict[str, list[tuple[int, Stage]]] = {}
    for group in groups:
        old, new = ({name.lower() for name in side.members} if side else set() for side in (group.before, group.after))
        for user in (old ^ new) - own_entries:
            rank = -_likelihood_of_deny(group.after) if user in new else _likelihood_of_deny(group.before)
            ranks.setdefault(user, []).append((rank, group.stage))
    pairs = (pair for ranked in ranks.values() for pair in itertools.combinations(sorted(ranked), 2))
    yield from {Precedence(earlier, later) for (lower, earlier), (higher, later) in pairs if lower < higher}


def _likelihood_of_deny(group: UserOrGroup | None) -> int:
    """Return 2 for a Deny in an inline policy, 1 for a managed policy that may have one, and otherwise 0."""
    if group is None:
        return 0
    if any(map(has_deny, group.inline.values())):
        return 2
    return int(any(not is_aws_managed(arn) or "Deny" in arn for arn in group.attached))


def _is_in(group: str, user: UserOrGroup | None) -> bool:
    return user is not None and group.lower() in map(str.lower, user.groups)
