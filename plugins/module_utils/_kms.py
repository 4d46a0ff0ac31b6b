"""The policy of a KMS key as a resource."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ._aws.api import Aws
from ._aws.shapes import stored_policy
from ._converge.plan import Blocker, Call, Explained, Lagging, Plan
from ._converge.resource import Resource, Result, parse_wait
from ._errors import Match
from ._inputs import Options, parse_policy, require_size
from ._resource_policy import LOCKOUT_ADVICE, suspects
from .policy import Document, equivalent, normalize, serialize

_NOT_FOUND = Match("NotFoundException")
_MALFORMED = "MalformedPolicyDocumentException"


@dataclass(frozen=True)
class KeyPolicy:
    key_id: str
    partition: str
    # Every key has a policy, so None means that there is no such key.
    document: Document | None


class KeyPolicyResource(Resource[KeyPolicy]):
    def __init__(self, options: Options) -> None:
        self._key = options["key_id"]
        self._document = parse_policy("policy", options["policy"], "Principal")
        require_size("policy", self._document, 32768)
        self._bypass = options["bypass_policy_lockout_safety_check"]
        self.title = f"key {self._key}"
        self.wait = parse_wait(options)

    def read(self, aws: Aws) -> KeyPolicy:
        key = KeyPolicy(self._key, aws.connection.client("kms").meta.partition, None)
        # The policy calls take no alias.
        if self._key.startswith("alias/") or ":alias/" in self._key:
            described = aws.find("kms:DescribeKey", _NOT_FOUND, KeyId=self._key)
            if described is None:
                return key
            key = replace(key, key_id=described["KeyMetadata"]["Arn"])
        reply = aws.find("kms:GetKeyPolicy", _NOT_FOUND, KeyId=key.key_id, PolicyName="default")
        return replace(key, document=stored_policy(reply["Policy"])) if reply else key

    def plan(self, current: KeyPolicy) -> Plan:
        if current.document is not None and equivalent(current.document, self._document):
            return Plan()
        params = {
            "KeyId": current.key_id,
            "PolicyName": "default",
            "Policy": serialize(self._document),
            "BypassPolicyLockoutSafetyCheck": self._bypass,
        }
        errors = (
            Explained(_MALFORMED, "will not allow you to update the key policy", LOCKOUT_ADVICE),
            Lagging(_MALFORMED, "invalid principals", suspects(self._document)),
            Lagging(_NOT_FOUND.code),
        )
        put = Call("kms:PutKeyPolicy", self._key, "the policy differs", params, errors)
        missing = Blocker(f"KMS has no {self.title}. Check key_id, the region and the account.")
        return Plan((put,), missing if current.document is None else None, ("kms:GetKeyPolicy",))

    def predict(self, aws: Aws, current: KeyPolicy) -> KeyPolicy:
        return replace(current, document=self._document)

    def view(self, state: KeyPolicy) -> Result:
        return normalize(state.document or {}, state.partition)

    def report(self, state: KeyPolicy) -> Result:
        return {"key_id": state.key_id.rpartition(":key/")[2], "policy": state.document}
