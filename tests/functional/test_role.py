import functools
import json
import threading

import pytest

from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    IAM,
    POWER_USER,
    READS,
    S3_READ,
    SNS_ROLE,
    SQS_READ,
    TRUST,
    allow,
    create_profile,
    create_role,
    operations,
    planned,
    policy,
    trusting,
)

WHOLE = {
    "assume_role_policy_document": TRUST,
    "path": "/apps/",
    "description": "The web tier",
    "max_session_duration": 7200,
    "managed_policies": [S3_READ],
    "inline_policies": {"logs": allow("logs:PutLogEvents")},
    "boundary": POWER_USER,
    "tags": {"team": "web"},
    "create_instance_profile": True,
}


@pytest.fixture
def role(run):
    return functools.partial(run, "iam_role", name="web")


@pytest.fixture
def existing(role):
    return role(**WHOLE)


def own_policies(aws, count):
    document = json.dumps(allow("s3:GetObject"))
    return [
        aws("iam").create_policy(PolicyName=f"p{n}", PolicyDocument=document)["Policy"]["Arn"] for n in range(count)
    ]


def test_the_create_call_carries_all_that_it_can(sandbox, existing):
    assert operations(sandbox.writes) == [
        "CreateRole",
        "AttachRolePolicy",
        "PutRolePolicy",
        "CreateInstanceProfile",
        "AddRoleToInstanceProfile",
    ]


def test_a_converged_role_needs_only_reads(sandbox, role, existing):
    sandbox.allowed = READS
    result = role(**WHOLE, diff=True)
    assert (result["changed"], result["plan"], sandbox.writes) == (False, [], [])
    assert result["iam_role"] == existing["iam_role"]
    assert result["diff"] == []


def test_omitted_options_leave_the_role_alone(sandbox, role, existing):
    assert not role()["changed"]
    assert not role(assume_role_policy_document=existing["iam_role"]["assume_role_policy_document"])["changed"]


CHANGES = [
    ({"tags": {"team": "web", "tier": 1}}, ["TagRole"]),
    ({"tags": {"Team": "web"}}, ["TagRole"]),
    ({"tags": {}}, ["UntagRole"]),
    ({"tags": {"tier": True}, "purge_tags": False}, ["TagRole"]),
    ({"description": ""}, ["UpdateRole"]),
    ({"max_session_duration": 3600}, ["UpdateRole"]),
    ({"assume_role_policy_document": trusting(ACCOUNT)}, ["UpdateAssumeRolePolicy"]),
    ({"boundary": ""}, ["DeleteRolePermissionsBoundary"]),
    ({"managed_policies": []}, ["DetachRolePolicy"]),
    ({"managed_policies": ["AmazonSNSRole"], "purge_policies": False}, ["AttachRolePolicy"]),
    ({"inline_policies": {}}, ["DeleteRolePolicy"]),
    ({"inline_policies": {"LOGS": allow("logs:*")}}, ["PutRolePolicy"]),
    ({"inline_policies": {"more": allow("s3:*")}, "purge_inline_policies": False}, ["PutRolePolicy"]),
    (
        {"boundary": "AmazonSNSRole", "managed_policies": [SQS_READ], "inline_policies": {"new": allow("s3:*")}},
        ["PutRolePermissionsBoundary", "AttachRolePolicy", "PutRolePolicy", "DetachRolePolicy", "DeleteRolePolicy"],
    ),
    ({"state": "absent"}, ["RemoveRoleFromInstanceProfile", "DetachRolePolicy", "DeleteRolePolicy", "DeleteRole"]),
]


@pytest.mark.parametrize(("change", "writes"), CHANGES)
def test_only_what_differs_is_written_and_check_mode_says_so(sandbox, role, existing, change, writes):
    preview = role(**change, check=True, diff=True)
    assert (sandbox.writes, operations(planned(preview))) == ([], writes)
    assert preview["diff"]

    sandbox.allowed = preview["required_permissions"]
    result = role(**change, diff=True)
    assert operations(sandbox.writes) == writes
    assert (result["diff"], result["warnings"]) == (preview["diff"], [])
    assert result["iam_role"].keys() == preview["iam_role"].keys()
    assert not role(**change)["changed"]


def test_check_mode_predicts_a_role_whose_policy_is_yet_to_be_made(sandbox, role):
    result = role(**{**WHOLE, "managed_policies": ["made-earlier"]}, check=True)
    assert result["iam_role"]["arn"] == f"{IAM}role/apps/web"
    assert result["iam_role"]["instance_profile"]["arn"] == f"{IAM}instance-profile/apps/web"
    assert "made-earlier" in result["warnings"][0]
    assert sandbox.writes == []


def test_tag_values_are_spelt_as_python_spells_them(role, existing):
    assert role(tags={"a": True, "b": 1.5, "c": ""})["iam_role"]["tags"] == {"a": "True", "b": "1.5", "c": ""}


def test_a_full_set_of_tags_can_be_swapped(sandbox, role, existing):
    role(tags={f"a{n}": "x" for n in range(50)})
    role(tags={f"b{n}": "x" for n in range(50)})
    assert operations(sandbox.writes) == ["UntagRole", "TagRole"]


def test_all_surplus_policies_go_in_one_run(sandbox, role):
    role(assume_role_policy_document=TRUST, managed_policies=[S3_READ, SQS_READ, SNS_ROLE])
    assert [p["policy_arn"] for p in role(managed_policies=[S3_READ])["iam_role"]["attached_policies"]] == [S3_READ]


def test_names_that_are_attached_cost_no_call(sandbox, role, existing):
    role(managed_policies=["AmazonS3ReadOnlyAccess"], boundary="PowerUserAccess")
    assert operations(sandbox.calls) == ["GetRole", "ListAttachedRolePolicies"]


def test_an_ambiguous_name_shows_both_policies(sandbox, aws, role, existing):
    aws("iam").create_policy(PolicyName="AmazonSNSRole", PolicyDocument=json.dumps(allow("s3:*")))
    message = role(managed_policies=["AmazonSNSRole"], fails=True)["msg"]
    assert SNS_ROLE in message
    assert f"{IAM}policy/AmazonSNSRole" in message


def test_any_partition_is_accepted(role):
    arn = "arn:aws-us-gov:iam::123456789012:policy/fence"
    result = role(assume_role_policy_document=TRUST, boundary=arn, check=True)
    assert result["iam_role"]["permissions_boundary"]["permissions_boundary_arn"] == arn


@pytest.mark.parametrize(
    ("typo", "waits"), [(f"{S3_READ}x", 0), ("AmazonS3ReadOnlyAcces", 10), (f"{IAM}policy/x", 120)]
)
def test_a_misspelt_policy_strips_nothing(sandbox, clock, role, existing, typo, waits):
    result = role(managed_policies=[typo], fails=typo)
    assert (result["changed"], clock.elapsed) == (False, pytest.approx(waits))
    assert "iam:DetachRolePolicy" not in sandbox.calls


def test_a_full_role_gives_up_one_policy_at_a_time(sandbox, aws, role):
    arns = own_policies(aws, 12)
    role(assume_role_policy_document=TRUST, managed_policies=arns[:10])
    for typo in (f"{S3_READ}x", f"{IAM}policy/x"):
        role(managed_policies=[*arns[1:10], typo], fails="so role web was left alone")
        assert sandbox.writes == []
    assert "allows 10" in role(managed_policies=arns, fails=True)["msg"]

    sandbox.on("iam:GetAccountSummary", faults.deny)
    role(managed_policies=arns[2:])
    assert operations(sandbox.writes) == ["DetachRolePolicy", "AttachRolePolicy"] * 2


def test_an_inline_policy_goes_early_only_to_make_room(sandbox, role):
    large = allow("s3:*", "arn:aws:s3:::" + "x" * 6000)
    role(assume_role_policy_document=TRUST, inline_policies={"old": large})
    assert "10240" in role(inline_policies={"old": large, "new": large}, fails=True)["msg"]
    role(inline_policies={"new": large, "a-small-one": allow("s3:*")})
    assert operations(sandbox.writes) == ["PutRolePolicy", "DeleteRolePolicy", "PutRolePolicy"]


def test_what_made_room_for_a_refused_policy_is_put_back(sandbox, aws, role):
    arns, large = own_policies(aws, 11), allow("s3:*", "arn:aws:s3:::" + "x" * 6000)
    whole = {"assume_role_policy_document": TRUST, "managed_policies": arns[:10], "inline_policies": {"old": large}}
    role(**whole)
    sandbox.on("iam:PutRolePolicy", faults.error("MalformedPolicyDocument"), times=1)
    sandbox.on("iam:AttachRolePolicy", faults.deny, times=1)
    for change in ({"inline_policies": {"new": large}}, {"managed_policies": arns[1:]}):
        assert [step["applied"] for step in role(**change, fails="RolePolicy failed for role web")["plan"]] == [
            True,
            False,
            True,
        ]
        assert not role(**whole)["changed"]


def test_a_mistake_that_iam_already_holds_can_be_overwritten(aws, role, existing):
    mangled = allow("s3:*")
    mangled["Statement"][0]["Condition"] = {"StringEquals": {"aws:SourceAccount": 0o12345670123}}
    aws("iam").put_role_policy(RoleName="web", PolicyName="logs", PolicyDocument=json.dumps(mangled))
    assert planned(role(**WHOLE, diff=True)) == ["iam:PutRolePolicy"]


def test_an_edit_to_what_an_earlier_task_would_create_passes_check_mode(run, role):
    assert role(tags={"a": "b"}, check=True)["iam_role"]["tags"] == {"a": "b"}
    assert run("iam_managed_policy", name="p", tags={"a": "b"}, check=True)["policy"]["arn"] == f"{IAM}policy/p"


def test_a_role_can_trust_itself(sandbox, role):
    sandbox.realism.propagation_delay = 8
    role(assume_role_policy_document=trusting(f"{IAM}role/web"))
    assert '"Deny"' in sandbox.sent("iam:CreateRole")[0]["AssumeRolePolicyDocument"]
    assert not role(assume_role_policy_document=trusting(f"{IAM}role/web"))["changed"]


def test_a_namesake_in_another_account_is_not_the_role_itself(sandbox, aws, role):
    role(assume_role_policy_document=trusting(create_role(aws, "web", account="222222222222")))
    assert sandbox.writes == ["iam:CreateRole"]


def test_a_principal_that_was_recreated_is_written_again(sandbox, aws, role):
    trust = trusting(create_role(aws, "ci"))
    role(assume_role_policy_document=trust)
    sandbox.on("iam:GetRole", faults.edit(r"arn[^\"<]{1,40}role(/|%2F)ci", "AROAEXAMPLE0000000001"), times=1)
    assert planned(role(assume_role_policy_document=trust)) == ["iam:UpdateAssumeRolePolicy"]


def test_aws_gets_the_users_own_document(sandbox, role):
    written = {"Statement": {"Effect": "Deny", "Principal": {"AWS": "*"}, "Action": "STS:*"}, "Version": "2012-10-17"}
    role(assume_role_policy_document=written)
    sent = sandbox.sent("iam:CreateRole")[0]["AssumeRolePolicyDocument"]
    assert (json.loads(sent), sent[:10]) == (written, '{"Version"')


def test_profiles_are_touched_only_when_asked_for_and_an_empty_one_is_adopted(sandbox, aws, role):
    create_profile(aws, "web")
    role(assume_role_policy_document=TRUST)
    assert not [call for call in sandbox.calls if "Profile" in call]
    assert planned(role(create_instance_profile=True)) == ["iam:AddRoleToInstanceProfile"]
    assert "iam:DeleteInstanceProfile" in planned(role(state="absent", delete_instance_profile=True))


def test_another_roles_profile_is_never_taken_or_deleted(sandbox, aws, role):
    create_role(aws, "other")
    create_profile(aws, "web")
    aws("iam").add_role_to_instance_profile(InstanceProfileName="web", RoleName="other")
    assert "holds role other" in role(**WHOLE, fails=True)["msg"]
    assert sandbox.writes == []
    assert not role(state="absent", delete_instance_profile=True)["changed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "a b"}, "name 'a b'"),
        ({"name": "web\n"}, "not valid"),
        ({"path": "apps"}, "start and end with /"),
        ({"max_session_duration": 60}, "3600"),
        ({"description": "a \u2014 b"}, "Latin-1"),
        ({"tags": {"a": "x,y"}}, "','"),
        ({"tags": {"aws:a": "x"}}, "reserves"),
        ({"tags": {"a": "x", "A": "y"}}, "ignores case"),
        ({"managed_policies": [""]}, "managed_policies"),
        ({"assume_role_policy_document": "{"}, "assume_role_policy_document: invalid JSON at line 1"),
        ({"inline_policies": {"x": policy({"Effect": "Allow", "Action": "s3:*"})}}, "inline_policies.x: Statement[0]"),
    ],
)
def test_bad_input_fails_before_any_call(sandbox, role, options, message):
    assert message in role(**options, fails=True)["msg"]
    assert sandbox.calls == []


def test_what_cannot_converge_fails_before_any_write(sandbox, aws, role, existing):
    assert "cannot change" in role(path="/other/", tags={}, fails=True)["msg"]
    assert "needs assume_role_policy_document" in role(name="new", fails=True)["msg"]
    create_role(aws, "linked", Path="/aws-service-role/x.amazonaws.com/")
    for edit in ({"managed_policies": [S3_READ]}, {"max_session_duration": 7200}, {"state": "absent"}):
        assert "service-linked" in role(name="linked", tags={"a": "b"}, **edit, fails=True)["msg"]
        assert sandbox.writes == []
    assert role(name="linked", description="ours", tags={"a": "b"})["changed"]


def test_the_task_waits_for_a_real_arn(sandbox, role):
    sandbox.on("iam:GetRole", faults.edit("<Arn>[^<]*", "<Arn>AROAEXAMPLE"), skip=1, times=2)
    assert role(assume_role_policy_document=TRUST)["iam_role"]["arn"] == f"{IAM}role/web"


def test_writes_that_never_show_fail_the_task_unless_it_does_not_wait(sandbox, clock, role):
    sandbox.on("iam:GetRole", faults.error("NoSuchEntity", status=404))
    result = role(assume_role_policy_document=TRUST, wait_timeout=30, fails="reads do not show them")
    assert (result["changed"], clock.elapsed) == (True, pytest.approx(30))
    assert role(name="b", assume_role_policy_document=TRUST, wait=False)["iam_role"]["arn"] == f"{IAM}role/b"


def test_settle_time_is_spent_only_after_a_write(clock, role):
    for check in (True, False, False):
        role(assume_role_policy_document=TRUST, settle_time=15, check=check)
    assert clock.sleeps == [15]


def test_two_runs_racing_to_create_one_role_both_succeed(sandbox, role):
    both_have_read = threading.Barrier(2)
    sandbox.on("iam:CreateRole", lambda request, proceed: (both_have_read.wait(20), proceed())[1], times=2)
    results = []
    threads = [threading.Thread(target=lambda: results.append(role(**WHOLE))) for _run in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted("iam:CreateRole" in planned(result) for result in results) == [False, True]
    assert not role(**WHOLE)["changed"]


def test_info_has_the_inline_documents(run, existing):
    [found] = run("iam_role_info", name="web")["iam_roles"]
    assert found["inline_policies"] == ["logs"]
    assert found["inline_policy_documents"] == WHOLE["inline_policies"]
    assert found["managed_policies"] == existing["iam_role"]["attached_policies"]
    assert found["instance_profiles"][0]["instance_profile_name"] == "web"
    assert run("iam_role_info", name="nobody")["iam_roles"] == []


def test_info_reads_every_page(sandbox, aws, run, existing):
    for number in range(3):
        create_role(aws, f"r{number}", Path="/many/")
    sandbox.on("iam:ListRoles", lambda request, proceed: (request.set("MaxItems", "1"), proceed())[1])
    assert len(run("iam_role_info", path_prefix="many")["iam_roles"]) == 3
    assert sandbox.calls.count("iam:ListRoles") == 3


def test_what_is_unset_is_left_out_of_the_result(run, role):
    created = role(assume_role_policy_document=TRUST)["iam_role"]
    [described] = run("iam_role_info")["iam_roles"]
    assert not {"description", "permissions_boundary"} & {*created, *described}


def test_one_inline_policy_can_be_absent(role):
    role(assume_role_policy_document=TRUST, inline_policies={"old": allow("s3:*"), "other": allow("sqs:*")})
    assert list(role(inline_policies={"old": "absent"})["iam_role"]["inline_policies"]) == ["other"]
    assert not role(inline_policies={"old": "absent"})["changed"]
