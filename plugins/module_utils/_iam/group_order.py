"""The order of a task's writes to groups, and to the users who join, leave or stay in them.

A group takes access away before its users change, and grants access after them.
"""

from __future__ import annotations

from collections.abc import Iterator

from .._account.users.read import UserOrGroup
from .._engine.apply.coordination import Runs
from .._engine.apply.order import Precedence, Stage
from .identity.policy_order import PolicyOrder
from .users.resource import GroupResource, UserResource


def order_groups(runs: Runs) -> Iterator[Precedence]:
    """Yield which writes must wait for which, so that nobody gets a group's policies at the wrong time."""
    writers = [(Stage(index), run) for index, run in enumerate(runs) if run.plans and run.planned.calls]
    users = [
        (stage, run.state.held, run.planned.plan.after.held)
        for stage, run in writers
        if isinstance(run.resource, UserResource)
    ]
    for group, run in writers if users else ():
        if not (isinstance(run.resource, GroupResource) and run.state.held and run.planned.plan.after.held):
            continue
        order = PolicyOrder(run.state.held, run.planned.plan.after.held, run.state.lookups.documents)
        grants, takes_away = not order.grants_nothing_new(), not order.takes_nothing_away()
        for user, before, after in users:
            was_member, is_member = (_is_in(run.resource.name, side) for side in (before, after))
            must_go_first, must_go_last = was_member and grants, is_member and takes_away
            # No order is known to be safe for a user who stays in a group that does both.
            if must_go_first != must_go_last:
                yield Precedence(user, group) if must_go_first else Precedence(group, user)


def _is_in(group: str, user: UserOrGroup | None) -> bool:
    return user is not None and group.lower() in map(str.lower, user.groups)
