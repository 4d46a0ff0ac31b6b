"""Comparing what is deployed with what is wanted. The outcome is same, different, or uncertain without a question."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..spec import StackSpec
from ..template.likeness import Likeness, deployed_likeness, likeness, reads_the_same
from ..template.resolve import Resolved, names_in
from .deployed import Deployed
from .stack import Stack
from .wanted import Wanted

# Forcing an update counts as a difference, under the name of its option.
_FORCE_OPTION = "force_update"


class Visibility(enum.Enum):
    """How a change set would show a change that reading cannot rule out."""

    # It lists a resource.
    AS_ENTRY = enum.auto()
    # It may list nothing, but it does not fail for having no changes.
    BY_STATUS = enum.auto()
    # It does not show the change, so a question is of no use.
    NEVER = enum.auto()


class Uncertainty(NamedTuple):
    """A reason why reading cannot rule out a change."""

    reason: str
    visibility: Visibility = Visibility.BY_STATUS


@dataclass(frozen=True)
class StackComparison:
    """How a stack differs from what is wanted. The `own_` fields leave out its nested stacks."""

    own_differences: tuple[str, ...] = ()
    own_uncertainties: tuple[Uncertainty, ...] = ()
    # Whether the template was edited only in parts that deploy nothing.
    inert_edit: bool = False
    children: Mapping[str, StackComparison] = field(default_factory=dict)

    @property
    def differences(self) -> list[str]:
        """What is known to differ, here and in the nested stacks."""
        return [f"{text}{_where(path)}" for path, part in self._parts("") for text in part.own_differences]

    @property
    def uncertainties(self) -> list[Uncertainty]:
        """What may differ, here and in the nested stacks."""
        return [
            Uncertainty(f"{own.reason}{_where(path)}", own.visibility)
            for path, part in self._parts("")
            for own in part.own_uncertainties
        ]

    @property
    def differences_to_report(self) -> list[str]:
        """What the user has edited, and should hear about if CloudFormation sees no update."""
        return [name for name in (*self.differences, *self.inert_edits) if name != _FORCE_OPTION]

    @property
    def same(self) -> bool:
        return not self.differences and not self.uncertainties

    @property
    def inert_edits(self) -> list[str]:
        return [
            f"parts of the template that deploy nothing, such as a Description{_where(path)}"
            for path, part in self._parts("")
            if part.inert_edit
        ]

    def _parts(self, path: str) -> Iterator[tuple[str, StackComparison]]:
        """Yield this comparison and all below it, each with its path, such as /Child."""
        yield path, self
        for name, child in self.children.items():
            yield from child._parts(f"{path}/{name}")


def _where(path: str) -> str:
    return f" (in {path[1:]})" if path else ""


def compare_stack(deployed: Deployed, wanted: Wanted, stack: Stack, spec: StackSpec) -> StackComparison:
    """Compare the root stack: its content, and the settings that only an update can change."""
    tags = likeness(stack.tags, spec.tags.applied_to(stack.tags))
    settings = {
        "tags": tags > Likeness.SAME_WHERE_READABLE,
        "role_arn": bool(spec.role_arn) and spec.role_arn != stack.role_arn,
        "notification_arns": spec.topics not in (None, stack.topics),
        "rollback_triggers": spec.rollback_triggers is not None
        and not reads_the_same(spec.rollback_triggers, stack.rollback_triggers),
        "rollback_monitoring_time": spec.monitoring_time not in (None, stack.monitoring_time),
        f"the status ({stack.status})": stack.left_unfinished,
        _FORCE_OPTION: spec.force,
    }
    uncertainties = []
    if tags is Likeness.SAME_WHERE_READABLE:
        uncertainties.append(Uncertainty("a tag has text that reads back as ?", Visibility.AS_ENTRY))
    content = compare(deployed, wanted)
    return replace(
        content,
        own_differences=(*content.own_differences, *(name for name, differs in settings.items() if differs)),
        own_uncertainties=(*content.own_uncertainties, *uncertainties),
    )


def compare(deployed: Deployed, wanted: Wanted) -> StackComparison:
    """Compare the templates, parameters and outside inputs of a stack and its nested stacks."""
    before, after = deployed.resolved, wanted.resolved
    changed = list(_changed_parameters(deployed, wanted))
    newer_inputs = [str(source) for source, newer in wanted.inputs.items() if newer]
    uncertainties = list(_unreadable_content(wanted))
    uncertainties += [
        Uncertainty(f"{source} could not be read", Visibility.NEVER)
        for source, newer in wanted.inputs.items()
        if newer is None
    ]
    if not before or not after:
        if after:
            uncertainties.append(Uncertainty("the deployed template could not be read"))
        return StackComparison((*changed, *newer_inputs), tuple(uncertainties))

    verdict = deployed_likeness(before, after)
    edited = not reads_the_same(before.template.tree, after.template.tree)
    differences = []
    if verdict is Likeness.DIFFERENT:
        if edited or not changed:
            differences.append("the template")
        differences += changed
    else:
        uncertainties += _possible_updates(before, after, verdict, wanted)
    children = {
        name: compare(deployed.children[name], child)
        for name, child in wanted.children.items()
        if name in deployed.children
    }
    return StackComparison(
        (*differences, *newer_inputs), tuple(uncertainties), inert_edit=edited and not differences, children=children
    )


def _unreadable_content(wanted: Wanted) -> Iterator[Uncertainty]:
    """Yield what can make two deployments of one template, with the same visible parameters, differ."""
    resolved = wanted.resolved
    if resolved is None:
        yield Uncertainty("the template could not be read")
    elif transforms := resolved.template.changeable_transforms():
        yield Uncertainty(f"the template uses {', '.join(transforms)}")
    resources = list(resolved.resources.values()) if resolved else []
    in_resources = {name for name, _attribute in names_in(resources)}
    for name in wanted.given_secrets:
        yield Uncertainty(
            f"parameter {name} is NoEcho", Visibility.AS_ENTRY if name in in_resources else Visibility.BY_STATUS
        )
    for name, value in wanted.ssm_values.items():
        if value is None:
            yield Uncertainty(f"the SSM value behind parameter {name} could not be read")


def has_unreadable_content(wanted: Wanted) -> bool:
    """Tell whether any stack in the tree deploys something that reading cannot compare."""
    return any(_unreadable_content(wanted)) or any(map(has_unreadable_content, wanted.children.values()))


def _changed_parameters(deployed: Deployed, wanted: Wanted) -> Iterator[str]:
    if deployed.stack is None:
        return
    for parameter in wanted.parameters:
        name, value = parameter.name, wanted.ssm_values.get(parameter.name)
        if parameter.deployed is None or not (parameter.secret or reads_the_same(parameter.deployed, parameter.stored)):
            yield f"parameter {name}"
        elif value is not None and not reads_the_same(deployed.stack.resolved.get(name), value):
            yield f"the SSM value behind parameter {name}"


def _possible_updates(before: Resolved, after: Resolved, verdict: Likeness, wanted: Wanted) -> Iterator[Uncertainty]:
    """Yield why CloudFormation may see an update, although nothing that is deployed is known to differ."""
    passed_in = before.values != after.values
    if verdict is Likeness.SAME_BUT_FOR_QUOTES:
        yield Uncertainty("only the quotes around a value differ")
    elif verdict is Likeness.SAME_WHERE_READABLE and (passed_in or not wanted.same_object):
        visibility = Visibility.AS_ENTRY if before.outputs == after.outputs else Visibility.BY_STATUS
        yield Uncertainty("text that it deploys reads back as ?", visibility)
    for parameter in wanted.parameters:
        name = parameter.name
        if old := before.template.declarations.get(name):
            new = after.template.declarations[name]
            same_value = reads_the_same(before.values.get(name), after.values.get(name))
            same_text = parameter.secret or reads_the_same(parameter.deployed, parameter.stored)
            if not (same_value and same_text) or (old.kind, old.no_echo) != (new.kind, new.no_echo):
                yield Uncertainty(f"parameter {name} differs, but nothing that is deployed does")
