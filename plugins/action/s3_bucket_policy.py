from __future__ import annotations

from ..module_utils._kinds.resource_policies import BUCKET
from ..modules.s3_bucket_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("s3",)):
    kind = BUCKET
