"""Fixtures that run ansible-playbook. pyproject.toml loads this as a pytest plugin."""

import json
import os
from dataclasses import dataclass

import pytest
import yaml

from tests.running import COLLECTIONS, ansible_environment, output_of
from tests.support import ROOT


def as_module(*values):
    """Return the case of a test that repeats it with tasks as modules. `make test-ecosystem` runs those."""
    return pytest.param(*values, marks=pytest.mark.ecosystem)


@dataclass
class Outcome:
    output: str
    results: list

    @property
    def changed(self):
        return [result.get("changed", False) for result in self.results]


@pytest.fixture(scope="session")
def packaged_modules(tmp_path_factory):
    return tmp_path_factory.mktemp("packaged")


@pytest.fixture
def playbook(sandbox, tmp_path, packaged_modules):
    """Run a playbook file, or a list of tasks, through ansible-playbook. The sandbox's log then holds just this run."""

    def playbook(source, *arguments, fails=False, status=0, collections=COLLECTIONS, environment=None, **play):
        if isinstance(source, list):
            plays = [{"hosts": "localhost", "gather_facts": False, **play, "tasks": source}]
            source = tmp_path / "playbook.yml"
            source.write_text(yaml.safe_dump(plays, sort_keys=False))
        record = tmp_path / "record"
        record.write_text("")
        callbacks = ROOT / "tests/playbooks/callback_plugins"
        variables = ansible_environment(
            sandbox, tmp_path, collections, ANSIBLE_CALLBACK_PLUGINS=callbacks, RECORD=record, **environment or {}
        )
        if collections == COLLECTIONS:
            variables["PACKAGED_MODULES"] = str(packaged_modules)
        sandbox.requests = []
        output = output_of("ansible-playbook", source, *arguments, env=variables, status=2 if fails else status)
        assert "Traceback" not in output
        assert "DEPRECATION" not in output or collections != COLLECTIONS
        return Outcome(output, [json.loads(line) for line in record.read_text().splitlines()])

    return playbook


@pytest.fixture(params=["controller", as_module("module")])
def play(request, playbook):
    """The same, once for each of the two ways in which a task can run."""
    switch = f"steady_aws_run_on_controller={request.param == 'controller'}"
    if request.param == "module" and "MODULE_PYTHON" in os.environ:
        switch = f"ansible_python_interpreter={os.environ['MODULE_PYTHON']}"
    return lambda source, *arguments, **options: playbook(source, "-e", switch, *arguments, **options)


@pytest.fixture
def files(tmp_path):
    """The paths of the report's JSON and its page."""
    return tmp_path / "plan.json", tmp_path / "plan.md"


@pytest.fixture
def reporting(files):
    names = {"STEADY_AWS_REPORT": files[0], "STEADY_AWS_REPORT_MARKDOWN": files[1]}
    return {"ANSIBLE_CALLBACKS_ENABLED": "steady.aws.report", **names}


@pytest.fixture
def approved(files):
    return "-e", json.dumps({"steady_aws_approved_plan": str(files[0])})
