"""Turning the records of a format 2 plan, as release 3.0.0 wrote them, into those of format 3.

Format 2 has what a verdict rested on as each subject's policies by their labels, such as "inline policy a of group g".
It has no tags, no paths of principals, no resource policy but a task's own, and does not say which paths it opened.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._account.relations import address_of
from .._engine.model.findings import Basis, Reading
from .._engine.model.kinds import Address
from .._engine.model.view import AND_OTHERS, ANYTHING, SETTINGS
from .._kinds.iam import GROUP, PRINCIPAL_KINDS
from .record import basis_as_json

Stored = Mapping[str, Any]
_Views = dict[Address, dict[str, dict[str, Any]]]

_FAILED_CREATE = {SETTINGS: {"status": "ROLLBACK_COMPLETE", **AND_OTHERS}}


def migrate(records: Sequence[Stored]) -> list[Stored]:
    return [_migrated(record, turn) for turn, record in enumerate(records)]


def _migrated(record: Stored, turn: int) -> Stored:
    states = (state for state in (record["before"], record["after"]) if isinstance(state, dict))
    holder = next(filter(None, (state.get(SETTINGS, {}).get("id") for state in states)), record["name"])
    is_stack = record["kind"] == "stack"
    return {
        **record,
        "located": [holder if isinstance(holder, str) else record["name"], record["region"]],
        # It did not say from which outputs a stack's parameters come.
        "calls": [
            {**call, "content": {**call["content"], "OutputReferences": ANYTHING}} if is_stack else call
            for call in record["calls"]
        ],
        "between": [*record["between"], *([_FAILED_CREATE] if is_stack and record["calls"] else ())],
        "basis": [basis_as_json(basis) for basis in _bases(record["basis"])],
        "scope": {key: value for key, value in record["scope"].items() if key != "in_parts"},
        "turn": turn,
    }


def _bases(stored: Stored) -> list[Basis]:
    """A subject that stands twice has two ways to turn out."""
    outcomes: list[dict[str, Stored]] = [{}]
    for subject in (one for one in stored["subjects"] if one["after"]):
        if subject["subject"] in outcomes[0] and len(outcomes) == 1:
            outcomes.append({})
        outcomes[subject["subject"] in outcomes[0]][subject["subject"]] = subject

    is_of_unknown_role = any(one["unread"] and "" not in one["after"]["origins"] for one in outcomes[0].values())
    basis = Basis(
        holders_of=tuple(stored["holders_of"]),
        is_complete=stored["complete"] and not is_of_unknown_role,
        covers_paths=stored.get("covers_paths", False),
        routes=None,
        covers_overwrites=False,
    )
    return [basis._replace(readings=_readings(list({**outcomes[0], **outcome}.values()))) for outcome in outcomes]


def _readings(subjects: Sequence[Stored]) -> dict[Address, Reading]:
    before: _Views = {}
    after: _Views = {}
    readings: dict[Address, Reading] = {}
    for subject in subjects:
        origins = [origin for side in ("after", "before") for origin in subject[side]["origins"].items()]
        for label, (kind, name, is_live) in origins:
            address = address_of(name) if label else PRINCIPAL_KINDS[kind].address(name)
            earlier = readings.get(address, Reading(name, {}, {}, is_live=False))
            is_unread = not label and (subject["unread"] or ANYTHING in subject["after"]["documents"])
            readings[address] = earlier._replace(
                is_judged=not label, is_unread=earlier.is_unread or is_unread, is_live=earlier.is_live or is_live
            )
        own = next((PRINCIPAL_KINDS[kind].address(name) for label, (kind, name, _live) in origins if not label), None)
        is_same_principal = len({tuple(origin[:2]) for label, origin in origins if not label}) < 2
        labels = (*subject["before"]["documents"], *subject["after"]["documents"])
        groups = [label.partition(" of group ")[2].lower() for label in labels if " of group " in label]
        for side, views in (("before", before), ("after", after)):
            origin = subject[side]["origins"].get("")
            # An instance has the policies of one role before, and of another after. Neither role changes.
            is_unchanged = not is_same_principal or not subject["subject"].startswith(tuple(PRINCIPAL_KINDS))
            principal = PRINCIPAL_KINDS[origin[0]].address(origin[1]) if origin else None if is_unchanged else own
            for target in (before, after) if is_unchanged else (views,):
                _add_facts(target, principal, subject[side], groups)

    for address in {**before, **after}:
        reading = readings.get(address, Reading(address.name, {}, {}, is_live=False))
        old, new = before.get(address, after.get(address, {})), after.get(address, before.get(address, {}))
        readings[address] = reading._replace(before=old, after=new)
    return {address: reading for address, reading in readings.items() if reading.before}


def _add_facts(views: _Views, principal: Address | None, pinned: Stored, groups: Sequence[str]) -> None:
    """Add the facts of a principal, of its groups and of its managed policies. It may have been in the `groups`."""
    documents, origins = pinned["documents"], pinned["origins"]
    others = AND_OTHERS if ANYTHING in documents else {}

    def facts_of(address: Address) -> dict[str, dict[str, Any]]:
        sections = {"managed policy": dict(others), "inline policy": dict(others)}
        return views.setdefault(address, sections)

    for label, (_kind, arn, _is_live) in origins.items():
        if label and label in documents:
            views[address_of(arn)] = {"document": {"": documents[label]}}
    if principal is None:
        return

    own = facts_of(principal)
    boundary = origins.get("the boundary", ("", None))[1]
    own[SETTINGS] = {**({} if others and not boundary else {"boundary": boundary}), **AND_OTHERS}
    own["trust policy"] = {"": documents["the trust policy"]} if "the trust policy" in documents else dict(others)
    own["in group"] = {**dict.fromkeys(groups), **AND_OTHERS}
    for label in (
        label for label in {**documents, **origins} if label.startswith(("inline policy ", "managed policy "))
    ):
        policy, _of, group = label.partition(" of group ")
        holder = facts_of(GROUP.address(group)) if group else own
        own["in group"].update({group.lower(): True} if group else {})
        if policy.startswith("inline policy "):
            holder["inline policy"][policy.removeprefix("inline policy ")] = documents[label]
        elif label in origins:
            holder["managed policy"][origins[label][1]] = "attached"
