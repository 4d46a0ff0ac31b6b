"""A task under an approved plan, and the least-privilege policies of a report."""

import json
import re

import pytest
from ansible_collections.steady.aws.plugins.plugin_utils.report.least_privilege import policies_by_account

from tests.functional.subjects import SUBJECTS
from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    IAM,
    POWER_USER,
    S3_READ,
    SQS_READ,
    TRUST,
    allow,
    create_instance,
    create_key,
    create_profile,
    create_role,
    deny,
    granting,
    trusting,
)

WEB = {"name": "web", "assume_role_policy_document": TRUST, "inline_policies": {"app": allow("s3:GetObject")}}
CHANGE = {**WEB, "managed_policies": [S3_READ], "boundary": POWER_USER}


@pytest.fixture
def review(run, notes):
    def review(module, **options):
        run(module, **options, check=True, briefing={"reported": True})
        return list(notes["records"])

    return review


@pytest.fixture
def apply(run):
    return lambda approved, module, **options: run(module, **options, briefing={"approved": approved})


@pytest.fixture
def refusal(sandbox, apply):
    def refusal(*arguments, **options):
        message = apply(*arguments, **options, fails=True)["msg"]
        assert sandbox.writes == []
        return message

    return refusal


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"managed_policies": [SQS_READ]}, "playbook has changed since the review: it would call iam:AttachRolePolicy"),
        ({"tags": {"a": "b"}}, "it would call iam:TagRole (set tags a), which was not planned"),
        ({"boundary": None}, "boundary would not end as reviewed"),
        ({"name": "other"}, "did not have it in account 123456789012"),
        ({"access_key": "222222222222", "secret_key": "x"}, "did not have it in account 222222222222"),
    ],
)
def test_a_playbook_that_changed_is_refused(run, review, refusal, edit, message):
    run("iam_role", **WEB)
    assert message in refusal(review("iam_role", **CHANGE), "iam_role", **{**CHANGE, **edit})


@pytest.mark.parametrize(
    "task", [WEB, CHANGE, {**CHANGE, "inline_policies": None}], ids=["converged", "changing", "unmanaged"]
)
def test_a_deny_that_was_added_by_hand_stops_the_run(aws, run, review, refusal, task):
    run("iam_role", **WEB)
    approved = review("iam_role", **task)
    aws("iam").put_role_policy(RoleName="web", PolicyName="emergency", PolicyDocument=json.dumps(deny("*")))
    assert "AWS has changed since the review (inline policy emergency is new)" in refusal(approved, "iam_role", **task)


def test_a_policy_that_was_widened_since_is_not_attached(run, review, refusal):
    run("iam_managed_policy", name="own", policy=allow("s3:GetObject"))
    approved = review("iam_role", **WEB, managed_policies=["own"])
    run("iam_managed_policy", name="own", policy=allow("*"))
    assert "AWS has changed since the review (document of policy own differs)" in refusal(
        approved, "iam_role", **WEB, managed_policies=["own"]
    )


def test_a_second_plan_after_a_conflict_needs_approval_too(sandbox, aws, review, apply):
    approved = review("iam_role", **WEB)

    def somebody_else_is_first(request, proceed):
        aws("iam").create_role(RoleName="web", AssumeRolePolicyDocument=json.dumps(trusting(ACCOUNT)))
        return proceed()

    sandbox.on("iam:CreateRole", somebody_else_is_first, times=1)
    assert "trust policy differs" in apply(approved, "iam_role", **WEB, fails=True)["msg"]
    assert "iam:PutRolePolicy" not in sandbox.writes


def test_an_unknown_value_frees_only_its_own_place(review, apply, refusal):
    def role(*resources, action="s3:GetObject"):
        return {**WEB, "inline_policies": {"app": allow(action, list(resources))}}

    approved = review("iam_role", **role("arn:aws:s3:::known-after-apply/logs/*"))
    for wider in (
        role("*"),
        role("arn:aws:s3:::a/*"),
        role("arn:aws:s3:::a/logs/*", "*"),
        role("arn:aws:s3:::a/logs/*", action="s3:*"),
    ):
        assert "with another PolicyDocument" in refusal(approved, "iam_role", **wider)
    assert apply(approved, "iam_role", **role("arn:aws:s3:::a/logs/*"))["changed"]


def test_a_key_that_did_not_exist_at_the_review_gets_just_that_policy(aws, review, apply, refusal):
    document = granting("kms:*", ACCOUNT, Resource="*")
    approved = review("kms_key_policy", key_id="known-after-apply", policy=document)
    key = create_key(aws)["KeyId"]
    refusal(approved, "kms_key_policy", key_id=key, policy=granting("kms:*", "*", Resource="*"))
    assert apply(approved, "kms_key_policy", key_id=key, policy=document)["changed"]


def test_in_a_fleet_one_entry_that_is_not_covered_stops_all(review, refusal):
    roles = [{**WEB, "name": name} for name in "abc"]
    assert "role c" in refusal(review("iam_roles", roles=roles[:2]), "iam_roles", roles=roles)


def test_a_circle_of_roles_can_be_cut_off_anywhere(sandbox, review, apply):
    def circle(prefix):
        trust = trusting(f"{IAM}role/{prefix}a", f"{IAM}role/{prefix}b")
        return {"roles": [{"name": f"{prefix}{name}", "assume_role_policy_document": trust} for name in "ab"]}

    for position in range(4):
        approved = review("iam_roles", **circle(position))
        sandbox.on("iam:[CU]*", faults.deny, skip=position)
        apply(approved, "iam_roles", **circle(position), concurrency=1, fails="(AccessDenied)")
        sandbox.heal()
        assert apply(approved, "iam_roles", **circle(position))["changed"]


@pytest.mark.parametrize("kind", SUBJECTS)
def test_an_approved_run_can_be_cut_off_after_any_write_and_run_again(sandbox, aws, run, review, apply, kind):
    subject = SUBJECTS[kind]
    create_profile(aws, "a")
    create_profile(aws, "b")
    identity = subject.arrange(aws, "one")

    def one_write(request, proceed):
        spent = any(other.took_effect and "question" not in str(other.params) for other in sandbox.requests)
        return request.error("ProcessDied", "") if spent else proceed()

    for stage in subject.stages.values():
        approved = review(subject.module, **identity, **stage)
        sandbox.on("*", one_write)
        unfinished = True
        while unfinished:
            result = apply(approved, subject.module, **identity, **stage, fails=None)
            assert result["changed"], result.get("msg")
            unfinished = not all(step["applied"] for step in result["plan"])
        sandbox.heal()
        assert not apply(approved, subject.module, **identity, **stage)["changed"]


@pytest.mark.parametrize("kind", SUBJECTS)
def test_a_runs_policy_is_enough_for_it_and_the_maintenance_policy_for_every_later_one(
    sandbox, aws, run, notes, review, apply, kind
):
    subject = SUBJECTS[kind]
    for name in "ab":
        run("iam_role", name=name, assume_role_policy_document=TRUST, create_instance_profile=True)
    first, second, neighbour = (subject.arrange(aws, name) for name in ("first", "second", "firstborn"))
    stages = list(subject.stages.values())

    def policies(identity, stage):
        sandbox.policy = None
        approved = review(subject.module, **identity, **stage)
        return approved, {
            name: found[ACCOUNT] for name, found in policies_by_account(notes["permissions"], approved).items()
        }

    for stage in stages:
        approved, found = policies(first, stage)
        sandbox.policy = found["policies"]
        result = apply(approved, subject.module, **first, **stage)
        assert result["changed"]
        assert not [warning for warning in result["warnings"] if "not authorized" in warning]
        assert "not authorized" in run(subject.module, **neighbour, **stages[0], fails=True)["msg"]

    sandbox.policy = None
    run(subject.module, **second, **stages[0])
    maintenance = policies(second, stages[0])[1]["maintenance_policies"]
    # Which other role an instance may be given, or which other group a user, is not for a report to decide.
    others = {
        "instance": allow(["iam:PassRole", "iam:GetInstanceProfile"], f"{IAM}*/b"),
        "user": allow(["iam:AddUserToGroup", "iam:RemoveUserFromGroup"], f"{IAM}group/right"),
    }
    sandbox.policy = [maintenance, *([others[kind]] if kind in others else [])]
    for stage in stages[1:]:
        assert run(subject.module, **second, **stage)["changed"]
    assert "not authorized" in run(subject.module, **neighbour, **stages[0], fails=True)["msg"]


def test_passing_a_role_is_held_to_that_role_and_service(aws, notes, review):
    options = {"stack_name": "app", "template_body": {"Resources": {"Q": {"Type": "AWS::SQS::Queue"}}}}
    approved = review("cloudformation_stack", **options, role_arn=create_role(aws, "deployer"))
    statements = policies_by_account(notes["permissions"], approved)["policies"][ACCOUNT]["Statement"]
    assert [statement for statement in statements if "iam:PassRole" in statement["Action"]] == [
        {
            "Effect": "Allow",
            "Action": ["iam:PassRole"],
            "Resource": [f"{IAM}role/deployer"],
            "Condition": {"StringEquals": {"iam:PassedToService": "cloudformation.amazonaws.com"}},
        }
    ]


def test_what_a_role_may_do_is_pinned_when_it_is_handed_to_somebody(aws, run, review, refusal):
    run("iam_role", **WEB, create_instance_profile=True)
    tasks = (
        ("iam_role", {"name": "web", "assume_role_policy_document": trusting("222222222222")}),
        ("ec2_instance_access", {"instance_id": create_instance(aws)[0]["InstanceId"], "instance_profile": "web"}),
    )
    approved = [record for module, options in tasks for record in review(module, **options)]
    aws("iam").put_role_policy(RoleName="web", PolicyName="admin", PolicyDocument=json.dumps(allow("*")))
    for module, options in tasks:
        assert re.search("inline policy admin (of role web )?is new", refusal(approved, module, **options))


def test_a_value_that_turns_out_unchanged_is_no_deviation(run, review, apply, refusal):
    run("iam_role", **WEB, tags={"queue": "a"}, managed_policies=[S3_READ])
    unknown = "known-after-apply"
    approved = review("iam_role", **WEB, tags={"queue": unknown, "v": "2"}, managed_policies=[unknown])
    real = {**WEB, "managed_policies": [S3_READ]}
    assert "tag v would not end" in refusal(approved, "iam_role", **real, tags={"queue": "a", "v": "3"})
    assert apply(approved, "iam_role", **real, tags={"queue": "a", "v": "2"})["changed"]


def test_the_reports_policy_lets_a_run_that_was_cut_off_go_on(sandbox, notes, review, apply):
    role = {**WEB, "inline_policies": None, "managed_policies": [S3_READ]}
    approved = review("iam_role", **role)
    sandbox.policy = policies_by_account(notes["permissions"], approved)["policies"][ACCOUNT]
    sandbox.on("iam:AttachRolePolicy", faults.deny, times=1)
    apply(approved, "iam_role", **role, fails="iam:AttachRolePolicy failed")
    assert apply(approved, "iam_role", **role)["changed"]


def test_a_policys_maintenance_covers_detaching_it_and_no_other(sandbox, aws, run, notes, review):
    own = run("iam_managed_policy", name="own", policy=allow("s3:*"))["policy"]["arn"]
    run("iam_role", **WEB, managed_policies=[own, S3_READ])
    approved = review("iam_managed_policy", name="own")
    sandbox.policy = policies_by_account(notes["permissions"], approved)["maintenance_policies"][ACCOUNT]
    assert run("iam_managed_policy", name="own", state="absent")["changed"]
    with pytest.raises(aws("iam").exceptions.ClientError, match="AccessDenied"):
        aws("iam").detach_role_policy(RoleName="web", PolicyArn=S3_READ)
