"""The roles, users and instance profiles that exist, as the calls that passed through have shown."""

import re
from dataclasses import dataclass
from html import unescape

_KINDS = {
    "Role": "role",
    "ServiceLinkedRole": "role",
    "User": "user",
    "InstanceProfile": "instance-profile",
}
_CREATES = {f"iam:Create{name}": kind for name, kind in _KINDS.items()}
_DELETES = {f"iam:Delete{name}": kind for name, kind in _KINDS.items()}
NAME_PARAMETERS = {"instance-profile": "InstanceProfileName", "role": "RoleName", "user": "UserName"}


@dataclass
class Entity:
    arn: str
    unique_id: str
    born: float
    # The role that an instance profile holds.
    role: "Entity | None" = None


class Directory:
    def __init__(self):
        self._by_name, self._by_handle = {}, {}

    def named(self, account, kind, name):
        return self._by_name.get((account, kind, name.lower()))

    def find(self, arn_or_unique_id):
        return self._by_handle.get(arn_or_unique_id)

    def profile_in(self, params, account):
        """Return the instance profile that an EC2 request names."""
        by_name = self.named(account, "instance-profile", params.get("IamInstanceProfile.Name", ""))
        return by_name or self.find(params.get("IamInstanceProfile.Arn"))

    def note(self, request, account, response, now):
        params = request.params
        if kind := _CREATES.get(request.action):
            body = response.body.decode()
            arn = unescape(re.search("<Arn>([^<]+)", body)[1])
            entity = Entity(arn, re.search("<(?:Role|User|InstanceProfile)Id>([^<]+)", body)[1], now)
            self._by_name[account, kind, arn.rpartition("/")[2].lower()] = entity
            self._by_handle.update({arn: entity, entity.unique_id: entity})
        elif kind := _DELETES.get(request.action):
            if entity := self._by_name.pop((account, kind, params[NAME_PARAMETERS[kind]].lower()), None):
                del self._by_handle[entity.arn], self._by_handle[entity.unique_id]
        elif request.action in ("iam:AddRoleToInstanceProfile", "iam:RemoveRoleFromInstanceProfile"):
            role = self.named(account, "role", params["RoleName"]) if "Add" in request.action else None
            self.named(account, "instance-profile", params["InstanceProfileName"]).role = role
