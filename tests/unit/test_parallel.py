"""Lanes, and values that are worked out once."""

import threading
import time
from functools import partial

import pytest
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError
from ansible_collections.steady.aws.plugins.module_utils._values.parallel import Lanes, Once


def test_works_run_at_the_same_time_and_their_results_keep_their_order():
    all_there = threading.Barrier(4, timeout=20)

    def work(number):
        all_there.wait()
        return number

    lanes = Lanes(4)
    for _again in range(2):
        assert lanes.together([partial(work, number) for number in range(4)]) == [0, 1, 2, 3]


@pytest.mark.parametrize("count", [1, 3])
def test_nested_works_keep_to_the_one_limit(count):
    lanes, running, peaks = Lanes(count), set(), []

    def leaf():
        running.add(threading.get_ident())
        time.sleep(0.001)
        peaks.append(len(running))
        running.discard(threading.get_ident())

    lanes.together([partial(lanes.together, [leaf] * 5)] * 5)
    assert len(peaks) == 25
    assert max(peaks) <= count


def test_the_first_error_is_raised_and_no_further_work_starts():
    done, both = [], threading.Barrier(2, timeout=20)

    def fail(text, delay):
        both.wait()
        time.sleep(delay)
        raise TaskError(text)

    with pytest.raises(TaskError, match="first"):
        Lanes(2).together([partial(fail, "first", 0.01), partial(fail, "second", 0), partial(done.append, 1)])
    assert done == []


def test_a_value_is_worked_out_once_but_a_failure_is_not_kept():
    once, calls = Once(), []

    def work_out():
        calls.append(1)
        time.sleep(0.005)
        return 1 / (len(calls) - 1)

    with pytest.raises(ZeroDivisionError):
        once.get("key", work_out)
    assert Lanes(5).together([partial(once.get, "key", work_out)] * 5) == [1] * 5
    assert once.get("other", work_out) == 0.5
