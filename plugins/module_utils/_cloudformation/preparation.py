"""Completing a survey: the request to send, CloudFormation's answer where reading cannot tell, and the change set."""

from __future__ import annotations

import hashlib
import json
from dataclasses import replace
from typing import Any

from .._aws.api import UNKNOWN, Aws
from .._aws.shapes import given
from .._aws.tags import to_aws
from .._converge.retry import send
from .._errors import TaskError
from .change_sets import ChangeSet, additions, ask, find_change_set
from .compare import IS_NO_ECHO, Comparison, Content
from .parameters import Parameter, to_request
from .spec import StackSpec
from .state import Stack, read_template
from .storage import LARGEST_BODY, stage_template
from .survey import Survey
from .template.model import NESTED, Declaration, Likeness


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
    survey = replace(survey, change_set_name=name, change_set=change_set)
    if spec.execute_change_set and change_set and change_set.execution_status == "AVAILABLE":
        return _with_content_of(aws, survey, change_set)
    return survey


def fingerprint(survey: Survey, spec: StackSpec) -> str:
    """Identify a change set's content. Secrets stay out, since a hash of a weak one gives it away."""
    content = survey.content
    parts = (
        content.template.view([p.name for p in content.parameters if p.secret]) if content.template else None,
        sorted((p.name, p.kept if p.secret else p.value, content.ssm_values.get(p.name)) for p in content.parameters),
        content.tags,
        (spec.template_url, spec.role_arn, spec.topics, sorted(spec.capabilities), spec.on_create_failure),
    )
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _with_request(aws: Aws, survey: Survey, spec: StackSpec) -> Survey:
    template, upload = spec.template, None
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
    request = given(
        StackName=spec.name,
        Parameters=to_request(survey.content.parameters),
        Capabilities=spec.capabilities,
        RoleARN=spec.role_arn or None,
        Tags=_tags_to_send(survey, spec),
        NotificationARNs=None if spec.topics is None else list(spec.topics),
    )
    return replace(survey, request={**request, **source}, upload=upload)


def _tags_to_send(survey: Survey, spec: StackSpec) -> list[dict[str, str]] | None:
    """CloudFormation replaces all tags at once, so those that the task keeps are sent back as they were read."""
    if spec.tags.wanted is None:
        return None
    for key, value in survey.content.tags.items():
        if key not in spec.tags.wanted and "?" in key + value:
            raise TaskError(
                f"The tag {key} of stack {spec.name} reads back with ?, and keeping it would store that. "
                "List it in tags with its real text."
            )
    return to_aws(survey.content.tags)


def _require_previous_template_is_enough(survey: Survey) -> None:
    template = survey.content.template
    changing = any(p.sent not in (None, p.deployed) for p in survey.content.parameters)
    if changing and template and "AWS::LanguageExtensions" in str(template.tree.get("Transform")):
        raise TaskError(
            "The stack uses AWS::LanguageExtensions, which ignores new parameter values unless the template is sent "
            "again. Give template, template_body or template_url."
        )


def _with_answer(aws: Aws, survey: Survey, live: Stack, spec: StackSpec, timeout: int) -> Survey:
    def unanswered(reason: str) -> Survey:
        """The stack then counts as outdated, and a real run lets UpdateStack decide."""
        return replace(survey, outdated=True, unanswered=reason)

    if live.status == "UPDATE_ROLLBACK_FAILED":
        return unanswered("CloudFormation cannot be asked before the rollback ends")
    if survey.template_missing or any(parameter.sent == UNKNOWN for parameter in survey.content.parameters):
        return unanswered("the template or a parameter is not there yet")
    if survey.upload:
        with aws.unless_denied():
            send(aws, survey.upload)
            survey = replace(survey, upload=None)
        if survey.upload:
            return unanswered("this caller may not upload the template")

    # A new service role may not exist yet in check mode, and it does not alter the answer.
    answer = ask(aws, {name: value for name, value in survey.request.items() if name != "RoleARN"}, timeout)
    if answer is None:
        return unanswered("this caller may not create change sets")
    if answer.child_failure:
        # A child can need a sibling's output, which a change set lacks and an update has.
        return unanswered(f"no change set could be made for a nested stack ({answer.child_failure})")
    answer.require_success(aws.subject)
    unchanged = answer.empty or (answer.only_idle_children and _outputs_are_unchanged(survey))
    return replace(survey, outdated=survey.outdated or not unchanged, changes=answer.changes)


def _outputs_are_unchanged(survey: Survey) -> bool:
    """A change set does not list outputs. Its status tells, unless nested stacks keep it from ever being empty."""
    template = survey.content.template
    elsewhere = all(doubt == NESTED or doubt.endswith(IS_NO_ECHO) for doubt in survey.comparison.doubts)
    return bool(template and elsewhere and not template.secret_outputs())


def _with_content_of(aws: Aws, survey: Survey, change_set: ChangeSet) -> Survey:
    """Take the content from the change set, for the diff and for check mode's prediction."""
    template = read_template(aws, ChangeSetName=change_set.arn)
    declarations = template.declarations if template else {}
    deployed = survey.live.parameters if survey.live else {}
    parameters = tuple(
        Parameter(name, declarations.get(name, Declaration()), deployed.get(name), sent=value)
        for name, value in change_set.parameters.items()
    )
    tags = change_set.tags or (survey.live.tags if survey.live else {})
    likeness = template.likeness(survey.deployed_template) if template and survey.deployed_template else None
    return replace(
        survey,
        content=Content(template, parameters, tags=tags),
        comparison=Comparison(likeness=likeness),
        outdated=True,
        changes=change_set.changes,
    )
