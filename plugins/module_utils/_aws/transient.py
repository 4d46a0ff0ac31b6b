"""How long botocore resends a call that was throttled, got a 5xx or lost its reply.

botocore's own budget is a count of attempts, drawn from a quota that all calls of a client share. Under steady
throttling it runs dry and calls fail at once, so this hook replaces the count with a deadline.
"""

from __future__ import annotations

from typing import Any

from .._clock import Backoff, Clock
from .._errors import is_denial
from . import sdk

PATIENCE = 90
MAY_HAVE_APPLIED = "SteadyMayHaveApplied"

_FIRST_CONTACT_ATTEMPTS = 3
_BUSY = (
    "ConcurrentModification",
    "RequestLimitExceeded",
    "RequestThrottled",
    "SlowDown",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
)
# A second copy of these would be a second write, or a misleading error. The executor reads again instead.
NOT_REPEATABLE = ("AssociateIamInstanceProfile", "CreatePolicyVersion", "ReplaceIamInstanceProfileAssociation")


class TransientRetries:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._quiet_until = 0.0
        self._has_answered = False
        self.denials_pass_until = 0.0

    def attach(self, client: Any) -> None:
        client.meta.events.register("before-call", self._hold_back)
        client.meta.events.register("needs-retry", self._needs_retry)

    def _hold_back(self, **event: Any) -> None:
        """While one thread is throttled, the others start no new call."""
        if (remaining := self._quiet_until - self._clock.now()) > 0:
            self._clock.sleep(remaining)

    def _needs_retry(self, response: Any, caught_exception: Exception | None, **event: Any) -> int | None:
        context = event["request_dict"]["context"]
        status, reply = (response[0].status_code, response[1]) if response else (0, {})
        self._has_answered |= bool(response)
        code = reply.get("Error", {}).get("Code", "")
        busy = status == 429 or code in _BUSY
        unanswered = not busy and (status >= 500 or is_lost_reply(caught_exception))
        reply[MAY_HAVE_APPLIED] = context[MAY_HAVE_APPLIED] = unanswered or context.get(MAY_HAVE_APPLIED, False)

        if unanswered:
            retry = status != 501 and event["operation"].name not in NOT_REPEATABLE
        elif isinstance(caught_exception, sdk.botocore.exceptions.ConnectionError):
            # An endpoint that has never answered is more likely mistyped than down.
            retry = self._has_answered or event["attempts"] < _FIRST_CONTACT_ATTEMPTS
        else:
            retry = busy or (is_denial(code) and self._clock.now() < self.denials_pass_until)

        delay = context.setdefault("steady_backoff", Backoff(self._clock, PATIENCE)).next_delay() if retry else None
        if delay is None:
            return None
        if busy:
            self._quiet_until = self._clock.now() + delay
        self._clock.sleep(delay)
        return 0  # Seconds that botocore sleeps before it resends.


def is_lost_reply(error: BaseException | None) -> bool:
    errors = sdk.botocore.exceptions
    return isinstance(error, (errors.ConnectionClosedError, errors.ReadTimeoutError, errors.ResponseStreamingError))
