"""What a reviewer gets of a task: the access that changes, and the diff."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..._values.secrets import mask
from ..._values.text import printable
from ..._values.unknown import show_unknown_names
from ..model.mode import Mode
from ..model.outcome import Ended
from ..model.plan import JudgedPlan
from ..model.resource import Result
from ..secrets.discretion import Discretion
from .diff import ViewChange, diff_entries

if TYPE_CHECKING:
    from ..._policy.explain.results import SubjectJudgement


def review(ended: Sequence[Ended[Any]], judgements: Sequence[Sequence[SubjectJudgement]], mode: Mode) -> Result:
    """Return the task's `access` and, if it is asked for, its `diff`."""
    access, lines = _summary([judgement for of_resource in judgements for judgement in of_resource], mode)
    if unplanned := [one.resource.title for one in ended if not one.judged_plans]:
        access = {"reason": f"{unplanned[0]} could not be planned", **access, "verdict": "unknown"}
    return {"access": access, "diff": _diff(ended, lines, mode)} if mode.diff else {"access": access}


def judgements_of(ended: Ended[Any], discretion: Discretion) -> list[SubjectJudgement]:
    """Return a judgement for each subject whose access one resource changes."""
    plans = _plans_to_show(ended)
    changes = [change for judged in plans for change in discretion.of(judged).findings.changes]
    paths = [judged.findings.paths for judged in plans]
    if not changes and not any(found.opened or found.unchecked for found in paths):
        return []
    # This loads the solver, which a converged task does not need.
    from .access import judge_changes, judge_paths

    secrets = [*ended.mode.secrets, *(one for plan in plans for one in plan.secrets)]
    of_paths = (judgement for found in paths for judgement in judge_paths(found, ended.mode, secrets))
    return [*judge_changes(changes, ended.mode, secrets, ended.aws), *of_paths]


def _plans_to_show(ended: Ended[Any]) -> list[JudgedPlan[Any]]:
    """Return the plans that changed something, or that would have."""
    wanted = [delivery.judged for delivery in ended.deliveries if delivery.may_have_applied]
    if ended.is_not_fully_applied:
        wanted += [judged for judged in ended.judged_plans[-1:] if judged.calls]
    return [judged for judged in ended.judged_plans if any(judged is other for other in wanted)]


def _summary(judgements: Sequence[SubjectJudgement], mode: Mode) -> tuple[Result, list[str]]:
    """Return the task's access as data, and in sentences."""
    if not judgements:
        return {"verdict": "same", "gained": [], "lost": []}, []
    from .access import access_lines, combined_access, without_repeats

    distinct = without_repeats(judgements)
    return combined_access(distinct), access_lines(distinct, mode.kinds.plurals)


def _diff(ended: Sequence[Ended[Any]], access_lines: Sequence[str], mode: Mode) -> list[Result]:
    plans = [(judged, [*mode.secrets, *judged.secrets]) for one in ended for judged in _plans_to_show(one)]
    remarks = [mask(line, secrets) for judged, secrets in plans for line in _resource_lines(judged)]
    text = "".join(f"{printable(show_unknown_names(line))}\n" for line in (*access_lines, *remarks))
    prepared = [{"prepared": f"{text}\n"}] if text else []
    changes = (ViewChange(judged.title, judged.before, judged.after, secrets) for judged, secrets in plans)
    return prepared + diff_entries(changes, mode.kinds.plurals)


def _resource_lines(judged: JudgedPlan[Any]) -> list[str]:
    """Say what becomes of each resource that the plan's own holds, and what was not checked."""
    changes = judged.plan.resource_changes
    sentences = [change.as_sentence() for change in changes]
    sentences += [f"{change.title} {opening}" for change in changes for opening in change.ingress]
    return [f"{judged.title}: {line}" for line in (*sentences, *judged.plan.unchecked)]
