from __future__ import annotations

from typing import Any

from ..modules.cloudformation_stack import ENTRY
from ..plugin_utils.stack_action import StackAction


class ActionModule(StackAction, entry=ENTRY, services=("cloudformation",)):
    def prepare(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        return self.with_template_read(arguments)
