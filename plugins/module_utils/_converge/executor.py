"""Read, plan, apply. Check mode, the diff and the result are handled here, once for all resources."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from .._aws.api import Aws
from .._aws.transient import NOT_REPEATABLE
from .._clock import Backoff
from .._errors import AwsError, TaskError
from .._masking import mask
from .plan import Call, Done, Outdated, Plan, Unneeded
from .resource import Resource, Result, State
from .retry import send, timeout_advice, while_lagging

Value = TypeVar("Value")


@dataclass(frozen=True)
class Mode:
    check: bool = False
    diff: bool = False


@dataclass
class _Step:
    call: Call
    sent: bool = False
    applied: bool = False
    # A reply was lost, and only the next plan can tell whether the call took effect.
    in_doubt: bool = False


class _PlanOutdatedError(Exception):
    def __init__(self, error: AwsError) -> None:
        super().__init__()
        self.error = error


def converge(resource: Resource[State], aws: Aws, mode: Mode) -> Result:
    run = Run(resource, aws, mode)
    run.prepare()
    return run.finish()


class Run(Generic[State]):
    """One resource's way to its result. After a TaskError the later stages do nothing, and `finish` reports it."""

    _before: State
    _current: State

    def __init__(self, resource: Resource[State], aws: Aws, mode: Mode) -> None:
        self._resource = resource
        self._aws = aws.about(resource.title)
        self._aws.say = lambda line: aws.say(mask(line, resource.secrets()))
        self._mode = mode
        self._plan = Plan()
        self._steps: list[_Step] = []
        self._warnings: list[str] = []
        self._error: TaskError | None = None

    def prepare(self) -> None:
        with self._recording_failure():
            self._read_and_plan()
            self._before = self._current

    def apply_first_call(self) -> None:
        if not self._error:
            with self._recording_failure():
                self._apply(limit=1)

    def finish(self) -> Result:
        outcome: Result = {}
        if not self._error:
            with self._recording_failure():
                self._apply()
                outcome = self._outcome()
        if self._error:
            outcome = {**self._resource.on_failure(), **self._error.result()}
        secrets = list(self._resource.secrets())
        return {
            "changed": self._changed,
            "plan": [
                {
                    "action": step.call.action,
                    **mask({"target": step.call.target, "reason": step.call.reason}, secrets),
                    "applied": step.applied,
                }
                for step in self._steps
            ],
            "required_permissions": sorted(self._aws.permissions),
            **mask({**outcome, "warnings": self._warnings}, secrets),
        }

    @property
    def _changed(self) -> bool:
        return any(self._mode.check or step.applied or step.in_doubt for step in self._steps)

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except TaskError as error:
            self._error = error

    def _reading(self, read: Callable[[], Value]) -> Value:
        return while_lagging(self._aws, read, self._resource.lagging_reads)

    def _read_and_plan(self) -> None:
        backoff = None
        while True:
            self._current = self._reading(lambda: self._resource.read(self._aws))
            self._plan = self._resource.plan(self._current)
            blocker = self._plan.blocker
            if not blocker:
                break
            if self._mode.check:
                self._warnings.append(f"A real run would stop here, unless an earlier task helps: {blocker.message}")
                break
            backoff = backoff or Backoff(self._aws.clock, min(blocker.patience, self._aws.propagation_timeout))
            if not backoff.pause():
                raise TaskError(blocker.message)
        self._take_up(self._plan)

    def _take_up(self, plan: Plan) -> None:
        for step in self._steps:
            step.applied |= step.in_doubt and not _is_planned(step.call, plan)
        self._steps = [step for step in self._steps if step.applied] + [_Step(call) for call in plan.calls]
        for call in plan.calls:
            self._aws.permissions.update((call.action, *call.implies, *plan.later_reads))

    def _apply(self, limit: int | None = None) -> None:
        if self._mode.check:
            return
        backoff = None
        while True:
            try:
                for step in [step for step in self._steps if not step.sent][:limit]:
                    with self._restoring_on_failure(step):
                        self._take(step)
                return
            except _PlanOutdatedError as outdated:
                backoff = backoff or Backoff(self._aws.clock, self._aws.propagation_timeout)
                if not backoff.pause():
                    raise outdated.error.advised(timeout_advice(self._aws)) from None
            self._read_and_plan()

    def _take(self, step: _Step) -> None:
        step.sent = True
        reply, outdated = {}, None
        try:
            reply = send(self._aws, step.call)
            step.applied = True
        except AwsError as error:
            meaning = error.first_of(step.call.errors)
            if error.may_have_applied and (isinstance(meaning, Unneeded) or step.call.action.endswith(NOT_REPEATABLE)):
                step.in_doubt = True
                raise _PlanOutdatedError(error) from None
            if not isinstance(meaning, (Done, Outdated, Unneeded)):
                step.applied = error.may_have_applied and self._shows(step.call)
                raise
            step.applied = error.may_have_applied
            outdated = error if isinstance(meaning, Outdated) else None
        if step.applied:
            step.applied = self._resource.follow(self._aws, step.call, reply, last=step is self._steps[-1])
        if outdated:
            raise _PlanOutdatedError(outdated)

    def _shows(self, call: Call) -> bool:
        """Find out whether a call that lost a reply and then failed took effect. In doubt, it did."""
        with suppress(TaskError):
            return not _is_planned(call, self._resource.plan(self._resource.read(self._aws)))
        return True

    @contextmanager
    def _restoring_on_failure(self, step: _Step) -> Iterator[None]:
        try:
            yield
        except TaskError:
            for call in () if step.applied else step.call.restores:
                self._steps.append(_Step(call))
                with suppress(TaskError, _PlanOutdatedError):
                    self._take(self._steps[-1])
            raise

    def _outcome(self) -> Result:
        resource = self._resource
        if self._mode.check:
            unsettled = self._steps or self._plan.blocker
            final = resource.predict(self._aws, self._current) if unsettled else self._current
        else:
            final = self._settle() if self._changed or self._plan.calls else self._current
        self._warnings.extend(resource.warnings(final, self._changed))
        if not self._mode.diff:
            return resource.report(final)
        after = resource.predict(self._aws, self._before) if self._changed else self._before
        diff = {
            "before_header": resource.title,
            "after_header": resource.title,
            "before": resource.view(self._before),
            "after": resource.view(after),
        }
        return {**resource.report(final), "diff": diff}

    def _settle(self) -> State:
        """Read until the writes show. Without `wait`, look once and fall back on the prediction."""
        wait = self._resource.wait
        backoff = Backoff(self._aws.clock, wait.timeout if wait.enabled else 0)
        state = None
        try:
            while (state := self._reading(lambda: self._resource.read_back(self._aws, self._current))) is None:
                if not backoff.pause():
                    break
        except AwsError as error:
            # A policy can rightly take away the caller's own access.
            if not error.denied:
                raise
            self._warnings.append(f"The change was made, but could not be read back: {error}")
        else:
            if state is None and wait.enabled:
                raise TaskError(
                    f"The changes to {self._resource.title} were accepted, but reads do not show them after "
                    f"{wait.timeout} s. Raise wait_timeout, or look for something else that changes it."
                )
        if self._changed and wait.settle_time:
            self._aws.clock.sleep(wait.settle_time)
        return self._resource.predict(self._aws, self._current) if state is None else state


def _is_planned(call: Call, plan: Plan) -> bool:
    return any(
        (other.action, other.target, other.reason) == (call.action, call.target, call.reason) for other in plan.calls
    )
