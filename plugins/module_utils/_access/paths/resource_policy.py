"""Deciding a request by a caller's policies together with those of the resource, such as a role's trust."""

from __future__ import annotations

import functools
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from ..._policy.model.clauses import PRINCIPAL, Clause
from ..._policy.model.globs import Glob
from ..._policy.model.patterns import whole_account
from ..._policy.model.rules import Rule
from ..._policy.solver.permits import Facts, Permit, Route, find_permit
from ..._values.arns import account_of, last_segment, parse_arn
from ..._values.unknown import has_unknown
from .actor import Actor, boundary_group
from .rulebook import PolicyRules

ANY_ACCOUNT = "*"


class _Naming(Enum):
    """How an Allow of the resource's policy names a caller."""

    # That only leaves the decision to the caller's own policies.
    ITS_ACCOUNT = auto()
    # That needs no Allow of the caller's own, but its boundary still applies.
    ITS_ROLE = auto()
    # As a user, a session or anyone. Only a Deny can stop that.
    ITSELF = auto()


class ResourceRules(NamedTuple):
    """The policy of a resource. A caller from another account needs an Allow there, and one of its own."""

    rules: PolicyRules
    # Whether nothing is allowed without it, as with a role's trust and a key's policy.
    must_allow: bool

    def permit(self, caller: Actor, action: str, request: Facts) -> Permit | None:
        """Return why the caller can make the request, or None if it cannot."""
        caller.rulebook.spend()
        own, theirs = caller.permissions(action), self.rules.for_action(action)
        named: dict[_Naming, list[Rule]] = {naming: [] for naming in _Naming}
        for rule in theirs.allows:
            principals, rest = split_principals(rule)
            for naming in _namings(principals, caller) if principals else ():
                named[naming].append(rest)
        any_naming = [rule for rules in named.values() for rule in rules]
        routes: list[Route] = [[own.allows, *boundary_group(own), any_naming]]
        if request.of("aws:resourceaccount") == (caller.account,):
            routes = [
                [named[_Naming.ITSELF]],
                [named[_Naming.ITS_ROLE], *boundary_group(own)],
                routes[0] if self.must_allow else [own.allows, *boundary_group(own)],
            ]
        return find_permit(
            [route for route in routes if all(route)], (*own.denies, *theirs.denies), caller.as_caller.merged(request)
        )


@functools.lru_cache(maxsize=4096)
def split_principals(rule: Rule) -> tuple[Clause | None, Rule]:
    """Return a rule's test of the principal, and the rule without it."""
    principals = next((clause for clause in rule.clauses if clause.part == PRINCIPAL), None)
    return principals, replace(rule, clauses=tuple(clause for clause in rule.clauses if clause is not principals))


@functools.lru_cache(maxsize=50_000)
def accounts_let_in(policy: PolicyRules) -> frozenset[str]:
    """Return the accounts whose principals a policy's Allows name, with ANY_ACCOUNT if they may be of any."""
    accounts = set()
    for principals in filter(None, (split_principals(rule)[0] for rule in policy.allows)):
        for glob in principals.globs:
            account = whole_account(glob.text) or account_of(glob.text)
            if principals.negated or glob.text == "*" or has_unknown(account or glob.text):
                accounts.add(ANY_ACCOUNT)
            elif account and "-provider/" not in glob.text:
                accounts.add(account)
    return frozenset(accounts)


def _namings(principals: Clause, caller: Actor) -> set[_Naming]:
    [session] = caller.as_caller.values[PRINCIPAL]
    if principals.negated:
        return {_Naming.ITSELF} if principals.holds((session,)) else set()
    return {naming for glob in principals.globs if (naming := _naming(glob, session, caller))}


def _naming(principal: Glob, session: str, caller: Actor) -> _Naming | None:
    is_role = session != caller.plain_arn
    # A role's caller chooses the name of its session.
    if is_role and principal.text.startswith(session.removesuffix(last_segment(session))):
        return _Naming.ITSELF
    if not (principal.widened.matches(session) or principal.widened.matches(caller.plain_arn)):
        return None
    if whole_account(principal.text):
        return _Naming.ITS_ACCOUNT
    return _Naming.ITS_ROLE if is_role and parse_arn(principal.text).resource.startswith("role/") else _Naming.ITSELF
