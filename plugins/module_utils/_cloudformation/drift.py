"""Running CloudFormation's drift detection on a stack and its nested stacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._aws.client import Aws
from .._aws.connection import Reply
from .._engine.model.resource_drift import DetectedDrift, PropertyDrift, ResourceDrift
from .._engine.review.digests import SECRET_KEYS
from .._values.clock import Backoff
from .._values.errors import TaskError
from .._values.secrets import MASK, WITHHELD, mask, withhold
from .._values.text import printable
from .._values.unknown import UNKNOWN
from .kind import DRIFT_ACTIONS
from .read.deployed import Deployed, read_deployed
from .read.polling import LONGEST_POLL
from .read.redaction import redacted_reason
from .read.stack import SUCCEEDED, Stack, describe
from .read.state import StackState
from .spec import StackSpec
from .template.secret_flow import SecretFlow

_DETECTABLE_STATUSES = (*SUCCEEDED, "UPDATE_ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_FAILED", "IMPORT_ROLLBACK_COMPLETE")
_DRIFTED = ("MODIFIED", "DELETED")


class _Target(NamedTuple):
    """One stack of the tree."""

    # Empty for the root stack, and otherwise such as Child/Grandchild.
    path: str
    # None for a nested stack that could not be read.
    stack: Stack | None
    flow: SecretFlow


def detect_drift(aws: Aws, state: StackState, spec: StackSpec, secrets: list[str]) -> DetectedDrift:
    """Detect drift in the stack as AWS has it now. A stack that this run has only just made has none."""
    for action in DRIFT_ACTIONS:
        aws.need(action, {"StackName": spec.name})
    found = DetectedDrift([], [])
    if state.new or state.live is None or UNKNOWN in state.live.stack_id:
        return found

    deployed = state.deployed
    if state.outdated or state.live.is_only_predicted:
        deployed = read_deployed(aws, describe(aws, state.live.stack_id))
    # Only the expanded template tells which of a function's properties take a secret.
    targets = list(_targets(deployed, deployed.expanded.secret_flow, ""))

    # All are started first, since each can take minutes.
    detections = {}
    for target in targets:
        if target.stack is None:
            found.gaps.append(_gap(target, "the stack could not be read"))
        elif target.stack.status not in _DETECTABLE_STATUSES:
            found.gaps.append(_gap(target, f"the stack is {target.stack.status}"))
        else:
            detections[target.path] = _start(aws, target.stack)

    backoff = Backoff(aws.clock, spec.wait.timeout, LONGEST_POLL)
    for target in (target for target in targets if target.path in detections):
        status = _await_detection(aws, detections[target.path], backoff, spec)
        if status["DetectionStatus"] != "DETECTION_COMPLETE":
            reason = redacted_reason(status.get("DetectionStatusReason", ""), target.flow).rstrip(". ")
            found.gaps.append(printable(mask(_gap(target, f"CloudFormation failed in part ({reason})"), secrets)))
        if status.get("StackDriftStatus") != "IN_SYNC":
            found.resources.extend(_drifted_resources(aws, status["StackId"], target, secrets))
    return found


def _targets(deployed: Deployed, root_flow: SecretFlow, path: str) -> Iterator[_Target]:
    """Yield a stack and its nested stacks. CloudFormation does not descend into nested stacks by itself."""
    yield _Target(path, deployed.stack, root_flow.at(path))
    for name, child in deployed.children.items():
        yield from _targets(child, root_flow, f"{path}/{name}".lstrip("/"))


def _gap(target: _Target, reason: str) -> str:
    return f"drift was not checked{f' in {target.path}' if target.path else ''}, since {reason}"


def _start(aws: Aws, stack: Stack) -> str:
    aws.need("cloudformation:DetectStackResourceDrift", {"StackName": stack.stack_id})
    aws.need("cloudformation:DescribeStackResourceDrifts", {"StackName": stack.stack_id})
    return str(aws.call("cloudformation:DetectStackDrift", StackName=stack.stack_id)["StackDriftDetectionId"])


def _await_detection(aws: Aws, detection: str, backoff: Backoff, spec: StackSpec) -> Reply:
    while True:
        status = aws.call("cloudformation:DescribeStackDriftDetectionStatus", StackDriftDetectionId=detection)
        if status["DetectionStatus"] != "DETECTION_IN_PROGRESS":
            return status
        if not backoff.pause():
            raise TaskError(
                f"Drift detection on {spec.title} has not ended after {spec.wait.timeout} s. Raise wait_timeout."
            )


def _drifted_resources(aws: Aws, stack_id: str, target: _Target, secrets: list[str]) -> Iterator[ResourceDrift]:
    request = {"StackName": stack_id, "StackResourceDriftStatusFilters": _DRIFTED}
    # botocore has no paginator for this call.
    page = aws.call("cloudformation:DescribeStackResourceDrifts", **request)
    drifts = list(page["StackResourceDrifts"])
    while page.get("NextToken"):
        page = aws.call("cloudformation:DescribeStackResourceDrifts", **request, NextToken=page["NextToken"])
        drifts += page["StackResourceDrifts"]

    for drift in drifts:
        name = drift["LogicalResourceId"]
        physical_id = WITHHELD if target.flow.names(name) else drift.get("PhysicalResourceId", "")
        yield ResourceDrift(
            logical_resource_id=f"{target.path}/{name}".lstrip("/"),
            physical_resource_id=withhold(physical_id, secrets),
            resource_type=drift["ResourceType"],
            status=drift["StackResourceDriftStatus"].lower(),
            differences=[_difference(one, name, target.flow, secrets) for one in drift.get("PropertyDifferences", ())],
        )


def _difference(reply: Reply, resource: str, flow: SecretFlow, secrets: list[str]) -> PropertyDrift:
    """Return a property's two values. Both are withheld if either may be a secret, since one may be its successor."""
    path, values = reply["PropertyPath"], [reply["ExpectedValue"], reply["ActualValue"]]
    text = " ".join([path, *values]).lower()
    is_secret = (
        flow.reaches_property(resource, path.removeprefix("/").partition("/")[0])
        or withhold(values, secrets) != values
        or any(mark in text for mark in (MASK, *SECRET_KEYS))
    )
    expected, actual = [WITHHELD, WITHHELD] if is_secret else values
    return PropertyDrift(path=path, expected=expected, actual=actual)
