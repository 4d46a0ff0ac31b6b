"""Which of a task's writes wait for which, and what to do when that makes a circle."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from ..._values.errors import TaskError


class Stage(NamedTuple):
    """Some of one resource's calls: its first ones, which others wait for, or all the rest.

    With two stages, two resources can each wait for the other. A resource that nobody waits for has only the rest.
    """

    # The resource's position in the task.
    position: int
    rest: bool = True

    @property
    def is_first(self) -> bool:
        return not self.rest


class Strength(IntEnum):
    """How badly a link is needed. The weakest link of a circle gives way, unless all are binding."""

    # Either order works.
    CUSTOMARY = auto()
    # The other order may not work.
    ADVISABLE = auto()
    # The other order does not work, or is not safe.
    BINDING = auto()


class Link(NamedTuple):
    """One stage waits for another."""

    earlier: Stage
    later: Stage
    # A clause such as "stack orders imports Vpc from stack network".
    reason: str
    strength: Strength = Strength.BINDING


# For each stage, those that it waits for.
Prerequisites = dict[Stage, set[Stage]]


def link(earlier: int, later: int, reason: str, strength: Strength = Strength.BINDING) -> Link:
    """Have the resource at one position wait for all the calls of another."""
    return Link(Stage(earlier), Stage(later), reason, strength)


def prerequisites(positions: Iterable[int], links: Iterable[Link]) -> Prerequisites:
    """Return what each stage of these resources waits for. Raise TaskError for a circle of binding links."""
    strongest = {(one.earlier, one.later): one for one in sorted(links, key=lambda one: one.strength)}
    for first in {stage for pair in strongest for stage in pair if stage.is_first}:
        strongest[first, Stage(first.position)] = Link(first, Stage(first.position), "its own calls are in order")
    # A fleet can have thousands of circles of two, and each search for a circle walks the whole graph.
    kept = {pair: one for pair, one in strongest.items() if one.strength >= strongest.get(pair[::-1], one).strength}

    while circle := find_circle(kept.values()):
        weakest = min(circle, key=lambda one: one.strength)
        if weakest.strength is Strength.BINDING:
            reasons = "; ".join(one.reason for one in reversed(circle))
            raise TaskError(f"No order works, because these make a circle: {reasons}. Nothing was changed.")
        del kept[weakest.earlier, weakest.later]

    graph: Prerequisites = {Stage(position): set() for position in positions}
    for earlier, later in kept:
        graph.setdefault(earlier, set())
        graph.setdefault(later, set()).add(earlier)
    return graph


def find_circle(links: Iterable[Link]) -> list[Link]:
    """Return the links along one circle, each before the one that waits for it, or none if there is no circle."""
    by_ends = {(one.earlier, one.later): one for one in links}
    sorter: graphlib.TopologicalSorter[Stage] = graphlib.TopologicalSorter()
    for earlier, later in sorted(by_ends):
        sorter.add(earlier)
        sorter.add(later, earlier)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return [by_ends[pair] for pair in itertools.pairwise(error.args[1])]
    return []
