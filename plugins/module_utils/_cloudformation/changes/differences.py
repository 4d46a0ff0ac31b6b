"""Find the properties that an update changes, from a resource's two resolved definitions."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from ..._values.unknown import has_unknown
from ..template.likeness import Likeness, likeness
from ..template.resolve import NO_VALUE, is_function, may_be_no_value

# Stands for any index of a list, as it does in a schema's pointers.
ITEM = "*"

Path = tuple[str, ...]


class Likelihood(enum.IntEnum):
    """How sure it is that a value changes."""

    NO = 0
    POSSIBLE = 1
    CERTAIN = 2


class PropertyChange(NamedTuple):
    path: Path
    certainty: Likelihood


class Differ(NamedTuple):
    """Compares the two sides of one stack's update."""

    # Tells whether an expression that is written the same on both sides gets a new value.
    follow: Callable[[Any], Likelihood]
    # Whether the deployed template is the very text of the new one, whatever question marks it reads back with.
    is_same_text: bool = False

    def certainty(self, old: Any, new: Any) -> Likelihood:
        """Tell whether anything in a value changes."""
        return max((found.certainty for found in self.differences(old, new)), default=Likelihood.NO)

    def differences(self, old: Any, new: Any, path: Path = ()) -> Iterator[PropertyChange]:
        """Yield the innermost places that differ. None is a value that is left out."""
        if _can_descend(old, new, dict):
            old, new = old or {}, new or {}
            for key in {**old, **new}:
                if key != "Fn::Transform":
                    yield from self.differences(old.get(key), new.get(key), (*path, key))
                elif self._of_whole_value({key: old.get(key)}, {key: new.get(key)}):
                    # A macro may rewrite all of the mapping that calls it.
                    yield PropertyChange(path, Likelihood.POSSIBLE)
        elif _can_descend(old, new, list):
            yield from self._in_lists(_given_items(old), _given_items(new), path)
        elif certainty := self._of_whole_value(old, new):
            yield PropertyChange(path, certainty)

    def _in_lists(self, old: list[Any], new: list[Any], path: Path) -> Iterator[PropertyChange]:
        # The order of many lists means nothing, and an item that may be left out moves all that follow it.
        is_reordered = old != new and sorted(map(repr, old)) == sorted(map(repr, new))
        is_unsure = is_reordered or any(map(may_be_no_value, (*old, *new)))
        limit = Likelihood.POSSIBLE if is_unsure else Likelihood.CERTAIN
        for old_item, new_item in zip_longest(old, new):
            for found in self.differences(old_item, new_item, (*path, ITEM)):
                yield PropertyChange(found.path, min(found.certainty, limit))

    def _of_whole_value(self, old: Any, new: Any) -> Likelihood:
        alike = likeness(old, new)
        if alike is Likeness.SAME or (alike is Likeness.SAME_WHERE_READABLE and self.is_same_text):
            return self.follow(new)
        if alike is not Likeness.DIFFERENT:
            return Likelihood.POSSIBLE
        if old is None or new is None:
            return Likelihood.POSSIBLE if may_be_no_value(old or new) else Likelihood.CERTAIN
        # Two expressions can give the same value.
        return Likelihood.CERTAIN if is_literal(old) and is_literal(new) else Likelihood.POSSIBLE


def group_by_property(differences: Iterable[PropertyChange]) -> dict[str, list[PropertyChange]]:
    """Group differences by their top-level property. One that concerns all properties is under the empty name."""
    grouped: dict[str, list[PropertyChange]] = {}
    for difference in differences:
        grouped.setdefault(difference.path[0] if difference.path else "", []).append(difference)
    return grouped


def _can_descend(old: Any, new: Any, container: type) -> bool:
    """Tell whether both are such a container, or one is and has something in it that the other lacks whole."""
    given = [side for side in (old, new) if side is not None]
    if not all(isinstance(side, container) and not is_function(side) for side in given):
        return False
    return len(given) == 2 or any(given)


def _given_items(items: list[Any] | None) -> list[Any]:
    return [item for item in items or () if item != NO_VALUE]


def is_literal(value: Any) -> bool:
    """Tell whether a node is what it says, and no function, dynamic reference or unknown value."""
    if isinstance(value, str):
        return "{{resolve:" not in value and not has_unknown(value)
    return not is_function(value)
