import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.breaches import refusals
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import Policies
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import UNKNOWN, unknown_text
from ansible_collections.steady.aws.tests.unit.policy_builders import (
    BUCKET,
    FRIEND,
    GITHUB,
    OTHER,
    OWN,
    ROLE,
    allow,
    bounded,
    change,
    deny,
    oidc,
    policy,
    trust,
    when,
)

NAME = unknown_text("Name")
NOTHING_NEW = Guard(no_new_access=True)
NEVER = Guard(never=("iam:*", "s3:Delete*"))
WITHIN = Guard(within=policy([allow("s3:*", "arn:aws:s3:::*"), deny("s3:Delete*", f"{BUCKET}/*")]))
TRUSTED = Guard(trusted_accounts=(FRIEND,))
EVERYTHING = Guard(True, WITHIN.within, NEVER.never, ())
SERVICE = {"Service": "sns.amazonaws.com"}
UNREAD = Policies({}, unread=("a read was denied",))
IMPOSSIBLE = allow("iam:A", Condition={"NumericEquals": {"k": 1}, "StringLike": {"k": "0*"}})

PASSES = {
    "no rule": (Guard(), change([], UNREAD)),
    "no change": (EVERYTHING, change(allow("*"), allow("*"))),
    "a narrowing": (EVERYTHING, change(allow("*"), allow("iam:*"))),
    "a narrower trust": (EVERYTHING, change(trust("*"), trust(OTHER), "trust")),
    "another action": (NEVER, change(allow("iam:*"), allow(["iam:*", "s3:Get*"]))),
    "what a Deny keeps out": (NEVER, change([], [allow("s3:*"), deny("s3:Del*")])),
    "what the boundary keeps out": (NEVER, change(bounded([], allow()), bounded(allow("*"), allow()))),
    "an unknown action of another service": (NEVER, change([], allow(f"sqs:{UNKNOWN}"))),
    "inside the ceiling": (WITHIN, change([], allow(resource=f"{BUCKET}/*"))),
    "any bucket": (WITHIN, change([], allow(resource=f"arn:aws:s3:::{NAME}/*"))),
    "actions do not limit a trust": (Guard(False, WITHIN.within, ("sts:*",)), change([], trust(OWN), "trust")),
    "accounts do not limit a role's policies": (TRUSTED, change([], UNREAD)),
    "a Deny that goes lets no outsider in": (TRUSTED, change(deny(Principal="*"), [], "resource", partial=True)),
}

REFUSED = {
    "any gain": (NOTHING_NEW, change(allow("a:b"), allow())),
    "a new trust": (NOTHING_NEW, change([], trust(OWN), "trust")),
    "a lifted Deny": (NOTHING_NEW, change(deny(), [], partial=True)),
    "an action within a wildcard": (NEVER, change([], allow("s3:*Bucket"))),
    "an action beyond NotAction": (NEVER, change([], allow(NotAction="iam:*"))),
    "one among thousands": (NEVER, change([], allow([*(f"kms:{n}*" for n in range(3000)), "s3:DeleteObject"]))),
    "a boundary that goes": (NEVER, change(bounded(allow("*"), allow()), bounded(allow("*"), None))),
    "a banned Deny that goes": (NEVER, change(deny("iam:*"), [], partial=True)),
    "an unknown action": (NEVER, change([], allow(UNKNOWN))),
    "an action in a resource policy": (NEVER, change([], allow("s3:*", Principal={"AWS": OWN}), "resource")),
    "another resource": (WITHIN, change([], allow())),
    "the ceiling's Deny": (WITHIN, change([], allow("s3:*", f"{BUCKET}/a"))),
    "a Deny outside the ceiling that goes": (WITHIN, change(deny("iam:*"), [], partial=True)),
    "an unknown resource": (WITHIN, change([], allow(resource=NAME))),
    "an unknown that may be denied": (WITHIN, change([], allow("s3:DeleteObject", f"arn:aws:s3:::{NAME}"))),
    "the ceiling's condition": (Guard(within=policy(when("Bool", True))), change([], allow())),
    "a ceiling for principals": (Guard(within=policy(allow(Principal="*"))), change([], allow())),
    "an empty ceiling": (Guard(within={}), change([], allow())),
    "no other account": (Guard(trusted_accounts=()), change([], trust(FRIEND), "trust")),
    "a Deny that kept the public out": (
        TRUSTED,
        change([allow(Principal="*"), deny(NotPrincipal={"AWS": OWN})], allow(Principal="*"), "resource"),
    ),
}

INSIDERS = [
    trust([OWN, FRIEND, ROLE]),
    trust(f"arn:aws:iam::{OWN}:role/{NAME}"),
    trust(SERVICE),
    trust(SERVICE, StringEquals={"aws:SourceAccount": OWN}),
    trust(SERVICE, StringNotEquals={"aws:SourceAccount": OTHER}),
    trust(SERVICE, ArnLike={"aws:SourceArn": BUCKET}),
    trust("*", StringEquals={"aws:PrincipalAccount": [OWN, FRIEND]}),
    trust("*", StringEquals={"kms:CallerAccount": OWN}),
    trust("*", StringEquals={"aws:SourceOwner": OWN}),
    trust("*", ArnLike={"aws:PrincipalArn": f"arn:aws:iam::{OWN}:role/*"}),
    trust("*", ArnLike={"aws:SourceArn": f"arn:aws:sns:*:{FRIEND}:*"}),
    [trust("*"), {**trust("*", StringNotEquals={"aws:PrincipalAccount": OWN}), "Effect": "Deny"}],
    trust({"Federated": f"arn:aws:iam::{OWN}:saml-provider/{NAME}"}),
    oidc("oidc.eks.example.com"),
    oidc(StringLike={"sub": ["repo:o/*", f"repo:p/{NAME}"]}),
    oidc(StringEquals={"sub": NAME}),
    oidc(StringEqualsIgnoreCase={"sub": "repo:O/r:pull_request"}),
    oidc(StringEquals={"repository_owner_id": "1"}),
    oidc(StringLike={"job_workflow_ref": "o/*"}),
    oidc("gitlab.com", StringLike={"sub": "project_path:group/*"}),
    oidc("app.terraform.io", StringLike={"sub": "organization:acme:*"}),
    trust({"Federated": "accounts.google.com"}, StringEquals={"accounts.google.com:aud": "app"}),
]

OUTSIDERS = [
    trust(OTHER),
    trust("*"),
    trust(UNKNOWN),
    trust(f"arn:aws:iam::{NAME}:root"),
    allow(NotPrincipal={"AWS": OTHER}),
    trust(SERVICE, StringEquals={"aws:SourceAccount": OTHER}),
    trust(SERVICE, StringEquals={"aws:SourceOwner": OTHER}),
    trust(SERVICE, ArnLike={"aws:SourceArn": f"arn:aws:sns:*:{OTHER}:*"}),
    trust(SERVICE, ArnLike={"aws:SourceArn": [BUCKET, f"arn:aws:sns:*:{OTHER}:*"]}),
    trust("*", StringEqualsIfExists={"aws:PrincipalAccount": OWN}),
    trust("*", **{"ForAllValues:StringEquals": {"aws:PrincipalAccount": OWN}}),
    trust("*", StringEquals={"aws:PrincipalOrgID": "o-1"}),
    trust("*", ArnLike={"aws:PrincipalArn": "arn:aws:iam::*:role/web"}),
    trust("*", StringLike={"aws:PrincipalArn": f"arn:aws:iam::*:{OWN}:*"}),
    oidc(),
    oidc(NAME),
    oidc("oidc.eks.example.com", OTHER),
    oidc(account=OTHER, StringLike={"sub": "repo:o/*"}),
    oidc(StringEquals={"aud": "sts.amazonaws.com"}),
    oidc(StringNotLike={"sub": "repo:o/*"}),
    oidc(StringEquals={"sub": "${k}"}),
    *(
        oidc(StringLike={"sub": sub})
        for sub in ("repo:*", "repo:*/r:*", "repo:o*", ["repo:o/*", "*"], f"repo:{NAME}/*")
    ),
    trust({"Federated": "cognito-identity.amazonaws.com"}),
]


@pytest.mark.parametrize("case", PASSES)
def test_what_passes(case):
    assert refusals(*PASSES[case], OWN) == []


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_refused(case):
    (refusal,) = refusals(*REFUSED[case], OWN)
    assert "cannot be judged" not in refusal


@pytest.mark.parametrize("statements", INSIDERS)
def test_who_belongs_to_a_trusted_account(statements):
    assert refusals(TRUSTED, change([], statements, "trust"), OWN) == []


@pytest.mark.parametrize("statements", OUTSIDERS)
def test_who_does_not(statements):
    assert refusals(TRUSTED, change([], statements, "trust"), OWN)


@pytest.mark.parametrize(
    ("name", "host", "claims"),
    [
        ("GitHub", GITHUB, "sub job_workflow_ref repository repository_id repository_owner repository_owner_id"),
        ("GitLab", "gitlab.com", "sub namespace_id project_id"),
        ("HCP Terraform", "app.terraform.io", "sub"),
        ("Buildkite", "agent.buildkite.com", "sub"),
        ("Pulumi", "api.pulumi.com/oidc", "sub aud"),
        ("Cognito", "cognito-identity.amazonaws.com", "sub aud"),
        ("Google", "accounts.google.com", "sub aud"),
        ("Facebook", "graph.facebook.com", "id app_id"),
        ("Login with Amazon", "www.amazon.com", "user_id app_id"),
    ],
)
def test_a_shared_provider_needs_a_claim_that_names_the_customer(name, host, claims):
    (refusal,) = refusals(TRUSTED, change([], oidc(f"{host.upper()}/"), "trust"), OWN)
    assert f"trusts any {name} subject." in refusal
    pinned = [oidc(host, StringEquals={claim: "mine"}) for claim in claims.split()]
    assert refusals(TRUSTED, change([], pinned, "trust"), OWN) == []


def test_the_answer_depends_on_the_own_account():
    assert refusals(TRUSTED, change([], trust(OTHER), "trust"), OTHER) == []
    assert refusals(TRUSTED, change([], trust(OTHER), "trust"), OWN)


@pytest.mark.parametrize(
    ("guard", "a_change", "key", "text"),
    [
        (NOTHING_NEW, change([], allow(), label="x"), "no_new_access", "gains s3:GetObject on * (in x)"),
        (NEVER, change([], allow(NotAction="s3:*")), "never", "gains iam:* on *. For example: iam:CreateUser on *"),
        (
            WITHIN,
            change([], when("Bool", True, action="a:b")),
            "within",
            "gains a:b on * when k is true. For example: a:b on * with k = true",
        ),
        (
            TRUSTED,
            change([], trust([OWN, OTHER]), "trust"),
            "trusted_accounts",
            f"trusts account {OTHER}. For example: sts:AssumeRole by arn:aws:iam::{OTHER}:role/example",
        ),
        (
            TRUSTED,
            change([], oidc(StringLike={"sub": "repo:*"}), "trust"),
            "trusted_accounts",
            "trusts GitHub subjects repo:*. For example: sts:AssumeRoleWithWebIdentity by a GitHub token "
            "with sub = repo:other/other:pull_request",
        ),
        (EVERYTHING, change([], UNREAD), "no_new_access", "cannot be judged, since a read was denied"),
        (NEVER, change([], IMPOSSIBLE), "never", "cannot be judged, since k is compared as more than one type"),
        (
            Guard(within=policy(when("Is", 1))),
            change([], allow()),
            "within",
            "cannot be judged, since in guard.within, Is is not a condition operator",
        ),
    ],
)
def test_a_refusal_names_the_rule_the_subject_and_an_example(guard, a_change, key, text):
    assert refusals(guard, a_change, OWN) == [f"guard.{key} refuses the change: role web {text}."]


def test_each_rule_shows_its_three_widest_refusals():
    found = refusals(EVERYTHING, change([], [allow("iam:A", name) for name in "abcd*"]), OWN)
    assert [refusal.split()[0] for refusal in found[::3]] == ["guard.no_new_access", "guard.within", "guard.never"]
    assert len(found) == 9
    assert found[0].endswith("iam:A on *.")
