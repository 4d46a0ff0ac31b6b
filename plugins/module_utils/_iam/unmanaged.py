"""What an account holds that a task does not list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._aws.api import Aws
from .._aws.shapes import snake_case
from .._converge.plan import Key
from .._converge.resource import Mode, Result
from .._inputs import matches_any
from .snapshot import Listing

_AWS_PATHS = ("/aws-service-role/", "/aws-reserved/")


def belongs_to_aws(path: str) -> bool:
    return path.startswith(_AWS_PATHS)


def provider_arns(aws: Aws) -> list[str]:
    return sorted(item["Arn"] for item in aws.call("iam:ListOpenIDConnectProviders")["OpenIDConnectProviderList"])


def is_named(name: str, path: str, patterns: Iterable[str]) -> bool:
    """A pattern is matched against the name, and against the path with the name. IAM ignores their case."""
    lowered = [pattern.lower() for pattern in patterns]
    return matches_any(name.lower(), lowered) or matches_any(f"{path}{name}".lower(), lowered)


def find_unmanaged(aws: Aws, mode: Mode, listing: Listing, listed: Iterable[Key], ignored: Sequence[str]) -> Result:
    keys = set(listed)

    def is_unmanaged(kind: str, name: str, path: str = "") -> bool:
        return Key(kind, name.lower()) not in keys and not belongs_to_aws(path) and not is_named(name, path, ignored)

    issuers = {arn.partition(":oidc-provider/")[2]: arn for arn in provider_arns(aws)}
    unmanaged = {
        "roles": [
            {
                "name": role["RoleName"],
                "arn": role["Arn"],
                "last_used": snake_case(role.get("RoleLastUsed", {}).get("LastUsedDate")),
            }
            for _name, role in sorted(listing.roles.items())
            if is_unmanaged("role", role["RoleName"], role["Path"])
        ],
        "policies": [
            {"name": policy["PolicyName"], "arn": policy["Arn"], "attachment_count": policy.get("AttachmentCount", 0)}
            for _name, policy in sorted((listing.policies or {}).items())
            if is_unmanaged("policy", policy["PolicyName"], policy["Path"])
        ],
        "oidc_providers": [
            {"name": name, "arn": arn} for name, arn in issuers.items() if is_unmanaged("provider", name)
        ],
    }
    if mode.reported:
        mode.note("unmanaged", {"account": aws.identity.account, **unmanaged})
    return unmanaged
