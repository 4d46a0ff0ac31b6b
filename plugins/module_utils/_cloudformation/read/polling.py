"""When to look at busy stacks. The calls of one round do not grow with the number of stacks in a region.

A round lists the region's busy stacks. A stack that is not among them is looked at, since its operation seems to have
ended. So is the one that has waited longest, for its events. A stack that is alone needs no listing.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..._engine.context import TaskAws
from ..._kinds.registry import KINDS
from ..._values.clock import require_running
from ..._values.errors import AwsError
from ..._values.text import join_titles

LIST_STACKS = "cloudformation:ListStacks"
LONGEST_POLL = 10
BUSY_STATUSES = (
    "CREATE_IN_PROGRESS",
    "ROLLBACK_IN_PROGRESS",
    "DELETE_IN_PROGRESS",
    "UPDATE_IN_PROGRESS",
    "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS",
    "UPDATE_ROLLBACK_IN_PROGRESS",
    "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS",
    "IMPORT_IN_PROGRESS",
    "IMPORT_ROLLBACK_IN_PROGRESS",
)

_SHORTEST_POLL = 0.5
# The time between two rounds, as a share of the time that the newest operation has taken so far.
_SHARE_OF_AGE = 0.05
_LOOKS_WITHOUT_LISTING = 3
_REMINDER_INTERVAL = 30
# Real seconds, after which a waiting thread sees that the task has been stopped.
_STOP_LATENCY = 0.1


@dataclass(eq=False)
class _Polled:
    stack_id: str
    title: str
    since: float
    deadline: float
    last_look: float
    is_waiting: bool = False


class _Poller:
    """Gives the threads that wait for a region's stacks their turns. One of them at a time conducts a round."""

    def __init__(self) -> None:
        self._watched: list[_Polled] = []
        self._changed = threading.Condition()
        self._has_conductor = False
        self._may_list = True
        # The shortest time between two rounds. It grows while CloudFormation throttles.
        self._floor = _SHORTEST_POLL
        self._times_throttled = 0
        self._last_reminder = 0.0

    @contextmanager
    def watching(self, stack: _Polled) -> Iterator[None]:
        self._watched.append(stack)
        try:
            yield
        finally:
            self._watched.remove(stack)

    def wait_for_turn(self, aws: TaskAws, stack: _Polled) -> None:
        stack.is_waiting = True
        while self._is_to_conduct(stack):
            try:
                self._conduct_round(aws)
            finally:
                with self._changed:
                    self._has_conductor = False
                    self._changed.notify_all()

    def _is_to_conduct(self, stack: _Polled) -> bool:
        """Wait until it is the stack's turn, or else until its thread is to conduct the next round."""
        with self._changed:
            while stack.is_waiting and self._has_conductor:
                self._changed.wait(_STOP_LATENCY)
                require_running()
            self._has_conductor |= stack.is_waiting
            return stack.is_waiting

    def _conduct_round(self, aws: TaskAws) -> None:
        aws.clock.sleep(self._pause(aws))
        waiting = sorted((one for one in list(self._watched) if one.is_waiting), key=lambda one: one.last_look)
        busy = self._list_busy(aws) if len(waiting) > 1 else None
        now = aws.clock.now()
        self._remind(aws, now)
        for rank, stack in enumerate(waiting):
            is_due = rank < _LOOKS_WITHOUT_LISTING if busy is None else rank == 0 or stack.stack_id not in busy
            if is_due or now >= stack.deadline:
                stack.is_waiting, stack.last_look = False, now

    def _remind(self, aws: TaskAws, now: float) -> None:
        """Say now and then which stacks are awaited. One that hangs has no events to show."""
        watched = list(self._watched)
        since = min(one.since for one in watched)
        if now - max(since, self._last_reminder) >= _REMINDER_INTERVAL:
            self._last_reminder = now
            titles = join_titles([one.title for one in watched], KINDS.plurals)
            aws.say(f"still waiting for {titles}, after {now - since:.0f} s")

    def _pause(self, aws: TaskAws) -> float:
        """Return the seconds until the next round."""
        times_throttled = aws.connection.retries.times_throttled
        factor = 2 if times_throttled > self._times_throttled else 0.5
        self._times_throttled = times_throttled
        self._floor = min(max(self._floor * factor, _SHORTEST_POLL), LONGEST_POLL)

        now, watched = aws.clock.now(), list(self._watched)
        by_age = (now - max(one.since for one in watched)) * _SHARE_OF_AGE
        until_deadline = min(one.deadline for one in watched if one.is_waiting) - now
        return max(min(max(by_age, self._floor), LONGEST_POLL, until_deadline), 0)

    def _list_busy(self, aws: TaskAws) -> set[str] | None:
        """Return the ids of the region's busy stacks, or None if they cannot be listed."""
        if not self._may_list:
            return None
        try:
            # Nothing fails without it, so the task decides whether it counts as a required permission.
            listed = aws.with_own_permissions().items(LIST_STACKS, "StackSummaries", StackStatusFilter=BUSY_STATUSES)
        except AwsError as error:
            # Each stack's own look reports an error that lasts.
            self._may_list = not error.denied
            return None
        return {summary["StackId"] for summary in listed}


class Turns:
    """One stack's turns to be looked at."""

    def __init__(self, aws: TaskAws, poller: _Poller, stack: _Polled) -> None:
        self._aws, self._poller, self._stack = aws, poller, stack

    def wait(self) -> bool:
        """Wait for the next turn, or return False at once if the time is up."""
        if self._aws.clock.now() >= self._stack.deadline:
            return False
        self._poller.wait_for_turn(self._aws, self._stack)
        return True


@contextmanager
def polling(aws: TaskAws, stack_id: str, timeout: int) -> Iterator[Turns]:
    """Have a stack take part in its region's rounds during the block, for up to `timeout` seconds."""
    poller: _Poller = aws.task.shared.get((_Poller, aws.connection.region), _Poller)
    now = aws.clock.now()
    stack = _Polled(stack_id, aws.subject, since=now, deadline=now + timeout, last_look=now)
    with poller.watching(stack):
        yield Turns(aws, poller, stack)
