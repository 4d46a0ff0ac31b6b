"""Roles and policies that several stacks, nested stacks and tasks reach, under a guard and an approved plan."""

import json

import pytest

from tests.functional.reviews import ADMIN, SHARED, WIDENED, Task, adding, managed, role, stack_policy, stack_role
from tests.sandbox import faults
from tests.support import S3_READ, SQS_READ, allow, deny, queue, template, trusting

GET, PUT = allow("s3:GetObject"), allow(["s3:GetObject", "s3:PutObject"])
N, REF_N = {"N": {"Type": "String"}}, {"Ref": "N"}
ROLE_OUT = {"Role": {"Value": {"Ref": "Role"}}}
IMPORT = {"Fn::ImportValue": "shared-name"}


def stack(name, body, **options):
    return Task("cloudformation_stack", {"stack_name": name, "template_body": body, **options})


def exporting(**resource):
    name = next(iter(resource))
    return stack(
        "base", template(None, {name: {"Value": {"Ref": name}, "Export": {"Name": "shared-name"}}}, **resource)
    )


def nested(url, **parameters):
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url, "Parameters": parameters}}


def inline(document, holder, name="z"):
    return stack_policy(document, "Policy", PolicyName=name, Roles=[holder])


def on_w(**options):
    return Task("iam_role", {"name": "w", "purge_inline_policies": False, **options})


def messages(results):
    return [result["msg"] for result in results if result.get("failed")]


@pytest.fixture
def applies(tasks, reviewed):
    def applies(setup, listed):
        assert messages(tasks(setup)) == []
        assert messages(tasks(listed, approved=reviewed(*listed))) == []

    return applies


@pytest.mark.parametrize("how", ["import", "nested"])
def test_a_guard_sees_a_deny_overwritten_on_an_imported_or_parents_role(tasks, upload, how):
    admin = stack_role(RoleName="w", ManagedPolicyArns=[ADMIN])
    tasks([exporting(Role=admin), on_w(inline_policies={"z": deny("iam:*")})])
    child = nested(upload("c", template(N, Pol=inline(GET, REF_N))), N={"Ref": "Role"})
    task = {
        "import": stack("b", template(Pol=inline(GET, IMPORT))),
        "nested": stack("base", template(Role=admin, C=child)),
    }[how]
    assert messages(tasks([task], guard={"never": ["iam:*"]}))


def test_a_new_trust_says_what_a_stack_gave_the_role_through_an_import(tasks):
    tasks([exporting(Role=stack_role(RoleName="w"))])
    listed = [
        stack("b", template(Pol=inline(allow("*"), IMPORT))),
        on_w(assume_role_policy_document=trusting("9" * 12)),
    ]
    assert tasks(listed, check=True, diff=True)[1]["access"].get("holds")


@pytest.mark.parametrize("how", ["import", "nested"])
def test_a_later_task_on_that_role_applies(applies, upload, how):
    child = nested(upload("c", template(N, Pol=inline(PUT, REF_N))), N={"Ref": "Role"})
    first = {
        "import": [exporting(Role=stack_role(GET)), stack("b", template(Pol=inline(PUT, IMPORT)))],
        "nested": [stack("a", template(None, ROLE_OUT, Role=stack_role(GET), C=child))],
    }[how]
    applies([], [*first, adding(allow("sqs:*"))])


def test_one_caveat_does_not_unpin_the_holders_of_the_stacks_other_policies(tasks, reviewed):
    def app(shared, own):
        return stack("a", template(P=stack_policy(shared, ManagedPolicyName="shared"), X=inline(own, IMPORT)))

    tasks([exporting(Role=stack_role()), app(GET, GET), role(managed_policies=[SHARED])])
    widening = app(allow("*"), PUT)
    assert messages(tasks([widening], approved=reviewed(role(managed_policies=[]), widening)))


def with_secret(value, place):
    trust = trusting("9" * 12)
    trust["Statement"][0]["Condition"] = {"StringEquals": {"sts:ExternalId": REF_N}}
    more = {"AssumeRolePolicyDocument": trust} if place == "external id" else {}
    own = GET if more else allow("s3:GetObject", {"Fn::Sub": "arn:aws:s3:::b/${N}/*"})
    made = stack_role(own, RoleName="w", ManagedPolicyArns=[SHARED], **more)
    return stack("a", template({"N": {"Type": "String", "NoEcho": True}}, Role=made), template_parameters={"N": value})


@pytest.mark.parametrize(
    ("place", "later"),
    [
        ("resource", on_w(assume_role_policy_document=trusting("8" * 12))),
        ("resource", stack("b", template(D=inline(deny("s3:*"), "w")))),
        ("external id", on_w(assume_role_policy_document=trusting("8" * 12))),
    ],
    ids=["holds", "other stack", "old trust"],
)
def test_a_later_task_does_not_publish_a_noecho_value(tasks, reviewed, place, later):
    tasks([managed(policy=GET), with_secret("swordfish", place)])
    assert "swordfish" not in json.dumps(reviewed(with_secret("swordfish", place), later))


def test_deleting_a_role_does_not_publish_its_external_id(tasks, reviewed):
    trust = trusting("9" * 12)
    trust["Statement"][0]["Condition"] = {"StringEquals": {"sts:ExternalId": "swordfish"}}
    tasks([role(assume_role_policy_document=trust)], no_log=True)
    assert "swordfish" not in json.dumps(reviewed(role(state="absent")))


def test_a_holders_digest_does_not_depend_on_a_noecho_value(tasks, reviewed):
    plans = []
    for value in ("swordfish", "correct-horse"):
        tasks([managed(policy=GET), with_secret(value, "resource")])
        plans.append(reviewed(with_secret(value, "resource"), WIDENED))
    assert plans[0] == plans[1]


def test_a_generated_role_name_is_passed_to_another_stack(applies):
    second = stack("b", template(N, Pol=inline(PUT, REF_N)))
    passing = Task(second.module, lambda outputs: {**second.options, "template_parameters": {"N": outputs["Role"]}})
    applies([], [stack("a", template(None, ROLE_OUT, Role=stack_role(GET))), passing])


def test_a_parents_policy_that_a_nested_role_holds_is_narrowed(applies, upload):
    url = upload("c", template(N, Role=stack_role(ManagedPolicyArns=[REF_N], RoleName="kid")))
    wide, narrow = (stack("a", template(P=stack_policy(one), C=nested(url, N={"Ref": "P"}))) for one in (PUT, GET))
    applies([wide], [narrow])


def test_hosts_apply_in_another_order_than_they_were_reviewed_in(tasks, reviewed):
    tasks([role()])
    body = template(P=stack_policy(allow("sqs:*"), Roles=["web"]))
    east, west = (stack("a", body, region=region) for region in ("us-east-1", "eu-west-1"))
    approved = [{**record, "host": record["region"]} for record in reviewed(east, west)]
    assert messages(tasks([west, east], approved=approved)) == []


@pytest.mark.parametrize(("first", "applies"), [(PUT, True), (deny("sqs:*"), False)], ids=["allow", "deny"])
def test_writes_to_a_role_may_swap_unless_that_grants_more(tasks, reviewed, first, applies):
    tasks([role("w")])
    listed = [on_w(inline_policies={"a": first}), on_w(inline_policies={"b": allow("sqs:*")})]
    records = reviewed(*listed)
    assert (messages(tasks(listed[::-1], approved=records)) == []) == applies


def test_a_change_set_for_an_existing_stack_is_made_and_executed(applies):
    making = stack("a", template(Queue=queue(DelaySeconds=2)), create_changeset=True, changeset_name="r")
    executing = Task("cloudformation_stack", {"stack_name": "a", "execute_changeset": True, "changeset_name": "r"})
    applies([stack("a", template())], [making, executing])


@pytest.mark.parametrize(
    ("setup", "listed", "failing"),
    [
        ([managed(policy=GET), role(managed_policies=[SHARED])], [managed(state="absent")], "iam:DeletePolicy"),
        (
            [role()],
            [role(managed_policies=[S3_READ]), role(managed_policies=[SQS_READ], purge_policies=False), role("last")],
            "iam:CreateRole",
        ),
        ([], [managed(policy=GET), WIDENED, role("last")], "iam:CreateRole"),
    ],
    ids=["delete held policy", "base and addition", "made and widened"],
)
def test_a_rerun_after_one_failed_call(sandbox, tasks, reviewed, setup, listed, failing):
    tasks(setup)
    approved = reviewed(*listed)
    sandbox.on(failing, faults.error("Refused"), times=1)
    assert "Refused" in messages(tasks(listed, approved=approved))[0]
    assert messages(tasks(listed, approved=approved)) == []


def test_an_imported_boundary_leaves_a_narrowing_judgeable(tasks):
    def app(document):
        return stack("a", template(Role=stack_role(document, PermissionsBoundary=IMPORT)))

    tasks([exporting(P=stack_policy(allow("s3:*"))), app(PUT)])
    assert messages(tasks([app(GET)], check=True, guard={"never": ["iam:*"]})) == []


def test_a_role_with_an_imported_policy_is_pinned(tasks, reviewed):
    def app(*documents):
        return stack("a", template(Role=stack_role(*documents, RoleName="w", ManagedPolicyArns=[IMPORT])))

    tasks([exporting(P=stack_policy(GET)), app(deny("iam:*"))])
    approved = reviewed(app())
    tasks([on_w(inline_policies={"z": allow("*")})])
    assert messages(tasks([app()], approved=approved))


def test_a_user_joins_a_live_group(aws, tasks):
    aws("iam").create_group(GroupName="Devs")
    user = {"Type": "AWS::IAM::User", "Properties": {"Groups": ["Devs"]}}
    assert tasks([stack("a", template(U=user))], check=True, diff=True)[0]["access"]["verdict"] != "unknown"


def test_a_holder_that_is_named_after_a_new_queue(applies):
    holder = stack_role(ManagedPolicyArns=[SHARED], RoleName={"Fn::Sub": "r-${Q.QueueName}"})
    applies([managed(policy=GET)], [stack("a", template(Q=queue(), Role=holder)), WIDENED])


@pytest.mark.parametrize("drift", ["holder in the plan", "policy deleted", "group member"])
def test_drift_stops_the_run_before_its_first_write(aws, tasks, reviewed, drift):
    def group(document):
        properties = {"GroupName": "Dev", "Policies": [{"PolicyName": "d", "PolicyDocument": document}]}
        return stack("g", template(G={"Type": "AWS::IAM::Group", "Properties": properties}))

    iam = aws("iam")
    iam.create_user(UserName="eve")
    tasks([managed(policy=GET), role(), group(GET)])
    later, change = {
        "holder in the plan": ([role(), WIDENED], lambda: iam.attach_role_policy(RoleName="web", PolicyArn=SHARED)),
        "policy deleted": ([role(managed_policies=[SHARED])], lambda: iam.delete_policy(PolicyArn=SHARED)),
        "group member": ([group(PUT)], lambda: iam.add_user_to_group(UserName="eve", GroupName="Dev")),
    }[drift]
    approved = reviewed(role("first"), *later)
    change()
    assert messages(tasks([role("first")], approved=approved))


def test_an_inline_policy_on_a_role_that_cannot_be_named_is_unknown(sandbox, tasks):
    tasks([exporting(Role=stack_role())])
    sandbox.on("cloudformation:ListExports", faults.deny)
    [message] = messages(tasks([stack("b", template(Pol=inline(GET, IMPORT)))], guard={"never": ["iam:*"]}))
    assert "its name is not known, so inline policy z may replace one that denies" in message


def test_a_parent_adds_to_the_role_of_its_nested_stack(applies, upload):
    child = nested(upload("c", template(None, ROLE_OUT, Role=stack_role(GET))))
    of_child = {"Fn::GetAtt": ["C", "Outputs.Role"]}
    applies(
        [], [stack("a", template(None, {"Role": {"Value": of_child}}, C=child, Pol=inline(PUT, of_child))), adding(GET)]
    )
