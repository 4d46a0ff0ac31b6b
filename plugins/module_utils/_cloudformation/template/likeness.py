"""Compare two templates, or two values, allowing for what CloudFormation does not return as it was sent."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping
from typing import Any

from ..._values.trees import map_keys_and_texts
from .model import Template
from .resolve import Resolved
from .syntax import as_text

# CloudFormation returns characters outside ASCII as question marks, and not always one for one.
_UNREADABLE_RUN = re.compile(r"[?\x80-\U0010ffff]+")
_DOCUMENTATION_KEYS = ("Description", "Metadata", "AWSTemplateFormatVersion", "ConstraintDescription")


class Likeness(enum.IntEnum):
    """How alike two values are, from the most alike to the least."""

    SAME = enum.auto()
    # They match except in characters outside ASCII, which cannot be read back. So they may still differ.
    SAME_WHERE_READABLE = enum.auto()
    # They differ as 30 and "30" do. CloudFormation may see no update in that.
    SAME_BUT_FOR_QUOTES = enum.auto()
    DIFFERENT = enum.auto()


def likeness(first: Any, second: Any) -> Likeness:
    """Return how alike two trees are."""
    if first == second:
        return Likeness.SAME
    if _comparable(first, ignore_quotes=False) == _comparable(second, ignore_quotes=False):
        return Likeness.SAME_WHERE_READABLE
    if _comparable(first, ignore_quotes=True) == _comparable(second, ignore_quotes=True):
        return Likeness.SAME_BUT_FOR_QUOTES
    return Likeness.DIFFERENT


def reads_the_same(first: Any, second: Any) -> bool:
    """Tell whether two trees are the same as far as CloudFormation lets them be read back."""
    return likeness(first, second) <= Likeness.SAME_WHERE_READABLE


def deployed_likeness(before: Resolved, after: Resolved) -> Likeness:
    """Return how alike two templates are in what they deploy."""
    deployed = likeness(_deployed_parts(before), _deployed_parts(after))
    if not before.template.transforms and not after.template.transforms:
        return deployed
    # A transform may deploy something from any part but the documentation, even from an unused parameter.
    written = likeness(_transform_input(before), _transform_input(after))
    if written <= Likeness.SAME_WHERE_READABLE:
        return deployed
    return max(deployed, written)


def _deployed_parts(resolved: Resolved) -> list[Any]:
    return [
        {name: with_documentation_as_read_back(body) for name, body in resolved.resources.items()},
        {name: with_documentation_as_read_back(body) for name, body in resolved.outputs.items()},
        resolved.shared,
    ]


def with_documentation_as_read_back(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return a resource or an output with its Description and Metadata as CloudFormation would return them.

    An edit to those is an update, but nothing depends on their exact characters. The AWS::CloudFormation:: keys of
    Metadata stay as they are, since cfn-init runs what they say.
    """
    result = dict(entry)
    for key in ("Description", "Metadata"):
        if key in entry:
            result[key] = map_keys_and_texts(entry[key], _as_read_back)
    metadata = entry.get("Metadata")
    if isinstance(metadata, dict):
        for key, value in metadata.items():
            if key.startswith("AWS::CloudFormation::"):
                result["Metadata"][key] = value
    return result


def _transform_input(resolved: Resolved) -> list[Any]:
    return [_without_documentation(resolved.template), resolved.values]


def _without_documentation(template: Template) -> dict[str, Any]:
    def strip(body: Mapping[str, Any]) -> dict[str, Any]:
        return {key: item for key, item in body.items() if key not in _DOCUMENTATION_KEYS}

    parameters = {name: strip(body) for name, body in template.section("Parameters").items()}
    return {**strip(template.tree), "Parameters": parameters}


def _as_read_back(text: str) -> str:
    """Replace each run of question marks and characters outside ASCII with one question mark."""
    return _UNREADABLE_RUN.sub("?", text)


def _comparable(node: Any, ignore_quotes: bool) -> Any:
    """Return a form of the tree that is equal for two trees that read back the same."""
    if isinstance(node, Mapping):
        # Pairs and not a dict, since two keys can read back the same.
        keys = sorted(node, key=_as_read_back)
        return [(_as_read_back(key), _comparable(node[key], ignore_quotes)) for key in keys]
    if isinstance(node, list):
        return [_comparable(item, ignore_quotes) for item in node]
    if isinstance(node, str):
        return _as_read_back(node)
    if ignore_quotes and node is not None:
        return as_text(node)
    return node
