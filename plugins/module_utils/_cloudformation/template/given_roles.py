"""Finding the properties by which a resource is given a role to run as."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_ROLE = re.compile(r".*Role(Arn|ARN)?|IamRoles|(Authorizer)?Credentials(Arn)?")
_PROFILE = re.compile(r".*InstanceProfile(Arn|Name)?|JobFlowRole")
# Under these, the keys are the user's own, or those of a policy.
_NOT_SETTINGS = re.compile(r"Environment|Variables|Tags|Parameters|.*Policy|.*Policies|PolicyDocument|Definition")
# The places that break those rules, each with whether it takes an instance profile.
_EXCEPTIONS = {"ComputeResources.InstanceRole": True, "Parameters.AutomationAssumeRole": False}


class GivenRole(NamedTuple):
    # The keys that lead to the property, such as Targets.RoleArn.
    place: str
    value: Any
    # Whether it names an instance profile, and so the role in that.
    is_profile: bool


def given_roles(node: Any, place: str = "") -> Iterator[GivenRole]:
    """Yield each property, at any depth, whose name says that it takes a role or an instance profile."""
    if isinstance(node, list):
        yield from (given for item in node for given in given_roles(item, place))
    elif isinstance(node, dict):
        # Elastic Beanstalk has its settings as a list of names and values.
        settings = {str(node["OptionName"]): node.get("Value")} if "OptionName" in node else node
        for key, value in settings.items():
            yield from _given_by(f"{place}{key}", value)


def _given_by(place: str, value: Any) -> Iterator[GivenRole]:
    *above, key = place.split(".")
    is_setting = not any(map(_NOT_SETTINGS.fullmatch, above))
    if place in _EXCEPTIONS or (is_setting and (_PROFILE.fullmatch(key) or _ROLE.fullmatch(key))):
        is_profile = _EXCEPTIONS.get(place, bool(_PROFILE.fullmatch(key)))
        yield from (GivenRole(place, one, is_profile) for one in (value if isinstance(value, list) else [value]))
    elif is_setting:
        yield from given_roles(value, f"{place}.")
