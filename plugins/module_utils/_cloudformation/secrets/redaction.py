"""Taking secrets out of CloudFormation's replies, where masking them by their text is not enough.

A reason is withheld whole if it may quote a secret whose text the task does not have. An id is withheld whole if a
secret names its resource.
"""

from __future__ import annotations

import re

from ..._aws.replies import Reply
from ..._values.secrets import MASK, WITHHELD
from .flow import SecretFlow

_WITHHELD_REASON = "the reason is withheld, since it may quote a secret. CloudFormation's console shows it"
# CloudFormation's own sentences, which name nothing but logical ids.
_STOCK_REASON = re.compile(
    r"User Initiated|Transformation succeeded|Eventual consistency check initiated|Resource creation Initiated"
    r"|Resource (creation|update) cancelled|Validation failed with \d+ error\(s\)[\w .]*"
    r"|Requested update requires the creation of a new physical resource; hence creating one\."
    r"|(The following resource\(s\) failed to \w+: \[[\w, ]*\]\. ?)+(Rollback requested by user\.)?"
)
# The parts of a withheld reason that still help, and that cannot hold a secret.
_HINT = re.compile(r"(?<=HandlerErrorCode: )[A-Za-z]+|not authorized to perform: [a-z0-9-]+:[A-Z]\w+")


def is_about_the_stack(event: Reply) -> bool:
    """Tell whether an event is about the stack itself, and not about one of its resources."""
    return "StackId" in event and bool(event.get("PhysicalResourceId") == event["StackId"])


def redacted(reply: Reply, flow: SecretFlow) -> Reply:
    """Redact an event, a resource's summary, or a change to a resource."""
    name = reply.get("LogicalResourceId", "")
    about_the_stack = is_about_the_stack(reply)
    result = reply.copy()
    if reply.get("PhysicalResourceId") and not about_the_stack and flow.names(name):
        result["PhysicalResourceId"] = WITHHELD
    # An event can be from an earlier template. CloudFormation's own mask tells that it took a NoEcho value then.
    took_secret = MASK in reply.get("ResourceProperties", "") and not flow.takes_secret(name)
    may_quote_secret = flow.has_unmaskable_secret if about_the_stack else flow.reaches_unmasked(name)
    if took_secret or may_quote_secret:
        result.update({key: _withheld(text) for key, text in reply.items() if key.endswith("Reason")})
        if "ResourceProperties" in reply:
            result["ResourceProperties"] = WITHHELD
    return result


def redacted_reason(reason: str, flow: SecretFlow) -> str:
    """Redact the reason for the status of a whole stack or change set."""
    return _withheld(reason) if flow.has_unmaskable_secret else reason


def _withheld(reason: str) -> str:
    """Replace a reason by a notice and any safe hints, unless it is one of CloudFormation's stock sentences."""
    if not reason or _STOCK_REASON.fullmatch(reason.strip()):
        return reason
    hints = ", ".join(dict.fromkeys(_HINT.findall(reason)))
    return f"{hints}; {_WITHHELD_REASON}" if hints else _WITHHELD_REASON
