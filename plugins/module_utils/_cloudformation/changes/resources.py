"""What creating, updating or deleting a stack does to each resource, as far as reading can tell."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from ..._engine.model.resource_change import MODIFY, REMOVE, Replacement, ResourceChange
from ..template.resolve import Resolved, walk_stacks
from .differences import Likelihood
from .disposal import on_removal, on_replacement
from .replacement_rules import UNKNOWN_DEFINITION, Definition, replacement_by_rule
from .schema import NOT_READ, TypeSchema
from .sides import UNREAD, Inventory, NewSide, OldSide, additions, data_held, existing_resources, hidden_parts, removals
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
        self.old, self.new, self._retained = old, new, retained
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
        if self.old and not self.new:
            return self._completed(removals(self.old, existing_resources(self.old), self._retained))
        if self.new and self.new.resolved and not self.old:
            return self._completed(additions(self.new))
        return None

    @cached_property
    def gaps(self) -> list[str]:
        """Say in which stacks more may be replaced or removed than is listed, and why."""
        what = "replacement" if self.new else "what is retained"
        return [f"{what} was not checked{f' in {path}' if path else ''}, since {reason}" for path, reason in self._gaps]

    @cached_property
    def data_in_gaps(self) -> list[ResourceChange]:
        """An unchecked change for each resource that holds data, in the stacks for which an update has a gap."""
        changes: dict[str, ResourceChange] = {}
        for path, resource_type in data_held(self.old) if self.old and self.new else ():
            for stack, reason in self._gaps:
                if not stack or path.startswith(f"{stack}/"):
                    change = ResourceChange(MODIFY, path, resource_type, is_certain=False, unchecked_reason=reason)
                    change = self._inventory.completed(change)
                    changes[path] = replace(change, replacement=Replacement.UNCHECKED, holds_data=True)
        return list(changes.values())

    @cached_property
    def _gaps(self) -> list[tuple[str, str]]:
        """The path of each stack with a gap, and the reason."""
        if self.old is None:
            return []
        if self.update:
            return self.update.gaps
        if self.new:
            return [("", UNREAD)]
        return [(path.rstrip("/"), why) for path, resolved in walk_stacks(self.old) for why in hidden_parts(resolved)]

    @property
    def is_complete(self) -> bool:
        """Whether every replacement and removal is listed as one."""
        return not self.gaps and not any(change.unchecked_reason for change in self.listed or ())

    def unseen_by(self, listed: Iterable[ResourceChange]) -> list[ResourceChange]:
        """List what may follow from values that a change set with these entries cannot see.

        Those are behind SSM references and other stacks' outputs, or are passed into nested stacks during the update.
        """
        if not (self.old and self.new and (self.new.changing_inputs or self.new.children)):
            return []
        causes = Causes(self._known_schema, {change.logical_id: change for change in listed}, only_unseen=True)
        update = self._compare(_AsDeployed(self.new, self.old), causes)
        return self._completed(update.changes if update else ())

    def unchanged_outputs(self, listed: Iterable[ResourceChange] | None = None) -> set[str]:
        """Name the root stack's outputs that keep their values. `listed` are the changes of a change set, if any."""
        update = self.update
        if update and listed is not None:
            by_id = {change.logical_id: change for change in listed}
            update = self._compare(self.old, Causes(self._known_schema, by_id))
        if not (update and self.new and self.new.resolved):
            return set()
        return {name for name in self.new.resolved.outputs if update.output_change(name) is Likelihood.NO}

    def described(self, change: ResourceChange) -> ResourceChange:
        """Complete a change set's entry with what the templates and the deployed stack say of its resource."""
        side = self.old if change.action == REMOVE else self.new
        resolved, name = _template_of(change.logical_id, side)
        if resolved and name in resolved.resources:
            disposal_of = on_removal if change.action == REMOVE else on_replacement
            change = replace(change, disposal=disposal_of(resolved.resources[name]))
        return self._inventory.completed(self._with_rules(change))

    def _with_rules(self, entry: ResourceChange) -> ResourceChange:
        """Apply the rules of replacement to a change set's entry. A change set knows no more than the schemas."""
        if entry.action != MODIFY or entry.replacement is Replacement.CERTAIN:
            return entry
        old, new = (_definition_of(entry.logical_id, side) for side in (self.old, self.new))
        by_property: dict[str, Replacement] = dict.fromkeys(entry.replaced_by or [""], entry.replacement)
        for name in entry.properties:
            by_rule = replacement_by_rule(entry.resource_type, name, old, new)
            if by_rule is not None:
                by_property[name] = by_rule
        return entry.decided_by(by_property)

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory(self.old)

    def _completed(self, changes: Iterable[ResourceChange]) -> list[ResourceChange]:
        return list(map(self._inventory.completed, changes))

    def _known_schema(self, resource_type: str) -> TypeSchema:
        return self._schemas.get(resource_type, NOT_READ)

    def _compare(self, old: OldSide | None, causes: Causes) -> StackUpdate | None:
        new = self.new
        if old and old.resolved and new and new.resolved:
            return StackUpdate(old, new, old.resolved, new.resolved, causes)
        return None


def _template_of(path: str, side: OldSide | NewSide | None) -> tuple[Resolved | None, str]:
    """Return the template that has the resource at this path, and the resource's name in it."""
    stack, _slash, name = path.rpartition("/")
    return dict(walk_stacks(side)).get(f"{stack}/" if stack else "") if side else None, name


def _definition_of(path: str, side: OldSide | NewSide | None) -> Definition:
    resolved, name = _template_of(path, side)
    if resolved is None or hidden_parts(resolved):
        return UNKNOWN_DEFINITION
    return resolved.resources.get(name, UNKNOWN_DEFINITION)


class _AsDeployed:
    """The new templates in place of the old, so that a comparison finds only what changes behind them."""

    def __init__(self, new: NewSide, old: OldSide) -> None:
        self.resolved = new.resolved
        self.resources, self.secret_flow, self.is_unfinished = old.resources, old.secret_flow, old.is_unfinished
        self.children = {
            name: _AsDeployed(child, old.children[name]) for name, child in new.children.items() if name in old.children
        }
