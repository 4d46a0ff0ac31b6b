from __future__ import annotations

from ..module_utils._resource_policies.s3 import BucketPolicyResource
from ..modules.s3_bucket_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("s3",)):
    discovers = (BucketPolicyResource.kind, *ResourcePolicyAction.discovers)
