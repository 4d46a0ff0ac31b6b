from __future__ import annotations

from ..modules.ec2_instance_access import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("ec2",)):
    pass
