"""Break "what does `after` allow that `before` does not?" into queries about single statements.

A set of policies allows a request if some Allow matches it, no Deny matches it, and the boundary, if there is one,
allows it too. So there are three ways in which `before` can have refused a request that `after` allows:

1. No Allow matched it. There is a query for each new Allow.
2. A Deny matched it. There is a query for each pair of a removed Deny and an Allow.
3. The boundary did not allow it. There is a query for each Allow.

For example, if `Allow s3:Get*` becomes `Allow s3:*` and `Deny s3:Delete*`, there is one query: which requests match
s3:*, but neither s3:Get* nor s3:Delete*? The module `gains` answers it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from ..._values.unknown import has_unknown
from ..language.document import Document
from ..model.budget import UndecidedError
from ..model.change import Policies, PolicyChange
from ..model.clauses import PRINCIPAL, Request
from ..model.globs import Glob
from ..model.names import BOUNDARY, PolicyRef
from ..model.patterns import action_pattern, exact_principal_pattern, whole_account
from ..model.rules import ALLOW_ALL, Actions, Rule, RuleIndex, read_rules, requested_service


@dataclass(frozen=True)
class Permissions:
    """The rules of one side of a change, sorted by the part that they play in a decision."""

    allows: tuple[Rule, ...] = ()
    # The Denys of the policies and of the boundary.
    denies: tuple[Rule, ...] = ()
    # The Allows of the boundary, or None without a boundary.
    boundary: tuple[Rule, ...] | None = None
    # Whether a resource's own policy may allow what these do not. Their Denys hold there too.
    is_known_to_resources: bool = False


# The services in which a resource's own policy can let in a caller of its account that has no Allow itself.
_SERVICES_WITH_POLICIES = (
    *("s3", "kms", "secretsmanager", "sqs", "sns", "ecr", "elasticfilesystem", "lambda", "dynamodb", "kinesis"),
    *("events", "logs", "execute-api", "es", "glue", "backup", "codeartifact"),
)
ALLOWED_BY_RESOURCES = replace(
    ALLOW_ALL, actions=Actions((action_pattern(f"{service}:*") for service in _SERVICES_WITH_POLICIES), negated=False)
)


def read_sides(change: PolicyChange) -> tuple[Permissions, Permissions]:
    """Return the permissions before and after. Raise UndecidedError if a policy is unread or malformed."""
    reasons = dict.fromkeys((*change.before.unread, *change.after.unread))
    if reasons:
        raise UndecidedError("; ".join(reason.rstrip(".") for reason in reasons))
    before, after = (read_permissions(side, change.owner) for side in (change.before, change.after))
    return before, replace(after, is_known_to_resources=change.is_of_lasting_principal)


def read_permissions(policies: Policies, owner: str = "") -> Permissions:
    """Read the rules of all the policies. `owner` is the account of the resource, if they are resource policies."""

    def rules_of(document: Document, ref: PolicyRef) -> list[Rule]:
        rules = read_rules(document, ref)
        values = policies.request_values
        return list(filter(None, (rule.given(values) for rule in rules)) if values else rules)

    rules = [rule for ref, document in policies.documents.items() for rule in rules_of(document, ref)]
    boundary_rules = rules_of(policies.boundary or {}, BOUNDARY)
    allows = tuple(rule for rule in rules if rule.allows)
    if owner:
        allows = tuple(_with_owner_as_root(rule, owner) for rule in allows)
    denies = tuple(rule for rule in (*rules, *boundary_rules) if not rule.allows)
    if policies.boundary is None:
        return Permissions(allows, denies)
    return Permissions(allows, denies, boundary=tuple(rule for rule in boundary_rules if rule.allows))


def _with_owner_as_root(rule: Rule, owner: str) -> Rule:
    """Narrow a principal that is the resource's own account to the root of that account.

    To allow the own account only leaves the decision to IAM policies, while a role that is named needs nothing more.
    So to name one of the account's roles is a gain, even if the account was allowed already.
    """

    def narrowed(principal: Glob) -> Glob:
        account = whole_account(principal.text)
        if account and (account == owner or has_unknown(owner)):
            return exact_principal_pattern("AWS", principal.text)
        return principal

    clauses = []
    for clause in rule.clauses:
        if clause.part == PRINCIPAL and not clause.negated:
            clauses.append(replace(clause, patterns=tuple(map(narrowed, clause.globs))))
        else:
            clauses.append(clause)
    return replace(rule, clauses=tuple(clauses))


class Scope(NamedTuple):
    """Limits a search to the requests that match all the rules of `inside`, and none of `outside`."""

    inside: tuple[Rule, ...] = ()
    outside: tuple[Rule, ...] = ()


@dataclass(frozen=True, eq=False)
class Query:
    """Describes a set of requests by the rules that they must and must not match. The rules' effects play no part."""

    # The Allow that lets the requests in.
    grant: Rule
    # They must match all of these too,
    inside: tuple[Rule, ...]
    # none of these,
    outside: RuleIndex
    # and at least one of these, unless it is None.
    boundary: RuleIndex | None
    # What refused the requests before. With neither, it was the lack of an Allow.
    lifted_deny: Rule | None = None
    lifted_boundary: bool = False

    def matches(self, request: Request) -> bool:
        """Tell whether the request is in the set."""
        service = requested_service(request)
        if not all(rule.applies(request) for rule in (self.grant, *self.inside)):
            return False
        if any(rule.applies(request) for rule in self.outside.for_service(service)):
            return False
        return self.boundary is None or any(rule.applies(request) for rule in self.boundary.for_service(service))


def queries(before: Permissions, after: Permissions, partial: bool, scope: Scope) -> Iterator[Query]:
    """Yield queries that together match all the requests in the scope which `after` allows and `before` does not.

    With `partial`, policies that are not given may allow anything, so whatever is no longer refused counts as gained.
    """
    still_refused = (*after.denies, *scope.outside)
    boundary = None if after.boundary is None else RuleIndex(after.boundary)

    def without_refusal(refusals: tuple[Rule, ...]) -> list[tuple[Rule, RuleIndex]]:
        """Return each Allow that may let a request in which is no longer refused, with the rules that it must miss."""
        outside = RuleIndex(refusals)
        own = [(grant, outside) for grant in after.allows]
        if partial:
            # An Allow that names callers says who is let in, which the Deny alone does not.
            named = [grant for grant in after.allows if any(clause.part == PRINCIPAL for clause in grant.clauses)]
            return [*((grant, outside) for grant in named), (ALLOW_ALL, RuleIndex((*refusals, *named)))]
        if after.is_known_to_resources:
            return [*own, (ALLOWED_BY_RESOURCES, RuleIndex((*refusals, *after.allows)))]
        return own

    # 1. No Allow matched before.
    outside = RuleIndex((*before.allows, *still_refused))
    for grant in _only_in(after.allows, before.allows):
        yield Query(grant, scope.inside, outside, boundary)

    # 2. A Deny matched before.
    lifted = _only_in(before.denies, after.denies)
    for deny, (grant, outside) in product(lifted, without_refusal(still_refused) if lifted else ()):
        yield Query(grant, (deny, *scope.inside), outside, boundary, lifted_deny=deny)
    if lifted and after.boundary is not None and (partial or after.is_known_to_resources):
        # A boundary does not limit what a resource grants to a user, to a session or to "*". A Deny does.
        grant, outside = ALLOW_ALL if partial else ALLOWED_BY_RESOURCES, RuleIndex((*still_refused, *after.boundary))
        for deny in lifted:
            yield Query(grant, (deny, *scope.inside), outside, None, lifted_deny=deny)

    # 3. The boundary did not allow it before.
    if before.boundary is not None:
        added = None if after.boundary is None else RuleIndex(_only_in(after.boundary, before.boundary))
        for grant, outside in without_refusal((*before.boundary, *still_refused)):
            yield Query(grant, scope.inside, outside, added, lifted_boundary=True)


def _only_in(rules: Sequence[Rule], others: Sequence[Rule]) -> list[Rule]:
    """Return the rules that have no identical rule among the others."""
    identities = {rule.identity for rule in others}
    return [rule for rule in rules if rule.identity not in identities]
