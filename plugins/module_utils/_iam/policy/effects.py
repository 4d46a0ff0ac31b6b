"""What a task leaves of a managed policy, for later tasks and for the verdict on access."""

from __future__ import annotations

from collections.abc import Iterator

from ..._access.entries import ManagedPolicy
from ..._account.policies.current import policy_state
from ..._account.policies.model import Policy, next_version_id
from ..._account.relations import ITS_POLICIES, holding
from ..._engine.model.effect import Effect, Found
from ..._kinds.iam import POLICY, PRINCIPAL_KINDS
from ..._values.arns import account_of, last_segment
from ..._values.unknown import UNKNOWN


def policy_effects(before: Policy, after: Policy) -> Iterator[Effect]:
    """Yield the effects on the policy, and on the principals from which deleting it detaches it."""
    account = account_of(after.arn)
    address = POLICY.address(last_segment(after.arn), account)
    found = Found(ManagedPolicy(before.arn, before.document) if before.document else None)
    yield Effect(POLICY, address, policy_state(_with_version_numbers(after, before)), found=found)
    if after.summary is not None:
        return
    for entity, names in (before.attachments or {}).items():
        kind = PRINCIPAL_KINDS[entity.lower()]
        yield Effect(POLICY, address, links={holding(kind): dict.fromkeys(names)})
        for name in names:
            yield Effect(kind, kind.address(name, account), links={ITS_POLICIES: {before.arn: None}})


def _with_version_numbers(policy: Policy, before: Policy) -> Policy:
    """Give a version that is yet to be made the next number, so that a later plan can tell it from the others.

    IAM gives no number twice. If the newest version was once deleted, the number is too low, and an approved plan
    that names it is refused.
    """
    if policy.summary is None or before.summary is None:
        return policy
    others = policy.other_versions or {}
    default = policy.summary["DefaultVersionId"]
    if UNKNOWN not in (default, *others):
        return policy
    known = {default, *others, before.summary["DefaultVersionId"], *(before.other_versions or ())} - {UNKNOWN}
    next_id = next_version_id(known)
    return policy._replace(
        summary=policy.summary | {"DefaultVersionId": next_id if default == UNKNOWN else default},
        other_versions={next_id if version == UNKNOWN else version: document for version, document in others.items()},
    )
