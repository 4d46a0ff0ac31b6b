"""Describing stacks."""

from __future__ import annotations

import json
from typing import Any

from .._aws.api import Aws
from .._aws.connection import Reply
from .._aws.shapes import given, snake_case
from .._clock import Backoff
from .._converge.executor import Mode
from .._converge.resource import Result
from .._errors import TaskError
from .._inputs import Options
from .._masking import MASK, mask
from .outcome import masked_outputs, masking_warnings
from .state import (
    LONGEST_POLL,
    NO_SUCH_STACK,
    read_policy,
    read_resources,
    read_template,
    read_template_text,
    stack_from,
)
from .template.model import Template
from .template.syntax import TemplateError


def describe_stacks(options: Options, aws: Aws, mode: Mode) -> Result:
    if options["stack_name"] is None:
        descriptions = aws.items("cloudformation:DescribeStacks", "Stacks")
    else:
        name = options["stack_name"]
        reply = aws.about(f"stack {name}").find("cloudformation:DescribeStacks", NO_SUCH_STACK, StackName=name)
        descriptions = reply["Stacks"] if reply else []
    stacks = {
        description["StackName"]: _describe(aws.about(f"stack {description['StackName']}"), description, options)
        for description in descriptions
    }
    return {"cloudformation": stacks, "warnings": [line for facts in stacks.values() for line in facts.pop("warnings")]}


def _describe(aws: Aws, description: Reply, options: Options) -> Result:
    stack = stack_from(description)
    stack_id, reviewed = stack.stack_id, stack.status != "REVIEW_IN_PROGRESS"
    template = read_template(aws, StackName=stack_id) if stack.may_expose_secret else None
    outputs = masked_outputs(stack, template)
    listed = [{**output, "OutputValue": outputs[output["OutputKey"]]} for output in description.get("Outputs", ())]
    facts = {
        "stack_description": snake_case({**description, "Outputs": listed}),
        "stack_outputs": outputs,
        "stack_parameters": dict(stack.parameters),
        "stack_tags": dict(stack.tags),
        "warnings": list(masking_warnings(aws.subject, stack, template)),
    }

    def wanted(option: str) -> bool:
        return bool(options[option] or options["all_facts"])

    if wanted("stack_resources"):
        resources = read_resources(aws, stack_id)
        facts["stack_resource_list"] = snake_case(resources)
        facts["stack_resources"] = {item["LogicalResourceId"]: item.get("PhysicalResourceId") for item in resources}
    if wanted("stack_events"):
        events = aws.items("cloudformation:DescribeStackEvents", "StackEvents", StackName=stack_id)
        facts["stack_events"] = snake_case(events)
    if wanted("stack_template"):
        facts["stack_template"] = _shown_template(read_template_text(aws, StackName=stack_id)) if reviewed else ""
    if wanted("stack_policy"):
        facts["stack_policy"] = read_policy(aws, stack_id)
    if wanted("stack_change_sets"):
        summaries = aws.items("cloudformation:ListChangeSets", "Summaries", StackName=stack_id)
        facts["stack_change_sets"] = [_change_set(aws, summary["ChangeSetId"]) for summary in summaries]
    if options["stack_drift"]:
        facts["stack_drift"] = _detect_drift(aws, stack_id, options["wait_timeout"])
    return facts


def _shown_template(text: str) -> Any:
    """JSON comes as a mapping and YAML as text, as in amazon.aws. The defaults of NoEcho parameters are masked."""
    try:
        template = Template(text)
    except TemplateError as error:
        # Its defaults cannot be found, so it is shown only if none of them can be a secret.
        return f"{MASK} {error}" if "NoEcho" in text else text
    if not text.lstrip().startswith("{"):
        return mask(text, template.secret_defaults())
    shown = json.loads(template.text)
    for name, declared in template.declarations.items():
        if declared.no_echo and declared.default is not None:
            shown["Parameters"][name]["Default"] = MASK
    return shown


def _change_set(aws: Aws, arn: str) -> Any:
    pages = list(aws.pages("cloudformation:DescribeChangeSet", ChangeSetName=arn))
    head = {key: value for key, value in pages[0].items() if key != "NextToken"}
    return snake_case({**head, "Changes": [change for page in pages for change in page.get("Changes", ())]})


def _detect_drift(aws: Aws, stack_id: str, timeout: int) -> Result:
    detection = aws.call("cloudformation:DetectStackDrift", StackName=stack_id)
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
