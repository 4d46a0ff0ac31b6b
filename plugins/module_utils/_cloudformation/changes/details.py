"""What a reviewer needs to know of each change beside its outcome: its values, its cause, and what it opens."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..._engine.model.resource_change import MODIFY, Edit, ResourceChange
from ..._values.secrets import WITHHELD, withhold
from ..template.likeness import reads_the_same
from ..template.model import NESTED_STACK
from ..template.resolve import Resolved, as_mapping, names_in, walk_stacks
from .edits import edits_of
from .ingress import INGRESS_PROPERTIES, opened_ingress
from .sides import NewSide, OldSide, type_of


def with_details(
    changes: Sequence[ResourceChange],
    old: OldSide | None,
    new: NewSide,
    imports: Mapping[str, str],
    secrets: Sequence[str],
) -> list[ResourceChange]:
    """Return the changes with their details. `imports` are the known exports, and `secrets` the texts to withhold."""
    stacks = dict(_stacks(old, new, imports))
    paths = {change.logical_id for change in changes}
    # After a failed operation, the deployed template has resources that were never made.
    unmade = (
        ResourceChange(MODIFY, prefix + name, stack.type_of(name), is_certain=False)
        for prefix, stack in stacks.items()
        for name in (stack.ingress if stack.is_unfinished else ())
        if prefix + name not in paths
    )
    causes: dict[str, str] = {}
    detailed = []
    for change in (*changes, *unmade):
        name = change.logical_id.rpartition("/")[2]
        prefix = change.logical_id.removesuffix(name)
        if stack := stacks.get(prefix):
            edits = tuple(_without_secrets(edit, secrets) for edit in stack.edits(name, change))
            change = replace(change, edits=edits, ingress=tuple(withhold(stack.opened_by(name, change), secrets)))
            if referents := [prefix + other for other in stack.causes(name, change) if prefix + other in paths]:
                causes[change.logical_id] = referents[0]
        detailed.append(change)
    return [replace(change, follows=_first_cause(change.logical_id, causes)) for change in detailed]


def _stacks(old: OldSide | None, new: NewSide, imports: Mapping[str, str]) -> Iterator[tuple[str, _Stack]]:
    old_templates = dict(walk_stacks(old)) if old else {}
    for prefix, resolved in walk_stacks(new):
        flows = (side.secret_flow.at(prefix.rstrip("/")) for side in (old, new) if side)
        secrets = {name for flow in flows for name in flow.secret_names}
        yield prefix, _Stack(old_templates.get(prefix), resolved, secrets, imports, bool(old and old.is_unfinished))


class _Stack:
    """One stack's two templates, in which each parameter that is secret on either side has no value."""

    def __init__(
        self,
        old: Resolved | None,
        new: Resolved | None,
        secrets: Collection[str],
        imports: Mapping[str, str],
        is_unfinished: bool,
    ) -> None:
        self._old, self._new = (side.without_values(secrets).resources if side else {} for side in (old, new))
        self._secrets, self._imports, self.is_unfinished = secrets, imports, is_unfinished

    @cached_property
    def ingress(self) -> Mapping[str, tuple[str, ...]]:
        return opened_ingress({} if self.is_unfinished else self._old, self._new, self._imports)

    def type_of(self, name: str) -> str:
        return type_of(self._new[name])

    def opened_by(self, name: str, change: ResourceChange) -> list[str]:
        is_elsewhere = change.properties and set(change.properties).isdisjoint(INGRESS_PROPERTIES)
        keeps_rules = is_elsewhere and not (change.is_loss or self.is_unfinished)
        return [] if keeps_rules else list(self.ingress.get(name, ()))

    def edits(self, name: str, change: ResourceChange) -> list[Edit]:
        # A nested stack's own resources show what comes of its parameters, which may be secret there.
        if not self._stays(name, change) or change.resource_type == NESTED_STACK:
            return []
        edits = edits_of(self._old[name], self._new[name], self._secrets)
        return [edit for edit in edits if edit.path.partition(".")[0] in change.properties]

    def causes(self, name: str, change: ResourceChange) -> list[str]:
        """Name the resources that the changed properties refer to, if nothing else can be the cause."""
        if not self._stays(name, change) or not reads_the_same(self._old[name], self._new[name]):
            return []
        values: list[Any] = [as_mapping(self._new[name].get("Properties")).get(key) for key in change.properties]
        referents = [one.name for one in names_in(values) if not one.name.startswith("AWS::")]
        has_other_inputs = "{{resolve:" in str(values) or not self._new.keys() >= set(referents)
        return [] if has_other_inputs else referents

    def _stays(self, name: str, change: ResourceChange) -> bool:
        return change.action == MODIFY and name in self._old and name in self._new


def _without_secrets(edit: Edit, secrets: Sequence[str]) -> Edit:
    """Withhold both values if either holds a secret, since one may be its successor."""
    if withhold([edit.old, edit.new], secrets) == [edit.old, edit.new]:
        return edit
    return Edit(edit.path, edit.old and WITHHELD, edit.new and WITHHELD)


def _first_cause(path: str, causes: Mapping[str, str]) -> str:
    """Follow a chain of causes to its start. Return "" for a resource that has none, or is in a cycle."""
    chain = [path]
    while chain[-1] in causes:
        if causes[chain[-1]] in chain:
            return ""
        chain.append(causes[chain[-1]])
    return chain[-1] if len(chain) > 1 else ""
