import functools
import threading
import time
from collections import Counter

import pytest

from tests.sandbox import faults
from tests.support import IAM, S3_READ, TRUST, allow, create_role, operations, trusting


@pytest.fixture
def fleet(run):
    return functools.partial(run, "iam_roles")


def roles(count, **options):
    defaults = {"assume_role_policy_document": TRUST, "managed_policies": [S3_READ], "tags": {"a": "b"}}
    return [{"name": f"r{number}", **defaults, **options} for number in range(count)]


def test_five_hundred_converged_roles_take_a_handful_of_calls(sandbox, aws, run, fleet):
    for number in range(500):
        create_role(aws, f"r{number}")
    assert not fleet(roles=roles(500, managed_policies=[], tags={}))["changed"]
    assert operations(sandbox.calls) == ["ListRoles"] + ["GetAccountAuthorizationDetails"] * 5

    fleet(roles=roles(2, managed_policies=[], tags={}))
    assert "iam:GetAccountAuthorizationDetails" not in sandbox.calls
    assert not run("iam_role", name="r499")["changed"]


def test_bulk_and_single_reads_give_one_result(sandbox, fleet):
    listed = roles(3, description="x", inline_policies={"a": allow("s3:*")}, create_instance_profile=True)
    fleet(roles=listed)
    in_bulk = fleet(roles=listed)
    assert len(sandbox.calls) == 2
    sandbox.on("iam:GetAccountAuthorizationDetails", faults.deny)
    one_by_one = fleet(roles=listed)
    assert one_by_one["roles"] == in_bulk["roles"]
    assert "iam:GetAccountAuthorizationDetails" not in one_by_one["required_permissions"]


def test_the_plan_is_the_run_and_unlisted_roles_are_left_alone(sandbox, aws, fleet):
    create_role(aws, "bystander")
    fleet(roles=roles(3))
    listed = [*roles(4)[2:], {"name": "r0", "state": "absent"}, {"name": "r1", "tags": {}}]
    preview = fleet(roles=listed, check=True, diff=True)
    assert [diff["before_header"] for diff in preview["diff"][1:] if "," not in diff["before_header"]] == [
        "role r3",
        "role r0",
        "role r1",
    ]
    sandbox.allowed = preview["required_permissions"]
    result = fleet(roles=listed, concurrency=1)
    assert sandbox.writes == [step["action"] for step in preview["plan"]]
    assert (result["warnings"], "bystander" in str([r.params for r in sandbox.requests])) == ([], False)


def test_a_policy_name_is_looked_up_once_for_all(sandbox, fleet):
    fleet(roles=roles(5, managed_policies=["AmazonSNSRole"]))
    assert len([params for params in sandbox.sent("iam:ListPolicies") if "Marker" not in params]) == 1


@pytest.mark.parametrize(("entry", "message"), [({"name": "a b"}, "roles[2] (a b)"), ({"name": "R0"}, "r0 2 times")])
def test_one_bad_entry_stops_all_before_any_call(sandbox, fleet, entry, message):
    assert message in fleet(roles=[*roles(2), entry], fails=True)["msg"]
    assert sandbox.calls == []


def test_one_failure_hides_no_other_result(fleet):
    listed = roles(3)
    listed[1]["managed_policies"] = [f"{S3_READ}x"]
    result = fleet(roles=listed, fails=True)
    assert [(role["changed"], role["failed"]) for role in result["roles"]] == [
        (True, False),
        (True, True),
        (True, False),
    ]
    assert result["msg"].startswith("1 of 3 roles failed")


@pytest.mark.parametrize("concurrency", [1, 4])
def test_roles_may_all_trust_each_other(sandbox, fleet, concurrency):
    sandbox.realism.propagation_delay = 5
    listed = roles(6, assume_role_policy_document=trusting(*(f"{IAM}role/r{n}" for n in range(6))))
    fleet(roles=listed, concurrency=concurrency)
    assert not fleet(roles=listed)["changed"]


def test_spokes_do_not_hold_up_the_hub_that_they_wait_for(fleet):
    spokes = roles(5, assume_role_policy_document=trusting(f"{IAM}role/hub"))
    hub = {"name": "hub", "assume_role_policy_document": trusting(*(f"{IAM}role/r{n}" for n in range(5)))}
    assert [fleet(roles=[hub, *spokes])["changed"] for _run in range(2)] == [True, False]


def test_a_chain_of_trust_needs_no_second_write(sandbox, fleet):
    listed = roles(4)
    for number in range(3):
        listed[number]["assume_role_policy_document"] = trusting(f"{IAM}role/r{number + 1}")
    preview = fleet(roles=listed, concurrency=1, check=True)
    fleet(roles=listed, concurrency=1)
    assert [params["RoleName"] for params in sandbox.sent("iam:CreateRole")] == ["r3", "r2", "r1", "r0"]
    assert [(step["action"], step["target"]) for step in preview["plan"]] == [
        (request.action, f"role/{request.params['RoleName']}") for request in sandbox.requests if request.is_write
    ]
    assert "iam:UpdateAssumeRolePolicy" not in sandbox.writes


def test_writers_are_bounded_and_outlast_steady_throttling(sandbox, fleet):
    lock, active, peaks, attempts = threading.Lock(), set(), [], Counter()

    def busy_iam(request, proceed):
        with lock:
            active.add(request)
            peaks.append(len(active))
            attempts[request.params["RoleName"]] += 1
            throttled = attempts[request.params["RoleName"]] <= 2
        time.sleep(0.005)
        response = faults.throttle(request, proceed) if throttled else proceed()
        active.remove(request)
        return response

    sandbox.on("iam:CreateRole", busy_iam)
    fleet(roles=roles(60), concurrency=3)
    assert 1 < max(peaks) <= 3


def test_settle_time_is_spent_once(clock, fleet):
    fleet(roles=roles(5, settle_time=20))
    assert clock.sleeps == [20]
