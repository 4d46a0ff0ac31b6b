"""The order in which the policies, the boundary and the groups of a role, a user or a group change.

Each write is one after which the holder keeps to `rule`. Where that leaves a choice, Denys are added first and removed
last, and additions precede removals, so that a failed run takes nothing away.

Where no write is safe, the part that takes away is split off:

- A restriction cuts an inline policy down to what its old and its new document agree on.
- A bridge is a temporary inline policy that holds the Denys of the managed policies being attached or detached.

Where IAM's quotas leave no room for either, the task is refused.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple

from ..._account.conventions import group_reference, is_aws_managed
from ..._engine.model.plan import Call, NoSafeOrderError
from ..._kinds.iam import GROUP
from ..._policy.language.canonical import equivalent
from ..._policy.language.document import Document
from ..._policy.language.statements import EMPTY_POLICY, has_deny, quota_size, statements
from ..._policy.model.change import Policies
from ..._values.errors import TaskError
from ..._values.text import join_first
from ..identity import calls
from ..identity.holder import BRIDGE, GROUP_QUOTA, INLINE_QUOTAS, H, Holder, in_groups, replacing, takes_tags, title_of
from .rule import Change, unread_policy

# The documents of managed policies by ARN, all statements of a group by its reference, and a bridge by its name.
# One that is missing, or None, was not read.
Documents = Mapping[str, "Document | None"]

_MOST_NAMED = 5


class HeldAs(enum.Enum):
    """The way in which a holder holds a policy."""

    MANAGED = enum.auto()
    INLINE = enum.auto()
    BOUNDARY = enum.auto()
    # A user holds all the policies of a group at once.
    GROUP = enum.auto()


class Denies(enum.IntEnum):
    """Whether a policy has Deny statements, as far as is known. The lowest is added first and removed last."""

    # It has Denys and no Allow.
    ONLY = enum.auto()
    # It has both.
    ALSO = enum.auto()
    # It was not read.
    MAYBE = enum.auto()
    # An unread AWS managed policy. Few of those have a Deny.
    SELDOM = enum.auto()
    NEVER = enum.auto()


@dataclass(frozen=True)
class PolicyEdit:
    """One write to a holder's policies. A side is None where there is no policy, and empty where it was not read."""

    slot: HeldAs
    # An inline policy's or a group's name, or a managed policy's ARN. For the boundary, the new ARN.
    name: str
    old: Document | None
    new: Document | None

    @property
    def is_removal(self) -> bool:
        """Whether the holder has no policy in this place afterwards."""
        return self.new is None

    @property
    def is_replacement(self) -> bool:
        """Whether one document takes the place of another."""
        return self.old is not None and self.new is not None

    def denies(self, document: Document | None) -> Denies:
        """Classify `document`, which is the old or the new side of this edit."""
        if document is None:
            return Denies.NEVER
        if not document:
            if is_aws_managed(self.name) and "Deny" not in self.name:
                return Denies.SELDOM
            return Denies.MAYBE
        if not has_deny(document):
            return Denies.NEVER
        allows = any(statement.get("Effect") == "Allow" for statement in statements(document))
        return Denies.ALSO if allows else Denies.ONLY

    def applied_to(self, holder: H) -> H:
        """Return the holder as it is after this edit."""
        if self.slot is HeldAs.BOUNDARY:
            return replacing(holder, boundary=self.name)
        if self.slot is HeldAs.MANAGED:
            return replacing(holder, attached=self._among(holder.attached))
        if self.slot is HeldAs.GROUP:
            return in_groups(holder, self._among(holder.groups))
        inline = {**(holder.inline or {}), self.name: self.new}
        return replacing(holder, inline={name: policy for name, policy in inline.items() if policy is not None})

    def call(self, holder: Holder) -> Call:
        """Return the call that makes this edit to `holder`."""
        if self.slot is HeldAs.BOUNDARY:
            return calls.set_boundary(self.applied_to(holder)) if self.name else calls.remove_boundary(holder)
        if self.slot is HeldAs.MANAGED:
            return calls.detach(holder, self.name) if self.new is None else calls.attach(holder, self.name)
        if self.slot is HeldAs.GROUP:
            return calls.set_membership(holder, self.name, is_member=not self.is_removal)
        return (
            calls.delete_inline(holder, self.name)
            if self.new is None
            else calls.put_inline(holder, self.name, self.new)
        )

    def undo_call(self, holder: Holder) -> Call:
        """Return the call that puts the old policy back."""
        return replace(self, new=self.old).call(holder)

    def _among(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Return the names with this edit's, or without it if it is a removal."""
        return tuple(sorted({*names} - {self.name} if self.is_removal else {*names, self.name}))


@dataclass(frozen=True)
class PolicyWrites(Generic[H]):
    """The calls that change a holder's policies and boundary, in order."""

    calls: tuple[Call, ...] = ()
    # The holder after each restriction, and after a bridge is put.
    interim: tuple[H, ...] = ()


def policy_edits(holder: Holder, wanted: Holder, documents: Documents) -> list[PolicyEdit]:
    """Return the edits that take the policies and the boundary from `holder` to `wanted`, in the preferred order."""

    def managed(arn: str) -> Document | None:
        return (documents.get(arn) or {}) if arn else None

    edits = [
        PolicyEdit(HeldAs.MANAGED, arn, None, managed(arn)) for arn in wanted.attached if arn not in holder.attached
    ]
    edits += [
        PolicyEdit(HeldAs.MANAGED, arn, managed(arn), None) for arn in holder.attached if arn not in wanted.attached
    ]
    for group in sorted({*holder.groups} ^ {*wanted.groups}):
        statements_of_group = managed(group_reference(group))
        old, new = (None, statements_of_group) if group in wanted.groups else (statements_of_group, None)
        edits.append(PolicyEdit(HeldAs.GROUP, group, old, new))
    old_inline, new_inline = holder.inline or {}, wanted.inline or {}
    for name in {**new_inline, **old_inline}:
        if name not in old_inline or name not in new_inline or not equivalent(old_inline[name], new_inline[name]):
            edits.append(PolicyEdit(HeldAs.INLINE, name, old_inline.get(name), new_inline.get(name)))
    if holder.boundary != wanted.boundary:
        edits.append(PolicyEdit(HeldAs.BOUNDARY, wanted.boundary, managed(holder.boundary), managed(wanted.boundary)))
    return sorted(edits, key=_preference)


class _Phase(enum.IntEnum):
    SET_BOUNDARY = enum.auto()
    ADD_OR_REPLACE = enum.auto()
    REMOVE = enum.auto()
    REMOVE_BOUNDARY = enum.auto()


class _Preference(NamedTuple):
    """The sort key of an edit. The lowest is tried first."""

    phase: _Phase
    deny_rank: int = 0
    is_inline: bool = False
    grows: bool = False


def _preference(edit: PolicyEdit) -> _Preference:
    if edit.slot is HeldAs.BOUNDARY:
        return _Preference(_Phase.SET_BOUNDARY if edit.name else _Phase.REMOVE_BOUNDARY)
    is_inline = edit.slot is HeldAs.INLINE
    if edit.new is None:
        return _Preference(_Phase.REMOVE, -edit.denies(edit.old), is_inline)
    # A policy that shrinks makes room for one that grows.
    grows = is_inline and quota_size(edit.new) > quota_size(edit.old or {})
    return _Preference(_Phase.ADD_OR_REPLACE, edit.denies(edit.new), is_inline, grows)


def swaps_boundary(holder: Holder, wanted: Holder) -> bool:
    """Tell whether one boundary replaces another."""
    return bool(holder.boundary and wanted.boundary and holder.boundary != wanted.boundary)


def order_may_matter(edits: list[PolicyEdit]) -> bool:
    """Tell whether the preferred order could be unsafe. It never is with one Deny added and one removed."""
    if len(edits) <= 1:
        return False
    if any(edit.slot is HeldAs.BOUNDARY and edit.is_replacement for edit in edits):
        return True
    policies = [edit for edit in edits if edit.slot is not HeldAs.BOUNDARY]
    adding_denies = [edit for edit in policies if edit.denies(edit.new) is not Denies.NEVER]
    removing_denies = [edit for edit in policies if edit.denies(edit.old) is not Denies.NEVER]
    if len(adding_denies) > 1 or len(removing_denies) > 1:
        return True
    # A policy that is edited in place loses its old statements and gets its new ones at once.
    return any(edit.is_replacement for edit in (*adding_denies, *removing_denies))


class PolicyOrder(Generic[H]):
    """Plans the writes from `holder` to `wanted`. `attachment_quota` is set where a removal must come first."""

    def __init__(self, holder: H, wanted: H, documents: Documents, attachment_quota: int | None = None) -> None:
        self._old, self._new = holder, wanted
        self._documents = documents
        self._attachment_quota = attachment_quota
        self.edits = policy_edits(holder, wanted, documents)

    @cached_property
    def change(self) -> Change:
        """All of the holder's policies, before and after."""
        return Change(self._policies(self._old), self._policies(self._new))

    def writes(self) -> PolicyWrites[H]:
        """Return the calls in a safe order. Where no edit is safe, try a restriction, and then a bridge."""
        self._require_inline_quota()
        holder, pending = self._old, list(self.edits)
        planned: list[Call] = []
        interim: list[H] = []
        bridge_removal: list[Call] = []
        while pending:
            edit = self._next_edit(holder, pending)
            if edit is None:
                restriction = self._next_restriction(holder, pending)
                if restriction:
                    restrict = calls.restrict_inline(holder, restriction.name, restriction.new or EMPTY_POLICY)
                    planned.append(replace(restrict, undo=(restriction.undo_call(holder),)))
                    holder = restriction.applied_to(holder)
                    interim.append(holder)
                    continue
                bridge = None if bridge_removal else self._bridge(holder, pending)
                if bridge:
                    bridge_creation, bridge_removal = calls.bridge(
                        holder, bridge.new or EMPTY_POLICY, BRIDGE in self._documents
                    )
                    planned += bridge_creation
                    mark = {BRIDGE: "true"} if takes_tags(holder) else {}
                    holder = replacing(bridge.applied_to(holder), tags={**holder.tags, **mark})
                    interim.append(holder)
                    continue
                raise self._no_safe_order(holder, pending)
            planned.append(self._call_for(edit, holder, pending))
            pending.remove(edit)
            holder = edit.applied_to(holder)
        return PolicyWrites((*planned, *bridge_removal), tuple(interim))

    def _no_safe_order(self, holder: H, pending: list[PolicyEdit]) -> NoSafeOrderError:
        """This is for when the solver could not decide, or IAM's quotas leave no room for a restriction or a bridge."""
        writes = join_first([edit.call(holder).reason for edit in pending], _MOST_NAMED)
        return NoSafeOrderError(
            f"No safe order was found for the writes to {title_of(self._old)} ({writes}). If one failed, the "
            f"{self._old.kind.name} could be left with more access than before or after. Split the task: first take "
            "away what is to go and add the new Denys, then grant what is new. Nothing was changed."
        )

    def _next_edit(self, holder: H, pending: list[PolicyEdit]) -> PolicyEdit | None:
        """Return the first edit that is safe now and within the quotas, if there is one.

        While a quota blocks an addition, the removals that do not free that quota are tried last.
        """
        full_slots = {edit.slot for edit in pending if not self._has_room_for(edit, holder)}

        def frees_no_room(edit: PolicyEdit) -> bool:
            return edit.is_removal and bool(full_slots) and edit.slot not in full_slots

        for edit in sorted(pending, key=frees_no_room):
            if not self._has_room_for(edit, holder):
                continue
            if len(pending) == 1 or self._is_safe(edit.applied_to(holder)):
                return edit
        return None

    def _call_for(self, edit: PolicyEdit, holder: H, pending: list[PolicyEdit]) -> Call:
        """Return the edit's call. A removal that precedes an addition is undone if that addition fails."""
        call = edit.call(holder)
        precedes_addition = any(not other.is_removal for other in pending)
        if edit.is_removal and edit.slot is not HeldAs.BOUNDARY and precedes_addition:
            return replace(call, undo=(edit.undo_call(holder),))
        return call

    def _next_restriction(self, holder: H, pending: list[PolicyEdit]) -> PolicyEdit | None:
        """Return a restriction, preferably one after which a pending edit is safe."""
        restrictions = list(self._restrictions(holder, pending))
        for restriction in restrictions:
            if self._next_edit(restriction.applied_to(holder), pending):
                return restriction
        return restrictions[0] if restrictions else None

    def _restrictions(self, holder: H, pending: list[PolicyEdit]) -> Iterator[PolicyEdit]:
        """Yield each edit that cuts an inline policy down to what its old and its new document agree on."""
        # Imported late, so that a converged run does not load the solver.
        from ..._policy.transition import common_part

        for edit in pending:
            if edit.slot is not HeldAs.INLINE or edit.old == {}:
                continue
            common = common_part(edit.old or {}, edit.new or {})
            # Without a statement, it helps only to empty a policy that is to stay.
            if not common["Statement"] and not edit.is_replacement:
                continue
            restriction = replace(edit, new=common if common["Statement"] else EMPTY_POLICY)
            is_new = not equivalent((holder.inline or {}).get(edit.name, {}), restriction.new)
            if is_new and self._is_within_quotas(restriction.applied_to(holder)):
                yield restriction

    def _bridge(self, holder: H, pending: list[PolicyEdit]) -> PolicyEdit | None:
        """Return an inline policy that holds the Denys of the managed policies while those are attached or detached."""
        # Imported late, so that a converged run does not load the solver.
        from ..._policy.transition import denials_of

        managed = [edit.old or edit.new or {} for edit in pending if edit.slot in (HeldAs.MANAGED, HeldAs.GROUP)]
        left_by_failed_run = self._documents.get(BRIDGE) or {}
        bridge = PolicyEdit(HeldAs.INLINE, BRIDGE, None, denials_of([*managed, left_by_failed_run]))
        return bridge if statements(bridge.new or {}) and self._is_within_quotas(bridge.applied_to(holder)) else None

    def _is_safe(self, holder: H) -> bool:
        """Tell whether an interim holder allows only requests that the old or the new holder allows."""
        known_denies = any(has_deny(side or {}) for edit in self.edits for side in (edit.old, edit.new))
        if not known_denies and not swaps_boundary(self._old, self._new):
            return True
        return self.change.may_pass(self._policies(holder))

    def _policies(self, holder: H) -> Policies:
        """Return what decides the holder's access. A policy that was not read may allow anything."""

        kept = {*_references(self._old)} & {*_references(self._new)}

        def managed(arn: str) -> Document:
            # The task may be editing one that stays attached, so its document is not relied on.
            if arn in kept:
                return unread_policy(arn)
            return self._documents.get(arn) or unread_policy(arn)

        documents = {arn: managed(arn) for arn in _references(holder)}
        for name, document in (holder.inline or {}).items():
            documents[name] = document or unread_policy(name)
        # A group's members have policies of their own.
        if self._old.inline is None or self._old.kind is GROUP:
            documents["other policies"] = unread_policy("")
        boundary = (self._documents.get(holder.boundary) or unread_policy(holder.boundary)) if holder.boundary else None
        return Policies.unnamed(documents.values(), boundary)

    def _has_room_for(self, edit: PolicyEdit, holder: H) -> bool:
        return edit.is_removal or self._is_within_quotas(edit.applied_to(holder))

    def _is_within_quotas(self, holder: H) -> bool:
        few_enough = self._attachment_quota is None or len(holder.attached) <= self._attachment_quota
        small_enough = _inline_size(holder) <= max(INLINE_QUOTAS[holder.kind.name], _inline_size(self._old))
        return few_enough and small_enough and len(holder.groups) <= GROUP_QUOTA

    def _require_inline_quota(self) -> None:
        puts = any(edit.slot is HeldAs.INLINE and edit.new is not None for edit in self.edits)
        quota = INLINE_QUOTAS[self._old.kind.name]
        if puts and (size := _inline_size(self._new)) > quota:
            raise TaskError(
                f"The inline policies of {title_of(self._old)} would total {size} characters, and IAM allows "
                f"{quota}. Move some into a managed policy."
            )


def _references(holder: Holder) -> list[str]:
    """Return the keys under which `Documents` has the holder's managed policies and groups."""
    return [*holder.attached, *map(group_reference, holder.groups)]


def _inline_size(holder: Holder) -> int:
    return sum(map(quota_size, (holder.inline or {}).values()))
