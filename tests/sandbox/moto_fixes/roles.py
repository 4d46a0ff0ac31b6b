"""Roles and instance profiles."""

import json

from moto.core.responses import EmptyResult
from moto.iam.exceptions import (
    EntityAlreadyExists,
    IAMException,
    LimitExceededException,
    NotFoundException,
)
from moto.iam.responses import IamResponse

from .patching import Iam, around, method

ATTACHMENT_QUOTA = 10
INLINE_QUOTA = 10240


class UnmodifiableEntity(IAMException):
    code = "UnmodifiableEntity"


@around(Iam, "__init__")
def roles_are_indexed(original, iam, *args, **kwargs):
    iam.roles_by_name = {}
    original(iam, *args, **kwargs)


@method(Iam)
def get_role(iam, role_name):
    if role_name.lower() not in iam.roles_by_name:
        raise NotFoundException(f"The role with name {role_name} cannot be found.")
    return iam.roles_by_name[role_name.lower()]


@around(Iam, "create_role")
def role_names_ignore_case(original, iam, name, *args, **kwargs):
    if name.lower() in iam.roles_by_name:
        raise EntityAlreadyExists(f"Role with name {name} already exists.")
    iam.roles_by_name[name.lower()] = role = original(iam, name, *args, **kwargs)
    return role


@method(Iam)
def trusting(iam, role):
    arn = json.dumps(role.arn)
    return [other for other in iam.roles.values() if arn in other.assume_role_policy_document]


@around(Iam, "delete_role")
def a_deleted_principal_shows_its_unique_id(original, iam, name):
    role = iam.get_role(name)
    original(iam, role.name)
    del iam.roles_by_name[name.lower()]
    for other in iam.trusting(role):
        document = json.loads(other.assume_role_policy_document)
        for statement in document["Statement"]:
            principal = json.dumps(statement["Principal"]).replace(json.dumps(role.arn), json.dumps(role.id))
            statement["Principal"] = json.loads(principal)
        other.assume_role_policy_document = json.dumps(document)


@method(IamResponse)
def update_role(response):
    role = response.backend.get_role(response._get_param("RoleName"))
    role.description = response._get_param("Description", role.description)
    role.max_session_duration = response._get_param("MaxSessionDuration", role.max_session_duration)
    return EmptyResult()


@around(IamResponse, "attach_role_policy")
@around(IamResponse, "delete_role")
@around(IamResponse, "put_role_permissions_boundary")
@around(IamResponse, "put_role_policy")
@around(IamResponse, "update_assume_role_policy")
def a_service_linked_role_is_protected(original, response):
    role = response.backend.get_role(response._get_param("RoleName"))
    if role._linked_service:
        raise UnmodifiableEntity(
            f"Cannot perform the operation on the protected role '{role.name}' - this role is only modifiable by AWS"
        )
    return original(response)


@around(Iam, "put_role_policy")
def inline_policies_share_a_quota(original, iam, role_name, name, document):
    role = iam.get_role(role_name)
    if len("".join("".join({**role.policies, name: document}.values()).split())) > INLINE_QUOTA:
        raise LimitExceededException(f"Maximum policy size of {INLINE_QUOTA} bytes exceeded for role {role.name}")
    return original(iam, role_name, name, document)


@method(Iam)
def attach_role_policy(iam, arn, name):
    role = iam.get_role(name)
    if arn not in iam.managed_policies:
        raise NotFoundException(f"Policy {arn} does not exist or is not attachable.")
    if arn not in role.managed_policies and len(role.managed_policies) >= ATTACHMENT_QUOTA:
        raise LimitExceededException(f"Cannot exceed quota for PoliciesPerRole: {ATTACHMENT_QUOTA}")
    iam.managed_policies[arn].attach_to(role)


@method(Iam)
def detach_role_policy(iam, arn, name):
    role = iam.get_role(name)
    if arn not in role.managed_policies:
        raise NotFoundException(f"Policy {arn} was not found.")
    iam.managed_policies[arn].detach_from(role)


@around(IamResponse, "create_role")
@around(IamResponse, "put_role_permissions_boundary")
def boundaries_must_exist(original, response):
    arn = response._get_param("PermissionsBoundary")
    if arn and arn not in response.backend.managed_policies:
        raise NotFoundException(f"Scope ARN: {arn} does not exist or is not attachable.")
    return original(response)


@around(Iam, "create_instance_profile")
def profile_ids_have_their_prefix(original, *args, **kwargs):
    profile = original(*args, **kwargs)
    profile.id = f"AIPA{profile.id[:17].upper()}"
    return profile


@around(Iam, "get_instance_profiles_for_role")
def a_missing_role_has_no_list_of_profiles(original, iam, role_name):
    return original(iam, iam.get_role(role_name).name)


@around(Iam, "remove_role_from_instance_profile")
def removing_an_absent_role_is_an_error(original, iam, profile, name):
    if iam.get_role(name) not in iam.get_instance_profile(profile).roles:
        raise NotFoundException(f"The role with name {name} cannot be found.")
    return original(iam, profile, name)
