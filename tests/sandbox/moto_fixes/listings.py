"""Listings that filter and come in pages, and stay fast in a large account."""

from collections import defaultdict
from datetime import datetime
from html import escape

from moto.core.responses import ActionResult
from moto.iam.responses import IamResponse

from .patching import method
from .policies import local_policies, with_boundary_counts

PAGE = 100


def page(response, names, entries, largest=1000):
    """`entries` are pairs of a list's name and an entity. A marker is a place in their order, as at AWS."""
    marker, size = response._get_param("Marker", ""), min(response._get_param("MaxItems", PAGE), largest)
    placed = sorted((f"{names.index(name)}{entity.name.lower()}/{entity.id}", name, entity) for name, entity in entries)
    rest = [entry for entry in placed if entry[0] >= marker]
    lists = {name: [entity for _place, kind, entity in rest[:size] if kind == name] for name in names}
    return {**lists, "IsTruncated": len(rest) > size, "Marker": rest[size][0] if len(rest) > size else None}


@method(IamResponse)
def list_roles(response):
    prefix = response._get_param("PathPrefix", "/")
    roles = [("Roles", role) for role in response.backend.roles.values() if role.path.startswith(prefix)]
    return ActionResult(page(response, ["Roles"], roles))


@method(IamResponse)
def list_policies(response):
    """moto's serializer takes half a second for AWS's policies, so this writes the reply itself."""
    given = response._get_param
    found = response.backend.list_policies(
        given("OnlyAttached", False), given("PathPrefix", "/"), given("Scope", "All")
    )
    result = page(response, ["Policies"], [("Policies", policy) for policy in found])
    members = "".join(f"<member>{as_xml(policy_summary(policy))}</member>" for policy in result.pop("Policies"))
    body = f"<ListPoliciesResult><Policies>{members}</Policies>{as_xml(result)}</ListPoliciesResult>"
    return f"<ListPoliciesResponse>{body}</ListPoliciesResponse>"


def as_xml(fields):
    def text(value):
        if isinstance(value, datetime):
            return f"{value.replace(tzinfo=None).isoformat()}Z"
        return str(value).lower() if isinstance(value, bool) else escape(str(value))

    return "".join(f"<{name}>{text(value)}</{name}>" for name, value in fields.items() if value is not None)


@method(IamResponse)
def get_account_authorization_details(response):
    iam = response.backend
    sources = {
        "User": ("UserDetailList", iam.users.values()),
        "Group": ("GroupDetailList", iam.groups.values()),
        "Role": ("RoleDetailList", iam.roles.values()),
        "LocalManagedPolicy": ("Policies", local_policies(iam)),
        "AWSManagedPolicy": ("Policies", (policy for policy in iam.aws_managed_policies if policy.attachment_count)),
    }
    chosen = [sources[kind] for kind in set(response._get_param("Filter") or sources)]
    names = list(dict.fromkeys(name for name, _entities in sources.values()))
    result = page(response, names, [(name, entity) for name, entities in chosen for entity in entities], PAGE)
    result["Policies"] = [policy_detail(policy) for policy in with_boundary_counts(iam, result["Policies"])]
    profiles = defaultdict(list)
    for profile in iam.instance_profiles.values():
        for role in profile.roles:
            profiles[role.id].append(profile)
    result["RoleDetailList"] = [role_detail(role, profiles[role.id]) for role in result["RoleDetailList"]]
    return ActionResult(result)


def policy_detail(policy):
    """AWS returns every version of its own policies. moto has only the latest, which stands in for the others."""
    versions = policy.policy_version_list
    if ":aws:policy/" in policy.arn:
        older = reversed(range(1, int(policy.default_version_id.removeprefix("v"))))
        versions += [{**versions[0], "VersionId": f"v{number}", "IsDefaultVersion": False} for number in older]
    return {**policy_summary(policy), "PolicyVersionList": versions}


def policy_summary(policy):
    return {
        "PolicyName": policy.name,
        "PolicyId": policy.id,
        "Arn": policy.arn,
        "Path": policy.path,
        "DefaultVersionId": policy.default_version_id,
        "AttachmentCount": policy.attachment_count,
        "PermissionsBoundaryUsageCount": policy.permissions_boundary_usage_count,
        "IsAttachable": True,
        "CreateDate": policy.create_date,
        "UpdateDate": policy.update_date,
    }


def role_detail(role, profiles):
    return {
        "Path": role.path,
        "RoleName": role.name,
        "RoleId": role.id,
        "Arn": role.arn,
        "CreateDate": role.create_date,
        "AssumeRolePolicyDocument": role.assume_role_policy_document,
        "InstanceProfileList": profiles,
        "RolePolicyList": role.role_policy_list,
        "AttachedManagedPolicies": role.attached_managed_policies,
        "PermissionsBoundary": role.permissions_boundary,
        "Tags": role.tags,
        "RoleLastUsed": role.role_last_used,
    }


@method(IamResponse)
def list_entities_for_policy(response):
    iam, given = response.backend, response._get_param
    arn, usage = iam.get_policy(given("PolicyArn")).arn, given("PolicyUsageFilter")

    def uses(entity):
        attached = arn in entity.managed_policies and usage != "PermissionsBoundary"
        bounded = arn == getattr(entity, "permissions_boundary_arn", None) and usage != "PermissionsPolicy"
        return (attached or bounded) and entity.path.startswith(given("PathPrefix", "/"))

    tables = {"Role": iam.roles, "User": iam.users, "Group": iam.groups}
    kinds = [given("EntityFilter")] if given("EntityFilter") in tables else tables
    found = [(f"Policy{kind}s", entity) for kind in kinds for entity in tables[kind].values() if uses(entity)]
    return ActionResult(page(response, [f"Policy{kind}s" for kind in tables], found))
