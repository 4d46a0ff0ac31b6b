"""Planning resources that take what others return, as stacks take outputs.

All are first planned and judged as a check would do it: in order, each from what those before it are predicted to
leave. That is the rehearsal, and nothing is written unless all of it passes. A resource whose prerequisites have
changed is then planned once more, from AWS and through the gate, just before its own writes.

The order itself follows in part from what is read. So the rehearsal has three passes:

1. Sketch each plan, in the order that the options give.
2. Draft each plan, in the full order. The sketch's read is used again unless the predictions before it differ.
3. Judge each plan on top of all before it. It waits for every other plan on which its verdict has rested.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

from ..context import nothing_predicted
from ..journal.entries import Expectation
from ..model.resource import Resource
from ..reads.expected import as_expectations
from .coordination import Coordination, Runs
from .links import Link, Prerequisites, prerequisites
from .order import Stage
from .reconciler import Reconciler
from .workers import Workers, in_order

# What one plan is to leave, by kind and name.
_Prediction = dict[tuple[str, str], list[Expectation]]
# Those of the plans that write, by their position in the task.
_Predictions = dict[int, _Prediction]


class Rehearsal(Coordination, ABC):
    """Resources are known by their position in the task."""

    # The order is not known without them all.
    needs_every_plan = True

    def __init__(self) -> None:
        self._prerequisites: Prerequisites = {}
        # Those, and the resources on whose predictions a verdict has rested.
        self._waits_for: Prerequisites = {}
        self._predictions: _Predictions = {}
        # For each resource, the predictions that its latest read has rested on.
        self._read_after: dict[int, _Predictions] = {}
        self._is_refused = False

    @abstractmethod
    def declared_links(self) -> Iterable[Link]:
        """Return the links that the options give."""

    @abstractmethod
    def all_links(self, runs: Runs) -> Iterable[Link]:
        """Return those, and the links that the sketches show."""

    @abstractmethod
    def resource_after(self, position: int, prerequisites: Mapping[int, Any]) -> Resource[Any]:
        """Return a resource with what it takes from the states of its prerequisites."""

    def plan(self, some: Runs, runs: Runs, workers: Workers) -> None:
        """Rehearse the whole task, since a new plan for one resource can change that of any other."""
        self._set_order(prerequisites(len(runs), self.declared_links()))
        workers.walk(partial(self._take_turn, Reconciler.sketch, runs), self._prerequisites)
        if not any(run.error for run in runs):
            self._set_order(prerequisites(len(runs), self.all_links(runs)))
            workers.walk(partial(self._draft, runs), self._prerequisites)
        if any(run.error for run in runs):
            workers.each(lambda run: run.attempt(Reconciler.shelve), runs)
            return
        order = in_order(self._waits_for)

        def judge(index: int) -> None:
            position = order[index]
            self._waits_for[position] |= self._judge(runs[position], order[:index])

        workers.each(judge, range(len(order)))
        for position in set().union(*self._waits_for.values()):
            runs[position].executor.is_waited_for = True

    def order(self, runs: Runs) -> dict[Stage, set[Stage]]:
        return {Stage(later): set(map(Stage, earlier)) for later, earlier in self._waits_for.items()}

    def depends_on(self, later: int, earlier: int) -> bool:
        return earlier in self._prerequisites[later]

    def before_writing(self, position: int, runs: Runs) -> None:
        """Replace a plan that has rested on predictions. If the gate refuses the new one, nothing else starts."""
        run = runs[position]
        if self._is_refused:
            run.held_back = True
        elif self._predictions_before(position):
            states = {earlier: runs[earlier].state for earlier in self._prerequisites[position]}
            run.resource = self.resource_after(position, states)
            run.attempt(Reconciler.draft)
            if run.mode.guards:
                run.attempt(partial(self._predict, position))
                self._judge_beside_others(runs, position)
            run.attempt(Reconciler.review)
            self._is_refused |= bool(run.refusals)

    def _set_order(self, graph: Prerequisites) -> None:
        self._prerequisites = graph
        self._waits_for = {position: set(earlier) for position, earlier in graph.items()}

    def _draft(self, runs: Runs, position: int) -> None:
        predictions = self._predictions_before(position)
        draft = partial(
            Reconciler.draft, is_provisional=bool(predictions), from_sketch=predictions == self._read_after[position]
        )
        self._take_turn(draft, runs, position)

    def _take_turn(self, stage: Callable[[Reconciler[Any]], None], runs: Runs, position: int) -> None:
        """Plan one resource from what its prerequisites are to leave, and predict what it leaves itself."""
        run, earlier = runs[position], sorted(self._prerequisites[position])
        self._predictions.pop(position, None)
        if failed := [runs[other] for other in earlier if runs[other].error]:
            run.skip(failed[0])
            return
        predictions = self._read_after[position] = self._predictions_before(position)
        run.resource = self.resource_after(position, {other: runs[other].drafted_state for other in earlier})
        run.aws.predicted_in_task = partial(_predicted, predictions, set())
        run.attempt(stage)
        run.attempt(partial(self._predict, position))

    def _predict(self, position: int, run: Reconciler[Any]) -> None:
        if run.is_drafted_to_change:
            prediction: _Prediction = {}
            for one in as_expectations(run.aws, run.drafted_effects(), run.mode.secrets, is_prediction=True):
                prediction.setdefault((one.kind, one.name), []).append(one)
            self._predictions[position] = prediction

    def _judge(self, run: Reconciler[Any], others: Iterable[int]) -> set[int]:
        """Pass a draft through the gate on top of the others' predictions, and return those that mattered."""
        predictions = {other: self._predictions[other] for other in others if other in self._predictions}
        consulted: set[int] = set()
        run.aws.predicted_in_task = partial(_predicted, predictions, consulted)
        run.attempt(Reconciler.review)
        run.aws.predicted_in_task = nothing_predicted
        return consulted

    def _judge_beside_others(self, runs: Runs, position: int) -> None:
        """Judge a new plan on top of those that may run beside it. It may touch what its rehearsal did not."""
        later = {position}
        order = in_order(self._waits_for)
        for other in order:
            if self._waits_for[other] & later:
                later.add(other)
        earlier = self._ancestors(position)
        self._judge(runs[position], (other for other in order if other not in later and other not in earlier))

    def _predictions_before(self, position: int) -> _Predictions:
        """Return the predictions of a resource's ancestors, each after those that it waits for."""
        order = TopologicalSorter(self._ancestors(position)).static_order()
        return {other: self._predictions[other] for other in order if other in self._predictions}

    def _ancestors(self, position: int) -> Prerequisites:
        """Return the part of the order that a resource waits for, directly or not."""
        ancestors: Prerequisites = {}
        unvisited = set(self._waits_for[position])
        while unvisited:
            other = unvisited.pop()
            ancestors[other] = self._waits_for[other]
            unvisited |= ancestors[other] - ancestors.keys()
        return ancestors


def _predicted(predictions: _Predictions, consulted: set[int], kind: str, name: str | None) -> list[Expectation]:
    """Return what the plans predict of one resource or a whole kind, and add those that do to `consulted`."""
    found = []
    for position, prediction in predictions.items():
        keys = [key for key in prediction if key[0] == kind] if name is None else prediction.keys() & {(kind, name)}
        for key in keys:
            consulted.add(position)
            found += prediction[key]
    return found
