"""A stack as the user sees it: the prediction of check mode, the diff and the result."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from .._aws.api import UNKNOWN
from .._aws.connection import Reply
from .._aws.shapes import given, snake_case
from .._converge.resource import Result
from .._masking import MASK
from ..policy import normalize
from .parameters import Parameter
from .spec import StackSpec
from .state import Stack
from .survey import Survey
from .template.model import Likeness, Template
from .watch import describe_event


def predict(survey: Survey, spec: StackSpec) -> Survey:
    if not spec.present:
        return Survey(None)
    # Where the deployed template is not known to differ, the diff does not pretend that it does.
    new_template = not survey.live or survey.comparison.likeness in (Likeness.DIFFERENT, Likeness.PERHAPS_COSMETIC)
    stack = replace(survey.live or Stack(UNKNOWN, UNKNOWN), **given(protected=spec.protected))
    survey = replace(survey, stack=stack, policy=spec.policy or survey.policy)
    if not survey.outdated:
        return survey
    content = survey.content
    stack = replace(
        stack,
        **given(role_arn=spec.role_arn or None, topics=spec.topics),
        status=UNKNOWN,
        tags=content.tags,
        parameters={
            **({} if content.template else stack.parameters),
            **{parameter.name: _predict_value(parameter) for parameter in content.parameters},
        },
        resolved={**stack.resolved, **given(**content.ssm_values)},
        outputs=_predict_outputs(content.template, masked_outputs(stack, survey.deployed_template)),
    )
    return replace(
        survey, stack=stack, deployed_template=content.template if new_template else survey.deployed_template
    )


def _predict_value(parameter: Parameter) -> str:
    if parameter.secret:
        return MASK
    deployed = parameter.deployed
    same = deployed is not None and parameter.comparable(deployed) == parameter.comparable(parameter.value)
    return str(deployed) if same else parameter.value


def _predict_outputs(template: Template | None, current: Mapping[str, str]) -> Mapping[str, str]:
    if template is None:
        return current
    return {
        name: body["Value"] if isinstance(body.get("Value"), str) else current.get(name, UNKNOWN)
        for name, body in template.entries("Outputs").items()
    }


def view(survey: Survey) -> Result:
    stack = survey.stack
    if stack is None:
        return {}
    secret = [parameter.name for parameter in survey.content.parameters if parameter.secret]
    parts = {
        "status": None if stack.deployed else stack.status,
        "template": survey.deployed_template and survey.deployed_template.view(secret),
        "parameters": {name: MASK if name in secret else value for name, value in stack.parameters.items()},
        "ssm_values": {name: MASK if name in secret else value for name, value in stack.resolved.items()},
        "tags": dict(stack.tags),
        "role_arn": stack.role_arn,
        "notification_arns": list(stack.topics),
        "stack_policy": normalize(survey.policy),
    }
    return {"termination_protection": stack.protected, **{name: part for name, part in parts.items() if part}}


def report(survey: Survey, spec: StackSpec) -> Result:
    stack = survey.stack
    result = {
        "stack_id": stack and stack.stack_id,
        "stack_status": stack and stack.status,
        "stack_outputs": masked_outputs(stack, *templates_behind_outputs(survey)) if stack else {},
        "stack_resources": [_resource(summary) for summary in survey.resources or ()],
        "undetermined": survey.undetermined,
    }
    if spec.preview or spec.fail_on_replacement:
        result["resource_changes"] = None if survey.changes is None else list(survey.changes)
    if spec.create_change_set:
        pending = survey.outdated
        result["change_set_id"] = (survey.change_set.arn if survey.change_set else UNKNOWN) if pending else None
        result["change_set_name"] = survey.change_set_name if pending else None
    return result


def report_events(events: list[Reply], limit: int) -> Result:
    newest = events[::-1]
    return {
        "events": [
            f"StackEvent {event['ResourceType']} {event['LogicalResourceId']} {event['ResourceStatus']}"
            for event in newest[:limit]
        ],
        "log": [describe_event(event) for event in newest if event["ResourceStatus"].endswith("_FAILED")][:limit],
    }


def templates_behind_outputs(survey: Survey) -> list[Template | None]:
    """Until an update has ended, the outputs can come from either template."""
    wanted = [survey.content.template] if survey.content.template else []
    return [*wanted, survey.deployed_template] if survey.outdated or not wanted else [*wanted]


def masked_outputs(stack: Stack, *templates: Template | None) -> dict[str, str]:
    """Where a template is not known, any output of a stack with NoEcho parameters could hold one."""
    unsure = stack.outputs if stack.may_expose_secret else ()
    secret = {name for template in templates for name in (template.secret_outputs() if template else unsure)}
    return {name: MASK if name in secret else value for name, value in stack.outputs.items()}


def masking_warnings(title: str, stack: Stack | None, *templates: Template | None) -> Iterator[str]:
    if stack and stack.may_expose_secret and None in templates:
        yield (
            f"All outputs of {title} are masked: it has NoEcho parameters, and its template could not be read to "
            "see where they go. Allow cloudformation:GetTemplate."
        )


def _resource(summary: Reply) -> Result:
    return {
        "logical_resource_id": summary["LogicalResourceId"],
        "physical_resource_id": summary.get("PhysicalResourceId", ""),
        "resource_type": summary["ResourceType"],
        "last_updated_time": snake_case(summary["LastUpdatedTimestamp"]),
        "status": summary["ResourceStatus"],
        "status_reason": summary.get("ResourceStatusReason"),
    }
