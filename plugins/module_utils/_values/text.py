"""Putting values into text that people read."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

Statement = TypeVar("Statement")

# Control characters, line separators, marks that change the direction of text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# What text from a web page or a word processor has, and an editor shows as a space, a quote or nothing.
_LOOKALIKE = re.compile("[\u00a0\u00ad\u2000-\u200f\u2018\u2019\u201c\u201d\u202f\u205f\u2060\u3000\ufeff]")


def printable(text: str) -> str:
    """Escape every character that a terminal would act on instead of showing."""
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


def lookalike_at(text: str, position: int) -> str:
    """Name the character there if it only looks right, as in "a no-break space (U+00A0)". Otherwise return ""."""
    found = _LOOKALIKE.match(text, position)
    return f"a {unicodedata.name(found[0]).lower()} (U+{ord(found[0]):04X})" if found else ""


def first_lookalike(text: str) -> str:
    """Name the first such character that is no quote, with its line and column, or return ""."""
    for found in _LOOKALIKE.finditer(text):
        if not unicodedata.category(found[0]).startswith("P"):
            before = text[: found.start()].split("\n")
            return f"{lookalike_at(text, found.start())} at line {len(before)}, column {len(before[-1]) + 1}"
    return ""


def json_problem(error: json.JSONDecodeError) -> str:
    """Say where and why a text is not JSON."""
    lookalike = lookalike_at(error.doc, error.pos)
    problem = f"it has {lookalike} there. Type that again" if lookalike else error.msg
    return f"invalid JSON at line {error.lineno}, column {error.colno}: {problem}"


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


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """Return the first lines, and one that counts the rest."""
    return [*lines[:most], f"and {len(lines) - most:,} more"] if len(lines) > most else list(lines)


def group_titles(statements: Iterable[tuple[str, Statement]]) -> dict[Statement, list[str]]:
    """From pairs of a title and what is said of it, return each statement once, with the titles that it is about."""
    titles: dict[Statement, dict[str, None]] = {}
    for title, statement in statements:
        titles.setdefault(statement, {})[title] = None
    return {statement: list(distinct) for statement, distinct in titles.items()}


def join_titles(titles: Sequence[str], plurals: Mapping[str, str], limit: int = 12) -> str:
    """Shorten "role a" and "role b" to "2 roles (a, b)". `plurals` are those of the nouns that they may start with."""
    if len(titles) == 1:
        return titles[0]
    for noun, plural in plurals.items():
        if all(title.startswith(f"{noun} ") for title in titles):
            names = [title.removeprefix(f"{noun} ") for title in titles]
            return f"{len(titles):,} {plural} ({join_first(names, limit)})"
    return f"{len(titles):,} resources ({join_first(titles, limit)})"
