"""The guard that refuses whoever newly is, or can become, an administrator."""

import pytest

from tests.functional.reviews import ADMIN, Task, deploying, entered_by, fleet, managed, role, stack_role, suggested
from tests.sandbox import faults
from tests.support import ACCOUNT, IAM, POWER_USER, allow, both, deny, trusting, trusting_service, when

GUARD = {"no_new_administrators": True}
REFUSED = "guard.no_new_administrators refuses the change: "
FUNCTIONS = f"arn:aws:lambda:us-east-1:{ACCOUNT}:function:"
UPDATE = "lambda:UpdateFunctionCode"


def holding(document, name="ci"):
    return role(name, inline_policies={"p": document})


def permission_set(document):
    properties = {"Name": "ops", "InstanceArn": "arn:aws:sso:::instance/ssoins-1111111111111111"}
    return deploying(Ops={"Type": "AWS::SSO::PermissionSet", "Properties": {**properties, "InlinePolicy": document}})


@pytest.fixture(autouse=True)
def account(tasks):
    boss = entered_by(trusting(ACCOUNT), "boss", managed_policies=[ADMIN])
    trust = both(trusting_service("lambda"), trusting_service("ec2"))
    janitor = entered_by(trust, "janitor", managed_policies=[ADMIN], create_instance_profile=True)
    etl = entered_by(trusting_service("glue"), "etl", inline_policies={"p": allow("s3:*")})
    tasks([fleet(boss, janitor, etl, role("ci"))])


REFUSALS = {
    "AWS's policy": (role("ci", managed_policies=[ADMIN]), "role ci gains iam:* on *"),
    "all of IAM": (holding(allow("iam:*")), "role ci gains iam:* on *"),
    "a group without members": (Task("iam_group", {"name": "ops", "managed_policies": [ADMIN]}), "group ops gains"),
    "a stack's role": (deploying(Worker=stack_role(allow("*"))), "role Worker in stack app gains iam:*"),
    "a permission set": (permission_set(allow("*")), "permission set Ops in stack app gains iam:*"),
    "a step of a permission set": (permission_set(allow("iam:PutRolePolicy")), "the paths that permission set Ops"),
    "assuming one": (holding(allow("sts:AssumeRole")), "role ci can become an administrator: role boss"),
    "raising itself": (holding(allow("iam:PutRolePolicy")), "role ci can become an administrator"),
    "under a condition": (
        holding(when(allow("*"), Bool={"aws:MultiFactorAuthPresent": "true"})),
        "role ci can become an administrator",
    ),
    "a new trust": (entered_by(trusting(f"{IAM}role/ci"), "boss"), "role ci can become an administrator: role boss"),
    "an outsider": (entered_by(trusting("999999999999"), "boss"), "account 999999999999 can become an administrator"),
    "every function": (holding(allow(UPDATE)), "role ci may become an administrator: role janitor"),
    "every function of a region": (holding(allow(UPDATE, f"{FUNCTIONS}*")), "role ci may become an administrator"),
    "every instance": (
        holding(allow("ssm:StartSession", "arn:aws:ec2:*:*:instance/i-*")),
        "role ci may become an administrator",
    ),
    "all but one function": (
        holding(both(allow(UPDATE), deny(UPDATE, f"{FUNCTIONS}one"))),
        "role ci may become an administrator",
    ),
    "a power user": (role("ci", managed_policies=[POWER_USER]), "role ci can become an administrator"),
    "a policy that cannot be read": (role("ci", managed_policies=[f"{IAM}policy/gone"]), "role ci cannot be judged"),
}
PASSES = {
    "reading IAM": holding(allow(["iam:Get*", "iam:List*"])),
    "passing a plain role": holding(both(allow("iam:PassRole", f"{IAM}role/etl"), allow("glue:CreateDevEndpoint"))),
    "a policy that nobody holds": managed(policy=allow("*")),
    "functions by a part of their name": holding(allow(UPDATE, f"{FUNCTIONS}shop-*")),
    "functions by their tag": holding(when(allow(UPDATE), StringEquals={"aws:ResourceTag/team": "shop"})),
    "a function whose name is not known yet": holding(allow(UPDATE, f"{FUNCTIONS}known-after-apply")),
    "more for an administrator": entered_by(trusting(ACCOUNT), "boss", inline_policies={"p": allow("iam:*")}),
    "a permission set without a step": permission_set(allow("s3:*")),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refused(verdict, case):
    task, reason = REFUSALS[case]
    result = verdict(task, guard=GUARD)
    assert result["msg"].startswith(REFUSED + reason)
    assert "msg" not in verdict(task, guard={**GUARD, "exempt": suggested(result)})


@pytest.mark.parametrize("case", PASSES)
def test_passed(verdict, case):
    result = verdict(PASSES[case], guard=GUARD)
    assert "msg" not in result, result["msg"]
    assert result["changed"]


def test_to_widen_an_uncertain_step_to_every_resource_is_refused(sandbox, tasks):
    tasks([holding(allow(UPDATE, f"{FUNCTIONS}shop-*"))])
    [result] = tasks([holding(allow(UPDATE))], guard=GUARD)
    assert "role ci may become an administrator" in result["msg"]
    assert sandbox.writes == []


def test_no_other_limit_counts_an_uncertain_path(verdict):
    assert "msg" not in verdict(holding(allow(UPDATE)), guard={"never": ["iam:*"], "trusted_accounts": []})


def test_an_uncertain_step_is_refused_if_the_account_cannot_be_listed(sandbox, verdict):
    sandbox.on("iam:GetAccountAuthorizationDetails", faults.deny)
    assert (
        f"{REFUSED}the paths that role ci opens were not checked" in verdict(holding(allow(UPDATE)), guard=GUARD)["msg"]
    )
