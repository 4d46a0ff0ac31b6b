"""No write without a plan, a report that names its plan, and holdings that no task manages."""

import json

import pytest

from tests.support import S3_READ, SQS_READ, TRUST, allow, task, template

ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
REQUIRED = {"STEADY_AWS_REQUIRE_PLAN": "true"}
WEB = task("iam_role", name="web", assume_role_policy_document=TRUST)
REFUSAL = "would change, and require_plan allows no write without an approved plan"


def test_no_task_writes_without_a_plan(sandbox, play):
    stack = task("cloudformation_stack", stack_name="app", template_body=template())
    results = play([WEB, stack], environment=REQUIRED, ignore_errors=True).results
    assert [result["msg"].partition(". ")[0] for result in results] == [f"role web {REFUSAL}", f"stack app {REFUSAL}"]
    assert sandbox.writes == []


def test_a_check_a_planned_run_and_a_converged_one_pass(playbook, reporting, approved):
    assert playbook([WEB], "--check", environment={**reporting, **REQUIRED}).changed == [True]
    assert playbook([WEB], *approved, environment=REQUIRED).changed == [True]
    assert playbook([WEB], environment=REQUIRED).changed == [False]


def test_nothing_in_a_playbook_lifts_it(sandbox, tmp_path, playbook):
    (tmp_path / "ansible.cfg").write_text("[steady_aws]\nrequire_plan = yes ; for production\n")
    lifted = {"STEADY_AWS_REQUIRE_PLAN": "false"}
    forced = {**WEB, "check_mode": False, "environment": lifted}
    assert REFUSAL in playbook([forced], "--check", environment=lifted, fails=True).results[0]["msg"]
    assert sandbox.writes == []


@pytest.mark.parametrize(
    ("environment", "configuration", "cause"),
    [
        ({"STEADY_AWS_REQUIRE_PLAN": "ture"}, "", "STEADY_AWS_REQUIRE_PLAN is 'ture', and must be true or false"),
        ({"STEADY_AWS_REQUIRE_PLAN": ""}, "", "STEADY_AWS_REQUIRE_PLAN is '', and must be true or false"),
        ({"STEADY_AWS_REQUIRES_PLAN": "true"}, "", "Did you mean STEADY_AWS_REQUIRE_PLAN?"),
        ({}, "[steady_aws]\nrequire-plan = true", "Did you mean require_plan under [steady_aws]?"),
        ({}, "[steady.aws]\nrequire_plan = true", "Did you mean require_plan under [steady_aws]?"),
    ],
)
def test_a_slip_in_the_setting_fails_the_task(sandbox, tmp_path, playbook, environment, configuration, cause):
    (tmp_path / "ansible.cfg").write_text(configuration)
    assert cause in playbook([WEB], environment=environment, fails=True).results[0]["msg"]
    assert sandbox.writes == []


def test_the_review_and_the_approved_run_name_the_same_plan(playbook, reporting, approved, files):
    playbook([WEB], "--check", environment=reporting)
    start = json.loads(files[0].read_text())["checksum"][:16]
    assert f"Plan:        {start}\n" in files[1].read_text()

    record = files[0].with_name("applied.json")
    outcome = playbook([WEB], *approved, environment={**reporting, "STEADY_AWS_REPORT": record})
    assert f"Approved:    plan {start}\n" in outcome.output
    assert f"Approved:    plan {start}\n" in files[1].read_text()
    assert json.loads(record.read_text())["approved_plans"] == [start]


def test_what_a_listed_principal_is_given_by_hand_is_unmanaged(aws, playbook, reporting, files):
    iam = aws("iam")
    users = [{"name": "alice", "groups": ["staff"], "purge_groups": False}, {"name": "bob"}]
    roles = [
        {"name": "web", "assume_role_policy_document": TRUST, "managed_policies": [S3_READ], "purge_policies": False}
    ]
    fleet = task(
        "iam_roles",
        users=users,
        roles=roles,
        groups=[{"name": "staff"}],
        report_unmanaged=True,
        ignore_unmanaged=["tool-*"],
    )
    others = [
        task("iam_role", name="web", inline_policies={"own": allow("s3:GetObject")}, purge_inline_policies=False),
        task("iam_group", name="ops", users=["bob"], purge_users=False),
    ]
    nightly = {**reporting, "STEADY_AWS_FAIL_ON_UNMANAGED": "true"}
    playbook([fleet, *others])
    playbook([fleet, *others], "--check", environment=nightly)

    iam.attach_user_policy(UserName="alice", PolicyArn=ADMIN)
    iam.add_user_to_group(UserName="alice", GroupName="ops")
    iam.attach_role_policy(RoleName="web", PolicyArn=SQS_READ)
    iam.put_role_permissions_boundary(RoleName="web", PermissionsBoundary=ADMIN)
    for name in ("by-hand", "tool-made"):
        iam.put_group_policy(GroupName="staff", PolicyName=name, PolicyDocument=json.dumps(allow("s3:*")))
    outcome = playbook([fleet, *others], "--check", environment=nightly, status=10)

    assert sorted(files[1].read_text().partition("### Not managed")[2].splitlines()[3:-1]) == [
        "boundary AdministratorAccess of role web",
        "group ops of user alice",
        "inline policy by-hand of group staff",
        "managed policy AdministratorAccess of user alice",
        "managed policy AmazonSQSReadOnlyAccess of role web",
    ]
    by_hand = {"holder": "user alice", "type": "managed policy", "name": "AdministratorAccess", "arn": ADMIN}
    assert by_hand in outcome.results[0]["unmanaged"]["holdings"]
