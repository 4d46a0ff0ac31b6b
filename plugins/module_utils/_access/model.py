"""The model of access: all that decides who can do what in one account, at one time.

A model never changes. `after` gives the one that some effects make of it, and access is always a question to two of
them. An entry is worked out when it is first asked for, so a question reads only as much of AWS as it needs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

from .._account.conventions import SERVICE_LINKED_PATH, is_aws_managed
from .._account.principal import Principal
from .._account.relations import address_of, holding
from .._account.roles.read import Profile
from .._aws.connection import Identity
from .._engine.journal.lines import JournalEffect
from .._engine.model.effect import AnyEffect, NetEffect, sum_of
from .._engine.model.kinds import Address
from .._kinds.iam import GROUP, INSTANCE_PROFILE, POLICY, PRINCIPAL_KINDS, ROLE
from .._policy.model.change import NO_POLICIES, Policies
from .._values.arns import last_segment
from .._values.unknown import has_unknown
from .entries import Entry, ManagedPolicy, Workload, after_effect, replaces_entry
from .holdings import Holding, gather_policies, holdings

# The kinds of which the model can tell all entries.
_LISTED_KINDS = (*PRINCIPAL_KINDS, POLICY.name)


class UnreadableError(Exception):
    """The caller may not read a part of the account."""


class Layer(Protocol):
    """Effects by the resource that they are on, as `Effects` has them."""

    def on(self, address: Address) -> Sequence[AnyEffect]: ...

    def names(self, kind: str) -> Iterable[str]: ...


class Model(ABC):
    """Its addresses have no account. Its methods raise UnreadableError where the caller may not read an entry."""

    def __init__(self, caller: Identity, region: str) -> None:
        self.caller, self.region = caller, region
        self._entries: dict[Address, Any] = {}

    @abstractmethod
    def work_out(self, address: Address, name: str) -> Entry | None:
        """Return one entry, or None if there is none. `name` is its name, or a policy's ARN, as AWS spells it."""

    @abstractmethod
    def candidates(self, reference: str) -> Mapping[Address, str]:
        """Name all principals that may refer to a policy, a provider or a group. Their entries tell which ones do."""

    @abstractmethod
    def list_entries(self) -> Mapping[Address, Entry]:
        """Return all roles, users, groups and customer managed policies."""

    @abstractmethod
    def prefetch(self, names: Mapping[Address, str]) -> None:
        """Read these entries together, or in bulk, if that is quicker."""

    @abstractmethod
    def note_spared(self, address: Address, name: str) -> None:
        """Note that only a prediction has spared the read of an entry, which a real run has to make."""

    def after(self, effects: Layer, memo: dict[object, Any] | None = None) -> Model:
        """Return the model as these effects leave it. Models that share a `memo` share their equal entries."""
        return _After(self, effects, {} if memo is None else memo)

    def entry(self, address: Address, name: str = "") -> Any:
        if address not in self._entries:
            self._entries[address] = self.work_out(address, name or address.name)
        return self._entries[address]

    def principal(self, address: Address, name: str = "") -> Principal | None:
        principal: Principal | None = self.entry(address, name)
        return principal

    def policy(self, arn: str) -> ManagedPolicy | None:
        """Return a managed policy, or None if it does not exist or this caller may not read it."""
        try:
            policy: ManagedPolicy | None = self.entry(address_of(arn), arn)
        except UnreadableError:
            return None
        return policy

    def role_of(self, workload: Workload | None) -> Principal | None:
        """Return the role that something runs as, if any. One that is missing counts as unreadable."""
        name = workload and workload.role
        if workload and workload.profile:
            profile: Profile | None = self.entry(INSTANCE_PROFILE.address(workload.profile), workload.profile)
            if profile is None:
                raise UnreadableError(f"instance profile {workload.profile} does not exist yet")
            name = profile.role
        role = self.principal(ROLE.address(name), name) if name else None
        if name and role is None:
            raise UnreadableError(
                "its role is not known yet" if has_unknown(name) else f"role {name} does not exist yet"
            )
        return role

    def holders(self, reference: str) -> list[Principal]:
        """Return who holds a policy or has it as its boundary, who trusts a provider, or a group's members."""
        names = self.candidates(reference)
        self.prefetch(names)
        principals = (self.principal(address, names[address]) for address in sorted(names))
        return [principal for principal in principals if principal and principal.refers_to(reference)]

    @cached_property
    def listed(self) -> Mapping[Address, Entry]:
        """All roles, users, groups and customer managed policies. This takes a listing of the account."""
        entries = self.list_entries()
        self._entries.update(entries)
        return entries

    @cached_property
    def principals(self) -> Mapping[Address, Principal]:
        return {address: entry for address, entry in self.listed.items() if isinstance(entry, Principal)}

    @cached_property
    def own_policies(self) -> list[ManagedPolicy]:
        return [entry for entry in self.listed.values() if isinstance(entry, ManagedPolicy)]

    @cached_property
    def aws_policies_in_use(self) -> list[str]:
        """The ARNs of AWS's policies that the account's own principals hold."""
        own = (one for one in self.principals.values() if not one.path.startswith(SERVICE_LINKED_PATH))
        return sorted(filter(is_aws_managed, {arn for one in own for arn in (*one.attached, one.boundary)}))

    def groups_of(self, principal: Principal) -> list[Principal]:
        """Return a user's groups. One that is missing or cannot be read has that as the reason for its policies."""
        return [self._group(name) for name in principal.groups]

    def holdings_of(self, principal: Principal) -> list[Holding]:
        return list(holdings(principal, self.groups_of(principal)))

    def policies_of(self, principal: Principal | None) -> Policies:
        """Return all the policies that apply to a principal, with a reason for each that cannot be read."""
        if principal is None:
            return NO_POLICIES
        groups = self.groups_of(principal)
        self.prefetch_policies([principal, *groups])
        return gather_policies(principal, groups, self.policy)

    def prefetch_policies(self, holders: Iterable[Principal]) -> None:
        arns = {arn for holder in holders for arn in (*holder.attached, holder.boundary) if arn}
        names = {address: arn for arn in sorted(arns) if (address := address_of(arn)) not in self._entries}
        if len(names) > 1:
            self.prefetch(names)

    def policy_names(self, principal: Principal) -> list[str]:
        """Say what a principal holds, by the names of its policies and of its boundary."""
        names = [one.ref.briefly for one in self.holdings_of(principal)]
        return [*names, f"boundary {last_segment(principal.boundary)}"] if principal.boundary else names

    def arn_of(self, principal: Principal) -> str:
        return self.caller.iam_arn(f"{principal.kind.name}{principal.path}{principal.name}")

    def _group(self, name: str) -> Principal:
        try:
            group = self.principal(GROUP.address(name), name)
        except UnreadableError as error:
            return Principal(GROUP, name, unread=(str(error),))
        return group or Principal(GROUP, name, unread=(f"group {name} does not exist yet",))


class Derived(Model):
    """A model that is an earlier one, apart from the entries that it works out otherwise."""

    def __init__(self, earlier: Model) -> None:
        super().__init__(earlier.caller, earlier.region)
        self.earlier = earlier

    def candidates(self, reference: str) -> Mapping[Address, str]:
        return self.earlier.candidates(reference)

    def list_entries(self) -> Mapping[Address, Entry]:
        entries = dict(self.earlier.listed)
        for address in (Address(kind, name) for kind in _LISTED_KINDS for name in self.own_names(kind)):
            if (entry := self.entry(address)) is not None:
                entries[address] = entry
            else:
                entries.pop(address, None)
        return entries

    @abstractmethod
    def own_names(self, kind: str) -> Iterable[str]:
        """Name the entries of a kind in which it may differ from the earlier model."""

    def prefetch(self, names: Mapping[Address, str]) -> None:
        self.earlier.prefetch({address: name for address, name in names.items() if self.needs_earlier(address)})

    @abstractmethod
    def needs_earlier(self, address: Address) -> bool:
        """Tell whether an entry depends on what the earlier model has there."""

    def note_spared(self, address: Address, name: str) -> None:
        self.earlier.note_spared(address, name)


class _After(Derived):
    def __init__(self, earlier: Model, effects: Layer, memo: dict[object, Any]) -> None:
        super().__init__(earlier)
        self._effects, self._memo = effects, memo

    def work_out(self, address: Address, name: str) -> Entry | None:
        effects = self._effects.on(address)
        if not effects:
            unchanged: Entry | None = self.earlier.entry(address, name)
            return unchanged
        start = None if _replace_entry(address, effects) else self.earlier.entry(address, name)
        if start is None and any(isinstance(effect, JournalEffect) and effect.is_prediction for effect in effects):
            self.earlier.note_spared(address, name)
        # The value keeps all the objects of its key alive, so that no others get their ids.
        key = address, id(start), *map(id, effects)
        if key not in self._memo:
            entry = start
            for effect in effects:
                entry = after_effect(address, name, effect, entry)
            self._memo[key] = entry, start, effects
        later: Entry | None = self._memo[key][0]
        return later

    def needs_earlier(self, address: Address) -> bool:
        return not _replace_entry(address, self._effects.on(address))

    def candidates(self, reference: str) -> Mapping[Address, str]:
        linked = _linked_principals(sum_of(self._effects.on(address_of(reference))))
        return {**linked, **self.earlier.candidates(reference)}

    def own_names(self, kind: str) -> Iterable[str]:
        return self._effects.names(kind)


def _replace_entry(address: Address, effects: Iterable[AnyEffect]) -> bool:
    return any(replaces_entry(address, effect) for effect in effects)


def _linked_principals(net_effect: NetEffect) -> dict[Address, str]:
    """Name the principals that these effects on a policy, a provider or a group link to it."""
    return {
        kind.address(name): name
        for kind in PRINCIPAL_KINDS.values()
        for as_boundary in (False, True)
        for name in net_effect.linked(holding(kind, as_boundary))
    }
