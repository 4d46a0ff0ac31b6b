"""What the action plugins of resource policies share."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from .controller import ControllerAction


class ResourcePolicyAction(ControllerAction):
    """Each one `discovers` its own kind, since the journal has a holder by one name and a task may give another."""

    def turn(self, arguments: dict[str, Any]) -> str | None:
        """Name one lock for the whole kind, unless the task owns the whole policy.

        Tasks that own some statements rewrite the others too, and may name one holder in several ways.
        """
        owns_all = boolean(arguments.get("purge_statements", True), strict=False)
        return None if owns_all else self.discovers[0].name
