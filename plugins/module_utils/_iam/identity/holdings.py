"""What a holder holds beside its own settings, and which of that the run's tasks manage."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

from ..._account.principal import Principal
from ..._account.users.view import MEMBER
from ..._engine.model.kinds import Address
from ..._kinds.iam import GROUP, PRINCIPAL_KINDS
from ..._values.arns import last_segment

MANAGED_POLICY, INLINE_POLICY, BOUNDARY = "managed policy", "inline policy", "boundary"
# For a task that says what all of one type are to be. No name can have this character.
ALL = "*"

# By type, what one task manages of a holder, as it names that, in lower case.
Managed = Mapping[str, Sequence[str]]


class Holding(TypedDict):
    # Such as "user alice".
    holder: str
    # A managed policy, an inline policy, a boundary or a group.
    type: str
    name: str
    # Of a managed policy or a boundary.
    arn: str


def holdings_of(principal: Principal) -> Iterator[Holding]:
    names = {
        MANAGED_POLICY: principal.attached,
        INLINE_POLICY: principal.inline,
        BOUNDARY: [principal.boundary] if principal.boundary else [],
        GROUP.name: principal.groups,
    }
    for type_, held in names.items():
        for name in held:
            yield Holding(holder=principal.title, type=type_, name=last_segment(name), arn=name if "/" in name else "")


def is_managed(holding: Holding, tasks: Mapping[Address, Sequence[Managed]]) -> bool:
    """Tell whether any task manages a holding. A membership can be managed from either end."""
    kind, _space, holder = holding["holder"].partition(" ")
    ends = [(PRINCIPAL_KINDS[kind].address(holder), holding["type"], holding["name"])]
    if holding["type"] == GROUP.name:
        ends.append((GROUP.address(holding["name"]), MEMBER, holder))
    return any(
        not {ALL, name.lower(), holding["arn"].lower()}.isdisjoint(managed.get(type_, ()))
        for address, type_, name in ends
        for managed in tasks.get(address, ())
    )
