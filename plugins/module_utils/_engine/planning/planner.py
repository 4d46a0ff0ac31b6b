"""Reading one resource, planning its writes, and passing the plan through the gate."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Generic

from ..._values.errors import RefusedError, TaskError
from ..._values.secrets import mask
from ..._values.text import printable
from ..context import TaskAws
from ..deadline import Deadline, timeout_advice
from ..executor import Executor, PlanOutdatedError
from ..journal.announcements import announce
from ..model.mode import Mode
from ..model.plan import Blocker, Plan, State
from ..model.planning import Planning
from ..model.resource import Resource
from ..reads.effects import for_the_journal
from ..review.gate import check_plan
from ..review.judging import with_findings, without_findings
from .reader import Reader


class Planner(Generic[State]):
    """Takes one resource's planning from one stage to the next: `read`, `plan` and `pass_gate`.

    The stages may be repeated at any time. No stage raises TaskError: each returns a planning that has it.
    """

    def __init__(self, resource: Resource[State], aws: TaskAws, mode: Mode) -> None:
        self.mode = mode
        client = aws.in_region(resource.region) if resource.region else aws
        self.aws = client.about(resource.with_region(resource.title)).with_own_permissions()
        self.aws.say = lambda line: aws.say(self._masked(line))
        # It is shared with the applier, since a plan may ask a question, and a read must show the calls made so far.
        self.executor = Executor(self.aws, self._masked)
        self._reader = Reader(self.aws, mode, self.executor, resource)
        self._conflicts = Deadline(self.aws)
        # The latest read, which tells what is secret.
        self._latest = Planning(resource)

    @property
    def is_overtaken(self) -> bool:
        """Whether another task of the run has written the resource since it was last read."""
        return self._reader.is_overtaken

    def read(self, planning: Planning[State]) -> Planning[State]:
        """Start anew, without the planning's error and warnings, from a read that shows the run's writes."""
        self._latest = replace(self._latest, resource=planning.resource)
        read = planning.anew().then(self._reader.read)
        self._latest = self._latest if read.error else read
        return read

    def plan_unasked(self, planning: Planning[State]) -> Planning[State]:
        """Plan the state that was read, without a question and without waiting for what blocks the plan."""
        return planning.then(functools.partial(self._with_plan, may_ask=False))

    def plan(self, planning: Planning[State], is_provisional: bool = False) -> Planning[State]:
        """Plan the state that was read. A real run waits for whatever blocks the plan, and reads again meanwhile.

        A provisional plan rests on writes that other resources have yet to make, and is made again after those.
        """
        deadline = Deadline(self.aws)
        while True:
            try:
                planning = planning.then(functools.partial(self._with_plan, may_ask=not is_provisional))
            except PlanOutdatedError as outdated:
                if error := self.wait_after_conflict(outdated):
                    return planning.failed(error)
            else:
                blocker = planning.plan.blocker if planning.plan else None
                if blocker is None:
                    deadline.reset()
                    return planning
                if not self._waits_for(blocker, deadline, is_provisional):
                    return self._blocked(planning, blocker, is_provisional)
            planning = self.read(planning)

    def pass_gate(self, planning: Planning[State]) -> Planning[State]:
        """Pass the plan through the gate. None of a plan's calls gets to the executor another way."""

        def in_turn(planning: Planning[State]) -> Planning[State]:
            with self.turn_to_be_judged() if planning.plan and planning.plan.calls else nullcontext():
                return planning.then(self._with_findings).then(self._gated).then(self._announced)

        return planning.then(in_turn)

    def check_references(self, planning: Planning[State]) -> Planning[State]:
        """In a check, look up what the plan newly refers to. A real run hears of that from AWS."""
        if not (self.mode.check and planning.calls):
            return planning
        return planning.then(lambda one: one.warned(*one.resource.check_references(self.aws, one.state, one.end_state)))

    def leave_unjudged(self, planning: Planning[State]) -> Planning[State]:
        """Keep a plan for the result that rests on too little to be judged or applied."""
        return planning.then(lambda one: replace(one, judged=without_findings(self.aws, self.mode, one)))

    @contextmanager
    def turn_to_be_judged(self) -> Iterator[None]:
        """Wait until no other task of the run is being judged in this account, or in one that is linked."""
        aws = self.aws
        with ExitStack() as turns:
            # All tasks take these in one order, so none waits for another that waits for it.
            for account in sorted([aws.identity.account, *aws.linked_accounts]) if self.mode.judge else ():
                turns.enter_context(aws.task.journal.turn(f"judging {account}", aws.clock))
            yield

    def wait_after_conflict(self, outdated: PlanOutdatedError) -> TaskError | None:
        """Pause before the next read. Return the conflict as an error if the task has waited long enough."""
        if self._conflicts.pause(f"{self._latest.resource.title}: {outdated.error.reason}"):
            return None
        return outdated.error.advised(timeout_advice(self.aws))

    def _masked(self, text: str) -> str:
        secrets = self._latest.resource.secrets(self._latest.state)
        return printable(mask(text, [*self.mode.secrets, *secrets.texts]))

    def _with_plan(self, planning: Planning[State], may_ask: bool) -> Planning[State]:
        resource, state = planning.resource, planning.state
        plan = resource.plan(state)
        while plan.question:
            state = self.executor.ask(plan.question, state) if may_ask else plan.question.unasked
            plan = resource.plan(state)
        return planning.with_plan(state, plan)

    def _waits_for(self, blocker: Blocker, deadline: Deadline, is_provisional: bool) -> bool:
        """Pause for what a plan lacks, and tell whether it is worth reading again."""
        if self.mode.check or (is_provisional and blocker.awaits_question):
            return False
        return deadline.pause(blocker.cause or blocker.message, blocker.patience)

    def _blocked(self, planning: Planning[State], blocker: Blocker, is_provisional: bool) -> Planning[State]:
        """Return a blocked plan with a warning where something may yet help it, and otherwise with an error."""
        if is_provisional and blocker.awaits_question:
            warning = f"A real run asks AWS later. If it cannot, then {blocker.message}"
            return planning.warned(warning) if self.mode.check else planning
        if self.mode.check and not blocker.fails_check:
            return planning.warned(f"A real run would stop here, unless an earlier task helps: {blocker.message}")
        return replace(planning, plan=None).failed(TaskError(blocker.message))

    def _with_findings(self, planning: Planning[State]) -> Planning[State]:
        judged = with_findings(self.aws, self.mode, planning)
        self._note_permissions(judged.plan)
        return replace(planning, judged=judged, calls=judged.calls).warned(*judged.plan.warnings)

    def _note_permissions(self, plan: Plan[Any]) -> None:
        for call in plan.calls:
            for action, params in call.permissions():
                self.aws.need(action, params)
            for action in plan.later_reads:
                self.aws.need(action, call.params)

    def _gated(self, planning: Planning[State]) -> Planning[State]:
        if not (planning.judged and planning.calls):
            return planning
        refusals, hints, exemptions = check_plan(self.aws, planning.judged, self.mode)
        error = RefusedError(*refusals, exemptions=exemptions) if refusals else None
        return replace(planning, hints=tuple(hints), error=error)

    def _announced(self, planning: Planning[State]) -> Planning[State]:
        """Tell the hosts that are judged next what this one is about to write."""
        mode, task = self.mode, self.aws.task
        if mode.judge and (task.leaves_predictions or not mode.check) and (effects := planning.sure_effects()):
            announce(task.journal, for_the_journal(self.aws, effects, mode.secrets, mode.check))
        return planning
