"""An EC2 instance's security groups and instance profile as a resource."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._access.entries import Workload
from .._account.conventions import NO_SUCH_ENTITY
from .._aws.client import Aws
from .._aws.replies import Reply, only_item
from .._engine.context import TaskAws
from .._engine.model.effect import Effect, Found, link_changes
from .._engine.model.kinds import Address
from .._engine.model.plan import Blocker, Call, Done, Lagging, Outdated, Plan
from .._engine.model.resource import Resource, Result, Watched, parse_wait
from .._engine.model.view import ANYTHING, SETTINGS, Fact, View
from .._engine.reads.effects import net_effect_at
from .._iam.references import References
from .._kinds.instance import INSTANCE
from .._values.arns import last_segment
from .._values.errors import Match, TaskError
from .._values.inputs import Options, require_format
from .._values.unknown import UNKNOWN, has_unknown

_GROUP_ID = re.compile(r"sg-[0-9a-f]+")
_GROUP_ERRORS = (Lagging("InvalidGroup.NotFound"), Lagging("InvalidNetworkInterfaceID.NotFound"))
_PROFILE_ERRORS = (
    Lagging("InvalidParameterValue", "Invalid IAM Instance Profile"),
    Lagging("InvalidInstanceID.NotFound"),
    Lagging("IncorrectInstanceState"),
    Outdated("IncorrectState"),
)
_PROFILE_SECTIONS = ("instance profile", "_profile id")
_READS = ("ec2:DescribeInstances", "ec2:DescribeSecurityGroups", "ec2:DescribeIamInstanceProfileAssociations")


@dataclass(frozen=True)
class InstanceAccess:
    """An instance's profile, and the security groups of one of its network interfaces.

    `account` is empty if the instance was not found.
    """

    account: str = ""
    interface_id: str = UNKNOWN
    groups: frozenset[str] = frozenset()
    # Its ARN or, in a prediction, perhaps just its name.
    profile: str = ""
    # Whether the profile was deleted since it was associated, and another now has its name.
    profile_superseded: bool = False
    association_id: str = UNKNOWN
    stopped: bool = False
    # Ids for the task's group names, and what the task names that AWS does not have.
    group_ids: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()


class InstanceAccessResource(Resource[InstanceAccess]):
    """The security groups and the instance profile of an instance that something else has launched."""

    kind = INSTANCE

    def __init__(self, options: Options) -> None:
        self._id, self._interface_id = options["instance_id"], options["network_interface_id"]
        self._groups, self._purge = options["security_groups"], options["purge_security_groups"]
        self._profile = options["instance_profile"]
        require_format("instance_id", self._id, rf"i-[0-9a-f]+|{UNKNOWN}", "give an id such as i-0123abcd")
        require_format("network_interface_id", self._interface_id, rf"eni-[0-9a-f]+|{UNKNOWN}", "give an id, eni-...")
        for group in self._groups or ():
            require_format("security_groups", group or "", r".*\S.*", "give a group's id or name")
        if self._groups == [] and self._purge:
            raise TaskError("security_groups is empty, and a network interface needs at least one group.")
        self.name = self._id
        self.wait = parse_wait(options)
        self.named_by = {"InstanceId": self._id}

    @classmethod
    def observing(cls, watched: Watched) -> InstanceAccessResource:
        return cls(watched.options(instance_id=watched.name, purge_security_groups=False, **watched.scope))

    def read(self, aws: TaskAws) -> InstanceAccess:
        reply = aws.find("ec2:DescribeInstances", Match("InvalidInstanceID.NotFound"), InstanceIds=[self._id])
        if reply is None or not reply["Reservations"]:
            return InstanceAccess(missing=(self.title,))
        reservation = reply["Reservations"][0]
        instance = only_item(reservation, "Instances")
        status = instance["State"]["Name"]
        if status in ("shutting-down", "terminated"):
            raise TaskError(f"Instance {self._id} is {status}, and can no longer be changed.")
        associated = instance.get("IamInstanceProfile", {})
        access = replace(
            self._read_groups(aws, instance),
            account=reservation["OwnerId"],
            profile=associated.get("Arn", ""),
            stopped=status in ("stopping", "stopped"),
        )
        net_effect = net_effect_at(aws, self.kind, self.locate(access))
        access = replace(access, groups=frozenset(net_effect.linked(_groups_section(access), access.groups)))
        if net_effect.state is not None:
            return replace(access, profile=net_effect.state["profile"])
        if associated and self._profile and not self._profile_differs(access):
            access = self._with_profile_compared_by_id(aws, access, associated["Id"])
        return self._with_association(aws, access) if self._profile_differs(access) else access

    def effects(self, before: InstanceAccess, after: InstanceAccess) -> Iterator[Effect]:
        state = {"profile": after.profile} if self._profile_differs(before) else None
        groups = link_changes(before.groups, after.groups)
        # An instance keeps a profile that has been deleted, and so has no role.
        found = Found(Workload(profile="" if before.profile_superseded else last_segment(before.profile)))
        yield Effect(self.kind, self.locate(before), state, {_groups_section(after): groups}, found=found)

    def check_references(self, aws: TaskAws, before: InstanceAccess, after: InstanceAccess) -> Iterable[str]:
        if before.missing or not after.profile or has_unknown(after.profile) or not self._profile_differs(before):
            return ()
        return References().missing_profile(aws, last_segment(after.profile))

    def plan(self, current: InstanceAccess) -> Plan[InstanceAccess]:
        profile = self._profile if self._profile_differs(current) else current.profile
        after = replace(current, groups=self._wanted_groups(current), profile=profile, profile_superseded=False)
        missing = Blocker(f"AWS has no {' and no '.join(current.missing)}. Check the spelling and the region.")
        # A stopped instance has no profile between losing the old one and getting the new.
        has_gap = current.stopped and profile != current.profile
        return Plan(
            replace(after, account=current.account or UNKNOWN),
            (*self._set_groups(current), *self._set_profile(current)),
            missing if current.missing else None,
            later_reads=(*_READS, "iam:GetInstanceProfile") if self._profile else _READS,
            passes_through=(replace(after, profile=""),) if has_gap else (),
        )

    def view(self, state: InstanceAccess) -> View:
        if not state.account:
            return {}
        return {
            SETTINGS: {"network interface": state.interface_id},
            _groups_section(state): dict.fromkeys(state.groups, "member"),
            "instance profile": {"": last_segment(state.profile).lower()} if state.profile else {},
            "_profile id": {"": "superseded"} if state.profile_superseded else {},
        }

    def manages(self, fact: Fact) -> bool:
        section, name = fact
        if section == SETTINGS:
            return True
        if section in _PROFILE_SECTIONS:
            return self._profile is not None
        return self._groups is not None and (self._purge or name != ANYTHING)

    def scope(self) -> Mapping[str, Any]:
        return {"network_interface_id": self._interface_id}

    def locate(self, state: InstanceAccess) -> Address:
        return self.address._replace(account=state.account)

    def report(self, aws: Aws, state: InstanceAccess, changed: bool) -> Result:
        by_name = state.profile and not state.profile.startswith("arn:")
        instance = {
            "instance_id": self._id,
            "network_interface_id": state.interface_id,
            "security_groups": sorted(state.groups),
            "instance_profile": aws.identity.iam_arn(f"instance-profile/{state.profile}") if by_name else state.profile,
        }
        return {"instance": instance}

    def _read_groups(self, aws: Aws, instance: Reply) -> InstanceAccess:
        """Return the chosen interface with its groups, and the ids of the groups that the task gives by name."""
        interface = next(filter(self._is_chosen, instance["NetworkInterfaces"]), None)
        if interface is None:
            return InstanceAccess(missing=(f"network interface {self._interface_id} on {self.title}",))
        ids = {group["GroupName"]: group["GroupId"] for group in interface["Groups"]}
        attached = frozenset(ids.values())
        names = [name for name in self._groups or () if name not in ids and not _GROUP_ID.fullmatch(name)]
        if names:
            filters = [{"Name": "vpc-id", "Values": [interface["VpcId"]]}, {"Name": "group-name", "Values": names}]
            found = aws.items("ec2:DescribeSecurityGroups", "SecurityGroups", Filters=filters)
            ids.update((group["GroupName"], group["GroupId"]) for group in found)
        missing = tuple(f"security group {name} in {interface['VpcId']}" for name in names if name not in ids)
        return InstanceAccess(
            interface_id=interface["NetworkInterfaceId"], groups=attached, group_ids=ids, missing=missing
        )

    def _is_chosen(self, interface: Reply) -> bool:
        """Tell whether this is the interface that the task names or, if it names none, the primary one."""
        if self._interface_id:
            return bool(interface["NetworkInterfaceId"] == self._interface_id)
        return not interface["Attachment"]["DeviceIndex"] and not interface["Attachment"].get("NetworkCardIndex")

    def _with_association(self, aws: Aws, access: InstanceAccess) -> InstanceAccess:
        """Add the id of the current profile's association, which is needed to replace or remove it."""
        if not access.profile:
            return access
        filters = [{"Name": "instance-id", "Values": [self._id]}]
        action = "ec2:DescribeIamInstanceProfileAssociations"
        for association in aws.items(action, "IamInstanceProfileAssociations", Filters=filters):
            if association["State"] in ("associated", "associating"):
                access = replace(access, association_id=association["AssociationId"])
        if access.association_id == UNKNOWN:
            return replace(access, missing=(*access.missing, f"settled profile association for {self.title}"))
        # A stopped instance gives up its profile before it gets the next, so the next must exist.
        return self._with_wanted_profile(aws, access) if access.stopped and self._profile else access

    def _with_profile_compared_by_id(self, aws: TaskAws, access: InstanceAccess, associated_id: str) -> InstanceAccess:
        """A profile that was deleted and made again has its old ARN, but the instance keeps the deleted one."""
        with aws.unless_denied():
            return self._with_wanted_profile(aws, access, associated_id)
        aws.note_unchecked(f"whether the profile of {self.title} has been made anew", "iam:GetInstanceProfile")
        return access

    def _with_wanted_profile(self, aws: Aws, access: InstanceAccess, associated_id: str = "") -> InstanceAccess:
        """Look up the task's profile in IAM. Note if it is missing, or has another id than the associated one."""
        found = aws.find("iam:GetInstanceProfile", NO_SUCH_ENTITY, InstanceProfileName=last_segment(self._profile))
        if not found or not self._names_profile(found["InstanceProfile"]["Arn"]):
            return replace(access, missing=(*access.missing, f"instance profile {self._profile}"))
        superseded = associated_id not in ("", found["InstanceProfile"]["InstanceProfileId"])
        return replace(access, profile_superseded=access.profile_superseded or superseded)

    def _wanted_groups(self, current: InstanceAccess) -> frozenset[str]:
        """Return the ids of the groups that the interface is to have."""
        listed = frozenset(
            group if _GROUP_ID.fullmatch(group) else current.group_ids.get(group, UNKNOWN)
            for group in self._groups or ()
        )
        if self._groups and self._purge:
            return listed
        return listed | current.groups

    def _profile_differs(self, current: InstanceAccess) -> bool:
        return self._profile is not None and (current.profile_superseded or not self._names_profile(current.profile))

    def _names_profile(self, arn: str) -> bool:
        """Tell whether the task's option means this profile, of which a prediction may have only the name."""
        wanted = self._profile if arn.startswith("arn:") else last_segment(self._profile)
        return wanted.lower() in (arn.lower(), last_segment(arn).lower())

    def _set_groups(self, current: InstanceAccess) -> Iterator[Call]:
        """Yield the call that sets the groups, if they differ.

        ModifyInstanceAttribute fails on an instance with several interfaces, so the interface is changed.
        """
        wanted = self._wanted_groups(current)
        if wanted != current.groups:
            interface = current.interface_id
            yield Call(
                "ec2:ModifyNetworkInterfaceAttribute",
                interface,
                f"set groups {', '.join(sorted(wanted))}",
                {"NetworkInterfaceId": interface, "Groups": sorted(wanted)},
                _GROUP_ERRORS,
                shows=(_groups_section(current),),
                # Of an instance that is yet to be launched, a review knows only what the task says.
                content={"security_groups": self._groups, "purge_security_groups": self._purge},
            )

    def _set_profile(self, current: InstanceAccess) -> Iterator[Call]:
        """Yield the calls that set or remove the profile, if it differs.

        EC2 replaces a profile in one step only on a running instance.
        """
        if not self._profile_differs(current):
            return
        association = {"AssociationId": current.association_id}
        if current.profile and self._profile and not current.stopped:
            yield self._give_profile("ReplaceIamInstanceProfileAssociation", self._profile, **association)
            return
        if current.profile:
            yield Call(
                "ec2:DisassociateIamInstanceProfile",
                self._id,
                f"remove profile {last_segment(current.profile)}",
                association,
                (Done("InvalidAssociationID.NotFound"), Outdated("IncorrectState")),
                shows=_PROFILE_SECTIONS,
                undo=(self._associate(current.profile),) if self._profile else (),
            )
        if self._profile:
            yield self._associate(self._profile)

    def _associate(self, profile: str) -> Call:
        return self._give_profile("AssociateIamInstanceProfile", profile, InstanceId=self._id)

    def _give_profile(self, operation: str, profile: str, **params: str) -> Call:
        return Call(
            f"ec2:{operation}",
            self._id,
            f"set profile {last_segment(profile)}",
            {"IamInstanceProfile": {"Arn" if profile.startswith("arn:") else "Name": profile}, **params},
            _PROFILE_ERRORS,
            implies=("iam:PassRole",),
            shows=_PROFILE_SECTIONS,
            repeatable=False,
        )


def _groups_section(access: InstanceAccess) -> str:
    return f"security group on {access.interface_id}"
