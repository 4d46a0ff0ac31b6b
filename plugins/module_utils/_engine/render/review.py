"""What a reviewer gets of a task: the access that changes, the diff, and the records for the report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..._values.secrets import mask
from ..._values.sharing import SharingParser
from ..._values.text import printable
from ..._values.unknown import show_unknown_names
from ..apply.reconciler import Reconciler
from ..context import TaskAws
from ..model.mode import Mode
from ..model.plan import Planned
from ..model.resource import Result
from .diff import ViewChange, diff_entries
from .discretion import Discretion, note_secret_policies
from .records import report_resource

if TYPE_CHECKING:
    from .access import SubjectJudgement


def review(runs: Sequence[Reconciler[Any]], results: Sequence[Result], aws: TaskAws, mode: Mode) -> Result:
    """Return the task's `access` and `diff`, and add its resources to the report. `results` are their own."""
    discretion = Discretion(aws.task.journal)
    judgements = [_judgements(run, discretion) for run in runs]
    access, lines = _summary([judgement for of_run in judgements for judgement in of_run])
    if unplanned := [run.resource.title for run in runs if not run.plans]:
        access = {"reason": f"{unplanned[0]} could not be planned", **access, "verdict": "unknown"}
    shared: Result = {"access": access}
    if mode.diff:
        shared["diff"] = _diff(runs, lines)
    for run in (run for run in runs if run.plans):
        note_secret_policies(aws.task.journal, run.resource.secret_policies(run.state), run.secrets())
    if mode.reported:
        parser = SharingParser()
        for run, result, of_run in zip(runs, results, judgements, strict=True):
            report_resource(run, result, of_run, discretion, parser)
            # The records of a large task then take the memory that its plans have had.
            run.release()
    return shared


def _plans_to_show(run: Reconciler[Any]) -> list[Planned[Any]]:
    """Return the plans that changed something, or that would have."""
    wanted = [step.planned for step in run.executor.steps if step.may_have_applied]
    if run.is_not_fully_applied and run.plans and run.planned.calls:
        wanted.append(run.planned)
    return [planned for planned in run.plans if any(planned is other for other in wanted)]


def _judgements(run: Reconciler[Any], discretion: Discretion) -> list[SubjectJudgement]:
    plans = _plans_to_show(run)
    changes = [change for planned in plans for change in discretion.of(planned).findings.changes]
    paths = [planned.findings.paths for planned in plans]
    if not changes and not any(found.opened or found.unchecked for found in paths):
        return []
    # This loads the solver, which a converged task does not need.
    from .access import judge_changes, judge_paths

    secrets = [*run.mode.secrets, *(one for plan in plans for one in plan.secrets)]
    of_paths = (judgement for found in paths for judgement in judge_paths(found, run.mode, secrets))
    return [*judge_changes(changes, run.mode, secrets), *of_paths]


def _summary(judgements: Sequence[SubjectJudgement]) -> tuple[Result, list[str]]:
    """Return the task's access as data, and in sentences."""
    if not judgements:
        return {"verdict": "same", "gained": [], "lost": []}, []
    from .access import access_lines, combined_access, without_repeats

    distinct = without_repeats(judgements)
    return combined_access(distinct), access_lines(distinct)


def _diff(runs: Sequence[Reconciler[Any]], access_lines: Sequence[str]) -> list[Result]:
    plans = [(planned, [*run.mode.secrets, *planned.secrets]) for run in runs for planned in _plans_to_show(run)]
    remarks = [mask(line, secrets) for planned, secrets in plans for line in _resource_lines(planned)]
    text = "".join(f"{printable(show_unknown_names(line))}\n" for line in (*access_lines, *remarks))
    prepared = [{"prepared": f"{text}\n"}] if text else []
    changes = (ViewChange(planned.title, planned.before, planned.after, secrets) for planned, secrets in plans)
    return prepared + diff_entries(changes)


def _resource_lines(planned: Planned[Any]) -> list[str]:
    """Say what becomes of each resource that the plan's own holds, and what was not checked."""
    sentences = [change.as_sentence() for change in planned.plan.resource_changes]
    return [f"{planned.title}: {line}" for line in (*sentences, *planned.plan.unchecked)]
