"""A call, and what has become of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .plan import Call, JudgedPlan
from .view import Fact


@dataclass(eq=False)
class Delivery:
    call: Call
    # None for a call that asks a question or cleans up, which is never a change by itself.
    judged: JudgedPlan[Any] | None = None
    sent: bool = False
    # This call changed something.
    applied: bool = False
    # Its effect is there, whether through this call or somebody else.
    in_effect: bool = False
    # An attempt got no answer. Only a later success, or a read, can tell whether it took effect.
    outcome_unknown: bool = False
    # This task has taken it back.
    rolled_back: bool = False
    # Facts as they were seen when the call ended.
    observed: tuple[tuple[Fact, Any], ...] = ()
    ended_at: float | None = None

    @property
    def may_have_applied(self) -> bool:
        return self.applied or self.outcome_unknown

    @property
    def may_be_in_effect(self) -> bool:
        return self.in_effect or self.outcome_unknown

    def settle(self, has_applied: bool) -> None:
        """Note what a read has told of a call that got no answer."""
        self.applied = self.in_effect = has_applied
        self.outcome_unknown = False
