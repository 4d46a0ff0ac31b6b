"""No task trusts a read from before the run's writes, and none waits for a write that has arrived."""

import functools
import json
import random

import pytest

from tests.functional.subjects import SUBJECTS
from tests.sandbox import faults
from tests.support import BROKEN_RESOURCE, S3_READ, TRUST, allow, create_profile, planned, queue, seeds, template

WAITING = "waiting for reads"


@pytest.fixture
def role(run):
    return functools.partial(run, "iam_role", name="web", same_run=True)


def inline_action(aws):
    return aws("iam").get_role_policy(RoleName="web", PolicyName="app")["PolicyDocument"]["Statement"][0]["Action"]


@pytest.mark.parametrize("second_task", [{}, {"wait": False}, {"wait_timeout": 0}])
def test_a_read_back_from_two_writes_ago_is_not_taken_for_the_outcome(sandbox, aws, clock, role, second_task):
    role(assume_role_policy_document=TRUST, inline_policies={"app": allow("s3:A")})
    clock.time += 1000
    role(inline_policies={"app": allow("s3:B")}, same_run=False)
    sandbox.on("iam:GetRolePolicy", faults.stale(500), skip=1, times=2)
    widened = role(inline_policies={"app": allow("s3:*")}, **second_task)
    assert widened["iam_role"]["inline_policies"] == {"app": allow("s3:*")}

    sandbox.on("iam:GetRolePolicy", faults.stale(500), times=1)
    assert planned(role(inline_policies={"app": allow("s3:A")})) == ["iam:PutRolePolicy"]
    assert inline_action(aws) == "s3:A"


@pytest.mark.parametrize("same_run", [True, False])
def test_a_read_back_from_before_the_role_existed_is_not_its_result(sandbox, clock, role, same_run):
    clock.time += 1000
    role(assume_role_policy_document=TRUST)
    sandbox.on("iam:GetRole", faults.stale(500), skip=1, times=1)
    result = role(max_session_duration=7200, same_run=same_run)
    assert result["iam_role"]["max_session_duration"] == 7200
    assert result["warnings"] == []


def test_a_setting_that_the_task_omits_is_not_written_back(sandbox, aws, clock, role):
    role(assume_role_policy_document=TRUST)
    clock.time += 1000
    aws("iam").update_role(RoleName="web", MaxSessionDuration=7200)
    sandbox.on("iam:GetRole", faults.stale(500), times=1)
    role(description="new", same_run=False)
    assert "MaxSessionDuration" not in sandbox.sent("iam:UpdateRole")[0]
    assert aws("iam").get_role(RoleName="web")["Role"]["MaxSessionDuration"] == 7200


def test_a_deleted_roles_policy_is_not_taken_for_that_of_its_successor(sandbox, aws, clock, role):
    role(assume_role_policy_document=TRUST, inline_policies={"app": allow("s3:A")})
    clock.time += 1000
    sandbox.on("iam:GetRolePolicy", faults.deny, times=1)
    role(state="absent", same_run=False)
    sandbox.heal()
    role(assume_role_policy_document=TRUST)
    sandbox.on("iam:ListRolePolicies", faults.stale(500), times=1)
    sandbox.on("iam:GetRolePolicy", faults.stale(500), times=1)
    assert role(inline_policies={"app": allow("s3:A")})["changed"]
    assert inline_action(aws) == "s3:A"


def test_a_role_that_is_made_again_is_not_waited_for_after_a_lost_reply(sandbox, clock, progress, role):
    role(assume_role_policy_document=TRUST)
    role(state="absent")
    sandbox.on("iam:CreateRole", faults.lose_reply, times=1)
    assert role(assume_role_policy_document=TRUST, managed_policies=[S3_READ])["changed"]
    assert not role(managed_policies=[S3_READ])["changed"]
    assert WAITING not in str(progress)
    assert clock.elapsed < 5


@pytest.mark.parametrize("protected", [True, None])
def test_a_protected_stack_that_is_made_again_is_not_waited_for(progress, stack, protected):
    stack(template_body=template(), termination_protection=True)
    stack(state="absent", termination_protection=False, same_run=True)
    for changed in (True, False):
        assert stack(template_body=template(), termination_protection=protected, same_run=True)["changed"] == changed
    assert WAITING not in str(progress)


def test_a_stack_that_deleted_itself_is_not_waited_for(progress, stack):
    stack(
        template_body=template(Child=BROKEN_RESOURCE),
        on_create_failure="DELETE",
        fails="Failed to fetch nested-stack template",
    )
    assert stack(template_body=template(), same_run=True)["changed"]
    assert WAITING not in str(progress)


def test_a_delete_that_was_called_off_is_not_waited_for(progress, stack):
    producer = template(outputs={"Name": {"Value": "x", "Export": {"Name": "shared"}}})
    stack(template_body=producer, termination_protection=True)
    stack(stack_name="user", template_body=template(Queue=queue(QueueName={"Fn::ImportValue": "shared"})))
    assert "in use" in stack(state="absent", termination_protection=False, fails=True)["msg"]
    assert not stack(template_body=producer, termination_protection=True, same_run=True)["changed"]
    assert WAITING not in str(progress)


EXTRA_STAGES = {
    "policy": [
        {"policy": allow("s3:C"), "make_default": False},
        {"policy": allow("s3:A"), "make_default": False},
        {"policy": allow("s3:C"), "only_version": True},
    ],
    "role": [{"state": "absent"}, {"assume_role_policy_document": TRUST, "instance_profiles": []}],
    "provider": [{"thumbprints": ["2" * 40]}],
}


def random_tasks(kind, rng, count):
    """Pick from a subject's stages, so that what a stage only edits exists."""
    stages = [*SUBJECTS[kind].stages.values(), *EXTRA_STAGES.get(kind, ())]
    exists = False
    for _task in range(count):
        stage = rng.choice(stages) if exists else stages[0]
        exists = stage.get("state") != "absent"
        yield stage


@pytest.mark.parametrize("kind", SUBJECTS)
def test_without_lag_no_sequence_of_tasks_waits(aws, clock, progress, run, kind):
    subject = SUBJECTS[kind]
    create_profile(aws, "a")
    create_profile(aws, "b")
    for seed in seeds(6):
        identity = subject.arrange(aws, f"n{seed}")
        for options in random_tasks(kind, random.Random(seed), 10):
            run(subject.module, **identity, **options, same_run=True)
            assert WAITING not in str(progress), (seed, options)
    assert kind == "stack" or clock.sleeps == []


@pytest.mark.parametrize("kind", ["role", "user", "group", "policy", "provider"])
def test_whichever_replica_answers_a_sequence_of_tasks_ends_as_it_does_without_lag(sandbox, aws, clock, run, kind):
    subject = SUBJECTS[kind]
    for seed in seeds(12):
        rng = random.Random(seed)
        tasks = list(random_tasks(kind, rng, 5))

        def any_replica(request, proceed, rng=rng):
            return faults.stale(rng.choice([0, 0, 0, 0, 1, 3, 8]))(request, proceed)

        outcomes = []
        for name in (f"fresh{seed}", f"stale{seed}"):
            identity = subject.arrange(aws, name)
            changes = []
            for options in tasks:
                changes.append(run(subject.module, **identity, **options, same_run=True)["changed"])
                clock.time += 1
            sandbox.heal()
            outcomes.append((changes, json.dumps(subject.observe(aws, run, **identity))))
            if name.startswith("fresh"):
                sandbox.on("iam:[GL]*", any_replica)
        assert outcomes[0] == outcomes[1], (seed, tasks)
