"""The approved plan: the reviewed writes, and the values that each fact has along the reviewed run.

The run's first task writes an index of it, by address. Each later task parses only what it needs of that.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .._access.facts import by_statement, home_of, in_part
from .._engine.journal.log import Log
from .._engine.model.compatibility import has_placeholder, is_compatible_text
from .._engine.model.findings import Route
from .._engine.model.kinds import Address
from .._engine.model.view import Fact, View, shown
from .._values.parallel import Once
from .._values.unknown import is_unknown
from .record import Record, routes_from
from .timeline import Timeline


class RecordSummary(NamedTuple):
    """A record in short."""

    # Its place in the reviewed run.
    number: int
    located: Address
    # The facts that it changes, with their new values.
    changes: dict[Fact, Any]
    # Whether it has calls that the run has to make.
    is_due: bool


@dataclass
class History:
    """All that the plan has of one resource, or of one entry of the model."""

    timeline: Timeline = field(default_factory=Timeline)
    # The records of the resource, in their order.
    writes: list[RecordSummary] = field(default_factory=list)
    # The numbers of the records whose verdicts are about its access.
    judged_by: list[int] = field(default_factory=list)
    # Its name as AWS spells it, if a verdict has read it there.
    read_as: str = ""


class ApprovedPlan:
    """The part of a plan that is in one account. Only its addresses in linked accounts have an account."""

    def __init__(self, log: Log[Any], account: str) -> None:
        self._log, self.account = log, account
        self._records: Once[Record] = Once()
        self._histories: Once[History | None] = Once()
        about: dict[str, Any] = next(iter(log.under(_key("account", account))), {})
        # All that it has a history of, and those among them whose names the review could not know.
        self.addresses = [Address(*one) for one in about.get("addresses", ())]
        linked = (Address(*one) for one in about.get("linked", ()))
        self.unnamed = [one for one in (*self.addresses, *linked) if has_placeholder(one.name)]
        self.holders_of: list[str] = about.get("holders_of", [])
        # None stands for any start, and the id of an account for any end there.
        self._routes = {
            (one.start, one.is_entered, one.end.account if one.is_to_administrator else one.end)
            for one in routes_from(about.get("routes", ()))
        }
        self.has_due_writes: bool = about.get("due", False)
        self._unnamed_by_tasks = [Address(*one) for one in about.get("unnamed", ())]

    def record(self, number: int) -> Record:
        return self._records.get(
            number, lambda: Record.from_json(self._log.under(_key("record", self.account, number))[0])
        )

    def history(self, address: Address) -> History | None:
        return self._histories.get(address, lambda: self._read_history(address))

    def has_route(self, route: Route) -> bool:
        start, is_entered, end, _is_to_administrator = route
        covering = [(start, is_entered, one) for one in (end, end.account, "")]
        return not self._routes.isdisjoint([*covering, (None, False, end)])

    def records_for(self, address: Address) -> list[RecordSummary]:
        """Return the records of what a task names so or, if there are none, those whose unknown name may be its."""
        address = address._replace(account="")
        fitting = [address] if self._log.under(_key("named", self.account, address)) else []
        fitting = fitting or [one for one in self._unnamed_by_tasks if may_be(one, address)]
        filed = (stored for one in fitting for stored in self._log.under(_key("named", self.account, one))[0])
        located = {Address(*place): set(numbers) for place, numbers in filed}
        histories = ((self.history(place) or History(), numbers) for place, numbers in located.items())
        writes = [write for history, numbers in histories for write in history.writes if write.number in numbers]
        return sorted(writes, key=lambda write: write.number)

    def _read_history(self, address: Address) -> History | None:
        key = _key("history", address.account or self.account, address._replace(account=""))
        for timeline, writes, judged_by, read_as in self._log.under(key):
            parsed = [
                RecordSummary(number, address, {(a, b): value for a, b, value in changes}, due)
                for number, changes, due in writes
            ]
            return History(Timeline.from_json(timeline), parsed, judged_by, read_as)
        return None


def may_be(reviewed: Address, actual: Address) -> bool:
    """Tell whether an address with an unknown name may be this one. A name such as a URL gives the region too."""
    has_its_region = reviewed.region == actual.region or is_unknown(reviewed.name)
    is_alike = (reviewed.kind, reviewed.account) == (actual.kind, actual.account)
    return is_alike and has_its_region and is_compatible_text(reviewed.name, actual.name)


def by_home(address: Address, view: View) -> dict[Address, View]:
    """Share out a view's sections among those whose facts they are."""
    homes: dict[Address, dict[str, Any]] = {address: {}}
    for section, facts in view.items():
        homes.setdefault(home_of(address, section), {})[section] = facts
    return {home: own for home, own in homes.items() if own or not view}


def open_index(path: Path) -> Log[Any]:
    return Log(path, lambda line: line)


def write_index(records: Iterable[Record], path: Path) -> None:
    """Write the file that `open_index` reads. The records are in the order of the report."""
    by_account: dict[str, list[tuple[int, Record]]] = {}
    for number, record in enumerate(sorted(records, key=lambda record: record.turn)):
        for account in record.accounts:
            by_account.setdefault(account, []).append((number, record.seen_from(account)))
    path.touch()
    for account, numbered in by_account.items():
        open_index(path).append(_lines(account, numbered))


def _lines(account: str, numbered: Sequence[tuple[int, Record]]) -> Iterator[tuple[str, object]]:
    histories: dict[Address, History] = {}
    named: dict[Address, dict[Address, list[int]]] = {}
    for number, record in numbered:
        if record.address.account == account:
            _add_write(histories, number, record)
            named.setdefault(record.address._replace(account=""), {}).setdefault(record.located, []).append(number)
        _add_readings(histories, number, record)
        yield _key("record", account, number), record.to_json()

    yield from ((_key("named", account, address), list(numbers.items())) for address, numbers in named.items())
    for address, one in histories.items():
        writes = [
            [number, [[*fact, value] for fact, value in changes.items()], due]
            for number, _located, changes, due in one.writes
        ]
        yield _key("history", account, address), [one.timeline.to_json(), writes, one.judged_by, one.read_as]

    bases = [basis for _number, record in numbered for basis in record.bases]
    about = {
        "addresses": list(histories),
        "linked": list({address: None for basis in bases for address in basis.readings if address.account}),
        "unnamed": [address for address in named if has_placeholder(address.name)],
        "holders_of": sorted({reference for basis in bases for reference in basis.holders_of}),
        "routes": list(dict.fromkeys(route for basis in bases for route in basis.routes or ())),
        "due": any(record.calls and record.is_due for _number, record in numbered if record.address.account == account),
    }
    yield _key("account", account), about


def _add_state(histories: dict[Address, History], address: Address, view: View, is_live: bool = False) -> None:
    for home, facts in by_home(address, shown(view)).items():
        histories.setdefault(home, History()).timeline.add(facts, is_live)


def _add_write(histories: dict[Address, History], number: int, record: Record) -> None:
    """Add the states that a record knows its resource in."""
    add = partial(_add_state, histories)
    own = histories.setdefault(record.located, History())
    own.writes.append(RecordSummary(number, record.located, record.changes, bool(record.calls) and record.is_due))
    if record.before is None:
        add(record.located, in_part(record.end))
        add(record.located, in_part({section: dict.fromkeys(facts) for section, facts in record.end.items()}))
    else:
        add(record.located, record.start, record.is_live)
        for state in (*map(by_statement, record.between), record.end) if record.calls else ():
            add(record.located, state)


def _add_readings(histories: dict[Address, History], number: int, record: Record) -> None:
    """Add all that a record's verdict has read in one account."""
    add = partial(_add_state, histories)
    for address, reading in (item for basis in record.bases for item in basis.readings.items() if not item[0].account):
        history = histories.setdefault(address, History())
        if reading.is_judged and number not in history.judged_by[-1:]:
            history.judged_by.append(number)
        if reading.is_pinned:
            add(address, reading.before, reading.is_live)
            add(address, reading.after)
            history.read_as = reading.name if reading.is_live else history.read_as


def _key(*parts: object) -> str:
    return json.dumps(parts)
