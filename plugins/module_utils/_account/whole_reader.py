"""Reading the whole account, as the earlier tasks of the run have left it.

A listing is costly, so the journal keeps it for the task's later loop items, and in a check for all later tasks. They
read again only what the run has written since. A real run lists anew for each task, because a task of another
collection may have come in between.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._engine.context import TaskAws
from .._engine.journal.entries import JournalEntry
from .._engine.model.effect import Expected, sum_of
from .._engine.model.kinds import Address
from .._engine.reads.expected import predictions_of
from .._values.errors import AwsError
from .fresh_listing import fresh_listing
from .kinds import GROUP, ITS_PROFILES, POLICY, PRINCIPAL_KINDS, ROLE, USER
from .listing import LISTED_KINDS
from .policies.cache import PolicyCache
from .principal import Principal
from .reader import AccountReader, UnreadableError
from .whole import ManagedPolicy, WholeAccount, policy_key

_LISTING_ACTIONS = ("iam:ListRoles", "iam:GetAccountAuthorizationDetails")
# The journal does not name all that a stack has written to IAM.
_STACK = "stack"
# More than these are quicker to list than to read one by one.
_MOST_READ_AGAIN = 10
# A write that ends just as a read begins counts as later than that read.
_MARGIN = 0.001


def read_whole_account(aws: TaskAws) -> WholeAccount:
    """Return the account, in a check with all that is predicted of it. Raise UnreadableError if it is denied."""
    account = aws.task.shared.get((_in_iam, aws.task.journal.calls_sent), partial(_in_iam, aws))
    if isinstance(account, UnreadableError):
        raise account
    for action in _LISTING_ACTIONS:
        aws.need(action, {})
    predictions = (one for kind in LISTED_KINDS.values() for one in predictions_of(aws, kind))
    return with_aws_policies(aws, account.after(predictions))


def with_aws_policies(aws: TaskAws, account: WholeAccount) -> WholeAccount:
    """Add the documents of AWS's policies that the listing lacks, such as one that a plan attaches first."""
    cache = aws.task.shared.get(with_aws_policies, PolicyCache)
    documents = aws.for_each(partial(cache.document, aws), account.missing_aws_policies())
    return account.with_policies(ManagedPolicy(arn, document) for arn, document in documents.items() if document)


def _in_iam(task_aws: TaskAws) -> WholeAccount | UnreadableError:
    """Return the account as IAM has it, and keep it for later. A denial is returned, so that it is met only once."""
    aws = task_aws.with_own_permissions()
    journal, started = aws.task.journal, aws.clock.now() - _MARGIN
    # What this task has written is not in the journal yet.
    kept = [] if journal.calls_sent else _kept_by_this_caller(aws)
    earlier = _restored(aws, kept) if kept else None
    try:
        account = earlier and _brought_up_to_date(aws, earlier, journal.entries_since(kept[-1]["time"]))
        account = account or WholeAccount.listed(aws.identity, fresh_listing(aws, with_aws_policies=True))
    except AwsError as error:
        if not error.denied:
            raise
        return UnreadableError(f"this caller may not call {error.action}")
    if account is not earlier and not journal.calls_sent:
        journal.keep({"caller": _caller(aws), "time": started, **_differences(earlier, account)})
    return account


def _caller(aws: TaskAws) -> list[str]:
    """Return what tells callers apart. The sessions of one role count as one."""
    return [aws.identity.account, aws.identity.user_id.partition(":")[0]]


def _kept_by_this_caller(aws: TaskAws) -> list[Any]:
    return [piece for piece in aws.task.journal.kept() if piece["caller"] == _caller(aws)]


def _differences(earlier: WholeAccount | None, account: WholeAccount) -> dict[str, Any]:
    """Return, as plain data, what is new or changed in the account, and what is gone."""
    earlier = earlier or replace(account, principals={}, policies={})
    principals = (one for address, one in account.principals.items() if one != earlier.principals.get(address))
    return {
        "principals": [
            {**one._asdict(), "kind": one.kind.name, "inline": dict(one.inline), "tags": dict(one.tags)}
            for one in principals
        ],
        "policies": [one for key, one in account.policies.items() if one != earlier.policies.get(key)],
        "deleted principals": sorted(earlier.principals.keys() - account.principals.keys()),
        "deleted policies": sorted(earlier.policies.keys() - account.policies.keys()),
    }


def _restored(aws: TaskAws, pieces: Iterable[Mapping[str, Any]]) -> WholeAccount:
    """Put an account together from its `_differences`, oldest first."""
    principals: dict[Address, Principal] = {}
    policies: dict[str, ManagedPolicy] = {}
    for piece in pieces:
        for stored in piece["principals"]:
            fields = {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
            principal = Principal(**fields)._replace(kind=PRINCIPAL_KINDS[stored["kind"]])  # type: ignore[arg-type]
            principals[principal.address] = principal
        policies.update({policy_key(fields[0]): ManagedPolicy(*fields) for fields in piece["policies"]})
        for fields in piece["deleted principals"]:
            principals.pop(Address(*fields), None)
        for key in piece["deleted policies"]:
            policies.pop(key, None)
    return WholeAccount(aws.identity, principals, policies)


def _brought_up_to_date(aws: TaskAws, account: WholeAccount, entries: Sequence[JournalEntry]) -> WholeAccount | None:
    """Read again what these entries say that the run has written. Return None if the account has to be listed."""
    entries = [entry for entry in entries if entry.account == aws.identity.account]
    written = dict.fromkeys(Address(entry.kind, entry.name) for entry in entries if entry.kind in LISTED_KINDS)
    # A check's reads show its predictions too, which must not be kept as IAM's state.
    is_mixed = bool(written) and aws.task.reads_predictions
    if is_mixed or len(written) > _MOST_READ_AGAIN or any(entry.kind == _STACK for entry in entries):
        return None
    reader = AccountReader()
    try:
        for address in written:
            read_again = _with_policy if address.kind == POLICY.name else _with_principal
            account = read_again(aws, reader, account, address)
    except UnreadableError:
        return None
    return account


def _with_principal(aws: TaskAws, reader: AccountReader, account: WholeAccount, address: Address) -> WholeAccount:
    principals = dict(account.principals)
    known = principals.pop(address, None)
    principal = reader.principal(aws, address, known.name if known else "")
    if principal and principal.kind is ROLE:
        # The journal has what the run did to its instance profiles, which saves a call.
        profiles = _left_by_the_run(aws, address).linked(ITS_PROFILES, known.profiles if known else ())
        principal = principal._replace(profiles=tuple(profiles))
    if principal:
        principals[address] = principal
    if address.kind == GROUP.name:
        group = reader.user_or_group(aws, GROUP, known.name if known else address.name)
        members = set(map(USER.address, group.members if group else ()))
        for user in [one for one in principals.values() if one.kind is USER]:
            others = [name for name in user.groups if name.lower() != address.name]
            joined = [group.name] if group and user.address in members else []
            principals[user.address] = user._replace(groups=tuple(sorted([*others, *joined])))
    return replace(account, principals=principals)


def _with_policy(aws: TaskAws, reader: AccountReader, account: WholeAccount, address: Address) -> WholeAccount:
    known = account.policies.get(address.name)
    arn = (_left_by_the_run(aws, address).state or {}).get("arn") or (known and known.arn)
    document = reader.policies.document(aws, arn) if arn else None
    if not (arn and document):
        # Deleting a policy also changes its holders.
        raise UnreadableError(f"policy {address.name} is gone, or this caller may not read it")
    return account.with_policies([ManagedPolicy(arn, document)])


def _left_by_the_run(aws: TaskAws, address: Address) -> Expected:
    """Return what the journal says that the run has left at this address of the account."""
    expectations = aws.task.journal.expectations(address.kind, address.name)
    return sum_of(one for one in expectations if one.account == aws.identity.account)
