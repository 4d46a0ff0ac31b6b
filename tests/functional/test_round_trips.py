"""Reads that do not depend on each other travel together, and only what was written is read back."""

import functools
import threading
import time

import pytest

from tests.functional.many_stacks import entry
from tests.sandbox import faults
from tests.support import POWER_USER, S3_READ, SQS_READ, TRUST, allow, operations, template

ROLE = {
    "name": "web",
    "assume_role_policy_document": TRUST,
    "managed_policies": [S3_READ, SQS_READ, POWER_USER],
    "inline_policies": {name: allow("s3:GetObject") for name in "abcd"},
    "create_instance_profile": True,
    "tags": {"team": "data"},
}


def in_waves(sandbox, *sizes):
    """Answer no call until all of its wave have arrived. A client that sends them one by one gets an error."""
    seats = iter([barrier for size in sizes for barrier in [threading.Barrier(size, timeout=10)] * size])

    def effect(request, proceed):
        try:
            next(seats).wait()
        except (threading.BrokenBarrierError, StopIteration):
            return request.error("NotInItsWave", request.action)
        return proceed()

    sandbox.on("[ic]*", effect)


def most_at_a_time(sandbox):
    """Return a list that gains the number of calls under way, at each call."""
    running, counts = set(), []

    def effect(request, proceed):
        running.add(request)
        counts.append(len(running))
        time.sleep(0.005)
        running.remove(request)
        return proceed()

    sandbox.on("*", effect)
    return counts


@pytest.fixture
def role(run):
    run("iam_role", **ROLE)
    return lambda **changes: run("iam_role", **{**ROLE, **changes})


def test_a_converged_role_takes_eight_calls_in_two_round_trips(sandbox, role):
    in_waves(sandbox, 2, 6)
    assert not role()["changed"]
    assert len(sandbox.calls) == 8


def test_changing_a_tag_takes_four_round_trips(sandbox, role):
    in_waves(sandbox, 2, 6, 1, 1)
    assert role(tags={"team": "web"})["iam_role"]["tags"] == {"team": "web"}


@pytest.mark.parametrize(
    ("changes", "read_back"),
    [
        ({"tags": {"team": "web"}}, ["GetRole"]),
        ({"description": "new", "max_session_duration": 7200}, ["GetRole"]),
        ({"managed_policies": [S3_READ]}, ["ListAttachedRolePolicies"]),
        ({"inline_policies": {**ROLE["inline_policies"], "a": allow("s3:*")}}, ["GetRolePolicy", "ListRolePolicies"]),
        ({"inline_policies": {"a": allow("s3:GetObject")}}, ["ListRolePolicies"]),
        ({"instance_profiles": ["web", "more"]}, ["GetInstanceProfile", "ListInstanceProfilesForRole"]),
    ],
)
def test_only_what_was_written_is_read_back(sandbox, role, changes, read_back):
    changed = role(**changes)
    last_write = max(index for index, request in enumerate(sandbox.requests) if request.is_write)
    assert sorted(operations(sandbox.calls[last_write + 1 :])) == read_back
    assert changed["iam_role"] == role(**changes)["iam_role"]


def test_a_role_that_does_not_exist_costs_no_call_for_its_parts(sandbox, run):
    run("iam_role", **ROLE, check=True)
    assert sorted(operations(call for call in sandbox.calls if "Role" in call)) == ["ListRolePolicies"]


def test_the_children_of_a_stack_are_read_together_within_the_tasks_limit(sandbox, run, upload):
    def child(number):
        return {
            "Type": "AWS::CloudFormation::Stack",
            "Properties": {"TemplateURL": upload(f"{number}.json", template())},
        }

    parent = entry("parent", template(**{f"Child{number}": child(number) for number in range(12)}))
    run("cloudformation_stack", **parent)
    counts = most_at_a_time(sandbox)
    for task, limit in (
        (functools.partial(run, "cloudformation_stack", **parent), 10),
        (
            functools.partial(
                run, "cloudformation_stacks", stacks=[parent, entry("none", state="absent")], concurrency=3
            ),
            3,
        ),
    ):
        counts.clear()
        assert not task()["changed"]
        assert 1 < max(counts) <= limit
        assert len([request for request in sandbox.requests if request.stack != "none"]) == 3 + 4 * 12


def test_many_stacks_get_through_a_rate_limit(sandbox, clock, run):
    sandbox.on("cloudformation:*", faults.rate_limit(10, clock.now))
    result = run("cloudformation_stacks", stacks=[entry(f"s{number}") for number in range(30)])
    assert {stack["stack_status"] for stack in result["stacks"]} == {"CREATE_COMPLETE"}
    assert len(sandbox.writes) > 30


def test_busy_stacks_share_one_listing_and_do_without_if_it_is_denied(sandbox, clock, run):
    # Each stack must be back from its look before the next round, as it is when time is real.
    clock.sleep = lambda seconds: time.sleep(0.1)
    sandbox.stack_seconds = {"*": 0.6}
    stacks = [entry(f"s{number}") for number in range(5)]
    assert "cloudformation:ListStacks" in run("cloudformation_stacks", stacks=stacks)["required_permissions"]
    assert "cloudformation:ListStacks" in sandbox.calls

    sandbox.on("cloudformation:ListStacks", faults.deny)
    assert run("cloudformation_stacks", stacks=stacks, state="absent")["changed"]
    assert sandbox.calls.count("cloudformation:ListStacks") == 1


def test_a_chain_of_stacks_is_read_in_two_round_trips(sandbox, run):
    stacks = [entry("a"), entry("b", depends_on=["a"]), entry("c", depends_on=["b"])]
    run("cloudformation_stacks", stacks=stacks)
    in_waves(sandbox, 3, 6)
    assert not run("cloudformation_stacks", stacks=stacks)["changed"]
    assert len(sandbox.calls) == 9
