"""Reading back only those parts of a role that have been written."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from ..._account.roles.read import Part, Role, read_bare_role, read_parts
from ..._aws.client import Aws
from ..._engine.model.view import Place, section_of
from .calls import ROLE_ITSELF

_PARTS = {"managed policy": Part.ATTACHED, "inline policy": Part.INLINE, "in instance profile": Part.PROFILES}


def read_written_role(aws: Aws, known: Role, managed: Part, written: Collection[Place]) -> Role | None:
    """Return the role's `managed` parts, with IAM's values at the written places and the `known` ones elsewhere."""
    sections = set(map(section_of, written))
    parts = Part.NONE
    for section in sections & _PARTS.keys():
        parts |= _PARTS[section] & managed
    known = known._replace(
        inline=known.inline if Part.INLINE in managed else None,
        profiles=known.profiles if Part.PROFILES in managed else None,
    )
    untouched = {name: one for name, one in (known.inline or {}).items() if ("inline policy", name) not in written}
    read_written_parts = partial(read_parts, aws, known.name, parts, untouched)
    if sections.isdisjoint(ROLE_ITSELF):
        return known._replace(**read_written_parts())

    read_itself = partial(read_bare_role, aws, known.name)
    role, fields = aws.together(read_itself, read_written_parts) if parts else (read_itself(), {})
    held = {"attached": known.attached, "inline": known.inline, "profiles": known.profiles, **fields}
    return role._replace(**held) if role else None
