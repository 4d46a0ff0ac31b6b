"""A user or a group as IAM holds it, and the reads that fetch it.

IAM names these alike for both, as in ListUserPolicies and ListGroupPolicies.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..._aws.client import LARGEST_PAGE, Aws
from ..._aws.replies import Reply
from ..._aws.tags import Tags, from_aws
from ..._engine.model.kinds import ResourceKind
from ..._kinds.iam import USER
from ..._policy.language.document import Document
from ..._policy.options import parse_stored_policy
from ..conventions import NO_SUCH_ENTITY
from ..principal import Principal
from ..roles.read import NOTHING, policy_arns
from .credentials import Credential


class UserOrGroup(NamedTuple):
    """A user or a group, and the policies that it holds. `attached` and `boundary` are ARNs."""

    kind: ResourceKind
    name: str
    path: str = "/"
    # These three are empty until it has been created.
    arn: str = ""
    unique_id: str = ""
    create_date: str = ""
    attached: tuple[str, ...] = ()
    inline: Mapping[str, Document] = NOTHING
    # Only a user has these. Its credentials are None unless they have been read.
    boundary: str = ""
    tags: Tags = NOTHING
    groups: tuple[str, ...] = ()
    credentials: tuple[Credential, ...] | None = None
    # Only a group has these.
    members: tuple[str, ...] = ()

    def as_principal(self, is_live: bool = False) -> Principal:
        held = Principal(self.kind, self.name, self.inline, self.attached, self.boundary, groups=self.groups)
        return held._replace(is_live=is_live, path=self.path, unique_id=self.unique_id, tags=self.tags)


def read_user_or_group(aws: Aws, kind: ResourceKind, name: str) -> UserOrGroup | None:
    """Read a user or a group in two round trips, or return None after one if it does not exist."""
    entity = kind.name.title()
    named = {f"{entity}Name": name}
    aws.need(f"iam:Get{entity}", named)
    inline_names = aws.find_items(f"iam:List{entity}Policies", "PolicyNames", NO_SUCH_ENTITY, **named)
    if inline_names is None:
        return None

    def read_user() -> Reply:
        reply, groups = aws.together(
            lambda: aws.call("iam:GetUser", **named), lambda: aws.items("iam:ListGroupsForUser", "Groups", **named)
        )
        user: Reply = reply["User"]
        return user | {"GroupList": [group["GroupName"] for group in groups]}

    def read_group() -> Reply:
        pages = list(aws.pages("iam:GetGroup", **named, PaginationConfig=LARGEST_PAGE))
        group: Reply = pages[0]["Group"]
        return group | {"Members": [user["UserName"] for page in pages for user in page["Users"]]}

    itself, attached, inline = aws.together(
        read_user if kind is USER else read_group,
        lambda: aws.items(f"iam:ListAttached{entity}Policies", "AttachedPolicies", **named),
        lambda: aws.for_each(lambda one: aws.call(f"iam:Get{entity}Policy", **named, PolicyName=one), inline_names),
    )
    detail = itself | {f"{entity}PolicyList": inline.values(), "AttachedManagedPolicies": attached}
    return user_or_group_from(kind, detail)


def user_or_group_from(kind: ResourceKind, detail: Reply) -> UserOrGroup:
    """Build a user or a group from its entry in the account's listing."""
    entity = kind.name.title()
    inline = sorted(detail.get(f"{entity}PolicyList", ()), key=lambda policy: policy["PolicyName"])
    return UserOrGroup(
        kind,
        detail[f"{entity}Name"],
        detail["Path"],
        detail["Arn"],
        detail[f"{entity}Id"],
        detail["CreateDate"].isoformat(),
        attached=policy_arns(detail.get("AttachedManagedPolicies", ())),
        inline={policy["PolicyName"]: parse_stored_policy(policy["PolicyDocument"]) for policy in inline},
        boundary=detail.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn", ""),
        tags=from_aws(detail.get("Tags")),
        groups=tuple(sorted(detail.get("GroupList", ()))),
        members=tuple(sorted(detail.get("Members", ()))),
    )
