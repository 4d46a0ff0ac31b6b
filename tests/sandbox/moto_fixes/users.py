"""Users and groups: boundaries, tags, service credentials, quotas, and what keeps them from being deleted."""

import secrets

from moto.core.responses import ActionResult, EmptyResult
from moto.iam.exceptions import DeleteConflictException, LimitExceededException, NotFoundException
from moto.iam.models import Role, User
from moto.iam.responses import IamResponse

from .patching import Iam, around, method
from .roles import ATTACHMENT_QUOTA, boundaries_must_exist
from .tags import merged

GROUP_QUOTA = 10
INLINE_QUOTAS = {"user": 2048, "group": 5120}

User.permissions_boundary_arn = None
User.permissions_boundary = Role.permissions_boundary
User.service_credentials = ()
# moto keeps them in a table of its own, whose history would not be kept.
User.tags = ()


@around(IamResponse, "create_user")
def a_new_user_may_have_a_boundary(original, response):
    result = boundaries_must_exist(original, response)
    user = response.backend.get_user(response._get_param("UserName"))
    user.id = f"AIDA{user.id[:17].upper()}"
    user.permissions_boundary_arn = response._get_param("PermissionsBoundary")
    response.backend.tag_user(user.name, response._get_param("Tags", []))
    return result


@method(IamResponse)
def put_user_permissions_boundary(response):
    def put(response):
        user = response.backend.get_user(response._get_param("UserName"))
        user.permissions_boundary_arn = response._get_param("PermissionsBoundary")
        return EmptyResult()

    return boundaries_must_exist(put, response)


@method(IamResponse)
def delete_user_permissions_boundary(response):
    response.backend.get_user(response._get_param("UserName")).permissions_boundary_arn = None
    return EmptyResult()


@method(Iam)
def tag_user(iam, name, tags):
    user = iam.get_user(name)
    user.tags = list(merged(iam, user.tags, tags, str.lower).values())


@method(Iam)
def untag_user(iam, name, keys):
    user = iam.get_user(name)
    user.tags = [tag for tag in user.tags if tag["Key"].lower() not in map(str.lower, keys)]


@method(IamResponse)
def create_service_specific_credential(response):
    user = response.backend.get_user(response._get_param("UserName"))
    credential = {"ServiceSpecificCredentialId": f"ACCA{secrets.token_hex(8).upper()}", "UserName": user.name}
    user.service_credentials = [*user.service_credentials, credential]
    return ActionResult({"ServiceSpecificCredential": credential})


@method(IamResponse)
def list_service_specific_credentials(response):
    user = response.backend.get_user(response._get_param("UserName"))
    return ActionResult({"ServiceSpecificCredentials": list(user.service_credentials)})


@method(IamResponse)
def delete_service_specific_credential(response):
    user, name = (
        response.backend.get_user(response._get_param("UserName")),
        response._get_param("ServiceSpecificCredentialId"),
    )
    kept = [one for one in user.service_credentials if one["ServiceSpecificCredentialId"] != name]
    if len(kept) == len(user.service_credentials):
        raise NotFoundException(f"No such credential {name} exists")
    user.service_credentials = kept
    return EmptyResult()


@around(Iam, "delete_user")
def a_user_goes_only_with_nothing_left(original, iam, name):
    user = iam.get_user(name)
    credentials = (user.password, user.access_keys, user.ssh_public_keys, user.signing_certificates, user.mfa_devices)
    if any(credentials) or user.service_credentials or iam.get_groups_for_user(name):
        raise DeleteConflictException("Cannot delete entity, must remove referenced objects first.")
    return original(iam, name)


@around(Iam, "delete_group")
def a_group_goes_only_with_nothing_left(original, iam, name):
    group = iam.get_group(name)
    if group.users or group.policies or group.managed_policies:
        raise DeleteConflictException("Cannot delete entity, must remove users and policies first.")
    return original(iam, name)


@around(Iam, "update_group")
def a_group_can_get_a_new_path_alone(original, iam, name, new_name, new_path):
    iam.get_group(name).path = new_path or iam.get_group(name).path
    return original(iam, name, new_name, new_path)


@around(Iam, "add_user_to_group")
def a_user_has_few_groups(original, iam, group, user):
    if len({iam.get_group(group), *iam.get_groups_for_user(user)}) > GROUP_QUOTA:
        raise LimitExceededException(f"Cannot exceed quota for GroupsPerUser: {GROUP_QUOTA}")
    return original(iam, group, user)


def keep_to_the_quotas(kind):
    def put(original, iam, name, policy, document):
        held = {**getattr(iam, f"get_{kind}")(name).policies, policy: document}
        if len("".join("".join(held.values()).split())) > INLINE_QUOTAS[kind]:
            raise LimitExceededException(
                f"Maximum policy size of {INLINE_QUOTAS[kind]} bytes exceeded for {kind} {name}"
            )
        return original(iam, name, policy, document)

    def attach(iam, arn, name):
        holder = getattr(iam, f"get_{kind}")(name)
        if arn not in iam.managed_policies:
            raise NotFoundException(f"Policy {arn} does not exist or is not attachable.")
        if len({arn, *holder.managed_policies}) > ATTACHMENT_QUOTA:
            raise LimitExceededException(f"Cannot exceed quota for PoliciesPer{kind.title()}: {ATTACHMENT_QUOTA}")
        iam.managed_policies[arn].attach_to(holder)

    around(Iam, f"put_{kind}_policy")(put)
    setattr(Iam, f"attach_{kind}_policy", attach)


keep_to_the_quotas("user")
keep_to_the_quotas("group")
