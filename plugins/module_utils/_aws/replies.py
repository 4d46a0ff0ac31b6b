"""AWS's replies, as mappings that say which call left out a field."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable
from typing import Any, NoReturn

from .._values.errors import UNREADABLE, AwsError

Reply = dict[str, Any]


class _Fields(dict[str, Any]):
    """A reply, or a structure in one. To ask it for a field that it lacks fails the task, as a failed call does.

    `copy` and the operator | keep that, whereas dict() and ** give a plain mapping.
    """

    __slots__ = ("failure",)
    failure: Callable[[str], AwsError]

    def __missing__(self, field: str) -> NoReturn:
        raise self.failure(field)

    def copy(self) -> _Fields:
        return copy.copy(self)

    def __or__(self, more: Any) -> Any:
        whole = self.copy()
        whole.update(more)
        return whole

    def __bool__(self) -> bool:
        """An empty answer is an answer. It must not be taken for one that says that nothing exists."""
        return True


def checked(parsed: Reply, action: str, subject: str) -> Reply:
    """Return what botocore has parsed, without its metadata. `subject` says in an error what the call was about."""

    def failure(field: str) -> AwsError:
        return AwsError(action, subject, UNREADABLE, f"its reply has no {field}")

    def converted(node: Any) -> Any:
        if isinstance(node, list):
            return [converted(item) for item in node]
        if not isinstance(node, dict):
            return node
        # botocore has decoded IAM's policies, whose keys are their author's.
        fields = _Fields((key, item if key.endswith("Document") else converted(item)) for key, item in node.items())
        fields.failure = failure
        return fields

    reply: Reply = converted({key: value for key, value in parsed.items() if key != "ResponseMetadata"})
    return reply


def only_item(reply: Reply, key: str) -> Reply:
    """Return the one structure that a reply has to list under this key."""
    if not reply[key]:
        # An empty list says as little as a missing one.
        del reply[key]
    item: Reply = reply[key][0]
    return item


def require_json(http_response: Any, model: Any, **event: Any) -> None:
    """Fail if a service that speaks JSON answers with something else. botocore takes that for an empty reply."""
    if model.metadata["protocol"].endswith("json") and http_response.status_code < 300:
        json.loads(http_response.content or "{}")
