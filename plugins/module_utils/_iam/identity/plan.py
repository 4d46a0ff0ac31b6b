"""The planner for what roles, users and groups have in common: policies, a boundary and tags."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple

from ..._account.conventions import group_in, is_aws_managed
from ..._account.roles.read import NOTHING
from ..._engine.model.kinds import Address
from ..._engine.model.plan import Blocker, Call
from ..._kinds.iam import POLICY
from ..._values.arns import last_segment
from ..order.policies import Documents, PolicyOrder, PolicyWrites
from . import calls
from .calls import retag
from .holder import BRIDGE, H, Holder, entity_of, in_groups, is_marked_with_bridge, replacing, without_inline_documents
from .rules import UNKNOWN_NAME_PATIENCE
from .spec import HolderSpec


class Lookups(NamedTuple):
    """What was read beside a holder, to plan the writes to its policies."""

    # The task's managed policies and boundary as ARNs, and the references that IAM does not know.
    policy_arns: tuple[str, ...] = ()
    boundary_arn: str | None = None
    unknown_policies: tuple[str, ...] = ()
    # Set only where that quota forces a removal before an addition.
    attachment_quota: int | None = None
    # What is added or removed, where the order of the writes depends on it.
    documents: Documents = NOTHING
    # Set where all those policies have been read, and none has a Deny.
    any_order_is_safe: bool = False


@dataclass(frozen=True)
class HolderWrites(Generic[H]):
    """The calls that change a holder's policies and tags."""

    # Credentials that are held to a boundary can write nothing else until the holder has it.
    first: Sequence[Call]
    rest: Sequence[Call]
    order: PolicyOrder[H]
    # The holder after each precaution.
    interim: Sequence[H]


def with_wanted_policies(holder: H, lookups: Lookups, spec: HolderSpec) -> H:
    """Return the holder with the policies, the boundary and the tags that the task leaves it with."""
    wanted = _with_task_applied(_without_bridge(holder), lookups, spec)
    if not _keeps_bridge(holder, spec):
        return wanted
    bridge = {name: policy for name, policy in (holder.inline or {}).items() if name == BRIDGE}
    mark = {key: value for key, value in holder.tags.items() if key == BRIDGE}
    wanted = replacing(wanted, tags={**wanted.tags, **mark})
    return wanted if wanted.inline is None else replacing(wanted, inline={**wanted.inline, **bridge})


def stripped(holder: H) -> H:
    """Return the holder as it is just before it is deleted."""
    return in_groups(replacing(holder, attached=(), inline={}), ())


def plan_policies_and_tags(holder: H, wanted: H, lookups: Lookups, spec: HolderSpec) -> HolderWrites[H]:
    """Return the calls that give an existing holder the wanted policies and tags, in a safe order."""
    start = _without_bridge(holder)
    order = PolicyOrder(start, _without_bridge(wanted), lookups.documents, lookups.attachment_quota)
    policies = order.writes()
    if not _keeps_bridge(holder, spec):
        policies = _with_bridge_removed(holder, policies)
    tag, untag = retag(entity_of(holder), partial(calls.on_holder, holder), start.tags, spec.tags)
    first = 1 if wanted.boundary and not holder.boundary else 0
    return HolderWrites(policies.calls[:first], [*tag, *policies.calls[first:], *untag], order, policies.interim)


def plan_stripping(holder: H, lookups: Lookups) -> PolicyWrites[H]:
    """Return the calls that take all policies and groups from a holder, in a safe order."""
    start = _without_bridge(holder)
    if lookups.any_order_is_safe:
        # The order is then the same whether or not the inline documents were read.
        start = without_inline_documents(start)
    return _with_bridge_removed(holder, PolicyOrder(start, stripped(holder), lookups.documents).writes())


def unknown_policy_blocker(lookups: Lookups, spec: HolderSpec) -> Blocker | None:
    missing = " or ".join(lookups.unknown_policies)
    if not missing:
        return None
    message = (
        f"IAM has no managed policy {missing}, so {spec.title} was left alone. "
        "Check the spelling; a policy that was created moments ago is best given by its ARN."
    )
    return Blocker(message, UNKNOWN_NAME_PATIENCE, missing)


def policy_warnings(holder: Holder | None, lookups: Lookups, spec: HolderSpec) -> Iterator[str]:
    """Warn of the policies whose Denys the order ignores, and of a bridge that stays."""
    unread = [key for key, document in lookups.documents.items() if not document]
    if unread:
        names = ", ".join(f"group {group_in(key)}" if group_in(key) else last_segment(key) for key in unread)
        groups = ", and the reads of those groups" if any(map(group_in, unread)) else ""
        yield (
            f"Could not read {names}, so a Deny there may come too late or go too early among the writes to "
            f"{spec.title}. Allow iam:GetPolicy and iam:GetPolicyVersion{groups}."
        )
    if holder and _keeps_bridge(holder, spec):
        yield (
            f"{entity_of(holder)} {holder.name} has the inline policy {BRIDGE} from a run that failed. "
            "It goes with the next task that gives managed_policies."
        )


def used_policies(holder: Holder | None) -> list[Address]:
    """Return the customer managed policies that a holder refers to."""
    arns = (*holder.attached, holder.boundary) if holder else ()
    return [POLICY.address(last_segment(arn)) for arn in arns if arn and not is_aws_managed(arn)]


def _keeps_bridge(holder: Holder, spec: HolderSpec) -> bool:
    """Tell whether the holder has a bridge that this task leaves in place.

    A bridge that a failed run has left stays until a task says which managed policies the holder is to have.
    """
    return is_marked_with_bridge(holder) and spec.present and spec.managed_policies is None


def _with_task_applied(holder: H, lookups: Lookups, spec: HolderSpec) -> H:
    keep_attached = spec.managed_policies is None or not spec.purge_policies
    holder = replacing(
        holder,
        boundary=holder.boundary if lookups.boundary_arn is None else lookups.boundary_arn,
        tags=spec.tags.applied_to(holder.tags),
        attached=tuple(sorted({*lookups.policy_arns, *(holder.attached if keep_attached else ())})),
    )
    if spec.inline_policies is None:
        return holder
    # IAM may ignore the case of an inline policy's name. Deleting the old spelling would then delete the new.
    spelling = {name.lower(): name for name in holder.inline or ()}
    listed = {spelling.get(name.lower(), name): policy for name, policy in spec.inline_policies.items()}
    kept = {} if spec.purge_inline_policies else holder.inline
    inline = {**(kept or {}), **listed}
    return replacing(holder, inline={name: policy for name, policy in inline.items() if policy is not None})


def _without_bridge(holder: H) -> H:
    holder = replacing(holder, tags={key: value for key, value in holder.tags.items() if key != BRIDGE})
    if holder.inline is None:
        return holder
    return replacing(holder, inline={name: one for name, one in holder.inline.items() if name != BRIDGE})


def _with_bridge_removed(holder: H, writes: PolicyWrites[H]) -> PolicyWrites[H]:
    """Append the removal of a bridge that a failed run has left, unless the writes remove it already."""
    if BRIDGE not in holder.tags and BRIDGE not in (holder.inline or ()):
        return writes
    removal = [call for call in calls.remove_bridge(holder) if call not in writes.calls]
    return replace(writes, calls=(*writes.calls, *removal))
