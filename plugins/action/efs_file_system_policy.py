from __future__ import annotations

from ..module_utils._resource_policies.efs import FileSystemPolicyResource
from ..modules.efs_file_system_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("efs",)):
    discovers = (FileSystemPolicyResource.kind, *ResourcePolicyAction.discovers)
