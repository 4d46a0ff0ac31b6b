"""How the resources of one task bear on each other, as far as the scheduler has to know."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ..model.findings import TaskEffects
from ..model.resource import Resource
from .order import Precedence, Stage, dependencies
from .reconciler import Reconciler
from .workers import Workers

Runs = Sequence[Reconciler[Any]]


class Coordination:
    """For resources that can all be planned at once, since no plan needs what another one's writes will return."""

    # Whether a resource that cannot be planned keeps all the others from writing.
    needs_every_plan = False

    def plan(self, some: Runs, runs: Runs, workers: Workers) -> None:
        """Plan `some` of the runs, and then judge them. One's verdict can depend on what the others change."""
        workers.each(lambda run: run.attempt(Reconciler.draft), some)
        if len(runs) > 1 and runs[0].mode.needs_policies:
            effects = TaskEffects(effect for run in runs for effect in run.drafted_effects())
            for run in runs:
                run.task_effects = effects
        # Another host between two of these plans would have the account compared anew for each.
        with ExitStack() as turn:
            if writer := next((run for run in some if run.is_drafted_to_change), None):
                writer.attempt(lambda run: turn.enter_context(run.turn_to_be_judged()))
            workers.each(lambda run: run.attempt(Reconciler.review), some)

    def order(self, runs: Runs) -> dict[Stage, set[Stage]]:
        """Return the stages that each stage of the plans waits for."""
        return dependencies(runs, self.precedences(runs))

    def precedences(self, runs: Runs) -> Sequence[Precedence]:
        """Return the order that only all the plans together can tell."""
        return ()

    def depends_on(self, later: int, earlier: int) -> bool:
        """Tell whether a resource that waits for another is skipped if that one fails."""
        return True

    def before_writing(self, position: int, runs: Runs) -> None:
        """Called in a real run when all that this resource waits for is done."""

    def prefetch(self, resources: Sequence[Resource[Any]]) -> None:
        """Read many resources at once, where that is cheaper than each reading for itself."""
