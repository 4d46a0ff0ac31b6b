"""A role or a user as a point on a path: what it may do, and what the policies of others can test of it."""

from __future__ import annotations

import time
from functools import cached_property, lru_cache

from ..._account.principal import Principal
from ..._kinds.iam import ROLE
from ..._policy.model.change import Policies
from ..._policy.model.clauses import PRINCIPAL, RESOURCE, Clause, Values, condition_clause
from ..._policy.model.names import TRUST, PolicyRef, Slot
from ..._policy.model.rules import Rule
from ..._policy.solver.permits import Facts, Permit, find_permit
from ..._policy.solver.queries import Permissions
from ..._values.arns import account_of, parse_arn
from ..._values.unknown import has_unknown
from ..callers import PRINCIPAL_ARN, tag_facts
from .rulebook import HeldRules, PolicyRules, Rulebook

_RESOURCE_TAG_KEYS = ("aws:resourcetag/", "iam:resourcetag/")
# Any caller may leave these out of a request.
OPTIONAL_KEYS = ("sts:externalid", "sts:sourceidentity", "sts:transitivetagkeys", "aws:requesttag/", "aws:tagkeys")
# A user's own access keys send neither.
_MFA_KEYS = ("aws:multifactorauthpresent", "aws:multifactorauthage")
# In seconds. No token lasts longer.
_OLDEST_TOKEN = 36 * 3600


def from_now_on() -> tuple[Clause, ...]:
    """Return the limits that keep a request out of the past, so that a grant which has expired opens nothing."""
    return _not_before(int(time.time()))


@lru_cache(maxsize=1)
def _not_before(moment: int) -> tuple[Clause, ...]:
    limits = (
        ("DateGreaterThanEquals", "aws:CurrentTime", moment),
        ("DateGreaterThanEquals", "aws:EpochTime", moment),
        ("DateGreaterThanEqualsIfExists", "aws:TokenIssueTime", moment - _OLDEST_TOKEN),
    )
    return tuple(condition_clause(operator, key, str(since), has_variables=False) for operator, key, since in limits)


def facts_of_target(principal: Principal, arn: str) -> Facts:
    """Return what is known of a request on this role, user or group."""
    values: dict[str, Values] = {
        RESOURCE: (arn,),
        "aws:resourceaccount": (parse_arn(arn).account,),
        "iam:permissionsboundary": (principal.boundary,) if principal.boundary else (),
    }
    known = {key: str(value) for key, value in principal.tags.items() if not has_unknown([key, value])}
    tags = {f"{start}{key}".lower(): (value,) for start in _RESOURCE_TAG_KEYS for key, value in known.items()}
    return Facts({**values, **tags}, complete=_RESOURCE_TAG_KEYS if len(known) == len(principal.tags) else ())


def without_resource_tags(facts: Facts) -> Facts:
    values = {key: values for key, values in facts.values.items() if not key.startswith(_RESOURCE_TAG_KEYS)}
    return facts._replace(values=values, complete=_RESOURCE_TAG_KEYS)


class Actor:
    """A principal with its policies. After `edits` by somebody on the path, they are more than it has in IAM."""

    def __init__(
        self,
        principal: Principal,
        arn: str,
        policies: Policies,
        rulebook: Rulebook,
        edits: frozenset[str],
        is_linked: bool,
    ) -> None:
        self.principal, self.arn, self.policies, self.edits = principal, arn, policies, edits
        self.rulebook = rulebook
        self.account, self.is_linked = account_of(arn), is_linked
        # As in the model, an address in the task's own account has no account.
        self.address = principal.address._replace(account=self.account) if is_linked else principal.address
        # The same in the account before a change and after it.
        self.key = self.address, edits
        # The ARN as the rules spell it.
        self.plain_arn = rulebook.stand_in(arn)
        self.resource = parse_arn(self.plain_arn).resource
        self._permissions: dict[str, Permissions] = {}

    @cached_property
    def rules(self) -> HeldRules:
        return self.rulebook.held_rules(self.policies)

    @cached_property
    def trust(self) -> PolicyRules:
        return self.rulebook.rules_of(self.policies.trust, TRUST) if self.policies.trust else PolicyRules(())

    @cached_property
    def step_actions(self) -> frozenset[str]:
        return self.rules.step_actions()

    @cached_property
    def is_administrator(self) -> bool:
        """Whether it has all of IAM on every resource, and so can come to do anything."""
        return self.rulebook.is_administrator(self.rules)

    @cached_property
    def administrator_policy(self) -> PolicyRef | None:
        """The policy that makes it an administrator, or None if it is none."""
        if not self.is_administrator:
            return None
        labelled = zip(self.policies.documents, self.rules.policies, strict=True)
        alone = (ref for ref, policy in labelled if self.rulebook.is_administrator(HeldRules((policy,))))
        return next(alone, PolicyRef(Slot.OTHER, "several policies together"))

    @cached_property
    def as_target(self) -> Facts:
        return facts_of_target(self.principal, self.plain_arn)

    @cached_property
    def as_caller(self) -> Facts:
        """What is known of its requests. Their network and their session are not."""
        principal, arn = self.principal, parse_arn(self.plain_arn)
        is_role = principal.kind is ROLE
        name = arn.resource.rpartition("/")[2]
        session = f"arn:{arn.partition}:sts::{arn.account}:assumed-role/{name}/session"
        values: dict[str, Values] = {
            PRINCIPAL: (session if is_role else self.plain_arn,),
            PRINCIPAL_ARN: (self.plain_arn,),
            "aws:principalaccount": (arn.account,),
            "kms:calleraccount": (arn.account,),
            "aws:principaltype": ("AssumedRole" if is_role else "User",),
            "aws:username": () if is_role else (name,),
            "aws:principalisawsservice": ("false",),
            # Only a service's requests have these.
            **dict.fromkeys(("aws:sourcearn", "aws:sourceaccount", "aws:principalservicename"), ()),
        }
        limits = from_now_on()
        if principal.unique_id and not has_unknown(principal.unique_id):
            # A role's caller chooses the name of its session.
            user_id = f"{principal.unique_id}:*" if is_role else principal.unique_id
            limits += (condition_clause("StringLike", "aws:userid", user_id, has_variables=False),)
        facts = Facts(values, limits=limits, optional=OPTIONAL_KEYS if is_role else (*OPTIONAL_KEYS, *_MFA_KEYS))
        return facts.merged(tag_facts(principal))

    def permissions(self, action: str) -> Permissions:
        """Return its rules that include the action."""
        if action not in self._permissions:
            self._permissions[action] = self.rules.permissions(action)
        return self._permissions[action]

    def permit(self, action: str, request: Facts) -> Permit | None:
        """Return why its own policies allow the action, or None if they do not."""
        own = self.permissions(action)
        if not own.allows:
            return None
        self.rulebook.spend()
        return find_permit([[own.allows, *boundary_group(own)]], own.denies, self.as_caller.merged(request))


def boundary_group(permissions: Permissions) -> list[tuple[Rule, ...]]:
    """Return the boundary's Allows as a group of which a request must match one, or no group without a boundary."""
    return [] if permissions.boundary is None else [permissions.boundary]
