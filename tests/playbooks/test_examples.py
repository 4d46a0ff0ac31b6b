import json
import re
import sys

import yaml

from tests.running import output_of
from tests.support import ACCOUNT, READS, ROOT, create_file_system, create_instance, create_key, create_role

EXAMPLES = ROOT / "examples"


def converges(sandbox, play, *arguments, **options):
    assert all(play(*arguments, **options).changed)
    sandbox.allowed = [*READS, "sts:AssumeRole"]
    assert not any(play(*arguments, **options).changed)
    assert sandbox.writes == []
    sandbox.allowed = None


def test_every_example_has_its_test_here():
    playbooks = {path.name for path in EXAMPLES.rglob("*.yml") if isinstance(yaml.safe_load(path.read_text()), list)}
    assert playbooks == {"role_and_stack.yml", "new_role_everywhere.yml", "playbook.yml"}


def test_role_and_stack(sandbox, play):
    converges(sandbox, play, EXAMPLES / "role_and_stack.yml")


def test_a_new_role_everywhere(sandbox, aws, play):
    sandbox.realism.propagation_delay = 3
    create_key(aws, "alias/app")
    variables = {
        "account_id": ACCOUNT,
        "key_id": "alias/app",
        "file_system_id": create_file_system(aws),
        "instance_id": create_instance(aws)[0]["InstanceId"],
        "security_group": "second",
    }
    converges(sandbox, play, EXAMPLES / "new_role_everywhere.yml", "-e", json.dumps(variables))


def test_a_baseline_across_accounts(sandbox, aws, play):
    accounts = ("222222222222", "333333333333")
    for account in accounts:
        create_role(aws, "OrganizationAccountAccessRole", account)
    interpreter = f"ansible_python_interpreter={sys.executable}"
    converges(
        sandbox, play, EXAMPLES / "baseline/playbook.yml", "-i", EXAMPLES / "baseline/accounts.yml", "-e", interpreter
    )
    assert [len(aws("iam", account).list_roles()["Roles"]) for account in (*accounts, ACCOUNT)] == [2, 2, 0]


def test_the_readmes_tasks(sandbox, play):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert blocks
    for block in blocks:
        [described] = yaml.safe_load(block)
        converges(sandbox, play, described["tasks"])


def test_the_demo_prints_what_the_readme_shows():
    output = output_of(sys.executable, "-m", "tools.demo", cwd=ROOT)
    assert re.findall("Writes: (none|iam:CreateRole)", output) == ["iam:CreateRole", "none", "none"]
    [shown] = re.findall(r"```diff\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert [line for line in shown.splitlines() if line not in output] == []
