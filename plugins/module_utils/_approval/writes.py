"""The first rule: a write is a reviewed one.

It is, if it ends as one record does, and each of its calls is one of that record's or says no more than that outcome.
It may have fewer calls or other ones, since hosts come in any order, and an earlier run may have been cut off.
Parts of several records do not add up to one, since nobody reviewed their sum.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._engine.model.compatibility import has_placeholder, is_compatible, is_compatible_text, unpaired
from .._engine.model.resource_change import Disposal, Replacement, ResourceChange
from .._engine.model.view import Fact, label, speaks_of, value_of
from .digests import fits
from .plan import RecordSummary
from .record import Record, RecordedCall
from .timeline import Timeline, in_words

IN_PLAYBOOK = "the playbook has changed since the review"


def unreviewed_write(proposed: Record, record: Record, later: Sequence[RecordSummary]) -> str | None:
    """Say how a plan is not the write of a record. `later` are the resource's records after that one."""
    # A precaution only sets up or removes a temporary safeguard, and the outcome shows that none is left.
    others = unpaired([call for call in proposed.calls if not call.precaution], record.calls, _is_same_call)
    outcome_is_known = bool(proposed.changes) and all(speaks_of(record.end, fact) for fact in proposed.changes)
    if unexplained := [call for call in others if not (call.outcome_says_all and outcome_is_known)]:
        return _as_unreviewed(unexplained[0], record)

    facts = _ending_otherwise(proposed, record, later)
    if facts and others:
        return _as_unreviewed(others[0], record)
    return (
        f"{IN_PLAYBOOK} ({in_words(f'{label(fact)} would not end as reviewed' for fact in facts)})" if facts else None
    )


def unreviewed_losses(proposed: Record, record: Record, namesakes: Iterable[Record]) -> str | None:
    """Say what the plan replaces or removes, or may, although the review did not show that.

    Any record of the same resource counts, since one task may execute what another has proposed.
    """
    losses = [change for change in proposed.resource_changes or () if change.is_loss]
    reviewed = [one.resource_changes for one in namesakes] if losses else []
    if None not in reviewed:
        shown = [change for changes in reviewed for change in changes or () if change.is_loss]
        if unreviewed := [loss.as_loss() for loss in losses if not any(_is_shown_by(loss, one) for one in shown)]:
            return f"it {in_words(unreviewed)}, which the review did not show"
    return _unchecked_data(proposed, record)


def _is_alike(call: RecordedCall, reviewed: RecordedCall) -> bool:
    return reviewed.action == call.action and is_compatible_text(reviewed.target, call.target)


def _is_same_call(call: RecordedCall, reviewed: RecordedCall) -> bool:
    return _is_alike(call, reviewed) and not _differing_parameters(reviewed, call)


def _differing_parameters(reviewed: RecordedCall, call: RecordedCall) -> list[str]:
    names = {**reviewed.content, **call.content}
    differing = [name for name in names if not is_compatible(reviewed.content.get(name), call.content.get(name))]
    return differing + [
        name for name, items in reviewed.lists.items() if not is_compatible(items, call.lists.get(name))
    ]


def _as_unreviewed(call: RecordedCall, record: Record) -> str:
    namesakes = (one for one in record.calls if _is_alike(call, one) and one.reason == call.reason)
    differing = next(filter(None, (_differing_parameters(one, call) for one in namesakes)), None)
    how = f"with another {in_words(differing)}" if differing else "which was not planned"
    return f"{IN_PLAYBOOK}: it would call {call.action} ({call.reason}), {how}"


def _ending_otherwise(proposed: Record, record: Record, later: Sequence[RecordSummary]) -> list[Fact]:
    """Return the facts that either of the two changes, and that the plan does not leave as reviewed.

    Leaving out a reviewed call, such as that for a boundary, ends in a state that nobody saw.
    """

    def is_as_written_later(fact: Fact) -> bool:
        value = value_of(proposed.end, fact)
        return speaks_of(proposed.end, fact) and any(
            fact in write.changes and fits(write.changes[fact], value) for write in later
        )

    facts = [mismatch.fact for mismatch in Timeline([record.end]).mismatches(proposed.end)]
    facts += (fact for fact in record.changes if not speaks_of(proposed.end, fact) and not has_placeholder(fact[1]))
    return [one for one in facts if one in proposed.changes or (one in record.changes and not is_as_written_later(one))]


def _unchecked_data(proposed: Record, record: Record) -> str | None:
    """A resource that holds data is changed only if one of the two runs could check that it is not replaced."""
    unchecked = [
        change
        for change in proposed.resource_changes or ()
        if change.holds_data and change.replacement is Replacement.UNCHECKED and not _has_checked(record, change)
    ]
    if not unchecked:
        return None
    return (
        f"neither the review nor this run could check whether it replaces {in_words(one.title for one in unchecked)}, "
        f"which holds data, since {unchecked[0].unchecked_reason}. Allow this run cloudformation:CreateChangeSet"
    )


def _has_checked(record: Record, change: ResourceChange) -> bool:
    """Tell whether a review knew if its update replaces the resource of this change."""
    if record.resource_changes is None:
        return False
    own = [other for other in record.resource_changes if other.logical_id == change.logical_id]
    if own:
        return all(other.replacement is not Replacement.UNCHECKED for other in own)
    return not record.unchecked


def _is_shown_by(loss: ResourceChange, reviewed: ResourceChange) -> bool:
    is_same_loss = loss.logical_id == reviewed.logical_id and loss.action == reviewed.action
    return is_same_loss and reviewed.disposal in (loss.disposal, Disposal.DESTROYED)
