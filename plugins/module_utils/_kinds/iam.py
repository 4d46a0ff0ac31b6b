"""IAM's kinds of resources."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._aws.permissions import ANY_RESOURCE, Need, Permission, Target, actions
from .._engine.model.kinds import ResourceKind
from .._values.arns import service_principals
from .._values.inputs import Spec
from .options import STATE, TAGS, WAIT


def _with_path(need: Need, resource_type: str, name: str) -> str:
    """Return the resource part of an entity's ARN. An unknown path is a wildcard, as names are unique across paths."""
    return f"{resource_type}{need.paths.get((resource_type, name.lower()), '/*/')}{name}"


def _on_entity(resource_type: str, parameter: str, need: Need) -> list[Permission]:
    """What does not exist yet is authorised without its path."""
    name = need.params[parameter]
    return need.on(f"{resource_type}/{name}", _with_path(need, resource_type, name))


def _entity(resource_type: str, parameter: str) -> Target:
    return Target((parameter,), partial(_on_entity, resource_type, parameter))


def _on_policy(need: Need) -> list[Permission]:
    return need.on(need.params["PolicyArn"]) if "PolicyArn" in need.params else _on_entity("policy", "PolicyName", need)


def _on_holders_of_policy(need: Need) -> Iterator[Permission]:
    """A policy's later holders are not known, so the permission is limited by the policy instead."""
    policy = need.arn(_with_path(need, "policy", need.params["PolicyName"]))
    yield Permission(need.action, "*", "iam:PolicyARN", (policy,))


def _on_provider(need: Need) -> list[Permission]:
    if "OpenIDConnectProviderArn" in need.params:
        return need.on(need.params["OpenIDConnectProviderArn"])
    issuer = need.params["Url"].removeprefix("https://")
    # For a URL with a path, a create has been seen to be authorised on the host alone, and on the whole issuer.
    host = issuer.partition("/")[0] if need.action.startswith(("iam:Create", "iam:Tag")) else issuer
    return need.on(f"oidc-provider/{issuer}", f"oidc-provider/{host}")


def passing(need: Need, role: str, service: str) -> Permission:
    """Return the permission to pass a role to one service."""
    return Permission(need.action, need.arn(role), "iam:PassedToService", service_principals(service, need.partition))


def _on_role_in_profile(need: Need) -> Iterator[Permission]:
    yield passing(need, _with_path(need, "role", need.params["RoleName"]), "ec2")


_A_ROLE, _A_USER, _A_GROUP = _entity("role", "RoleName"), _entity("user", "UserName"), _entity("group", "GroupName")
A_PROFILE = _entity("instance-profile", "InstanceProfileName")

# What it takes to read any role, user or group, and so to say who gains by a change.
READS_OF_PRINCIPALS = actions("iam", "ListRoles GetAccountAuthorizationDetails GetPolicy GetPolicyVersion")
# What any holder of policies may need: its quota, the names of managed policies, and the account for its paths.
_FOR_HOLDERS = (*actions("iam", "GetAccountSummary ListPolicies"), *READS_OF_PRINCIPALS)

_HOLDER_OPTIONS: Spec = {
    **STATE,
    "path": {"type": "str", "aliases": ["prefix", "path_prefix"]},
    "managed_policies": {"type": "list", "elements": "str", "aliases": ["managed_policy"]},
    "purge_policies": {"type": "bool", "default": True, "aliases": ["purge_policy", "purge_managed_policies"]},
    "inline_policies": {"type": "dict"},
    "purge_inline_policies": {"type": "bool", "default": True},
    **WAIT,
}
# In iam_user and iam_group these have no default, since amazon.aws's modules of those names only add.
PURGE_POLICIES_IF_ASKED: Spec = {
    "purge_policies": {"type": "bool", "aliases": _HOLDER_OPTIONS["purge_policies"]["aliases"]}
}
PURGE_USERS_IF_ASKED: Spec = {"purge_users": {"type": "bool"}}

# A role's task manages its instance profiles, but the journal has each under an address of its own.
INSTANCE_PROFILE = ResourceKind(
    "instance profile",
    plural="instance profiles",
    maintenance_actions={
        A_PROFILE: actions(
            "iam",
            "GetInstanceProfile CreateInstanceProfile DeleteInstanceProfile AddRoleToInstanceProfile "
            "RemoveRoleFromInstanceProfile",
        )
    },
    regional=False,
    ignores_case=True,
)

ROLE = ResourceKind(
    "role",
    plural="roles",
    listed_as="roles",
    options={
        "name": {"type": "str", "required": True, "aliases": ["role_name"]},
        **_HOLDER_OPTIONS,
        "description": {"type": "str"},
        "assume_role_policy_document": {"type": "raw"},
        "boundary": {"type": "str", "aliases": ["boundary_policy_arn"]},
        "max_session_duration": {"type": "int"},
        "instance_profiles": {"type": "list", "elements": "str"},
        "create_instance_profile": {"type": "bool", "default": False},
        "delete_instance_profile": {"type": "bool", "default": False},
        **TAGS,
    },
    maintenance_actions={
        _A_ROLE: actions(
            "iam",
            "GetRole GetRolePolicy ListRolePolicies ListAttachedRolePolicies ListInstanceProfilesForRole "
            "CreateRole UpdateRole DeleteRole UpdateAssumeRolePolicy AttachRolePolicy DetachRolePolicy PutRolePolicy "
            "DeleteRolePolicy PutRolePermissionsBoundary DeleteRolePermissionsBoundary TagRole UntagRole",
        ),
        Target(("RoleName",), _on_role_in_profile): ("iam:PassRole",),
        **INSTANCE_PROFILE.maintenance_actions,
        ANY_RESOURCE: _FOR_HOLDERS,
    },
    # For reading a linked account.
    other_actions={_A_ROLE: ("sts:AssumeRole",)},
    regional=False,
    ignores_case=True,
)

_GROUP_READS = "GetGroup GetGroupPolicy ListGroupPolicies ListAttachedGroupPolicies"

USER = ResourceKind(
    "user",
    plural="users",
    listed_as="users",
    options={
        "name": {"type": "str", "required": True, "aliases": ["user_name"]},
        **_HOLDER_OPTIONS,
        "boundary": {"type": "str", "aliases": ["boundary_policy_arn", "permissions_boundary"]},
        "groups": {"type": "list", "elements": "str"},
        "purge_groups": {"type": "bool", "default": True},
        **TAGS,
    },
    maintenance_actions={
        _A_USER: actions(
            "iam",
            "GetUser GetUserPolicy ListUserPolicies ListAttachedUserPolicies ListGroupsForUser "
            "CreateUser UpdateUser DeleteUser AttachUserPolicy DetachUserPolicy PutUserPolicy "
            "DeleteUserPolicy PutUserPermissionsBoundary DeleteUserPermissionsBoundary TagUser UntagUser "
            "GetLoginProfile DeleteLoginProfile ListAccessKeys DeleteAccessKey ListMFADevices DeactivateMFADevice "
            "ListSigningCertificates DeleteSigningCertificate ListSSHPublicKeys DeleteSSHPublicKey "
            "ListServiceSpecificCredentials DeleteServiceSpecificCredential",
        ),
        _A_GROUP: actions("iam", f"{_GROUP_READS} AddUserToGroup RemoveUserFromGroup"),
        ANY_RESOURCE: _FOR_HOLDERS,
    },
    other_actions={_A_USER: ("iam:GetAccessKeyLastUsed",), ANY_RESOURCE: ("iam:ListUsers",)},
    regional=False,
    ignores_case=True,
)

GROUP = ResourceKind(
    "group",
    plural="groups",
    listed_as="groups",
    options={
        "name": {"type": "str", "required": True, "aliases": ["group_name"]},
        **_HOLDER_OPTIONS,
        "users": {"type": "list", "elements": "str"},
        "purge_users": {"type": "bool", "default": True},
    },
    maintenance_actions={
        _A_GROUP: actions(
            "iam",
            f"{_GROUP_READS} CreateGroup UpdateGroup DeleteGroup AttachGroupPolicy DetachGroupPolicy PutGroupPolicy "
            "DeleteGroupPolicy AddUserToGroup RemoveUserFromGroup",
        ),
        ANY_RESOURCE: _FOR_HOLDERS,
    },
    regional=False,
    ignores_case=True,
)

PRINCIPAL_KINDS = {kind.name: kind for kind in (ROLE, USER, GROUP)}

POLICY = ResourceKind(
    "policy",
    plural="policies",
    listed_as="policies",
    options={
        "name": {"type": "str", "required": True, "aliases": ["policy_name"]},
        **STATE,
        "path": {"type": "str", "aliases": ["prefix", "path_prefix"]},
        "description": {"type": "str", "aliases": ["policy_description"]},
        "policy": {"type": "raw"},
        "make_default": {"type": "bool", "default": True},
        "only_version": {"type": "bool", "default": False},
        **TAGS,
        **WAIT,
    },
    maintenance_actions={
        Target(("PolicyName", "PolicyArn"), _on_policy): actions(
            "iam",
            "GetPolicy GetPolicyVersion ListPolicyVersions ListEntitiesForPolicy TagPolicy UntagPolicy "
            "CreatePolicy CreatePolicyVersion SetDefaultPolicyVersion DeletePolicyVersion DeletePolicy",
        ),
        Target(("PolicyName",), _on_holders_of_policy): actions(
            "iam", "DetachRolePolicy DetachUserPolicy DetachGroupPolicy"
        ),
        ANY_RESOURCE: ("iam:ListPolicies", *READS_OF_PRINCIPALS),
    },
    regional=False,
    ignores_case=True,
)

OIDC_PROVIDER = ResourceKind(
    "provider",
    plural="providers",
    listed_as="oidc_providers",
    options={
        "url": {"type": "str", "required": True},
        **STATE,
        "client_ids": {"type": "list", "elements": "str"},
        "purge_client_ids": {"type": "bool", "default": True},
        "thumbprints": {"type": "list", "elements": "str"},
        **TAGS,
        **WAIT,
    },
    maintenance_actions={
        Target(("Url", "OpenIDConnectProviderArn"), _on_provider): actions(
            "iam",
            "GetOpenIDConnectProvider CreateOpenIDConnectProvider DeleteOpenIDConnectProvider "
            "AddClientIDToOpenIDConnectProvider RemoveClientIDFromOpenIDConnectProvider "
            "TagOpenIDConnectProvider UntagOpenIDConnectProvider UpdateOpenIDConnectProviderThumbprint",
        ),
        ANY_RESOURCE: READS_OF_PRINCIPALS,
    },
    other_actions={ANY_RESOURCE: ("iam:ListOpenIDConnectProviders",)},
    regional=False,
    ignores_case=True,
)

# No task manages these. They are only listed.
SAML_PROVIDER = ResourceKind(
    "SAML provider",
    plural="SAML providers",
    listed_as="saml_providers",
    other_actions={ANY_RESOURCE: ("iam:ListSAMLProviders",)},
    regional=False,
)
