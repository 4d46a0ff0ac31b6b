"""All the services whose resource policies the collection manages."""

from __future__ import annotations

from .._access.entries import PolicySet
from .._engine.context import TaskAws
from .._engine.deadline import while_lagging
from .._engine.model.kinds import Address
from .._engine.reads.freshness import is_stale, read_fresh
from .ecr import RepositoryPolicyResource
from .efs import FileSystemPolicyResource
from .kms import KeyPolicyResource
from .resource import PolicyState, ResourcePolicy
from .s3 import BucketPolicyResource
from .secrets_manager import SecretPolicyResource
from .sns import TopicPolicyResource
from .sqs import QueuePolicyResource

RESOURCE_POLICIES: tuple[type[ResourcePolicy], ...] = (
    KeyPolicyResource,
    FileSystemPolicyResource,
    BucketPolicyResource,
    QueuePolicyResource,
    TopicPolicyResource,
    RepositoryPolicyResource,
    SecretPolicyResource,
)
BY_KIND = {service.kind.name: service for service in RESOURCE_POLICIES}


def read_policy_set(aws: TaskAws, address: Address) -> PolicySet | None:
    """Read the policy at an address for the model of access. Return None if its holder does not exist."""
    resource = BY_KIND[address.kind].to_read(address.name)

    def is_behind(state: PolicyState) -> bool:
        return is_stale(aws, resource.kind, resource.locate(state), lambda: resource.view(state))

    reader = aws.about(resource.title).with_own_permissions()
    state = read_fresh(
        aws, lambda: while_lagging(aws, lambda: resource.fetch(reader), resource.lagging_reads), is_behind
    )
    for action in reader.permissions:
        aws.need(action, resource.named_by)
    return resource.policy_set(state) if state.exists else None
