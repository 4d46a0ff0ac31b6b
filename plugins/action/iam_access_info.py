from __future__ import annotations

from ..modules.iam_access_info import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("iam",)):
    read_only = True
