"""The tables of resource types, against the schemas of CloudFormation's registry as cfn-lint ships them."""

import json
from collections import defaultdict
from importlib.resources import files

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access import resource_types
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.granting_types import GRANTING_TYPES
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.inert_types import (
    INERT_PROPERTIES,
    INERT_TYPES,
)
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.policy_holders import MODELLED_TYPES
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.policy_types import POLICY_TYPES
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.resource_types import is_custom
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.disposal import DATA_TYPES
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.schema import TypeSchema
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.naming import names_resource

# Some definitions, such as QuickSight's, are reached by millions of paths.
MOST_VISITS_TO_A_DEFINITION = 8


def property_paths(schema):
    """Return the dotted path of each property that a template can set, at any depth."""
    read_only = {".".join(pointer.replace("/*", "").split("/")[2:]) for pointer in schema.get("readOnlyProperties", [])}
    visits = defaultdict(int)
    paths = set()

    def visit(node, path, open_references):
        if not isinstance(node, dict):
            return
        if (reference := node.get("$ref")) and reference not in open_references:
            visits[path.partition(".")[0], reference] += 1
            if visits[path.partition(".")[0], reference] <= MOST_VISITS_TO_A_DEFINITION:
                target = schema
                for key in reference.split("/")[1:]:
                    target = target.get(key, {})
                visit(target, path, {*open_references, reference})
        for name, child in node.get("properties", {}).items():
            child_path = f"{path}.{name}" if path else name
            if child_path not in read_only:
                paths.add(child_path)
                visit(child, child_path, open_references)
        items = [node.get("items"), node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
        for child in [*items, *node.get("oneOf", []), *node.get("anyOf", []), *node.get("allOf", [])]:
            visit(child, path, open_references)

    visit(schema, "", set())
    return paths


@pytest.fixture(scope="module")
def registry():
    """The property paths of each type, from the schemas of all regions."""
    schemas = files("cfnlint") / "data/schemas"
    regions = [path for path in (schemas / "providers").iterdir() if path.name.endswith(".json")]
    versions = {pair for region in regions for pair in json.loads(region.read_text()).items()}
    paths = defaultdict(set)
    for kind, version in versions:
        paths[kind] |= property_paths(json.loads((schemas / f"resources/{version}.json").read_text()))
    assert len(paths) > 1500
    return dict(paths)


def is_covered_as_a_whole(kind):
    """Tell whether any change to a resource of this type is judged or unknown, whatever its properties."""
    return (
        is_custom(kind)
        or kind.startswith("AWS::Serverless::")
        or kind in MODELLED_TYPES
        or kind in resource_types.DEPLOYS_A_TEMPLATE
        or resource_types.is_grant_as_a_whole(kind)
        or (kind in POLICY_TYPES and POLICY_TYPES[kind].is_separate)
    )


def overlap(path, other):
    return f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.")


def test_every_type_is_classified(registry):
    missing = [kind for kind in registry if not is_covered_as_a_whole(kind) and not resource_types.is_classified(kind)]
    assert missing == []


def test_every_property_whose_name_is_about_access_is_classified(registry):
    missing = []
    for kind in (kind for kind in registry if not is_covered_as_a_whole(kind)):
        classified = resource_types.classified_paths(kind)
        for path in registry[kind]:
            is_about_access = resource_types.suggests_access(path.rpartition(".")[2])
            if is_about_access and not any(overlap(path, known) for known in classified):
                missing.append(f"{kind} {path}")
    assert missing == []


@pytest.mark.parametrize(
    "name", ["Principals", "GranteeArn", "MemberId", "AwsAccountID", "ACCOUNT", "ObjectACL", "ACLs", "accountIds"]
)
def test_the_words_about_access_are_found_in_each_spelling(name):
    assert resource_types.suggests_access(name)


def test_the_tables_name_only_real_types_and_properties(registry):
    assert sorted({*GRANTING_TYPES, *POLICY_TYPES, *INERT_PROPERTIES, *INERT_TYPES} - registry.keys()) == []
    misspelt = []
    for kind, paths in registry.items():
        targets = {path for rule in resource_types.grant_rules(kind) for path in rule.targets}
        misspelt += [f"{kind} {path}" for path in (resource_types.classified_paths(kind) | targets) - paths]
    assert misspelt == []


def test_a_type_that_grants_nothing_is_in_no_other_table():
    assert INERT_TYPES & {*GRANTING_TYPES, *POLICY_TYPES, *INERT_PROPERTIES, *MODELLED_TYPES} == set()


def test_every_property_of_a_primary_identifier_is_known_to_name_its_resource():
    schemas = (json.loads(path.read_text()) for path in (files("cfnlint") / "data/schemas/resources").glob("*.json"))
    identifying = {
        (schema["typeName"], pointer.split("/")[2])
        for schema in schemas
        for pointer in schema.get("primaryIdentifier", ())
        if pointer not in schema.get("readOnlyProperties", ())
    }
    assert len(identifying) > 500
    assert [pair for pair in sorted(identifying) if not names_resource(*pair)] == []


def test_the_types_that_hold_data_exist(registry):
    assert {name for name in DATA_TYPES if not name.startswith("AWS::Serverless::")} <= registry.keys()


def test_every_schema_can_be_read():
    schemas = [
        TypeSchema.parse(path.read_text()) for path in (files("cfnlint") / "data/schemas/resources").glob("*.json")
    ]
    assert len(schemas) > 2000
    assert not any(path.startswith("/") for schema in schemas for path in schema.create_only)
