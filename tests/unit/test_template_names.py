"""A name or an ARN in a template may mean the template's own resource, or one that exists outside the stack."""

import pytest
from ansible_collections.steady.aws.tests.unit.policy_builders import OWN, allow, deny, policy
from ansible_collections.steady.aws.tests.unit.template_builders import (
    SECRET,
    UNJUDGED,
    holding,
    ref,
    resource,
    role,
    said,
    verdicts,
)

ARN = f"arn:aws:iam::{OWN}:policy/ops-admin"
UNDECIDED = {**SECRET, "Conditions": {"C": {"Fn::Equals": [ref("P"), "yes"]}}}
HARMLESS = holding("IAM::ManagedPolicy", allow(), ManagedPolicyName="ops-admin")
GROUP = resource("IAM::Group", GroupName="admins")
ACCOUNT_WITH_THE_POLICY = {ARN: policy(allow("*"))}

# A resource with a fixed name, and one that uses that name.
NAMESAKES = {
    "an attached policy": (HARMLESS, role(ManagedPolicyArns=[ARN])),
    "a boundary": (HARMLESS, role(allow("*"), PermissionsBoundary=ARN)),
    "a group's policy": (HARMLESS, resource("IAM::Group", ManagedPolicyArns=[ARN])),
    "a user's group": (GROUP, resource("IAM::User", Groups=["admins"])),
    "a group that is joined": (GROUP, resource("IAM::UserToGroupAddition", GroupName="admins", Users=["ann"])),
    "a role that gets a policy": (
        role(deny("*"), RoleName="web"),
        holding("IAM::Policy", allow("*"), PolicyName="all", Roles=["web"]),
    ),
    "a user who gets a policy": (
        resource("IAM::User", UserName="ann", Policies=[{"PolicyName": "none", "PolicyDocument": policy(deny("*"))}]),
        holding("IAM::UserPolicy", allow("*"), PolicyName="all", UserName="ann"),
    ),
}


@pytest.mark.parametrize("case", NAMESAKES)
def test_a_namesake_that_may_not_exist_makes_its_user_unknown(case):
    named, user = NAMESAKES[case]
    before = {"Named": {**named, "Condition": "C"}}
    lines = said(before, {**before, "User": user}, [{"P": "known-after-apply<P>"}] * 2, **UNDECIDED)
    assert lines
    assert all(f"{UNJUDGED} <Named> depends on a value that is not known" in line for line in lines)


@pytest.mark.parametrize("case", NAMESAKES)
def test_a_new_namesake_counts_only_for_a_resource_that_waits_for_it(case):
    named, user = NAMESAKES[case]
    [line] = said(None, {"Named": named, "User": user})
    assert f"{UNJUDGED} User names the new Named without Ref or DependsOn" in line
    assert "unknown" not in verdicts(None, {"Named": named, "User": {**user, "DependsOn": "Named"}})
    assert "unknown" not in verdicts({"Named": named}, {"Named": named, "User": user})


def test_waiting_passes_through_other_resources_but_not_through_an_undecided_reference():
    user = {**role(ManagedPolicyArns=[ARN]), "DependsOn": ["Between"]}

    def resources(value):
        return {"Named": HARMLESS, "Between": resource("SSM::Parameter", Value=value), "User": user}

    assert "unknown" not in verdicts(None, resources(ref("Named")))
    assert "unknown" in verdicts(None, resources({"Fn::If": ["C", ref("Named"), "none"]}), **UNDECIDED)


def test_a_deny_does_not_go_with_a_bucket_that_may_not_be_the_stacks():
    before = {
        "Named": {**resource("S3::Bucket", BucketName="assets"), "Condition": "C"},
        "Policy": holding("S3::BucketPolicy", deny(Principal="*"), Bucket="assets"),
    }
    assert said(before, None, **UNDECIDED) == [f"bucket Named {UNJUDGED} <Named> depends on a value that is not known"]


@pytest.mark.parametrize(
    "resources",
    [
        {"Named": HARMLESS, "Web": role(ManagedPolicyArns=[ref("Named")])},
        {"Named": HARMLESS, "Web": role(allow("*"), PermissionsBoundary=ref("Named"))},
        {
            "Named": holding("IAM::ManagedPolicy", allow(), ManagedPolicyName="ops-admin", Roles=[ref("Web")]),
            "Web": role(),
        },
    ],
)
def test_a_new_policy_whose_arn_is_in_use_is_unknown(resources):
    reason = f"managed policy Named {UNJUDGED} Named is new in the template, but {ARN} exists already"
    assert reason in said(None, resources, managed=ACCOUNT_WITH_THE_POLICY, named=True)
    assert "unknown" not in verdicts(None, resources, named=True)


def test_a_policy_that_the_stack_holds_is_its_own_until_it_takes_another_name():
    after = {"Named": HARMLESS, "Web": role(ManagedPolicyArns=[ref("Named")])}
    assert "unknown" not in verdicts({"Named": HARMLESS}, after, managed=ACCOUNT_WITH_THE_POLICY, named=True)
    earlier = holding("IAM::ManagedPolicy", allow(), ManagedPolicyName="readers")
    assert "exists already" in str(
        said({**after, "Named": earlier}, after, managed=ACCOUNT_WITH_THE_POLICY, named=True)
    )
