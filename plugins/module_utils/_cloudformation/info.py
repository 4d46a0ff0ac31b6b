"""Describing stacks."""

from __future__ import annotations

from typing import Any

from .._aws.api import Aws
from .._aws.connection import Reply
from .._aws.shapes import given, snake_case
from .._clock import Backoff
from .._converge.resource import Mode, Result
from .._errors import TaskError
from .._inputs import Options
from .._masking import WITHHELD, mask
from .deployed import Deployed, read_deployed, withheld, withholding_warnings
from .spec import require_stack_name
from .stack import (
    LONGEST_POLL,
    NO_SUCH_STACK,
    read_policy,
    read_resources,
    read_template_text,
    stack_from,
)
from .template.model import Template
from .template.secrets import shown_source, spellings, written_secrets
from .template.syntax import TemplateError


def describe_stacks(options: Options, aws: Aws, mode: Mode) -> Result:
    require_stack_name(options["stack_name"])
    if options["stack_name"] is None:
        descriptions = aws.items("cloudformation:DescribeStacks", "Stacks")
        aws.need("cloudformation:ListStacks", {})
    else:
        name = options["stack_name"]
        reply = aws.speaking_of(f"stack {name}").find("cloudformation:DescribeStacks", NO_SUCH_STACK, StackName=name)
        descriptions = reply["Stacks"] if reply else []
    stacks = {
        description["StackName"]: _describe(aws.speaking_of(f"stack {description['StackName']}"), description, options)
        for description in descriptions
    }
    return {"cloudformation": stacks, "warnings": [line for facts in stacks.values() for line in facts.pop("warnings")]}


def _describe(aws: Aws, description: Reply, options: Options) -> Result:
    stack = stack_from(description)
    stack_id, reviewed = stack.stack_id, stack.status != "REVIEW_IN_PROGRESS"

    def wanted(option: str) -> bool:
        return bool(options[option] or options["all_facts"])

    # A stack without NoEcho parameters can pass on an output of a nested stack that has some.
    may_tell = stack.secret_names or (stack.outputs and not options["reveal_outputs"])
    deployed = read_deployed(aws, stack) if may_tell and reviewed else Deployed(stack)
    outputs = withheld(stack.outputs, () if options["reveal_outputs"] else deployed.secret_outputs())
    secrets = [spelling for text in written_secrets(deployed) for spelling in spellings(text)]
    parameters = [
        {**item, "ResolvedValue": WITHHELD}
        if "ResolvedValue" in item and item["ParameterKey"] in stack.secret_names
        else item
        for item in description.get("Parameters", ())
    ]
    listed = [{**output, "OutputValue": outputs[output["OutputKey"]]} for output in description.get("Outputs", ())]
    facts = {
        "stack_description": _with_masked_reasons(
            {**description, "Outputs": listed, "Parameters": parameters}, secrets
        ),
        "stack_outputs": outputs,
        "stack_parameters": dict(stack.parameters),
        "stack_tags": dict(stack.tags),
        "warnings": [] if options["reveal_outputs"] else withholding_warnings(aws.subject, deployed),
    }
    if wanted("stack_resources"):
        resources = read_resources(aws, stack_id)
        facts["stack_resource_list"] = [_with_masked_reasons(item, secrets) for item in resources]
        facts["stack_resources"] = {item["LogicalResourceId"]: item.get("PhysicalResourceId") for item in resources}
    if wanted("stack_events"):
        events = aws.items("cloudformation:DescribeStackEvents", "StackEvents", StackName=stack_id)
        facts["stack_events"] = [_with_masked_reasons(event, secrets) for event in events]
    if wanted("stack_template"):
        facts["stack_template"] = _shown_template(read_template_text(aws, StackName=stack_id)) if reviewed else ""
    if wanted("stack_policy"):
        facts["stack_policy"] = read_policy(aws, stack_id)
    if wanted("stack_change_sets"):
        summaries = aws.items("cloudformation:ListChangeSets", "Summaries", StackName=stack_id)
        facts["stack_change_sets"] = [_change_set(aws, stack_id, summary["ChangeSetId"]) for summary in summaries]
    if options["stack_drift"]:
        facts["stack_drift"] = _detect_drift(aws, stack_id, options["wait_timeout"])
    return facts


def _with_masked_reasons(reply: Reply, secrets: list[str]) -> Any:
    prose = ("Reason", "ResourceProperties")
    return snake_case({key: mask(value, secrets) if key.endswith(prose) else value for key, value in reply.items()})


def _shown_template(text: str) -> Any:
    try:
        return shown_source(Template.stored(text))
    except TemplateError:
        # Its defaults cannot be found, so it is shown only if none of them can be a secret.
        return WITHHELD if "NoEcho" in text else text


def _change_set(aws: Aws, stack_id: str, arn: str) -> Any:
    pages = list(aws.pages("cloudformation:DescribeChangeSet", StackName=stack_id, ChangeSetName=arn))
    head = {key: value for key, value in pages[0].items() if key != "NextToken"}
    return snake_case({**head, "Changes": [change for page in pages for change in page.get("Changes", ())]})


def _detect_drift(aws: Aws, stack_id: str, timeout: int) -> Result:
    detection = aws.call("cloudformation:DetectStackDrift", StackName=stack_id)
    aws.need("cloudformation:DetectStackResourceDrift", {"StackName": stack_id})
    aws.need("cloudformation:BatchDescribeTypeConfigurations", {})
    backoff = Backoff(aws.clock, timeout, LONGEST_POLL)
    action = "cloudformation:DescribeStackDriftDetectionStatus"
    while (status := aws.call(action, **detection))["DetectionStatus"] == "DETECTION_IN_PROGRESS":
        if not backoff.pause():
            raise TaskError(f"Drift detection on {aws.subject} has not ended after {timeout} s. Raise wait_timeout.")

    # botocore has no paginator for this one.
    drifts: list[Reply] = []
    page: Reply = {}
    while not page or page.get("NextToken"):
        params = given(StackName=stack_id, NextToken=page.get("NextToken"))
        page = aws.call("cloudformation:DescribeStackResourceDrifts", **params)
        drifts += page["StackResourceDrifts"]
    return {
        "status": status.get("StackDriftStatus", "UNKNOWN"),
        "detection_status": status["DetectionStatus"],
        "detection_status_reason": status.get("DetectionStatusReason", ""),
        "resources": [_drift(drift) for drift in drifts],
    }


def _drift(drift: Reply) -> Result:
    """Property values are left out, because they can hold what a NoEcho parameter put there."""
    return {
        "logical_resource_id": drift["LogicalResourceId"],
        "physical_resource_id": drift.get("PhysicalResourceId", ""),
        "resource_type": drift["ResourceType"],
        "status": drift["StackResourceDriftStatus"],
        "properties": [difference["PropertyPath"] for difference in drift.get("PropertyDifferences", ())],
    }
