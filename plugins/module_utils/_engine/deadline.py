"""Riding out IAM's delay."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from .._values.clock import Backoff
from .._values.errors import AwsError, Match
from .context import TaskAws
from .model.plan import Lagging

Value = TypeVar("Value")


class Deadline:
    """The end of one wait, at most propagation_timeout after it began.

    All of a task's waits for the same cause end together, so a hundred roles with one typo do not wait a hundred times.
    """

    def __init__(self, aws: TaskAws) -> None:
        self._aws = aws
        self._backoff: Backoff | None = None
        self._causes: set[str] = set()

    def pause(self, cause: str, longest: float = math.inf) -> bool:
        """Sleep before the next try, or return False if the task has waited long enough for this cause."""
        aws = self._aws
        self._backoff = self._backoff or Backoff(aws.clock, aws.task.propagation_timeout)
        self._causes.add(cause)
        since = aws.task.waiting_since.setdefault(cause, aws.clock.now())
        return self._backoff.pause(since + min(longest, aws.task.propagation_timeout))

    def reset(self) -> None:
        """Note that the wait has succeeded, so that the next one for the same causes gets its full time."""
        for cause in self._causes:
            self._aws.task.waiting_since.pop(cause, None)


def while_lagging(aws: TaskAws, attempt: Callable[[], Value], errors: Sequence[Match], awaited: str = "AWS") -> Value:
    """Repeat `attempt` while the first of `errors` to match says that AWS is lagging."""
    deadline = Deadline(aws)
    while True:
        try:
            value = attempt()
        except AwsError as error:
            if not isinstance(known := error.first_of(errors), Lagging):
                raise
            if error.reason not in aws.task.waiting_since:
                aws.say(f"{aws.subject}: waiting up to {aws.task.propagation_timeout} s for {awaited}: {error.reason}")
            if not deadline.pause(error.reason):
                raise error.advised(f"{timeout_advice(aws)} {known.advice}".strip()) from None
        else:
            deadline.reset()
            return value


def timeout_advice(aws: TaskAws) -> str:
    return (
        f"This lasted {aws.task.propagation_timeout} s: either AWS is unusually slow to propagate a change (raise "
        "propagation_timeout), or it is a real mistake, such as a misspelt name or a wrong trust policy."
    )
