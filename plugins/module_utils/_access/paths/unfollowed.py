"""New permissions to assume a role in an account that is not linked, where no path can be followed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._engine.model.findings import Unfollowed
from ..._policy.memo import memoized
from ..._policy.model.budget import UndecidedError
from ..._policy.model.change import PolicyChange
from ..._policy.model.rules import Rule, read_rules
from ..._policy.solver.gains import find_gains
from ..._policy.solver.queries import Scope, read_sides
from ..._values.arns import account_of
from ..._values.text import join_first
from ..changes import Comparison
from .catalogue import ASSUME_ROLE

_MOST_NAMED = 3


def unfollowed_in(comparison: Comparison, linked: Sequence[str]) -> Iterator[Unfollowed]:
    known = [comparison.after.caller.account, *linked]
    for change in (one for one in comparison.changes if one.kind == "identity" and not one.is_unheld):
        if place := memoized(change, ["unfollowed", known], partial(_place, change, known)):
            yield Unfollowed(str(change.subject), f"it may now assume roles in {place}, so no path is followed there")


def _place(change: PolicyChange, known: Sequence[str]) -> str:
    """Name the other accounts in which a subject may newly assume roles, or return "" if there are none."""
    try:
        before, after = (replace(side, is_known_to_resources=False) for side in read_sides(change))
    except UndecidedError:
        # Its verdict is `unknown`, which says more.
        return ""
    found = find_gains(before, after, change.partial, Scope(_assuming_in(["*"]), _assuming_in(known)))
    accounts = sorted({account_of(resource) for gain in found.gains for resource in gain.resources})
    if found.undecided or not all(map(str.isdigit, accounts)):
        return "accounts that are not linked"
    if len(accounts) > 1:
        return f"accounts {join_first(accounts, _MOST_NAMED)}, which are not linked"
    return f"account {accounts[0]}, which is not linked" if accounts else ""


def _assuming_in(accounts: Sequence[str]) -> tuple[Rule, ...]:
    roles = [f"arn:*:iam::{account}:role/*" for account in accounts]
    return read_rules({"Statement": {"Effect": "Deny", "Action": ASSUME_ROLE, "Resource": roles}})
