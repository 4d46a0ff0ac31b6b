"""Fixtures for the tests that use the sandbox. pyproject.toml loads this as a pytest plugin."""

import collections
import functools
import gc
import json
import os
import time

import boto3
import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.steady.aws.plugins.module_utils._approval.plan import write_index
from ansible_collections.steady.aws.plugins.module_utils._approval.record import Record
from ansible_collections.steady.aws.plugins.module_utils._cloudformation import cfn_lint
from ansible_collections.steady.aws.plugins.module_utils._kinds.registry import KINDS
from ansible_collections.steady.aws.plugins.module_utils._values.clock import Clock

from tests.sandbox.server import Sandbox
from tests.support import entry_of


def pytest_collection_finish():
    """Keep the collector from going through the tests and the service models again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


class FakeClock(Clock):
    def __init__(self):
        self.start = self.time = time.time()
        self.sleeps = []

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.time += seconds
        # ministack works on stacks in the background, and needs a moment of real time.
        time.sleep(0.002)

    @property
    def elapsed(self):
        return self.time - self.start


@pytest.fixture(scope="session")
def running_sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def sandbox(running_sandbox, monkeypatch):
    running_sandbox.reset()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in running_sandbox.settings().items():
        monkeypatch.setenv(name, value)
    return running_sandbox


@pytest.fixture(scope="session")
def clients(running_sandbox):
    @functools.cache
    def client(service, account="sandbox"):
        session = boto3.Session(account, "dummy", region_name="us-east-1")
        return session.client(service, endpoint_url=running_sandbox.url)

    return client


@pytest.fixture
def aws(sandbox, clients):
    """Plain boto3 clients, to arrange things and to look at them behind the collection's back."""
    return clients


@pytest.fixture
def progress():
    return []


@pytest.fixture
def notes():
    """What tasks have left for the rest of the playbook run, by topic."""
    return collections.defaultdict(list)


@pytest.fixture
def journal(tmp_path_factory):
    """The directory of the playbook run's journal."""
    return tmp_path_factory.mktemp("journal")


@pytest.fixture
def run(sandbox, clock, progress, notes, journal):
    """Run a module's logic on the fake clock. The sandbox's log then holds just this run.

    Each is a playbook run of its own, unless `same_run` is set. `briefing` can add reported, approved and files.
    `fails` is a part of the message that it must fail with, True where the test reads that itself, or None for either.
    Runs with the same `memory` are items of one loop.
    """
    sandbox.realism.clock = clock

    def run(module, check=False, diff=False, fails=False, same_run=False, briefing=None, memory=None, **options):
        entry = entry_of(module)
        checked = ArgumentSpecValidator(entry.argument_spec, **entry.rules).validate(options)
        assert not checked.error_messages
        sandbox.requests = []
        if not same_run:
            notes.clear()
            for file in journal.iterdir():
                file.unlink(missing_ok=True)
        predictions = {"reads_predictions": check, "leaves_predictions": check}
        briefing = {"journal": journal, "check": check, "diff": diff, **predictions, **(briefing or {})}
        if "approved" in briefing:
            briefing.update(_as_loaded(briefing.pop("approved"), journal / "plan"))
        result, left = entry.run(checked.validated_parameters, briefing, progress.append, clock, memory)
        for topic, entries in json.loads(json.dumps(left)).items():
            notes[topic] += entries
        assert [action for action in result.get("required_permissions", ()) if not KINDS.targets_of(action)] == []
        assert "it is not known what that acts on" not in str(result["warnings"])
        assert fails is None or result.get("failed", False) == bool(fails), result.get("msg", result)
        assert not isinstance(fails, str) or fails in result["msg"]
        return json.loads(json.dumps(result))

    return run


def _as_loaded(records, path):
    """Return what the controller tells a task of a plan with these records."""
    if not path.exists():
        write_index([Record.from_json(record) for record in records if "calls" in record], path)
    return {"approved_id": "plan", "approved_index": str(path)}


@pytest.fixture
def recent_botocore():
    """For newer parts of AWS's API, such as DescribeEvents."""
    if tuple(map(int, boto3.__version__.split(".")[:2])) < (1, 43):
        pytest.skip("This botocore is too old.")


@pytest.fixture(autouse=True)
def _without_cfn_lint(request, monkeypatch):
    """It takes seconds, so only the tests that are marked `cfn_lint` have it."""
    if not request.node.get_closest_marker("cfn_lint"):
        monkeypatch.setattr(cfn_lint, "is_installed", lambda: False)
