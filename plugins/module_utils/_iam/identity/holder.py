"""Holders: roles, users and groups, as far as they hold policies in the same way."""

from __future__ import annotations

from typing import Any, TypeVar, Union, cast

from ..._account.roles.read import Role
from ..._account.users.read import UserOrGroup
from ..._kinds.iam import GROUP, ROLE, USER

# The pylint of ansible-test refuses | here.
Holder = Union[Role, UserOrGroup]  # noqa: UP007
# Where the same kind comes out as went in.
H = TypeVar("H", bound=Holder)

# An inline policy, and a tag, that a holder has only while policies that restrict each other are swapped.
BRIDGE = "steady.aws-interim"

# IAM's quotas. The first is for the characters of all inline policies together.
INLINE_QUOTAS = {ROLE.name: 10240, USER.name: 2048, GROUP.name: 5120}
DEFAULT_ATTACHMENT_QUOTA = 10
GROUP_QUOTA = 10


def replacing(holder: H, **fields: Any) -> H:
    """Return the holder with other values in these fields. mypy cannot tell that `_replace` keeps its kind."""
    return cast("H", holder._replace(**fields))


def title_of(holder: Holder) -> str:
    return holder.kind.title(holder.name)


def entity_of(holder: Holder) -> str:
    """Return the holder's kind as IAM's operations spell it, as in AttachRolePolicy."""
    return holder.kind.name.title()


def takes_tags(holder: Holder) -> bool:
    return holder.kind is not GROUP


def is_marked_with_bridge(holder: Holder) -> bool:
    """Tell whether a failed run has left a bridge. A group has no tags, but every task reads its inline policies."""
    return BRIDGE in (holder.tags if takes_tags(holder) else holder.inline or ())


def without_inline_documents(holder: H) -> H:
    """Return the holder as if only the names of its inline policies had been read."""
    return replacing(holder, inline={name: {} for name in holder.inline or ()})


def in_groups(holder: H, groups: tuple[str, ...]) -> H:
    """Return the holder as a member of these groups. Only a user is ever in any."""
    return replacing(holder, groups=groups) if holder.kind is USER else holder
