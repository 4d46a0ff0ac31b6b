"""Running CloudFormation's drift detection on one stack, and telling what it did not check."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._aws.shapes import given
from ..._values.clock import Backoff
from ..._values.errors import Match, TaskError
from ..._values.text import group_titles, join_first
from .polling import LONGEST_POLL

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
