"""What the modules say of access, and the guard."""

import functools
import json

import pytest

from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    IAM,
    POWER_USER,
    S3_READ,
    TRUST,
    allow,
    create_file_system,
    create_instance,
    create_key,
    create_profile,
    deny,
    github_trust,
    granting,
    operations,
    planned,
    policy,
    trusting,
)

S3_FULL = "arn:aws:iam::aws:policy/AmazonS3FullAccess"
ASSETS = "arn:aws:s3:::assets"
STRICT = {"no_new_access": True}


@pytest.fixture
def role(run):
    return functools.partial(run, "iam_role", name="web", assume_role_policy_document=TRUST)


def said(result):
    return result["diff"][0]["prepared"].strip().splitlines()


def test_a_role_is_judged_whole_with_what_the_task_leaves_alone(role):
    role(managed_policies=[S3_FULL], inline_policies={"app": deny(["s3:PutBucketPolicy", "s3:DeleteBucket"], ASSETS)})
    result = role(inline_policies={"app": deny("s3:DeleteBucket", ASSETS)}, check=True, diff=True)
    assert said(result) == [
        f"role web gains   s3:PutBucketPolicy on {ASSETS}   (a Deny in inline policy app no longer covers it)"
    ]
    assert result["access"]["verdict"] == "wider"
    assert result["access"]["gained"][0]["example"]["action"] == "s3:PutBucketPolicy"
    assert result["diff"][1]["after_header"] == "role web, inline policy app"


@pytest.mark.parametrize(
    ("before", "change", "verdict"),
    [
        ({"managed_policies": [S3_READ]}, {"managed_policies": [S3_FULL]}, "wider"),
        ({"managed_policies": [S3_FULL], "boundary": S3_READ}, {"boundary": ""}, "wider"),
        ({"inline_policies": {"a": allow("*")}}, {"boundary": POWER_USER}, "narrower"),
        ({"inline_policies": {"a": allow("*")}}, {"managed_policies": [S3_FULL]}, "same"),
        ({"inline_policies": {"a": deny("*")}}, {"managed_policies": [S3_FULL]}, "same"),
        ({"inline_policies": {"a": allow("s3:*")}}, {"state": "absent"}, "narrower"),
        ({}, {"assume_role_policy_document": trusting(ACCOUNT)}, "mixed"),
        ({}, {"tags": {"a": "b"}}, "same"),
    ],
)
def test_verdicts_and_the_strict_guard_agree(sandbox, role, before, change, verdict):
    role(**before)
    assert role(**change, check=True, diff=True)["access"]["verdict"] == verdict
    refused = verdict in ("wider", "mixed")
    for check in (True, False):
        result = role(**change, guard=STRICT, check=check, fails=refused)
        assert result["plan"]
        assert result["changed"] != refused
    assert bool(sandbox.writes) != refused


def test_a_plain_run_reads_nothing_for_access_and_a_diff_only_when_access_may_change(sandbox, role):
    role(managed_policies=[S3_READ])
    for options in ({"managed_policies": [S3_FULL]}, {"description": "b", "diff": True, "guard": STRICT}):
        result = role(**options, check=True)
        # A check looks up each AWS policy that it would attach, but reads no document.
        lookups = ["GetPolicy"] if "managed_policies" in options else ["GetCallerIdentity"]
        assert operations(sandbox.calls) == ["GetRole", "ListAttachedRolePolicies", *lookups]
        assert ("access" in result) == ("diff" in options)


def test_a_denied_read_is_unknown_and_stops_only_a_guarded_task(sandbox, role):
    role(managed_policies=[S3_FULL])
    sandbox.on("iam:GetPolicy", faults.deny)
    assert "cannot be judged" in role(managed_policies=[S3_READ], guard=STRICT, fails=True)["msg"]
    assert role(managed_policies=[S3_READ], diff=True)["access"]["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("guard", "passing", "refused", "example"),
    [
        (
            {"never": ["iam:Pass*"]},
            {"managed_policies": [S3_FULL]},
            {"inline_policies": {"a": allow("iam:*")}},
            "iam:Pass",
        ),
        (
            {"within": allow("s3:*")},
            {"inline_policies": {"a": allow("s3:Get*")}},
            {"managed_policies": [POWER_USER]},
            "For example",
        ),
        (
            {"trusted_accounts": ["222222222222"]},
            {"assume_role_policy_document": trusting(ACCOUNT, "222222222222")},
            {"assume_role_policy_document": trusting("333333333333")},
            "333333333333",
        ),
    ],
)
def test_each_key_of_the_guard(sandbox, role, guard, passing, refused, example):
    assert role(**passing, guard=guard)["changed"]
    assert example in role(**refused, guard=guard, fails=True)["msg"]
    assert sandbox.writes == []


def test_a_second_plan_passes_the_gate_too(sandbox, aws, role):
    def somebody_else_is_first(request, proceed):
        aws("iam").create_role(RoleName="web", AssumeRolePolicyDocument=json.dumps(TRUST))
        aws("iam").attach_role_policy(RoleName="web", PolicyArn=S3_FULL)
        aws("iam").put_role_policy(RoleName="web", PolicyName="stop", PolicyDocument=json.dumps(deny("*")))
        return proceed()

    sandbox.on("iam:CreateRole", somebody_else_is_first, times=1)
    assert "guard.never" in role(inline_policies={}, guard={"never": ["s3:*"]}, fails=True)["msg"]
    assert "iam:DeleteRolePolicy" not in sandbox.writes


def test_in_a_fleet_one_edit_is_said_once_and_one_refusal_stops_all(sandbox, run):
    def fleet(*documents, **options):
        roles = [
            {
                "name": f"r{n}",
                "assume_role_policy_document": TRUST,
                "managed_policies": [S3_READ],
                "inline_policies": {"a": d},
            }
            for n, d in enumerate(documents)
        ]
        return run("iam_roles", roles=roles, **options)

    fleet(*[allow("sqs:SendMessage")] * 20)
    preview = fleet(*[allow(["sqs:SendMessage", "sqs:PurgeQueue"])] * 20, check=True, diff=True)
    assert len(preview["diff"]) == 2
    assert "r19" in said(preview)[0]
    assert said(preview)[1:] == ["  gains   sqs:PurgeQueue on *   (in inline policy a)"]
    assert sandbox.calls.count("iam:GetPolicyVersion") == 1
    refused = fleet(*[allow("sqs:GetQueueUrl")] * 19, allow("iam:*"), guard={"never": ["iam:*"]}, fails=True)
    assert "role r19" in refused["msg"]
    assert not refused["changed"]
    assert sandbox.writes == []


def test_a_role_is_judged_with_a_policy_that_the_same_task_or_an_earlier_one_makes(run, role):
    own = {"name": "own", "path": "/team/", "policy": allow("iam:PassRole")}
    guard = {"never": ["iam:CreateUser"]}
    web = {"name": "web", "assume_role_policy_document": TRUST, "managed_policies": ["own"]}
    together = run("iam_roles", policies=[own], roles=[web], guard=guard, check=True, diff=True)
    run("iam_managed_policy", **own, check=True)
    apart = role(**web, guard=guard, check=True, diff=True, same_run=True)
    for result in (together, apart):
        assert ("role web", ["iam:PassRole"]) in [(e["subject"], e["actions"]) for e in result["access"]["gained"]]
    assert apart["iam_role"]["attached_policies"][0]["policy_arn"] == f"{IAM}policy/team/own"
    assert apart["warnings"] == []


def test_lifting_a_deny_that_stands_alone_is_a_gain(aws, run):
    managed = functools.partial(run, "iam_managed_policy", name="fence")
    managed(policy=deny(["iam:CreateUser", "iam:PassRole"]), guard=STRICT)
    for change in ({"policy": deny("iam:CreateUser")}, {"state": "absent"}):
        assert "iam:PassRole" in managed(**change, guard=STRICT, fails=True)["msg"]


def test_resource_policies_are_guarded(aws, run):
    key = functools.partial(run, "kms_key_policy", key_id=create_key(aws)["KeyId"], guard={"trusted_accounts": []})
    own = granting("kms:*", ACCOUNT, Resource="*")
    key(policy=own)
    outsider = granting("kms:Decrypt", "222222222222", Resource="*")
    assert "222222222222" in key(policy=policy(*own["Statement"], *outsider["Statement"]), fails=True)["msg"]

    file_system = functools.partial(run, "efs_file_system_policy", file_system_id=create_file_system(aws))
    file_system(policy=granting("elasticfilesystem:ClientMount", ACCOUNT))
    assert "ClientRootAccess" in file_system(state="absent", guard=STRICT, fails=True)["msg"]


def test_an_instance_is_judged_by_the_roles_of_its_profiles(aws, run, role):
    role(name="reader", inline_policies={"a": allow("s3:Get*")}, create_instance_profile=True)
    role(name="writer", inline_policies={"a": allow("s3:*")}, create_instance_profile=True)
    instance = functools.partial(run, "ec2_instance_access", instance_id=create_instance(aws)[0]["InstanceId"])
    instance(instance_profile="writer")
    assert instance(instance_profile="reader", guard=STRICT)["access"]["verdict"] == "narrower"
    instance(instance_profile="writer", guard=STRICT, fails="gains s3:* on *")


def test_what_iam_would_refuse_fails_in_check_mode_unless_it_is_stored(sandbox, role):
    wrong = policy(
        {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*", "Condition": {"StringEqual": {"a:b": "c"}}}
    )
    assert "StringEqual" in role(inline_policies={"a": wrong}, check=True, fails=True)["msg"]
    role(inline_policies={"a": json.dumps(wrong).replace("StringEqual", "StringEquals")})
    sandbox.on("iam:GetRolePolicy", faults.edit("StringEquals", "StringEqual"))
    assert role(inline_policies={"a": wrong}, tags={"a": "b"})["changed"]


def test_a_doubtful_document_is_warned_of_only_when_it_is_written(role):
    options = {
        "inline_policies": {"a": allow("s3:GetObjekt")},
        "assume_role_policy_document": github_trust("repo:*", "StringLike"),
    }
    warnings = role(**options)["warnings"]
    assert len(warnings) == 2
    assert "s3:GetObject" in warnings[1]
    assert role(**options)["warnings"] == []


def test_an_instance_is_never_judged_by_a_stale_or_an_unmade_role(sandbox, aws, clock, run, role):
    instance = {"instance_id": create_instance(aws)[0]["InstanceId"], "instance_profile": "web"}
    guarded = functools.partial(run, "ec2_instance_access", **instance, guard={"never": ["s3:Put*"]}, same_run=True)
    role(create_instance_profile=True, managed_policies=[S3_READ], check=True)
    assert guarded(check=True)["access"]["verdict"] == "wider"
    role(create_instance_profile=True)
    clock.time += 1000
    sandbox.realism.replica_lag = 4
    role(managed_policies=[S3_FULL], wait=False)
    assert "s3:Put" in guarded(fails=True)["msg"]


def test_a_role_that_joins_a_profile_gives_its_access_to_whatever_holds_that(aws, role):
    role(managed_policies=[S3_FULL])
    create_profile(aws, "hosts")
    assert "instance profile hosts gains" in role(instance_profiles=["hosts"], guard=STRICT, fails=True)["msg"]


def test_a_failure_between_two_writes_leaves_nothing_that_the_guard_refuses(role):
    role(boundary=S3_READ, inline_policies={"a": allow("*")})
    swap = {"boundary": POWER_USER, "inline_policies": {"a": allow("s3:GetObject")}}
    assert operations(planned(role(**swap, guard={"never": ["ec2:*"]}))) == [
        "PutRolePolicy",
        "PutRolePermissionsBoundary",
    ]
    reined_in = role(name="new", managed_policies=[S3_FULL], inline_policies={"d": deny("s3:Delete*")})
    assert operations(planned(reined_in)) == ["CreateRole", "PutRolePolicy", "AttachRolePolicy"]


def test_a_task_that_fails_before_it_has_a_plan_has_no_verdict(sandbox, role):
    sandbox.on("iam:GetRole", faults.deny)
    access = role(diff=True, fails="(AccessDenied)")["access"]
    assert access["verdict"] == "unknown"
    assert access["reason"] == "role web could not be planned"
