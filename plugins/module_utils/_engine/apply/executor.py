"""The one place that writes. It sends calls again where that is safe, and keeps track of those that got no answer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..._aws.replies import Reply
from ..._aws.transient import PATIENCE
from ..._values.clock import Backoff, Stopped, require_running
from ..._values.errors import AwsError, TaskError
from ..context import TaskAws
from ..model.plan import Call, Done, Explained, Outdated, Probe, Sent, TryVariant, Unneeded
from ..model.step import Step
from .deadline import while_lagging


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
        # The steps that only made room for a later one, and that are taken back if that fails.
        self._making_room: list[Step] = []
        self.steps: list[Step] = []
        self.warnings: list[str] = []
        # The state as last read, or as a call's `awaits` left it.
        self.state: Any = None
        # Whether that state comes from following a call to its end, which makes reading back needless.
        self.awaited = False
        # Whether another resource of the task waits for the last call to end.
        self.is_waited_for = False

    def take(self, step: Step) -> None:
        """Send one of the plan's calls. It is logged first, and is not sent if that fails."""
        call, journal = step.call, self._aws.task.journal
        if call.ready:
            call.ready(self._aws)
        require_running()
        logged = journal.log_sending(self._aws.subject, call.action, call.target, self._masked(call.reason))
        try:
            self._take(step, last=step is self.steps[-1] and not self.is_waited_for)
        finally:
            step.ended_at = self._aws.clock.now()
            if not step.may_have_applied:
                journal.log_refusal(logged)
            if step.call.undo and step.may_have_applied:
                self._making_room.append(step)
            elif step.in_effect and not step.call.undo:
                self._making_room.clear()

    def put_back(self) -> None:
        """After a failure, restore all that went only to make room.

        It goes back through the states that the plan passed, and so stops at the first step that cannot be undone.
        """
        # If the failed call took effect after all, what comes back would stand beside it.
        if any(step.outcome_unknown and not step.call.undo and step.call.repeatable for step in self.steps):
            return
        while self._making_room:
            step = self._making_room.pop()
            step.rolled_back = self._clean_up(step.call.undo, self.steps)
            if not step.rolled_back:
                self._making_room.clear()

    def send_probe(self, probe: Probe) -> None:
        """Send a probe's calls, which put AWS's answer into the state, and undo them."""
        steps = [Step(call) for call in probe.calls]
        try:
            for step in steps:
                self._take(step, last=False)
        except AwsError as error:
            if error.denied:
                self._aws.drop_permission(error.action)
            self._withdraw(steps)
            self.state = probe.unanswered(self.state, error)
        except (TaskError, PlanOutdatedError):
            self._withdraw(steps)
            raise
        except Stopped:
            self.steps += [step for step in steps if step.may_have_applied]
            raise
        else:
            self._withdraw(steps)
        self.awaited = False

    def _withdraw(self, steps: list[Step]) -> None:
        """Undo a probe's steps. Only one that cannot be undone is listed in the result's plan."""
        for step in reversed(steps):
            if not step.may_have_applied:
                continue
            is_undone = step.call.undo and self._clean_up(step.call.undo, [])
            if not is_undone:
                self.steps.append(step)

    def _clean_up(self, calls: Iterable[Call], listed: list[Step]) -> bool:
        """Send the calls, add their steps to `listed`, and tell whether all succeeded. A failure is a warning."""
        for call in calls:
            step = Step(call)
            listed.append(step)
            try:
                self._take(step, last=False)
            except (TaskError, PlanOutdatedError) as error:
                cause = error.error if isinstance(error, PlanOutdatedError) else error
                self.warnings.append(f"Could not clean up ({call.reason}): {cause}")
                return False
        return True

    def _take(self, step: Step, last: bool) -> None:
        """Send a call, act on what its error means, and follow it to its end if it works in the background."""
        call = step.call
        reply: Reply = {}
        outdated = None
        token = f"steady-aws-{os.urandom(16).hex()}"
        params = {**call.params, call.token: token} if call.token else call.params
        for permission in call.permissions():
            self._aws.need(*permission)
        step.sent = True
        try:
            reply = while_lagging(self._aws, lambda: self._send_variants(step, params), call.errors, "IAM")
            step.applied = step.in_effect = True
        except AwsError as error:
            meaning = error.first_of(call.errors)
            if step.outcome_unknown and (isinstance(meaning, Unneeded) or not call.repeatable):
                raise PlanOutdatedError(error) from None
            if isinstance(meaning, Explained):
                raise error.advised(meaning.advice) from None
            if not isinstance(meaning, (Done, Outdated, Unneeded)):
                raise error from None
            # After a lost reply, it is our own first attempt that the resend has run into.
            step.applied = step.outcome_unknown
            step.in_effect = step.applied or isinstance(meaning, Done)
            outdated = error if isinstance(meaning, Outdated) else None
        step.outcome_unknown = False
        if step.applied and call.awaits:
            self._await(step, Sent(call, reply, token, last))
        if outdated:
            raise PlanOutdatedError(outdated)

    def _await(self, step: Step, sent: Sent) -> None:
        if step.call.awaits:
            ended = step.call.awaits(self._aws, self.state, sent)
            self.state, self.awaited, step.observed = ended.state, True, ended.observed
            if ended.undo and self._clean_up(ended.undo, self.steps):
                step.rolled_back, step.planned = True, None
            self._clean_up(ended.then, self.steps)
            if ended.error:
                raise ended.error

    def _send_variants(self, step: Step, params: Mapping[str, Any]) -> Reply:
        """Send the call, and then each of its variants for as long as AWS's error asks for another."""
        variants = list(step.call.variants)
        while True:
            try:
                return self._send(step, dict(params))
            except AwsError as error:
                if not variants or not isinstance(error.first_of(step.call.errors), TryVariant):
                    raise
                params = {**params, **variants.pop(0)}

    def _send(self, step: Step, params: dict[str, Any]) -> Reply:
        """Send one request. If it gets no answer, send it again where that is harmless."""
        aws, action = self._aws, step.call.action
        backoff = Backoff(aws.clock, PATIENCE)
        while True:
            # The task may be stopped while the call is on its way, so its outcome is unknown until AWS has answered.
            was_unknown, step.outcome_unknown = step.outcome_unknown, True
            try:
                with ExitStack() as files:
                    return aws.connection.call(action, _opened(params, files), aws.subject)
            except TaskError as error:
                if not (isinstance(error, AwsError) and error.unanswered):
                    step.outcome_unknown = was_unknown
                    raise
                if not step.call.repeatable or not backoff.pause(aws.connection.retries.outage_deadline(action)):
                    raise


def _opened(params: dict[str, Any], files: ExitStack) -> dict[str, Any]:
    """Return the parameters with an open file in place of each path."""
    return {
        name: files.enter_context(value.open("rb")) if isinstance(value, Path) else value
        for name, value in params.items()
    }
