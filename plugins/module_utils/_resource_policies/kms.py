"""The policy of a KMS key."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._aws.client import Aws
from .._engine.model.plan import Call, Explained, Lagging
from .._kinds.resource_policies import KEY
from .._policy.language.document import Document
from .._policy.options import parse_stored_policy
from .._values.errors import Match, TaskError
from .._values.inputs import Options, require_format
from .._values.unknown import UNKNOWN, UNKNOWN_PATTERN
from .resource import LOCKOUT_ADVICE, PolicyState, ResourcePolicy

_NOT_FOUND = Match("NotFoundException")
_MALFORMED = "MalformedPolicyDocumentException"


class KeyPolicyResource(ResourcePolicy):
    """The key policy of a KMS key, which is named by its id, its ARN or an alias."""

    kind = KEY
    service = "KMS"
    read_action = "kms:GetKeyPolicy"
    put_action = delete_action = "kms:PutKeyPolicy"
    id_option = "key_id"
    holder_in_arn = r"(arn:[^:]+:kms:[^:]*:[^:]*:key/.+)"
    must_allow = True
    max_size = 32768

    def __init__(self, options: Options) -> None:
        pattern = rf"(alias/|arn:)[\w:/-]+|[\w-]+|{UNKNOWN_PATTERN}"
        require_format("key_id", options["key_id"], pattern, "give a key's id, ARN or alias/NAME")
        super().__init__(options)
        self.named_by = {"KeyId": self.name}
        self.locate_by_arn(self.name)

    def fetch(self, aws: Aws) -> PolicyState:
        key = self.name
        # The policy calls take no alias.
        if "alias/" in key:
            described = aws.find("kms:DescribeKey", _NOT_FOUND, KeyId=key)
            if described is None:
                return PolicyState(key, exists=False, document={})
            key = described["KeyMetadata"]["Arn"]
        reply = aws.find("kms:GetKeyPolicy", _NOT_FOUND, KeyId=key, PolicyName="default")
        if reply is None:
            return PolicyState(key, exists=False, document={})
        return PolicyState(key, exists=True, document=parse_stored_policy(reply["Policy"]))

    def default_policy(self, holder: str) -> Document:
        """Return the policy of a key that is made without one. A key's id does not give its account."""
        statement = {"Effect": "Allow", "Principal": {"AWS": f"arn:{UNKNOWN}:iam::{UNKNOWN}:root"}, "Action": "kms:*"}
        return {"Version": "2012-10-17", "Statement": [{**statement, "Resource": "*"}]}

    def put(self, state: PolicyState, text: str) -> Call:
        errors = (
            Explained(_MALFORMED, "will not allow you to update the key policy", LOCKOUT_ADVICE),
            Lagging(_MALFORMED, "invalid principals", self.principals_hint(state)),
            Lagging(_NOT_FOUND.code),
        )
        params = {"KeyId": state.holder, "PolicyName": "default", "Policy": text}
        bypass = {"BypassPolicyLockoutSafetyCheck": self.bypasses_lockout_check}
        return self.putting({**params, **bypass}, *errors)

    def delete(self, state: PolicyState) -> Call:
        raise TaskError(
            f"That would leave {self.title} without a policy, which KMS does not allow. To remove single statements, "
            "set purge_statements: false."
        )

    def holder_name(self, holder: str) -> str:
        """Return the id in a key's ARN. An id, an alias and an alias's ARN stay as they are."""
        return holder.partition("/")[2] if holder.startswith("arn:") and ":alias/" not in holder else holder

    def content(self, call: Call, policy: Document) -> Mapping[str, Any]:
        return {**call.params, **self.named_by, "Policy": policy}
