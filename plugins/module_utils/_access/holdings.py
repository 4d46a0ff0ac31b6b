"""Gathering all the policies that apply to a principal, each under the name by which a verdict knows it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Optional

from .._account.principal import Principal
from .._account.roles.read import is_trust_of_nobody
from .._kinds.iam import POLICY
from .._policy.language.document import Document
from .._policy.model.change import Origin, Policies
from .._policy.model.names import BOUNDARY, PolicyRef, Slot
from .._values.arns import last_segment
from .entries import ManagedPolicy

# Gives a managed policy by its ARN, or None if it does not exist or cannot be read.
PolicyLookup = Callable[[str], Optional[ManagedPolicy]]  # noqa: UP045


class Holding(NamedTuple):
    """One policy of a principal."""

    ref: PolicyRef
    # The principal itself, or one of its groups.
    holder: Principal
    # Empty for an inline policy.
    arn: str = ""


def holdings(principal: Principal, groups: Iterable[Principal]) -> Iterator[Holding]:
    """Yield the inline and managed policies of a principal and of its groups."""
    for holder in (principal, *groups):
        group = "" if holder is principal else holder.name
        yield from (Holding(PolicyRef(Slot.INLINE, name, group), holder) for name in holder.inline)
        yield from (Holding(ref, holder, arn) for ref, arn in managed_refs(holder.attached, group).items())


def managed_refs(arns: Sequence[str], group: str = "") -> dict[PolicyRef, str]:
    """Return the ARNs of managed policies by their names. Two with the same name go by their ARNs."""
    names = [last_segment(arn) for arn in arns]
    pairs = zip(names, arns, strict=True)
    return {PolicyRef(Slot.MANAGED, name if names.count(name) == 1 else arn, group): arn for name, arn in pairs}


def read_managed(arns: Mapping[PolicyRef, str], lookup: PolicyLookup) -> Policies:
    """Return these managed policies, with a reason for each that cannot be read."""
    found = {ref: lookup(arn) for ref, arn in arns.items()}
    missing = (last_segment(arns[ref]) for ref, policy in found.items() if policy is None)
    return Policies(
        {ref: policy.document for ref, policy in found.items() if policy},
        unread=(
            *(f"policy {name} does not exist yet, or this caller may not read it" for name in missing),
            *(reason for policy in found.values() if policy for reason in policy.unread),
        ),
        origins={ref: Origin(POLICY.name, arns[ref], bool(one and one.is_live)) for ref, one in found.items()},
    )


def gather_policies(principal: Principal, groups: Sequence[Principal], lookup: PolicyLookup) -> Policies:
    """Return a principal's policies, with a reason for each that cannot be read. `groups` are its own."""
    held = list(holdings(principal, groups))
    arns = {one.ref: one.arn for one in held if one.arn}
    managed = read_managed({**arns, BOUNDARY: principal.boundary} if principal.boundary else arns, lookup)
    documents: dict[PolicyRef, Document] = {}
    for ref, holder, arn in held:
        if not arn or ref in managed.documents:
            documents[ref] = managed.documents[ref] if arn else holder.inline[ref.name]
    return Policies(
        documents,
        managed.documents.get(BOUNDARY),
        unread=(*(reason for holder in (principal, *groups) for reason in holder.unread), *managed.unread),
        trust=None if is_trust_of_nobody(principal.trust or {}) else principal.trust,
        origins=managed.origins,
        principal=Origin(principal.kind.name, principal.name, principal.is_live),
    )
