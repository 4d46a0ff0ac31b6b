"""Retrying a call that was throttled, got a 5xx or lost its reply.

botocore knows which errors those are. Its own budget, though, is a count of attempts drawn from a quota that all
calls of a client share, and under steady throttling that runs dry. So this hook replaces the count with a deadline.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._values.clock import Backoff, Clock, require_running
from .._values.errors import is_denial
from . import sdk

# Seconds for which a call is retried.
PATIENCE = 90

_FIRST_CONTACT_ATTEMPTS = 3
_READ_VERBS = ("Get", "List", "Describe", "Head", "Detect", "AssumeRole")
# Corrections to botocore's list of throttling errors. IAM's ConcurrentModification is over soon, whereas KMS and
# CloudFormation use LimitExceededException for a quota.
_BUSY_OVERRIDES = {"ConcurrentModification": True, "LimitExceededException": False}


class _Outage(NamedTuple):
    """The times of a series of failures that no success has followed."""

    first_failure: float
    latest_failure: float


class TransientRetries:
    """Decides on the retries of all clients of one connection."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._quiet_until = 0.0
        self._has_answered = False
        # How often AWS has asked this connection to slow down.
        self.times_throttled = 0
        # By service, and by action.
        self._outages: dict[str, _Outage] = {}
        # Until this time a denial is retried too, since the permissions of a new role take a while to propagate.
        self.retry_denials_until = 0.0

    def attach(self, client: Any) -> None:
        """Hook into a botocore client."""
        client.meta.events.register("before-call", self._hold_back)
        client.meta.events.register("before-send", lambda **event: require_running())
        client.meta.events.register("needs-retry", self._needs_retry)

    def outage_deadline(self, action: str) -> float:
        """Note a failure, and return the time at which to give up. All calls that meet one outage give up together."""
        now = self._clock.now()
        starts = []
        for scope in _scopes(action):
            outage = self._outages.get(scope)
            start = outage.first_failure if outage and now - outage.latest_failure < PATIENCE else now
            self._outages[scope] = _Outage(first_failure=start, latest_failure=now)
            starts.append(start)
        return min(starts) + PATIENCE

    def _hold_back(self, **event: Any) -> None:
        """Delay a new call while another thread is being throttled."""
        if (remaining := self._quiet_until - self._clock.now()) > 0:
            self._clock.sleep(remaining)

    def _needs_retry(self, response: Any, caught_exception: Exception | None, **event: Any) -> int | None:
        """Sleep and return 0 to have botocore resend the call, or return None to let the outcome stand."""
        operation = event["operation"]
        _http_response, reply = response or (None, {})
        action = f"{operation.service_model.signing_name}:{operation.name}"
        self._has_answered |= bool(response)
        busy = _is_busy(reply)
        if is_server_fault(reply) or is_lost_reply(caught_exception):
            # A write may have taken effect, and what follows from that is the executor's to decide.
            retry = is_read(action)
        elif isinstance(caught_exception, sdk.botocore.exceptions.ConnectionError):
            # An endpoint that has never answered is more likely mistyped than down.
            retry = self._has_answered or event["attempts"] < _FIRST_CONTACT_ATTEMPTS
        else:
            retry = busy or (is_denial(_code(reply)) and self._clock.now() < self.retry_denials_until)
            if not retry:
                for scope in _scopes(action):
                    self._outages.pop(scope, None)
        if not retry:
            return None

        backoff = event["request_dict"]["context"].setdefault("steady_backoff", Backoff(self._clock, PATIENCE))
        delay = backoff.next_delay(self.outage_deadline(action))
        if delay is None:
            return None
        if busy:
            self.times_throttled += 1
            self._quiet_until = self._clock.now() + delay
        self._clock.sleep(delay)
        return 0  # Seconds that botocore sleeps before it resends.


def is_read(action: str) -> bool:
    """Tell whether an action changes no resource, so that it is safe to send again."""
    return action.partition(":")[2].startswith(_READ_VERBS)


def is_lost_reply(error: BaseException | None) -> bool:
    """Tell whether the request may have reached AWS, though no reply came back."""
    return isinstance(error, sdk.botocore.exceptions.HTTPClientError)


def is_server_fault(reply: Mapping[str, Any]) -> bool:
    """Tell whether a reply is a passing failure on AWS's side, other than throttling."""
    standard = sdk.botocore.retries.standard
    transient = standard.TransientRetryableChecker().is_retryable(standard.RetryContext(1, parsed_response=reply))
    return not _is_busy(reply) and (transient or (_status(reply) >= 500 and _status(reply) != 501))


def _is_busy(reply: Mapping[str, Any]) -> bool:
    """Tell whether AWS asks the caller to slow down."""
    standard = sdk.botocore.retries.standard
    throttled = standard.ThrottledRetryableChecker().is_retryable(standard.RetryContext(1, parsed_response=reply))
    return _BUSY_OVERRIDES.get(_code(reply), throttled or _status(reply) == 429)


def _code(reply: Mapping[str, Any]) -> str:
    return str(reply.get("Error", {}).get("Code"))


def _status(reply: Mapping[str, Any]) -> int:
    return int(reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def _scopes(action: str) -> tuple[str, str]:
    """Return what an outage of this action may extend to: its service, and the action itself."""
    return action.partition(":")[0], action
