"""Paths and iam_access_info through ansible-playbook: the page, a loop, and other tools in between."""

import json
import re
import sys

import pytest

from tests.functional.reviews import ADMIN
from tests.sandbox import faults
from tests.support import ACCOUNT, IAM, ROOT, TRUST, allow, github_trust, task, trusting

EXAMPLE = ROOT / "examples/vendor_access.yml"
ASSUMING = ("-e", json.dumps({"vendor_actions": ["sts:AssumeRole"]}))
LISTING = "iam:GetAccountAuthorizationDetails"
PATH = "account 999999999999 can become an administrator: role vendor -> role break-glass (AdministratorAccess)"


def test_the_page_has_the_paths_and_the_answer_and_its_plan_applies(sandbox, play, reporting, files, approved):
    play(EXAMPLE)
    play(EXAMPLE, "--check", *ASSUMING, environment=reporting)
    page = files[1].read_text()
    assert f"### Paths opened\n\n```text\n{PATH}\nrole vendor can become an administrator" in page
    assert (
        "Who is, or can become, an administrator:\n"
        "  account 999999999999: through role vendor -> role break-glass; "
        "an administrator by managed policy AdministratorAccess\n"
        "  role break-glass: an administrator by managed policy AdministratorAccess; no use on record\n"
    ) in page
    assert "Who can enter from outside the trusted accounts:\n  account 999999999999: role vendor\n" in page
    assert "Service control policies are not counted" in page
    assert '```mermaid\nflowchart LR\n  n0["account 999999999999"]\n  n1["role vendor"]\n' in page
    assert sandbox.calls.count(LISTING) == 1
    play(EXAMPLE, *ASSUMING, *approved)
    assert sandbox.writes == ["iam:PutRolePolicy"]


def test_the_page_says_when_paths_were_not_checked(sandbox, playbook, reporting, files):
    sandbox.on(LISTING, faults.deny)
    vendor = task("iam_role", name="vendor", assume_role_policy_document=trusting("999999999999"))
    playbook([vendor], "--check", environment=reporting)
    assert f"role vendor: paths were not checked, since this caller may not call {LISTING}" in files[1].read_text()


def test_names_stay_text_in_the_graph(playbook, reporting, files):
    subject = 'repo:o/r:ref:"]; click n0 href "javascript:x" <b>`x`</b> %%{init}%% direction TB'
    admin = {"assume_role_policy_document": github_trust(subject), "inline_policies": {"all": allow("*")}}
    playbook([task("iam_role", name="end", **admin), task("iam_access_info")], "--check", environment=reporting)
    [graph] = re.findall(r"```mermaid\nflowchart LR\n(.*?)\n```", files[1].read_text(), re.S)
    label = r'"(?:[A-Za-z0-9 -]|#\d+;)+"'
    assert len(graph.splitlines()) == 3
    assert all(re.fullmatch(rf"  n\d\[{label}\]|  n\d -->\|{label}\| n\d", line) for line in graph.splitlines())


def test_a_loop_lists_the_account_once_and_sees_its_own_earlier_items(sandbox, play):
    trusts = [trusting("999999999999"), *(trusting(f"{IAM}role/r{number}") for number in range(2))]
    items = [{"name": f"r{number}", "trust": trust} for number, trust in enumerate(trusts)]
    looped = task("iam_role", {"loop": items}, name="{{ item.name }}", assume_role_policy_document="{{ item.trust }}")
    assert "account 999999999999 can become role r2: role r0 -> role r1 -> role r2" in play([looped], "--diff").output
    assert sandbox.calls.count(LISTING) == 1


def test_a_later_task_sees_what_another_tool_has_written_in_between(playbook):
    script = f"import boto3; boto3.client('iam').attach_role_policy(RoleName='ops', PolicyArn='{ADMIN}')"
    assuming = {"assume_role_policy_document": trusting(ACCOUNT), "inline_policies": {"a": allow("sts:AssumeRole")}}
    tasks = [
        task("iam_role", name="ops", assume_role_policy_document=trusting(ACCOUNT)),
        {"ansible.builtin.command": {"argv": [sys.executable, "-c", script]}},
        task("iam_role", name="ci", **assuming),
    ]
    outcome = playbook(tasks, "-e", json.dumps({"steady_aws_guard": {"never": ["iam:*"]}}), fails=True)
    assert "role ci can become an administrator: role ops" in outcome.output


@pytest.mark.parametrize("arguments", [(), ("--check",)], ids=["real", "check"])
def test_of_two_hosts_that_each_add_half_of_a_path_one_is_refused(sandbox, playbook, play, arguments):
    halves = {
        "a": {"name": "ci", "inline_policies": {"a": allow("sts:AssumeRole", f"{IAM}role/ops")}},
        "b": {"name": "ops", "assume_role_policy_document": trusting(ACCOUNT)},
    }
    closed = {"assume_role_policy_document": TRUST}
    playbook([task("iam_role", name="ci", **closed), task("iam_role", name="ops", managed_policies=[ADMIN], **closed)])
    variables = {"halves": halves, "steady_aws_guard": {"never": ["iam:*"]}}
    variables.update(ansible_connection="local", ansible_python_interpreter=sys.executable)
    own = {
        key: f"{{{{ halves[inventory_hostname].{key} | default(omit) }}}}" for half in halves.values() for key in half
    }
    sandbox.latency = 0.05

    outcome = play([task("iam_role", **own)], "-i", "a,b", *arguments, hosts="all", vars=variables, fails=True)

    [refusal] = [result["msg"] for result in outcome.results if "msg" in result]
    assert "role ci can become an administrator: role ops" in refusal
    assert len(sandbox.writes) == (0 if arguments else 1)


def test_the_page_names_the_outsider_who_shares_in_a_roles_gain(playbook, reporting, files):
    playbook([task("iam_role", name="vendor", assume_role_policy_document=trusting("999999999999"))])

    playbook([task("iam_role", name="vendor", inline_policies={"a": allow("s3:*")})], "--check", environment=reporting)

    assert re.search(r"role vendor gains s3:\* .* is open to account 999999999999", files[1].read_text())
