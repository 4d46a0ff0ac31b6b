"""Comparing what a verdict on access rests on now with what it rested on in the review."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..._policy.model.names import TRUST
from ..model.record import Basis, PlanRecord, SubjectBasis
from .compatibility import PLACEHOLDER, is_compatible, is_compatible_text, unpaired
from .mismatches import How, section_mismatches

_UNREADABLE = "its policies can no longer be read"


class Leeway(NamedTuple):
    """What the rest of the approved plan may have done to the things that one record speaks of."""

    # The later records of the same resource. An earlier run may have got as far as those.
    later: Sequence[PlanRecord] = ()
    # The records of other hosts, which may come before this one or after it.
    peers: Sequence[PlanRecord] = ()
    # The documents that a run which was cut off may have left.
    interim: Sequence[Any] = ()


class _Tolerance(NamedTuple):
    """The documents that a subject may have beside the reviewed ones or instead of one, and those that it may lack."""

    beside: Sequence[Any]
    instead: Sequence[Any]
    missing: Sequence[Any]


def policy_problems(plan: PlanRecord, record: PlanRecord, leeway: Leeway, at_end: bool) -> Iterator[str]:
    """Name each policy that is not the one on which the review's verdict rested, at the plan's start or at its end."""
    reviewed, later, peers = _Subjects([record]), _Subjects(leeway.later), _Subjects(leeway.peers)
    for actual in plan.basis.subjects:
        suffix = "" if actual.subject == plan.title else f" of {actual.subject}"
        further = [] if at_end else later.matching(actual)
        of_peers = [document for entry in peers.matching(actual) for document in _added_documents(entry)]
        interim = () if at_end else leeway.interim
        tolerance = _Tolerance(beside=[*of_peers, *interim], instead=interim, missing=of_peers)
        # A subject whose name was not known may be any of several, so the best match counts.
        outcomes = [
            [f"{name}{suffix} {how}" for name, how in _mismatches(actual, entry, further, tolerance, at_end)]
            for entry in reviewed.matching(actual)
            if entry.after and not entry.is_unread
        ]
        if outcomes and actual.is_unread:
            yield _UNREADABLE
        elif len(outcomes) == len(reviewed.matching(actual)):
            yield from min(outcomes, key=len, default=[])


def unjudged_subjects(actual: Basis, reviewed: Basis, own: str = "") -> Iterator[str]:
    """Name whom the plan reaches, but the review did not judge. One that it no longer reaches gains nothing.

    `own` is the title of the plan's resource, which the record itself pins.
    """

    def was_looked_up(references: Iterable[str]) -> bool:
        return any(is_compatible_text(one, reference) for reference in references for one in reviewed.holders_of)

    def was_ruled_out(entry: SubjectBasis) -> bool:
        """A verdict that allowed for further subjects did not allow for further holders of what it looked up."""
        if entry.is_on_path:
            return reviewed.covers_paths
        return reviewed.is_complete or was_looked_up(entry.holders_of)

    if was_looked_up(actual.unread_holders_of) or (reviewed.is_complete and not actual.is_complete):
        yield _UNREADABLE
        return
    if reviewed.covers_paths and not actual.covers_paths:
        yield "the paths that it opens can no longer be checked"
        return
    titles = {own.lower(), *(entry.subject.lower() for entry in reviewed.subjects)}
    others = [entry for entry in actual.subjects if entry.subject.lower() not in titles and was_ruled_out(entry)]
    unnamed = [entry for entry in reviewed.subjects if PLACEHOLDER.search(entry.subject)]
    # An unknown name stands for one identity. It may stand for several other subjects, which the calls pin.
    not_identities = [entry for entry in unnamed if entry.after is None]
    others = [entry for entry in others if not any(_may_be(entry, one) for one in not_identities)]
    for entry in unpaired(others, unnamed, _may_be):
        yield f"it now {'opens a path with' if entry.is_on_path else 'also affects'} {entry.subject}"


def _mismatches(
    actual: SubjectBasis, reviewed: SubjectBasis, further: Sequence[SubjectBasis], tolerance: _Tolerance, at_end: bool
) -> Iterator[tuple[str, str]]:
    """Yield the label of each policy that differs, and how."""
    pinned = actual.after if at_end else actual.before
    if pinned is None:
        return
    sides = [reviewed.after] if at_end else [side for one in (reviewed, *further) for side in (one.before, one.after)]
    versions = [side.documents for side in sides if side]
    for (_section, name), how in section_mismatches("", pinned.documents, versions):
        document = pinned.documents.get(name)
        if document is None and name == str(TRUST) and not at_end:
            # A role trusts nobody while its other policies change.
            continue
        if document is None:
            lacking = [version[name] for version in versions if name in version]
            is_tolerated = any(
                one == other or is_compatible(one, other) for one in tolerance.missing for other in lacking
            )
        else:
            # What a peer adds never takes the place of a reviewed document.
            candidates = tolerance.beside if how is How.NEW else tolerance.instead
            is_tolerated = any(is_compatible(one, document) for one in candidates)
        if not is_tolerated:
            yield name, how.value


def _added_documents(entry: SubjectBasis) -> list[Any]:
    before, after = (side.documents if side else {} for side in (entry.before, entry.after))
    return [document for name, document in after.items() if name not in before]


def _may_be(actual: SubjectBasis, reviewed: SubjectBasis) -> bool:
    return is_compatible_text(reviewed.subject.lower(), actual.subject.lower())


class _Subjects:
    """The subjects of some records, by title. IAM ignores the case of a name."""

    def __init__(self, records: Iterable[PlanRecord]) -> None:
        self._by_title: dict[str, list[SubjectBasis]] = {}
        self._unnamed: list[SubjectBasis] = []
        for entry in (entry for record in records for entry in record.basis.subjects):
            self._by_title.setdefault(entry.subject.lower(), []).append(entry)
            if PLACEHOLDER.search(entry.subject):
                self._unnamed.append(entry)

    def matching(self, actual: SubjectBasis) -> list[SubjectBasis]:
        """Return the entries of this subject or, if there are none, those whose unknown name may be its."""
        return self._by_title.get(actual.subject.lower()) or [one for one in self._unnamed if _may_be(actual, one)]
