"""Holding a task to an approved plan. This is the entry to the package.

A write goes ahead if:

1. it is a reviewed write that has not been used: see `writes`;
2. each fact that it overwrites, or that its verdict reads, has one of its reviewed values: see `unseen`;
3. it leaves nobody with access beyond the reviewed states: see `access`.

So order matters only where it changes who can do what. Hosts, resumes and repeats need no rules of their own.

Before the run's first write in an account, the second rule is applied to all that the plan holds there: see `look`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._access.facts import view_of
from .._access.loader import AccountInRun, PolicySetReader
from .._access.model import UnreadableError
from .._engine.context import TaskAws
from .._engine.model.approval import Look
from .._engine.model.compatibility import has_placeholder
from .._engine.model.kinds import Address
from .._engine.model.plan import JudgedPlan
from .._engine.model.view import View, exists, label
from .access import AccessCheck
from .look import Observers, look
from .plan import ApprovedPlan, History, RecordSummary, open_index
from .progress import Progress
from .record import Record
from .recording import record_of
from .timeline import in_words
from .unseen import IN_AWS, aliases_for, changed_since_review, overwritten_unseen, unread_parts
from .writes import IN_PLAYBOOK, unreviewed_losses, unreviewed_write

_USED = f"{IN_PLAYBOOK}: an earlier task of this run has made this change already"
_COMPARED, _OBSERVED = "compared", "observed"


class TaskApproval:
    """The engine's Approval. `path` is that of the plan's index. A task's own plan is called `proposed` here."""

    def __init__(self, path: Path, plan_id: str, observers: Observers, read_policy_set: PolicySetReader) -> None:
        self._path, self._id = path, plan_id
        self._observers, self._read_policy_set = observers, read_policy_set
        # For each of the task's resources, the number of the record that covers its writes.
        self._claims: dict[Address, int] = {}
        self._claimed: set[int] = set()
        self._lock = threading.Lock()

    def objection(self, aws: TaskAws, judged: JudgedPlan[Any]) -> str:
        approved, proposed = self._approved(aws), record_of(judged)
        candidates = approved.records_for(proposed.address)
        if not candidates:
            place = (
                f"{proposed.address.account} in {proposed.address.region}"
                if proposed.address.region
                else proposed.address.account
            )
            return f"the reviewed playbook did not have it in account {place}, or had it under no_log"

        with self._lock:
            self._claimed.discard(self._claims.pop(proposed.address, -1))
            objections: list[tuple[bool, RecordSummary, str]] = []
            for write in _likeliest_first(candidates, proposed):
                is_its_write, objection = self._objection(aws, proposed, write, candidates)
                if not objection:
                    self._claims[proposed.address] = write.number
                    self._claimed.add(write.number)
                    return ""
                objections.append((is_its_write, write, objection))

        # The best explanation comes from an unused record that has the plan's write, or at least has calls.
        is_its_write, write, objection = min(
            objections, key=lambda one: (not one[0], one[2] == _USED, not one[1].changes)
        )
        if is_its_write:
            return objection
        # A change in AWS makes a task plan other writes, and is then the cause.
        record = approved.record(write.number)
        return (
            _changed_in_aws(changed_since_review(approved, proposed, record, aliases_for(approved, proposed, record)))
            or objection
        )

    def look(self, aws: TaskAws, before_writing: bool) -> Look:
        """The other hosts wait meanwhile, and then find that the account has been looked at."""
        approved, progress = self._approved(aws), self._progress(aws)
        milestones = [_COMPARED] if before_writing else [_COMPARED, _OBSERVED]
        if not approved.has_due_writes or any(map(progress.has, milestones)):
            return Look()
        with aws.task.journal.locking([f"look at {approved.account}"], aws.clock):
            if any(map(progress.has, milestones)):
                return Look()
            model = AccountInRun(aws, read_policy_set=self._read_policy_set).in_aws if before_writing else None
            found = look(aws, approved, progress, self._observers, model)
            if not (before_writing and found.changed):
                progress.note(milestones[-1])
        return found if before_writing else Look()

    def note_end(self, aws: TaskAws, judged: JudgedPlan[Any], held: Iterable[str]) -> None:
        approved, progress, proposed = self._approved(aws), self._progress(aws), record_of(judged)
        if approved.unnamed:
            progress.note_made(held)

        number = self._claims.get(proposed.address)
        if number is not None:
            located = [approved.record(number).located]
        else:
            located = list({write.located: None for write in approved.records_for(proposed.address)})
        for address in located:
            progress.note_state(address, proposed.end, was_converged=True)
        if number is not None and approved.record(number).is_due:
            progress.note_used(located[0], number)

    def _approved(self, aws: TaskAws) -> ApprovedPlan:
        memory, account = aws.task.journal.memory, aws.identity.account
        log = memory.get((open_index, self._id), lambda: open_index(self._path))
        approved: ApprovedPlan = memory.get((ApprovedPlan, self._id, account), lambda: ApprovedPlan(log, account))
        return approved

    def _progress(self, aws: TaskAws) -> Progress:
        return Progress(aws.task.journal, self._id, self._approved(aws))

    def _objection(
        self, aws: TaskAws, proposed: Record, write: RecordSummary, namesakes: Sequence[RecordSummary]
    ) -> tuple[bool, str]:
        """Apply the rules with one record. Return whether that has the plan's write, and why it does not cover it."""
        approved, progress = self._approved(aws), self._progress(aws)
        record, used = approved.record(write.number), progress.used(write.located)
        later = [one for one in (approved.history(write.located) or History()).writes if one.number > write.number]
        if objection := unreviewed_write(proposed, record, later):
            return False, objection
        if write.number in used or write.number in self._claimed:
            return True, _USED
        if taken_back := [
            fact for one in later if one.number in used for fact in one.changes if fact in proposed.changes
        ]:
            return (
                True,
                f"{IN_PLAYBOOK}: it would take back what this run has written ({in_words(map(label, taken_back))})",
            )

        aliases = aliases_for(approved, proposed, record)
        access = AccessCheck(
            approved, proposed.bases[0], write.number, aliases, self._reader(aws), aws.identity.iam_arn("")
        )
        return True, (
            record.defect
            or _changed_in_aws(changed_since_review(approved, proposed, record, aliases))
            or _changed_in_aws(overwritten_unseen(approved, proposed, record, aliases))
            or _changed_in_aws(unread_parts(proposed.bases[0], record))
            or _no_longer_linked(aws, record)
            or _not_made_by_the_run(proposed, record, progress)
            or unreviewed_losses(proposed, record, (approved.record(one.number) for one in namesakes))
            or access.objection()
            or ""
        )

    def _reader(self, aws: TaskAws) -> Callable[[Address, str], View]:
        def read(address: Address, name: str) -> View:
            model = AccountInRun(aws.with_own_permissions(), read_policy_set=self._read_policy_set).model()
            with suppress(UnreadableError):
                return view_of(address, model.entry(address, name))
            return {}

        return read


def _changed_in_aws(problems: Iterable[object]) -> str:
    found = in_words(problems)
    return found and f"{IN_AWS} ({found})"


def _likeliest_first(writes: Sequence[RecordSummary], proposed: Record) -> Iterator[RecordSummary]:
    """Yield the records in their order, but last those that change only other facts than the plan does."""
    is_likely = [not one.changes or not proposed.changes.keys().isdisjoint(one.changes) for one in writes]
    for wanted in (True, False):
        yield from (write for write, likely in zip(writes, is_likely, strict=True) if likely is wanted)


def _no_longer_linked(aws: TaskAws, record: Record) -> str:
    missing = [account for account in record.accounts[1:] if account not in aws.linked_accounts]
    return f"{IN_PLAYBOOK}: its paths lead through account {missing[0]}, which is not linked now" if missing else ""


def _not_made_by_the_run(proposed: Record, record: Record, progress: Progress) -> str:
    """An unknown name with a predicted state stands for what a stack of this run makes, and for no look-alike."""
    is_predicted = has_placeholder(record.located.name) and exists(record.before or {})
    if not is_predicted or has_placeholder(proposed.located.name) or progress.has_made(proposed.located.name):
        return ""
    return f"{IN_PLAYBOOK}: the review had a resource that this run makes, and no stack of this run holds this one"
