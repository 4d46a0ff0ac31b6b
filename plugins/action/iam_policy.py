from __future__ import annotations

from ..modules.iam_policy import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("iam",)):
    pass
