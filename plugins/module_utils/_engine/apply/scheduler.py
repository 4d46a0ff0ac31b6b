"""Plan all resources of a task, stop if any plan is refused, and apply them in order. Most tasks have just one."""

from __future__ import annotations

import functools
import graphlib
import heapq
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

from ..._aws.client import Aws
from ..._values.clock import Backoff, Stopped, stop_on
from ..._values.errors import TaskError
from ..context import TaskAws
from ..journal.store import JournalError
from ..model.effect import Effects
from ..model.mode import Mode
from ..model.resource import Resource
from .order import Precedence, Stage, dependencies
from .read_back import ReadBack
from .reconciler import Reconciler

Submit = Callable[[Callable[[], None]], "futures.Future[None]"]


def schedule(
    resources: Sequence[Resource[Any]],
    aws: TaskAws,
    mode: Mode,
    concurrency: int = 1,
    prefetch: Callable[[Sequence[Resource[Any]]], None] = lambda resources: None,
    coordinate: Callable[[Sequence[Reconciler[Any]]], Sequence[Precedence]] = lambda runs: (),
) -> tuple[list[Reconciler[Any]], list[Stage]]:
    """Converge the resources, and return their reconcilers with the order of their writes.

    `prefetch` may read many resources back at once. `coordinate` sees all the plans, and says which wait for which.
    """
    runs = [Reconciler(resource, aws, mode) for resource in resources]
    graph: dict[Stage, set[Stage]] = {}
    read_backs: list[ReadBack] = []
    with ExitStack() as locks:
        try:
            with _workers(min(concurrency, len(runs))) as submit:
                _prepare(runs, runs, mode, submit)
                if not mode.check:
                    _prepare([run for run in runs if run.forget_overtaken_refusal()], runs, mode, submit)
                    _check_for_drift(runs, aws, mode)
                    locks.enter_context(_taking_turns(runs, aws))
                    _prepare([run for run in runs if _is_to_write(run) and run.overtaken], runs, mode, submit)
                graph = dependencies(runs, coordinate(runs))
                _hold_back_if_refused(runs, mode)
                _walk(graph, concurrency, submit, lambda stage: _apply(stage, graph[stage], runs))
                read_backs = [ReadBack(run) for run in runs]
                _read_back(read_backs, aws, submit, prefetch)
                detecting = (run for run in runs if run.resource.detects_drift)
                _wait_for(submit(functools.partial(run.attempt, Reconciler.detect_drift)) for run in detecting)
            if not mode.check:
                _wait_settle_time(runs, aws)
            # What is left is to say what was written, which a timeout must not cut short.
            mode.time_limit.lift()
        except Stopped:
            for run in runs:
                if not run.plans or run.planned.calls or (run.resource.detects_drift and not run.drift):
                    run.error = run.error or mode.time_limit.error()
        for read_back in read_backs or map(ReadBack, runs):
            _tell_later_tasks(read_back)
        _note_progress(runs, mode)
    order: list[Stage] = []
    _walk(graph, 1, _at_once, order.append)
    return runs, order


def _prepare(some: Sequence[Reconciler[Any]], runs: Sequence[Reconciler[Any]], mode: Mode, submit: Submit) -> None:
    """Plan some of the runs, and only then judge them, since one's verdict can depend on what the others change."""
    _wait_for(submit(functools.partial(run.attempt, Reconciler.draft)) for run in some)
    if some and len(runs) > 1 and mode.needs_policies:
        effects = Effects(effect for run in runs for effect in run.drafted_effects())
        for run in runs:
            run.task_effects = effects
    _wait_for(submit(functools.partial(run.attempt, Reconciler.review)) for run in some)


def _check_for_drift(runs: Sequence[Reconciler[Any]], aws: TaskAws, mode: Mode) -> None:
    approved, writers = mode.approved, list(filter(_is_to_write, runs))
    if approved is not None and writers and not any(run.error for run in runs):
        # Imported late, as is all that only an approved plan needs.
        from .contract import refuse_if_drifted

        writers[0].attempt(lambda run: refuse_if_drifted(run, aws, approved))


def _note_progress(runs: Sequence[Reconciler[Any]], mode: Mode) -> None:
    if mode.approved is not None and not mode.check:
        from .contract import note_ended

        for run in runs:
            run.attempt(functools.partial(note_ended, approved=mode.approved))


def _hold_back_if_refused(runs: Sequence[Reconciler[Any]], mode: Mode) -> None:
    """Keep all resources from writing if one plan is refused, or if an approved plan could be applied only in part."""
    is_refused = any(run.refusals for run in runs)
    breaks_approval = mode.approved is not None and any(run.error for run in runs)
    for run in runs:
        run.held_back = is_refused or breaks_approval


def _wait_settle_time(runs: Sequence[Reconciler[Any]], aws: Aws) -> None:
    seconds = max((run.resource.wait.settle_time for run in runs if run.changed), default=0)
    if seconds:
        aws.clock.sleep(seconds)


def _is_to_write(run: Reconciler[Any]) -> bool:
    return not run.error and bool(run.planned.calls)


def _taking_turns(runs: Sequence[Reconciler[Any]], aws: TaskAws) -> AbstractContextManager[None]:
    """Wait until no other host or background task of the run is writing these resources.

    One whose account is not known yet is about to be created, and AWS lets only one of several creates through.
    """
    writers = [run for run in runs if _is_to_write(run) and run.located.account]
    addresses = (str(run.resource.kind.completed(aws, run.located)) for run in writers)
    backoff = Backoff(aws.clock, max((run.resource.wait.timeout for run in writers), default=0), longest=0.5)
    return aws.task.journal.locking(addresses, backoff.pause)


def _tell_later_tasks(read_back: ReadBack) -> None:
    """Add the writes to the journal. If that fails so does the task, since later ones might trust a stale read."""
    try:
        read_back.tell_later_tasks()
    except JournalError as error:
        read_back.run.error = read_back.run.error or error
    except TaskError as error:
        read_back.run.warnings.append(f"Later tasks will not wait for this change to show: {error}")


def _apply(stage: Stage, prerequisites: Iterable[Stage], runs: Sequence[Reconciler[Any]]) -> None:
    """Make a stage's calls, unless one that it waits for has failed."""
    run = runs[stage.run]
    if run.held_back or run.error:
        return
    for other in sorted(prerequisites):
        cause = runs[other.run]
        if cause.error and not (other.is_first and cause.first_stage_done):
            run.skipped_for = cause.skipped_for or cause.resource.title
            run.error = TaskError(f"Skipped, because {run.skipped_for} failed.")
            return
    if not run.mode.check:
        run.attempt(Reconciler.apply_first_stage if stage.is_first else Reconciler.apply)


def _walk(graph: dict[Stage, set[Stage]], width: int, submit: Submit, visit: Callable[[Stage], None]) -> None:
    """Visit each stage after those that it waits for, up to `width` at a time.

    Of the stages that are ready, the first listed goes first, so a single worker always takes the same order.
    """
    sorter = graphlib.TopologicalSorter(graph)
    sorter.prepare()
    ready: list[Stage] = []
    running: dict[futures.Future[None], Stage] = {}
    while sorter.is_active():
        for stage in sorter.get_ready():
            heapq.heappush(ready, stage)
        while ready and len(running) < width:
            stage = heapq.heappop(ready)
            running[submit(functools.partial(visit, stage))] = stage
        for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
            future.result()
            sorter.done(running.pop(future))


def _read_back(
    read_backs: list[ReadBack], aws: Aws, submit: Submit, prefetch: Callable[[Sequence[Resource[Any]]], None]
) -> None:
    """Read the resources back, in rounds, until each shows its writes or has given up."""
    start = aws.clock.now()
    backoff = Backoff(aws.clock, math.inf)
    while pending := [read_back for read_back in read_backs if read_back.pending]:
        waited = aws.clock.now() - start
        # If this fails, each resource reads for itself, and reports what it meets.
        with suppress(TaskError):
            prefetch([read_back.run.resource for read_back in pending])
        _wait_for(submit(functools.partial(read_back.look, waited)) for read_back in pending)
        timeouts = [read_back.run.resource.wait.timeout for read_back in pending if read_back.pending]
        if timeouts:
            next_timeout = min((timeout for timeout in timeouts if timeout > waited), default=math.inf)
            backoff.pause(until=start + next_timeout)


@contextmanager
def _workers(count: int) -> Iterator[Submit]:
    """Yield a function that starts work on one of `count` threads. For one worker, no thread is started."""
    if count <= 1:
        yield _at_once
        return
    stop = threading.Event()
    pool = futures.ThreadPoolExecutor(count, initializer=stop_on, initargs=(stop,))
    try:
        yield pool.submit
    finally:
        # After Ctrl-C or the task's timeout, the workers start no further call, and nobody waits for them.
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _at_once(work: Callable[[], None]) -> futures.Future[None]:
    future: futures.Future[None] = futures.Future()
    work()
    future.set_result(None)
    return future


def _wait_for(started: Iterable[futures.Future[None]]) -> None:
    for future in list(started):
        future.result()
