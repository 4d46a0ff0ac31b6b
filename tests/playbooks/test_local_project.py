import io
import json
import shutil
import sys
import zipfile

import pytest

from tests.running import output_of
from tests.support import READS, ROOT, planned, task


@pytest.fixture
def project(aws, tmp_path):
    aws("s3").create_bucket(Bucket="deployments")
    return shutil.copytree(ROOT / "examples/local_project", tmp_path / "project")


def greeter(project, keywords=None, **options):
    options = {"template_bucket": "deployments", "template_parameters": {"Greeting": "Hi"}, **options}
    template = str(project / "stacks/parent.yml")
    return [task("cloudformation_stack", keywords, stack_name="greeter", template=template, **options)]


def stored(aws, suffix):
    keys = [item["Key"] for item in aws("s3").list_objects_v2(Bucket="deployments").get("Contents", [])]
    return [aws("s3").get_object(Bucket="deployments", Key=key)["Body"].read() for key in keys if key.endswith(suffix)]


def test_the_example_uploads_only_what_changed(sandbox, aws, play, project):
    def deploy(directory, *arguments):
        return play(directory / "deploy.yml", "-e", "bucket=deployments", *arguments).results[0]

    uploads = ["s3:PutObject"] * 2
    assert planned(deploy(project, "--check")) == [*uploads, "cloudformation:CreateStack"]
    assert sandbox.writes == []
    assert deploy(project)["stack_outputs"]["FunctionName"]
    assert sandbox.writes == [*uploads, "cloudformation:CreateStack"]
    assert zipfile.ZipFile(io.BytesIO(*stored(aws, ".zip"))).namelist() == ["handler.py"]

    fresh = shutil.copytree(project, project.with_name("fresh"), copy_function=shutil.copyfile)
    sandbox.allowed = READS
    assert not deploy(fresh)["changed"]
    assert sandbox.writes == []

    sandbox.allowed = None
    (fresh / "functions/greeter/extra.py").touch()
    assert planned(deploy(fresh)) == [*uploads, "cloudformation:UpdateStack"]


def test_a_module_is_sent_an_archive_only_to_upload_it(playbook, project):
    def archives_sent():
        output = playbook(greeter(project), "-vvv", "-e", "steady_aws_run_on_controller=false").output
        return sum(" PUT " in line and ".zip TO " in line for line in output.splitlines())

    assert archives_sent() == 1
    assert archives_sent() == 0


def test_a_detached_task_uploads_too(aws, playbook, project):
    interpreter = f"ansible_python_interpreter={sys.executable}"
    assert playbook(greeter(project, {"async": 60, "poll": 1}), "-e", interpreter).changed[-1]
    assert len(stored(aws, ".zip")) == 1


def test_vaulted_templates_are_decrypted(aws, playbook, project, tmp_path):
    password = ("--vault-password-file", tmp_path / "password")
    password[1].write_text("password")
    output_of(sys.executable, "-m", "ansible", "vault", "encrypt", *password, *(project / "stacks").iterdir())
    assert playbook(greeter(project), *password).changed == [True]
    assert "Function" in json.loads(*stored(aws, ".template"))["Resources"]


def test_a_local_path_needs_a_bucket(sandbox, playbook, project):
    message = playbook(greeter(project, template_bucket=None), fails=True).results[0]["msg"]
    assert "'service.yml', which Service.TemplateURL in parent.yml names, is a local path" in message
    assert sandbox.calls == []


def test_a_task_can_be_repeated_with_until(playbook, project):
    repeat = {"register": "stack", "until": "stack is not changed", "retries": 1, "delay": 0}
    assert playbook(greeter(project, repeat)).results[-1]["attempts"]
