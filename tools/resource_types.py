"""Write the tables of what is taken to grant nothing, from the registry's schemas as cfn-lint ships them.

They have all that the schemas have, and that `granting_types.py` and `policy_types.py` do not. So each line that a run
adds is a claim: read the schema of that type, and if it can decide access, put it into one of those and run again.
"""

import json
import textwrap
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access import inert_types, resource_types
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.policy_holders import MODELLED_TYPES

FILE = Path(inert_types.__file__)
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


def schemas():
    """Yield the schema of each type, in each version that some region has."""
    folder = files("cfnlint") / "data/schemas"
    regions = [path for path in (folder / "providers").iterdir() if path.name.endswith(".json")]
    for kind, version in {pair for region in regions for pair in json.loads(region.read_text()).items()}:
        yield kind, json.loads((folder / f"resources/{version}.json").read_text())


def registry():
    """Return the property paths of each type."""
    paths = defaultdict(set)
    for kind, schema in schemas():
        paths[kind] |= property_paths(schema)
    return dict(paths)


def is_covered_as_a_whole(kind):
    """Tell whether any change to a resource of this type is judged or unknown, whatever its properties."""
    return (
        resource_types.is_custom(kind)
        or kind.startswith("AWS::Serverless::")
        or kind in MODELLED_TYPES
        or kind in resource_types.DEPLOYS_A_TEMPLATE
        or resource_types.is_grant_as_a_whole(kind)
        or resource_types.is_separate_policy(kind)
    )


def overlap(path, other):
    return f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.")


def inert_properties(kind, paths):
    """Return the properties that have a word about access in them, at any depth, where that decides nothing."""
    deciding = resource_types.deciding_paths(kind)
    about_access = (path for path in paths if resource_types.suggests_access(path.rpartition(".")[2]))
    return sorted({path.partition(".")[0] for path in about_access if not any(overlap(path, one) for one in deciding)})


def tables(paths_by_type):
    """Return the text of the two tables: the properties by type, and the remaining types by service."""
    properties, types = {}, defaultdict(list)
    for kind in sorted(kind for kind in paths_by_type if not is_covered_as_a_whole(kind)):
        _vendor, service, name = kind.split("::")
        if inert := inert_properties(kind, paths_by_type[kind]):
            properties[f"{service}::{name}"] = inert
        elif not resource_types.deciding_paths(kind):
            types[service].append(name)

    def text(table):
        rows = (f"{heading}: {' '.join(words)}" for heading, words in sorted(table.items()))
        return "\n".join(textwrap.fill(row, 116, initial_indent=" " * 4, subsequent_indent=" " * 8) for row in rows)

    return text(properties), text(types)


def source(paths_by_type):
    """Return the module with new tables. Each is the text between a pair of triple quotes."""
    parts = FILE.read_text().split('"""')
    parts[3], parts[5] = (f"\n{table}\n" for table in tables(paths_by_type))
    return '"""'.join(parts)


if __name__ == "__main__":
    FILE.write_text(source(registry()))
