"""Check a change against a guard.

Each limit becomes one or more searches for gains within a scope, and whatever they find is refused. For example,
`never: [iam:*]` looks for gained requests whose action matches iam:*. What cannot be decided is refused too.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..explain.entries import entries
from ..explain.phrases import display_text, request_phrase, sentence
from ..explain.private_values import without_private_values
from ..explain.results import Access
from ..language.document import Document
from ..language.routes import are_routes
from ..language.statements import PolicyKind
from ..memo import memoized
from ..model.budget import UndecidedError
from ..model.change import NOBODY, PolicyChange, trust_change
from ..model.clauses import PRINCIPAL
from ..model.names import PolicyRef, Slot
from ..model.rules import read_rules
from ..model.trusted import Trusted
from ..solver.administrators import ALL_OF_IAM, is_administrator
from ..solver.exposure import SERVICE_CALLERS, names_untrusted_source, trusted_callers
from ..solver.gains import Gains, solve
from ..solver.queries import Permissions, Scope, queries, read_sides
from .exemptions import Spared
from .settings import Guard

_MOST_SHOWN = 3


class _Check(NamedTuple):
    """The arguments of one search for gains. Whatever it finds is refused."""

    after: Permissions
    partial: bool
    scope: Scope


class Breach(NamedTuple):
    """Something that a change gains, or may gain, against one limit of a guard."""

    # The field of the guard, such as "never".
    limit: str
    # A sentence without its subject.
    text: str
    # One action that is gained. Empty if the change cannot be judged.
    action: str = ""


def refusals(guard: Guard, change: PolicyChange, own_account: str) -> list[str]:
    """Return a sentence for each thing that the guard refuses. With none, the change may go ahead."""
    return [guard.refusal(one.limit, f"{change.subject} {one.text}") for one in breaches(guard, change, own_account)]


def breaches(guard: Guard, change: PolicyChange, own_account: str) -> list[Breach]:
    """Return what breaks the guard's limits, and is not exempt."""
    if guard.spares_entirely(change.subject):
        return []

    def work_out() -> list[Breach]:
        found = forbidden_gains(guard, change, own_account)
        return [breach for limit, gains in found.items() for breach in _described(limit, gains, change)]

    parameters = [replace(guard, exemptions=()), Spared.of(guard, change), change.is_unheld, own_account]
    return memoized(change, repr(parameters), work_out)


def admits_outsiders(trust: Document, trusted: Trusted, own_account: str) -> bool:
    """Tell whether a trust policy lets in a caller who is neither trusted nor of the own account."""
    guard = Guard(trusted_accounts=trusted.accounts, trusted_organizations=trusted.organizations)
    return bool(breaches(guard, trust_change(NOBODY, None, trust), own_account))


def forbidden_gains(guard: Guard, change: PolicyChange, own_account: str) -> dict[str, Gains]:
    """Return, for each limit that applies to the change, the gains that break it and are not exempt."""
    limits = [limit for limit in guard.limits if _applies(limit, change)]
    if not limits:
        return {}
    try:
        before, after = read_sides(change)
        checks = {limit: _checks(limit, guard, change, (before, after), own_account) for limit in limits}
    except UndecidedError as error:
        return {limits[0]: Gains([], str(error))}
    spared = Spared.of(guard, change)
    return {
        limit: solve(spared.left_of(query for check in of_limit for query in queries(before, *check)))
        for limit, of_limit in checks.items()
    }


def _described(limit: str, found: Gains, change: PolicyChange) -> list[Breach]:
    """Describe the widest gains, or else the reason why there may be some."""
    refused = entries(found.gains, change.kind)
    if shown := [without_private_values(one, change.private_values) for one in refused[:_MOST_SHOWN]]:
        return [Breach(limit, _refused_text(one, change.kind), one["example"]["action"]) for one in shown]
    return [Breach(limit, display_text(f"cannot be judged, since {found.undecided}"))] if found.undecided else []


def _refused_text(entry: Access, kind: PolicyKind) -> str:
    """Describe a refused entry, with its example unless that would only repeat it."""
    verb, rest = sentence(entry, with_example=False)
    example = request_phrase(entry["example"], with_resource=kind != "trust")
    # The wide gap before the cause suits a list, but not an error message.
    text = f"{verb} {rest.replace('   (', ' (')}"
    if rest.startswith(example) or are_routes(entry["actions"], entry["resources"]):
        return text
    return f"{text}. For example: {example}"


def _applies(limit: str, change: PolicyChange) -> bool:
    """A trust policy says who may become a role, not what anyone may do, so limits on actions leave it alone."""
    if limit == "no_new_administrators":
        # What cannot be read may be anything, such as a template that makes a role.
        return (change.kind == "identity" and not change.is_unheld) or bool(change.after.unread)
    return limit not in {"trust": ("within", "never"), "identity": ("trusted_accounts",), "resource": ()}[change.kind]


def _checks(
    limit: str, guard: Guard, change: PolicyChange, sides: tuple[Permissions, Permissions], own_account: str
) -> list[_Check]:
    """Return the searches that together find all that breaks one limit."""
    before, after = sides
    if limit == "no_new_access":
        return [_Check(after, change.partial, Scope())]
    if limit == "no_new_administrators":
        is_new = is_administrator(after) and not is_administrator(before)
        return [_Check(after, change.partial, Scope(inside=ALL_OF_IAM))] if is_new else []
    if limit == "never":
        banned = read_rules({"Statement": {"Effect": "Deny", "Action": list(guard.never)}})
        return [_Check(after, change.partial, Scope(inside=banned))]
    if limit == "within":
        return [_Check(after, change.partial, scope) for scope in _scopes_beyond(guard.within or {}, change.kind)]
    return _outsider_checks(after, (guard.trusted or Trusted()).with_account(own_account))


def _scopes_beyond(within: Document, kind: PolicyKind) -> list[Scope]:
    """Return scopes for the requests that a policy does not allow: those outside its Allows, and those in each Deny."""
    rules = read_rules(within, PolicyRef(Slot.OTHER, "guard.within"))
    if kind == "identity":
        # A statement about principals says nothing about an identity policy.
        rules = tuple(rule for rule in rules if all(clause.part != PRINCIPAL for clause in rule.clauses))
    not_allowed = Scope(outside=tuple(rule for rule in rules if rule.allows))
    denied = [Scope(inside=(rule,)) for rule in rules if not rule.allows]
    return [not_allowed, *denied]


def _outsider_checks(after: Permissions, trusted: Trusted) -> list[_Check]:
    """Return the searches for gains of callers who are not trusted.

    An AWS service counts as such a caller only in a statement that lets it act for another account.
    """
    insiders = tuple(trusted_callers(after, trusted))
    for_others = tuple(rule for rule in after.allows if names_untrusted_source(rule, trusted))
    remaining = tuple(rule for rule in after.allows if rule not in for_others)
    # An outsider needs an Allow in this very policy, so the policies that are not given do not matter.
    return [
        _Check(replace(after, allows=for_others), partial=False, scope=Scope(outside=insiders)),
        _Check(replace(after, allows=remaining), partial=False, scope=Scope(outside=(*insiders, SERVICE_CALLERS))),
    ]
