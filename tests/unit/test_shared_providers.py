"""The guard and the lint agree on which trusts in a shared OIDC provider are confined to one customer."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.breaches import refusals
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._policy.hints import hints
from ansible_collections.steady.aws.tests.unit.policy_builders import GITHUB, OWN, change, oidc, policy

NO_OTHER_ACCOUNT = Guard(trusted_accounts=())
TURBONOMIC = "rh-oidc.s3.us-east-1.amazonaws.com/22ejnvnnturfmt6km08idd0nt4hekbn7"
SENTINEL = "sts.windows.net/33e01921-4d64-4f8c-a055-5bdaffd5e33d/"

# The provider's name, its host, the claim, a value that names one customer, and one that does not.
CLAIMS = [
    ("GitHub", GITHUB, "sub", "repo:octo@*/shop@*:ref:refs/heads/main", "repo:octo*/shop@*:ref:refs/heads/main"),
    ("GitHub", GITHUB, "sub", "repo:octo@123/shop@456:*", "repo:*@123/shop@456:*"),
    ("GitHub", GITHUB, "sub", "repo:octo@*", "repo:octo*"),
    # A stranger's branch can be named a@123/b.
    ("GitHub", GITHUB, "sub", "repo:octo@123/*", "repo:octo*@123/*"),
    ("GitHub", GITHUB, "sub", "repository_owner:octo:*", "repository_visibility:private:*"),
    ("GitHub", GITHUB, "sub", "job_workflow_ref:octo/*", "workflow:deploy:*"),
    ("GitHub", GITHUB, "repository", "octo/*", "octo*"),
    ("Buildkite", "agent.buildkite.com", "sub", "organization:acme:*", "organization:acme*"),
    ("Codefresh", "oidc.codefresh.io", "sub", "account:5f30:*", "account:*"),
    ("DataChain Studio", "studio.datachain.ai/api", "sub", "credentials:acme/*", "credentials:*/ci"),
    (
        "GitHub audit log",
        "oidc-configuration.audit-log.githubusercontent.com",
        "sub",
        "https://github.com/acme",
        "https://github.com/*",
    ),
    ("GitHub vstoken", "vstoken.actions.githubusercontent.com", "sub", "repo:acme/*", "repo:*"),
    ("GitLab", "gitlab.com", "sub", "project_path:acme/*", "ref_type:branch:*"),
    ("HCP Terraform", "app.terraform.io", "sub", "organization:acme:*", "organization:*:project:web:*"),
    ("IBM Turbonomic", TURBONOMIC, "sub", "system:serviceaccount:acme:*", "system:serviceaccount:*"),
    ("Pulumi", "api.pulumi.com/oidc", "sub", "pulumi:deploy:org:acme:*", "pulumi:deploy:org:*"),
    ("sandboxes.cloud", "sandboxes.cloud", "aud", "acme", "acme*"),
    ("Scalr", "scalr.io", "sub", "account:acme:*", "account:*"),
    ("Shisho Cloud", "tokens.cloud.shisho.dev", "sub", "job:acme:*", "job:*"),
    ("Upbound", "proidc.upbound.io", "sub", "mcp:acme/*", "mcp:*/prod:provider:provider-aws"),
    ("Vercel", "oidc.vercel.com", "sub", "owner:acme:*", "owner:*:project:web:*"),
    ("Vercel", "oidc.vercel.com", "aud", "https://vercel.com/acme", "https://vercel.com/*"),
    ("Vercel", "oidc.vercel.com", "aud", "https://vercel.com/acme", "sts.amazonaws.com"),
]


def assert_is_confined(statement):
    assert refusals(NO_OTHER_ACCOUNT, change([], statement, "trust"), OWN) == []
    assert hints(policy(statement), "trust") == []


def assert_is_open_to_customers_of(name, statement):
    (refusal,) = refusals(NO_OTHER_ACCOUNT, change([], statement, "trust"), OWN)
    assert f"by a {name} token" in refusal
    (warning,) = hints(policy(statement), "trust")
    assert warning.startswith(f"any {name} ")


@pytest.mark.parametrize(("name", "host", "claim", "one_customer", "many_customers"), CLAIMS)
def test_a_trust_is_confined_only_if_the_customers_name_is_whole(name, host, claim, one_customer, many_customers):
    assert_is_confined(oidc(host, StringLike={claim: one_customer}))
    assert_is_open_to_customers_of(name, oidc(host, StringLike={claim: many_customers}))


def test_sentinel_tells_its_customers_apart_by_the_session_name():
    audience_only = oidc(SENTINEL, StringEquals={"aud": "api://sentinel"})
    assert_is_open_to_customers_of("Microsoft Sentinel", audience_only)
    assert_is_confined({**audience_only, "Condition": {"StringEquals": {"sts:RoleSessionName": "workspace-1"}}})


def test_an_issuer_of_one_team_is_private():
    assert_is_confined(oidc("oidc.vercel.com/acme"))
