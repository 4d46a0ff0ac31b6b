"""The threads that work on a task's resources."""

from __future__ import annotations

import functools
import graphlib
import heapq
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent import futures
from contextlib import contextmanager
from typing import Any, TypeVar

from ..._values.clock import stop_on
from ..._values.parallel import Lanes

_Item = TypeVar("_Item")
# Nodes are ordered, as the positions of a task's resources are.
_Node = TypeVar("_Node", bound=Any)
_Submit = Callable[[Callable[[], None]], "futures.Future[None]"]


def _at_once(work: Callable[[], None]) -> futures.Future[None]:
    future: futures.Future[None] = futures.Future()
    work()
    future.set_result(None)
    return future


class Workers:
    """Does up to `count` pieces of work at a time. By default there is one worker, which is the calling thread."""

    def __init__(self, count: int = 1, submit: _Submit = _at_once) -> None:
        self._count = count
        self._submit = submit

    def each(self, visit: Callable[[_Item], None], items: Iterable[_Item]) -> None:
        """Visit all items, in any order."""
        for future in [self._submit(functools.partial(visit, item)) for item in items]:
            future.result()

    def walk(self, visit: Callable[[_Node], None], graph: Mapping[_Node, Collection[_Node]]) -> None:
        """Visit each node as soon as those that it waits for have been visited.

        Of the nodes that are ready, the lowest goes first, so a single worker always takes the same order.
        """
        sorter = graphlib.TopologicalSorter(graph)
        sorter.prepare()
        ready: list[_Node] = []
        running: dict[futures.Future[None], _Node] = {}
        while sorter.is_active():
            for node in sorter.get_ready():
                heapq.heappush(ready, node)
            while ready and len(running) < self._count:
                node = heapq.heappop(ready)
                running[self._submit(functools.partial(visit, node))] = node
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                future.result()
                sorter.done(running.pop(future))


def in_order(graph: Mapping[_Node, Collection[_Node]]) -> list[_Node]:
    """Return the nodes in the order in which a single worker visits them."""
    order: list[_Node] = []
    Workers().walk(order.append, graph)
    return order


@contextmanager
def workers_in(lanes: Lanes, most: int) -> Iterator[Workers]:
    """Yield a worker for each lane, up to `most`. For a single one, no thread is started."""
    count = min(lanes.count, most)
    if count <= 1:
        yield Workers()
        return
    stop = threading.Event()
    pool = futures.ThreadPoolExecutor(count, initializer=stop_on, initargs=(stop,))

    def in_a_lane(work: Callable[[], None]) -> None:
        with lanes.occupying():
            work()

    try:
        yield Workers(count, lambda work: pool.submit(in_a_lane, work))
    finally:
        # After Ctrl-C or the task's timeout, the workers start no further call, and nobody waits for them.
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)
