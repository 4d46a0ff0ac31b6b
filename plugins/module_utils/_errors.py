"""Errors that end a task with a message instead of a traceback."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_DENIALS = ("AccessDenied", "AccessDeniedException", "UnauthorizedOperation")


class TaskError(Exception):
    """`code` is AWS's error code, where AWS is the cause."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code

    def result(self) -> dict[str, Any]:
        return {"failed": True, "msg": str(self), **({"error": {"code": self.code}} if self.code else {})}


class AwsError(TaskError):
    """One call failed. `may_have_applied` is set when an attempt got no answer, or a 5xx."""

    def __init__(self, action: str, subject: str, code: str, reason: str, may_have_applied: bool = False) -> None:
        self.action = action
        self.reason = reason.rstrip(". ")
        self.denied = is_denial(code)
        self.may_have_applied = may_have_applied
        self._summary = f"{action} failed for {subject}: {self.reason} ({code})."
        # What was denied may be an action that the call implies, such as iam:PassRole.
        denied = re.search(r"to perform: ([\w-]+:\w+)", reason)
        advice = (
            f" Allow {denied[1] if denied else action}; required_permissions lists what this run needs."
            if self.denied
            else ""
        )
        super().__init__(self._summary + advice, code)

    def first_of(self, known: Iterable[Match]) -> Match | None:
        return next((match for match in known if match.matches(self)), None)

    def advised(self, advice: str) -> TaskError:
        return TaskError(f"{self._summary} {advice}", self.code)


@dataclass(frozen=True)
class Match:
    """An AWS error, known by its code and a pattern in its message. `advice` is added if it ends the task."""

    code: str
    pattern: str = ""
    advice: str = ""

    def matches(self, error: AwsError) -> bool:
        return error.code == self.code and bool(re.search(self.pattern, error.reason, re.IGNORECASE))


def is_denial(code: str) -> bool:
    return code in _DENIALS
