"""An account as a graph. Its points are actors and outsiders, and its edges are steps, which are found on demand."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cached_property

from ..._policy.model.change import TRUST
from ..._policy.solver.permits import Certainty
from ..conventions import SERVICE_LINKED_PATH
from ..whole import WholeAccount
from .actor import Actor
from .cast import Cast
from .catalogue import ENTRY_ACTIONS
from .entering import Targets
from .outsiders import Outsider, outsiders_in
from .raising import raising_steps
from .step import Move, Step, Steps


class Graph:
    """Raises ExhaustedError if the account has too many steps to test."""

    def __init__(self, account: WholeAccount, cast: Cast) -> None:
        self.account, self._cast = account, cast
        # The roles and users as they are.
        self.actors = {principal.address: cast.actor(account, principal) for principal in account.callers()}
        self._targets = Targets(self.actors.values())
        self._raising_steps: dict[Actor, list[Step]] = {}

    @cached_property
    def all_actors(self) -> list[Actor]:
        """The roles and users that can take a step, and all that their edits can make of principals."""
        found = dict.fromkeys(
            one for one in self.actors.values() if not one.principal.path.startswith(SERVICE_LINKED_PATH)
        )
        unvisited = deque(found)
        while unvisited:
            for step in self._raising_steps_of(unvisited.popleft()):
                if step.target not in found:
                    found[step.target] = None
                    unvisited.append(step.target)
        return list(found)

    @cached_property
    def entrances(self) -> dict[object, list[tuple[Outsider, Step]]]:
        """For each outsider, by its key, how each role's trust names it, and its step into that role."""
        entrances: dict[object, list[tuple[Outsider, Step]]] = {}
        account, rulebook = self.account.caller.account, self._cast.rulebook
        for role in (actor for actor in self.actors.values() if actor.policies.trust):
            trust = role.policies.trust or {}
            for outsider in outsiders_in(trust, TRUST, ENTRY_ACTIONS, role.as_target, account, rulebook):
                # The condition says who the outsider is, so it takes nothing from the step's certainty.
                step = Step(role, (Move(outsider.action, outsider.permit),), Certainty.UNCONDITIONAL)
                entrances.setdefault(outsider.key, []).append((outsider, step))
        return entrances

    def paths_from(
        self, starts: Mapping[Actor, Steps], at_least: Certainty, avoiding: Container[Actor] = ()
    ) -> dict[Actor, Steps]:
        """Return the shortest path to each actor that these lead to. The search ends at the first administrator."""
        paths, unvisited = dict(starts), deque(starts)
        if any(actor.is_administrator for actor in starts):
            return paths
        while unvisited:
            actor = unvisited.popleft()
            for step in self._steps_from(actor, at_least, paths):
                if step.target in avoiding:
                    continue
                paths[step.target] = (*paths[actor], step)
                if step.target.is_administrator:
                    return paths
                unvisited.append(step.target)
        return paths

    def paths_to(self, goals: Iterable[Actor], at_least: Certainty) -> dict[Actor, Steps]:
        """Return, for each actor that leads to one of the goals, its shortest path there. A goal's own is empty."""
        paths: dict[Actor, Steps] = dict.fromkeys(goals, ())
        frontier = dict(paths)
        while frontier:
            targets, earlier = Targets(frontier), {}
            for actor in (actor for actor in self.all_actors if actor not in paths):
                entering = self._cast.entrant(actor).steps_into(targets, at_least)
                raising = (
                    one for one in self._raising_steps_of(actor) if one.certainty >= at_least and one.target in frontier
                )
                if step := next(entering, None) or next(raising, None):
                    earlier[actor] = (step, *frontier[step.target])
            paths.update(earlier)
            frontier = earlier
        return paths

    def _steps_from(self, actor: Actor, at_least: Certainty, visited: Mapping[Actor, Steps]) -> Iterator[Step]:
        self._cast.rulebook.spend()
        yield from self._cast.entrant(actor).steps_into(self._targets, at_least, skipping=visited)
        for step in self._raising_steps_of(actor):
            if step.certainty >= at_least and step.target not in visited:
                yield step

    def _raising_steps_of(self, actor: Actor) -> list[Step]:
        if actor not in self._raising_steps:
            self._raising_steps[actor] = raising_steps(actor, self.account, self._cast, self._targets)
        return self._raising_steps[actor]
