"""What holds for all of IAM's entities: their names, what the errors mean, and tagging."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..._account.conventions import NOT_VISIBLE_YET
from ..._aws.tags import ALL_TAGS, MOST_TAGS, Tags, TagSpec, to_aws
from ..._engine.model.plan import Call, Done, Outdated
from ..._values.errors import TaskError
from ..._values.inputs import require_format

# An unknown name is most often a typo, so it gets less time than propagation_timeout.
UNKNOWN_NAME_PATIENCE = 10

ALREADY_GONE = Done("NoSuchEntity")
CREATED_MEANWHILE = Outdated("EntityAlreadyExists")
STILL_IN_USE = Outdated("DeleteConflict")


def require_name(option: str, name: str | None, longest: int) -> None:
    """Fail unless `name` is a valid IAM name of at most `longest` characters."""
    require_format(option, name or "", rf"[\w+=,.@-]{{1,{longest}}}", f"use 1 to {longest} of A-Z a-z 0-9 _+=,.@-")


def require_unchanged(title: str, option: str, current: str, wanted: str | None) -> None:
    """Fail if the task asks to change a setting that IAM fixes at creation."""
    if wanted is not None and wanted != current:
        raise TaskError(
            f"The {option} of {title} is {current!r}, not {wanted!r}, and IAM cannot change it. "
            f"Leave {option} out, or remove it with state: absent and create it again."
        )


def require_deletable_at(title: str, current: str, wanted: str | None) -> None:
    """Fail if the task gives another path than that of the entity to delete."""
    if wanted is not None and wanted != current:
        raise TaskError(
            f"The path of {title} is {current!r}, not {wanted!r}, so it was not deleted. "
            "If it is the one that you mean, correct path or leave it out."
        )


def as_path(prefix: str | None) -> str:
    """Return a path prefix with the opening and closing slash that IAM requires, and that users leave out."""
    return f"/{(prefix or '').strip('/')}/".replace("//", "/")


def retag(kind: str, call: Callable[..., Call], current: Tags, spec: TagSpec) -> tuple[list[Call], list[Call]]:
    """Return the tagging calls in two lists: those to make among a plan's additions, and among its removals.

    `kind` is the entity as in TagRole, and `call` builds a call on it.
    """
    if len(spec.applied_to(current)) > MOST_TAGS:
        raise TaskError(f"With the tags that it keeps, the {kind.lower()} would have more than {MOST_TAGS}.")

    def tag(tags: Tags) -> Call:
        # Where case is ignored, a respelt key replaces the old spelling.
        keys = [*tags, *(key for key in current if key not in to_remove and key not in spec.applied_to(current))]
        made = call(f"Tag{kind}", f"set tags {', '.join(tags)}", NOT_VISIBLE_YET, Tags=to_aws(tags))
        # A reviewed value may turn out to be there already, so a review holds the tags to their end state instead.
        return replace(made, shows=tuple((ALL_TAGS, key) for key in keys), content={}, outcome_says_all=True)

    def untag() -> Call:
        made = call(f"Untag{kind}", f"remove tags {', '.join(to_remove)}", NOT_VISIBLE_YET, TagKeys=to_remove)
        return replace(made, shows=tuple((ALL_TAGS, key) for key in to_remove), outcome_says_all=True)

    to_set, to_remove = spec.to_set(current), spec.to_remove(current)
    if len({*current, *to_set}) > MOST_TAGS and to_remove:
        # There is no room for the new tags, so the old ones are removed first.
        restore = tag({key: current[key] for key in to_remove})
        return [replace(untag(), undo=(restore,)), tag(to_set)], []
    additions = [tag(to_set)] if to_set else []
    removals = [untag()] if to_remove else []
    return additions, removals
