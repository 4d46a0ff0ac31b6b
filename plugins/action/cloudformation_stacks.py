from __future__ import annotations

import itertools
from typing import Any

from ..module_utils._cloudformation.packaging.manifest import name_for_entry
from ..module_utils._engine.model.resource import Result
from ..module_utils._task.options import validated
from ..module_utils._task.stacks import checked_defaults, with_defaults
from ..module_utils._values.inputs import Options, parse_entries
from ..modules.cloudformation_stacks import ENTRY
from ..plugin_utils.stack_action import StackAction


class ActionModule(StackAction, entry=ENTRY, services=("cloudformation",)):
    def prepare(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        arguments = {name: value for name, value in arguments.items() if value is not None}
        if "stacks" not in arguments:
            return arguments, {}
        listed = validated("stacks", {"stacks": ENTRY.options["stacks"]}, {"stacks": arguments["stacks"]})["stacks"]
        positions, files = itertools.count(), {}
        given = validated("defaults", {"defaults": ENTRY.options["defaults"]}, {"defaults": arguments.get("defaults")})
        defaults = checked_defaults(given["defaults"])

        def read_template(entry: Options) -> Options:
            position = next(positions)
            entry = {"state": arguments.get("state"), **with_defaults(entry, defaults)}
            stack, own = self.with_template_read(entry, position, defaults["template_parameters"])
            files.update({name_for_entry(name, position): path for name, path in own.items()})
            return stack

        return {**arguments, "stacks": parse_entries("stacks", listed, read_template)}, files

    def take_needed(self, result: Result) -> set[str]:
        """Take out of each stack's result the keys whose content it has lacked.

        A stack that was skipped could not say what it lacks. Building all of its files spares a third attempt.
        """
        stacks = result.get("stacks", ())
        needed = super().take_needed(result).union(*map(super().take_needed, stacks))
        skipped = (position for position, stack in enumerate(stacks) if stack.get("skipped_for"))
        return needed.union(*map(self.keys_of, skipped)) if needed else needed
