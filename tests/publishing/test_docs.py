import json
import re

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.steady.aws.plugins.module_utils._task.stacks import STACK_ENTRY

from tests.functional.subjects import SUBJECTS
from tests.support import MODULES, ROOT, entry_of, module_of
from tools import interface, reference


def test_the_reference_is_current():
    on_disk = {path.name: path.read_text() for path in (ROOT / "docs/reference").iterdir() if path.is_file()}
    assert on_disk == reference.pages(), "Run make docs."
    assert all(code in on_disk["shared_options.md"] for code in ("`role_arn`", "`AWS_REGION`", "`steady.aws`"))


def test_the_public_interface_is_as_committed():
    assert list(interface.facts()) == interface.SNAPSHOT.read_text().splitlines(), "If that is meant, run make docs."


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    links = [page.parent / target for page in pages for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_links_to_headings_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page.parent / target if target else page, anchor)
        for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text())
    ]
    assert len(links) > 10
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []


def test_every_module_has_its_action_plugin_and_its_place_in_the_group():
    assert yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["aws"] == MODULES
    assert sorted(path.stem for path in (ROOT / "plugins/action").glob("*.py")) == MODULES


@pytest.mark.parametrize("name", MODULES)
def test_examples_use_real_options(name):
    entry, examples = entry_of(name), yaml.safe_load(module_of(name).EXAMPLES)
    assert examples
    for example in (example for example in examples if "ansible.builtin.copy" not in example):
        checked = ArgumentSpecValidator(entry.argument_spec, **entry.rules).validate(example[f"steady.aws.{name}"])
        assert checked.error_messages == []
        for stack in checked.validated_parameters.get("stacks") or ():
            assert ArgumentSpecValidator(STACK_ENTRY).validate(stack).error_messages == []


@pytest.fixture
def tasks(aws):
    tasks = {s.module: {**s.arrange(aws, "one"), **next(iter(s.stages.values()))} for s in SUBJECTS.values()}
    tasks["iam_role"]["instance_profiles"] = ["a"]
    tasks["cloudformation_stack"].update(preview=True, update_no_echo="on_create")
    fleet = {"roles": [{**tasks["iam_role"], "name": "two", "instance_profiles": []}], "report_unmanaged": True}
    stacks = {"stacks": [{**tasks["cloudformation_stack"], "stack_name": "two"}], "report_unmanaged": True}
    others = {"iam_roles": fleet, "cloudformation_stacks": stacks, "cloudformation_stack_info": {"all_facts": True}}
    others["iam_policy"] = {"iam_type": "role", "iam_name": "one", "policy_name": "other", "state": "absent"}
    return {**tasks, **{name: others.get(name, {}) for name in MODULES if name not in tasks}}


def undocumented(value, documented):
    for item in value if isinstance(value, list) else [value]:
        for key, inner in item.items():
            if key not in documented:
                yield key
            elif "contains" in documented[key]:
                yield from undocumented(
                    list(inner.values()) if key == "cloudformation" else inner, documented[key]["contains"]
                )


def test_all_that_is_returned_is_documented(run, tasks):
    for name, options in tasks.items():
        documented = yaml.safe_load(module_of(name).RETURN)
        if name == "cloudformation_stacks":
            documented["stacks"]["contains"].update(yaml.safe_load(module_of("cloudformation_stack").RETURN))
        result = run(name, **options, guard={"never": ["none:*"]}, check=name == "iam_roles")
        assert set(undocumented(result, documented)) == {"changed", "warnings"}, name
        assert {key for key, value in documented.items() if value["returned"] == "success"} <= result.keys(), name


def test_the_documented_read_only_policy_is_enough_to_check_for_drift(sandbox, run, tasks):
    printed = (ROOT / "docs/reference/read_only_policy.json").read_text()
    for check in (True, False, True):
        sandbox.allowed = json.loads(printed)["Statement"][0]["Action"] if check else None
        for name, options in tasks.items():
            assert "authorized" not in str(run(name, **options, check=check, diff=True))
