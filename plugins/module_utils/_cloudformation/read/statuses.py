"""The statuses that a stack cannot simply be updated from, and how to recover from each."""

from __future__ import annotations

from ..._values.errors import TaskError
from ..secrets.flow import SecretFlow
from ..secrets.redaction import redacted_reason
from ..spec import StackSpec
from .stack import Stack

_REMOVE = "remove it with state: absent"
_RETRY = "Set disable_rollback: true to update it from there"
RECOVERY_ADVICE = {
    "CREATE_FAILED": f"{_RETRY}, or {_REMOVE}, which is the only way after on_create_failure: DO_NOTHING",
    "UPDATE_FAILED": f"{_RETRY}, or run: aws cloudformation rollback-stack",
    "ROLLBACK_FAILED": f"Its first create could not be undone: {_REMOVE}",
    "DELETE_FAILED": f"Fix the cause and {_REMOVE}, naming in retain_resources what is to be left behind",
    "IMPORT_ROLLBACK_FAILED": "Repair the resources of the failed import, or ask AWS Support to recover the stack",
    "UPDATE_ROLLBACK_FAILED": "Fix the cause and set continue_update_rollback: true, with resources_to_skip if need be",
}


def require_updatable(stack: Stack, spec: StackSpec) -> None:
    """Refuse a stack in a failed status, unless the task has the option that recovers from it.

    A stack that may hold live resources is never deleted to get out of a failure.
    """
    may_retry = spec.disable_rollback or spec.create_change_set or spec.execute_change_set
    allowed = {"CREATE_FAILED": may_retry, "UPDATE_FAILED": may_retry, "UPDATE_ROLLBACK_FAILED": spec.continue_rollback}
    if stack.status in RECOVERY_ADVICE and not allowed.get(stack.status):
        status_reason = redacted_reason(stack.status_reason, SecretFlow(None, stack.secret_names)).rstrip(". ")
        reason = f" ({status_reason})" if status_reason else ""
        raise TaskError(f"Stack {spec.name} is {stack.status}{reason}. {RECOVERY_ADVICE[stack.status]}.")
