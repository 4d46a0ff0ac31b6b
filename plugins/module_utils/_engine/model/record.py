"""A plan as a review sees it, with the one reader and the one writer of its stored form.

The stored form is part of the plan's format, which docs/review.md describes. Later releases must go on reading it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from ..._policy.model.change import Origin
from ..._values.unknown import UNKNOWN, open_unknown
from .kinds import Address
from .resource_change import ResourceChange
from .view import View

# As a value, this allows any or none. As the name of a fact, it allows any facts that are not named beside it.
ANYTHING = open_unknown("anything")
# Among the facts of a section, this allows any facts at all.
ALL_MAY_CHANGE = {ANYTHING: UNKNOWN}
# A key of a record's scope. It is set where the view has parts of what other tasks may view as one fact.
IN_PARTS = "in_parts"


class Outcome(Enum):
    """What became of a plan."""

    UNCHANGED = "unchanged"
    # In a check: it changes something, or reading cannot tell whether it does.
    PLANNED = "planned"
    UNDETERMINED = "undetermined"
    APPLIED = "applied"
    # Nothing was written, because the gate refused this plan, or because another of the task was refused or failed.
    REFUSED = "refused"
    HELD_BACK = "held back"
    # Some of its writes may have been made.
    FAILED = "failed"


@dataclass(frozen=True)
class Pinned:
    """One subject's policies at one time."""

    # By label. A stored record has a document's digest, unless the document holds a placeholder.
    documents: Mapping[str, Any]
    origins: Mapping[str, Origin] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Pinned:
        return cls(stored["documents"], {label: Origin(*origin) for label, origin in stored["origins"].items()})

    def to_json(self) -> dict[str, Any]:
        origins = {label: list(origin) for label, origin in self.origins.items()}
        return {"documents": dict(self.documents), "origins": origins}


@dataclass(frozen=True)
class SubjectBasis:
    """The policies on which the verdict on one subject rested, those that the task leaves alone included."""

    subject: str
    # Both are None for a subject that is no identity, since the record's calls say all about it.
    before: Pinned | None = None
    after: Pinned | None = None
    # Whether some of its policies could not be read. The verdict was then `unknown`, and rested on nothing.
    is_unread: bool = False
    # The managed policies, providers and groups through which it was found. Only a plan that is about to run has them.
    holders_of: tuple[str, ...] = field(default=(), compare=False)
    # Whether it is here only because it is on a path that the plan opens. This is not stored either.
    is_on_path: bool = field(default=False, compare=False)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> SubjectBasis:
        before, after = (stored[side] and Pinned.from_json(stored[side]) for side in ("before", "after"))
        return cls(stored["subject"], before, after, stored["unread"])

    def to_json(self) -> dict[str, Any]:
        before, after = (side.to_json() if side else None for side in (self.before, self.after))
        return {"subject": self.subject, "before": before, "after": after, "unread": self.is_unread}


@dataclass(frozen=True)
class Basis:
    """All that a plan's verdict on access rested on."""

    subjects: tuple[SubjectBasis, ...] = ()
    # Whether the plan reaches nobody else. If not, the verdict has allowed for whoever it may reach.
    is_complete: bool = True
    # The managed policies, providers and groups whose holders are all among the subjects.
    holders_of: tuple[str, ...] = ()
    # Whether the plan gives identities new policies without a Deny, and changes none of their others.
    only_adds_allows: bool = False
    # Whether all principals on the certain paths that the plan opens are among the subjects.
    covers_paths: bool = False
    # Those whose holders could not be read. Only a plan that is about to run has them.
    unread_holders_of: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Basis:
        subjects = tuple(map(SubjectBasis.from_json, stored["subjects"]))
        flags = stored["only_adds_allows"], stored.get("covers_paths", False)
        return cls(subjects, stored["complete"], tuple(stored["holders_of"]), *flags)

    def to_json(self) -> dict[str, Any]:
        subjects = [subject.to_json() for subject in self.subjects]
        return {
            "subjects": subjects,
            "complete": self.is_complete,
            "holders_of": list(self.holders_of),
            "only_adds_allows": self.only_adds_allows,
            "covers_paths": self.covers_paths,
        }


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
    instead_of: str = ""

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
            stored.get("instead_of", ""),
        )

    def to_json(self) -> dict[str, Any]:
        stored = {"action": self.action, "target": self.target, "reason": self.reason, "content": dict(self.content)}
        optional = {"precaution": self.precaution, "lists": dict(self.lists), "instead_of": self.instead_of}
        return {**stored, **{key: value for key, value in optional.items() if value}}


@dataclass(frozen=True)
class PlanRecord:
    """One task's plan for one resource."""

    address: Address
    title: str
    calls: tuple[RecordedCall, ...]
    # The empty view if the resource does not exist. None if something else had yet to make it.
    before: View | None
    # None if there are no calls.
    after: View | None
    # The states that the calls pass through, in which a run that is cut off can leave the resource.
    between: tuple[View, ...] = ()
    basis: Basis = field(default_factory=Basis)
    # What the calls do to the resources that it holds. None in plan format 1, which leaves those free.
    resource_changes: tuple[ResourceChange, ...] | None = ()
    # Each reason why they may do more than that.
    unchecked: tuple[str, ...] = ()
    # What the resource's kind needs, beside the address, to read the same view without the task.
    scope: Mapping[str, Any] = field(default_factory=dict)
    # Whether `before` is what AWS held, and not what earlier tasks would have made of it.
    is_live: bool = True
    # The task's name and its inventory host, which the report adds.
    task: str = ""
    host: str = ""
    # Given when an approved plan is loaded. A record without an id can be used again, and is never missed.
    id: str = ""
    # Why the record cannot approve anything, if it cannot.
    defect: str = ""

    @property
    def end_state(self) -> View:
        """The state in which the task leaves the resource."""
        if self.after is not None:
            return self.after
        return self.before or {}

    @property
    def states(self) -> list[View]:
        """All the states that the record knows the resource in."""
        return [state for state in (self.before, *self.between, self.after) if state is not None]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> PlanRecord:
        changes = stored.get("resource_changes", ())
        return cls(
            address=Address(*(stored[name] for name in Address._fields)),
            title=stored["title"],
            calls=tuple(map(RecordedCall.from_json, stored["calls"])),
            before=None if stored["before"] == UNKNOWN else stored["before"],
            after=stored["after"],
            between=tuple(stored["between"]),
            basis=Basis.from_json(stored["basis"]),
            resource_changes=None if changes is None else tuple(map(ResourceChange.from_json, changes)),
            unchecked=tuple(stored.get("unchecked", ())),
            scope=stored["scope"],
            is_live=stored["live"],
            task=stored.get("task", ""),
            host=stored.get("host", ""),
            id=stored.get("id", ""),
            defect=stored.get("defect", ""),
        )

    def to_json(self) -> dict[str, Any]:
        optional = {
            "task": self.task,
            "host": self.host,
            "id": self.id,
            "defect": self.defect,
            "unchecked": list(self.unchecked),
        }
        stored = {
            **self.address._asdict(),
            "title": self.title,
            "calls": [call.to_json() for call in self.calls],
            "before": UNKNOWN if self.before is None else self.before,
            "after": self.after,
            "between": list(self.between),
            "basis": self.basis.to_json(),
            "scope": dict(self.scope),
            "live": self.is_live,
            **{key: value for key, value in optional.items() if value},
        }
        if self.resource_changes is None:
            stored["resource_changes"] = None
        elif self.resource_changes:
            stored["resource_changes"] = [change.to_json() for change in self.resource_changes]
        return stored
