"""What a review says of each resource, and what an approved plan makes of that."""

import json

import pytest

from tests.functional.reviews import stack as stack_task
from tests.functional.reviews import stack_role
from tests.sandbox import faults
from tests.support import READS, allow, operations, queue, template

DESCRIBE_TYPE = "cloudformation:DescribeType"
TABLE = template(
    {"Key": {"Type": "String"}},
    Table={
        "Type": "AWS::DynamoDB::Table",
        "Properties": {
            "BillingMode": "PAY_PER_REQUEST",
            "AttributeDefinitions": [{"AttributeName": {"Ref": "Key"}, "AttributeType": "S"}],
            "KeySchema": [{"AttributeName": {"Ref": "Key"}, "KeyType": "HASH"}],
        },
    },
)
NAMED, RENAMED = (template(Queue=queue(QueueName=name)) for name in "ab")


def lines(result):
    return result["diff"][0]["prepared"].strip().splitlines()


def test_a_read_only_review_names_the_table_that_a_parameter_replaces(sandbox, stack):
    [table] = stack(template_body=TABLE, template_parameters={"Key": "id"})["stack_resources"]
    sandbox.allowed = READS
    for options in ({"diff": True}, {"preview": True}, {"guard": {"no_new_access": True}}):
        result = stack(template_parameters={"Key": "order"}, check=True, **options)
        assert result["resource_changes"] == [
            {
                "action": "modify",
                "logical_resource_id": "Table",
                "physical_resource_id": table["physical_resource_id"],
                "resource_type": "AWS::DynamoDB::Table",
                "replacement": True,
                "replaced_by": ["KeySchema"],
                "properties": ["AttributeDefinitions", "KeySchema"],
                "certain": True,
                "unchecked": None,
                "disposal": "destroyed",
                "holds_data": True,
                "edits": [
                    {"path": f"{name}.0.AttributeName", "old": "id", "new": "order"}
                    for name in ("AttributeDefinitions", "KeySchema")
                ],
            }
        ]
        assert DESCRIBE_TYPE in result["required_permissions"]
    refused = stack(template_parameters={"Key": "order"}, check=True, fail_on_replacement=True, fails=True)
    assert "would replace Table (AWS::DynamoDB::Table) for its KeySchema" in refused["msg"]


@pytest.mark.parametrize("allowed", [READS, None], ids=["by reading", "by a change set"])
def test_a_new_type_for_a_key_replaces_the_table(sandbox, stack, allowed):
    stack(template_body=TABLE, template_parameters={"Key": "id"})
    sandbox.allowed = allowed
    numeric = json.dumps(TABLE).replace('"S"', '"N"')
    refused = stack(template_body=numeric, check=True, fail_on_replacement=True, fails=True)
    assert "would replace Table (AWS::DynamoDB::Table) for its AttributeDefinitions" in refused["msg"]


def test_a_real_run_returns_what_its_check_did(stack):
    stack(template_body=NAMED)
    for options in ({"template_body": RENAMED}, {"state": "absent"}):
        checked, applied = (stack(**options, diff=True, check=check) for check in (True, False))
        assert checked["resource_changes"] == applied["resource_changes"] != []


def test_a_plain_task_reads_no_schema_and_a_converged_one_costs_three_reads(sandbox, stack):
    stack(template_body=NAMED)
    assert "resource_changes" not in stack(template_body=RENAMED)
    assert DESCRIBE_TYPE not in sandbox.calls
    for options in ({}, {"diff": True}):
        stack(template_body=RENAMED, **options)
        assert sorted(operations(sandbox.calls)) == ["DescribeStacks", "GetTemplate", "ListStackResources"]


def test_a_run_asks_once_for_each_changed_type(sandbox, stack):
    for name in ("app", "other"):
        stack(stack_name=name, template_body=template(A=queue(), B=queue(), Topic={"Type": "AWS::SNS::Topic"}))
    edited = template(A=queue(DelaySeconds=1), B=queue(DelaySeconds=1), Topic={"Type": "AWS::SNS::Topic"})
    sandbox.on(DESCRIBE_TYPE, faults.throttle, times=1)
    first = stack(template_body=edited, check=True, diff=True)
    assert [params["TypeName"] for params in sandbox.sent(DESCRIBE_TYPE)] == ["AWS::SQS::Queue"] * 2
    second = stack(stack_name="other", template_body=edited, check=True, diff=True, same_run=True)
    assert DESCRIBE_TYPE not in sandbox.calls
    assert second["required_permissions"] == first["required_permissions"]
    assert not any(change["replacement"] for change in second["resource_changes"])


def test_a_schema_that_cannot_be_read_is_said_and_never_taken_for_a_plain_change(sandbox, stack, notes):
    stack(template_body=NAMED)
    sandbox.allowed = [
        action for action in stack(check=True, tags={"a": "b"})["required_permissions"] if ":Create" not in action
    ]
    result = stack(template_body=RENAMED, check=True, diff=True, briefing={"reported": True})
    gap = f"replacement was not checked for Queue, since this caller may not call {DESCRIBE_TYPE}"
    assert lines(result)[-1] == f"stack app: {gap}"
    assert notes["records"][0]["unchecked"] == [gap]
    assert result["resource_changes"][0]["replacement"]
    assert DESCRIBE_TYPE in result["required_permissions"]

    assert gap in stack(template_body=RENAMED, check=True, fail_on_replacement=True)["warnings"][0]
    assert gap in stack(template_body=RENAMED, fail_on_replacement=True, fails=True)["msg"]
    assert "cloudformation:UpdateStack" not in sandbox.calls


def test_a_delete_says_what_is_destroyed_and_what_is_retained(stack, upload):
    nested = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": upload("child", template())}}
    stack(template_body=template(Bucket={"Type": "AWS::S3::Bucket", "DeletionPolicy": "Retain"}, Child=nested))
    assert lines(stack(state="absent", check=True, diff=True))[-3:] == [
        "stack app: Bucket (AWS::S3::Bucket) is removed from the stack, but retained",
        "stack app: Child (AWS::CloudFormation::Stack) is removed and destroyed",
        "stack app: Child/Queue (AWS::SQS::Queue) is removed and destroyed",
    ]


def test_an_id_that_a_secret_names_stays_out_of_the_list_and_the_report(stack, notes):
    body = template({"Name": {"Type": "String", "NoEcho": True}}, Queue=queue(QueueName={"Ref": "Name"}))
    stack(template_body=body, template_parameters={"Name": "hunter2"})
    for check in (True, False):
        result = stack(state="absent", check=check, briefing={"reported": True})
        assert result["resource_changes"][0]["physical_resource_id"] == "withheld-no-echo"
        assert "hunter2" not in json.dumps([result, notes])


def test_a_secret_that_may_replace_leaves_a_read_only_check_undetermined(sandbox, stack, notes):
    options = {
        "template_body": template({"Name": {"Type": "String", "NoEcho": True}}, Queue=queue(QueueName={"Ref": "Name"})),
        "template_parameters": {"Name": "hunter2"},
        "fail_on_replacement": True,
    }
    stack(**options)
    assert not stack(**options)["changed"]
    sandbox.allowed = READS
    assert "may replace Queue" in stack(**options, check=True, briefing={"reported": True})["warnings"][0]
    assert notes["records"][0]["outcome"] == "undetermined"


def test_a_reviewed_replacement_is_applied(tasks, reviewed):
    tasks([stack_task(template_body=NAMED)])
    renaming = stack_task(template_body=RENAMED)
    assert tasks([renaming], approved=reviewed(renaming))[0].get("msg") is None


@pytest.mark.parametrize("may_read_schemas", [True, False], ids=["by reading", "by a change set"])
def test_a_replacement_that_the_review_could_not_check_is_refused(sandbox, tasks, reviewed, may_read_schemas):
    tasks([stack_task(template_body=NAMED)])
    for body, is_refused in ((RENAMED, True), (template(Queue=queue(QueueName="a", DelaySeconds=1)), False)):
        sandbox.on(DESCRIBE_TYPE, faults.deny, times=1 if may_read_schemas else 2)
        update = stack_task(template_body=body)
        [result] = tasks([update], approved=reviewed(update))
        objection = "it would replace Queue (AWS::SQS::Queue) for its QueueName, which the review did not show"
        assert (objection in str(result)) == is_refused
        assert result["changed"] != is_refused


def test_a_replacement_by_a_value_that_is_newer_than_the_review_is_refused(aws, tasks, reviewed):
    def deploying(delay):
        return stack_task(template_body=template(Queue=queue(QueueName="{{resolve:ssm:/name}}", DelaySeconds=delay)))

    aws("ssm").put_parameter(Name="/name", Value="a", Type="String")
    tasks([deploying(1)])
    approved = reviewed(deploying(2))
    aws("ssm").put_parameter(Name="/name", Value="b", Type="String", Overwrite=True)
    assert "it may replace Queue" in tasks([deploying(2)], approved=approved)[0]["msg"]


def test_a_replacement_that_one_task_proposes_may_be_executed_by_the_next(tasks, reviewed):
    tasks([stack_task(template_body=NAMED)])
    listed = [
        stack_task(template_body=RENAMED, create_changeset=True, changeset_name="release"),
        stack_task(execute_changeset=True, changeset_name="release"),
    ]
    assert [result.get("msg") for result in tasks(listed, approved=reviewed(*listed))] == [None, None]


@pytest.fixture
def cannot_check(sandbox):
    def cannot_check(read=DESCRIBE_TYPE):
        for action in (read, "cloudformation:CreateChangeSet"):
            sandbox.on(action, faults.deny)

    return cannot_check


def test_an_approved_run_that_can_check_nothing_says_so(tasks, reviewed, cannot_check):
    named, renamed = (template(Topic={"Type": "AWS::SNS::Topic", "Properties": {"TopicName": name}}) for name in "ab")
    tasks([stack_task(template_body=named)])
    cannot_check()
    renaming = stack_task(template_body=renamed)
    [warning] = tasks([renaming], approved=reviewed(renaming))[0]["warnings"]
    assert warning.startswith("For stack app, replacement was not checked for Topic")


@pytest.mark.parametrize(
    ("denied", "cause"),
    [(DESCRIBE_TYPE, f"may not call {DESCRIBE_TYPE}"), ("cloudformation:GetTemplate", "template could not be read")],
)
def test_a_change_to_data_that_neither_run_could_check_is_refused(
    sandbox, tasks, reviewed, cannot_check, denied, cause
):
    tasks([stack_task(template_body=NAMED)])
    cannot_check(denied)
    renaming = stack_task(template_body=RENAMED)
    [result] = tasks([renaming], approved=reviewed(renaming, stack_task(termination_protection=True)))
    assert "neither the review nor this run could check whether it replaces Queue (AWS::SQS::Queue)" in result["msg"]
    assert cause in result["msg"]
    assert "cloudformation:UpdateStack" not in sandbox.calls


def test_a_change_to_data_that_only_the_review_could_check_is_applied(tasks, reviewed, cannot_check):
    tasks([stack_task(template_body=NAMED)])
    delaying = stack_task(template_body=template(Queue=queue(QueueName="a", DelaySeconds=1)))
    approved = reviewed(delaying)
    cannot_check()
    assert tasks([delaying], approved=approved)[0]["changed"]


def test_a_harmless_edit_beside_a_secret_name_does_not_fail_a_read_only_check(sandbox, stack):
    def options(delay):
        named = queue(QueueName={"Ref": "Name"}, DelaySeconds=delay)
        body = template({"Name": {"Type": "String", "NoEcho": True}}, Queue=named)
        return {"template_body": body, "template_parameters": {"Name": "hunter2"}, "fail_on_replacement": True}

    stack(**options(1))
    sandbox.allowed = READS
    assert "A change set could tell" in stack(**options(2), check=True)["warnings"][0]
    sandbox.allowed = None
    assert stack(**options(2))["changed"]


@pytest.fixture(params=[None, ["AWS::LanguageExtensions", "AWS::Serverless-2016-10-31"]], ids=["plain", "expanded"])
def passing(request, upload):
    """Return the options of a parent that passes the value of one of its resources to a child."""
    if request.param:
        pytest.importorskip("samtranslator")
    role = stack_role(allow("s3:GetObject", {"Fn::Sub": "arn:aws:s3:::${P}/*"}))
    child = template({"P": {"Type": "String"}}, Data=queue(QueueName={"Ref": "P"}), Role=role)
    url = upload("child", {**child, "Transform": request.param} if request.param else child)

    def passing(value, parameters=None):
        nested = {"TemplateURL": url, "Parameters": {"P": {"Fn::GetAtt": "Setting.Value"}}}
        body = template(
            parameters,
            Setting={"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": value}},
            Child={"Type": "AWS::CloudFormation::Stack", "Properties": nested},
        )
        return {"template_body": body, "capabilities": ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]}

    return passing


def test_a_value_that_reaches_a_child_during_the_update_may_replace_and_grant(stack, passing):
    stack(**passing("one"))
    assert stack(**passing("two"), check=True, diff=True)["access"]["verdict"] != "same"
    assert "may replace Child/Data" in stack(**passing("two"), fail_on_replacement=True, fails=True)["msg"]


def test_a_secret_that_reaches_a_child_through_a_resource_stays_out_of_its_ids(stack, passing):
    stack(**passing({"Ref": "S"}, {"S": {"Type": "String", "NoEcho": True}}), template_parameters={"S": "hunter2"})
    assert "hunter2" not in json.dumps(stack(state="absent", check=True, preview=True)["resource_changes"])
