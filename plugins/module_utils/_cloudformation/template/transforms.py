"""Find a template's transforms and modules: the parts that CloudFormation expands before it deploys anything.

A transform is declared in the Transform section, or called in place with Fn::Transform. A module is a resource whose
type ends in ::MODULE. What either expands to is not in the template.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..._aws.bucket_keys import is_keyed_by_content
from ..._values.trees import walk
from .syntax import as_text

INCLUDE = "AWS::Include"
LANGUAGE_EXTENSIONS = "AWS::LanguageExtensions"
SAM = "AWS::Serverless-2016-10-31"
SAM_APPLICATION = "AWS::Serverless::Application"

_PREDICTABLE = re.compile(rf"{LANGUAGE_EXTENSIONS}|{SAM}|AWS::SecretsManager-[0-9-]+")


class Transform(NamedTuple):
    """One use of a transform or a module."""

    # For a module, its resource type.
    name: str
    # The Location parameter, which AWS::Include takes.
    location: str = ""

    @property
    def is_predictable(self) -> bool:
        """Whether it is one of AWS's transforms whose result follows from the template alone."""
        return _PREDICTABLE.fullmatch(self.name) is not None

    @property
    def is_changeable(self) -> bool:
        """Whether it can expand the same template to something else at the next deployment."""
        if self.name == INCLUDE:
            return not is_keyed_by_content(self.location)
        return not self.is_predictable


def is_module(resource_type: str) -> bool:
    """Tell whether the resource type is that of a CloudFormation module."""
    return resource_type.endswith("::MODULE")


def is_sam_type(resource_type: str) -> bool:
    """Tell whether the SAM transform expands resources of this type."""
    return resource_type.startswith("AWS::Serverless::")


def is_custom_resource(resource_type: str) -> bool:
    """Tell whether a function or a topic of the user's own answers for resources of this type."""
    return resource_type.startswith("Custom::") or resource_type.endswith("::CustomResource")


def declared_transforms(tree: Mapping[str, Any]) -> list[Any]:
    """Return the entries of the Transform section, as they are written."""
    return _as_list(tree.get("Transform") or [])


def calls_transform(node: Any) -> bool:
    """Tell whether the node is a mapping with an Fn::Transform among its own keys."""
    return isinstance(node, dict) and "Fn::Transform" in node


def find_transforms(tree: Mapping[str, Any]) -> Iterator[Transform]:
    """Yield the transforms that a template declares or calls, and its modules, also those inside an Fn::ForEach."""
    uses = [tree.get("Transform")]
    uses += [node["Fn::Transform"] for node in walk(tree) if calls_transform(node)]
    for use in uses:
        if use:
            yield from map(_read_transform, _as_list(use))
    for node in walk(tree.get("Resources")):
        resource_type = as_text(node.get("Type")) if isinstance(node, dict) else ""
        if is_module(resource_type):
            yield Transform(resource_type)


def _read_transform(written: Any) -> Transform:
    """Read a transform that is written as a bare name, or as a mapping with Name and Parameters."""
    match written:
        case {"Name": name, "Parameters": {"Location": str(location)}}:
            return Transform(as_text(name), location)
        case {"Name": name}:
            return Transform(as_text(name))
    return Transform(as_text(written))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
