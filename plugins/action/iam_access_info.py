from __future__ import annotations

from ..module_utils._resource_policies.registry import RESOURCE_POLICIES
from ..modules.iam_access_info import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("iam",)):
    read_only = True
    discovers = (*ControllerAction.discovers, *(service.kind for service in RESOURCE_POLICIES))
