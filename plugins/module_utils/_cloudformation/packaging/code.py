"""Find the functions and layers that would be deployed without code, or with code that was meant to be built first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._aws.bucket_keys import is_keyed_by_content
from ..._values.trees import walk
from ..template.resolve import Resolved, as_mapping
from ..template.syntax import as_text

# By type, the properties of which one has to give the code.
_CODE_PROPERTIES = {
    "AWS::Lambda::Function": ("Code",),
    "AWS::Lambda::LayerVersion": ("Content",),
    "AWS::Serverless::Function": ("CodeUri", "InlineCode", "ImageUri"),
    "AWS::Serverless::LayerVersion": ("ContentUri",),
}


def lacks_code(resolved: Resolved) -> Iterator[tuple[str, str]]:
    """Yield the logical id of each function and layer without code, and the property that it needs."""
    if resolved.template.is_opaque:
        return
    for name, resource in resolved.resources.items():
        keys = _CODE_PROPERTIES.get(as_text(resource.get("Type")))
        is_unresolved = "Condition" in resource or any(":" in key for key in as_mapping(resource.get("Properties")))
        if keys and not is_unresolved and not _code_of(resource, resolved):
            is_image = _properties_of(resource, resolved).get("PackageType") == "Image" and "ImageUri" in keys
            yield name, "ImageUri" if is_image else keys[0]


def unbuilt_code(resolved: Resolved) -> Iterator[tuple[str, str]]:
    """Yield the logical id and the BuildMethod of each resource whose local files are packaged as they are."""
    for name, resource in resolved.resources.items():
        metadata = as_mapping(resource.get("Metadata"))
        if "BuildMethod" in metadata and as_text(metadata.get("SkipBuild")).lower() != "true":
            texts = (node for node in walk(_code_of(resource, resolved)) if isinstance(node, str))
            if any(is_keyed_by_content(f"/{text}") for text in texts):
                yield name, as_text(metadata["BuildMethod"])


def _code_of(resource: Mapping[str, Any], resolved: Resolved) -> list[Any]:
    properties = _properties_of(resource, resolved)
    return [properties[key] for key in _CODE_PROPERTIES.get(as_text(resource.get("Type")), ()) if properties.get(key)]


def _properties_of(resource: Mapping[str, Any], resolved: Resolved) -> Mapping[str, Any]:
    """Return a resource's properties, with those that a SAM function takes from Globals."""
    own = as_mapping(resource.get("Properties"))
    if resource.get("Type") != "AWS::Serverless::Function":
        return own
    return {**as_mapping(as_mapping(resolved.shared.get("Globals")).get("Function")), **own}
