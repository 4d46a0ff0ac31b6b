"""cloudformation_stacks under a guard, an approved plan and the least privilege."""

import functools

import pytest

from tests.functional.many_stacks import TEXT, by_name, entry, link, operations_in, output, tagged, trading
from tests.functional.reviews import ADMIN, Task, gains, role, stack_policy, stack_role
from tests.sandbox import faults
from tests.support import BROKEN_RESOURCE, S3_READ, allow, create_role, deny, template


def many(*entries, **options):
    return Task("cloudformation_stacks", {"stacks": list(entries), **options})


def test_one_refusal_stops_all(sandbox, tasks):
    admin = entry("z", template(Role=stack_role(ManagedPolicyArns=[ADMIN])), depends_on=["a"])
    [result] = tasks([many(link("a"), link("other"), admin)], guard={"never": ["iam:*"]})
    assert result["msg"].startswith("1 of 3 stacks failed, so nothing was written")
    assert sandbox.writes == []


def holder(value):
    """Return a stack whose role holds the managed policy that another stack's output names."""
    body = template({"In": TEXT}, Role=stack_role(RoleName="holder", ManagedPolicyArns=[{"Ref": "In"}]))
    return entry("holder", body, template_parameters={"In": value})


def owner(document):
    return entry("owner", template(None, {"Arn": {"Value": {"Ref": "Shared"}}}, Shared=stack_policy(document)))


def test_a_role_is_judged_with_the_policy_that_an_earlier_entry_makes(tasks, verdict, reviewed):
    task = many(holder(output("owner", "Arn")), owner(allow("s3:GetObject")))
    assert ("role Role in stack holder", "s3:GetObject") in gains(verdict(task))
    [result] = tasks([task], approved=reviewed(task), guard={"never": ["iam:*"]})
    assert by_name(result, "changed") == {"holder": True, "owner": True}


def test_a_later_task_may_take_that_policy_away_again(tasks, reviewed):
    listed = (many(holder(output("owner", "Arn")), owner(deny("s3:*"))), many(holder(S3_READ)))
    assert [result.get("msg") for result in tasks(listed, approved=reviewed(*listed))] == [None, None]


def adding_to_web(name, document):
    return entry(name, template(Added=stack_policy(document, "Policy", PolicyName=name, Roles=["web"])))


@pytest.mark.parametrize("step", [1, -1])
def test_stacks_that_meet_in_one_role_are_judged_together_and_run_in_turn(sandbox, aws, tasks, step):
    create_role(aws, "web")
    tasks([many(adding_to_web("fence", deny("iam:*")))])
    # Each is harmless as long as the other does not happen.
    task = many(*[adding_to_web("grant", allow("iam:*")), adding_to_web("fence", deny("sqs:*"))][::step])
    [refused] = tasks([task], guard={"never": ["iam:*"]})
    assert "iam:" in refused["msg"]
    assert sandbox.writes == []

    first, second = (one["stack_name"] for one in task.options["stacks"])
    sandbox.stack_seconds = {first: 0.2}
    tasks([task], diff=True)
    stacks = [request.stack for request in sandbox.requests]
    written = next(
        index for index, request in enumerate(sandbox.requests) if request.is_write and request.stack == second
    )
    assert first not in stacks[written:]


FROM_SSM = {"In": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/in"}}


@pytest.fixture
def writer(sandbox, aws):
    """Return a stack whose deployment writes the SSM parameter /in unseen, as a custom resource can."""

    def writer(value):
        def write(request, proceed):
            if request.stack == "writer":
                aws("ssm").put_parameter(Name="/in", Type="String", Value=value, Overwrite=True)
            return proceed()

        sandbox.heal()
        sandbox.on("cloudformation:*ateStack", write)
        return entry("writer", template(Queue=tagged(value)))

    return writer


def test_the_gate_is_passed_again_with_the_known_value_and_a_refusal_there_starts_nothing_more(sandbox, tasks, writer):
    reader = entry(
        "reader", template(FROM_SSM, Role=stack_role(ManagedPolicyArns=[{"Ref": "In"}])), depends_on=["writer"]
    )
    tasks([many(writer(S3_READ), reader)])

    [result] = tasks([many(writer(ADMIN), reader, entry("last"), concurrency=1)], guard={"never": ["iam:*"]})
    assert operations_in(sandbox) == ["Update writer"]
    assert by_name(result, "failed") == {"writer": False, "reader": True, "last": False}
    assert result["changed"]
    assert result["msg"].startswith("1 of 3 stacks failed, and 1 did not start after that")


def test_a_change_that_shows_only_in_the_second_plan_is_judged_with_the_stacks_beside_it(aws, tasks, writer):
    create_role(aws, "web")
    fence = {**adding_to_web("fence", deny({"Ref": "In"})), "depends_on": ["writer"]}
    fence["template_body"]["Parameters"] = FROM_SSM
    tasks([many(writer("iam:*"), fence)])

    task = many(writer("sqs:*"), fence, adding_to_web("grant", allow("iam:*")), concurrency=1)
    [result] = tasks([task], guard={"never": ["iam:*"]})
    assert by_name(result, "failed")["fence"]
    assert "iam:*" in str(aws("iam").get_role_policy(RoleName="web", PolicyName="fence"))


def test_a_stack_that_only_shares_a_role_with_a_failed_one_goes_on(aws, tasks):
    create_role(aws, "web")
    broken = adding_to_web("a", allow("s3:GetObject"))
    broken["template_body"]["Resources"]["Bad"] = BROKEN_RESOURCE
    [result] = tasks([many(broken, adding_to_web("b", allow("sqs:*")))], diff=True)
    assert by_name(result, "failed") == {"a": True, "b": False}


def test_one_stacks_mistake_is_no_reason_to_refuse_another(tasks):
    importer = entry("importer", template(Role=stack_role(ManagedPolicyArns=[{"Fn::ImportValue": "P"}])))
    exporter = owner(allow("s3:GetObject"))
    exporter["template_body"]["Outputs"]["Arn"]["Export"] = {"Name": "P"}
    [result] = tasks([many(importer, exporter, entry("z", template_parameters={"No": 1}))], guard={"never": ["iam:*"]})
    assert by_name(result, "failed") == {"importer": False, "owner": False, "z": True}
    assert result["access"]["verdict"] == "unknown"


CHAIN = (
    link("a"),
    link("b", "a"),
    link("b", "b", region="eu-west-1"),
    trading("y", imports=["X"]),
    trading("x", ["X"]),
)


def test_an_approved_plan_covers_the_values_that_were_unknown(tasks, reviewed):
    for task in (many(*CHAIN), many(link("a", version="2"), *CHAIN[1:]), many(*CHAIN, state="absent")):
        approved = reviewed(task)
        [result] = tasks([task], approved=approved)
        assert (result["changed"], result.get("msg")) == (True, None)
        [again] = tasks([task], approved=approved)
        assert (again["changed"], again.get("msg")) == (False, None)


def test_an_unreviewed_change_to_the_last_stack_keeps_the_first_from_starting(sandbox, tasks, reviewed):
    approved = reviewed(many(link("a"), link("b", "a")))
    [result] = tasks([many(link("a"), link("b", "a", version="2"))], approved=approved)
    assert "The approved plan does not cover stack b" in result["msg"]
    assert sandbox.writes == []


def test_the_reports_policy_is_enough_in_every_region(sandbox, run, reported_policy):
    task = functools.partial(run, "cloudformation_stacks")
    task(stacks=[link("outside", region="ap-south-1")])
    listed = [*CHAIN, link("c", output("outside", region="ap-south-1"))]
    for state in ("present", "absent"):
        sandbox.policy = None
        sandbox.policy = reported_policy(task, stacks=listed, state=state)
        assert task(stacks=listed, state=state)["warnings"] == []


def test_a_check_makes_no_change_set_before_an_earlier_tasks_export_exists(sandbox, run):
    run("cloudformation_stack", **trading("c"))
    run("cloudformation_stack", **trading("p", exports=["X"]), check=True)
    result = run("cloudformation_stack", **trading("c", imports=["X"]), preview=True, check=True, same_run=True)
    assert [change["action"] for change in result["resource_changes"]] == ["modify"]
    assert sandbox.writes == []


def two_in_a_row(tag):
    body = template(Queue=tagged(tag))
    return many(entry("b", body, depends_on=["a"]), entry("a", body))


@pytest.mark.parametrize("overtaken", ["a", "b"])
def test_a_changed_account_stops_the_stacks_although_another_host_overtakes_one(
    sandbox, aws, run, tasks, reviewed, overtaken
):
    def other_host(_request, proceed):
        run("cloudformation_stack", same_run=True, region="eu-west-1", **entry(overtaken))
        return proceed()

    tasks([two_in_a_row("1"), role()])
    approved = reviewed(two_in_a_row("2"), role(description="new"))
    aws("iam").update_role(RoleName="web", Description="by hand")
    sandbox.on("iam:GetRole", other_host, times=1)

    [result] = tasks([two_in_a_row("2")], approved=approved)

    assert "AWS has changed since the review, in role web" in result["msg"]
    assert operations_in(sandbox) == [f"Create {overtaken}"]


def test_what_the_look_at_the_account_may_not_read_is_said_although_the_first_stack_is_planned_again(
    sandbox, tasks, reviewed
):
    tasks([two_in_a_row("1"), role()])
    approved = reviewed(two_in_a_row("2"), role(description="new"))
    sandbox.on("iam:Get*", faults.deny)

    [result] = tasks([two_in_a_row("2")], approved=approved)

    assert "This task may not read role web" in str(result["warnings"])
