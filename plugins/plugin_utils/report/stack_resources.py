"""What the report says of the resources inside stacks: their changes, and their drift."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...module_utils._cloudformation.changes.disposal import REACHABLE_TYPES
from ...module_utils._engine.model.resource_change import REMOVE, Disposal, ResourceChange
from ...module_utils._engine.model.resource_drift import drift_sentences
from ...module_utils._engine.output import ResourceRecord
from ...module_utils._values.text import group_titles, join_first
from .places import Statement, place_of

_BY_GRAVITY = list(Disposal)
_WHOLE_STACK = {"create": "creates", "delete": "removes"}
_MOST_FOLLOWERS = 3


def data_at_risk(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    """Yield the resources that hold data and may be replaced or removed. What is destroyed comes first."""
    changes = [(record, change) for record, change in _changes(records) if _risks_data(change)]
    changes.sort(key=lambda pair: (_BY_GRAVITY.index(pair[1].disposal), not pair[1].is_outcome_certain))
    return _statements(changes)


def other_changes(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    """Yield all other changes, those of updates first. A new or a deleted stack has one line."""
    records = [record for record in records if record["change"] != "none"]
    updates = [record for record in records if record["change"] not in _WHOLE_STACK]
    changes = [(record, change) for record, change in _changes(updates) if not _risks_data(change)]
    changes.sort(key=lambda pair: (not pair[1].is_loss, not pair[1].may_be_loss))
    yield from _statements(changes)
    for record in (record for record in records if record["change"] in _WHOLE_STACK):
        if listed := [change for _record, change in _changes([record]) if not _risks_data(change)]:
            yield Statement(record["title"], place_of(record), f"{_WHOLE_STACK[record['change']]} {_contents(listed)}")


def ingress(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    """Yield what is newly open to the internet."""
    for record, change in _changes(records):
        title = f"security group {'rule ' if change.resource_type.endswith('Ingress') else ''}{change.logical_id}"
        yield from (Statement(f"{title} in {record['title']}", place_of(record), one) for one in change.ingress)


def drift(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    for record in records:
        lines = [line for resource in record.get("drift", ()) for line in drift_sentences(resource)]
        if count := record.get("drift_ignored"):
            lines.append(f"ignore_drift hides {count:,} difference{'s' if count > 1 else ''}")
        yield from (Statement(record["title"], place_of(record), line) for line in lines)


def _contents(changes: Sequence[ResourceChange]) -> str:
    """Name what holds data, can be reached from outside or is retained, and count the rest by type."""
    named, counts = [], Counter[str]()
    for change in changes:
        if change.action == REMOVE and change.disposal is Disposal.RETAINED:
            named.append(f"{change.title}, which is retained")
        elif change.holds_data or change.resource_type in REACHABLE_TYPES:
            named.append(change.title)
        else:
            counts[change.resource_type.removeprefix("AWS::")] += 1
    counted = [f"{count} {resource_type}" for resource_type, count in counts.most_common()]
    return "; ".join(", ".join(part) for part in (named, counted) if part)


def _risks_data(change: ResourceChange) -> bool:
    return change.holds_data and change.may_be_loss


def _changes(records: Iterable[ResourceRecord]) -> Iterator[tuple[ResourceRecord, ResourceChange]]:
    """Yield each change, with its stack's record. A real run can find that a plan changes nothing after all."""
    for record in (record for record in records if record["change"] != "none"):
        yield from ((record, ResourceChange.from_json(one)) for one in record.get("resource_changes") or ())


def _statements(changes: Iterable[tuple[ResourceRecord, ResourceChange]]) -> Iterator[Statement]:
    """Say each change, and under it those that only follow from it. One that risks data has a line of its own."""
    followers: dict[int, dict[str, list[ResourceChange]]] = {}
    for record, change in changes:
        if id(record) not in followers:
            followers[id(record)] = _followers(record)
        if _risks_data(change) or not change.follows:
            yield Statement(record["title"], place_of(record), change.as_sentence())
        if following := followers[id(record)].get(change.logical_id):
            yield Statement(
                record["title"], place_of(record), f"  because of {change.logical_id}: {_outcomes(following)}"
            )


def _followers(record: ResourceRecord) -> dict[str, list[ResourceChange]]:
    by_cause: dict[str, list[ResourceChange]] = {}
    for _record, change in _changes([record]):
        if change.follows and not _risks_data(change):
            by_cause.setdefault(change.follows, []).append(change)
    return by_cause


def _outcomes(changes: Iterable[ResourceChange]) -> str:
    """Say what becomes of several resources. All that may be replaced are named."""
    by_gravity = sorted(changes, key=lambda change: not change.is_loss)
    alike = group_titles((one.logical_id, (one.outcome, one.is_outcome_certain, one.is_loss)) for one in by_gravity)
    parts = []
    for (outcome, is_certain, is_loss), names in alike.items():
        verb = ("are" if len(names) > 1 else "is") if is_certain else "may be"
        parts.append(f"{join_first(names, len(names) if is_loss else _MOST_FOLLOWERS)} {verb} {outcome}")
    return "; ".join(parts)
