"""Work out what an update does to the resources and outputs of one stack, from its two templates.

A resource is compared after those that it refers to, since their changes can give it new values.
"""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..._engine.model.resource_change import MODIFY, REMOVE, Replacement, ResourceChange
from ..._values.trees import walk
from ..._values.unknown import has_unknown
from ..template.inputs import inputs_of
from ..template.likeness import with_documentation_as_read_back
from ..template.naming import names_resource
from ..template.resolve import ANY_ITEM, Referent, Resolved, as_mapping, names_in
from ..template.transforms import calls_transform, is_custom_resource, is_module, is_sam_type
from .differences import Differ, Likelihood, PropertyChange, group_by_property
from .disposal import DATA_TYPES, on_replacement
from .replacement_rules import Definition, replacement_by_rule
from .schema import CUSTOM_RESOURCE, NOT_READ, TypeSchema
from .sides import (
    UNREAD,
    NewSide,
    OldSide,
    additions,
    declared_resources,
    existing_resources,
    hidden_parts,
    macros_of,
    may_not_exist,
    nested_in,
    removals,
    type_of,
)

SchemaLookup = Callable[[str], TypeSchema]

# What a resource has beside its properties. A change to these replaces nothing, and changes no value.
_ATTRIBUTES = ("Metadata", "CreationPolicy", "UpdatePolicy", "DeletionPolicy", "UpdateReplacePolicy")
_LEGACY = "its type's schema does not say which changes may replace it"
_MODULE = TypeSchema(unread_reason="it is a module, whose resources are not in the template")
_REWRITTEN = TypeSchema(unread_reason="a macro or an include may rewrite any resource")
_SAM = TypeSchema(unread_reason="it was not expanded")


def no_schemas(resource_type: str) -> TypeSchema:
    """Look nothing up. Any change may then be a replacement."""
    return NOT_READ


class Causes(NamedTuple):
    """What is known of an update, beside its templates."""

    schema_of: SchemaLookup = no_schemas
    # The changes that a change set lists for the stack, by path. They take the place of a comparison.
    listed: Mapping[str, ResourceChange] | None = None
    # The parameters to which the parent may pass new values, although it writes them as before.
    passed: Collection[str] = ()
    # Whether to follow only what a change set cannot see: the new values behind references, and the values that the
    # listed changes pass into nested stacks.
    only_unseen: bool = False


class StackUpdate:
    """The update of a stack that exists, and whose two templates could be read.

    `changes` and `gaps` cover its nested stacks too. A gap is the path of a stack, with a reason why it may change
    in more ways than are listed.
    """

    def __init__(self, old: OldSide, new: NewSide, before: Resolved, after: Resolved, causes: Causes) -> None:
        after = after.without_values(causes.passed)
        self._old, self._new, self._causes = old, new, causes
        self._before, self._after = before, after
        self._old_resources, self._new_resources = declared_resources(before), declared_resources(after)
        self._existing = existing_resources(old)
        self._nested = after.nested()
        behind_secrets = [source.secret for source in new.changing_inputs]
        self._unknown = {
            *causes.passed,
            *filter(None, behind_secrets if causes.only_unseen else new.unknown_parameters),
        }
        macros = macros_of(after)
        has_new_macro_output = macros != macros_of(before) or any(macro.is_changeable for macro in macros)
        self._macros_may_rewrite = has_new_macro_output and not causes.only_unseen
        self._differ = Differ(self._follow, new.same_object)
        # The changes to the properties of each resource that has been compared. None means that there are none.
        self._modified: dict[str, ResourceChange | None] = {}
        self._children: dict[str, StackUpdate] = {}

        # The conditions are compared like any value, and that comparison reads this.
        self._conditions_may_change = False
        self._conditions_may_change = bool(self._differ.certainty(_conditions(before), _conditions(after)))
        self._is_edited = bool(self._unknown or new.changing_inputs) or before.all_parts() != after.all_parts()
        self.gaps = [("", reason) for reason in dict.fromkeys([*hidden_parts(before), *hidden_parts(after)])]
        has_own_gaps = bool(self.gaps)
        if old.is_unfinished:
            self.gaps.append(("", "its last operation did not finish"))
        by_name = {name: list(self._changes_of(name)) for name in self._in_dependency_order()}
        changes = [*(change for name in self._new_resources for change in by_name[name]), *self._removals()]
        self.changes = [replace(change, is_certain=False) for change in changes] if has_own_gaps else changes

    def output_change(self, name: str) -> Likelihood:
        """Tell whether an output gets a new value, or comes or goes."""
        old, new = (side.outputs.get(name) for side in (self._before, self._after))
        if old is None or new is None or self._after.template.is_opaque:
            return Likelihood.POSSIBLE
        if self._condition_may_change(old, new):
            return Likelihood.POSSIBLE
        return self._differ.certainty(old.get("Value"), new.get("Value"))

    def export_name_change(self, output: str) -> Likelihood:
        """Tell whether the name under which an output is exported changes."""
        old, new = (side.outputs.get(output, {}).get("Export") for side in (self._before, self._after))
        return self._differ.certainty(old, new) if old and new else Likelihood.POSSIBLE

    def property_change(self, resource: str, name: str) -> Likelihood:
        """Tell whether a resource's property gets a new value, as it does in a new resource."""
        old, new = (side.resources.get(resource) for side in (self._before, self._after))
        if old is None or new is None or self._condition_may_change(old, new):
            return Likelihood.POSSIBLE
        return self._differ.certainty(*(as_mapping(body.get("Properties")).get(name) for body in (old, new)))

    def reference_change(self, referent: Referent) -> Likelihood:
        """Tell whether a Ref or an Fn::GetAtt gets a new value."""
        name, attribute = referent
        if name in self._after.template.declarations or name.startswith("AWS::"):
            return _possible_if(name in self._unknown)
        if name not in self._new_resources:
            # A transform makes this resource, and may make it from any of the others.
            return _possible_if(self._is_edited)
        if name not in self._modified:
            return Likelihood.POSSIBLE
        if name in self._nested and attribute:
            child = self._children.get(name)
            return child.output_change(attribute.removeprefix("Outputs.")) if child else Likelihood.POSSIBLE
        change = self._modified[name]
        if change is None or name in self._nested:
            return Likelihood.NO
        if change.replacement not in (Replacement.NO, Replacement.CERTAIN):
            return Likelihood.POSSIBLE
        return _attribute_change(change, attribute, self._schema_of(change.resource_type))

    def child(self, name: str) -> StackUpdate | None:
        """Return the update of a nested stack, if that stays and could be compared."""
        return self._children.get(name)

    def passed_to(self, child: str) -> set[str]:
        """Name the parameters of a nested stack that may get a new value even if they are written as before."""
        parameters = self._nested[child].parameters if child in self._nested else {}
        return {name for name, value in parameters.items() if self._differ.certainty(value, value)}

    def _in_dependency_order(self) -> list[str]:
        graph = {
            name: {referent.name for referent in names_in([body, _globals_for(body, self._after)])}
            & self._new_resources.keys()
            for name, body in self._new_resources.items()
        }
        try:
            return list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError:
            # CloudFormation will refuse it.
            return list(graph)

    def _changes_of(self, name: str) -> Iterator[ResourceChange]:
        """Yield the changes to a resource of the new template. One that may or may not exist can have several."""
        new = self._new_resources[name]
        earlier_names = self._earlier_names(name)
        if name not in self._old_resources:
            yield from additions(_Rewritten(self._after, self._new.children), [name])
        for earlier in earlier_names:
            old = self._old_resources[earlier]
            if ANY_ITEM in name or self._condition_may_change(old, new):
                yield from self._possible_arrival_or_removal(earlier, new)
            yield from self._modifications(earlier, old, new)

    def _earlier_names(self, name: str) -> list[str]:
        """Name the resources of the old template that this one is or, in an unresolved loop, may be."""
        if name in self._old_resources:
            return [name]
        others = (other for other in self._old_resources if other not in self._new_resources)
        return [other for other in others if fnmatchcase(other, name)] if ANY_ITEM in name else []

    def _condition_may_change(self, old: Definition, new: Definition) -> bool:
        if old.get("Condition") != new.get("Condition"):
            return True
        return "Condition" in new and self._conditions_may_change

    def _possible_arrival_or_removal(self, name: str, new: Mapping[str, Any]) -> Iterator[ResourceChange]:
        if name not in self._existing or may_not_exist(name, self._existing[name]):
            arrivals = additions(_Rewritten(self._after, self._new.children), [name])
            yield from (replace(change, is_certain=False) for change in arrivals)
        if name in self._existing and (may_not_exist(name, new) or name not in self._new_resources):
            yield from (replace(change, is_certain=False) for change in removals(self._old, [name]))

    def _removals(self) -> Iterator[ResourceChange]:
        kept = {earlier for name in self._new_resources for earlier in self._earlier_names(name)}
        # What a macro has made is in neither template, and is not taken to go.
        gone = [name for name in self._old_resources if name not in kept and name in self._existing]
        return removals(self._old, gone)

    def _modifications(self, name: str, old: Definition, new: Definition) -> Iterator[ResourceChange]:
        """Yield the change to a resource that both templates have, and those inside it if it is a nested stack."""
        if type_of(old) != type_of(new) and not (name in self._nested and name in self._old.children):
            change = ResourceChange(MODIFY, name, type_of(old), True, ("Type",), Replacement.CONDITIONAL)
            self._modified[name] = change
            yield replace(change, disposal=on_replacement(new))
            return

        in_properties = list(self._property_differences(old, new))
        inner = self._update_child(name) if name in self._nested else []
        own = self._modification(name, old, new, in_properties) if in_properties or self._macros_may_rewrite else None
        self._modified[name] = self._effective(name, own)

        old_attributes, new_attributes = (_attributes(side) for side in (old, new))
        in_attributes = list(self._differ.differences(old_attributes, new_attributes))
        if own or inner or in_attributes:
            differences = [*in_properties, *in_attributes]
            is_certain = any(one.certainty is Likelihood.CERTAIN for one in differences) or any(
                one.is_certain for one in inner
            )
            yield replace(
                own or ResourceChange(MODIFY, name, type_of(new)),
                is_certain=is_certain and not may_not_exist(name, new),
                properties=_top_level_names(differences),
                disposal=on_replacement(new),
            )
            yield from (nested_in(name, change) for change in inner)

    def _effective(self, name: str, own: ResourceChange | None) -> ResourceChange | None:
        """Return the change from which a resource's new values follow: ours, or that of the change set."""
        listed = self._causes.listed
        if listed is None:
            return own
        if self._causes.only_unseen and own and (own.may_be_loss or name not in listed):
            return own
        return listed.get(name)

    def _property_differences(self, old: Definition, new: Definition) -> Iterator[PropertyChange]:
        yield from self._differ.differences(old.get("Properties") or {}, new.get("Properties") or {})
        if is_sam_type(type_of(new)):
            yield from self._differ.differences(_globals_for(old, self._before), _globals_for(new, self._after))
        # A module may have a new default version, and a macro may rewrite all of the resource.
        if not self._causes.only_unseen and (is_module(type_of(new)) or calls_transform(new)):
            yield PropertyChange((), Likelihood.POSSIBLE)

    def _modification(
        self, name: str, old: Definition, new: Definition, differences: Sequence[PropertyChange]
    ) -> ResourceChange:
        """Return the change that differences in a resource's properties make."""
        resource_type = type_of(new)
        change = ResourceChange(MODIFY, name, resource_type, properties=_top_level_names(differences))
        if name in self._nested:
            return change
        schema = self._schema_of(resource_type) if differences else _REWRITTEN
        by_property = {}
        without_rule = set()
        for edited, within in group_by_property(differences).items():
            by_rule = replacement_by_rule(resource_type, edited, old, new)
            by_property[edited] = schema.replacement_by(within, by_rule)
            if by_rule is None:
                without_rule.add(edited)
        change = change.decided_by(by_property)
        if change.replacement is Replacement.NO and (reason := self._unchecked_reason(change, schema, without_rule)):
            return replace(change, replacement=Replacement.UNCHECKED, unchecked_reason=reason)
        return change

    def _unchecked_reason(self, change: ResourceChange, schema: TypeSchema, without_rule: set[str]) -> str:
        """Say why a change may replace its resource although nothing says so, or return ""."""
        if self._macros_may_rewrite:
            return _REWRITTEN.unread_reason
        if schema.is_legacy and change.resource_type in DATA_TYPES and without_rule - {"Tags"}:
            return _LEGACY
        return schema.unread_reason if without_rule else ""

    def _schema_of(self, resource_type: str) -> TypeSchema:
        if is_custom_resource(resource_type):
            return CUSTOM_RESOURCE
        if is_module(resource_type):
            return _MODULE
        return _SAM if is_sam_type(resource_type) else self._causes.schema_of(resource_type)

    def _update_child(self, name: str) -> list[ResourceChange]:
        """Compare a nested stack, and return its changes."""
        old, new = self._old.children.get(name), self._new.children.get(name)
        if not (old and old.resolved and new and new.resolved):
            self.gaps.append((name, UNREAD))
            return []
        # For its outputs, a nested stack is always compared, since a change set may not have entered it.
        listed = _inside(name, self._causes.listed) if self._causes.only_unseen else None
        causes = self._causes._replace(listed=listed, passed=self.passed_to(name))
        child = self._children[name] = StackUpdate(old, new, old.resolved, new.resolved, causes)
        self.gaps += [(f"{name}/{path}".rstrip("/"), reason) for path, reason in child.gaps]
        return child.changes

    def _follow(self, expression: Any) -> Likelihood:
        """Tell whether an expression that is written as before gets a new value."""
        if not isinstance(expression, (dict, str)):
            return Likelihood.NO
        by_reference = max(map(self.reference_change, names_in(expression)), default=Likelihood.NO)
        if by_reference is Likelihood.CERTAIN and _passes_values_on(expression):
            return Likelihood.CERTAIN
        takes_new_input = any(used in self._new.changing_inputs for used in inputs_of(expression))
        may_change = by_reference or takes_new_input or any(map(self._hides_a_change, walk(expression)))
        return Likelihood.POSSIBLE if may_change else Likelihood.NO

    def _hides_a_change(self, node: Any) -> bool:
        """Tell whether a node takes its value from somewhere that the templates do not show, and that may change."""
        if isinstance(node, dict) and ("Fn::If" in node or "Fn::FindInMap" in node):
            return self._conditions_may_change
        is_opaque = calls_transform(node) or (isinstance(node, str) and has_unknown(node))
        return is_opaque and not self._causes.only_unseen


class _Rewritten(NamedTuple):
    """A stack's new side, with its template resolved again."""

    resolved: Resolved
    children: Mapping[str, NewSide]


def _attribute_change(change: ResourceChange, attribute: str, schema: TypeSchema) -> Likelihood:
    """Tell whether a change to a resource gives a new value to one of its attributes or, without one, to its Ref."""
    noun = change.resource_type.rpartition("::")[2]
    is_arn = attribute in ("Arn", f"{noun}Arn")
    is_identity = is_arn or attribute in ("", f"{noun}Id", *schema.identifier)
    if change.replacement is Replacement.CERTAIN and is_identity and schema.gets_new_id:
        return Likelihood.CERTAIN
    if change.action == REMOVE or change.replacement is not Replacement.NO:
        return Likelihood.POSSIBLE
    if is_arn:
        # A few types are renamed in place, as a user is by a new Path.
        return _possible_if(any(_is_own_name(change.resource_type, name) for name in change.properties))
    if is_identity:
        return Likelihood.NO
    return _possible_if(attribute not in schema.settable or attribute in change.properties or not change.properties)


def _inside(stack: str, listed: Mapping[str, ResourceChange] | None) -> dict[str, ResourceChange]:
    prefix = f"{stack}/"
    return {path.removeprefix(prefix): change for path, change in (listed or {}).items() if path.startswith(prefix)}


def _is_own_name(resource_type: str, name: str) -> bool:
    noun = resource_type.rpartition("::")[2]
    return name in ("Name", "Path", f"{noun}Name") and names_resource(resource_type, name)


def _possible_if(condition: bool) -> Likelihood:
    return Likelihood.POSSIBLE if condition else Likelihood.NO


def _passes_values_on(expression: Any) -> bool:
    """Tell whether the value of each reference in an expression is a part of its result."""
    return all(node.keys() <= {"Ref", "Fn::GetAtt", "Fn::Join"} for node in walk(expression) if isinstance(node, dict))


def _top_level_names(differences: Sequence[PropertyChange]) -> tuple[str, ...]:
    return tuple(sorted({difference.path[0] for difference in differences if difference.path}))


def _attributes(resource: Mapping[str, Any]) -> dict[str, Any]:
    readable = with_documentation_as_read_back(resource)
    return {name: readable[name] for name in _ATTRIBUTES if name in readable}


def _conditions(resolved: Resolved) -> dict[str, Any]:
    """Return the conditions and mappings that stayed unresolved."""
    return {name: body for name, body in resolved.shared.items() if name not in ("Globals", "Hooks")}


def _globals_for(resource: Mapping[str, Any], resolved: Resolved) -> Mapping[str, Any]:
    """Return what one of SAM's resources takes from outside itself, if the template is not expanded."""
    if not is_sam_type(type_of(resource)):
        return {}
    own = as_mapping(as_mapping(resolved.shared.get("Globals")).get(type_of(resource).rpartition("::")[2]))
    return {**own, "Globals": _conditions(resolved)} if own else {}
