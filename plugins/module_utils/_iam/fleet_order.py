"""The order of a task's writes to managed policies, and to the roles, users and groups that hold them.

A policy's new document takes access away before the other writes, and grants access after them. One that does both,
where both matter, changes in two steps.
"""

from __future__ import annotations

import graphlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from .._account.policies.model import Policy
from .._engine.apply.order import Precedence, Stage
from .._engine.apply.reconciler import Reconciler
from .._engine.model.view import same
from .._policy.language.document import Document
from .._policy.language.statements import has_deny
from .._policy.model.change import Policies
from .identity.holder import Holder
from .identity.policy_order import Denies, Documents, Slot, is_within, policy_edits
from .policy.resource import ManagedPolicyResource
from .role.plan import RoleState
from .role.resource import RoleResource
from .users.resource import UserOrGroupResource

_EVERYTHING = {"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}


class _Wait(NamedTuple):
    """One resource's writes come before another's. Both are indexes into the task's runs."""

    earlier: int
    later: int


class _PolicyEdit:
    """A managed policy that gets another document, or that is deleted."""

    def __init__(self, index: int, before: Policy, after: Policy) -> None:
        self.index = index
        self.arn = before.arn
        self.deleted = after.summary is None
        self._old, self._new = before.document or {}, after.document or {}
        summary = before.summary or {}
        self._is_boundary = bool(summary.get("PermissionsBoundaryUsageCount"))
        self.in_use = self._is_boundary or bool(summary.get("AttachmentCount"))

    @cached_property
    def grants(self) -> bool:
        """Whether a holder may gain access by the edit."""
        return not _grants_no_more(self._new, self._old)

    @cached_property
    def takes_away(self) -> bool:
        """Whether a holder may lose access by the edit."""
        return not _grants_no_more(self._old, self._new)

    @cached_property
    def limits_other_policies(self) -> bool:
        """Whether the edit changes what its holders may do with their other policies."""
        if not (has_deny(self._old) or has_deny(self._new)):
            return self._is_boundary
        # Imported late, so that a converged run does not load the solver.
        from .._policy.transition import denials_of

        return self._is_boundary or not same(denials_of([self._old]), denials_of([self._new]))


class _HolderEdit:
    """A role, a user or a group that is created, changed or deleted."""

    def __init__(
        self, index: int, old: Holder | None, new: Holder | None, documents: Documents, keeps_its_users: bool
    ) -> None:
        """`keeps_its_users` tells whether the same callers, instances or members can use its policies afterwards."""
        self.index = index
        self._old, self._new, self._documents, self._keeps_its_users = old, new, documents, keeps_its_users
        self.held_before, self.held_after = _held_by(old), _held_by(new)

    def is_independent_of(self, policy: _PolicyEdit) -> bool:
        """Tell whether the holder keeps the policy, and every order of the two edits is safe."""
        old, new = self._old, self._new
        if not (old and new and policy.arn in self.held_before & self.held_after and self._keeps_its_users):
            return False
        edits = policy_edits(old, new, self._documents)
        if not edits:
            return True
        only_allows = all(
            edit.slot is not Slot.BOUNDARY
            and edit.denies(edit.old) is Denies.NEVER
            and edit.denies(edit.new) is Denies.NEVER
            for edit in edits
        )
        return only_allows and policy.arn != old.boundary and not policy.limits_other_policies


def order_fleet(runs: Sequence[Reconciler[Any]]) -> list[Precedence]:
    """Return which writes must wait for which, so that no policy grants access too early.

    Where the waits form a circle, one of its policies is planned again, in two steps.
    """
    policies, holders = list(_policy_edits(runs)), list(_holder_edits(runs))
    waits = [*_waits_between_policies(policies), *_waits_on_holders(policies, holders)]
    held_back = {wait.later for wait in waits}
    # A policy that waits for nothing changes before the holders that use it anyway.
    waits += _waits_of_holders([policy for policy in policies if policy.index in held_back], holders)
    split = _policies_to_split(waits, {policy.index for policy in policies})
    for index in sorted(split):
        runs[index].attempt(_plan_in_two_steps)
    return [Precedence(Stage(earlier, rest=earlier not in split), Stage(later)) for earlier, later in waits]


def _waits_between_policies(policies: Sequence[_PolicyEdit]) -> Iterator[_Wait]:
    """Have a policy that grants access wait for one that takes access away, if either limits other policies.

    Any two policies that are in use may have a holder in common.
    """
    in_use = [policy for policy in policies if policy.in_use]
    limiting = [policy for policy in in_use if policy.limits_other_policies]
    for earlier in in_use:
        affected = in_use if earlier.limits_other_policies else limiting
        for later in affected:
            if earlier is not later and earlier.takes_away and later.grants:
                yield _Wait(earlier.index, later.index)


def _waits_on_holders(policies: Sequence[_PolicyEdit], holders: Sequence[_HolderEdit]) -> Iterator[_Wait]:
    """Have a policy that is deleted, or that grants access, wait for those that hold it now."""
    for policy in policies:
        for holder in holders:
            if policy.arn not in holder.held_before:
                continue
            if policy.deleted or (not holder.is_independent_of(policy) and policy.grants):
                yield _Wait(holder.index, policy.index)


def _waits_of_holders(policies: Sequence[_PolicyEdit], holders: Sequence[_HolderEdit]) -> Iterator[_Wait]:
    """Have a holder wait for each policy that it will hold, and that takes access away."""
    for policy in policies:
        for holder in holders:
            if policy.arn in holder.held_after and not holder.is_independent_of(policy) and policy.takes_away:
                yield _Wait(policy.index, holder.index)


def _policies_to_split(waits: Sequence[_Wait], policies: set[int]) -> set[int]:
    """Break each circle of waits at one of its policies. Others then wait only for that policy's first step."""
    split: set[int] = set()
    while True:
        sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        for earlier, later in waits:
            if earlier not in split:
                sorter.add(later, earlier)
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            _message, cycle = error.args
            split.add(min(policies.intersection(cycle)))
        else:
            return split


def _plan_in_two_steps(run: Reconciler[Any]) -> None:
    if isinstance(run.resource, ManagedPolicyResource):
        run.revise(run.resource.in_two_steps())


def _policy_edits(runs: Sequence[Reconciler[Any]]) -> Iterator[_PolicyEdit]:
    for index, run in enumerate(runs):
        if isinstance(run.resource, ManagedPolicyResource) and run.plans:
            before, after = run.state, run.planned.plan.after
            if before.document and not same(before.document, after.document):
                yield _PolicyEdit(index, before, after)


def _holder_edits(runs: Sequence[Reconciler[Any]]) -> Iterator[_HolderEdit]:
    for index, run in enumerate(runs):
        if not (run.plans and run.planned.calls):
            continue
        before, after = run.state, run.planned.plan.after
        if isinstance(run.resource, RoleResource):
            yield _HolderEdit(
                index, before.role, after.role, before.lookups.documents, _has_same_callers(before, after)
            )
        elif isinstance(run.resource, UserOrGroupResource):
            has_same_members = bool(before.held and after.held and before.held.members == after.held.members)
            yield _HolderEdit(index, before.held, after.held, before.lookups.documents, has_same_members)


def _has_same_callers(before: RoleState, after: RoleState) -> bool:
    old, new = before.role, after.role
    has_same_profiles = before.profiles == after.profiles
    return bool(old and new and has_same_profiles and old.profiles == new.profiles and same(old.trust, new.trust))


def _held_by(holder: Holder | None) -> set[str]:
    """Return the ARNs of a holder's managed policies and of its boundary."""
    return {*holder.attached, holder.boundary} if holder else set()


def _grants_no_more(document: Document, limit: Document) -> bool:
    """Tell whether a holder gains nothing by `document` in place of `limit`, whatever its other policies allow."""

    return all(
        is_within(Policies({"": document, **others}), Policies({"": limit, **others}))
        for others in ({}, {"others": _EVERYTHING})
    )
