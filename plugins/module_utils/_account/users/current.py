"""Users and groups as the earlier tasks of the run have left them, and what a task leaves of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..._engine.context import TaskAws
from ..._engine.deadline import while_lagging
from ..._engine.model.effect import Effect, Found, link_changes
from ..._engine.model.kinds import ResourceKind
from ..._engine.reads.effects import net_effect_at
from ..._engine.reads.freshness import is_stale, read_fresh
from ..._kinds.iam import USER
from ..._values.arns import account_of
from ..conventions import NOT_VISIBLE_YET
from ..principal import CREATED, EXISTS, ITSELF, principal_effects, with_effects
from ..relations import ITS_GROUPS, ITS_TAGS, holding
from .read import UserOrGroup, read_user_or_group
from .view import user_or_group_view

_OWN_FIELDS = ("name", "path", "arn", "unique_id", "create_date")


def current_user_or_group(
    aws: TaskAws, kind: ResourceKind, name: str, fetch: Callable[[], UserOrGroup | None]
) -> UserOrGroup | None:
    """Return a user or a group as the earlier tasks have left it. `fetch` asks IAM, unless one of them has made it."""
    net_effect = net_effect_at(aws, kind, kind.address(name))
    state = net_effect.state or {}
    if not state.get(EXISTS, True):
        return None
    held = UserOrGroup(kind, name)._replace(**state.get(ITSELF, {})) if state.get(CREATED) else fetch()
    if held is None or net_effect.is_empty:
        return held
    principal = with_effects(held.as_principal(), net_effect)
    return held._replace(
        path=net_effect.edits.get("path", held.path),
        attached=principal.attached,
        inline=principal.inline,
        boundary=principal.boundary,
        tags=net_effect.linked_values(ITS_TAGS, held.tags),
        groups=principal.groups,
        members=tuple(net_effect.linked(holding(USER), held.members)),
    )


def fresh_user_or_group(aws: TaskAws, kind: ResourceKind, name: str) -> UserOrGroup | None:
    """Return IAM's user or group, once reads show the run's writes."""

    def is_behind(held: UserOrGroup | None) -> bool:
        return is_stale(aws, kind, kind.address(name), lambda: user_or_group_view(kind, held))

    def read() -> UserOrGroup | None:
        return while_lagging(aws, lambda: read_user_or_group(aws, kind, name), [NOT_VISIBLE_YET])

    return read_fresh(aws, read, is_behind)


def user_or_group_effects(before: UserOrGroup | None, after: UserOrGroup | None) -> Iterator[Effect]:
    """Yield the effects on a user or a group, on its policies, and on the other end of each membership."""
    known = after or before
    if known is None:
        return
    kind, name, account = known.kind, known.name, account_of(known.arn)
    address = kind.address(name, account)
    if after is None:
        yield Effect(kind, address, {EXISTS: False})
    elif before is None:
        itself = {field: getattr(after, field) for field in _OWN_FIELDS}
        yield Effect(kind, address, {EXISTS: True, CREATED: True, ITSELF: itself})
    old, new = (held or UserOrGroup(kind, name, known.path) for held in (before, after))
    members = link_changes(old.members, new.members)
    yield Effect(kind, address, links={holding(USER): members})
    found = Found(before and before.as_principal(is_live=True))
    yield from principal_effects(old.as_principal(), new.as_principal(), account, found)
    for user, joined in members.items():
        yield Effect(USER, USER.address(user, account), links={ITS_GROUPS: {name: joined}})
