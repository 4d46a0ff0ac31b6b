"""An account at one time: its principals, their policies and who holds what.

`Account(aws, reader)` is the account after the run's earlier tasks, and `after` gives what some effects make of it.
Access is always a question to two of these. Each reads only what it is asked for.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping

from .._engine.context import TaskAws
from .._engine.model.effect import Effects
from .._engine.model.kinds import Address
from .._policy.language.document import Document
from .._policy.model.change import Origin, Policies
from .conventions import group_in, is_aws_managed
from .holdings import gather_policies
from .kinds import GROUP, USER, holding
from .policies.current import document_in, sets_document
from .principal import Principal, after_effects
from .reader import AccountReader, address_of, linked_principals


class Account:
    """A model of the account. Its methods raise UnreadableError where the caller may not read a principal."""

    def __init__(self, aws: TaskAws, reader: AccountReader, documents: Mapping[str, Document] | None = None) -> None:
        """`documents` are those of managed policies that the caller has just read itself, by ARN."""
        self._aws, self._reader = aws, reader
        self._documents = documents or {}
        self._layers: tuple[Effects, ...] = ()

    def after(self, effects: Effects) -> Account:
        """Return the account as these effects leave it."""
        later = copy.copy(self)
        later._layers = (*self._layers, effects)
        return later

    def principal(self, address: Address, name: str = "") -> Principal | None:
        """Return a role, a user or a group, or None if there is none. `name` is its name as IAM spells it."""

        def after_layers(count: int) -> Principal | None:
            if count == 0:
                return self._reader.principal(self._aws, address, name)
            expected = self._layers[count - 1].at(address)
            return after_effects(address, name or address.name, expected, lambda: after_layers(count - 1))

        return after_layers(len(self._layers))

    def document(self, arn: str) -> Document | None:
        """Return a managed policy's document, or None if it does not exist or this caller may not read it."""
        return self._document_and_origin(arn)[0]

    def holders(self, arn: str) -> list[Principal]:
        """Return who holds a policy or has it as its boundary, who trusts an OIDC provider, or a group's members."""
        if group := group_in(arn):
            return self.members(group)
        names = self._reader.possible_holders(self._aws, arn)
        for layer in self._layers:
            names = {**linked_principals(layer.at(address_of(arn))), **names}
        return [principal for principal in self.principals(names) if principal.refers_to(arn)]

    def members(self, group: str) -> list[Principal]:
        """Return the users of a group."""
        names = self._reader.members(self._aws, group)
        for layer in self._layers:
            names = layer.at(GROUP.address(group)).linked(holding(USER), names)
        users = self.principals({USER.address(name): name for name in names})
        return [user for user in users if group.lower() in map(str.lower, user.groups)]

    def prefetch(self, addresses: Collection[Address]) -> None:
        """Read these principals in bulk, if that is cheaper."""
        self._reader.prefetch(self._aws, addresses)

    def note_new_policy(self, arn: str) -> None:
        """Note that IAM does not have this policy, which spares asking it for the holders."""
        self._reader.note_new_policy(arn)

    def principals(self, names: Mapping[Address, str]) -> list[Principal]:
        """Return those of these principals that exist. Many are read in bulk."""
        self.prefetch(names)
        found = [principal for address in sorted(names) if (principal := self.principal(address, names[address]))]
        self._reader.prefetch_policies(self._aws, found)
        return found

    def policies_of(self, principal: Principal | None) -> Policies:
        """Return all the policies that apply to a principal, with a reason for each that cannot be read."""
        if principal is None:
            return Policies({})
        groups = {name: self.principal(GROUP.address(name), name) for name in principal.groups}
        holders = (principal, *filter(None, groups.values()))
        self._read_documents([principal.boundary, *(arn for holder in holders for arn in holder.attached)])
        return gather_policies(principal, groups, self._document_and_origin)

    def _read_documents(self, arns: Iterable[str]) -> None:
        """Read at the same time those managed policies that have not been read yet."""
        cache = self._reader.policies
        self._aws.for_each(self._document_and_origin, (arn for arn in arns if arn and not cache.has(arn)))

    def _document_and_origin(self, arn: str) -> tuple[Document | None, Origin]:
        kind = address_of(arn).kind
        for layer in () if is_aws_managed(arn) else reversed(self._layers):
            expected = layer.at(address_of(arn))
            if sets_document(expected):
                return document_in(expected), Origin(kind, arn, is_live=False)
        cache = self._reader.policies
        document = cache.document(self._aws, arn)
        return self._documents.get(arn, document), Origin(kind, arn, cache.is_live(arn))
