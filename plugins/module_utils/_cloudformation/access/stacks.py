"""A stack and its nested stacks before and after a task, each as a pair of templates with its resources' names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from ..._values.unknown import UNKNOWN, has_anonymous_unknown, has_unknown, unknown_text
from ..changes.resources import DeploymentChanges
from ..changes.schema import ASSUMED
from ..changes.update import StackUpdate
from ..read.deployed import Deployed
from ..read.parameters import Parameter
from ..read.state import StackState
from ..read.wanted import Wanted
from ..secrets.written import has_secrets
from ..spec import StackSpec
from ..template.iam_names import IamNames
from ..template.resolve import Resolved
from ..template.syntax import as_text
from .pair import TemplatePair, Tree


class StackChange(NamedTuple):
    """One stack of the tree."""

    # Its name or, for a nested one, its path.
    name: str
    # None if a template could not be read.
    pair: TemplatePair | None = None
    # The logical ids of the nested stacks that have a StackChange of their own.
    children: Collection[str] = ()
    old_names: IamNames | None = None
    new_names: IamNames | None = None
    # Whether a deployed policy can hold a secret, where its template has a placeholder.
    has_secrets: bool = False
    # Why one of its templates still has SAM's resources.
    sam_failure: str = ""
    # The names or ids that AWS has for its deployed resources, by logical id.
    physical_ids: Mapping[str, str] = MappingProxyType({})


def deployed_stacks(name: str, deployed: Deployed) -> list[StackChange]:
    """List a stack and its nested stacks as they are, each as the change that would delete it."""
    return list(_walk(name, _Side(IamNames(name, deployed, deployed)), _Side(None), deployed, None))


def stack_changes(state: StackState, spec: StackSpec) -> list[StackChange]:
    """List the stacks that the task creates, updates or deletes, parents first."""
    if spec.present and not state.outdated:
        return []
    deployed, wanted = state.deployed if state.live else None, state.wanted if spec.present else None
    old_names, new_names = (IamNames(spec.name, side, deployed) if side else None for side in (deployed, wanted))
    # Without schemas, so that a review and its real run judge alike, whichever of them may read those.
    update = DeploymentChanges(deployed, wanted, lambda _type: ASSUMED).update
    return list(_walk(spec.name, _Side(old_names), _Side(new_names), deployed, wanted, update))


class _Side(NamedTuple):
    """What the stacks above it tell of one side of a stack."""

    names: IamNames | None
    # The parameters that are the name or the ARN of an IAM resource elsewhere in the tree.
    passed: Mapping[str, str] = MappingProxyType({})

    def of_child(self, child: str) -> _Side:
        return _Side(self.names.children.get(child), self.names.passed_to(child)) if self.names else self


def _walk(
    name: str,
    old_side: _Side,
    new_side: _Side,
    deployed: Deployed | None,
    wanted: Wanted | None,
    update: StackUpdate | None = None,
    changing: Collection[str] = (),
) -> Iterator[StackChange]:
    """`deployed` is None for a new stack, and `wanted` for a deleted one.

    `changing` names the parameters whose values the parent may change.
    """
    before = deployed.resolved if deployed else None
    after = wanted.resolved if wanted else None
    # An expanded template may have the old values written into it, and may not expand without them.
    is_expanded = after is not None and after.expand_with is not None
    after = after and after.without_values(changing)
    if (deployed and not before) or (wanted and not after) or (after and is_expanded and after.sam_failure):
        yield StackChange(name)
        return
    # A secret that is kept is the same unknown value on both sides.
    parameters = wanted.parameters if wanted else ()
    kept = {item.name: unknown_text(item.name) for item in parameters if item.secret and item.kept}
    old = deployed.children if deployed else {}
    new = wanted.children if wanted else {}
    old_tree, old_values = _tree_and_values(before, {**_predicted_names(deployed), **kept})
    new_tree, new_values = _tree_and_values(after, kept, changing, parameters)
    pair = TemplatePair.of(
        name, old_tree, {**old_side.passed, **old_values}, new_tree, {**new_values, **new_side.passed}, update
    )
    sam_failure = next((side.sam_failure for side in (after, before) if side and side.sam_failure), "")
    summaries = (deployed.resources if deployed else None) or ()
    physical_ids = {item["LogicalResourceId"]: item.get("PhysicalResourceId", "") for item in summaries}
    names = old_side.names, new_side.names
    yield StackChange(name, pair, {*old, *new}, *names, has_secrets(before), sam_failure, physical_ids)

    for child in {**old, **new}:
        sides = old_side.of_child(child), new_side.of_child(child)
        inner_update, moving = (update.child(child), update.passed_to(child)) if update else (None, ())
        yield from _walk(f"{name}/{child}", *sides, old.get(child), new.get(child), inner_update, moving)


def _tree_and_values(
    resolved: Resolved | None,
    kept: Mapping[str, str],
    unknown: Collection[str] = (),
    parameters: Iterable[Parameter] = (),
) -> tuple[Tree, dict[str, str]]:
    """Return a template and the text of each parameter that is known, if only in part. `unknown` names others."""
    if resolved is None:
        return None, {}
    in_part = {one.name: one.value for one in parameters if _is_known_in_part(one)}
    texts = {**kept, **in_part, **{name: as_text(value) for name, value in resolved.values.items()}}
    return resolved.template.tree, {name: text for name, text in texts.items() if name not in unknown}


def _predicted_names(deployed: Deployed | None) -> dict[str, str]:
    """Return the parameters that an earlier task of a check has set to the name of a resource not made yet."""
    held = deployed.stack.parameters if deployed and deployed.stack else {}
    return {name: text for name, text in held.items() if has_unknown(text) and not has_anonymous_unknown(text)}


def _is_known_in_part(parameter: Parameter) -> bool:
    is_plain = not parameter.secret and not parameter.declared.names_ssm_parameter
    return is_plain and has_unknown(parameter.value) and parameter.value != UNKNOWN
