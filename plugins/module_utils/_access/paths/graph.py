"""Accounts as a graph. Its points are actors and outsiders, and its edges are steps, which are found on demand.

Only assuming a role leads from one account into another. So a search forwards reads the accounts that an actor's
policies name, and a search backwards those that a role's trust does.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping

from ..._engine.model.kinds import Address
from ..._policy.solver.permits import Certainty
from .accounts import Account, Entrance, LinkedAccounts
from .actor import Actor
from .cast import Cast
from .catalogue import ASSUME_ROLE
from .entering import Targets
from .step import Step, Steps


def is_own_administrator(actor: Actor) -> bool:
    """Tell whether it is an administrator of the task's own account."""
    return actor.is_administrator and not actor.is_linked


class Graph:
    """Raises ExhaustedError if there are too many steps to test.

    The principals among the `dead_ends` can be entered, but take no step.
    """

    def __init__(self, home: Account, linked: LinkedAccounts, cast: Cast, dead_ends: Container[Address] = ()) -> None:
        self.home, self._linked, self._cast, self._dead_ends = home, linked, cast, dead_ends
        self._ids = [home.id, *linked.ids]

    def accounts(self, is_wanted: Callable[[str], object]) -> list[Account]:
        """Return the accounts with the wanted ids, as far as they can be read."""
        wanted = (self.home if one == self.home.id else self._linked.get(one) for one in self._ids if is_wanted(one))
        return list(filter(None, wanted))

    def entrances(self, actors: Iterable[Actor] = ()) -> dict[object, list[Entrance]]:
        """Return, by each outsider's key, its entrances to the task's own account and to those of these actors."""
        ids = {self.home.id, *(actor.account for actor in actors)}
        entrances: dict[object, list[Entrance]] = {}
        for outsider, step in (one for account in self.accounts(ids.__contains__) for one in account.entrances):
            # The task's own principals are on paths by their names.
            if outsider.account != self.home.id:
                entrances.setdefault(outsider.key, []).append((outsider, step))
        return entrances

    def able_to_step_into(self, actors: Collection[Actor], targets: Targets) -> Iterator[Actor]:
        """Yield whoever may have a step into one of these actors, or a raising one. `targets` is their index."""
        theirs = {actor.account for actor in actors}
        for account in self.accounts(lambda one: one in theirs or targets.open_to(one)):
            if account.id in theirs:
                yield from (one for one in account.all_actors if one.step_actions or targets.naming(one))
            else:
                yield from (one for one in account.all_actors if ASSUME_ROLE in one.step_actions)

    def steps_from(
        self, actor: Actor, at_least: Certainty, targets: Targets | None = None, skipping: Container[Actor] = ()
    ) -> Iterator[Step]:
        """Yield an actor's steps into these targets, or into any, and then its steps to raised actors."""
        [own] = self.accounts(actor.account.__eq__)
        if not own.takes_steps(actor) or actor.address in self._dead_ends:
            return
        self._cast.rulebook.spend()
        entrant = self._cast.entrant(actor)
        yield from entrant.steps_into(own.model, targets or own.targets, at_least, skipping)
        for step in own.raising_steps_of(actor):
            if step.certainty >= at_least and step.target not in skipping:
                yield step
        for other in () if targets else self.accounts(lambda one: one != own.id and entrant.may_enter(one)):
            yield from entrant.steps_into(own.model, other.targets, at_least, skipping)

    def paths_from(
        self,
        starts: Mapping[Actor, Steps],
        at_least: Certainty,
        source: object = None,
        is_last: Callable[[Actor], bool] = is_own_administrator,
    ) -> dict[Actor, Steps]:
        """Return the shortest path to each actor that these lead to. The search ends at the first that `is_last`.

        No path goes back to its `source`, or to any actor on it.
        """
        paths, unvisited = dict(starts), deque(starts)
        if any(map(is_last, starts)):
            return paths
        while unvisited:
            actor = unvisited.popleft()
            behind = {source, *(step.target for step in paths[actor])}
            for step in self.steps_from(actor, at_least, skipping=paths):
                if step.target not in behind:
                    paths[step.target] = (*paths[actor], step)
                    if is_last(step.target):
                        return paths
                    unvisited.append(step.target)
        return paths

    def paths_to(self, goals: Iterable[Actor], at_least: Certainty) -> dict[Actor, Steps]:
        """Return, for each actor that leads to one of the goals, its shortest path there. A goal's own is empty."""
        paths: dict[Actor, Steps] = dict.fromkeys(goals, ())
        frontier = dict(paths)
        while frontier:
            targets, earlier = Targets(frontier), {}
            for actor in (actor for actor in self.able_to_step_into(frontier, targets) if actor not in paths):
                steps = (step for step in self.steps_from(actor, at_least, targets) if step.target in frontier)
                if step := next(steps, None):
                    earlier[actor] = (step, *frontier[step.target])
            paths.update(earlier)
            frontier = earlier
        return paths


def ends_that_count(ends: Collection[Actor]) -> list[Actor]:
    """An administrator stands for all other ends in its account."""
    administrators: dict[str, Actor] = {}
    for end in (end for end in ends if end.is_administrator):
        administrators.setdefault(end.account, end)
    return [end for end in ends if administrators.get(end.account, end) is end]
