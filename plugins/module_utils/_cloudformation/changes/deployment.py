"""What creating, updating or deleting a stack does to each resource, as far as reading can tell."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from ..._engine.model.resource_change import REMOVE, ResourceChange
from ..template.resolve import walk_stacks
from .differences import Certainty
from .disposal import on_removal, on_replacement
from .schema import NOT_READ, TypeSchema
from .sides import UNREAD, Inventory, NewSide, OldSide, additions, existing_resources, hidden_parts, removals
from .update import Causes, SchemaLookup, StackUpdate, no_schemas


class DeploymentChanges:
    """The changes from `old` to `new`. Either is None where there is no stack.

    `schema_of` is called only while this is made, and once for each type that changes. `retained` names the resources
    that a delete leaves behind.
    """

    def __init__(
        self,
        old: OldSide | None,
        new: NewSide | None,
        schema_of: SchemaLookup = no_schemas,
        retained: Collection[str] = (),
    ) -> None:
        self._old, self._new, self._retained = old, new, retained
        self._schemas: dict[str, TypeSchema] = {}

        def remembered(resource_type: str) -> TypeSchema:
            if resource_type not in self._schemas:
                self._schemas[resource_type] = schema_of(resource_type)
            return self._schemas[resource_type]

        # None unless a stack is updated, and both its templates could be read.
        self.update = self._compare(old, Causes(remembered))

    @cached_property
    def listed(self) -> list[ResourceChange] | None:
        """The changes, each nested stack's after that stack's own. None if a template could not be read."""
        if self.update:
            return self._completed(self.update.changes)
        if self._old and not self._new:
            return self._completed(removals(self._old, existing_resources(self._old), self._retained))
        if self._new and self._new.resolved and not self._old:
            return self._completed(additions(self._new))
        return None

    @cached_property
    def gaps(self) -> list[str]:
        """Say in which stacks more may be replaced or removed than is listed, and why."""
        if self._old is None:
            return []
        if self.update:
            gaps = self.update.gaps
        elif self._new:
            gaps = [("", UNREAD)]
        else:
            gaps = [
                (path.rstrip("/"), why) for path, resolved in walk_stacks(self._old) for why in hidden_parts(resolved)
            ]
        what = "replacement" if self._new else "what is retained"
        return [f"{what} was not checked{f' in {path}' if path else ''}, since {reason}" for path, reason in gaps]

    @property
    def is_complete(self) -> bool:
        """Whether every replacement and removal is listed as one."""
        return not self.gaps and not any(change.unchecked_reason for change in self.listed or ())

    def unseen_by(self, listed: Iterable[ResourceChange]) -> list[ResourceChange]:
        """List what may follow from values that a change set with these entries cannot see.

        Those are behind SSM references and other stacks' outputs, or are passed into nested stacks during the update.
        """
        if not (self._old and self._new and (self._new.changing_inputs or self._new.children)):
            return []
        causes = Causes(self._known_schema, {change.logical_id: change for change in listed}, only_unseen=True)
        update = self._compare(_AsDeployed(self._new, self._old), causes)
        return self._completed(update.changes if update else ())

    def unchanged_outputs(self, listed: Iterable[ResourceChange] | None = None) -> set[str]:
        """Name the root stack's outputs that keep their values. `listed` are the changes of a change set, if any."""
        update = self.update
        if update and listed is not None:
            by_id = {change.logical_id: change for change in listed}
            update = self._compare(self._old, Causes(self._known_schema, by_id))
        if not (update and self._new and self._new.resolved):
            return set()
        return {name for name in self._new.resolved.outputs if update.output_change(name) is Certainty.NO}

    def described(self, change: ResourceChange) -> ResourceChange:
        """Complete a change set's entry with what the templates and the deployed stack say of its resource."""
        stack, _slash, name = change.logical_id.rpartition("/")
        side = self._old if change.action == REMOVE else self._new
        resolved = dict(walk_stacks(side)).get(f"{stack}/" if stack else "") if side else None
        if resolved and name in resolved.resources:
            disposal_of = on_removal if change.action == REMOVE else on_replacement
            change = replace(change, disposal=disposal_of(resolved.resources[name]))
        return self._inventory.completed(change)

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory(self._old)

    def _completed(self, changes: Iterable[ResourceChange]) -> list[ResourceChange]:
        return list(map(self._inventory.completed, changes))

    def _known_schema(self, resource_type: str) -> TypeSchema:
        return self._schemas.get(resource_type, NOT_READ)

    def _compare(self, old: OldSide | None, causes: Causes) -> StackUpdate | None:
        new = self._new
        if old and old.resolved and new and new.resolved:
            return StackUpdate(old, new, old.resolved, new.resolved, causes)
        return None


class _AsDeployed:
    """The new templates in place of the old, so that a comparison finds only what changes behind them."""

    def __init__(self, new: NewSide, old: OldSide) -> None:
        self.resolved = new.resolved
        self.resources, self.secret_flow, self.is_unfinished = old.resources, old.secret_flow, old.is_unfinished
        self.children = {
            name: _AsDeployed(child, old.children[name]) for name, child in new.children.items() if name in old.children
        }
