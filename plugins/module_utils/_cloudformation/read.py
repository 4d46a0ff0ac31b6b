"""Reading both sides of a stack, and what its plan will need besides."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from .._aws.api import Aws
from .._errors import Match, TaskError
from .._policy.statements import UNKNOWN
from .change_sets import ChangeSet, find_change_set
from .compare import Comparison, compare, compare_stack
from .deployed import read_deployed, read_template
from .parameters import Parameter, guess_declarations, resolve_parameters
from .question import find_abandoned, needs_answer, obstacle
from .request import change_set_name
from .spec import StackSpec
from .stack import SUCCEEDED, Stack, find_idle_stack, parameter_values, pseudo_parameters, read_policy
from .state import Source, StackState
from .statuses import refuse_dead_end
from .storage import LARGEST_BODY, NoSuchObjectError, Upload, bucket_region, bucket_url, fetch_template, is_stored
from .template.likeness import Likeness, likeness
from .template.model import Declaration, Template
from .template.resolve import flattened
from .wanted import Wanted, WantedReader

if TYPE_CHECKING:
    from .template.packaging import Artifact

READS = (
    *("DescribeStacks", "GetTemplate", "ListStackResources"),
    *("DescribeStackEvents", "DescribeEvents", "DescribeChangeSet"),
)
_WITH_CODE = re.compile(r"AWS::(Lambda|Serverless)::(Function|LayerVersion)")


def read_stack(aws: Aws, spec: StackSpec) -> StackState:
    stack = find_idle_stack(aws, spec.name, spec.wait.timeout)
    state = StackState(stack, new=not (stack and stack.live))
    if not spec.present:
        # For the diff and the review, which show what goes.
        return replace(state, deployed=read_deployed(aws, state.live)) if state.live else state
    if state.stack:
        refuse_dead_end(state.stack, spec)
    if live := state.live:
        policy = {} if spec.policy is None else read_policy(aws, live.stack_id)
        state = replace(state, deployed=read_deployed(aws, live), policy=policy)
    if spec.execute_change_set:
        state = _with_change_set(aws, state, spec)
        if state.change_set and state.change_set.execution_status == "AVAILABLE":
            return _with_content_of(aws, state, spec, state.change_set)
        return (
            state
            if _is_executed(state, str(spec.change_set_name))
            else replace(state, comparison=Comparison(("the change set",)))
        )
    state = _with_content(aws, state, spec)
    if needs_answer(state, spec):
        reason = obstacle(state, spec)
        state = (
            replace(state, unanswered=reason) if reason else replace(state, abandoned=find_abandoned(aws, spec.name))
        )
    by_change_set = spec.create_change_set or state.new or (spec.import_existing and state.adds_resources)
    return _with_change_set(aws, state, spec) if by_change_set else state


def _with_change_set(aws: Aws, state: StackState, spec: StackSpec) -> StackState:
    # Deleting a failed stack takes its change sets with it.
    if not state.stack or state.stack.status == "ROLLBACK_COMPLETE" or spec.change_set_name == UNKNOWN:
        return state
    return replace(state, change_set=find_change_set(aws, spec.name, change_set_name(state, spec), spec.wait.timeout))


def _is_executed(state: StackState, name: str) -> bool:
    if state.change_set:
        return state.change_set.execution_status == "EXECUTE_COMPLETE"
    last_used = state.stack.last_change_set if state.stack and state.stack.status in SUCCEEDED else ""
    return name == last_used or f":changeSet/{name}/" in last_used


def _with_content(aws: Aws, state: StackState, spec: StackSpec) -> StackState:
    live, held = state.live, state.deployed.resolved
    if not live and not spec.template_given:
        raise TaskError(f"Stack {spec.name} has to be created, which needs template, template_body or template_url.")
    if live and live.role_arn and spec.role_arn == "":
        raise TaskError(f"CloudFormation cannot remove the service role of stack {spec.name}. Give another role_arn.")

    template, artifacts, by_url = _packaged(aws, spec.template or (held.template if held else None), spec)
    try:
        template = fetch_template(aws, spec.template_url)[0] if spec.template_url else template
    except NoSuchObjectError:
        template, state = None, replace(state, source=Source(missing=True))
    declarations = template.declarations if template else _read_declarations(aws, live, spec)
    parameters = resolve_parameters(spec.parameters, declarations, live, spec.template_given, spec.keep_secrets)
    wanted = _reader(aws, live, spec, by_url).read(template, parameters, state.deployed)
    state = replace(
        state, wanted=wanted, comparison=compare_stack(state.deployed, wanted, live, spec) if live else Comparison()
    )
    if state.outdated or state.comparison.doubts:
        state = replace(state, source=_source(aws, state, spec, artifacts))
        _note_transforms(aws, wanted)
        _note_children(aws, wanted)
    return state


def _note_transforms(aws: Aws, wanted: Wanted) -> None:
    place = f"arn:{aws.connection.client('cloudformation').meta.partition}:cloudformation:{aws.connection.region}"
    for _path, resolved in flattened(wanted):
        for name in resolved.template.transforms if resolved else ():
            if name.startswith("AWS::"):
                aws.need(
                    "cloudformation:CreateChangeSet", {"Arn": f"{place}:aws:transform/{name.removeprefix('AWS::')}"}
                )


def _note_children(aws: Aws, wanted: Wanted) -> None:
    """Nested stacks and their change sets are authorised under their own names, which start with the parent's."""
    parent = wanted.resolved.values["AWS::StackName"] if wanted.resolved else ""
    for child, operation in product(wanted.children, READS):
        aws.need(f"cloudformation:{operation}", {"StackName": f"{parent}-{child}-*"})


def _with_content_of(aws: Aws, state: StackState, spec: StackSpec, change_set: ChangeSet) -> StackState:
    """Take the content from the change set, for the diff, the access and check mode's prediction."""
    template = read_template(aws, StackName=spec.name, ChangeSetName=change_set.arn)
    declarations = template.declarations if template else {}
    held = state.live.parameters if state.live else {}
    parameters = tuple(
        Parameter(name, declarations.get(name, Declaration()), held.get(name), sent=value)
        for name, value in parameter_values(change_set.head).items()
    )
    children = {path: read_template(aws, ChangeSetName=child.arn) for path, child in change_set.flattened()}
    wanted = _reader(aws, state.live, spec, children).read(template, parameters, state.deployed)
    _note_children(aws, wanted)
    reading = compare(state.deployed, wanted) if state.live else Comparison()
    comparison = replace(reading, own_differences=(*reading.own_differences, "the change set"))
    return replace(state, wanted=wanted, comparison=comparison, answer=change_set)


def _reader(aws: Aws, live: Stack | None, spec: StackSpec, at_hand: Mapping[str, Template | None]) -> WantedReader:
    if live:
        return WantedReader(aws, live.inputs_taken, pseudo_parameters(live.stack_id), at_hand)
    place = f"arn:{aws.identity.partition}:cloudformation:{aws.connection.region}:{aws.identity.account}"
    return WantedReader(aws, None, pseudo_parameters(f"{place}:stack/{spec.name}"), at_hand)


def _packaged(
    aws: Aws, template: Template | None, spec: StackSpec
) -> tuple[Template | None, Sequence[Artifact], Mapping[str, Template | None]]:
    if not template or not spec.files:
        return template, (), {}
    from .template.packaging import package

    bucket = spec.template_bucket
    base = bucket_url(bucket, bucket_region(aws, bucket)) if bucket else ""
    packed = package(template, spec.files, bucket, lambda key: f"{base}/{key}")
    return packed.template, packed.artifacts, {f"{base}/{item.key}": item.template for item in packed.artifacts}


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


def _source(aws: Aws, state: StackState, spec: StackSpec, artifacts: Sequence[Artifact]) -> Source:
    if spec.template_url:
        return replace(state.source, params={"TemplateURL": spec.template_url})
    _require_code_nearby(aws, state.wanted, spec.template_bucket or "", artifacts)
    uploads = _missing_artifacts(aws, spec.template_bucket or "", artifacts)
    before, after = state.deployed.resolved, state.wanted.resolved
    unchanged = bool(before and after and likeness(before.template.tree, after.template.tree) is Likeness.SAME)
    size = len(after.template.text.encode()) if after else 0
    reusable = unchanged and not uploads and not _must_resend(state, spec)
    if not after or (reusable and (size > LARGEST_BODY or not spec.template)):
        return Source({"UsePreviousTemplate": True})
    if not spec.template and "?" in after.template.text:
        raise TaskError(
            f"This update of stack {spec.name} has to send the template again, and the deployed one reads back with ?, "
            "which may stand for other text. Give template, template_body or template_url."
        )
    if size <= LARGEST_BODY:
        return Source({"TemplateBody": after.template.text}, uploads)
    if not spec.template_bucket:
        raise TaskError(
            f"The template has {size} bytes, and CloudFormation takes at most {LARGEST_BODY} directly. "
            "Set template_bucket to an S3 bucket that it can be uploaded to."
        )
    own = Upload.of_template(spec.template_bucket, after.template)
    stored = not uploads and is_stored(aws, own.bucket, own.key, after.template.text.encode())
    url = f"{bucket_url(own.bucket, bucket_region(aws, own.bucket))}/{own.key}"
    return Source({"TemplateURL": url}, () if stored else (*uploads, own))


def _must_resend(state: StackState, spec: StackSpec) -> bool:
    """UsePreviousTemplate runs no transform again, and takes no new value behind a reference for an update."""
    if spec.force or any(newer is not False for newer in state.wanted.inputs.values()):
        return True
    template = state.wanted.resolved.template if state.wanted.resolved else None
    new_values = any(parameter.sent is not None and not parameter.as_deployed for parameter in state.wanted.parameters)
    loops = new_values and template is not None and "AWS::LanguageExtensions" in str(template.tree.get("Transform"))
    return loops or bool(spec.template and template and template.changeable_transforms())


def _require_code_nearby(aws: Aws, wanted: Wanted, bucket: str, artifacts: Sequence[Artifact]) -> None:
    code = [
        [body.get("Properties", {}), resolved.shared.get("Globals")]
        for _path, resolved in flattened(wanted)
        if resolved and artifacts
        for body in resolved.resources.values()
        if _WITH_CODE.fullmatch(str(body.get("Type"))) and "Condition" not in body
    ]
    text, here = str(code), aws.connection.region
    used = [item.name for item in artifacts if item.key in text]
    if used and (there := bucket_region(aws, bucket)) != here:
        raise TaskError(
            f"template_bucket {bucket} is in {there}, and Lambda takes code, such as {used[0]}, only from its own "
            f"region. Give a bucket in {here}."
        )


def _missing_artifacts(aws: Aws, bucket: str, artifacts: Sequence[Artifact]) -> tuple[Upload, ...]:
    """A template goes with what it names, so that a question can point it at a copy."""
    missing: list[Artifact] = []
    for item in artifacts:
        text = item.template.text if item.template else ""
        if any(other.key in text for other in missing) or not is_stored(aws, bucket, item.key, text.encode() or None):
            missing.append(item)
    if not missing:
        return ()
    from .template.packaging import require_contents

    require_contents(missing)
    return tuple(
        Upload(bucket, item.key, item.name, item.template.text.encode() if item.template else Path(str(item.path)))
        for item in missing
    )
