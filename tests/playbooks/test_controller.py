"""When a task runs on the controller, and that it makes no difference."""

import getpass
import json
import re
import sys

import pytest

from tests.running import ansible_environment, output_of
from tests.support import IAM, MODULES, TRUST, create_role, task, template

INFO = {"steady.aws.iam_role_info": {"name": "web"}}


def places(outcome):
    return re.findall(r"steady\.aws: running (?:on the (controller.*)|as a module, because (.*))", outcome.output)


def test_the_module_runs_wherever_the_outcome_could_differ(tmp_path, playbook):
    other_python = tmp_path / "python"
    other_python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    other_python.chmod(0o755)
    (tmp_path / "hosts").write_text(f"elsewhere ansible_connection=local ansible_python_interpreter={other_python}")
    (tmp_path / "connection_plugins").mkdir()
    (tmp_path / "connection_plugins/far.py").write_text(
        "from ansible.plugins.connection import local\nDOCUMENTATION = local.DOCUMENTATION\n"
        "class Connection(local.Connection):\n    transport = 'far'\n"
    )
    cases = {
        "controller": {},
        "steady_aws_run_on_controller is false": {"vars": {"steady_aws_run_on_controller": False}},
        "the connection is not local": {"vars": {"ansible_connection": "far"}},
        "the task uses become": {"become": True, "become_user": getpass.getuser()},
        "the task uses async": {"async": 60, "poll": 1, "vars": {"ansible_async_dir": str(tmp_path)}},
        f"the task's Python is {other_python}": {"delegate_to": "elsewhere"},
        "the task's environment changes how Python starts": {"environment": {"PYTHONPATH": "/nowhere"}},
    }
    outcome = playbook([{**INFO, **keywords} for keywords in cases.values()], "-vvv", "-i", tmp_path / "hosts")
    assert ["".join(place) for place in places(outcome)] == list(cases)
    assert [result["iam_roles"] for result in outcome.results] == [[]] * len(cases)


def test_a_task_delegated_to_localhost_runs_on_the_controller(tmp_path, playbook):
    (tmp_path / "hosts").write_text("server ansible_host=127.0.0.1 ansible_python_interpreter=/nowhere/python")
    outcome = playbook([{**INFO, "delegate_to": "localhost"}], "-vvv", "-i", tmp_path / "hosts", hosts="server")
    assert places(outcome) == [("controller", "")]


def test_a_local_host_with_no_python_chosen_runs_on_the_controller(tmp_path, playbook):
    (tmp_path / "hosts").write_text("account ansible_connection=local")
    assert places(playbook([INFO], "-vvv", "-i", tmp_path / "hosts", hosts="account")) == [("controller", "")]


def test_without_botocore_the_module_runs_and_says_what_to_install(tmp_path, playbook):
    (tmp_path / "botocore.py").write_text("raise ImportError")
    outcome = playbook([INFO], "-vvv", environment={"PYTHONPATH": tmp_path}, fails=True)
    assert places(outcome) == [("", "botocore is not installed")]
    assert "pip install 'botocore>=1.31'" in outcome.results[0]["msg"]


def test_on_macos_a_subprocess_runs_unless_the_user_says_otherwise(tmp_path, playbook):
    (tmp_path / "vars_plugins").mkdir()
    (tmp_path / "vars_plugins/macos.py").write_text(
        "import types\nfrom ansible.plugins.vars import BaseVarsPlugin\n"
        "class VarsModule(BaseVarsPlugin):\n    def get_vars(self, *arguments):\n"
        "        from ansible_collections.steady.aws.plugins.plugin_utils import controller\n"
        "        controller.sys = types.SimpleNamespace(platform='darwin', executable=controller.sys.executable)\n"
        "        return {}\n"
    )
    (tmp_path / "hosts").write_text("account ansible_connection=local\nother ansible_connection=local")
    tasks = [INFO, {**INFO, "delegate_to": "other"}, {**INFO, "vars": {"steady_aws_run_on_controller": True}}]
    outcome = playbook(tasks, "-vvv", "-i", tmp_path / "hosts", hosts="account")
    assert places(outcome) == [("controller, in a subprocess", "")] * 2 + [("controller", "")]
    assert "discovered" not in outcome.output


def test_one_subprocess_serves_a_tasks_items_each_with_its_own_environment(sandbox, aws, playbook, reporting, approved):
    keywords = {"loop": ["222222222222", "sandbox", "sandbox"], "environment": {"AWS_ACCESS_KEY_ID": "{{ item }}"}}
    tasks = [task("iam_role", keywords, name="web", assume_role_policy_document=TRUST)]
    apart = ("-e", "steady_aws_run_on_controller=subprocess")
    assert "2 to create" in playbook(tasks, *apart, "--check", environment=reporting).output
    [result] = playbook(tasks, *apart, *approved).results
    accounts = [(item["iam_role"]["arn"].split(":")[4], item["changed"]) for item in result["results"]]
    assert accounts == [("222222222222", True), ("123456789012", True), ("123456789012", False)]

    playbook([task("iam_role_info", {"loop": [1, 2]}, name="x", assume_role={"role_arn": f"{IAM}role/web"})], *apart)
    assert len(sandbox.sent("sts:AssumeRole")) == 1
    assert "path" in playbook([task("iam_role", name="web", path="/other/")], *apart, fails=True).results[0]["msg"]


@pytest.mark.parametrize("safe_path", ["1", ""])
def test_the_subprocess_takes_nothing_else_for_the_collection(tmp_path, playbook, safe_path):
    (tmp_path / "library/plugins").mkdir(parents=True)
    (tmp_path / "library/plugins/__init__.py").touch()
    (tmp_path / "botocore.py").write_text("raise SystemExit")
    environment = {"PYTHONPATH": tmp_path / "library", "PYTHONSAFEPATH": safe_path}
    [result] = playbook([INFO], "-e", "steady_aws_run_on_controller=subprocess", environment=environment).results
    assert not result.get("failed")


def test_a_misspelt_placement_names_the_variable_and_its_values(playbook):
    [result] = playbook([INFO], "-e", "steady_aws_run_on_controller=subproces", fails=True).results
    assert "steady_aws_run_on_controller must be true, false or subprocess" in result["msg"]


@pytest.mark.ecosystem
def test_an_ansible_that_is_too_old_gets_one_sentence(sandbox, tmp_path, reporting):
    output_of(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "old", "ansible-core==2.18.6")
    tasks = [task(name, {"ignore_errors": True}) for name in MODULES]
    (tmp_path / "site.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    environment = ansible_environment(sandbox, tmp_path, PYTHONPATH=tmp_path / "old", **reporting)
    output = output_of(sys.executable, "-m", "ansible.cli.playbook", tmp_path / "site.yml", env=environment)
    assert output.count("steady.aws needs ansible-core 2.19 or later, and this is 2.18.6.") == len(MODULES)
    assert "callback" not in output


def test_each_loop_item_has_its_own_environment(sandbox, aws, play):
    items = [
        {"AWS_ACCESS_KEY_ID": "222222222222"},
        {},
        {"AWS_ACCESS_KEY_ID": "333333333333"},
        {"AWS_REGION": "eu-west-1"},
    ]
    keywords = {"loop": items, "environment": "{{ item }}"}
    [result] = play([task("iam_role", keywords, name="web", assume_role_policy_document=TRUST)]).results
    accounts = [item["iam_role"]["arn"].split(":")[4] for item in result["results"]]
    assert accounts == ["222222222222", "123456789012", "333333333333", "123456789012"]
    assert sandbox.requests[-1].region == "eu-west-1"


def test_loop_items_share_an_assumed_role_only_with_their_like(sandbox, aws, playbook):
    a, b = create_role(aws, "a"), create_role(aws, "b")
    playbook([task("iam_role_info", {"loop": [a, a, b, a]}, name="x", assume_role={"role_arn": "{{ item }}"})])
    assert [params["RoleArn"] for params in sandbox.sent("sts:AssumeRole")] == [a, b]
    keys = [request.access_key for request in sandbox.requests if request.action == "iam:GetRole"]
    assert keys[0] == keys[1] == keys[3] != keys[2]


@pytest.mark.ecosystem
def test_both_paths_give_the_same_results_and_messages(tmp_path, aws, playbook):
    create_role(aws, "web")
    (tmp_path / "policy.json").write_text('{"Statement": [{"Effect": "Allow"}]}')
    tasks = [
        task("iam_role", name="web", tags={"a": True}, max_session_duration="7200"),
        task("iam_role", name="web", managed_policies="unknown,AmazonSNSRole"),
        task("iam_role", name="web", role_name="web"),
        task("iam_role", name="web", description="holds {{ key }}", access_key="a", secret_key="{{ key }}"),
        task("iam_role", name="web", colour="red"),
        task("iam_role", name="web", state="gone"),
        task("iam_role", name="web", path="/other/"),
        task("iam_role"),
        task("iam_roles", roles=[{"name": "web", "tags": {"a": "b"}}, {"name": "new"}]),
        task("iam_roles", roles=[{"name": "web", "colour": "red"}]),
        task("iam_role_info", name="web", path="/"),
        task("cloudformation_stack", stack_name="app", template_body=template(), stack_policy="policy.json"),
        task("cloudformation_stack", stack_name="app", template_body=template(), template="a.yml"),
    ]
    here, as_module = (
        playbook(
            tasks,
            "--check",
            "--diff",
            "-e",
            "key=hush-hush",
            ignore_errors=True,
            vars={"steady_aws_run_on_controller": switch},
        )
        for switch in (True, False)
    )
    for ours, theirs in zip(here.results, as_module.results, strict=True):
        assert ours == theirs
    assert "hush-hush" not in here.output + as_module.output
    assert sum(result["failed"] for result in here.results) == 7


@pytest.mark.parametrize("no_log", [False, True])
def test_long_waits_show_progress_unless_no_log_is_set(sandbox, playbook, no_log):
    sandbox.realism.propagation_delay = 3
    tasks = [
        task("iam_role", name="web", assume_role_policy_document=TRUST),
        task(
            "cloudformation_stack",
            stack_name="app",
            template_body=template(),
            role_arn=f"{IAM}role/web",
            role_settle_time=0,
        ),
    ]
    output = playbook(tasks, no_log=no_log).output
    expected = 0 if no_log else 1
    assert (output.count("for IAM"), output.count("AWS::SQS::Queue Queue CREATE_COMPLETE")) == (expected, expected)
