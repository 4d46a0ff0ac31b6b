"""A managed policy in the journal."""

from __future__ import annotations

import json
from datetime import datetime
from typing import Any

from ..._engine.context import TaskAws
from ..._engine.model.effect import NetEffect
from ..._engine.reads.effects import net_effect_at
from ..._kinds.iam import POLICY
from ..._policy.language.document import Document
from .model import Policy


def policy_state(policy: Policy) -> dict[str, Any]:
    """Return the policy as the journal holds it."""
    return {
        "arn": policy.arn,
        "summary": json.loads(json.dumps(policy.summary, default=datetime.isoformat)),
        "document": policy.document,
        "other_versions": policy.other_versions,
    }


def policy_as_left(aws: TaskAws, name: str) -> Policy | None:
    """Return the policy as the earlier tasks have left it, or None if none of them has left it whole."""
    net_effect = net_effect_at(aws, POLICY, POLICY.address(name))
    return None if net_effect.state is None else Policy(**{**net_effect.state, **net_effect.edits})


def sets_document(net_effect: NetEffect) -> bool:
    """Tell whether these effects decide the policy's document."""
    return net_effect.state is not None or "document" in net_effect.edits


def document_in(net_effect: NetEffect) -> Document | None:
    """Return the document that these effects set. It is None if they delete the policy."""
    document: Document | None = {**(net_effect.state or {}), **net_effect.edits}["document"]
    return document
