"""What the action plugins of resource policies share."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._engine.model.kinds import ResourceKind
from .controller import ControllerAction


class ResourcePolicyAction(ControllerAction):
    kind: ClassVar[ResourceKind]

    def turn(self, arguments: dict[str, Any]) -> str | None:
        """Name one lock for the whole kind, unless the task owns the whole policy.

        Tasks that own some statements rewrite the others too, and may name one holder in several ways.
        """
        owns_all = boolean(arguments.get("purge_statements", True), strict=False)
        return None if owns_all else self.kind.name
