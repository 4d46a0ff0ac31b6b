"""Riding out IAM's delay."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from .._aws.api import Aws
from .._aws.connection import Reply
from .._clock import Backoff
from .._errors import AwsError, Match
from .plan import Call, Explained, Lagging

Value = TypeVar("Value")


def send(aws: Aws, call: Call) -> Reply:
    """Make one write. Every write in the collection goes through here."""
    aws.permissions.update(call.implies)
    try:
        return while_lagging(aws, lambda: aws.call(call.action, **call.params), call.errors, "IAM")
    except AwsError as error:
        if isinstance(known := error.first_of(call.errors), Explained):
            raise error.advised(known.advice) from None
        raise


def while_lagging(aws: Aws, attempt: Callable[[], Value], errors: Sequence[Match], awaited: str = "AWS") -> Value:
    """Repeat `attempt` while the first of `errors` to match says that AWS is lagging."""
    backoff = Backoff(aws.clock, aws.propagation_timeout)
    announced = False
    while True:
        try:
            return attempt()
        except AwsError as error:
            if not isinstance(known := error.first_of(errors), Lagging):
                raise
            if not announced:
                aws.say(f"{aws.subject}: waiting up to {aws.propagation_timeout} s for {awaited}: {error.reason}")
                announced = True
            if not backoff.pause():
                raise error.advised(f"{timeout_advice(aws)} {known.advice}".strip()) from None


def timeout_advice(aws: Aws) -> str:
    return (
        f"This lasted {aws.propagation_timeout} s: either AWS is unusually slow to propagate a change (raise "
        "propagation_timeout), or it is a real mistake, such as a misspelt name or a wrong trust policy."
    )
