"""The relations between IAM's kinds of resources, as effects and the journal name them."""

from __future__ import annotations

import functools

from .._engine.model.kinds import Address, ResourceKind
from .._kinds.iam import GROUP, OIDC_PROVIDER, POLICY, ROLE
from .._values.arns import last_segment
from .conventions import ANYONE, group_in, is_aws_managed, issuer_of

# A principal has managed policies, by ARN, and inline ones.
ITS_POLICIES = "policies"
ITS_INLINE_POLICIES = "inline policies"
# A role has instance profiles and tags, and a user has groups and tags.
ITS_PROFILES = "instance profiles"
ITS_TAGS = "tags"
ITS_GROUPS = "groups"
# The reasons why a principal's policies may be other than a stack's template shows.
ITS_UNREAD = "unread"


def holding(kind: ResourceKind, as_boundary: bool = False) -> str:
    """Name the relation from a policy, a provider, a group or an instance profile to its principals of one kind."""
    return f"bounded {kind.name}s" if as_boundary else f"{kind.name}s"


ITS_ROLES = holding(ROLE)


@functools.lru_cache(maxsize=4096)
def address_of(reference: str) -> Address:
    """Return the address of the managed policy, the OIDC provider or the group to which a principal refers."""
    if group := group_in(reference):
        return GROUP.address(group)
    if reference == ANYONE or issuer_of(reference):
        return OIDC_PROVIDER.address(issuer_of(reference) or ANYONE)
    # The account's own can have the same name as one of AWS's.
    return Address(POLICY.name, reference) if is_aws_managed(reference) else POLICY.address(last_segment(reference))
