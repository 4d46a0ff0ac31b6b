"""The callers from outside the account whom a trust policy or a resource's policy lets in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._engine.secrets.conditions import without_shared_secrets
from ..._policy.explain.phrases import caller_phrase
from ..._policy.language.document import Document, content_key, listed
from ..._policy.language.statements import statements
from ..._policy.model.doubt import parsable
from ..._policy.model.names import PolicyRef
from ..._policy.model.patterns import whole_account
from ..._policy.model.trusted import Trusted
from ..._policy.solver.exposure import names_untrusted_source, trusted_callers
from ..._policy.solver.permits import Facts, Permit, find_permit
from ..._policy.solver.queries import Permissions
from ..._values.arns import account_of
from .actor import OPTIONAL_KEYS, from_now_on
from .rulebook import Rulebook


@dataclass(frozen=True, eq=False)
class Outsider:
    """One principal of one Allow: another account, a federated caller, anyone, or a service that acts for those."""

    # As the policy spells it.
    principal: str
    # The Allow's own, without any external id.
    condition: Document
    # A policy with just that Allow for just this principal, and with all the Denys.
    policy: Document
    # The action for which it is let in, and why.
    action: str
    permit: Permit

    @cached_property
    def key(self) -> tuple[str, str]:
        """The same for the same callers, in whichever policy they stand. Without any limit, the second is empty."""
        _allow, *denies = statements(self.policy)
        limits = content_key([self.condition, denies]) if self.condition or denies else ""
        return whole_account(self.principal) or self.principal, limits

    @property
    def account(self) -> str:
        """The account that it is, or is a role or a user of. Empty for any other caller."""
        return "" if "-provider/" in self.principal else whole_account(self.principal) or account_of(self.principal)

    @property
    def title(self) -> str:
        return caller_phrase(self.principal, self.condition)


def outsiders_in(
    document: Document,
    ref: PolicyRef,
    actions: Mapping[str, Sequence[str]],
    request: Facts,
    account: str,
    book: Rulebook,
) -> Iterator[Outsider]:
    """Yield whom a policy lets make a request. `actions` are those that count for each kind of principal."""
    document = parsable(document) if book.rules_of(document, ref).is_in_doubt else document
    written = statements(document)
    denies = [statement for statement in written if statement.get("Effect") == "Deny"]
    for statement in (statement for statement in written if statement.get("Effect") == "Allow"):
        for kind, name in _outside_principals(statement, account):
            allow = {**statement, "Principal": {kind: name}} if "Principal" in statement else statement
            narrowed = {**document, "Statement": [allow, *denies]}
            rules, policy = book.rules_of(narrowed, ref), without_shared_secrets(narrowed)
            for action in actions.get(kind, ()):
                if permit := _permit(kind, name, rules.for_action(action), request, account):
                    yield Outsider(name, policy["Statement"][0].get("Condition", {}), policy, action, permit)
                    break


def _outside_principals(statement: Mapping[str, Any], account: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each principal that may stand for somebody outside the account."""
    given = statement.get("Principal", "*" if "NotPrincipal" in statement else {})
    for kind, names in (given if isinstance(given, dict) else {"AWS": given}).items():
        for name in map(str, listed(names)):
            is_own = kind == "AWS" and (whole_account(name) or account_of(name)) == account
            # This is all that is left of a role or a user that was deleted.
            is_deleted = name.startswith(("AROA", "AIDA"))
            acts_for_own_account = kind == "Service" and "Condition" not in statement
            if not (is_own or is_deleted or acts_for_own_account):
                yield kind, name


def _permit(kind: str, name: str, rules: Permissions, request: Facts, account: str) -> Permit | None:
    allows, denies = rules.allows, rules.denies
    facts = Facts({}, limits=from_now_on(), optional=OPTIONAL_KEYS).merged(request)
    if kind == "Service":
        allows = tuple(rule for rule in allows if names_untrusted_source(rule, Trusted((account,))))
    elif kind == "AWS" and (home := whole_account(name) or account_of(name)).isdigit():
        facts = facts.with_values({"aws:principalaccount": (home,), "kms:calleraccount": (home,)})
    elif kind == "AWS":
        # The account's own callers are no outsiders, though the policy may not tell them apart by its principal.
        denies += tuple(trusted_callers(rules, Trusted((account,))))
    return find_permit([[allows]], denies, facts)
