"""Filling the model from AWS, one entry at a time or in bulk, behind one cache.

The cache lasts for a span: a whole check, or one task of a real run with its hosts and loop items. A real run reads
anew for each task, because a task of another collection may have come in between. What the run itself writes is laid
over the cache as effects. After a write whose effects are not known exactly, such as a stack's, the cache is dropped.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from .._account.conventions import is_aws_managed
from .._account.fresh_listing import fresh_listing
from .._account.listing import PRINCIPALS_AND_POLICIES, Listing, list_if_cheaper
from .._account.principal import Principal
from .._account.relations import address_of
from .._engine.context import TaskAws
from .._engine.journal.announcements import announced
from .._engine.journal.lines import JournalEffect
from .._engine.model.effect import AnyEffect, Effects, Found, sum_of
from .._engine.model.kinds import Address
from .._engine.reads.effects import predictions_of
from .._kinds.iam import POLICY, PRINCIPAL_KINDS
from .._kinds.instance import INSTANCE
from .._values.errors import AwsError
from .._values.parallel import Once
from .entries import FUNCTION, Entry, ManagedPolicy
from .found import AsFound
from .model import Model, UnreadableError
from .reads import READS, entries_in, lately_linked, list_holders, needs_of

# Reads the policy of a bucket, a key or the like.
PolicySetReader = Callable[[TaskAws, Address], "Entry | None"]

_LISTING_ACTIONS = ("iam:ListRoles", "iam:GetAccountAuthorizationDetails")
# About what reading one principal takes. Up to FEW of them are never worth a listing.
CALLS_PER_PRINCIPAL = 4
FEW = 3


class _Loaded(NamedTuple):
    value: Any
    # The action that was denied, if one was.
    denied: str = ""
    # The permissions that the read took, each with its parameters.
    needs: Sequence[tuple[str, Mapping[str, Any]]] = ()


class Cache:
    """What one caller has read of its account in one epoch. Safe to share between threads.

    `key` names its listing in the journal, where the span's other processes find it. Without one, it is not shared.
    """

    def __init__(self, key: str = "") -> None:
        self.key = key
        self.answers: Once[_Loaded] = Once()
        self.listing: Mapping[Address, Entry] | None = None
        # What a listing is known to cost, in calls, and why it cannot be had.
        self.listing_cost: float = 0
        self.listing_denied = ""
        self.lock = threading.RLock()
        # See `Model.after`.
        self.memo: dict[object, Any] = {}
        # What analyses of these entries have worked out.
        self.analyses: Once[Any] = Once()


class InAws(Model):
    """The account as AWS has it. A denied read counts as no required permission, since the task can do without it."""

    def __init__(self, aws: TaskAws, cache: Cache, read_policy_set: PolicySetReader | None = None) -> None:
        super().__init__(aws.identity, aws.connection.region)
        self._aws, self._cache, self._read_policy_set = aws, cache, read_policy_set

    def take_listing(self, listing: Listing) -> None:
        """Fill the cache from a fresh listing of the whole account."""
        self._cache.listing = entries = entries_in(listing)
        if self._cache.key:
            self._aws.task.journal.keep(self._cache.key, list(map(_as_plain_data, entries.values())))

    def work_out(self, address: Address, name: str) -> Entry | None:
        is_listed = address.kind in PRINCIPAL_KINDS or (address.kind == POLICY.name and not is_aws_managed(name))
        if not (is_listed and self._cache.listing is not None):
            try:
                entry: Entry | None = self._answer(address, partial(self._read, address, name))
            except UnreadableError:
                # A caller who may not read a principal by its name may still be allowed to list the account.
                if not (address.kind in PRINCIPAL_KINDS and self._list(math.inf)):
                    raise
            else:
                self.note_spared(address, name)
                return entry
        return self.listed.get(address)

    def candidates(self, reference: str) -> Mapping[Address, str]:
        if self._cache.listing is None or address_of(reference).kind == POLICY.name:
            try:
                listed = self._answer((list_holders, reference), lambda aws: list_holders(aws, reference))
            except UnreadableError:
                if not self._list(math.inf):
                    raise
            else:
                return {**lately_linked(self._aws, reference), **listed}
        return {address: one.name for address, one in self.principals.items() if one.refers_to(reference)}

    def list_entries(self) -> Mapping[Address, Entry]:
        if not self._list(math.inf) or self._cache.listing is None:
            raise UnreadableError(f"this caller may not call {self._cache.listing_denied}")
        for action in _LISTING_ACTIONS:
            self._aws.need(action, {})
        return self._cache.listing

    def prefetch(self, names: Mapping[Address, str]) -> None:
        unread = {address: name for address, name in names.items() if not self._cache.answers.has(address)}
        principals = sum(address.kind in PRINCIPAL_KINDS for address in unread)
        if principals > FEW:
            self._list(principals * CALLS_PER_PRINCIPAL)

        def read(address: Address) -> None:
            with suppress(UnreadableError):
                self.entry(address, names[address])

        is_listed = self._cache.listing is not None
        self._aws.for_each(read, (one for one, name in unread.items() if not is_listed or is_aws_managed(name)))

    def note_spared(self, address: Address, name: str) -> None:
        # An entry that is asked for by its address alone is one of a listing.
        if self._cache.listing is None or is_aws_managed(name):
            for action, params in needs_of(address, name):
                self._aws.need(action, params)

    def _read(self, address: Address, name: str, aws: TaskAws) -> Entry | None:
        aws = aws.in_region(address.region) if address.region else aws
        if address.kind not in READS:
            return self._read_policy_set(aws, address) if self._read_policy_set else None
        if not is_aws_managed(name):
            # Which functions a path comes upon depends on the whole account, so no task can require those reads.
            is_optional = address.kind in (FUNCTION.name, INSTANCE.name)
            return READS[address.kind](aws.with_own_permissions() if is_optional else aws, name)
        # AWS seldom changes its own policies, and no task does.
        if document := aws.task.journal.kept(name, for_the_run=True):
            return ManagedPolicy(name, document)
        policy = READS[POLICY.name](aws, name)
        if isinstance(policy, ManagedPolicy):
            aws.task.journal.keep(name, policy.document, for_the_run=True)
        return policy

    def _answer(self, key: object, read: Callable[[TaskAws], Any]) -> Any:
        """Read on the first request only. Whoever asks needs the permissions."""

        def ask() -> _Loaded:
            reader = self._aws.with_own_permissions()
            try:
                value = read(reader)
            except AwsError as error:
                if not error.denied:
                    raise
                return _Loaded(None, error.action)
            return _Loaded(value, needs=[(action, one) for action, uses in reader.permissions.items() for one in uses])

        answer = self._cache.answers.get(key, ask)
        if answer.denied:
            raise UnreadableError(f"this caller may not call {answer.denied}")
        for action, params in answer.needs:
            self._aws.need(action, params)
        return answer.value

    def _list(self, calls: float) -> bool:
        """List the account, unless that is done, is denied, or takes at least `calls`. Tell whether it is listed."""
        cache, aws = self._cache, self._aws.with_own_permissions()
        with cache.lock:
            if cache.listing is None and cache.key and (kept := aws.task.journal.kept(cache.key)) is not None:
                cache.listing = dict(map(_from_plain_data, kept))
            if cache.listing is None and not cache.listing_denied and calls > cache.listing_cost:
                try:
                    cache.listing_cost, listing = list_if_cheaper(aws, calls, PRINCIPALS_AND_POLICIES)
                    if listing:
                        self.take_listing(fresh_listing(aws, listing))
                except AwsError as error:
                    if not error.denied:
                        raise
                    cache.listing_denied = error.action
            return cache.listing is not None


class AccountInRun:
    """The account as one task has to take it: with what the run has written or predicts, and is about to write."""

    def __init__(
        self, aws: TaskAws, own: Effects | None = None, read_policy_set: PolicySetReader | None = None
    ) -> None:
        """`own` are the effects of the task itself. Of what it writes, other tasks' intentions do not count."""
        self._aws = aws
        so_far = announced(aws.task.journal)
        self.cache = _cache_of(aws, so_far.epoch)
        self.in_aws = InAws(aws, self.cache, read_policy_set)
        pending = (one for one in so_far.pending if aws.task.reads_predictions or not one.is_prediction)
        self._pending = [_without(one, own) if own else one for one in pending if one.account == aws.identity.account]
        self._applied = [one for one in so_far.applied if one.account == aws.identity.account]
        # The same for as long as the models are.
        self.version = self.cache, len(so_far.applied), tuple(map(id, so_far.pending)), aws.predicted_in_task

    def model(self, read: Mapping[Address, Found] | None = None) -> Model:
        """Return the model. `read` are the entries that the task has just read itself."""
        start = AsFound(self.in_aws, read) if read else self.in_aws
        written = start.after(Effects(self._applied), self.cache.memo)
        predicted = written.after(_Predictions(self._aws), self.cache.memo)
        return predicted.after(Effects(self._pending))


class _Predictions:
    """What a check's earlier tasks, and the task's own earlier resources, would have written."""

    def __init__(self, aws: TaskAws) -> None:
        self._aws, self._account = aws, aws.identity.account
        self._in_journal: dict[str, Effects] = {}

    def on(self, address: Address) -> Sequence[AnyEffect]:
        if address.kind in self._in_journal:
            earlier = self._in_journal[address.kind].on(address)
        else:
            earlier = self._here(predictions_of(self._aws, address.kind, address.name), address)
        return [*earlier, *self._here(self._aws.predicted_in_task(address.kind, address.name), address)]

    def names(self, kind: str) -> Iterable[str]:
        self._in_journal[kind] = Effects(predictions_of(self._aws, kind))
        in_task = (one.name for one in self._aws.predicted_in_task(kind, None) if one.account == self._account)
        return {*self._in_journal[kind].names(kind), *in_task}

    def _here(self, effects: Iterable[JournalEffect], address: Address) -> list[JournalEffect]:
        return [one for one in effects if (one.account, one.region) == (self._account, address.region)]


def _cache_of(aws: TaskAws, epoch: str) -> Cache:
    """Return the caller's cache. The sessions of one role count as one caller."""
    journal = aws.task.journal
    caller = f"{aws.identity.account} {aws.identity.user_id.partition(':')[0]}"
    if journal.calls_sent:
        # What this task has written is not in the journal yet.
        cache: Cache = aws.task.shared.get((Cache, caller, epoch, journal.calls_sent), Cache)
        return cache
    latest: dict[str, Cache] = journal.memory.get((Cache, journal.span, caller), dict)
    for ended in latest.keys() - {epoch}:
        latest.pop(ended, None)
    return latest.setdefault(epoch, Cache(f"{caller} {epoch}"))


def _without(theirs: JournalEffect, own: Effects) -> JournalEffect:
    """Leave out of another task's effect all that this task writes too. Either may be the one that gets to."""
    ours = sum_of(own.on(Address(theirs.kind, theirs.name, region=theirs.region)))
    if ours.is_empty:
        return theirs
    links = {
        relation: {name: value for name, value in changes.items() if name not in ours.links.get(relation, ())}
        for relation, changes in theirs.links.items()
    }
    edits = {name: value for name, value in theirs.edits.items() if name not in ours.edits}
    return theirs._replace(state=theirs.state if ours.state is None else None, links=links, edits=edits)


def _as_plain_data(entry: Entry) -> dict[str, Any]:
    if isinstance(entry, Principal):
        return {**entry._asdict(), "kind": entry.kind.name, "inline": dict(entry.inline), "tags": dict(entry.tags)}
    return entry._asdict()


def _from_plain_data(stored: Mapping[str, Any]) -> tuple[Address, Entry]:
    fields: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in stored.items()}
    if "kind" not in fields:
        return address_of(fields["arn"]), ManagedPolicy(**fields)
    principal = Principal(**fields)._replace(kind=PRINCIPAL_KINDS[stored["kind"]])
    return principal.address, principal
