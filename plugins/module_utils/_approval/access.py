"""The third rule: a write leaves nobody with access beyond the reviewed states.

Nearly every write leaves each principal exactly as its record does. Only where hosts come in another order, or a run
is resumed or cut short, does the solver have to compare what the write gains with the states of the whole review.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._access.facts import TESTED_TAGS, Views, by_statement, is_principal, parts_in, policies_in
from .._engine.model.compatibility import has_placeholder
from .._engine.model.findings import Basis, Reading
from .._engine.model.kinds import Address
from .._engine.model.view import ANYTHING, Fact, View, is_policy, value_of
from .._policy.compare import action_gained_beyond
from .._policy.model.change import NO_POLICIES, NOBODY, Policies, PolicyChange, trust_change
from .digests import fits, is_digest, only_allows
from .plan import ApprovedPlan, History
from .timeline import Mismatch, Timeline, in_words
from .unseen import IN_AWS, Aliases, title_of

_NO_STATEMENT: dict[str, Any] = {"Statement": []}

# Reads the facts of an entry from AWS. It takes the entry's address and its name.
ReadEntry = Callable[[Address, str], View]


class _NotKnownError(Exception):
    """A reviewed state has a policy that may deny, and of which only the digest is known."""


class AccessCheck:
    """Holds one plan to the third rule. `number` is that of the record which has its write."""

    def __init__(
        self, approved: ApprovedPlan, actual: Basis, number: int, aliases: Aliases, read: ReadEntry, arn_start: str
    ) -> None:
        self._approved, self._actual, self._number, self._aliases = approved, actual, number, aliases
        self._read, self._arn_start = read, arn_start
        self._bases = approved.record(number).bases

    def objection(self) -> str | None:
        """Say who would gain more than the review has shown."""
        strangers = list(self._unreviewed_paths())
        for address, reading in self._actual.readings.items():
            # What is in a linked account is held to the second rule, and to the paths.
            if address.account or not (reading.is_judged and self._was_to_be_judged(address, reading)):
                continue
            if reading.is_unread:
                return f"{IN_AWS} (its policies can no longer be read)"
            differing = self._differences(address)
            action = self._gained_beyond(address, reading) if differing != [] else None
            title = self._title(address)
            if action and differing:
                return f"{title} would gain {action} in a state that the review did not have ({in_words(differing)})"
            if action:
                strangers.append(f"it now also affects {title}")
        return f"{IN_AWS} ({in_words(strangers)})" if strangers else None

    def _reviewed(self, address: Address) -> Address:
        return self._aliases.get(address, address)

    def _history(self, address: Address) -> History:
        return self._approved.history(self._reviewed(address)) or History()

    def _was_to_be_judged(self, address: Address, reading: Reading) -> bool:
        """Tell whether the review has judged an entry or ruled it out. If not, its verdict has allowed for anything."""
        if own := [basis.readings[one] for basis in self._bases if (one := self._reviewed(address)) in basis.readings]:
            return not any(one.is_unread for one in own)
        if not is_principal(address):
            # If the review did not know its name, the call pins what it gets, and the second rule what it loses.
            return bool((self._approved.history(address) or History()).judged_by)
        is_looked_up = any(set(basis.holders_of).intersection(reading.found_through) for basis in self._bases)
        return is_looked_up or all(
            one.is_complete and (one.covers_paths or not reading.is_handed_over) for one in self._bases
        )

    def _parts(self, address: Address) -> dict[Address, Reading]:
        """Return the readings of an entry, and of the groups and managed policies that it is to have."""
        reading = self._actual.readings.get(address)
        parts = {address: reading} if reading else {}
        for part in parts_in(reading.after) if reading else ():
            parts.update(self._parts(part))
        return parts

    def _differences(self, address: Address) -> list[Mismatch] | None:
        """Return how the plan leaves an entry otherwise than its record does, or None if that has not read it."""

        def in_basis(basis: Basis) -> Iterator[Mismatch]:
            for part, reading in self._parts(address).items():
                if reviewed := basis.readings.get(self._reviewed(part)):
                    found = Timeline([reviewed.after]).mismatches(by_statement(reading.after))
                    yield from (one._replace(owner=title_of(part, reading.name)) for one in found)

        bases = (basis for basis in self._bases if self._reviewed(address) in basis.readings)
        return min((list(in_basis(basis)) for basis in bases), key=len, default=None)

    def _gained_beyond(self, address: Address, reading: Reading) -> str | None:
        """Return an action that somebody gains through an entry, and that no reviewed state gives them."""
        parts = self._actual.readings
        before = policies_in(address, lambda one: parts[one].before if one in parts else {}, self._arn_start)
        after = policies_in(address, lambda one: parts[one].after if one in parts else {}, self._arn_start)
        if not is_principal(address):
            change = PolicyChange(NOBODY, "resource", before, after, partial=True, owner=self._approved.account)
            return action_gained_beyond(change, list(self._states(address)))

        if reading.is_handed_over or _trusts_more(after, before):
            before = NO_POLICIES
        # Whoever newly comes to act as a principal was reviewed to get it as it is from then on.
        states = self._states(address, since=self._number if reading.is_handed_over else 0)
        with_its_callers = [state for state in states if not _trusts_more(after, state)]
        return action_gained_beyond(PolicyChange(NOBODY, "identity", before, after), with_its_callers)

    def _states(self, address: Address, since: int = 0) -> Iterator[Policies]:
        """Yield an entry's policies in each reviewed state, the latest first."""
        reviewed = self._reviewed(address)
        for number in reversed([one for one in self._history(address).judged_by if one >= since]):
            for basis in (one for one in self._approved.record(number).bases if reviewed in one.readings):
                for side in ("after",) if since == number != 0 else ("after", "before"):
                    try:
                        policies = policies_in(address, self._views(address, basis, side), self._arn_start)
                    except _NotKnownError:
                        continue
                    yield policies

    def _views(self, subject: Address, basis: Basis, side: str) -> Views:
        """Return a reviewed state, with the value itself in place of each digest and each value with a placeholder."""
        at_hand = [
            value
            for reading in self._parts(subject).values()
            for view in (reading.after, reading.before)
            for facts in by_statement(view).values()
            for value in facts.values()
        ]

        def view(address: Address) -> View:
            reviewed = self._reviewed(address) if address not in basis.readings else address
            if reviewed not in basis.readings:
                return {}
            reading = basis.readings[reviewed]
            stored: View = getattr(reading, side)
            known = {
                section: {
                    name: self._value(reviewed, reading.name, (section, name), one, at_hand)
                    for name, one in facts.items()
                }
                for section, facts in stored.items()
            }
            # A plan of an earlier format has no tags.
            actual = self._actual.readings.get(address)
            return {TESTED_TAGS: actual.after.get(TESTED_TAGS, {}) if actual else {}, **known}

        return view

    def _value(self, address: Address, name: str, fact: Fact, stored: Any, at_hand: Sequence[Any]) -> Any:
        if stored == ANYTHING != fact[1]:
            # Plan format 1 leaves a role's trust free.
            actual = self._actual.readings.get(address)
            return actual and value_of(actual.after, fact)
        if fact[1] == ANYTHING or not (is_digest(stored) or (is_policy(stored) and has_placeholder(stored))):
            return stored

        def candidates() -> Iterator[Any]:
            yield from at_hand
            yield from (self._approved.history(address) or History()).timeline.values(fact)
            if is_digest(stored) and not only_allows(stored) and not has_placeholder(name):
                yield value_of(by_statement(self._read(address, name)), fact)

        value = next((one for one in candidates() if not is_digest(one) and fits(stored, one)), stored)
        if not is_digest(value):
            return value
        if only_allows(value):
            return _NO_STATEMENT
        if fact[0] in ("tag", TESTED_TAGS):
            # No policy can name this value.
            return str(value)
        raise _NotKnownError

    def _unreviewed_paths(self) -> Iterator[str]:
        """Name each path between two principals that the plan opens, and that no record has."""
        routes = [one for one in self._actual.routes or () if one.start not in (None, one.end)]
        if not (routes and all(basis.covers_paths for basis in self._bases)):
            return
        is_any_reviewed = any(basis.routes is None for basis in self._bases)
        for route in routes:
            start, end = (self._reviewed(one or route.end) for one in (route.start, route.end))
            is_among_the_known = is_any_reviewed and all(map(self._approved.history, (start, end)))
            if not (is_among_the_known or self._approved.has_route(route._replace(start=start, end=end))):
                first, last = (self._title(one or route.end) for one in (route.start, route.end))
                yield f"it now opens a path {'through' if route.is_entered else 'from'} {first} to {last}"

    def _title(self, address: Address) -> str:
        reading = self._actual.readings.get(address)
        return title_of(address, reading.name if reading else address.name)


def _trusts_more(policies: Policies, than: Policies) -> bool:
    if policies.trust is None or policies.trust == than.trust:
        return False
    return action_gained_beyond(trust_change(NOBODY, than.trust, policies.trust), ()) is not None
