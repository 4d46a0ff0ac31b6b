"""Evaluate a template's parameters, conditions, loops and intrinsic functions, as far as that needs no deployment.

What cannot be evaluated, such as a Ref to a resource, stays in the result as a function call.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from ..._values.trees import map_keys_and_texts, walk
from .model import NESTED_STACK, Template
from .syntax import MAX_SIZE, TemplateError, as_text
from .transforms import SAM_APPLICATION

# A wildcard for the unresolved part of a name, such as the item of an Fn::ForEach whose collection is not known.
ANY_ITEM = "*"
FOR_EACH = "Fn::ForEach::"
NO_VALUE = {"Ref": "AWS::NoValue"}

# The types of nested stack, each with the property that locates its template.
_LOCATION_PROPERTIES = {NESTED_STACK: "TemplateURL", SAM_APPLICATION: "Location"}
_TRANSFORM_SECTIONS = ("Globals", "Hooks")
# An unresolved call of these depends on all of `Resolved.shared`. Inside it they are renamed, to avoid a cycle.
_RENAMED_IN_SHARED = {"Fn::If": "If", "Fn::FindInMap": "FindInMap"}
_SUB_VARIABLE = re.compile(r"\$\{([^${}]*)\}")
# Loops and substitutions can grow exponentially, so the result is limited, in estimated bytes.
_MAX_EXPANDED_SIZE = 16 * MAX_SIZE
_NODE_SIZE = 8

# The values that a Ref can give, by name: parameters, pseudo parameters, and the variables of loops and of Fn::Sub.
Scope = Mapping[str, Any]


@dataclass(frozen=True)
class Resolved:
    """A template, evaluated with one set of parameter values.

    Resources and outputs whose condition is false are left out. Text with an unresolved part is always an Fn::Join
    with an empty separator, however it was written.
    """

    template: Template
    values: Scope = field(repr=False)
    resources: Mapping[str, Mapping[str, Any]]
    outputs: Mapping[str, Mapping[str, Any]]
    # What else the resources and outputs can depend on: the Globals and Hooks sections, and the conditions and
    # mappings behind the calls that stayed unresolved.
    shared: Mapping[str, Any]
    # Why SAM's resources are still in it, after an attempt to expand them.
    sam_failure: str = ""
    # Set on an expanded template, into which the values may have been written. It expands the original again.
    expand_with: Callable[[Scope], Resolved] | None = field(default=None, compare=False, repr=False)

    def nested(self) -> dict[str, NestedStack]:
        """Return the nested stacks by logical id."""
        stacks = {}
        for name, resource in self.resources.items():
            location_property = _LOCATION_PROPERTIES.get(as_text(resource.get("Type")))
            if location_property:
                properties = as_mapping(resource.get("Properties"))
                stacks[name] = NestedStack(properties.get(location_property), as_mapping(properties.get("Parameters")))
        return stacks

    def with_values(self, values: Scope) -> Resolved:
        """Return the same template, evaluated with other values."""
        if self.expand_with:
            return self.expand_with(values)
        return replace(resolve(self.template, values), sam_failure=self.sam_failure)

    def without_values(self, names: Collection[str]) -> Resolved:
        """Return the same template, with these parameters left as Refs."""
        if self.values.keys().isdisjoint(names):
            return self
        return self.with_values({name: value for name, value in self.values.items() if name not in names})

    def all_parts(self) -> list[Any]:
        """Return each resource, each output and `shared`, for a search through all that is deployed."""
        return [*self.resources.values(), *self.outputs.values(), self.shared]


class NestedStack(NamedTuple):
    """What a parent says about a nested stack: where its template is, and which parameters it gets."""

    location: Any
    parameters: Mapping[str, Any]


class StackTree(Protocol):
    """A stack's template together with those of its nested stacks, to any depth."""

    @property
    def resolved(self) -> Resolved | None:
        """The stack's own template, or None if it could not be read."""

    @property
    def children(self) -> Mapping[str, StackTree]:
        """The nested stacks by logical id."""


class Referent(NamedTuple):
    """The parameter or resource that a Ref or an Fn::GetAtt refers to."""

    name: str
    # Empty for a Ref.
    attribute: str = ""


def resolve(template: Template, values: Scope) -> Resolved:
    """Evaluate the template. `values` has a text or a list for each known parameter and pseudo parameter."""
    resolver = _Resolver(template, values)
    resources = resolver.section("Resources")
    outputs = resolver.section("Outputs")
    shared = {
        name: resolver.evaluate(body, values) for name, body in template.tree.items() if name in _TRANSFORM_SECTIONS
    }
    shared.update(resolver.unresolved_dependencies)
    shared = map_keys_and_texts(shared, lambda text: _RENAMED_IN_SHARED.get(text, text))
    return Resolved(template, values, resources, outputs, shared)


def evaluate(template: Template, node: Any, values: Scope) -> Any:
    """Evaluate one part of the template. `values` may have the variables of the loops around it too."""
    return _Resolver(template, values).evaluate(node, values)


def walk_stacks(nest: StackTree, prefix: str = "") -> Iterator[tuple[str, Resolved | None]]:
    """Yield the template of a stack and of each nested stack, after the prefix for its logical ids, such as Child/."""
    yield prefix, nest.resolved
    for name, child in nest.children.items():
        yield from walk_stacks(child, f"{prefix}{name}/")


def names_in(node: Any) -> Iterator[Referent]:
    """Yield each parameter or resource that a resolved node may refer to. An unresolved name is `ANY_ITEM`."""
    for part in walk(node):
        match part:
            case {"Ref": name} if len(part) == 1:
                yield Referent(_name_or_wildcard(name))
            case {"Fn::GetAtt": [name, *attribute]}:
                yield Referent(_name_or_wildcard(name), ".".join(map(_name_or_wildcard, attribute)))


def unconditional_names_in(node: Any) -> Iterator[str]:
    """Yield the names that a resolved node is sure to refer to, which leaves out those inside an Fn::If."""
    match node:
        case {"Fn::If": list()}:
            return
        case {"Ref": str(name)} | {"Fn::GetAtt": [str(name), str()]}:
            yield name
        case dict():
            yield from unconditional_names_in(list(node.values()))
        case list():
            for item in node:
                yield from unconditional_names_in(item)


def fill_in(text: str, variable: str, item: str) -> str:
    """Put a loop's item in place of ${variable}, and its letters and digits in place of &{variable}."""
    alphanumeric = re.sub(r"[^A-Za-z0-9*]", "", item)
    return text.replace("${" + variable + "}", item).replace("&{" + variable + "}", alphanumeric)


def as_mapping(node: Any) -> Mapping[str, Any]:
    """Return the node if it is a mapping, and otherwise an empty one."""
    return node if isinstance(node, dict) else {}


def is_scalar(node: Any) -> bool:
    """Tell whether a node is a string, a number or a boolean. An unresolved call is a mapping, and so is not."""
    return node is not None and not isinstance(node, (dict, list))


def is_function(node: Any) -> bool:
    """Tell whether a node is the call of an intrinsic function."""
    return isinstance(node, dict) and len(node) == 1 and all(key == "Ref" or key.startswith("Fn::") for key in node)


def may_be_no_value(node: Any) -> bool:
    """Tell whether a resolved node is an unresolved Fn::If, which may turn out to be AWS::NoValue."""
    return isinstance(node, dict) and "Fn::If" in node


def _name_or_wildcard(name: Any) -> str:
    return name if isinstance(name, str) else ANY_ITEM


class _ScopedItem(NamedTuple):
    """A key and its unevaluated value, with the scope that the loops around it give it."""

    key: str
    body: Any
    scope: Scope


class _Resolver:
    """Evaluates one template. A condition is True, False, or None where it is unresolved."""

    def __init__(self, template: Template, values: Scope) -> None:
        self._template = template
        self._values = values
        self._expanded_size = 0
        self._condition_results: dict[str, bool | None] = {}
        # The conditions and mappings that the unresolved calls depend on.
        self.unresolved_dependencies: dict[str, Any] = {}
        self._conditions = {entry.key: entry for entry in self._expand_loops(template.section("Conditions"), values)}

    def section(self, name: str) -> dict[str, dict[str, Any]]:
        """Evaluate Resources or Outputs. An entry loses its DependsOn, and its Condition unless that is unresolved."""
        entries = {}
        for logical_id, body, scope in self._expand_loops(self._template.section(name), self._values):
            if not isinstance(body, dict):
                continue
            exists: bool | None = True
            if "Condition" in body:
                exists = self._condition(self.evaluate(body["Condition"], scope))
            if exists is False:
                continue
            dropped = ("DependsOn", "Condition") if exists else ("DependsOn",)
            kept = {key: value for key, value in body.items() if key not in dropped}
            entries[logical_id] = self._evaluate_mapping(kept, scope)
        return entries

    def evaluate(self, node: Any, scope: Scope) -> Any:
        """Return the node with each function replaced by its value, where that is known."""
        self._count_size(_NODE_SIZE)
        if isinstance(node, list):
            return [self.evaluate(item, scope) for item in node]
        if not isinstance(node, dict):
            return node
        match list(node.items()):
            case [("Fn::If", [condition, if_true, if_false])]:
                holds = self._condition(self.evaluate(condition, scope))
                if holds is None:
                    return {"Fn::If": self.evaluate(node["Fn::If"], scope)}
                return self.evaluate(if_true if holds else if_false, scope)
            case [("Fn::Sub", str(text))]:
                return self._substitute(text, scope)
            case [("Fn::Sub", [str(text), dict(variables)])]:
                values = {name: self.evaluate(value, scope) for name, value in variables.items()}
                return self._substitute(text, {**scope, **values})
            case [(function, argument)] if function == "Ref" or re.fullmatch(r"Fn::\w+", function):
                return self._call(function, self.evaluate(argument, scope), scope)
        return self._evaluate_mapping(node, scope)

    def _evaluate_mapping(self, mapping: Mapping[str, Any], scope: Scope) -> dict[str, Any]:
        evaluated = {}
        for entry in self._expand_loops(mapping, scope):
            value = self.evaluate(entry.body, entry.scope)
            if value != NO_VALUE:
                evaluated[entry.key] = value
        return evaluated

    def _expand_loops(self, mapping: Mapping[str, Any], scope: Scope) -> Iterator[_ScopedItem]:
        """Yield a mapping's entries, with each Fn::ForEach replaced by the entries that it makes."""
        for key, body in mapping.items():
            match body:
                case [str(variable), collection, dict(fragment)] if key.startswith(FOR_EACH):
                    yield from self._expand_loop(variable, collection, fragment, scope)
                case _:
                    yield _ScopedItem(key, body, scope)

    def _expand_loop(
        self, variable: str, collection: Any, fragment: Mapping[str, Any], scope: Scope
    ) -> Iterator[_ScopedItem]:
        items = self.evaluate(collection, scope)
        if not isinstance(items, list):
            # An unresolved collection gives one round, whose keys hold a wildcard.
            items = [items]
        for item in items:
            self._count_size(_NODE_SIZE + len(scope))
            text = as_text(item) if is_scalar(item) else ANY_ITEM
            for entry in self._expand_loops(fragment, {**scope, variable: item}):
                yield _ScopedItem(fill_in(entry.key, variable, text), entry.body, entry.scope)

    def _call(self, function: str, argument: Any, scope: Scope) -> Any:
        """Return a function's value for an evaluated argument, or the call itself if that is not known."""
        match function, argument:
            case "Ref", str(name) if name in scope:
                return scope[name]
            # An item that turns out to be AWS::NoValue would take its separator with it.
            case "Fn::Join", [str(separator), list(items)] if not separator or not any(map(may_be_no_value, items)):
                return self._concatenate(_with_separators(items, separator))
            case "Fn::Split", [str(separator), str(text)] if separator:
                return text.split(separator)
            case "Fn::Select", [index, list(items)] if as_text(index) in map(str, range(len(items))):
                return items[int(as_text(index))]
            case "Fn::FindInMap", [map_name, top_key, second_key, *_default]:
                return self._find_in_map((map_name, top_key, second_key), argument)
        return {function: argument}

    def _find_in_map(self, keys: Iterable[Any], argument: Any) -> Any:
        mappings = self._template.section("Mappings")
        found = mappings
        for key in keys:
            if not (is_scalar(key) and isinstance(found, dict) and as_text(key) in found):
                self.unresolved_dependencies["Mappings"] = mappings
                return {"Fn::FindInMap": argument}
            found = found[as_text(key)]
        return found

    def _substitute(self, text: str, scope: Scope) -> Any:
        """Evaluate the text of an Fn::Sub."""
        # The split leaves literal text at the even places, and variables at the odd ones.
        parts: list[Any] = _SUB_VARIABLE.split(text)
        parts[1::2] = [_value_of_variable(variable, scope) for variable in parts[1::2]]
        return self._concatenate(parts)

    def _concatenate(self, parts: Iterable[Any]) -> Any:
        """Return the parts as one string or, if some are unresolved, as one flat Fn::Join with an empty separator."""
        # The last item is always the string to which further text is added.
        joined: list[Any] = [""]
        for part in parts:
            for piece in _pieces_of(part):
                self._count_size(len(piece) if isinstance(piece, str) else _NODE_SIZE)
                if is_scalar(piece):
                    joined[-1] += as_text(piece)
                else:
                    joined += [piece, ""]
        pieces = [piece for piece in joined if piece != ""]
        if not pieces:
            return ""
        if len(pieces) == 1:
            return pieces[0]
        return {"Fn::Join": ["", pieces]}

    def _condition(self, name: Any) -> bool | None:
        """Return the value of the condition with this name."""
        if not isinstance(name, str) or name not in self._conditions:
            self.unresolved_dependencies["Conditions"] = self._template.section("Conditions")
            return None
        results = self._condition_results
        if name not in results:
            # Set first, so that a condition that refers to itself does not recurse for ever.
            results[name] = None
            definition = self._conditions[name]
            expression = self.evaluate(definition.body, definition.scope)
            results[name] = self._truth_of(expression)
            if results[name] is None:
                operands = [results.get(other) for other in _conditions_named_in(expression)]
                self.unresolved_dependencies[f"condition {name}"] = [expression, operands]
        return results[name]

    def _truth_of(self, expression: Any) -> bool | None:
        """Return the value of a condition's expression, whose operands are evaluated already."""
        match expression:
            case bool():
                return expression
            case {"Condition": name}:
                return self._condition(name)
            case {"Fn::Equals": [first, second]} if is_scalar(first) and is_scalar(second):
                return _are_equal(as_text(first), as_text(second))
            case {"Fn::Not": [operand]}:
                truth = self._truth_of(operand)
                return None if truth is None else not truth
            case {"Fn::And": list(operands)} | {"Fn::Or": list(operands)}:
                truths = [self._truth_of(operand) for operand in operands]
                return _any_true(truths) if "Fn::Or" in expression else _all_true(truths)
        return None

    def _count_size(self, size: int) -> None:
        self._expanded_size += size
        if self._expanded_size > _MAX_EXPANDED_SIZE:
            raise TemplateError("its loops and substitutions expand to far more than CloudFormation's 1 MB")


def _value_of_variable(variable: str, scope: Scope) -> Any:
    """Return what ${variable} stands for in an Fn::Sub."""
    name = variable.strip()
    if name.startswith("!"):
        # ${!Literal} is the escape for ${Literal}.
        return "${" + variable.replace("!", "", 1) + "}"
    if name in scope:
        return scope[name]
    if "." in name:
        return {"Fn::GetAtt": name.split(".", 1)}
    return {"Ref": name}


def _with_separators(items: Iterable[Any], separator: str) -> list[Any]:
    """Return the items of an Fn::Join with the separator between them, and without those that are AWS::NoValue."""
    parts: list[Any] = []
    for item in items:
        if item == NO_VALUE:
            continue
        if parts:
            parts.append(separator)
        parts.append(item)
    return parts


def _pieces_of(part: Any) -> list[Any]:
    """Return the items of an Fn::Join with an empty separator. Anything else is one piece."""
    match part:
        case {"Fn::Join": ["", list(pieces)]}:
            return pieces
    return [part]


def _are_equal(first: str, second: str) -> bool | None:
    """Evaluate Fn::Equals, or return None if both texts may hold characters outside ASCII.

    CloudFormation returns those as question marks, so such texts may or may not have been equal.
    """
    if all("?" in text or not text.isascii() for text in (first, second)):
        return None
    return first == second


def _any_true(truths: list[bool | None]) -> bool | None:
    if True in truths:
        return True
    return None if None in truths else False


def _all_true(truths: list[bool | None]) -> bool | None:
    if False in truths:
        return False
    return None if None in truths else True


def _conditions_named_in(expression: Any) -> list[str]:
    return [as_text(part["Condition"]) for part in walk(expression) if isinstance(part, dict) and "Condition" in part]


def takes_secret(node: Any, secrets: Collection[str]) -> bool:
    """Tell whether a resolved node refers directly to one of the parameters in `secrets`, or to an unresolved name."""
    if not secrets:
        return False
    return any(referent.name in secrets or referent.name == ANY_ITEM for referent in names_in(node))
