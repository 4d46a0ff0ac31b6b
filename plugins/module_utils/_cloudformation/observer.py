"""A stack that is only looked at, to compare it with the states that an approved plan has of it."""

from __future__ import annotations

from collections.abc import Sequence

from .._engine.context import TaskAws
from .._engine.model.view import View
from .read.reader import read_held
from .read.state import StackState
from .read.view import as_written
from .resource import StackResource
from .spec import StackSpec


class ObservedStack(StackResource):
    def __init__(self, spec: StackSpec, reviewed: Sequence[View]) -> None:
        super().__init__(spec)
        self._reviewed = reviewed

    def read(self, aws: TaskAws) -> StackState:
        return read_held(aws, self._spec)

    def view(self, state: StackState) -> View:
        return as_written(super().view(state), self._reviewed)
