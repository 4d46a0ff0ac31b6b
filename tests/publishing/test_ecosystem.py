"""Ansible's own tools. Each test also shows that its tool ran something."""

import re
import shutil
import sys

import pytest

from tests.support import ROOT, THOROUGH

pytestmark = pytest.mark.ecosystem

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture
def ansible_test(tool):
    def ansible_test(command, *arguments):
        # A home of its own keeps the user's cache clean, and keeps the tool's virtual environments between runs.
        home = ROOT / ".build/ansible-test" / command
        (home / ".ansible/test/cache").mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "tools/get_pip.py", home / ".ansible/test/cache/get_pip_24_2.py")
        return tool("ansible-test", command, "--local", "--python", PYTHON, "--color", "no", *arguments, HOME=home)

    return ansible_test


def test_sanity(checkout, ansible_test):
    assert not list(checkout.glob("tests/sanity/ignore*"))
    ran = set(re.findall(r'Running sanity test "([\w-]+)"', ansible_test("sanity")))
    assert {"validate-modules", "pylint", "import", "ansible-doc", "changelog"} <= ran


def test_units(ansible_test):
    # pytest runs all of them anyway, so a few are enough to show that ansible-test can.
    some = [] if THOROUGH else ["tests/unit/test_gate.py", "tests/unit/test_path_kinds.py"]
    assert int(re.findall(r"(\d+) passed", ansible_test("units", "--num-workers", "1", *some))[-1]) > 100


def test_integration(sandbox, aws, checkout, ansible_test):
    sandbox.realism.propagation_delay = 1
    (checkout / "tests/integration/integration_config.yml").write_text(f"sandbox_port: {sandbox.port}\n")
    ran = re.findall(r"Running (\w+) integration test", ansible_test("integration"))
    assert {*ran, "setup_aws"} == {path.name for path in (ROOT / "tests/integration/targets").iterdir()}
    iam, ec2 = aws("iam"), aws("ec2")
    left = [
        *iam.list_roles()["Roles"],
        *iam.list_open_id_connect_providers()["OpenIDConnectProviderList"],
        *iam.list_instance_profiles()["InstanceProfiles"],
        *iam.list_policies(Scope="Local")["Policies"],
        *aws("cloudformation").describe_stacks()["Stacks"],
        *aws("efs").describe_file_systems()["FileSystems"],
        *(group for group in ec2.describe_security_groups()["SecurityGroups"] if group["GroupName"] != "default"),
    ]
    assert left == []
    assert {"kms:ScheduleKeyDeletion", "ec2:TerminateInstances"} <= set(sandbox.writes)


def test_molecule(sandbox, tool):
    output = tool("molecule", "test", SANDBOX_PORT=sandbox.port, NO_COLOR=1)
    assert "The stack is up" in output
    assert sandbox.calls.count("cloudformation:GetTemplate") == 1
    assert [action.partition(":")[2] for action in sandbox.writes] == [
        "CreateRole",
        "CreateStack",
        "DeleteStack",
        "DeleteRole",
    ]


def test_ansible_lint(tool):
    output = tool("ansible-lint", "--offline", "--nocolor")
    assert int(re.search(r"0 failure\(s\), 0 warning\(s\) in (\d+) files processed", output)[1]) > 30
    assert "'production'" in output


def test_the_docs_linter(checkout, tool):
    command = (
        "antsibull-docs",
        "lint-collection-docs",
        "--plugin-docs",
        "--validate-collection-refs",
        "self",
        "--skip-rstcheck",
        ".",
    )
    tool(*command)
    module = checkout / "plugins/modules/iam_role.py"
    module.write_text(module.read_text().replace("O(instance_profiles)", "O(no_such_option)"))
    with pytest.raises(AssertionError, match="no_such_option"):
        tool(*command)


def test_the_changelog(checkout, tool):
    tool("antsibull-changelog", "lint")
    tool("antsibull-changelog", "lint-changelog-yaml", "--strict", "changelogs/changelog.yaml")
    version = re.search(r"^version: (.*)", (checkout / "galaxy.yml").read_text(), re.M)[1]
    assert f"\n  {version}:\n" in (checkout / "changelogs/changelog.yaml").read_text()
