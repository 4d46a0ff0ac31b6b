"""Reading much of an account in a few calls."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .._aws.client import LARGEST_PAGE, Aws
from .._aws.replies import Reply
from .._engine.model.kinds import Address, ResourceKind
from .._kinds.iam import GROUP, POLICY, ROLE, USER
from .._policy.language.document import Document
from .._policy.options import parse_stored_policy

_MOST_ROLES = 5000
# IAM may cut the pages of GetAccountAuthorizationDetails short, so the estimate takes its default size.
_DETAILS_PER_PAGE = 100

# The filters of GetAccountAuthorizationDetails that it takes to read each kind.
_FILTERS = {
    ROLE.name: ("Role",),
    POLICY.name: ("LocalManagedPolicy",),
    USER.name: ("User",),
    GROUP.name: ("User", "Group"),
}
LISTED_KINDS = {kind.name: kind for kind in (ROLE, POLICY, USER, GROUP)}
PRINCIPALS_AND_POLICIES = ("Role", "LocalManagedPolicy", "User", "Group")


class Listing(NamedTuple):
    """An account's entities, by lower-case name."""

    roles: dict[str, Reply]
    # None where they were not asked for.
    policies: dict[str, Reply] | None
    # Roles that only one of IAM's two listings has, since they are being created or deleted.
    in_flux: set[str]
    # Empty where they were not asked for.
    users: dict[str, Reply]
    # Each has the names of its users as Members, which IAM's listing lacks.
    groups: dict[str, Reply]

    def of_kind(self, kind: ResourceKind) -> dict[str, Reply]:
        by_kind = {ROLE.name: self.roles, USER.name: self.users, GROUP.name: self.groups}
        return by_kind.get(kind.name, self.policies or {})


class Snapshot:
    """What a listing says of the task's resources. Each answer is given once, so that reading again asks IAM."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, str], Reply] = {}
        # The estimated cost of listing the account, in calls.
        self._pages: float = 1
        self.policies: dict[str, Reply] | None = None

    def prefetch(self, aws: Aws, calls_by_resource: Mapping[Address, int]) -> None:
        """List the account, unless reading one by one is cheaper or the only way."""
        self._answers = {}
        one_by_one = sum(calls_by_resource.values())
        if one_by_one <= self._pages + 1:
            return
        kinds = {address.kind for address in calls_by_resource}
        filters = [one for one in PRINCIPALS_AND_POLICIES if any(one in _FILTERS[kind] for kind in kinds)]
        # For a caller who may not list, the cost stays infinite.
        self._pages = math.inf
        with aws.unless_denied():
            self._pages, listing = list_if_cheaper(aws, one_by_one, filters)
            if listing:
                self.take_from(listing, calls_by_resource)

    def take_from(self, listing: Listing, addresses: Iterable[Address]) -> None:
        """Keep what the listing says of these resources."""
        self.policies = listing.policies
        self._answers = {
            (address.kind, address.name): listing.of_kind(LISTED_KINDS[address.kind]).get(address.name, {})
            for address in addresses
            if address.kind in LISTED_KINDS and address.name not in listing.in_flux
        }

    def has(self, kind: str, name: str) -> bool:
        """Tell whether there is an answer for this resource."""
        return (kind, name.lower()) in self._answers

    def answer(self, kind: str, name: str) -> Reply | None:
        """Return the details, an empty mapping for what does not exist, or None where IAM has to be asked."""
        return self._answers.pop((kind, name.lower()), None)


def list_account(aws: Aws) -> Listing:
    """List all of the account's roles, users, groups and customer managed policies.

    AWS's own policies are never listed, since that would return every version that each has ever had.
    """
    return _with_details(aws, aws.pages("iam:ListRoles", PaginationConfig=LARGEST_PAGE), PRINCIPALS_AND_POLICIES)


def list_if_cheaper(aws: Aws, calls: float, filters: Sequence[str]) -> tuple[float, Listing | None]:
    """Return the estimated cost of listing the account, and the listing if that is less than `calls`."""
    pages = aws.pages("iam:ListRoles", PaginationConfig=LARGEST_PAGE)
    first = next(pages)
    role_count = _MOST_ROLES if first.get("IsTruncated") else len(first["Roles"])
    cost = math.ceil(role_count / _DETAILS_PER_PAGE)
    return cost, _with_details(aws, (first, *pages), filters) if cost < calls else None


def versions_in(detail: Reply) -> dict[str, Document]:
    """Return a listed policy's documents by version id."""
    return {item["VersionId"]: parse_stored_policy(item["Document"]) for item in detail.get("PolicyVersionList", ())}


def default_document(detail: Reply) -> Document:
    """Return the document of a listed policy's default version."""
    versions = {item["VersionId"]: item["Document"] for item in detail["PolicyVersionList"]}
    return parse_stored_policy(versions[detail["DefaultVersionId"]])


def _with_details(aws: Aws, role_pages: Iterable[Reply], filters: Sequence[str]) -> Listing:
    """Read the account's details, and merge them with the pages of ListRoles.

    Only ListRoles has a role's description and session length.
    """
    summaries = _by_name((role for page in role_pages for role in page["Roles"]), "RoleName")
    pages = list(aws.pages("iam:GetAccountAuthorizationDetails", Filter=list(filters), PaginationConfig=LARGEST_PAGE))

    def listed(key: str, *asked_by: str) -> list[Reply]:
        """Return the entities under a key, if one of these filters has asked for them."""
        return [] if set(filters).isdisjoint(asked_by) else [entity for page in pages for entity in page[key]]

    details = _by_name(listed("RoleDetailList", "Role"), "RoleName")
    roles = {name: summaries[name] | detail for name, detail in details.items() if name in summaries}
    own = _by_name(listed("Policies", "LocalManagedPolicy"), "PolicyName")
    users = _by_name(listed("UserDetailList", "User"), "UserName")
    groups = _by_name(listed("GroupDetailList", "Group"), "GroupName")
    for user in users.values():
        for name in set(map(str.lower, user.get("GroupList", ()))) & groups.keys():
            groups[name].setdefault("Members", []).append(user["UserName"])
    in_flux = summaries.keys() ^ details.keys() if "Role" in filters else set()
    return Listing(roles, own if "LocalManagedPolicy" in filters else None, in_flux, users, groups)


def _by_name(entities: Iterable[Reply], name: str) -> dict[str, Any]:
    return {entity[name].lower(): entity for entity in entities}
