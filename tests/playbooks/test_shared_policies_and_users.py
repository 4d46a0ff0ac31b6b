"""Hosts that share a resource policy, and the nightly look for what nobody manages."""

import getpass
import sys
import time

from tests.functional.policy_holders import NAMED
from tests.sandbox import faults
from tests.support import ACCOUNT, granting, task

HOSTS = ["a", "b", "c", "d"]


def test_hosts_that_share_a_policy_keep_each_others_statements_under_a_plan(sandbox, aws, play, reporting, approved):
    queue = NAMED["queue"]
    arn = queue.create(aws, "jobs")
    # Without a lock, all would read the policy before any has written it.
    sandbox.latency = 0.2
    own = granting("sqs:SendMessage", ACCOUNT, Sid="{{ inventory_hostname }}", Resource=arn)
    name = "{{ 'jobs' if inventory_hostname < 'c' else '" + arn + "' }}"
    tasks = [task("sqs_queue_policy", queue=name, policy=own, purge_statements=False)]
    arguments = ("-i", ",".join(HOSTS), "-c", "local", "-e", f"ansible_python_interpreter={sys.executable}")
    play(tasks, *arguments, "--check", environment=reporting, hosts="all")
    assert play(tasks, *arguments, *approved, hosts="all").changed == [True] * 4
    assert sorted(statement["Sid"] for statement in queue.statements(aws, "jobs")) == HOSTS
    assert len(sandbox.writes) == 4


def test_a_host_with_become_takes_turns_with_a_local_one_however_long_that_takes(sandbox, aws, playbook):
    queue = NAMED["queue"]
    own = granting("sqs:SendMessage", ACCOUNT, Sid="{{ inventory_hostname }}", Resource=queue.create(aws, "jobs"))
    sandbox.on("sqs:SetQueueAttributes", lambda request, proceed: time.sleep(4) or proceed(), times=1)
    become = {"become": "{{ inventory_hostname == 'b' }}", "become_user": getpass.getuser()}
    tasks = [task("sqs_queue_policy", become, queue="jobs", policy=own, purge_statements=False, wait_timeout=1)]
    playbook(tasks, "-i", "a,b,c", "-c", "local", "-e", f"ansible_python_interpreter={sys.executable}", hosts="all")
    assert sorted(statement["Sid"] for statement in queue.statements(aws, "jobs")) == ["a", "b", "c"]


def test_a_user_made_by_hand_is_drift(sandbox, aws, playbook, reporting):
    tasks = [task("iam_roles", users=[{"name": "alice"}], report_unmanaged=True), task("iam_group", name="staff")]
    nightly = {**reporting, "STEADY_AWS_FAIL_ON_UNMANAGED": "true"}
    playbook(tasks)
    playbook(tasks, "--check", environment=nightly)

    sandbox.on("iam:ListSAMLProviders", faults.deny)
    assert "SAML providers were not listed" in playbook(tasks, "--check", environment=nightly, status=11).output
    aws("iam").create_user(UserName="intruder")
    output = playbook(tasks, "--check", environment=nightly, status=10).output
    assert "2 unchanged, 1 not managed." in output
    assert "user intruder, created 20" in output
