"""Telling whether a value is one that a reviewed value allows.

A reviewed value has placeholders where the review could not know a text, or could not show it because it is secret.
A placeholder takes one value: it never matches a missing one, a second item, or a wildcard that stands for many.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..._policy.language.canonical import normalize
from ..._values.secrets import WITHHELD
from ..._values.trees import map_texts
from ..._values.unknown import UNKNOWN, UNKNOWN_PATTERN, has_unknown, is_open, unknown_text
from .view import is_policy

_Item = TypeVar("_Item")
_Partner = TypeVar("_Partner")

_PLACEHOLDER = re.compile(f"{UNKNOWN_PATTERN}|{WITHHELD}")
# Nothing but wildcards, or an ARN that has one before the name of its resource begins.
_MANY_VALUES = re.compile(r"[*?][*?/:]*$|arn:(?:[^:*?]*:){0,3}[^:*?]*[*?]|arn:(?:[^:]*:){4}[*?]")
_REPEATABLE_PLACEHOLDER = re.compile(f"{UNKNOWN}(?!<)|{WITHHELD}")


def has_placeholder(value: object) -> bool:
    """Tell whether a value has a text that a review could not know, or could not show."""
    return has_unknown(value) or WITHHELD in str(value)


def is_compatible(reviewed: Any, actual: Any) -> bool:
    """Tell whether `actual` completes `reviewed`. None is a missing value.

    An unknown whole value may be of any type. A nested placeholder matches only one string.
    """
    if is_open(reviewed):
        return True
    if reviewed is None or actual is None:
        return reviewed is actual
    if (reviewed == UNKNOWN and not isinstance(actual, str)) or _matches(reviewed, actual, ordered=True):
        return True
    if is_policy(reviewed) and is_policy(actual):
        return _matches(normalize(_with_distinct_placeholders(reviewed)), normalize(actual), ordered=False)
    return False


def is_compatible_text(reviewed: str, actual: str) -> bool:
    """Tell whether `actual` is `reviewed` with one value in place of each placeholder."""
    first, *rest = _PLACEHOLDER.split(reviewed)
    if not rest:
        return reviewed == actual
    *middle, last = rest
    if not actual.startswith(first) or not actual[len(first) :].endswith(last):
        return False
    # A regular expression with many wildcards could take exponential time here.
    remainder, values = actual[len(first) : len(actual) - len(last)], []
    for part in middle:
        position = remainder.find(part)
        if position < 0:
            return False
        values.append(remainder[:position])
        remainder = remainder[position + len(part) :]
    filled = zip(_PLACEHOLDER.findall(reviewed), (*values, remainder), strict=True)
    # What a template has in an open place, the template's own review has covered.
    return not any(_MANY_VALUES.match(value) for placeholder, value in filled if not is_open(placeholder))


def unpaired(
    items: Sequence[_Item], partners: Sequence[_Partner], matches: Callable[[_Item, _Partner], bool]
) -> list[_Item]:
    """Give as many items as possible a partner of their own, and return those that get none."""
    item_of: dict[int, _Item] = {}

    def find_partner(item: _Item, tried: set[int]) -> bool:
        """Pair the item with a free partner, or with one whose item can move on to another."""
        for index, partner in enumerate(partners):
            if index not in tried and matches(item, partner):
                tried.add(index)
                if index not in item_of or find_partner(item_of[index], tried):
                    item_of[index] = item
                    return True
        return False

    return [item for item in items if not find_partner(item, set())]


def _with_distinct_placeholders(tree: Any) -> Any:
    """Name each placeholder that has no name. Otherwise normalizing would take two of them for a repeated item."""
    names = map(str, itertools.count())
    return map_texts(tree, lambda text: _REPEATABLE_PLACEHOLDER.sub(lambda _found: unknown_text(next(names)), text))


def _matches(reviewed: Any, actual: Any, ordered: bool) -> bool:
    """Compare two trees. `ordered` says whether the order of a list's items counts."""

    def item_matches(reviewed_item: Any, actual_item: Any) -> bool:
        return _matches(reviewed_item, actual_item, ordered)

    def entry_matches(reviewed_entry: tuple[str, Any], actual_entry: tuple[str, Any]) -> bool:
        (reviewed_key, reviewed_item), (actual_key, actual_item) = reviewed_entry, actual_entry
        return is_compatible_text(reviewed_key, actual_key) and item_matches(reviewed_item, actual_item)

    if is_open(reviewed):
        return True
    if isinstance(reviewed, str) and isinstance(actual, str):
        return is_compatible_text(reviewed, actual)
    if type(reviewed) is not type(actual):
        return False
    if isinstance(reviewed, dict):
        if reviewed.keys() == actual.keys():
            return all(item_matches(reviewed[key], actual[key]) for key in reviewed)
        return _can_pair_off(list(reviewed.items()), list(actual.items()), entry_matches)
    if isinstance(reviewed, list) and ordered:
        return len(reviewed) == len(actual) and all(map(item_matches, reviewed, actual))
    if isinstance(reviewed, list):
        return _can_pair_off(reviewed, actual, item_matches)
    return bool(reviewed == actual)


def _can_pair_off(reviewed: list[Any], actual: list[Any], matches: Callable[[Any, Any], bool]) -> bool:
    """Tell whether each reviewed item gets an actual one of its own. Only an open placeholder takes any left over."""
    required = [item for item in reviewed if not is_open(item)]
    if len(required) == len(reviewed) != len(actual):
        return False
    # Equal items pair at once, which leaves few for the search.
    partners, unequal = list(actual), []
    for item in required:
        if item in partners:
            partners.remove(item)
        else:
            unequal.append(item)
    return not unpaired(unequal, partners, matches)
