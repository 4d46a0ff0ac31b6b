"""Read the policy documents that a task's options give, and those that AWS holds."""

from __future__ import annotations

import json

from .._values.errors import UNREADABLE, TaskError
from .._values.inputs import require_usable_text
from .language.document import Document, PolicyError, parse, serialize
from .language.statements import PolicyKind, require_shape


def parse_document(option: str, value: object) -> Document:
    """Parse the value of an option as a document, or raise a TaskError that names the option."""
    try:
        document = parse(value)
    except PolicyError as error:
        raise TaskError(f"{option}: {error}.") from None
    # The keys inside JSON text can be checked only once it is parsed.
    if isinstance(value, str):
        require_usable_text(option, document)
    return document


def parse_policy(option: str, value: object, kind: PolicyKind) -> Document:
    """Parse the value of an option as a document, and require the statements that this kind of policy needs."""
    document = parse_document(option, value)
    try:
        require_shape(document, kind)
    except PolicyError as error:
        raise TaskError(f"{option}: {str(error).rstrip('.')}.") from None
    return document


def require_size(option: str, document: Document, largest: int) -> None:
    """Raise TaskError if the document, as it is sent to AWS, has more than `largest` characters."""
    size = len(serialize(document))
    if size > largest:
        raise TaskError(f"{option} has {size} characters, and AWS allows {largest}.")


def parse_stored_policy(document: object) -> Document:
    """Parse a policy that AWS holds. Mistakes that are refused in a task must not keep it from being replaced."""
    try:
        stored = _parse_leniently(document)
    except ValueError:
        stored = {}
    if not stored:
        raise TaskError("AWS has returned a policy that is empty, or is no JSON object.", UNREADABLE)
    return stored


def _parse_leniently(document: object) -> Document:
    try:
        return parse(document)
    except PolicyError:
        # Plain json.loads accepts duplicate keys, and an integer that is read as text is no malformed account id.
        text = document if isinstance(document, str) else json.dumps(document)
        return parse(json.loads(text, parse_int=str))
