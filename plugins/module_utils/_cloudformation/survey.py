"""Everything that planning a stack needs to know, found by reading, and by asking where reading cannot tell."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._aws.api import UNKNOWN, Aws
from .._aws.shapes import given
from .._aws.tags import to_aws
from .._converge.plan import Call
from .._converge.retry import send
from .._errors import Match, TaskError
from ..policy import Document
from .change_sets import Change, ChangeSet, additions, ask, find_change_set
from .compare import Comparison, Content, compare
from .parameters import Parameter, guess_declarations, resolve_parameters, to_request
from .spec import StackSpec
from .state import Stack, read_policy, read_template
from .storage import LARGEST_BODY, fetch_template, stage_template
from .template import Declaration, Likeness, Template


@dataclass(frozen=True)
class Survey:
    stack: Stack | None
    deployed_template: Template | None = None
    policy: Document = field(default_factory=dict)
    content: Content = field(default_factory=Content)
    comparison: Comparison = field(default_factory=Comparison)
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
        survey = replace(survey, deployed_template=read_template(aws, live.stack_id), policy=policy)
    if spec.execute_change_set:
        return survey
    if not live and not spec.template_given:
        raise TaskError(f"Stack {spec.name} has to be created, which needs template, template_body or template_url.")
    if live and live.role_arn and spec.role_arn == "":
        raise TaskError(f"CloudFormation cannot remove the service role of stack {spec.name}. Give another role_arn.")

    template = (
        fetch_template(aws, spec.template_url) if spec.template_url else spec.template or survey.deployed_template
    )
    declarations = template.declarations if template else _read_declarations(aws, live, spec)
    parameters = resolve_parameters(spec.parameters, declarations, live, spec.template_given)
    ssm_values = {p.name: _read_ssm_value(aws, p) for p in parameters if p.names_ssm_parameter and stack}
    content = Content(template, parameters, ssm_values)
    comparison = compare(live, survey.deployed_template, content, spec) if live else Comparison()
    return replace(survey, content=content, comparison=comparison, outdated=not live or bool(comparison.differences))


def complete(aws: Aws, survey: Survey, spec: StackSpec, timeout: int) -> Survey:
    """Prepare the request, ask what reading left open, and look up the change set that the plan will use."""
    wants_changes = spec.preview or spec.fail_on_replacement
    if survey.outdated or survey.comparison.doubts:
        survey = _with_request(aws, survey, spec)
        if survey.live and (wants_changes or not survey.outdated):
            survey = _with_answer(aws, survey, survey.live, spec, timeout)
        elif wants_changes and survey.content.template:
            survey = replace(survey, changes=additions(survey.content.template))
    elif wants_changes:
        survey = replace(survey, changes=())

    awaiting_review = survey.stack and survey.stack.status == "REVIEW_IN_PROGRESS"
    if not (spec.create_change_set or spec.execute_change_set or awaiting_review):
        return survey
    name = spec.change_set_name or f"steady-aws-{fingerprint(survey, spec)[:16]}"
    change_set = find_change_set(aws, spec.name, name, timeout) if survey.stack else None
    changes = change_set.changes if change_set and spec.execute_change_set else survey.changes
    return replace(survey, change_set_name=name, change_set=change_set, changes=changes)


def fingerprint(survey: Survey, spec: StackSpec) -> str:
    """Identify a change set's content. Secrets stay out, since a hash of a weak one gives it away."""
    content = survey.content
    parts = (
        content.template.view([p.name for p in content.parameters if p.secret]) if content.template else None,
        sorted((p.name, p.kept if p.secret else p.value, content.ssm_values.get(p.name)) for p in content.parameters),
        sorted(spec.tags.applied_to(survey.live.tags if survey.live else {}).items()),
        (spec.template_url, spec.role_arn, spec.topics, sorted(spec.capabilities), spec.on_create_failure),
    )
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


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


def _with_request(aws: Aws, survey: Survey, spec: StackSpec) -> Survey:
    live, template, upload = survey.live, spec.template, None
    source: dict[str, Any]
    if spec.template_url:
        source = {"TemplateURL": spec.template_url}
    elif template and len(template.text.encode()) <= LARGEST_BODY:
        source = {"TemplateBody": template.text}
    elif template and (survey.comparison.likeness is not Likeness.SAME or any(template.blind_spots())):
        url, upload = stage_template(aws, template, spec.template_bucket)
        source = {"TemplateURL": url}
    else:
        _require_previous_template_is_enough(survey)
        source = {"UsePreviousTemplate": True}
    tags = spec.tags.applied_to(live.tags if live else {})
    request = given(
        StackName=spec.name,
        Parameters=to_request(survey.content.parameters),
        Capabilities=spec.capabilities,
        RoleARN=spec.role_arn or None,
        Tags=None if spec.tags.wanted is None else to_aws(tags),
        NotificationARNs=None if spec.topics is None else list(spec.topics),
    )
    return replace(survey, request={**request, **source}, upload=upload)


def _require_previous_template_is_enough(survey: Survey) -> None:
    template = survey.content.template
    changing = any(p.sent not in (None, p.deployed) for p in survey.content.parameters)
    if changing and template and "AWS::LanguageExtensions" in str(template.tree.get("Transform")):
        raise TaskError(
            "The stack uses AWS::LanguageExtensions, which ignores new parameter values unless the template is sent "
            "again. Give template, template_body or template_url."
        )


def _with_answer(aws: Aws, survey: Survey, live: Stack, spec: StackSpec, timeout: int) -> Survey:
    """Without an answer the stack counts as outdated: a real run then lets UpdateStack decide."""
    if live.status == "UPDATE_ROLLBACK_FAILED":
        return replace(survey, outdated=True, unanswered="CloudFormation cannot be asked before the rollback ends")
    if any(parameter.sent == UNKNOWN for parameter in survey.content.parameters):
        return replace(survey, outdated=True, unanswered="a parameter is known only after an earlier task has run")
    if survey.upload:
        if not (spec.preview or spec.fail_on_replacement):
            return replace(survey, outdated=True, unanswered="the template is not in template_bucket yet")
        with aws.unless_denied():
            send(aws, survey.upload)
            survey = replace(survey, upload=None)
        if survey.upload:
            return replace(survey, outdated=True, unanswered="this caller may not upload the template")

    # A new service role may not exist yet in check mode, and it does not alter the answer.
    request = {name: value for name, value in survey.request.items() if name != "RoleARN"}
    answer = ask(aws, request, timeout)
    if answer is None:
        return replace(survey, outdated=True, unanswered="this caller may not create change sets")
    template = survey.content.template
    unchanged = answer.empty or bool(answer.only_idle_children and template and template.outputs_are_plain())
    return replace(survey, outdated=survey.outdated or not unchanged, changes=answer.changes)
