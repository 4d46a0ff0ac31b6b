"""An account as a graph. Its points are actors and outsiders, and its edges are steps, which are found on demand."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cached_property

from ..._account.conventions import SERVICE_LINKED_PATH
from ..._engine.model.kinds import Address
from ..._kinds.iam import GROUP
from ..._policy.solver.permits import Certainty
from ..model import Model
from .actor import Actor
from .cast import Cast
from .catalogue import EDIT_ACTIONS
from .entering import Targets
from .outsiders import Outsider
from .raising import raising_steps
from .step import Move, Step, Steps


class Graph:
    """Raises ExhaustedError if the account has too many steps to test.

    An administrator can come to do anything, so its own steps count only where paths go `through_administrators`.
    The principals among the `dead_ends` can be entered, but take no step.
    """

    def __init__(
        self, model: Model, cast: Cast, through_administrators: bool = False, dead_ends: Container[Address] = ()
    ) -> None:
        self.model, self._cast, self._through_administrators = model, cast, through_administrators
        self._dead_ends = dead_ends
        # Only AWS acts as a service-linked role.
        own = {
            address: one for address, one in model.principals.items() if not one.path.startswith(SERVICE_LINKED_PATH)
        }
        model.prefetch_policies(own.values())
        # The roles and users as they are.
        self.actors = {address: cast.as_it_is(model, address) for address in sorted(own) if address.kind != GROUP.name}
        self._raising_steps: dict[Actor, list[Step]] = {}

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.actors.values())

    @cached_property
    def all_actors(self) -> list[Actor]:
        """The roles and users, and all that their edits can make of principals."""
        found = dict.fromkeys(self.actors.values())
        unvisited = deque(filter(self._may_edit, found))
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
        for role in self.actors.values():
            for outsider in self._cast.outsiders_of(role):
                # The condition says who the outsider is, so it takes nothing from the step's certainty.
                step = Step(role, (Move(outsider.action, outsider.permit),), Certainty.UNCONDITIONAL)
                entrances.setdefault(outsider.key, []).append((outsider, step))
        return entrances

    def able_to_step_into(self, targets: Targets) -> list[Actor]:
        """Return the actors that may have a step into one of the targets, or a raising one. The others have none."""
        return [one for one in self.all_actors if one.step_actions or targets.naming(one)]

    def steps_from(
        self, actor: Actor, targets: Targets, at_least: Certainty, skipping: Container[Actor] = ()
    ) -> Iterator[Step]:
        """Yield an actor's steps into these targets, and then its steps to raised actors."""
        if (actor.is_administrator and not self._through_administrators) or actor.key[0] in self._dead_ends:
            return
        self._cast.rulebook.spend()
        yield from self._cast.entrant(actor).steps_into(self.model, targets, at_least, skipping)
        for step in self._raising_steps_of(actor):
            if step.certainty >= at_least and step.target not in skipping:
                yield step

    def paths_from(
        self, starts: Mapping[Actor, Steps], at_least: Certainty, source: object = None
    ) -> dict[Actor, Steps]:
        """Return the shortest path to each actor that these lead to. The search ends at the first administrator.

        No path goes back to its `source`, or to any actor on it.
        """
        paths, unvisited = dict(starts), deque(starts)
        if any(actor.is_administrator for actor in starts):
            return paths
        while unvisited:
            actor = unvisited.popleft()
            behind = {source, *(step.target for step in paths[actor])}
            for step in self.steps_from(actor, self.targets, at_least, skipping=paths):
                if step.target not in behind:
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
            for actor in (actor for actor in self.able_to_step_into(targets) if actor not in paths):
                steps = (step for step in self.steps_from(actor, targets, at_least) if step.target in frontier)
                if step := next(steps, None):
                    earlier[actor] = (step, *frontier[step.target])
            paths.update(earlier)
            frontier = earlier
        return paths

    def _may_edit(self, actor: Actor) -> bool:
        if EDIT_ACTIONS.isdisjoint(actor.step_actions):
            return False
        return self._through_administrators or not actor.is_administrator

    def _raising_steps_of(self, actor: Actor) -> list[Step]:
        if actor not in self._raising_steps:
            steps = raising_steps(actor, self.model, self._cast, self.targets) if self._may_edit(actor) else []
            self._raising_steps[actor] = steps
        return self._raising_steps[actor]
