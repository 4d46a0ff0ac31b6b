"""The order of a task's writes to managed policies, and to the roles, users and groups that hold them.

A policy's new document takes access away before the other writes, and grants access after them. One that does both,
where both matter, changes in two steps. Any other circle of waits refuses the task.
"""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from .._account.policies.model import Policy
from .._engine.apply.order import Precedence, Stage
from .._engine.apply.reconciler import Reconciler
from .._engine.model.plan import NoSafeOrderError
from .._engine.model.view import same
from .._policy.language.document import Document
from .._policy.language.statements import has_deny
from .._policy.model.change import Policies
from .group_order import Share, Sides, Wait, unknown_sides, waits_for_users
from .identity.holder import Holder
from .identity.policy_order import Denies, Documents, Slot, is_within, policy_edits
from .policy.resource import ManagedPolicyResource
from .reader import IamReader
from .role.plan import RoleState
from .role.resource import RoleResource
from .users.resource import GroupResource, UserOrGroupResource

# Gives the ARNs of the managed policies that a group may hold, before or after the task.
_PoliciesOfGroup = Callable[[str], Collection[str]]

_EVERYTHING = {"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}


class _PolicyEdit:
    """A managed policy that gets another document, or that is deleted."""

    def __init__(self, index: int, before: Policy, after: Policy) -> None:
        self.index = index
        self.arn = before.arn
        self.deleted = after.summary is None
        self._old, self._new = before.document or {}, after.document or {}
        summary = before.summary or {}
        self._is_boundary = bool(summary.get("PermissionsBoundaryUsageCount"))
        self._is_attached = bool(summary.get("AttachmentCount"))
        self.in_use = self._is_boundary or self._is_attached

    def shares(self) -> Iterator[Share]:
        """Yield what the edit changes for a user who holds the policy, and for one who has it as a boundary."""
        if self._is_attached:
            old, new = (Policies.unnamed([document] if document else []) for document in (self._old, self._new))
            yield Share(self.index, None, lambda: Sides(old, new))
        if self._is_boundary:
            yield Share(self.index, None, lambda: Sides(Policies({}, self._old), Policies({}, self._new or None)))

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
        self,
        index: int,
        sides: tuple[Holder | None, Holder | None],
        documents: Documents,
        keeps_its_users: bool,
        policies_of_group: _PoliciesOfGroup,
    ) -> None:
        """`keeps_its_users` tells whether the same callers, instances or members can use its policies afterwards."""
        self.index = index
        self._old, self._new = sides
        self._documents, self._keeps_its_users = documents, keeps_its_users
        self.held_before, self.held_after = (_held_by(side, policies_of_group) for side in sides)

    def will_name(self, policy: _PolicyEdit) -> bool:
        """Tell whether it is to hold the policy itself, and not only through a group."""
        return self._new is not None and policy.arn in (*self._new.attached, self._new.boundary)

    def is_independent_of(self, policy: _PolicyEdit) -> bool:
        """Tell whether the holder keeps the policy, and every order of the two edits is safe."""
        old, new = self._old, self._new
        if not (old and new and policy.arn in self.held_before & self.held_after and self._keeps_its_users):
            return False
        if old.groups != new.groups and not (policy.arn in old.attached and self.will_name(policy)):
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


def order_fleet(runs: Sequence[Reconciler[Any]], iam: IamReader) -> list[Precedence]:
    """Return which writes must wait for which, so that no policy grants access too early.

    Where the waits form a circle, one of its policies is planned again, in two steps.
    """
    policies = list(_policy_edits(runs))
    holders = list(_holder_edits(runs, _policies_of_groups(runs, policies)))
    shares = [*(share for policy in policies for share in policy.shares()), *_shares_of_unplanned_policies(runs)]
    waits = [
        *_waits_between_policies(policies),
        *_waits_on_holders(policies, holders),
        *_waits_on_unplanned(policies, runs),
        *waits_for_users(runs, iam, shares),
    ]
    waits += _waits_of_holders(policies, holders, held_back={wait.later for wait in waits})
    split: set[int] = set()
    while circle := _find_circle([wait for wait in waits if wait.earlier not in split]):
        in_circle = [policy.index for policy in policies if policy.index in circle]
        if not in_circle:
            _refuse(runs, circle)
            return []
        # The others then wait only for that policy's first step.
        split.add(min(in_circle))
    for index in sorted(split):
        runs[index].attempt(_plan_in_two_steps)
    return [Precedence(Stage(earlier, rest=earlier not in split), Stage(later)) for earlier, later in waits]


def _waits_between_policies(policies: Sequence[_PolicyEdit]) -> Iterator[Wait]:
    """Have a policy that grants access wait for one that takes access away, if either limits other policies.

    Any two policies that are in use may have a holder in common.
    """
    in_use = [policy for policy in policies if policy.in_use]
    limiting = [policy for policy in in_use if policy.limits_other_policies]
    for earlier in in_use:
        affected = in_use if earlier.limits_other_policies else limiting
        for later in affected:
            if earlier is not later and earlier.takes_away and later.grants:
                yield Wait(earlier.index, later.index)


def _waits_on_holders(policies: Sequence[_PolicyEdit], holders: Sequence[_HolderEdit]) -> Iterator[Wait]:
    """Have a policy that is deleted, or that grants access, wait for those that hold it now."""
    for policy in policies:
        for holder in holders:
            if policy.arn not in holder.held_before:
                continue
            if policy.deleted or (not holder.is_independent_of(policy) and policy.grants):
                yield Wait(holder.index, policy.index)


def _waits_of_holders(
    policies: Sequence[_PolicyEdit], holders: Sequence[_HolderEdit], held_back: Collection[int]
) -> Iterator[Wait]:
    """Have a holder wait for each policy that it will hold, and that takes access away."""
    for policy in policies:
        for holder in holders:
            # A policy that waits for nothing changes before the holders that name it anyway.
            if policy.arn not in holder.held_after or (policy.index not in held_back and holder.will_name(policy)):
                continue
            if not holder.is_independent_of(policy) and policy.takes_away:
                yield Wait(policy.index, holder.index)


def _waits_on_unplanned(policies: Sequence[_PolicyEdit], runs: Sequence[Reconciler[Any]]) -> Iterator[Wait]:
    """Hold back a policy that grants access, if an entry that failed was perhaps to give it up or to limit it."""
    for index, run in enumerate(runs):
        if not run.error or not isinstance(run.resource, (ManagedPolicyResource, RoleResource, UserOrGroupResource)):
            continue
        for policy in policies:
            if policy.in_use and _may_hold(run, policy) and policy.grants:
                yield Wait(index, policy.index)


def _may_hold(run: Reconciler[Any], policy: _PolicyEdit) -> bool:
    """Tell whether the policy may apply to a principal that a failed entry was to change."""
    if run.state is None:
        return True
    if isinstance(run.resource, ManagedPolicyResource):
        return run.state.summary is not None
    holder = run.state.role if isinstance(run.resource, RoleResource) else run.state.held
    return policy.arn in _held_by(holder, lambda group: [policy.arn])


def _shares_of_unplanned_policies(runs: Sequence[Reconciler[Any]]) -> Iterator[Share]:
    for index, run in enumerate(runs):
        if run.error and isinstance(run.resource, ManagedPolicyResource) and (not run.state or run.state.summary):
            yield Share(index, None, partial(unknown_sides, run.resource.title))


def _find_circle(waits: Sequence[Wait]) -> set[int]:
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for earlier, later in waits:
        sorter.add(later, earlier)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return set()


def _refuse(runs: Sequence[Reconciler[Any]], circle: Collection[int]) -> None:
    """Refuse the task for these entries, each of which has to wait for another."""
    entries = [runs[index] for index in sorted(circle)]
    titles = " and ".join(run.resource.title for run in entries)

    def refuse(run: Reconciler[Any]) -> None:
        raise NoSafeOrderError(
            f"No safe order was found for the writes to {titles}. If one failed, a user could be left with more "
            "access than before or after. Split the task: first take away what is to go and add the new Denys, then "
            "grant what is new. A policy that this caller may not read is taken to deny anything. Nothing was changed."
        )

    entries[0].attempt(refuse)


def _plan_in_two_steps(run: Reconciler[Any]) -> None:
    if isinstance(run.resource, ManagedPolicyResource):
        run.revise(run.resource.in_two_steps())


def _policy_edits(runs: Sequence[Reconciler[Any]]) -> Iterator[_PolicyEdit]:
    for index, run in enumerate(runs):
        if isinstance(run.resource, ManagedPolicyResource) and run.plans:
            before, after = run.state, run.planned.plan.after
            if before.document and not same(before.document, after.document):
                yield _PolicyEdit(index, before, after)


def _holder_edits(runs: Sequence[Reconciler[Any]], policies_of_group: _PoliciesOfGroup) -> Iterator[_HolderEdit]:
    for index, run in enumerate(runs):
        if not (run.plans and run.planned.calls):
            continue
        before, after = run.state, run.planned.plan.after
        if isinstance(run.resource, RoleResource):
            sides, keeps_its_users = (before.role, after.role), _has_same_callers(before, after)
        elif isinstance(run.resource, UserOrGroupResource):
            sides = before.held, after.held
            keeps_its_users = bool(before.held and after.held and before.held.members == after.held.members)
        else:
            continue
        yield _HolderEdit(index, sides, before.lookups.documents, keeps_its_users, policies_of_group)


def _policies_of_groups(runs: Sequence[Reconciler[Any]], policies: Sequence[_PolicyEdit]) -> _PoliciesOfGroup:
    """A group that the task has not read may hold any policy that is in use."""
    in_use = [policy.arn for policy in policies if policy.in_use]
    known = {
        run.resource.address.name: [
            arn for side in (run.state.held, run.planned.plan.after.held) if side for arn in side.attached
        ]
        for run in runs
        if isinstance(run.resource, GroupResource) and run.plans
    }
    return lambda group: known.get(group.lower(), in_use)


def _has_same_callers(before: RoleState, after: RoleState) -> bool:
    old, new = before.role, after.role
    has_same_profiles = before.profiles == after.profiles
    return bool(old and new and has_same_profiles and old.profiles == new.profiles and same(old.trust, new.trust))


def _held_by(holder: Holder | None, policies_of_group: _PoliciesOfGroup) -> set[str]:
    """Return the ARNs of a holder's managed policies, its groups' included, and of its boundary."""
    if holder is None:
        return set()
    return {*holder.attached, holder.boundary, *(arn for group in holder.groups for arn in policies_of_group(group))}


def _grants_no_more(document: Document, limit: Document) -> bool:
    """Tell whether a holder gains nothing by `document` in place of `limit`, whatever its other policies allow."""

    return all(
        is_within(Policies.unnamed([document, *others]), Policies.unnamed([limit, *others]))
        for others in ([], [_EVERYTHING])
    )
