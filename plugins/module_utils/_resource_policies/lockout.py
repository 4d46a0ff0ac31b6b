"""Whether a policy would keep the caller from ever changing it again, for services that do not check that."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._account.conventions import NO_SUCH_ENTITY
from .._aws.client import Aws
from .._policy.language.document import Document
from .._policy.model.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Request
from .._policy.model.doubt import is_doubt, parsable
from .._policy.model.rules import Rule, read_rules
from .._values.arns import last_segment, parse_arn

_PRINCIPAL_ARN = "aws:principalarn"
_ROLE_WITH_PATH = re.compile(r":role/[^'\"]*/")


class Lockout(NamedTuple):
    """A new Deny that applies to the caller, or may."""

    action: str
    caller: str
    # What decides it and is not known, such as a condition key. Without any, it is certain.
    open_keys: tuple[str, ...]


class _Caller(NamedTuple):
    """The caller's role or user."""

    # Empty if it depends on a path which cannot be read.
    arn: str
    # None if that cannot be read.
    has_boundary: bool | None


def find_lockout(aws: Aws, before: Document, after: Document, arn: str, actions: Sequence[str]) -> Lockout | None:
    """Return the surest way in which the new Denys keep the caller from one of these actions on the policy's holder."""
    denies = _new_denies(before, after)
    threats = [(rule, action) for rule in denies for action in actions if rule.actions.include(action.lower())]
    if not threats:
        return None
    caller = _read_caller(aws, after)
    request = {**_request_of_caller(aws, caller), RESOURCE: (arn,)}
    found = [
        Lockout(action, aws.identity.arn, open_keys)
        for rule, action in threats
        if (open_keys := _open_keys(rule, {**request, ACTION: (action.lower(),)}, caller)) is not None
    ]
    return min(found, key=lambda lockout: bool(lockout.open_keys), default=None)


def _new_denies(before: Document, after: Document) -> list[Rule]:
    old = {rule.identity for rule in read_rules(parsable(before))}
    return [rule for rule in read_rules(parsable(after)) if not rule.allows and rule.identity not in old]


def _open_keys(rule: Rule, request: Request, caller: _Caller) -> tuple[str, ...] | None:
    """Return None if a Deny surely spares the request, and otherwise the keys on which that still depends."""

    def is_known(clause: Clause) -> bool:
        variables_are_known = all(symbol.is_variable and symbol.name.lower() in request for symbol in clause.symbols)
        return clause.part in request and variables_are_known

    open_keys = [_what_decides(clause) for clause in rule.clauses if not is_known(clause)]
    for clause in filter(is_known, rule.unmet_clauses(request)):
        # NotPrincipal never spares a caller who has a boundary.
        if not (clause.part == PRINCIPAL and clause.negated) or caller.has_boundary is False:
            return None
        if caller.has_boundary is None:
            open_keys.append("whether it has a permissions boundary")
    return tuple(dict.fromkeys(open_keys))


def _what_decides(clause: Clause) -> str:
    return "a statement that cannot be analysed" if is_doubt(clause.part) else clause.key or clause.part


def _request_of_caller(aws: Aws, caller: _Caller) -> Request:
    """Return all that is known of the caller's requests. The network that they come from is not."""
    identity = aws.identity
    known = {
        PRINCIPAL: identity.arn,
        _PRINCIPAL_ARN: caller.arn,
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


def _read_caller(aws: Aws, policy: Document) -> _Caller:
    """Ask IAM for the caller's role or user. A session's ARN lacks its role's path, and no ARN shows a boundary."""
    arn = aws.identity.arn
    kind, _slash, rest = parse_arn(arn).resource.partition("/")
    if kind == "assumed-role":
        name = rest.partition("/")[0]
        guess = "" if _ROLE_WITH_PATH.search(str(policy)) else aws.identity.iam_arn(f"role/{name}")
        return _find_caller(aws, "Role", name) or _Caller(guess, has_boundary=None)
    if kind == "user" and "NotPrincipal" in str(policy):
        return _find_caller(aws, "User", last_segment(arn)) or _Caller(arn, has_boundary=None)
    return _Caller(arn, has_boundary=False if kind == "root" else None)


def _find_caller(aws: Aws, entity: str, name: str) -> _Caller | None:
    reader = aws.with_own_permissions()
    with reader.unless_denied():
        if reply := reader.find(f"iam:Get{entity}", NO_SUCH_ENTITY, **{f"{entity}Name": name}):
            return _Caller(reply[entity]["Arn"], has_boundary="PermissionsBoundary" in reply[entity])
    return None
