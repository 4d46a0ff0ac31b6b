"""The sandbox as a user of the collection gets it: a Python package, and a molecule scenario to copy."""

import os
import shutil
import socket
import sys

import pytest
import tomllib
import yaml

from tests.running import COLLECTIONS, ansible_environment, output_of
from tests.support import ROOT, task

pytestmark = pytest.mark.ecosystem

PEER = ROOT / ".build/peer"
LIST_ROLES = "import boto3; print(boto3.client('iam').list_roles()['Roles'])"


def test_pip_installs_one_command_that_serves_another(tmp_path, checkout):
    site = tmp_path / "site"
    output_of(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, checkout)
    assert output_of("git", "status", "--porcelain", "--ignored", cwd=checkout) == ""
    command = (site / "bin/steady-aws-sandbox", sys.executable, "-c", f"{LIST_ROLES}; exit(7)")
    environment = {"PYTHONPATH": str(site), "AWS_PROFILE": "production"}
    assert output_of(*command, status=7, cwd=tmp_path, env=environment) == "[]\n"


def test_the_package_takes_the_emulators_that_are_tested():
    tested = (ROOT / "tests/requirements/sandbox.txt").read_text().replace("[server]", "").splitlines()
    assert set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]) <= set(tested)


@pytest.fixture
def elsewhere():
    """Stands for the real AWS, and for the way there. A call to it is refused, and fails the scenario."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def test_the_scenario_keeps_any_task_from_the_shells_account(sandbox, tmp_path, elsewhere):
    tasks = [task("iam_role_info"), {"ansible.builtin.command": {"argv": [sys.executable, "-c", LIST_ROLES]}}]
    # These two take part where they are installed. `make test-adoption` fetches amazon.aws.
    if PEER.exists():
        tasks.append({"amazon.aws.iam_role_info": {}})
    if shutil.which("aws"):
        tasks.append({"ansible.builtin.command": "aws iam list-roles"})
    scenario = shutil.copytree(ROOT / "extensions/molecule/default", tmp_path / "molecule/default")
    (scenario / "converge.yml").write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    keys = "aws_access_key_id = AKIAPROFILE\naws_secret_access_key = real\n"
    (tmp_path / "credentials").write_text(f"[production]\n{keys}[sandbox]\n{keys}[default]\n{keys}")
    shell = {
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "EC2_ACCESS_KEY"), "AKIASHELL"),
        **dict.fromkeys(("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"), "real"),
        **dict.fromkeys(("AWS_PROFILE", "AWS_DEFAULT_PROFILE"), "production"),
        **dict.fromkeys(("AWS_ENDPOINT_URL", "AWS_URL", "https_proxy", "http_proxy"), elsewhere),
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials",
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true",
        "no_proxy": "",
    }
    environment = ansible_environment(sandbox, tmp_path, f"{COLLECTIONS}{os.pathsep}{PEER}", **shell)
    output_of("molecule", "converge", cwd=tmp_path, env=environment)
    assert sandbox.calls.count("iam:ListRoles") == len(tasks)
    assert {request.access_key for request in sandbox.requests} == {"sandbox"}
    assert not any("x-amz-security-token" in request.headers for request in sandbox.requests)
