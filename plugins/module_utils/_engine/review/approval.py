"""Deciding whether a record of the approved plan covers the plan that a task is about to apply.

It does if all four of these hold:

1. The resource, and all that the verdict on access rested on, is as the record has it: before, after or in between.
2. Each of the plan's calls is one of the record's. The plan may have fewer, since an earlier run may have been cut off.
3. The plan ends where the record ends, and reaches nobody whom the review did not judge.
4. The review showed each resource that the plan replaces or removes, or may. For a resource that holds data, at
   least one of the two runs could check that.

One record must cover the whole plan. Parts of several could add up to a state that nobody reviewed.
Nothing here reads or remembers anything. progress.py knows which records are used up.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from ..model.record import PlanRecord, RecordedCall
from ..model.resource_change import Disposal, Replacement, ResourceChange
from ..model.view import Fact, differences, exists, is_policy, label, value_of, was_read
from .basis import Leeway, policy_problems, unjudged_subjects
from .compatibility import is_compatible, is_compatible_text, unpaired
from .mismatches import in_words, view_mismatches

IN_AWS = "AWS has changed since the review"
_IN_PLAYBOOK = "the playbook has changed since the review"
_USED = f"{_IN_PLAYBOOK}: an earlier task of this run has made this change already"


class Approval(NamedTuple):
    """The record that covers a plan, or else the reason why none does."""

    record: PlanRecord | None = None
    objection: str = ""


def approve(
    plan: PlanRecord, approved: Sequence[PlanRecord], used: Collection[str] = (), related: Sequence[PlanRecord] = ()
) -> Approval:
    """Find the first of the `approved` records that covers the plan, and whose id is not among the `used`.

    `related` are the records of the managed policies on which the plan rests.
    """
    records = records_of_same_resource(plan, approved)
    if not records:
        place = f"account {plan.address.account}"
        if plan.address.region:
            place += f" in {plan.address.region}"
        return Approval(objection=f"the reviewed playbook did not have it in {place}, or had it under no_log")

    interim = interim_policies([*records, *related])
    objections: list[tuple[PlanRecord, str]] = []
    for index, record in enumerate(records):
        later = [other for other in records[index + 1 :] if other.address == record.address and other.calls]
        leeway = Leeway(later, _peers(plan, record, approved), interim)
        objection = record.defect or _objection(plan, record, leeway)
        objection = objection or _unreviewed_losses(plan, records) or _unchecked_data(plan, record)
        if not objection and record.id not in used:
            return Approval(record)
        objections.append((record, objection or _USED))

    def best_explanation_first(pair: tuple[PlanRecord, str]) -> tuple[bool, bool, bool]:
        """That is an unused record which has the plan's calls."""
        record, _objection = pair
        return _unreviewed_call(plan, record) is not None, not record.calls, record.id in used

    _record, best = min(objections, key=best_explanation_first)
    return Approval(objection=best)


def records_of_same_resource(plan: PlanRecord, approved: Sequence[PlanRecord]) -> list[PlanRecord]:
    """Return the records with the plan's address or, if there are none, those whose unknown name may be the plan's."""
    name = plan.address.name
    same_place = [record for record in approved if record.address._replace(name=name) == plan.address]
    same_name = [record for record in same_place if record.address.name == name]
    return same_name or [record for record in same_place if is_compatible_text(record.address.name, name)]


def interim_policies(records: Iterable[PlanRecord]) -> list[Any]:
    """Return the documents that a run can leave behind when it is cut off.

    They are what precautions write, a role's trust on its way, and each document that a managed policy has.
    """
    documents: list[Any] = []
    for record in records:
        documents += [value for call in record.calls if call.precaution for value in call.content.values()]
        documents += [value_of(state, ("trust policy", "")) for state in record.between]
        documents += [value_of(state, ("document", "")) for state in record.states]
    return list(filter(is_policy, documents))


def _peers(plan: PlanRecord, record: PlanRecord, approved: Sequence[PlanRecord]) -> list[PlanRecord]:
    """Return the records of the same task on other hosts, if their order cannot matter.

    Hosts run at the same time. Where each only adds Allows, no order grants more than all of them together.
    """
    if not (plan.basis.only_adds_allows and record.basis.only_adds_allows):
        return []
    others = (one for one in approved if one.task == record.task and one.host != record.host and one.calls)
    return [one for one in others if one.basis.only_adds_allows and one.address.account == record.address.account]


def _objection(plan: PlanRecord, record: PlanRecord, leeway: Leeway) -> str | None:
    if objection := _unreviewed_start(plan, record, leeway):
        return objection
    other_call = _unreviewed_call(plan, record)
    if other_call and not _goes_back(plan, record, leeway.later):
        return other_call
    return _unreviewed_end(plan, record, leeway)


def _unreviewed_start(plan: PlanRecord, record: PlanRecord, leeway: Leeway) -> str | None:
    """Check the first rule."""
    if plan.before is None or record.before is None:
        return None
    peers = (one for one in leeway.peers if one.address == record.address)
    states = [state for one in (record, *leeway.later, *peers) for state in one.states]
    problems = [*policy_problems(plan, record, leeway, at_end=False), *view_mismatches(plan.before, states)]
    return f"{IN_AWS} ({in_words(problems)})" if problems else None


def _unreviewed_call(plan: PlanRecord, record: PlanRecord) -> str | None:
    """Check the second rule. Each reviewed call covers at most one of the plan's."""

    def is_alike(call: RecordedCall, reviewed: RecordedCall) -> bool:
        return reviewed.action == call.action and is_compatible_text(reviewed.target, call.target)

    def is_covered(call: RecordedCall, reviewed: RecordedCall) -> bool:
        if call.instead_of == reviewed.action:
            # Their parameters differ, and the third rule checks that their effect does not.
            return is_compatible_text(reviewed.target, call.target)
        return is_alike(call, reviewed) and not _differing_parameters(reviewed, call)

    # A precaution only sets up or removes a temporary safeguard, and the third rule checks that none is left.
    uncovered = unpaired([call for call in plan.calls if not call.precaution], record.calls, is_covered)
    if not uncovered:
        return None
    call = uncovered[0]
    namesakes = (one for one in record.calls if is_alike(call, one) and one.reason == call.reason)
    differing = next(filter(None, (_differing_parameters(one, call) for one in namesakes)), None)
    how = f"with another {in_words(differing)}" if differing else "which was not planned"
    return f"{_IN_PLAYBOOK}: it would call {call.action} ({call.reason}), {how}"


def _goes_back(plan: PlanRecord, record: PlanRecord, later: Sequence[PlanRecord]) -> bool:
    """Tell whether an earlier run has got past this record, so that the task returns from a later reviewed state.

    The review has no calls for that. In IAM, which is global, the two states say all that the calls do.
    """
    if plan.address.region or not record.calls or not exists(record.end_state) or plan.before is None:
        return False
    is_past_it = bool(view_mismatches(plan.before, record.states))
    return is_past_it and any(not view_mismatches(plan.before, one.states) for one in later)


def _unreviewed_end(plan: PlanRecord, record: PlanRecord, leeway: Leeway) -> str | None:
    """Check the third rule. Leaving out a reviewed call, such as the boundary, ends in a state that nobody saw."""
    actual, reviewed = plan.end_state, record.end_state
    if record.before is None:
        # Of a resource that did not exist, the review knew only the tags that the task sets, and the policies.
        reviewed = {section: facts for section, facts in reviewed.items() if section == "tag"}
        actual = {section: facts for section, facts in actual.items() if section in reviewed}
    # The first rule has checked the facts that other hosts change, as long as neither plan touches them.
    peers = (one for one in leeway.peers if one.address == record.address)
    of_peers = {fact for one in peers for fact in _changed_facts(one)} - {
        *_changed_facts(record),
        *_changed_facts(plan),
    }
    facts = [one.fact for one in view_mismatches(actual, [reviewed]) if one.fact not in of_peers]
    if any(call.instead_of for call in plan.calls):
        # The second rule may not have compared its parameters, so the review must have seen all that it changes.
        facts += [fact for fact in _changed_facts(plan) if not was_read(record.end_state, fact[0])]
    if facts:
        return f"{_IN_PLAYBOOK} ({in_words(f'{label(fact)} would not end as reviewed' for fact in facts)})"
    problems = [
        *policy_problems(plan, record, leeway, at_end=True),
        *unjudged_subjects(plan.basis, record.basis, plan.title),
    ]
    return f"{IN_AWS} ({in_words(problems)})" if problems else None


def _unreviewed_losses(plan: PlanRecord, records: Sequence[PlanRecord]) -> str | None:
    """Check the fourth rule. Any record of the stack counts, since one task may execute what another has proposed."""
    if any(record.resource_changes is None for record in records):
        return None
    shown = [change for record in records for change in record.resource_changes or () if change.is_loss]
    losses = (change for change in plan.resource_changes or () if change.is_loss)
    unreviewed = [loss.as_loss() for loss in losses if not any(_is_shown_by(loss, other) for other in shown)]
    return f"it {in_words(unreviewed)}, which the review did not show" if unreviewed else None


def _unchecked_data(plan: PlanRecord, record: PlanRecord) -> str | None:
    """Check the rest of the fourth rule."""
    unchecked = [
        change
        for change in plan.resource_changes or ()
        if change.holds_data and change.replacement is Replacement.UNCHECKED and not _has_checked(record, change)
    ]
    if not unchecked:
        return None
    return (
        f"neither the review nor this run could check whether it replaces {in_words(one.title for one in unchecked)}, "
        f"which holds data, since {unchecked[0].unchecked_reason}. Allow this run cloudformation:CreateChangeSet"
    )


def _has_checked(record: PlanRecord, change: ResourceChange) -> bool:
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


def _changed_facts(record: PlanRecord) -> list[Fact]:
    return list(differences(record.before or {}, record.end_state))


def _differing_parameters(reviewed: RecordedCall, call: RecordedCall) -> list[str]:
    names = {**reviewed.content, **call.content}
    differing = [name for name in names if not is_compatible(reviewed.content.get(name), call.content.get(name))]
    return differing + [
        name for name, items in reviewed.lists.items() if not is_compatible(items, call.lists.get(name))
    ]
