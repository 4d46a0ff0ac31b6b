"""The tables of resource types, against the schemas of CloudFormation's registry as cfn-lint ships them."""

import json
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
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.disposal import (
    DATA_TYPES,
    REACHABLE_TYPES,
)
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.refusals import NAME_PROPERTIES
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.schema import TypeSchema
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.naming import names_resource

from tools import resource_types as tool


@pytest.fixture(scope="module")
def registry():
    """The property paths of each type, from the schemas of all regions."""
    paths = tool.registry()
    assert len(paths) > 1500
    return paths


def test_the_inert_types_are_what_the_tool_makes_of_the_schemas(registry):
    assert tool.FILE.read_text() == tool.source(registry), "run make resource-types, and read what it adds"


def test_every_type_is_classified(registry):
    assert [
        kind for kind in registry if not (tool.is_covered_as_a_whole(kind) or resource_types.is_classified(kind))
    ] == []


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


def test_the_types_that_can_be_reached_exist(registry):
    assert {name for name in REACHABLE_TYPES if not name.startswith("AWS::Serverless::")} <= registry.keys()


def test_a_type_with_a_fixed_name_is_replaced_by_making_the_new_resource_first():
    schemas = {kind: schema for kind, schema in tool.schemas() if kind in NAME_PROPERTIES}
    assert [kind for kind, name in NAME_PROPERTIES.items() if name not in schemas[kind]["properties"]] == []
    assert [kind for kind, schema in schemas.items() if schema.get("replacementStrategy") == "delete_then_create"] == []
