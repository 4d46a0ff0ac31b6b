"""Whether a policy would keep the caller from ever changing it again, for services that do not check that."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from .._account.conventions import NO_SUCH_ENTITY
from .._aws.client import Aws
from .._policy.language.document import Document
from .._policy.model.budget import UndecidedError
from .._policy.model.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Request
from .._policy.model.rules import Rule, read_rules
from .._values.arns import parse_arn

_PRINCIPAL_ARN = "aws:principalarn"
_ROLE_WITH_PATH = re.compile(r":role/[^'\"]*/")


class Lockout(NamedTuple):
    """A new Deny that applies to the caller, or may."""

    action: str
    caller: str
    # The condition keys that decide it, and whose values only AWS knows. Without any, it is certain.
    open_keys: tuple[str, ...]


def find_lockout(aws: Aws, before: Document, after: Document, arn: str, actions: Iterable[str]) -> Lockout | None:
    """Return the surest way in which the new Denys keep the caller from one of these actions on the policy's holder."""
    try:
        old = {rule.identity for rule in read_rules(before, "")}
        denies = [rule for rule in read_rules(after, "") if not rule.allows and rule.identity not in old]
    except UndecidedError:
        return None
    threats = [(rule, action) for rule in denies for action in actions if rule.actions.include(action.lower())]
    if not threats:
        return None
    request = {**_request_of_caller(aws, after), RESOURCE: (arn,)}
    found = [
        Lockout(action, aws.identity.arn, open_keys)
        for rule, action in threats
        if (open_keys := _open_keys(rule, {**request, ACTION: (action.lower(),)})) is not None
    ]
    return min(found, key=lambda lockout: bool(lockout.open_keys), default=None)


def _open_keys(rule: Rule, request: Request) -> tuple[str, ...] | None:
    """Return None if a Deny surely spares the request, and otherwise the keys on which that still depends."""

    def is_known(clause: Clause) -> bool:
        variables_are_known = all(symbol.is_variable and symbol.name.lower() in request for symbol in clause.symbols)
        return clause.part in request and variables_are_known

    undecided = [clause for clause in rule.clauses if not is_known(clause)]
    if any(clause not in undecided for clause in rule.unmet_clauses(request)):
        return None
    return tuple(dict.fromkeys(clause.key or clause.part for clause in undecided))


def _request_of_caller(aws: Aws, policy: Document) -> Request:
    """Return all that is known of the caller's requests. The network that they come from is not."""
    identity = aws.identity
    known = {
        PRINCIPAL: identity.arn,
        _PRINCIPAL_ARN: _principal_arn(aws, policy),
        "aws:principalaccount": identity.account,
        "aws:resourceaccount": identity.account,
        "s3:resourceaccount": identity.account,
        "aws:userid": identity.user_id,
        "aws:principalisawsservice": "false",
        "aws:viaawsservice": "false",
        "aws:securetransport": "true",
        "s3:tlsversion": "1.3",
    }
    return {key: (value,) for key, value in known.items() if value}


def _principal_arn(aws: Aws, policy: Document) -> str:
    """Return the ARN of the caller's role or user, or "" if that depends on a path which cannot be read."""
    kind, _slash, rest = parse_arn(aws.identity.arn).resource.partition("/")
    if kind != "assumed-role":
        return aws.identity.arn
    name = rest.partition("/")[0]
    # A session's ARN lacks its role's path.
    reader = aws.with_own_permissions()
    with reader.unless_denied():
        if reply := reader.find("iam:GetRole", NO_SUCH_ENTITY, RoleName=name):
            return str(reply["Role"]["Arn"])
    return "" if _ROLE_WITH_PATH.search(str(policy)) else aws.identity.iam_arn(f"role/{name}")
