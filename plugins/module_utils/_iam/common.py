"""What IAM's resources share: names, sizes, errors and tagging."""

from __future__ import annotations

import json
from collections.abc import Callable

from .._aws.tags import MOST_TAGS, Tags, TagSpec, to_aws
from .._converge.plan import Call, Done, Lagging, Outdated
from .._errors import Match, TaskError
from .._inputs import require_format
from ..policy import Document

# An unknown name is most often a typo, so it gets less time than propagation_timeout.
UNKNOWN_NAME_PATIENCE = 10

NO_SUCH_ENTITY = Match("NoSuchEntity")
NOT_VISIBLE_YET = Lagging("NoSuchEntity")
ALREADY_GONE = Done("NoSuchEntity")
CREATED_MEANWHILE = Outdated("EntityAlreadyExists")
STILL_IN_USE = Outdated("DeleteConflict")


def require_name(option: str, name: str, longest: int) -> None:
    require_format(option, name, rf"[\w+=,.@-]{{1,{longest}}}", f"use 1 to {longest} of A-Z a-z 0-9 _+=,.@-")


def require_unchanged(title: str, option: str, current: str, wanted: str | None) -> None:
    if wanted is not None and wanted != current:
        raise TaskError(
            f"The {option} of {title} is {current!r}, not {wanted!r}, and IAM cannot change it. "
            f"Leave {option} out, or remove it with state: absent and create it again."
        )


def retag(kind: str, call: Callable[..., Call], current: Tags, spec: TagSpec) -> tuple[list[Call], list[Call]]:
    """Return the calls to make among the additions, and those to make among the removals."""
    if len(spec.applied_to(current)) > MOST_TAGS:
        raise TaskError(f"With the tags that it keeps, the {kind.lower()} would have more than {MOST_TAGS}.")
    to_set, to_remove = spec.to_set(current), spec.to_remove(current)
    tag = call(f"Tag{kind}", f"set tags {', '.join(to_set)}", NOT_VISIBLE_YET, Tags=to_aws(to_set))
    untag = call(f"Untag{kind}", f"remove tags {', '.join(to_remove)}", NOT_VISIBLE_YET, TagKeys=to_remove)
    tagging, untagging = [tag] if to_set else [], [untag] if to_remove else []
    if len({*current, *to_set}) > MOST_TAGS:
        return untagging + tagging, []
    return tagging, untagging


def quota_size(document: Document) -> int:
    """IAM's size limits do not count white space."""
    return len("".join(json.dumps(document, ensure_ascii=False).split()))
