"""The entries of the model of access, and what an effect makes of each. Principals are in `_account.principal`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Union

from .._account.policies.current import document_in, sets_document
from .._account.principal import CREATED, EXISTS, Principal, after_effects
from .._account.relations import ITS_ROLES
from .._account.roles.read import Profile
from .._engine.model.effect import AnyEffect, NetEffect, sum_of
from .._engine.model.kinds import Address, ResourceKind
from .._kinds.iam import INSTANCE_PROFILE, OIDC_PROVIDER, POLICY, PRINCIPAL_KINDS
from .._kinds.instance import INSTANCE
from .._policy.language.document import Document
from .._policy.language.sids import with_statements
from .._policy.language.statements import PolicyKind
from .._policy.model.names import THE_POLICY, PolicyRef
from .._values.arns import last_segment

# No task manages a function, but a stack may.
FUNCTION = ResourceKind("function")
# What only a template knows of: one of its resources, as it holds policies, runs as a role, or grants by other means.
STACK_RESOURCE = ResourceKind("stack resource", regional=False)

# In the state of an effect that is never stored, the entry itself.
ENTRY = "entry"


class ManagedPolicy(NamedTuple):
    arn: str
    document: Document
    # Whether it is as IAM holds it now, and not as some task would leave it.
    is_live: bool = True
    # Why its document may be other than this.
    unread: tuple[str, ...] = ()


class Provider(NamedTuple):
    """An OpenID Connect provider, with the audiences of the tokens that it lets in."""

    arn: str
    client_ids: tuple[str, ...]


class PolicySet(NamedTuple):
    """All the policies of something that is no principal, such as a bucket or a key, whoever owns each statement."""

    documents: Mapping[PolicyRef, Document] = MappingProxyType({})
    # What is in force while it has none of its own.
    default: Document | None = None
    # The account that it belongs to.
    owner: str = ""
    # A permission set has identity policies, among them managed ones by their ARNs.
    kind: PolicyKind = "resource"
    attached: tuple[str, ...] = ()
    # Why its policies may be other than these.
    unread: tuple[str, ...] = ()

    def with_policy(self, document: Document) -> PolicySet:
        """Return it with this one policy, or with none if that is empty."""
        return self._replace(documents={THE_POLICY: document} if document else {})


class Workload(NamedTuple):
    """Something that runs as a role: an instance, a function, or another resource of a stack."""

    # The name of the role, or else that of the instance profile with the role in it.
    role: str = ""
    profile: str = ""


class Grant(NamedTuple):
    """Access that is given by other means than an IAM policy, such as a share or an ACL. Who gains is not known."""

    # Why it may let in more than before. Without any, it is as it was.
    doubts: tuple[str, ...] = ()
    # Whether it may also reach principals, as a template that cannot be read does.
    stands_for_others: bool = False


# The pylint of ansible-test refuses | here.
Entry = Union[Principal, ManagedPolicy, Provider, Profile, PolicySet, Workload, Grant]  # noqa: UP007


def replaces_entry(address: Address, effect: AnyEffect) -> bool:
    """Tell whether an effect says all about its entry, so that the earlier one need not be read."""
    state = effect.state
    if state is None:
        return False
    if address.kind in PRINCIPAL_KINDS:
        return bool(state.get(CREATED) or not state.get(EXISTS, True))
    return ENTRY in state or address.kind in _BY_KIND


def after_effect(address: Address, name: str, effect: AnyEffect, earlier: Any) -> Entry | None:
    """Return an entry as one effect leaves it. `name` is as AWS spells it."""
    net_effect = sum_of([effect])
    entry: Entry | None = earlier
    if net_effect.state and ENTRY in net_effect.state:
        entry = net_effect.state[ENTRY]
    elif address.kind in PRINCIPAL_KINDS:
        entry = after_effects(address, name, net_effect, earlier)
    elif not net_effect.is_empty:
        entry = (_BY_KIND.get(address.kind) or _policy_set)(net_effect, earlier)
    return entry


def _managed_policy(net_effect: NetEffect, earlier: ManagedPolicy | None) -> ManagedPolicy | None:
    if not sets_document(net_effect):
        return earlier
    document = document_in(net_effect)
    arn = net_effect.state["arn"] if net_effect.state else earlier and earlier.arn
    return ManagedPolicy(arn, document, is_live=False) if arn and document else None


def _provider(net_effect: NetEffect, earlier: Provider | None) -> Provider | None:
    state = net_effect.state
    if state is None:
        return earlier
    return Provider(state["arn"], tuple(state["client_ids"])) if state["exists"] else None


def _profile(net_effect: NetEffect, earlier: Profile | None) -> Profile | None:
    if net_effect.state is not None:
        return Profile(**net_effect.state["profile"]) if net_effect.state["profile"] else None
    roles = net_effect.linked(ITS_ROLES, [earlier.role] if earlier and earlier.role else [])
    return earlier and earlier._replace(role=next(iter(roles), None))


def _workload(net_effect: NetEffect, earlier: Workload | None) -> Workload | None:
    state = net_effect.state
    if state is None:
        return earlier
    return Workload(state.get("role", ""), last_segment(state.get("profile", "")))


def _policy_set(net_effect: NetEffect, earlier: PolicySet | None) -> PolicySet | None:
    """A state has the whole policy, and edits have single statements by their Sids."""
    policies = earlier or PolicySet()
    if net_effect.state is not None:
        return policies.with_policy(net_effect.state["document"])
    return policies.with_policy(with_statements(policies.documents.get(THE_POLICY, {}), net_effect.edits))


_BY_KIND: Mapping[str, Callable[[NetEffect, Any], Entry | None]] = {
    POLICY.name: _managed_policy,
    OIDC_PROVIDER.name: _provider,
    INSTANCE_PROFILE.name: _profile,
    FUNCTION.name: _workload,
    INSTANCE.name: _workload,
}
