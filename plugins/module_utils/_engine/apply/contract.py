"""What a real run owes its approved plan beyond the gate: a look at the whole account first, and a note at the end."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..._values.errors import TaskError
from ..._values.text import join_first, join_titles
from ..context import TaskAws
from ..model.approval import Approval
from ..review.gate import Refusal, Rule
from .reconciler import Reconciler

_MOST_NAMED = 3


def refuse_if_drifted(first_writer: Reconciler[Any], aws: TaskAws, approved: Approval) -> None:
    """Before the run's first write in an account, compare all that the plan holds there with AWS."""
    changed, unread = approved.look(aws.with_own_permissions(), before_writing=True)
    if unread:
        first_writer.warnings.append(
            f"This task may not read {join_titles(unread)}, so drift there is found only by a task that may."
        )
    if changed:
        named = join_first([f"{title} ({problems})" for title, problems in changed], _MOST_NAMED, "; ")
        message = (
            f"The approved plan does not cover account {aws.identity.account}: AWS has changed since the review, in "
            f"{named}. Nothing was written there. Review the run again."
        )
        first_writer.refuse([Refusal(Rule.APPROVAL, message)])


def note_what_is_done(aws: TaskAws, approved: Approval) -> None:
    """Find the reviewed writes that AWS holds already, so that the report does not miss a task that need not run."""
    # Whatever is not found to be done counts as undone.
    with suppress(TaskError):
        approved.look(aws.with_own_permissions(), before_writing=False)


def note_ended(run: Reconciler[Any], approved: Approval) -> None:
    """Tell the later tasks and the report which reviewed writes are now in effect."""
    if not run.held_back:
        approved.note_end(run.aws, run.planned, run.resource.held_names(run.state))
