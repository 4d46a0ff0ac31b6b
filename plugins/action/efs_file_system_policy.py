from __future__ import annotations

from ..modules.efs_file_system_policy import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("efs",)):
    pass
