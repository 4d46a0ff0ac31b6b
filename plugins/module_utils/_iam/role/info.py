"""Describing roles."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from ..._account.conventions import NOT_VISIBLE_YET
from ..._account.roles.read import (
    Part,
    Role,
    profile_names,
    read_bare_role,
    read_parts,
    read_profiles_of,
)
from ..._account.roles.view import role_view
from ..._aws.client import LARGEST_PAGE, Aws
from ..._aws.replies import Reply
from ..._aws.shapes import snake_case
from ..._engine.context import TaskAws
from ..._engine.deadline import while_lagging
from ..._engine.model.mode import Mode
from ..._engine.model.resource import Result
from ..._engine.reads.freshness import is_stale, read_fresh, recently_written
from ..._kinds.iam import ROLE
from ..._values.inputs import Options
from ..identity.rules import as_path, require_name


class _Found(NamedTuple):
    role: Role | None
    profiles: list[Reply]


def describe_roles(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Return the result of iam_role_info: the named role, or all roles under a path."""
    prefix = as_path(options["path_prefix"])
    if options["name"] is not None:
        require_name("name", options["name"], 64)
        names = [options["name"]]
    else:
        listed = aws.items("iam:ListRoles", "Roles", PathPrefix=prefix, PaginationConfig=LARGEST_PAGE)
        names = [role["RoleName"] for role in listed]
        names += sorted({*recently_written(aws, ROLE)} - {name.lower() for name in names})
    found = aws.for_each(partial(_read_consistently, aws), names).values()
    return {
        "iam_roles": [_describe(role, profiles) for role, profiles in found if role and role.path.startswith(prefix)]
    }


def _read_consistently(aws: TaskAws, name: str) -> _Found:
    """Read a role, and start over if it or one of its policies appears or vanishes between two reads."""
    aws = aws.about(f"role {name}")
    return read_fresh(
        aws,
        lambda: while_lagging(aws, lambda: _read(aws, name), [NOT_VISIBLE_YET]),
        lambda found: is_stale(aws, ROLE, ROLE.address(name), lambda: role_view(found.role)),
    )


def _read(aws: Aws, name: str) -> _Found:
    role = read_bare_role(aws, name)
    if role is None:
        return _Found(None, [])
    fields, profiles = aws.together(
        partial(read_parts, aws, name, Part.ATTACHED | Part.INLINE), partial(read_profiles_of, aws, name)
    )
    return _Found(role._replace(**fields, profiles=profile_names(profiles)), profiles)


def _describe(role: Role, profiles: list[Reply]) -> Result:
    report = role.report()
    report["managed_policies"] = report.pop("attached_policies")
    return {
        **report,
        "inline_policies": list(role.inline or ()),
        "inline_policy_documents": role.inline,
        "instance_profiles": [
            {**snake_case(profile), "roles": [_held_role(held) for held in profile["Roles"]]} for profile in profiles
        ],
    }


def _held_role(role: Result) -> Result:
    return {**snake_case(role), "assume_role_policy_document": role.get("AssumeRolePolicyDocument")}
