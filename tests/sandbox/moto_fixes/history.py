"""What each IAM write replaced, so that a read can be shown the account as it was."""

import contextlib
import copy
from collections import deque

_TABLES = ("roles", "roles_by_name", "managed_policies", "instance_profiles", "open_id_providers", "users", "groups")
_LONGEST_LAG = 3600


class Change:
    """The other side of one write. Swapping undoes the write, and swapping again redoes it."""

    def __init__(self, time, entities):
        self.time = time
        self.states = [(entity, _copy_of(vars(entity))) for entity in entities]
        self.entries = []

    def swap(self):
        for index, (entity, state) in enumerate(self.states):
            self.states[index], entity.__dict__ = (entity, entity.__dict__), state
        for table, key, entity in self.entries:
            if table.pop(key, None) is None:
                table[key] = entity


class History:
    def __init__(self, iam):
        self._iam, self._changes = iam, deque()

    @contextlib.contextmanager
    def recording(self, call):
        change = Change(call["time"], self._touched(call))
        creates, deletes = (call["action"].startswith(f"iam:{verb}") for verb in ("Create", "Delete"))
        tables = [getattr(self._iam, name) for name in _TABLES if creates or deletes]
        before = [dict(table) if deletes else len(table) for table in tables]
        yield
        for table, old in zip(tables, before, strict=True):
            if creates and len(table) > old:
                change.entries.append((table, *next(reversed(table.items()), ())))
            elif deletes and len(table) < len(old):
                change.entries.extend((table, key, old[key]) for key in old.keys() - table.keys())
        self._changes.append(change)
        while self._changes[0].time < change.time - _LONGEST_LAG:
            self._changes.popleft()

    @contextlib.contextmanager
    def rewound(self, now, lag):
        unseen = []
        for change in reversed(self._changes) if lag else ():
            if change.time + lag <= now:
                break
            change.swap()
            unseen.append(change)
        try:
            yield
        finally:
            for change in reversed(unseen):
                change.swap()

    def _touched(self, call):
        iam, params = self._iam, call["params"]
        role = iam.roles_by_name.get(params.get("RoleName", "").lower())
        policy = iam.managed_policies.get(params.get("PolicyArn"))
        entities = [
            role,
            policy,
            *(policy.versions if policy else ()),
            iam.instance_profiles.get(params.get("InstanceProfileName")),
            iam.open_id_providers.get(params.get("OpenIDConnectProviderArn")),
            iam.users.get(params.get("UserName")),
            iam.groups.get(params.get("GroupName")),
            *(iam.trusting(role) if role and call["action"] == "iam:DeleteRole" else ()),
        ]
        return {id(entity): entity for entity in entities if entity}.values()


def _copy_of(state):
    return {name: copy.copy(value) if isinstance(value, dict | list) else value for name, value in state.items()}
