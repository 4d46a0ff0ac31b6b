"""The policy of an EFS file system."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._aws.client import Aws
from .._engine.model.plan import Call, Done, Explained, Lagging
from .._kinds.resource_policies import FILE_SYSTEM
from .._policy.language.document import Document
from .._policy.language.statements import EFS_DEFAULT, without_efs_additions
from .._values.arns import last_segment
from .._values.errors import Match
from .._values.inputs import Options, require_format
from .._values.unknown import UNKNOWN_PATTERN
from .resource import LOCKOUT_ADVICE, PolicyState, ResourcePolicy

_READ = "elasticfilesystem:DescribeFileSystemPolicy"
_PUT = "elasticfilesystem:PutFileSystemPolicy"
_DELETE = "elasticfilesystem:DeleteFileSystemPolicy"
_NO_SUCH_FILE_SYSTEM = Match("FileSystemNotFound")
_NO_POLICY = Done("PolicyNotFound")
_NOT_AVAILABLE_YET = Lagging("IncorrectFileSystemLifeCycleState")


class FileSystemPolicyResource(ResourcePolicy):
    """The file system policy of an EFS file system. Without one, EFS's default is in force."""

    kind = FILE_SYSTEM
    service = "EFS"
    read_action, put_action, delete_action = _READ, _PUT, _DELETE
    id_option = "file_system_id"
    holder_in_arn = r"arn:[^:]+:elasticfilesystem:[^:]*:[^:]*:file-system/(.+)"
    max_size = 20000

    def __init__(self, options: Options) -> None:
        pattern = rf"fs-[0-9a-f]{{8,40}}|{UNKNOWN_PATTERN}"
        require_format("file_system_id", options["file_system_id"], pattern, "give an id such as fs-0123abcd")
        super().__init__(options)
        self.named_by = {"FileSystemId": self.name}

    def fetch(self, aws: Aws) -> PolicyState:
        identity = aws.identity
        place = f"{aws.connection.region}:{identity.account}"
        arn = f"arn:{identity.partition}:elasticfilesystem:{place}:file-system/{self.name}"
        return self.fetch_text(aws, arn, self.named_by, "Policy", no_holder=_NO_SUCH_FILE_SYSTEM, no_policy=_NO_POLICY)

    def comparable(self, state: PolicyState) -> Document:
        return without_efs_additions(state.document, self.document, state.holder)

    def default_policy(self, holder: str) -> Document:
        return without_efs_additions(EFS_DEFAULT, {}, holder)

    def holder_name(self, holder: str) -> str:
        return last_segment(holder)

    def content(self, call: Call, policy: Document) -> Mapping[str, Any]:
        return {**call.params, "Policy": policy}

    def delete(self, state: PolicyState) -> Call:
        return self.deleting(self.named_by, _NO_POLICY, _NOT_AVAILABLE_YET)

    def put(self, state: PolicyState, text: str) -> Call:
        errors = (
            Lagging("InvalidPolicyException", "invalid Principal", self.principals_hint(state)),
            # The lockout refusal has this code too. AWS does not document its text, so the advice is conditional.
            Explained("InvalidPolicyException", advice=f"If EFS refused it as a lockout: {LOCKOUT_ADVICE}"),
            _NOT_AVAILABLE_YET,
        )
        params = {**self.named_by, "Policy": text, "BypassPolicyLockoutSafetyCheck": self.bypasses_lockout_check}
        return self.putting(params, *errors)
