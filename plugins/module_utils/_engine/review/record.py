"""Turning a plan into a record: whole, to compare it with an approved one, or as a report stores it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._policy.language.statements import has_deny
from ..._policy.model.change import Origin, Policies, PolicyChange
from ..._values.secrets import WITHHELD, mask, withhold
from ..._values.trees import map_texts
from ..._values.unknown import UNKNOWN_TEXT, has_unknown, opened
from ..model.findings import PathFindings
from ..model.plan import Call, Planned
from ..model.record import ANYTHING, Basis, Pinned, PlanRecord, RecordedCall, SubjectBasis
from ..model.resource_change import ResourceChange
from ..model.view import Fact, View, differences, same, shown
from .compatibility import PLACEHOLDER
from .digests import digest_of, without_shared_secrets


def record_of(planned: Planned[Any]) -> PlanRecord:
    """Return the plan's record with all its values, secrets too."""
    record = PlanRecord(
        planned.address,
        planned.title,
        tuple(map(recorded_call, planned.calls)),
        before=None if planned.awaits_creation else shown(planned.before),
        after=shown(planned.after) if planned.calls else None,
        between=tuple(map(shown, planned.between)),
        unchecked=planned.plan.unchecked,
        scope=planned.scope,
        is_live=planned.is_live,
    )
    # Stored values are plain JSON, and are compared by type.
    as_stored = PlanRecord.from_json(json.loads(json.dumps(record.to_json())))
    changes, paths = planned.findings
    basis = _with_paths(_basis(changes, awaits_creation=planned.awaits_creation), paths)
    return replace(as_stored, basis=basis, resource_changes=planned.plan.resource_changes)


def stored_record(
    planned: Planned[Any], secrets: Sequence[str] = (), manages: Callable[[Fact], bool] = lambda fact: True
) -> PlanRecord:
    """Return the record for a report. It has no secret, and shows no value that the task only happens to have read.

    A task that writes is pinned to such values by their digests. One that does not leaves them out.
    """
    whole = record_of(planned)
    record = PlanRecord.from_json(mask(replace(whole, resource_changes=()).to_json(), secrets, WITHHELD))
    changed = {fact for state in record.states for fact in differences(record.before or {}, state)}

    def discreet(view: View) -> View:
        if not record.calls:
            return _only_managed(view, manages)
        return _with_digests(view, lambda fact: not manages(fact) and fact not in changed)

    subjects = (
        replace(entry, before=_by_digests(entry.before), after=_by_digests(entry.after))
        for entry in record.basis.subjects
    )
    return replace(
        record,
        # A secret may occur in the name by chance, and a withheld name would match any other.
        address=whole.address,
        title=whole.title,
        scope=whole.scope,
        calls=tuple(map(_with_open_lists_only, record.calls)),
        before=None if record.before is None else discreet(record.before),
        after=None if record.after is None else discreet(record.after),
        between=tuple(map(discreet, record.between)),
        basis=replace(record.basis, subjects=tuple(subjects)),
        resource_changes=tuple(_without_secrets(change, secrets) for change in planned.plan.resource_changes),
    )


def recorded_call(call: Call) -> RecordedCall:
    content = call.content
    if content is None:
        content = {name: _decoded(value) for name, value in call.params.items()}
    return RecordedCall(call.action, call.target, call.reason, content, call.precaution, call.lists, call.instead_of)


def _without_secrets(change: ResourceChange, secrets: Sequence[str]) -> ResourceChange:
    """Return a change without secrets in its id and its reason.

    Its other texts are the template's own keys, or ours, and hold a secret only by chance.
    """
    physical_id, reason = withhold(change.physical_id, secrets), mask(change.unchecked_reason, secrets)
    return replace(change, physical_id=physical_id, unchecked_reason=reason)


def _decoded(value: Any) -> Any:
    """Parse a parameter that is a JSON document. In its text, a placeholder could match whole further statements."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _with_open_lists_only(call: RecordedCall) -> RecordedCall:
    """Keep the lists with an unknown item. The call's content pins the others, and one that is unknown as a whole."""

    def is_known_in_part(items: list[str]) -> bool:
        return has_unknown(items) and not UNKNOWN_TEXT.fullmatch(",".join(items))

    return replace(call, lists={name: items for name, items in call.lists.items() if is_known_in_part(items)})


def _basis(changes: Sequence[PolicyChange], awaits_creation: bool = False) -> Basis:
    of_documents = (change for change in changes if change.kind == "identity" and not change.is_of_request_values)
    identities = {(change.subject, change.is_alternative): change for change in of_documents}
    subjects = {(one.subject, False): SubjectBasis(str(one.subject), holders_of=one.holders_of) for one in changes}
    for key, change in identities.items():
        is_unread = bool(change.before.unread or change.after.unread)
        may_have_more = awaits_creation or is_unread or bool(change.caveat)
        before, after = (_pinned(side, may_have_more, change.from_template) for side in (change.before, change.after))
        subjects[key] = SubjectBasis(str(change.subject), before, after, is_unread, change.holders_of)
    return Basis(
        tuple(subjects.values()),
        is_complete=not any(change.caveat or change.stands_for_others for change in changes),
        holders_of=tuple(sorted({one for change in changes if not change.caveat for one in change.holders_of})),
        only_adds_allows=all(map(_only_adds_allows, identities.values())),
        unread_holders_of=tuple(one for change in changes if change.caveat for one in change.holders_of),
    )


def _with_paths(basis: Basis, paths: PathFindings) -> Basis:
    """Add the policies of the other principals on the paths that the plan opens."""
    on_paths = (replace(subject, is_on_path=True) for subject in _basis(paths.rested_on).subjects)
    return replace(basis, subjects=(*basis.subjects, *on_paths), covers_paths=paths.is_complete)


def _only_adds_allows(change: PolicyChange) -> bool:
    if change.before.unread or change.after.unread:
        return False
    before, after = change.before.all_documents(), change.after.all_documents()
    added = [after[label] for label in change.after.documents if label not in before]
    keeps_the_rest = all(same(document, after.get(label)) for label, document in before.items())
    is_new = change.before.principal is None
    return keeps_the_rest and (is_new or len(after) == len(before) + len(added)) and not any(map(has_deny, added))


def _pinned(policies: Policies, may_have_more: bool, from_template: bool) -> Pinned:
    documents = {str(ref): document for ref, document in policies.all_documents().items()}
    if from_template:
        # The call pins the template and its parameters, which decide what these places become.
        documents = map_texts(documents, opened)
    others: dict[str, Any] = {ANYTHING: ANYTHING} if may_have_more else {}
    return Pinned({**documents, **others}, stored_origins(policies))


def stored_origins(policies: Policies) -> dict[str, Origin]:
    """Return where the policies come from, as a plan stores that. The empty label has the principal itself."""
    own = {"": policies.principal} if policies.principal else {}
    return {**own, **{str(ref): origin for ref, origin in policies.origins.items()}}


def _by_digests(pinned: Pinned | None) -> Pinned | None:
    if pinned is None:
        return None
    return replace(pinned, documents={label: _pin(document) for label, document in pinned.documents.items()})


def _pin(value: Any) -> Any:
    """Return a value's digest. One with a placeholder has to be compared place by place, so it stays."""
    if not isinstance(value, (str, dict)):
        return value
    return without_shared_secrets(value) if PLACEHOLDER.search(str(value)) else digest_of(value)


def _with_digests(view: View, is_private: Callable[[Fact], bool]) -> View:
    return {
        section: {name: _pin(value) if is_private((section, name)) else value for name, value in facts.items()}
        for section, facts in view.items()
    }


def _only_managed(view: View, manages: Callable[[Fact], bool]) -> View:
    def managed(section: str, facts: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        others = {} if manages((section, ANYTHING)) else {ANYTHING: ANYTHING}
        return {**{name: value for name, value in facts if manages((section, name))}, **others}

    return {section: managed(section, facts.items()) for section, facts in view.items()}
