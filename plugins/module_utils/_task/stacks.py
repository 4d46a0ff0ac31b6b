"""Checking the entries of cloudformation_stacks.

They are not suboptions, because Ansible would then want all of a stack's options documented a second time.
"""

from __future__ import annotations

from .._cloudformation.batch.references import refuse_misplaced_references
from .._cloudformation.batch.task import converge_stacks
from .._engine.context import TaskAws
from .._engine.model.mode import Mode
from .._engine.model.resource import Result
from .._kinds.options import STATE
from .._kinds.stacks import STACK
from .._values.inputs import Options, Spec, parse_entries
from .options import CONNECTION, checked

# One of the stacks of cloudformation_stacks. Its state is the task's unless it gives one.
STACK_ENTRY: Spec = {
    **STACK.options,
    "state": {**STATE["state"], "default": None},
    "region": CONNECTION["region"],
    "depends_on": {"type": "list", "elements": "str"},
}


def converge_listed_stacks(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Check each entry as Ansible checks the options of cloudformation_stack, and then converge them all."""
    entries = options["stacks"] and parse_entries("stacks", options["stacks"], _checked_entry)
    return converge_stacks({**options, "stacks": entries}, aws, mode)


def _checked_entry(entry: Options) -> Options:
    given = {name: value for name, value in entry.items() if value is not None}
    refuse_misplaced_references(given)
    return checked(STACK_ENTRY, given, **STACK.option_rules)
