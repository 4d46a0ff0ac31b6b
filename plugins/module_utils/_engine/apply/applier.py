"""Carrying out one resource's plan: sending its calls, planning again after a conflict, and reading the result back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Generic

from ..._values.clock import Backoff
from ..._values.errors import AwsError, TaskError
from ..executor import PlanOutdatedError
from ..model.delivery import Delivery
from ..model.outcome import Ended
from ..model.plan import Call, State
from ..model.planning import Planning
from ..model.resource import Resource
from ..model.resource_drift import DetectedDrift
from ..planning.planner import Planner
from .read_back import ReadBack, Settled, Undone, settle_unanswered

_MOST_PLANS = 4


class Applier(Generic[State]):
    """Applies a planning. The scheduler calls `apply`, then `read_back` until that is over, and `end`.

    No method raises TaskError. The first one is kept for the result, and no write follows it.
    """

    def __init__(self, planner: Planner[State], planning: Planning[State], is_held_back: bool = False) -> None:
        self._planner, self._aws, self._executor = planner, planner.aws, planner.executor
        self._plannings = [planning]
        self._executor.load(planning)
        self._state: Any = planning.state
        self._error = planning.error
        self._is_held_back = is_held_back
        self._has_first_stage = False
        # Whether all calls have been made and followed to their end.
        self._has_followed_all = False
        # The calls that got no answer. One that is lost a second time, without effect, fails the task.
        self._lost_calls: list[Call] = []
        self._read_back: ReadBack | None = None
        self._settled: Settled | None = None
        self._drift: DetectedDrift | None = None

    @property
    def resource(self) -> Resource[State]:
        return self._planning.resource

    @property
    def state(self) -> Any:
        """The state as it was last seen."""
        return self._state

    @property
    def error(self) -> TaskError | None:
        return self._error

    @property
    def may_start(self) -> bool:
        return not (self._error or self._is_held_back)

    @property
    def has_first_stage(self) -> bool:
        """Whether the calls that other resources wait for have been made."""
        return self._has_first_stage

    @property
    def is_to_read_back(self) -> bool:
        """Whether a write has yet to show or, after an error, has an outcome that is not known."""
        if self._settled:
            return False
        if self._error:
            return self._read_back is None and bool(self._unanswered())
        has_written = any(one.judged and one.in_effect for one in self._executor.deliveries)
        return self._read_back is not None or (has_written and not self._executor.has_awaited)

    def fail(self, error: TaskError) -> None:
        """Keep an error for the result, unless there is one already."""
        self._error = self._error or error

    def stop(self, error: TaskError) -> None:
        """Fail with the error of a task that was stopped, unless nothing was left to do."""
        has_work_left = not self._planning.judged or (self._planning.calls and not self._has_followed_all)
        if has_work_left or (self.resource.detects_drift and not self._drift):
            self.fail(error)

    def apply_first_stage(self, is_waited_for: bool) -> None:
        """Make just the first calls, which other resources wait for."""
        with self._keeping_error():
            for _call in range(self._planning.plan.first_stage if self._planning.plan else 0):
                self._send_next(is_waited_for)
            self._has_first_stage = True

    def apply(self, is_waited_for: bool = False) -> None:
        """Make all calls that are left. `is_waited_for` tells whether another resource waits for them to end."""
        with self._keeping_error():
            while self._executor.next_delivery:
                self._send_next(is_waited_for)
            self._has_followed_all = self._executor.has_awaited

    def read_back(self, waited: float) -> None:
        """Read the resource once more. `waited` is the seconds since the first such read."""
        if self._error:
            if settle_unanswered(self._aws, self.resource, self._unanswered(), waited):
                self._settled = Settled(self._state)
            return
        # Until a read shows the writes, the plan's prediction stands in.
        self._state = self._planning.end_state
        self._read_back = self._read_back or ReadBack(self._aws, self._planning, self._executor.deliveries)
        with self._keeping_error():
            seen = self._read_back.look(waited)
            if isinstance(seen, Undone):
                self._write_again(seen.state)
            elif seen:
                self._settled, self._state = seen, seen.state

    def detect_drift(self) -> None:
        """Look for drift in what the resource holds, now that any writes have been made."""
        if self.may_start:
            with self._keeping_error():
                self._drift = self.resource.detect_drift(self._aws, self._state)

    def end(self) -> Ended[State]:
        """Return what has become of the resource."""
        of_plannings = (warning for planning in self._plannings for warning in planning.warnings)
        return Ended(
            self._aws,
            self._planner.mode,
            tuple(self._plannings),
            tuple(self._executor.deliveries),
            self._state,
            settled_view=self._settled.view if self._settled else None,
            error=self._error,
            is_held_back=self._is_held_back,
            warnings=(*of_plannings, *self._executor.warnings, *(self._settled.warnings if self._settled else ())),
            drift=self._drift,
        )

    @property
    def _planning(self) -> Planning[State]:
        return self._plannings[-1]

    def _unanswered(self) -> list[Delivery]:
        return [one for one in self._executor.deliveries if one.judged and one.outcome_unknown]

    @contextmanager
    def _keeping_error(self) -> Iterator[None]:
        try:
            yield
        except TaskError as error:
            self.fail(error)

    def _send_next(self, is_waited_for: bool) -> None:
        """Send the next call, if there is one. After a failure, put back what only made room."""
        try:
            if delivery := self._executor.next_delivery:
                self._send(delivery, is_waited_for)
        except TaskError:
            self._executor.put_back()
            raise

    def _send(self, delivery: Delivery, is_waited_for: bool) -> None:
        try:
            self._take(delivery, is_waited_for)
        except PlanOutdatedError as outdated:
            self._plan_after(delivery, outdated)
        except AwsError as error:
            if not (error.denied and self._planning.disputed) or self._executor.has_changed:
                raise
            # The call may not be needed at all, and a converged task must pass with read-only credentials.
            self._aws.drop_permission(error.action)
            self._executor.unload()
            self._go_on_with(self._read_and_plan())

    def _take(self, delivery: Delivery, is_waited_for: bool) -> None:
        try:
            self._executor.take(delivery, is_waited_for)
        finally:
            self._state = self._executor.state

    def _plan_after(self, delivery: Delivery, outdated: PlanOutdatedError) -> None:
        """Read and plan again, after a call has met a conflict or has got no answer."""
        if not delivery.outcome_unknown and (error := self._planner.wait_after_conflict(outdated)):
            raise error
        sent_once = [one.call for one in self._executor.deliveries if one.may_have_applied and not one.call.repeatable]
        backoff = Backoff(self._aws.clock, self._aws.task.propagation_timeout)
        planning = self._read_and_plan()
        # A plan that repeats such a call may rest on a read from before it.
        while any(map(planning.has_call, sent_once)) and backoff.pause():
            planning = self._read_and_plan()
        if delivery.outcome_unknown:
            delivery.settle(has_applied=not planning.has_call(delivery.call))
            if not delivery.applied and delivery.call in self._lost_calls:
                raise outdated.error
            self._lost_calls.append(delivery.call)
        self._go_on_with(planning)

    def _write_again(self, state: State) -> None:
        """Plan and write again, from the state that another writer has left."""
        if len(self._plannings) >= _MOST_PLANS:
            raise TaskError(
                f"Something else keeps rewriting {self.resource.title}, and has undone this task's change "
                f"{_MOST_PLANS} times. Find that writer, and run again."
            )
        self._aws.say(f"{self._aws.subject}: another writer has undone the change, so it is made again")
        self._state = state
        self._go_on_with(self._planner.plan_unasked(replace(self._planning, state=state, warnings=())))
        self.apply()
        self._read_back = ReadBack(self._aws, self._planning, self._executor.deliveries)

    def _read_and_plan(self) -> Planning[State]:
        planning = self._planner.plan(self._planner.read(self._planning))
        self._state = self._state if planning.state is None else planning.state
        if planning.error:
            raise planning.error
        return planning

    def _go_on_with(self, planning: Planning[State]) -> None:
        """Pass another plan through the gate, and make its calls the ones to send."""
        gated = self._planner.pass_gate(planning)
        if gated.judged and gated.judged is not self._planning.judged:
            self._plannings.append(gated)
            self._executor.load(gated)
        if gated.error:
            raise gated.error
