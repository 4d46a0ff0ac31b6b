"""The holders and policies that one task lists, and what they mean for each other. Nothing here reads AWS."""

from __future__ import annotations

import functools
import graphlib
from collections.abc import Iterable, Sequence

from .._account.conventions import is_aws_managed
from .._engine.model.kinds import Address, ResourceKind
from .._kinds.iam import GROUP, ROLE, USER
from .._policy.language.statements import trusted_roles
from .._values.arns import last_segment
from .identity.spec import HolderSpec
from .policy.spec import PolicySpec
from .role.spec import RoleSpec
from .users.spec import UserOrGroupSpec


class DesiredIam:
    """The specs of a task's holders and policies, each by lower-case name."""

    def __init__(self, holders: Sequence[HolderSpec] = (), policies: Iterable[PolicySpec] = ()) -> None:
        self.holders = {spec.kind.address(spec.name): spec for spec in holders}
        self.roles = {spec.name.lower(): spec for spec in holders if isinstance(spec, RoleSpec)}
        others = [spec for spec in holders if isinstance(spec, UserOrGroupSpec)]
        self.users, self.groups = (
            {one.name.lower(): one for one in others if one.kind is kind} for kind in (USER, GROUP)
        )
        self.policies = {spec.name.lower(): spec for spec in policies}
        self.circle_breakers = functools.cache(self._circle_breakers)

    def own_policy(self, reference: str) -> PolicySpec | None:
        """Return the task's entry for the policy with this name or ARN, if it has one."""
        if is_aws_managed(reference):
            return None
        return self.policies.get(last_segment(reference).lower())

    def is_to_exist(self, kind: ResourceKind, name: str) -> bool:
        """Tell whether the task lists this role, user or group as present."""
        spec = self.holders.get(kind.address(name))
        return spec is not None and spec.present

    def makes(self, principal_arn: str) -> bool:
        """Tell the same of the role or the user with this ARN."""
        return self.is_to_exist(USER if ":user/" in principal_arn else ROLE, last_segment(principal_arn))

    def members_of(self, group: str, current: Iterable[str]) -> tuple[str, ...]:
        """Name those of the task's users who are to be in a group, whose members are now `current`."""
        spelling = {name.lower(): name for name in current}

        def is_to_be_member(key: str, user: UserOrGroupSpec) -> bool:
            return group.lower() in map(str.lower, user.wanted_partners([group] if key in spelling else []))

        return tuple(spelling.get(key, user.name) for key, user in self.users.items() if is_to_be_member(key, user))

    def trusted_by(self, spec: RoleSpec) -> list[tuple[str, str]]:
        """Return account and name of each role that `spec` trusts, and whose name is among the task's present roles."""
        trusted = sorted(trusted_roles(spec.trust or {}))
        return [(account, name) for account, name in trusted if name in self.roles and self.roles[name].present]

    def gives_up_policy(self, holder: Address, arn: str, as_boundary: bool) -> bool:
        """Tell whether the task's entry for a holder takes this policy from it."""
        spec = self.holders.get(holder)
        if spec is None:
            return False
        if not spec.present:
            return True
        if as_boundary and spec.boundary is not None:
            kept = [spec.boundary]
        elif not as_boundary and spec.managed_policies is not None and spec.purge_policies:
            kept = list(spec.managed_policies)
        else:
            return False
        return {arn.lower(), last_segment(arn).lower()}.isdisjoint(reference.lower() for reference in kept)

    def gives_up_profile(self, role: str, profile: str) -> bool:
        """Tell whether the task's entry for `role` takes it out of this instance profile, and leaves the profile."""
        spec = self.roles.get(role.lower())
        # A present role keeps the profiles that its entry names, and an absent one deletes them.
        if spec is None or profile.lower() in map(str.lower, spec.profiles):
            return False
        if not spec.present:
            return True
        # The profile with the role's own name is never purged.
        return spec.purge_profiles and profile.lower() != role.lower()

    def _circle_breakers(self, own_account: str) -> set[str]:
        trusts = {
            name: [other for account, other in self.trusted_by(spec) if account == own_account]
            for name, spec in self.roles.items()
        }
        return circle_breakers(trusts)


def circle_breakers(trusts: dict[str, list[str]]) -> set[str]:
    """Name one role of each circle of trust. It has to be created before the roles that it trusts."""
    breakers = {name for name, trusted in trusts.items() if name in trusted}
    while True:
        remaining = {name: trusted for name, trusted in trusts.items() if trusted and name not in breakers}
        try:
            graphlib.TopologicalSorter(remaining).prepare()
        except graphlib.CycleError as error:
            _message, cycle = error.args
            breakers.add(min(cycle))
        else:
            return breakers
