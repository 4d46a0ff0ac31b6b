"""Digests, which pin a value in a plan without showing it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._engine.model.compatibility import has_placeholder, is_compatible
from .._engine.model.view import hash_of, is_policy
from .._engine.secrets.conditions import without_shared_secrets
from .._policy.language.statements import has_deny

# No value of a view or a call can have this key, since AWS allows it in no name.
_KEY = "$digest"
# Set for a policy without a Deny. To leave that out can only take access away.
_ONLY_ALLOWS = "only_allows"


def pinned(value: Any) -> Any:
    """Return a value's digest. One with a placeholder has to be compared place by place, so it stays."""
    if not isinstance(value, (str, dict)):
        return value
    plain = without_shared_secrets(value)
    if has_placeholder(value):
        return plain
    digest = as_digest(hash_of(plain))
    return {**digest, _ONLY_ALLOWS: True} if is_policy(value) and not has_deny(plain) else digest


def as_digest(hexadecimal: str) -> dict[str, Any]:
    return {_KEY: hexadecimal}


def is_digest(value: Any) -> bool:
    return isinstance(value, dict) and _KEY in value


def only_allows(digest: dict[str, Any]) -> bool:
    return _ONLY_ALLOWS in digest


def fits(reviewed: Any, actual: Any) -> bool:
    """Tell whether a value is one that a reviewed value stands for. None is a missing value."""
    if not is_digest(reviewed):
        return is_compatible(reviewed, actual)
    # Plan format 1 has only the start of a hash.
    return actual is not None and any(hash_of(form).startswith(reviewed[_KEY]) for form in _hashed_forms(actual))


def _hashed_forms(value: Any) -> Iterator[Any]:
    """Yield a value as plans of today, of format 2 and of format 1 have hashed it."""
    yield without_shared_secrets(value)
    yield without_shared_secrets(value, truth_values=())
    yield value
