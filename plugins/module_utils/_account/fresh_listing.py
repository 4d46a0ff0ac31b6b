"""A listing of the account that shows what the earlier tasks of the run have written."""

from __future__ import annotations

from functools import partial

from .._engine.context import TaskAws
from .._engine.model.kinds import ResourceKind
from .._engine.model.view import View
from .._engine.reads.freshness import is_stale, read_fresh, recently_written
from .._kinds.iam import POLICY, ROLE
from .listing import LISTED_KINDS, Listing, default_document, list_account
from .roles.read import whole_role_from
from .roles.view import role_view
from .users.read import user_or_group_from
from .users.view import user_or_group_view


def fresh_listing(aws: TaskAws, first: Listing | None = None) -> Listing:
    """List the account until the listing shows what the earlier tasks have written. `first` has just been made."""
    if first and not _is_behind(aws, first):
        return first
    return read_fresh(aws, lambda: list_account(aws), lambda listing: _is_behind(aws, listing))


def _is_behind(aws: TaskAws, listing: Listing) -> bool:
    """Tell whether the listing lacks a write that an earlier task has made."""

    def view_of(kind: ResourceKind, name: str) -> View:
        detail = listing.of_kind(kind).get(name)
        if kind is POLICY:
            return {"document": {"": default_document(detail)} if detail else {}}
        if kind is ROLE:
            return role_view(whole_role_from(detail) if detail else None)
        return user_or_group_view(kind, user_or_group_from(kind, detail) if detail else None)

    return any(
        is_stale(aws, kind, kind.address(name), partial(view_of, kind, name))
        for kind in LISTED_KINDS.values()
        for name in recently_written(aws, kind)
    )
