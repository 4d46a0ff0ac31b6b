"""Find the secrets that are written in a template, withhold them from its source, and list how AWS may quote them."""

from __future__ import annotations

import base64
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..._values.secrets import WITHHELD
from ..template.model import SECRET_DECLARATION_KEYS, Template
from ..template.resolve import Resolved, StackTree, is_scalar
from ..template.syntax import as_text, load_json

# Without PyYAML, `syntax` refuses a YAML template before it gets here.
with suppress(ImportError):
    import yaml

# A shorter piece of base64 occurs by chance.
_MIN_BASE64_LENGTH = 6
# One character, as a question mark is, so that positions stay the same. It means nothing to YAML.
_QUESTION_MARK_STAND_IN = "\xbf"

# The keys that lead from the top of a template to a value.
_KeyPath = tuple[str, ...]


def has_secrets(deployed: Resolved | None) -> bool:
    """Tell whether a deployed stack takes a secret. Only such a parameter is left without a value."""
    if deployed is None:
        return False
    return "{{resolve:" in deployed.template.text or not deployed.template.declarations.keys() <= deployed.values.keys()


def with_spellings(secrets: Iterable[str]) -> list[str]:
    """Return the secrets in all the forms in which they may be quoted."""
    return [spelling for secret in secrets for spelling in spellings(secret)]


def spellings(secret: str) -> Iterator[str]:
    """Yield the forms in which CloudFormation, or a service behind it, may quote a secret or its lines and items."""
    items = [item.strip() for item in secret.split(",")]
    for text in dict.fromkeys([secret, *secret.splitlines(), *items]):
        yield text
        content = text.encode(errors="replace")
        if not text.isascii():
            # What is outside ASCII comes back as question marks: one for each character, or one for each byte.
            yield text.encode("ascii", "replace").decode()
            yield re.sub(rb"[\x80-\xff]", b"?", content).decode()
        yield from _base64_spellings(content)


def _base64_spellings(content: bytes) -> Iterator[str]:
    """Yield the content's base64 encoding, by itself and as it appears inside that of a longer text."""
    yield base64.b64encode(content).decode()
    # Inside a longer text, such as a script, the encoding depends on where in a group of three bytes it starts.
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + content).decode()
        # The characters at either end also depend on the neighbouring bytes, so they are cut off.
        start = (offset * 4 + 2) // 3
        end = (offset + len(content)) * 4 // 3
        if end - start >= _MIN_BASE64_LENGTH:
            yield encoded[start:end]


def secret_defaults(template: Template) -> list[str]:
    """Return the defaults of the template's NoEcho parameters."""
    declarations = [template.declarations[name] for name in template.secret_names]
    return [declared.default for declared in declarations if declared.default]


def written_secrets(nest: StackTree) -> Iterator[str]:
    """Yield the secrets that are written in the templates of a stack and of its nested stacks.

    They are the defaults of NoEcho parameters, and the literals that a parent passes to a child's NoEcho parameters.
    """
    if nest.resolved:
        yield from secret_defaults(nest.resolved.template)
    for name, child in nest.children.items():
        if nest.resolved and child.resolved:
            passed = written_parameters(nest.resolved.template.section("Resources").get(name))
            no_echo = child.resolved.template.secret_names
            for parameter, value in passed.items():
                if parameter in no_echo and is_scalar(value):
                    yield as_text(value)
        yield from written_secrets(child)


def written_parameters(nested_stack: Any) -> dict[str, Any]:
    """Return the Parameters property of a nested stack's resource, as the parent's template writes it."""
    match nested_stack:
        case {"Properties": {"Parameters": dict(parameters)}}:
            return parameters
    return {}


def source_without_secrets(template: Template, passed: Mapping[str, Collection[str]]) -> Any:
    """Return a template's source with its secrets withheld: JSON as a mapping, and YAML as text.

    The secrets are the defaults and allowed values of NoEcho parameters, and the parameters that `passed` names for
    each nested stack.
    """
    paths = list(_secret_paths(template, passed))
    try:
        # Leading question marks were a byte order mark.
        source = load_json(template.text.lstrip("?"))
    except ValueError:
        return _withhold_in_yaml(template.text, paths) if paths else template.text
    for *parent_keys, key in paths:
        parent = source
        for parent_key in parent_keys:
            parent = parent[parent_key]
        if key in parent:
            parent[key] = WITHHELD
    return source


def _secret_paths(template: Template, passed: Mapping[str, Collection[str]]) -> Iterator[_KeyPath]:
    for name in template.secret_names:
        for key in SECRET_DECLARATION_KEYS:
            yield ("Parameters", name, key)
    for child, names in passed.items():
        written = written_parameters(template.section("Resources").get(child))
        for name in names:
            if _may_hold_literal(written.get(name)):
                yield ("Resources", child, "Properties", "Parameters", name)


def _may_hold_literal(value: Any) -> bool:
    """Tell whether a written value is more than a reference to a parameter or a resource."""
    is_reference = isinstance(value, dict) and value.keys() <= {"Ref", "Fn::GetAtt"}
    return value is not None and not is_reference


def _withhold_in_yaml(text: str, paths: Iterable[_KeyPath]) -> str:
    """Return YAML text with the values at `paths` withheld. Text that cannot be parsed is withheld whole.

    Values are found by position, since escapes and folded lines can spell a value without holding its text.
    """
    try:
        # CloudFormation returns characters outside ASCII as question marks, which YAML could take for syntax.
        root = yaml.compose(text.replace("?", _QUESTION_MARK_STAND_IN), yaml.SafeLoader)
    except yaml.YAMLError:
        return WITHHELD
    secret_nodes = [node for path in paths for node in _yaml_nodes_at(root, path)]
    # From the end, so that an edit does not shift the positions that are still to come.
    for node in sorted(secret_nodes, key=lambda node: node.start_mark.index, reverse=True):
        text = _withhold_yaml_node(text, node)
    return text


def _yaml_nodes_at(root: Any, path: _KeyPath) -> list[Any]:
    """Return the nodes at a path. There are several where a key is repeated."""
    nodes = [root]
    for step in path:
        entries = [entry for node in nodes if isinstance(node, yaml.MappingNode) for entry in node.value]
        # The first key may start with what was a byte order mark.
        nodes = [value for key, value in entries if str(key.value).lstrip(_QUESTION_MARK_STAND_IN) == step]
    return nodes


def _withhold_yaml_node(text: str, node: Any) -> str:
    is_block_list = isinstance(node, yaml.SequenceNode) and not node.flow_style
    # A block list's own end mark lies beyond the comments that follow it.
    last_node = node.value[-1] if is_block_list else node
    start = node.start_mark.index
    written = text[start : last_node.end_mark.index].rstrip()
    if is_block_list:
        replacement = f"- {WITHHELD}"
    elif written:
        replacement = WITHHELD
    else:
        return text
    return text[:start] + replacement + text[start + len(written) :]
