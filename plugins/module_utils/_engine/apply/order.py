"""Which resource's writes wait for which."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._values.errors import TaskError
from ..model.view import exists
from .reconciler import Reconciler


class Stage(NamedTuple):
    """Some of one resource's calls: its first ones, which others wait for, or all the rest.

    With two stages, two resources can each wait for the other. A resource that nobody waits for has only the rest.
    """

    # The resource's position in the task.
    run: int
    rest: bool = True

    @property
    def is_first(self) -> bool:
        return not self.rest


class Precedence(NamedTuple):
    earlier: Stage
    later: Stage


def dependencies(runs: Sequence[Reconciler[Any]], precedences: Sequence[Precedence] = ()) -> dict[Stage, set[Stage]]:
    """Return the stages that each stage waits for.

    A call waits for the creation of what it `needs`. A resource changes after those that it `uses`, unless
    `precedences` make one of those wait, and before those of them that are deleted.
    """
    active = {run.resource.address: index for index, run in enumerate(runs) if run.error or run.planned.calls}
    plans = {index: runs[index].planned for index in active.values() if runs[index].plans}
    deleted = {index for index, planned in plans.items() if not exists(planned.after)}
    new = {index for index in active.values() if index not in plans or not exists(plans[index].before)}
    needed = {active.get(address) for planned in plans.values() for call in planned.calls for address in call.needs}
    creations = {index: Stage(index, rest=False) for index in new & needed}
    waiting = {later.run for _earlier, later in precedences}

    graph: dict[Stage, set[Stage]] = {Stage(index): set() for index in active.values()}
    for index, creation in creations.items():
        graph[creation] = set()
        graph[Stage(index)].add(creation)
    for index, planned in plans.items():
        first = creations.get(index, Stage(index))
        for position, call in enumerate(planned.calls):
            stage = first if position == 0 else Stage(index)
            others = (active[address] for address in call.needs if address in active)
            graph[stage].update(creations[other] for other in others if other in creations)
        for other in {active[address] for address in planned.plan.uses if address in active} - {index}:
            if other in deleted:
                graph[Stage(other)].add(Stage(index))
            elif index not in deleted and other not in waiting:
                graph[first].add(Stage(other))
    for earlier, later in precedences:
        graph[later].add(earlier)
        if earlier not in graph:
            graph[earlier] = set()
            graph[Stage(earlier.run)].add(earlier)
    return _without_circles(graph, set(precedences))


def _without_circles(graph: dict[Stage, set[Stage]], binding: set[Precedence]) -> dict[Stage, set[Stage]]:
    """Drop one edge of each circle, but none that is `binding`, since the safety of the order rests on those."""
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            edges = [edge for edge in itertools.pairwise(error.args[1]) if edge not in binding]
            if not edges:
                raise TaskError(
                    "No order of the task's writes is safe. Split it in two. Nothing was changed."
                ) from None
            earlier, later = edges[0]
            graph[later].remove(earlier)
        else:
            return graph
