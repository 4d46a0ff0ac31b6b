"""Turning the records of a format 1 plan, as release 2.0.0 wrote them, into those of format 2.

Format 1 keeps the policies that a verdict rested on among a state's sections, as short digests by label. It has no
holders and no trust there. A policy with an unknown value has only the placeholder in place of its digest.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._engine.model.view import ALL_MAY_CHANGE, ANYTHING, SETTINGS, View, value_of
from .._values.arns import last_segment
from .._values.unknown import UNKNOWN, has_unknown, unknown_text
from .digests import as_digest

Stored = Mapping[str, Any]

_BASIS = "_basis of "
_IDENTITY_BASIS = "_basis of identity access"
_UNREADABLE = {"": UNKNOWN}


def migrate(stored_records: Sequence[Stored]) -> list[Stored]:
    """Return records that approve what the stored ones did, unless that rested on a policy which the file lacks."""
    records: list[Stored] = []
    # By account and role, or account alone for managed policies: the documents with an unknown value, by label.
    known: dict[tuple[str, str], dict[str, Any]] = {}
    for stored in stored_records:
        record = _without_basis(stored)
        account, name, end = record["account"], record["name"], record["after"] or record["before"]
        if record["kind"] == "policy":
            known.setdefault((account, ""), {})[name] = value_of(end, ("document", ""))
        elif record["kind"] == "role" and end != UNKNOWN:
            known.setdefault((account, name), {}).update(end.get("inline policy", {}))
        if record["calls"] and record["kind"] != "policy":
            record = _with_basis(record, stored, known.get((account, ""), {}), known.get((account, name), {}))
        records.append(record)
    return records


def _without_basis(stored: Stored) -> Stored:
    is_stack = stored["kind"] == "stack"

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

    return {
        **stored,
        "before": view(stored["before"]),
        "after": view(stored["after"]),
        "between": list(map(view, stored["between"])),
        "calls": list(map(call, stored["calls"])),
        "basis": _basis([]),
        "resource_changes": None,
        "scope": {},
        "live": False,
        # Such a plan is checked only task by task, and nobody waits for its writes.
        "check_mode": False,
    }


def _basis(subjects: list[Stored]) -> Stored:
    return {"subjects": subjects, "complete": False, "holders_of": []}


def _with_basis(record: Stored, stored: Stored, managed: Mapping[str, Any], inline: Mapping[str, Any]) -> Stored:
    """Add the basis. `managed` and `inline` have the documents that this record and the earlier ones hold, by name."""
    lacking: list[str] = []
    is_stack = record["kind"] == "stack"
    # It does not say which role an instance is given. A stack's template pins the policies of its own.
    role = record["name"] if record["kind"] == "role" else unknown_text("role")

    def pinned(state: Any, section: str) -> Stored:
        view: View = state if isinstance(state, dict) else {}
        documents: dict[str, Any] = {"the trust policy": ANYTHING}
        for label, digest in view.get(section, {}).items():
            if digest != UNKNOWN:
                documents[label] = as_digest(digest)
            elif document := _held_elsewhere(label, view, managed, inline):
                documents[label] = document
            elif not is_stack:
                lacking.append(label)
        origins = {label: ["policy", arn, False] for label in documents if (arn := _arn_of(label, view))}
        has_role = not is_stack and (section in view if record["kind"] == "role" else bool(view.get(section)))
        return {"documents": documents, "origins": {**origins, **({"": ["role", role, False]} if has_role else {})}}

    subjects: list[Stored] = []
    for section, digests in stored["after"].items():
        if section.startswith(_IDENTITY_BASIS) and digests != _UNREADABLE:
            subject = section.removeprefix(_IDENTITY_BASIS).removeprefix(" of ") or record["title"]
            before, after = (pinned(stored[side], section) for side in ("before", "after"))
            subjects.append({"subject": subject, "before": before, "after": after, "unread": False})
    defect = f"it rests on {lacking[0]}, which a plan in format 1 holds only as {UNKNOWN}" if lacking else ""
    return {**record, "basis": _basis(subjects), "defect": defect}


def _arn_of(label: str, view: View) -> str:
    """Return the ARN of the managed policy that a label stands for, as far as a role's view or the label has it."""
    if label == "the boundary":
        return str(value_of(view, (SETTINGS, "boundary")) or f"{UNKNOWN}/{unknown_text('boundary')}")
    if not label.startswith("managed policy "):
        return ""
    name = label.removeprefix("managed policy ")
    attached = (arn for arn in view.get("managed policy", ()) if name in (arn, last_segment(arn)))
    return next(attached, name if name.startswith("arn:") else f"{UNKNOWN}/{name}")


def _held_elsewhere(label: str, view: View, managed: Mapping[str, Any], inline: Mapping[str, Any]) -> Any:
    """Return the document with an unknown value that a label stands for, if the file has it in another place."""
    name = last_segment(label.split(" ", 2)[-1])
    if label == "the boundary":
        document = managed.get(last_segment(value_of(view, (SETTINGS, "boundary")) or "").lower())
    elif label.startswith("managed policy "):
        document = managed.get(name.lower())
    else:
        document = value_of(view, ("inline policy", name)) or inline.get(name)
    return document if has_unknown(document) else None
