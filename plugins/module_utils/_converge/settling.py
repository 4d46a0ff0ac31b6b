"""After the writes: reading until they show, and finding out what became of those that got no answer."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from .._errors import AwsError, TaskError
from .._policy.statements import UNKNOWN, unique_ids
from .executor import Step
from .freshness import Replaced, digest
from .resource import completed
from .run import Run
from .view import View, exists, is_policy, label, value_of

# How long reads must go on denying a write that got no answer, before a failed task believes them.
_DOUBT_PATIENCE = 30
# AWS stores a principal's unique id as its ARN, so writing that policy again changes nothing that a read could show.
_UNIQUE_ID_PATIENCE = 10


class Settling:
    def __init__(self, run: Run[Any]) -> None:
        self.run = run
        self._replaced = Replaced()
        self._doubtful: list[Step] = []
        for step in run.executor.steps:
            if step.planned and (step.in_effect or step.in_doubt):
                self._replaced.add_call(step.call, step.planned, step.undone)
                self._doubtful += [step] if step.in_doubt else []
        wrote = any(step.planned and step.in_effect for step in run.executor.steps)
        self.pending = bool(self._doubtful) if run.error else wrote and not run.executor.awaited

    def look(self, waited: float) -> None:
        if self.run.error:
            self.pending = not self._resolve_doubts(waited)
        else:
            self.pending = False
            self.run.attempt(lambda run: self._read_back(waited))

    def tell_later_tasks(self) -> None:
        run = self.run
        if not self._replaced and not any(step.in_effect and step.call.side_effect for step in run.executor.steps):
            return
        # An ARN, from before or after, saves asking for the account.
        keys = (run.resource.locate(run.state), run.located)
        deleted = not run.error and not exists(run.planned.after)
        with suppress(TaskError):
            key = completed(run.aws, max(keys, key=lambda key: key.account), run.resource.regional)
            run.mode.note("writes", self._replaced.note(key, run.aws.clock.now(), deleted))
            for step in run.executor.steps:
                if step.in_effect and step.call.side_effect:
                    other, fact, old, new = step.call.side_effect
                    (changed := Replaced()).add(fact, [digest(old)], digest(new))
                    run.mode.note("writes", changed.note(other._replace(account=key.account), run.aws.clock.now()))

    def _resolve_doubts(self, waited: float) -> bool:
        """What cannot be read stays in doubt, and counts as a change."""
        resource = self.run.resource
        try:
            state = resource.read(self.run.aws)
            plan = resource.plan(state)
        except TaskError:
            return True
        if plan.question:
            return True
        if any(step.call in plan.calls for step in self._doubtful) and waited < _DOUBT_PATIENCE:
            return False
        for step in self._doubtful:
            step.applied, step.in_doubt = step.call not in plan.calls, False
            if step.planned and not step.applied:
                self._replaced.add_call(step.call, step.planned, undone=True)
        return True

    def _read_back(self, waited: float) -> None:
        """Where no read shows the writes and the task does not wait, the plan's prediction stands in."""
        run, wait = self.run, self.run.resource.wait
        run.executor.state = run.planned.plan.after
        try:
            state = run.read()
        except AwsError as error:
            # A policy can rightly take away the caller's own access.
            if not error.denied:
                raise
            run.warnings.append(f"The change was made, but could not be read back: {error}")
            return
        view = run.resource.view(state)
        if stale := [(value_of(view, fact), value_of(run.planned.after, fact)) for fact in self._replaced.stale(view)]:
            # A policy that was replaced by another may just be stored as it was before.
            respelt = all(is_policy(held) and is_policy(sent) for held, sent in stale)
            by_id = respelt and all(unique_ids(sent) for _held, sent in stale)
            if not wait.enabled or waited < (min(wait.timeout, _UNIQUE_ID_PATIENCE) if by_id else wait.timeout):
                self.pending = wait.enabled
                return
            if not respelt:
                raise TaskError(
                    f"The changes to {run.resource.title} were accepted, but reads do not show them after "
                    f"{wait.timeout} s. Raise wait_timeout, or look for something else that changes it."
                )
        self._warn_of_surprises(view)
        self._replaced.accept(view)
        run.executor.state = state

    def _warn_of_surprises(self, view: View) -> None:
        for fact in self._replaced.unexpected(view):
            sent = value_of(self.run.planned.after, fact)
            if UNKNOWN not in json.dumps(sent) and not fact[0].startswith("_"):
                from .diff import difference_in_words

                self.run.warnings.append(
                    f"AWS accepted the {label(fact)} of {self.run.resource.title}, but "
                    f"{difference_in_words(sent, value_of(view, fact))}. Until the task says the same, every run "
                    "writes it again."
                )
