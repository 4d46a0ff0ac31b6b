import json
import re

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from tests.support import (
    ACCOUNT,
    MODULES,
    ROOT,
    TRUST,
    allow,
    create_file_system,
    create_instance,
    create_key,
    entry_of,
    granting,
    module_of,
    template,
)
from tools import interface, reference


def test_the_reference_is_current():
    on_disk = {path.name: path.read_text() for path in (ROOT / "docs/reference").iterdir()}
    assert on_disk == reference.pages(), "Run make docs."
    assert all(code in on_disk["kms_key_policy.md"] for code in ("`kms:DescribeKey`", "`AWS_REGION`", "`steady.aws`"))


def test_the_public_interface_is_as_committed():
    assert list(interface.facts()) == interface.SNAPSHOT.read_text().splitlines(), "If that is meant, run make docs."


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    links = [page.parent / target for page in pages for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_every_module_has_its_action_plugin_its_target_and_its_place_in_the_group():
    assert yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["aws"] == MODULES
    assert sorted(path.stem for path in (ROOT / "plugins/action").glob("*.py")) == MODULES
    assert sorted(path.name for path in (ROOT / "tests/integration/targets").iterdir()) == [*MODULES, "setup_aws"]


@pytest.mark.parametrize("name", MODULES)
def test_examples_use_real_options(name):
    entry, examples = entry_of(name), yaml.safe_load(module_of(name).EXAMPLES)
    assert examples
    for example in examples:
        checked = ArgumentSpecValidator(entry.argument_spec, **entry.rules).validate(example[f"steady.aws.{name}"])
        assert checked.error_messages == []


@pytest.fixture
def tasks(aws):
    role = {"name": "web", "assume_role_policy_document": TRUST, "managed_policies": ["AmazonSNSRole"]}
    role.update(inline_policies={"a": allow("s3:*")}, create_instance_profile=True)
    create_key(aws, "alias/app")
    grant = granting("kms:*", ACCOUNT)
    return {
        "iam_role": role,
        "iam_roles": {"roles": [{**role, "name": name} for name in "ab"]},
        "iam_role_info": {},
        "iam_managed_policy": {"name": "read", "policy": allow("s3:*")},
        "cloudformation_stack": {"stack_name": "app", "template_body": template(), "preview": True},
        "cloudformation_stack_info": {"all_facts": True},
        "kms_key_policy": {"key_id": "alias/app", "policy": grant},
        "efs_file_system_policy": {"file_system_id": create_file_system(aws), "policy": grant},
        "ec2_instance_access": {"instance_id": create_instance(aws)[0]["InstanceId"], "security_groups": ["second"]},
    }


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
    assert sorted(tasks) == MODULES
    for name, options in tasks.items():
        documented = yaml.safe_load(module_of(name).RETURN)
        result = run(name, **options)
        assert set(undocumented(result, documented)) == {"changed", "warnings"}, name
        assert {key for key, value in documented.items() if value["returned"] == "success"} <= result.keys(), name


def test_the_documented_read_only_policy_is_enough_to_check_for_drift(sandbox, run, tasks):
    [printed] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/credentials.md").read_text(), re.S)
    for check in (True, False, True):
        sandbox.allowed = json.loads(printed)["Statement"][0]["Action"] if check else None
        for name, options in tasks.items():
            assert run(name, **options, check=check)["warnings"] == []
