"""How the resources of one task bear on each other, as far as the scheduler has to know."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from ..model.findings import TaskEffects
from ..model.planning import Planning
from ..model.resource import Resource
from ..model.view import exists
from ..planning.planner import Planner
from .links import Link, Prerequisites, Stage, Strength, link, prerequisites
from .workers import Workers

# Both are by the resources' positions in the task.
Planners = Sequence[Planner[Any]]
Plannings = Sequence[Planning[Any]]


class Ordered(NamedTuple):
    """The plannings of a task, in the form in which they have a safe order, and that order."""

    plannings: Plannings
    prerequisites: Prerequisites


class Coordination:
    """For resources that can all be planned at once, since no plan needs what another one's writes will return."""

    # Whether a resource that cannot be planned keeps all the others from writing.
    needs_every_plan = False

    def plan(self, planners: Planners, earlier: Plannings, positions: Collection[int], workers: Workers) -> Plannings:
        """Plan the resources at these positions anew, and then judge them. A verdict can depend on the other plans."""
        plannings = list(earlier)

        def plan(position: int) -> None:
            planner = planners[position]
            plannings[position] = planner.plan(planner.read(plannings[position]))

        def judge(position: int) -> None:
            planner = planners[position]
            plannings[position] = planner.check_references(planner.pass_gate(plannings[position]))

        workers.each(plan, positions)
        if len(plannings) > 1 and planners[0].mode.needs_policies:
            effects = TaskEffects(effect for planning in plannings for effect in planning.sure_effects())
            plannings = [replace(planning, task_effects=effects) for planning in plannings]
        # Another host between two of these plans would have the account compared anew for each.
        with ExitStack() as turn:
            if (first := next((one for one in positions if plannings[one].is_to_change), None)) is not None:

                def take_turn(planning: Planning[Any]) -> Planning[Any]:
                    turn.enter_context(planners[first].turn_to_be_judged())
                    return planning

                plannings[first] = plannings[first].then(take_turn)
            workers.each(judge, positions)
        return plannings

    def order(self, planners: Planners, plannings: Plannings) -> Ordered:
        """Put the plans in order. Only a subclass knows of links that no single plan can tell."""
        return in_linked_order(plannings, ())

    def depends_on(self, later: int, earlier: int) -> bool:
        """Tell whether a resource that waits for another is skipped if that one fails."""
        return True

    def is_waited_for(self, position: int) -> bool:
        """Tell whether another resource needs this one's work in the background to end."""
        return False

    def rests_on_predictions(self, position: int) -> bool:
        """Tell whether a resource has to be planned again when its turn comes in a real run."""
        return False

    def plan_again(self, position: int, states: Sequence[Any]) -> Planning[Any]:
        """Plan such a resource from AWS, and pass the gate. `states` are those of all resources as last seen."""
        raise NotImplementedError

    def prefetch(self, resources: Sequence[Resource[Any]]) -> None:
        """Read many resources at once, where that is cheaper than each reading for itself."""


def in_linked_order(plannings: Plannings, links: Collection[Link]) -> Ordered:
    """Order the plans by these links, and by what each says that it needs and uses."""
    active = {position: one for position, one in enumerate(plannings) if one.error or one.calls}
    return Ordered(plannings, prerequisites(active, [*_links_in_plans(active), *links]))


def _links_in_plans(active: dict[int, Planning[Any]]) -> Iterator[Link]:
    """Yield the links that single plans tell.

    A call waits for the creation of what it `needs`. A resource changes after those that it `uses`, and before those
    of them that are deleted.
    """
    positions = {one.resource.address: position for position, one in active.items()}
    plans = {position: one.judged for position, one in active.items() if one.judged}
    deleted = {position for position, judged in plans.items() if not exists(judged.after)}
    new = {position for position in active if position not in plans or not exists(plans[position].before)}
    needed = {positions.get(address) for judged in plans.values() for call in judged.calls for address in call.needs}
    creations = {position: Stage(position, rest=False) for position in new & needed}

    for position, judged in plans.items():
        first, rest = creations.get(position, Stage(position)), Stage(position)
        for index, call in enumerate(judged.calls):
            others = (positions[address] for address in call.needs if address in positions)
            for other in (other for other in others if other in creations):
                reason = f"{judged.title} needs {active[other].resource.title}"
                yield Link(creations[other], rest if index else first, reason, Strength.ADVISABLE)
        for other in sorted({positions[address] for address in judged.plan.uses if address in positions} - {position}):
            reason = f"{judged.title} uses {active[other].resource.title}"
            if other in deleted:
                yield link(position, other, reason, Strength.ADVISABLE)
            elif position not in deleted:
                yield Link(Stage(other), first, reason, Strength.CUSTOMARY)
