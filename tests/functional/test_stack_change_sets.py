"""Previews, the guard against replacement, and change sets for review."""

import json

import pytest

from tests.sandbox import faults
from tests.support import READS, allow, operations, planned, queue, template

BEFORE = template(Queue=queue(QueueName="a"), Spare=queue())
MODIFIED = template(Queue=queue(QueueName="a", VisibilityTimeout=60), Spare=queue(), New=queue())
REPLACED = template(Queue=queue(QueueName="b"))
REVIEW = {"create_changeset": True, "changeset_name": "release"}
EXECUTE = {"execute_changeset": True, "changeset_name": "release"}
STACK_POLICY = {"Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}


def changes(result):
    return {
        c["logical_resource_id"]: (c["action"], c["replacement"], c["properties"]) for c in result["resource_changes"]
    }


def test_a_preview_lists_the_changes_and_leaves_nothing_behind(sandbox, stack, change_sets):
    new = stack(template_body=BEFORE, preview=True, check=True)
    assert changes(new) == {"Queue": ("add", False, []), "Spare": ("add", False, [])}
    assert sandbox.writes == []
    stack(template_body=BEFORE)
    assert stack(template_body=BEFORE, preview=True)["resource_changes"] == []
    assert sandbox.writes == []
    for check in (True, False):
        result = stack(template_body=MODIFIED, preview=True, check=check)
        assert changes(result) == {"Queue": ("modify", False, ["VisibilityTimeout"]), "New": ("add", False, [])}
        assert change_sets() == []


def test_a_replacement_or_removal_stops_the_update_and_is_named(sandbox, stack):
    stack(template_body=BEFORE)
    for check in (True, False):
        result = stack(template_body=REPLACED, fail_on_replacement=True, tags={"a": "b"}, check=check, fails=True)
        assert "replace Queue" in result["msg"]
        assert "remove Spare" in result["msg"]
        assert not result["changed"]
        assert operations(sandbox.writes) == ["CreateChangeSet", "DeleteChangeSet"]
    assert stack(template_body=MODIFIED, fail_on_replacement=True)["changed"]


def test_the_guard_holds_when_it_cannot_ask(sandbox, stack):
    stack(template_body=BEFORE)
    sandbox.allowed = [*READS, "cloudformation:UpdateStack"]
    for check in (True, False):
        refused = stack(template_body=REPLACED, fail_on_replacement=True, check=check, fails=True)
        assert "would replace Queue" in refused["msg"]
        assert "cloudformation:UpdateStack" not in sandbox.writes
    assert stack(template_body=MODIFIED, fail_on_replacement=True)["changed"]


def test_a_change_set_is_left_for_review_and_executed_by_name(sandbox, stack, change_sets):
    assert stack(template_body=BEFORE, **REVIEW, check=True)["change_set_id"] == "known-after-apply"
    assert stack(**EXECUTE, check=True)["changed"]
    for body in (BEFORE, MODIFIED):
        review = stack(template_body=body, **REVIEW, termination_protection=True)
        again = stack(template_body=body, **REVIEW, termination_protection=True)
        assert not again["changed"]
        assert again["change_set_id"] == review["change_set_id"]
        assert change_sets() == ["release"]
        assert stack(**EXECUTE, stack_policy_body=STACK_POLICY)["stack_status"].endswith("_COMPLETE")
        assert sandbox.sent("cloudformation:ExecuteChangeSet")[0]["DisableRollback"] == "false"
        assert not stack(**EXECUTE)["changed"]
        assert not stack(template_body=body, termination_protection=True, stack_policy_body=STACK_POLICY)["changed"]
        assert stack(template_body=body, **REVIEW)["change_set_id"] is None
    assert "no change set typo" in stack(execute_changeset=True, changeset_name="typo", fails=True)["msg"]


def test_executing_shows_its_diff_and_predicts_its_outputs(stack):
    stack(template_body=BEFORE)
    stack(
        template_body={**MODIFIED, "Outputs": {"Url": {"Value": {"Ref": "New"}}}},
        tags={"a": "b"},
        rollback_monitoring_time=5,
        **REVIEW,
    )
    preview = stack(**EXECUTE, check=True, diff=True)
    assert preview["stack_outputs"] == {"Url": "known-after-apply"}
    hunks = {hunk["after_header"]: hunk["after"] for hunk in preview["diff"][1:]}
    assert hunks["stack app"] == {"tag a": "b", "rollback_monitoring_time": 5}
    assert hunks["stack app, resource New"] == queue()
    assert "together" in stack(**EXECUTE, tags={"a": "c"}, fails=True)["msg"]


def test_an_executed_change_set_that_aws_has_dropped_is_still_ok(sandbox, stack):
    stack(template_body=BEFORE, **REVIEW)
    stack(**EXECUTE)
    sandbox.on("cloudformation:DescribeChangeSet", faults.error("ChangeSetNotFound", status=404))
    assert not stack(**EXECUTE)["changed"]


def test_the_same_name_is_never_stale(stack, change_sets):
    stack(template_body=BEFORE)
    stack(template_body=MODIFIED, **REVIEW)
    assert operations(planned(stack(template_body=REPLACED, **REVIEW))) == ["DeleteChangeSet", "CreateChangeSet"]
    assert "replace Queue" in stack(**EXECUTE, fail_on_replacement=True, fails=True)["msg"]
    stack(template_body=BEFORE, **REVIEW)
    assert change_sets() == []


def test_a_change_set_follows_the_ssm_value_behind_a_parameter(aws, stack):
    body = template({"Size": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/size"}})
    for value, changed in (("1", True), ("1", False), ("2", True)):
        aws("ssm").put_parameter(Name="/size", Value=value, Type="String", Overwrite=True)
        assert stack(template_body=body, **REVIEW)["changed"] == changed


def test_a_stack_awaiting_review_can_be_deployed_directly(sandbox, clock, stack):
    stack(template_body=BEFORE, create_changeset=True)
    preview = stack(template_body=MODIFIED, termination_protection=True, check=True)
    sandbox.allowed = preview["required_permissions"]
    assert stack(template_body=MODIFIED, termination_protection=True)["stack_status"] == "CREATE_COMPLETE"
    assert sandbox.writes == planned(preview)
    assert sandbox.sent("cloudformation:CreateChangeSet")[0]["ChangeSetType"] == "CREATE"


def test_creating_one_warns_that_nothing_was_deployed(stack):
    stack(template_body={**BEFORE, "Outputs": {"Url": {"Value": {"Ref": "Queue"}}}})
    results = [stack(template_body=REPLACED, **REVIEW, check=check) for check in (True, False, False)]
    for result in results:
        assert "Nothing was deployed" in result["warnings"][0]
        assert result["stack_outputs"]["Url"].endswith("/a")


def test_a_later_job_cannot_swap_what_is_executed_by_arn(sandbox, stack):
    stack(template_body=BEFORE)
    approved = stack(template_body=MODIFIED, **REVIEW)["change_set_id"]
    later = stack(template_body=REPLACED, **REVIEW)["change_set_id"]
    assert "has been replaced" in stack(execute_changeset=True, changeset_name=approved, fails=True)["msg"]
    assert sandbox.writes == []
    assert stack(execute_changeset=True, changeset_name=later)["changed"]
    assert not stack(execute_changeset=True, changeset_name=later)["changed"]


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.usefixtures("recent_botocore")
def test_a_refused_change_set_has_its_cause_and_a_true_result(sandbox, stack, change_sets, exists):
    if exists:
        stack(template_body=BEFORE)
    result = stack(template_body=template(Queue=queue(VisiblityTimeout=1)), **REVIEW, fails=True)
    assert "Queue (AWS::SQS::Queue) is not valid" in result["msg"]
    assert "VisiblityTimeout" in result["msg"]
    assert planned(result) == sandbox.writes
    assert not result["changed"]
    assert change_sets() == [] if exists else stack(state="absent", check=True)["plan"] == []


def test_a_new_stack_that_holds_anothers_change_set_outlives_a_refused_one(sandbox, aws, stack, change_sets):
    def another_job_is_faster(request, proceed):
        aws("cloudformation").create_change_set(
            StackName="app", ChangeSetName="other", ChangeSetType="CREATE", TemplateBody=json.dumps(BEFORE)
        )
        return proceed()

    sandbox.on("cloudformation:DescribeChangeSet", another_job_is_faster, times=1)
    # The details come from a call that the oldest botocore lacks.
    has_details = hasattr(aws("cloudformation"), "describe_events")
    cause = "Unsupported property" if has_details else "AWS::EarlyValidation::PropertyValidation"
    stack(template_body=template(Queue=queue(VisiblityTimeout=1)), **REVIEW, fails=cause)
    assert change_sets() == ["other"]


def test_the_diff_of_a_preview_says_what_happens_to_each_resource(stack):
    stack(template_body=template(Queue=queue(QueueName="a"), Spare=queue(), Kept=queue()))
    body = template(Queue=queue(QueueName="b"), Kept=queue(DelaySeconds=1), New=queue())
    said, *hunks = stack(template_body=body, preview=True, check=True, diff=True)["diff"]
    assert sorted(said["prepared"].strip().splitlines()) == [
        "stack app: Kept (AWS::SQS::Queue) is changed: DelaySeconds: (none) -> 1",
        "stack app: New (AWS::SQS::Queue) is added",
        "stack app: Queue (AWS::SQS::Queue) is replaced, and the old one destroyed: QueueName: a -> b",
        "stack app: Spare (AWS::SQS::Queue) is removed and destroyed",
    ]
    assert {hunk["after_header"] for hunk in hunks} == {
        f"stack app, resource {n}" for n in ("Queue", "Spare", "Kept", "New")
    }


def test_a_renamed_queue_makes_a_later_task_changed_in_check_mode(run, stack):
    outputs = {"Arn": {"Value": {"Fn::GetAtt": "Queue.Arn"}}, "Other": {"Value": {"Ref": "Other"}}}
    body = template({"Name": {"Type": "String"}}, outputs, Queue=queue(QueueName={"Ref": "Name"}), Other=queue())
    before = stack(template_body=body, template_parameters={"Name": "a"})["stack_outputs"]
    run("iam_managed_policy", name="send", policy=allow("sqs:SendMessage", before["Arn"]))
    after = stack(template_body=body, template_parameters={"Name": "b"}, check=True)["stack_outputs"]
    assert after == {"Arn": "known-after-apply", "Other": before["Other"]}
    assert run("iam_managed_policy", name="send", policy=allow("sqs:SendMessage", after["Arn"]), check=True)["changed"]


def test_what_a_loop_makes_is_in_the_prediction(stack):
    def loop(name, body):
        return {f"Fn::ForEach::{name}": ["N", ["A", "B"], body]}

    outputs = loop("Urls", {"Url${N}": {"Value": {"Ref": {"Fn::Sub": "Queue${N}"}}}})
    body = {
        "Transform": "AWS::LanguageExtensions",
        "Resources": loop("Queues", {"Queue${N}": queue()}),
        "Outputs": outputs,
    }
    new = stack(template_body=body, preview=True, check=True, capabilities=["CAPABILITY_AUTO_EXPAND"])
    assert list(changes(new)) == ["QueueA", "QueueB"]
    deployed = stack(template_body=body)["stack_outputs"]
    assert new["stack_outputs"].keys() == deployed.keys()
    assert (
        stack(template_body=body, tags={"a": "b"}, check=True, capabilities=["CAPABILITY_AUTO_EXPAND"])["stack_outputs"]
        == deployed
    )


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.usefixtures("recent_botocore")
def test_a_resource_that_exists_is_imported_on_request(sandbox, aws, stack, exists):
    if exists:
        stack(template_body=template())
    aws("s3").create_bucket(Bucket="old")
    bucket = {"Type": "AWS::S3::Bucket", "DeletionPolicy": "Retain", "Properties": {"BucketName": "old"}}
    options = {"template_body": template(Queue=queue(), Bucket=bucket), "import_existing_resources": True}
    preview = stack(**options, check=True)
    sandbox.allowed = preview["required_permissions"]
    assert "old" in [item["physical_resource_id"] for item in stack(**options)["stack_resources"]]
    assert sandbox.writes == planned(preview)
    assert not stack(**options)["changed"]
