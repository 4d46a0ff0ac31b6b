"""Same, different or unknown."""

import json

import pytest
import yaml

from tests.sandbox import faults
from tests.support import READS, create_role, operations, planned, policy, queue, template

SECRET = "correct-horse-battery"
PARAMETERS = {"Delay": {"Type": "Number", "Default": 1}, "Names": {"Type": "CommaDelimitedList", "Default": "a,b"}}
BASE = template(PARAMETERS, {"Url": {"Value": {"Ref": "Queue"}}}, Queue=queue(DelaySeconds={"Ref": "Delay"}))
WITH_SECRET = template(
    {"Password": {"Type": "String", "NoEcho": True, "Default": "default-secret"}},
    {"Dsn": {"Value": {"Fn::Sub": "db://app:${Password}@host"}}},
    Secret={"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": {"Ref": "Password"}}},
)
STACK_POLICY = {"Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
QUESTION = ["CreateChangeSet", "DeleteChangeSet"]


def test_a_converged_stack_is_decided_by_three_reads(sandbox, stack):
    created = stack(template_body=BASE, tags={"a": "b"})
    sandbox.allowed = READS
    as_yaml = "# A comment\n" + yaml.safe_dump(BASE).replace("Value:\n      Ref: Queue", "Value: !Ref Queue")
    result = stack(template_body=as_yaml, template_parameters={"Delay": 1, "Names": "a, b"})
    assert (result["changed"], result["undetermined"], result["warnings"]) == (False, [], [])
    assert operations(sandbox.calls) == ["DescribeStacks", "GetTemplate", "ListStackResources"]
    assert sandbox.sent("cloudformation:GetTemplate")[0]["TemplateStage"] == "Original"
    assert (result["stack_outputs"], result["stack_resources"]) == (
        created["stack_outputs"],
        created["stack_resources"],
    )


@pytest.mark.parametrize(
    ("change", "writes"),
    [
        ({"template_body": {**BASE, "Resources": {"Queue": {**queue(), "DeletionPolicy": "Retain"}}}}, ["UpdateStack"]),
        ({"template_body": {**BASE, "Outputs": {"Other": {"Value": "x"}}}}, ["UpdateStack"]),
        ({"template_parameters": {"Delay": 2}}, ["UpdateStack"]),
        ({"tags": {}}, ["UpdateStack"]),
        ({"tags": {"c": "d"}, "purge_tags": False}, ["UpdateStack"]),
        ({"role_arn": "arn:aws:iam::123456789012:role/deployer"}, ["UpdateStack"]),
        (
            {"notification_arns": "arn:aws:sns:us-east-1:123456789012:a,arn:aws:sns:us-east-1:123456789012:b"},
            ["UpdateStack"],
        ),
        ({"termination_protection": True}, ["UpdateTerminationProtection"]),
        ({"stack_policy_body": STACK_POLICY, "tags": {}}, ["SetStackPolicy", "UpdateStack"]),
        ({"state": "absent"}, ["DeleteStack"]),
    ],
)
def test_only_what_differs_is_written_and_check_mode_says_so(sandbox, aws, stack, change, writes):
    create_role(aws, "deployer")
    stack(template_body=BASE, tags={"a": "b"})
    preview = stack(**change, check=True, diff=True)
    assert (sandbox.writes, operations(planned(preview))) == ([], writes)
    assert preview["diff"]["before"] != preview["diff"]["after"]

    sandbox.allowed = preview["required_permissions"]
    result = stack(**change, diff=True)
    assert (operations(sandbox.writes), result["diff"], result["warnings"]) == (writes, preview["diff"], [])
    assert result.keys() == preview.keys()
    assert stack(**change)["plan"] == []


def test_the_create_call_carries_all_that_it_can(sandbox, tmp_path, stack):
    (tmp_path / "policy.json").write_text("\ufeff" + json.dumps(STACK_POLICY))
    options = {"template_body": BASE, "termination_protection": True, "stack_policy": str(tmp_path / "policy.json")}
    assert stack(**options, check=True)["stack_outputs"] == {"Url": "known-after-apply"}
    stack(**options, create_timeout=5)
    assert operations(sandbox.writes) == ["CreateStack"]
    assert not stack(**options, stack_policy_on_update_body=STACK_POLICY, disable_rollback=True)["changed"]


def test_omitted_topics_are_kept_and_an_empty_list_removes_them(stack):
    stack(template_body=BASE, notification_arns=["arn:aws:sns:us-east-1:123456789012:a"])
    stack(template_parameters={"Delay": 2})
    assert [stack(notification_arns=[])["changed"] for _run in range(2)] == [True, False]


def test_an_omitted_parameter_goes_back_to_its_default_only_with_a_template(stack):
    stack(template_body=BASE, template_parameters={"Delay": 5})
    assert not stack()["changed"]
    assert stack(template_body=BASE)["plan"][0]["reason"] == "changed: parameter Delay"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template_body": BASE, "template_parameters": {"Dealy": 1}}, "does not declare"),
        ({"template_body": template({"P": {"Type": "String"}})}, "lacks P"),
        ({}, "needs template"),
        ({"template_body": BASE, "tags": {"a": ""}}, "needs a value"),
        ({"template_body": BASE, "stack_policy_body": policy()}, "cannot be removed"),
        ({"template_body": BASE, "disable_rollback": True, "on_create_failure": "DELETE"}, "together"),
    ],
)
def test_bad_input_fails_before_any_write(sandbox, stack, options, message):
    assert message in stack(**options, fails=True)["msg"]
    assert sandbox.writes == []


def test_the_value_behind_an_ssm_parameter_is_read(sandbox, aws, stack):
    body = template(
        {"Size": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/size"}},
        Q=queue(DelaySeconds={"Ref": "Size"}),
    )
    for value, changed in (("1", True), ("1", False), ("2", True), ("2", False)):
        aws("ssm").put_parameter(Name="/size", Value=value, Type="String", Overwrite=True)
        assert (stack(template_body=body)["changed"], bool(sandbox.writes)) == (changed, changed)
    sandbox.on("ssm:*", faults.deny)
    assert "SSM value" in stack(template_body=body)["undetermined"][0]


def test_the_object_behind_a_url_is_read(sandbox, upload, stack):
    for timeout, changed in ((1, True), (1, False), (2, True)):
        url = upload("app.json", template(Queue=queue(VisibilityTimeout=timeout)))
        assert (stack(template_url=url)["changed"], bool(sandbox.writes)) == (changed, changed)
    sandbox.on("s3:GetObject", faults.deny)
    result = stack(template_url=url)
    assert (result["changed"], result["undetermined"]) == (False, ["the template could not be read"])


def test_a_large_template_is_uploaded_only_when_it_is_used(sandbox, upload, stack):
    large = json.dumps(BASE) + " " * 52000
    assert "template_bucket" in stack(template_body=large, fails=True)["msg"]
    options = {"template_body": large, "template_bucket": "templates"}
    assert (planned(stack(**options, check=True)), sandbox.writes) == (
        ["s3:PutObject", "cloudformation:CreateStack"],
        [],
    )
    stack(**options)
    assert operations(sandbox.writes) == ["PutObject", "CreateStack"]
    assert not stack(**options)["changed"]
    stack(**options, template_parameters={"Delay": 2})
    assert not [call for call in sandbox.calls if call.startswith("s3:")]


UNKNOWABLE = {
    "NoEcho": {"template_body": WITH_SECRET, "template_parameters": {"Password": SECRET}},
    "reads back as ?": {"template_body": template(Queue=queue(Tags=[{"Key": "a", "Value": "caf\u00e9"}]))},
    "transform": {
        "template_body": {**BASE, "Transform": "AWS::LanguageExtensions"},
        "capabilities": ["CAPABILITY_AUTO_EXPAND"],
    },
    "dynamic references": {"template_body": template(Queue=queue(DelaySeconds="{{resolve:ssm:/size}}"))},
}


@pytest.mark.parametrize("reason", UNKNOWABLE)
def test_where_reading_cannot_tell_cloudformation_is_asked(sandbox, aws, stack, change_sets, reason):
    aws("ssm").put_parameter(Name="/size", Value="1", Type="String")
    stack(**UNKNOWABLE[reason])
    for check in (True, False):
        result = stack(**UNKNOWABLE[reason], check=check)
        assert (result["changed"], result["plan"], operations(sandbox.writes)) == (False, [], QUESTION)
        assert reason in result["undetermined"][0]
    assert change_sets() == []


def test_a_change_that_only_cloudformation_sees_is_applied(sandbox, stack, change_sets):
    for text in ("caf\u00e9", "caf\u00e8"):
        assert stack(template_body=template(outputs={"Name": {"Value": text}}))["changed"]
    assert (operations(sandbox.writes), change_sets()) == ([*QUESTION, "UpdateStack"], [])


def test_without_change_sets_check_mode_says_changed_and_update_stack_decides(sandbox, stack):
    stack(**UNKNOWABLE["NoEcho"])
    sandbox.allowed = [*READS, "cloudformation:UpdateStack"]
    preview = stack(**UNKNOWABLE["NoEcho"], check=True)
    assert (preview["changed"], preview["undetermined"][1]) == (True, "this caller may not create change sets")
    assert not stack(**UNKNOWABLE["NoEcho"])["changed"]
    assert stack(template_body=WITH_SECRET, template_parameters={"Password": "another"})["changed"]


def test_a_denied_template_read_is_no_reason_to_say_same(sandbox, stack):
    stack(template_body=BASE)
    sandbox.on("cloudformation:GetTemplate", faults.deny)
    assert [stack(template_body=body)["changed"] for body in (BASE, template())] == [False, True]


def test_an_edit_that_is_no_update_is_ok_with_a_warning(stack):
    stack(template_body=BASE)
    result = stack(template_body={**BASE, "Description": "New words"})
    assert (result["changed"], "Description" in result["warnings"][0]) == (False, True)


def test_a_difference_that_cloudformation_declines_is_ok_with_a_warning(sandbox, stack):
    stack(template_body=template())
    sandbox.on("cloudformation:UpdateStack", faults.error("ValidationError", "No updates are to be performed."))
    result = stack(template_body=template(Queue={**queue(), "DeletionPolicy": "Retain"}))
    assert (result["changed"], "differ: the template" in result["warnings"][0]) == (False, True)


def test_an_omitted_secret_is_kept_and_needs_no_question(sandbox, stack):
    stack(**UNKNOWABLE["NoEcho"])
    assert (stack(template_body=WITH_SECRET)["stack_outputs"], sandbox.writes) == ({"Dsn": "****"}, [])
    stack(template_body=WITH_SECRET, template_parameters={"Password": "****"}, tags={"a": "b"})
    assert "****" not in sandbox.sent("cloudformation:UpdateStack")[0].values()


def test_a_secret_reaches_no_output(sandbox, run, upload, progress, stack):
    secret = {"template_parameters": {"Password": SECRET}, "diff": True}
    results = [stack(template_body=WITH_SECRET, **secret, preview=True, check=check) for check in (True, False, False)]
    results.append(run("cloudformation_stack_info", all_facts=True, stack_drift=True))

    sandbox.on("cloudformation:DescribeStackEvents", faults.edit("User Initiated", f"Bad value {SECRET}"))
    results.append(stack(**secret, tags={"a": "b"}))
    sandbox.on("cloudformation:CreateStack", faults.error("ValidationError", f"Value '{SECRET}' is too long"))
    sandbox.on("s3:GetObject", faults.deny)
    sandbox.on("cloudformation:GetTemplateSummary", faults.deny)
    results.append(stack(stack_name="b", template_url=upload("t", WITH_SECRET), **secret, fails=True))

    printed = json.dumps([results, progress])
    assert (SECRET in printed, "default-secret" in printed) == (False, False)
    assert ("Bad value ****" in printed, "Value '****'" in printed) == (True, True)


def test_ordinary_parameters_are_not_masked(sandbox, upload, stack):
    body = template({"Env": {"Type": "String"}}, {"Name": {"Value": {"Fn::Sub": "${Env}-app"}}})
    sandbox.on("s3:GetObject", faults.deny)
    sandbox.on("cloudformation:GetTemplateSummary", faults.deny)
    assert stack(template_url=upload("t", body), template_parameters={"Env": "prod"})["stack_outputs"] == {
        "Name": "prod-app"
    }


def test_a_tag_that_cannot_be_read_is_not_sent_back_garbled(sandbox, stack):
    stack(template_body=BASE, tags={"Owner": "Zo\u00eb"})
    assert "tag Owner" in stack(tags={"Env": "prod"}, purge_tags=False, fails=True)["msg"]
    assert sandbox.writes == []


def test_a_large_template_is_uploaded_to_ask_about_it(sandbox, upload, stack):
    options = {**UNKNOWABLE["transform"], "template_bucket": "templates"}
    stack(**options)
    options["template_body"] = json.dumps(options["template_body"]) + " " * 52000
    assert (stack(**options)["changed"], operations(sandbox.writes)) == (False, ["PutObject", *QUESTION])


def test_a_missing_object_fails_at_once_but_passes_check_mode(clock, upload, stack):
    stack(template_body=BASE)
    url, start = upload("a", BASE) + "-later", clock.elapsed
    assert stack(template_url=url, check=True)["changed"]
    assert ("S3 has no object" in stack(template_url=url, fails=True)["msg"], clock.elapsed) == (True, start)
    assert "template_url" in stack(template_url="https://[bucket].s3.amazonaws.com/t", fails=True)["msg"]


def test_an_operation_that_starts_before_the_question_is_waited_for(sandbox, stack):
    stack(**UNKNOWABLE["NoEcho"])
    busy = faults.error("ValidationError", "Stack:x is in UPDATE_IN_PROGRESS state and can not be updated.")
    sandbox.on("cloudformation:CreateChangeSet", busy, times=1)
    assert not stack(**UNKNOWABLE["NoEcho"])["changed"]


@pytest.mark.parametrize("mode", [{"check": True}, {"create_changeset": True}])
def test_an_output_stays_masked_until_the_template_that_exposes_it_is_gone(stack, mode):
    stack(**UNKNOWABLE["NoEcho"])
    mended = {**WITH_SECRET, "Outputs": {"Dsn": {"Value": {"Ref": "AWS::Region"}}}}
    assert stack(template_body=mended, **mode)["stack_outputs"] == {"Dsn": "****"}
    assert stack(template_body=mended)["stack_outputs"] == {"Dsn": "us-east-1"}


def test_outputs_are_masked_when_the_template_cannot_show_that_they_are_safe(sandbox, run, stack):
    stack(**UNKNOWABLE["NoEcho"])
    sandbox.on("cloudformation:GetTemplate", faults.deny)
    for result in (stack(), run("cloudformation_stack_info")):
        assert (SECRET in json.dumps(result), "GetTemplate" in result["warnings"][0]) == (False, True)


@pytest.mark.parametrize(("dump", "default"), [(json.dumps, 48151623), (yaml.safe_dump, "48151623\nsecond line\n")])
def test_info_masks_a_secret_default_of_any_shape(run, stack, dump, default):
    stack(template_body=dump(template({"Key": {"Type": "String", "NoEcho": True, "Default": default}})))
    assert "48151623" not in json.dumps(run("cloudformation_stack_info", stack_template=True))
