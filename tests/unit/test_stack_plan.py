"""The stack's planner as a table. Nothing here reaches AWS."""

from dataclasses import replace

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.change_sets import ChangeSet
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.compare import Comparison, compare_stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.deployed import Deployed
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.parameters import resolve_parameters
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.plan import plan_stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.request import fingerprint
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.spec import parse_stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.stack import Stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.state import Source, StackState
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.storage import Upload
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.resolve import resolve
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.wanted import Wanted
from ansible_collections.steady.aws.plugins.module_utils._errors import AwsError, TaskError

from tests.support import entry_of

ID = "arn:aws:cloudformation:us-east-1:123456789012:stack/app/1"
ROLE = "arn:aws:iam::123456789012:role/deployer"
ALARM = "arn:aws:cloudwatch:us-east-1:123456789012:alarm:errors"
POLICY = {"Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}
UNKNOWN = "known-after-apply"
BODY = """
Description: Orders
Parameters:
  Name: {Type: String, Default: a}
  Idle: {Type: String, Default: a}
  Key: {Type: String, NoEcho: true, Default: hunter2}
Conditions: {Never: !Equals [a, b]}
Resources:
  Queue: {Type: Q, Properties: {QueueName: !Ref Name}}
  Alias: {Type: A, Properties: {Target: !GetAtt Queue.Arn}}
  Topic: {Type: T, Properties: {Size: 1, Key: !Ref Key}}
  Spare: {Type: Q, Condition: Never, Properties: {Size: 7}}
Outputs:
  Queue: {Value: !GetAtt Queue.Arn}
  Alias: {Value: !Ref Alias}
  Topic: {Value: !Ref Topic}
  Label: {Value: !Sub 'the ${Name}'}
"""
OUTPUTS = {"Queue": "q", "Alias": "al", "Topic": "t", "Label": "the a"}
LIVE = Stack(ID, "UPDATE_COMPLETE", parameters={"Name": "a", "Idle": "a", "Key": "****"}, outputs=OUTPUTS)
NO_CHANGES = ChangeSet("arn", "FAILED", "UNAVAILABLE", "The submitted information didn't contain changes.")
RENAME = {"template_parameters": {"Name": "b"}}
SECRET = {"template_parameters": {"Key": "correct-horse"}}
REVIEW = {"create_changeset": True, "changeset_name": "release"}


def situation(stack=LIVE, known=None, **options):
    """Return the state that reading would give for a stack that was deployed from BODY, and the task's spec."""
    entry = entry_of("cloudformation_stack")
    template = {} if options.get("execute_changeset") else {"template_body": BODY}
    checked = ArgumentSpecValidator(entry.argument_spec).validate({"stack_name": "app", **template, **options})
    spec, live = parse_stack(checked.validated_parameters), stack if stack and stack.live else None
    state = StackState(stack, new=not live)
    if live:
        state = replace(state, deployed=Deployed(live, resolve(Template(BODY), {"Name": "a", "Idle": "a"}), []))
    if spec.template:
        parameters = resolve_parameters(spec.parameters, spec.template.declarations, live, True, spec.keep_secrets)
        wanted = Wanted(resolve(spec.template, {p.name: p.stored for p in parameters if not p.secret}), parameters)
        comparison = compare_stack(state.deployed, wanted, live, spec) if live else Comparison()
        state = replace(state, wanted=wanted, comparison=comparison, source=Source({"TemplateBody": BODY}))
    return replace(state, **known or {}), spec


def plan(*args, **options):
    return plan_stack(*situation(*args, **options))


def actions(planned):
    return ["ask"] if planned.question else [call.action.partition(":")[2] for call in planned.calls]


def edit(old, new):
    return {"template_body": BODY.replace(old, new)}


def answer(name="Queue", action="Modify", replacement="False", evaluation="Static"):
    detail = {"Evaluation": evaluation, "ChangeSource": "DirectModification", "Target": {"Name": "Size"}}
    entry = {"LogicalResourceId": name, "ResourceType": "Q", "Action": action, "Replacement": replacement}
    return {"answer": ChangeSet("arn", "CREATE_COMPLETE", entries=({**entry, "Details": [detail]},))}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, []),
        (edit("Orders", "Other words"), []),
        (edit("Type: A,", "Type: A, DependsOn: Topic,"), []),
        (edit("Size: 7", "Size: 8"), []),
        ({"template_body": BODY.replace("Name", "Title").replace("QueueTitle", "QueueName")}, []),
        ({"template_parameters": {"Name": "a\n"}}, []),
        ({**SECRET, "update_no_echo": "on_create"}, []),
        ({"preview": True, "fail_on_replacement": True, "termination_protection": False, "tags": {}}, []),
        (SECRET, ["ask"]),
        (edit("Size: 1", "Size: '1'"), ["ask"]),
        ({"template_parameters": {"Idle": "b"}}, ["ask"]),
        ({**RENAME, "preview": True}, ["ask"]),
        ({**RENAME, "fail_on_replacement": True}, ["ask"]),
        (RENAME, ["UpdateStack"]),
        ({"template_parameters": {"Name": "b", "Key": "x"}}, ["UpdateStack"]),
        (edit("Size: 1", "Size: 2"), ["UpdateStack"]),
        (edit("[a, b]", "[a, a]"), ["UpdateStack"]),
        (edit("Type: A,", "Type: A, DeletionPolicy: Retain,"), ["UpdateStack"]),
        (edit("the ${Name}", "${Name}"), ["UpdateStack"]),
        (edit("Description: Orders", "Transform: AWS::LanguageExtensions"), ["UpdateStack"]),
        ({"tags": {"a": "b"}}, ["UpdateStack"]),
        ({"role_arn": ROLE}, ["UpdateStack"]),
        ({"notification_arns": ["topic"]}, ["UpdateStack"]),
        ({"rollback_triggers": [{"arn": ALARM}]}, ["UpdateStack"]),
        ({"rollback_monitoring_time": 5}, ["UpdateStack"]),
        ({"force_update": True}, ["UpdateStack"]),
        ({**RENAME, "import_existing_resources": True}, ["UpdateStack"]),
        ({**edit("[a, b]", "[a, a]"), "import_existing_resources": True}, ["CreateChangeSet", "ExecuteChangeSet"]),
        ({**RENAME, **REVIEW}, ["CreateChangeSet"]),
        (REVIEW, []),
        (
            {**RENAME, "termination_protection": True, "stack_policy_body": POLICY},
            ["UpdateTerminationProtection", "SetStackPolicy", "UpdateStack"],
        ),
        ({"state": "absent"}, ["DeleteStack"]),
    ],
)
def test_a_live_stack(options, expected):
    assert actions(plan(**options)) == expected


@pytest.mark.parametrize(
    ("status", "options", "expected"),
    [
        (None, {"termination_protection": True, "stack_policy_body": POLICY, "preview": True}, ["CreateStack"]),
        (None, {"state": "absent"}, []),
        (None, {**REVIEW, "termination_protection": True}, ["CreateChangeSet", "UpdateTerminationProtection"]),
        (None, {"import_existing_resources": True}, ["CreateChangeSet", "ExecuteChangeSet"]),
        (
            "REVIEW_IN_PROGRESS",
            {"stack_policy_body": POLICY},
            ["CreateChangeSet", "ExecuteChangeSet", "SetStackPolicy"],
        ),
        ("ROLLBACK_COMPLETE", {}, ["DeleteStack", "CreateStack"]),
        ("UPDATE_ROLLBACK_COMPLETE", {}, []),
        ("UPDATE_ROLLBACK_FAILED", RENAME, ["ContinueUpdateRollback", "UpdateStack"]),
        ("UPDATE_FAILED", {"disable_rollback": True}, ["UpdateStack"]),
    ],
)
def test_other_statuses(status, options, expected):
    assert actions(plan(status and replace(LIVE, status=status), **options)) == expected


@pytest.mark.parametrize(
    ("known", "expected", "doubtful"),
    [
        ({"answer": NO_CHANGES}, [], False),
        (answer(), ["UpdateStack"], False),
        ({"unanswered": "denied"}, ["UpdateStack"], True),
    ],
)
def test_the_answer_settles_a_doubt(known, expected, doubtful):
    planned = plan(known=known, **SECRET)
    assert actions(planned) == expected
    assert bool(planned.doubts) == doubtful


@pytest.mark.parametrize(
    ("status", "options"),
    [
        ("UPDATE_COMPLETE", {"state": "absent"}),
        ("UPDATE_COMPLETE", {"state": "absent", "termination_protection": True}),
        ("ROLLBACK_COMPLETE", {}),
    ],
)
def test_protection_is_lifted_only_with_consent(status, options):
    protected = replace(LIVE, status=status, protected=True)
    with pytest.raises(TaskError, match="termination protection"):
        plan(protected, **options)
    lift, delete, *_rest = plan(protected, **{**options, "termination_protection": False}).calls
    assert lift.params["EnableTerminationProtection"] is False
    assert delete.params == {"StackName": ID}


def test_resources_are_retained_only_where_cloudformation_would():
    options = {"state": "absent", "retain_resources": ["Queue"]}
    assert plan(replace(LIVE, status="DELETE_FAILED"), **options).calls[0].params["RetainResources"] == ["Queue"]
    with pytest.raises(TaskError, match="would be deleted"):
        plan(**options)


@pytest.mark.parametrize(
    ("known", "losses"),
    [
        (answer(), ()),
        (answer(action="Add"), ()),
        (answer(replacement="True"), ("would replace Queue (Q)",)),
        (answer(replacement="Conditional"), ("may replace Queue (Q)",)),
        (answer(replacement="True", evaluation="Dynamic"), ("may replace Queue (Q)",)),
        (answer(action="Remove"), ("would remove Queue (Q)",)),
    ],
)
def test_losses(known, losses):
    planned = plan(known=known, **RENAME, fail_on_replacement=True)
    assert planned.losses == losses
    assert planned.forbids_losses


def test_the_guard_blocks_what_it_cannot_judge():
    assert plan(known={"unanswered": "denied"}, **RENAME, fail_on_replacement=True).blocker
    assert not plan(known={"unanswered": "denied"}, **RENAME, preview=True).blocker


@pytest.mark.parametrize(
    ("options", "known", "moved"),
    [
        (RENAME, None, {"Queue": UNKNOWN, "Alias": UNKNOWN, "Label": "the b"}),
        (edit("Size: 1", "Size: 2"), None, {"Topic": UNKNOWN}),
        (edit("Size: 1", "Size: 2"), answer("Topic"), {}),
        (edit("Size: 1", "Size: 2"), answer("Topic", replacement="True"), {"Topic": UNKNOWN}),
        (edit("Type: A,", "Type: A, DeletionPolicy: Retain,"), None, {}),
        (edit("!Ref Alias", "!Ref Topic"), None, {"Alias": UNKNOWN}),
        ({**SECRET, "tags": {"a": "b"}}, None, {"Topic": UNKNOWN}),
        ({"tags": {"a": "b"}}, None, {}),
        (edit("Description: Orders", "Transform: Macro"), None, dict.fromkeys(OUTPUTS, UNKNOWN)),
    ],
)
def test_only_the_outputs_that_may_change_are_unknown(options, known, moved):
    assert plan(known=known, **options).after.stack.outputs == {**OUTPUTS, **moved}


def test_an_output_that_a_macro_made_does_not_vanish():
    stack = replace(LIVE, outputs={"Made": "x"})
    assert plan(stack, **edit("Description: Orders", "Transform: Macro")).after.stack.outputs["Made"] == UNKNOWN


@pytest.mark.parametrize(
    "options",
    [
        RENAME,
        edit("Size: 1", "Size: 2"),
        {"tags": {"a": "b"}},
        {"role_arn": ROLE},
        {"notification_arns": ["topic"]},
        {"capabilities": []},
        {"rollback_triggers": [{"arn": ALARM}]},
        {"import_existing_resources": True},
    ],
)
def test_a_change_set_is_kept_only_for_the_same_content(options):
    def holding(**content):
        description = f"steady.aws content {fingerprint(*situation(force_update=True, **content))}"
        return {"change_set": ChangeSet("arn", "CREATE_COMPLETE", head={"Description": description})}

    assert actions(plan(known=holding(**options), **options, **REVIEW, force_update=True)) == []
    assert actions(plan(known=holding(), **options, **REVIEW, force_update=True)) == [
        "DeleteChangeSet",
        "CreateChangeSet",
    ]


def test_no_secret_goes_into_a_fingerprint_or_a_review():
    other = {"template_parameters": {"Key": "other"}, **edit("hunter2", "hunter3")}
    assert fingerprint(*situation(**SECRET)) == fingerprint(*situation(**other))
    assert plan(None, **SECRET).calls[0].content == plan(None, **other).calls[0].content
    assert plan(None, **RENAME).calls[0].content != plan(None).calls[0].content


@pytest.mark.parametrize(
    ("options", "sent", "untags"),
    [
        ({}, ["new"], True),
        ({"purge_tags": False}, ["old", "new"], False),
        ({"ignore_tags": ["o*"]}, ["old", "new"], False),
    ],
)
def test_the_tags_of_aws_are_neither_sent_nor_a_difference(options, sent, untags):
    tagged = replace(LIVE, tags={"aws:servicecatalog:id": "1", "old": "1"})
    [update] = plan(tagged, tags={"new": "1"}, **options).calls
    assert [tag["Key"] for tag in update.params["Tags"]] == sent
    assert ("cloudformation:UntagResource" in update.implies) == untags
    assert actions(plan(tagged, tags={"old": "1"}, **options)) == []


def test_the_half_of_the_rollback_configuration_that_is_omitted_stays():
    stack = replace(LIVE, rollback_triggers={ALARM: "AWS::CloudWatch::Alarm"}, monitoring_time=5)
    timed = plan(stack, rollback_monitoring_time=9).calls[0].params["RollbackConfiguration"]
    assert timed == {
        "RollbackTriggers": [{"Arn": ALARM, "Type": "AWS::CloudWatch::Alarm"}],
        "MonitoringTimeInMinutes": 9,
    }
    cleared = plan(stack, rollback_triggers=[]).calls[0].params["RollbackConfiguration"]
    assert cleared == {"RollbackTriggers": [], "MonitoringTimeInMinutes": 5}


@pytest.mark.parametrize("stack", [None, LIVE])
def test_uploads_come_before_the_deployment(stack):
    source = Source({"TemplateURL": "https://s3/b/k"}, (Upload("b", "k", "the template", b"text"),))
    assert actions(plan(stack, {"source": source}, **RENAME))[0] == "PutObject"


def test_a_change_set_is_executed_by_the_arn_that_was_read():
    known = {
        "change_set": ChangeSet("arn:of-release", "CREATE_COMPLETE"),
        "comparison": Comparison(("the change set",)),
    }
    [execute] = plan(known=known, execute_changeset=True, changeset_name="release").calls
    assert execute.params == {"StackName": "app", "ChangeSetName": "arn:of-release", "DisableRollback": False}


def test_a_question_has_a_name_of_its_own_and_drops_only_a_role_that_is_refused():
    state, spec = situation(**SECRET, role_arn=ROLE, stack=replace(LIVE, role_arn=ROLE))
    first = plan_stack(state, spec).question
    assert first.calls[0].params["RoleARN"] == ROLE
    assert first.calls[0].params["ChangeSetName"] != plan(**SECRET).question.calls[0].params["ChangeSetName"]
    refusal = AwsError("cloudformation:CreateChangeSet", "", "ValidationError", "Role is invalid or cannot be assumed")
    second = plan_stack(state := first.unanswered(state, refusal), spec).question
    assert "RoleARN" not in second.calls[0].params
    assert actions(plan_stack(second.unanswered(state, refusal), spec)) == ["UpdateStack"]
