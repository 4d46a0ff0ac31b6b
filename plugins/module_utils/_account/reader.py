"""Reading an account's principals on demand, as the earlier tasks of the run have left them. Each is read once."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from functools import partial
from typing import Any, NamedTuple, TypeVar

from .._aws.client import LARGEST_PAGE
from .._engine.context import TaskAws
from .._engine.model.effect import Expected
from .._engine.model.kinds import Address, ResourceKind
from .._engine.model.view import SETTINGS, Fact, View
from .._engine.reads.expected import expected_at
from .._engine.reads.freshness import is_stale, recent_entries
from .._policy.language.statements import principals
from .._policy.options import parse_stored_policy
from .._values.arns import last_segment
from .._values.errors import AwsError
from .._values.unknown import has_unknown
from .conventions import NO_SUCH_ENTITY, group_in, is_aws_managed, issuer_of
from .kinds import GROUP, ITS_UNREAD, OIDC_PROVIDER, POLICY, PRINCIPAL_KINDS, ROLE, USER, holding
from .listing import PRINCIPALS_AND_POLICIES, Listing, default_document, list_aws_policies, list_if_cheaper
from .policies.cache import PolicyCache
from .principal import Principal, after_effects, changes_access
from .roles.current import fresh_inline_policies, fresh_role
from .roles.read import Role, whole_role_from
from .users.current import fresh_user_or_group
from .users.read import UserOrGroup, read_members, user_or_group_from
from .users.view import IN_GROUP

_Value = TypeVar("_Value")

# About what reading one principal takes. Up to _FEW of them, or of AWS's policies, are never worth a listing.
_CALLS_PER_PRINCIPAL = 4
_FEW = 3


class UnreadableError(Exception):
    """The caller may not read a part of the account."""


class _Answer(NamedTuple):
    value: Any
    is_denied: bool
    actions: list[str]


class AccountReader:
    """What one task knows of its account. Safe to share between threads.

    A denied read raises UnreadableError, and counts as no required permission, since the task can do without it.
    """

    def __init__(self) -> None:
        self.policies = PolicyCache()
        self._answers: dict[object, _Answer] = {}
        self._listing: Listing | None = None
        self._listing_cost: float = 0
        self._lock = threading.RLock()

    def principal(self, aws: TaskAws, address: Address, name: str = "") -> Principal | None:
        """Return a role, a user or a group, or None if there is none. `name` is its name as IAM spells it."""
        return self._or_from_listing(aws, partial(self._principal, aws, address, name or address.name))

    def _principal(self, aws: TaskAws, address: Address, name: str) -> Principal | None:
        kind = PRINCIPAL_KINDS[address.kind]
        expected = expected_at(aws, kind, address)
        if kind is ROLE:
            role = self.role(aws, name)
            principal = Principal.of_role(role, is_live=not changes_access(expected)) if role else None
            return principal and principal._replace(unread=tuple(expected.linked(ITS_UNREAD)))

        def in_iam() -> Principal | None:
            held = self.user_or_group(aws, kind, name)
            return held and held.as_principal(is_live=True)

        return after_effects(address, name, expected, in_iam)

    def role(self, aws: TaskAws, name: str) -> Role | None:
        """Return a role with its inline policies, or None if there is none."""
        role = self.role_summary(aws, name)

        def read_inline(reader: TaskAws) -> Role | None:
            self._need_unless_listed(reader, "iam:ListRolePolicies", "iam:GetRolePolicy")
            return role and role._replace(inline=fresh_inline_policies(reader, role))

        return self._once(aws, ("inline", name.lower()), {"RoleName": name}, read_inline)

    def role_summary(self, aws: TaskAws, name: str) -> Role | None:
        """Return a role, which may lack its inline policies and instance profiles, or None if there is none."""

        def read(reader: TaskAws) -> Role | None:
            self._need_unless_listed(reader, "iam:GetRole", "iam:ListAttachedRolePolicies")
            detail = self._listing.roles.get(name.lower()) if self._listing else None
            listed = whole_role_from(detail) if detail else None
            is_absent = self._listing and not detail and name.lower() not in self._listing.in_flux
            return fresh_role(reader, name, (lambda: listed) if listed or is_absent else None)

        return self._once(aws, ROLE.address(name), {"RoleName": name}, read)

    def user_or_group(self, aws: TaskAws, kind: ResourceKind, name: str) -> UserOrGroup | None:
        """Return a user or a group as IAM has it, or None if there is none."""
        address = kind.address(name)

        def listed(listing: Listing) -> UserOrGroup | None:
            detail = listing.of_kind(kind).get(address.name)
            return user_or_group_from(kind, detail) if detail else None

        def read(reader: TaskAws) -> UserOrGroup | None:
            return fresh_user_or_group(reader, kind, name, self._listing and partial(listed, self._listing))

        return self._once(aws, address, {f"{kind.name.title()}Name": name}, read)

    def possible_holders(self, aws: TaskAws, arn: str) -> dict[Address, str]:
        """Name all that may refer to a policy or an OIDC provider. It takes reading each to tell which ones do."""
        address = address_of(arn)
        if address.kind == POLICY.name:
            listed = self._once(aws, ("holders", arn), {"PolicyArn": arn}, partial(_list_holders, arn))
        else:
            listed = self._once(aws, ("holders", arn), {}, partial(_list_trusting_roles, arn))
        expected = expected_at(aws, POLICY if address.kind == POLICY.name else OIDC_PROVIDER, address)
        # IAM's listings may not have the run's latest writes yet.
        facts = {("trust policy", "")} if issuer_of(arn) else {("managed policy", arn), (SETTINGS, "boundary")}
        kinds = PRINCIPAL_KINDS.values()
        written = {kind.address(name): name for kind in kinds for name in _lately_written(aws, kind, facts)}
        return {**written, **linked_principals(expected), **listed}

    def note_new_policy(self, arn: str) -> None:
        """Note that IAM does not have this policy, which spares asking it for the holders."""
        self._answers.setdefault(("holders", arn), _Answer({}, False, ["iam:ListEntitiesForPolicy"]))

    def members(self, aws: TaskAws, group: str) -> list[str]:
        """Name all users that may be in a group. It takes reading each to tell which ones are."""

        def read(reader: TaskAws) -> list[str]:
            if self._listing:
                return list(self._listing.groups.get(group.lower(), {}).get("Members", ()))
            return _unless_absent(group, lambda: read_members(reader, group))

        listed = self._or_from_listing(
            aws, lambda: self._once(aws, ("members", group.lower()), {"GroupName": group}, read)
        )
        # IAM's listings may not have the run's latest writes yet.
        written = _lately_written(aws, USER, {(IN_GROUP, group.lower())})
        names = {name.lower(): name for name in (*written, *listed)}
        return expected_at(aws, GROUP, GROUP.address(group)).linked(holding(USER), names.values())

    def prefetch(self, aws: TaskAws, addresses: Collection[Address]) -> None:
        """List the account, if that takes fewer calls than reading these principals one by one."""
        with self._lock:
            unread = [address for address in addresses if address not in self._answers]
            calls = len(unread) * _CALLS_PER_PRINCIPAL
            if len(unread) > _FEW:
                self._list(aws, calls)

    def prefetch_policies(self, aws: TaskAws, holders: Iterable[Principal]) -> None:
        """List the AWS managed policies that the account uses, if these principals hold many."""
        with self._lock:
            arns = {arn for holder in holders for arn in (*holder.attached, holder.boundary) if is_aws_managed(arn)}
            if self._listing and sum(not self.policies.has(arn) for arn in arns) > _FEW:
                self._remember_policies(aws, list_aws_policies(aws))

    def _list(self, aws: TaskAws, calls: float) -> bool:
        """List the account, unless that is done, denied, or takes at least `calls`. Tell whether it is listed now."""
        if self._listing is None and calls > self._listing_cost:
            self._listing_cost, self._listing = list_if_cheaper(aws, calls, PRINCIPALS_AND_POLICIES)
            if self._listing:
                self._remember_policies(aws, (self._listing.policies or {}).values())
        return self._listing is not None

    def _or_from_listing(self, aws: TaskAws, read: Callable[[], _Value]) -> _Value:
        """A caller who may not read a principal by its name may still be allowed to list the account."""
        try:
            return read()
        except UnreadableError:
            with self._lock:
                if self._listing or not self._list(aws, math.inf):
                    raise
                self._answers = {key: answer for key, answer in self._answers.items() if not answer.is_denied}
        return read()

    def _need_unless_listed(self, aws: TaskAws, *actions: str) -> None:
        """Note reads that a real run makes, though a check may find the answer in the journal."""
        for action in () if self._listing else actions:
            aws.need(action, {})

    def _remember_policies(self, aws: TaskAws, details: Iterable[Any]) -> None:
        for detail in details:
            document = default_document(detail)
            view: Callable[[], View] = partial(dict, document={"": document})
            if is_aws_managed(detail["Arn"]) or not is_stale(aws, POLICY, address_of(detail["Arn"]), view):
                self.policies.remember(aws, detail["Arn"], document)

    def _once(self, aws: TaskAws, key: object, named_by: dict[str, str], read: Callable[[TaskAws], _Value]) -> _Value:
        """Read on the first request only. Whoever asks needs the permissions, on what `named_by` names."""
        with self._lock:
            if key not in self._answers:
                reader = aws.with_own_permissions()
                try:
                    self._answers[key] = _Answer(read(reader), False, list(reader.permissions))
                except AwsError as error:
                    if not error.denied:
                        raise
                    self._answers[key] = _Answer(error.action, True, [])
            answer = self._answers[key]
        if answer.is_denied:
            raise UnreadableError(f"this caller may not call {answer.value}")
        for action in answer.actions:
            aws.need(action, named_by)
        value: _Value = answer.value
        return value


def address_of(arn: str) -> Address:
    """Return the address of the OIDC provider or the managed policy with this ARN, or of a group."""
    if group := group_in(arn):
        return GROUP.address(group)
    return OIDC_PROVIDER.address(issuer_of(arn)) if issuer_of(arn) else POLICY.address(last_segment(arn))


def linked_principals(expected: Expected) -> dict[Address, str]:
    """Name the principals that these effects on a policy or a provider link to it."""
    return {
        kind.address(name): name
        for kind in PRINCIPAL_KINDS.values()
        for as_boundary in (False, True)
        for name in expected.linked(holding(kind, as_boundary))
    }


def _list_holders(arn: str, aws: TaskAws) -> dict[Address, str]:
    holders = {}
    for usage in ("PermissionsPolicy", "PermissionsBoundary"):
        aws.need("iam:ListEntitiesForPolicy", {})
        params = {"PolicyArn": arn, "PolicyUsageFilter": usage, "PaginationConfig": LARGEST_PAGE}
        pages = _unless_absent(arn, partial(list, aws.pages("iam:ListEntitiesForPolicy", **params)))
        for kind in PRINCIPAL_KINDS.values():
            entity = kind.name.title()
            names = (item[f"{entity}Name"] for page in pages for item in page[f"Policy{entity}s"])
            holders.update({kind.address(name): name for name in names})
    return holders


def _list_trusting_roles(arn: str, aws: TaskAws) -> dict[Address, str]:
    def trusts(role: Any) -> bool:
        trust = parse_stored_policy(role["AssumeRolePolicyDocument"])
        return arn.lower() in map(str.lower, principals(trust, "Federated"))

    roles = aws.items("iam:ListRoles", "Roles", PaginationConfig=LARGEST_PAGE)
    return {ROLE.address(role["RoleName"]): role["RoleName"] for role in filter(trusts, roles)}


def _lately_written(aws: TaskAws, kind: ResourceKind, facts: Set[Fact]) -> Iterator[str]:
    """Name the principals of a kind of which the run may lately have written one of these facts."""
    for entry in recent_entries(aws, kind):
        # A stack's entries have no facts.
        if not entry.facts or not facts.isdisjoint((section, name) for section, name, *_values in entry.facts):
            yield entry.name


def _unless_absent(name: str, read: Callable[[], list[Any]]) -> list[Any]:
    """Return a listing that belongs to an entity. It is empty if IAM does not have that entity."""
    if has_unknown(name):
        return []
    try:
        return read()
    except AwsError as error:
        if NO_SUCH_ENTITY.matches(error):
            return []
        raise
