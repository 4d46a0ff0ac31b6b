import json
import shutil
import tarfile

import pytest

from tests.running import output_of
from tests.support import MODULES, READS, ROOT, TRUST, allow, task, template, trusting

pytestmark = pytest.mark.ecosystem

# What this commit converged must need no write from the working tree. Move it to each release in turn.
EARLIER_COMMIT = "f8b26736a7fce493d5b2c690bce7e7cac63c824c"
# The release that wrote plans in format 1.
FORMAT_1_COMMIT = "3db9b40c23a6498d068bba4555bd4ac562121ddf"


@pytest.fixture
def archive(tmp_path, checkout, tool):
    for litter in (".env", ".venv/secret", ".build/venv/file", "plugins/modules/__pycache__/x.pyc"):
        (checkout / litter).parent.mkdir(parents=True, exist_ok=True)
        (checkout / litter).touch()
    tool("ansible-galaxy", "collection", "build", "--output-path", tmp_path)
    return next(tmp_path.glob("steady-aws-*.tar.gz"))


def test_the_archive_holds_no_development_files(archive):
    with tarfile.open(archive) as opened:
        names = opened.getnames()
    assert {name.partition("/")[0] for name in names} == {
        *("CHANGELOG.md", "COPYING", "FILES.json", "MANIFEST.json", "README.md", "requirements.txt"),
        *("changelogs", "docs", "examples", "meta", "plugins"),
    }
    assert [name for name in names if "__pycache__" in name or "/." in name] == []


def test_galaxy_accepts_the_archive(tmp_path, archive, tool):
    output = tool("python", "-m", "galaxy_importer.main", archive, cwd=tmp_path, HOME=tmp_path)
    assert "Importer processing completed successfully" in output
    assert all(f"Loading module {name}" in output for name in MODULES)
    assert [line for line in output.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


@pytest.mark.parametrize("source", ["archive", "git"])
def test_an_installed_copy_runs_the_demos_playbook(request, tmp_path, checkout, tool, playbook, source):
    origin = request.getfixturevalue("archive") if source == "archive" else f"git+file://{checkout}"
    installed = tmp_path / "installed"
    tool("ansible-galaxy", "collection", "install", "--offline", "--force", "-p", installed, origin, cwd=tmp_path)
    assert "botocore>=1.31" in tool("ansible-builder", "introspect", installed)
    shutil.rmtree(checkout)
    example = installed / "ansible_collections/steady/aws/examples/role_and_stack.yml"
    assert playbook(example, collections=installed).changed == [True, True]


def test_ansible_builder_accepts_the_recipe_for_an_execution_environment(tmp_path, tool):
    recipe = (ROOT / "docs/guides/pipeline.md").read_text().partition("## An execution environment")[2]
    (tmp_path / "execution-environment.yml").write_text(recipe.partition("```yaml")[2].partition("```")[0])
    (tmp_path / "requirements.yml").write_text("collections: [steady.aws]")
    tool("ansible-builder", "create", "--output-filename", "Containerfile", cwd=tmp_path)
    assert "ansible-galaxy collection install" in (tmp_path / "context/Containerfile").read_text()


@pytest.fixture
def release(request, tmp_path):
    """The collections folder of the last release, or of the commit that a test names."""
    earlier = tmp_path / "earlier/ansible_collections/steady/aws"
    earlier.mkdir(parents=True)
    output_of(
        "git", "archive", "--output", tmp_path / "earlier.tar", getattr(request, "param", EARLIER_COMMIT), cwd=ROOT
    )
    output_of("tar", "-xf", tmp_path / "earlier.tar", cwd=earlier)
    shutil.copytree(earlier / "examples", tmp_path / "examples")
    return tmp_path / "earlier"


EXAMPLES = ["role_and_stack.yml", "github_actions.yml", "irsa.yml", "local_project/deploy.yml"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_upgrade_writes_nothing(sandbox, aws, tmp_path, playbook, release, name):
    aws("s3").create_bucket(Bucket="artifacts")
    example = (tmp_path / "examples" / name, "-e", "bucket=artifacts")
    assert any(playbook(*example, collections=release).changed)
    sandbox.allowed = READS
    assert not any(playbook(*example).changed)
    assert sandbox.writes == []


@pytest.mark.parametrize("release", [FORMAT_1_COMMIT, EARLIER_COMMIT], indirect=True)
def test_a_plan_of_an_earlier_release_is_applied(aws, tmp_path, playbook, release):
    aws("s3").create_bucket(Bucket="templates")
    aws("s3").put_object(Bucket="templates", Key="app", Body=json.dumps(template()).encode())
    playbook([task("iam_role", name="web", assume_role_policy_document=TRUST, inline_policies={"a": allow("s3:*")})])
    edit = {"assume_role_policy_document": trusting("222222222222"), "inline_policies": {"a": allow("sqs:*")}}
    tasks = [
        task("iam_role", name="web", description="new", **edit),
        task("cloudformation_stack", stack_name="app", template_url="https://templates.s3.us-east-1.amazonaws.com/app"),
    ]
    plan = tmp_path / "plan.json"
    reporting = {"ANSIBLE_CALLBACKS_ENABLED": "steady.aws.report", "STEADY_AWS_REPORT": plan}
    playbook(tasks, "--check", collections=release, environment=reporting)
    assert playbook(tasks, "-e", json.dumps({"steady_aws_approved_plan": str(plan)})).changed == [True, True]


@pytest.mark.parametrize("release", [FORMAT_1_COMMIT], indirect=True)
def test_a_plan_in_format_1_pins_a_policy_with_an_unknown_value(
    sandbox, tmp_path, playbook, release, reporting, approved
):
    """That release kept only a placeholder for such a policy among those that a role's verdict rested on."""
    body = template(outputs={"Arn": {"Value": {"Fn::GetAtt": ["Queue", "Arn"]}}})
    playbook([task("iam_managed_policy", name="shared", policy=allow("*"))])
    stack, narrowing, attaching = tasks = [
        task("cloudformation_stack", {"register": "s"}, stack_name="app", template_body=body),
        task("iam_managed_policy", name="shared", policy=allow("sqs:*", "{{ s.stack_outputs.Arn }}")),
        task("iam_role", name="web", assume_role_policy_document=TRUST, managed_policies=["shared"]),
    ]
    playbook(tasks, "--check", collections=release, environment=reporting)
    assert "document of policy shared differs" in playbook([stack, attaching], *approved, fails=True).results[1]["msg"]
    # Such a plan does not ask for all of its writes.
    assert playbook([stack, narrowing], *approved, environment=reporting).changed == [False, True]
    assert playbook(tasks, *approved).changed == [False, False, True]
