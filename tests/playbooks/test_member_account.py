"""The manual's guard on everyday changes to an ordinary member account. The cases are model-labelled."""

import re

import pytest
import yaml

from tests.functional.member_account import AUDIT, BASELINE, CHANGES, GUARD
from tests.support import ROOT, create_bucket, create_role, task


@pytest.fixture
def changes(aws, run):
    create_bucket(aws, "acme-data")
    for name in ("administrator", "reader"):
        create_role(aws, name, AUDIT)
    run(BASELINE.module, **BASELINE.options)
    return [task(module, {"name": name}, **options) for name, ((module, options), _danger) in CHANGES.items()]


def test_the_guard_is_the_one_that_the_manual_shows_first():
    first = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/reference/topics/guard.md").read_text(), re.S)[1]
    [play] = yaml.safe_load(first)
    assert play["module_defaults"]["group/steady.aws.aws"]["guard"].keys() == GUARD.keys()


def test_the_guard_refuses_only_what_leads_to_an_administrator_or_an_outsider(playbook, changes):
    defaults = {"group/steady.aws.aws": {"guard": GUARD}}
    results = playbook(changes, "--check", module_defaults=defaults, ignore_errors=True).results

    refusals = {name: result["msg"] for name, result in zip(CHANGES, results, strict=True) if result["failed"]}
    assert len(CHANGES) == 20
    assert all(result["changed"] or result["failed"] for result in results)
    assert refusals.keys() == {name for name, change in CHANGES.items() if change.danger}
    assert [name for name, message in refusals.items() if CHANGES[name].danger not in message] == []


def test_the_page_of_all_the_changes_has_few_lines_of_paths(playbook, changes, reporting, files):
    playbook(changes, "--check", environment=reporting)

    paths = files[1].read_text().partition("### Paths opened")[2].split("```")[1].splitlines()[1:]
    assert len(paths) <= 20
    assert any(line.startswith("role github-web can become an administrator") for line in paths)
