from __future__ import annotations

from ..modules.kms_key_policy import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("kms",)):
    pass
