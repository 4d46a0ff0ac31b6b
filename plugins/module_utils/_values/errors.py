"""Errors that end a task with a message instead of a traceback."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .text import first_lines, group_titles

# Stands for an error code where AWS has answered, but not in a form that can be used.
UNREADABLE = "UnreadableReply"

_MOST_REASONS = 30
_DENIALS = ("AccessDenied", "AccessDeniedException", "AuthorizationError", "UnauthorizedOperation")
# SQS denies with the code for a missing queue, and only adds this clause.
_DENIAL_AS_ABSENCE = "or you do not have access to it"


class TaskError(Exception):
    """`code` is AWS's error code, where AWS is the cause. `details` are further keys for the result."""

    def __init__(self, message: str, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.details = details

    def reworded(self, reword: Callable[[str], str]) -> TaskError:
        """Return the error with each line of its message as `reword` gives it."""
        return TaskError(reword(str(self)), self.code, **self.details)

    def result(self) -> dict[str, Any]:
        error = {"error": {"code": self.code}} if self.code else {}
        return {**self.details, "failed": True, "msg": str(self), **error}


class RefusedError(TaskError):
    """A plan is not to be applied, for these reasons. This holds back the whole task.

    `exemptions` would pass it. Each is the name of a guard, with a line of YAML.
    """

    def __init__(self, *reasons: str, exemptions: Iterable[tuple[str, str]] = ()) -> None:
        self.reasons, self.exemptions = list(dict.fromkeys(reasons)), list(dict.fromkeys(exemptions))
        super().__init__("\n".join([*first_lines(self.reasons, _MOST_REASONS), *exemption_lines(self.exemptions)]))

    def reworded(self, reword: Callable[[str], str]) -> RefusedError:
        return RefusedError(
            *map(reword, self.reasons), exemptions=((name, reword(one)) for name, one in self.exemptions)
        )


def exemption_lines(exemptions: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the exemptions of each guard, ready to paste."""
    for guard, lines in group_titles((line, guard) for guard, line in exemptions).items():
        yield f"If this is meant, add to {guard}.exempt:"
        yield from (f"  - {line}" for line in lines)


class SkippedError(TaskError):
    """A resource was not started, because one that it waits for has failed. `cause` is the title of that one."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Skipped, because {cause} failed.")
        self.cause = cause

    @staticmethod
    def cause_of(error: TaskError, title: str) -> str:
        """Return the title of the resource that has this error or, if that was skipped, of the one that failed."""
        return error.cause if isinstance(error, SkippedError) else title


class AwsError(TaskError):
    """One call failed. `unanswered` is set when it got no reply or a 5xx, and so may have taken effect."""

    def __init__(self, action: str, subject: str, code: str, reason: str, unanswered: bool = False) -> None:
        self.action = action
        self.reason = reason.rstrip(". ")
        self.denied = is_denial(code) or _DENIAL_AS_ABSENCE in reason
        self.unanswered = unanswered
        self._summary = f"{action} failed for {subject}: {self.reason} ({code})."
        super().__init__(f"{self._summary} {self._denial_advice()}" if self.denied else self._summary, code)

    def _denial_advice(self) -> str:
        # What was denied may be an action that the call implies, such as iam:PassRole.
        named = re.search(r"to perform: ([\w-]+:\w+)", self.reason)
        action = named[1] if named else self.action
        if "explicit deny" in self.reason:
            return f"A policy denies {action} to this caller, which no Allow overrides."
        return f"Allow {action}; required_permissions lists what this run needs."

    def first_of(self, known: Iterable[Match]) -> Match | None:
        return next((match for match in known if match.matches(self)), None)

    def advised(self, advice: str) -> TaskError:
        return TaskError(f"{self._summary} {advice}", self.code)


class Match:
    """An AWS error, known by its code and a pattern in its message. `advice` is added if it ends the task.

    Where an error has several codes, they are separated by |.
    """

    def __init__(self, code: str, pattern: str = "", advice: str = "") -> None:
        self.code, self.pattern, self.advice = code, pattern, advice

    def matches(self, error: AwsError) -> bool:
        if error.denied and not is_denial(error.code or ""):
            # Whatever its code means otherwise, it is a denial.
            return False
        return error.code in self.code.split("|") and bool(re.search(self.pattern, error.reason, re.IGNORECASE))


def is_denial(code: str) -> bool:
    return code in _DENIALS
