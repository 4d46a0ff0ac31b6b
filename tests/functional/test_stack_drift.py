"""CloudFormation's drift detection."""

import json

import pytest

from tests.sandbox import faults
from tests.support import ROOT, queue, template

STATUS = "cloudformation:DescribeStackDriftDetectionStatus"


@pytest.fixture
def edit_queue(aws):
    def edit_queue(name, **attributes):
        url = aws("sqs").get_queue_url(QueueName=name)["QueueUrl"]
        aws("sqs").set_queue_attributes(QueueUrl=url, Attributes=attributes)
        return url

    return edit_queue


def test_an_edit_by_hand_is_drift_with_both_values_and_no_change(sandbox, stack, edit_queue):
    assert stack(template_body=template(Queue=queue(QueueName="a")), detect_drift=True)["drift"] == []
    assert stack(detect_drift=True)["drift"] == []
    edit_queue("a", VisibilityTimeout="99")
    plain = stack()
    assert "drift" not in plain

    sandbox.policy = json.loads((ROOT / "docs/reference/read_only_policy.json").read_text())
    for check in (True, False):
        result = stack(detect_drift=True, check=check)
        assert result["drift"] == [
            {
                "logical_resource_id": "Queue",
                "physical_resource_id": plain["stack_resources"][0]["physical_resource_id"],
                "resource_type": "AWS::SQS::Queue",
                "status": "modified",
                "differences": [{"path": "/VisibilityTimeout", "expected": "30", "actual": "99"}],
            }
        ]
        assert not result["changed"]
        assert "these have drifted: Queue" in result["warnings"][0]


def test_nested_stacks_are_covered_with_the_reported_permissions(
    sandbox, aws, stack, upload, edit_queue, reported_policy
):
    url = upload("child", template(Queue=queue(QueueName="inner")))
    body = template(Child={"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}})
    stack(template_body=body)
    aws("sqs").delete_queue(QueueUrl=edit_queue("inner", DelaySeconds="1"))
    sandbox.policy = reported_policy(stack, template_body=body, detect_drift=True, tags={"a": "b"})
    for options in ({}, {"tags": {"a": "b"}, "check": True}):
        [drift] = stack(template_body=body, detect_drift=True, **options)["drift"]
        assert drift["logical_resource_id"] == "Child/Queue"
        assert drift["status"] == "deleted"


def test_a_property_that_takes_a_secret_has_both_values_withheld(stack, edit_queue, notes):
    parameters = {name: {"Type": "String", "NoEcho": True} for name in ("Name", "Delay")}
    body = template(parameters, Queue=queue(QueueName={"Ref": "Name"}, DelaySeconds={"Ref": "Delay"}))
    stack(template_body=body, template_parameters={"Name": "hunter2", "Delay": "731"})
    edit_queue("hunter2", DelaySeconds="732", VisibilityTimeout="99")
    [drift] = stack(detect_drift=True, check=True, briefing={"reported": True})["drift"]
    assert drift["physical_resource_id"] == "withheld-no-echo"
    assert {one["path"]: [one["expected"], one["actual"]] for one in drift["differences"]} == {
        "/DelaySeconds": ["withheld-no-echo"] * 2,
        "/VisibilityTimeout": ["30", "99"],
    }
    assert notes["records"][0]["drift"] == [drift]


def test_a_detection_is_waited_for_up_to_the_timeout(sandbox, stack):
    stack(template_body=template())
    running = faults.edit("DETECTION_COMPLETE", "DETECTION_IN_PROGRESS")
    sandbox.on(STATUS, running, times=3)
    assert stack(detect_drift=True)["drift"] == []
    sandbox.on(STATUS, running)
    assert "has not ended after 60 s" in stack(detect_drift=True, wait_timeout=60, fails=True)["msg"]


def test_a_detection_that_fails_in_part_says_so_and_a_denied_one_fails(sandbox, stack, notes):
    stack(template_body=template())
    sandbox.on(STATUS, faults.edit("DETECTION_COMPLETE", "DETECTION_FAILED"), times=1)
    assert "drift was not checked" in stack(detect_drift=True, briefing={"reported": True})["warnings"][0]
    assert notes["records"][0]["drift_gaps"]
    sandbox.on("cloudformation:DetectStackDrift", faults.deny)
    assert stack(detect_drift=True, fails=True)["error"]["code"] == "AccessDenied"


RESOURCES = "cloudformation:DescribeStackResourceDrifts"


@pytest.fixture
def drift_info(run):
    def drift_info():
        return run("cloudformation_stack_info", stack_name="app", stack_drift=True)["cloudformation"]["app"]

    return lambda: drift_info()["stack_drift"]


@pytest.mark.parametrize(
    ("action", "status", "cause"),
    [
        (STATUS, "UNKNOWN", "gave the stack the status UNKNOWN"),
        (STATUS, "NOT_CHECKED", "gave the stack the status NOT_CHECKED"),
        (STATUS, "DRIFTED", "gave the stack the status DRIFTED, and named no resource"),
        (RESOURCES, "UNKNOWN", "gave the status UNKNOWN to Queue"),
        (RESOURCES, "NOVEL", "gave the status NOVEL to Queue"),
    ],
)
def test_what_a_complete_detection_did_not_check_is_named(sandbox, stack, drift_info, notes, action, status, cause):
    stack(template_body=template())
    sandbox.on(action, faults.edit("IN_SYNC", status))
    [warning] = stack(detect_drift=True, briefing={"reported": True})["warnings"]
    assert f"drift was not checked, since CloudFormation {cause}" in warning
    assert cause in notes["records"][0]["drift_gaps"][0]
    assert drift_info()["status"] == ("DRIFTED" if status == "DRIFTED" else "UNKNOWN")


def test_a_modified_resource_is_drift_although_its_stack_is_in_sync(sandbox, stack, drift_info, edit_queue):
    stack(template_body=template(Queue=queue(QueueName="a")))
    edit_queue("a", VisibilityTimeout="99")
    sandbox.on(STATUS, faults.edit("DRIFTED", "IN_SYNC"))
    assert [drift["status"] for drift in stack(detect_drift=True)["drift"]] == ["modified"]
    assert drift_info()["status"] == "DRIFTED"


def test_a_detection_that_is_running_already_is_waited_for(sandbox, stack, drift_info):
    stack(template_body=template())
    running = faults.error("ValidationError", "Drift detection is already in progress for stack app")
    sandbox.on("cloudformation:DetectStackDrift", running, times=3)
    assert stack(detect_drift=True)["drift"] == []
    sandbox.on("cloudformation:DetectStackDrift", running, times=3)
    assert drift_info()["status"] == "IN_SYNC"
    sandbox.on("cloudformation:DetectStackDrift", running)
    message = stack(detect_drift=True, wait_timeout=60, fails=True)["msg"]
    assert message.startswith("An earlier drift detection on stack app has not ended after 60 s")
