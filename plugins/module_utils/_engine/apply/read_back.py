"""After the writes: reading until they show, and finding out what became of those that got no answer."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from ..._policy.language.canonical import equivalent
from ..._policy.language.document import Document
from ..._policy.language.statements import deleted_principal_ids, statements
from ..._values.errors import AwsError, TaskError
from ..._values.unknown import has_unknown
from ..model.kinds import Address
from ..model.step import Step
from ..model.view import SETTINGS, Fact, View, exists, is_hidden, is_policy, label, value_of
from ..reads.expected import record_effects
from ..reads.freshness import recent_history
from ..reads.history import History, digest
from .deadline import while_lagging
from .reconciler import Reconciler
from .surprises import difference_in_words

# How long reads must go on denying a write that got no answer, before a failed task believes them.
_UNANSWERED_PATIENCE = 30
# AWS stores a principal's unique id as its ARN, so writing that policy again changes nothing that a read could show.
_UNIQUE_ID_PATIENCE = 10
_OVERWRITE_PATIENCE = 10
_MOST_PLANS = 4


class ReadBack:
    """One resource's read-back. `look` is called until it is no longer `pending`."""

    def __init__(self, run: Reconciler[Any]) -> None:
        self.run = run
        self._unanswered = [step for step in self._writes() if step.planned and step.outcome_unknown]
        # What a read showed once the writes had arrived.
        self._settled_view: View | None = None
        # Since when, in seconds of waiting, every read has shown that another writer got in.
        self._overwritten_since = math.inf
        wrote = any(step.planned and step.in_effect for step in run.executor.steps)
        self.pending = bool(self._unanswered) if run.error else wrote and not run.executor.awaited

    def look(self, waited: float) -> None:
        """Read the resource once more. `waited` is the seconds since the first look."""
        if self.run.error:
            self.pending = not self._resolve_unanswered(waited)
        else:
            self.run.attempt(lambda run: self._read_back(waited))
            self.pending = self.pending and not self.run.error

    def tell_later_tasks(self) -> None:
        """Add the writes to the journal. A write whose outcome is still unknown counts as made."""
        run, writes = self.run, self._writes()
        if not any(step.planned for step in writes):
            return
        address = run.resource.kind.completed(run.aws, self._address(run.state))
        now = run.aws.clock.now()
        time = max(now if step.ended_at is None else step.ended_at for step in writes)
        deleted = not run.error and not exists(run.planned.after)
        run.aws.task.journal.add(self._own_history().as_entry(address, time, deleted))
        if not run.error:
            self._record_state()
        for step in writes:
            if step.call.side_effect:
                other, fact, old, new = step.call.side_effect
                history = History()
                history.replace(fact, [digest(old)], [digest(new)])
                run.aws.task.journal.add(history.as_entry(other._replace(account=address.account), time))

    def _record_state(self) -> None:
        """Keep the state that the writes have left, in case reads deny it to a later task."""
        run = self.run
        own = run.own_resources()
        effects = run.resource.effects(run.plans[0].start, run.state)
        own_effects = (effect for effect in effects if (effect.address.kind, effect.address.name) in own)
        record_effects(run.aws, own_effects, run.mode.secrets, is_prediction=False)

    def _writes(self) -> list[Step]:
        return [step for step in self.run.executor.steps if step.may_be_in_effect]

    def _own_history(self) -> History:
        history = History()
        for step in self._writes():
            history.add_step(step)
        if self._settled_view is not None:
            history.accept(self._settled_view)
        return history

    def _address(self, state: Any) -> Address:
        """Return the address from after or before the writes, whichever has the account. That saves a call."""
        after = self.run.resource.locate(state)
        return after if after.account or not self.run.located.account else self.run.located

    def _resolve_unanswered(self, waited: float) -> bool:
        """Find out by reading whether the calls that got no answer took effect, and tell whether that is over.

        If the resource cannot be read, their outcome stays unknown, and they count as changes.
        """
        resource = self.run.resource
        try:
            state = resource.read(self.run.aws)
            plan = resource.plan(state)
        except TaskError:
            return True
        if plan.probe:
            return True
        if any(step.call in plan.calls for step in self._unanswered) and waited < _UNANSWERED_PATIENCE:
            return False
        for step in self._unanswered:
            step.applied = step.in_effect = step.call not in plan.calls
            step.outcome_unknown = False
        return True

    def _read_back(self, waited: float) -> None:
        """Read once, and take that state if it shows the writes. Until then, the plan's prediction stands in."""
        run = self.run
        run.executor.state = run.planned.plan.after
        try:
            state = self._read_written()
        except AwsError as error:
            # A policy can rightly take away the caller's own access.
            if not error.denied:
                raise
            run.warnings.append(f"The change was made, but could not be read back: {error}")
            self.pending = False
            return
        view = run.resource.view(state)
        stale = self._stale_facts(state, view)
        if stale and run.resource.is_overwritten(stale):
            self._write_again_if_it_lasts(state, waited)
            return
        self._overwritten_since = math.inf
        if stale and not self._give_up_waiting(stale, view, waited):
            return
        self.pending = False
        if stale and not run.resource.wait.enabled:
            return
        self._warn_of_surprises(view)
        if not stale or self._only_ids_differ(stale, view):
            self._settled_view, run.executor.state = view, state

    def _write_again_if_it_lasts(self, state: Any, waited: float) -> None:
        """Plan and write again once reads have shown the change undone for a while.

        A single read may be from before all that this run knows, and writing on that would undo others' writes.
        """
        run = self.run
        self._overwritten_since = min(self._overwritten_since, waited)
        if waited - self._overwritten_since < _OVERWRITE_PATIENCE:
            return
        self._overwritten_since = math.inf
        if len(run.plans) >= _MOST_PLANS:
            raise TaskError(
                f"Something else keeps rewriting {run.resource.title}, and has undone this task's change "
                f"{_MOST_PLANS} times. Find that writer, and run again."
            )
        run.aws.say(f"{run.aws.subject}: another writer has undone the change, so it is made again")
        run.executor.state = state
        run.apply_anew()

    def _read_written(self) -> Any:
        run = self.run
        # Then even the places that were not written are in doubt.
        if run.disputed:
            return run.read()
        calls = [step.call for step in self._writes()]
        written = {place for call in calls for place in (*call.shows, *dict(call.leaves))}
        read = partial(run.resource.read_back, run.aws, run.planned, written)
        return while_lagging(run.aws, read, run.resource.lagging_reads)

    def _stale_facts(self, state: Any, view: View) -> list[Fact]:
        """Return the facts that show a value which this task, or an earlier one, has replaced."""
        run = self.run
        if exists(run.planned.after) and not exists(view):
            return [(SETTINGS, name) for name in run.planned.after[SETTINGS]]
        address = self._address(state)
        history = recent_history(run.aws, run.resource.kind, address)
        history.forget(run.disputed)
        history.add_entry(self._own_history().as_entry(address, time=0, deleted=not exists(run.planned.after)))
        return history.stale(view)

    def _give_up_waiting(self, stale: list[Fact], view: View, waited: float) -> bool:
        """Tell whether to go on without a fresh read. Raise where the task cannot succeed without one."""
        wait, after = self.run.resource.wait, self.run.planned.after
        if not wait.enabled:
            return True
        if self._only_ids_differ(stale, view):
            return waited >= min(wait.timeout, _UNIQUE_ID_PATIENCE)
        if waited < wait.timeout:
            return False
        # AWS may have stored a policy in a form of its own, which is the form that it had before.
        if all(is_policy(value_of(view, fact)) and is_policy(value_of(after, fact)) for fact in stale):
            return True
        raise TaskError(
            f"The changes to {self.run.resource.title} were accepted, but reads do not show them after "
            f"{wait.timeout} s. Raise wait_timeout, or look for something else that changes it."
        )

    def _only_ids_differ(self, facts: list[Fact], view: View) -> bool:
        """Tell whether each of the facts is a policy that AWS has stored with ARNs in place of unique ids."""
        after = self.run.planned.after
        return all(_is_respelling_of_ids(value_of(after, fact), value_of(view, fact)) for fact in facts)

    def _warn_of_surprises(self, view: View) -> None:
        """Warn of each value that AWS has stored in another form than it was sent in."""
        for fact in self._own_history().unexpected(view):
            sent = value_of(self.run.planned.after, fact)
            if not has_unknown(sent) and not is_hidden(fact[0]):
                self.run.warnings.append(
                    f"AWS accepted the {label(fact)} of {self.run.resource.title}, but "
                    f"{difference_in_words(sent, value_of(view, fact))}. Until the task says the same, every run "
                    "writes it again."
                )


def _is_respelling_of_ids(sent: Any, held: Any) -> bool:
    """Tell whether `held` can be the policy `sent`, with ARNs in place of its principals' unique ids."""
    if not (is_policy(sent) and is_policy(held) and deleted_principal_ids(sent)):
        return False
    return equivalent(_without_principals(sent), _without_principals(held))


def _without_principals(policy: Document) -> Document:
    return {**policy, "Statement": [{**statement, "Principal": "*"} for statement in statements(policy)]}
