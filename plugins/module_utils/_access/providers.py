"""What a change to an OIDC provider means to the roles that trust it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from .._account.conventions import issuer_of
from .._account.principal import Principal
from .._policy.language.document import Document, listed
from .._policy.language.statements import principals, statements
from .._policy.model.change import NO_POLICIES, Policies, PolicyChange, trust_change
from .._policy.model.names import Subject
from .entries import Provider
from .model import Model


class _Tokens(NamedTuple):
    """The tokens that a provider lets in."""

    exists: bool
    # Their audiences. None means that those do not matter to the change.
    client_ids: Collection[str] | None = None


def changes_of_role(
    role: Principal, arn: str, old: Provider | None, new: Provider | None, model: Model
) -> Iterator[PolicyChange]:
    """Yield what a role that trusts the provider holds, and who may assume it through that before and after."""
    subject, held = Subject(role.kind.name, role.name), model.policies_of(role)
    sides = (_Tokens(one is not None, one.client_ids if one and old and new else None) for one in (old, new))
    before, after = (_trust_through(role.trust or {}, arn, tokens) for tokens in sides)
    yield PolicyChange(subject, "identity", held, held)
    yield trust_change(subject, before, after)


def with_unknown_roles(subject: Subject, old: Provider | None, new: Provider | None, cause: str) -> PolicyChange:
    """Return the change of a provider where the roles that trust it cannot be read."""
    reason = f"the roles that trust it are not known: {cause}"
    if lets_more_in(old, new):
        return PolicyChange(subject, "trust", NO_POLICIES, Policies({}, unread=(reason,)), stands_for_others=True)
    return PolicyChange(subject, "trust", NO_POLICIES, NO_POLICIES, caveat=reason)


def lets_more_in(old: Provider | None, new: Provider | None) -> bool:
    return new is not None and (old is None or not {*new.client_ids} <= {*old.client_ids})


def _trust_through(trust: Document, arn: str, tokens: _Tokens) -> Document | None:
    """Return the part of a trust policy that the provider's tokens can use, or None if they can use none."""
    if not tokens.exists:
        return None
    denies = [statement for statement in statements(trust) if statement.get("Effect") == "Deny"]
    allows = []
    for statement in statements(trust):
        named = [one for one in principals({"Statement": statement}, "Federated") if one.lower() == arn.lower()]
        if named and statement not in denies:
            confined = _with_audiences({**statement, "Principal": {"Federated": named}}, issuer_of(named[0]), tokens)
            allows += [confined] if confined else []
    return {**trust, "Statement": [*allows, *denies]} if allows else None


def _with_audiences(statement: Document, issuer: str, tokens: _Tokens) -> Document | None:
    """Confine a statement to the provider's client ids. Return None if it accepts none of them."""
    if tokens.client_ids is None:
        return statement
    condition = statement.get("Condition", {})
    tests = condition.get("StringEquals", {})
    key = next((key for key in tests if key.lower() == f"{issuer}:aud".lower()), f"{issuer}:aud")
    accepted = [one for one in tokens.client_ids if key not in tests or one in listed(tests[key])]
    if not accepted:
        return None
    return {**statement, "Condition": {**condition, "StringEquals": {**tests, key: accepted}}}
