"""Keeping out of a verdict the conditions' values of policies that a run only reads.

A stack or another tool may have put a secret there, which nothing marks as one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from ..._values.secrets import mask
from ..._values.unknown import has_unknown
from ..language.document import Document, listed, lower, quoted
from ..language.statements import statements
from ..model.change import ConditionValue
from .phrases import ONLY_WHEN
from .results import Access

NOT_SHOWN = "(not shown)"

# These say how a key is tested, and can hold no secret.
_TRUTH_VALUES = ("true", "false")


def condition_values(documents: Iterable[Document]) -> set[ConditionValue]:
    """Return each value in the documents' conditions that could be a secret. The documents may be malformed."""
    conditions = (_mapping(_mapping(one).get("Condition")) for document in documents for one in statements(document))
    tests = (test for condition in conditions for keys in condition.values() for test in _mapping(keys).items())
    values = (ConditionValue(lower(key), str(quoted(value))) for key, written in tests for value in listed(written))
    return {value for value in values if lower(value.text) not in _TRUTH_VALUES and not has_unknown(value.text)}


def without_private_values(entry: Access, private: Collection[ConditionValue]) -> Access:
    """Return an entry that has only the keys of these values."""
    if not private:
        return entry
    keys = {value.key for value in private}

    def shown(key: str, written: Any) -> Any:
        values = listed(written)
        public = [value for value in values if ConditionValue(lower(key), str(quoted(value))) not in private]
        if len(public) == len(values):
            return written
        return [*public, NOT_SHOWN] if public else NOT_SHOWN

    entry = entry.copy()
    entry["condition"] = {
        operator: {key: shown(key, written) for key, written in tests.items()}
        for operator, tests in entry["condition"].items()
    }
    # An example is built from the values, so it can hold any part of one.
    context = {key: NOT_SHOWN if lower(key) in keys else value for key, value in entry["example"]["context"].items()}
    entry["example"] = {**entry["example"], "context": context}
    if ONLY_WHEN in entry.get("because", ""):
        entry["because"] = mask(entry["because"], [value.text for value in private], NOT_SHOWN)
    return entry


def _mapping(node: Any) -> dict[str, Any]:
    return node if isinstance(node, dict) else {}
