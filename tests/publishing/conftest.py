import shutil

import pytest

from tests.running import ansible_environment, output_of
from tests.support import ROOT


@pytest.fixture
def checkout(tmp_path):
    """The working tree as a repository of its own, at the path that Ansible's tools want.

    ansible-test does not follow a link, and in an ignored folder it skips everything and succeeds.
    """
    copy = tmp_path / "source/ansible_collections/steady/aws"
    for name in output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "Working tree", "--no-verify")):
        output_of(*git, *command, cwd=copy)
    return copy


@pytest.fixture
def tool(sandbox, tmp_path, checkout):
    def tool(*command, cwd=checkout, **variables):
        return output_of(
            *command, cwd=cwd, env=ansible_environment(sandbox, tmp_path, checkout.parents[2], **variables)
        )

    return tool
