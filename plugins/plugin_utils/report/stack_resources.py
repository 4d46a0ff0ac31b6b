"""What the report says of the resources inside stacks: their changes, and their drift."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._engine.model.resource_change import ADD, Disposal, ResourceChange
from ...module_utils._engine.model.resource_drift import drift_sentences
from ...module_utils._engine.output import ResourceRecord
from .places import Statement, place_of

_BY_GRAVITY = list(Disposal)


def data_at_risk(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    """Yield the resources that hold data and may be replaced or removed. What is destroyed comes first."""
    changes = [(record, change) for record, change in _changes(records) if _risks_data(change)]
    changes.sort(key=lambda pair: (_BY_GRAVITY.index(pair[1].disposal), not pair[1].is_outcome_certain))
    return _statements(changes)


def other_changes(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    """Yield all other changes, replacements and removals first. That a new stack's resources are new goes unsaid."""
    changes = [
        (record, change)
        for record, change in _changes(records)
        if not _risks_data(change) and not (change.action == ADD and record["change"] == "create")
    ]
    changes.sort(key=lambda pair: (not pair[1].is_loss, not pair[1].may_be_loss))
    return _statements(changes)


def drift(records: Iterable[ResourceRecord]) -> Iterator[Statement]:
    for record in records:
        for resource in record.get("drift", ()):
            yield from (Statement(record["title"], place_of(record), line) for line in drift_sentences(resource))


def _risks_data(change: ResourceChange) -> bool:
    return change.holds_data and change.may_be_loss


def _changes(records: Iterable[ResourceRecord]) -> Iterator[tuple[ResourceRecord, ResourceChange]]:
    """Yield each change, with its stack's record. A real run can find that a plan changes nothing after all."""
    for record in (record for record in records if record["change"] != "none"):
        yield from ((record, ResourceChange.from_json(one)) for one in record.get("resource_changes") or ())


def _statements(changes: Iterable[tuple[ResourceRecord, ResourceChange]]) -> Iterator[Statement]:
    return (Statement(record["title"], place_of(record), change.as_sentence()) for record, change in changes)
