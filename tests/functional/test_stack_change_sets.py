"""Previews, the guard against replacement, and change sets for review."""

import pytest

from tests.sandbox import faults
from tests.support import READS, operations, planned, queue, template

NESTED = "AWS::CloudFormation::Stack"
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
    assert (changes(new), sandbox.writes) == ({"Queue": ("add", False, []), "Spare": ("add", False, [])}, [])
    stack(template_body=BEFORE)
    assert (stack(template_body=BEFORE, preview=True)["resource_changes"], sandbox.writes) == ([], [])
    for check in (True, False):
        result = stack(template_body=MODIFIED, preview=True, check=check)
        assert changes(result) == {"Queue": ("modify", False, ["VisibilityTimeout"]), "New": ("add", False, [])}
        assert change_sets() == []


def test_a_replacement_or_removal_stops_the_update_and_is_named(sandbox, stack):
    stack(template_body=BEFORE)
    for check in (True, False):
        result = stack(template_body=REPLACED, fail_on_replacement=True, tags={"a": "b"}, check=check, fails=True)
        assert ("replace Queue" in result["msg"], "remove Spare" in result["msg"]) == (True, True)
        assert (result["changed"], operations(sandbox.writes)) == (False, ["CreateChangeSet", "DeleteChangeSet"])
    assert stack(template_body=MODIFIED, fail_on_replacement=True)["changed"]


def test_the_guard_holds_when_it_cannot_ask(sandbox, stack):
    stack(template_body=BEFORE)
    sandbox.allowed = [*READS, "cloudformation:UpdateStack"]
    assert stack(template_body=REPLACED, fail_on_replacement=True, check=True)["changed"]
    stack(template_body=REPLACED, fail_on_replacement=True, fails=True)
    assert "cloudformation:UpdateStack" not in sandbox.writes


def test_a_change_set_is_left_for_review_and_executed_by_name(sandbox, stack, change_sets):
    assert stack(template_body=BEFORE, **REVIEW, check=True)["change_set_id"] == "known-after-apply"
    assert stack(**EXECUTE, check=True)["changed"]
    for body in (BEFORE, MODIFIED):
        review = stack(template_body=body, **REVIEW, termination_protection=True)
        again = stack(template_body=body, **REVIEW, termination_protection=True)
        assert (again["changed"], again["change_set_id"]) == (False, review["change_set_id"])
        assert change_sets() == ["release"]
        assert stack(**EXECUTE, stack_policy_body=STACK_POLICY)["stack_status"].endswith("_COMPLETE")
        assert sandbox.sent("cloudformation:ExecuteChangeSet")[0]["DisableRollback"] == "false"
        assert not stack(**EXECUTE)["changed"]
        assert not stack(template_body=body, termination_protection=True, stack_policy_body=STACK_POLICY)["changed"]
        assert stack(template_body=body, **REVIEW)["change_set_id"] is None
    assert "no change set typo" in stack(execute_changeset=True, changeset_name="typo", fails=True)["msg"]


def test_executing_shows_its_diff_and_predicts_its_outputs(stack):
    stack(template_body=BEFORE)
    stack(template_body={**MODIFIED, "Outputs": {"Url": {"Value": {"Ref": "New"}}}}, tags={"a": "b"}, **REVIEW)
    preview = stack(**EXECUTE, check=True, diff=True)
    assert preview["stack_outputs"] == {"Url": "known-after-apply"}
    assert (preview["diff"]["after"]["tags"], "New" in preview["diff"]["after"]["template"]["Resources"]) == (
        {"a": "b"},
        True,
    )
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


def change_set(status, *entries, reason="The submitted information didn't contain changes."):
    reason = f"<StatusReason>{reason}</StatusReason>" * (status == "FAILED")
    listed = "".join(
        f"<member><ResourceChange><Action>Modify</Action>{entry}</ResourceChange></member>" for entry in entries
    )
    return f"<ChangeSetId>x</ChangeSetId><Status>{status}</Status><ExecutionStatus/>{reason}<Changes>{listed}</Changes>"


def entry(name, kind, evaluation, source, extra=""):
    detail = f"<Evaluation>{evaluation}</Evaluation><ChangeSource>{source}</ChangeSource>"
    detail = f"<Details><member>{detail}</member></Details>"
    return f"<LogicalResourceId>{name}</LogicalResourceId><ResourceType>{kind}</ResourceType>{detail}{extra}"


def nested_entry(name):
    return entry(name, NESTED, "Dynamic", "Automatic", f"<ChangeSetId>{name}</ChangeSetId>")


@pytest.fixture
def parent(sandbox, upload, stack):
    """ministack makes no change sets for nested stacks, so the replies follow the API reference."""
    upload("b.json", template())
    body = template(B={"Type": NESTED, "Properties": {"TemplateURL": "https://s3.amazonaws.com/templates/b.json"}})
    stack(template_body=body)

    def preview(child, status="CREATE_COMPLETE", **changed):
        replies = {"B": child, "C": change_set("FAILED")}
        root = change_set(status, nested_entry("B"), reason="Nested change set B was not successfully created")
        sandbox.on(
            "cloudformation:DescribeChangeSet",
            lambda request, proceed: request.result(replies.get(request.params["ChangeSetName"], root)),
        )
        return stack(template_body={**body, **changed}, preview=True, check=True)

    return preview


@pytest.mark.parametrize(
    ("child", "expected"),
    [
        (change_set("FAILED"), {}),
        (change_set("CREATE_COMPLETE", entry("Q", "T", "Dynamic", "ParameterReference")), {"B": False, "B/Q": False}),
        (change_set("CREATE_COMPLETE", entry("Q", "T", "Static", "DirectModification")), {"B": True, "B/Q": True}),
        (change_set("CREATE_COMPLETE", nested_entry("C")), {"B": False}),
    ],
    ids=["idle", "deferred", "changed", "its outputs may have changed"],
)
def test_nested_stacks_are_looked_into(parent, child, expected):
    result = parent(child)
    assert {change["logical_resource_id"]: change["certain"] for change in result["resource_changes"]} == expected
    assert (result["changed"], result["undetermined"]) == (bool(expected), ["the template has nested stacks"])


def test_idle_children_do_not_hide_a_change_of_outputs(sandbox, parent):
    sandbox.on("cloudformation:GetTemplate", faults.deny)
    assert parent(change_set("FAILED"), Outputs={"A": {"Value": "new"}})["changed"]


def test_a_child_that_no_change_set_can_describe_is_left_to_the_update(parent):
    result = parent(change_set("FAILED", reason="Fn::Select cannot select"), status="FAILED")
    assert (result["changed"], "B: Fn::Select" in result["undetermined"][1]) == (True, True)
