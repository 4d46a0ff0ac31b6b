from __future__ import annotations

from ..module_utils._kinds.resource_policies import SECRET
from ..modules.secretsmanager_secret_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("secretsmanager",)):
    kind = SECRET
