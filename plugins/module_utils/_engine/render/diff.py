"""The diff: only real differences, each under the title of the resource that it belongs to."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..._policy.language.alignment import aligned
from ..._values.secrets import mask
from ..._values.text import group_titles, join_titles, printable
from ..model.view import View, differences, is_policy, label, shown, value_of


class _Hunk(NamedTuple):
    # Which part of the resource changes, such as "inline policy app". Empty for all its plain values together.
    part: str
    before: Any
    after: Any


class ViewChange(NamedTuple):
    """One resource before and after a plan, with the secrets to keep out of its diff."""

    title: str
    before: View
    after: View
    secrets: Sequence[str] = ()


def diff_entries(changes: Iterable[ViewChange], plurals: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return the entries of Ansible's diff. The same edit to many resources is one entry."""
    edits_as_json = (
        (change.title, json.dumps(mask(list(edit), change.secrets), sort_keys=True))
        for change in changes
        for edit in _edits(change.before, change.after)
    )
    entries = []
    for text, titles in group_titles(edits_as_json).items():
        edit = _Hunk(*json.loads(text))
        header = printable(
            f"{join_titles(titles, plurals)}, {edit.part}" if edit.part else join_titles(titles, plurals)
        )
        entries.append({"before_header": header, "after_header": header, "before": edit.before, "after": edit.after})
    return entries


def _edits(before: View, after: View) -> Iterator[_Hunk]:
    """Yield the plain values together, and then each document by itself."""
    plain, documents = [], []
    for fact in differences(shown(before), shown(after)):
        edit = _Hunk(label(fact), value_of(before, fact), value_of(after, fact))
        if isinstance(edit.before, dict) or isinstance(edit.after, dict):
            documents.append(edit)
        else:
            plain.append(edit)
    if plain:
        old_values = {edit.part: edit.before for edit in plain if edit.before is not None}
        new_values = {edit.part: edit.after for edit in plain if edit.after is not None}
        yield _Hunk("", old_values, new_values)
    for part, old, new in documents:
        if is_policy(old) and is_policy(new):
            old = aligned(old, new)
        yield _Hunk(part, _as_side(old), _as_side(new))


def _as_side(value: Any) -> Any:
    """Return one side of an entry. Ansible takes a mapping or text."""
    if isinstance(value, dict):
        return value
    return "" if value is None else f"{json.dumps(value)}\n"
