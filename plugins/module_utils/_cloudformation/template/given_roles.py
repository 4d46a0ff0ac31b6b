"""Finding the properties by which a resource is given a role to run as."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_ROLE = re.compile(r".*Role(Arn|ARN)?|(Authorizer)?Credentials(Arn)?")
_PROFILE = re.compile(r".*InstanceProfile(Arn|Name)?|JobFlowRole")
# Under these, the keys are the user's own, or those of a policy.
_NOT_SETTINGS = re.compile(r"Environment|Variables|Tags|Parameters|.*Policy|.*Policies|PolicyDocument|Definition")


class GivenRole(NamedTuple):
    # The keys and indexes that lead to the property, such as Targets.0.RoleArn.
    place: str
    value: Any
    # Whether it names an instance profile, and so the role in that.
    is_profile: bool


def given_roles(properties: Any, place: str = "") -> Iterator[GivenRole]:
    """Yield each property, at any depth, whose name says that it takes a role or an instance profile."""
    items = properties.items() if isinstance(properties, dict) else enumerate(properties)
    for key, value in items:
        is_profile = bool(_PROFILE.fullmatch(str(key)))
        if is_profile or _ROLE.fullmatch(str(key)):
            yield GivenRole(f"{place}{key}", value, is_profile)
        elif isinstance(value, (dict, list)) and not _NOT_SETTINGS.fullmatch(str(key)):
            yield from given_roles(value, f"{place}{key}.")
