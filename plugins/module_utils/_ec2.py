"""An EC2 instance's security groups and instance profile as a resource."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ._aws.api import UNKNOWN, Aws
from ._aws.connection import Reply
from ._aws.shapes import last_segment
from ._converge.plan import Blocker, Call, Done, Lagging, Outdated, Plan
from ._converge.resource import Resource, Result, parse_wait
from ._errors import Match, TaskError
from ._inputs import Options

_GROUP_ID = re.compile(r"sg-[0-9a-f]+")
_GROUP_ERRORS = (Lagging("InvalidGroup.NotFound"), Lagging("InvalidNetworkInterfaceID.NotFound"))
_PROFILE_ERRORS = (
    Lagging("InvalidParameterValue", "Invalid IAM Instance Profile"),
    Lagging("InvalidInstanceID.NotFound"),
    Lagging("IncorrectInstanceState"),
    Outdated("IncorrectState"),
)


@dataclass(frozen=True)
class Access:
    interface_id: str = UNKNOWN
    groups: frozenset[str] = frozenset()
    profile_arn: str = ""
    association_id: str = UNKNOWN
    stopped: bool = False
    # Ids for the task's group names, and what the task names that AWS does not have.
    group_ids: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()


class InstanceAccessResource(Resource[Access]):
    def __init__(self, options: Options) -> None:
        self._id, self._interface_id = options["instance_id"], options["network_interface_id"]
        self._groups, self._purge = options["security_groups"], options["purge_security_groups"]
        self._profile = options["instance_profile"]
        if self._groups == [] and self._purge:
            raise TaskError("security_groups is empty, and a network interface needs at least one group.")
        self.title = f"instance {self._id}"
        self.wait = parse_wait(options)

    def read(self, aws: Aws) -> Access:
        reply = aws.find("ec2:DescribeInstances", Match("InvalidInstanceID.NotFound"), InstanceIds=[self._id])
        if not reply or not reply["Reservations"]:
            return Access(missing=(self.title,))
        instance = reply["Reservations"][0]["Instances"][0]
        if (status := instance["State"]["Name"]) in ("shutting-down", "terminated"):
            raise TaskError(f"Instance {self._id} is {status}, and can no longer be changed.")
        access = replace(
            self._read_groups(aws, instance),
            profile_arn=instance.get("IamInstanceProfile", {}).get("Arn", ""),
            stopped=status in ("stopping", "stopped"),
        )
        return self._with_association(aws, access) if self._profile_differs(access) else access

    def plan(self, current: Access) -> Plan:
        missing = Blocker(f"AWS has no {' and no '.join(current.missing)}. Check the spelling and the region.")
        return Plan((*self._set_groups(current), *self._set_profile(current)), missing if current.missing else None)

    def predict(self, aws: Aws, current: Access) -> Access:
        arn = current.profile_arn
        if self._profile_differs(current):
            by_name = self._profile and not self._profile.startswith("arn:")
            arn = aws.identity.iam_arn(f"instance-profile/{self._profile}") if by_name else self._profile
        return replace(current, groups=self._wanted_groups(current), profile_arn=arn)

    def view(self, state: Access) -> Result:
        return {"security_groups": sorted(state.groups), "instance_profile": state.profile_arn}

    def report(self, state: Access) -> Result:
        return {"instance": {"instance_id": self._id, "network_interface_id": state.interface_id, **self.view(state)}}

    def _read_groups(self, aws: Aws, instance: Reply) -> Access:
        interface = next(filter(self._is_chosen, instance["NetworkInterfaces"]), None)
        if interface is None:
            return Access(missing=(f"network interface {self._interface_id} on {self.title}",))
        ids = {group["GroupName"]: group["GroupId"] for group in interface["Groups"]}
        attached = frozenset(ids.values())
        if names := [name for name in self._groups or () if name not in ids and not _GROUP_ID.fullmatch(name)]:
            filters = [{"Name": "vpc-id", "Values": [interface["VpcId"]]}, {"Name": "group-name", "Values": names}]
            found = aws.items("ec2:DescribeSecurityGroups", "SecurityGroups", Filters=filters)
            ids.update((group["GroupName"], group["GroupId"]) for group in found)
        missing = tuple(f"security group {name} in {interface['VpcId']}" for name in names if name not in ids)
        return Access(interface["NetworkInterfaceId"], attached, group_ids=ids, missing=missing)

    def _is_chosen(self, interface: Reply) -> bool:
        if self._interface_id:
            return bool(interface["NetworkInterfaceId"] == self._interface_id)
        return not interface["Attachment"]["DeviceIndex"] and not interface["Attachment"].get("NetworkCardIndex")

    def _with_association(self, aws: Aws, access: Access) -> Access:
        if not access.profile_arn:
            return access
        filters = [{"Name": "instance-id", "Values": [self._id]}]
        action = "ec2:DescribeIamInstanceProfileAssociations"
        for association in aws.items(action, "IamInstanceProfileAssociations", Filters=filters):
            if association["State"] in ("associated", "associating"):
                access = replace(access, association_id=association["AssociationId"])
        if access.association_id == UNKNOWN:
            return replace(access, missing=(*access.missing, f"settled profile association for {self.title}"))
        # A stopped instance gives up its profile before it gets the next, so the next must exist.
        if access.stopped and self._profile:
            name = last_segment(self._profile)
            found = aws.find("iam:GetInstanceProfile", Match("NoSuchEntity"), InstanceProfileName=name)
            if not found or not self._names_profile(found["InstanceProfile"]["Arn"]):
                return replace(access, missing=(*access.missing, f"instance profile {self._profile}"))
        return access

    def _wanted_groups(self, current: Access) -> frozenset[str]:
        named = frozenset(current.group_ids.get(group, group) for group in self._groups or ())
        return named if self._groups and self._purge else named | current.groups

    def _profile_differs(self, current: Access) -> bool:
        return self._profile is not None and not self._names_profile(current.profile_arn)

    def _names_profile(self, arn: str) -> bool:
        return self._profile.lower() in (arn.lower(), last_segment(arn).lower())

    def _set_groups(self, current: Access) -> Iterator[Call]:
        """ModifyInstanceAttribute fails on an instance with several interfaces, so the interface is changed."""
        if (wanted := self._wanted_groups(current)) != current.groups:
            params = {"NetworkInterfaceId": current.interface_id, "Groups": sorted(wanted)}
            reason = f"set groups {', '.join(sorted(wanted))}"
            yield Call("ec2:ModifyNetworkInterfaceAttribute", current.interface_id, reason, params, _GROUP_ERRORS)

    def _set_profile(self, current: Access) -> Iterator[Call]:
        """EC2 replaces a profile in one step only on a running instance."""
        if not self._profile_differs(current):
            return
        association = {"AssociationId": current.association_id}
        replacing = current.profile_arn and self._profile and not current.stopped
        if current.profile_arn and not replacing:
            reason = f"remove profile {last_segment(current.profile_arn)}"
            errors = (Done("InvalidAssociationID.NotFound"), Outdated("IncorrectState"))
            yield Call("ec2:DisassociateIamInstanceProfile", self._id, reason, association, errors)
        if replacing:
            yield self._give_profile("ReplaceIamInstanceProfileAssociation", self._profile, **association)
        elif self._profile:
            associate = functools.partial(self._give_profile, "AssociateIamInstanceProfile", InstanceId=self._id)
            restores = (associate(current.profile_arn),) if current.profile_arn else ()
            yield replace(associate(self._profile), restores=restores)

    def _give_profile(self, operation: str, profile: str, **params: str) -> Call:
        named = {"IamInstanceProfile": {"Arn" if profile.startswith("arn:") else "Name": profile}, **params}
        reason = f"set profile {last_segment(profile)}"
        return Call(f"ec2:{operation}", self._id, reason, named, _PROFILE_ERRORS, implies=("iam:PassRole",))
