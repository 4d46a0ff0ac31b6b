"""All that an account holds, and what of it a task does not list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._account.conventions import belongs_to_aws, issuer_of
from ..._account.listing import Listing
from ..._account.users.read import UserOrGroup, user_or_group_from
from ..._aws.client import Aws
from ..._aws.shapes import snake_case
from ..._engine.context import TaskAws
from ..._engine.model.kinds import ResourceKind
from ..._engine.model.mode import Mode
from ..._engine.model.resource import Resource, Result
from ..._kinds.iam import GROUP, OIDC_PROVIDER, POLICY, ROLE, USER
from ..._kinds.registry import KINDS
from ..._values.arns import last_segment
from ..._values.inputs import matches_any
from ..._values.text import join_titles
from ..identity.holdings import holdings_of, is_managed

_SAML_UNLISTED = "SAML providers were not listed, since this caller may not call iam:ListSAMLProviders."


def provider_arns(aws: Aws) -> list[str]:
    """List the ARNs of the account's OIDC providers."""
    return sorted(item["Arn"] for item in aws.call("iam:ListOpenIDConnectProviders")["OpenIDConnectProviderList"])


def is_named(name: str, path: str, patterns: Iterable[str]) -> bool:
    """Tell whether a pattern matches the name, or the path with the name. Case is ignored, as in IAM."""
    lowered = [pattern.lower() for pattern in patterns]
    return matches_any(name.lower(), lowered) or matches_any(f"{path}{name}".lower(), lowered)


def users_or_groups(listing: Listing, kind: ResourceKind) -> list[UserOrGroup]:
    """Return the listing's users or its groups, in the order of their names."""
    return [user_or_group_from(kind, detail) for _name, detail in sorted(listing.of_kind(kind).items())]


def find_unmanaged(
    aws: TaskAws, mode: Mode, listing: Listing, listed: Sequence[Resource[Any]], ignored: Sequence[str]
) -> tuple[Result, list[str]]:
    """Return all that the task neither lists nor ignores, with any warnings, and add it to the report."""
    # This loads the solver, which an export and a converged fleet do not need.
    from ..._access.loader import Cache, InAws
    from ..._access.paths.rulebook import Rulebook
    from ..._policy.model.doubt import doubts_about

    managed = {resource.address: [resource.managed_holdings()] for resource in listed}
    model = InAws(aws, Cache())
    model.take_listing(listing)
    rulebook = Rulebook()
    partly_read: list[str] = []

    def what_it_holds(kind: ResourceKind, name: str) -> Result:
        principal = model.principals[kind.address(name)]
        policies = model.policies_of(principal)
        if any(doubts_about(replace(policies, trust=None))):
            partly_read.append(principal.title)
        rules = rulebook.held_rules(policies)
        return {"holds": model.policy_names(principal), "administrator": rulebook.is_administrator(rules)}

    def is_unmanaged(kind: ResourceKind, name: str, path: str = "") -> bool:
        return kind.address(name) not in managed and not belongs_to_aws(path) and not is_named(name, path, ignored)

    def unmanaged_of(kind: ResourceKind) -> list[Result]:
        return [
            {"name": one.name, "arn": one.arn, "created": one.create_date, **what_it_holds(kind, one.name)}
            for one in users_or_groups(listing, kind)
            if is_unmanaged(kind, one.name, one.path)
        ]

    oidc_arns, saml_arns = aws.together(partial(provider_arns, aws), partial(_saml_provider_arns, aws))
    issuers = {issuer_of(arn): arn for arn in oidc_arns}
    saml_providers = {last_segment(arn): arn for arn in saml_arns or ()}
    unmanaged = {
        "roles": [
            {
                "name": role["RoleName"],
                "arn": role["Arn"],
                "last_used": snake_case(role.get("RoleLastUsed", {}).get("LastUsedDate")),
                **what_it_holds(ROLE, role["RoleName"]),
            }
            for _name, role in sorted(listing.roles.items())
            if is_unmanaged(ROLE, role["RoleName"], role["Path"])
        ],
        "policies": [
            {"name": policy["PolicyName"], "arn": policy["Arn"], "attachment_count": policy.get("AttachmentCount", 0)}
            for _name, policy in sorted((listing.policies or {}).items())
            if is_unmanaged(POLICY, policy["PolicyName"], policy["Path"])
        ],
        "oidc_providers": [
            {"name": name, "arn": arn} for name, arn in issuers.items() if is_unmanaged(OIDC_PROVIDER, name)
        ],
        "users": unmanaged_of(USER),
        "groups": unmanaged_of(GROUP),
        "saml_providers": [
            {"name": name, "arn": arn} for name, arn in saml_providers.items() if not is_named(name, "", ignored)
        ],
        "holdings": [
            holding
            for address in managed
            if address in model.principals
            for holding in holdings_of(model.principals[address])
            if not (is_managed(holding, managed) or is_named(holding["name"], "", ignored))
        ],
    }
    gaps = [_SAML_UNLISTED] if saml_arns is None else []
    if partly_read:
        titles = join_titles(partly_read, KINDS.plurals)
        gaps.append(f"Some policies of {titles} could not be read, and may make an administrator.")
    if in_flux := [ROLE.title(name) for name in sorted(listing.in_flux) if is_unmanaged(ROLE, name)]:
        titles = join_titles(in_flux, KINDS.plurals)
        gaps.append(f"IAM's two listings disagree on {titles}, which may be unmanaged too.")
    if mode.reported:
        aws.task.output.setdefault("unmanaged", []).append({"account": aws.identity.account, "gaps": gaps, **unmanaged})
    return unmanaged, gaps


def _saml_provider_arns(aws: Aws) -> list[str] | None:
    """List the ARNs of the account's SAML providers, or return None if the caller may not."""
    with aws.unless_denied():
        return sorted(item["Arn"] for item in aws.call("iam:ListSAMLProviders")["SAMLProviderList"])
    return None
