"""IAM's kinds of resources, each with the permissions that it can need."""

from __future__ import annotations

import functools

from .._engine.model.kinds import ANY_RESOURCE, Address, ResourceKind, actions
from .._values.arns import last_segment
from .conventions import ANYONE, group_in, is_aws_managed, issuer_of

# What it takes to read any role, user or group, and so to say who gains by a change.
READS_OF_PRINCIPALS = actions("iam", "ListRoles GetAccountAuthorizationDetails GetPolicy GetPolicyVersion")
# What any holder of policies may need: its quota, the names of managed policies, and the account for its paths.
_FOR_HOLDERS = (*actions("iam", "GetAccountSummary ListPolicies"), *READS_OF_PRINCIPALS)

# A role's task manages its instance profiles, but the journal has each under an address of its own.
INSTANCE_PROFILE = ResourceKind(
    "instance profile",
    {
        "InstanceProfileName": actions(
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
    {
        "RoleName": actions(
            "iam",
            "GetRole GetRolePolicy ListRolePolicies ListAttachedRolePolicies ListInstanceProfilesForRole "
            "CreateRole UpdateRole DeleteRole UpdateAssumeRolePolicy AttachRolePolicy DetachRolePolicy PutRolePolicy "
            "DeleteRolePolicy PutRolePermissionsBoundary DeleteRolePermissionsBoundary TagRole UntagRole PassRole",
        ),
        **INSTANCE_PROFILE.maintenance_actions,
        ANY_RESOURCE: _FOR_HOLDERS,
    },
    regional=False,
    ignores_case=True,
)

POLICY = ResourceKind(
    "policy",
    {
        "PolicyName": actions(
            "iam",
            "GetPolicy GetPolicyVersion ListPolicyVersions ListEntitiesForPolicy TagPolicy UntagPolicy "
            "CreatePolicy CreatePolicyVersion SetDefaultPolicyVersion DeletePolicyVersion DeletePolicy "
            "DetachRolePolicy DetachUserPolicy DetachGroupPolicy",
        ),
        ANY_RESOURCE: ("iam:ListPolicies", *READS_OF_PRINCIPALS),
    },
    regional=False,
    ignores_case=True,
)

OIDC_PROVIDER = ResourceKind(
    "provider",
    {
        "Url": actions(
            "iam",
            "GetOpenIDConnectProvider CreateOpenIDConnectProvider DeleteOpenIDConnectProvider "
            "AddClientIDToOpenIDConnectProvider RemoveClientIDFromOpenIDConnectProvider "
            "TagOpenIDConnectProvider UntagOpenIDConnectProvider UpdateOpenIDConnectProviderThumbprint",
        ),
        ANY_RESOURCE: READS_OF_PRINCIPALS,
    },
    regional=False,
    ignores_case=True,
)

_GROUP_READS = "GetGroup GetGroupPolicy ListGroupPolicies ListAttachedGroupPolicies"
_USER_READS = "GetUser GetUserPolicy ListUserPolicies ListAttachedUserPolicies ListGroupsForUser"

USER = ResourceKind(
    "user",
    {
        "UserName": actions(
            "iam",
            f"{_USER_READS} CreateUser UpdateUser DeleteUser AttachUserPolicy DetachUserPolicy PutUserPolicy "
            "DeleteUserPolicy PutUserPermissionsBoundary DeleteUserPermissionsBoundary TagUser UntagUser "
            "GetLoginProfile DeleteLoginProfile ListAccessKeys DeleteAccessKey ListMFADevices DeactivateMFADevice "
            "ListSigningCertificates DeleteSigningCertificate ListSSHPublicKeys DeleteSSHPublicKey "
            "ListServiceSpecificCredentials DeleteServiceSpecificCredential",
        ),
        "GroupName": actions("iam", f"{_GROUP_READS} AddUserToGroup RemoveUserFromGroup"),
        ANY_RESOURCE: _FOR_HOLDERS,
    },
    regional=False,
    ignores_case=True,
)

GROUP = ResourceKind(
    "group",
    {
        "GroupName": actions(
            "iam",
            f"{_GROUP_READS} CreateGroup UpdateGroup DeleteGroup AttachGroupPolicy DetachGroupPolicy PutGroupPolicy "
            "DeleteGroupPolicy AddUserToGroup RemoveUserFromGroup",
        ),
        ANY_RESOURCE: _FOR_HOLDERS,
    },
    regional=False,
    ignores_case=True,
)

# No task manages these. They are only listed.
SAML_PROVIDER = ResourceKind("SAML provider", {}, regional=False)

PRINCIPAL_KINDS = {kind.name: kind for kind in (ROLE, USER, GROUP)}

# The relations between them, as the journal names them. A principal has managed policies, by ARN, and inline ones.
ITS_POLICIES = "policies"
ITS_INLINE_POLICIES = "inline policies"
# A role has instance profiles and tags, and a user has groups and tags.
ITS_PROFILES = "instance profiles"
ITS_TAGS = "tags"
ITS_GROUPS = "groups"
# The reasons why a principal's policies may be other than a stack's template shows.
ITS_UNREAD = "unread"


def holding(kind: ResourceKind, as_boundary: bool = False) -> str:
    """Name the relation from a policy, a provider, a group or an instance profile to its principals of one kind."""
    return f"bounded {kind.name}s" if as_boundary else f"{kind.name}s"


ITS_ROLES = holding(ROLE)


@functools.lru_cache(maxsize=4096)
def address_of(reference: str) -> Address:
    """Return the address of the managed policy, the OIDC provider or the group to which a principal refers."""
    if group := group_in(reference):
        return GROUP.address(group)
    if reference == ANYONE or issuer_of(reference):
        return OIDC_PROVIDER.address(issuer_of(reference) or ANYONE)
    # The account's own can have the same name as one of AWS's.
    return Address(POLICY.name, reference) if is_aws_managed(reference) else POLICY.address(last_segment(reference))
