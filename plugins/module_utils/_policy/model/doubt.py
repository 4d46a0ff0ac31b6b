"""What a policy means that cannot be read or parsed: an Allow may allow anything, and a Deny may deny nothing.

Both follow from one rewrite. The statement gets a made-up condition, which a request may meet or miss. Paths, lockouts
and the audit then treat it like any other, and say where an answer rests on it. A verdict is `unknown` outright.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..language.document import Document
from ..language.statements import statements
from .budget import UndecidedError
from .change import Policies
from .names import PolicyRef, Slot
from .rules import read_rules

_MADE_UP_KEY = "steady.aws:doubt/"
_UNREAD = PolicyRef(Slot.OTHER, "a policy that cannot be read")
_VERSION = "2012-10-17"


def is_doubt(key: str) -> bool:
    """Tell whether a condition key is one that stands for what cannot be read or parsed."""
    return key.startswith(_MADE_UP_KEY)


def doubts_about(policies: Policies) -> Iterator[str]:
    """Yield each reason why the policies may mean something else than they seem to."""
    yield from policies.unread
    for ref, document in policies.all_documents().items():
        try:
            read_rules(document, ref)
        except UndecidedError as error:
            yield str(error)


def with_stand_in_for_unread(policies: Policies) -> Policies:
    """Return the policies with one more, which may allow anything, if some could not be read."""
    if not policies.unread:
        return policies
    stand_in = {"Version": _VERSION, "Statement": _in_doubt(_everything("Allow"), sorted(policies.unread))}
    return replace(policies, documents={**policies.documents, _UNREAD: stand_in})


def parsable(document: Document) -> Document:
    """Return the document with a statement in doubt in place of each that cannot be parsed."""
    if _can_be_parsed(document):
        return document
    return {"Version": _VERSION, "Statement": [_parsable_statement(one, document) for one in statements(document)]}


def _parsable_statement(statement: Any, document: Document) -> Any:
    """Keep the statement, or else all but its condition, or else only its effect."""
    if _can_be_parsed({**document, "Statement": [statement]}):
        return statement
    written = statement if isinstance(statement, dict) else {}
    without_condition = _in_doubt(written, statement)
    if _can_be_parsed({"Version": _VERSION, "Statement": [without_condition]}):
        return without_condition
    return _in_doubt(_everything("Deny" if written.get("Effect") == "Deny" else "Allow"), statement)


def _everything(effect: str) -> Document:
    return {"Effect": effect, "Principal": "*", "Action": "*", "Resource": "*"}


def _in_doubt(statement: Document, cause: object) -> Document:
    """Give a statement a condition of its own. One cause has the same key before and after a change."""
    key = _MADE_UP_KEY + hashlib.sha256(repr(cause).encode()).hexdigest()[:16]
    return {**statement, "Condition": {"Bool": {key: "true"}}}


def _can_be_parsed(document: Document) -> bool:
    try:
        read_rules(document)
    except UndecidedError:
        return False
    return True
