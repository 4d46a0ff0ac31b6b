"""What a resource knows to be secret. `_engine/secrets/` keeps that, and more, out of every output.

Only a stack has any: `_cloudformation/secrets/` traces them. The task's credentials are in its `Mode`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple


class SecretPolicy(NamedTuple):
    """A policy that AWS holds with a secret in it. `document` has a placeholder there."""

    # The name of the principal that has it, or of the managed policy that it is.
    holder: str
    document: Mapping[str, Any]


class Secrets(NamedTuple):
    # The texts to mask in messages.
    texts: Sequence[str] = ()
    # Those of them that stand in the task's source as it is reviewed, such as a parameter's default.
    written: Sequence[str] = ()
    # Returns the policies into which the resource has put one, so that later tasks do not report it.
    policies: Callable[[], Iterable[SecretPolicy]] = tuple
