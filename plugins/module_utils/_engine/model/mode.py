"""How a task is to be run: for real or as a check, and under which guards and approval."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING

from ..._policy.model.trusted import Trusted
from ..._values.time_limit import TimeLimit
from .kinds import Kinds

if TYPE_CHECKING:
    from ..._policy.guard.settings import Guard
    from .approval import Approval, Recorder
    from .findings import Judge


@dataclass(frozen=True)
class Mode:
    check: bool = False
    diff: bool = False
    guards: tuple[Guard, ...] = ()
    # Whether the playbook run writes a report.
    reported: bool = False
    approved: Approval | None = None
    # Whether nothing may be written without an approved plan.
    requires_plan: bool = False
    # The credentials among the options.
    secrets: tuple[str, ...] = field(default=(), repr=False)
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    judge: Judge | None = None
    recorder: Recorder | None = None
    kinds: Kinds = field(default_factory=Kinds)

    @property
    def wants_access(self) -> bool:
        """Whether anybody asks what access the task changes."""
        return self.diff or bool(self.guards) or self.reported

    @property
    def reviewed(self) -> bool:
        """Whether the task's plans go into a report, or are compared with an approved one."""
        return self.reported or self.approved is not None

    @property
    def is_review(self) -> bool:
        """Whether the task's plans are ones that later runs can be held to."""
        return self.check and self.reported and self.approved is None

    @property
    def needs_policies(self) -> bool:
        """Whether a plan's policies are to be read: for a verdict, or to compare them with the approved ones."""
        return self.wants_access or self.reviewed

    @property
    def trusted(self) -> Trusted:
        """Whom every guard trusts that asks who is let in."""
        lists = [guard.trusted for guard in self.guards if guard.trusted is not None]
        return reduce(Trusted.shared_with, lists) if lists else Trusted()
