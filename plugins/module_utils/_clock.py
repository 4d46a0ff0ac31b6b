"""Time, behind an object that tests can replace."""

from __future__ import annotations

import random
import time


class Clock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


SYSTEM_CLOCK = Clock()


class Backoff:
    """Jittered pauses that grow from half a second to `longest`, until a deadline."""

    def __init__(self, clock: Clock, timeout: float, longest: float = 5) -> None:
        self._clock = clock
        self._deadline = clock.now() + timeout
        self._longest = longest
        self._ceiling = 0.5

    def next_delay(self) -> float | None:
        remaining = self._deadline - self._clock.now()
        if remaining <= 0:
            return None
        delay = random.uniform(self._ceiling / 2, self._ceiling)
        self._ceiling = min(self._ceiling * 1.5, self._longest)
        return min(delay, remaining)

    def pause(self) -> bool:
        """Sleep before the next try, or return False when the time is up."""
        delay = self.next_delay()
        if delay is not None:
            self._clock.sleep(delay)
        return delay is not None
