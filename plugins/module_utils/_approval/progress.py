"""How far a run has come with its approved plan. The journal's marks carry that from task to task."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._engine.journal.lines import Mark
from .._engine.journal.store import Journal
from .._engine.model.compatibility import has_placeholder
from .._engine.model.kinds import Address
from .._engine.model.view import ANYTHING, Fact, View, speaks_of, value_of
from .._values.arns import last_segment
from .digests import fits
from .plan import ApprovedPlan, History, RecordSummary
from .record import Record
from .timeline import Timeline

_TOPIC = "approval"


class Progress:
    """What one run has done with one plan in one account."""

    def __init__(self, journal: Journal, plan_id: str, approved: ApprovedPlan) -> None:
        self._journal, self._approved = journal, approved
        self._prefix = f"{plan_id} {approved.account}"

    def has(self, milestone: str) -> bool:
        return bool(self._marks(milestone))

    def note(self, milestone: str) -> None:
        self._mark(milestone, True)

    def used(self, address: Address) -> set[int]:
        """Return the numbers of a resource's records that have covered a write."""
        return set(self._marks(f"used {address}"))

    def note_used(self, address: Address, number: int) -> None:
        self._mark(f"used {address}", number)
        self._mark(f"done {address}", [[number, True]])

    def note_made(self, names: Iterable[str]) -> None:
        """Note the resources that a stack of this run holds. Their names may be made from secrets."""
        if digests := sorted(map(_digest, names)):
            self._mark("made", digests)

    def has_made(self, name: str) -> bool:
        return any(_digest(name) in digests for digests in self._marks("made"))

    def note_state(self, address: Address, view: View, was_converged: bool) -> None:
        """Note which of a resource's reviewed writes AWS now holds, as far as the view shows.

        With `was_converged`, a task has found nothing more to do, which settles what no fact can show.
        """
        writes, known = (self._approved.history(address) or History()).writes, self._done(address)
        verdicts = []
        for position, write in enumerate(writes):
            if (
                write.is_due
                and (was_converged or not _is_open(write))
                and all(speaks_of(view, one) for one in write.changes)
            ):
                is_held = _is_held(write, view, writes[position + 1 :])
                if is_held != known.get(write.number, False):
                    verdicts.append([write.number, is_held])
        if verdicts:
            self._mark(f"done {address}", verdicts)

    def left_undone(self) -> Iterator[Record]:
        """Yield the records whose writes AWS did not hold when the run last saw their resource."""
        for address in self._approved.addresses:
            done = self._done(address)
            for write in (self._approved.history(address) or History()).writes:
                if write.is_due and not done.get(write.number):
                    yield self._approved.record(write.number)

    def _done(self, address: Address) -> dict[int, bool]:
        return {number: is_done for verdicts in self._marks(f"done {address}") for number, is_done in verdicts}

    def _marks(self, key: str) -> list[Any]:
        return self._journal.marks(_TOPIC, f"{self._prefix} {key}")

    def _mark(self, key: str, value: object) -> None:
        self._journal.mark(Mark(_TOPIC, f"{self._prefix} {key}", value))


def _digest(name: str) -> str:
    return hashlib.sha256(last_segment(name).lower().encode()).hexdigest()[:16]


def _is_open(write: RecordSummary) -> bool:
    """Tell whether reading alone cannot show that a write has been made."""
    return not write.changes or any(has_placeholder(value) for value in write.changes.values())


def _is_held(write: RecordSummary, view: View, later: Sequence[RecordSummary]) -> bool:
    """Tell whether each fact that a write changes is as that leaves it, or as a later one does."""

    def is_as_left_by(one: RecordSummary, fact: Fact) -> bool:
        if fact not in one.changes:
            return False
        if has_placeholder(fact[1]):
            return not any(Timeline([{fact[0]: {fact[1]: one.changes[fact], ANYTHING: ANYTHING}}]).mismatches(view))
        return fits(one.changes[fact], value_of(view, fact))

    return all(is_as_left_by(write, fact) or any(is_as_left_by(one, fact) for one in later) for fact in write.changes)
