"""A true result under several faults, and under IAM's delay."""

import functools
import json
import threading

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.journal.store import Journal

from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    IAM,
    S3_READ,
    SQS_READ,
    TRUST,
    allow,
    create_instance,
    create_key,
    create_profile,
    create_role,
    granting,
    operations,
    planned,
    trusting,
)


@pytest.fixture
def role(run):
    return functools.partial(run, "iam_role", name="web")


@pytest.fixture
def managed(run):
    return functools.partial(run, "iam_managed_policy", name="p")


@pytest.fixture
def lag(sandbox, clock):
    def lag(seconds):
        clock.time += 1000
        sandbox.realism.replica_lag = seconds

    return lag


def versions(aws):
    return [version["VersionId"] for version in aws("iam").list_policy_versions(PolicyArn=f"{IAM}policy/p")["Versions"]]


def test_a_create_that_took_effect_before_the_network_went_is_a_change(sandbox, role):
    def then_nothing(request, proceed):
        proceed()
        sandbox.on("*", lambda request, proceed: None)

    sandbox.on("iam:CreateRole", then_nothing, times=1)
    result = role(assume_role_policy_document=TRUST, fails="(ConnectionClosedError)")
    assert result["changed"]
    assert result["plan"][0]["applied"]


def test_doubt_outlasts_an_error_that_is_waited_out(sandbox, role):
    sandbox.on("iam:CreateRole", faults.lose_reply, times=1)
    sandbox.on(
        "iam:CreateRole", faults.error("MalformedPolicyDocument", "Invalid principal in policy"), skip=1, times=1
    )
    assert role(assume_role_policy_document=TRUST)["changed"]


@pytest.mark.parametrize(("first", "changed"), [(faults.lose_reply, True), (faults.fail, False)])
def test_reading_settles_a_doubt_that_ends_in_a_denial(sandbox, lag, role, first, changed):
    lag(10)
    sandbox.on("iam:CreateRole", first, times=1)
    sandbox.on("iam:CreateRole", faults.deny)
    assert role(assume_role_policy_document=TRUST, fails="(AccessDenied)")["changed"] == changed


def test_a_task_never_acts_on_a_read_from_before_an_earlier_tasks_write(sandbox, lag, role):
    role(assume_role_policy_document=TRUST, max_session_duration=7200)
    lag(4)
    role(managed_policies=[S3_READ], max_session_duration=3600, wait=False)
    result = role(managed_policies=[], description="new", same_run=True)
    assert operations(planned(result)) == ["UpdateRole", "DetachRolePolicy"]
    assert result["iam_role"]["max_session_duration"] == 3600


def test_one_stale_replica_among_fresh_ones_misleads_no_task(sandbox, clock, role):
    role(assume_role_policy_document=TRUST)
    clock.time += 1000
    role(managed_policies=[S3_READ])
    sandbox.on("iam:ListAttachedRolePolicies", sandbox.stale(4), times=2)
    assert planned(role(managed_policies=[], same_run=True)) == ["iam:DetachRolePolicy"]


def test_what_a_failed_task_wrote_is_waited_for_too(lag, role):
    lag(8)
    role(assume_role_policy_document=TRUST, managed_policies=[f"{S3_READ}x"], fails="AWS has no such policy")
    assert planned(role(state="absent", same_run=True)) == ["iam:DeleteRole"]


def test_the_modules_that_only_read_see_earlier_writes(lag, run, role, managed):
    for module, key in (("iam_role_info", "iam_roles"), ("iam_export", "roles")):
        lag(8)
        role(name=module, assume_role_policy_document=TRUST, wait=False)
        assert module in str(run(module, same_run=True)[key])


def test_a_write_elsewhere_or_by_somebody_else_keeps_nobody_waiting(sandbox, aws, clock, role):
    role(assume_role_policy_document=TRUST, tags={"a": "1"})
    assert role(assume_role_policy_document=TRUST, access_key="222222222222", secret_key="x", same_run=True)["changed"]
    aws("iam").tag_role(RoleName="web", Tags=[{"Key": "a", "Value": "2"}])
    aws("iam").attach_role_policy(RoleName="web", PolicyArn=SQS_READ)
    assert role(tags={"a": "1"}, same_run=True)["changed"]
    assert clock.sleeps == []


def test_remembering_costs_no_call(sandbox, journal, role):
    role(assume_role_policy_document=TRUST)
    assert "sts:GetCallerIdentity" not in sandbox.calls
    role(assume_role_policy_document=TRUST, same_run=True)
    assert operations(sandbox.calls) == ["GetRole", "ListAttachedRolePolicies"]
    assert len(Journal(journal).overwrites("role", "web")) == 1


def test_twelve_hosts_make_one_edit_to_a_full_policy(sandbox, aws, managed):
    for action in "ABCDE":
        managed(policy=allow(f"s3:{action}"))
    all_have_read = threading.Barrier(12)
    sandbox.on("iam:DeletePolicyVersion", lambda request, proceed: (all_have_read.wait(60), proceed())[1], times=12)
    results = []
    hosts = [threading.Thread(target=lambda: results.append(managed(policy=allow("s3:F")))) for _host in range(12)]
    for host in hosts:
        host.start()
    for host in hosts:
        host.join()
    assert [result["policy"]["document"] for result in results] == [allow("s3:F")] * 12
    assert sorted(versions(aws)) == ["v2", "v3", "v4", "v5", "v6"]


def test_a_lost_reply_makes_no_second_version_however_slow_the_reads(sandbox, lag, managed):
    managed(policy=allow("s3:A"))
    lag(60)
    sandbox.on("iam:CreatePolicyVersion", faults.lose_reply, times=1)
    assert managed(policy=allow("s3:B"))["changed"]
    assert sandbox.writes == ["iam:CreatePolicyVersion"]


def test_a_write_that_never_gets_through_is_given_up(sandbox, managed):
    managed(policy=allow("s3:A"))
    sandbox.on("iam:CreatePolicyVersion", faults.fail)
    assert not managed(policy=allow("s3:B"), fails="(InternalFailure)")["changed"]
    assert len(sandbox.writes) == 2


def test_all_that_went_to_make_room_comes_back(sandbox, role):
    def sized(characters):
        return allow("s3:GetObject", "arn:aws:s3:::" + "x" * characters)

    whole = {"inline_policies": {"a": sized(4000), "b": sized(4000)}, "tags": {f"k{n}": "v" for n in range(50)}}
    role(assume_role_policy_document=TRUST, **whole)
    sandbox.on("iam:DeleteRolePolicy", faults.deny, skip=1)
    sandbox.on("iam:TagRole", faults.deny, times=1)
    for change in ({"inline_policies": {"c": sized(9000)}}, {"tags": {"new": "v"}}):
        assert role(**change, fails="(AccessDenied)")["plan"][-1]["applied"]
        assert not role(**whole)["changed"]


def test_the_document_of_a_version_that_went_to_make_room_comes_back(sandbox, managed):
    for action in "ABCDE":
        managed(policy=allow(f"s3:{action}"))
    sandbox.on("iam:CreatePolicyVersion", faults.error("MalformedPolicyDocument"), times=1)
    managed(policy=allow("s3:F"), fails="(MalformedPolicyDocument)")
    assert planned(managed(policy=allow("s3:A"))) == ["iam:SetDefaultPolicyVersion"]


def test_a_form_that_aws_chose_is_a_change_with_a_warning(aws, clock, run):
    create_key(aws, "alias/app")
    arn = create_role(aws, "ci")
    unique_id = aws("iam").get_role(RoleName="ci")["Role"]["RoleId"]
    for waited in (0, 10):
        result = run("kms_key_policy", key_id="alias/app", policy=granting("kms:*", ACCOUNT, unique_id, Resource="*"))
        assert result["changed"]
        assert f'holds Principal.AWS "{arn}" in place of Principal.AWS "{unique_id}"' in result["warnings"][0]
        assert clock.elapsed == pytest.approx(waited, abs=5)


def test_a_profile_that_was_made_again_is_associated_again(aws, run):
    instance = functools.partial(run, "ec2_instance_access", instance_id=create_instance(aws)[0]["InstanceId"])
    instance(instance_profile=create_profile(aws, "a"))
    aws("iam").delete_instance_profile(InstanceProfileName="a")
    create_profile(aws, "a")
    assert planned(instance(instance_profile="a")) == ["ec2:ReplaceIamInstanceProfileAssociation"]
    assert not instance(instance_profile="a")["changed"]


def test_roles_that_wait_for_one_misspelt_principal_share_a_deadline(clock, run):
    roles = [{"name": f"r{n}", "assume_role_policy_document": trusting(f"{IAM}role/typo")} for n in range(64)]
    result = run("iam_roles", roles=roles, concurrency=1, fails=True)
    assert result["msg"].startswith("64 of 64 roles failed")
    assert clock.elapsed == pytest.approx(120)


@pytest.mark.parametrize(("failing", "seconds"), [("iam:*", 90), ("iam:CreateRole", 90 + 30)])
def test_an_outage_has_one_deadline(sandbox, clock, run, failing, seconds):
    sandbox.on(failing, faults.error("ServiceUnavailable", status=503))
    roles = [{"name": f"r{n}", "assume_role_policy_document": TRUST} for n in range(64)]
    assert not run("iam_roles", roles=roles, concurrency=1, fails="(ServiceUnavailable)")["changed"]
    assert clock.elapsed == pytest.approx(seconds, abs=5)


@pytest.mark.parametrize(
    "code", ["RequestThrottledException", "EC2ThrottledException", "PriorRequestNotComplete", "RequestTimeout"]
)
def test_what_botocore_calls_transient_is_retried(sandbox, role, code):
    sandbox.on("iam:*", faults.error(code), times=2)
    assert role(assume_role_policy_document=TRUST)["changed"]


def test_a_quota_is_not_taken_for_throttling(sandbox, aws, run):
    sandbox.on("kms:PutKeyPolicy", faults.error("LimitExceededException"))
    run(
        "kms_key_policy",
        key_id=create_key(aws)["KeyId"],
        policy=granting("kms:*", ACCOUNT),
        fails="(LimitExceededException)",
    )
    assert len(sandbox.writes) == 1


def test_a_read_cannot_write(run, monkeypatch, role):
    from ansible_collections.steady.aws.plugins.module_utils._account.roles import read

    create = {"RoleName": "x", "AssumeRolePolicyDocument": json.dumps(TRUST)}
    monkeypatch.setattr(read, "read_role", lambda aws, *_what: aws.call("iam:CreateRole", **create))
    with pytest.raises(PermissionError, match="only the executor"):
        role()


def test_a_detachment_by_a_policys_task_is_known_to_the_roles(clock, role, managed):
    arn = managed(policy=allow("s3:*"))["policy"]["arn"]
    role(assume_role_policy_document=TRUST, managed_policies=[arn], same_run=True)
    managed(state="absent", same_run=True)
    assert planned(role(state="absent", same_run=True)) == ["iam:DeleteRole"]
    assert clock.sleeps == []


def test_a_task_that_reads_less_than_an_earlier_one_wrote_does_not_wait(clock, run):
    web, p = {"name": "web", "assume_role_policy_document": TRUST}, {"name": "p", "policy": allow("s3:A")}
    provider = {"url": "a.example", "client_ids": ["a"]}
    for module, options in (
        ("iam_managed_policy", {**p, "description": "d", "tags": {"a": "b"}}),
        ("iam_managed_policy", {**p, "policy": allow("s3:B"), "make_default": False}),
        ("iam_managed_policy", {**p, "policy": allow("s3:C"), "make_default": False}),
        ("iam_managed_policy", {**p, "state": "absent"}),
        ("iam_managed_policy", {**p, "tags": {"a": "b"}}),
        ("iam_role", {**web, "tags": {"a": "b"}, "instance_profiles": ["x"], "create_instance_profile": True}),
        ("iam_role", {**web, "instance_profiles": [], "ignore_tags": ["a"]}),
        ("iam_role", {**web, "instance_profiles": ["x"]}),
        ("iam_role", {**web, "state": "absent"}),
        ("iam_role", {**web, "create_instance_profile": True}),
        ("iam_openid_connect_provider", provider),
        ("iam_openid_connect_provider", {**provider, "state": "absent"}),
        ("iam_openid_connect_provider", provider),
    ):
        assert run(module, **options, same_run=True)["changed"]
        run("iam_export", same_run=True)
        assert clock.sleeps == [], options


def test_a_slow_listing_hides_no_policy_and_a_slow_count_keeps_no_boundary(lag, run, role, managed):
    lag(20)
    managed(policy=allow("s3:*"), wait=False)
    role(assume_role_policy_document=TRUST, boundary="p", same_run=True)
    role(state="absent", wait=False, same_run=True)
    assert planned(managed(state="absent", same_run=True)) == ["iam:DeletePolicy"]
    assert run("iam_roles", report_unmanaged=True, same_run=True)["unmanaged"]["policies"] == []
