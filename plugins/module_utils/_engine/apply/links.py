"""Which of a task's resources waits for which, and what to do when that makes a circle."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from ..._values.errors import TaskError

# For each resource's position in the task, the positions of those that it waits for.
Prerequisites = dict[int, set[int]]


class Strength(IntEnum):
    """How badly a link is needed. The weakest link of a circle gives way, unless all are binding."""

    # Either order works.
    CUSTOMARY = auto()
    # The other order may not work.
    ADVISABLE = auto()
    BINDING = auto()


class Link(NamedTuple):
    """One resource waits for another. Both are given by their position in the task."""

    earlier: int
    later: int
    # A clause such as "stack orders imports Vpc from stack network".
    reason: str
    strength: Strength = Strength.BINDING


def prerequisites(count: int, links: Iterable[Link]) -> Prerequisites:
    """Return what each of `count` resources waits for. Raise TaskError for a circle of binding links."""
    strongest = {(link.earlier, link.later): link for link in sorted(links, key=lambda link: link.strength)}
    graph: Prerequisites = {position: set() for position in range(count)}
    for earlier, later in strongest:
        graph[later].add(earlier)
    while circle := [strongest[pair] for pair in itertools.pairwise(_find_circle(graph))]:
        weakest = min(circle, key=lambda link: link.strength)
        if weakest.strength is Strength.BINDING:
            reasons = "; ".join(link.reason for link in reversed(circle))
            raise TaskError(f"No order works, because these make a circle: {reasons}. Nothing was changed.")
        graph[weakest.later].remove(weakest.earlier)
    return graph


def _find_circle(graph: Prerequisites) -> list[int]:
    """Return the positions along a circle, each before one that waits for it, and the first again at the end."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []
