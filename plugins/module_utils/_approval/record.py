"""A plan as a review sees it, with the one reader and the one writer of its stored form.

The stored form is part of the plan's format, which the manual describes. Later releases must go on reading it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .._access.facts import by_statement
from .._engine.model.findings import Basis, Reading, Route
from .._engine.model.kinds import Address
from .._engine.model.resource_change import ResourceChange
from .._engine.model.view import AND_OTHERS, ANYTHING, SETTINGS, Fact, View, differences, value_of
from .._values.unknown import UNKNOWN

# The flags of a reading that are stored, with the value for which their key is left out.
_READING_FLAGS = {"judged": False, "unread": False, "live": True, "pinned": True}


@dataclass(frozen=True)
class RecordedCall:
    action: str
    target: str
    reason: str
    # Its parameters, or what stands for them where they hold secrets or bulk.
    content: Mapping[str, Any]
    precaution: bool = False
    # See Call.
    lists: Mapping[str, list[str]] = field(default_factory=dict)
    outcome_says_all: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> RecordedCall:
        action, target, reason, content = (stored[key] for key in ("action", "target", "reason", "content"))
        return cls(
            action,
            target,
            reason,
            content,
            "precaution" in stored,
            stored.get("lists", {}),
        )

    def to_json(self) -> dict[str, Any]:
        stored = {"action": self.action, "target": self.target, "reason": self.reason, "content": dict(self.content)}
        optional = {"precaution": self.precaution, "lists": dict(self.lists)}
        return {**stored, **{key: value for key, value in optional.items() if value}}


@dataclass(frozen=True)
class Record:
    """One task's plan for one resource."""

    # As the task names the resource, and as the model of access has it, which is without the account.
    address: Address
    located: Address
    title: str
    calls: tuple[RecordedCall, ...]
    # The empty view if the resource does not exist. None if something else had yet to make it.
    before: View | None
    # None if there are no calls.
    after: View | None
    # The other values that the calls give to its facts on the way, and that a run which is cut off can leave.
    between: tuple[View, ...] = ()
    # What its verdict rested on, for each way in which it can turn out.
    bases: tuple[Basis, ...] = ()
    # What the calls do to the resources that it holds. None in plan format 1, which leaves those free.
    resource_changes: tuple[ResourceChange, ...] | None = ()
    # Each reason why they may do more than that.
    unchecked: tuple[str, ...] = ()
    # What the resource's kind needs, beside the address, to read the same view without the task.
    scope: Mapping[str, Any] = field(default_factory=dict)
    # Whether `before` is what AWS held, and not what earlier tasks would have made of it.
    is_live: bool = True
    # How many plans the run had judged before it. Hosts take turns in that.
    turn: int = 0
    # False if the review itself has made its writes. Such a record can be used again, and is never missed.
    is_due: bool = True
    # Why the record cannot approve anything, if it cannot.
    defect: str = ""

    @cached_property
    def start(self) -> View:
        """The resource's facts before the calls."""
        return by_statement(self.before or {})

    @cached_property
    def end(self) -> View:
        """Its facts as the task leaves them. Of one that did not exist, the review knew only the tags and policies."""
        end = self.start if self.after is None else by_statement(self.after)
        if self.before is not None:
            return end
        return {
            section: facts if section in ("tag", "statement") else AND_OTHERS for section, facts in end.items()
        } or {SETTINGS: AND_OTHERS}

    @cached_property
    def changes(self) -> dict[Fact, Any]:
        """The facts that the calls change, with their new values."""
        return {fact: value_of(self.end, fact) for fact in differences(self.start, self.end) if fact[1] != ANYTHING}

    @property
    def accounts(self) -> list[str]:
        """Its own account, and the linked ones in which its verdict has read something."""
        read = (address.account for basis in self.bases for address in basis.readings if address.account)
        return list(dict.fromkeys((self.address.account, *read)))

    def seen_from(self, account: str) -> Record:
        """Return it with its verdict as one of those accounts has it. Whichever host comes last finds a path."""
        own = self.address.account
        if account == own:
            return self

        def moved(address: Address) -> Address:
            return address._replace(account="" if address.account == account else address.account or own)

        def basis(one: Basis) -> Basis:
            routes = (
                route._replace(start=moved(route.start), end=moved(route.end))
                for route in one.routes or ()
                if route.start
            )
            readings = {moved(address): reading for address, reading in one.readings.items()}
            return one._replace(readings=readings, routes=tuple(routes), holders_of=())

        return replace(self, bases=tuple(map(basis, self.bases)))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Record:
        changes = stored.get("resource_changes", ())
        return cls(
            address=Address(*(stored[name] for name in Address._fields)),
            located=Address(stored["kind"], stored["located"][0], region=stored["located"][1]),
            title=stored["title"],
            calls=tuple(map(RecordedCall.from_json, stored["calls"])),
            before=None if stored["before"] == UNKNOWN else stored["before"],
            after=stored["after"],
            between=tuple(stored["between"]),
            bases=tuple(map(_basis_from, stored["basis"])),
            resource_changes=None if changes is None else tuple(map(ResourceChange.from_json, changes)),
            unchecked=tuple(stored.get("unchecked", ())),
            scope=stored["scope"],
            is_live=stored["live"],
            turn=stored["turn"],
            is_due=stored.get("check_mode", True),
            defect=stored.get("defect", ""),
        )

    def to_json(self) -> dict[str, Any]:
        optional = {"defect": self.defect, "unchecked": list(self.unchecked)}
        stored = {
            **self.address._asdict(),
            "located": [self.located.name, self.located.region],
            "title": self.title,
            "calls": [call.to_json() for call in self.calls],
            "before": UNKNOWN if self.before is None else self.before,
            "after": self.after,
            "between": list(self.between),
            "basis": list(map(basis_as_json, self.bases)),
            "scope": dict(self.scope),
            "live": self.is_live,
            "turn": self.turn,
            **{key: value for key, value in optional.items() if value},
        }
        if self.resource_changes is None:
            stored["resource_changes"] = None
        elif self.resource_changes:
            stored["resource_changes"] = [change.to_json() for change in self.resource_changes]
        return stored


def basis_as_json(basis: Basis) -> dict[str, Any]:
    return {
        "readings": [_reading_as_json(address, reading) for address, reading in basis.readings.items()],
        "holders_of": list(basis.holders_of),
        "routes": None if basis.routes is None else json.loads(json.dumps(basis.routes)),
        "complete": basis.is_complete,
        "covers_paths": basis.covers_paths,
        "covers_overwrites": basis.covers_overwrites,
    }


def routes_from(stored: Any) -> tuple[Route, ...]:
    return tuple(Route(start and Address(*start), entered, Address(*end), last) for start, entered, end, last in stored)


def _basis_from(stored: Mapping[str, Any]) -> Basis:
    return Basis(
        {Address(*one["address"]): _reading_from(one) for one in stored["readings"]},
        tuple(stored["holders_of"]),
        is_complete=stored["complete"],
        covers_paths=stored["covers_paths"],
        routes=None if stored["routes"] is None else routes_from(stored["routes"]),
        covers_overwrites=stored["covers_overwrites"],
    )


def _reading_as_json(address: Address, reading: Reading) -> dict[str, Any]:
    flags = {name: getattr(reading, f"is_{name}") for name in _READING_FLAGS}
    return {
        "address": list(address),
        "name": reading.name,
        "before": reading.before,
        **({"after": reading.after} if reading.after != reading.before else {}),
        **{name: value for name, value in flags.items() if value != _READING_FLAGS[name]},
    }


def _reading_from(stored: Mapping[str, Any]) -> Reading:
    flags = (stored.get(name, default) for name, default in _READING_FLAGS.items())
    return Reading(stored["name"], stored["before"], stored.get("after", stored["before"]), *flags)
