"""The class of each kind of resource, so that the look at an account goes through the same reader as each task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._approval.record import Record
from .._cloudformation.resource import StackResource
from .._ec2.instance import InstanceAccessResource
from .._engine.context import TaskAws
from .._engine.model.resource import Resource, Watched
from .._iam.desired import DesiredIam
from .._iam.policy.resource import ManagedPolicyResource
from .._iam.provider import OidcProviderResource
from .._iam.reader import IamReader
from .._iam.role.resource import RoleResource
from .._iam.users.resource import GroupResource, UserResource
from .._resource_policies.registry import RESOURCE_POLICIES

_RESOURCES: tuple[type[Resource[Any]], ...] = (
    RoleResource,
    UserResource,
    GroupResource,
    ManagedPolicyResource,
    OidcProviderResource,
    StackResource,
    InstanceAccessResource,
    *RESOURCE_POLICIES,
)
BY_KIND = {resource.kind.name: resource for resource in _RESOURCES}


def observers(aws: TaskAws, watched: Sequence[Sequence[Record]]) -> list[Resource[Any]]:
    """Return a resource for each list of records. Those of IAM share a listing of the account, if that is cheaper."""
    iam = IamReader(DesiredIam())
    iam.prefetch(aws, (records[0].located for records in watched))

    def observer(records: Sequence[Record]) -> Resource[Any]:
        first, resource = records[0], BY_KIND[records[0].address.kind]
        states = [state for record in records for state in (record.before, record.after) if state is not None]
        return resource.observing(Watched(resource.kind, first.address.name, first.scope, states, iam))

    return list(map(observer, watched))
