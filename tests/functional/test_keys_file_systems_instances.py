"""Key policies, file system policies and instances."""

import functools

import pytest

from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    IAM,
    READS,
    create_file_system,
    create_instance,
    create_key,
    create_profile,
    create_role,
    granting,
    operations,
    planned,
    policy,
)

MOUNT = "elasticfilesystem:ClientMount"


@pytest.fixture
def key(aws, run):
    create_key(aws, "alias/app")
    return functools.partial(run, "kms_key_policy", key_id="alias/app")


@pytest.fixture
def file_system(aws, run):
    return functools.partial(run, "efs_file_system_policy", file_system_id=create_file_system(aws))


@pytest.fixture(params=["key", "file_system"])
def holder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def launched(aws):
    return create_instance(aws)


@pytest.fixture
def instance(run, launched):
    return functools.partial(run, "ec2_instance_access", instance_id=launched[0]["InstanceId"])


def test_a_policy_is_written_once_whatever_the_bypass_flag(sandbox, aws, holder):
    document = granting(MOUNT, ACCOUNT, create_role(aws, "blue"), create_role(aws, "green"), Resource="*")
    preview = holder(policy=document, check=True, diff=True)
    sandbox.allowed = preview["required_permissions"]
    result = holder(policy=document, bypass_policy_lockout_safety_check=True, diff=True)
    assert (sandbox.writes, result["diff"], result["warnings"]) == (planned(preview), preview["diff"], [])
    assert sandbox.sent(sandbox.writes[0])[0]["BypassPolicyLockoutSafetyCheck"] is True

    sandbox.allowed = READS
    for flag in ({}, {"bypass_policy_lockout_safety_check": False}, {"bypass_policy_lockout_safety_check": True}):
        again = holder(policy=document, diff=True, **flag)
        assert not again["changed"]
        assert again["diff"] == []


def test_a_new_principal_is_retried_and_a_wrong_one_is_named(sandbox, aws, clock, holder):
    sandbox.realism.propagation_delay = 15
    assert holder(policy=granting(MOUNT, create_role(aws, "writer")))["changed"]
    assert clock.elapsed >= 15
    assert f"{IAM}role/typo" in holder(policy=granting(MOUNT, f"{IAM}role/typo"), fails=True)["msg"]


def test_a_lockout_fails_at_once_and_explains_itself(sandbox, clock, key, file_system):
    text = "The new key policy will not allow you to update the key policy in the future."
    sandbox.on("kms:PutKeyPolicy", faults.error("MalformedPolicyDocumentException", text))
    for holder in (key, file_system):
        message = holder(policy=policy({"Effect": "Deny", "Principal": "*", "Action": "*"}), fails=True)["msg"]
        assert ("bypass_policy_lockout_safety_check" in message, clock.sleeps) == (True, [])


def test_an_intended_lockout_is_not_a_failure(sandbox, key):
    sandbox.on("kms:GetKeyPolicy", faults.deny, skip=1)
    result = key(policy=granting("kms:Decrypt", ACCOUNT), bypass_policy_lockout_safety_check=True)
    assert (result["changed"], "read back" in result["warnings"][0]) == (True, True)


def test_a_lockout_whose_reply_was_lost_still_counts_as_a_change(sandbox, key):
    sandbox.on("kms:PutKeyPolicy", faults.lose_reply, times=1)
    sandbox.on("kms:PutKeyPolicy", faults.deny)
    assert key(policy=granting("kms:Decrypt", ACCOUNT), fails="(AccessDeniedException)")["changed"]


@pytest.mark.parametrize("name", ["KeyId", "Arn"])
def test_a_role_named_beside_the_keys_own_account_is_a_gain(aws, run, name):
    task = functools.partial(run, "kms_key_policy", key_id=create_key(aws)[name])
    task(policy=granting("kms:*", ACCOUNT, Resource="*"))
    wider = granting("kms:*", ACCOUNT, create_role(aws, "web"), Resource="*")
    assert f"to {IAM}role/web" in task(policy=wider, guard={"never": ["kms:Decrypt"]}, fails=True)["msg"]


def test_a_key_by_id_or_arn_takes_one_read(sandbox, aws, run):
    metadata = create_key(aws)
    run("kms_key_policy", key_id=metadata["Arn"], policy=granting("kms:*", ACCOUNT))
    assert run("kms_key_policy", key_id=metadata["KeyId"], policy=granting("kms:*", ACCOUNT))["plan"] == []
    assert sandbox.calls == ["kms:GetKeyPolicy"]


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("kms_key_policy", {"key_id": "alias/later", "policy": granting(MOUNT, ACCOUNT)}),
        ("efs_file_system_policy", {"file_system_id": "known-after-apply", "policy": granting(MOUNT, ACCOUNT)}),
        ("ec2_instance_access", {"instance_id": "known-after-apply", "security_groups": ["web"]}),
    ],
)
def test_what_an_earlier_task_would_make_passes_check_mode_only(run, module, options):
    preview = run(module, **options, check=True)
    assert (preview["changed"], len(preview["warnings"])) == (True, 1)
    cause = "holds known-after-apply" if "known-after-apply" in options.values() else " has no "
    assert cause in run(module, **options, fails=True)["msg"]


def test_what_efs_adds_is_no_difference_but_what_the_user_wrote_is(file_system):
    plain = granting(MOUNT, ACCOUNT)
    stored = file_system(policy=plain)["policy"]
    assert {"Sid", "Resource"} <= stored["Statement"][0].keys()
    assert not file_system(policy=plain)["changed"]
    assert not file_system(policy=stored)["changed"]
    elsewhere = stored["Statement"][0]["Resource"].replace(ACCOUNT, "222222222222")
    for written in (
        granting(MOUNT, ACCOUNT, Sid="A"),
        {**plain, "Id": "A"},
        granting(MOUNT, ACCOUNT, Resource=elsewhere),
    ):
        assert file_system(policy=written)["changed"]
        assert file_system(policy=plain)["changed"]
    assert [file_system(state="absent")["changed"] for _run in range(2)] == [True, False]


def test_groups_are_a_set_of_ids_or_names(sandbox, launched, instance):
    first, second = launched[1]
    preview = instance(security_groups=["second", first], check=True)
    sandbox.allowed = preview["required_permissions"]
    assert instance(security_groups=["second", first])["instance"] == preview["instance"]

    sandbox.allowed = READS
    assert not instance(security_groups=["first", second])["changed"]
    assert not instance(security_groups=["second"], purge_security_groups=False)["changed"]
    assert sandbox.calls == ["ec2:DescribeInstances"]
    assert "security group s*" in instance(security_groups=["s*"], fails=True)["msg"]
    assert "at least one" in instance(security_groups=[], fails=True)["msg"]


def test_the_primary_interface_is_the_default_of_several(sandbox, aws, launched, instance):
    described, (first, second) = launched
    created = aws("ec2").create_network_interface(SubnetId=described["SubnetId"], Groups=[first])
    extra = created["NetworkInterface"]["NetworkInterfaceId"]
    aws("ec2").attach_network_interface(NetworkInterfaceId=extra, InstanceId=described["InstanceId"], DeviceIndex=1)
    primary = described["NetworkInterfaces"][0]["NetworkInterfaceId"]
    assert instance(security_groups=[second])["plan"][0]["target"] == primary
    assert instance(security_groups=[second], network_interface_id=extra)["plan"][0]["target"] == extra


def test_a_profile_is_added_replaced_in_one_step_and_removed(sandbox, aws, instance):
    sandbox.realism.propagation_delay = 9
    create_profile(aws, "a")
    assert operations(planned(instance(instance_profile="a"))) == ["AssociateIamInstanceProfile"]
    arn = create_profile(aws, "b")
    assert operations(planned(instance(instance_profile=arn))) == ["ReplaceIamInstanceProfileAssociation"]
    assert not instance(instance_profile="b")["changed"]
    assert instance(instance_profile="")["instance"]["instance_profile"] == ""


def test_a_stopped_instance_keeps_its_profile_when_the_next_is_misspelt(sandbox, aws, launched, instance):
    instance(instance_profile=create_profile(aws, "a"))
    aws("ec2").stop_instances(InstanceIds=[launched[0]["InstanceId"]])
    arn = create_profile(aws, "b")
    for typo in ("typo", arn.replace("/b", "/path/b")):
        instance(instance_profile=typo, fails="AWS has no instance profile")
        assert sandbox.writes == []
    sandbox.on("ec2:AssociateIamInstanceProfile", faults.deny, times=1)
    instance(instance_profile=arn, fails="(UnauthorizedOperation)")
    assert not instance(instance_profile="a")["changed"]
    instance(instance_profile=arn)
    assert operations(sandbox.writes) == ["DisassociateIamInstanceProfile", "AssociateIamInstanceProfile"]


def test_an_association_that_is_in_flux_is_read_again(sandbox, aws, instance):
    instance(instance_profile=create_profile(aws, "a"))
    sandbox.on(
        "ec2:DescribeIamInstanceProfileAssociations", faults.edit(">associat[a-z]+<", ">disassociating<"), times=2
    )
    instance(instance_profile=create_profile(aws, "b"))
    assert sandbox.calls.count("ec2:DescribeIamInstanceProfileAssociations") == 3


def test_an_instance_that_was_just_launched_is_retried(sandbox, instance):
    sandbox.on("ec2:DescribeInstances", faults.error("InvalidInstanceID.NotFound"), times=3)
    assert instance(security_groups=["second"])["changed"]
