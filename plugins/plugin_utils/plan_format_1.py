"""Turning the records of a format 1 plan, as release 2.0.0 wrote them, into today's.

Format 1 keeps the policies that a verdict rested on among a state's sections, as short digests by label. It has no
holders and no trust there. A policy with an unknown value has only the placeholder in place of its digest.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..module_utils._account.kinds import POLICY, ROLE
from ..module_utils._cloudformation.kind import STACK
from ..module_utils._engine.model.record import ALL_MAY_CHANGE, ANYTHING, Basis, Pinned, PlanRecord, SubjectBasis
from ..module_utils._engine.model.view import SETTINGS, View, value_of
from ..module_utils._engine.review.digests import as_digest
from ..module_utils._policy.model.names import BOUNDARY, TRUST
from ..module_utils._values.arns import last_segment
from ..module_utils._values.unknown import UNKNOWN, has_unknown

_BASIS = "_basis of "
_IDENTITY_BASIS = "_basis of identity access"
_UNREADABLE = {"": UNKNOWN}


def migrate(stored_records: Sequence[Mapping[str, Any]]) -> list[PlanRecord]:
    """Return records that approve what the stored ones did, unless that rested on a policy which the file lacks."""
    records: list[PlanRecord] = []
    # By account and role, or account alone for managed policies: the documents with an unknown value, by label.
    known: dict[tuple[str, str], dict[str, Any]] = {}
    for stored in stored_records:
        record = _without_basis(stored)
        account, name = record.address.account, record.address.name
        if record.address.kind == POLICY.name:
            known.setdefault((account, ""), {})[name] = value_of(record.end_state, ("document", ""))
        elif record.address.kind == ROLE.name:
            known.setdefault((account, name), {}).update(record.end_state.get("inline policy", {}))
        if record.calls and record.address.kind != POLICY.name:
            record = _with_basis(record, stored, known.get((account, ""), {}), known.get((account, name), {}))
        records.append(record)
    return records


def _without_basis(stored: Mapping[str, Any]) -> PlanRecord:
    is_stack = stored["kind"] == STACK.name

    def view(state: Any) -> Any:
        if not isinstance(state, dict):
            return state
        return {section: opened(facts) for section, facts in state.items() if not section.startswith(_BASIS)}

    def opened(facts: Mapping[str, Any]) -> dict[str, Any]:
        """In a stack, this stood for all that a change set which is yet to be made may hold."""
        if not is_stack or facts.get(UNKNOWN) != UNKNOWN:
            return dict(facts)
        return {**{name: value for name, value in facts.items() if name != UNKNOWN}, **ALL_MAY_CHANGE}

    def call(one: Mapping[str, Any]) -> dict[str, Any]:
        content = {name: ANYTHING if value == UNKNOWN else value for name, value in one["content"].items()}
        return {**one, "content": content if is_stack else one["content"]}

    return PlanRecord.from_json(
        {
            **stored,
            "before": view(stored["before"]),
            "after": view(stored["after"]),
            "between": list(map(view, stored["between"])),
            "calls": list(map(call, stored["calls"])),
            "basis": Basis(is_complete=False).to_json(),
            "resource_changes": None,
            "scope": {},
            "live": False,
        }
    )


def _with_basis(
    record: PlanRecord, stored: Mapping[str, Any], managed: Mapping[str, Any], inline: Mapping[str, Any]
) -> PlanRecord:
    """Add the basis. `managed` and `inline` have the documents that this record and the earlier ones hold, by name."""
    lacking: list[str] = []

    def pinned(state: Any, section: str) -> Pinned:
        view: View = state if isinstance(state, dict) else {}
        documents: dict[str, Any] = {str(TRUST): ANYTHING}
        if record.address.kind == STACK.name:
            # The template pins its own policies, and the review saw nothing of the stack's live roles.
            documents[ANYTHING] = ANYTHING
        for label, digest in view.get(section, {}).items():
            if digest != UNKNOWN:
                documents[label] = as_digest(digest)
            elif document := _held_elsewhere(label, view, managed, inline):
                documents[label] = document
            elif record.address.kind != STACK.name:
                lacking.append(label)
        return Pinned(documents)

    subjects = []
    for section, digests in stored["after"].items():
        if section.startswith(_IDENTITY_BASIS) and digests != _UNREADABLE:
            subject = section.removeprefix(_IDENTITY_BASIS).removeprefix(" of ") or record.title
            subjects.append(SubjectBasis(subject, pinned(stored["before"], section), pinned(stored["after"], section)))
    defect = ""
    if lacking:
        defect = f"it rests on {lacking[0]}, which a plan in format 1 holds only as {UNKNOWN}"
    return replace(record, basis=Basis(tuple(subjects), is_complete=False), defect=defect)


def _held_elsewhere(label: str, view: View, managed: Mapping[str, Any], inline: Mapping[str, Any]) -> Any:
    """Return the document with an unknown value that a label stands for, if the file has it in another place."""
    name = last_segment(label.split(" ", 2)[-1])
    if label == str(BOUNDARY):
        document = managed.get(last_segment(value_of(view, (SETTINGS, "boundary")) or "").lower())
    elif label.startswith("managed policy "):
        document = managed.get(name.lower())
    else:
        document = value_of(view, ("inline policy", name)) or inline.get(name)
    return document if has_unknown(document) else None
