"""Checks on options that several resources share. Each failure names the option."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ._errors import TaskError
from .policy import Document, PolicyError, parse, serialize

Options = Mapping[str, Any]


def require_format(option: str, value: str | None, pattern: str, rule: str) -> None:
    if value is not None and not re.fullmatch(pattern, value, re.ASCII):
        raise TaskError(f"{option} {value[:140]!r} is not valid: {rule}.")


def parse_document(option: str, value: object) -> Document:
    try:
        return parse(value)
    except PolicyError as error:
        raise TaskError(f"{option}: {error}.") from None


def parse_policy(option: str, value: object, *needs: str) -> Document:
    """Parse a policy whose statements must each have an Effect, an Action and the fields in `needs`."""
    document = parse_document(option, value)
    if not document.get("Statement"):
        raise TaskError(f"{option}: the policy has no Statement.")
    for index, statement in enumerate(statements(document)):
        place = f"{option}: Statement[{index}]"
        if not isinstance(statement, dict) or statement.get("Effect") not in ("Allow", "Deny"):
            raise TaskError(f"{place} needs an Effect of exactly Allow or Deny.")
        for field in ("Action", *needs):
            if bool(statement.get(field)) == bool(statement.get(f"Not{field}")):
                raise TaskError(f"{place} needs either {field} or Not{field}.")
    return document


def require_size(option: str, document: Document, largest: int) -> None:
    if (size := len(serialize(document))) > largest:
        raise TaskError(f"{option} has {size} characters, and AWS allows {largest}.")


def statements(document: Document) -> list[Any]:
    found = document.get("Statement", [])
    return found if isinstance(found, list) else [found]


def principals_as_text(document: Document) -> str:
    """Return the principals of all statements as JSON, to search for ARNs whatever their nesting."""
    return json.dumps([statement.get("Principal") for statement in statements(document)])
