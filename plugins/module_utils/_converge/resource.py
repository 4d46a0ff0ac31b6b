"""What the executor needs from a resource."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .._aws.api import Aws
from .._aws.connection import Reply
from .._errors import TaskError
from .._inputs import Options
from .plan import Call, Lagging, Plan

State = TypeVar("State")
Result = dict[str, Any]


@dataclass(frozen=True)
class Wait:
    enabled: bool
    timeout: int
    settle_time: int


def parse_wait(options: Options) -> Wait:
    wait = Wait(options["wait"], options["wait_timeout"], options.get("settle_time", 0))
    if min(wait.timeout, wait.settle_time) < 0:
        raise TaskError("wait_timeout and settle_time cannot be negative.")
    return wait


class Resource(ABC, Generic[State]):
    """One thing in AWS and what the task wants of it. The constructor parses the options."""

    title: str
    wait: Wait
    # Errors of `read` that mean that AWS's replicas disagree for now.
    lagging_reads: tuple[Lagging, ...] = ()

    @abstractmethod
    def read(self, aws: Aws) -> State:
        """Fetch all that `plan` needs."""

    @abstractmethod
    def plan(self, current: State) -> Plan:
        """Decide the writes, or raise TaskError for what cannot converge. Makes no call."""

    @abstractmethod
    def predict(self, aws: Aws, current: State) -> State:
        """Return the state that the plan leads to, as far as it can be known."""

    @abstractmethod
    def view(self, state: State) -> Result:
        """Return one side of the diff, in a form in which only real differences show."""

    @abstractmethod
    def report(self, state: State) -> Result:
        """Return the resource's own keys of the result."""

    def follow(self, aws: Aws, call: Call, reply: Reply, last: bool) -> bool:
        """Wait for a call that works in the background. Return False if it turned out to change nothing."""
        return True

    def read_back(self, aws: Aws, before: State) -> State | None:
        """Return the state after the writes, or None while reads do not show them yet."""
        state = self.read(aws)
        plan = self.plan(state)
        return None if plan.calls or plan.blocker else state

    def warnings(self, state: State, changed: bool) -> Iterable[str]:
        return ()

    def on_failure(self) -> Result:
        """Return keys that help to understand a failure."""
        return {}

    def secrets(self) -> Iterable[str]:
        return ()
