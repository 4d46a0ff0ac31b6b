"""Reading single entries of the model from AWS, and turning a listing into entries. `loader.py` caches all of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

from .._account.conventions import ANYONE, NO_SUCH_ENTITY, group_in, issuer_of
from .._account.listing import Listing, default_document
from .._account.policies.cache import read_document
from .._account.principal import Principal, providers_in
from .._account.relations import address_of
from .._account.roles.current import fresh_profile, fresh_role
from .._account.roles.read import Part, whole_role_from
from .._account.users.current import fresh_user_or_group
from .._account.users.read import user_or_group_from
from .._account.users.view import IN_GROUP
from .._aws.client import LARGEST_PAGE
from .._engine.context import TaskAws
from .._engine.model.kinds import Address, ResourceKind
from .._engine.model.view import SETTINGS, Fact
from .._engine.reads.freshness import overwrites_of_kind
from .._kinds.iam import GROUP, INSTANCE_PROFILE, POLICY, PRINCIPAL_KINDS, ROLE, USER
from .._kinds.instance import INSTANCE
from .._policy.options import parse_stored_policy
from .._values.arns import last_segment
from .._values.errors import AwsError, Match
from .._values.unknown import has_unknown
from .entries import FUNCTION, Entry, ManagedPolicy, Workload

# Takes an entry's name or, for a managed policy, its ARN. The client is in the entry's region.
Read = Callable[[TaskAws, str], "Entry | None"]


def _role(aws: TaskAws, name: str) -> Principal | None:
    role = fresh_role(aws, name, Part.ATTACHED | Part.INLINE)
    return role and Principal.of_role(role, is_live=True)


def _user_or_group(kind: ResourceKind) -> Read:
    def read(aws: TaskAws, name: str) -> Principal | None:
        held = fresh_user_or_group(aws, kind, name)
        return held and held.as_principal(is_live=True)

    return read


def _managed_policy(aws: TaskAws, arn: str) -> ManagedPolicy | None:
    document = read_document(aws, arn)
    return ManagedPolicy(arn, document) if document else None


def _function(aws: TaskAws, name: str) -> Workload | None:
    reply = aws.find("lambda:GetFunctionConfiguration", Match("ResourceNotFoundException"), FunctionName=name)
    return Workload(role=last_segment(reply["Role"])) if reply else None


def _instance(aws: TaskAws, name: str) -> Workload | None:
    reply = aws.find("ec2:DescribeInstances", Match(r"InvalidInstanceID\.\w+"), InstanceIds=[name])
    instances = (one for reservation in (reply["Reservations"] if reply else ()) for one in reservation["Instances"])
    profiles = (last_segment(instance.get("IamInstanceProfile", {}).get("Arn", "")) for instance in instances)
    return next((Workload(profile=profile) for profile in profiles), None)


READS: Mapping[str, Read] = {
    ROLE.name: _role,
    USER.name: _user_or_group(USER),
    GROUP.name: _user_or_group(GROUP),
    POLICY.name: _managed_policy,
    INSTANCE_PROFILE.name: fresh_profile,
    FUNCTION.name: _function,
    INSTANCE.name: _instance,
}


def needs_of(address: Address, name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the permissions that reading one of IAM's entries can take, whether or not it exists yet."""
    entity = address.kind.title().replace(" ", "")
    operations = [f"Get{entity}"]
    if address.kind in PRINCIPAL_KINDS:
        operations += [f"List{entity}Policies", f"Get{entity}Policy", f"ListAttached{entity}Policies"]
    operations += {USER.name: ["ListGroupsForUser"], POLICY.name: ["GetPolicyVersion"]}.get(address.kind, [])
    named_by = {"PolicyArn" if address.kind == POLICY.name else f"{entity}Name": name}
    if address.kind in (*PRINCIPAL_KINDS, POLICY.name, INSTANCE_PROFILE.name):
        yield from ((f"iam:{operation}", named_by) for operation in operations)


def entries_in(listing: Listing) -> dict[Address, Entry]:
    """Return a listing's roles, users, groups and customer managed policies."""
    principals = [Principal.of_role(whole_role_from(detail), is_live=True) for detail in listing.roles.values()]
    for kind in (USER, GROUP):
        principals += (
            user_or_group_from(kind, one).as_principal(is_live=True) for one in listing.of_kind(kind).values()
        )
    policies = (ManagedPolicy(detail["Arn"], default_document(detail)) for detail in listing.of_kind(POLICY).values())
    return {**{one.address: one for one in principals}, **{address_of(one.arn): one for one in policies}}


def list_holders(aws: TaskAws, reference: str) -> dict[Address, str]:
    """Name the principals that IAM lists for a policy, a provider or a group."""
    if group := group_in(reference):
        users = aws.find_items("iam:GetGroup", "Users", NO_SUCH_ENTITY, GroupName=group) or ()
        return {USER.address(user["UserName"]): user["UserName"] for user in users}
    if _is_trusted(reference):
        roles = aws.items("iam:ListRoles", "Roles", PaginationConfig=LARGEST_PAGE)
        return {ROLE.address(role["RoleName"]): role["RoleName"] for role in roles if _trusts(role, reference)}
    holders = {}
    for page in _pages_of_entities(aws, reference):
        for kind in PRINCIPAL_KINDS.values():
            entity = kind.name.title()
            names = (item[f"{entity}Name"] for item in page[f"Policy{entity}s"])
            holders.update({kind.address(name): name for name in names})
    return holders


def lately_linked(aws: TaskAws, reference: str) -> dict[Address, str]:
    """Name the principals that the run may lately have linked to a reference, and that IAM may not list yet."""
    facts: Set[Fact] = {("managed policy", reference), (SETTINGS, "boundary")}
    if group := group_in(reference):
        facts = {(IN_GROUP, group.lower())}
    elif _is_trusted(reference):
        facts = {("trust policy", "")}
    return {
        kind.address(entry.name): entry.name
        for kind in ([USER] if group else PRINCIPAL_KINDS.values())
        for entry in overwrites_of_kind(aws, kind)
        # A stack's entries have no facts.
        if not entry.facts or not facts.isdisjoint((section, name) for section, name, *_values in entry.facts)
    }


def _is_trusted(reference: str) -> bool:
    return reference == ANYONE or bool(issuer_of(reference))


def _trusts(role: Mapping[str, Any], reference: str) -> bool:
    return reference.lower() in map(str.lower, providers_in(parse_stored_policy(role["AssumeRolePolicyDocument"])))


def _pages_of_entities(aws: TaskAws, arn: str) -> list[Mapping[str, Any]]:
    aws.need("iam:ListEntitiesForPolicy", {"PolicyArn": arn})
    pages: list[Mapping[str, Any]] = []
    try:
        for usage in () if has_unknown(arn) else ("PermissionsPolicy", "PermissionsBoundary"):
            params = {"PolicyArn": arn, "PolicyUsageFilter": usage, "PaginationConfig": LARGEST_PAGE}
            pages += aws.pages("iam:ListEntitiesForPolicy", **params)
    except AwsError as error:
        if not NO_SUCH_ENTITY.matches(error):
            raise
    return pages
