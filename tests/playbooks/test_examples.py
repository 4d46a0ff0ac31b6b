import json
import random
import re
import sys

import pytest
import yaml

from tests.functional.accounts import populate
from tests.running import output_of
from tests.sandbox.evaluator import allows
from tests.support import (
    ACCOUNT,
    GITHUB,
    IAM,
    READS,
    ROOT,
    allow,
    create_file_system,
    create_instance,
    create_key,
    create_role,
    task,
    template,
)

EXAMPLES = ROOT / "examples"


@pytest.fixture
def converges(sandbox, aws, tmp_path, play):
    """Review an example, apply that plan with no more than the report's policy, and find it converged."""

    def converges(*arguments, also_allowed=(), **options):
        plan = tmp_path / "plan.json"
        reporting = {"ANSIBLE_CALLBACKS_ENABLED": "steady.aws.report", "STEADY_AWS_REPORT": plan}
        play(*arguments, "--check", environment=reporting, **options)
        policies = json.loads(plan.read_text())["policies"]
        create_role(aws, "neighbour")
        sandbox.policy = [*policies.values(), *also_allowed]
        applied = play(*arguments, "-e", json.dumps({"steady_aws_approved_plan": str(plan)}), **options)
        assert {result["changed"] for result in applied.results if "plan" in result} == {True}
        with pytest.raises(aws("iam").exceptions.ClientError, match="AccessDenied"):
            aws("iam").tag_role(RoleName="neighbour", Tags=[{"Key": "a", "Value": "b"}])

        sandbox.policy, sandbox.allowed = None, [*READS, "sts:AssumeRole"]
        assert not any(play(*arguments, **options).changed)
        assert sandbox.writes == []
        sandbox.allowed = None

    return converges


def may_log_in(aws, role, issuer, subject):
    trust = aws("iam").get_role(RoleName=role)["Role"]["AssumeRolePolicyDocument"]
    context = {f"{issuer}:sub": subject, f"{issuer}:aud": "sts.amazonaws.com"}
    principal = {"Federated": f"{IAM}oidc-provider/{issuer}"}
    return allows(trust, "sts:AssumeRoleWithWebIdentity", f"{IAM}role/{role}", principal, context)


def test_every_example_has_its_test():
    playbooks = {
        path.name
        for path in EXAMPLES.rglob("*.yml")
        if path.read_text().count("\n  hosts: ") and "\n- name" in path.read_text()
    }
    tests = "".join(path.read_text() for path in (ROOT / "tests/playbooks").glob("test_*.py"))
    assert len(playbooks) > 5
    assert [name for name in playbooks if name not in tests] == []


def test_role_and_stack(converges):
    converges(EXAMPLES / "role_and_stack.yml")


def test_a_new_role_everywhere(sandbox, aws, converges):
    sandbox.realism.propagation_delay = 3
    create_key(aws, "alias/app")
    variables = {
        "account_id": ACCOUNT,
        "key_id": "alias/app",
        "file_system_id": create_file_system(aws),
        "instance_id": create_instance(aws)[0]["InstanceId"],
        "security_group": "second",
    }
    converges(EXAMPLES / "new_role_everywhere.yml", "-e", json.dumps(variables))


def test_a_baseline_across_accounts(aws, converges):
    accounts = ("222222222222", "333333333333")
    admins = [create_role(aws, "OrganizationAccountAccessRole", account) for account in accounts]
    arguments = ("-i", EXAMPLES / "baseline/accounts.yml", "-e", f"ansible_python_interpreter={sys.executable}")
    converges(EXAMPLES / "baseline/playbook.yml", *arguments, also_allowed=[allow("sts:AssumeRole", admins)])
    assert [len(aws("iam", account).list_roles()["Roles"]) for account in accounts] == [2, 2]


def test_stacks_in_two_accounts(aws, converges, play):
    tools, workload = accounts = ("222222222222", "333333333333")
    admins = [create_role(aws, "OrganizationAccountAccessRole", account) for account in accounts]
    converges(EXAMPLES / "two_accounts/playbook.yml", also_allowed=[allow("sts:AssumeRole", admins)])
    trust = aws("iam", workload).get_role(RoleName="producer")["Role"]["AssumeRolePolicyDocument"]
    assert trust["Statement"][0]["Principal"] == {"AWS": f"arn:aws:iam::{tools}:role/pipeline"}

    play(EXAMPLES / "two_accounts/playbook.yml", "-e", "wanted_state=absent")
    assert [len(aws("iam", account).list_roles()["Roles"]) for account in accounts] == [1, 1]


def test_roles_for_github_actions(aws, converges):
    converges(EXAMPLES / "github_actions.yml")

    def roles_open_to(subject):
        return [role for role in ("deploy", "review", "apply") if may_log_in(aws, role, GITHUB, subject)]

    for repository in ("repo:example/shop", "repo:example@123/shop@456"):
        assert roles_open_to(f"{repository}:ref:refs/heads/main") == ["deploy", "review"]
        assert roles_open_to(f"{repository}:pull_request") == ["review"]
        assert roles_open_to(f"{repository}:environment:production") == ["apply"]
        assert roles_open_to(f"{repository}:ref:refs/heads/other") == []
    assert roles_open_to("repo:example-2@123/shop@456:pull_request") == []


def test_the_github_example_passes_the_guard_and_gets_no_warning(playbook):
    guard = json.dumps({"steady_aws_guard": {"trusted_accounts": []}})
    assert "WARNING" not in playbook(EXAMPLES / "github_actions.yml", "-e", guard).output


def test_each_job_of_the_github_recipes_sets_up_its_python_and_may_ask_for_a_token():
    workflows = map(
        yaml.safe_load, re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/pipeline.md").read_text(), re.S)
    )
    jobs = [
        {**workflow, **job} for workflow in workflows if "on" in workflow for job in workflow.get("jobs", {}).values()
    ]
    assert len(jobs) == 3
    for job in jobs:
        steps = [step.get("uses", "").partition("@")[0] or step["run"].split()[0] for step in job["steps"]]
        assert steps.index("actions/setup-python") < steps.index("pip")
        assert job["permissions"]["id-token"] == "write"


def test_a_role_for_a_service_account(aws, converges):
    converges(EXAMPLES / "irsa.yml")
    issuer = "oidc.eks.us-east-1.amazonaws.com/id/0123456789ABCDEF0123456789ABCDEF"
    assert may_log_in(aws, "shop-worker", issuer, "system:serviceaccount:shop:worker")
    assert not may_log_in(aws, "shop-worker", issuer, "system:serviceaccount:shop:other")


def test_a_saved_export_is_converged_and_rebuilds_the_account(sandbox, aws, tmp_path, play):
    populate(aws("iam"), random.Random(7), roles=30)
    saved = tmp_path / "iam.yml"
    file = ("-e", json.dumps({"account_file": str(saved)}))
    play(EXAMPLES / "whole_account/export.yml", *file)
    assert all(text in saved.read_text() for text in ('!unsafe "{{ 6 * 7 }}"', ': "0123"'))
    sandbox.allowed = READS
    assert not any(play(EXAMPLES / "whole_account/converge.yml", *file).changed)
    direct = {kind: f"{{{{ export.{kind} }}}}" for kind in ("roles", "policies", "oidc_providers")}
    assert not any(play([task("iam_export", {"register": "export"}), task("iam_roles", **direct)]).changed)

    sandbox.reset()
    play(EXAMPLES / "whole_account/converge.yml", *file)
    assert not any(play(EXAMPLES / "whole_account/export.yml", *file).changed)


@pytest.mark.parametrize("release", ["2.0", "3.0"])
def test_a_stored_export_builds_an_account(converges, release):
    """The stored file stands for what users keep. It is never made anew."""
    file = json.dumps({"account_file": str(ROOT / f"tests/playbooks/stored/export-{release}.yml")})
    converges(EXAMPLES / "whole_account/converge.yml", "-e", file)


def test_a_local_project(aws, converges):
    aws("s3").create_bucket(Bucket="artifacts")
    converges(EXAMPLES / "local_project/deploy.yml", "-e", "bucket=artifacts")


def test_the_readmes_tasks(converges):
    [block] = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    converges(yaml.safe_load(block)[0]["tasks"])


@pytest.mark.ecosystem
def test_the_demo_prints_what_the_readme_shows():
    output = output_of(sys.executable, "-m", "tools.demo", cwd=ROOT)
    first_writes = re.findall(r"Writes: (?:iam:)?(\w+)", output)
    assert first_writes == [
        "CreateRole",
        "none",
        "none",
        "CreateOpenIDConnectProvider",
        "none",
        "none",
        "UpdateAssumeRolePolicy",
        "CreateRole",
        "none",
    ]
    [shown] = re.findall(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert [line for line in shown.splitlines() if line not in output] == []


def test_iam_policy_tasks_leave_the_other_policies_alone_and_show_their_diff(aws, play):
    create_role(aws, "web")
    for name in ("old", "other"):
        aws("iam").put_role_policy(RoleName="web", PolicyName=name, PolicyDocument=json.dumps(allow("s3:*")))
    of_web = {"iam_type": "role", "iam_name": "web"}
    logs = {**of_web, "policy_name": "logs", "policy_json": json.dumps(allow("logs:*"))}
    old = {**of_web, "policy_name": "old", "state": "absent"}
    outcome = play([{"steady.aws.iam_policy": options} for options in (logs, old, logs)], "--diff")
    assert outcome.changed == [True, True, False]
    assert "role web gains   logs:* on *" in outcome.output
    assert sorted(aws("iam").list_role_policies(RoleName="web")["PolicyNames"]) == ["logs", "other"]


def test_the_guide_to_a_baseline_shows_its_example():
    guide = (ROOT / "docs/guides/baseline.md").read_text()
    shown = list(map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", guide, re.S)))
    assert shown == [
        yaml.safe_load((EXAMPLES / f"baseline/{name}.yml").read_text()) for name in ("accounts", "playbook")
    ]


def test_the_guide_to_a_project_of_stacks(sandbox, tmp_path, play, reporting, approved):
    guide = (ROOT / "docs/guides/project.md").read_text()
    (site := tmp_path / "site.yml").write_text(re.search(r"```yaml\n(.*?)```", guide, re.S)[1])
    text, outputs = {"Type": "String"}, {"Bucket": {"Value": {"Ref": "Bucket"}}, "VpcId": {"Value": "vpc-1"}}
    (tmp_path / "network.yml").write_text(json.dumps(template(None, outputs, Bucket={"Type": "AWS::S3::Bucket"})))
    (tmp_path / "orders.yml").write_text(json.dumps(template({"Vpc": text, "Stage": text})))
    for arguments, writes in ((["-e", "only=network"], 1), ([], 1), (["-e", "wanted=absent"], 2)):
        play(site, *arguments, "--check", environment=reporting)
        play(site, *arguments, *approved)
        assert len(sandbox.writes) == writes
