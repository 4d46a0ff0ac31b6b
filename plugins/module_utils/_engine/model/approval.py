"""What the engine asks of an approved plan. `_approval` has the answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from ..context import TaskAws
from .plan import JudgedPlan
from .view import Fact

# Returns a plan as a report stores it. It takes the secrets to mask, and a test for the facts that the task manages.
Recorder = Callable[[JudgedPlan[Any], Sequence[str], Callable[[Fact], bool]], dict[str, Any]]


class Look(NamedTuple):
    """What a look at all that a plan holds in one account has found."""

    # For each resource that is not as reviewed, its title and what has changed.
    changed: Sequence[tuple[str, str]] = ()
    # The titles of those that this task may not read.
    unread: Sequence[str] = ()


class Approval(Protocol):
    """An approved plan, as one task has it."""

    def objection(self, aws: TaskAws, judged: JudgedPlan[Any]) -> str:
        """Say why the plan does not cover these writes. If it does, return "", and keep their record for them."""

    def look(self, aws: TaskAws, before_writing: bool) -> Look:
        """Compare the account with the plan, unless the run has. Without a write to come, only note what is done."""

    def note_end(self, aws: TaskAws, judged: JudgedPlan[Any], held: Iterable[str]) -> None:
        """Note that a plan has been applied. `held` are the names of the resources that its own holds."""
