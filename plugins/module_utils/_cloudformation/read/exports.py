"""The exports of a region as the earlier tasks leave them, and what a deployment does to them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect
from ..._engine.model.resource_change import Disposal
from ..._engine.reads.effects import net_effect_at
from ..._kinds.stacks import EXPORT, IMPORTS, ITS_IMPORTERS, STACK
from ..._values.errors import Match
from ..._values.trees import walk
from ..._values.unknown import UNKNOWN
from ..changes.differences import Likelihood
from ..changes.disposal import on_removal
from ..changes.ingress import ingress_sources
from ..changes.update import StackUpdate
from ..template.exports import certain_imports, declared_exports, exported_names, has_unknown_exports
from ..template.given_roles import given_roles
from ..template.likeness import reads_the_same
from ..template.resolve import StackTree, as_mapping, walk_stacks
from ..template.syntax import as_text
from .deployed import Deployed
from .export_listing import Export, export_listing
from .stack import name_in
from .wanted import Wanted

_NO_IMPORTERS = Match("ValidationError", "is not imported by any stack|does not exist")
# The properties of IAM's resources that name a principal or a managed policy.
_NAMING = ("Roles", "Users", "Groups", "RoleName", "UserName", "GroupName", "ManagedPolicyArns", "PermissionsBoundary")


class ExportReader:
    """Reads exports and their importers, as the earlier tasks leave them."""

    def __init__(self, aws: TaskAws) -> None:
        self._aws = aws

    @property
    def in_aws(self) -> Mapping[str, Export] | None:
        """The exports that CloudFormation has now, by name. None if the caller may not list them."""
        return export_listing(self._aws).exports(self._aws)

    def find(self, name: str) -> Export | None:
        """Return an export, or None if it is not known to exist or to have been removed."""
        if predicted := net_effect_at(self._aws, EXPORT, EXPORT.address(name)).state:
            self._aws.need("cloudformation:ListExports", {})
            return Export(**predicted)
        return (self.in_aws or {}).get(name)

    def is_predicted(self, name: str) -> bool:
        """Tell whether an earlier task would deploy or remove an export."""
        return net_effect_at(self._aws, EXPORT, EXPORT.address(name)).state is not None

    def importers(self, name: str) -> list[str] | None:
        """Name the stacks that import an export, or return None if the caller may not list them."""
        aws, in_aws = self._aws, None
        with aws.unless_denied():
            in_aws = aws.find_items("cloudformation:ListImports", "Imports", _NO_IMPORTERS, ExportName=name) or []
        if in_aws is None:
            return None
        stacks = net_effect_at(aws, EXPORT, EXPORT.address(name)).linked(ITS_IMPORTERS, in_aws)
        predictions = {stack: net_effect_at(aws, IMPORTS, IMPORTS.address(stack)).state for stack in stacks}
        return [stack for stack, predicted in predictions.items() if predicted is None or name in predicted["exports"]]

    @property
    def may_miss_exports(self) -> bool:
        """Whether an earlier task may make an export whose name is not known."""
        unnamed = net_effect_at(self._aws, EXPORT, EXPORT.address(UNKNOWN))
        return not unnamed.is_empty or self.may_miss_deployments

    @property
    def may_miss_deployments(self) -> bool:
        """Whether an earlier task would change a stack in a way that it could not tell, as under no_log."""
        return self._aws.task.reads_predictions and self._aws.task.journal.has_unpredicted(STACK.name)


def read_known_imports(exports: ExportReader, *trees: StackTree) -> dict[str, str]:
    """Return the known values of the exports through which resources name roles, policies and networks."""
    found = {name: exports.find(name) for tree in trees for name in _imports_that_decide_access(tree)}
    return {name: export.value for name, export in found.items() if export and export.value is not None}


def _imports_that_decide_access(tree: StackTree) -> Iterator[str]:
    for resolved in (resolved for _path, resolved in walk_stacks(tree) if resolved):
        names = list(ingress_sources(resolved.resources))
        for body in resolved.resources.values():
            properties = as_mapping(body.get("Properties"))
            if as_text(body.get("Type")).startswith("AWS::IAM::"):
                names += [properties.get(key) for key in _NAMING]
            else:
                names += [given.value for given in given_roles(dict(properties))]
        for node in walk(names):
            if isinstance(name := as_mapping(node).get("Fn::ImportValue"), str):
                yield name


class HeldExport(NamedTuple):
    """An export that a stack has now, and what a deployment does to it."""

    name: str
    output: str
    is_name_secret: bool
    change: Likelihood
    # Whether that change takes the name away, and does not just give it another value.
    is_removed: bool


class StackSides(NamedTuple):
    """One stack of a tree before and after a task. Either side is None where the stack does not exist."""

    # As ListImports gives it. For a new nested stack, that is a guess.
    name: str
    old: Deployed | None
    new: Wanted | None
    update: StackUpdate | None

    def walk(self) -> Iterator[StackSides]:
        """Yield this stack and all that are nested in it, apart from those that are removed but retained."""
        yield self
        old, new = (side.children if side else {} for side in (self.old, self.new))
        declared = self.old.resolved.resources if self.old and self.old.resolved else {}
        summaries = (self.old.resources if self.old else None) or ()
        ids = {item["LogicalResourceId"]: item.get("PhysicalResourceId", "") for item in summaries}
        is_unread = self.new is not None and self.new.resolved is None
        for child in () if is_unread else dict.fromkeys([*old, *new]):
            if child in new or on_removal(declared.get(child, {})) is not Disposal.RETAINED:
                name = name_in(ids.get(child, "")) or f"{self.name}-{child}"
                update = self.update and self.update.child(child)
                yield from StackSides(
                    name, self.old and self.old.children.get(child), self.new and self.new.children.get(child), update
                ).walk()

    def held_exports(self) -> Iterator[HeldExport]:
        """Yield the exports of the old side."""
        old = self.old
        if old is None or old.stack is None:
            return
        names = old.stack.export_names
        if old.stack.is_only_predicted and old.resolved:
            names = {output: name for output, name in declared_exports(old.resolved).items() if isinstance(name, str)}
        for output, name in names.items():
            yield HeldExport(name, output, old.secret_flow.reaches_export_name(output), *self._fate(output, name))

    def _fate(self, output: str, name: str) -> tuple[Likelihood, bool]:
        """Tell whether an export changes, and whether it goes."""
        if self.new is None:
            return Likelihood.CERTAIN, True
        after = self.new.resolved
        if after is None or after.template.is_opaque or self.update is None:
            return Likelihood.POSSIBLE, False
        new_name = declared_exports(after).get(output)
        if reads_the_same(new_name, name) or self.update.export_name_change(output) is Likelihood.NO:
            return self.update.output_change(output), False
        # Another output may take the name over.
        if has_unknown_exports(after) or name in exported_names(self.new):
            return Likelihood.POSSIBLE, False
        return Likelihood.CERTAIN, True


def export_effects(root: StackSides, outputs: Mapping[str, str]) -> Iterator[Effect]:
    """Yield what a predicted deployment or delete does to exports and imports. `outputs` are the root stack's."""
    stacks = list(root.walk())
    for stack in stacks:
        for held in stack.held_exports():
            if held.is_removed and not held.is_name_secret:
                yield _export_effect(held.name, None, stack.name)
    for stack in stacks:
        resolved = stack.new.resolved if stack.new else None
        imports = sorted(certain_imports(resolved))
        yield Effect(IMPORTS, IMPORTS.address(stack.name), {"exports": imports})
        yield from (Effect(EXPORT, EXPORT.address(name), links={ITS_IMPORTERS: {stack.name: True}}) for name in imports)
        if stack.new and has_unknown_exports(resolved):
            yield _export_effect(UNKNOWN, UNKNOWN, stack.name)
        if stack.new and resolved:
            values = outputs if stack is root else _kept_outputs(stack)
            for output, name in declared_exports(resolved).items():
                value = UNKNOWN if stack.new.secret_flow.reaches_output(output) else values.get(output, UNKNOWN)
                if isinstance(name, str):
                    yield _export_effect(name, value, stack.name)


def _kept_outputs(stack: StackSides) -> dict[str, str]:
    update, held = stack.update, stack.old.stack.outputs if stack.old and stack.old.stack else {}
    return {name: value for name, value in held.items() if update and update.output_change(name) is Likelihood.NO}


def _export_effect(name: str, value: str | None, stack: str) -> Effect:
    return Effect(EXPORT, EXPORT.address(name), Export(value, stack)._asdict())
