"""What can be told from a template: its parameters, whether it equals another, and what it hides."""

from __future__ import annotations

import enum
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..._masking import MASK
from .syntax import Number, TemplateError, as_text, parse_tree

NESTED_STACK = "AWS::CloudFormation::Stack"
NESTED = "the template has nested stacks"

_UNREADABLE = re.compile(r"[?\x80-\U0010ffff]+")
_UNPINNED_REFERENCE = re.compile(r"\{\{resolve:(?!ssm(-secure)?:[^:{}]+:\d+\}\})")
_NOT_AN_UPDATE = ("Description", "Metadata", "AWSTemplateFormatVersion")


class Likeness(enum.Enum):
    SAME = enum.auto()
    # CloudFormation reads text outside ASCII back as question marks, and a match after that proves nothing.
    SAME_WHERE_READABLE = enum.auto()
    # Only the description, the metadata or the quoting of values differs. CloudFormation may see no update in that.
    PERHAPS_COSMETIC = enum.auto()
    DIFFERENT = enum.auto()


@dataclass(frozen=True)
class Declaration:
    kind: str = "String"
    default: str | None = None
    no_echo: bool = False
    allowed: tuple[str, ...] = ()


class Template:
    def __init__(self, text: str) -> None:
        self.text = text.lstrip("\ufeff")
        self.tree = parse_tree(self.text)
        self.declarations = {name: _declaration(name, body) for name, body in self.section("Parameters").items()}

    def section(self, name: str) -> dict[str, Any]:
        section = self.tree.get(name) or {}
        if not isinstance(section, dict):
            raise TemplateError(f"its {name} section is not a mapping")
        return section

    def entries(self, section: str) -> dict[str, dict[str, Any]]:
        """Return a section's plain entries, without those that a transform expands."""
        entries = self.section(section).items()
        return {name: body for name, body in entries if isinstance(body, dict) and not name.startswith("Fn::")}

    def likeness(self, deployed: Template) -> Likeness:
        if self.tree == deployed.tree:
            return Likeness.SAME
        if as_read_back(self.tree) == as_read_back(deployed.tree):
            return Likeness.SAME_WHERE_READABLE
        ours, theirs = (
            as_read_back({name: body for name, body in tree.items() if name not in _NOT_AN_UPDATE}, unquoted=True)
            for tree in (self.tree, deployed.tree)
        )
        return Likeness.PERHAPS_COSMETIC if ours == theirs else Likeness.DIFFERENT

    def blind_spots(self) -> Iterator[str]:
        """Yield the reasons why deploying the same template again may still change something."""
        texts = list(_texts(self.tree))
        types = [str(resource.get("Type")) for resource in self.entries("Resources").values()]
        if "Transform" in self.tree or "Fn::Transform" in texts or any(kind.endswith("::MODULE") for kind in types):
            yield "the template uses a transform or a module"
        if NESTED_STACK in types:
            yield NESTED
        if any(map(has_dynamic_reference, texts)):
            yield "the template has dynamic references"

    def secret_outputs(self) -> Collection[str]:
        """Name the outputs that are built from a NoEcho parameter. CloudFormation does not mask them."""
        secrets = [name for name, declared in self.declarations.items() if declared.no_echo]
        return [
            output
            for output, body in self.entries("Outputs").items()
            if any(_refers_to(body.get("Value"), name) for name in secrets)
        ]

    def secret_defaults(self) -> list[str]:
        defaults = (declared.default for declared in self.declarations.values() if declared.no_echo)
        return [line for default in defaults for line in (default or "").splitlines()]

    def view(self, secret_names: Collection[str]) -> Any:
        parameters = {
            name: {key: MASK if key in ("Default", "AllowedValues") else item for key, item in body.items()}
            for name, body in self.section("Parameters").items()
            if name in secret_names or self.declarations[name].no_echo
        }
        masked = {"Parameters": {**self.section("Parameters"), **parameters}} if parameters else {}
        return _printable({**self.tree, **masked})


def as_read_back(node: Any, unquoted: bool = False) -> Any:
    if isinstance(node, Mapping):
        pairs = ((as_read_back(key), as_read_back(item, unquoted)) for key, item in node.items())
        return sorted(pairs, key=lambda pair: pair[0])
    if isinstance(node, list):
        return [as_read_back(item, unquoted) for item in node]
    if isinstance(node, str):
        return _UNREADABLE.sub("?", node)
    return as_text(node) if unquoted and node is not None else node


def has_dynamic_reference(text: str) -> bool:
    return bool(_UNPINNED_REFERENCE.search(text))


def _declaration(name: str, body: Any) -> Declaration:
    if not isinstance(body, dict) or not isinstance(body.get("AllowedValues", []), list):
        raise TemplateError(f"the parameter {name} is not a mapping, or its AllowedValues is not a list")
    return Declaration(
        kind=as_text(body.get("Type", "String")),
        default=as_text(body["Default"]) if "Default" in body else None,
        no_echo=as_text(body.get("NoEcho")).lower() == "true",
        allowed=tuple(map(as_text, body.get("AllowedValues", ()))),
    )


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, (dict, list)):
        for child in (*node, *node.values()) if isinstance(node, dict) else node:
            yield from _texts(child)


def _refers_to(node: Any, parameter: str) -> bool:
    if isinstance(node, dict):
        return node.get("Ref") == parameter or _refers_to(list(node.values()), parameter)
    if isinstance(node, list):
        return any(_refers_to(item, parameter) for item in node)
    return isinstance(node, str) and f"${{{parameter}}}" in node


def _printable(node: Any) -> Any:
    """Split scripts into lines, so that a diff shows the one line that changed."""
    if isinstance(node, dict):
        return {key: _printable(item) for key, item in node.items()}
    if isinstance(node, list):
        return [_printable(item) for item in node]
    if isinstance(node, Number):
        return int(node.text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", node.text) else f"{node.text} (number)"
    return node.splitlines(keepends=True) if isinstance(node, str) and "\n" in node.rstrip() else node
