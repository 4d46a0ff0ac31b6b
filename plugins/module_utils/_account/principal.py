"""A role, a user or a group, reduced to what decides its access."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .._engine.model.effect import Effect, Found, NetEffect, link_changes, value_changes
from .._engine.model.kinds import Address, ResourceKind
from .._engine.model.view import same
from .._kinds.iam import GROUP, OIDC_PROVIDER, POLICY, PRINCIPAL_KINDS, ROLE
from .._policy.language.document import Document
from .._policy.language.statements import principals, statements
from .._values.arns import account_of, last_segment
from .._values.unknown import has_anonymous_unknown, has_unknown
from .conventions import ANYONE, group_reference, is_aws_managed, issuer_of
from .relations import (
    ITS_GROUPS,
    ITS_INLINE_POLICIES,
    ITS_POLICIES,
    ITS_PROFILES,
    ITS_TAGS,
    ITS_UNREAD,
    address_of,
    holding,
)
from .roles.read import NOTHING, Role

# Keys of a principal's state in the journal. One that is created has no policies but those that its links give it.
EXISTS = "exists"
CREATED = "created"
# Under this, a new user or group has the fields that no link or edit gives it.
ITSELF = "itself"


class Principal(NamedTuple):
    """Somebody who holds policies. `attached` and `boundary` are ARNs."""

    kind: ResourceKind
    name: str
    inline: Mapping[str, Document] = NOTHING
    attached: tuple[str, ...] = ()
    boundary: str = ""
    # A role's trust policy.
    trust: Document | None = None
    # The names of a user's groups.
    groups: tuple[str, ...] = ()
    # Why its policies may be other than these.
    unread: tuple[str, ...] = ()
    # Whether all this is what IAM holds now, and not what some task would make of it.
    is_live: bool = False
    # The rest is what the policies of others can test, and so what a path depends on.
    path: str = "/"
    unique_id: str = ""
    tags: Mapping[str, str] = NOTHING
    # The names of a role's instance profiles.
    profiles: tuple[str, ...] = ()
    # When a role was last used, in ISO 8601. Empty if IAM has no use on record.
    last_used: str = ""

    @classmethod
    def of_role(cls, role: Role, is_live: bool = False) -> Principal:
        held = cls(ROLE, role.name, role.inline or {}, role.attached, role.boundary, role.trust, is_live=is_live)
        return held._replace(
            path=role.path,
            unique_id=role.role_id,
            tags=role.tags,
            profiles=role.profiles or (),
            last_used=role.last_used.get("last_used_date", ""),
        )

    @property
    def address(self) -> Address:
        return self.kind.address(self.name)

    @property
    def title(self) -> str:
        return self.kind.title(self.name)

    def refers_to(self, reference: str) -> bool:
        """Tell whether it holds this policy, has it as its boundary, trusts this provider, or is in this group."""
        references = (*self.attached, self.boundary, *self.providers(), *map(group_reference, self.groups))
        return reference.lower() in map(str.lower, references)

    def providers(self) -> list[str]:
        return providers_in(self.trust or {})


def providers_in(trust: Document) -> list[str]:
    """Return the ARNs of the OIDC providers that a trust policy names, and ANYONE if it allows "*"."""
    allows = [one for one in statements(trust) if not isinstance(one, dict) or one.get("Effect") != "Deny"]
    is_unnamed = any(not isinstance(one, dict) or "Principal" not in one for one in allows)
    may_be_anyone = (
        name == ANYONE or (has_unknown(name) and not account_of(name)) for name in principals({"Statement": allows})
    )
    issuers = [arn for arn in principals(trust, "Federated") if issuer_of(arn)]
    return [*issuers, ANYONE] if is_unnamed or any(may_be_anyone) else issuers


def changes_access(net_effect: NetEffect) -> bool:
    """Tell whether these effects on a principal bear on its policies, and not just on its tags or settings."""
    relations = (ITS_POLICIES, ITS_INLINE_POLICIES, ITS_GROUPS)
    is_linked = any(net_effect.links.get(relation) for relation in relations)
    return is_linked or bool(net_effect.edits.keys() & {"trust", "boundary"} or (net_effect.state or {}).get(CREATED))


def with_effects(principal: Principal, net_effect: NetEffect) -> Principal:
    """Return the principal as these links and edits leave it."""
    if net_effect.is_empty:
        return principal
    return principal._replace(
        inline=net_effect.linked_values(ITS_INLINE_POLICIES, principal.inline),
        attached=tuple(net_effect.linked(ITS_POLICIES, principal.attached)),
        boundary=net_effect.edits.get("boundary", principal.boundary),
        trust=net_effect.edits.get("trust", principal.trust),
        groups=tuple(net_effect.linked(ITS_GROUPS, principal.groups)),
        unread=tuple(net_effect.linked(ITS_UNREAD, principal.unread)),
        is_live=principal.is_live and not changes_access(net_effect),
        path=net_effect.edits.get("path", principal.path),
        tags=net_effect.linked_values(ITS_TAGS, principal.tags),
        profiles=tuple(net_effect.linked(ITS_PROFILES, principal.profiles)),
    )


def after_effects(address: Address, name: str, net_effect: NetEffect, earlier: Principal | None) -> Principal | None:
    """Return a principal after some effects. `earlier` is what it was before them."""
    state = net_effect.state or {}
    if not state.get(EXISTS, True):
        return None
    if not state.get(CREATED):
        return earlier and with_effects(earlier, net_effect)
    own = state.get("role") or state.get(ITSELF, {})
    blank = Principal(PRINCIPAL_KINDS[address.kind], own.get("name", name), path=own.get("path", "/"))
    return with_effects(blank._replace(unique_id=own.get("role_id", "")), net_effect)


def principal_effects(
    before: Principal, after: Principal, account: str = "", found: Found | None = None
) -> Iterator[Effect]:
    """Yield the effects of a change on the principal, and on the policies, providers and groups that it is linked to.

    For a principal that is created or deleted, one side is blank.
    """
    kind, name = after.kind, after.name
    policies = link_changes(before.attached, after.attached)
    groups = link_changes(before.groups, after.groups)
    links = {
        ITS_POLICIES: policies,
        ITS_INLINE_POLICIES: value_changes(before.inline, after.inline),
        ITS_GROUPS: groups,
        ITS_TAGS: value_changes(before.tags, after.tags),
        ITS_UNREAD: {**dict.fromkeys(before.unread), **dict.fromkeys(after.unread, True)},
    }
    edits = {field: getattr(after, field) for field in ("boundary", "trust", "path")}
    edits = {
        field: value
        for field, value in edits.items()
        if not same(getattr(before, field), value) or has_anonymous_unknown(value)
    }
    yield Effect(kind, kind.address(name, account), links=links, edits=edits, found=found)

    boundaries = link_changes(filter(None, [before.boundary]), filter(None, [after.boundary]))
    for relation, changes in ((holding(kind), policies), (holding(kind, as_boundary=True), boundaries)):
        for arn, joined in changes.items():
            if not is_aws_managed(arn):
                yield Effect(POLICY, POLICY.address(last_segment(arn), account), links={relation: {name: joined}})
    for arn, joined in link_changes(before.providers(), after.providers()).items():
        address = address_of(arn)._replace(account=account)
        yield Effect(OIDC_PROVIDER, address, links={holding(kind): {name: joined}})
    for group, joined in groups.items():
        yield Effect(GROUP, GROUP.address(group, account), links={holding(kind): {name: joined}})
