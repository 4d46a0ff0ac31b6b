"""When a role's trust policy changes, among the writes to its other policies."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..._account.roles.read import TRUST_NOBODY, Role
from ..._engine.model.kinds import Address
from ..._engine.model.plan import Call
from ..._policy.language.canonical import equivalent
from ..._policy.language.document import Document
from ..._policy.language.statements import deleted_principal_ids, quota_size, statements
from ..._policy.model.change import Policies
from ..role import calls
from .policies import PolicyOrder
from .rule import Change

_DEFAULT_TRUST_QUOTA = 2048


class TrustWrites(NamedTuple):
    """The calls that change the trust policy, by their place among the role's other writes."""

    before_policies: tuple[Call, ...] = ()
    after_policies: tuple[Call, ...] = ()
    # After the role has joined its instance profiles too.
    last: tuple[Call, ...] = ()
    interim_roles: tuple[Role, ...] = ()


def plan_trust(
    role: Role, wanted: Role, policies: PolicyOrder[Role], trusted_roles: tuple[Address, ...]
) -> TrustWrites:
    """Place the change of trust among the policy writes: a narrower trust first, and a wider one last.

    `trusted_roles` are the roles in the new trust policy that the task may have to create first.
    """
    if equivalent(role.trust, wanted.trust):
        return TrustWrites()
    set_trust = (replace(calls.set_trust(wanted), needs=trusted_roles),)
    if not policies.edits:
        return TrustWrites(before_policies=set_trust)

    trust = Change(Policies.unnamed([role.trust]), Policies.unnamed([wanted.trust]))
    if not trust.grants:
        return TrustWrites(before_policies=set_trust)
    if not trust.takes_away:
        return TrustWrites(last=set_trust)
    # The new trust drops some callers and adds others. A run that resumes after a failure may need the interim
    # trust even where this plan does not, so the plan lists it.
    interim = role._replace(trust=_common_trust(role.trust, wanted.trust))
    if not policies.change.must_wait_for(trust):
        return TrustWrites(after_policies=set_trust, interim_roles=(interim,))
    if not trust.must_wait_for(policies.change):
        return TrustWrites(before_policies=set_trust)
    restrict = replace(calls.restrict_trust(interim), needs=trusted_roles)
    return TrustWrites(before_policies=(restrict,), last=set_trust, interim_roles=(interim,))


def _common_trust(old: Document, new: Document) -> Document:
    """Return a trust policy for the callers that stay, or for nobody where IAM would not take that one."""
    # Imported late, so that a converged run does not load the solver.
    from ..._policy.transition import common_part

    common = common_part(old, new)
    allows = any(statement["Effect"] == "Allow" for statement in statements(common))
    within_quota = quota_size(common) <= max(_DEFAULT_TRUST_QUOTA, quota_size(old), quota_size(new))
    if allows and within_quota and not deleted_principal_ids(common):
        return common
    return TRUST_NOBODY
