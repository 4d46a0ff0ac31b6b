"""The two sides of a stack's update, as far as working out its changes needs them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from ..._engine.model.resource_change import ADD, REMOVE, Disposal, ResourceChange
from ..secrets.flow import SecretFlow
from ..template.inputs import Input
from ..template.resolve import ANY_ITEM, Resolved, StackTree
from ..template.syntax import as_text
from ..template.transforms import Transform, find_transforms, is_sam_type
from .disposal import DATA_TYPES, on_removal

UNREAD = "its template could not be read"

# SAM ends the logical ids of versions and API deployments with a hash of their content.
_SAM_HASH = re.compile(r"[0-9a-f]{10}$")


class OldSide(Protocol):
    """A deployed stack and its nested stacks."""

    @property
    def resolved(self) -> Resolved | None: ...

    @property
    def resources(self) -> Sequence[Mapping[str, Any]] | None: ...

    @property
    def children(self) -> Mapping[str, OldSide]: ...

    @property
    def secret_flow(self) -> SecretFlow: ...

    @property
    def is_unfinished(self) -> bool: ...


class NewSide(Protocol):
    """What is to be deployed to a stack and its nested stacks."""

    @property
    def resolved(self) -> Resolved | None: ...

    @property
    def children(self) -> Mapping[str, NewSide]: ...

    @property
    def secret_flow(self) -> SecretFlow: ...

    @property
    def same_object(self) -> bool: ...

    @property
    def unknown_parameters(self) -> Collection[str]: ...

    @property
    def changing_inputs(self) -> Collection[Input]: ...


def declared_resources(resolved: Resolved | None) -> dict[str, Mapping[str, Any]]:
    """Return a template's resources, without the calls of macros that stand among them."""
    resources = resolved.resources if resolved else {}
    return {name: body for name, body in resources.items() if not name.startswith("Fn::")}


def type_of(resource: Mapping[str, Any]) -> str:
    return as_text(resource.get("Type"))


def may_not_exist(name: str, resource: Mapping[str, Any]) -> bool:
    """Tell whether a resource is under an unresolved condition, or in a loop over an unresolved collection."""
    return "Condition" in resource or ANY_ITEM in name


def macros_of(resolved: Resolved) -> set[Transform]:
    """Return the macros and includes that can add or rewrite any resource. One inside a resource changes only that."""
    calls = {name: body for name, body in resolved.template.section("Resources").items() if name == "Fn::Transform"}
    return {one for one in find_transforms({**resolved.template.tree, "Resources": calls}) if not one.is_predictable}


def hidden_parts(resolved: Resolved | None) -> list[str]:
    """Give each reason why a stack may have resources that its template does not show."""
    if resolved is None:
        return [UNREAD]
    reasons = sorted({f"it uses {macro.name}" for macro in macros_of(resolved)})
    return [*reasons, resolved.sam_failure] if resolved.sam_failure else reasons


def additions(new: StackTree, names: Collection[str] | None = None) -> Iterator[ResourceChange]:
    """Yield an addition for each of a stack's resources, or those in `names`, and for what is nested in them."""
    is_opaque = new.resolved is not None and new.resolved.template.is_opaque
    for name, body in declared_resources(new.resolved).items():
        if names is None or name in names:
            is_certain = not (is_opaque or may_not_exist(name, body) or is_sam_type(type_of(body)))
            yield ResourceChange(ADD, name, type_of(body), is_certain)
            if name in new.children:
                yield from (nested_in(name, inner, is_certain) for inner in additions(new.children[name]))


def removals(old: OldSide, names: Collection[str], retained: Collection[str] = ()) -> Iterator[ResourceChange]:
    """Yield a removal for each of these resources of a stack, and for all that goes with a nested one."""
    existing = existing_resources(old)
    for name in names:
        body = existing[name]
        disposal = Disposal.RETAINED if name in retained else on_removal(body)
        yield ResourceChange(REMOVE, name, type_of(body), not may_not_exist(name, body), disposal=disposal)
        if name in old.children and disposal is not Disposal.RETAINED:
            child = old.children[name]
            yield from (nested_in(name, inner) for inner in removals(child, existing_resources(child)))


def existing_resources(old: OldSide) -> dict[str, Mapping[str, Any]]:
    """Return the definitions of what a stack holds now. One that its template does not show has only a type."""
    declared = declared_resources(old.resolved)
    summaries = {item["LogicalResourceId"]: item for item in old.resources or ()}
    deleted = {name for name, item in summaries.items() if item["ResourceStatus"] == "DELETE_COMPLETE"}
    existing = {}
    for name, body in declared.items():
        # CloudFormation has decided the condition that we could not.
        existing[name] = {key: part for key, part in body.items() if key != "Condition"} if name in summaries else body
    if hidden_parts(old.resolved):
        existing.update(
            {name: {"Type": item["ResourceType"]} for name, item in summaries.items() if name not in declared}
        )
    return {name: body for name, body in existing.items() if name not in deleted}


def data_held(old: OldSide, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the path and type of each resource that holds data, in nested stacks too.

    A stack whose resources are not known may have any, and has * in their place.
    """
    for name, body in existing_resources(old).items():
        if type_of(body) in DATA_TYPES:
            yield prefix + name, type_of(body)
    if old.resources is None and hidden_parts(old.resolved):
        yield f"{prefix}*", "any type"
    for name, child in old.children.items():
        yield from data_held(child, f"{prefix}{name}/")


def nested_in(stack: str, change: ResourceChange, is_certain: bool = True) -> ResourceChange:
    """Return a nested stack's change as its parent lists it."""
    return replace(change, logical_id=f"{stack}/{change.logical_id}", is_certain=change.is_certain and is_certain)


class Inventory:
    """Adds to a change what the deployed stacks know of its resource."""

    def __init__(self, old: OldSide | None) -> None:
        self._flow = old.secret_flow if old else SecretFlow(None)
        self._summaries = dict(_summaries(old, "")) if old else {}

    def completed(self, change: ResourceChange) -> ResourceChange:
        stack, _slash, name = change.logical_id.rpartition("/")
        path = self._deployed_path(change)
        physical_id = change.physical_id or self._summaries.get(path, {}).get("PhysicalResourceId", "")
        return replace(
            change,
            logical_id=path,
            holds_data=change.resource_type in DATA_TYPES,
            physical_id=physical_id,
            has_secret_id=bool(physical_id) and self._flow.at(stack).names(name),
        )

    def _deployed_path(self, change: ResourceChange) -> str:
        """Return the path under which CloudFormation has the resource. Its SAM may hash otherwise than ours."""
        path = change.logical_id
        if change.action != REMOVE or path in self._summaries or not _SAM_HASH.search(path):
            return path
        stem = _SAM_HASH.sub("", path)
        namesakes = (other for other in self._summaries if _SAM_HASH.sub("", other) == stem != other)
        return next(namesakes, path)


def _summaries(old: OldSide, prefix: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield from ((prefix + item["LogicalResourceId"], item) for item in old.resources or ())
    for name, child in old.children.items():
        yield from _summaries(child, f"{prefix}{name}/")
