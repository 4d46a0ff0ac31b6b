from __future__ import annotations

from ..module_utils._resource_policies.secrets_manager import SecretPolicyResource
from ..modules.secretsmanager_secret_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("secretsmanager",)):
    discovers = (SecretPolicyResource.kind, *ResourcePolicyAction.discovers)
