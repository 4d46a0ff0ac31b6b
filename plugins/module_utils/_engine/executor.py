"""The one place that writes. It sends calls again where that is safe, and keeps track of those that got no answer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .._aws.replies import Reply
from .._aws.transient import PATIENCE
from .._values.clock import Backoff, Stopped, require_running
from .._values.errors import AwsError, TaskError
from .context import TaskAws
from .deadline import while_lagging
from .model.delivery import Delivery
from .model.plan import Call, Done, Explained, Outdated, Question, Sent, TryVariant, Unneeded
from .model.planning import Planning


class PlanOutdatedError(Exception):
    """The resource has to be read and planned again, because of a conflict or because a reply was lost."""

    def __init__(self, error: AwsError) -> None:
        super().__init__()
        self.error = error


class Executor:
    """Sends one resource's calls, and keeps their history. `masked` takes the secrets out of a text."""

    def __init__(self, aws: TaskAws, masked: Callable[[str], str]) -> None:
        self._aws = aws
        self._masked = masked
        # The deliveries that only made room for a later one, and that are taken back if that fails.
        self._making_room: list[Delivery] = []
        self.deliveries: list[Delivery] = []
        self.warnings: list[str] = []
        # The state that the plan was made from, or that a call's `awaits` has left.
        self.state: Any = None
        # Whether that state comes from following a call to its end, which makes reading back needless.
        self.has_awaited = False

    @property
    def has_sent(self) -> bool:
        return any(delivery.sent for delivery in self.deliveries)

    @property
    def has_changed(self) -> bool:
        """Whether a call of a plan may have changed something."""
        return any(delivery.may_have_applied for delivery in self.deliveries if delivery.judged)

    @property
    def next_delivery(self) -> Delivery | None:
        return next((delivery for delivery in self.deliveries if not delivery.sent), None)

    def load(self, planning: Planning[Any]) -> None:
        """Make a plan's calls the ones to send. Of the earlier calls, only those that may have applied stay listed."""
        earlier = [delivery for delivery in self.deliveries if delivery.may_have_applied]
        self.deliveries = earlier + [Delivery(call, planning.judged) for call in planning.calls]
        self.state, self.has_awaited = planning.state, False

    def unload(self) -> None:
        """Forget the calls of a plan that has changed nothing, and that is given up."""
        self.deliveries = []

    def take(self, delivery: Delivery, is_waited_for: bool) -> None:
        """Send one of the plan's calls. It is logged first, and is not sent if that fails.

        `is_waited_for` tells whether another resource of the task waits for the plan's last call to end.
        """
        call, journal = delivery.call, self._aws.task.journal
        if call.ready:
            call.ready(self._aws)
        require_running()
        logged = journal.log_sending(self._aws.subject, call.action, call.target, self._masked(call.reason))
        try:
            self._take(delivery, last=delivery is self.deliveries[-1] and not is_waited_for)
        finally:
            delivery.ended_at = self._aws.clock.now()
            if not delivery.may_have_applied:
                journal.log_refusal(logged)
            if delivery.call.undo and delivery.may_have_applied:
                self._making_room.append(delivery)
            elif delivery.in_effect and not delivery.call.undo:
                self._making_room.clear()

    def put_back(self) -> None:
        """After a failure, restore all that went only to make room.

        It goes back through the states that the plan passed, and so stops at the first delivery that cannot be undone.
        """
        # If the failed call took effect after all, what comes back would stand beside it.
        if any(
            delivery.outcome_unknown and not delivery.call.undo and delivery.call.repeatable
            for delivery in self.deliveries
        ):
            return
        while self._making_room:
            delivery = self._making_room.pop()
            delivery.rolled_back = self._clean_up(delivery.call.undo, self.deliveries)
            if not delivery.rolled_back:
                self._making_room.clear()

    def ask(self, question: Question, state: Any) -> Any:
        """Send a question's calls, and undo them. Return the state with AWS's answer."""
        self.state = state
        deliveries = [Delivery(call) for call in question.calls]
        try:
            for delivery in deliveries:
                self._take(delivery, last=False)
        except AwsError as error:
            if error.denied:
                self._aws.drop_permission(error.action)
            self._withdraw(deliveries)
            self.state = question.unanswered(self.state, error)
        except (TaskError, PlanOutdatedError):
            self._withdraw(deliveries)
            raise
        except Stopped:
            self.deliveries += [delivery for delivery in deliveries if delivery.may_have_applied]
            raise
        else:
            self._withdraw(deliveries)
        self.has_awaited = False
        return self.state

    def _withdraw(self, deliveries: list[Delivery]) -> None:
        """Undo a question's deliveries. Only one that cannot be undone is listed in the result's plan."""
        for delivery in reversed(deliveries):
            if not delivery.may_have_applied:
                continue
            is_undone = delivery.call.undo and self._clean_up(delivery.call.undo, [])
            if not is_undone:
                self.deliveries.append(delivery)

    def _clean_up(self, calls: Iterable[Call], listed: list[Delivery]) -> bool:
        """Send the calls, add their deliveries to `listed`, and tell whether all succeeded. A failure is a warning."""
        for call in calls:
            delivery = Delivery(call)
            listed.append(delivery)
            try:
                self._take(delivery, last=False)
            except (TaskError, PlanOutdatedError) as error:
                cause = error.error if isinstance(error, PlanOutdatedError) else error
                self.warnings.append(f"Could not clean up ({call.reason}): {cause}")
                return False
        return True

    def _take(self, delivery: Delivery, last: bool) -> None:
        """Send a call, act on what its error means, and follow it to its end if it works in the background."""
        call = delivery.call
        reply: Reply = {}
        outdated = None
        token = f"steady-aws-{os.urandom(16).hex()}"
        params = {**call.params, call.token: token} if call.token else call.params
        for permission in call.permissions():
            self._aws.need(*permission)
        delivery.sent = True
        try:
            reply = while_lagging(self._aws, lambda: self._send_variants(delivery, params), call.errors, "IAM")
            delivery.applied = delivery.in_effect = True
        except AwsError as error:
            meaning = error.first_of(call.errors)
            if delivery.outcome_unknown and (isinstance(meaning, Unneeded) or not call.repeatable):
                raise PlanOutdatedError(error) from None
            if isinstance(meaning, Explained):
                raise error.advised(meaning.advice) from None
            if not isinstance(meaning, (Done, Outdated, Unneeded)):
                raise error from None
            # After a lost reply, it is our own first attempt that the resend has run into.
            delivery.applied = delivery.outcome_unknown
            delivery.in_effect = delivery.applied or isinstance(meaning, Done)
            outdated = error if isinstance(meaning, Outdated) else None
        delivery.outcome_unknown = False
        if delivery.applied and call.awaits:
            self._await(delivery, Sent(call, reply, token, last))
        if outdated:
            raise PlanOutdatedError(outdated)

    def _await(self, delivery: Delivery, sent: Sent) -> None:
        if delivery.call.awaits:
            ended = delivery.call.awaits(self._aws, self.state, sent)
            self.state, self.has_awaited, delivery.observed = ended.state, True, ended.observed
            if ended.undo and self._clean_up(ended.undo, self.deliveries):
                delivery.rolled_back, delivery.judged = True, None
            self._clean_up(ended.then, self.deliveries)
            if ended.error:
                raise ended.error

    def _send_variants(self, delivery: Delivery, params: Mapping[str, Any]) -> Reply:
        """Send the call, and then each of its variants for as long as AWS's error asks for another."""
        variants = list(delivery.call.variants)
        while True:
            try:
                return self._send(delivery, dict(params))
            except AwsError as error:
                if not variants or not isinstance(error.first_of(delivery.call.errors), TryVariant):
                    raise
                params = {**params, **variants.pop(0)}

    def _send(self, delivery: Delivery, params: dict[str, Any]) -> Reply:
        """Send one request. If it gets no answer, send it again where that is harmless."""
        aws, action = self._aws, delivery.call.action
        backoff = Backoff(aws.clock, PATIENCE)
        while True:
            # The task may be stopped while the call is on its way, so its outcome is unknown until AWS has answered.
            was_unknown, delivery.outcome_unknown = delivery.outcome_unknown, True
            try:
                with ExitStack() as files:
                    return aws.connection.call(action, _opened(params, files), aws.subject)
            except TaskError as error:
                if not (isinstance(error, AwsError) and error.unanswered):
                    delivery.outcome_unknown = was_unknown
                    raise
                if not delivery.call.repeatable or not backoff.pause(aws.connection.retries.outage_deadline(action)):
                    raise


def _opened(params: dict[str, Any], files: ExitStack) -> dict[str, Any]:
    """Return the parameters with an open file in place of each path."""
    return {
        name: files.enter_context(value.open("rb")) if isinstance(value, Path) else value
        for name, value in params.items()
    }
