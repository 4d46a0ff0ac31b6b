"""Describing stacks for cloudformation_stack_info, with their secrets withheld."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from .._aws.client import Aws
from .._aws.replies import Reply, only_item
from .._aws.shapes import snake_case
from .._engine.model.mode import Mode
from .._engine.model.resource import Result
from .._values.inputs import Options
from .._values.secrets import WITHHELD, mask
from .drift_detection import Detector
from .read.deployed import Deployed, read_deployed, withheld, withholding_warnings
from .read.stack import NO_SUCH_STACK, read_policy, read_resources, read_template_text, stack_from
from .secrets.flow import SecretFlow
from .secrets.redaction import redacted, redacted_reason
from .secrets.written import source_without_secrets, with_spellings, written_secrets
from .spec import require_stack_name
from .template.model import Template
from .template.syntax import TemplateError


def describe_stacks(options: Options, aws: Aws, mode: Mode) -> Result:
    """Return the facts of the named stack, or of all stacks in the region."""
    require_stack_name(options["stack_name"])
    if options["stack_name"] is None:
        descriptions = aws.items("cloudformation:DescribeStacks", "Stacks")
        aws.need("cloudformation:ListStacks", {})
    else:
        name = options["stack_name"]
        reply = aws.about(f"stack {name}").find("cloudformation:DescribeStacks", NO_SUCH_STACK, StackName=name)
        descriptions = [] if reply is None else [only_item(reply, "Stacks")]
    stacks = {
        description["StackName"]: _describe(aws.about(f"stack {description['StackName']}"), description, options)
        for description in descriptions
    }
    warnings = []
    for facts in stacks.values():
        warnings += facts.pop("warnings")
    return {"cloudformation": stacks, "warnings": warnings}


def _describe(aws: Aws, description: Reply, options: Options) -> Result:
    """Return the facts of one stack that the options ask for, and its warnings."""
    stack = stack_from(description)
    stack_id, has_template = stack.stack_id, stack.status != "REVIEW_IN_PROGRESS"
    reveal = options["reveal_outputs"]

    def wanted(option: str) -> bool:
        return bool(options[option] or options["all_facts"])

    # A stack without NoEcho parameters can have secrets in a nested stack, or behind a dynamic reference.
    details = any(map(wanted, ("stack_resources", "stack_events", "stack_template", "stack_change_sets")))
    needs_template = stack.secret_names or details or options["stack_drift"] or (stack.outputs and not reveal)
    deployed = read_deployed(aws, stack) if needs_template and has_template else Deployed(stack)
    flow = deployed.secret_flow
    outputs = withheld(stack.outputs, () if reveal else deployed.secret_outputs())
    secrets = with_spellings(written_secrets(deployed))

    def redact(reply: Reply) -> Reply:
        """Redact an event, a resource or a change to one."""
        result = redacted(reply, flow)
        if reveal and "PhysicalResourceId" in reply:
            result["PhysicalResourceId"] = reply["PhysicalResourceId"]
        return result

    parameters = [item.copy() for item in description.get("Parameters", ())]
    for item in parameters:
        if "ResolvedValue" in item and item["ParameterKey"] in stack.secret_names:
            item["ResolvedValue"] = WITHHELD
    listed_outputs = [
        output | {"OutputValue": outputs[output["OutputKey"]]} for output in description.get("Outputs", ())
    ]
    for output in listed_outputs:
        if "ExportName" in output and not reveal and flow.reaches_export_name(output["OutputKey"]):
            output["ExportName"] = WITHHELD
    description = _with_redacted_reason(description, "StackStatusReason", flow)
    facts: Result = {
        "stack_description": _with_masked_reasons(
            {**description, "Outputs": listed_outputs, "Parameters": parameters}, secrets
        ),
        "stack_outputs": outputs,
        "stack_parameters": dict(stack.parameters),
        "stack_tags": dict(stack.tags),
        "warnings": [] if reveal else withholding_warnings(aws.subject, deployed),
    }
    if wanted("stack_resources"):
        summaries = read_resources(aws, stack_id) if deployed.resources is None else deployed.resources
        resources = [redact(summary) for summary in summaries]
        facts["stack_resource_list"] = [_with_masked_reasons(item, secrets) for item in resources]
        facts["stack_resources"] = {item["LogicalResourceId"]: item.get("PhysicalResourceId") for item in resources}
    if wanted("stack_events"):
        events = aws.items("cloudformation:DescribeStackEvents", "StackEvents", StackName=stack_id)
        facts["stack_events"] = [_with_masked_reasons(redact(event), secrets) for event in events]
    if wanted("stack_template"):
        text = read_template_text(aws, StackName=stack_id) if has_template else ""
        facts["stack_template"] = _shown_template(text, deployed) if text else ""
    if wanted("stack_policy"):
        facts["stack_policy"] = read_policy(aws, stack_id)
    if wanted("stack_change_sets"):
        summaries = aws.items("cloudformation:ListChangeSets", "Summaries", StackName=stack_id)
        change_sets = [_change_set(aws, stack_id, summary["ChangeSetId"], redact) for summary in summaries]
        facts["stack_change_sets"] = [
            snake_case(_with_redacted_reason(item, "StatusReason", flow)) for item in change_sets
        ]
    if options["stack_drift"]:
        detector = Detector(aws, options["wait_timeout"])
        detection = detector.finish(detector.start(stack_id))
        reason = redacted_reason(detection.summary.get("DetectionStatusReason", ""), flow)
        facts["stack_drift"] = {
            "status": detection.status,
            "detection_status": detection.summary["DetectionStatus"],
            "detection_status_reason": mask(reason, secrets),
            "resources": [_drift(redact(drift)) for drift in detection.resources],
        }
        facts["warnings"] += [f"In {aws.subject}, drift was not checked, since {gap}." for gap in detection.gaps()]
    return facts


def _with_masked_reasons(reply: Reply, secrets: list[str]) -> Any:
    """Return a reply in snake case, with the secrets masked in its free text."""
    prose = ("Reason", "ResourceProperties")
    return snake_case({key: mask(value, secrets) if key.endswith(prose) else value for key, value in reply.items()})


def _with_redacted_reason(reply: Reply, key: str, flow: SecretFlow) -> Reply:
    return reply | {key: redacted_reason(reply[key], flow)} if reply.get(key) else reply


def _shown_template(text: str, deployed: Deployed) -> Any:
    """Return a template's text without its secrets.

    All that is passed to a nested stack which could not be read may be a secret.
    """
    passed: dict[str, Collection[str]] = {}
    nested_stacks = deployed.resolved.nested() if deployed.resolved else {}
    for name, nested in nested_stacks.items():
        child = deployed.children.get(name, Deployed())
        passed[name] = child.resolved.template.secret_names if child.resolved else nested.parameters
    try:
        return source_without_secrets(Template.stored(text), passed)
    except TemplateError:
        # Its defaults cannot be found, so it is shown only if none of them can be a secret.
        return WITHHELD if "NoEcho" in text else text


def _change_set(aws: Aws, stack_id: str, arn: str, redact: Callable[[Reply], Reply]) -> Reply:
    """Read all pages of a change set into one reply, with its changes redacted."""
    pages = list(aws.pages("cloudformation:DescribeChangeSet", StackName=stack_id, ChangeSetName=arn))
    head = {key: value for key, value in pages[0].items() if key != "NextToken"}
    changes = (change for page in pages for change in page.get("Changes", ()))
    return {**head, "Changes": [{**change, "ResourceChange": redact(change["ResourceChange"])} for change in changes]}


def _drift(drift: Reply) -> Result:
    """Return one resource's drift.

    Property values are left out, because they can hold what a NoEcho parameter put there.
    """
    return {
        "logical_resource_id": drift["LogicalResourceId"],
        "physical_resource_id": drift.get("PhysicalResourceId", ""),
        "resource_type": drift["ResourceType"],
        "status": drift["StackResourceDriftStatus"],
        "properties": [difference["PropertyPath"] for difference in drift.get("PropertyDifferences", ())],
    }
