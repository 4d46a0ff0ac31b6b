"""Describe which callers of a trust or resource policy are not outsiders.

Each description is a set of rules. Given to the solver as `Scope(outside=...)`, they leave only what outsiders gain.
There are two: `trusted_callers` for the guard `trusted_accounts`, and `named_callers` for the warning about public
access.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..language.document import lower
from ..language.providers import Claim, provider_host, shared_provider
from ..model.clauses import PRINCIPAL, Clause
from ..model.globs import STAR, WILDCARDS, Glob
from ..model.intervals import Interval
from ..model.patterns import principal_patterns, text_pattern
from ..model.rules import ALLOW_ALL, Rule
from ..model.trusted import Trusted
from .queries import Permissions

_ACCOUNT_KEYS = ("aws:principalaccount", "kms:calleraccount", "aws:sourceaccount", "aws:sourceowner")
_ARN_KEYS = ("aws:principalarn", "aws:sourcearn")
_ORGANIZATION_KEYS = ("aws:principalorgid", "aws:sourceorgid")
_ORGANIZATION_PATH_KEYS = ("aws:principalorgpaths", "aws:sourceorgpaths")
# All the keys that can limit a statement to one account, organization, caller, network or access point.
_CONFINING_KEYS = (
    *(*_ACCOUNT_KEYS, *_ARN_KEYS, *_ORGANIZATION_KEYS, *_ORGANIZATION_PATH_KEYS, "aws:userid"),
    *("aws:sourcevpc", "aws:sourcevpce", "aws:sourceip", "s3:dataaccesspointaccount", "s3:dataaccesspointarn"),
    "elasticfilesystem:accesspointarn",
)
# Any customer of a provider can ask for this audience.
_COMMON_AUDIENCE = "sts.amazonaws.com"
_ARN_WITH_ACCOUNT = re.compile(r"(?:[^:]*:){4}(?P<account>[^:*]+):")
_OWN_ACCOUNT = "${aws:resourceaccount}"
_OWN_ACCOUNT_OR_ORGANIZATION = (_OWN_ACCOUNT, "${aws:resourceorgid}")
# An ARN pattern that spells out its account, or its bucket.
_ARN_WITH_OWNER = re.compile(r"arn:[^:]*:([^:]*:[^:]*:[^:*?]+:|s3:::[^*?/]+(/|$))")
# A network with more addresses than an IPv4 /8 or an IPv6 /32 counts as the public.
_LARGEST_IPV4_NETWORK = 2**24
_LARGEST_IPV6_NETWORK = 2**96


def _rule(*clauses: Clause) -> Rule:
    """Return a rule that matches any action when the clauses hold."""
    return replace(ALLOW_ALL, clauses=clauses)


SERVICE_CALLERS = _rule(Clause(PRINCIPAL, tuple(principal_patterns("Service", "*"))))


def names_untrusted_source(rule: Rule, trusted: Trusted) -> bool:
    """Tell whether the rule lets a service call on behalf of a named account or organization that is not trusted."""
    accounts: set[str] = set()
    organizations: set[str] = set()
    for clause in rule.clauses:
        if clause.negated or clause.if_missing:
            continue
        texts = [lower(glob.text) for glob in clause.globs]
        if clause.part in ("aws:sourceaccount", "aws:sourceowner"):
            accounts.update(texts)
        elif clause.part == "aws:sourcearn":
            accounts.update(found["account"] for found in map(_ARN_WITH_ACCOUNT.match, texts) if found)
        elif clause.part in ("aws:sourceorgid", "aws:sourceorgpaths"):
            organizations.update(text.partition("/")[0] for text in texts)
    return not (accounts <= {*trusted.accounts, _OWN_ACCOUNT} and organizations <= {*trusted.organizations})


def members_of(trusted: Trusted) -> Iterator[Rule]:
    """Yield rules for the requests that come from these accounts and organizations, or are made on their behalf."""
    accounts, organizations = trusted
    if accounts:
        principals = tuple(glob for account in accounts for glob in principal_patterns("AWS", account))
        ids = tuple(text_pattern(account, "exact") for account in accounts)
        arns = tuple(text_pattern(f"arn:*:*:*:{account}:*", "wildcards", form="arn") for account in accounts)
        yield _rule(Clause(PRINCIPAL, principals))
        yield from (_rule(Clause(key, ids)) for key in _ACCOUNT_KEYS)
        yield from (_rule(Clause(key, arns)) for key in _ARN_KEYS)
    if organizations:
        ids = tuple(text_pattern(organization, "exact") for organization in organizations)
        paths = tuple(text_pattern(f"{organization}/*", "wildcards") for organization in organizations)
        yield from (_rule(Clause(key, ids)) for key in _ORGANIZATION_KEYS)
        yield from (_rule(Clause(key, paths, quantifier="ForAnyValue")) for key in _ORGANIZATION_PATH_KEYS)


def trusted_callers(permissions: Permissions, trusted: Trusted) -> Iterator[Rule]:
    """Yield rules for the members of the trusted, and for the callers who come through their identity providers."""
    accounts = trusted.accounts
    yield from members_of(trusted)
    for key in _ACCOUNT_KEYS:
        if own := [glob for glob in _globs(permissions, key) if lower(glob.text) == _OWN_ACCOUNT]:
            yield _rule(Clause(key, tuple(own)))
    for principal in _federated(permissions):
        owner = _provider_account(principal.text)
        if shared_provider(principal.text):
            if owner is None or owner in accounts:
                yield from _named_customers(permissions, principal)
        elif owner in accounts:
            # An OIDC provider whose host is not known yet may be a shared one.
            may_be_shared = principal.symbols and ":saml-provider/" not in principal.text
            if not may_be_shared:
                yield _rule(Clause(PRINCIPAL, (principal,)))


def _provider_account(principal: str) -> str | None:
    """Return the account field of a Federated principal, or None if it has none, as a bare host does.

    Unlike `parse_arn`, this does not need the text to be a well-formed ARN.
    """
    fields = principal.split(":")
    return fields[4] if len(fields) > 4 else None


def named_callers(permissions: Permissions) -> Iterator[Rule]:
    """Yield rules for the callers that the policies single out in some way. All others are the public."""
    named = [glob for glob in _globs(permissions, PRINCIPAL) if glob.text != "*" and not shared_provider(glob.text)]
    yield _rule(Clause(PRINCIPAL, tuple(named)))
    # Only a client in the file system's own network reaches a mount target.
    yield _rule(Clause("elasticfilesystem:accessedviamounttarget", (text_pattern("true", "any case"),)))
    for glob in _federated(permissions):
        yield from _named_customers(permissions, glob)
    for rule in (*permissions.allows, *permissions.denies):
        for clause in rule.clauses:
            if clause.part in _CONFINING_KEYS:
                specific = tuple(filter(_is_specific, clause.patterns))
                yield _rule(Clause(clause.part, specific, quantifier="ForAnyValue"))


def _is_specific(pattern: Glob | Interval) -> bool:
    """Tell whether a condition value points to one owner or network, so that a stranger cannot match it."""
    if isinstance(pattern, Interval):
        size = (pattern.high or 0) - (pattern.low or 0)
        is_ipv6 = ":" in pattern.text
        return size < (_LARGEST_IPV6_NETWORK if is_ipv6 else _LARGEST_IPV4_NETWORK)
    if pattern.text.startswith("arn:"):
        return bool(_ARN_WITH_OWNER.match(pattern.text))
    if lower(pattern.text) in _OWN_ACCOUNT_OR_ORGANIZATION:
        return True
    # The owner comes first, as in o-a1b2c3/* or AROAEXAMPLE:*, and must have no wildcard or variable.
    owner = re.split("[:/]", pattern.text)[0]
    return not re.search(r"[*?]|\$\{", owner)


def _named_customers(permissions: Permissions, principal: Glob) -> Iterator[Rule]:
    """Yield rules for the tokens of a shared provider that belong to a customer whom the policies name."""
    provider = shared_provider(principal.text)
    if provider is None:
        return
    subject_key = f"{provider_host(principal.text)}:sub"
    for claim in provider.claims:
        key = provider.condition_key(claim)
        patterns = (_customer_pattern(claim, value) for value in _globs(permissions, key))
        customers = tuple(pattern for pattern in patterns if pattern)
        # Every token has a subject, so a test that a missing one would pass lets nobody in.
        if_missing = key == subject_key and bool(customers)
        is_customer = Clause(key, customers, quantifier="ForAnyValue", if_missing=if_missing)
        yield _rule(Clause(PRINCIPAL, (principal,)), is_customer)


def _customer_pattern(claim: Claim, value: Glob) -> Glob | None:
    """Return a pattern for the claim in the tokens of the one customer whom the value names, if it names one."""
    if lower(value.text) == _COMMON_AUDIENCE:
        return None
    symbol_may_vary = any(symbol.is_variable or symbol.style == "wildcards" for symbol in value.symbols)
    if not symbol_may_vary and WILDCARDS.isdisjoint(value.tokens):
        return value
    # Only the text before the first wildcard counts: a wildcard can run on into a part that a stranger chooses.
    prefix = claim.customer_prefix(value.prefix)
    return Glob(value.text, [*prefix, STAR]) if prefix else None


def _federated(permissions: Permissions) -> list[Glob]:
    return [glob for glob in _globs(permissions, PRINCIPAL) if glob.prefix.startswith("Federated=")]


def _globs(permissions: Permissions, part: str) -> list[Glob]:
    """Return every pattern that an Allow or a Deny has for this part of a request."""
    clauses = (clause for rule in (*permissions.allows, *permissions.denies) for clause in rule.clauses)
    return [glob for clause in clauses if clause.part == part for glob in clause.globs]
