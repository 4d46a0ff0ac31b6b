"""The view of a user or a group: the facts that are compared, shown and stored."""

from __future__ import annotations

from ..._aws.tags import ALL_TAGS
from ..._engine.model.kinds import ResourceKind
from ..._engine.model.resource import Result
from ..._engine.model.view import SETTINGS, UNIQUE_ID
from ..._kinds.iam import USER
from .read import UserOrGroup

# A membership shows at both of its ends, each under the lower-case name of the other.
IN_GROUP = "in group"
MEMBER = "member"
CREDENTIAL = "credential"


def user_or_group_view(kind: ResourceKind, held: UserOrGroup | None) -> dict[str, Result]:
    """Return all that has been read of a user or a group."""
    if held is None:
        blank = UserOrGroup(kind, "", credentials=())
        return {section: {} for section in user_or_group_view(kind, blank)}
    view: dict[str, Result] = {
        SETTINGS: {"path": held.path},
        "managed policy": dict.fromkeys(held.attached, "attached"),
        "inline policy": dict(held.inline),
        UNIQUE_ID: {"": held.unique_id},
    }
    if kind is not USER:
        return {**view, MEMBER: {name.lower(): True for name in held.members}}
    view[SETTINGS]["boundary"] = held.boundary or None
    view.update({IN_GROUP: {name.lower(): True for name in held.groups}, ALL_TAGS: dict(held.tags)})
    if held.credentials is not None:
        view[CREDENTIAL] = {str(credential): "present" for credential in held.credentials}
    return view
