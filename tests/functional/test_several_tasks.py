"""A check of several tasks plans what their real run writes, and its approved plan applies."""

import random

import pytest

from tests.functional.reviews import Task, fleet, managed, role, stack
from tests.functional.subjects import SUBJECTS
from tests.support import (
    ACCOUNT,
    IAM,
    POWER_USER,
    S3_READ,
    allow,
    create_instance,
    create_key,
    create_profile,
    granting,
    queue,
    seeds,
    template,
    trusting,
)

SEEDS = seeds(12)


def calls(result):
    return [(step["action"], step["target"]) for step in result["plan"]]


@pytest.fixture
def agree(tasks, notes):
    """Check the tasks, apply them under that plan, and assert that both runs say the same. Return the real results."""

    def agree(*listed):
        checked = tasks(listed, check=True, reported=True)
        records = list(notes["records"])
        real = tasks(listed, approved=[record for record in records if "calls" in record])
        for number, (predicted, result) in enumerate(zip(checked, real, strict=False)):
            where = f"task {number} of {listed}"
            # A check only warns of what an earlier task, or another tool, may yet make.
            if result.get("failed") and any("A real run would stop here" in line for line in predicted["warnings"]):
                return real
            assert result.get("msg") == predicted.get("msg"), where
            if predicted.get("undetermined"):
                assert set(calls(result)) <= set(calls(predicted)), where
            else:
                assert calls(result) == calls(predicted), where
        return real

    return agree


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", SUBJECTS)
def test_any_sequence_of_a_resources_stages(aws, run, agree, kind, seed):
    subject, dice = SUBJECTS[kind], random.Random(f"{kind} {seed}")
    for profile in "ab":
        create_profile(aws, profile)
    names = subject.arrange(aws, "subject")
    stages = [Task(subject.module, {**names, **options}) for options in subject.stages.values()]
    if dice.random() < 0.5:
        run(stages[0].module, **stages[0].options)
    agree(*dice.choices(stages, k=dice.randint(2, 4)))


LINKED_TASKS = [
    *(managed(policy=allow(f"s3:{letter}")) for letter in "ABC"),
    managed(policy=allow("s3:A"), only_version=True),
    managed(state="absent"),
    *(role(name, managed_policies=["shared"]) for name in ("web", "api")),
    *(role(name, instance_profiles=["host"]) for name in ("web", "api")),
    role(managed_policies=[], instance_profiles=[], boundary=""),
    role(boundary="shared"),
    role(state="absent"),
    role(state="absent", instance_profiles=["host"], delete_instance_profile=True),
    fleet(role("api", instance_profiles=["host"]), role(instance_profiles=[])),
]


@pytest.mark.parametrize("seed", seeds(60))
def test_any_sequence_on_roles_with_a_policy_and_a_profile_between_them(tasks, agree, seed):
    dice = random.Random(seed)
    tasks([LINKED_TASKS[0], *dice.choices(LINKED_TASKS, k=dice.randint(0, 3))])
    agree(*dice.choices(LINKED_TASKS, k=dice.randint(2, 4)))


def succeeded(results):
    return [result.get("msg") for result in results] == [None] * len(results)


def test_a_stack_is_deleted_and_made_again(tasks, agree):
    present = stack(template_body=template(Queue=queue()))
    tasks([present])
    deleted, created = agree(stack(state="absent"), present)
    assert calls(deleted) == [("cloudformation:DeleteStack", "app")]
    assert calls(created) == [("cloudformation:CreateStack", "app")]


def test_a_stack_that_an_earlier_task_would_make_is_converged_changed_and_deleted(agree):
    def with_timeout(seconds):
        body = template({"P": {"Type": "Number"}}, Queue=queue(VisibilityTimeout={"Ref": "P"}))
        return stack(template_body=body, template_parameters={"P": seconds})

    results = agree(with_timeout(1), with_timeout(1), with_timeout(2), with_timeout(2), stack(state="absent"))
    assert [result["changed"] for result in results] == [True, False, True, False, True]


def test_a_nested_stack_that_an_earlier_task_would_make_is_compared_too(tasks, upload):
    def parent(key, seconds):
        child = template({"P": {"Type": "Number"}}, Queue=queue(VisibilityTimeout={"Ref": "P"}, DelaySeconds=seconds))
        properties = {"TemplateURL": upload(key, child), "Parameters": {"P": 5}}
        return stack(template_body=template(Child={"Type": "AWS::CloudFormation::Stack", "Properties": properties}))

    results = tasks([parent("a", 1), parent("a", 1), parent("b", 2)], check=True)
    assert [result["changed"] for result in results] == [True, False, True]


def test_a_policy_is_made_and_then_tagged(agree):
    results = agree(managed(policy=allow("s3:A")), managed(tags={"a": "b"}))
    assert calls(results[1]) == [("iam:TagPolicy", "policy/shared")]


def test_a_policy_is_deleted_and_made_with_a_new_description(tasks, agree):
    tasks([managed(policy=allow("s3:A"), description="old"), role(managed_policies=["shared"])])
    results = agree(
        managed(state="absent"), managed(policy=allow("s3:A"), description="new"), role(managed_policies=["shared"])
    )
    assert calls(results[2]) == [("iam:AttachRolePolicy", "role/web")]


def test_a_policy_outgrows_its_five_versions(agree):
    results = agree(*(managed(policy=allow(f"s3:A{number}")) for number in range(8)))
    assert succeeded(results)
    assert [action for action, _target in calls(results[7])] == ["iam:DeletePolicyVersion", "iam:CreatePolicyVersion"]


def holders(aws, profile):
    found = aws("iam").get_instance_profile(InstanceProfileName=profile)["InstanceProfile"]
    return [one["RoleName"] for one in found["Roles"]]


@pytest.mark.parametrize("lag", [0, 4])
@pytest.mark.parametrize("giver", [role(instance_profiles=[]), role(state="absent")], ids=["purged", "deleted"])
@pytest.mark.parametrize("in_one_task", [False, True])
def test_an_instance_profile_moves(sandbox, aws, clock, tasks, agree, giver, in_one_task, lag):
    tasks([role(instance_profiles=["host"])])
    clock.sleep(lag)
    sandbox.realism.replica_lag = lag
    taker = role("api", instance_profiles=["host"])
    assert succeeded(agree(fleet(taker, giver)) if in_one_task else agree(giver, taker))
    clock.sleep(lag)
    assert holders(aws, "host") == ["api"]


def test_a_swap_of_profiles_in_one_task_is_refused_before_any_write(sandbox, tasks):
    tasks([role(instance_profiles=["a"]), role("api", instance_profiles=["b"])])
    [result] = tasks([fleet(role(instance_profiles=["b"]), role("api", instance_profiles=["a"]))])
    assert "Roles api and web are to swap instance profiles" in result["msg"]
    assert sandbox.writes == []


def test_a_profile_is_not_taken_from_a_role_that_keeps_it(tasks):
    tasks([role(instance_profiles=["host"])])
    [result] = tasks([fleet(role("api", instance_profiles=["host"]), role(description="x"))])
    assert "holds role web, and is not taken over" in result["msg"]


def test_an_instance_is_judged_by_the_role_that_earlier_tasks_would_give_its_profile(aws, tasks):
    instance = create_instance(aws)[0]["InstanceId"]
    attach = Task("ec2_instance_access", {"instance_id": instance, "instance_profile": "host"})
    listed = [managed(policy=allow("s3:Secret")), role(instance_profiles=["host"], managed_policies=["shared"]), attach]
    [gain] = tasks(listed, check=True, reported=True)[2]["access"]["gained"]
    assert gain["actions"] == ["s3:Secret"]


def test_a_prediction_holds_for_its_own_account_and_region_only(tasks):
    present = stack(template_body=template(Queue=queue()))
    other_region = stack(**present.options, region="eu-west-1")
    other_account = role(access_key="222222222222", secret_key="dummy")
    results = tasks([present, other_region, role(), other_account], check=True)
    assert [result["changed"] for result in results] == [True] * 4


def on_disk(journal):
    return "".join(file.read_text() for file in journal.iterdir())


@pytest.mark.parametrize("check", [True, False])
def test_no_secret_of_a_stack_reaches_the_journal(tasks, journal, check):
    parameters = {
        "Given": {"Type": "String", "NoEcho": True},
        "Preset": {"Type": "String", "NoEcho": True, "Default": "preset-secret"},
    }
    outputs = {"Leak": {"Value": {"Ref": "Given"}}, "Copy": {"Value": "given-secret"}}
    body = template(parameters, outputs, Queue=queue(QueueName={"Ref": "Preset"}))
    listed = [stack(template_body=body, template_parameters={"Given": "given-secret"}), stack(tags={"a": "b"})]
    assert succeeded(tasks(listed, check=check))
    assert '"stack", "app"' in on_disk(journal)
    assert "-secret" not in on_disk(journal)


@pytest.mark.parametrize("check", [True, False])
def test_a_task_with_no_log_leaves_no_value_in_the_journal(tasks, journal, check):
    assert succeeded(tasks([role(description="confidential")], check=check, no_log=True))
    assert "confidential" not in on_disk(journal)


@pytest.mark.parametrize("option", ["managed_policies", "boundary"])
def test_a_misspelt_aws_policy_fails_the_check(tasks, option):
    typo = f"{S3_READ}x"
    [result] = tasks([role(**{option: typo if option == "boundary" else [POWER_USER, typo]})], check=True)
    assert result["msg"].startswith(f"AWS has no policy {typo}.")


def naming(aws, arn):
    create_key(aws, "alias/data")
    key_policy = granting("kms:*", ACCOUNT, arn, Resource="*")
    return {
        "trust": role(assume_role_policy_document=trusting(arn)),
        "key": Task("kms_key_policy", {"key_id": "alias/data", "policy": key_policy}),
        "service role": stack(template_body=template(Queue=queue()), role_arn=arn),
    }


@pytest.mark.parametrize("use", ["trust", "key", "service role"])
def test_a_check_warns_of_a_role_that_nothing_makes(aws, tasks, use):
    task = naming(aws, f"{IAM}role/deploy")[use]

    def warns(*listed):
        result = tasks(listed, check=True)[-1]
        assert "iam:GetRole" not in result["required_permissions"] or use == "trust"
        return any(f"names {IAM}role/deploy, which does not exist" in line for line in result["warnings"])

    assert warns(task)
    assert not warns(role("deploy"), task)
    tasks([role("deploy")])
    assert not warns(task)
    assert warns(role("deploy", state="absent"), task)


def test_no_warning_for_another_accounts_role_or_one_of_the_same_task(tasks):
    trust = trusting("arn:aws:iam::222222222222:role/theirs", f"{IAM}role/api", f"{IAM}user/nobody")
    [result] = tasks([fleet(role(assume_role_policy_document=trust), role("api"))], check=True)
    [warning] = [line for line in result["warnings"] if "does not exist" in line]
    assert "user/nobody" in warning


def test_a_check_warns_of_an_instance_profile_that_nothing_makes(aws, tasks):
    instance = create_instance(aws)[0]["InstanceId"]
    attach = Task("ec2_instance_access", {"instance_id": instance, "instance_profile": "host"})
    [warning] = tasks([attach], check=True)[0]["warnings"]
    assert "names instance profile host, which does not exist" in warning
    assert tasks([role(instance_profiles=["host"]), attach], check=True)[1]["warnings"] == []
