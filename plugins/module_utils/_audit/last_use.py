"""When roles and users were last used."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from functools import partial

from .._account.conventions import NO_SUCH_ENTITY
from .._aws.client import LARGEST_PAGE, Aws


def last_use_of_users(aws: Aws, names: Collection[str]) -> dict[str, str] | None:
    """Return, by name, when each user last signed in or used an access key. None means that a read was denied.

    A user with no use on record is left out.
    """
    if not names:
        return {}
    with aws.unless_denied():
        users, by_keys = aws.together(
            partial(aws.items, "iam:ListUsers", "Users", PaginationConfig=LARGEST_PAGE),
            partial(aws.for_each, partial(_uses_of_keys, aws), names),
        )
        by_password = {user["UserName"]: user.get("PasswordLastUsed") for user in users}
        uses = {name: list(filter(None, [by_password.get(name), *by_keys[name]])) for name in names}
        return {name: max(times).isoformat() for name, times in uses.items() if times}
    return None


def _uses_of_keys(aws: Aws, user: str) -> list[datetime | None]:
    named = {"UserName": user}
    # IAM authorises this on the user, whom the call does not name.
    aws.need("iam:GetAccessKeyLastUsed", named)
    keys = aws.find_items("iam:ListAccessKeys", "AccessKeyMetadata", NO_SUCH_ENTITY, **named) or ()
    replies = (aws.find("iam:GetAccessKeyLastUsed", NO_SUCH_ENTITY, AccessKeyId=key["AccessKeyId"]) for key in keys)
    return [reply["AccessKeyLastUsed"].get("LastUsedDate") for reply in replies if reply]
