"""All the services whose resource policies the collection manages."""

from __future__ import annotations

from .ecr import RepositoryPolicyResource
from .efs import FileSystemPolicyResource
from .kms import KeyPolicyResource
from .resource import ResourcePolicy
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
