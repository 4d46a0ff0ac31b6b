"""Plan all resources of a task, stop if any plan is refused, and apply them in order. Most tasks have just one."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Any

from ..._aws.client import Aws
from ..._values.clock import Backoff, Stopped
from ..._values.errors import TaskError
from ..context import TaskAws
from ..journal.entries import JournalError
from ..model.mode import Mode
from ..model.resource import Resource
from ..model.view import exists
from .contract import note_ended, note_what_is_done, refuse_if_drifted
from .coordination import Coordination, Runs
from .order import Stage
from .read_back import ReadBack
from .reconciler import Reconciler
from .workers import Workers, in_order, workers_in


def schedule(
    resources: Sequence[Resource[Any]], aws: TaskAws, mode: Mode, coordination: Coordination
) -> tuple[list[Reconciler[Any]], list[Stage]]:
    """Converge the resources, and return their reconcilers with the order of their writes."""
    runs = [Reconciler(resource, aws, mode) for resource in resources]
    graph: dict[Stage, set[Stage]] = {}
    read_backs: list[ReadBack] = []
    with ExitStack() as locks:
        try:
            with workers_in(aws.lanes, len(runs)) as workers:

                def plan(some: Runs) -> None:
                    if some:
                        coordination.plan(some, runs, workers)

                plan(runs)
                if not mode.check:
                    plan([run for run in runs if run.forget_overtaken_refusal()])
                    _check_for_drift(runs, aws, mode)
                    locks.enter_context(_taking_turns(runs, aws))
                    plan([run for run in runs if _is_to_write(run) and run.overtaken])
                graph = coordination.order(runs)
                _hold_back_if_refused(runs, coordination.needs_every_plan or mode.approved is not None)
                workers.walk(lambda stage: _apply(stage, graph[stage], runs, coordination), graph)
                read_backs = [ReadBack(run) for run in runs]
                _read_back(read_backs, aws, workers, coordination)
                detecting = (run for run in runs if run.resource.detects_drift)
                workers.each(lambda run: run.attempt(Reconciler.detect_drift), detecting)
            if not mode.check:
                _wait_settle_time(runs, aws)
            # What is left is to say what was written, which a timeout must not cut short.
            mode.time_limit.lift()
        except Stopped as stopped:
            for run in runs:
                has_work_left = not run.plans or (run.planned.calls and not run.has_ended)
                if has_work_left or (run.resource.detects_drift and not run.drift):
                    run.error = run.error or stopped.error
        for read_back in read_backs or map(ReadBack, runs):
            _tell_later_tasks(read_back)
        aws.task.inexact.extend(run.resource.title for run in runs if not _is_as_announced(run))
        _note_progress(runs, mode)
    return runs, in_order(graph)


def _is_as_announced(run: Reconciler[Any]) -> bool:
    """Tell whether a resource's effects are all that its writes did. Work in the background may do more."""
    return not (run.error or run.held_back or run.disputed or any(step.call.awaits for step in run.executor.steps))


def _check_for_drift(runs: Runs, aws: TaskAws, mode: Mode) -> None:
    approved, writers = mode.approved, list(filter(_is_to_write, runs))
    if approved is None or any(run.error for run in runs):
        return
    if writers:
        writers[0].attempt(lambda run: refuse_if_drifted(run, aws, approved))
    elif mode.reported:
        note_what_is_done(aws, approved)


def _note_progress(runs: Runs, mode: Mode) -> None:
    if mode.approved is not None and not mode.check:
        for run in runs:
            run.attempt(functools.partial(note_ended, approved=mode.approved))


def _hold_back_if_refused(runs: Runs, needs_every_plan: bool) -> None:
    """Keep all resources from writing if one plan is refused, or if one that is needed could not be made."""
    is_stopped = any(run.refusals or (needs_every_plan and run.error) for run in runs)
    for run in runs:
        run.held_back = is_stopped


def _wait_settle_time(runs: Runs, aws: Aws) -> None:
    seconds = max((run.resource.wait.settle_time for run in runs if run.changed), default=0)
    if seconds:
        aws.clock.sleep(seconds)


def _is_to_write(run: Reconciler[Any]) -> bool:
    return not run.error and bool(run.planned.calls)


def _taking_turns(runs: Runs, aws: TaskAws) -> AbstractContextManager[None]:
    """Wait until no other host or background task of the run is writing these resources.

    One that is about to be created needs no lock, since AWS lets only one of several creates through.
    """
    writers = [run for run in runs if _is_to_write(run) and exists(run.planned.before)]
    addresses = (str(run.resource.kind.completed(run.aws, run.located)) for run in writers)
    shared_kinds = {run.resource.kind.name for run in writers if run.resource.is_shared}
    timeout = max((run.resource.wait.timeout for run in writers), default=0)
    # A host that cannot reach the journal has the controller lock the whole kind for it.
    return aws.task.journal.locking(addresses, aws.clock, timeout, jointly=shared_kinds)


def _tell_later_tasks(read_back: ReadBack) -> None:
    """Add the writes to the journal. If that fails so does the task, since later ones might trust a stale read."""
    try:
        read_back.tell_later_tasks()
    except JournalError as error:
        read_back.run.error = read_back.run.error or error
    except TaskError as error:
        read_back.run.warnings.append(f"Later tasks will not wait for this change to show: {error}")


def _apply(stage: Stage, prerequisites: Iterable[Stage], runs: Runs, coordination: Coordination) -> None:
    """Make a stage's calls, unless one that it waits for has failed."""
    run = runs[stage.run]
    if run.held_back or run.error:
        return
    for other in sorted(prerequisites):
        cause = runs[other.run]
        has_failed = cause.error and not (other.is_first and cause.first_stage_done)
        if has_failed and coordination.depends_on(stage.run, other.run):
            run.skip(cause)
            return
    if run.mode.check:
        return
    coordination.before_writing(stage.run, runs)
    if not run.held_back:
        run.attempt(Reconciler.apply_first_stage if stage.is_first else Reconciler.apply)
    if run.error and len(runs) > 1:
        # The task's result may be a long time coming.
        run.aws.say(f"{run.aws.subject} has failed: {run.error}")


def _read_back(read_backs: list[ReadBack], aws: Aws, workers: Workers, coordination: Coordination) -> None:
    """Read the resources back, in rounds, until each shows its writes or has given up."""
    start = aws.clock.now()
    backoff = Backoff(aws.clock, math.inf)
    while pending := [read_back for read_back in read_backs if read_back.pending]:
        waited = aws.clock.now() - start
        # If this fails, each resource reads for itself, and reports what it meets.
        with suppress(TaskError):
            coordination.prefetch([read_back.run.resource for read_back in pending])
        workers.each(functools.partial(ReadBack.look, waited=waited), pending)
        timeouts = [read_back.run.resource.wait.timeout for read_back in pending if read_back.pending]
        if timeouts:
            next_timeout = min((timeout for timeout in timeouts if timeout > waited), default=math.inf)
            backoff.pause(until=start + next_timeout)
