"""Whether a plan was approved: the same resource, the same writes, from the same state."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._policy.statements import UNKNOWN
from ..policy import normalize
from .record import BASIS
from .view import Fact, View, differences, is_policy, label, value_of

Record = Mapping[str, Any]

_MOST_NAMED = 3
_UNREAD = {"": UNKNOWN}


def objection(plan: Record, approved: Sequence[Record]) -> str | None:
    """Several tasks can touch one resource, and a run may have been cut off. So each fact may be as any of them saw
    or left it, while the writes must all be those of one."""
    namesakes = [record for record in approved if _fits(record["name"], plan["name"])]
    records = [record for record in namesakes if all(record[key] == plan[key] for key in ("kind", "account", "region"))]
    if not records:
        place = " in ".join(filter(None, [f"account {plan['account']}", plan["region"]]))
        return f"the reviewed playbook did not have it in {place}, or had it under no_log"
    if drift := _drift(plan["before"], records):
        return f"AWS has changed since the review ({_listed(drift)})"
    objections = [_deviation(plan, record) for record in sorted(records, key=lambda record: not record["calls"])]
    return objections[0] if all(objections) else None


def fits(reviewed: Any, actual: Any) -> bool:
    """`known-after-apply` frees its own place: a part of a text, or a whole value that stands by itself."""
    if reviewed == UNKNOWN or _fits(reviewed, actual):
        return True
    return is_policy(reviewed) and is_policy(actual) and _fits(normalize(reviewed), normalize(actual), ordered=False)


def _drift(current: View | str, records: Sequence[Record]) -> list[str]:
    if isinstance(current, str) or any(record["before"] == UNKNOWN for record in records):
        return []
    views = [v for record in records for v in (record["before"], record["after"], *record["between"]) if v is not None]
    found = []
    for section in sorted({section for view in views for section in view if _covers(current, section)}):
        reviewed = [view.get(section, {}) for view in views if _covers(view, section)]
        if _UNREAD in reviewed and section.startswith(BASIS):
            continue
        values = current.get(section, {})
        for name in {**values, **{name: None for known in reviewed for name in known if UNKNOWN not in name}}:
            if not any(fits(value, values.get(name)) for known in reviewed for value in _values_for(name, known)):
                how = "is gone" if name not in values else "differs" if any(name in k for k in reviewed) else "is new"
                found.append(_describe((section, name), how))
    return found


def _covers(view: View, section: str) -> bool:
    """Tell whether the view speaks of the section. That of an absent resource denies them all."""
    return section in view or (not section.startswith(BASIS) and all(name.startswith(BASIS) for name in view))


def _values_for(name: str, known: Mapping[str, Any]) -> Iterator[Any]:
    yield known.get(name)
    yield from (value for other, value in known.items() if UNKNOWN in other and _fits(other, name))


def _deviation(plan: Record, record: Record) -> str | None:
    unused = list(record["calls"])
    for call in plan["calls"]:
        alike = [
            other for other in unused if other["action"] == call["action"] and _fits(other["target"], call["target"])
        ]
        match = next((other for other in alike if not _unlike(other["content"], call["content"])), None)
        if match is None:
            twin = next((other for other in alike if other["reason"] == call["reason"]), None)
            how = (
                f"with another {_listed(_unlike(twin['content'], call['content']))}"
                if twin
                else "which was not planned"
            )
            return f"the playbook has changed since the review: it would {call['action']} ({call['reason']}), {how}"
        unused.remove(match)
    if record["before"] == UNKNOWN:
        return None
    # Leaving out a reviewed write, such as the boundary, would end in a state that nobody saw.
    missed = [
        fact
        for fact in differences(record["before"], record["after"])
        if UNKNOWN not in fact[1]
        and _is_comparable(fact[0], record["after"], plan["after"])
        and not fits(value_of(record["after"], fact), value_of(plan["after"], fact))
    ]
    if own := [_describe(fact, "would not end as reviewed") for fact in missed if not fact[0].startswith(BASIS)]:
        return f"the playbook has changed since the review ({_listed(own)})"
    return (
        f"AWS has changed since the review ({_listed([_describe(f, 'differs') for f in missed])})" if missed else None
    )


def _is_comparable(section: str, reviewed: View, actual: View) -> bool:
    return not section.startswith(BASIS) or (section in actual and reviewed.get(section) != _UNREAD)


def _unlike(reviewed: Mapping[str, Any], actual: Mapping[str, Any]) -> list[str]:
    return [name for name in {**reviewed, **actual} if not fits(reviewed.get(name), actual.get(name))]


def _fits(reviewed: Any, actual: Any, ordered: bool = True) -> bool:
    if isinstance(reviewed, str) and isinstance(actual, str):
        return _text_fits(reviewed.split(UNKNOWN), actual)
    if isinstance(reviewed, dict) and isinstance(actual, dict):
        if reviewed.keys() == actual.keys():
            return all(_fits(reviewed[key], actual[key], ordered) for key in reviewed)
        return _pair_off([[*item] for item in reviewed.items()], [[*item] for item in actual.items()], ordered, True)
    if isinstance(reviewed, list) and isinstance(actual, list):
        if ordered:
            return len(reviewed) == len(actual) and all(map(_fits, reviewed, actual))
        return _pair_off(reviewed, actual, ordered, False)
    return type(reviewed) is type(actual) and bool(reviewed == actual)


def _pair_off(reviewed: list[Any], actual: list[Any], ordered: bool, entries: bool) -> bool:
    """Give each reviewed item an actual one of its own, the exact ones first."""
    if len(reviewed) != len(actual):
        return False
    left = [item for item in actual if item not in reviewed]
    for item in (item for item in reviewed if item not in actual):
        for other in left:
            if (
                _fits(item[0], other[0]) and _fits(item[1], other[1], ordered)
                if entries
                else _fits(item, other, ordered)
            ):
                left.remove(other)
                break
        else:
            return False
    return not left


def _text_fits(fixed: list[str], text: str) -> bool:
    if len(fixed) == 1:
        return fixed[0] == text
    if not text.startswith(fixed[0]):
        return False
    position = len(fixed[0])
    for part in fixed[1:-1]:
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return text[position:].endswith(fixed[-1])


def _describe(fact: Fact, how: str) -> str:
    if not fact[0].startswith(BASIS):
        return f"{label(fact)} {how}"
    return f"{fact[1]} {how}" if fact[1] else "its policies can no longer be read"


def _listed(items: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(items))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f", and {more} more" if more > 0 else "")
