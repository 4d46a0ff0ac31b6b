"""One resource's way from its first read to its last write."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic

from ..._values.clock import Backoff
from ..._values.errors import AwsError, TaskError
from ..._values.secrets import mask
from ..._values.text import join_first, printable
from ..context import TaskAws
from ..journal.announcements import announce, turns_taken
from ..model.effect import Effect
from ..model.findings import Findings, Proposal, TaskEffects
from ..model.mode import Mode
from ..model.plan import Call, NoSafeOrderError, Plan, Planned, State
from ..model.resource import Resource
from ..model.resource_drift import DetectedDrift
from ..model.step import Step
from ..model.view import Fact, View, is_hidden, label
from ..reads.expected import as_expectations, record_effects
from ..reads.freshness import announce_wait, read_again, recent_history
from ..reads.history import History
from ..review.gate import Refusal, Rule, check_plan, secrets_to_mask
from .deadline import Deadline, timeout_advice, while_lagging
from .either_way import right_either_way
from .executor import Executor, PlanOutdatedError

# For how many seconds a read that denies an earlier task's write is simply taken for IAM's delay.
_USUAL_LAG = 10
_MOST_FACTS_NAMED = 3


class Reconciler(Generic[State]):
    """Reads, plans and writes one resource, and keeps what happened for the result.

    The scheduler calls each stage through `attempt`: `sketch`, `draft`, `review`, `apply_first_stage`, `apply` and
    `detect_drift`.
    """

    def __init__(self, resource: Resource[State], aws: TaskAws, mode: Mode) -> None:
        self.resource = resource
        self.mode = mode
        client = aws.in_region(resource.region) if resource.region else aws
        self.aws = client.about(resource.with_region(resource.title)).with_own_permissions()
        self.aws.say = lambda line: aws.say(self._masked(line))
        self.executor = Executor(self.aws, self._masked)
        # The first plan, and those that followed conflicts.
        self.plans: list[Planned[State]] = []
        self.error: TaskError | None = None
        # Why the gate refused this resource's plan.
        self.refusals: list[Refusal] = []
        # Whether a refusal, of this plan or another, has stopped the whole task.
        self.held_back = False
        # The title of the resource whose failure kept this one from starting.
        self.skipped_for = ""
        self.first_stage_done = False
        # Whether all calls have been made and followed to their end, so that nothing is left to read back.
        self.has_ended = False
        # The address, with what the state before the writes added to it.
        self.located = resource.address
        # The facts on which reads contradicted an earlier task's write, and for which the plan is right either way.
        self.disputed: list[Fact] = []
        self.warnings = self.executor.warnings
        self.hints: list[str] = []
        # What the task's other resources are to become, which the verdict on access takes into account.
        self.task_effects = TaskEffects()
        # None unless the task asks for drift detection.
        self.drift: DetectedDrift | None = None
        self._draft: Plan[State] | None = None
        self._effects: tuple[Plan[State], list[Effect]] | None = None
        # The state that the sketch was made from.
        self._sketched: State | None = None
        self._may_plan_either_way = not resource.is_shared
        # The calls that got no answer. One that is lost a second time, without effect, fails the task.
        self._lost_calls: list[Call] = []
        self._conflicts = Deadline(self.aws)
        self._entries_when_read = 0

    @property
    def planned(self) -> Planned[State]:
        """The latest plan."""
        return self.plans[-1]

    @property
    def state(self) -> State:
        """The state as last read."""
        state: State = self.executor.state
        return state

    @property
    def changed(self) -> bool:
        predicted = self.mode.check and not self.error and not self.held_back
        return any(predicted or step.may_have_applied for step in self.executor.steps if step.planned)

    @property
    def is_not_fully_applied(self) -> bool:
        """Whether the plan was not carried out to its end, because of a check, an error or a refusal."""
        return bool(self.mode.check or self.error or self.held_back)

    @property
    def overtaken(self) -> bool:
        """Whether another task of the run has written the resource since this one read it."""
        return self._count_entries() > self._entries_when_read

    def secrets(self) -> list[str]:
        return [*self.mode.secrets, *self.resource.secrets(self.executor.state)]

    def attempt(self, stage: Callable[[Reconciler[State]], None]) -> None:
        """Run a stage and keep its TaskError, if it raises one. After an error, all later stages are skipped."""
        if not self.error:
            try:
                stage(self)
            except NoSafeOrderError as error:
                self.error, self.refusals = error, [Refusal(Rule.ORDER, str(error))]
            except TaskError as error:
                self.error = error

    def skip(self, failed: Reconciler[Any]) -> None:
        """Fail without starting, because a resource that this one waits for has failed."""
        self.skipped_for = failed.skipped_for or failed.aws.subject
        self.error = TaskError(f"Skipped, because {self.skipped_for} failed.")

    def sketch(self) -> None:
        """Read and plan only to see how the task's resources depend on each other. Nothing blocks this plan."""
        self._sketched = self.executor.state = self._read_current()
        self._draft = self._plan_with_probes(may_send=False)

    def draft(self, is_provisional: bool = False, from_sketch: bool = False) -> None:
        """Read and plan. This and `review` may be repeated until the first write.

        A provisional plan rests on writes that other resources have yet to make, and is made again after those.
        """
        self.plans.clear()
        self.hints.clear()
        self._draft = self._read_and_plan(is_provisional, self._sketched if from_sketch else None)

    @property
    def drafted_state(self) -> State:
        """The state that the draft leads to."""
        return self._draft.after if self._draft else self.state

    @property
    def is_drafted_to_change(self) -> bool:
        return self._draft is not None and bool(self._draft.calls or self._draft.blocker)

    def drafted_effects(self) -> Iterable[Effect]:
        """Return what the draft would change, if it can be applied."""
        plan = self._draft
        if self.error or plan is None or not plan.has_known_end:
            return ()
        return self._effects_of(self.state, plan)

    def turn_to_be_judged(self) -> AbstractContextManager[None]:
        """Wait until no other task of the run is being judged in this account."""
        if not self.mode.judge:
            return nullcontext()
        return self.aws.task.journal.turn(f"judging {self.aws.identity.account}", self.aws.clock)

    def review(self) -> None:
        """Pass the draft through the gate."""
        if self._draft:
            self.plans.clear()
            self._adopt(self._draft)
        if self.mode.check and self.planned.calls:
            self.warnings += self.resource.check_references(self.aws, self.state, self.planned.plan.after)

    def shelve(self) -> None:
        """Keep the draft for the result, without a verdict. It rests on too little to be judged or applied."""
        if self._draft:
            self.plans = [self._with_views(self.state, self._draft, is_judged=False)]

    def revise(self, resource: Resource[State]) -> None:
        """Plan the state that was read once more, for another form of the same resource."""
        self.resource = resource
        self.plans.clear()
        self._adopt(resource.plan(self.state))

    def refuse(self, refusals: list[Refusal]) -> None:
        """Raise the error of a plan that is not to be applied."""
        self.refusals = refusals
        raise TaskError(" ".join(refusal.message for refusal in refusals))

    def forget_overtaken_refusal(self) -> bool:
        """Drop the refusal of a plan that another host's write has outdated, and tell whether there was one."""
        if not (self.refusals and self.overtaken):
            return False
        self.refusals, self.error = [], None
        return True

    def apply_first_stage(self) -> None:
        """Make just the first calls, which other resources wait for."""
        for _call in range(self.planned.plan.first_stage):
            self._apply_next()
        self.first_stage_done = True

    def apply(self) -> None:
        """Make all calls that are left."""
        while self._apply_next():
            pass
        self.has_ended = self.executor.awaited

    def apply_anew(self) -> None:
        """Plan the state that was last read, pass the gate, and make those calls."""
        self._adopt(self.resource.plan(self.state))
        self.apply()

    def detect_drift(self) -> None:
        """Look for drift in what the resource holds, now that any writes have been made."""
        if not self.held_back:
            self.drift = self.resource.detect_drift(self.aws, self.state)

    def read(self) -> State:
        """Read the resource once, riding out the errors with which AWS's replicas disagree."""
        return while_lagging(self.aws, lambda: self.resource.read(self.aws), self.resource.lagging_reads)

    def record_prediction(self) -> None:
        """Tell the later tasks of a check what this plan would leave. A plan that is blocked has no known end."""
        if not (self.aws.task.leaves_predictions and self.planned.calls):
            return
        if self.planned.plan.has_known_end:
            effects = self._effects_of(self.state, self.planned.plan)
            record_effects(self.aws, effects, self.mode.secrets, is_prediction=True)
        else:
            self.aws.task.journal.note_unpredicted(self.resource.kind.name)

    def own_resources(self) -> set[tuple[str, str]]:
        """Return kind and name of all that the resource's view holds."""
        return {(address.kind, address.name) for address in (self.located, *self.resource.parts())}

    def release(self) -> None:
        """Let go of the plans and the state, once all has been said of them."""
        self.plans, self._draft, self._sketched, self._effects = [], None, None, None
        self.executor.steps, self.executor.state = [], None
        self.aws.permissions.clear()

    def _masked(self, text: str) -> str:
        return printable(mask(text, self.secrets()))

    def _count_entries(self) -> int:
        return len(self.aws.task.journal.entries(self.located.kind, self.located.name))

    def _read_and_plan(self, is_provisional: bool = False, first_read: State | None = None) -> Plan[State]:
        """Return a plan from a fresh read. A real run first waits for whatever blocks the plan."""
        deadline = Deadline(self.aws)
        while True:
            self.executor.state = self._read_current() if first_read is None else first_read
            first_read, self.executor.awaited = None, False
            try:
                plan = self._plan_with_probes(may_send=not is_provisional)
            except PlanOutdatedError as outdated:
                self._wait_after_conflict(outdated)
                continue
            blocker = plan.blocker
            if blocker is None:
                deadline.reset()
                return plan
            if is_provisional and blocker.awaits_probe:
                if self.mode.check:
                    self.warnings.append(f"A real run asks AWS later. If it cannot, then {blocker.message}")
                return plan
            if self.mode.check and not blocker.fails_check:
                self.warnings.append(f"A real run would stop here, unless an earlier task helps: {blocker.message}")
                return plan
            if self.mode.check or not deadline.pause(blocker.cause or blocker.message, blocker.patience):
                raise TaskError(blocker.message)

    def _plan_with_probes(self, may_send: bool) -> Plan[State]:
        plan = self.resource.plan(self.state)
        while plan.probe:
            if may_send:
                self.executor.send_probe(plan.probe)
            else:
                self.executor.state = plan.probe.unasked
            plan = self.resource.plan(self.state)
        return plan

    def _read_current(self) -> State:
        """Return the state to plan from: a read that shows the run's writes, or one that is safe without them."""
        self.disputed = []
        state = self.read()
        if not self._stale_facts(state):
            return state
        announce_wait(self.aws)
        timeout = self.aws.task.propagation_timeout
        if self._may_plan_either_way and timeout > _USUAL_LAG and not self._has_sent_calls():
            self._may_plan_either_way = False
            state = read_again(self.aws, state, self.read, self._stale_facts, _USUAL_LAG)
            stale = self._stale_facts(state)
            if not stale:
                return state
            if planned := self._plan_either_way(state):
                self._note_dispute(stale)
                start: State = planned.start
                return start
            timeout -= _USUAL_LAG
        # The journal's entries expire with this timeout, so the last read is believed.
        return read_again(self.aws, state, self.read, self._stale_facts, timeout)

    def _has_sent_calls(self) -> bool:
        return any(step.sent for step in self.executor.steps)

    def _stale_facts(self, state: State) -> list[Fact]:
        """Return the facts of a read that show a value which this task, or an earlier one, has replaced."""
        if not self._has_sent_calls() or not self.located.account:
            self.located = self.resource.locate(state)
        # Counted before they are used, so that an entry which arrives in between is never missed.
        self._entries_when_read = self._count_entries()
        history = self._history()
        return history.stale(self.resource.view(state)) if history else []

    def _history(self) -> History:
        history = recent_history(self.aws, self.resource.kind, self.located)
        for step in self.executor.steps:
            if step.may_be_in_effect:
                history.add_step(step, may_have_failed=step.outcome_unknown)
        return history

    def _plan_either_way(self, observed: State) -> Planned[State] | None:
        """Return a plan that is right whether or not the `observed` state is stale, if the gate passes both cases."""
        try:
            assuming = self.aws.assuming_writes_to(self.own_resources(), self.resource.lagging_reads)
            expected = self.resource.read(assuming)
            # A task that failed, or that has no_log, has left no state.
            if self._history().unexpected(self.resource.view(expected)):
                return None
            plans = [self._with_views(state, self.resource.plan(state)) for state in (observed, expected)]
        except TaskError:
            return None
        if any(planned.calls and check_plan(self.aws, planned, self.mode).refusals for planned in plans):
            return None
        return right_either_way(*plans)

    def _note_dispute(self, facts: list[Fact]) -> None:
        self.disputed = facts
        labels = [label(fact) for fact in facts if not is_hidden(fact[0])]
        where = f" ({join_first(labels, _MOST_FACTS_NAMED)})" if labels else ""
        self.warnings.append(
            f"Reads of {self.resource.title} do not show what an earlier task wrote{where}. Either something else has "
            "undone it, or AWS is slow. The task's writes are right in both cases, but its diff and returned values "
            "may not be."
        )

    def _with_views(self, before: State, plan: Plan[State], is_judged: bool = True) -> Planned[State]:
        resource, mode = self.resource, self.mode
        views = resource.view(before), resource.view(plan.after)
        findings = self._judge(before, plan, *views) if is_judged else Findings()
        address = resource.kind.completed(self.aws, resource.address) if mode.reviewed else resource.address
        return Planned(
            address=address,
            title=resource.title,
            plan=plan,
            before=views[0],
            after=views[1],
            between=tuple(map(resource.view, plan.passes_through)),
            findings=findings,
            start=before,
            secrets=secrets_to_mask(resource, before, findings.changes) if mode.needs_policies else (),
            located_name=resource.locate(before).name,
            scope=resource.scope(),
            is_live=not mode.reported or self._is_live(),
            turn=turns_taken(self.aws.task.journal) if mode.reported else 0,
        )

    def _judge(self, before: State, plan: Plan[State], old: View, new: View) -> Findings:
        if not (plan.calls and self.mode.judge):
            return Findings()
        # Imported late, so that a converged run does not load the solver.
        from ..review.privacy import with_private_values

        alternatives = list(self.resource.alternative_effects(before))
        is_review = self.mode.check and self.mode.reported and self.mode.approved is None
        proposal = Proposal(self._effects_of(before, plan), alternatives, self.mode.reviewed, is_review)
        findings = self.mode.judge(self.aws, proposal, self.task_effects, self.mode.trusted_accounts)
        return findings._replace(changes=with_private_values(findings.changes, old, new))

    def _effects_of(self, before: State, plan: Plan[State]) -> list[Effect]:
        """Return a plan's effects. Those of a large stack are costly, so the latest plan's are kept."""
        if self._effects is None or self._effects[0] is not plan:
            self._effects = plan, list(self.resource.effects(before, plan.after))
        return self._effects[1]

    def _is_live(self) -> bool:
        """Tell whether the resource was read as AWS has it, with nothing that a check has predicted."""
        journal = self.aws.task.journal
        expectations = (one for resource in self.own_resources() for one in journal.expectations(*resource))
        place = self.resource.kind.completed(self.aws, self.located)[2:]
        return not any(one.is_prediction and (one.account, one.region) == place for one in expectations)

    def _adopt(self, plan: Plan[State]) -> None:
        """Make the plan's calls the ones to send, and pass the gate. No plan gets to the executor another way."""
        with self.turn_to_be_judged() if plan.calls else nullcontext():
            self._pass_gate(plan)
            self._announce(plan)

    def _announce(self, plan: Plan[State]) -> None:
        """Tell the hosts that are judged next what this one is about to write."""
        is_check = self.mode.check
        if self.mode.judge and plan.has_known_end and (self.aws.task.leaves_predictions or not is_check):
            effects = self._effects_of(self.state, plan)
            announce(self.aws.task.journal, as_expectations(self.aws, effects, self.mode.secrets, is_check))

    def _pass_gate(self, plan: Plan[State]) -> None:
        planned = self._with_views(self.state, plan)
        self.plans.append(planned)
        self.warnings += [warning for warning in plan.warnings if warning not in self.warnings]
        earlier_steps = [step for step in self.executor.steps if step.may_have_applied]
        self.executor.steps = earlier_steps + [Step(call, planned) for call in plan.calls]
        for call in plan.calls:
            for action, params in call.permissions():
                self.aws.need(action, params)
            for action in plan.later_reads:
                self.aws.need(action, call.params)
        if plan.calls:
            refusals, hints = check_plan(self.aws, planned, self.mode)
            self.hints += hints
            if refusals:
                self.refuse(refusals)

    def _apply_next(self) -> bool:
        """Send the next call, and tell whether there was one. After a failure, put back what only made room."""
        step = next((step for step in self.executor.steps if not step.sent), None)
        if step is None:
            return False
        try:
            self._take(step)
        except TaskError:
            self.executor.put_back()
            raise
        return True

    def _take(self, step: Step) -> None:
        try:
            self.executor.take(step)
        except PlanOutdatedError as outdated:
            self._replan(step, outdated)
        except AwsError as error:
            if not (error.denied and self.disputed) or self.changed:
                raise
            # The call may not be needed at all, and a converged task must pass with read-only credentials.
            self.aws.drop_permission(error.action)
            self.executor.steps = []
            self._adopt(self._read_and_plan())

    def _replan(self, step: Step, outdated: PlanOutdatedError) -> None:
        """Read and plan again, after `step` has met a conflict or has got no answer."""
        if not step.outcome_unknown:
            self._wait_after_conflict(outdated)
        sent_once = [one.call for one in self.executor.steps if not one.call.repeatable and one.may_have_applied]
        backoff = Backoff(self.aws.clock, self.aws.task.propagation_timeout)
        plan = self._read_and_plan()
        # A plan that repeats such a call may rest on a read from before it.
        while any(call in plan.calls for call in sent_once) and backoff.pause():
            plan = self._read_and_plan()
        if step.outcome_unknown:
            step.outcome_unknown = False
            step.applied = step.in_effect = step.call not in plan.calls
            if not step.applied and step.call in self._lost_calls:
                raise outdated.error
            self._lost_calls.append(step.call)
        self._adopt(plan)

    def _wait_after_conflict(self, outdated: PlanOutdatedError) -> None:
        if not self._conflicts.pause(f"{self.resource.title}: {outdated.error.reason}"):
            raise outdated.error.advised(timeout_advice(self.aws)) from None
