"""What the stack's planner sends, what that takes, and what a review holds of it."""

import json
from dataclasses import replace
from unittest.mock import ANY

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.plan.planner import plan_stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.compare import StackComparison
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.state import Source
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.wanted import Wanted
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.watch.operation import (
    await_operation,
    await_proposal,
)
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import Awaited
from ansible_collections.steady.aws.plugins.module_utils._engine.model.view import ANYTHING
from ansible_collections.steady.aws.plugins.module_utils._values.errors import AwsError, TaskError
from ansible_collections.steady.aws.plugins.module_utils._values.secrets import WITHHELD
from ansible_collections.steady.aws.tests.unit.stack_builders import (
    BODY,
    EXECUTE,
    ID,
    LIVE,
    POLICY,
    RENAME,
    REVIEW,
    ROLE,
    SECRET,
    SHELL,
    UNKNOWN,
    actions,
    answer,
    edit,
    holding,
    plan,
    situation,
)

APP = {"StackName": "app"}
CONTENT = {
    **APP,
    "TemplateBody": BODY,
    "Parameters": [{"ParameterKey": "Name", "ParameterValue": "b"}, {"ParameterKey": "Key", "ParameterValue": "x"}],
    "Capabilities": ["CAPABILITY_IAM"],
}
TASK = {"template_parameters": {"Name": "b", "Key": "x"}, "capabilities": ["CAPABILITY_IAM"]}
POLICY_TEXT = json.dumps(POLICY, separators=(",", ":"))
PROPOSED = {**CONTENT, "ChangeSetName": "release", "IncludeNestedStacks": True, "Description": ANY}
IMPORT = {"import_existing_resources": True, "changeset_name": "release"}
STUCK = replace(LIVE, status="UPDATE_ROLLBACK_FAILED")
URL = "https://b.s3.amazonaws.com/k"


def call_of(name, *args, **options):
    [call] = [call for call in plan(*args, **options).calls if call.action == f"cloudformation:{name}"]
    return call


@pytest.mark.parametrize(
    ("name", "stack", "options", "params"),
    [
        ("CreateStack", None, {}, CONTENT),
        (
            "CreateStack",
            None,
            {
                "termination_protection": True,
                "stack_policy_body": POLICY,
                "create_timeout": 9,
                "on_create_failure": "DELETE",
            },
            {
                **CONTENT,
                "EnableTerminationProtection": True,
                "StackPolicyBody": POLICY_TEXT,
                "TimeoutInMinutes": 9,
                "OnFailure": "DELETE",
            },
        ),
        (
            "CreateStack",
            None,
            {"disable_rollback": True, "tags": {"a": "b"}, "rollback_triggers": []},
            {
                **CONTENT,
                "DisableRollback": True,
                "Tags": [{"Key": "a", "Value": "b"}],
                "RollbackConfiguration": {"RollbackTriggers": [], "MonitoringTimeInMinutes": 0},
            },
        ),
        ("UpdateStack", LIVE, {"role_arn": ""}, CONTENT),
        (
            "UpdateStack",
            LIVE,
            {"role_arn": ROLE, "notification_arns": []},
            {**CONTENT, "RoleARN": ROLE, "NotificationARNs": []},
        ),
        (
            "UpdateStack",
            LIVE,
            {"disable_rollback": True, "stack_policy_on_update_body": POLICY},
            {**CONTENT, "DisableRollback": True, "StackPolicyDuringUpdateBody": POLICY_TEXT},
        ),
        ("CreateChangeSet", LIVE, REVIEW, PROPOSED),
        (
            "CreateChangeSet",
            None,
            {**IMPORT, "on_create_failure": "DELETE"},
            {**PROPOSED, "ChangeSetType": "CREATE", "OnStackFailure": "DELETE", "ImportExistingResources": True},
        ),
        ("ExecuteChangeSet", None, {**IMPORT, "on_create_failure": "DELETE"}, {**APP, "ChangeSetName": "release"}),
        ("ExecuteChangeSet", None, IMPORT, {**APP, "ChangeSetName": "release", "DisableRollback": False}),
        (
            "ExecuteChangeSet",
            LIVE,
            {**IMPORT, **edit("[a, b]", "[a, a]"), "disable_rollback": True},
            {**APP, "ChangeSetName": "release", "DisableRollback": True},
        ),
        ("ContinueUpdateRollback", STUCK, {}, APP),
        (
            "ContinueUpdateRollback",
            STUCK,
            {"role_arn": ROLE, "resources_to_skip": ["Queue"], "continue_update_rollback": True},
            {**APP, "RoleARN": ROLE, "ResourcesToSkip": ["Queue"]},
        ),
        ("DeleteStack", LIVE, {"state": "absent", "role_arn": ROLE}, {"StackName": ID, "RoleARN": ROLE}),
        ("SetStackPolicy", LIVE, {"stack_policy_body": POLICY}, {**APP, "StackPolicyBody": POLICY_TEXT}),
        (
            "UpdateTerminationProtection",
            LIVE,
            {"termination_protection": True},
            {**APP, "EnableTerminationProtection": True},
        ),
    ],
)
def test_each_option_reaches_its_parameter(name, stack, options, params):
    assert call_of(name, stack, **TASK, **options).params == params


def test_a_change_set_with_a_failure_mode_is_executed_without_another():
    call = call_of("ExecuteChangeSet", SHELL, holding(OnStackFailure="DELETE"), **EXECUTE)
    assert call.params == {**APP, "ChangeSetName": "arn:release"}


@pytest.mark.parametrize(
    ("stack", "known", "options", "expected"),
    [
        (None, None, {}, ["app: the stack does not exist"]),
        (None, None, {"import_existing_resources": True}, ["app: the stack does not exist", "app: execute it"]),
        (
            replace(LIVE, status="ROLLBACK_COMPLETE"),
            None,
            {},
            ["app: its first create failed", "app: the stack does not exist"],
        ),
        (
            STUCK,
            {"comparison": StackComparison(("a", "b"))},
            {},
            ["app: its last rollback failed", "app: changed: a, b"],
        ),
        (LIVE, answer(), SECRET, ["app: CloudFormation found a change"]),
        (LIVE, {"question_failure": "denied"}, SECRET, ["app: reading cannot rule out a change"]),
        (LIVE, holding(), EXECUTE, ["app: execute release"]),
        (LIVE, holding(), REVIEW, ["release: it may not hold what the task asks for now", "release: changed: it"]),
        (
            LIVE,
            holding(),
            {"create_changeset": True},
            ["app: it may not hold what the task asks for now", "app: changed: it"],
        ),
        (
            LIVE,
            {**holding(), "comparison": StackComparison()},
            REVIEW,
            ["release: the task no longer asks for its changes"],
        ),
        (
            LIVE,
            None,
            {"termination_protection": True, "stack_policy_body": POLICY},
            ["app: turn termination protection on", "app: the stack policy differs"],
        ),
        (
            replace(LIVE, protected=True),
            None,
            {"termination_protection": False, "state": "absent"},
            ["app: turn termination protection off", "app: the stack is to be absent"],
        ),
    ],
)
def test_each_call_says_why(stack, known, options, expected):
    assert [f"{call.target}: {call.reason}" for call in plan(stack, known, **options).calls] == expected


def test_protection_is_put_back_if_the_delete_fails():
    lift = plan(replace(LIVE, protected=True), state="absent", termination_protection=False).calls[0]
    assert [call.params for call in lift.undo] == [{**APP, "EnableTerminationProtection": True}]


def test_only_operations_on_the_stack_take_a_token_and_move_its_moment():
    guard, update = plan(**RENAME, termination_protection=True).calls
    [proposal] = plan(**RENAME, **REVIEW).calls
    assert [call.token for call in (guard, update, proposal)] == ["", "ClientRequestToken", ""]
    assert [call.shows for call in (guard, update, proposal)] == [(), ("_moment",), ()]
    assert guard.leaves == ((("settings", "termination_protection"), True),)


def test_a_safeguard_keeps_cloudformations_answer():
    state, spec = situation(known=answer(), **RENAME, termination_protection=True, stack_policy_body=POLICY)
    assert [call.awaits(None, state, None) for call in plan_stack(state, spec).calls[:2]] == [Awaited(state)] * 2


@pytest.mark.parametrize(("status", "final"), [("UPDATE_COMPLETE", False), ("UPDATE_FAILED", True)])
def test_no_updates_is_success_unless_the_stack_has_failed(status, final):
    errors = call_of("UpdateStack", replace(LIVE, status=status), **RENAME, disable_rollback=True).errors
    assert (AwsError("a", "s", "ValidationError", "No updates are to be performed.").first_of(errors) is None) == final
    assert AwsError("a", "s", "TokenAlreadyExistsException", "").first_of(errors)


FOLLOWING = ["ListStackResources", "GetTemplate"]


@pytest.mark.parametrize(
    ("name", "known", "options", "expected"),
    [
        ("UpdateStack", None, {}, FOLLOWING),
        ("UpdateStack", None, {"cancel_on_timeout": True}, [*FOLLOWING, "CancelUpdateStack"]),
        ("UpdateStack", None, {"role_arn": ROLE, "tags": {"a": "b"}}, [*FOLLOWING, "iam:PassRole", "TagResource"]),
        ("UpdateStack", None, edit("Description: Orders", "Transform: Macro"), [*FOLLOWING, "CreateChangeSet"]),
        ("UpdateStack", {"source": Source({"TemplateURL": URL})}, {}, [*FOLLOWING, "s3:GetObject"]),
        (
            "UpdateStack",
            {"source": Source({"TemplateURL": f"{URL}?versionId=1"})},
            {},
            [*FOLLOWING, "s3:GetObjectVersion"],
        ),
        ("CreateChangeSet", None, REVIEW, ["DescribeChangeSet", "DeleteChangeSet"]),
        ("DeleteStack", None, {"state": "absent"}, []),
    ],
)
def test_what_else_a_call_needs_permission_for(name, known, options, expected):
    needed = [*expected, "DescribeStackEvents", "DescribeEvents"]
    assert set(call_of(name, known=known, **RENAME, **options).implies) == {
        action if ":" in action else f"cloudformation:{action}" for action in needed
    }


def test_a_tag_that_reads_back_garbled_is_never_sent_back():
    stack = replace(LIVE, tags={"owner": "Zo?"})
    with pytest.raises(TaskError, match="The tag owner of stack app reads back with"):
        plan(stack, tags={"a": "b"}, purge_tags=False)
    assert call_of("UpdateStack", stack, tags={"owner": "who?"}).params["Tags"] == [{"Key": "owner", "Value": "who?"}]


@pytest.mark.parametrize("source", [{"TemplateBody": BODY}, {"TemplateURL": URL}, {"UsePreviousTemplate": True}])
@pytest.mark.parametrize(("options", "more"), [({}, {}), (REVIEW, {"IncludeNestedStacks": True})])
def test_a_review_holds_the_content_and_not_how_it_travels(source, options, more):
    [call] = plan(known={"source": Source(source)}, **TASK, **options).calls
    assert call.content == {
        **APP,
        **more,
        "Capabilities": ["CAPABILITY_IAM"],
        "Parameters": {"Name": "b", "Idle": "a", "Key": WITHHELD},
        "Template": ANY,
    }
    assert call.content["Template"]["resource"]["Alias"]["Type"] == "A"


def test_a_review_names_a_stack_by_its_name():
    assert call_of("DeleteStack", state="absent").content == APP


def test_a_review_pins_what_comes_from_elsewhere_or_shows_it_as_free():
    body = BODY.replace("Description: Orders", "Transform: Macro").replace("Size: 1", "Size: '{{resolve:ssm:size}}'")
    state, spec = situation(template_body=body)
    child = Wanted(ssm_values={"Ami": "ami-1"}, children={"Inner": Wanted()})
    wanted = replace(state.wanted, ssm_values={"Ami": None}, children={"Child": child})
    [call] = plan_stack(replace(state, wanted=wanted), replace(spec, template_url=URL)).calls
    assert call.content["TemplateURL"] == URL
    assert {name: value for name, value in call.content.items() if " " in name} == {
        "SSM value behind Ami": ANYTHING,
        "SSM value behind Child/Ami": "ami-1",
        "result of Macro": ANYTHING,
        "value behind a reference": ANYTHING,
        "template of Child": ANYTHING,
        "template of Child/Inner": ANYTHING,
    }


def test_a_review_of_an_execution_holds_what_the_change_set_does():
    tags = [{"Key": "a", "Value": "b"}]
    held = {"Tags": tags, "Parameters": {}, "Template": ANY, "template of the stack": ANYTHING}
    content = call_of("ExecuteChangeSet", known=holding(Tags=tags, CreationTime="now"), **EXECUTE).content
    assert content == {"ChangeSetName": "release", "DisableRollback": False, "Content": held}
    to_be_made = call_of("ExecuteChangeSet", known={**holding(), "change_set": None}, **EXECUTE)
    assert to_be_made.content["Content"] == UNKNOWN
    assert to_be_made.params == {**APP, "ChangeSetName": "release", "DisableRollback": False}
    assert "Tags" not in call_of("ExecuteChangeSet", None, holding(Tags=tags), **IMPORT).content["Content"]


def test_a_change_set_that_is_in_the_way_is_deleted_by_its_name():
    assert call_of("DeleteChangeSet", known=holding(), **REVIEW).params == {**APP, "ChangeSetName": "release"}


@pytest.mark.parametrize(("options", "follower"), [({}, await_operation), (REVIEW, await_proposal)])
def test_a_deployment_is_followed_to_its_end(options, follower):
    state, spec = situation(**RENAME, **options)
    [call] = plan_stack(state, spec).calls
    assert call.awaits.func is follower
    assert call.awaits.args == (spec,)


def test_a_shell_that_is_protected_already_is_not_protected_again():
    assert actions(plan(replace(SHELL, protected=True), **REVIEW, termination_protection=True)) == ["CreateChangeSet"]
