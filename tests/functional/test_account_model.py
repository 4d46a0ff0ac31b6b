"""Access is judged for each principal of the account, whichever task or stack reaches it."""

import json
import re

import pytest

from tests.functional.reviews import (
    ADMIN,
    PROVIDER,
    SHARED,
    WIDENED,
    Task,
    adding,
    deploying,
    fleet,
    gains,
    managed,
    role,
    stack,
    stack_policy,
    stack_role,
)
from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    GITHUB,
    READS,
    allow,
    both,
    create_role,
    deny,
    github_trust,
    queue,
    trusting,
)

NO_NEW_ACCESS = {"no_new_access": True}


@pytest.fixture
def held_widely(aws, tasks):
    """The policy `shared` is held by two roles, a user, and a group with a member."""
    tasks([managed(policy=allow("s3:GetObject")), *(role(name, managed_policies=[SHARED]) for name in ("a", "b"))])
    iam = aws("iam")
    iam.create_group(GroupName="Devs")
    iam.attach_group_policy(GroupName="Devs", PolicyArn=SHARED)
    for name in ("Ann", "bob"):
        iam.create_user(UserName=name)
    iam.attach_user_policy(UserName="Ann", PolicyArn=SHARED)
    iam.add_user_to_group(UserName="bob", GroupName="Devs")


@pytest.mark.parametrize("in_bulk", [True, False])
def test_a_widened_policy_names_every_holder_that_gains(sandbox, aws, held_widely, verdict, in_bulk):
    aws("iam").put_role_policy(RoleName="b", PolicyName="stop", PolicyDocument=json.dumps(deny("s3:Put*")))
    if not in_bulk:
        sandbox.on("iam:GetAccountAuthorizationDetails", faults.deny)
    subjects = ("role a", "user Ann", "user bob", "group Devs")
    assert gains(verdict(WIDENED)) == {(subject, "s3:PutObject") for subject in subjects}
    assert ("iam:GetUser" not in sandbox.calls) == in_bulk


def test_a_widened_boundary_names_every_holder_in_the_task_or_not(aws, tasks, verdict):
    bounded = {"boundary": SHARED, "managed_policies": [ADMIN]}
    tasks(
        [
            managed(policy=allow("s3:GetObject")),
            role("a", **bounded),
            role("b", **bounded),
            role("idle", boundary=SHARED),
        ]
    )
    iam = aws("iam")
    iam.create_user(UserName="ann")
    iam.attach_user_policy(UserName="ann", PolicyArn=ADMIN)
    iam.put_user_permissions_boundary(UserName="ann", PermissionsBoundary=SHARED)
    result = verdict(fleet(WIDENED, role("a", inline_policies={"x": allow("sqs:*")})))
    assert sorted(entry["subject"] for entry in result["access"]["gained"] if "Admin" not in entry["because"]) == [
        "role a",
        "role b",
        # A bucket may name it.
        "role idle",
        "user ann",
    ]


def test_a_guard_refuses_for_a_holder_and_spares_an_exempt_one(tasks, verdict):
    tasks([managed(policy=allow("s3:GetObject")), role(managed_policies=[SHARED])])
    assert "role web gains s3:PutObject" in verdict(WIDENED, guard=NO_NEW_ACCESS)["msg"]
    assert "msg" not in verdict(WIDENED, guard={**NO_NEW_ACCESS, "exempt": [{"subject": "role web", "reason": "r"}]})


def test_deleting_a_policy_that_denies_is_a_gain_for_its_holders(aws, held_widely, tasks, verdict):
    tasks([managed(policy=deny("iam:*"))])
    aws("iam").attach_user_policy(UserName="bob", PolicyArn=ADMIN)
    assert {("user bob", "iam:*")} <= gains(verdict(managed(state="absent")))


@pytest.mark.parametrize("in_one_task", [True, False])
def test_a_statement_that_only_moves_is_no_gain(tasks, verdict, in_one_task):
    tasks(
        [
            managed(policy=allow("s3:GetObject")),
            role(managed_policies=[SHARED], inline_policies={"a": allow("s3:PutObject")}),
        ]
    )
    moves = [WIDENED, role(inline_policies={})]
    results = tasks([fleet(*moves)] if in_one_task else moves, check=True, guard=NO_NEW_ACCESS)
    assert [result["access"]["verdict"] for result in results] == ["same"] * len(results)


def test_a_policy_that_nobody_holds_is_judged_alone(verdict):
    assert gains(verdict(managed(policy=allow("s3:GetObject")))) == {("policy shared", "s3:GetObject")}


def test_a_holder_that_an_earlier_task_would_add_or_remove_counts(held_widely, verdict):
    earlier = (role("a", managed_policies=[]), role("new", managed_policies=[SHARED]))
    assert {subject for subject, _action in gains(verdict(*earlier, WIDENED)) if "role" in subject} == {
        "role b",
        "role new",
    }


def test_a_holder_that_iam_does_not_list_yet_counts(sandbox, clock, tasks):
    tasks([managed(policy=allow("s3:GetObject")), role()])
    sandbox.on("iam:ListEntitiesForPolicy", faults.stale(3600))
    clock.sleep(3601)
    assert gains(tasks([role(managed_policies=[SHARED]), WIDENED], diff=True)[1]) == {("role web", "s3:PutObject")}


@pytest.mark.parametrize("denied", ["iam:List[ER]*[ys]", "iam:Get[AU]*"])
def test_holders_that_cannot_be_read_leave_the_policy_judged_alone_and_say_so(sandbox, held_widely, verdict, denied):
    sandbox.on(denied, faults.deny)
    result = verdict(WIDENED)
    assert gains(result) == {("policy shared", "s3:PutObject")}
    assert "it is judged alone" in result["access"]["caveats"][0]["reason"]
    assert "policy shared is not covered in full" in result["diff"][0]["prepared"]


def test_a_caller_who_may_only_list_the_account_learns_the_holders_too(sandbox, tasks, verdict):
    tasks([managed(policy=allow("s3:GetObject")), role(managed_policies=[SHARED])])
    sandbox.on("iam:GetRole*", faults.deny)
    assert gains(verdict(WIDENED)) == {("role web", "s3:PutObject")}


def test_holders_are_read_only_for_a_change_that_somebody_asks_about(sandbox, held_widely, tasks):
    tasks([WIDENED], check=True)
    assert "iam:ListEntitiesForPolicy" not in sandbox.calls
    tasks([managed(policy=allow("s3:GetObject"))], check=True, diff=True, guard=NO_NEW_ACCESS, reported=True)
    assert sandbox.calls == ["iam:GetPolicy", "iam:GetPolicyVersion"]


def test_a_policy_with_a_thousand_holders_is_reviewed_without_a_call_for_each(sandbox, aws, tasks):
    tasks([managed(policy=allow("s3:GetObject"))])
    others = ["SQSReadOnly", "SNSReadOnly", "SSMReadOnly", "EC2ReadOnly", "RDSReadOnly", "SESReadOnly", "VPCReadOnly"]
    for number in range(1000):
        create_role(aws, f"r{number}")
        aws("iam").attach_role_policy(RoleName=f"r{number}", PolicyArn=SHARED)
    for number, name in enumerate(others):
        aws("iam").attach_role_policy(RoleName=f"r{number}", PolicyArn=f"arn:aws:iam::aws:policy/Amazon{name}Access")
    assert len(gains(tasks([WIDENED], check=True, reported=True)[0])) == 1000
    assert len(sandbox.calls) < 20 + 2 * len(others)


def test_a_new_trust_says_what_the_role_holds(tasks, verdict):
    tasks([role(managed_policies=[ADMIN])])
    result = verdict(role(assume_role_policy_document=trusting("999999999999")))
    assert [(entry["subject"], entry["actions"]) for entry in result["access"]["holds"]] == [("role web", ["*"])]
    assert "role web holds   every action on *" in result["diff"][0]["prepared"]


def test_a_new_provider_is_a_gain_for_the_roles_that_trust_it(tasks, verdict):
    admin = role(assume_role_policy_document=github_trust("repo:octo/shop:*", "StringLike"), managed_policies=[ADMIN])
    assert verdict(PROVIDER)["access"]["verdict"] == "same"
    assert "role web trusts GitHub" in verdict(admin, PROVIDER)["diff"][0]["prepared"].replace("  ", " ")
    tasks([admin, role("other")])
    result = verdict(PROVIDER, guard=NO_NEW_ACCESS)
    assert "guard.no_new_access refuses the change: role web trusts GitHub" in result["msg"]
    assert result["access"]["holds"][0]["actions"] == ["*"]


@pytest.mark.parametrize(("audience", "expected"), [(None, "wider"), ("new", "wider"), ("sts.amazonaws.com", "same")])
def test_a_new_client_id_is_a_gain_for_the_roles_that_accept_it(tasks, verdict, audience, expected):
    trust = github_trust("repo:octo/shop:pull_request")
    if audience:
        trust["Statement"][0]["Condition"]["StringEquals"][f"{GITHUB}:aud"] = audience
    tasks([PROVIDER, role(assume_role_policy_document=trust)])
    more = Task(PROVIDER.module, {**PROVIDER.options, "client_ids": ["sts.amazonaws.com", "new"]})
    assert verdict(more)["access"]["verdict"] == expected


def test_a_new_provider_is_unknown_to_a_caller_who_cannot_list_roles(sandbox, verdict):
    sandbox.on("iam:ListRoles", faults.deny)
    assert "the roles that trust it are not known" in verdict(PROVIDER, guard=NO_NEW_ACCESS)["msg"]


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("deployed", [True, False])
@pytest.mark.parametrize("name", [{}, {"RoleName": "worker"}], ids=["generated", "named"])
def test_a_role_task_and_a_stack_do_not_add_up_unseen(tasks, check, deployed, name):
    fenced = deploying(["Role"], Role=stack_role(deny("iam:*"), **name))
    if deployed:
        tasks([fenced])
    listed = [fenced, adding(allow("iam:*")), deploying(["Role"], Role=stack_role(**name))]
    _stack, added, dropped = tasks(listed, check=check, guard={"never": ["iam:*"]})
    assert added["access"]["verdict"] == "same"
    assert "role Role in stack app gains iam:* on *" in dropped["msg"]


def test_a_stacks_policy_that_overwrites_an_outside_deny_is_a_gain(tasks):
    tasks([role(managed_policies=[ADMIN], inline_policies={"fence": deny("iam:*")})])
    overwriting = deploying(Policy=stack_policy(allow("s3:GetObject"), "Policy", PolicyName="fence", Roles=["web"]))
    assert "gains iam:* on *" in tasks([overwriting], guard={"never": ["iam:*"]})[0]["msg"]


def test_a_stacks_managed_policy_names_its_holders_outside_the_stack(tasks, verdict):
    holder = Task("iam_role", lambda outputs: role(managed_policies=[outputs["Policy"]]).options)
    narrow, wide = (deploying(["Policy"], Policy=stack_policy(allow(action))) for action in ("s3:GetObject", "s3:*"))
    assert gains(verdict(narrow, holder)) >= {("role web", "s3:GetObject")}
    assert gains(verdict(narrow, holder, wide)) == {("role web", "s3:*")}
    tasks([narrow, holder])
    assert gains(verdict(wide)) == {("role web", "s3:*")}


def test_a_deployed_arn_is_no_change_from_the_templates_placeholder(tasks, verdict):
    sending = allow("sqs:SendMessage", {"Fn::GetAtt": ["Queue", "Arn"]})
    tasks([deploying(Queue=queue(), Role=stack_role(sending))])
    result = verdict(deploying(Queue=queue(), Role=stack_role(both(sending, allow("s3:GetObject")))))
    assert gains(result) == {("role Role in stack app", "s3:GetObject")}
    assert result["access"]["lost"] == []


def test_a_role_that_is_replaced_leaves_behind_what_others_denied_it(aws, tasks, verdict):
    tasks([deploying(["Role"], Role=stack_role(allow("s3:*"))), adding(deny("s3:*"))])
    result = verdict(deploying(["Role"], Role=stack_role(allow("s3:*"), Path="/new/")))
    assert ("role Role in stack app", "s3:*") in gains(result)


def test_a_stack_is_judged_from_its_template_by_a_caller_who_cannot_read_its_roles(sandbox, tasks, verdict):
    tasks([deploying(Role=stack_role())])
    sandbox.allowed = ["cloudformation:*"]
    result = verdict(deploying(Role=stack_role(allow("s3:*"))))
    assert gains(result) == {("role Role in stack app", "s3:*")}
    assert "judged from the template alone" in result["access"]["caveats"][0]["reason"]
    assert "iam:GetRole" not in result["required_permissions"]


def test_a_secret_in_a_stacks_live_role_reaches_no_review(aws, tasks, notes):
    trust = trusting(ACCOUNT)
    trust["Statement"][0]["Condition"] = {"StringEquals": {"aws:PrincipalTag/key": {"Ref": "Key"}}}
    secret = {"Key": {"Type": "String", "NoEcho": True}}
    reading = allow("s3:GetObject", {"Fn::Sub": "arn:aws:s3:::${Key}/*"})

    def with_policies(*inline, **more):
        role_ = stack_role(*inline, RoleName="worker", AssumeRolePolicyDocument=trust)
        return stack(**deploying(parameters=secret, Role=role_).options, **more)

    tasks([with_policies(reading, deny("s3:*"), template_parameters={"Key": "swordfish"})])
    [result] = tasks([with_policies(reading)], check=True, diff=True, reported=True)
    assert result["access"]["gained"][0]["resources"][0].startswith("arn:aws:s3:::known-after-apply")
    edited = allow(["s3:GetObject", "s3:PutObject"], "arn:aws:s3:::swordfish/*")
    aws("iam").put_role_policy(RoleName="worker", PolicyName="p0", PolicyDocument=json.dumps(edited))
    first_records = json.dumps(notes["records"])
    [drifted] = tasks([with_policies(reading)], check=True, diff=True, reported=True)
    assert "may hold a secret" in drifted["access"]["reason"]
    assert "swordfish" not in json.dumps([result, drifted, first_records, notes["records"]])


def test_a_review_needs_only_reads(sandbox, held_widely, verdict):
    sandbox.allowed = READS
    assert "caveats" not in verdict(WIDENED)["access"]


def test_read_only_access_leads_with_the_data_that_it_reads(tasks, verdict):
    tasks([role(managed_policies=["arn:aws:iam::aws:policy/job-function/ViewOnlyAccess"])])
    [text, *_diffs] = verdict(role(managed_policies=["arn:aws:iam::aws:policy/ReadOnlyAccess"]))["diff"]
    assert re.match(r"role web gains   s3:Get\*, .* more actions \[.* to read in s3, ", text["prepared"])


def test_a_stacks_role_with_a_malformed_policy_arn_cannot_be_judged(verdict):
    result = verdict(deploying(Role=stack_role(ManagedPolicyArns=["1"])))
    assert result["access"]["verdict"] == "unknown"
    assert "msg" not in result
