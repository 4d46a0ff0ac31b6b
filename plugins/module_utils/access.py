"""Tell what a change to a policy grants and takes away. This module is public and needs only the standard library."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ._policy.compare import judge_uncached
from ._policy.language.actions import is_sts_action
from ._policy.language.document import Document, PolicyError, listed, lower, parse, quoted
from ._policy.language.statements import PolicyKind, statements
from ._policy.model.change import NOBODY, Policies, PolicyChange
from ._policy.model.clauses import Request, require_texts
from ._policy.model.names import THE_POLICY
from ._policy.model.rules import PRINCIPAL_KINDS, Rule, read_rules, request_of
from ._values.unknown import has_unknown

__all__ = ["PolicyError", "allows", "compare"]

_BAD_PRINCIPAL = "the principal must be an ARN, or one pair such as {Service: ec2.amazonaws.com}"


def compare(before: object, after: object) -> dict[str, Any]:
    """Return `verdict`, `gained` and `lost` for two identity, trust or resource policies. None is no policy."""
    old = parse({} if before is None else before)
    new = parse({} if after is None else after)
    change = PolicyChange(NOBODY, _infer_kind(old, new), Policies({THE_POLICY: old}), Policies({THE_POLICY: new}))
    return dict(judge_uncached(change))


def allows(
    document: object,
    action: str,
    resource: str = "*",
    context: Mapping[str, object] | None = None,
    principal: str | Mapping[str, str] | None = None,
) -> bool:
    """Tell whether the policy, by itself, allows one request. Without a principal, the caller is anonymous."""
    if not isinstance(action, str) or ":" not in action or {"*", "?"} & set(action):
        raise PolicyError(f"{action!r} is not one action, such as s3:GetObject")
    if not isinstance(resource, str) or not isinstance(context or {}, Mapping):
        raise PolicyError("the resource must be text, and the context a mapping of condition keys to values")
    keys = _context_values(context or {})
    request = request_of(action, resource, _caller(principal), keys)
    rules = [rule for rule in read_rules(parse(document)) if rule.actions.may_include(lower(action))]
    for rule in rules:
        _require_decidable(rule, request)
    matching = [rule for rule in rules if rule.applies(request)]
    # It takes an Allow, and any Deny wins.
    return bool(matching) and all(rule.allows for rule in matching)


def _context_values(context: Mapping[str, object]) -> Request:
    """Return the distinct values of each condition key, as text. A key whose value is None is left out."""
    keys = {}
    for key, value in parse(context).items():
        if value is not None:
            texts = require_texts([quoted(item) for item in listed(value)], key)
            keys[key] = tuple(dict.fromkeys(texts))
    return keys


def _require_decidable(rule: Rule, request: Request) -> None:
    """Raise PolicyError if there is no certain answer to whether the rule applies."""
    if has_unknown(rule.identity):
        raise PolicyError("the answer depends on text that is not known yet")
    for clause in rule.clauses:
        if not clause.quantifier and len(request.get(clause.part, ())) > 1:
            raise PolicyError(f"{clause.key} has several values, and AWS does not define {clause.operator} for that")


def _caller(principal: object) -> str:
    """Return the principal as a request has it: an ARN, a text such as Service=ec2.amazonaws.com, or empty."""
    by_kind = principal if isinstance(principal, Mapping) else {"AWS": principal or ""}
    if len(by_kind) != 1:
        raise PolicyError(_BAD_PRINCIPAL)
    [(kind, name)] = by_kind.items()
    if kind not in PRINCIPAL_KINDS or not isinstance(name, (str, int)):
        raise PolicyError(_BAD_PRINCIPAL)
    if kind != "AWS":
        return f"{kind}={name}"
    text = str(name)
    # A bare host could be a service or an identity provider.
    if "." in text and ":" not in text:
        raise PolicyError(_BAD_PRINCIPAL)
    return f"arn:aws:iam::{text}:root" if text.isdigit() else text


def _infer_kind(*documents: Document) -> PolicyKind:
    """Tell from their elements which kind of policy the documents are."""
    found = [statement for document in documents for statement in statements(document) if isinstance(statement, dict)]
    elements = {field.removeprefix("Not") for statement in found for field in statement}
    if "Principal" not in elements:
        return "identity"
    actions = [action for statement in found for action in listed(statement.get("Action", []))]
    if "Resource" not in elements and any(map(is_sts_action, actions)):
        return "trust"
    return "resource"
