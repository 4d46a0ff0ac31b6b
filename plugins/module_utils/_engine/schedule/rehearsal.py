"""Planning resources that take what others return, as stacks take outputs.

All are first planned and judged as a check would do it: in order, each from what those before it are predicted to
leave. That is the rehearsal, and nothing is written unless all of it passes. A resource whose prerequisites have
changed is then planned once more, from AWS and through the gate, just before its own writes.

The order itself follows in part from what is read. So the rehearsal has three passes:

1. Sketch each plan, in the order that the options give. What depends on no other resource is read ahead, all at once.
2. Plan each resource, in the full order. The sketch's read is used again unless the predictions before it differ.
3. Judge each plan on top of all before it. It waits for every other plan on which its verdict has rested.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

from ..._values.errors import SkippedError
from ..context import TaskAws
from ..journal.lines import JournalEffect
from ..model.planning import Planning
from ..model.resource import Resource
from ..reads.effects import for_the_journal
from .coordination import Coordination, Ordered, Planners, Plannings
from .links import Link, Stage, prerequisites
from .workers import Workers, in_order

# For each resource, those that it waits for.
_Waits = dict[int, set[int]]
# What one plan is to leave, by kind and name.
_Prediction = dict[tuple[str, str], list[JournalEffect]]
# Those of the plans that write.
_Predictions = dict[int, _Prediction]


class Rehearsal(Coordination, ABC):
    """Resources are known by their position in the task."""

    # The order is not known without them all.
    needs_every_plan = True

    def __init__(self) -> None:
        self._planners: Planners = ()
        self._plannings: list[Planning[Any]] = []
        self._prerequisites: _Waits = {}
        # Those, and the resources on whose predictions a verdict has rested.
        self._waits_for: _Waits = {}
        self._predictions: _Predictions = {}
        # For each resource, its latest read, and the predictions that this has rested on.
        self._reads: dict[int, tuple[_Predictions, Planning[Any]]] = {}

    @abstractmethod
    def declared_links(self) -> Iterable[Link]:
        """Return the links that the options give."""

    @abstractmethod
    def all_links(self, plannings: Plannings) -> Iterable[Link]:
        """Return those, and the links that these sketched plans show."""

    @abstractmethod
    def read_ahead(self, position: int, aws: TaskAws) -> None:
        """Read what of a resource depends on no other, so that its next read need not."""

    @abstractmethod
    def resource_after(self, position: int, prerequisites: Mapping[int, Any]) -> Resource[Any]:
        """Return a resource with what it takes from the states of its prerequisites."""

    def plan(self, planners: Planners, earlier: Plannings, positions: Collection[int], workers: Workers) -> Plannings:
        """Rehearse the whole task, since a new plan for one resource can change that of any other."""
        self._planners, self._plannings, self._reads = planners, list(earlier), {}
        self._set_order(self.declared_links())
        workers.each(lambda position: self.read_ahead(position, planners[position].aws), range(len(planners)))
        workers.walk(partial(self._rehearse, is_sketch=True), self._prerequisites)
        if not any(planning.error for planning in self._plannings):
            self._set_order(self.all_links(self._plannings))
            workers.walk(partial(self._rehearse, is_sketch=False), self._prerequisites)
        if any(planning.error for planning in self._plannings):
            return [planner.leave_unjudged(one) for planner, one in zip(planners, self._plannings, strict=True)]
        order = in_order(self._waits_for)

        def judge(index: int) -> None:
            position, consulted = order[index], set[int]()
            self._plannings[position] = self._gated(position, self._plannings[position], order[:index], consulted)
            self._waits_for[position] |= consulted

        workers.each(judge, range(len(order)))
        return self._plannings

    def order(self, planners: Planners, plannings: Plannings) -> Ordered:
        return Ordered(
            plannings, {Stage(later): set(map(Stage, earlier)) for later, earlier in self._waits_for.items()}
        )

    def depends_on(self, later: int, earlier: int) -> bool:
        return earlier in self._prerequisites[later]

    def is_waited_for(self, position: int) -> bool:
        return any(position in earlier for earlier in self._waits_for.values())

    def rests_on_predictions(self, position: int) -> bool:
        return bool(self._predictions_before(position))

    def plan_again(self, position: int, states: Sequence[Any]) -> Planning[Any]:
        planner = self._planners[position]
        resource = self.resource_after(
            position, {earlier: states[earlier] for earlier in self._prerequisites[position]}
        )
        planning = planner.plan(planner.read(self._plannings[position].anew(resource)))
        if planner.mode.guards:
            planning = planning.then(partial(self._predict, position))
            planning = self._gated(position, planning, self._running_beside(position), set())
        return planner.pass_gate(planning)

    def _set_order(self, links: Iterable[Link]) -> None:
        stages = prerequisites(range(len(self._plannings)), links)
        self._prerequisites = {later.position: {one.position for one in earlier} for later, earlier in stages.items()}
        self._waits_for = {position: set(earlier) for position, earlier in self._prerequisites.items()}

    def _rehearse(self, position: int, is_sketch: bool) -> None:
        """Plan one resource from what its prerequisites are to leave, and predict what it leaves itself."""
        planner, plannings = self._planners[position], self._plannings
        earlier = sorted(self._prerequisites[position])
        self._predictions.pop(position, None)
        for other in earlier:
            if error := plannings[other].error:
                cause = SkippedError.cause_of(error, self._planners[other].aws.subject)
                plannings[position] = plannings[position].anew().failed(SkippedError(cause))
                return

        predictions = self._predictions_before(position)
        resource = self.resource_after(position, {other: plannings[other].end_state for other in earlier})
        with planner.aws.rehearsing(partial(_predicted, predictions, set())):
            read_after, read = self._reads.get(position, (None, None))
            if read is None or read_after != predictions:
                read = planner.read(plannings[position].anew(resource))
                self._reads[position] = predictions, read
            read = replace(read, resource=resource)
            planning = planner.plan_unasked(read) if is_sketch else planner.plan(read, is_provisional=bool(predictions))
        plannings[position] = planning.then(partial(self._predict, position))

    def _predict(self, position: int, planning: Planning[Any]) -> Planning[Any]:
        """Note what a plan is to leave, for the resources that come after it."""
        planner = self._planners[position]
        if planning.is_to_change:
            prediction: _Prediction = {}
            for one in for_the_journal(planner.aws, planning.sure_effects(), planner.mode.secrets, is_prediction=True):
                prediction.setdefault((one.kind, one.name), []).append(one)
            self._predictions[position] = prediction
        return planning

    def _gated(
        self, position: int, planning: Planning[Any], others: Iterable[int], consulted: set[int]
    ) -> Planning[Any]:
        """Pass a plan through the gate on top of the others' predictions, and add those that matter to `consulted`."""
        planner = self._planners[position]
        predictions = {other: self._predictions[other] for other in others if other in self._predictions}
        with planner.aws.rehearsing(partial(_predicted, predictions, consulted)):
            return planner.check_references(planner.pass_gate(planning))

    def _running_beside(self, position: int) -> list[int]:
        """Return the resources that may run beside one. A new plan for it may touch what its rehearsal did not."""
        later = {position}
        order = in_order(self._waits_for)
        for other in order:
            if self._waits_for[other] & later:
                later.add(other)
        earlier = self._ancestors(position)
        return [other for other in order if other not in later and other not in earlier]

    def _predictions_before(self, position: int) -> _Predictions:
        """Return the predictions of a resource's ancestors, each after those that it waits for."""
        order = TopologicalSorter(self._ancestors(position)).static_order()
        return {other: self._predictions[other] for other in order if other in self._predictions}

    def _ancestors(self, position: int) -> _Waits:
        """Return the part of the order that a resource waits for, directly or not."""
        ancestors: _Waits = {}
        unvisited = set(self._waits_for[position])
        while unvisited:
            other = unvisited.pop()
            ancestors[other] = self._waits_for[other]
            unvisited |= ancestors[other] - ancestors.keys()
        return ancestors


def _predicted(predictions: _Predictions, consulted: set[int], kind: str, name: str | None) -> list[JournalEffect]:
    """Return what the plans predict of one resource or a whole kind, and add those that do to `consulted`."""
    found = []
    for position, prediction in predictions.items():
        keys = [key for key in prediction if key[0] == kind] if name is None else prediction.keys() & {(kind, name)}
        for key in keys:
            consulted.add(position)
            found += prediction[key]
    return found
