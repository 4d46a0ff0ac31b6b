"""The rules that every plan passes before its first write. Only a question, which is undone, is asked earlier.

A module is compiled anew for each task, so each rule imports its machinery only when it applies.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..._aws.client import Aws
from ..._values.errors import RefusedError
from ..._values.text import join_first, join_titles, printable
from ..context import TaskAws
from ..model.approval import Approval
from ..model.mode import Mode
from ..model.plan import JudgedPlan
from ..model.planning import Planning

_MOST_NAMED = 3


class GateResult(NamedTuple):
    # A sentence for each rule that the plan breaks.
    refusals: list[str]
    # Warnings about policies that AWS accepts, but that may not do what their author meant.
    hints: list[str]
    # What would pass the guards: the name of one, with a line of YAML.
    exemptions: Sequence[tuple[str, str]] = ()


def check_plan(aws: TaskAws, judged: JudgedPlan[Any], mode: Mode) -> GateResult:
    """Apply every rule to a plan. One with a malformed policy is refused for that alone."""
    linted = _lint(aws, judged)
    if linted.refusals:
        return linted
    guarded = _guards(aws, judged, mode)
    refusals = [*_losses(judged), *guarded.refusals, *_masking(judged, mode)]
    if mode.approved is not None and (objection := mode.approved.objection(aws, judged)):
        refusals.append(f"The approved plan does not cover {judged.title}: {objection}. Review the run again.")
    if mode.requires_plan and mode.approved is None and not mode.check:
        refusals.append(
            f"{judged.title} would change, and require_plan allows no write without an approved plan. Review the run, "
            "and name its plan in steady_aws_approved_plan."
        )
    return GateResult(refusals, linted.hints, guarded.exemptions)


def check_account(
    aws: TaskAws, approved: Approval, plurals: Mapping[str, str], first_writer: Planning[Any]
) -> Planning[Any]:
    """Refuse the run's first write in an account if anything that the approved plan holds there has changed."""
    changed, unread = approved.look(aws, before_writing=True)
    if unread:
        titles = printable(join_titles(unread, plurals))
        aws.task.warnings.append(
            f"This task may not read {titles}, so a change there is found only by a task that may."
        )
    if not changed:
        return first_writer
    named = join_first([f"{title} ({problems})" for title, problems in changed], _MOST_NAMED, "; ")
    message = (
        f"The approved plan does not cover account {aws.identity.account}: AWS has changed since the review, in "
        f"{named}. Nothing was written there. Review the run again."
    )
    return first_writer.failed(RefusedError(message))


def _lint(aws: Aws, judged: JudgedPlan[Any]) -> GateResult:
    """Check the policies that the plan writes. A document that AWS already holds is not checked."""
    result = GateResult([], [])
    outgoing = [call.writes for call in judged.calls if call.writes]
    if not outgoing:
        return result
    from ..._policy import lint

    for option, kind, document in outgoing:
        mistakes = lint.refusals(document, kind, aws.connection.partition("iam") if kind == "identity" else "")
        for mistake in mistakes:
            result.refusals.append(f"AWS would refuse {option} of {judged.title}: {mistake.rstrip('.')}.")
        if not mistakes:
            result.hints.extend(f"{option}: {hint}" for hint in lint.hints(document, kind))
    return result


def _losses(judged: JudgedPlan[Any]) -> list[str]:
    if not (judged.plan.forbids_losses and judged.plan.losses):
        return []
    losses = " and ".join(loss.as_loss() for loss in judged.plan.losses)
    message = (
        f"The update of {judged.title} {losses}, so it was not started. Turn fail_on_replacement off to allow that."
    )
    return [message]


def _guards(aws: Aws, judged: JudgedPlan[Any], mode: Mode) -> GateResult:
    changes, paths, _bases = judged.findings
    if not mode.guards or not (changes or paths.opened or paths.unchecked):
        return GateResult([], [])
    from ..._policy.guard.suggestions import as_yaml
    from .guarding import objections

    refusals: list[str] = []
    exemptions: list[tuple[str, str]] = []
    for guard in mode.guards:
        # Asking for the account can cost a call.
        reasons, lacking = objections(guard, judged.findings, aws.identity.account if guard.trusted else "")
        refusals += reasons
        exemptions += ((guard.name, as_yaml(exemption)) for exemption in lacking)
    return GateResult(list(dict.fromkeys(refusals)), [], exemptions)


def _masking(judged: JudgedPlan[Any], mode: Mode) -> list[str]:
    if not (mode.check and mode.reported and judged.secrets):
        return []
    from ..secrets.masking import secrets_in_grants

    subjects = dict.fromkeys(secrets_in_grants(judged.findings.changes, judged.secrets).values())
    return [
        f"{judged.title} cannot be reviewed: the value of a NoEcho parameter is also a part of what {subject} is "
        "granted, so masking it would hide the grant. Review with a stand-in that occurs nowhere else."
        for subject in subjects
    ]
