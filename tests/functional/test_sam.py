"""SAM templates under a guard, in the diff, and under an approved plan."""

import json
import subprocess
import sys

import pytest

from tests.functional.reviews import gains
from tests.functional.reviews import stack as stack_task
from tests.support import ROOT, allow, queue, template

pytest.importorskip("samtranslator")

CAPABILITIES = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
NO_NEW_ACCESS = {"no_new_access": True}
ROLE = "role JobRole in stack app"
API_EVENT = {"Get": {"Type": "Api", "Properties": {"Path": "/", "Method": "get"}}}


def sam(code="one", attributes=None, sections=None, resources=None, **properties):
    job = {
        "Type": "AWS::Serverless::Function",
        "Properties": {"Runtime": "python3.13", "Handler": "index.run", "InlineCode": code, **properties},
        **(attributes or {}),
    }
    body = template(Job=job, Queue=queue(), Topic={"Type": "AWS::SNS::Topic"}, **resources or {})
    return {"Transform": "AWS::Serverless-2016-10-31", **body, **(sections or {})}


def deploying(body, **options):
    return stack_task(template_body=body, capabilities=CAPABILITIES, **options)


def changed(result):
    return {change["logical_resource_id"]: change["action"] for change in result["resource_changes"]}


@pytest.mark.parametrize(
    "properties",
    [{}, {"Policies": [allow("s3:GetObject")], "Events": API_EVENT}, {"AutoPublishAlias": "live", "Events": API_EVENT}],
)
def test_a_change_to_code_alone_passes_a_guard(tasks, properties):
    tasks([deploying(sam(**properties))])
    [result] = tasks([deploying(sam("two", **properties))], guard=NO_NEW_ACCESS)
    assert result.get("msg") is None
    assert result["access"]["verdict"] == "same"
    assert changed(result)["Job"] == "modify"
    assert not any(change["replacement"] for change in result["resource_changes"])


CONNECTOR = {"Send": {"Properties": {"Destination": {"Id": "Queue"}, "Permissions": ["Write"]}}}
POLLER = {"SQSPollerPolicy": {"QueueName": {"Fn::GetAtt": "Queue.QueueName"}}}
SUBSCRIBED = {"News": {"Type": "SNS", "Properties": {"Topic": {"Ref": "Topic"}}}}


@pytest.mark.parametrize(
    ("body", "subject", "action"),
    [
        (sam(Policies=[allow("s3:PutObject")]), ROLE, "s3:PutObject"),
        (sam(Policies=["AmazonSQSReadOnlyAccess"]), ROLE, "sqs:GetQueueUrl"),
        (sam(Policies=[POLLER]), ROLE, "sqs:DeleteMessage"),
        (sam(attributes={"Connectors": CONNECTOR}), ROLE, "sqs:SendMessage"),
        (sam(Events=SUBSCRIBED), "function Job in stack app", "lambda:InvokeFunction"),
    ],
    ids=["statement", "managed policy", "policy template", "connector", "event"],
)
def test_what_sam_grants_is_judged(tasks, verdict, body, subject, action):
    tasks([deploying(sam())])
    result = verdict(deploying(body))
    assert result["access"]["verdict"] == "wider"
    assert any(gain[0] == subject and action in gain for gain in gains(result))
    assert tasks([deploying(body)], guard=NO_NEW_ACCESS)[0]["failed"]


def test_a_loop_is_unrolled_before_sam_expands_it(verdict):
    job = sam(Policies=[allow("s3:GetObject", {"Fn::Sub": "arn:aws:s3:::${Name}/*"})])["Resources"]["Job"]
    body = {
        "Transform": ["AWS::LanguageExtensions", "AWS::Serverless-2016-10-31"],
        "Resources": {"Fn::ForEach::Jobs": ["Name", ["a", "b"], {"Job${Name}": job}]},
    }
    result = verdict(deploying(body))
    assert set(changed(result)) == {"Joba", "JobaRole", "Jobb", "JobbRole"}
    assert ("role JobbRole in stack app", "s3:GetObject") in gains(result)


def test_an_application_is_read_as_a_nested_stack_without_a_call_of_sams_own(sandbox, upload, verdict):
    published = {
        "ApplicationId": "arn:aws:serverlessrepo:us-east-1:123456789012:applications/a",
        "SemanticVersion": "1.0.0",
    }
    applications = {
        name: {"Type": "AWS::Serverless::Application", "Properties": {"Location": location}}
        for name, location in (("Own", upload("own", sam(Policies=[allow("s3:PutObject")]))), ("Other", published))
    }
    result = verdict(deploying(sam(resources=applications)))
    assert ("role JobRole in stack app/Own", "s3:PutObject") in gains(result)
    assert "its template could not be read" in result["access"]["reason"]
    assert not any(call.startswith("serverlessrepo") for call in sandbox.calls)


def test_a_default_is_not_taken_for_a_value_that_is_not_known_yet(verdict):
    sections = {"Parameters": {"Alias": {"Type": "String", "Default": "live"}}}
    body = sam(sections=sections, AutoPublishAlias={"Ref": "Alias"})
    assert "JobAliaslive" in changed(verdict(deploying(body)))
    result = verdict(deploying(body, template_parameters={"Alias": "known-after-apply"}))
    assert result["access"]["verdict"] == "unknown"
    assert "SAM could not expand it: Resource with id [Job] is invalid" in result["access"]["reason"]


def test_without_the_library_the_verdict_is_unknown_and_says_what_to_install(monkeypatch, tasks, verdict):
    tasks([deploying(sam())])
    monkeypatch.setitem(sys.modules, "samtranslator.parser.parser", None)
    result = verdict(deploying(sam("code that no other test has expanded")))
    assert result["access"]["verdict"] == "unknown"
    assert "-m pip install aws-sam-translator" in result["access"]["reason"]
    assert "-m pip install aws-sam-translator" in result["diff"][0]["prepared"].splitlines()[-2]


def test_a_reviewed_change_to_a_function_and_its_api_applies(tasks, reviewed):
    sections = {"Parameters": {"Path": {"Type": "String", "Default": "a"}}}
    more = {**API_EVENT, "Put": {"Type": "Api", "Properties": {"Path": "/", "Method": "put"}}}
    for events in (API_EVENT, more):
        update = deploying(sam(sections=sections, Events=events, Policies=[POLLER], AutoPublishAlias="live"))
        assert tasks([update], approved=reviewed(update))[0].get("msg") is None


def test_a_later_task_sees_the_role_that_sam_will_make(verdict):
    outputs = {"Outputs": {"Role": {"Value": {"Ref": "JobRole"}}}}
    adding = (
        "iam_role",
        lambda known: {"name": known["Role"], "inline_policies": {"a": allow("s3:*")}, "purge_inline_policies": False},
    )
    result = verdict(deploying(sam(sections=outputs)), adding)
    assert [step["action"] for step in result["plan"]] == ["iam:PutRolePolicy"]
    assert result["warnings"] == []


PLAIN_CHECK = """
import json, sys, tempfile
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.steady.aws.plugins.modules.cloudformation_stack import ENTRY
options = ArgumentSpecValidator(ENTRY.argument_spec).validate(json.loads(sys.argv[1])).validated_parameters
with tempfile.TemporaryDirectory() as journal:
    result, output = ENTRY.run(options, {"journal": journal, "check": True, "leaves_predictions": True})
print(result["changed"], "samtranslator" in sys.modules)
"""


def test_the_library_is_not_imported_unless_access_or_resources_are_asked_for(sandbox, tasks):
    tasks([deploying(sam())])
    environment = {**sandbox.environment(), "PYTHONPATH": str(ROOT / ".build/collections")}
    for options, imported in (({}, False), ({"guard": NO_NEW_ACCESS}, True)):
        command = [sys.executable, "-c", PLAIN_CHECK, json.dumps(deploying(sam("two"), **options).options)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert done.stdout.split() == ["True", str(imported)]
        assert done.stderr == ""
