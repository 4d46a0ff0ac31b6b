"""What the policies of a request can test of the role or the user that makes it."""

from __future__ import annotations

from .._account.principal import Principal
from .._policy.model.clauses import Values
from .._policy.model.doubt import parsable
from .._policy.model.rules import read_rules
from .._values.unknown import has_unknown

PRINCIPAL_TAG = "aws:principaltag/"
PRINCIPAL_ARN = "aws:principalarn"


def own_tags(principal: Principal) -> dict[str, Values] | None:
    """Return the tags of a principal's requests, by their condition keys, or None if they may have any.

    Whoever may tag a session sets or overrides them.
    """
    if has_unknown(principal.tags) or _takes_session_tags(principal):
        return None
    return {f"{PRINCIPAL_TAG}{key}".lower(): (str(value),) for key, value in principal.tags.items()}


def _takes_session_tags(principal: Principal) -> bool:
    rules = read_rules(parsable(principal.trust)) if principal.trust else ()
    return any(rule.allows and rule.actions.may_include("sts:tagsession") for rule in rules)
