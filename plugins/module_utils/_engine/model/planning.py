"""What has come of reading, planning and judging one resource. The planner makes these, and the applier takes one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic

from ..._values.errors import RefusedError, TaskError
from .effect import Effect
from .findings import TaskEffects
from .kinds import Address
from .plan import Call, JudgedPlan, Plan, State
from .resource import Resource
from .view import Fact


@dataclass(frozen=True)
class Planning(Generic[State]):
    """Each stage fills in more of it, until one leaves an error."""

    resource: Resource[State]
    # What the task's other resources are to become, which the verdict on access takes into account.
    task_effects: TaskEffects = field(default_factory=TaskEffects)

    # After the read: the state, and the resource's address with all that this adds to it.
    state: Any = None
    located: Address | None = None
    # The facts on which reads contradict an earlier task's write, and for which the plan is right either way.
    disputed: tuple[Fact, ...] = ()

    # After planning. The effects of a large stack are costly, so they are worked out on first use.
    plan: Plan[State] | None = None
    effects: Callable[[], Sequence[Effect]] = tuple

    # After the gate: the plan as a review shows it, and the calls that the run is to send unless there is an error.
    judged: JudgedPlan[State] | None = None
    calls: tuple[Call, ...] = ()
    hints: tuple[str, ...] = ()

    warnings: tuple[str, ...] = ()
    error: TaskError | None = None

    @property
    def address(self) -> Address:
        """The resource's address, as far as it is known."""
        return self.located or self.resource.address

    @property
    def own_resources(self) -> set[tuple[str, str]]:
        """Kind and name of all that the resource's view holds."""
        return {(address.kind, address.name) for address in (self.address, *self.resource.parts())}

    @property
    def end_state(self) -> Any:
        """The state that the plan leads to."""
        return self.plan.after if self.plan else self.state

    @property
    def is_to_change(self) -> bool:
        """Whether the plan has calls, or would have if nothing blocked it."""
        return self.plan is not None and bool(self.plan.calls or self.plan.blocker)

    @property
    def is_to_write(self) -> bool:
        return bool(self.calls) and not self.error

    @property
    def is_refused(self) -> bool:
        return isinstance(self.error, RefusedError)

    def has_call(self, call: Call) -> bool:
        return self.plan is not None and call in self.plan.calls

    def address_with(self, state: State) -> Address:
        """Return the address from after or before the writes, whichever has the account. That saves a call."""
        after = self.resource.locate(state)
        return after if after.account or not self.address.account else self.address

    def sure_effects(self) -> Sequence[Effect]:
        """Return what the plan would change, if it can be applied."""
        return self.effects() if self.plan and self.plan.has_known_end and not self.error else ()

    def anew(self, resource: Resource[State] | None = None) -> Planning[State]:
        """Return the start of another planning, of the same resource or of another form of it."""
        return Planning(resource or self.resource, self.task_effects)

    def with_plan(self, state: State, plan: Plan[State]) -> Planning[State]:
        """Return the planning with a plan of this state, which is yet to be judged."""
        effects = functools.cache(functools.partial(_effects, self.resource, state, plan.after))
        return replace(self, state=state, plan=plan, effects=effects, judged=None, calls=())

    def warned(self, *warnings: str) -> Planning[State]:
        return replace(self, warnings=(*self.warnings, *warnings)) if warnings else self

    def failed(self, error: TaskError) -> Planning[State]:
        """Return the planning with this error, unless it has one already."""
        return self if self.error else replace(self, error=error)

    def then(self, stage: Callable[[Planning[State]], Planning[State]]) -> Planning[State]:
        """Return what a stage makes of it, or the stage's error. After an error, all later stages are skipped."""
        if self.error:
            return self
        try:
            return stage(self)
        except TaskError as error:
            return self.failed(error)


def _effects(resource: Resource[State], before: State, after: State) -> list[Effect]:
    return list(resource.effects(before, after))
