"""An EC2 instance as a kind of resource. Only its security groups and its instance profile are managed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from .._aws.permissions import ANY_RESOURCE, Need, Permission, Target, actions
from .._engine.model.kinds import ResourceKind
from .._values.arns import last_segment
from .._values.errors import AwsError
from .iam import A_PROFILE, passing
from .options import WAIT

_NAMING_A_PROFILE = ("InstanceProfileName", "IamInstanceProfile")


def _on_instance(need: Need) -> Iterator[Permission]:
    params = need.params
    yield from need.on(f"instance/{params['InstanceId']}")
    if "NetworkInterface" in need.action:
        yield from need.on(f"network-interface/{params.get('NetworkInterfaceId', '*')}")
        yield from need.on(*(f"security-group/{group}" for group in params.get("Groups", ["*"])))


def _name_of_profile(need: Need) -> str:
    profile = need.params.get("IamInstanceProfile", {})
    return last_segment(profile.get("Name") or profile.get("Arn") or need.params["InstanceProfileName"])


def _on_profile(need: Need) -> Iterable[Permission]:
    return A_PROFILE.permissions(need._replace(params={"InstanceProfileName": _name_of_profile(need)}))


def _on_role_of_profile(need: Need) -> list[Permission]:
    name = _name_of_profile(need)
    # Of a profile that is yet to be made, the report finds the role among the run's other plans.
    roles = [f"instance-profile/{name}"]
    with suppress(AwsError):
        reply = need.connection.call("iam:GetInstanceProfile", {"InstanceProfileName": name}, name)
        roles = [role["Arn"] for role in reply["InstanceProfile"]["Roles"]] or roles
    return [passing(need, role, "ec2") for role in roles]


INSTANCE = ResourceKind(
    "instance",
    plural="instances",
    options={
        "instance_id": {"type": "str", "required": True},
        "security_groups": {"type": "list", "elements": "str"},
        "purge_security_groups": {"type": "bool", "default": True},
        "network_interface_id": {"type": "str"},
        "instance_profile": {"type": "str"},
        **WAIT,
    },
    maintenance_actions={
        Target(("InstanceId",), _on_instance): actions(
            "ec2",
            "ModifyNetworkInterfaceAttribute AssociateIamInstanceProfile DisassociateIamInstanceProfile "
            "ReplaceIamInstanceProfileAssociation",
        ),
        Target(_NAMING_A_PROFILE, _on_profile): ("iam:GetInstanceProfile",),
        Target(_NAMING_A_PROFILE, _on_role_of_profile): ("iam:PassRole",),
        ANY_RESOURCE: actions("ec2", "DescribeInstances DescribeSecurityGroups DescribeIamInstanceProfileAssociations"),
    },
)
