"""The change set through which CloudFormation is asked, and what is uploaded for it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sandbox import faults
from tests.support import IAM, create_role, operations, planned, queue, template

BODY = template({"Delay": {"Type": "Number", "NoEcho": True}}, Queue=queue(DelaySeconds={"Ref": "Delay"}))
ASKING = {"template_body": BODY, "template_parameters": {"Delay": 7}}


def test_concurrent_runs_never_delete_each_others_question(sandbox, stack, change_sets):
    stack(**ASKING)
    all_have_asked = threading.Barrier(12, timeout=60)
    sandbox.on(
        "cloudformation:DescribeChangeSet", lambda request, proceed: (all_have_asked.wait(), proceed())[1], times=12
    )
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda _run: stack(**ASKING, check=True), range(12)))
    assert not any(result["changed"] for result in results)
    assert change_sets() == []


def test_an_abandoned_question_is_known_by_its_age(aws, clock, stack, change_sets):
    stack(**ASKING)
    kept = [{"ParameterKey": "Delay", "UsePreviousValue": True}]
    for name in ("steady-aws-question-killed", "release"):
        aws("cloudformation").create_change_set(
            StackName="app", ChangeSetName=name, UsePreviousTemplate=True, Parameters=kept
        )
    stack(**ASKING)
    assert change_sets() == ["steady-aws-question-killed", "release"]
    clock.time += 2 * 3600
    assert stack(**ASKING)["plan"] == []
    assert change_sets() == ["release"]


def test_a_question_carries_the_role_where_it_can(sandbox, aws, clock, stack):
    role = create_role(aws, "deployer")
    stack(**ASKING, role_arn=role)
    stack(**ASKING, role_arn=role)
    assert [params["RoleARN"] for params in sandbox.sent("cloudformation:CreateChangeSet")] == [role]
    start = clock.elapsed
    assert stack(**ASKING, role_arn=f"{IAM}role/not-yet", preview=True, check=True)["resource_changes"] == []
    assert clock.elapsed == start


@pytest.mark.parametrize(
    ("action", "fault"),
    [
        ("CreateChangeSet", faults.error("LimitExceededException", "Too many change sets")),
        ("CreateChangeSet", faults.error("ValidationError", "Not supported here")),
        ("DescribeChangeSet", faults.edit("The submitted information[^<]*", "Internal failure")),
        ("DescribeChangeSet", faults.error("ChangeSetNotFound", "Another run has executed its own", 404)),
    ],
)
def test_a_refused_question_does_not_fail_a_converged_task(sandbox, stack, change_sets, action, fault):
    stack(**ASKING)
    sandbox.on(f"cloudformation:{action}", fault)
    result = stack(**ASKING)
    assert not result["changed"]
    assert "could make no change set" in result["undetermined"][1]
    assert change_sets() == []


@pytest.mark.parametrize("options", [{}, {"preview": True, "tags": {"a": "b"}}])
def test_asking_about_a_large_template_leaves_nothing_in_s3(sandbox, aws, upload, stack, options):
    stack(**ASKING)
    large = json.dumps({**BODY, "Metadata": {"Notes": "x" * 52000}})
    result = stack(**{**ASKING, "template_body": large}, **options, template_bucket="templates", check=True)
    assert operations(sandbox.writes) == ["PutObject", "CreateChangeSet", "DeleteChangeSet", "DeleteObject"]
    assert aws("s3").list_objects_v2(Bucket="templates")["KeyCount"] == 0
    assert operations(planned(result)) == (["PutObject", "UpdateStack"] if options else [])


def test_the_bucket_may_be_in_another_region(sandbox, aws, stack):
    aws("s3").create_bucket(Bucket="far", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    stack(template_body=json.dumps(template()) + " " * 52000, template_bucket="far")
    url = sandbox.sent("cloudformation:CreateStack")[0]["TemplateURL"]
    assert url.startswith("https://s3.eu-west-1.amazonaws.com/far/steady-aws/")
