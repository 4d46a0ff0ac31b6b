"""Between AWS's shapes and Ansible's."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ..policy import Document, PolicyError, parse
from . import sdk


def snake_case(value: Any) -> Any:
    """Respell the keys of a reply, and write its times as text. Not for users' own keys, as in tags or policies."""
    if isinstance(value, Mapping):
        return {sdk.botocore.xform_name(key): snake_case(item) for key, item in value.items()}
    if isinstance(value, list):
        return [snake_case(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


def given(**params: Any) -> dict[str, Any]:
    """Drop the parameters that are None."""
    return {name: value for name, value in params.items() if value is not None}


def last_segment(arn: str) -> str:
    return arn.rpartition("/")[2]


def stored_policy(document: object) -> Document:
    """Parse a policy that AWS holds. Mistakes that are refused in a task must not keep it from being replaced."""
    try:
        return parse(document)
    except PolicyError:
        return parse(json.loads(document if isinstance(document, str) else json.dumps(document), parse_int=str))
