"""The second rule: each fact that a write overwrites, or that its verdict reads, has one of its reviewed values.

The look at a whole account before the run's first write there makes the same comparison.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._access.facts import by_statement, other_end
from .._engine.model.compatibility import has_placeholder
from .._engine.model.findings import Basis
from .._engine.model.kinds import Address
from .._engine.model.view import View, differences, is_policy, shown, value_of
from .._values.arns import last_segment
from .plan import ApprovedPlan, History, by_home, may_be
from .record import Record
from .timeline import How, Mismatch

IN_AWS = "AWS has changed since the review"

# By the address of each entry that a verdict has read, the address under which the plan has it.
Aliases = Mapping[Address, Address]


def mismatches(approved: ApprovedPlan, address: Address, view: View, only_seen: bool = False) -> Iterator[Mismatch]:
    """Yield the facts of a view that have none of their reviewed values, or only those that the review saw in AWS."""
    for home, facts in by_home(address, by_statement(shown(view))).items():
        timeline = (approved.history(home) or History()).timeline
        for mismatch in timeline.mismatches(facts):
            # A link is one fact, whichever end has written it.
            end = other_end(home, mismatch.fact, value_of(facts, mismatch.fact))
            is_written_there = end and (approved.history(end[0]) or History()).timeline.comes_or_goes(end[1])
            if not is_written_there and (timeline.was_seen(mismatch.fact) or not only_seen):
                yield mismatch


def aliases_for(approved: ApprovedPlan, proposed: Record, record: Record) -> Aliases:
    """Pair each entry that the plan has no name for with one whose name the review could not know.

    An unknown name stands for one entry. The record's own come first, and then any that fit in all their facts.
    """
    aliases = {proposed.located: record.located}
    reviewed = {address for basis in record.bases for address in basis.readings}
    for address, reading in proposed.bases[0].readings.items() if approved.unnamed else ():
        if address in aliases or address in reviewed:
            continue
        free = [one for one in approved.unnamed if may_be(one, address) and one not in aliases.values()]
        own = [one for one in free if one in reviewed and one not in proposed.bases[0].readings]
        candidates = own if approved.history(address) else [*own, *free]
        fitting = (one for one in candidates if not any(mismatches(approved, one, reading.before)))
        if alias := next(fitting, None if approved.history(address) else next(iter(own), None)):
            aliases[address] = alias
    return aliases


def changed_since_review(
    approved: ApprovedPlan, proposed: Record, record: Record, aliases: Aliases
) -> Iterator[Mismatch]:
    """Yield each fact of a plan's resource, and of all that its verdict reads, that is not as reviewed."""
    if proposed.before is not None and record.before is not None:
        yield from mismatches(approved, record.located, proposed.start)
    for address, reading in proposed.bases[0].readings.items():
        found = mismatches(approved, aliases.get(address, address), reading.before) if reading.is_pinned else ()
        yield from (_with_owner(mismatch, address, proposed) for mismatch in found)


def overwritten_unseen(
    approved: ApprovedPlan, proposed: Record, record: Record, aliases: Aliases
) -> Iterator[Mismatch]:
    """Yield what a write overwrites although the review had only a placeholder for it, or nothing at all."""
    timeline = (approved.history(record.located) or History()).timeline
    for fact, reviewed in record.changes.items():
        found = value_of(proposed.start, fact) if fact in proposed.changes and record.before is not None else None
        # An unknown value that a record writes stands for what this run writes, and not for what it finds there.
        if found is not None and has_placeholder(reviewed) and not timeline.explains(fact, found, reviewed):
            yield Mismatch(fact, How.DIFFERENT)

    has_them_all = all(basis.covers_overwrites for basis in record.bases)
    for address, reading in proposed.bases[0].readings.items():
        if reading.is_written and (has_them_all or (address == proposed.located and record.before is None)):
            timeline = (approved.history(aliases.get(address, address)) or History()).timeline
            before = by_statement(reading.before)
            for fact in differences(before, by_statement(reading.after)):
                if is_policy(old := value_of(before, fact)) and not timeline.explains(fact, old):
                    yield _with_owner(Mismatch(fact, How.NEW), address, proposed)


def unread_parts(actual: Basis, record: Record) -> Iterator[str]:
    """Say what the review could read or work out, and this run cannot."""
    looked_up = {reference for basis in record.bases for reference in basis.holders_of}
    was_complete = bool(record.bases) and all(basis.is_complete for basis in record.bases)
    if (was_complete and not actual.is_complete) or looked_up.intersection(actual.unread_holders_of):
        yield "its policies can no longer be read"
    elif not actual.covers_paths and record.bases and all(basis.covers_paths for basis in record.bases):
        yield "the paths that it opens can no longer be checked"


def title_of(address: Address, name: str) -> str:
    place = f" in account {address.account}" if address.account else ""
    return f"{address.kind} {last_segment(name) if name.startswith('arn:') else name}{place}"


def _with_owner(mismatch: Mismatch, address: Address, proposed: Record) -> Mismatch:
    if address == proposed.located:
        return mismatch
    return mismatch._replace(owner=title_of(address, proposed.bases[0].readings[address].name))
