"""What all resources of one task share, and the client through which they reach it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .._aws.client import Aws
from .._aws.settings import Settings
from .._values.clock import Clock
from .._values.errors import AwsError, Match
from .._values.parallel import Once
from .journal.lines import JournalEffect
from .journal.store import Journal
from .output import TaskOutput


@dataclass(frozen=True)
class TaskContext:
    """One task's link to the playbook run, and the waits that its resources share."""

    journal: Journal
    # For how many seconds after a write AWS may still act as if it had not happened.
    propagation_timeout: int
    output: TaskOutput
    # Under --check, reads show what the earlier tasks would have written, and the task predicts for the later ones.
    reads_predictions: bool = False
    leaves_predictions: bool = False
    # By account, the role through which the task can read it.
    linked_roles: Mapping[str, str] = field(default_factory=dict)
    # When anything in this task first met each cause of waiting.
    waiting_since: dict[str, float] = field(default_factory=dict)
    # What its reads could not check. The task's result ends with these.
    warnings: list[str] = field(default_factory=list)
    # The titles of the resources whose writes may have done something else than their effects say.
    inexact: list[str] = field(default_factory=list)
    # Objects that serve all of the task's resources, such as a region's poller.
    shared: Once[Any] = field(default_factory=Once)


def _nothing_predicted(kind: str, name: str | None) -> list[JournalEffect]:
    return []


class TaskAws(Aws):
    """A client in a task, for code that needs the task's context as well. Code that only reads takes an `Aws`."""

    def __init__(self, settings: Settings, clock: Clock, say: Callable[[str], None], task: TaskContext) -> None:
        super().__init__(settings, clock, say)
        self.task = task
        # Kind and name of the resources that this client reads as the run's real writes have left them.
        self.assumed: Collection[tuple[str, str]] = ()
        self._not_visible: Sequence[Match] = ()
        # During a rehearsal, what the task's earlier resources are to leave of those with this kind and name.
        # None stands for every name.
        self.predicted_in_task: Callable[[str, str | None], list[JournalEffect]] = _nothing_predicted

    @property
    def linked_accounts(self) -> list[str]:
        """The ids of the other accounts that the task can read. All hosts may be given one list, with their own."""
        return sorted(account for account in self.task.linked_roles if account != self.identity.account)

    def note_unchecked(self, question: str, action: str) -> None:
        """Have the task warn that a denied read has left a question open, such as "whether role web exists"."""
        self.task.warnings.append(f"It was not checked {question}, since this caller may not call {action}.")

    @contextmanager
    def rehearsing(self, predicted: Callable[[str, str | None], list[JournalEffect]]) -> Iterator[None]:
        """Have this client's reads show what the task's earlier resources are to leave."""
        self.predicted_in_task = predicted
        try:
            yield
        finally:
            self.predicted_in_task = _nothing_predicted

    def assuming_writes_to(self, resources: Collection[tuple[str, str]], not_visible: Sequence[Match]) -> TaskAws:
        """Return a client that reads these resources as earlier tasks have left them, whatever AWS shows.

        Where AWS does not show one at all, it answers with one of the errors `not_visible`.
        """
        client = self.with_own_permissions()
        client.assumed = resources
        client._not_visible = not_visible
        return client

    def items(self, action: str, key: str, **params: Any) -> list[Any]:
        """Return a listing's items. Of an assumed resource that AWS does not show, none are known."""
        try:
            return super().items(action, key, **params)
        except AwsError as error:
            if error.first_of(self._not_visible):
                return []
            raise
