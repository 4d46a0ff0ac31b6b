"""What a deployment will lead to, as far as that can be known before it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._aws.shapes import given
from ..._values.unknown import UNKNOWN
from ..read.deployed import Deployed
from ..read.outputs import has_generated_outputs
from ..read.stack import Stack, stack_from
from ..read.state import StackState, as_analysed
from ..read.wanted import Wanted, as_deployed
from ..spec import StackSpec
from ..template.iam_names import IamNames
from ..template.inputs import SSM, Input
from ..template.protected import protected_outputs
from ..template.resolve import ANY_ITEM, is_scalar
from ..template.syntax import as_text
from .resource_changes import resource_changes


def predict(state: StackState, spec: StackSpec) -> Deployed:
    """Return the stack as it will be after the deployment, with unknown values for what only that can tell."""
    old, wanted = state.live or Stack(UNKNOWN, UNKNOWN), state.wanted
    parameters = {parameter.name: parameter.stored for parameter in wanted.parameters}
    if not wanted.resolved:
        # Without the template, no parameter is known to go away.
        parameters = {**old.parameters, **parameters}
    stack = replace(
        old,
        **given(protected=spec.protected),
        **_settings(state, spec, old),
        status=UNKNOWN,
        parameters=parameters,
        resolved={name: value or old.resolved.get(name, UNKNOWN) for name, value in wanted.ssm_values.items()},
        outputs=_outputs(state, spec),
    )
    return replace(as_deployed(wanted, state.deployed), stack=stack, resources=state.deployed.resources or [])


def references_without_version(state: StackState, spec: StackSpec) -> list[str]:
    """Name the newer SSM parameters whose value the update cannot be made to take."""
    resolved = state.wanted.resolved
    pins = resolved.template.pins if resolved and spec.execute_change_set else state.source.pins
    newer = _newer_ssm_parameters(state.wanted)
    unpinned = [source for source in newer if source.name not in pins.versions and source.secret not in pins.parameters]
    nested = list(state.wanted.children.values())
    while nested:
        child = nested.pop()
        unpinned += _newer_ssm_parameters(child)
        nested += child.children.values()
    return list(dict.fromkeys(map(str, unpinned)))


def _newer_ssm_parameters(wanted: Wanted) -> list[Input]:
    return [source for source, newer in wanted.inputs.items() if newer and source.kind == SSM]


def _settings(state: StackState, spec: StackSpec, old: Stack) -> dict[str, Any]:
    """Return the fields of `Stack` that the deployment sets, from the task or from the change set that it executes."""
    if spec.execute_change_set and state.change_set:
        held = stack_from({"StackId": "", "StackStatus": "", **state.change_set.head})
        # What a change set omits, the stack keeps.
        names = ("tags", "topics", "rollback_triggers", "monitoring_time")
        return {name: getattr(held, name) or getattr(old, name) for name in names}
    return given(
        tags=spec.tags.applied_to(old.tags),
        role_arn=spec.role_arn or None,
        topics=spec.topics,
        rollback_triggers=spec.rollback_triggers,
        monitoring_time=spec.monitoring_time,
    )


def _outputs(state: StackState, spec: StackSpec) -> dict[str, str]:
    """Predict the outputs.

    One is unknown unless it is a literal, it names a resource of IAM, or nothing that it depends on changes.
    """
    current = state.live.outputs if state.live else {}
    after = state.wanted.resolved
    if after is None:
        return dict.fromkeys(current, UNKNOWN)
    listed = resource_changes(state, spec) if state.question_result else None
    unchanged = state.changes.unchanged_outputs(listed) if state.changes else set()
    # What a transform makes is not in the template, and is not taken to have gone.
    outputs = dict.fromkeys(current, UNKNOWN) if has_generated_outputs(after) else {}
    analysed = as_analysed(state, spec)
    named = IamNames(spec.name, analysed.wanted, analysed.deployed).outputs()
    named.update({name: one.placeholder for name, one in protected_outputs(spec.name, after).items()})
    for name, body in after.outputs.items():
        if name in unchanged:
            if name in current:
                outputs[name] = current[name]
        elif ANY_ITEM not in name and not name.startswith("Fn::"):
            literal = is_scalar(body.get("Value")) and "Condition" not in body and not after.template.is_opaque
            outputs[name] = as_text(body["Value"]) if literal else named.get(name, UNKNOWN)
    return outputs
