"""The safeguards that a task inherits from its play, its blocks and its variables.

Ansible lets an inner module_defaults entry replace the outer one whole. A block that only sets a region would then
switch off the play's guard, so safeguards are collected from every layer.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

# An ansible-core that is too old lacks some of these errors, and has to get as far as being told so.
from ansible import errors
from ansible.errors import AnsibleError
from ansible.playbook.task import Task
from ansible.template import Templar

from ..module_utils._task.options import CONNECTION
from ..module_utils._values.errors import TaskError
from .variables import GUARD

_AMAZON_GROUPS = ("group/ansible.builtin.aws", "group/amazon.aws.aws", "group/community.aws.aws")
# amazon.aws's names for the modules whose names differ.
_AMAZON_MODULES = {"cloudformation_stack": "cloudformation", "cloudformation_stack_info": "cloudformation_info"}
_IDENTITY = ("profile", "access_key")


def inherited_guards(task: Task, templar: Templar, task_vars: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Return the guards of the variable and of all module_defaults, each with its name for messages."""
    guards: list[tuple[str, Any]] = []
    # An inner `vars` keyword hides an outer one from task_vars, and its guard must still hold.
    for variables in (task_vars, *(scope.vars or {} for scope in _scopes(task))):
        if GUARD in variables:
            guard = templar.template(variables[GUARD])
            # This is most likely a CI variable that was not passed on, which must not turn the guard off.
            if guard in (None, ""):
                raise TaskError(f"{GUARD} is set, but is empty. Nothing was changed.")
            guards.append((GUARD, guard))
    return guards + [("guard", guard) for guard in inherited_values("guard", task, templar)]


def require_own_connection(task: Task, templar: Templar) -> None:
    """Fail if module_defaults tell amazon.aws where to work, and not this task, which would then work elsewhere."""
    own = {option for option in (*_IDENTITY, "region") if any(map(task.args.get, _spellings(option)))}
    if not own.isdisjoint(_IDENTITY) or (own and task.args.get("assume_role")):
        return
    module = str(task.resolved_action).rpartition(".")[2]
    names = (*_AMAZON_GROUPS, f"amazon.aws.{_AMAZON_MODULES.get(module, module)}")
    # With a region of its own, the task may still be in another account.
    options = _IDENTITY if own else (*_IDENTITY, "region")
    for entry in (layer[name] for layer in task.module_defaults or () for name in names if name in layer):
        if given := [option for option in options if _may_give(entry, option, templar)]:
            raise TaskError(
                f"module_defaults give amazon.aws {' and '.join(given)}, which does not reach this task, so it might "
                "work in another account or region. Give the same options to group/steady.aws.aws. Nothing was changed."
            )


def _may_give(entry: Any, option: str, templar: Templar) -> bool:
    """Tell whether an entry of module_defaults sets an option. One that cannot be worked out yet may."""
    for spelling in _spellings(option):
        try:
            if _value_in(entry, spelling, templar):
                return True
        except AnsibleError:
            return True
    return False


def _spellings(option: str) -> list[str]:
    return [option, *CONNECTION[option]["aliases"]]


def _value_in(entry: Any, option: str, templar: Templar) -> Any:
    """Return what an entry of module_defaults gives an option, or None."""
    with suppress(errors.AnsibleValueOmittedError):
        # An entry may be one template as a whole. Otherwise its other options are left untemplated.
        defaults = entry if isinstance(entry, Mapping) else templar.template(entry)
        return templar.template((defaults or {}).get(option))
    return None


def is_always_checked(task: Task, templar: Templar) -> bool:
    """Tell whether a task is in check mode through a check_mode keyword, and so writes nothing in a real run."""
    keyword = _check_mode_keyword(task, templar)
    return keyword is not None and "ansible_check_mode" not in str(keyword)


def is_preview(task: Task, templar: Templar) -> bool:
    """Tell whether the playbook spells out check_mode: true, so that no variable can let the task write."""
    keyword = _check_mode_keyword(task, templar)
    return bool(task.check_mode) and keyword is not None and "{" not in str(keyword)


def _check_mode_keyword(task: Task, templar: Templar) -> object:
    """Return the check_mode that applies, as the playbook wrote it. Ansible keeps only the resolved value."""
    for scope in _scopes(task):
        written = getattr(scope, "_ds", None)
        if isinstance(written, Mapping) and "check_mode" in written:
            with suppress(errors.AnsibleValueOmittedError):
                templar.template(written["check_mode"])
                return written["check_mode"]
    return None


def _scopes(task: Task) -> Iterator[Any]:
    """Yield the task, and the blocks, includes and play around it, innermost first."""
    scope: Any = task
    while scope is not None:
        yield scope
        scope = scope._parent
    yield task.get_play()


def inherited_values(option: str, task: Task, templar: Templar) -> list[Any]:
    """Return each value that module_defaults give the option for this task, outermost first."""
    action = task.resolved_action
    groups = task.get_play()._action_groups.get(action, ())
    entry_names = [*(f"group/{group}" for group in groups), action]
    entries = (layer[name] for layer in task.module_defaults or () for name in entry_names if name in layer)
    return [value for entry in entries if (value := _value_in(entry, option, templar)) is not None]
