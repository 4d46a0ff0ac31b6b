"""The names that a template exports and imports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._values.trees import walk
from ..._values.unknown import has_unknown
from .resolve import ANY_ITEM, Resolved, StackTree, as_mapping, is_scalar, walk_stacks
from .syntax import as_text


def declared_exports(resolved: Resolved) -> dict[str, Any]:
    """Return the resolved name of each export, by its output. A name that is known is a string."""
    names = {output: as_mapping(body.get("Export")).get("Name") for output, body in resolved.outputs.items()}
    return {output: _known_text(name) or as_mapping(name) for output, name in names.items() if name is not None}


def exported_names(stacks: StackTree) -> set[str]:
    """Return the known names that a stack and its nested stacks export, or may."""
    names = (
        name for _path, resolved in walk_stacks(stacks) if resolved for name in declared_exports(resolved).values()
    )
    return {name for name in names if isinstance(name, str)}


def has_unknown_exports(resolved: Resolved | None) -> bool:
    """Tell whether a template may export a name that cannot be worked out."""
    if resolved is None or resolved.template.is_opaque:
        return True
    return not all(isinstance(name, str) for name in declared_exports(resolved).values())


def certain_imports(resolved: Resolved | None) -> set[str]:
    """Return the names that a template is sure to import."""
    return set(map(_known_text, certain_arguments(resolved, "Fn::ImportValue"))) - {""}


def possible_imports(stacks: StackTree) -> set[str]:
    """Return the known names that a stack and its nested stacks import, or may."""
    parts = [resolved.all_parts() for _path, resolved in walk_stacks(stacks) if resolved]
    return {_known_text(as_mapping(node).get("Fn::ImportValue")) for node in walk(parts)} - {""}


def certain_arguments(resolved: Resolved | None, function: str) -> list[Any]:
    """Return the argument of each use of an intrinsic function that no undecided condition can leave out."""
    if resolved is None:
        return []
    entries = [*resolved.resources.items(), *resolved.outputs.items()]
    parts = [body for name, body in entries if "Condition" not in body and ANY_ITEM not in name]
    if any(body.get("Type") == "AWS::Serverless::Function" for body in parts):
        parts.append(as_mapping(as_mapping(resolved.shared.get("Globals")).get("Function")))
    return list(_arguments_in(parts, function))


def _arguments_in(node: Any, function: str) -> Iterator[Any]:
    match node:
        # `Resolved.shared` spells Fn::If without its prefix.
        case {"Fn::If": list()} | {"If": list()}:
            return
        case dict() if function in node:
            yield node[function]
        case dict():
            yield from _arguments_in(list(node.values()), function)
        case list():
            for item in node:
                yield from _arguments_in(item, function)


def _known_text(node: Any) -> str:
    is_known = is_scalar(node) and not has_unknown(node) and "{{resolve:" not in as_text(node)
    return as_text(node) if is_known else ""
