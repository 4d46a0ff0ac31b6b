from __future__ import annotations

from typing import Any

from ..modules.iam_role import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("iam",)):
    def only_role(self, arguments: dict[str, Any]) -> str:
        return str(arguments.get("role_name") or arguments.get("name"))
