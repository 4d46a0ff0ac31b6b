"""The whole account at one time, as a value. Paths need this, since any principal may lead to any other."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from .._aws.connection import Identity
from .._engine.journal.entries import Expectation
from .._engine.model.effect import Effect, sum_of
from .._engine.model.kinds import Address
from .._policy.language.document import Document
from .._policy.model.change import Origin, Policies
from .._values.arns import last_segment
from .conventions import is_aws_managed
from .holdings import Holding, gather_policies, holdings
from .kinds import GROUP, POLICY, PRINCIPAL_KINDS, ROLE, USER
from .listing import Listing, default_document
from .policies.current import document_in, sets_document
from .principal import Principal, after_effects
from .roles.read import whole_role_from
from .users.read import user_or_group_from

# In the text of a document, as in a condition on iam:PolicyARN.
_AWS_POLICY = re.compile(r"'(arn:[\w-]+:iam::aws:policy/[\w+=,.@/-]+)'")


class ManagedPolicy(NamedTuple):
    arn: str
    document: Document
    # Whether it is as IAM holds it now, and not as some task would leave it.
    is_live: bool = True


def policy_key(arn: str) -> str:
    """Return what a managed policy is filed under. Effects know the account's own only by name."""
    return arn if is_aws_managed(arn) else last_segment(arn).lower()


@dataclass(frozen=True)
class WholeAccount:
    """All roles, users and groups, and the managed policies by `policy_key`. It makes no call."""

    caller: Identity
    principals: Mapping[Address, Principal]
    policies: Mapping[str, ManagedPolicy]

    @classmethod
    def listed(cls, caller: Identity, listing: Listing) -> WholeAccount:
        principals = [Principal.of_role(whole_role_from(detail), is_live=True) for detail in listing.roles.values()]
        for kind in (USER, GROUP):
            details = listing.of_kind(kind).values()
            principals += [user_or_group_from(kind, detail).as_principal(is_live=True) for detail in details]
        policies = (
            ManagedPolicy(detail["Arn"], default_document(detail))
            for detail in (*listing.of_kind(POLICY).values(), *listing.aws_policies)
        )
        return cls(caller, {one.address: one for one in principals}, {}).with_policies(policies)

    def after(self, effects: Iterable[Effect | Expectation]) -> WholeAccount:
        """Return the account as these effects, oldest first, leave it."""
        principals, policies = dict(self.principals), dict(self.policies)
        for effect in effects:
            kind, name, *_place = effect.address
            address, expected = Address(kind, name), sum_of([effect])
            if kind in PRINCIPAL_KINDS:
                if principal := after_effects(address, name, expected, partial(principals.get, address)):
                    principals[address] = principal
                else:
                    principals.pop(address, None)
            elif kind == POLICY.name and sets_document(expected):
                earlier = policies.pop(name, None)
                arn = expected.state["arn"] if expected.state else earlier and earlier.arn
                if arn and (document := document_in(expected)):
                    policies[name] = ManagedPolicy(arn, document, is_live=False)
        return replace(self, principals=principals, policies=policies)

    def with_policies(self, policies: Iterable[ManagedPolicy]) -> WholeAccount:
        return replace(self, policies={**self.policies, **{policy_key(one.arn): one for one in policies}})

    def missing_aws_policies(self) -> list[str]:
        """Return the ARNs of AWS's policies whose documents are not here, but that somebody holds or may attach."""
        principals = self.principals.values()
        held = {arn for principal in principals for arn in (*principal.attached, principal.boundary)}
        inline = (document for principal in principals for document in principal.inline.values())
        own = (policy.document for policy in self.policies.values() if not is_aws_managed(policy.arn))
        named = {arn for document in (*inline, *own) for arn in _AWS_POLICY.findall(str(document))}
        return sorted(arn for arn in held | named if is_aws_managed(arn) and arn not in self.policies)

    def callers(self) -> Iterator[Principal]:
        """Yield the roles and users, in the order of their names."""
        for address in sorted(self.principals):
            if address.kind in (ROLE.name, USER.name):
                yield self.principals[address]

    def groups_of(self, principal: Principal) -> list[Principal]:
        """Return those of a user's groups that exist."""
        return [group for group in self._groups_by_name(principal).values() if group]

    def holdings_of(self, principal: Principal) -> list[Holding]:
        return list(holdings(principal, self.groups_of(principal)))

    def policies_of(self, principal: Principal | None) -> Policies:
        """Return all the policies that apply to a principal, with a reason for each that is missing."""
        if principal is None:
            return Policies({})
        return gather_policies(principal, self._groups_by_name(principal), self._document_and_origin)

    def policy_names(self, principal: Principal) -> list[str]:
        """Say what a principal holds, by the names of its policies and of its boundary."""
        names = [holding.label.removeprefix("managed policy ") for holding in self.holdings_of(principal)]
        return [*names, f"boundary {last_segment(principal.boundary)}"] if principal.boundary else names

    def arn_of(self, principal: Principal) -> str:
        return self.caller.iam_arn(f"{principal.kind.name}{principal.path}{principal.name}")

    def _groups_by_name(self, principal: Principal) -> dict[str, Principal | None]:
        return {name: self.principals.get(GROUP.address(name)) for name in principal.groups}

    def _document_and_origin(self, arn: str) -> tuple[Document | None, Origin]:
        policy = self.policies.get(policy_key(arn))
        if policy is None:
            return None, Origin(POLICY.name, arn, is_live=False)
        return policy.document, Origin(POLICY.name, arn, policy.is_live)
