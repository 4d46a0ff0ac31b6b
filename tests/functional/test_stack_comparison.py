"""Same, different or unknown."""

import json

import pytest
import yaml

from tests.sandbox import faults
from tests.support import BROKEN_RESOURCE, READS, create_role, operations, planned, policy, queue, template

SECRET = "correct-horse-battery"
PARAMETERS = {"Delay": {"Type": "Number", "Default": 1}, "Names": {"Type": "CommaDelimitedList", "Default": "a,b"}}
BASE = template(PARAMETERS, {"Url": {"Value": {"Ref": "Queue"}}}, Queue=queue(DelaySeconds={"Ref": "Delay"}))
WITH_SECRET = template(
    {"Password": {"Type": "String", "NoEcho": True, "Default": "default-secret"}},
    Secret={"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": {"Ref": "Password"}}},
)
STACK_POLICY = {"Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
ALARM = "arn:aws:cloudwatch:us-east-1:123456789012:alarm:errors"
QUESTION = ["CreateChangeSet", "DeleteChangeSet"]


def test_a_converged_stack_is_decided_by_three_reads(sandbox, stack):
    created = stack(template_body=BASE, tags={"a": "b"})
    sandbox.allowed = READS
    as_yaml = "# A comment\n" + yaml.safe_dump(BASE).replace("Value:\n      Ref: Queue", "Value: !Ref Queue")
    result = stack(template_body=as_yaml, template_parameters={"Delay": 1, "Names": "a, b"})
    assert not result["changed"]
    assert result["undetermined"] == []
    assert result["warnings"] == []
    assert sorted(operations(sandbox.calls)) == ["DescribeStacks", "GetTemplate", "ListStackResources"]
    assert sandbox.sent("cloudformation:GetTemplate")[0]["TemplateStage"] == "Original"
    assert result["stack_outputs"] == created["stack_outputs"]
    assert result["stack_resources"] == created["stack_resources"]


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
        ({"rollback_triggers": [{"arn": ALARM}], "rollback_monitoring_time": 5}, ["UpdateStack"]),
        ({"termination_protection": True}, ["UpdateTerminationProtection"]),
        ({"stack_policy_body": STACK_POLICY, "tags": {}}, ["SetStackPolicy", "UpdateStack"]),
        ({"state": "absent"}, ["DeleteStack"]),
    ],
)
def test_only_what_differs_is_written_and_check_mode_says_so(sandbox, aws, stack, change, writes):
    create_role(aws, "deployer")
    stack(template_body=BASE, tags={"a": "b"})
    preview = stack(**change, check=True, diff=True)
    assert sandbox.writes == []
    assert operations(planned(preview)) == writes
    assert preview["diff"]

    sandbox.allowed = preview["required_permissions"]
    result = stack(**change, diff=True)
    assert operations(sandbox.writes) == writes
    assert result["diff"] == preview["diff"]
    assert result["warnings"] == []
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
        assert stack(template_body=body)["changed"] == changed
        assert bool(sandbox.writes) == changed
    sandbox.on("ssm:*", faults.deny)
    assert "SSM value" in stack(template_body=body)["undetermined"][0]


def test_the_object_behind_a_url_is_read(sandbox, upload, stack):
    for timeout, changed in ((1, True), (1, False), (2, True)):
        url = upload("app.json", template(Queue=queue(VisibilityTimeout=timeout)))
        assert stack(template_url=url)["changed"] == changed
        assert bool(sandbox.writes) == changed
    sandbox.on("s3:GetObject", faults.deny)
    result = stack(template_url=url)
    assert not result["changed"]
    assert result["undetermined"] == ["the template could not be read"]


def test_a_large_template_is_uploaded_only_when_it_is_used(sandbox, upload, stack):
    large = json.dumps(BASE) + " " * 52000
    assert "template_bucket" in stack(template_body=large, fails=True)["msg"]
    options = {"template_body": large, "template_bucket": "templates"}
    assert planned(stack(**options, check=True)) == ["s3:PutObject", "cloudformation:CreateStack"]
    assert sandbox.writes == []
    stack(**options)
    assert operations(sandbox.writes) == ["PutObject", "CreateStack"]
    assert not stack(**options)["changed"]
    stack(**options, template_parameters={"Delay": 2})
    assert not [call for call in sandbox.calls if call.startswith("s3:")]


UNKNOWABLE = {
    "NoEcho": {"template_body": WITH_SECRET, "template_parameters": {"Password": SECRET}},
    "reads back as ?": {"template_body": template(Queue=queue(Tags=[{"Key": "a", "Value": "caf\u00e9"}]))},
    "AWS::Include": {
        "template_body": template(
            Queue={"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "s3://templates/q"}}}
        ),
        "capabilities": ["CAPABILITY_AUTO_EXPAND"],
    },
}


@pytest.mark.parametrize("reason", UNKNOWABLE)
def test_where_reading_cannot_tell_cloudformation_is_asked(sandbox, upload, stack, change_sets, reason):
    upload("q", queue())
    stack(**UNKNOWABLE[reason])
    for check in (True, False):
        result = stack(**UNKNOWABLE[reason], check=check)
        assert not result["changed"]
        assert result["plan"] == []
        assert operations(sandbox.writes) == QUESTION
        assert reason in result["undetermined"][0]
    assert change_sets() == []


def test_a_change_that_only_cloudformation_sees_is_applied(sandbox, stack, change_sets):
    for text in ("caf\u00e9", "caf\u00e8"):
        assert stack(template_body=template(outputs={"Name": {"Value": text}}))["changed"]
    assert operations(sandbox.writes) == [*QUESTION, "UpdateStack"]
    assert change_sets() == []


def test_without_change_sets_check_mode_says_changed_and_update_stack_decides(sandbox, stack):
    stack(**UNKNOWABLE["NoEcho"])
    sandbox.allowed = [*READS, "cloudformation:UpdateStack"]
    preview = stack(**UNKNOWABLE["NoEcho"], check=True)
    assert preview["changed"]
    assert preview["undetermined"][1] == "this caller may not create change sets"
    assert not stack(**UNKNOWABLE["NoEcho"])["changed"]
    assert stack(template_body=WITH_SECRET, template_parameters={"Password": "another"})["changed"]


def test_a_denied_template_read_is_no_reason_to_say_same(sandbox, stack):
    stack(template_body=BASE)
    sandbox.on("cloudformation:GetTemplate", faults.deny)
    assert [stack(template_body=body)["changed"] for body in (BASE, template())] == [False, True]


def test_an_edit_that_is_no_update_is_ok_with_a_warning(stack):
    stack(template_body=BASE)
    result = stack(template_body={**BASE, "Description": "New words"})
    assert not result["changed"]
    assert "Description" in result["warnings"][0]


def test_a_difference_that_cloudformation_declines_is_ok_with_a_warning(sandbox, stack):
    stack(template_body=template())
    sandbox.on("cloudformation:UpdateStack", faults.error("ValidationError", "No updates are to be performed."))
    result = stack(template_body=template(Queue={**queue(), "DeletionPolicy": "Retain"}))
    assert not result["changed"]
    assert "differ: the template" in result["warnings"][0]


def test_a_tag_that_cannot_be_read_is_not_sent_back_garbled(sandbox, stack):
    stack(template_body=BASE, tags={"Owner": "Zo\u00eb"})
    assert "tag Owner" in stack(tags={"Env": "prod"}, purge_tags=False, fails=True)["msg"]
    assert sandbox.writes == []


def test_a_missing_object_fails_at_once_but_passes_check_mode(clock, upload, stack):
    stack(template_body=BASE)
    url, start = upload("a", BASE) + "-later", clock.elapsed
    assert stack(template_url=url, check=True)["changed"]
    assert "S3 has no object" in stack(template_url=url, fails=True)["msg"]
    assert clock.elapsed == start
    assert "template_url" in stack(template_url="https://[bucket].s3.amazonaws.com/t", fails=True)["msg"]


def test_an_operation_that_starts_before_the_question_is_waited_for(sandbox, stack):
    stack(**UNKNOWABLE["NoEcho"])
    busy = faults.error("ValidationError", "Stack:x is in UPDATE_IN_PROGRESS state and can not be updated.")
    sandbox.on("cloudformation:CreateChangeSet", busy, times=1)
    assert not stack(**UNKNOWABLE["NoEcho"])["changed"]


SPARE = {"Conditions": {"Never": {"Fn::Equals": ["a", "b"]}}}
TWO = template(A=queue(), B=queue())
IGNORED = {
    "DependsOn": (TWO, template(A=queue(), B={**queue(), "DependsOn": "A"})),
    "a false condition": tuple(
        {**SPARE, **template(A=queue(), B={**queue(DelaySeconds=delay), "Condition": "Never"})} for delay in (1, 2)
    ),
    "a renamed parameter": (BASE, json.loads(json.dumps(BASE).replace('"Delay"', '"Pause"'))),
    "Metadata": (BASE, {**BASE, "Metadata": {"Owner": "me"}}),
}


@pytest.mark.parametrize("edit", IGNORED)
def test_an_edit_that_aws_ignores_is_ok_by_reading(sandbox, stack, edit):
    before, after = IGNORED[edit]
    stack(template_body=before)
    assert not stack(template_body=after, force_update=True)["changed"]
    sandbox.allowed = READS
    for check in (True, False):
        result = stack(template_body=after, check=check)
        assert not result["changed"]
        assert "sees no update" in result["warnings"][0]


TEXT = """Parameters:
  P:
    Type: String
    %s
Resources:
  S:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value: %s"""
BY_READING = {
    "a line break": {"template_body": TEXT % ("", "!Ref P"), "template_parameters": {"P": "ssh-rsa AAAA\n"}},
    "an octal default": {"template_body": TEXT % ("Default: 0644", "!Ref P")},
    "a description outside ASCII": {"template_body": TEXT % ("Default: a\n    Description: \u00a7 5", "!Ref P")},
    "a large template": {"template_body": TEXT % (f"Default: a # {'x' * 17000}", "|\n        text")},
    "a trailing comma": {"template_body": json.dumps(BASE)[:-1] + ",}"},
    "flow style": {"template_body": yaml.safe_dump(BASE, default_flow_style=True)},
    "secretsmanager": {"template_body": TEXT % ("Default: a", "'{{resolve:secretsmanager:db}}'")},
    "LanguageExtensions": {"template_body": {**BASE, "Transform": "AWS::LanguageExtensions"}},
    "on_create": {**UNKNOWABLE["NoEcho"], "update_no_echo": "on_create"},
}


@pytest.mark.parametrize("case", BY_READING)
def test_a_read_only_caller_finds_it_converged(sandbox, aws, stack, case):
    aws("secretsmanager").create_secret(Name="db", SecretString="x")
    assert stack(**BY_READING[case])["changed"]
    sandbox.allowed = READS
    result = stack(**BY_READING[case], check=True)
    assert not result["changed"]
    assert result["undetermined"] == []
    assert result["warnings"] == []


def test_a_repeated_key_behind_a_url_is_accepted(aws, upload, stack):
    text = json.dumps(BASE)[:-1] + ', "Description": "a", "Description": "b"}'
    aws("s3").put_object(Bucket="templates", Key="a b.json", Body=text.encode())
    assert "appears twice" in stack(template_body=text, fails=True)["msg"]
    url = "https://s3.us-east-1.amazonaws.com/templates/a+b.json"
    assert stack(template_url=url)["changed"]
    assert stack(template_url=url)["undetermined"] == []


def delay_of(aws, result):
    url = result["stack_resources"][0]["physical_resource_id"]
    return aws("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["DelaySeconds"]


REFERRING = template(Queue=queue(DelaySeconds="{{resolve:ssm:/size}}"))


@pytest.mark.parametrize("options", [{"template_body": REFERRING}, {}])
def test_a_newer_value_behind_an_ssm_reference_is_deployed(sandbox, aws, stack, options):
    aws("ssm").put_parameter(Name="/size", Value="1", Type="String")
    stack(template_body=REFERRING)
    assert stack(**options)["plan"] == sandbox.writes == []
    aws("ssm").put_parameter(Name="/size", Value="2", Type="String", Overwrite=True)
    result = stack(**options, fail_on_replacement=True)
    assert [change["properties"] for change in result["resource_changes"]] == [["DelaySeconds"]]
    assert result["plan"][0]["reason"] == "changed: the SSM parameter /size"
    assert delay_of(aws, result) == "2"
    assert not stack(**options)["changed"]


def test_an_update_that_rolled_back_took_no_new_value(aws, stack):
    aws("ssm").put_parameter(Name="/size", Value="1", Type="String")
    stack(template_body=REFERRING)
    aws("ssm").put_parameter(Name="/size", Value="2", Type="String", Overwrite=True)
    stack(
        template_body=template(**REFERRING["Resources"], Bad=BROKEN_RESOURCE),
        fails="Failed to fetch nested-stack template",
    )
    assert delay_of(aws, stack(template_body=REFERRING)) == "2"


def test_a_reference_that_cannot_be_read_is_not_left_to_a_change_set(sandbox, aws, stack):
    aws("ssm").put_parameter(Name="/size", Value="1", Type="String")
    stack(template_body=REFERRING)
    sandbox.on("ssm:*", faults.deny)
    assert stack(template_body=REFERRING)["undetermined"] == ["the SSM parameter /size could not be read"]
    assert operations(sandbox.writes) == ["UpdateStack"]


def test_another_stacks_new_output_is_deployed(aws, stack):
    consumer = template(Queue=queue(DelaySeconds={"Fn::GetStackOutput": {"StackName": "net", "OutputName": "Delay"}}))
    for delay in ("1", "2"):
        stack(stack_name="net", template_body=template(outputs={"Delay": {"Value": delay}}))
        assert delay_of(aws, stack(template_body=consumer)) == delay
        assert not stack(template_body=consumer, check=True)["changed"]


def test_force_update_deploys_what_reading_cannot_see(stack):
    stack(template_body=template(outputs={"Name": {"Value": "caf\u00e9"}}))
    literal = template(outputs={"Name": {"Value": "caf?"}})
    assert stack(template_body=literal, force_update=True)["changed"]
    assert stack(template_body=literal, force_update=True)["warnings"] == []


def test_a_later_task_does_not_act_on_a_read_from_before_an_update(sandbox, stack):
    stack(template_body=BASE)
    old = []
    sandbox.on("cloudformation:DescribeStacks", lambda request, proceed: old.append(proceed()) or old[0], times=1)
    stack(template_parameters={"Delay": 2})
    sandbox.on("cloudformation:DescribeStacks", lambda request, proceed: old[0], times=2)
    assert stack(template_parameters={"Delay": 1}, same_run=True)["changed"]
