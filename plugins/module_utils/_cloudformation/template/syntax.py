"""From a template's JSON or YAML text to one tree, in which only real differences remain."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..._errors import TaskError

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True

MAX_SIZE = 1024 * 1024
_MAX_DEPTH = 100
_CORE_TAG = "tag:yaml.org,2002:"


class TemplateError(TaskError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"The template cannot be used: {problem}.")


@dataclass(frozen=True)
class Number:
    """A number as it was written. CloudFormation passes 1.10 and 1.1 on as different text."""

    text: str


def parse_tree(text: str) -> dict[str, Any]:
    if len(text.encode(errors="replace")) > MAX_SIZE:
        raise TemplateError("it is larger than 1 MB, which is CloudFormation's limit")
    tree = _parse_json(text) if text.lstrip().startswith("{") else _parse_yaml(text)
    if not isinstance(tree, dict) or not isinstance(tree.get("Resources"), dict):
        raise TemplateError("it is not a mapping with a Resources section")
    return tree


def _mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise TemplateError(f"the key {key} appears twice in one mapping")
        mapping[key] = value.split(".", 1) if key == "Fn::GetAtt" and isinstance(value, str) else value
    return mapping


def _parse_json(text: str) -> Any:
    try:
        tree = json.loads(text, object_pairs_hook=_mapping, parse_int=Number, parse_float=Number)
        _require_shallow(tree, 0)
    except json.JSONDecodeError as error:
        raise TemplateError(f"invalid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise _too_deep() from None
    return tree


def _require_shallow(node: Any, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise _too_deep()
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _require_shallow(child, depth + 1)


def _too_deep() -> TemplateError:
    return TemplateError(f"it is nested more than {_MAX_DEPTH} deep")


def _parse_yaml(text: str) -> Any:
    if not HAS_YAML:
        raise TaskError(f"A YAML template needs PyYAML. Run: {sys.executable} -m pip install PyYAML")
    try:
        return _YamlReader(yaml.parse(text, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)).read()
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a secret.
        place = error.problem_mark
        where = f" at line {place.line + 1}, column {place.column + 1}" if place else ""
        raise TemplateError(f"invalid YAML{where}: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise TemplateError("it holds characters that YAML does not allow. Save it as UTF-8") from None


class _YamlReader:
    """Builds the tree from parser events, which keeps numbers as written and puts a bound on aliases."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._resolver = yaml.resolver.Resolver()
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def read(self) -> Any:
        documents = [self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        documents = [document for document in documents if document is not None]
        if len(documents) > 1:
            raise TemplateError("it holds more than one YAML document")
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise TemplateError(f"the alias *{event.anchor} has no finished anchor before it")
            node, size, height = self._anchors[str(event.anchor)]
            self._grow(size, depth + height)
            return node

        size_before = self._size
        self._grow(1 + len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event)
        else:
            items = self._children(depth + 1)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = items if is_list else _mapping(zip(map(as_text, items[::2]), items[1::2], strict=True))
        if event.tag and event.tag.startswith("!") and (name := event.tag[1:]):
            node = _mapping([(name if name in ("Ref", "Condition") else f"Fn::{name}", node)])
        if event.anchor:
            self._anchors[event.anchor] = (node, self._size - size_before, self._deepest - depth)
        return node

    def _children(self, depth: int) -> list[Any]:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth))
        return children

    def _scalar(self, event: Any) -> Any:
        tag = event.tag or self._resolver.resolve(yaml.ScalarNode, event.value, event.implicit)  # type: ignore[no-untyped-call]
        kind = tag.removeprefix(_CORE_TAG)
        if kind == "bool":
            return event.value.lower() in ("true", "yes", "on")
        if kind == "null":
            return None
        return Number(event.value) if kind in ("int", "float") else event.value

    def _grow(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > _MAX_DEPTH:
            raise _too_deep()
        if self._size > 2 * MAX_SIZE:
            raise TemplateError("its YAML aliases expand to more than 1 MB")


def as_text(value: Any) -> str:
    """Spell a scalar of the tree as CloudFormation does."""
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    if isinstance(value, Number):
        return value.text
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
