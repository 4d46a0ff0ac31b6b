"""Trace where a stack's secrets go: into which resources, physical ids and outputs.

A secret is a NoEcho parameter, or the value behind a secretsmanager or ssm-secure dynamic reference. It is *maskable*
if the task has its text, and so can replace it in a message from AWS. A message that may quote an *unmaskable* secret
has to be withheld whole.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple

from ..._values.trees import walk
from ..template.naming import names_resource
from ..template.resolve import ANY_ITEM, Referent, StackTree, is_function, is_scalar, names_in, takes_secret
from ..template.syntax import as_text
from ..template.transforms import calls_transform, is_custom_resource, is_sam_type

_SECRET_REFERENCES = ("{{resolve:secretsmanager:", "{{resolve:ssm-secure:")


class _Query(NamedTuple):
    referent: Referent
    only_unmaskable: bool


class SecretFlow:
    """Tells which parts of one stack can hold a secret.

    `secrets` names the parameters that are secret besides the template's NoEcho ones. `maskable` names those whose
    text the task has. If the template could not be read, a stack with any secret is taken to have it everywhere.
    """

    def __init__(self, nest: StackTree | None, secrets: Collection[str] = (), maskable: Collection[str] = ()) -> None:
        resolved = nest.resolved if nest else None
        self._secrets = set(secrets)
        if resolved:
            self._secrets |= resolved.template.secret_names
        self._unmaskable = self._secrets - set(maskable)
        # Without their values, the secrets stay in the template as Refs, which can be traced.
        resolved = resolved and resolved.without_values(self._secrets)
        self._resolved = resolved
        self._resources = resolved.resources if resolved else {}
        self._outputs = resolved.outputs if resolved else {}
        self._nested_stacks = resolved.nested() if resolved else {}
        self._children = nest.children if nest else {}
        self._child_flows: dict[str, SecretFlow] = {}
        self._answers: dict[_Query, bool] = {}

    @property
    def secret_names(self) -> set[str]:
        """The names of the stack's parameters that hold a secret."""
        return self._secrets

    def reaches_output(self, name: str, only_unmaskable: bool = False) -> bool:
        """Tell whether an output's value can be built from a secret. AWS does not mask outputs."""
        bodies = _entries_for(name, self._outputs)
        if not bodies:
            # A macro or an include made the output, and may have used any secret.
            return bool(self._secret_parameters(only_unmaskable))
        return any(self._holds_secret(body.get("Value", body), only_unmaskable) for body in bodies)

    def reaches_export_name(self, output: str) -> bool:
        """Tell whether the name under which an output is exported can be built from a secret."""
        bodies = _entries_for(output, self._outputs)
        if not bodies:
            return bool(self._secrets)
        return any(self._holds_secret(body.get("Export")) for body in bodies)

    def names(self, resource: str) -> bool:
        """Tell whether a secret can be a part of the resource's physical id."""
        has_transforms = self._resolved is not None and bool(self._resolved.template.transforms)
        if not _entries_for(resource, self._resources) and not has_transforms:
            # The resource is from an earlier template, in which any secret may have named it.
            return bool(self._secrets)
        return self._returns_secret(Referent(resource), only_unmaskable=False)

    def takes_secret(self, resource: str) -> bool:
        """Tell whether a secret can be in the resource's definition."""
        return self._holds_secret(_entries_for(resource, self._resources))

    def reaches_property(self, resource: str, name: str) -> bool:
        """Tell whether a secret can be in one of a resource's top-level properties."""
        bodies = _entries_for(resource, self._resources)
        if not bodies or self._is_opaque() or any(is_sam_type(as_text(body.get("Type"))) for body in bodies):
            # A transform makes the resource, and may put any secret anywhere in it.
            return bool(self._secrets) or (
                self._resolved is not None and self._holds_secret(self._resolved.all_parts())
            )
        return any(self._holds_secret(_property_at(body, f"Properties.{name}")) for body in bodies)

    def reaches_unmasked(self, resource: str) -> bool:
        """Tell whether a message from AWS about the resource could quote an unmaskable secret."""
        if resource in self._nested_stacks and self.child(resource).has_unmaskable_secret:
            return True
        bodies = _entries_for(resource, self._resources)
        if not bodies:
            return self.has_unmaskable_secret
        sam_globals = self._resolved.shared.get("Globals") if self._resolved else None
        return self._holds_secret([*bodies, sam_globals], only_unmaskable=True)

    @cached_property
    def has_unmaskable_secret(self) -> bool:
        """Whether there is an unmaskable secret anywhere in this stack or in its nested stacks."""
        if self._unmaskable:
            return True
        if self._resolved is None:
            return False
        if self._holds_secret(self._resolved.all_parts(), only_unmaskable=True):
            return True
        return any(map(self.reaches_unmasked, self._nested_stacks))

    def child(self, name: str) -> SecretFlow:
        """Return the flow in the nested stack with this logical id."""
        if name not in self._nested_stacks:
            # The template does not show what this stack is passed, so it may have any of the secrets.
            return SecretFlow(self._children.get(name), self._secrets, self._secrets - self._unmaskable)
        if name not in self._child_flows:
            self._child_flows[name] = self._follow_into(name)
        return self._child_flows[name]

    def at(self, path: str) -> SecretFlow:
        """Return the flow in the nested stack at a path such as Child/Grandchild. An empty path is this stack."""
        first, _slash, rest = path.partition("/")
        return self.child(first).at(rest) if first else self

    def _follow_into(self, name: str) -> SecretFlow:
        """Build a nested stack's flow from the parameters that this stack passes to it."""
        nest = self._children.get(name)
        passed = self._nested_stacks[name].parameters
        passed_secrets = [key for key, value in passed.items() if self._holds_secret(value)]
        no_echo = nest.resolved.template.secret_names if nest and nest.resolved else set()
        # A default, and a literal that the parent passes, can be read in the templates.
        maskable = [key for key in no_echo if key not in passed or _is_literal(passed[key])]
        maskable += [key for key in passed_secrets if not self._holds_secret(passed[key], only_unmaskable=True)]
        return SecretFlow(nest, passed_secrets, maskable)

    def _secret_parameters(self, only_unmaskable: bool) -> set[str]:
        return self._unmaskable if only_unmaskable else self._secrets

    def _is_opaque(self) -> bool:
        return self._resolved is None or self._resolved.template.is_opaque

    def _holds_secret(self, node: Any, only_unmaskable: bool = False) -> bool:
        """Tell whether a resolved node can hold a secret, directly or through the resources that it refers to."""
        if takes_secret(node, self._secret_parameters(only_unmaskable)):
            return True
        for part in walk(node):
            if isinstance(part, str) and any(reference in part for reference in _SECRET_REFERENCES):
                return True
            # A macro gets all of the stack's parameters.
            if self._secrets and self._is_opaque() and calls_transform(part):
                return True
            if only_unmaskable and _defeats_masking(part) and self._holds_secret(part):
                return True
        return any(self._returns_secret(referent, only_unmaskable) for referent in names_in(node))

    def _returns_secret(self, referent: Referent, only_unmaskable: bool) -> bool:
        """Tell whether a resource's Ref or attribute can hold a secret. This caches `_trace`."""
        query = _Query(referent, only_unmaskable)
        if query not in self._answers:
            # Set first, so that a cycle of references does not recurse for ever.
            self._answers[query] = False
            self._answers[query] = self._trace(referent, only_unmaskable)
        return self._answers[query]

    def _trace(self, referent: Referent, only_unmaskable: bool) -> bool:
        name, attribute = referent
        if name in self._nested_stacks:
            if not attribute:
                return False
            return self.child(name).reaches_output(attribute.removeprefix("Outputs."), only_unmaskable)
        if bodies := _entries_for(name, self._resources):
            return any(self._holds_secret(_returned_properties(body, attribute), only_unmaskable) for body in bodies)
        is_parameter = self._resolved is not None and name in self._resolved.template.declarations
        if is_parameter or name.startswith("AWS::"):
            return False
        # The resource is not in the template, so a transform made it. A macro may have used any secret.
        if self._is_opaque() and self._secret_parameters(only_unmaskable):
            return True
        # SAM starts the logical id of what it makes with that of the resource that it is made for.
        origins = [Referent(resource) for resource in self._resources if name.startswith(resource)]
        return any(self._returns_secret(origin, only_unmaskable) for origin in origins)


def _entries_for(name: str, entries: Mapping[str, Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Return the entry with this logical id, or else the entries of the unresolved loops that may have made it."""
    if name in entries:
        return [entries[name]]
    return [body for pattern, body in entries.items() if ANY_ITEM in pattern and fnmatchcase(name, pattern)]


def _returned_properties(resource: Mapping[str, Any], attribute: str) -> Any:
    """Return the values that a resource's Ref or attribute can be made of.

    They are the properties that name the resource, and the property that has the same name as the attribute.
    """
    resource_type = as_text(resource.get("Type"))
    properties = resource.get("Properties")
    # A custom resource can return anything that it was given.
    if is_custom_resource(resource_type) or not isinstance(properties, dict) or is_function(properties):
        return properties
    returned = [value for name, value in properties.items() if names_resource(resource_type, name)]
    if attribute:
        returned.append(_property_at(properties, attribute))
    return returned


def _property_at(properties: Mapping[str, Any], path: str) -> Any:
    """Return the value at a dotted path. Where a step cannot be followed, return all that may hold the value."""
    node: Any = properties
    for step in path.split("."):
        if isinstance(node, dict) and step != ANY_ITEM and not is_function(node):
            node = node.get(step)
    return node


def _is_literal(value: Any) -> bool:
    return is_scalar(value) and "{{resolve:" not in as_text(value)


def _defeats_masking(node: Any) -> bool:
    """Tell whether the node is a call that cuts text into pieces that masking would not find.

    Masking finds the pieces of a secret between commas and between line breaks, and no others.
    """
    match node:
        case {"Fn::Split": [",", _text]} | {"Fn::Split": ["\n", _text]}:
            return False
        case {"Fn::Split": _arguments} | {"Fn::Cidr": _arguments}:
            return True
    return False
