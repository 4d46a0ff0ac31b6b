"""From finished reconcilers to a task's result."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..._values.secrets import mask
from ..._values.text import group_titles, join_first, join_titles, printable
from ..apply.coordination import Coordination
from ..apply.order import Stage
from ..apply.reconciler import Reconciler
from ..apply.scheduler import schedule
from ..context import TaskAws
from ..model.mode import Mode
from ..model.resource import Resource, Result
from ..model.resource_drift import DetectedDrift

_MOST_NAMED = 5


def converge(resource: Resource[Any], aws: TaskAws, mode: Mode) -> Result:
    """Bring one resource to the state that the task wants, and return the task's result."""
    runs, order = schedule([resource], aws, mode, Coordination())
    [own], shared = results_of(runs, order, aws, mode)
    return {**own, **shared}


def results_of(
    runs: Sequence[Reconciler[Any]], order: Sequence[Stage], aws: TaskAws, mode: Mode
) -> tuple[list[Result], Result]:
    """Return each resource's own result, and the keys of the task as a whole."""
    # A check's predictions go into the journal here, and must be in the order of the writes.
    positions = dict.fromkeys([*(stage.run for stage in order), *range(len(runs))])
    by_position = {position: _own_result(runs[position]) for position in positions}
    own = [by_position[position] for position in range(len(runs))]
    warnings = [printable(mask(line, run.secrets())) for run in runs for line in run.warnings]
    shared: Result = {
        "changed": any(result["changed"] for result in own),
        "plan": _in_running_order(runs, [result["plan"] for result in own], order),
        "required_permissions": sorted({*aws.permissions}.union(*(run.aws.permissions for run in runs))),
        "warnings": [*_hints(runs), *warnings],
    }
    if mode.wants_access:
        # A module is compiled anew for each task, and a plain run needs none of this.
        from .review import review

        shared.update(review(runs, own, aws, mode))
    return own, shared


def _own_result(run: Reconciler[Any]) -> Result:
    outcome: Result = {}
    run.attempt(lambda run: outcome.update(_describe(run)))
    secrets = run.secrets()
    if run.error:
        outcome = mask({**run.resource.on_failure(run.state), **run.error.result()}, secrets)
        outcome["msg"] = printable(outcome["msg"])
    if run.skipped_for:
        outcome["skipped_for"] = run.skipped_for
    plan = [
        {
            "action": step.call.action,
            "target": step.call.target,
            "reason": mask(step.call.reason, secrets),
            "applied": step.may_have_applied,
        }
        for step in run.executor.steps
    ]
    return {"changed": run.changed, "plan": plan, **outcome}


def _describe(run: Reconciler[Any]) -> Result:
    """Return the resource's own keys: as it is or, in a check, as the plan would leave it."""
    plan = run.planned.plan
    is_prediction = run.mode.check and (plan.calls or plan.blocker) and not run.held_back
    described = run.resource.report(run.aws, plan.after if is_prediction else run.state, run.changed)
    warnings = described.pop("warnings", ())
    # They speak of how the task has left the resource.
    if not run.held_back:
        run.warnings.extend(warnings)
    if run.drift:
        described["drift"] = run.drift.resources
        run.warnings.extend(_drift_warnings(run.resource.title, run.drift))
    if is_prediction:
        run.record_prediction()
    return described


def _drift_warnings(title: str, drift: DetectedDrift) -> Iterator[str]:
    if drifted := [one["logical_resource_id"] for one in drift.resources]:
        yield f"In {title}, these have drifted: {join_first(drifted, _MOST_NAMED)}. The result's drift has the values."
    yield from (f"In {title}, {gap}." for gap in drift.gaps)


def _in_running_order(
    runs: Sequence[Reconciler[Any]], plans: Sequence[list[Result]], order: Sequence[Stage]
) -> list[Result]:
    """Merge the resources' lists of writes into one, in the order in which a single worker makes them."""
    remaining = list(plans)
    steps: list[Result] = []
    for stage in order:
        run, own = runs[stage.run], remaining[stage.run]
        count = run.planned.plan.first_stage if stage.is_first and run.plans else len(own)
        steps += own[:count]
        remaining[stage.run] = own[count:]
    return steps + [step for plan in remaining for step in plan]


def _hints(runs: Iterable[Reconciler[Any]]) -> list[str]:
    hints = group_titles((run.resource.title, hint) for run in runs for hint in run.hints)
    return [printable(f"{join_titles(titles)}, {hint}") for hint, titles in hints.items()]
