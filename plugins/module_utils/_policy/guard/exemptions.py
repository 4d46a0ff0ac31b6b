"""Holding gains to the limits of exemptions. Each exemption becomes rules, which the solver then searches outside."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ..language.document import ORGANIZATION_ID
from ..language.statements import PolicyKind
from ..model.budget import UndecidedError
from ..model.change import PolicyChange
from ..model.clauses import PRINCIPAL, Clause
from ..model.names import PolicyRef, Slot
from ..model.patterns import principal_patterns, whole_account
from ..model.rules import ALLOW_ALL, PRINCIPAL_KINDS, Rule, RuleIndex, read_rules
from ..model.trusted import Trusted
from ..solver.exposure import members_of
from ..solver.gains import solve
from ..solver.queries import Query, Scope, queries, read_sides
from .settings import Exemption, Guard

_SOURCE = PolicyRef(Slot.OTHER, "an exemption")


class Spared(NamedTuple):
    """The exemptions that apply to one change."""

    kind: PolicyKind
    # Those of its subject.
    own: list[Exemption]
    # Those of each group that its subject is in, by the name that the group's policies have for it.
    by_group: Mapping[str, list[Exemption]]

    @classmethod
    def of(cls, guard: Guard, change: PolicyChange) -> Spared:
        by_group = {name: guard.exemptions_for(group) for name, group in change.groups.items()}
        return cls(
            change.kind, guard.exemptions_for(change.subject), {name: some for name, some in by_group.items() if some}
        )

    def applying_to(self, query: Query) -> list[Exemption]:
        return [*self.own, *self.by_group.get(group_behind(query), ())]

    def left_of(self, asked: Iterable[Query]) -> Iterator[Query]:
        """Yield the queries without the requests that are spared."""
        for query in asked:
            rules = [rule for exemption in self.applying_to(query) for rule in rules_of(exemption, self.kind)]
            yield replace(query, outside=RuleIndex((*query.outside.rules, *rules))) if rules else query


def group_behind(query: Query) -> str:
    """Name the group through which a query's requests are gained, or return "" if they are gained otherwise."""
    cause = query.lifted_deny or query.grant
    return cause.source.group if cause.source and not query.lifted_boundary else ""


def rules_of(exemption: Exemption, kind: PolicyKind) -> list[Rule]:
    """Return rules that match what an exemption spares in one kind of policy. Raise UndecidedError if it is malformed.

    An exemption for what a role may do must not let anybody into that role, so a trust takes one with `principals`.
    """
    if exemption.spares_everything:
        return [ALLOW_ALL]
    fits = {
        "identity": not exemption.principals,
        "trust": bool(exemption.principals) and not exemption.resources,
        "resource": True,
    }
    if not fits[kind]:
        return []
    statement = {
        "Effect": "Allow",
        "Action": list(exemption.actions or ["*"]),
        "Resource": list(exemption.resources or ["*"]),
        "Condition": exemption.condition or {},
    }
    [rule] = read_rules({"Version": "2012-10-17", "Statement": statement}, _SOURCE)
    return [replace(rule, source=None, clauses=rule.clauses + tests) for tests in _callers(exemption.principals)]


def _callers(principals: tuple[str, ...]) -> list[tuple[Clause, ...]]:
    """Return the tests by which a request can show that it comes from one of these. Any one set will do."""
    if not principals or "*" in principals:
        return [()]
    named = tuple(glob for name in principals for kind in PRINCIPAL_KINDS for glob in principal_patterns(kind, name))
    accounts = tuple(filter(None, map(whole_account, principals)))
    organizations = tuple(filter(ORGANIZATION_ID.fullmatch, principals))
    return [(Clause(PRINCIPAL, named),), *(rule.clauses for rule in members_of(Trusted(accounts, organizations)))]


def exemptions_used(guard: Guard, change: PolicyChange) -> list[Exemption]:
    """Return the exemptions that spare something which a change may gain."""
    spared = Spared.of(guard, change)
    candidates = [*spared.own, *(one for of_group in spared.by_group.values() for one in of_group)]
    return [one for one in candidates if (one.spares_everything and one in spared.own) or _is_used(one, spared, change)]


def _is_used(exemption: Exemption, spared: Spared, change: PolicyChange) -> bool:
    try:
        before, after = read_sides(change)
    except UndecidedError:
        return False
    for rule in rules_of(exemption, change.kind):
        asked = queries(before, after, change.partial, Scope(inside=(rule,)))
        found = solve(query for query in asked if exemption in spared.applying_to(query))
        if found.gains or found.undecided:
            return True
    return False
