"""Finding what CloudFormation would fail over exports: a missing one, a taken name, and a change to one in use."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..._kinds.registry import KINDS
from ..._kinds.stacks import STACK
from ..._values.text import join_titles
from ..changes.differences import Likelihood
from ..changes.update import StackUpdate
from ..template.exports import certain_imports, declared_exports, exported_names, has_unknown_exports
from ..template.resolve import walk_stacks
from .exports import ExportReader, HeldExport, StackSides
from .wanted import Wanted

_SIMILAR = 0.8


class ExportConflict(NamedTuple):
    message: str
    # Whether the operation is sure to fail.
    is_certain: bool
    # The names of the stacks whose imports are in the way.
    importers: Sequence[str] = ()


def missing_imports(exports: ExportReader, root: StackSides, title: str) -> Iterator[ExportConflict]:
    """Yield a finding for each new import that nothing exports."""
    if root.new is None:
        return
    imported = (
        {name for _path, resolved in walk_stacks(root.old) for name in certain_imports(resolved)} if root.old else set()
    )
    for name in sorted(_imports_of(root.new) - imported - exported_names(root.new)):
        export = exports.find(name)
        if export and export.value is not None:
            continue
        if export is None and exports.in_aws is None:
            yield ExportConflict(f"The imports of {title} were not checked: this caller may not list exports.", False)
            return
        is_certain = not (_may_supply_or_rewrite_imports(root.new) or exports.may_miss_exports)
        if export:
            cause = f"this run removes from stack {export.stack} before that."
        else:
            cause = f"no stack {'exports' if is_certain else 'is known to export'}.{_suggestion(exports, name)}"
        yield ExportConflict(f"A template of {title} imports {name}, which {cause}", is_certain)


def taken_exports(exports: ExportReader, root: StackSides, title: str) -> Iterator[ExportConflict]:
    """Yield a finding for each new export whose name another stack has."""
    stacks = list(root.walk())
    held = {export.name for stack in stacks for export in stack.held_exports()}
    for resolved in (stack.new.resolved for stack in stacks if stack.new and stack.new.resolved):
        for output, name in declared_exports(resolved).items():
            if not isinstance(name, str) or name in held:
                continue
            export = exports.find(name)
            if export is None and exports.in_aws is None:
                message = f"The new exports of {title} were not checked: this caller may not list exports."
                yield ExportConflict(message, False)
                return
            if export and export.value is not None and all(export.stack != stack.name for stack in stacks):
                is_unsure = "Condition" in resolved.outputs[output] or resolved.template.is_opaque
                message = f"A template of {title} exports {name}, which stack {export.stack} exports already."
                yield ExportConflict(message, not (is_unsure or exports.may_miss_deployments))


def awaits_exports(exports: ExportReader, wanted: Wanted) -> bool:
    """Tell whether the stack imports what is only predicted to be exported."""
    predicted = [name for name in _imports_of(wanted) if exports.is_predicted(name)]
    return any(name not in (exports.in_aws or {}) for name in predicted)


def exports_in_use(
    exports: ExportReader, root: StackSides, title: str, with_schemas: Callable[[], StackUpdate | None]
) -> Iterator[ExportConflict]:
    """Yield a finding for each export that changes or goes, and that another stack imports.

    `with_schemas` compares the templates again, which tells whether a change replaces what an export refers to.
    """
    own_stacks = {stack.name for stack in root.walk()}
    importers = {}
    for held in _changing_exports(root):
        stacks = exports.importers(held.name)
        if stacks is None:
            yield ExportConflict(f"The exports of {title} were not checked: this caller may not list imports.", False)
            return
        if others := [name for name in stacks if name not in own_stacks]:
            importers[held.name] = others
    if not importers:
        return

    for held in _changing_exports(root._replace(update=with_schemas())):
        if held.name in importers:
            is_certain = held.change is Likelihood.CERTAIN and not exports.may_miss_deployments
            others = importers[held.name]
            yield ExportConflict(_in_use_message(held, others, root, title), is_certain, others)


def _imports_of(wanted: Wanted) -> set[str]:
    """Return what a stack, and the nested stacks that are sure to exist, are sure to import."""
    resources = wanted.resolved.resources if wanted.resolved else {}
    children = (child for name, child in wanted.children.items() if "Condition" not in resources[name])
    return certain_imports(wanted.resolved).union(*map(_imports_of, children))


def _may_supply_or_rewrite_imports(wanted: Wanted) -> bool:
    """Tell whether a macro may rewrite an import, or a nested stack may make an export whose name is not known."""
    is_opaque = wanted.resolved is not None and wanted.resolved.template.is_opaque
    return is_opaque or any(has_unknown_exports(resolved) for path, resolved in walk_stacks(wanted) if path)


def _suggestion(exports: ExportReader, name: str) -> str:
    """Point to a similar export. Its name goes unsaid, since it may hold a secret of its stack."""
    known = exports.in_aws or {}
    for similar in difflib.get_close_matches(name, known, n=1, cutoff=_SIMILAR):
        return f" Stack {known[similar].stack} exports a similar name."
    return ""


def _changing_exports(root: StackSides) -> list[HeldExport]:
    return [held for stack in root.walk() for held in stack.held_exports() if held.change]


def _in_use_message(held: HeldExport, importers: list[str], root: StackSides, title: str) -> str:
    operation = "update" if root.new else "delete"
    likelihood = "would" if held.change is Likelihood.CERTAIN else "may"
    export = f"the export of output {held.output}" if held.is_name_secret else f"the export {held.name}"
    users = join_titles(list(map(STACK.title, importers)), KINDS.plurals)
    return (
        f"The {operation} of {title} {likelihood} {'remove' if held.is_removed else 'change'} {export}, which is in "
        f"use by {users}. CloudFormation allows that only once the import has been dropped."
    )
