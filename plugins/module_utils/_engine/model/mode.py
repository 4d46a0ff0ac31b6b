"""How a task is to be run: for real or as a check, and under which guards and approval."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..._values.time_limit import TimeLimit
from .kinds import Kinds

if TYPE_CHECKING:
    from ..._policy.guard import Guard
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
    def trusted_accounts(self) -> list[str]:
        """The accounts that every guard with such a list trusts."""
        lists = [set(guard.trusted_accounts) for guard in self.guards if guard.trusted_accounts is not None]
        return sorted(set.intersection(*lists)) if lists else []
