"""The call that sets a stack's termination protection. A watch needs it too, to put it back after a failed delete."""

from __future__ import annotations

from ..._aws.client import Aws
from ..._engine.model.plan import Awaited, Call, Sent
from ..._engine.model.view import SETTINGS
from ..read.state import StackState
from ..spec import StackSpec

PROTECTION = (SETTINGS, "termination_protection")


def protection(spec: StackSpec, on: bool) -> Call:
    """Return the call that turns termination protection on or off."""
    return Call(
        "cloudformation:UpdateTerminationProtection",
        spec.name,
        f"turn termination protection {'on' if on else 'off'}",
        {"StackName": spec.name, "EnableTerminationProtection": on},
        leaves=((PROTECTION, on),),
        awaits=keep_state,
    )


def keep_state(aws: Aws, state: StackState, sent: Sent) -> Awaited:
    """Go on with the state as it is, in place of reading the stack again after a call.

    The result has no key that these calls change, and a new read would lose the question's result.
    """
    return Awaited(state)
