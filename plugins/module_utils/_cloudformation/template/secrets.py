"""Where a template's NoEcho values go, and how they can be spelt when they turn up in a message."""

from __future__ import annotations

import base64
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from ..._masking import WITHHELD
from .model import Template
from .resolve import ANY_ITEM, Nest, Resolved, is_plain, names_in, resolve
from .syntax import as_text, load_json

# A shorter piece of base64 occurs by chance.
_SHORTEST_ENCODED = 6


def secret_outputs(nest: Nest, names: Iterable[str], secrets: Collection[str] = ()) -> set[str]:
    """Pick the outputs that are built from a NoEcho parameter, or from one in `secrets`. AWS does not mask them."""
    if nest.resolved is None:
        return set(names) if secrets else set()
    taint = _Taint(nest.resolved, nest.children, secrets)
    return {name for name in names if taint.reaches_output(name)}


def takes_secret(node: Any, secrets: Collection[str]) -> bool:
    return any(name in secrets or (name == ANY_ITEM and secrets) for name, _attribute in names_in(node))


class _Taint:
    def __init__(self, resolved: Resolved, children: Mapping[str, Nest], secrets: Collection[str]) -> None:
        self._secrets = {*secrets, *resolved.template.secret_names}
        if self._secrets & set(resolved.values):
            public = {name: value for name, value in resolved.values.items() if name not in self._secrets}
            resolved = resolve(resolved.template, public)
        self._resolved = resolved
        self._nested = resolved.nested()
        self._children = children
        self._attributes: dict[tuple[str, str], bool] = {}

    def reaches_output(self, name: str) -> bool:
        outputs = self._resolved.outputs
        bodies = [outputs[name]] if name in outputs else [outputs[key] for key in outputs if fnmatchcase(name, key)]
        # An output that the template does not show was made by a macro or an include, out of anything.
        return any(self._reaches(body.get("Value", body)) for body in bodies) if bodies else bool(self._secrets)

    def _reaches(self, node: Any) -> bool:
        hidden = self._secrets and self._resolved.template.is_opaque and "Fn::Transform" in str(node)
        if hidden or takes_secret(node, self._secrets):
            return True
        return any(self._gives_back(name, attribute) for name, attribute in names_in(node) if attribute)

    def _gives_back(self, resource: str, attribute: str) -> bool:
        if (resource, attribute) not in self._attributes:
            # A cycle finds this, and ends.
            self._attributes[resource, attribute] = False
            self._attributes[resource, attribute] = self._trace(resource, attribute)
        return self._attributes[resource, attribute]

    def _trace(self, resource: str, attribute: str) -> bool:
        if resource in self._nested:
            passed = [name for name, value in self._nested[resource].parameters.items() if self._reaches(value)]
            child = self._children.get(resource)
            return bool(secret_outputs(child, [attribute.removeprefix("Outputs.")], passed) if child else passed)
        if resource not in self._resolved.resources:
            return bool(self._secrets) and self._resolved.template.is_opaque
        taken = self._resolved.resources[resource].get("Properties")
        for step in attribute.split("."):
            if isinstance(taken, dict) and step != ANY_ITEM and not _is_function(taken):
                taken = taken.get(step)
        return self._reaches(taken)


def _is_function(node: Mapping[str, Any]) -> bool:
    return len(node) == 1 and all(key == "Ref" or key.startswith("Fn::") for key in node)


def spellings(secret: str) -> Iterator[str]:
    """Yield the forms in which CloudFormation, or a service behind it, may quote a value."""
    for text in dict.fromkeys([secret, *secret.splitlines(), *map(str.strip, secret.split(","))]):
        yield text
        if not text.isascii():
            yield text.encode("ascii", "replace").decode()
            yield re.sub(rb"[\x80-\xff]", b"?", text.encode(errors="replace")).decode()
        yield from _in_base64(text.encode(errors="replace"))


def _in_base64(content: bytes) -> Iterator[str]:
    yield base64.b64encode(content).decode()
    # Inside a longer text, such as a script, the encoding depends on where in a group of three bytes it starts.
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + content).decode()
        own = encoded[(offset * 4 + 2) // 3 : (offset + len(content)) * 4 // 3]
        if len(own) >= _SHORTEST_ENCODED:
            yield own


def secret_defaults(template: Template) -> list[str]:
    return [default for name in template.secret_names if (default := template.declarations[name].default)]


def written_secrets(nest: Nest) -> Iterator[str]:
    """Yield those that stand in a tree's templates: defaults, and text that is passed to a child's NoEcho parameter."""
    if nest.resolved:
        yield from secret_defaults(nest.resolved.template)
    for name, child in nest.children.items():
        if nest.resolved and child.resolved:
            passed = written_parameters(nest.resolved.template.section("Resources").get(name))
            secret = child.resolved.template.secret_names
            yield from (as_text(value) for key, value in passed.items() if key in secret and is_plain(value))
        yield from written_secrets(child)


def written_parameters(nested_stack: Any) -> dict[str, Any]:
    match nested_stack:
        case {"Properties": {"Parameters": dict(parameters)}}:
            return parameters
    return {}


def shown_source(template: Template) -> Any:
    """Return JSON as a mapping and YAML as text, without the defaults and allowed values of NoEcho parameters."""
    try:
        shown = load_json(template.text.lstrip("?"))
    except ValueError:
        return _yaml_without_secrets(template) if template.secret_names else template.text
    for name in template.secret_names:
        declaration = shown["Parameters"][name]
        declaration.update({key: WITHHELD for key in ("Default", "AllowedValues") if key in declaration})
    return shown


def _yaml_without_secrets(template: Template) -> str:
    """Cut by position, since a value can be written in ways that do not hold its text."""
    import yaml

    def below(nodes: Iterable[Any], keys: Collection[str]) -> list[Any]:
        pairs = (pair for node in nodes if isinstance(node, yaml.MappingNode) for pair in node.value)
        return [value for key, value in pairs if str(key.value).lstrip("\xbf") in keys]

    text = template.text
    try:
        # The question marks stand for letters, and the first may be a byte order mark.
        root = yaml.compose(text.replace("?", "\xbf"), yaml.SafeLoader)
    except yaml.YAMLError:
        return WITHHELD
    declarations = below(below([root], ["Parameters"]), template.secret_names)
    for node in reversed(below(declarations, ["Default", "AllowedValues"])):
        is_block_list = isinstance(node, yaml.SequenceNode) and not node.flow_style
        start, end = node.start_mark.index, (node.value[-1] if is_block_list else node).end_mark.index
        end = start + len(text[start:end].rstrip())
        text = text[:start] + (f"- {WITHHELD}" if is_block_list else WITHHELD if end > start else "") + text[end:]
    return text
