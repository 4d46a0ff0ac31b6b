"""The rounds in which a region's busy stacks are looked at, on a clock that runs only when all of them wait."""

import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.polling import polling
from ansible_collections.steady.aws.plugins.module_utils._values.errors import AwsError
from ansible_collections.steady.aws.plugins.module_utils._values.parallel import Once


class Region:
    """Stands for a task's client. Its stacks end at the given times."""

    def __init__(self, ends, may_list=True, is_throttled=lambda now: False):
        self.ends, self.may_list, self.is_throttled = dict(enumerate(ends)), may_list, is_throttled
        self.time, self.calls, self.pauses, self.noticed = 0.0, Counter(), [], {}
        self.clock, self.task = self, SimpleNamespace(shared=Once())
        self.connection = SimpleNamespace(region="here", retries=SimpleNamespace(times_throttled=0))
        self.subject, self.said = "stack app", []
        self.say = self.said.append
        self._started = threading.Barrier(len(ends))

    def now(self):
        return self.time

    def sleep(self, seconds):
        [poller] = self.task.shared._values.values()
        while not all(stack.is_waiting for stack in list(poller._watched)):
            time.sleep(0)
        self.time += seconds
        self.pauses.append(seconds)
        self.connection.retries.times_throttled += self.is_throttled(self.time)

    def with_own_permissions(self):
        return self

    def items(self, action, key, **params):
        self.calls["list"] += 1
        if not self.may_list:
            raise AwsError(action, "", "AccessDenied", "no")
        return [{"StackId": stack} for stack, end in self.ends.items() if end > self.time]

    def watch(self, stack, timeout):
        with polling(self, stack, timeout) as turns:
            self._started.wait()
            while self.time < self.ends[stack] and turns.wait():
                self.calls[stack] += 1
            self.noticed[stack] = self.time

    def run(self, timeout=3600):
        threads = [threading.Thread(target=self.watch, args=(stack, timeout)) for stack in self.ends]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return self


@pytest.mark.parametrize("may_list", [True, False])
def test_the_calls_of_a_round_do_not_grow_with_the_stacks(may_list):
    few, many = (Region([60] * count, may_list).run().calls.total() - count for count in (3, 30))
    assert many <= few + 1


def test_each_end_is_noticed_within_one_round():
    region = Region([3, 12, 100, 1000]).run()
    assert all(0 <= region.noticed[stack] - end <= max(0.5, min(end / 20, 10)) for stack, end in region.ends.items())


def test_every_stack_gets_turns_for_its_events():
    region = Region([20] * 5).run()
    assert min(region.calls[stack] for stack in range(5)) > 5


def test_a_stack_that_is_alone_needs_no_listing_and_a_denial_is_not_repeated():
    assert Region([20]).run().calls["list"] == 0
    assert Region([20, 20], may_list=False).run().calls["list"] == 1


def test_rounds_slow_down_while_they_are_throttled_and_recover():
    region = Region([60, 60], is_throttled=lambda now: now < 20).run()
    assert region.pauses[:8] == [0.5, 1, 2, 4, 8, 10, 5, 2.5]


def test_the_wait_ends_at_the_timeout():
    assert Region([500, 500, 500]).run(timeout=7.2).noticed == dict.fromkeys(range(3), pytest.approx(7.2))
