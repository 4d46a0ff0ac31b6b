"""Checks on options that several resources share. Each failure names the option."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from .errors import TaskError
from .secrets import WITHHELD
from .text import lookalike_at
from .trees import walk
from .unknown import UNKNOWN, has_unknown, replace_unknowns

Options = Mapping[str, Any]
# Ansible's argument spec.
Spec = dict[str, dict[str, Any]]
_Parsed = TypeVar("_Parsed")

# The options that can name an entry of a list.
_NAMING = ("name", "url", "stack_name")
_JINJA = re.compile(r"\{\{(?!resolve:)|\{%")
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")


def require_format(option: str, value: str | None, pattern: str, rule: str) -> None:
    """Fail unless the value matches. A named placeholder is held to what holds for an anonymous one."""
    if value is not None and not re.fullmatch(pattern, replace_unknowns(value, lambda _unknown: UNKNOWN), re.ASCII):
        raise TaskError(f"{option} {value[:140]!r} is not valid: {rule}.")


def require_usable_text(option: str, value: object) -> None:
    """Refuse, at any depth, text that is surely not what its author meant."""
    for text, is_key in _texts(value):
        if WITHHELD in text:
            raise TaskError(
                f"{option} holds {WITHHELD}, which stands for an output that is built from a NoEcho parameter. "
                "To pass that output on, set reveal_outputs: true on the task that returned it."
            )
        if not text.isascii() and _NOT_UTF8.search(text):
            raise TaskError(f"{option} holds text that is not UTF-8. Save the file that it comes from as UTF-8.")
        if is_key and text[:1].isspace() and (lookalike := lookalike_at(text, 0)):
            raise TaskError(f"{option} has the key {text.strip()[:140]!r}, indented with {lookalike}. Type that again.")
        if is_key and "{" in text and _JINJA.search(text):
            raise TaskError(
                f"{option} has the key {text[:140]!r}, and Ansible does not template keys. Build that mapping in an "
                """expression, such as StringEquals: "{{ {issuer ~ ':sub': subject} }}"."""
            )


def require_known(option: str, value: object) -> None:
    """Refuse check mode's placeholder, at any depth. A real run would store it in AWS as if it were the value."""
    if any(has_unknown(text) for text, _is_key in _texts(value)):
        raise TaskError(
            f"{option} holds {UNKNOWN}, which stands for a value that a task in check mode could not know. "
            "Let that task run for real, or give this one check_mode: true as well. Nothing was changed."
        )


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(text, pattern) for pattern in patterns)


def _texts(value: object) -> Iterator[tuple[str, bool]]:
    """Yield each string and each key in the value, with whether it is a key."""
    for node in walk(value):
        if isinstance(node, str):
            yield node, False
        elif isinstance(node, dict):
            yield from ((str(key), True) for key in node)


def parse_entries(option: str, entries: Iterable[Options] | None, parse: Callable[[Options], _Parsed]) -> list[_Parsed]:
    """Parse each entry of a list option. An error names the entry."""
    parsed = []
    for index, entry in enumerate(entries or ()):
        try:
            parsed.append(parse(entry))
        except TaskError as error:
            name = next((f" ({entry[key]})" for key in _NAMING if key in entry), "")
            raise TaskError(f"{option}[{index}]{name}: {error}") from None
    return parsed
