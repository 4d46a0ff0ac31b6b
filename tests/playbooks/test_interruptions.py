"""Every write is in the result and the report, however a run ends and wherever its tasks run."""

import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import yaml
from ansible.release import __version__ as ansible_version
from packaging.version import Version

from tests.playbooks.fixtures import as_module
from tests.running import ansible_environment, output_of
from tests.sandbox import faults
from tests.support import IAM, S3_READ, TRUST, allow, create_role, planned, task, template

ROLE = task("iam_role", name="web", assume_role_policy_document=TRUST, managed_policies=[S3_READ])
WRITTEN = "Written by tasks that did not finish\n  role web: iam:CreateRole (the role does not exist)"


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.json"


@pytest.fixture
def reporting(report):
    return {"ANSIBLE_CALLBACKS_ENABLED": "steady.aws.report", "STEADY_AWS_REPORT": report}


@pytest.fixture
def far(tmp_path):
    """The variables of a host that is not local, and so shares no files with the controller."""
    (tmp_path / "connection_plugins").mkdir()
    (tmp_path / "connection_plugins/far.py").write_text(
        "from ansible.plugins.connection import local\nDOCUMENTATION = local.DOCUMENTATION\n"
        "class Connection(local.Connection):\n    transport = 'far'\n"
    )
    return {"ansible_connection": "far", "ansible_python_interpreter": sys.executable}


@pytest.fixture
def hang(sandbox):
    """Hold a call until the test ends. Return an event that is set when the call arrives."""
    arrived, released = threading.Event(), threading.Event()

    def hang(action):
        def hold(request, proceed):
            arrived.set()
            released.wait(120)

        sandbox.on(action, hold, times=1)
        return arrived

    yield hang
    released.set()


def applied_writes(report):
    records = json.loads(report.read_text())["resources"]
    return [write["action"] for record in records for write in record.get("writes", ()) if write["applied"]]


def saved(tmp_path, tasks):
    path = tmp_path / "site.yml"
    path.write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    return path


def test_a_task_that_times_out_returns_and_reports_its_writes(play, hang, report, reporting):
    hang("iam:AttachRolePolicy")
    outcome = play([{**ROLE, "timeout": 6}], environment=reporting, fails=True)
    [result] = outcome.results
    assert result["msg"].startswith("The task's timeout of 6 s has passed")
    assert result["timedout"] == {"period": 6}
    assert result["changed"]
    # The second got no answer, and so counts as made.
    assert planned(result) == applied_writes(report) == ["iam:CreateRole", "iam:AttachRolePolicy"]
    assert WRITTEN in outcome.output


def test_a_task_after_one_that_timed_out_waits_for_its_writes(sandbox, playbook, hang):
    hang("iam:AttachRolePolicy")
    sandbox.on("iam:GetRole", faults.stale(600), skip=1, times=2)
    tasks = [
        {**ROLE, "timeout": 6, "ignore_errors": True},
        task("iam_role", name="web", state="absent", propagation_timeout=8),
    ]
    assert planned(playbook(tasks).results[1]) == ["iam:DeleteRole"]


@pytest.mark.skipif(Version(ansible_version) < Version("2.19.4"), reason="Ctrl-C reaches only Ansible's last worker.")
@pytest.mark.parametrize("on_controller", [True, as_module(False)], ids=["controller", "module"])
def test_after_ctrl_c_the_report_has_the_writes(sandbox, tmp_path, hang, report, reporting, on_controller):
    arrived = hang("iam:AttachRolePolicy")
    switch = f"steady_aws_run_on_controller={on_controller}"
    process = subprocess.Popen(
        ["ansible-playbook", saved(tmp_path, [ROLE]), "-e", switch],
        env=ansible_environment(sandbox, tmp_path, **reporting),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert arrived.wait(120)
    process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 99
    assert "the run: It was interrupted" in output
    assert WRITTEN in output
    assert applied_writes(report) == ["iam:CreateRole", "iam:AttachRolePolicy"]
    assert json.loads(report.read_text())["changed"]


def await_processes(tmp_path):
    """Wait until no process is left that has this folder in OF_THIS_RUN."""

    def is_of_this_run(environment):
        with contextlib.suppress(OSError):
            return f"OF_THIS_RUN={tmp_path}\0".encode() in environment.read_bytes()

    deadline = time.monotonic() + 60
    while any(map(is_of_this_run, Path("/proc").glob("[0-9]*/environ"))):
        assert time.monotonic() < deadline, "A process has outlived its run."
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the processes in /proc.")
@pytest.mark.parametrize(
    ("place", "ending"),
    [
        ("controller", signal.SIGKILL),
        as_module("module", signal.SIGHUP),
        as_module("far", signal.SIGKILL),
        as_module("async", signal.SIGTERM),
    ],
)
def test_no_write_starts_once_ansible_playbook_has_gone(sandbox, tmp_path, far, place, ending):
    arrived, has_gone = threading.Event(), threading.Event()

    def hold(request, proceed):
        arrived.set()
        has_gone.wait(120)
        return proceed()

    sandbox.on("cloudformation:CreateStack", hold, times=1)
    keywords = {
        "controller": {},
        "module": {"vars": {"steady_aws_run_on_controller": False}},
        "far": {"vars": far},
        "async": {"async": 60, "poll": 1, "vars": {"ansible_async_dir": str(tmp_path)}},
    }
    stacks = [{"stack_name": name, "template_body": template()} for name in "abcd"]
    site = saved(tmp_path, [task("cloudformation_stacks", keywords[place], stacks=stacks, concurrency=1)])
    environment = ansible_environment(sandbox, tmp_path, OF_THIS_RUN=tmp_path)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(["ansible-playbook", site], env=environment, **streams)
    assert arrived.wait(120)
    process.send_signal(ending)
    # Its end is not collected yet, so it stays a zombie.
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    has_gone.set()
    await_processes(tmp_path)
    process.wait()
    assert sandbox.writes == ["cloudformation:CreateStack"]


def test_a_check_that_broke_off_is_no_plan(playbook, report, reporting):
    broken = {"debug": {}, "changed_when": True, "notify": "no such handler"}
    playbook([ROLE, broken], "--check", environment=reporting, status=1)
    approved = json.dumps({"steady_aws_approved_plan": str(report)})
    assert "a check that failed" in playbook([ROLE], "-e", approved, fails=True).results[0]["msg"]


@pytest.mark.parametrize("reported", [True, False])
def test_with_a_full_disk_each_result_is_true_and_the_message_is_clear(sandbox, tmp_path, reported):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    tasks = [
        task(
            "iam_role",
            {"ignore_errors": True, "register": "made", "loop": list(range(20))},
            name="r{{ item }}",
            assume_role_policy_document=TRUST,
        ),
        {"debug": {"msg": "{{ made.results | select('changed') | length }} changed"}},
    ]
    callbacks = {"ANSIBLE_CALLBACKS_ENABLED": "steady.aws.report"} if reported else {}
    environment = ansible_environment(sandbox, tmp_path, PYTHONDONTWRITEBYTECODE=1, **callbacks)
    command = ("ansible-playbook", saved(tmp_path, tasks), "-e", "steady_aws_run_on_controller=true")
    output = output_of(*command, env=environment, preexec_fn=fill_the_disk)
    made = [params["RoleName"] for params in sandbox.sent("iam:CreateRole")]
    assert 0 < len(made) < 20
    assert f'"{len(made)} changed"' in output
    assert set(re.findall(r'"msg": "(The run cannot keep track of its writes|Task failed)', output)) == {
        "The run cannot keep track of its writes"
    }
    if reported:
        written = output.partition("Written by tasks that did not finish")[2]
        assert re.findall(r"\br\d+\b", written) == made


def test_a_report_that_does_not_fit_on_the_disk_is_left_empty(sandbox, tmp_path, report, reporting):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    report.write_text("the last review")
    environment = ansible_environment(sandbox, tmp_path, PYTHONDONTWRITEBYTECODE=1, **reporting)
    failing = [task("aws_caller_info", {"ignore_errors": True}, region="{{ undefined }}") for _task in range(10)]
    output = output_of(
        "ansible-playbook", saved(tmp_path, failing), env=environment, preexec_fn=fill_the_disk, status=1
    )
    assert "could not write its file" in output
    assert report.read_text() == ""


def test_a_report_without_a_folder_is_found_before_any_write(sandbox, tmp_path, playbook, reporting):
    environment = {**reporting, "STEADY_AWS_REPORT_MARKDOWN": tmp_path / "out/report.md"}
    [result] = playbook([ROLE], environment=environment, status=1).results
    assert "out/report.md, because its folder does not exist" in result["msg"]
    assert sandbox.calls == []
    make_folder = {"file": {"path": str(tmp_path / "out"), "state": "directory"}}
    assert playbook([task("aws_caller_info"), make_folder, ROLE], environment=environment).changed == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize("place", ["controller", as_module("module"), as_module("far")])
def test_four_hosts_make_one_version(sandbox, aws, tmp_path, playbook, far, place):
    aws("iam").create_policy(PolicyName="p", PolicyDocument=json.dumps(allow("s3:A")))
    local = {**far, "ansible_connection": "local", "steady_aws_run_on_controller": place == "controller"}
    sandbox.latency = 0.2
    tasks = [task("iam_managed_policy", name="p", policy=allow("s3:B"))]
    outcome = playbook(tasks, "-i", "a,b,c,d,", hosts="all", vars=far if place == "far" else local)
    assert sorted(outcome.changed) == [False, False, False, True]
    assert len(aws("iam").list_policy_versions(PolicyArn=f"{IAM}policy/p")["Versions"]) == 2


@pytest.mark.parametrize("first_task", [as_module("async"), as_module("far")])
def test_a_later_task_knows_of_a_write_from_the_background_or_from_afar(
    sandbox, aws, tmp_path, playbook, far, first_task
):
    create_role(aws, "web")
    sandbox.on("iam:ListAttachedRolePolicies", faults.edit(r"<member>[\s\S]*</member>", ""), skip=2, times=2)
    keywords = {
        "async": {"async": 60, "poll": 1, "vars": {"ansible_async_dir": str(tmp_path)}},
        "far": {"vars": far},
    }
    detach = task("iam_role", {"vars": far} if first_task == "far" else {}, name="web", managed_policies=[])
    results = playbook([{**ROLE, **keywords[first_task]}, detach]).results
    assert planned(results[-1]) == ["iam:DetachRolePolicy"]


def test_the_report_keeps_a_files_mode_a_link_and_a_pipe(tmp_path, playbook, report, reporting):
    private, pipe = tmp_path / "private.json", tmp_path / "pipe"
    private.touch(mode=0o600)
    report.symlink_to(private)
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    playbook([ROLE], "--check", environment={**reporting, "STEADY_AWS_REPORT_MARKDOWN": pipe})
    assert b"role web" in os.read(reader, 65536)
    os.close(reader)
    assert json.loads(private.read_text())["changed"]
    assert (report.is_symlink(), pipe.is_fifo(), private.stat().st_mode & 0o777) == (True, True, 0o600)


def test_the_journal_is_for_its_user_alone_and_goes_with_the_run(tmp_path, playbook):
    find = {
        "find": {
            "paths": str(tmp_path),
            "patterns": "steady.aws",
            "file_type": "directory",
            "recurse": True,
            "hidden": True,
        }
    }
    [directory] = playbook([ROLE, find]).results[1]["files"]
    assert directory["mode"] == "0700"
    assert not os.path.exists(directory["path"])


def test_an_async_task_that_cannot_take_turns_says_so(tmp_path, playbook, far):
    keywords = {"async": 60, "poll": 1, "vars": {**far, "ansible_async_dir": str(tmp_path)}}
    outcome = playbook([task("iam_managed_policy", keywords, name="p", policy=allow("s3:A"))])
    assert "cannot take turns" in " ".join(outcome.output.split())
