"""Returned data is whole or withheld whole, and messages are masked."""

import base64
import json

import pytest
import yaml

from tests.sandbox import faults
from tests.support import ACCOUNT, operations, queue, template

SECRET = "correct-horse-battery"
WITHHELD = "withheld-no-echo"
PASSWORD = {"Password": {"Type": "String", "NoEcho": True, "Default": "default-secret"}}
STORED = {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": {"Ref": "Password"}}}
BODY = template(PASSWORD, {"Dsn": {"Value": {"Fn::Sub": "db://${Password}"}}}, Secret=STORED)


def given(value=SECRET, body=BODY):
    return {"template_body": body, "template_parameters": {"Password": value}}


@pytest.fixture
def info(run):
    return lambda **options: run("cloudformation_stack_info", stack_name="app", **options)["cloudformation"]["app"]


def test_data_that_only_shares_text_with_a_secret_is_whole(stack):
    bucket = {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "orders"}}
    body = template(PASSWORD, {"Arn": {"Value": {"Fn::GetAtt": "Bucket.Arn"}}}, Secret=STORED, Bucket=bucket)
    result = stack(**given("orders", body))
    assert result["stack_outputs"] == {"Arn": "arn:aws:s3:::orders"}
    assert "orders" in [item["physical_resource_id"] for item in result["stack_resources"]]
    assert ACCOUNT in stack(**given("1234", body))["stack_id"]


def test_a_secret_is_passed_on_only_when_it_is_revealed(stack, info):
    def consume(outputs, **options):
        return stack(stack_name="b", **given(outputs["Dsn"]), **options)

    for value in ("first-one", "second-one"):
        assert "reveal_outputs" in consume(stack(**given(value))["stack_outputs"], fails=True)["msg"]
        revealed = stack(**given(value), reveal_outputs=True)["stack_outputs"]
        assert revealed == {"Dsn": f"db://{value}"}
        assert info(reveal_outputs=True)["stack_outputs"] == revealed
        assert consume(revealed)["changed"]


def test_an_attribute_that_gives_the_secret_back_is_withheld(stack, info):
    outputs = {name: {"Value": {"Fn::GetAtt": f"Secret.{name}"}} for name in ("Value", "Type")}
    body = template(PASSWORD, outputs, Secret=STORED)
    expected = {"Value": WITHHELD, "Type": "String"}
    assert stack(**given(body=body))["stack_outputs"] == expected
    assert stack(template_body=body)["stack_outputs"] == expected
    assert info()["stack_outputs"] == expected
    assert SECRET not in json.dumps([stack(**given("a-new-one", body), check=True, diff=True), info()])


def test_an_output_of_a_loop_is_withheld(stack, info):
    outputs = {"Fn::ForEach::Each": ["N", ["A", "B"], {"Dsn${N}": {"Value": {"Fn::Sub": "${N}:${Password}"}}}]}
    stack(**given(body={**BODY, "Transform": "AWS::LanguageExtensions", "Outputs": outputs}))
    assert info()["stack_outputs"] == {"DsnA": WITHHELD, "DsnB": WITHHELD}


def test_a_secret_is_followed_through_a_nested_stack(upload, stack, info):
    url = upload(
        "child", template({"Key": {"Type": "String"}}, {"Echo": {"Value": {"Ref": "Key"}}, "Host": {"Value": "db"}})
    )
    child = {
        "Type": "AWS::CloudFormation::Stack",
        "Properties": {"TemplateURL": url, "Parameters": {"Key": {"Ref": "Password"}}},
    }
    outputs = {name: {"Value": {"Fn::GetAtt": f"Child.Outputs.{name}"}} for name in ("Echo", "Host")}
    body = template(PASSWORD, outputs, Child=child)
    for result in (stack(**given(body=body), diff=True), stack(template_body=body, tags={"a": "b"}, diff=True), info()):
        assert result["stack_outputs"] == {"Echo": WITHHELD, "Host": "db"}
        assert SECRET not in json.dumps(result)


@pytest.mark.parametrize(
    ("value", "quoted"),
    [
        (SECRET, SECRET),
        ("first-one,second-one", "second-one"),
        (["first-one", "second-one"], "second-one"),
        (SECRET, base64.b64encode(SECRET.encode()).decode()),
        ("five\u00a3note", "five?note"),
    ],
)
def test_a_failure_that_quotes_a_secret_is_masked(sandbox, progress, stack, value, quoted):
    sandbox.on(
        "cloudformation:DescribeStackEvents", faults.edit("User Initiated|Unsupported property", f"Bad {quoted} here")
    )
    sandbox.on("cloudformation:DescribeEvents", faults.edit("Unsupported property", f"Bad {quoted} here"))
    results = [stack(**given(value)), stack(**given(value, template(PASSWORD, Queue=queue(Dealy=1))), fails=True)]
    assert "Bad **** here" in results[1]["msg"]
    assert "Bad **** here" in progress[0]
    assert quoted not in json.dumps([results, progress])


def test_a_secret_reaches_no_output(sandbox, info, notes, upload, stack):
    options = {**given(), "diff": True, "briefing": {"reported": True}, "same_run": True}
    results = [stack(**options, preview=True, check=check) for check in (True, False, False)]
    results.append(info(all_facts=True, stack_drift=True, same_run=True))
    sandbox.on("cloudformation:CreateStack", faults.error("ValidationError", f"Value '{SECRET}' is too long"))
    sandbox.on("s3:GetObject", faults.deny)
    sandbox.on("cloudformation:GetTemplateSummary", faults.deny)
    del options["template_body"]
    results.append(stack(**options, stack_name="b", template_url=upload("t", BODY), fails=True))
    printed = json.dumps([results, notes])
    assert SECRET not in printed
    assert "default-secret" not in printed
    assert "Value '****'" in results[-1]["msg"]


def test_an_omitted_secret_is_kept_and_needs_no_question(sandbox, stack):
    stack(**given())
    assert stack(template_body=BODY)["stack_outputs"] == {"Dsn": WITHHELD}
    assert sandbox.writes == []
    assert stack(**given("****"), tags={"a": "b"}, reveal_outputs=True)["stack_outputs"] == {"Dsn": f"db://{SECRET}"}


def test_on_create_sends_only_the_secrets_that_the_stack_lacks(sandbox, stack):
    stack(**given(), update_no_echo="on_create")
    both = {"Value": {"Fn::Sub": "${Password} ${Token}"}}
    body = template({**PASSWORD, "Token": {"Type": "String", "NoEcho": True}}, {"Both": both}, Secret=STORED)
    values = {"Password": "another", "Token": "token"}
    result = stack(template_body=body, template_parameters=values, update_no_echo="on_create", reveal_outputs=True)
    assert result["stack_outputs"] == {"Both": f"{SECRET} token"}
    assert operations(sandbox.writes) == ["UpdateStack"]


def test_ordinary_parameters_of_an_unread_template_are_not_withheld(sandbox, upload, stack):
    body = template({"Env": {"Type": "String"}}, {"Name": {"Value": {"Fn::Sub": "${Env}-app"}}})
    sandbox.on("s3:GetObject", faults.deny)
    sandbox.on("cloudformation:GetTemplateSummary", faults.deny)
    result = stack(template_url=upload("t", body), template_parameters={"Env": "prod"})
    assert result["stack_outputs"] == {"Name": "prod-app"}


def test_an_output_stays_withheld_until_the_template_that_exposes_it_is_gone(stack):
    stack(**given())
    mended = {**BODY, "Outputs": {"Dsn": {"Value": {"Ref": "AWS::Region"}}}}
    assert stack(template_body=mended, create_changeset=True)["stack_outputs"] == {"Dsn": WITHHELD}
    for check in (True, False):
        assert stack(template_body=mended, check=check)["stack_outputs"] == {"Dsn": "us-east-1"}


def test_outputs_are_withheld_when_the_template_cannot_show_that_they_are_safe(sandbox, run, stack):
    stack(**given())
    sandbox.on("cloudformation:GetTemplate", faults.deny)
    for result in (stack(), run("cloudformation_stack_info")):
        assert SECRET not in json.dumps(result)
        assert "GetTemplate" in result["warnings"][0]


@pytest.mark.parametrize(
    ("dump", "default"),
    [(json.dumps, 48151623), (yaml.safe_dump, "48151623\nsecond line\n"), (yaml.safe_dump, "'48151623's")],
)
def test_info_withholds_a_secret_default_of_any_shape(info, stack, dump, default):
    stack(template_body=dump(template({"Key": {"Type": "String", "NoEcho": True, "Default": default}})))
    shown = json.dumps(info(stack_template=True))
    assert "48151623" not in shown
    assert WITHHELD in shown


def test_a_childs_secret_is_withheld_where_the_parent_has_none(upload, stack, info):
    child = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": upload("child", BODY)}}
    body = template(None, {"Dsn": {"Value": {"Fn::GetAtt": "Child.Outputs.Dsn"}}}, Child=child)
    assert stack(template_body=body)["stack_outputs"] == {"Dsn": WITHHELD}
    assert info()["stack_outputs"] == {"Dsn": WITHHELD}


def test_text_that_a_parent_passes_to_a_no_echo_parameter_is_a_secret(upload, notes, stack):
    url = upload("child", BODY)
    for value in (SECRET, f"{SECRET}-2"):
        passed = {"TemplateURL": url, "Parameters": {"Password": value}}
        body = template(Child={"Type": "AWS::CloudFormation::Stack", "Properties": passed})
        result = stack(template_body=body, diff=True, briefing={"reported": True})
        assert result["changed"]
        assert SECRET not in json.dumps([result, notes])
