"""Parse a template's JSON or YAML into a tree, and write a tree back as text.

The tree is the same however the template is spelt: short forms such as !Ref become their long forms, and the argument
of Fn::GetAtt is always a list. It holds dicts, lists, strings, booleans, None and `Number`.
"""

from __future__ import annotations

import copy
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._values.errors import TaskError
from ..._values.text import first_lookalike, json_problem, lookalike_at
from ..._values.trees import walk

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True

MAX_SIZE = 1024 * 1024
BYTE_ORDER_MARK = "\ufeff"

_MAX_DEPTH = 100
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_OCTAL_NUMBER = re.compile(r"0[0-7]{1,100}")
_YAML_TAG_PREFIX = "tag:yaml.org,2002:"
_STARTS_AS_JSON = re.compile(r'\s*\{\s*"')
# Strings are matched too, so that a comma inside one is passed over.
_STRING_OR_TRAILING_COMMA = re.compile(r'(?P<string>"[^"\\]*(?:\\.[^"\\]*)*"?)|,(?=\s*[]}])', re.DOTALL)


class TemplateError(TaskError):
    """The template is malformed, or beyond CloudFormation's limits."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"The template cannot be used: {problem}.")
        self.problem = problem


@dataclass(frozen=True)
class Number:
    """A number as it was written. CloudFormation passes 1.10 and 1.1 on as different text."""

    text: str


def parse_tree(text: str, refuse_repeated_keys: bool = True, unroll_aliases: bool = False) -> dict[str, Any]:
    """Parse a template, or raise `TemplateError`.

    CloudFormation accepts a repeated key, so a deployed template may have one. In the user's file it is a mistake that
    loses a resource. CloudFormation refuses YAML's aliases and merge keys, and so does this unless `unroll_aliases`.
    """
    if len(text.encode(errors="replace")) > MAX_SIZE:
        raise TemplateError("it is larger than 1 MB, which is CloudFormation's limit")
    try:
        return _parse_template(text, refuse_repeated_keys, unroll_aliases)
    except TemplateError as error:
        # YAML takes such a character for a part of a word, and fails somewhere else.
        if "(U+" in error.problem or not (lookalike := first_lookalike(text)):
            raise
        raise TemplateError(f"{error.problem}. It has {lookalike}, which may be the cause") from None


def _parse_template(text: str, refuse_repeated_keys: bool, unroll_aliases: bool) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        tree = _parse_json_or_flow_yaml(text, refuse_repeated_keys, unroll_aliases)
    else:
        tree = _parse_yaml(text, refuse_repeated_keys, unroll_aliases)
    if not isinstance(tree, dict) or not isinstance(tree.get("Resources"), dict):
        raise TemplateError("it is not a mapping with a Resources section")
    return tree


def parse_unlimited_json(text: str) -> Any:
    """Parse JSON that a transform has made, which CloudFormation does not hold to the size of a template."""
    return _parse_json_or_flow_yaml(text, refuse_repeated_keys=False)


def load_json(text: str, **hooks: Any) -> Any:
    """Read JSON as CloudFormation does, which allows trailing commas and line breaks inside strings."""
    # A space takes the comma's place, so that an error still names the right column.
    without_trailing_commas = _STRING_OR_TRAILING_COMMA.sub(lambda found: found["string"] or " ", text)
    return json.loads(without_trailing_commas, strict=False, **hooks)


def _build_mapping(pairs: Iterable[tuple[str, Any]], refuse_repeated_keys: bool = True) -> dict[str, Any]:
    """Return the pairs as a dict, with the dotted form of Fn::GetAtt turned into a list."""
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if refuse_repeated_keys and key in mapping:
            raise TemplateError(f"the key {key} appears twice in one mapping")
        if refuse_repeated_keys and key[:1].isspace() and (lookalike := lookalike_at(key, 0)):
            raise TemplateError(f"the key {key.strip()} is indented with {lookalike}. Type that again")
        if key == "Fn::GetAtt" and isinstance(value, str):
            value = value.split(".", 1)
        mapping[key] = value
    return mapping


def _parse_json_or_flow_yaml(text: str, refuse_repeated_keys: bool, unroll_aliases: bool = False) -> Any:
    """Parse text that starts with a brace. If it is neither, report the error of the format that it looks like."""
    build_mapping = partial(_build_mapping, refuse_repeated_keys=refuse_repeated_keys)
    try:
        tree = load_json(text, object_pairs_hook=build_mapping, parse_int=Number, parse_float=Number)
        _require_shallow(tree, 0)
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError as error:
        try:
            return _parse_yaml(text, refuse_repeated_keys, unroll_aliases)
        except TaskError:
            if not _STARTS_AS_JSON.match(text):
                raise
            raise TemplateError(json_problem(error)) from None
    return tree


def _require_shallow(node: Any, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise _too_deep()
    if isinstance(node, dict):
        for child in node.values():
            _require_shallow(child, depth + 1)
    elif isinstance(node, list):
        for child in node:
            _require_shallow(child, depth + 1)


def _too_deep() -> TemplateError:
    return TemplateError(f"it is nested more than {_MAX_DEPTH} deep")


def _parse_yaml(text: str, refuse_repeated_keys: bool, unroll_aliases: bool) -> Any:
    if not HAS_YAML:
        raise TaskError(f"A YAML template needs PyYAML. Run: {sys.executable} -m pip install PyYAML")
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    try:
        return _YamlReader(yaml.parse(text, loader), refuse_repeated_keys, unroll_aliases).read()
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a secret.
        place = error.problem_mark
        where = f" at line {place.line + 1}, column {place.column + 1}" if place else ""
        raise TemplateError(f"invalid YAML{where}: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise TemplateError("it holds characters that YAML does not allow. Save it as UTF-8") from None


class _MergeKey(str):
    """YAML's <<, as opposed to a string in quotes."""


class _YamlReader:
    """Builds the tree from PyYAML's parser events. Its loaders would not keep numbers as they are written."""

    def __init__(self, events: Iterator[Any], refuse_repeated_keys: bool, unroll_aliases: bool) -> None:
        self._events = events
        self._unroll_aliases = unroll_aliases
        self._anchored: dict[str, Any] = {}
        self._unrolled_size = 0
        self._refuse_repeated_keys = refuse_repeated_keys
        self._resolver = yaml.resolver.Resolver()

    def read(self) -> Any:
        """Return the tree of the only document, or None if there is none."""
        documents = [self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        documents = [document for document in documents if document is not None]
        if len(documents) > 1:
            raise TemplateError("it holds more than one YAML document")
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int) -> Any:
        """Read the node that starts with this event, and all that is in it."""
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if depth > _MAX_DEPTH:
            raise _too_deep()
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = self._children(depth + 1)
        else:
            node = self._mapping(self._children(depth + 1), event)
        node = _expand_short_form(event.tag, node)
        if event.anchor:
            self._anchored[event.anchor] = node
        return node

    def _alias(self, event: Any, depth: int) -> Any:
        """Return a copy of the node that an alias names."""
        if not self._unroll_aliases:
            raise _unsupported("an alias", event)
        if event.anchor not in self._anchored:
            raise TemplateError(f"line {event.start_mark.line + 1} has an alias of no anchor that has ended before it")
        node = self._anchored[event.anchor]
        # Aliases of aliases grow exponentially.
        self._unrolled_size += len(repr(node))
        if self._unrolled_size > 2 * MAX_SIZE:
            raise TemplateError("its aliases unroll to more than 1 MB, which is CloudFormation's limit")
        _require_shallow(node, depth)
        return copy.deepcopy(node)

    def _mapping(self, keys_and_values: list[Any], event: Any) -> dict[str, Any]:
        """Build a mapping. Its own keys outrank those that it merges in, and an earlier merge a later one."""
        pairs = list(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))
        own = ((as_text(key), value) for key, value in pairs if not isinstance(key, _MergeKey))
        mapping = _build_mapping(own, self._refuse_repeated_keys)
        for merged in (value for key, value in pairs if isinstance(key, _MergeKey)):
            for source in merged if isinstance(merged, list) else [merged]:
                if not isinstance(source, dict):
                    raise TemplateError(f"the mapping at line {event.start_mark.line + 1} merges in what is no mapping")
                mapping.update({key: value for key, value in source.items() if key not in mapping})
        return mapping

    def _children(self, depth: int) -> list[Any]:
        """Read nodes up to the end of the current sequence or mapping."""
        children = []
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self._node(event, depth))
        return children

    def _scalar(self, event: Any) -> Any:
        tag = event.tag or self._resolver.resolve(yaml.ScalarNode, event.value, event.implicit)  # type: ignore[no-untyped-call]
        kind = tag.removeprefix(_YAML_TAG_PREFIX)
        if kind == "merge":
            if not self._unroll_aliases:
                raise _unsupported("a merge key", event)
            return _MergeKey(event.value)
        if kind == "bool":
            return event.value.lower() in ("true", "yes", "on")
        if kind == "null":
            return None
        if kind == "int" and _OCTAL_NUMBER.fullmatch(event.value):
            return Number(str(int(event.value, 8)))
        return Number(event.value) if kind in ("int", "float") else event.value


def _expand_short_form(tag: str | None, node: Any) -> Any:
    """Turn a node with a tag such as !Sub into the long form of that function. Return any other node as it is."""
    if not tag or tag == "!" or not tag.startswith("!"):
        return node
    name = tag.removeprefix("!")
    function = name if name in ("Ref", "Condition") else f"Fn::{name}"
    return _build_mapping([(function, node)])


def _unsupported(what: str, event: Any) -> TemplateError:
    line = event.start_mark.line + 1
    return TemplateError(f"line {line} has {what}, and CloudFormation takes no YAML aliases or merge keys")


def as_text(value: Any) -> str:
    """Return a value of the tree as the string that CloudFormation makes of it. A list is joined with commas."""
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    if isinstance(value, Number):
        return value.text
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None:
        return ""
    return str(value)


def write_tree(tree: dict[str, Any]) -> str:
    """Return a tree as JSON, or as YAML in flow style if it has a number that JSON cannot spell, such as .5."""
    numbers = [node for node in walk(tree) if isinstance(node, Number)]
    if all(_JSON_NUMBER.fullmatch(number.text) for number in numbers):
        return _write_node(tree, json.dumps)
    return f"---\n{_write_node(tree, _write_yaml_scalar)}\n"


def _write_node(node: Any, write_scalar: Callable[[Any], str]) -> str:
    if isinstance(node, dict):
        entries = (f"{write_scalar(key)}: {_write_node(value, write_scalar)}" for key, value in node.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(node, list):
        return "[" + ", ".join(_write_node(item, write_scalar) for item in node) + "]"
    if isinstance(node, Number):
        return node.text
    return write_scalar(node)


def _write_yaml_scalar(value: object) -> str:
    """Write a scalar as JSON does, but with eight-digit escapes outside ASCII. YAML has no surrogate pairs."""
    quoted = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[^ -~]", lambda found: f"\\U{ord(found.group()):08x}", quoted)
