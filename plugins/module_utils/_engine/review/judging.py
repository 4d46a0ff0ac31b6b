"""Putting a plan into the form that the gate checks and a review shows: with its views, and the judge's findings."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

from ..context import TaskAws
from ..journal.announcements import turns_taken
from ..model.findings import Findings, Proposal
from ..model.mode import Mode
from ..model.plan import JudgedPlan, Plan, State
from ..model.planning import Planning


def with_findings(aws: TaskAws, mode: Mode, planning: Planning[State]) -> JudgedPlan[State]:
    """Return the plan with what it does to access, if anybody asks."""
    judged = without_findings(aws, mode, planning)
    if not (judged.calls and mode.judge):
        return judged
    # Imported late, so that a converged run does not load the solver.
    from ..secrets.masking import secrets_to_mask
    from ..secrets.privacy import with_private_values

    alternatives = list(planning.resource.alternative_effects(planning.state))
    proposal = Proposal(planning.effects(), alternatives, mode.reviewed, mode.is_review)
    found: Findings = mode.judge(aws, proposal, planning.task_effects, mode.trusted)
    findings = found._replace(changes=with_private_values(found.changes, judged.before, judged.after))
    secrets = secrets_to_mask(planning.resource.secrets(planning.state), findings.changes)
    return replace(judged, findings=findings, secrets=secrets)


def without_findings(aws: TaskAws, mode: Mode, planning: Planning[State]) -> JudgedPlan[State]:
    """Return the plan with the views of its states."""
    resource, state, plan = planning.resource, planning.state, cast(Plan[State], planning.plan)
    return JudgedPlan(
        address=resource.kind.completed(aws, resource.address) if mode.reviewed else resource.address,
        title=resource.title,
        plan=plan,
        before=resource.view(state),
        after=resource.view(plan.after),
        between=tuple(map(resource.view, plan.passes_through)),
        start=state,
        secrets=tuple(resource.secrets(state).texts) if mode.needs_policies else (),
        located_name=resource.locate(state).name,
        scope=resource.scope(),
        is_live=not mode.reported or _is_live(aws, planning),
        turn=turns_taken(aws.task.journal) if mode.reported else 0,
    )


def _is_live(aws: TaskAws, planning: Planning[Any]) -> bool:
    """Tell whether the resource was read as AWS has it, with nothing that a check has predicted."""
    effects = (one for resource in planning.own_resources for one in aws.task.journal.effects(*resource))
    place = planning.resource.kind.completed(aws, planning.address)[2:]
    return not any(one.is_prediction and (one.account, one.region) == place for one in effects)
