"""From the calls that a task makes to the permissions that it needs. Each kind of resource declares its ARNs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .._values.unknown import replace_unknowns
from .client import REGION
from .connection import Connection

# The paths of IAM's entities, by kind and lower-case name.
Paths = Mapping[tuple[str, str], str]


class Permission(NamedTuple):
    """Leave to call one action on one ARN, perhaps under a condition."""

    action: str
    arn: str
    condition_key: str = ""
    # Alternatives, any of which may be the request's value.
    condition_values: tuple[str, ...] = ()


class Need(NamedTuple):
    """An action that a task calls, or would, with all that it takes to say what that acts on."""

    action: str
    params: Mapping[str, Any]
    connection: Connection
    paths: Paths

    @property
    def partition(self) -> str:
        return self.connection.identity.partition

    @property
    def region(self) -> str:
        return str(self.params.get(REGION, self.connection.region))

    def arn(self, resource: str) -> str:
        """Return the ARN of one of the service's resources in the caller's account. An ARN stays as it is."""
        if resource.startswith(("arn:", "*")):
            return resource
        service = self.action.partition(":")[0]
        region = "" if service == "iam" else self.region
        return f"arn:{self.partition}:{service}:{region}:{self.connection.identity.account}:{resource}"

    def on(self, *resources: str) -> list[Permission]:
        return [Permission(self.action, self.arn(resource)) for resource in resources]


class Target(NamedTuple):
    """Something that actions act on."""

    # The request parameters of which any may name it. A resource's `named_by` has the first.
    parameters: tuple[str, ...]
    permissions: Callable[[Need], Iterable[Permission]]


# For actions that AWS authorises on no one resource, or that may be needed on any.
ANY_RESOURCE = Target((), lambda need: need.on("*"))


def permissions_for(need: Need, targets: Iterable[Target]) -> Iterator[Permission]:
    """Yield the permissions on the first of an action's targets that the call names.

    A need that gives its `Arn` has no other target. What is not known before the real run becomes a wildcard.
    """
    if "Arn" in need.params:
        found: Iterable[Permission] = [Permission(need.action, need.params["Arn"])]
    else:
        named = (one for one in targets if not one.parameters or not need.params.keys().isdisjoint(one.parameters))
        target = min(named, key=lambda one: not one.parameters, default=None)
        found = target.permissions(need) if target else ()
    for permission in found:
        yield permission._replace(arn=replace_unknowns(permission.arn, lambda _unknown: "*"))


def actions(service: str, operations: str) -> tuple[str, ...]:
    """Turn "iam" and "GetRole TagRole" into iam:GetRole and iam:TagRole."""
    return tuple(f"{service}:{operation}" for operation in operations.split())
