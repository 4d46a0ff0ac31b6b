"""What reading tells about a stack and about the content that the task would deploy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._aws.api import Aws
from .._converge.plan import Call
from .._errors import Match, TaskError
from ..policy import Document
from .change_sets import Change, ChangeSet
from .compare import Comparison, Content, compare
from .parameters import Parameter, guess_declarations, resolve_parameters
from .spec import StackSpec
from .state import Stack, read_policy, read_template
from .storage import NoSuchObjectError, fetch_template
from .template.model import Declaration, Template


@dataclass(frozen=True)
class Survey:
    stack: Stack | None
    deployed_template: Template | None = None
    policy: Document = field(default_factory=dict)
    content: Content = field(default_factory=Content)
    comparison: Comparison = field(default_factory=Comparison)
    template_missing: bool = False
    # Whether the content has to be deployed, and the parameters that every way of deploying it shares.
    outdated: bool = False
    request: Mapping[str, Any] = field(default_factory=dict, repr=False)
    upload: Call | None = None
    # None where nobody asked for them, or where `unanswered` says why they are not known.
    changes: tuple[Change, ...] | None = None
    unanswered: str = ""
    change_set_name: str | None = None
    change_set: ChangeSet | None = None
    resources: list[dict[str, Any]] | None = None

    @property
    def live(self) -> Stack | None:
        return self.stack if self.stack and self.stack.deployed else None

    @property
    def undetermined(self) -> list[str]:
        doubts = () if self.comparison.differences else self.comparison.doubts
        return [*doubts, *filter(None, [self.unanswered])]


def survey_content(aws: Aws, stack: Stack | None, spec: StackSpec) -> Survey:
    """Read both sides and compare them."""
    survey = Survey(stack)
    live = survey.live
    if live:
        policy = {} if spec.policy is None else read_policy(aws, live.stack_id)
        survey = replace(survey, deployed_template=read_template(aws, StackName=live.stack_id), policy=policy)
    if spec.execute_change_set:
        return survey
    if not live and not spec.template_given:
        raise TaskError(f"Stack {spec.name} has to be created, which needs template, template_body or template_url.")
    if live and live.role_arn and spec.role_arn == "":
        raise TaskError(f"CloudFormation cannot remove the service role of stack {spec.name}. Give another role_arn.")

    template = spec.template or survey.deployed_template
    try:
        template = fetch_template(aws, spec.template_url) if spec.template_url else template
    except NoSuchObjectError:
        template, survey = None, replace(survey, template_missing=True)
    declarations = template.declarations if template else _read_declarations(aws, live, spec)
    parameters = resolve_parameters(spec.parameters, declarations, live, spec.template_given)
    compared = stack or spec.create_change_set
    ssm_values = {p.name: _read_ssm_value(aws, p) for p in parameters if p.names_ssm_parameter and compared}
    content = Content(template, parameters, ssm_values, spec.tags.applied_to(live.tags if live else {}))
    comparison = compare(live, survey.deployed_template, content, spec) if live else Comparison()
    return replace(survey, content=content, comparison=comparison, outdated=not live or bool(comparison.differences))


def _read_declarations(aws: Aws, live: Stack | None, spec: StackSpec) -> Mapping[str, Declaration]:
    """CloudFormation can summarise a template that we cannot read or parse."""
    source = {"TemplateURL": spec.template_url} if spec.template_url else {"StackName": spec.name}
    summary = None
    with aws.unless_denied():
        summary = aws.find("cloudformation:GetTemplateSummary", Match("ValidationError"), **source)
    if summary is None:
        return guess_declarations(spec.parameters, live, spec.template_given)
    return {
        item["ParameterKey"]: Declaration(
            kind=item.get("ParameterType", "String"),
            default=item.get("DefaultValue"),
            no_echo=item.get("NoEcho", False),
            allowed=tuple(item.get("ParameterConstraints", {}).get("AllowedValues", ())),
        )
        for item in summary.get("Parameters", ())
    }


def _read_ssm_value(aws: Aws, parameter: Parameter) -> str | None:
    if parameter.secret or not parameter.value:
        return None
    with aws.unless_denied():
        # The action that CloudFormation itself needs the caller to have.
        for found in aws.call("ssm:GetParameters", Names=[parameter.value])["Parameters"]:
            return str(found["Value"])
    return None
