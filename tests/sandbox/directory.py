"""The roles, users, groups and instance profiles that exist, as the calls that passed through have shown."""

import re
from dataclasses import dataclass, field
from html import unescape

_KINDS = {
    "Role": "role",
    "ServiceLinkedRole": "role",
    "User": "user",
    "Group": "group",
    "InstanceProfile": "instance-profile",
}
_CREATES = {f"iam:Create{name}": kind for name, kind in _KINDS.items()}
_DELETES = {f"iam:Delete{name}": kind for name, kind in _KINDS.items()}
_ROLE_PERMISSION_WRITE = re.compile(r"iam:(Attach|Detach|Put|Delete)Role(Policy|PermissionsBoundary)")
_POLICY_WRITES = ("iam:CreatePolicyVersion", "iam:SetDefaultPolicyVersion")
NAME_PARAMETERS = {
    "instance-profile": "InstanceProfileName",
    "role": "RoleName",
    "group": "GroupName",
    "user": "UserName",
}


@dataclass
class Entity:
    arn: str
    unique_id: str
    born: float
    # The role that an instance profile holds.
    role: "Entity | None" = None
    # A role's managed policies and its boundary, and when its permissions last changed.
    policies: set = field(default_factory=set)
    permissions_changed: float = float("-inf")


class Directory:
    def __init__(self):
        self._by_name, self._by_handle = {}, {}

    def named(self, account, kind, name):
        return self._by_name.get((account, kind, name.lower()))

    def find(self, arn_or_unique_id):
        return self._by_handle.get(arn_or_unique_id)

    def with_permissions_newer_than(self, time):
        return [entity.arn for entity in self._by_name.values() if entity.permissions_changed > time]

    def profile_in(self, params, account):
        """Return the instance profile that an EC2 request names."""
        by_name = self.named(account, "instance-profile", params.get("IamInstanceProfile.Name", ""))
        return by_name or self.find(params.get("IamInstanceProfile.Arn"))

    def note(self, request, account, response, now):
        params = request.params
        if kind := _CREATES.get(request.action):
            body = response.body.decode()
            arn = unescape(re.search("<Arn>([^<]+)", body)[1])
            entity = Entity(arn, re.search("<(?:Role|User|Group|InstanceProfile)Id>([^<]+)", body)[1], now)
            self._by_name[account, kind, arn.rpartition("/")[2].lower()] = entity
            self._by_handle.update({arn: entity, entity.unique_id: entity})
            entity.policies.update(filter(None, [params.get("PermissionsBoundary")]))
        elif _ROLE_PERMISSION_WRITE.fullmatch(request.action):
            role, arn = self.named(account, "role", params["RoleName"]), params.get("PolicyArn")
            role.permissions_changed = now
            if request.action == "iam:DetachRolePolicy":
                role.policies.discard(arn)
            else:
                role.policies.update(filter(None, [arn, params.get("PermissionsBoundary")]))
        elif request.action in ("iam:UpdateUser", "iam:UpdateGroup") and "NewPath" in params:
            kind = request.action.removeprefix("iam:Update").lower()
            entity = self.named(account, kind, params[NAME_PARAMETERS[kind]])
            del self._by_handle[entity.arn]
            entity.arn = f"{entity.arn.partition('/')[0]}{params['NewPath']}{params[NAME_PARAMETERS[kind]]}"
            self._by_handle[entity.arn] = entity
        elif request.action in _POLICY_WRITES:
            for holder in (entity for entity in self._by_name.values() if params["PolicyArn"] in entity.policies):
                holder.permissions_changed = now
        elif kind := _DELETES.get(request.action):
            if entity := self._by_name.pop((account, kind, params[NAME_PARAMETERS[kind]].lower()), None):
                del self._by_handle[entity.arn], self._by_handle[entity.unique_id]
        elif request.action in ("iam:AddRoleToInstanceProfile", "iam:RemoveRoleFromInstanceProfile"):
            role = self.named(account, "role", params["RoleName"]) if "Add" in request.action else None
            self.named(account, "instance-profile", params["InstanceProfileName"]).role = role
