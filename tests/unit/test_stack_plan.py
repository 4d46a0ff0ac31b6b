"""The stack's planner as a table. Nothing here reaches AWS."""

import re
from dataclasses import replace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.plan.planner import plan_stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.change_sets import ChangeSet
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.compare import StackComparison
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.deployed import Deployed
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.request import fingerprint
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.state import Source, StackState
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.storage import Upload
from ansible_collections.steady.aws.plugins.module_utils._engine.model.mode import Mode
from ansible_collections.steady.aws.plugins.module_utils._values.errors import AwsError, TaskError
from ansible_collections.steady.aws.tests.unit.stack_builders import (
    ALARM,
    BODY,
    EXECUTE,
    ID,
    LIVE,
    NO_CHANGES,
    OUTPUTS,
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
        ({"question_result": NO_CHANGES}, [], False),
        (answer(), ["UpdateStack"], False),
        ({"question_failure": "denied"}, ["UpdateStack"], True),
    ],
)
def test_the_answer_settles_a_doubt(known, expected, doubtful):
    planned = plan(known=known, **SECRET)
    assert actions(planned) == expected
    assert bool(planned.undetermined) == doubtful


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
        (answer(replacement="True"), ("would replace Queue (Q) for its Size",)),
        (answer(replacement="Conditional"), ("may replace Queue (Q) for its Size",)),
        (answer(replacement="True", evaluation="Dynamic"), ("may replace Queue (Q) for its Size",)),
        (answer(action="Remove"), ("would remove Queue (Q)",)),
    ],
)
def test_losses(known, losses):
    planned = plan(known=known, **RENAME, fail_on_replacement=True)
    assert tuple(loss.as_loss() for loss in planned.losses) == losses
    assert planned.forbids_losses


DENIED = {"question_failure": "it is denied"}
KEY_IN_NAME = edit("QueueName: !Ref Name", "QueueName: !Ref Key")


def test_without_a_change_set_fail_on_replacement_goes_by_reading():
    planned = plan(known=DENIED, **RENAME, fail_on_replacement=True)
    assert [loss.as_loss() for loss in planned.losses] == ["would replace Queue (Q) for its QueueName"]
    assert planned.forbids_losses
    assert planned.blocker is None
    assert plan(known=DENIED, **edit("Size: 1", "Size: 2"), fail_on_replacement=True).blocker is None


@pytest.mark.parametrize(
    ("known", "options", "reason"),
    [
        (DENIED, KEY_IN_NAME, "it may replace Queue (Q) for its QueueName. A change set could tell, but it"),
        (
            DENIED,
            edit("Description", "Transform: Macro\nDescription"),
            "replacement was not checked, since it uses Macro",
        ),
    ],
)
def test_what_only_a_change_set_could_tell_blocks_fail_on_replacement(known, options, reason):
    planned = plan(known=known, **options, fail_on_replacement=True)
    assert f"fail_on_replacement stops the update of stack app: {reason}" in planned.blocker.message
    assert planned.blocker.patience == 0
    assert not planned.blocker.fails_check
    assert not planned.forbids_losses
    assert plan(known=known, **options, preview=True).blocker is None


def test_a_conflict_over_an_export_blocks_a_check_too():
    for options in (RENAME, {"state": "absent"}):
        blocker = plan(known={"export_conflicts": ("One.", "Two.")}, **options).blocker
        assert blocker.message == "One. Two."
        assert blocker.fails_check
        assert 0 < blocker.patience < 60


def test_a_real_run_under_an_approved_plan_asks_what_reading_leaves_unchecked():
    macro = edit("Description", "Transform: Macro\nDescription")
    assert actions(plan(mode=Mode(approved=object()), **macro)) == ["ask"]
    assert actions(plan(mode=Mode(approved=object()), **RENAME)) == ["UpdateStack"]
    assert actions(plan(mode=Mode(check=True, reported=True), **macro)) == ["UpdateStack"]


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
    def made_of(**content):
        description = f"steady.aws content {fingerprint(*situation(force_update=True, **content))}"
        return {"change_set": ChangeSet("arn", "CREATE_COMPLETE", head={"Description": description})}

    assert actions(plan(known=made_of(**options), **options, **REVIEW, force_update=True)) == []
    assert actions(plan(known=made_of(), **options, **REVIEW, force_update=True)) == [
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
        "comparison": StackComparison(("the change set",)),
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


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        (LIVE, ["UpdateTerminationProtection", "SetStackPolicy", "ExecuteChangeSet"]),
        (SHELL, ["ExecuteChangeSet", "UpdateTerminationProtection", "SetStackPolicy"]),
    ],
)
def test_safeguards_come_before_an_execution_where_there_is_a_stack_to_guard(stack, expected):
    planned = plan(stack, holding(), **EXECUTE, termination_protection=True, stack_policy_body=POLICY)
    assert actions(planned) == expected
    assert planned.blocker is None


def test_what_is_already_so_is_not_set_again():
    guards = {"termination_protection": True, "stack_policy_body": POLICY}
    for options in ({}, EXECUTE):
        assert actions(plan(replace(LIVE, protected=True), {"policy": POLICY}, **guards, **options)) == []


@pytest.mark.parametrize(
    ("known", "options", "message"),
    [
        ({"comparison": StackComparison(("it",))}, EXECUTE, "Stack app has no change set release"),
        ({"source": Source(missing=True)}, RENAME, "S3 has no object at template_url"),
    ],
)
def test_what_is_missing_blocks_at_once(known, options, message):
    blocker = plan(known=known, **options).blocker
    assert message in blocker.message
    assert blocker.patience == 0


def test_a_change_set_that_cannot_be_executed_is_neither_run_nor_kept_nor_deleted_as_unwanted():
    description = plan(**RENAME, **REVIEW).calls[0].params["Description"]
    obsolete = {"change_set": ChangeSet("arn", "CREATE_COMPLETE", "OBSOLETE", head={"Description": description})}
    with pytest.raises(TaskError, match="Change set release of stack app is OBSOLETE"):
        plan(known={**holding(), **obsolete}, **EXECUTE)
    assert actions(plan(known=obsolete, **RENAME, **REVIEW)) == ["DeleteChangeSet", "CreateChangeSet"]
    assert actions(plan(known=obsolete, **REVIEW)) == []


def test_a_change_set_that_the_task_no_longer_asks_for_is_deleted():
    [delete] = plan(known={"change_set": ChangeSet("arn", "CREATE_COMPLETE")}, **REVIEW).calls
    assert delete.action == "cloudformation:DeleteChangeSet"
    assert delete.params == {"StackName": "app", "ChangeSetName": "release"}


def test_a_change_set_without_a_name_is_named_by_its_content():
    def name(stack=LIVE, known=None, **options):
        return plan(stack, known, create_changeset=True, **options).calls[0].params["ChangeSetName"]

    assert re.fullmatch("steady-aws-[0-9a-f]{16}", name(**RENAME))
    assert name(tags={"a": "1", "b": "2"}) == name(tags={"b": "2", "a": "1"})
    assert name(**RENAME) != name(template_parameters={"Name": "c"})
    assert name(**RENAME) != name(replace(LIVE, tags={"kept": "1"}), **RENAME)


@pytest.mark.parametrize(("stack", "status"), [(LIVE, "UPDATE_COMPLETE"), (None, "REVIEW_IN_PROGRESS")])
def test_a_proposal_leaves_the_stack_as_it_is(stack, status):
    after = plan(stack, **RENAME, **REVIEW).after
    assert after.stack.status == status
    assert after.stack.stack_id == (ID if stack else UNKNOWN)
    assert after.change_set == ChangeSet(UNKNOWN, UNKNOWN)
    assert after.proposed.stack.parameters["Name"] == "b"


def test_a_change_set_that_is_kept_is_the_one_reported():
    kept = holding(Description=plan(**RENAME, **REVIEW).calls[0].params["Description"])
    assert plan(LIVE, kept, **RENAME, **REVIEW).after.change_set == kept["change_set"]


@pytest.mark.parametrize("options", [{}, RENAME, {**RENAME, **REVIEW}])
def test_the_safeguards_are_part_of_the_predicted_state(options):
    after = plan(termination_protection=True, stack_policy_body=POLICY, **options).after
    assert after.stack.protected is True
    assert after.deployed.stack == after.stack
    assert after.policy == POLICY
    assert plan(known={"policy": POLICY}, **options).after.policy == POLICY


def test_a_run_that_is_cut_off_may_leave_a_stack_unprotected():
    def protection(planned):
        return [state.stack and state.stack.protected for state in planned.passes_through]

    protected = replace(LIVE, protected=True)
    failed = replace(protected, status="ROLLBACK_COMPLETE")
    deletion = plan(protected, state="absent", termination_protection=False)
    assert protection(deletion) == [False]
    assert deletion.after == StackState()
    assert protection(plan(failed, termination_protection=True)) == [False, False, None, False]
    assert protection(plan(protected, **RENAME)) == []
    assert protection(plan(None, {"source": Source(missing=True)})) == []


@pytest.mark.parametrize(
    ("known", "remark"),
    [
        (answer(), "is changed: Size"),
        (answer(action="Add"), "is added: Size"),
        (answer(action="SyncWithActual"), "is syncwithactual: Size"),
        (answer(replacement="True"), "is replaced, and the old one destroyed: Size"),
        (answer(replacement="Conditional"), "may be replaced, and the old one destroyed: Size"),
    ],
)
def test_a_preview_says_what_becomes_of_each_resource(known, remark):
    assert sentences(plan(known=known, **RENAME, preview=True)) == [f"Queue (Q) {remark}"]
    assert sentences(plan(known=known, **RENAME)) == []


def sentences(planned):
    return [change.as_sentence() for change in planned.resource_changes]


def test_a_preview_of_a_new_stack_lists_its_resources():
    assert "Queue (Q) is added" in sentences(plan(None, preview=True))


def test_a_loss_that_reading_shows_counts_until_cloudformation_has_its_say():
    retyped = {**edit("Type: A,", "Type: B,"), "mode": Mode(diff=True)}
    assert [loss.as_loss() for loss in plan(**retyped).losses] == ["may replace Alias (A)"]
    assert plan(known={"question_result": ChangeSet("arn", "CREATE_COMPLETE")}, **retyped).losses == []


def test_reading_settles_a_replacement_that_a_change_set_only_suspects_from_other_values():
    def losses(name, evaluation):
        known = answer(name, replacement="Conditional", evaluation=evaluation)
        return [loss.logical_id for loss in plan(known=known, **RENAME, preview=True).losses]

    assert losses("Queue", "Dynamic") == ["Queue"]
    assert losses("Alias", "Dynamic") == []
    assert losses("Alias", "Static") == ["Alias"]


def test_a_delete_lists_what_goes_and_says_what_it_could_not_check():
    deletion = plan(state="absent", mode=Mode(diff=True), fail_on_replacement=True)
    assert [loss.logical_id for loss in deletion.losses] == ["Queue", "Alias", "Topic"]
    assert not deletion.forbids_losses
    assert deletion.unchecked == ()
    unread = plan(known={"deployed": Deployed(LIVE)}, state="absent", mode=Mode(diff=True))
    assert unread.unchecked == ("what is retained was not checked, since its template could not be read",)


def test_an_update_says_what_it_could_not_check():
    macro = edit("Description", "Transform: Macro\nDescription")
    assert plan(**macro, mode=Mode(diff=True)).unchecked == (
        "replacement was not checked, since it uses Macro",
        "replacement was not checked for Queue, Alias, Topic, since a macro or an include may rewrite any resource",
    )
    assert plan(**macro).unchecked == ()
