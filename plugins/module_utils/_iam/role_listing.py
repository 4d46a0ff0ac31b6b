"""Reading many roles in a few calls."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .._aws.api import LARGEST_PAGE, Aws
from .._aws.connection import Reply
from .._aws.shapes import stored_policy
from .role_plan import RoleState
from .role_spec import RoleSpec
from .role_state import profile_from, role_from

_MOST_ROLES = 5000
# IAM may cut the pages of GetAccountAuthorizationDetails short, so the estimate takes its default size.
_DETAILS_PER_PAGE = 100


def read_in_bulk(aws: Aws, specs: Sequence[RoleSpec]) -> list[RoleState] | None:
    """Return a state for each spec, or None where reading role by role is cheaper or the only way."""
    one_by_one = sum(map(_calls_to_read, specs))
    if one_by_one <= 2:
        return None
    with aws.unless_denied():
        # The details lack the description and the session length. This listing has them, and sizes the account.
        pages = aws.pages("iam:ListRoles", PaginationConfig=LARGEST_PAGE)
        first = next(pages)
        count = _MOST_ROLES if first.get("IsTruncated") else len(first["Roles"])
        if math.ceil(count / _DETAILS_PER_PAGE) >= one_by_one:
            return None
        summaries = _by_name([role for page in (first, *pages) for role in page["Roles"]])
        action = "iam:GetAccountAuthorizationDetails"
        details = _by_name(aws.items(action, "RoleDetailList", Filter=["Role"], PaginationConfig=LARGEST_PAGE))
        names = [spec.name.lower() for spec in specs]
        if any((name in summaries) != (name in details) for name in names):
            return None
        return [
            _state({**summaries[name], **details[name]}, spec) if name in details else RoleState(None)
            for name, spec in zip(names, specs, strict=True)
        ]
    return None


def _calls_to_read(spec: RoleSpec) -> int:
    return 2 + (0 if spec.inline_policies is None else 1 + len(spec.inline_policies))


def _by_name(roles: list[Reply]) -> dict[str, Reply]:
    return {role["RoleName"].lower(): role for role in roles}


def _state(detail: Reply, spec: RoleSpec) -> RoleState:
    """Keep just what reading this role alone would give, so that both ways have one result."""
    profiles = [profile_from(profile) for profile in detail.get("InstanceProfileList", ())]
    inline: dict[str, Reply] = {}
    if spec.inline_policies is not None or not spec.present:
        policies = detail.get("RolePolicyList", ())
        inline = {
            policy["PolicyName"]: stored_policy(policy["PolicyDocument"]) if spec.present else {} for policy in policies
        }
    names = tuple(profile.name for profile in profiles)
    role = role_from(detail, detail.get("AttachedManagedPolicies", []), inline=inline, profiles=names)
    own = (profile for profile in profiles if spec.manage_profile and profile.name.lower() == spec.name.lower())
    return RoleState(role, next(own, None))
