import pytest

from tests.sandbox import faults
from tests.support import BROKEN_RESOURCE, operations, planned, queue, template

GOOD = template()
NEXT = template(Queue=queue(VisibilityTimeout=60))
BROKEN = template(Queue=queue(), Child=BROKEN_RESOURCE)

UPDATE = ["UpdateStack"]
# What a task with a new template plans in each status, or the way out that it names.
OUTCOMES = {
    "CREATE_COMPLETE": UPDATE,
    "UPDATE_COMPLETE": UPDATE,
    "UPDATE_ROLLBACK_COMPLETE": UPDATE,
    "IMPORT_COMPLETE": UPDATE,
    "IMPORT_ROLLBACK_COMPLETE": UPDATE,
    "ROLLBACK_COMPLETE": ["DeleteStack", "CreateStack"],
    "DELETE_COMPLETE": ["CreateStack"],
    "REVIEW_IN_PROGRESS": ["CreateChangeSet", "ExecuteChangeSet"],
    "CREATE_FAILED": "disable_rollback",
    "UPDATE_FAILED": "disable_rollback",
    "ROLLBACK_FAILED": "state: absent",
    "DELETE_FAILED": "retain_resources",
    "UPDATE_ROLLBACK_FAILED": "continue_update_rollback",
    "IMPORT_ROLLBACK_FAILED": "Repair",
    **{
        f"{stage}_IN_PROGRESS": "earlier operation"
        for stage in (
            "CREATE",
            "UPDATE",
            "DELETE",
            "ROLLBACK",
            "IMPORT",
            "UPDATE_ROLLBACK",
            "IMPORT_ROLLBACK",
            "UPDATE_COMPLETE_CLEANUP",
            "UPDATE_ROLLBACK_COMPLETE_CLEANUP",
        )
    },
}


def show_status(sandbox, status, **when):
    sandbox.on("cloudformation:DescribeStacks", faults.edit("<StackStatus>[A-Z_]+", f"<StackStatus>{status}"), **when)


def test_every_status_has_its_outcome(sandbox, aws, stack):
    assert set(OUTCOMES) == set(aws("cloudformation").meta.service_model.shape_for("StackStatus").enum)
    stack(template_body=GOOD)
    for status, outcome in OUTCOMES.items():
        sandbox.heal()
        show_status(sandbox, status)
        refused = isinstance(outcome, str)
        result = stack(template_body=NEXT, wait_timeout=5, check=not refused, fails=refused)
        assert outcome in result["msg"] if refused else operations(planned(result)) == outcome, status
        assert sandbox.writes == []


def test_a_busy_stack_is_waited_for_and_read_again(sandbox, stack):
    stack(template_body=GOOD)
    show_status(sandbox, "UPDATE_IN_PROGRESS", times=3)
    assert not stack(template_body=GOOD)["changed"]
    assert sandbox.calls.count("cloudformation:DescribeStacks") == 4


def test_a_failed_first_create_names_its_cause_and_is_made_again(sandbox, stack):
    result = stack(template_body=BROKEN, termination_protection=True, fails=True)
    assert result["changed"]
    assert "ROLLBACK_COMPLETE: Child (AWS::CloudFormation::Stack) failed" in result["msg"]
    assert "Child CREATE_FAILED" in " ".join(result["log"])

    stack(template_body=template({"P": {"Type": "String"}}), fails="lacks P")
    assert sandbox.writes == []
    stack(template_body=GOOD, termination_protection=True, wait=False)
    assert operations(sandbox.writes) == ["UpdateTerminationProtection", "DeleteStack", "CreateStack"]


def test_a_rollback_is_a_failure_with_its_own_cause_and_the_stack_lives_on(sandbox, stack):
    stack(template_body=GOOD)
    assert "UPDATE_ROLLBACK_COMPLETE: Child" in stack(template_body=BROKEN, fails=True)["msg"]
    second = stack(template_body=template(Queue=queue(), Other=BROKEN_RESOURCE), fails=True)
    assert "Other" in second["msg"]
    assert "Child" not in str(second)
    assert not stack(template_body=GOOD)["changed"]
    assert operations(planned(stack(template_body=NEXT))) == UPDATE


def test_a_create_that_deletes_itself_is_a_failure(stack):
    assert "Child" in stack(template_body=BROKEN, on_create_failure="DELETE", fails=True)["msg"]


def test_a_stack_left_by_disable_rollback_is_never_skipped(sandbox, stack):
    for body, fails in ((BROKEN, True), (BROKEN, True), (GOOD, False)):
        stack(template_body=body, disable_rollback=True, fails=fails)
        assert [params["DisableRollback"] for params in sandbox.sent(sandbox.writes[0])] == ["true"]


def test_a_failed_rollback_is_continued_when_asked(sandbox, stack):
    stack(template_body=GOOD)
    show_status(sandbox, "UPDATE_ROLLBACK_FAILED", times=1)
    show_status(sandbox, "UPDATE_ROLLBACK_COMPLETE", skip=1, times=1)
    sandbox.on("cloudformation:ContinueUpdateRollback", lambda request, proceed: request.result(""))
    stack(template_body=NEXT, continue_update_rollback=True, resources_to_skip=["Queue"])
    assert operations(sandbox.writes) == ["ContinueUpdateRollback", "UpdateStack"]
    assert sandbox.sent("cloudformation:ContinueUpdateRollback")[0]["ResourcesToSkip.member.1"] == "Queue"


def test_a_failed_delete_can_retain_resources(sandbox, aws, stack):
    stack(template_body=template(Bucket={"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "kept"}}))
    aws("s3").put_object(Bucket="kept", Key="a", Body=b"a")
    assert "would be deleted" in stack(state="absent", retain_resources=["Bucket"], fails=True)["msg"]
    for _attempt in range(2):
        assert "DELETE_FAILED: Bucket" in stack(state="absent", fails=True)["msg"]
    assert stack(state="absent", retain_resources=["Bucket"])["stack_id"] is None
    assert aws("s3").get_object(Bucket="kept", Key="a")["Body"].read() == b"a"


def test_protection_is_lifted_for_a_delete_only_when_the_task_says_so(sandbox, stack):
    stack(template_body=GOOD, termination_protection=True)
    assert not stack(state="absent", fails="it has termination protection")["changed"]
    assert sandbox.writes == []
    stack(state="absent", termination_protection=False)
    assert operations(sandbox.writes) == ["UpdateTerminationProtection", "DeleteStack"]


@pytest.mark.parametrize("obstacle", ["a denial", "an export in use"])
def test_protection_comes_back_when_the_delete_is_refused(sandbox, aws, stack, obstacle):
    stack(template_body=template(outputs=EXPORT), termination_protection=True)
    if obstacle == "a denial":
        sandbox.on("cloudformation:DeleteStack", faults.deny)
    else:
        sandbox.on("cloudformation:ListImports", faults.deny)
        stack(stack_name="user", template_body=template(outputs={"Net": {"Value": {"Fn::ImportValue": "net-id"}}}))
    result = stack(state="absent", termination_protection=False, fails="cloudformation:DeleteStack ")
    assert result["plan"][-1]["reason"] == "turn termination protection on"
    assert aws("cloudformation").describe_stacks(StackName="app")["Stacks"][0]["EnableTerminationProtection"]


def test_polls_start_fast_then_slow_down_and_time_out(sandbox, clock, stack):
    show_status(sandbox, "CREATE_IN_PROGRESS")
    result = stack(template_body=GOOD, wait_timeout=120, fails=True)
    assert result["changed"]
    assert "goes on" in result["msg"]
    assert clock.sleeps[0] <= 0.5
    assert 5 <= max(clock.sleeps) <= 10
    assert clock.elapsed == pytest.approx(120)


def test_without_wait_the_task_returns_at_once_and_claims_no_success(sandbox, clock, stack):
    show_status(sandbox, "CREATE_IN_PROGRESS")
    assert stack(template_body=GOOD, wait=False)["stack_status"] == "CREATE_IN_PROGRESS"
    assert clock.sleeps == []


@pytest.mark.parametrize("events_allowed", [True, False])
def test_a_stale_poll_is_not_taken_for_success(sandbox, stack, events_allowed):
    stack(template_body=GOOD)
    stack(template_body=NEXT)
    before = []
    sandbox.on("cloudformation:DescribeStacks", lambda request, proceed: before.append(proceed()) or before[0], times=4)
    if not events_allowed:
        sandbox.on("cloudformation:DescribeStackEvents", faults.deny)
    assert "UPDATE_ROLLBACK_COMPLETE" in stack(template_body=BROKEN, fails=True)["msg"]


def test_a_lost_reply_does_not_run_a_failing_operation_twice(sandbox, stack):
    sandbox.on("cloudformation:CreateStack", faults.lose_reply, times=1)
    assert "Child" in stack(template_body=BROKEN, fails=True)["msg"]
    assert sum(request.took_effect for request in sandbox.requests) == 1


def test_a_lost_reply_is_a_change_even_if_the_resend_finds_nothing_to_do(sandbox, stack):
    stack(template_body=GOOD)
    sandbox.on("cloudformation:UpdateStack", faults.lose_reply, times=1)
    sandbox.on("cloudformation:UpdateStack", faults.error("ValidationError", "No updates are to be performed."))
    assert stack(template_body=NEXT)["changed"]


def test_the_first_real_cause_is_followed_into_nested_stacks(sandbox, stack):
    """ministack keeps no events of a failed nested stack, so the replies follow AWS's recorded shape."""
    child = "arn:aws:cloudformation:us-east-1:123456789012:stack/child/1"
    history = [
        ("Late", "2999-01-03", "A later problem"),
        ("Table", "2999-01-02", "Table already exists"),
        ("Topic", "2999-01-01", "Resource creation cancelled"),
        ("Old", "2000-01-01", "From an earlier operation"),
    ]
    members = "".join(
        f"<member><StackId>{child}</StackId><LogicalResourceId>{name}</LogicalResourceId><ResourceType>T</ResourceType>"
        f"<Timestamp>{day}T00:00:00Z</Timestamp><ResourceStatus>CREATE_FAILED</ResourceStatus>"
        f"<ResourceStatusReason>{reason}</ResourceStatusReason></member>"
        for name, day, reason in history
    )

    def events(request, proceed):
        if request.params["StackName"] == child:
            return request.result(f"<StackEvents>{members}</StackEvents>")
        return faults.edit("<PhysicalResourceId></", f"<PhysicalResourceId>{child}</")(request, proceed)

    sandbox.on("cloudformation:DescribeStackEvents", events)
    assert stack(template_body=BROKEN, fails=True)["msg"].endswith("Child/Table (T) failed: Table already exists.")


def test_info_describes_a_stack_and_more_on_request(run, stack):
    body = template({"MyName": {"Type": "String", "Default": "x"}}, {"MyUrl": {"Value": "y"}})
    stack(template_body=body, tags={"MyTag": "z"})
    plain = run("cloudformation_stack_info", stack_name="app")["cloudformation"]["app"]
    assert plain.pop("stack_description")["stack_status"] == "CREATE_COMPLETE"
    assert plain == {"stack_parameters": {"MyName": "x"}, "stack_outputs": {"MyUrl": "y"}, "stack_tags": {"MyTag": "z"}}
    full = run("cloudformation_stack_info", all_facts=True, stack_drift=True)["cloudformation"]["app"]
    assert full["stack_template"] == body
    assert list(full["stack_resources"]) == ["Queue"]
    assert full["stack_policy"] == {}
    assert full["stack_events"][0]["resource_status"] == "CREATE_COMPLETE"
    assert full["stack_drift"]["status"] == "IN_SYNC"
    assert run("cloudformation_stack_info", stack_name="nothing")["cloudformation"] == {}


def test_long_lists_are_read_to_their_end(sandbox, run, stack):
    handles = {f"H{number}": {"Type": "AWS::CloudFormation::WaitConditionHandle"} for number in range(120)}
    result = stack(template_body=template(**handles), events_limit=1000)
    assert len(result["stack_resources"]) == 120
    assert len(result["events"]) > 240
    info = run("cloudformation_stack_info", stack_events=True)["cloudformation"]["app"]
    assert len(info["stack_events"]) == len(result["events"])
    assert sandbox.calls.count("cloudformation:DescribeStackEvents") > 1


EXPORT = {"Id": {"Value": "one", "Export": {"Name": "net-id"}}}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"template_body": template(outputs={"Id": {**EXPORT["Id"], "Value": "two"}})}, "updated"),
        ({"state": "absent"}, "deleted"),
    ],
)
def test_an_export_in_use_is_named_by_cloudformation_if_it_could_not_be_read(sandbox, stack, options, cause):
    sandbox.on("cloudformation:ListImports", faults.deny)
    stack(stack_name="net", template_body=template(outputs=EXPORT))
    stack(template_body=template(outputs={"Net": {"Value": {"Fn::ImportValue": "net-id"}}}))
    message = stack(stack_name="net", **options, fails=True)["msg"]
    assert message.endswith(f": Export net-id cannot be {cause} as it is in use by app.")


CAUSES = {
    "Bucket (AWS::S3::Bucket) is not valid": template(
        Bucket={"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "taken"}}
    ),
    "Unsupported property [Dealy]": template(Queue=queue(Dealy=1)),
    "No transform named": {**NEXT, "Transform": "Missing"},
}


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.usefixtures("recent_botocore")
def test_a_failure_of_no_one_resource_has_its_cause(aws, stack, cause):
    aws("s3").create_bucket(Bucket="taken")
    assert cause in stack(template_body=CAUSES[cause], fails=True)["msg"]
    stack(template_body=GOOD)
    assert cause in stack(template_body=CAUSES[cause], preview=True, check=True, fails=True)["msg"]
    assert cause in stack(template_body=CAUSES[cause], fails=True)["msg"]


def test_without_the_details_the_stacks_own_event_is_the_cause(sandbox, stack):
    sandbox.on("cloudformation:DescribeEvents", faults.deny)
    assert "Validation failed" in stack(template_body=template(Queue=queue(Dealy=1)), fails=True)["msg"]


def test_the_doubt_of_a_lost_reply_outlasts_other_errors(sandbox, stack):
    sandbox.on("cloudformation:CreateStack", faults.lose_reply, times=1)
    sandbox.on(
        "cloudformation:CreateStack",
        faults.error("ValidationError", "Role is invalid or cannot be assumed"),
        skip=1,
        times=1,
    )
    result = stack(template_body=BROKEN, fails=True)
    assert result["changed"]
    assert "ROLLBACK_COMPLETE: Child" in result["msg"]


def test_control_characters_in_an_event_are_escaped(sandbox, progress, stack):
    sandbox.on("cloudformation:DescribeStackEvents", faults.edit("Failed to fetch", "a&#13;b&#155;c"))
    result = stack(template_body=BROKEN, fails=True)
    for text in (result["msg"], result["log"][0], "".join(progress)):
        assert "a\\rb\\x9bc" in text


@pytest.mark.parametrize(("cancel", "writes"), [(True, ["UpdateStack", "CancelUpdateStack"]), (False, UPDATE)])
def test_an_update_that_takes_too_long_is_cancelled_on_request(sandbox, stack, cancel, writes):
    stack(template_body=GOOD)
    show_status(sandbox, "UPDATE_IN_PROGRESS", skip=1)
    sandbox.on("cloudformation:CancelUpdateStack", lambda request, proceed: request.result(""))
    result = stack(template_body=NEXT, wait_timeout=5, cancel_on_timeout=cancel, fails="has not ended after 5 s")
    assert result["changed"]
    assert operations(sandbox.writes) == writes
    assert planned(result) == sandbox.writes


def test_a_plain_run_reads_nothing_that_only_a_review_needs(sandbox, stack):
    stack(template_body=GOOD)
    assert "sts:GetCallerIdentity" not in sandbox.calls
    stack(state="absent")
    assert set(operations(sandbox.calls)) == {"DescribeStacks", "DeleteStack", "DescribeStackEvents"}
