"""Telling a stale read: it still shows a value that a write of this run has replaced.

Any other value is fresh. So a change by somebody else, or a spelling that AWS chose, keeps nobody waiting.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._values.unknown import UNKNOWN
from ..journal.lines import JournalOverwrites
from ..model.delivery import Delivery
from ..model.kinds import Address
from ..model.view import UNIQUE_ID, Fact, Place, Unread, View, differences, hash_of, value_of, was_read

# In place of a digest, for a value that was not read.
_ANY_VALUE = "*"


class Overwrites:
    """For each fact of one resource, digests of the values that writes replaced, and of those that are now expected."""

    def __init__(self, entries: Iterable[JournalOverwrites] = ()) -> None:
        self._replaced: dict[Fact, set[str]] = {}
        self._written: dict[Fact, set[str]] = {}
        self._forgotten: list[Place] = []
        for entry in entries:
            self.add_from_journal(entry)

    @classmethod
    def of(cls, writes: Iterable[Delivery]) -> Overwrites:
        history = cls()
        for delivery in writes:
            history.add_delivery(delivery)
        return history

    def __bool__(self) -> bool:
        return bool(self._written)

    def add_from_journal(self, entry: JournalOverwrites) -> None:
        self.forget(place if isinstance(place, str) else (place[0], place[1]) for place in entry.forgotten)
        for section, name, replaced, expected in entry.facts:
            self.replace((section, name), replaced, expected)
        if entry.deleted:
            # A delete takes with it what its task never read.
            for expected in self._written.values():
                expected.add(digest(None))

    def add_delivery(self, delivery: Delivery, may_have_failed: bool = False) -> None:
        """Note what a write changed. If it `may_have_failed`, the old values are as likely as the new ones."""
        self.forget(delivery.call.forgets)
        for fact, old_values, new_value in _effects(delivery):
            old = set(map(digest, old_values))
            still_possible = self._written.get(fact, old) if may_have_failed else set()
            self.replace(fact, old, {digest(new_value), *still_possible})

    def replace(self, fact: Fact, old: Iterable[str], expected: Iterable[str]) -> None:
        """Note, as digests, that a write has replaced the `old` values of a fact, and what it should have now."""
        self._replaced.setdefault(fact, set()).update(old, self._written.get(fact, ()))
        self._written[fact] = set(expected)

    def stale(self, view: View) -> list[Fact]:
        """Return the facts whose value in `view` is one that a write has replaced."""
        if self._is_another_resource(view):
            return []
        return [fact for fact in self.unexpected(view) if self._was_replaced(fact, value_of(view, fact))]

    def unexpected(self, view: View) -> list[Fact]:
        """Return the facts whose value in `view` is not the one that the writes should have left."""
        read = (fact for fact in self._written if was_read(view, fact[0]))
        return [fact for fact in read if not self._is_expected(fact, value_of(view, fact))]

    def accept(self, view: View) -> None:
        """Take `view` for what the writes have led to."""
        for fact in self.unexpected(view):
            self._written[fact] = {digest(value_of(view, fact))}

    def for_the_journal(self, address: Address, time: float, deleted: bool = False) -> JournalOverwrites:
        facts = [[*fact, sorted(self._replaced[fact]), sorted(expected)] for fact, expected in self._written.items()]
        return JournalOverwrites(*address, time=time, facts=facts, forgotten=self._forgotten, deleted=deleted)

    def _is_another_resource(self, view: View) -> bool:
        """Tell whether the run has deleted the resource, and the view is of one that somebody has made since."""
        fact = (UNIQUE_ID, "")
        unique_id = value_of(view, fact)
        is_deleted = self._written.get(fact) == {digest(None)}
        return is_deleted and bool(unique_id) and self._has_real_ids(fact) and not self._was_replaced(fact, unique_id)

    def _has_real_ids(self, fact: Fact) -> bool:
        """A create that was not read back leaves only a predicted id, which tells no resource from another."""
        return self._replaced[fact].isdisjoint({digest(""), digest(UNKNOWN)})

    def _is_expected(self, fact: Fact, value: Any) -> bool:
        if isinstance(value, Unread):
            return self._written[fact] != {digest(None)}
        return digest(value) in self._written[fact]

    def _was_replaced(self, fact: Fact, value: Any) -> bool:
        replaced = self._replaced[fact]
        if value is None:
            return digest(None) in replaced
        return isinstance(value, Unread) or _ANY_VALUE in replaced or digest(value) in replaced

    def forget(self, places: Iterable[Place]) -> None:
        """Stop expecting anything of these facts and sections."""
        for place in places:
            self._forgotten.append(place)
            for fact in [fact for fact in self._written if place in (fact, fact[0])]:
                del self._written[fact], self._replaced[fact]


def _effects(delivery: Delivery) -> list[tuple[Fact, list[Any], Any]]:
    """Return each fact that a call changed, with the values that it may have had before, and the one it has now."""
    new_values = dict((*delivery.call.leaves, *delivery.observed))
    if not delivery.judged:
        return [(fact, [], value) for fact, value in new_values.items()]
    before, after, shows = delivery.judged.before, delivery.judged.after, delivery.call.shows
    for fact in differences(before, after):
        if fact in shows or fact[0] in shows:
            new_values.setdefault(fact, value_of(after, fact))
    if delivery.rolled_back:
        return [(fact, [value], value_of(before, fact)) for fact, value in new_values.items()]
    earlier_views = (before, *delivery.judged.between)
    return [(fact, [value_of(view, fact) for view in earlier_views], value) for fact, value in new_values.items()]


def digest(value: Any) -> str:
    """Return a short hash of a value. Policies that mean the same have the same one."""
    if isinstance(value, Unread):
        return _ANY_VALUE
    return hash_of(value)[:16]
