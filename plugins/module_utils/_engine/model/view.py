"""A state as plain facts, which is how the engine sees any resource.

A view maps a section, such as "tag", to values by name. A section that was not read is left out, and one whose name
starts with _ is never shown. What exists has SETTINGS. The empty view is that of a resource that does not exist.
"""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from ..._policy.language.canonical import equivalent, normalize
from ..._values.unknown import UNKNOWN, open_unknown

View = Mapping[str, Mapping[str, Any]]
Fact = tuple[str, str]
# One fact, or a whole section.
Place: TypeAlias = "Fact | str"

SETTINGS = "settings"
# Holds the resource's unique id, which tells it from a deleted one of the same name.
UNIQUE_ID = "_id"
# As a value, this stands for any or none. As the name of a fact, it says that the section may have further facts.
ANYTHING = open_unknown("anything")
AND_OTHERS = {ANYTHING: ANYTHING}
# Among the facts of a section, this says that a write may leave any facts at all there.
ALL_MAY_CHANGE = {ANYTHING: UNKNOWN}


class Unread(str):
    """The text that a view shows for a value which exists, but which the task had no need to read."""


def exists(view: View) -> bool:
    return bool(view.get(SETTINGS))


def was_read(view: View, section: str) -> bool:
    """Tell whether the view speaks of the section. That of an absent resource says that all are empty."""
    return not view or section in view


def speaks_of(view: View, fact: Fact) -> bool:
    """Tell whether the view has the fact, or says that it is missing."""
    facts = view.get(fact[0], {})
    return was_read(view, fact[0]) and (fact[1] in facts or ANYTHING not in facts)


def section_of(place: Place) -> str:
    return place if isinstance(place, str) else place[0]


def value_of(view: View, fact: Fact) -> Any:
    return view.get(fact[0], {}).get(fact[1])


def is_policy(value: Any) -> bool:
    return isinstance(value, dict) and "Statement" in value


def same(a: Any, b: Any) -> bool:
    """Compare two values, and policies by their meaning."""
    return bool(a == b) or (is_policy(a) and is_policy(b) and equivalent(a, b))


def differences(before: View, after: View) -> Iterator[Fact]:
    for section in {**before, **after}:
        for name in {**before.get(section, {}), **after.get(section, {})}:
            if not same(value_of(before, (section, name)), value_of(after, (section, name))):
                yield section, name


def is_hidden(section: str) -> bool:
    return section.startswith("_")


def shown(view: View) -> View:
    """Return the view without its hidden sections."""
    return {section: values for section, values in view.items() if not is_hidden(section)}


def label(fact: Fact) -> str:
    """Return what messages call a fact, such as "path" or "tag Owner"."""
    section, name = fact
    return name if section == SETTINGS else " ".join(fact).strip()


def hash_of(value: Any) -> str:
    """Return a value's SHA-256. Policies that mean the same have the same one."""
    return _hash_of_json(json.dumps(value, sort_keys=True), is_policy(value))


@functools.lru_cache(maxsize=1024)
def _hash_of_json(text: str, of_policy: bool) -> str:
    """This is cached, because many roles share most of their values."""
    canonical = json.dumps(normalize(json.loads(text)), sort_keys=True) if of_policy else text
    return hashlib.sha256(canonical.encode()).hexdigest()
