from __future__ import annotations

from ..module_utils._kinds.resource_policies import REPOSITORY
from ..modules.ecr_repository_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("ecr",)):
    kind = REPOSITORY
