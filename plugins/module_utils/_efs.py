"""The policy of an EFS file system as a resource."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ._aws.api import UNKNOWN, Aws
from ._aws.shapes import stored_policy
from ._converge.plan import Blocker, Call, Done, Explained, Lagging, Plan
from ._converge.resource import Resource, Result, parse_wait
from ._errors import AwsError, Match
from ._inputs import Options, parse_policy, require_format, require_size, statements
from ._resource_policy import LOCKOUT_ADVICE, suspects
from .policy import Document, equivalent, normalize, serialize

_NOT_AVAILABLE_YET = Lagging("IncorrectFileSystemLifeCycleState")


@dataclass(frozen=True)
class FileSystemPolicy:
    arn: str
    exists: bool
    document: Document


class FileSystemPolicyResource(Resource[FileSystemPolicy]):
    def __init__(self, options: Options) -> None:
        self._id = options["file_system_id"]
        require_format("file_system_id", self._id, rf"fs-[0-9a-f]{{8,40}}|{UNKNOWN}", "give an id such as fs-0123abcd")
        self._document = parse_policy("policy", options["policy"], "Principal") if options["state"] == "present" else {}
        require_size("policy", self._document, 20000)
        self._bypass = options["bypass_policy_lockout_safety_check"]
        self.title = f"file system {self._id}"
        self.wait = parse_wait(options)

    def read(self, aws: Aws) -> FileSystemPolicy:
        client = aws.connection.client("elasticfilesystem").meta
        arn = f"arn:{client.partition}:elasticfilesystem:{client.region_name}:{aws.identity.account}"
        state = FileSystemPolicy(f"{arn}:file-system/{self._id}", exists=True, document={})
        try:
            action = "elasticfilesystem:DescribeFileSystemPolicy"
            reply = aws.find(action, Match("FileSystemNotFound"), FileSystemId=self._id)
        except AwsError as error:
            if error.code == "PolicyNotFound":
                return state
            raise
        return replace(state, document=stored_policy(reply["Policy"])) if reply else replace(state, exists=False)

    def plan(self, current: FileSystemPolicy) -> Plan:
        if equivalent(self.view(current), self.view(replace(current, document=self._document))):
            return Plan()
        target = {"FileSystemId": self._id}
        if not self._document:
            known = (Done("PolicyNotFound"), _NOT_AVAILABLE_YET)
            reason = "the policy is to be absent"
            return Plan((Call("elasticfilesystem:DeleteFileSystemPolicy", self._id, reason, target, known),))
        params = {**target, "Policy": serialize(self._document), "BypassPolicyLockoutSafetyCheck": self._bypass}
        errors = (
            Lagging("InvalidPolicyException", "invalid Principal", suspects(self._document)),
            # The lockout refusal has this code too. AWS does not document its text, so the advice is conditional.
            Explained("InvalidPolicyException", advice=f"If EFS refused it as a lockout: {LOCKOUT_ADVICE}"),
            _NOT_AVAILABLE_YET,
        )
        put = Call("elasticfilesystem:PutFileSystemPolicy", self._id, "the policy differs", params, errors)
        missing = Blocker(f"EFS has no {self.title}. Check file_system_id, the region and the account.")
        return Plan((put,), None if current.exists else missing)

    def predict(self, aws: Aws, current: FileSystemPolicy) -> FileSystemPolicy:
        return replace(current, document=self._document)

    def view(self, state: FileSystemPolicy) -> Result:
        """Even out what EFS adds to a policy that it stores, unless the task wrote the same itself."""
        if not state.document:
            return {}
        written_sids = [statement.get("Sid") for statement in statements(self._document)]
        document = {**state.document, "Statement": [dict(statement) for statement in statements(state.document)]}
        if document.get("Id") == "1" and "Id" not in self._document:
            del document["Id"]
        for statement in document["Statement"]:
            if str(statement.get("Sid")).startswith("efs-statement-") and statement["Sid"] not in written_sids:
                del statement["Sid"]
            if "NotResource" not in statement and statement.get("Resource", "*") in ("*", ["*"]):
                statement["Resource"] = state.arn
        return normalize(document, partition=state.arn.split(":")[1])

    def report(self, state: FileSystemPolicy) -> Result:
        return {"file_system_id": self._id, "policy": state.document}
