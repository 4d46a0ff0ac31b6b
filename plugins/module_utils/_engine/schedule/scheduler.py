"""Plan all resources of a task, stop if any plan is refused, and apply them in order. Most tasks have just one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from typing import Any, NamedTuple

from ..._values.clock import Backoff, Stopped
from ..._values.errors import SkippedError, TaskError
from ..apply.applier import Applier
from ..apply.ending import described, tell_later_tasks
from ..context import TaskAws
from ..model.mode import Mode
from ..model.outcome import Ended
from ..model.planning import Planning
from ..model.resource import Resource
from ..model.view import exists
from ..planning.planner import Planner
from ..review.gate import check_account
from .coordination import Coordination, Plannings
from .links import Prerequisites, Stage
from .workers import Workers, in_order, workers_in


class Scheduled(NamedTuple):
    """What has become of a task's resources, and the order in which a single worker makes their writes."""

    ended: list[Ended[Any]]
    order: list[Stage]


class Scheduler:
    """Runs one task. A resource is known by its position, which is the same in all lists here."""

    def __init__(self, resources: Sequence[Resource[Any]], aws: TaskAws, mode: Mode, coordination: Coordination):
        self._aws, self._mode, self._coordination = aws, mode, coordination
        self._planners = [Planner(resource, aws, mode) for resource in resources]
        self._plannings: Plannings = [Planning(resource) for resource in resources]
        self._prerequisites: Prerequisites = {}
        self._appliers: list[Applier[Any]] = []
        self._is_refused_midway = False

    def run(self) -> Scheduled:
        """Converge the resources."""
        with ExitStack() as locks:
            try:
                with workers_in(self._aws.lanes, len(self._planners)) as workers:
                    self._plan(workers, locks)
                    self._apply(workers)
                self._wait_settle_time()
                # What is left is to say what was written, which a timeout must not cut short.
                self._mode.time_limit.lift()
            except Stopped as stopped:
                self._appliers = self._appliers or list(map(Applier, self._planners, self._plannings))
                for applier in self._appliers:
                    applier.stop(stopped.error)
            ended = [tell_later_tasks(applier.end()) for applier in self._appliers]

        order = in_order(self._prerequisites)
        for position in dict.fromkeys([*(stage.position for stage in order), *range(len(ended))]):
            ended[position] = described(ended[position])
        return Scheduled(ended, order)

    @property
    def _is_held_back(self) -> bool:
        """Whether nothing may be written, because one plan is refused, or one that is needed could not be made."""
        needs_every_plan = self._coordination.needs_every_plan or self._mode.approved is not None
        return any(one.is_refused or (needs_every_plan and one.error) for one in self._plannings)

    def _plan(self, workers: Workers, locks: ExitStack) -> None:
        """Plan and order all resources. A real run plans again what another host has written in the meantime."""
        self._plan_at(range(len(self._planners)), workers)
        if not self._mode.check:
            self._plan_at(self._overtaken(lambda planning: planning.is_refused), workers)
            self._compare_with_approved_plan()
        # Planning again could drop the refusal of a task that is held back.
        if not (self._mode.check or self._is_held_back):
            locks.enter_context(self._taking_turns())
            self._plan_at(self._overtaken(lambda planning: planning.is_to_write), workers)
        self._plannings, self._prerequisites = self._coordination.order(self._planners, self._plannings)

    def _plan_at(self, positions: Sequence[int], workers: Workers) -> None:
        if positions:
            self._plannings = self._coordination.plan(self._planners, self._plannings, positions, workers)

    def _overtaken(self, matters: Callable[[Planning[Any]], bool]) -> list[int]:
        return [
            position
            for position, planning in enumerate(self._plannings)
            if matters(planning) and self._planners[position].is_overtaken
        ]

    def _compare_with_approved_plan(self) -> None:
        """Before the run's first write in an account, compare all that an approved plan holds there with AWS."""
        approved, plannings = self._mode.approved, list(self._plannings)
        if approved is None or any(planning.error for planning in plannings):
            return
        aws = self._aws.with_own_permissions()
        first_writer = next((position for position, one in enumerate(plannings) if one.is_to_write), None)
        if first_writer is not None:
            plannings[first_writer] = plannings[first_writer].then(
                partial(check_account, aws, approved, self._mode.kinds.plurals)
            )
            self._plannings = plannings
        elif self._mode.reported:
            # The report must not miss a task that need not run. What is not found to be done counts as undone.
            with suppress(TaskError):
                approved.look(aws, before_writing=False)

    def _taking_turns(self) -> AbstractContextManager[None]:
        """Wait until no other host or background task of the run is writing these resources.

        One that is about to be created needs no lock, since AWS lets only one of several creates through.
        """
        writers = [
            (planner.aws, planning.resource, planning.address)
            for planner, planning in zip(self._planners, self._plannings, strict=True)
            if planning.is_to_write and planning.judged and exists(planning.judged.before)
        ]
        addresses = (str(resource.kind.completed(aws, address)) for aws, resource, address in writers)
        # A host that cannot reach the journal has the controller lock the whole kind for it.
        shared_kinds = {resource.kind.name for _aws, resource, _address in writers if resource.is_shared}
        timeout = max((resource.wait.timeout for _aws, resource, _address in writers), default=0)
        return self._aws.task.journal.locking(addresses, self._aws.clock, timeout, jointly=shared_kinds)

    def _apply(self, workers: Workers) -> None:
        """Make the writes, and wait until they show."""
        is_held_back = self._is_held_back
        self._appliers = [Applier(*pair, is_held_back) for pair in zip(self._planners, self._plannings, strict=True)]
        workers.walk(self._apply_stage, self._prerequisites)
        self._read_back(workers)
        workers.each(Applier.detect_drift, (applier for applier in self._appliers if applier.resource.detects_drift))

    def _apply_stage(self, stage: Stage) -> None:
        """Make a stage's calls, unless one that it waits for has failed."""
        position, applier = stage.position, self._appliers[stage.position]
        if applier.may_start and (cause := self._failed_prerequisite(stage)):
            applier.fail(SkippedError(cause))
        if self._mode.check or not applier.may_start:
            return

        self._renew(position)
        planner, applier = self._planners[position], self._appliers[position]
        if applier.may_start:
            apply = applier.apply_first_stage if stage.is_first else applier.apply
            apply(self._coordination.is_waited_for(position))
        if applier.error and len(self._appliers) > 1:
            # The task's result may be a long time coming.
            planner.aws.say(f"{planner.aws.subject} has failed: {applier.error}")

    def _renew(self, position: int) -> None:
        """Replace a plan that has rested on predictions. Once the gate refuses such a new one, nothing else starts."""
        planner, planning = self._planners[position], self._plannings[position]
        if self._is_refused_midway:
            self._appliers[position] = Applier(planner, planning, is_held_back=True)
        elif self._coordination.rests_on_predictions(position):
            # A task that is stopped meanwhile has no plan for it, and so fails.
            self._appliers[position] = Applier(planner, planning.anew())
            renewed = self._coordination.plan_again(position, [applier.state for applier in self._appliers])
            self._is_refused_midway |= renewed.is_refused
            self._appliers[position] = Applier(planner, renewed)

    def _failed_prerequisite(self, stage: Stage) -> str:
        """Return the title of the resource whose failure keeps a stage from starting, if there is one."""
        for earlier in sorted(self._prerequisites[stage]):
            other = self._appliers[earlier.position]
            is_done = earlier.is_first and other.has_first_stage
            if other.error and not is_done and self._coordination.depends_on(stage.position, earlier.position):
                return SkippedError.cause_of(other.error, self._planners[earlier.position].aws.subject)
        return ""

    def _read_back(self, workers: Workers) -> None:
        """Read the resources back, in rounds, until each shows its writes or has given up."""
        clock = self._aws.clock
        start, backoff = clock.now(), Backoff(clock, math.inf)
        while pending := [applier for applier in self._appliers if applier.is_to_read_back]:
            waited = clock.now() - start
            # If this fails, each resource reads for itself, and reports what it meets.
            with suppress(TaskError):
                self._coordination.prefetch([applier.resource for applier in pending])
            workers.each(partial(Applier.read_back, waited=waited), pending)
            if timeouts := [applier.resource.wait.timeout for applier in pending if applier.is_to_read_back]:
                next_timeout = min((timeout for timeout in timeouts if timeout > waited), default=math.inf)
                backoff.pause(until=start + next_timeout)

    def _wait_settle_time(self) -> None:
        pairs = zip(self._planners, self._appliers, strict=True)
        written = (applier.resource for planner, applier in pairs if planner.executor.has_changed)
        if seconds := max((resource.wait.settle_time for resource in written), default=0):
            self._aws.clock.sleep(seconds)
