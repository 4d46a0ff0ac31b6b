"""A customer managed policy as IAM holds it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..._aws.replies import Reply
from ..._aws.tags import Tags, to_aws
from ..._policy.language.document import Document
from ..._values.arns import last_segment
from ..._values.unknown import UNKNOWN


class Policy(NamedTuple):
    """A customer managed policy. `summary` is GetPolicy's reply, or None if the policy does not exist.

    The other fields are read only when a plan needs them.
    """

    arn: str
    summary: Reply | None = None
    document: Document | None = None
    # The versions other than the default. Their documents are empty where they cannot matter.
    other_versions: Mapping[str, Document] | None = None
    # Names by Role, User and Group, and the uses as a boundary. Those that the task's own roles give up are left out.
    attachments: Mapping[str, list[str]] | None = None
    boundary_uses: int = 0

    @property
    def is_only_predicted(self) -> bool:
        """Whether an earlier task of this check would have created it, so that IAM knows nothing of it."""
        return self.summary is not None and self.summary["PolicyId"] == UNKNOWN


def new_policy(arn: str, path: str, description: str, tags: Tags, document: Document | None) -> Policy:
    """Predict a policy as CreatePolicy leaves it."""
    summary = {
        "PolicyName": last_segment(arn),
        "Path": path,
        "Arn": arn,
        "Description": description,
        "DefaultVersionId": "v1",
        "AttachmentCount": 0,
        "IsAttachable": True,
        "Tags": to_aws(tags),
        **dict.fromkeys(("PolicyId", "CreateDate", "UpdateDate"), UNKNOWN),
    }
    return Policy(arn, summary, document)


def version_number(version_id: str) -> int:
    """Return the number in a version id, such as 3 for v3."""
    return int(version_id[1:])


def next_version_id(version_ids: Iterable[str]) -> str:
    """Return the id that follows the highest of these."""
    return f"v{max(map(version_number, version_ids)) + 1}"
