from __future__ import annotations

from ..module_utils._kinds.resource_policies import FILE_SYSTEM
from ..modules.efs_file_system_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("efs",)):
    kind = FILE_SYSTEM
