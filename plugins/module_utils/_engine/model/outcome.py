"""What has become of one resource by the end of its task. The result, the diff and the report are made from this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Generic

from ..._values.errors import RefusedError, SkippedError, TaskError
from ..._values.unknown import has_unknown
from ..context import TaskAws
from .delivery import Delivery
from .mode import Mode
from .plan import JudgedPlan, State
from .planning import Planning
from .resource import Resource
from .resource_drift import DetectedDrift
from .view import View, differences, shown, value_of


class Outcome(Enum):
    """The end of a resource in one word, as the report says it."""

    UNCHANGED = "unchanged"
    # In a check: it changes something, or reading cannot tell whether it does.
    PLANNED = "planned"
    UNDETERMINED = "undetermined"
    APPLIED = "applied"
    # Nothing was written, because the gate refused this plan, or because another of the task was refused or failed.
    REFUSED = "refused"
    HELD_BACK = "held back"
    # Some of its writes may have been made.
    FAILED = "failed"


@dataclass(frozen=True)
class Ended(Generic[State]):
    """One resource at the end of its task."""

    aws: TaskAws
    mode: Mode
    # The first planning, and those that followed conflicts.
    plannings: tuple[Planning[State], ...]
    deliveries: tuple[Delivery, ...]
    # As it was last seen, or None if it could not be read.
    state: Any
    # What a read showed once the writes had arrived.
    settled_view: View | None
    error: TaskError | None
    # Whether a refusal, of this plan or another, has stopped the whole task.
    is_held_back: bool
    warnings: tuple[str, ...]
    # None unless the task asks for drift detection.
    drift: DetectedDrift | None
    # The resource's own keys of the result.
    described: Mapping[str, Any] = field(default_factory=dict)

    @property
    def planning(self) -> Planning[State]:
        """The latest planning."""
        return self.plannings[-1]

    @property
    def resource(self) -> Resource[State]:
        return self.planning.resource

    @property
    def judged_plans(self) -> list[JudgedPlan[State]]:
        """The plans as a review shows them. A resource that could not be planned has none."""
        return [planning.judged for planning in self.plannings if planning.judged]

    @property
    def changed(self) -> bool:
        """Whether a write may have taken effect or, in a check, would."""
        is_predicted = self.mode.check and not self.error and not self.is_held_back
        return any(is_predicted or one.may_have_applied for one in self.deliveries if one.judged)

    @property
    def is_not_fully_applied(self) -> bool:
        """Whether the plan was not carried out to its end, because of a check, an error or a refusal."""
        return bool(self.mode.check or self.error or self.is_held_back)

    @property
    def is_refused(self) -> bool:
        return isinstance(self.error, RefusedError)

    @property
    def skipped_for(self) -> str:
        """The title of the resource whose failure kept this one from starting."""
        return self.error.cause if isinstance(self.error, SkippedError) else ""

    @property
    def outcome(self) -> Outcome:
        if self.is_refused and not self.changed:
            return Outcome.REFUSED
        if self.error:
            return Outcome.HELD_BACK if self.skipped_for else Outcome.FAILED
        judged = self.judged_plans[-1]
        if self.is_held_back and judged.calls:
            return Outcome.HELD_BACK
        if not self.mode.check:
            return Outcome.APPLIED if self.changed else Outcome.UNCHANGED
        if _may_change_nothing(judged):
            return Outcome.UNDETERMINED
        return Outcome.PLANNED if self.planning.is_to_change else Outcome.UNCHANGED

    def secrets(self) -> list[str]:
        """Return the texts to mask in its messages."""
        return [*self.mode.secrets, *self.resource.secrets(self.state).texts]


def _may_change_nothing(judged: JudgedPlan[Any]) -> bool:
    """Tell whether the plan has calls only because reading cannot rule out a change."""
    after = shown(judged.after)
    is_certain = any(not has_unknown(value_of(after, fact)) for fact in differences(shown(judged.before), after))
    return bool(judged.plan.undetermined) and not is_certain
