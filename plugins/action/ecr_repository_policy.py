from __future__ import annotations

from ..module_utils._resource_policies.ecr import RepositoryPolicyResource
from ..modules.ecr_repository_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("ecr",)):
    discovers = (RepositoryPolicyResource.kind, *ResourcePolicyAction.discovers)
