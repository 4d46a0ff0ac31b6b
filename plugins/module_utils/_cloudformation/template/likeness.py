"""Whether two templates deploy the same."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping
from typing import Any

from .model import Template, respelt
from .resolve import Resolved
from .syntax import as_text

_UNREADABLE = re.compile(r"[?\x80-\U0010ffff]+")
_PROSE = ("Description", "Metadata", "AWSTemplateFormatVersion", "ConstraintDescription")


class Likeness(enum.IntEnum):
    SAME = enum.auto()
    # CloudFormation reads text outside ASCII back as question marks, and a match after that proves nothing.
    SAME_WHERE_READABLE = enum.auto()
    # Such as 30 and "30". CloudFormation may see no update in that.
    SAME_BUT_FOR_QUOTES = enum.auto()
    DIFFERENT = enum.auto()


def likeness(first: Any, second: Any) -> Likeness:
    if first == second:
        return Likeness.SAME
    if _as_read_back(first, unquoted=False) == _as_read_back(second, unquoted=False):
        return Likeness.SAME_WHERE_READABLE
    alike = _as_read_back(first, unquoted=True) == _as_read_back(second, unquoted=True)
    return Likeness.SAME_BUT_FOR_QUOTES if alike else Likeness.DIFFERENT


def reads_the_same(first: Any, second: Any) -> bool:
    return likeness(first, second) <= Likeness.SAME_WHERE_READABLE


def unreadable(text: str) -> str:
    return _UNREADABLE.sub("?", text)


def deployed_likeness(before: Resolved, after: Resolved) -> Likeness:
    """Compare only what deploys something. A transform may make something of any part but the prose."""
    verdict = likeness(_deployed_parts(before), _deployed_parts(after))
    if before.template.transforms or after.template.transforms:
        written = likeness(*([_without_prose(side.template), side.values] for side in (before, after)))
        return verdict if written <= Likeness.SAME_WHERE_READABLE else max(verdict, written)
    return verdict


def _deployed_parts(resolved: Resolved) -> list[Any]:
    return [
        {name: _with_unreadable_notes(body) for name, body in resolved.resources.items()},
        {name: _with_unreadable_notes(body) for name, body in resolved.outputs.items()},
        resolved.shared,
    ]


def _with_unreadable_notes(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An edit to these notes is an update, but nothing runs on their exact letters. cfn-init does run on its own."""
    notes = {key: respelt(entry[key], unreadable) for key in ("Description", "Metadata") if key in entry}
    if isinstance(metadata := entry.get("Metadata"), dict):
        notes["Metadata"].update(
            {key: item for key, item in metadata.items() if key.startswith("AWS::CloudFormation::")}
        )
    return {**entry, **notes}


def _without_prose(template: Template) -> dict[str, Any]:
    def bare(body: Mapping[str, Any]) -> dict[str, Any]:
        return {key: item for key, item in body.items() if key not in _PROSE}

    parameters = {name: bare(body) for name, body in template.section("Parameters").items()}
    return {**bare(template.tree), "Parameters": parameters}


def _as_read_back(node: Any, unquoted: bool) -> Any:
    if isinstance(node, Mapping):
        pairs = ((unreadable(key), _as_read_back(item, unquoted)) for key, item in node.items())
        return sorted(pairs, key=lambda pair: pair[0])
    if isinstance(node, list):
        return [_as_read_back(item, unquoted) for item in node]
    if isinstance(node, str):
        return unreadable(node)
    return as_text(node) if unquoted and node is not None else node
