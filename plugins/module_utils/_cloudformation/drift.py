"""Running CloudFormation's drift detection on a stack and its nested stacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._aws.client import Aws
from .._aws.replies import Reply
from .._engine.model.resource_drift import DetectedDrift, PropertyDrift, ResourceDrift
from .._engine.model.shared_secrets import SECRET_KEYS
from .._values.secrets import MASK, WITHHELD, mask, withhold
from .._values.text import printable
from .._values.unknown import UNKNOWN
from .changes.sides import hidden_parts
from .kind import DRIFT_ACTIONS
from .read.deployed import Deployed, read_deployed
from .read.drift_detection import Detection, Detector
from .read.redaction import redacted_reason
from .read.stack import SUCCEEDED, Stack, describe
from .read.state import StackState
from .spec import StackSpec
from .template.secret_flow import SecretFlow

_DETECTABLE_STATUSES = (*SUCCEEDED, "UPDATE_ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_FAILED", "IMPORT_ROLLBACK_COMPLETE")


class _Target(NamedTuple):
    """One stack of the tree."""

    # Empty for the root stack, and otherwise such as Child/Grandchild.
    path: str
    # None for a nested stack that could not be read.
    stack: Stack | None
    flow: SecretFlow
    # Whether neither its resources nor its template tell which nested stacks it has.
    hides_nested_stacks: bool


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
    detector = Detector(aws, spec.wait.timeout)
    started = []
    for target in targets:
        if target.stack is None:
            found.gaps.append(_gap(target, "the stack could not be read"))
        elif target.stack.status not in _DETECTABLE_STATUSES:
            found.gaps.append(_gap(target, f"the stack is {target.stack.status}"))
        else:
            started.append((target, detector.start(target.stack.stack_id)))
        if target.hides_nested_stacks:
            found.gaps.append(_gap(target, "it may have nested stacks, and its resources could not be listed"))

    for target, detection_id in started:
        detection = detector.finish(detection_id)
        found.resources.extend(_resource_drift(reply, target, secrets) for reply in detection.drifted)
        found.gaps.extend(printable(mask(gap, secrets)) for gap in _detection_gaps(detection, target))
    return found


def _targets(deployed: Deployed, root_flow: SecretFlow, path: str) -> Iterator[_Target]:
    """Yield a stack and its nested stacks. CloudFormation does not descend into nested stacks by itself."""
    hides_nested_stacks = bool(deployed.stack and deployed.resources is None and hidden_parts(deployed.resolved))
    yield _Target(path, deployed.stack, root_flow.at(path), hides_nested_stacks)
    for name, child in deployed.children.items():
        yield from _targets(child, root_flow, f"{path}/{name}".lstrip("/"))


def _gap(target: _Target, reason: str) -> str:
    return f"drift was not checked{f' in {target.path}' if target.path else ''}, since {reason}"


def _detection_gaps(detection: Detection, target: _Target) -> Iterator[str]:
    """Yield what a detection did not check, with CloudFormation's own explanation."""
    explanation = redacted_reason(detection.summary.get("DetectionStatusReason", ""), target.flow).rstrip(". ")
    for reason in detection.gaps():
        yield _gap(target, f"{reason} ({explanation})" if explanation else reason)


def _resource_drift(reply: Reply, target: _Target, secrets: list[str]) -> ResourceDrift:
    name = reply["LogicalResourceId"]
    physical_id = WITHHELD if target.flow.names(name) else reply.get("PhysicalResourceId", "")
    return ResourceDrift(
        logical_resource_id=f"{target.path}/{name}".lstrip("/"),
        physical_resource_id=withhold(physical_id, secrets),
        resource_type=reply["ResourceType"],
        status=reply["StackResourceDriftStatus"].lower(),
        differences=[_difference(one, name, target.flow, secrets) for one in reply.get("PropertyDifferences", ())],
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
