"""Identity providers that give tokens to all their customers, so that naming one keeps nobody out."""

from __future__ import annotations

from typing import NamedTuple

from .document import lower


class Provider(NamedTuple):
    name: str
    host: str
    # The claims that can tie a token to one customer.
    claims: tuple[str, ...] = ("sub",)


_GITHUB_CLAIMS = ("sub", "job_workflow_ref", "repository", "repository_id", "repository_owner", "repository_owner_id")
GITHUB = Provider("GitHub", "token.actions.githubusercontent.com", _GITHUB_CLAIMS)
_SHARED = (
    GITHUB,
    Provider("GitLab", "gitlab.com", ("sub", "namespace_id", "project_id")),
    Provider("HCP Terraform", "app.terraform.io"),
    Provider("Buildkite", "agent.buildkite.com"),
    Provider("Pulumi", "api.pulumi.com/oidc", ("sub", "aud")),
    Provider("Cognito", "cognito-identity.amazonaws.com", ("sub", "aud")),
    Provider("Google", "accounts.google.com", ("sub", "aud")),
    Provider("Facebook", "graph.facebook.com", ("id", "app_id")),
    Provider("Login with Amazon", "www.amazon.com", ("user_id", "app_id")),
)


def shared_provider(principal: str) -> Provider | None:
    host = lower(principal.rpartition(":oidc-provider/")[2]).rstrip("/")
    return next((provider for provider in _SHARED if provider.host == host), None)
