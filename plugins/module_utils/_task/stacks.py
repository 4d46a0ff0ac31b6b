"""Checking the entries of cloudformation_stacks, and giving them the task's defaults.

They are not suboptions, because Ansible would then want all of a stack's options documented a second time.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from .._cloudformation.batch.references import SETTINGS, refers_to, split_off_references
from .._cloudformation.batch.task import converge_stacks
from .._engine.context import TaskAws
from .._engine.model.mode import Mode
from .._engine.model.resource import Result
from .._kinds.options import STATE
from .._kinds.stacks import STACK
from .._values.errors import TaskError
from .._values.inputs import Options, Spec, parse_entries
from .options import CONNECTION, checked, validated

# One of the stacks of cloudformation_stacks. Its state is the task's unless it gives one.
STACK_ENTRY: Spec = {
    **STACK.options,
    "state": {**STATE["state"], "default": None},
    "region": CONNECTION["region"],
    "depends_on": {"type": "list", "elements": "str"},
}
_DEFAULTS: Spec = {name: option for name, option in STACK_ENTRY.items() if name != "stack_name"}
_BY_ALIAS = {alias: name for name, option in STACK_ENTRY.items() for alias in option.get("aliases", ())}
_PARAMETERS = "template_parameters"


def converge_listed_stacks(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Check each entry as Ansible checks the options of cloudformation_stack, and then converge them all."""
    defaults = checked_defaults(options["defaults"])
    entries = options["stacks"] and parse_entries("stacks", options["stacks"], partial(_checked_entry, defaults))
    return converge_stacks({**options, "stacks": entries}, aws, mode)


def checked_defaults(defaults: Options | None) -> Options:
    """Return the options that `defaults` gives, after checking them. It always has template_parameters."""
    given = _given(defaults or {})
    try:
        valid = checked(_DEFAULTS, split_off_references(given)[0], **STACK.option_rules)
    except TaskError as error:
        raise TaskError(f"defaults: {error}") from None
    return {
        **given,
        **{name: valid[name] for name in ("tags", "depends_on") if name in given},
        _PARAMETERS: valid[_PARAMETERS],
    }


def with_defaults(entry: Options, defaults: Options) -> Options:
    """Return an entry with the defaults that it does not override. Parameters depend on its template."""
    own = _given(entry)
    alternatives = (group for group in STACK.option_rules["mutually_exclusive"] if not own.keys().isdisjoint(group))
    overridden = {_PARAMETERS, *(name for group in alternatives for name in group)}
    overridden |= {name for name in SETTINGS if refers_to(defaults.get(name), own.get("stack_name"), own.get("region"))}
    taken = {name: value for name, value in defaults.items() if name not in overridden}
    if "depends_on" in taken:
        taken["depends_on"] = [name for name in taken["depends_on"] if name != own.get("stack_name")]
    if "tags" in own and "tags" in taken:
        own["tags"] = {
            **taken["tags"],
            **validated("tags", {"tags": STACK_ENTRY["tags"]}, {"tags": own["tags"]})["tags"],
        }
    return {**taken, **own}


def _given(options: Options) -> dict[str, Any]:
    """Return the options that have a value, under their main names. A name and its alias together stay as they are."""
    given = {name: value for name, value in options.items() if value is not None}
    return {name if _BY_ALIAS.get(name, name) in given else _BY_ALIAS[name]: value for name, value in given.items()}


def _checked_entry(defaults: Options, entry: Options) -> Options:
    given, references = split_off_references(with_defaults(entry, defaults))
    options = checked(STACK_ENTRY, given, **STACK.option_rules)
    return {**options, "referring_options": references, "default_parameters": defaults[_PARAMETERS]}
