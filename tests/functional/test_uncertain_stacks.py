"""Where a template does not tell what a stack will leave in IAM, the review hides no gain, and its plan applies."""

import json

import pytest

from tests.functional.reviews import ADMIN, Task, deploying, gains, role, stack, stack_policy, stack_role
from tests.sandbox import faults
from tests.support import allow, deny, policy, queue, template

NAME = {"Ref": "Name"}
NARROW, WIDE = allow("s3:GetObject"), allow(["s3:GetObject", "iam:*"])


def naming(**properties):
    """Return a stack whose output is unknown after a change, though it stays."""
    outputs = {"Name": {"Value": {"Fn::GetAtt": ["Queue", "QueueName"]}}}
    return stack(stack_name="first", template_body=template(outputs=outputs, Queue=queue(**properties)))


def named(value=None, **resources):
    conditions = {"IsNamed": {"Fn::Not": [{"Fn::Equals": [NAME, ""]}]}}
    body = json.dumps({"Parameters": {"Name": {"Type": "String"}}, "Conditions": conditions, "Resources": resources})

    def options(outputs):
        return stack(template_body=body, template_parameters={"Name": value or outputs["Name"]}).options

    return Task("cloudformation_stack", options)


def named_role(**options):
    return Task("iam_role", lambda outputs: role(outputs["Name"], purge_inline_policies=False, **options).options)


def inline(document, name="own", holder="web"):
    return stack_policy(document, "Policy", PolicyName=name, Roles=[holder])


@pytest.fixture(autouse=True)
def without_the_schema_of_queues(sandbox):
    """Any change to the naming stack's queue then makes its output unknown."""

    def hide_queues(request, proceed):
        is_queue = request.params["TypeName"] == "AWS::SQS::Queue"
        return request.error("TypeNotFoundException", "hidden", 404) if is_queue else proceed()

    sandbox.on("cloudformation:DescribeType", hide_queues)


@pytest.fixture
def applies(tasks, reviewed):
    def applies(*listed):
        return [result.get("msg") for result in tasks(listed, approved=reviewed(*listed))] == [None] * len(listed)

    return applies


@pytest.mark.parametrize("old_name", [None, "other"], ids=["stays", "changes"])
def test_a_role_whose_name_is_unknown_is_judged_both_as_kept_and_as_replaced(tasks, verdict, applies, old_name):
    tasks([naming(), named(old_name, Role=stack_role(deny("iam:*"), RoleName=NAME))])
    tasks([naming(), role(old_name, managed_policies=[ADMIN]) if old_name else named_role(managed_policies=[ADMIN])])
    update = naming(DelaySeconds=1), named(Role=stack_role(NARROW, RoleName=NAME))
    assert {("role Role in stack app", "iam:*"), ("role Role in stack app", "s3:GetObject")} <= gains(verdict(*update))
    assert applies(*update)


def test_a_policy_for_a_role_whose_unknown_name_stays_applies(tasks, applies):
    tasks([naming(), named_role(), named(Policy=inline(NARROW, holder=NAME))])
    assert applies(naming(DelaySeconds=1), named(Policy=inline(WIDE, holder=NAME)))


@pytest.mark.parametrize("resource", [stack_role, lambda document: stack_policy(document, Roles=["web"])])
def test_a_resource_whose_condition_becomes_unknown_is_not_taken_for_deleted(tasks, verdict, applies, resource):
    tasks([role(), named("known", Widened={**resource(NARROW), "Condition": "IsNamed"})])
    update = naming(), named(Widened={**resource(WIDE), "Condition": "IsNamed"})
    assert verdict(*update)["access"]["verdict"] == "unknown"
    assert applies(*update)


@pytest.mark.parametrize(
    ("document", "new_name", "expected"),
    [(deny("iam:*"), "own", "unknown"), (deny("iam:*"), "other", "same"), (NARROW, "own", "same")],
)
def test_a_deny_may_be_lost_when_only_its_logical_id_changes(tasks, verdict, document, new_name, expected):
    tasks([role(managed_policies=[ADMIN]), deploying(Old=inline(document))])
    assert verdict(deploying(New=inline(document, new_name)))["access"]["verdict"] == expected


def test_a_queues_deny_may_be_lost_when_only_its_logical_id_changes(tasks, verdict):
    document = policy({"Effect": "Deny", "Principal": "*", "Action": "sqs:SendMessage", "Resource": "*"})
    guarding = stack_policy(document, Queues=[{"Ref": "Queue"}]) | {"Type": "AWS::SQS::QueuePolicy"}
    tasks([deploying(Queue=queue(), Old=guarding)])
    result = verdict(deploying(Queue=queue(), New=guarding))
    assert "when Old gives it up to New" in result["diff"][0]["prepared"]


def test_a_user_may_lose_a_group_when_another_resource_takes_over_adding_it(aws, tasks, verdict):
    aws("iam").create_group(GroupName="locked")
    user = {"Type": "AWS::IAM::User"}
    addition = {"GroupName": "locked", "Users": [{"Ref": "User"}]}
    tasks([deploying(User={**user, "Properties": {"Groups": ["locked"]}})])
    result = verdict(deploying(User=user, New={"Type": "AWS::IAM::UserToGroupAddition", "Properties": addition}))
    assert result["access"]["verdict"] == "unknown"


def test_a_role_that_is_replaced_but_retained_gains_what_its_successor_is_now_denied(tasks, verdict, applies):
    def version(name):
        retained = {**stack_role(ManagedPolicyArns=[ADMIN], RoleName=name), "UpdateReplacePolicy": "Retain"}
        return deploying(Role=retained, Deny=inline(deny("iam:*"), holder={"Ref": "Role"}))

    tasks([version("old")])
    assert ("replaced role Role in stack app", "iam:*") in gains(verdict(version("new")))
    assert applies(version("new"))


@pytest.mark.parametrize("unresolved", ["old", "new", "old new"])
@pytest.mark.parametrize("kind", ["role", "policy", "attached policy", "boundary"])
def test_a_stacks_resource_with_an_unresolved_path_is_judged_from_the_template(tasks, verdict, kind, unresolved):
    def version(side, actions):
        path = {"Fn::Sub": "/${Queue.QueueName}/"} if side in unresolved else "/"
        resource = (stack_role if kind == "role" else stack_policy)(allow(actions), Path=path)
        holder = {
            "attached policy": stack_role(ManagedPolicyArns=[{"Ref": "Widened"}]),
            "boundary": stack_role(allow("*"), PermissionsBoundary={"Ref": "Widened"}),
        }
        return deploying(Queue=queue(), Widened=resource, Holder=holder.get(kind, stack_role()))

    tasks([version("old", "s3:GetObject")])
    result = verdict(version("new", ["s3:GetObject", "iam:*"]))
    subject = {"role": "role Widened", "policy": "managed policy Widened"}.get(kind, "role Holder")
    assert any(gain[:2] == (f"{subject} in stack app", "iam:*") for gain in gains(result))
    assert "from the template alone" in result["diff"][0]["prepared"]


@pytest.mark.parametrize("status", ["CREATE_FAILED", "UPDATE_FAILED"])
def test_retrying_an_unfinished_stack_gains_what_it_may_not_have_deployed(sandbox, tasks, verdict, status):
    admin = deploying(Role=stack_role(ManagedPolicyArns=[ADMIN]))
    tasks([admin])
    sandbox.on("cloudformation:DescribeStacks", faults.edit("<StackStatus>[A-Z_]+", f"<StackStatus>{status}"))
    result = verdict(stack(**admin.options, disable_rollback=True))
    assert ("role Role in stack app", "*") in gains(result)
    assert "last operation did not finish" in result["diff"][0]["prepared"]
