"""What holds for all of IAM's entities: their names and paths, and what the errors mean."""

from __future__ import annotations

from ..._engine.model.plan import Done, Outdated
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
