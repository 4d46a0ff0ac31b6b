"""Parse a policy from a mapping or JSON text into plain data, and serialize it for AWS."""

from __future__ import annotations

import datetime
import json
import math
import re
import string
from collections.abc import Iterable, Mapping
from typing import Any

from ..._values.text import json_problem

Document = dict[str, Any]

MAX_SIZE = 1024 * 1024
MAX_DEPTH = 32

ORGANIZATION_ID = re.compile(r"o-[a-z0-9]{10,32}")
ACCOUNT_ID = re.compile(r"[0-9]{12}")
# The places in a document that hold an account id, such as Statement[0].Principal.AWS[1].
_ACCOUNT_PLACE = re.compile(r"(Principal(\.AWS)?|Condition\..*:\w*(account|accountid|sourceowner))(\[\d+\])?$", re.I)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class PolicyError(ValueError):
    """The input is not a usable policy document. The message names the place."""


def parse(document: object) -> Document:
    """Turn a mapping or JSON text into plain JSON data, as written. Blank text is the empty document."""
    if isinstance(document, str):
        document = _decode(document)
    if not isinstance(document, Mapping):
        raise PolicyError(f"a policy is a mapping or a JSON object, not {type(document).__name__}")
    plain: Document = _Copier().copy(document, place="", depth=1)
    return plain


def serialize(document: Document) -> str:
    """Return the compact JSON to send to AWS, with Version first. IAM can refuse any other order."""
    version_first = {key: document[key] for key in sorted(document, key=lambda key: key != "Version")}
    return json.dumps(version_first, separators=(",", ":"))


def listed(value: object) -> list[Any]:
    """Return the value as a list. A policy may write a list of one item as the bare item."""
    return value if isinstance(value, list) else [value]


def lower(text: str) -> str:
    """Put the ASCII letters in lower case.

    `str.lower` would also merge letters that AWS may keep apart, such as K and the Kelvin sign.
    """
    return text.translate(_ASCII_LOWER)


def quoted(value: Any) -> Any:
    """Return a boolean or number as text, and anything else as it is. In a condition, true means "true"."""
    return json.dumps(value) if isinstance(value, (bool, int, float)) else value


def content_key(value: object) -> str:
    """Return a text that is equal for equal JSON values. Python's own == takes True, 1 and 1.0 for the same."""
    return json.dumps(value, sort_keys=True)


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that still has its duplicate keys, so that their place can be named."""


def _decode(text: str) -> object:
    """Decode JSON text into plain data, and refuse duplicate keys."""
    if len(text.encode(errors="replace")) > MAX_SIZE:
        raise PolicyError("the document is larger than 1 MB")
    try:
        decoded = json.loads(text.lstrip("\ufeff").rstrip() or "{}", object_pairs_hook=_Pairs, parse_float=_exact_float)
    except json.JSONDecodeError as error:
        raise PolicyError(json_problem(error)) from None
    except RecursionError:
        raise PolicyError(f"the document is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise PolicyError(f"invalid JSON: {error}") from None
    return _Copier().copy(decoded, place="", depth=1)


def _exact_float(text: str) -> float | str:
    """Parse a JSON fraction. One that a float would spell differently, such as 1.10, stays text."""
    return float(text) if repr(float(text)) == text else text


class _Copier:
    """Copies a value into plain JSON data, up to MAX_SIZE. YAML aliases can make a small input huge."""

    def __init__(self) -> None:
        self._size = 0

    def copy(self, value: object, place: str, depth: int) -> Any:
        """Return the copy. `place` is the path to the value, for error messages."""
        self._size += len(value) + 2 if isinstance(value, str) else 2
        if self._size > MAX_SIZE:
            raise PolicyError("the document is larger than 1 MB")
        if not isinstance(value, (Mapping, list, tuple)):
            return _scalar(value, place)
        if depth > MAX_DEPTH:
            raise PolicyError(f"the document is nested more than {MAX_DEPTH} deep")
        if isinstance(value, Mapping):
            return self._object(value.items(), place, depth)
        if isinstance(value, _Pairs):
            return self._object(value, place, depth)
        if set(map(type, value)) == {str}:
            # Copy a list of strings in one step, since it can hold thousands of actions.
            size = self._size + sum(map(len, value)) + 2 * len(value)
            if size <= MAX_SIZE:
                self._size = size
                return list(value)
        return [self.copy(item, f"{place}[{index}]", depth + 1) for index, item in enumerate(value)]

    def _object(self, pairs: Iterable[tuple[Any, Any]], place: str, depth: int) -> Document:
        copied: Document = {}
        for key, value in pairs:
            # YAML reads the unquoted operator Null as nothing, which reaches a module as "null".
            name = "Null" if key in (None, "null") and place.endswith(".Condition") else str(key)
            inner = f"{place}.{name}" if place else name
            if name in copied:
                raise PolicyError(f"duplicate key at {inner}")
            self._size += len(name)
            copied[name] = self.copy(value, inner, depth + 1)
        return copied


def _scalar(value: object, place: str) -> object:
    """Return the value as a plain JSON scalar. Dates and account ids, which YAML converts, become text again."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if not isinstance(value, (int, float)) or (isinstance(value, float) and not math.isfinite(value)):
        raise PolicyError(f"{place} holds a {type(value).__name__} that JSON cannot express")
    if not _ACCOUNT_PLACE.search(place):
        return int(value) if isinstance(value, int) else float(value)
    if not ACCOUNT_ID.fullmatch(str(value)):
        raise PolicyError(
            f"{place} is the number {value}, not a 12-digit account id. Quote it: YAML reads a leading zero as octal"
        )
    return str(value)
