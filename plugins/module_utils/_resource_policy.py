"""What key policies and file system policies share."""

from __future__ import annotations

import re

from ._inputs import principals_as_text
from .policy import Document

LOCKOUT_ADVICE = (
    "The policy would keep this caller from ever changing it again. Add a statement that allows that, "
    "or set bypass_policy_lockout_safety_check if the lockout is intended."
)


def suspects(document: Document) -> str:
    """Neither service says which principal it refuses, so name those that can be missing."""
    principals = principals_as_text(document)
    names = sorted(set(re.findall(r'"(arn:[^"]+:(?:role|user|assumed-role)/[^"]+|A[RI][OD]A\w+)"', principals)))
    return f"The policy names {', '.join(names)}." if names else ""
