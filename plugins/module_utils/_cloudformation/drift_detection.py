"""Running CloudFormation's drift detection on a stack and its nested stacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from .._aws.client import Aws
from .._aws.replies import Reply
from .._aws.shapes import given
from .._engine.model.resource_drift import DetectedDrift, PropertyDrift, ResourceDrift
from .._kinds.stacks import DRIFT_ACTIONS
from .._policy.language.statements import SECRET_KEYS
from .._values.clock import Backoff
from .._values.errors import Match, TaskError
from .._values.secrets import MASK, WITHHELD, mask, withhold
from .._values.text import group_titles, join_first, printable
from .._values.unknown import has_unknown
from .changes.sides import hidden_parts
from .read.deployed import Deployed, read_deployed
from .read.polling import LONGEST_POLL
from .read.stack import SUCCEEDED, Stack, describe
from .read.state import StackState
from .secrets.flow import SecretFlow
from .secrets.redaction import redacted_reason
from .spec import StackSpec

_DETECTABLE_STATUSES = (*SUCCEEDED, "UPDATE_ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_FAILED", "IMPORT_ROLLBACK_COMPLETE")


class _StackInTree(NamedTuple):
    """One stack of the tree."""

    # Empty for the root stack, and otherwise such as Child/Grandchild.
    path: str
    # None for a nested stack that could not be read.
    stack: Stack | None
    flow: SecretFlow
    # Whether neither its resources nor its template tell which nested stacks it has.
    hides_nested_stacks: bool


def detect_drift(aws: Aws, state: StackState, spec: StackSpec, secrets: Sequence[str]) -> DetectedDrift:
    """Detect drift in the stack as AWS has it now. A stack that this run has only just made has none."""
    for action in DRIFT_ACTIONS:
        aws.need(action, {"StackName": spec.name})
    found = DetectedDrift([], [])
    if state.new or state.live is None or has_unknown(state.live.stack_id):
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
    return _without_ignored(found, spec.ignore_drift)


def _without_ignored(found: DetectedDrift, patterns: Sequence[str]) -> DetectedDrift:
    """Hide what the patterns match. One with a property's path hides all below that, and no deleted resource."""
    resources, ignored = [], 0
    for drift in found.resources:
        parts = (pattern.partition(":") for pattern in patterns)
        paths = [path for name, _colon, path in parts if fnmatchcase(drift["logical_resource_id"], name)]
        left = [one for one in drift["differences"] if not any(_is_within(one["path"], path) for path in paths)]
        if left or not (drift["differences"] or "" in paths):
            resources.append(ResourceDrift({**drift, "differences": left}))
        elif not drift["differences"]:
            ignored += 1
        ignored += len(drift["differences"]) - len(left)
    return DetectedDrift(resources, found.gaps, ignored)


def _is_within(path: str, pattern: str) -> bool:
    return fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern.rstrip('/')}/*")


def _targets(deployed: Deployed, root_flow: SecretFlow, path: str) -> Iterator[_StackInTree]:
    """Yield a stack and its nested stacks. CloudFormation does not descend into nested stacks by itself."""
    hides_nested_stacks = bool(deployed.stack and deployed.resources is None and hidden_parts(deployed.resolved))
    yield _StackInTree(path, deployed.stack, root_flow.at(path), hides_nested_stacks)
    for name, child in deployed.children.items():
        yield from _targets(child, root_flow, f"{path}/{name}".lstrip("/"))


def _gap(target: _StackInTree, reason: str) -> str:
    return f"drift was not checked{f' in {target.path}' if target.path else ''}, since {reason}"


def _detection_gaps(detection: Detection, target: _StackInTree) -> Iterator[str]:
    """Yield what a detection did not check, with CloudFormation's own explanation."""
    explanation = redacted_reason(detection.summary.get("DetectionStatusReason", ""), target.flow).rstrip(". ")
    for reason in detection.gaps():
        yield _gap(target, f"{reason} ({explanation})" if explanation else reason)


def _resource_drift(reply: Reply, target: _StackInTree, secrets: Sequence[str]) -> ResourceDrift:
    name = reply["LogicalResourceId"]
    physical_id = WITHHELD if target.flow.names(name) else reply.get("PhysicalResourceId", "")
    return ResourceDrift(
        logical_resource_id=f"{target.path}/{name}".lstrip("/"),
        physical_resource_id=withhold(physical_id, secrets),
        resource_type=reply["ResourceType"],
        status=reply["StackResourceDriftStatus"].lower(),
        differences=[_difference(one, name, target.flow, secrets) for one in reply.get("PropertyDifferences", ())],
    )


def _difference(reply: Reply, resource: str, flow: SecretFlow, secrets: Sequence[str]) -> PropertyDrift:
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


DRIFTED = ("MODIFIED", "DELETED")
# CloudFormation cannot check the types of the last two, whoever asks.
_NOT_DRIFTED = ("IN_SYNC", "NOT_CHECKED", "UNSUPPORTED")
_ALREADY_RUNNING = Match("ValidationError", "Drift detection is already in progress")
_MOST_NAMED = 5


class Detection(NamedTuple):
    """A drift detection that has ended."""

    # The reply of DescribeStackDriftDetectionStatus.
    summary: Reply
    resources: list[Reply]

    @property
    def drifted(self) -> list[Reply]:
        """The resources that have drifted. CloudFormation may call their stack IN_SYNC all the same."""
        return [resource for resource in self.resources if resource["StackResourceDriftStatus"] in DRIFTED]

    @property
    def status(self) -> str:
        """DRIFTED, IN_SYNC or, if something was not checked, UNKNOWN."""
        if self.drifted or self.summary.get("StackDriftStatus") == "DRIFTED":
            return "DRIFTED"
        return "UNKNOWN" if any(self.gaps()) else "IN_SYNC"

    def gaps(self) -> Iterator[str]:
        """Yield each reason why there may be more drift than was found."""
        statuses = ((one["LogicalResourceId"], one["StackResourceDriftStatus"]) for one in self.resources)
        unchecked = group_titles(pair for pair in statuses if pair[1] not in (*DRIFTED, *_NOT_DRIFTED))
        for status, names in unchecked.items():
            yield f"CloudFormation gave the status {status} to {join_first(names, _MOST_NAMED)}"

        stack_status = self.summary.get("StackDriftStatus", "UNKNOWN")
        if self.summary["DetectionStatus"] != "DETECTION_COMPLETE":
            yield "CloudFormation failed in part"
        elif stack_status != "IN_SYNC" and not unchecked and not (stack_status == "DRIFTED" and self.drifted):
            yield f"CloudFormation gave the stack the status {stack_status}, and named no resource"


class Detector:
    """Starts detections and waits for them, for `timeout` seconds in all."""

    def __init__(self, aws: Aws, timeout: int) -> None:
        self._aws = aws
        self._timeout = timeout
        self._backoff = Backoff(aws.clock, timeout, LONGEST_POLL)

    def start(self, stack_id: str) -> str:
        """Start a detection, once any that is running on the stack has ended, and return its id."""
        self._aws.need("cloudformation:DetectStackResourceDrift", {"StackName": stack_id})
        self._aws.need("cloudformation:BatchDescribeTypeConfigurations", {})
        while True:
            if reply := self._aws.find("cloudformation:DetectStackDrift", _ALREADY_RUNNING, StackName=stack_id):
                return str(reply["StackDriftDetectionId"])
            self._pause("An earlier drift detection")

    def finish(self, detection_id: str) -> Detection:
        """Wait for a detection, and return what it found."""
        action = "cloudformation:DescribeStackDriftDetectionStatus"
        while True:
            summary = self._aws.call(action, StackDriftDetectionId=detection_id)
            if summary["DetectionStatus"] != "DETECTION_IN_PROGRESS":
                return Detection(summary, list(self._resources(summary["StackId"])))
            self._pause("Drift detection")

    def _resources(self, stack_id: str) -> Iterator[Reply]:
        # botocore has no paginator for this call.
        token = None
        while True:
            params = given(StackName=stack_id, NextToken=token)
            page = self._aws.call("cloudformation:DescribeStackResourceDrifts", **params)
            yield from page["StackResourceDrifts"]
            if not (token := page.get("NextToken")):
                return

    def _pause(self, awaited: str) -> None:
        if not self._backoff.pause():
            raise TaskError(
                f"{awaited} on {self._aws.subject} has not ended after {self._timeout} s. Raise wait_timeout."
            )
