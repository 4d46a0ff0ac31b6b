"""The reads that a task's roles and policies share, so that each is made once."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import partial

from .._account.listing import LISTED_KINDS, Snapshot
from .._account.policies.cache import PolicyCache
from .._account.policies.current import policy_as_left
from .._account.users.current import current_user_or_group, fresh_user_or_group
from .._account.users.read import UserOrGroup
from .._aws.client import Aws
from .._engine.context import TaskAws
from .._engine.model.kinds import Address
from .._kinds.iam import GROUP, ROLE
from .._policy.language.document import Document
from .._values.parallel import Once
from .desired import DesiredIam
from .policy.locate import arn_from_options, locate
from .policy.spec import PolicySpec
from .references import References


class IamReader:
    """Holds what the task wants, the account's listing, and the caches of principals, policies and references."""

    def __init__(self, desired: DesiredIam) -> None:
        self.desired = desired
        self.snapshot = Snapshot()
        self.policies = PolicyCache()
        self._groups: Once[UserOrGroup | None] = Once()
        self.references = References()
        self._own_policy_arns: dict[str, str] = {}
        self._lock = threading.Lock()

    def prefetch(self, aws: Aws, addresses: Iterable[Address]) -> None:
        """List the account, if that takes fewer calls than reading these resources one by one."""
        listable = (address for address in addresses if address.kind in LISTED_KINDS)
        self.snapshot.prefetch(aws, {address: self._calls_for(address) for address in listable})

    def group(self, aws: TaskAws, name: str) -> UserOrGroup | None:
        """Return a group as the earlier tasks have left it, or None if there is none."""
        in_iam = partial(self._groups.get, name.lower(), partial(fresh_user_or_group, aws, GROUP, name))
        return current_user_or_group(aws, GROUP, name, in_iam)

    def planned_document(self, aws: TaskAws, arn: str) -> Document | None:
        """Return a managed policy's document as this task leaves it, or None where it cannot be read."""
        own = self.desired.own_policy(arn)
        if own and own.document and own.make_default:
            return own.document
        return self.policies.document(aws, arn)

    def resolve_policy(self, aws: TaskAws, reference: str, in_use: Iterable[str]) -> str | None:
        """Return the ARN of a policy, or None for an unknown name. One that the task lists need not exist yet."""
        own = None if reference.startswith("arn:") else self.desired.own_policy(reference)
        if own is None:
            return self.policies.resolve(aws, reference, in_use)
        for arn in in_use:
            if self.desired.own_policy(arn) is own:
                return arn
        return self._arn_of(aws, own)

    def _arn_of(self, aws: TaskAws, policy: PolicySpec) -> str:
        """Return the ARN that one of the task's own policies has, or will have."""
        if policy_left := policy_as_left(aws, policy.name):
            return policy_left.arn if policy_left.summary else arn_from_options(aws, policy)
        with self._lock:
            if policy.name not in self._own_policy_arns:
                listed = self.snapshot.policies
                summary = locate(aws, policy) if listed is None else listed.get(policy.name.lower())
                self._own_policy_arns[policy.name] = summary["Arn"] if summary else arn_from_options(aws, policy)
            return self._own_policy_arns[policy.name]

    def _calls_for(self, address: Address) -> int:
        """Estimate the calls that reading one resource takes."""
        spec = self.desired.holders.get(address)
        if spec is None or (spec.kind is ROLE and spec.inline_policies is None):
            return 2
        return 3 + len(spec.inline_policies or ())
