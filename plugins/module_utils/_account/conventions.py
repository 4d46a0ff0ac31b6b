"""How IAM says that something is missing, and what its ARNs tell."""

from __future__ import annotations

from .._engine.model.plan import Lagging
from .._values.errors import Match

NO_SUCH_ENTITY = Match("NoSuchEntity")
NOT_VISIBLE_YET = Lagging("NoSuchEntity")

SERVICE_LINKED_PATH = "/aws-service-role/"


def belongs_to_aws(path: str) -> bool:
    """Tell whether the path is one under which only AWS creates and edits entities."""
    return path.startswith((SERVICE_LINKED_PATH, "/aws-reserved/"))


def is_aws_managed(arn: str) -> bool:
    """Tell whether the ARN is that of an AWS managed policy."""
    return ":iam::aws:policy/" in arn


def issuer_of(provider_arn: str) -> str:
    """Return the issuer in an OIDC provider's ARN, which is its URL without https://. Any other ARN has none."""
    return provider_arn.partition(":oidc-provider/")[2]


def group_reference(name: str) -> str:
    """Return what stands for a group among the ARNs of policies and providers. Its path may not be known."""
    return f"group/{name}"


def group_in(reference: str) -> str:
    """Return the name in a `group_reference`, or "" for an ARN."""
    return reference.removeprefix("group/") if reference.startswith("group/") else ""


# Stands among the ARNs of identity providers for a trust in all principals, which only a condition can narrow.
ANYONE = "*"
