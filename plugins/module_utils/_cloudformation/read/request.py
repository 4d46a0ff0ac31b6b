"""What CreateStack, UpdateStack and CreateChangeSet have in common: the content that they are sent."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..._aws.shapes import given
from ..._aws.tags import to_aws
from ..._engine.model.view import ANYTHING
from ..._values.errors import TaskError
from ..._values.secrets import WITHHELD
from ..spec import StackSpec
from ..template.inputs import resolved_inputs
from .parameters import to_request
from .state import StackState
from .view import template_sections
from .wanted import Wanted

_IMPLIED_BY = {
    "RoleARN": "iam:PassRole",
    "StackPolicyDuringUpdateBody": "cloudformation:SetStackPolicy",
    "StackPolicyBody": "cloudformation:SetStackPolicy",
}


def request(state: StackState, spec: StackSpec) -> dict[str, Any]:
    """Return the parameters that CreateStack, UpdateStack and CreateChangeSet share."""
    return given(
        StackName=spec.name,
        Parameters=to_request(state.wanted.parameters, state.source.pinned_values),
        Capabilities=spec.capabilities,
        RoleARN=spec.role_arn or None,
        Tags=_tags(state, spec),
        NotificationARNs=None if spec.topics is None else list(spec.topics),
        RollbackConfiguration=_rollback(state, spec),
        **state.source.params,
    )


def service_role_of(state: StackState, spec: StackSpec) -> str:
    """Return the role with which CloudFormation will work, or empty text if it uses the caller's permissions."""
    return spec.role_arn or (state.stack.role_arn if state.stack else "")


def content_for_review(params: Mapping[str, Any], state: StackState, spec: StackSpec) -> dict[str, Any]:
    """Return a request as a review holds it: with the templates themselves, and with no secret or hash of one."""
    derived = ("TemplateBody", "TemplateURL", "UsePreviousTemplate", "ChangeSetName", "Description", "Parameters")
    values = {p.name: WITHHELD if p.secret else p.value for p in state.wanted.parameters}
    return {
        **{name: value for name, value in params.items() if name not in derived},
        **given(TemplateURL=spec.template_url, OutputReferences=dict(spec.taken_outputs) or None),
        "Parameters": values,
        "Template": template_sections(state.wanted),
        **dict(_outside_content(state.wanted)),
    }


def list_items(state: StackState) -> dict[str, list[str]]:
    """Return the items of each parameter that CloudFormation splits at its commas."""
    items = {one.name: one.declared.value_of(one.value) for one in state.wanted.parameters if not one.secret}
    return {f"parameter {name}": value for name, value in items.items() if isinstance(value, list)}


def _outside_content(wanted: Wanted, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield a label and a value for what a deployment takes from outside the request.

    What cannot be known beforehand is unknown, so that a review shows that it may be anything.
    """
    for name, value in wanted.ssm_values.items():
        yield f"SSM value behind {path}{name}", ANYTHING if value is None else value
    if resolved := wanted.resolved:
        yield from ((f"result of {name}", ANYTHING) for name in resolved.template.changeable_transforms())
        if resolved_inputs(resolved):
            yield "value behind a reference", ANYTHING
    else:
        yield f"template of {path[:-1] or 'the stack'}", ANYTHING
    for name, child in wanted.children.items():
        yield from _outside_content(child, f"{path}{name}/")


def implied_actions(params: Mapping[str, Any], state: StackState, spec: StackSpec) -> tuple[str, ...]:
    """Return the IAM actions that a request with these parameters needs besides its own."""
    return tuple(dict.fromkeys(_implied_actions(params, state, spec)))


def _implied_actions(params: Mapping[str, Any], state: StackState, spec: StackSpec) -> Iterator[str]:
    yield from (action for name, action in _IMPLIED_BY.items() if name in params)
    if "TemplateURL" in params:
        yield "s3:GetObjectVersion" if "versionId=" in params["TemplateURL"] else "s3:GetObject"
    if params.get("Tags"):
        yield "cloudformation:TagResource"
    if "Tags" in params and state.live and spec.tags.to_remove(state.live.tags):
        yield "cloudformation:UntagResource"
    if "Parameters" in params and state.wanted.resolved and state.wanted.resolved.template.transforms:
        yield "cloudformation:CreateChangeSet"


def change_set_name(state: StackState, spec: StackSpec) -> str:
    """Return the name that the task gives, or else one that follows from the content."""
    return spec.change_set_name or f"steady-aws-{fingerprint(state, spec)[:16]}"


def fingerprint(state: StackState, spec: StackSpec) -> str:
    """Identify a change set's content. Secrets stay out, since a hash of a weak one gives it away."""
    wanted = state.wanted
    parts = (
        template_sections(wanted),
        sorted((p.name, p.kept if p.secret else p.value) for p in wanted.parameters),
        dict(_outside_content(wanted)),
        spec.tags.applied_to(state.live.tags if state.live else {}),
        (spec.template_url, spec.role_arn, spec.topics, sorted(spec.capabilities), spec.on_create_failure),
        (spec.rollback_triggers, spec.monitoring_time, spec.import_existing),
        *sorted(state.wanted.ssm_versions.values()),
    )
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _tags(state: StackState, spec: StackSpec) -> list[dict[str, str]] | None:
    """Return the tags to send, or None to leave them alone.

    CloudFormation replaces all tags at once, so those that stay are sent back. It keeps its own by itself.
    """
    if spec.tags.wanted is None:
        return None
    tags = spec.tags.applied_to(state.live.tags if state.live else {})
    tags = {key: value for key, value in tags.items() if not key.startswith("aws:")}
    for key, value in tags.items():
        if key not in spec.tags.wanted and "?" in key + value:
            raise TaskError(
                f"The tag {key} of stack {spec.name} reads back with ?, and keeping it would store that. "
                "List it in tags with its real text."
            )
    return to_aws(tags)


def _rollback(state: StackState, spec: StackSpec) -> dict[str, Any] | None:
    """Return the RollbackConfiguration to send, or None to leave it alone.

    Triggers and monitoring time are sent together, so the one that the task omits is sent as deployed.
    """
    if spec.rollback_triggers is None and spec.monitoring_time is None:
        return None
    alarms, minutes = (state.live.rollback_triggers, state.live.monitoring_time) if state.live else ({}, 0)
    alarms = alarms if spec.rollback_triggers is None else spec.rollback_triggers
    return {
        "RollbackTriggers": [{"Arn": arn, "Type": kind} for arn, kind in alarms.items()],
        "MonitoringTimeInMinutes": minutes if spec.monitoring_time is None else spec.monitoring_time,
    }
