"""Kinds of resources, and the address that tells one resource from all others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..._aws.client import Aws
from ..._aws.permissions import Target
from ..._values.inputs import Spec


class Address(NamedTuple):
    """Where a resource is. Account and region stay empty until they are needed, since the account can cost a call."""

    kind: str
    name: str
    account: str = ""
    region: str = ""


@dataclass(frozen=True, eq=False)
class ResourceKind:
    """All that holds for every resource of a kind. `_kinds/` declares them."""

    # As it stands in addresses, stored plans and messages.
    name: str
    plural: str = ""
    # The key of its list: in a task with many entries, and among what a report finds unmanaged.
    listed_as: str = ""
    # Its module's options, and Ansible's checks between them, such as mutually_exclusive.
    options: Spec = field(default_factory=dict)
    option_rules: Mapping[str, Any] = field(default_factory=dict)
    # By what they act on: the actions that any later change can need, and those that only some tasks do.
    maintenance_actions: Mapping[Target, Sequence[str]] = field(default_factory=dict)
    other_actions: Mapping[Target, Sequence[str]] = field(default_factory=dict)
    regional: bool = True
    ignores_case: bool = False

    def address(self, name: str, account: str = "") -> Address:
        return Address(self.name, name.lower() if self.ignores_case else name, account)

    def title(self, name: str) -> str:
        """Return what messages call the resource, such as "role Web"."""
        return f"{self.name} {name}"

    def completed(self, aws: Aws, address: Address) -> Address:
        """Fill in the caller's account and region, where the address lacks them."""
        if self.regional and not address.region:
            address = address._replace(region=aws.connection.region)
        return address._replace(account=address.account or aws.identity.account)


class Kinds:
    """All the kinds there are. The engine knows none, and is given these."""

    def __init__(self, *kinds: ResourceKind) -> None:
        self._kinds = kinds
        # For `join_titles`.
        self.plurals = {kind.name: kind.plural for kind in kinds}

    def __iter__(self) -> Iterator[ResourceKind]:
        return iter(self._kinds)

    def targets_of(self, action: str) -> Sequence[Target]:
        """Return what an action can act on, in the order of the kinds. One that no kind declares has nothing."""
        return self._targets.get(action, ())

    @cached_property
    def _targets(self) -> dict[str, list[Target]]:
        targets: dict[str, list[Target]] = {}
        for kind in self._kinds:
            for target, actions in (*kind.maintenance_actions.items(), *kind.other_actions.items()):
                for action in actions:
                    targets.setdefault(action, []).append(target)
        return targets
