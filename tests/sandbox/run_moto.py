"""Serve moto on a loopback port, corrected where it differs from AWS."""

import logging
import sys

from moto.core.responses import ActionResult
from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.ec2.models.iam_instance_profile import IamInstanceProfileAssociationBackend as Associations
from moto.iam import models
from moto.iam.exceptions import LimitExceededException, NotFoundException
from moto.iam.responses import IamResponse
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

Iam = models.IAMBackend
ATTACHMENT_QUOTA = 10
DETAILS_PER_PAGE = 100


def around(owner, name):
    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))
        return wrapper

    return install


# These refuse documents that AWS accepts, such as numbers in conditions.
models.IAMPolicyDocumentValidator.validate = lambda self: None
models.IAMTrustPolicyDocumentValidator.validate = lambda self: None


@around(Iam, "get_role")
def role_names_ignore_case(original, iam, name):
    return next((role for role in iam.get_roles() if role.name.lower() == name.lower()), None) or original(iam, name)


@around(Iam, "tag_role")
def tag_keys_ignore_case(original, iam, name, tags):
    role = iam.get_role(name)
    role.tags = [tag for tag in role.tags if tag["Key"].lower() not in {new["Key"].lower() for new in tags}]
    return original(iam, name, tags)


@around(Iam, "attach_role_policy")
def attachments_have_a_quota(original, iam, arn, name):
    attached = iam.get_role(name).managed_policies
    if arn not in attached and len(attached) >= ATTACHMENT_QUOTA:
        raise LimitExceededException(f"Cannot exceed quota for PoliciesPerRole: {ATTACHMENT_QUOTA}")
    return None if arn in attached else original(iam, arn, name)


@around(IamResponse, "create_role")
@around(IamResponse, "put_role_permissions_boundary")
def boundaries_must_exist(original, response):
    arn = response._get_param("PermissionsBoundary")
    if arn and arn not in response.backend.managed_policies:
        raise NotFoundException(f"Scope ARN: {arn} does not exist or is not attachable.")
    return original(response)


@around(Iam, "remove_role_from_instance_profile")
def removing_an_absent_role_is_an_error(original, iam, profile, name):
    if iam.get_role(name) not in iam.get_instance_profile(profile).roles:
        raise NotFoundException(f"The role with name {name} cannot be found.")
    return original(iam, profile, name)


@around(Iam, "get_policy")
def boundaries_are_counted(original, iam, arn):
    policy = original(iam, arn)
    policy.permissions_boundary_usage_count = sum(role.permissions_boundary_arn == arn for role in iam.get_roles())
    return policy


@around(IamResponse, "get_account_authorization_details")
def details_come_in_pages(original, response):
    roles, start = list(response.backend.get_roles()), int(response._get_param("Marker") or 0)
    end = start + DETAILS_PER_PAGE
    more = {"IsTruncated": True, "Marker": str(end)} if end < len(roles) else {"IsTruncated": False}
    return ActionResult({"RoleDetailList": roles[start:end], **more})


@around(Associations, "replace_iam_instance_profile_association")
def the_instance_shows_its_new_profile(original, *args, **kwargs):
    association = original(*args, **kwargs)
    association.instance.iam_instance_profile = {
        "Arn": association.iam_instance_profile.arn,
        "Id": association.association_id,
    }
    return association


# moto shows the instance's first groups on its interface for ever.
NetworkInterface.group_set = property(lambda self: self._group_set or self.instance.security_groups)

if __name__ == "__main__":
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    # One thread, because moto's checks and writes are not atomic.
    make_server("127.0.0.1", int(sys.argv[1]), DomainDispatcherApplication(create_backend_app)).serve_forever()
