"""Getting the state to plan from, although reads may deny what the run has written.

Either such reads are stale, or another tool has undone the write, and no read can tell which. Once the usual delay
has passed, the task is planned twice: from the state that was read, and from the state that the earlier task left. If
one of the two plans is right in both cases, the task need not wait to find out.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from ..._values.errors import TaskError
from ..._values.text import join_first
from ..._values.unknown import has_unknown
from ..context import TaskAws
from ..deadline import while_lagging
from ..executor import Executor
from ..model.mode import Mode
from ..model.plan import JudgedPlan, State
from ..model.planning import Planning
from ..model.resource import Resource
from ..model.view import Fact, exists, is_hidden, label
from ..reads.freshness import announce_wait, read_again, recent_overwrites
from ..reads.overwrites import Overwrites
from ..review.gate import check_plan
from ..review.judging import with_findings

# For how many seconds a read that denies an earlier task's write is simply taken for IAM's delay.
_USUAL_LAG = 10
_MOST_FACTS_NAMED = 3


def read_once(aws: TaskAws, resource: Resource[State]) -> State:
    """Read a resource, riding out the errors with which AWS's replicas disagree."""
    return while_lagging(aws, partial(resource.read, aws), resource.lagging_reads)


class Reader:
    """Reads one resource for its planner. `executor` has the task's own writes, which a read must show too."""

    def __init__(self, aws: TaskAws, mode: Mode, executor: Executor, resource: Resource[Any]) -> None:
        self._aws, self._mode, self._executor = aws, mode, executor
        self._may_plan_either_way = not resource.is_shared
        self._located = resource.address
        self._overwrites_when_read = 0

    @property
    def is_overtaken(self) -> bool:
        return self._count_overwrites() > self._overwrites_when_read

    def read(self, planning: Planning[State]) -> Planning[State]:
        """Return the planning with a state that shows the run's writes, or that is safe to plan from without them."""
        aws, resource = self._aws, planning.resource
        read, stale_facts = partial(read_once, aws, resource), partial(self._stale_facts, resource)
        state = read()
        if not stale_facts(state):
            return self._with_state(planning, state)

        announce_wait(aws)
        timeout = aws.task.propagation_timeout
        if self._may_plan_either_way and timeout > _USUAL_LAG and not self._executor.has_sent:
            self._may_plan_either_way = False
            state = read_again(aws, state, read, stale_facts, _USUAL_LAG)
            stale = stale_facts(state)
            if not stale:
                return self._with_state(planning, state)
            if judged := self._plan_either_way(self._with_state(planning, state)):
                disputed = replace(self._with_state(planning, judged.start), disputed=tuple(stale))
                return disputed.warned(_dispute(resource.title, stale))
            timeout -= _USUAL_LAG
        # The journal's overwrites expire with this timeout, so the last read is believed.
        return self._with_state(planning, read_again(aws, state, read, stale_facts, timeout))

    def _with_state(self, planning: Planning[State], state: State) -> Planning[State]:
        return replace(planning, state=state, located=self._located)

    def _count_overwrites(self) -> int:
        return len(self._aws.task.journal.overwrites(self._located.kind, self._located.name))

    def _stale_facts(self, resource: Resource[State], state: State) -> list[Fact]:
        """Return the facts of a read that show a value which this task, or an earlier one, has replaced."""
        if not self._executor.has_sent or not self._located.account:
            self._located = resource.locate(state)
        # Counted before they are used, so that an entry which arrives in between is never missed.
        self._overwrites_when_read = self._count_overwrites()
        overwrites = self._overwrites(resource)
        return overwrites.stale(resource.view(state)) if overwrites else []

    def _overwrites(self, resource: Resource[Any]) -> Overwrites:
        overwrites = recent_overwrites(self._aws, resource.kind, self._located)
        for delivery in self._executor.deliveries:
            if delivery.may_be_in_effect:
                overwrites.add_delivery(delivery, may_have_failed=delivery.outcome_unknown)
        return overwrites

    def _plan_either_way(self, observed: Planning[State]) -> JudgedPlan[State] | None:
        """Return a plan that is right whether or not the observed state is stale, if the gate passes both cases."""
        aws, mode, resource = self._aws, self._mode, observed.resource
        try:
            expected = resource.read(aws.assuming_writes_to(observed.own_resources, resource.lagging_reads))
            # A task that failed, or that has no_log, has left no state.
            if self._overwrites(resource).unexpected(resource.view(expected)):
                return None
            plannings = (observed.with_plan(state, resource.plan(state)) for state in (observed.state, expected))
            plans = [with_findings(aws, mode, planning) for planning in plannings]
        except TaskError:
            return None
        if any(judged.calls and check_plan(aws, judged, mode).refusals for judged in plans):
            return None
        return right_either_way(*plans)


def right_either_way(observed: JudgedPlan[Any], expected: JudgedPlan[Any]) -> JudgedPlan[Any] | None:
    """Return the plan that converges from both states, or None if neither does."""
    if any(judged.plan.question or judged.plan.blocker for judged in (observed, expected)):
        return None
    # If the resource does exist, AWS refuses the create, and the task plans again.
    if observed.creates and not exists(observed.before):
        return observed
    if _covers(observed, expected):
        return observed
    if _covers(expected, observed):
        return expected
    return None


def _covers(larger: JudgedPlan[Any], smaller: JudgedPlan[Any]) -> bool:
    """Tell whether `larger` has all calls of `smaller`, and others only if they are harmless where not needed."""
    if any(call not in larger.calls for call in smaller.calls):
        return False
    extra_calls = [call for call in larger.calls if call not in smaller.calls]
    return all(call.repeatable and not has_unknown(call.params) for call in extra_calls)


def _dispute(title: str, facts: list[Fact]) -> str:
    labels = [label(fact) for fact in facts if not is_hidden(fact[0])]
    where = f" ({join_first(labels, _MOST_FACTS_NAMED)})" if labels else ""
    return (
        f"Reads of {title} do not show what an earlier task wrote{where}. Either something else has undone it, or "
        "AWS is slow. The task's writes are right in both cases, but its diff and returned values may not be."
    )
