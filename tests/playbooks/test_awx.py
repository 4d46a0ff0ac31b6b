"""A review and its apply as two jobs that share no disk, run by ansible-runner as AWX runs them."""

import json
import re
import subprocess

import pytest
import yaml

from tests.running import ansible_environment
from tests.support import ROOT, TRUST, task

ansible_runner = pytest.importorskip("ansible_runner")

RECIPE = re.search(r"## AWX\n.*?```yaml\n(.*?)```", (ROOT / "docs/guides/pipeline.md").read_text(), re.DOTALL)[1]


@pytest.fixture
def job(sandbox, tmp_path_factory):
    def job(description, *arguments, **extra_variables):
        """Return the job's status, its output, and the artifacts that a workflow would pass on."""
        home = tmp_path_factory.mktemp("job")
        role = task("iam_role", name="web", assume_role_policy_document=TRUST, description=description)
        (home / "project").mkdir()
        plays = [{"hosts": "localhost", "gather_facts": False, "tasks": [role]}, *yaml.safe_load(RECIPE)]
        (home / "project/site.yml").write_text(yaml.safe_dump(plays, sort_keys=False))
        environment = ansible_environment(sandbox, home, ANSIBLE_CALLBACKS_ENABLED="steady.aws.report")
        options = {"envvars": environment, "extravars": extra_variables, "cmdline": " ".join(arguments)}
        done = ansible_runner.run(private_data_dir=home, playbook="site.yml", quiet=True, **options)
        [stats] = (event for event in done.events if event["event"] == "playbook_on_stats")
        with done.stdout as output:
            return done.status, output.read(), json.loads(json.dumps(stats["event_data"]["artifact_data"]))

    return job


def test_the_plan_travels_as_an_artifact_and_binds_the_second_job(sandbox, job):
    status, review, artifacts = job("reviewed", "--check")
    assert (status, list(artifacts), sandbox.writes) == ("successful", ["steady_aws_approved_plan"], [])
    [plan_id] = set(re.findall(r"Plan: +(\w{16})", review))

    status, output, _artifacts = job("edited since", **artifacts)
    assert (status, sandbox.writes) == ("failed", [])
    assert "The approved plan does not cover role web" in output
    assert "damaged or cut short" in job("reviewed", **{name: text[:-9] for name, text in artifacts.items()})[1]
    assert "the plan has expired" in job("reviewed", steady_aws_plan_max_age=0, **artifacts)[1]

    status, output, _artifacts = job("reviewed", **artifacts)
    assert (status, sandbox.writes) == ("successful", ["iam:CreateRole"])
    assert f"Approved:    plan {plan_id}" in output


@pytest.mark.parametrize("is_rescued", [False, True])
def test_a_review_in_which_a_host_has_failed_gives_no_plan(sandbox, tmp_path, is_rescued):
    failing = {"block": [{"assert": {"that": "inventory_hostname == 'a'"}}], "rescue": [{"debug": {}}] * is_rescued}
    plays = [{"hosts": "a,b", "gather_facts": False, "tasks": [failing]}, *yaml.safe_load(RECIPE)]
    (tmp_path / "site.yml").write_text(yaml.safe_dump(plays, sort_keys=False))
    environment = ansible_environment(sandbox, tmp_path, ANSIBLE_CALLBACKS_ENABLED="steady.aws.report")
    command = ["ansible-playbook", "-i", "a,b", tmp_path / "site.yml", "--check"]
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert ("so there is no plan" not in done.stdout) == is_rescued
    assert (done.returncode == 0) == is_rescued
