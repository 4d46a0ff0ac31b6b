"""What a real run owes its approved plan beyond the gate: a look at the whole account first, and a note at the end."""

from __future__ import annotations

from typing import Any

from ..._values.text import join_first, join_titles
from ..context import TaskAws
from ..model.approved import ApprovedPlan, Drift
from ..review.approval import IN_AWS
from ..review.gate import Refusal, Rule
from ..review.progress import checked_accounts, note_checked, note_progress
from .reconciler import Reconciler

_MOST_NAMED = 3


def refuse_if_drifted(first_writer: Reconciler[Any], aws: TaskAws, approved: ApprovedPlan) -> None:
    """Before the run's first write in an account, compare all that the plan holds there with AWS.

    The other hosts wait meanwhile, and find the account marked as checked.
    """
    if approved.find_drift is None:
        return
    journal, account = aws.task.journal, aws.identity.account
    with journal.locking([f"drift in {account}"], aws.clock):
        if account in checked_accounts(journal, approved.id):
            return
        drift = approved.find_drift(aws.with_own_permissions())
        if not drift.changed:
            note_checked(journal, approved.id, account)
    if drift.unread:
        first_writer.warnings.append(
            f"This task may not read {join_titles(drift.unread)}, so drift there is found only by a task that may."
        )
    if drift.changed:
        first_writer.refuse([_refusal(drift, account)])


def note_ended(run: Reconciler[Any], approved: ApprovedPlan) -> None:
    """Tell the later tasks and the report which reviewed writes are now in effect."""
    if not run.held_back:
        note_progress(run.aws, run.planned, run.approved_record, approved)


def _refusal(drift: Drift, account: str) -> Refusal:
    named = [f"{title} ({problems})" for title, problems in drift.changed]
    return Refusal(
        Rule.APPROVAL,
        f"The approved plan does not cover account {account}: {IN_AWS}, in {join_first(named, _MOST_NAMED, '; ')}. "
        "Nothing was written there. Review the run again.",
    )
