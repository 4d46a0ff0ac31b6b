"""Turning a plan into a record: whole, to hold it to an approved one, or as a report stores it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._access.facts import by_statement, in_part
from .._engine.model.findings import Basis, Reading
from .._engine.model.kinds import Address
from .._engine.model.plan import Call, JudgedPlan
from .._engine.model.resource_change import ResourceChange
from .._engine.model.view import (
    AND_OTHERS,
    ANYTHING,
    SETTINGS,
    Fact,
    View,
    differences,
    is_hidden,
    is_policy,
    same,
    shown,
    value_of,
)
from .._engine.secrets.conditions import without_shared_secrets
from .._values.secrets import WITHHELD, mask, withhold
from .._values.trees import map_texts
from .._values.unknown import has_unknown, is_unknown, opened
from .digests import pinned
from .record import Record, RecordedCall


def record_of(judged: JudgedPlan[Any]) -> Record:
    """Return the plan's record with all its values, secrets too."""
    before, after = _plain(shown(judged.before)), _plain(shown(judged.after))
    return Record(
        judged.address,
        judged.address._replace(name=judged.located_name or judged.address.name, account=""),
        judged.title,
        tuple(map(_recorded, judged.calls)),
        before=None if judged.awaits_creation else before,
        after=after if judged.calls else None,
        bases=judged.findings.bases,
        resource_changes=judged.plan.resource_changes,
        unchecked=judged.plan.unchecked,
        scope=judged.scope,
        is_live=judged.is_live,
        turn=judged.turn,
    )


def stored_record(
    judged: JudgedPlan[Any], secrets: Sequence[str] = (), manages: Callable[[Fact], bool] = lambda fact: True
) -> dict[str, Any]:
    """Return the record for a report. It has no secret, and shows no value that the task only happens to have read.

    A task that writes is pinned to such values by their digests. One that does not leaves them out.
    """
    whole = replace(record_of(judged), between=tuple(_plain(list(_on_the_way(judged)))))
    masked = Record.from_json(mask(replace(whole, bases=(), resource_changes=()).to_json(), secrets, WITHHELD))
    changed = set(differences(masked.before or {}, masked.after or {}))

    def discreet(view: View) -> View:
        if not masked.calls:
            return _only_managed(view, manages)
        return _with_digests(view, lambda fact: not manages(fact) and fact not in changed)

    # A secret may occur in the name by chance, and a withheld name would match any other.
    return replace(
        whole,
        calls=tuple(map(_with_open_lists_only, masked.calls)),
        before=None if masked.before is None else discreet(masked.before),
        after=None if masked.after is None else discreet(masked.after),
        between=masked.between,
        bases=tuple(_stored_basis(basis, whole, secrets) for basis in whole.bases),
        resource_changes=tuple(_without_secrets(change, secrets) for change in judged.plan.resource_changes),
        unchecked=masked.unchecked,
    ).to_json()


def _plain(value: Any) -> Any:
    """Stored values are plain JSON, and are compared by type."""
    return json.loads(json.dumps(value))


def _recorded(call: Call) -> RecordedCall:
    content, lists = _plain([call.reviewed_content, call.lists])
    return RecordedCall(call.action, call.target, call.reason, content, call.precaution, lists, call.is_told_by_outcome)


def _on_the_way(judged: JudgedPlan[Any]) -> Iterator[View]:
    """Yield, for each state that the calls pass through, the facts that are as neither before them nor after."""
    ends = shown(judged.before), shown(judged.after)

    def as_view(facts: Iterable[tuple[Fact, Any]]) -> Iterator[View]:
        view: dict[str, dict[str, Any]] = {}
        for (section, name), value in facts:
            if not (is_hidden(section) or any(same(value_of(end, (section, name)), value) for end in ends)):
                view.setdefault(section, dict(AND_OTHERS))[name] = value
        yield from [view] if view else ()

    for state in map(shown, judged.between):
        facts = (fact for fact in differences(ends[0], state) if fact[0] in state)
        yield from as_view((fact, value_of(state, fact)) for fact in facts) if state else [state]
    for call in judged.calls:
        yield from as_view(call.leaves)


def _stored_basis(basis: Basis, record: Record, secrets: Sequence[str]) -> Basis:
    """Pin what a verdict has read. Only what the plan writes beside its own resource is in no other view, and stays."""

    def facts(view: View) -> View:
        masked = by_statement(mask(_plain(view), secrets, WITHHELD))
        if not basis.is_of_template:
            return masked
        # The call pins the template and its parameters, which decide what these places become.
        return _with_values(masked, lambda one: map_texts(one, opened) if is_policy(one) else one)

    def stored(address: Address, reading: Reading) -> Reading:
        before = facts(reading.before)
        after = before if reading.after == reading.before else facts(reading.after)
        is_own = address == record.located
        written = set(differences(before, after)) if reading.is_written and not is_own else set()
        after = _with_values(after, without_shared_secrets) if written else after
        pinned_before = _with_digests(before, _is_private)
        pinned_after = (
            pinned_before
            if after is before
            else _with_digests(after, lambda fact: _is_private(fact) and fact not in written)
        )
        if is_own and record.before is None:
            return reading._replace(
                before=in_part(pinned_before), after=in_part(pinned_after), is_live=False, is_unread=True
            )
        return reading._replace(before=pinned_before, after=pinned_after)

    return basis._replace(readings={address: stored(address, one) for address, one in basis.readings.items()})


def _is_private(fact: Fact) -> bool:
    """Tell a reading's policies and tags from its links and settings, which are only names."""
    return fact[0] not in (SETTINGS, "managed policy")


def _without_secrets(change: ResourceChange, secrets: Sequence[str]) -> ResourceChange:
    """Return a change without secrets in its id and its reason.

    Its other texts are the template's own keys, or ours, and hold a secret only by chance.
    """
    physical_id, reason = withhold(change.physical_id, secrets), mask(change.unchecked_reason, secrets)
    return replace(change, physical_id=physical_id, unchecked_reason=reason)


def _with_open_lists_only(call: RecordedCall) -> RecordedCall:
    """Keep the lists with an unknown item. The call's content pins the others, and one that is unknown as a whole."""

    def is_known_in_part(items: list[str]) -> bool:
        return has_unknown(items) and not is_unknown(",".join(items))

    return replace(call, lists={name: items for name, items in call.lists.items() if is_known_in_part(items)})


def _with_values(view: View, edit: Callable[[Any], Any]) -> View:
    return {section: {name: edit(one) for name, one in facts.items()} for section, facts in view.items()}


def _with_digests(view: View, is_private: Callable[[Fact], bool]) -> View:
    return {
        section: {name: pinned(one) if is_private((section, name)) else one for name, one in facts.items()}
        for section, facts in view.items()
    }


def _only_managed(view: View, manages: Callable[[Fact], bool]) -> View:
    def managed(section: str, facts: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        others = {} if manages((section, ANYTHING)) else AND_OTHERS
        return {**{name: value for name, value in facts if manages((section, name))}, **others}

    return {section: managed(section, facts.items()) for section, facts in view.items()}
