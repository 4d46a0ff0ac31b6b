"""Keep secret values out of text that users see."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

MASK = "****"


def mask(value: Any, secrets: Iterable[str]) -> Any:
    """Return `value` with every secret replaced, in strings at any depth."""
    spellings = {text for secret in secrets for text in (secret, secret.strip(), json.dumps(secret)[1:-1]) if text}
    if not spellings:
        return value
    return _replace(value, re.compile("|".join(map(_pattern, sorted(spellings, key=len, reverse=True)))))


def _pattern(secret: str) -> str:
    # A very short value occurs by chance inside ids and ARNs, so it counts only as a whole word.
    return re.escape(secret) if len(secret) > 3 else rf"(?<![\w-]){re.escape(secret)}(?![\w-])"


def _replace(value: Any, secret: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        return secret.sub(MASK, value)
    if isinstance(value, list):
        return [_replace(item, secret) for item in value]
    if isinstance(value, dict):
        return {key: _replace(item, secret) for key, item in value.items()}
    return value
