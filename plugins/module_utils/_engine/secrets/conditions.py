"""The values of a policy's conditions that are secrets by their nature, such as an external id."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ..._policy.language.statements import SECRET_KEYS
from ..._values.secrets import WITHHELD
from ..._values.trees import map_texts
from ..._values.unknown import has_unknown
from ..model.view import is_policy


def without_shared_secrets(
    value: Any, public: Collection[str] = (), truth_values: Collection[str] = ("true", "false")
) -> Any:
    """Return a policy with a placeholder for each value of SECRET_KEYS. A digest of one could be guessed.

    A `public` value stays. So does one with a wildcard, which lets in callers who know no secret, and so do the
    `truth_values` of Null, which say whether a secret is needed at all.
    """
    if not is_policy(value) or not any(key in str(value).lower() for key in SECRET_KEYS):
        return value

    def withheld(text: str) -> str:
        return text if text in public or text.lower() in truth_values or "*" in text or has_unknown(text) else WITHHELD

    def edited(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(edited, node))
        if not isinstance(node, dict):
            return node
        return {
            key: map_texts(one, withheld) if key.lower() in SECRET_KEYS else edited(one) for key, one in node.items()
        }

    return edited(value)
