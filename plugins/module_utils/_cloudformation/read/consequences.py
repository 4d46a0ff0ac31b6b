"""Reading what a deployment or a delete would lead to: each resource's change, and what would be refused."""

from __future__ import annotations

from dataclasses import replace

from ..._engine.context import TaskAws
from ..._engine.model.resource_change import ResourceChange
from ..._values.errors import TaskError
from ..._values.text import join_first
from ..changes.refusals import impossible_changes, missing_capabilities
from ..changes.resources import DeploymentChanges
from ..changes.update import SchemaLookup, StackUpdate, no_schemas
from ..spec import StackSpec
from ..template.transforms import is_module
from .deployed import Deployed
from .export_conflicts import awaits_exports, exports_in_use, missing_imports, taken_exports
from .export_listing import export_listing
from .exports import ExportReader, StackSides, read_known_imports
from .need_to_ask import needs_question
from .schemas import SchemaReader
from .stack import name_in
from .state import StackState, as_analysed

_MOST_REFUSALS = 5


def with_consequences(aws: TaskAws, state: StackState, spec: StackSpec) -> StackState:
    """Return the state of a stack that may change, with all that follows from the change."""
    schemas, exports = SchemaReader(aws), ExportReader(aws)
    changes = deployment_changes(state, spec, schemas if spec.needs_analysis else no_schemas)
    state = replace(state, changes=changes)
    if spec.shown:
        analysed = as_analysed(state, spec)
        state = replace(state, known_imports=read_known_imports(exports, analysed.deployed, analysed.wanted))
    if spec.present and needs_question(state, spec) and awaits_exports(exports, state.wanted):
        state = replace(state, question_failure="CloudFormation cannot be asked before the stack's imports exist")
    if spec.present and not state.outdated:
        return state

    root = stack_sides(state, spec)

    def with_schemas() -> StackUpdate | None:
        return root.update if spec.needs_analysis else deployment_changes(state, spec, schemas).update

    findings = [*missing_imports(exports, root, spec.title), *exports_in_use(exports, root, spec.title, with_schemas)]
    # A change set may be executed once the other stack has changed.
    conflicts = [one.message for one in findings if one.is_certain and not spec.create_change_set]
    risks = [one.message for one in findings if one.message not in conflicts]
    importers = tuple(name for one in findings for name in one.importers)
    if conflicts and not spec.mode.check:
        export_listing(aws).note_conflict(spec.name)
    return replace(state, export_conflicts=tuple(conflicts), export_risks=tuple(risks), importers=importers)


def check_deployable(aws: TaskAws, state: StackState, spec: StackSpec) -> list[str]:
    """Raise a TaskError for what CloudFormation is sure to refuse of a deployment, and return what it may refuse."""
    changes = state.changes
    if changes is None or changes.new is None:
        return []

    def with_schemas() -> list[ResourceChange]:
        return (changes if spec.needs_analysis else deployment_changes(state, spec, SchemaReader(aws))).listed or []

    taken = list(taken_exports(ExportReader(aws), stack_sides(state, spec), spec.title))
    refusals = [one.message for one in taken if one.is_certain and not spec.create_change_set]
    if not spec.execute_change_set:
        by_change_set = spec.create_change_set or spec.import_existing or (state.stack and not state.live)
        transforms = state.wanted.resolved.template.transforms if state.wanted.resolved else ()
        is_direct = not by_change_set and not all(map(is_module, transforms))
        refusals += missing_capabilities(changes.new, changes.old, spec.capabilities, is_direct)
    if changes.old:
        refusals += impossible_changes(changes.old, changes.new, with_schemas)
    if refusals:
        raise TaskError(f"CloudFormation would refuse {spec.title}. {join_first(refusals, _MOST_REFUSALS, ' ')}")
    return [one.message for one in taken]


def deployment_changes(state: StackState, spec: StackSpec, schema_of: SchemaLookup) -> DeploymentChanges:
    """Compare what is deployed with what the task wants, resource by resource."""
    analysed = as_analysed(state, spec)
    old = analysed.deployed if state.live else None
    return DeploymentChanges(old, analysed.wanted if spec.present else None, schema_of, spec.retain_resources or ())


def stack_sides(state: StackState, spec: StackSpec) -> StackSides:
    """Return the task's stack before and after it. A plain delete has read no more than the stack itself."""
    old = (state.deployed if state.deployed.stack else Deployed(state.live)) if state.live else None
    name = name_in(state.live.stack_id) if state.live else ""
    update = state.changes.update if state.changes else None
    return StackSides(name or spec.name, old, state.wanted if spec.present else None, update)
