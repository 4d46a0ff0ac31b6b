"""Policies as engineers really write them, which random ones seldom resemble."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy.compare import judge, sentences
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.breaches import refusals
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._policy.hints import hints
from ansible_collections.steady.aws.plugins.module_utils.access import PolicyError, allows, compare
from ansible_collections.steady.aws.tests.unit.account_builders import ADMIN
from ansible_collections.steady.aws.tests.unit.policy_builders import (
    OTHER,
    OWN,
    ROLE,
    allow,
    change,
    deny,
    oidc,
    policy,
    trust,
    when,
)
from ansible_collections.steady.aws.tests.unit.template_builders import judged

from tests.unit.template_builders import pair_of

ROOT = f"arn:aws:iam::{OWN}:root"
TRAIL = {"Service": "cloudtrail.amazonaws.com"}
PULUMI = "api.pulumi.com/oidc"

CONFINED = [
    oidc(**{"ForAllValues:StringLike": {"sub": "repo:o/r:*"}}),
    oidc(StringEqualsIfExists={"sub": "repo:o/r:pull_request"}),
    oidc(PULUMI, StringLike={"sub": "pulumi:deploy:org:acme:*"}),
    trust("*", StringEquals={"aws:PrincipalAccount": "${aws:ResourceAccount}"}),
    trust(TRAIL, StringEquals={"aws:SourceAccount": "${aws:ResourceAccount}"}),
    trust(TRAIL, StringLike={"aws:SourceArn": f"arn:aws:cloudtrail:*:{OWN}:trail/*"}),
]
OPEN = [
    oidc(**{"ForAllValues:StringLike": {"sub": "repo:*"}}),
    oidc(StringEqualsIfExists={"repository_id": "1"}),
    oidc(StringLike={"sub": "ref:refs/heads/*"}),
    oidc(PULUMI, StringLike={"sub": "pulumi:deploy:org:*"}),
    oidc(PULUMI, StringLike={"sub": "pulumi:environments:*"}),
    trust("*", StringEquals={"aws:PrincipalAccount": "${aws:PrincipalTag/account}"}),
]


def refused(statement):
    return refusals(Guard(trusted_accounts=()), change([], statement, "trust"), OWN)


def all_but(*names):
    return policy([allow(Principal="*"), deny(NotPrincipal={"AWS": list(names)})])


@pytest.mark.parametrize("statement", CONFINED)
def test_a_confined_trust_passes_without_a_warning(statement):
    assert refused(statement) == []
    assert hints(policy(statement), "trust") == []


@pytest.mark.parametrize("statement", OPEN)
def test_an_open_trust_is_refused_and_warned_of(statement):
    assert "For example" in refused(statement)[0]
    assert "can assume this role" in hints(policy(statement), "trust")[0]


def test_a_service_for_the_own_and_another_account_is_refused():
    assert refused(trust(TRAIL, StringEquals={"aws:SourceAccount": ["${aws:ResourceAccount}", OTHER]}))


def test_the_own_organization_is_not_the_public():
    assert hints(policy(trust("*", StringEquals={"aws:PrincipalOrgID": "${aws:ResourceOrgID}"})), "trust") == []


@pytest.mark.parametrize("account", [OWN, ROOT])
@pytest.mark.parametrize("added", [f"arn:aws:iam::{OWN}:user/ann", f"arn:aws:sts::{OWN}:assumed-role/web/deploy"])
def test_one_more_exception_to_a_deny_is_a_gain_beside_its_account(account, added):
    result = compare(all_but(account, ROLE), all_but(account, ROLE, added))
    assert result["verdict"] == "wider"
    assert [entry["principals"] for entry in result["gained"]] == [[added]]


def test_an_exception_to_a_deny_may_spell_its_account_either_way():
    assert compare(all_but(OWN), all_but(ROOT))["verdict"] == "same"


def in_a_stack(kind, before, after, account=OWN):
    old, new = ({"Resources": {"It": {"Type": kind, "Properties": side}}} for side in (before, after))
    values = {"AWS::AccountId": account}
    (found,) = judged(pair_of(old, values, new, values), {ADMIN: policy(allow("*"))})
    return judge(found)


@pytest.mark.parametrize(("owner", "verdict"), [(OWN, "wider"), ("known-after-apply", "wider"), (OTHER, "same")])
def test_a_role_named_beside_its_account_gains_only_in_the_keys_own_account(owner, verdict):
    sides = ({"KeyPolicy": policy(allow("kms:*", Principal={"AWS": names}))} for names in (ROOT, [ROOT, ROLE]))
    assert in_a_stack("AWS::KMS::Key", *sides, owner)["verdict"] == verdict


@pytest.mark.parametrize(
    ("added", "verdict"),
    [
        ({"ManagedPolicies": ["arn:aws:iam::aws:policy/AdministratorAccess"]}, "wider"),
        ({"InlinePolicy": policy(allow())}, "wider"),
        ({"CustomerManagedPolicyReferences": [{"Name": "admin"}]}, "unknown"),
    ],
)
def test_a_permission_set_is_judged_with_all_its_policies(added, verdict):
    assert in_a_stack("AWS::SSO::PermissionSet", {"Name": "ops"}, {"Name": "ops", **added})["verdict"] == verdict


def test_only_the_network_that_joins_a_list_is_named():
    offices = [f"198.51.{number}.0/24" for number in range(10)]
    before, after = (when("IpAddress", networks, "aws:SourceIp") for networks in (offices, [*offices, "192.0.2.0/24"]))
    assert compare(policy(before), policy(after))["gained"][0]["condition"] == {
        "IpAddress": {"aws:SourceIp": ["192.0.2.0/24"]}
    }


def test_a_dropped_null_test_is_named():
    listed = {"ForAllValues:StringEquals": {"aws:TagKeys": "team"}}
    before = allow(Condition={**listed, "Null": {"aws:TagKeys": False}})
    assert sentences(judge(change(before, allow(Condition=listed))))[0][1].endswith(
        "(before, only when aws:TagKeys is present)"
    )


def test_an_empty_condition_key_is_named():
    assert "empty condition key" in compare(None, policy(when("StringNotEquals", "a", key="")))["reason"]


@pytest.mark.parametrize("principal", ["cloudtrail.amazonaws.com", {"service": "cloudtrail.amazonaws.com"}, [ROLE]])
def test_a_misspelt_caller_is_not_taken_for_a_stranger(principal):
    with pytest.raises(PolicyError, match="the principal must be"):
        allows(policy(trust(TRAIL)), "sts:AssumeRole", principal=principal)
