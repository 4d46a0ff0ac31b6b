"""Finding the secrets that cannot be masked in a review without hiding what a policy grants."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..._policy.language.document import Document, listed
from ..._policy.language.statements import SECRET_KEYS, statements
from ..._policy.model.change import PolicyChange
from ..._values.secrets import mask
from ..._values.trees import walk
from ..model.secrets import Secrets

# The condition keys that say who the caller is.
_CALLER_KEY = re.compile(r"aws:(principal|source|userid|username)|.*:(sub|calleraccount)$", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?]")
_ARN_START = re.compile(r"arn:(?:[^:]*:){0,4}")


def secrets_to_mask(secrets: Secrets, changes: Sequence[PolicyChange]) -> tuple[str, ...]:
    """Return the secrets to mask in a review. One that the source spells out is shown, where it is part of a grant."""
    shown = secrets_in_grants(changes, secrets.written)
    return tuple(secret for secret in secrets.texts if secret not in shown)


def secrets_in_grants(changes: Iterable[PolicyChange], secrets: Sequence[str]) -> dict[str, str]:
    """Return each secret whose mask would hide an action, a caller or the reach of a grant, with its subject.

    A secret may be masked in the name of one resource, and in a condition on something other than the caller.
    """
    found: dict[str, str] = {}
    for change in changes if secrets else ():
        documents = (*change.before.all_documents().values(), *change.after.all_documents().values())
        essential, names = _texts_of(documents)
        for secret in secrets:
            texts = [*essential, *names] if _WILDCARD.search(secret) else essential
            if mask(texts, [secret]) != texts:
                found.setdefault(secret, str(change.subject))
    return found


def _texts_of(documents: Iterable[Document]) -> tuple[list[str], list[str]]:
    """Return the texts that a reviewer must see whole, and those of which only the wildcards must show."""
    essential: list[str] = []
    names: list[str] = []
    for statement in (one for document in documents for one in statements(document) if isinstance(one, dict)):
        for element, value in statement.items():
            if element in ("Resource", "NotResource"):
                names += _strings(value)
                essential += (found.group() for found in map(_ARN_START.match, _strings(value)) if found)
            elif element == "Condition":
                for key, values in _tests(value):
                    (essential if _CALLER_KEY.match(key) else names).extend(_strings(values))
            elif element != "Sid":
                essential += _strings(value)
    return essential, names


def _tests(condition: Any) -> Iterator[tuple[str, Any]]:
    for tests in condition.values() if isinstance(condition, dict) else ():
        for key, values in tests.items() if isinstance(tests, dict) else ():
            # Under most operators, a star in a shared secret is no wildcard.
            if key.lower() not in SECRET_KEYS or "*" in listed(values):
                yield key, values


def _strings(value: Any) -> list[str]:
    return [node for node in walk(value) if isinstance(node, str)]
