"""Describing roles."""

from __future__ import annotations

from .._aws.api import LARGEST_PAGE, Aws
from .._aws.shapes import snake_case
from .._converge.executor import Mode
from .._converge.resource import Result
from .._converge.retry import while_lagging
from .._inputs import Options
from .common import NOT_VISIBLE_YET, require_name
from .role_state import read_inline_policies, read_profiles_of, read_role


def describe_roles(options: Options, aws: Aws, mode: Mode) -> Result:
    if options["name"] is not None:
        require_name("name", options["name"], 64)
        names = [options["name"]]
    else:
        prefix = f"/{(options['path_prefix'] or '').strip('/')}/".replace("//", "/")
        listed = aws.items("iam:ListRoles", "Roles", PathPrefix=prefix, PaginationConfig=LARGEST_PAGE)
        names = [role["RoleName"] for role in listed]
    return {"iam_roles": [role for name in names if (role := _describe_steadily(aws.about(f"role {name}"), name))]}


def _describe_steadily(aws: Aws, name: str) -> Result | None:
    """Start over when the role or one of its policies appears or vanishes between two reads."""
    return while_lagging(aws, lambda: _describe(aws, name), [NOT_VISIBLE_YET])


def _describe(aws: Aws, name: str) -> Result | None:
    role = read_role(aws, name)
    if role is None:
        return None
    inline = read_inline_policies(aws, name)
    profiles = read_profiles_of(aws, name)
    report = role.report()
    report["managed_policies"] = report.pop("attached_policies")
    return {
        **report,
        "inline_policies": list(inline),
        "inline_policy_documents": inline,
        "instance_profiles": [
            {**snake_case(profile), "roles": [_held_role(held) for held in profile["Roles"]]} for profile in profiles
        ],
    }


def _held_role(role: Result) -> Result:
    return {**snake_case(role), "assume_role_policy_document": role.get("AssumeRolePolicyDocument")}
