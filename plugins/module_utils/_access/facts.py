"""The entries of the model as plain facts, in the words of the views of their resources.

An approved plan holds such facts. This is all that it is told about the kinds of resources.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from .._account.principal import Principal
from .._account.relations import address_of
from .._account.roles.read import is_trust_of_nobody
from .._account.users.view import IN_GROUP, MEMBER
from .._engine.model.compatibility import has_placeholder, is_compatible
from .._engine.model.kinds import Address
from .._engine.model.view import AND_OTHERS, ANYTHING, SETTINGS, Fact, View, hash_of, is_policy, value_of
from .._kinds.iam import GROUP, INSTANCE_PROFILE, POLICY, PRINCIPAL_KINDS, ROLE, USER
from .._policy.language.document import Document
from .._policy.language.sids import as_policy
from .._policy.language.statements import statements
from .._policy.model.change import Policies
from .._values.unknown import unknown_text
from .callers import PRINCIPAL_ARN, PRINCIPAL_TAG, tag_of, tested_tags
from .entries import ManagedPolicy, PolicySet
from .holdings import gather_policies

# The tags that a principal's own policies test. They count only for what it may do.
TESTED_TAGS = "_tested tag"
_TRUST, _MANAGED, _INLINE, _DOCUMENT = "trust policy", "managed policy", "inline policy", "document"
_WHOLE_POLICY, _STATEMENT = "policy", "statement"

# Gives the facts of an entry.
Views = Callable[[Address], View]


def is_principal(address: Address) -> bool:
    return address.kind in PRINCIPAL_KINDS


def view_of(address: Address, entry: Any) -> View:
    """Return the facts of a principal, a managed policy or a resource's policy. `entry` is None if it is absent."""
    if address.kind in PRINCIPAL_KINDS:
        return _principal_view(entry or Principal(PRINCIPAL_KINDS[address.kind], address.name, path=""))
    if address.kind == POLICY.name:
        return {_DOCUMENT: {"": entry.document} if entry else {}}
    policies: PolicySet = entry or PolicySet()
    own = list(policies.documents.values())
    held = [one for document in own for one in statements(document) if not _is_default(one, policies.default or {})]
    return {_WHOLE_POLICY: {"": {**own[0], "Statement": held}} if held else {}}


def with_tags(view: View, tags: Mapping[str, str], tested: Iterable[str], changed: Iterable[str]) -> View:
    """Add to a principal's facts the tags with these condition keys, and those that a plan changes."""
    values = {key.lower(): value for key, value in tags.items()}
    names = (key.removeprefix(PRINCIPAL_TAG) for key in tested)
    return {
        **view,
        TESTED_TAGS: {name: values[name] for name in names if name in values},
        "tag": {**{key: tags.get(key) for key in changed}, **AND_OTHERS},
    }


def by_statement(view: View) -> View:
    """Return a view in which each statement of a resource's policy is a fact, whether a task owns all or some."""
    parts = [section for section in view if section.startswith(f"{_STATEMENT} ")]
    if _WHOLE_POLICY in view:
        facts: Mapping[str, Any] = _statement_facts(value_of(view, (_WHOLE_POLICY, "")) or {})
    elif parts:
        facts = {**{part.partition(" ")[2]: value_of(view, (part, "")) for part in parts}, **AND_OTHERS}
    else:
        return view
    return {**{name: one for name, one in view.items() if name not in (_WHOLE_POLICY, *parts)}, _STATEMENT: facts}


def home_of(address: Address, section: str) -> Address:
    """Return whose facts a section of a view has. An instance profile passes from one role's view to another's."""
    profile = section.removeprefix(f"{INSTANCE_PROFILE.name} ")
    return INSTANCE_PROFILE.address(profile) if profile != section and address.kind in PRINCIPAL_KINDS else address


def other_end(address: Address, fact: Fact, value: Any) -> tuple[Address, Fact] | None:
    """Return the same link as the facts of its other end have it. A policy goes by its name there."""
    section, name = fact
    if section == MEMBER:
        return USER.address(name, address.account), (IN_GROUP, address.name)
    if section == IN_GROUP:
        return GROUP.address(name, address.account), (MEMBER, address.name)
    if address.kind == INSTANCE_PROFILE.name and name == ROLE.name and value:
        return ROLE.address(value), ("in instance profile", address.name)
    if section == "attached to":
        kind, _space, holder = name.partition(" ")
        return PRINCIPAL_KINDS[kind].address(holder), (_MANAGED, address.name)
    return None


def parts_in(view: View, account: str = "") -> dict[Address, str]:
    """Name the groups and the managed policies to which a principal's facts refer."""
    arns = filter(None, (*_names(view, _MANAGED), value_of(view, (SETTINGS, "boundary"))))
    groups = {GROUP.address(name, account): name for name in _names(view, IN_GROUP)}
    return {**groups, **{address_of(arn)._replace(account=account): arn for arn in arns}}


def policies_in(address: Address, views: Views, arn_start: str) -> Policies:
    """Return the policies that facts give to a principal or a resource. `arn_start` is that of IAM in its account."""
    if address.kind not in PRINCIPAL_KINDS:
        return Policies.unnamed(filter(is_policy, by_statement(views(address)).get(_STATEMENT, {}).values()))

    def policy(arn: str) -> ManagedPolicy | None:
        document = value_of(views(address_of(arn)), (_DOCUMENT, ""))
        return ManagedPolicy(arn, document) if is_policy(document) else None

    principal = _principal_from(address, views(address))
    groups = [_principal_from(group, views(group)) for group in map(GROUP.address, principal.groups)]
    policies = gather_policies(principal, groups, policy)
    tags = {key: tag_of(principal, key) for key in tested_tags(policies)}
    values = {key: tag.own for key, tag in tags.items() if not tag.is_open}
    arn = f"{arn_start}{address.kind}{principal.path}{address.name}"
    return replace(policies, request_values={**values, PRINCIPAL_ARN: (arn,)})


def _principal_view(principal: Principal) -> View:
    view: View = {
        SETTINGS: {"path": principal.path or None, "boundary": principal.boundary or None, **AND_OTHERS},
        _TRUST: {"": principal.trust} if principal.trust and not is_trust_of_nobody(principal.trust) else {},
        _MANAGED: dict.fromkeys(principal.attached, "attached"),
        _INLINE: dict(principal.inline),
        IN_GROUP: {name.lower(): True for name in principal.groups},
    }
    return in_part(view) if principal.unread else view


def in_part(view: View) -> View:
    """Return a view whose sections may have further facts."""
    return {section: {**facts, **AND_OTHERS} for section, facts in view.items()}


def _principal_from(address: Address, view: View) -> Principal:
    return Principal(
        PRINCIPAL_KINDS[address.kind],
        address.name,
        inline={name: one for name, one in view.get(_INLINE, {}).items() if is_policy(one)},
        attached=_names(view, _MANAGED),
        boundary=value_of(view, (SETTINGS, "boundary")) or "",
        trust=value_of(view, (_TRUST, "")),
        groups=_names(view, IN_GROUP),
        path=value_of(view, (SETTINGS, "path")) or "/",
        tags=view.get(TESTED_TAGS, {}),
    )


def _names(view: View, section: str) -> tuple[str, ...]:
    return tuple(name for name, value in view.get(section, {}).items() if value and name != ANYTHING)


def _is_default(statement: Any, default: Document) -> bool:
    """Tell whether it is a statement that the service gives to a resource by itself, and so nobody's to lose."""

    def without_sid(one: Any) -> Document:
        return {"Statement": [{key: one[key] for key in one if key != "Sid"} if isinstance(one, dict) else one]}

    return any(is_compatible(without_sid(one), without_sid(statement)) for one in statements(default))


def _statement_facts(document: Document) -> Mapping[str, Document]:
    by_name: dict[str, list[Any]] = {}
    for statement in statements(document):
        by_name.setdefault(_statement_name(statement), []).append(statement)
    return {name: as_policy(own, document) for name, own in by_name.items()}


def _statement_name(statement: Any) -> str:
    """Return its Sid, or else a name that follows from what it grants. A condition may hold a secret."""
    if not isinstance(statement, dict):
        return unknown_text(_STATEMENT)
    if sid := statement.get("Sid"):
        return str(sid)
    grant = {key: part for key, part in statement.items() if key != "Condition"}
    digest = hash_of({"Statement": [grant]})[:8]
    return unknown_text(_STATEMENT, digest) if has_placeholder(grant) else f"#{digest}"
