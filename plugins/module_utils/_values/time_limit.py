"""The task keyword `timeout`.

Ansible's own alarm would throw the task's result away, and would leave a module running. So a task stops itself when
its time is up, and returns what it has written.
"""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from .clock import Stopped
from .errors import TaskError

# A timer of zero seconds would never go off.
_AT_ONCE = 1e-6


class TimeLimit:
    """`started` is when the task began, on this host's clock. With 0 `seconds` there is no limit."""

    def __init__(self, seconds: int = 0, started: float | None = None) -> None:
        self._seconds = seconds
        self._started = time.time() if started is None else started
        self._restore_alarm: Callable[[], None] | None = None

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raise Stopped in the block when the time is up."""
        try:
            if self._seconds:
                self._arm()
            yield
        finally:
            self.lift()

    def lift(self) -> None:
        """Let the rest of the block run to its end."""
        if self._restore_alarm:
            restore, self._restore_alarm = self._restore_alarm, None
            restore()

    def _error(self) -> TaskError:
        message = f"The task's timeout of {self._seconds} s has passed. Run again to go on from here."
        return TaskError(message, timedout={"period": self._seconds})

    def _arm(self) -> None:
        def stop(*signal_and_frame: object) -> NoReturn:
            self.lift()
            raise Stopped(self._error())

        def restore() -> None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, outer_handler)
            if outer_delay:
                _set_alarm(at=now + outer_delay)

        now = time.time()
        outer_delay, _interval = signal.setitimer(signal.ITIMER_REAL, 0)
        outer_handler = signal.signal(signal.SIGALRM, stop)
        self._restore_alarm = restore
        _set_alarm(at=self._started + self._seconds)


def postpone_alarm(seconds: float) -> None:
    """Delay Ansible's alarm, if one is set. It then ends only a task that fails to stop itself."""
    delay, _interval = signal.getitimer(signal.ITIMER_REAL)
    if delay:
        signal.setitimer(signal.ITIMER_REAL, delay + seconds)


def _set_alarm(at: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, max(at - time.time(), _AT_ONCE))
