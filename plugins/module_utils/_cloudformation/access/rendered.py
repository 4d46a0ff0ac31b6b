"""A stack before or after a change, with its resources' properties rendered as plain text that policies can be read in.

A value that only a deployment can tell becomes a named placeholder (see `_values.unknown`). Its version decides whether
it compares equal on the two sides of the change:

| Version | Equal on both sides | Example |
|---|---|---|
| None, or a constant | Always | The generated name of a role |
| A digest of a function's arguments | If those are the same | An Fn::ImportValue |
| The side, or a digest that includes it | Never | A NoEcho parameter or an attribute that may have changed |

Whether a resource's id or attribute changes is the answer of `changes.update`.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from ..._policy.language.document import listed
from ..._values.trees import walk
from ..._values.unknown import has_unknown, is_unknown, unknown_text
from ..changes.update import StackUpdate
from ..template.model import NESTED_STACK, Template
from ..template.resolve import (
    ANY_ITEM,
    NO_VALUE,
    Referent,
    as_mapping,
    may_be_no_value,
    resolve,
    unconditional_names_in,
)
from ..template.syntax import as_text
from .arn_formats import ARN_FORMATS
from .quotes import EscapedJson, QuoteTracker
from .resource_types import is_custom

# The same arguments give the same value, and it holds a quote only if they do.
_TEXT_FUNCTIONS = ("Fn::Join", "Fn::Select", "Fn::Split", "Fn::Base64", "Fn::Cidr", "Fn::GetAZs")
_CONDITION_FUNCTIONS = ("Fn::Equals", "Fn::Not", "Fn::And", "Fn::Or")
# A made-up function. A parameter's value that holds a placeholder is wrapped in it, so that it decides no condition.
_UNKNOWN_FUNCTION = "Fn::Unknown"
_DYNAMIC_REFERENCE = re.compile(r"\{\{resolve:(?P<service>[\w-]+):[^{}]*\}\}")
_VERSIONED_SSM_REFERENCE = re.compile(r"\{\{resolve:ssm(-secure)?:[^:]+:\d+\}\}")
# The properties from which a resource's id and ARN can be made.
_NAME_PROPERTY = re.compile(r".*(Name|Identifier)")
# A resource's Ref, written as the empty attribute, and its ARN.
_IDENTITY_ATTRIBUTES = ("", "Arn", "TopicArn")


class Deployment:
    """One side of a change: a template with its parameter values.

    `side` is any text that differs between the two sides. `tree` is None where there is no stack. Methods take a
    resource by its logical id. The new side of an update is given that `update`.
    """

    def __init__(
        self, side: str, tree: dict[str, Any] | None, parameters: Mapping[str, str], update: StackUpdate | None = None
    ) -> None:
        self._side, self._update = side, update
        self.tree = tree
        self._template = Template("", tree=tree or {"Resources": {}})
        self._values = _parameter_values(self._template, parameters)
        resolved = resolve(self._template, self._values)
        self._shared = resolved.shared
        self._references: dict[Referent, str] = {}
        # Resolved, but not rendered.
        self.resources = dict(resolved.resources)
        # The resources that have left the template, and that CloudFormation leaves as they are.
        self.retained: set[str] = set()
        self.quotes = QuoteTracker()
        # The name of the export behind each placeholder of an Fn::ImportValue that has been rendered.
        self.imports: dict[str, str] = {}

    def retain_from(self, earlier: Deployment) -> None:
        """Take over the resources that are gone from this side, but have a DeletionPolicy that keeps them."""
        for name, resource in earlier.resources.items():
            if name not in self.resources and as_text(resource.get("DeletionPolicy")).startswith("Retain"):
                self.resources[name] = resource
                self.retained.add(name)

    def type_of(self, name: str) -> str:
        """Return the resource's type, such as AWS::IAM::Role."""
        return as_text(self.resources[name].get("Type"))

    def properties(self, name: str) -> dict[str, Any]:
        """Return the rendered properties. They are empty if an unresolved function stands for all of them."""
        properties = self.properties_or_unknown(name)
        return properties if isinstance(properties, dict) else {}

    def properties_or_unknown(self, name: str) -> Any:
        """Return the rendered properties, or a placeholder if an unresolved function stands for all of them."""
        return self._render(as_mapping(self.resources[name].get("Properties")))

    def unresolved_condition(self, name: str) -> str:
        """Return a placeholder that changes when the resource may come or go, or "" if it is sure to exist."""
        if not self._may_not_exist(name):
            return ""
        return self._placeholder_for(name, self.resources[name].get("Condition"))

    def unresolved_definition(self, name: str) -> str | None:
        """Return a placeholder that changes with the resource, if its existence or all its properties are unresolved.

        Return None for any other resource.
        """
        if self._may_not_exist(name) or isinstance(self.properties_or_unknown(name), str):
            return self._placeholder_for(name, self.resources[name])
        return None

    def waits_for(self, name: str, other: str) -> bool:
        """Tell whether CloudFormation is sure to deploy `other` before `name`."""
        reached = {name}
        pending = [name]
        while pending:
            dependencies = self._dependencies(pending.pop()) - reached
            reached |= dependencies
            pending += dependencies
        return other in reached

    def macro_input_digest(self) -> str:
        """Return a digest of all that a macro gets: the template, and the values of its parameters."""
        parameters = [self._values.get(name, self._side) for name in self._template.declarations]
        return _digest([self._template.tree, parameters])

    def reference(self, name: str, attribute: str = "") -> str:
        """Return the text that an Fn::GetAtt gives or, without an attribute, a Ref. It may hold placeholders."""
        referent = Referent(name, attribute)
        if referent not in self._references:
            # Set first, so that a resource that refers to itself does not recurse for ever.
            self._references[referent] = unknown_text(name, self._side)
            self._references[referent] = self._render_reference(name, attribute)
        return self._references[referent]

    def _may_not_exist(self, name: str) -> bool:
        """Tell whether the resource is under an unresolved condition, or in a loop over an unresolved collection."""
        return "Condition" in self.resources[name] or ANY_ITEM in name

    def _placeholder_for(self, name: str, node: Any) -> str:
        """Return a placeholder that changes with the node, and with the unresolved conditions and mappings."""
        return unknown_text(name, _digest(self._render([node, self._shared])))

    def _dependencies(self, name: str) -> set[str]:
        """Return the resources that this one is sure to depend on directly."""
        # Resolving drops DependsOn, so it is read from the template as written.
        written = as_mapping(self._template.section("Resources").get(name))
        depends_on = map(as_text, listed(written.get("DependsOn", [])))
        referred_to = unconditional_names_in(self.resources[name].get("Properties"))
        return {*depends_on, *referred_to} & self.resources.keys()

    def _render(self, node: Any) -> Any:
        """Return a resolved node with a string in place of each function call and of each scalar."""
        if isinstance(node, list):
            return [self._render(item) for item in node if item != NO_VALUE]
        if not isinstance(node, dict):
            return _DYNAMIC_REFERENCE.sub(self._render_dynamic_reference, as_text(node))
        match list(node.items()):
            case [("Ref", str(name))]:
                return self.reference(name)
            case [("Fn::GetAtt", [str(name), str(attribute)])]:
                return self.reference(name, attribute)
            case [("Fn::Join", ["", list(parts)])]:
                joined = "".join(as_text(self._render(part)) for part in parts)
                # The parts may add up to a dynamic reference.
                return self._render(joined)
            case [(function, argument)] if function == "Ref" or function.startswith("Fn::"):
                return self._render_call(function, self._render(argument))
        return {self._render_key(key, item): self._render(item) for key, item in node.items()}

    def _render_key(self, key: str, value: Any) -> str:
        """Return a mapping's key. An IAM condition key that AWS::NoValue may remove is made unknown too."""
        is_condition_key = ":" in key
        if is_condition_key and may_be_no_value(value):
            return f"{key}{self._render(value)}"
        return key

    def _render_reference(self, name: str, attribute: str) -> str:
        if name.startswith("AWS::"):
            return self._render_pseudo_parameter(name)
        label = f"{name}.{attribute}" if attribute else name
        if name not in self.resources or self.type_of(name) == NESTED_STACK:
            # A parameter without a known value, or something that another template or a transform decides.
            return unknown_text(label, self._side)

        resource_type = self.type_of(name)
        properties = as_mapping(self.resources[name].get("Properties"))
        is_plain = not (is_custom(resource_type) or any(key.startswith("Fn::") for key in properties))
        if is_plain and attribute in _IDENTITY_ATTRIBUTES and resource_type in ARN_FORMATS:
            return self._render_name_or_arn(name, attribute, properties)

        update = None if name in self.retained else self._update
        may_change = update is not None and update.reference_change(Referent(name, attribute))
        placeholder = unknown_text(label, self._side if may_change else "kept")
        if is_plain and (not attribute or attribute.lower().endswith("arn")):
            self._mark_identifier(placeholder, properties)
        return placeholder

    def _render_pseudo_parameter(self, name: str) -> str:
        # The version keeps it apart from a parameter that is named Region or AccountId.
        placeholder = self.quotes.mark_quote_free(unknown_text(name.removeprefix("AWS::"), "pseudo"))
        return as_text(self._values.get(name, placeholder))

    def _render_name_or_arn(self, name: str, attribute: str, properties: Mapping[str, Any]) -> str:
        """Return the Ref or the ARN of a resource whose type is in `ARN_FORMATS`."""
        resource_type = self.type_of(name)
        arn_format = ARN_FORMATS[resource_type]
        # An OIDC provider is named by its URL without the scheme.
        physical_name = as_text(self._render(properties.get(arn_format.name_property))).removeprefix("https://")
        if not physical_name:
            physical_name = self.quotes.mark_quote_free(unknown_text(name))
        is_ref = not attribute
        if is_ref and resource_type == "AWS::SQS::Queue":
            return self.quotes.mark_quote_free(unknown_text(f"{name}.Url", _digest(physical_name)))
        if is_ref and not arn_format.ref_is_arn:
            return physical_name
        partition = self.reference("AWS::Partition")
        return f"arn:{partition}:" + arn_format.pattern.format(
            region=self.reference("AWS::Region"),
            account=self.reference("AWS::AccountId"),
            path=self._render(properties.get("Path", "/")),
            name=physical_name,
        )

    def _mark_identifier(self, placeholder: str, properties: Mapping[str, Any]) -> None:
        """Mark a resource's id or ARN as free of quotes, unless a name among its properties could hold one."""
        names = []
        for node in walk(properties):
            names += [value for key, value in as_mapping(node).items() if _NAME_PROPERTY.fullmatch(key)]
        if self.quotes.is_quote_free(self._render(names)):
            self.quotes.mark_quote_free(placeholder)

    def _render_call(self, function: str, argument: Any) -> str:
        """Return the text for an unresolved function call, whose argument is rendered already."""
        if function == _UNKNOWN_FUNCTION:
            return as_text(argument)
        if function == "Fn::ToJsonString":
            return EscapedJson(json.dumps(argument))

        if function in ("Fn::If", "Fn::FindInMap"):
            made_from = [argument, self._render(self._shared)]
        elif _is_repeatable(function, argument):
            made_from = argument
        else:
            made_from = [argument, self._side]
        is_known_export = function == "Fn::ImportValue" and not has_unknown(argument)
        label = as_text(argument) if is_known_export else function
        placeholder = unknown_text(label.removeprefix("Fn::"), _digest([function, made_from]))
        if is_known_export:
            self.imports[placeholder] = label
        if function in _TEXT_FUNCTIONS and self.quotes.is_quote_free(argument):
            self.quotes.mark_quote_free(placeholder)
        return placeholder

    def _render_dynamic_reference(self, found: re.Match[str]) -> str:
        reference = found.group()
        # Without a version, the value behind the reference may differ between the sides.
        side = False if _VERSIONED_SSM_REFERENCE.fullmatch(reference) else self._side
        return self.quotes.mark_dynamic_reference(unknown_text(found["service"], _digest([reference, side])))


def _is_repeatable(function: str, argument: Any) -> bool:
    """Tell whether the call gives the same value on both sides, if it reads the same on both."""
    if function in _CONDITION_FUNCTIONS:
        # CloudFormation returns characters outside ASCII as question marks, so what reads the same may not be.
        return "?" not in str(argument)
    # An export cannot change while a stack imports it.
    return function in _TEXT_FUNCTIONS or function == "Fn::ImportValue"


def _parameter_values(template: Template, parameters: Mapping[str, str]) -> dict[str, Any]:
    """Return the values to resolve the template with. NoEcho values are left out, so that no report shows them."""
    values: dict[str, Any] = {}
    for name, text in parameters.items():
        declared = template.declarations.get(name)
        is_list = declared is not None and "List" in declared.kind
        if has_unknown(text) and is_list and not is_unknown(text):
            items = map(str.strip, text.split(","))
            values[name] = [{_UNKNOWN_FUNCTION: item} if has_unknown(item) else item for item in items]
        elif has_unknown(text):
            values[name] = {_UNKNOWN_FUNCTION: text}
        elif declared is None:
            # A pseudo parameter.
            values[name] = text
        elif declared.no_echo:
            continue
        elif is_list:
            values[name] = [item.strip() for item in text.split(",")]
        else:
            values[name] = text
    return values


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=as_text).encode()).hexdigest()[:16]
