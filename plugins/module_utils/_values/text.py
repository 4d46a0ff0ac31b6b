"""Putting values into text that people read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

Statement = TypeVar("Statement")

# Control characters, line separators, marks that change the direction of text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLURALS = {
    "role": "roles",
    "policy": "policies",
    "stack": "stacks",
    "user": "users",
    "group": "groups",
    "bucket": "buckets",
    "queue": "queues",
    "topic": "topics",
    "repository": "repositories",
    "secret": "secrets",
}


def printable(text: str) -> str:
    """Escape every character that a terminal would act on instead of showing."""
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


def join_first(items: Sequence[str], limit: int, separator: str = ", ", not_listed: int = 0) -> str:
    """Join the first `limit` items and count the rest, as in "a, b and 3 more".

    `not_listed` counts further items that the caller has left out already.
    """
    shown = separator.join(items[:limit])
    rest = len(items[limit:]) + not_listed
    if not rest:
        return shown
    # After a semicolon, a bare "and" would seem to belong to the last item.
    lead = separator if separator == "; " else " "
    return f"{shown}{lead}and {rest:,} more"


def group_titles(statements: Iterable[tuple[str, Statement]]) -> dict[Statement, list[str]]:
    """From pairs of a title and what is said of it, return each statement once, with the titles that it is about."""
    titles: dict[Statement, dict[str, None]] = {}
    for title, statement in statements:
        titles.setdefault(statement, {})[title] = None
    return {statement: list(distinct) for statement, distinct in titles.items()}


def join_titles(titles: Sequence[str], limit: int = 12) -> str:
    """Shorten "role a" and "role b" to "2 roles (a, b)"."""
    if len(titles) == 1:
        return titles[0]
    for noun, plural in _PLURALS.items():
        if all(title.startswith(f"{noun} ") for title in titles):
            names = [title.removeprefix(f"{noun} ") for title in titles]
            return f"{len(titles):,} {plural} ({join_first(names, limit)})"
    return f"{len(titles):,} resources ({join_first(titles, limit)})"
