"""What fails in the review, and not in the deployment."""

import json

import pytest

from tests.functional.reviews import stack as stack_task
from tests.functional.reviews import stack_role
from tests.sandbox import faults
from tests.support import allow, queue, template, trusting

ABSENT = {"state": "absent"}


def exporting(name="net-id", value="one", **resources):
    return template(outputs={"Id": {"Value": value, "Export": {"Name": name}}}, **resources)


def importing(name="net-id"):
    return template(outputs={"Net": {"Value": {"Fn::ImportValue": name}}})


def net(body=None, **options):
    return stack_task(stack_name="net", **options or {"template_body": body or exporting()})


def app(body=None, **options):
    return stack_task(**options or {"template_body": body or importing()})


def nesting(url, **parameters):
    return template(Child={"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url, **parameters}})


@pytest.fixture
def outcome(tasks):
    """Check the tasks, run them, and return the message with which both fail, or None."""

    def outcome(*listed):
        checked, applied = (tasks(listed, check=check)[-1] for check in (True, False))
        assert bool(checked.get("failed")) == bool(applied.get("failed"))
        assert not (applied.get("failed") and applied["changed"])
        return checked.get("msg")

    return outcome


def test_a_parameter_is_held_to_its_constraints_in_a_nested_stack_too(upload, outcome):
    body = template({"Env": {"Type": "String", "AllowedValues": ["dev", "prod"]}})
    wrong = app(template_body=body, template_parameters={"Env": "prdo"})
    assert outcome(wrong) == "The parameter Env is 'prdo', but must be one of 'dev', 'prod'."
    assert "Child/Env is 'prdo'" in outcome(app(nesting(upload("child", body), Parameters={"Env": "prdo"})))


def test_a_misspelt_import_names_the_stack_that_has_the_export(tasks, outcome):
    tasks([net()])
    assert outcome(app(importing("net-ib"))) == (
        "A template of stack app imports net-ib, which no stack exports. Stack net exports a similar name."
    )
    assert outcome(app()) is None


def test_an_import_that_is_not_taken_needs_no_export(outcome):
    value = {"Fn::If": ["Never", {"Fn::ImportValue": "none"}, "x"]}
    body = {**template(outputs={"Net": {"Value": value}}), "Conditions": {"Never": {"Fn::Equals": ["a", "b"]}}}
    assert outcome(app(body)) is None


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (net(exporting(name="renamed")), "update of stack net would remove"),
        (net(template()), "update of stack net would remove"),
        (net(exporting(value="two")), "update of stack net would change"),
        (net(**ABSENT), "delete of stack net would remove"),
    ],
)
@pytest.mark.parametrize("dropping", [app(template()), app(**ABSENT)])
def test_an_export_in_use_may_change_only_once_its_import_is_dropped(tasks, outcome, change, what, dropping):
    tasks([net(), app()])
    assert f"The {what} the export net-id, which is in use by stack app." in outcome(change)
    assert outcome(dropping, change) is None


def test_replacing_what_an_export_names_is_a_change_to_it_and_editing_it_is_none(tasks, outcome):
    def arn_of(**properties):
        return net(exporting(value={"Fn::GetAtt": "Queue.Arn"}, Queue=queue(**properties)))

    tasks([arn_of(QueueName="a"), app()])
    assert "would change the export net-id" in outcome(arn_of(QueueName="b"))
    assert tasks([arn_of(QueueName="a", DelaySeconds=1)], check=True)[0]["warnings"] == []


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ([net(), app()], None),
        ([net(), app(), app(**ABSENT), net(**ABSENT)], None),
        ([net(), app(), net(**ABSENT)], "in use by stack app"),
        ([net(), net(**ABSENT), app()], "imports net-id, which this run removes from stack net"),
    ],
)
def test_what_earlier_tasks_make_counts(outcome, listed, message):
    assert outcome(*listed) is None if message is None else message in outcome(*listed)


def test_nested_stacks_export_and_import_too(upload, outcome):
    producer, consumer = net(nesting(upload("net", exporting()))), app(nesting(upload("app", importing())))
    assert "which no stack exports" in outcome(consumer)
    assert outcome(producer, consumer) is None
    assert "in use by stack app-Child-" in outcome(net(**ABSENT, preview=True))
    assert outcome(app(**ABSENT), net(**ABSENT)) is None


@pytest.mark.parametrize(
    ("options", "briefing"),
    [
        ({"template_body": exporting()}, {"no_log": True}),
        ({"template_url": "https://templates.s3.us-east-1.amazonaws.com/later"}, {}),
        ({"template_body": {**template(), "Transform": "Macro"}}, {}),
    ],
    ids=["no_log", "blocked", "macro"],
)
def test_after_a_task_whose_exports_are_not_known_a_missing_one_is_a_warning(stack, options, briefing):
    stack(stack_name="net", **options, check=True, briefing=briefing, capabilities=["CAPABILITY_AUTO_EXPAND"])
    [warning] = stack(template_body=importing(), check=True, same_run=True)["warnings"]
    assert "which no stack is known to export" in warning


def test_a_caller_who_may_not_list_exports_is_told_and_goes_on(sandbox, tasks):
    tasks([net(), app()])
    sandbox.on("cloudformation:List??ports", faults.deny)
    for task in (app(importing("other")), net(**ABSENT)):
        [result] = tasks([task], check=True)
        assert "were not checked" in result["warnings"][0]
        assert not any(action.endswith("ports") for action in result["required_permissions"])


def test_a_real_run_waits_for_a_listing_that_lags(sandbox, tasks):
    tasks([net()])
    sandbox.on("cloudformation:ListExports", faults.edit("net-id", "not-yet"), times=2)
    assert tasks([app()])[0].get("msg") is None


def test_an_exports_name_that_holds_a_secret_is_not_said(tasks, journal):
    body = {**exporting(name={"Ref": "Name"}), "Parameters": {"Name": {"Type": "String", "NoEcho": True}}}
    tasks([net(template_body=body, template_parameters={"Name": "hunter2"}), app(importing("hunter2"))])
    for check in (True, False):
        [result] = tasks([net(**ABSENT)], check=check)
        assert "the export of output Id" in result["msg"]
        assert "hunter2" not in json.dumps(result)
    tasks([app(**ABSENT), net(tags={"a": "b"}), net(**ABSENT)], check=True)
    assert not any("hunter2" in file.read_text() for file in journal.iterdir())


def test_the_policies_that_a_deployment_writes_get_the_lints_findings(stack):
    def body(**more):
        role = stack_role(allow("s3:GetObjekt"), AssumeRolePolicyDocument=trusting("arn:aws::iam::123456789012:root"))
        return template(
            Role=role, Fine=stack_role(allow("sqs:SendMessage", {"Fn::GetAtt": "Queue.Arn"})), Queue=queue(**more)
        )

    identity, trust = stack(template_body=body(), check=True)["warnings"]
    assert (
        identity == "role Role in stack app, inline policy p0: s3:GetObjekt matches no known action. "
        "The nearest is s3:GetObject."
    )
    assert trust.startswith("role Role in stack app, the trust policy: AWS would refuse it: Statement[0].Principal")


def test_a_policy_that_is_deployed_already_is_not_linted_again(stack):
    def body(**more):
        return template(Role=stack_role(allow("s3:GetObjekt")), Queue=queue(**more))

    assert len(stack(template_body=body())["warnings"]) == 1
    assert stack(template_body=body(DelaySeconds=1))["warnings"] == []


def function(kind="Serverless::Function", **properties):
    return {"Type": f"AWS::{kind}", "Properties": {"Runtime": "python3.13", "Handler": "code.run", **properties}}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (template(Job=function(CodeUri="src/")), "Job.CodeUri is the local path 'src/'"),
        (template(Job=function("Lambda::Function", Code={"Fn::Sub": "${AWS::Region}/src"})), "'us-east-1/src'"),
        ({**template(Job=function()), "Globals": {"Function": {"CodeUri": "."}}}, "Globals.Function.CodeUri is the"),
        (nesting("child.yml"), "Child.TemplateURL is the local path"),
        (template(Job=function()), "Job has no code. Give it CodeUri."),
        (template(Job=function("Lambda::Function")), "Job has no code. Give it Code."),
    ],
)
def test_a_local_path_and_a_function_without_code_never_reach_cloudformation(sandbox, outcome, body, message):
    assert message in outcome(app(body))
    assert sandbox.writes == []


def test_what_may_not_be_deployed_as_written_does_not_fail_a_check(stack):
    optional = {"Type": "AWS::CloudFormation::Stack", "Condition": "On", "Properties": {"TemplateURL": ""}}
    secret = {"Key": {"Type": "String", "NoEcho": True, "Default": "off"}}
    unused = {"Api": {"Name": {"Fn::ImportValue": "none"}}}
    for body, warnings in (
        ({**template(secret, Child=optional), "Conditions": {"On": {"Fn::Equals": [{"Ref": "Key"}, "on"]}}}, 0),
        ({**template(), "Transform": "AWS::Serverless-2016-10-31", "Globals": unused}, 0),
        ({**importing("%Network%-id"), "Transform": "Prefixer"}, 1),
    ):
        assert (
            len(stack(template_body=body, check=True, capabilities=["CAPABILITY_AUTO_EXPAND"])["warnings"]) == warnings
        )
