"""Secrets that no mask can find: those whose text the task lacks, and those that name a resource."""

import json

import pytest
import yaml

from tests.sandbox import faults
from tests.support import queue, template

SECRET = "correct-horse-battery"
WITHHELD = "withheld-no-echo"
PASSWORD = {"Password": {"Type": "String", "NoEcho": True}}
REF = {"Ref": "Password"}


def quoting(value):
    """A resource that fails, with `value` in the reason."""
    url = {"Fn::Join": ["", ["https://s3.amazonaws.com/nowhere/", value]]}
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}}


def nested(url, **parameters):
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url, "Parameters": parameters}}


@pytest.fixture
def info(run):
    return lambda **options: run("cloudformation_stack_info", all_facts=True, **options)["cloudformation"]


@pytest.fixture
def hidden(aws, progress, info):
    """Check that CloudFormation does tell a text, and that no output of the task or of the info module has it."""

    def hidden(text, result):
        assert text in str(aws("cloudformation").describe_stack_events(StackName="app"))
        for output in (result, progress, info(stack_name="app")):
            assert text not in json.dumps(output)

    return hidden


def test_a_failure_that_quotes_a_kept_value_is_withheld(stack, hidden):
    stack(template_body=template(PASSWORD), template_parameters={"Password": SECRET})
    result = stack(template_body=template(PASSWORD, Queue=queue(), Bad=quoting(REF)), fails=True)
    assert (
        "Bad (AWS::CloudFormation::Stack) failed: the reason is withheld, since it may quote a secret" in result["msg"]
    )
    hidden(SECRET, result)


def test_a_failure_that_quotes_a_piece_of_a_secret_is_withheld(stack, hidden):
    piece = {"Fn::Select": [1, {"Fn::Split": [":", REF]}]}
    result = stack(
        template_body=template(PASSWORD, Bad=quoting(piece)),
        template_parameters={"Password": f"me:{SECRET}"},
        fails=True,
    )
    assert "the reason is withheld" in result["msg"]
    hidden(SECRET, result)


def test_a_failure_that_quotes_the_value_behind_a_reference_is_withheld(aws, stack, hidden):
    aws("secretsmanager").create_secret(Name="db", SecretString=SECRET)
    result = stack(template_body=template(Bad=quoting("{{resolve:secretsmanager:db}}")), fails=True)
    assert "the reason is withheld" in result["msg"]
    hidden(SECRET, result)


def test_a_kept_value_is_withheld_inside_a_nested_stack(upload, stack, hidden):
    def parent(child):
        url = upload("child", template({"Key": {"Type": "String"}}, **child))
        return template(PASSWORD, Child=nested(url, Key=REF))

    stack(template_body=parent({"Queue": queue()}), template_parameters={"Password": SECRET})
    result = stack(template_body=parent({"Queue": queue(), "Bad": quoting({"Ref": "Key"})}), fails=True)
    assert "the reason is withheld" in result["msg"]
    hidden(SECRET, result)


def test_the_failure_of_a_resource_without_the_secret_is_told_whole(stack):
    secret_queue = queue(Tags=[{"Key": "a", "Value": REF}])
    stack(template_body=template(PASSWORD, Queue=secret_queue), template_parameters={"Password": SECRET})
    message = stack(template_body=template(PASSWORD, Queue=secret_queue, Bad=quoting("typo")), fails=True)["msg"]
    assert "nowhere/typo" in message


def test_a_withheld_denial_still_names_the_action(sandbox, stack):
    stack(template_body=template(PASSWORD), template_parameters={"Password": SECRET})
    denial = f"User: x is not authorized to perform: sqs:CreateQueue on {SECRET} (HandlerErrorCode: AccessDenied)"
    sandbox.on("*:DescribeStackEvents", faults.edit(f"[^>]*nowhere/{SECRET}[^<]*", denial))
    message = stack(template_body=template(PASSWORD, Queue=queue(), Bad=quoting(REF)), fails=True)["msg"]
    assert "failed: not authorized to perform: sqs:CreateQueue, AccessDenied; the reason is withheld" in message


def test_a_plain_delete_withholds_a_reason_that_quotes_a_secret(sandbox, aws, stack, hidden):
    bucket = {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": REF}}
    stack(template_body=template(PASSWORD, Bucket=bucket), template_parameters={"Password": SECRET})
    aws("s3").put_object(Bucket=SECRET, Key="a", Body=b"a")
    sandbox.on("*:DescribeStackEvents", faults.edit("The bucket you tried to delete", SECRET))
    result = stack(state="absent", fails=True)
    assert "Bucket (AWS::S3::Bucket) failed: the reason is withheld" in result["msg"]
    hidden(SECRET, result)


def test_what_a_secret_names_is_withheld_whole(stack, info, hidden):
    outputs = {
        "Url": {"Value": {"Ref": "Named"}},
        "Arn": {"Value": {"Fn::GetAtt": ["Named", "Arn"]}},
        "Chained": {"Value": {"Ref": "Topic"}},
        "Plain": {"Value": {"Ref": "Plain"}, "Export": {"Name": {"Fn::Sub": "${Password}-url"}}},
    }
    topic = {"Type": "AWS::SNS::Topic", "Properties": {"TopicName": {"Fn::GetAtt": ["Named", "QueueName"]}}}
    plain = queue(Tags=[{"Key": "a", "Value": REF}])
    body = template(PASSWORD, outputs, Named=queue(QueueName=REF), Topic=topic, Plain=plain)
    for options in ({"template_parameters": {"Password": SECRET}}, {}, {"tags": {"a": "b"}, "preview": True}):
        result = stack(template_body=body, **options)
        assert [name for name, value in result["stack_outputs"].items() if value != WITHHELD] == ["Plain"]
        ids = {
            resource["logical_resource_id"]: resource["physical_resource_id"] for resource in result["stack_resources"]
        }
        assert [name for name, value in ids.items() if value != WITHHELD] == ["Plain"]
        hidden(SECRET, result)
    assert stack(reveal_outputs=True)["stack_outputs"]["Url"].endswith(SECRET)
    assert info(reveal_outputs=True)["app"]["stack_resources"]["Named"].endswith(SECRET)


def test_a_resource_that_a_secret_named_stays_withheld_in_the_history(stack, hidden):
    stack(
        template_body=template(PASSWORD, Queue=queue(), Named=queue(QueueName=REF)),
        template_parameters={"Password": SECRET},
    )
    hidden(SECRET, stack(template_body=template(PASSWORD)))


def test_an_event_of_an_earlier_template_is_withheld_where_cloudformation_marks_a_secret(sandbox, stack, info):
    stack(template_body=template())
    stack(
        template_body=template(PASSWORD, Queue=queue(), Bad=quoting(REF)),
        template_parameters={"Password": SECRET},
        fails="Failed to fetch nested-stack template",
    )
    marked = r'<ResourceProperties>{"TemplateURL": "****"}</ResourceProperties>\g<0>'
    sandbox.on("*:DescribeStackEvents", faults.edit(f"<ResourceStatusReason>[^<]*{SECRET}", marked))
    events = info(stack_name="app")["app"]["stack_events"]
    assert SECRET not in json.dumps([event for event in events if event["logical_resource_id"] == "Bad"])


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_text_that_is_passed_to_a_childs_secret_is_cut_from_the_template(upload, stack, info, dump):
    child = upload("child", template({**PASSWORD, "Size": {"Type": "String"}}))
    stack(template_body=dump(template(Child=nested(child, Password=SECRET, Size="large"))))
    shown = info(stack_name="app")["app"]["stack_template"]
    shown = yaml.safe_load(shown) if isinstance(shown, str) else shown
    assert shown["Resources"]["Child"]["Properties"]["Parameters"] == {"Password": WITHHELD, "Size": "large"}
