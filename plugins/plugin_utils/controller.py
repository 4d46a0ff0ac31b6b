"""Running a module's logic in the controller's own process, where that has the same outcome as the module."""

from __future__ import annotations

import contextlib
import datetime
import json
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.parameters import remove_values
from ansible.module_utils.errors import UnsupportedError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.release import __version__ as core_version
from ansible.utils.display import Display

from ..module_utils._aws import sdk
from ..module_utils._converge.executor import Mode
from ..module_utils._converge.resource import Result
from ..module_utils._entry import Entry
from ..module_utils._errors import TaskError

SWITCH = "steady_aws_run_on_controller"

# From 2.22 on, validation registers no_log values, and Ansible masks them wherever it prints.
_CORE_MASKS_SECRETS = tuple(map(int, core_version.split(".")[:2])) >= (2, 22)
# These take effect only when a process starts.
_STARTUP_VARIABLES = ("PYTHON", "LD_", "DYLD_")

display = Display()


class ControllerAction(ActionBase):
    entry: ClassVar[Entry]
    _supports_async = True

    def __init_subclass__(cls, *, entry: Entry, services: tuple[str, ...]) -> None:
        """This runs in the process that forks the workers, so all tasks inherit the parsed service models."""
        super().__init_subclass__()
        cls.entry = entry
        sdk.preload((*services, "sts"))

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Result:
        task_vars = task_vars or {}
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)  # type: ignore[no-untyped-call]
        try:
            arguments = self.arguments()
        except TaskError as error:
            return {"changed": False, **error.result()}
        if obstacle := self._obstacle(task_vars, environment):
            display.vvv(f"steady.aws: running as a module, because {obstacle}")
            return self._run_as_module(arguments, task_vars)
        display.vvv("steady.aws: running on the controller")
        # A local module starts in the playbook's directory.
        with _environment(environment), contextlib.chdir(self._loader.get_basedir()):
            return self._run_here(_as_a_module_gets_them(arguments))

    def arguments(self) -> dict[str, Any]:
        return dict(self._task.args)

    def _obstacle(self, task_vars: dict[str, Any], environment: Mapping[str, Any]) -> str | None:
        if not boolean(self._templar.template(task_vars.get(SWITCH, True))):
            return f"{SWITCH} is false"
        if self._connection.transport != "local":
            return "the connection is not local"
        if self._connection.become:
            return "the task uses become"
        if self._task.async_val:
            return "the task uses async"
        if self._task.delegate_to:
            task_vars = task_vars["ansible_delegated_vars"][self._task.delegate_to]
        interpreter = constants.config.get_config_value(
            "INTERPRETER_PYTHON", variables=self._interpreter_variable(task_vars)
        )
        if not _is_this_python(interpreter):
            return f"the task's Python is {interpreter}"
        if any(str(name).startswith(_STARTUP_VARIABLES) for name in environment):
            return "the task's environment changes how Python starts"
        return sdk.problem()

    def _interpreter_variable(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        name = "ansible_python_interpreter"
        return {name: self._templar.template(task_vars[name])} if name in task_vars else {}

    def _run_as_module(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        super().run(task_vars=task_vars)
        detach = bool(self._task.async_val) and not self._connection.has_native_async
        result: Result = self._execute_module(module_args=arguments, task_vars=task_vars, wrap_async=detach)
        result.pop("invocation", None)
        return result

    def _run_here(self, arguments: dict[str, Any]) -> Result:
        checked = ArgumentSpecValidator(self.entry.argument_spec, **self.entry.rules).validate(arguments)
        for clash in checked._warnings:
            display.warning(f"Both option {clash['option']} and its alias {clash['alias']} are set.")

        def masked(value: Any) -> Any:
            secrets = checked._no_log_values
            return remove_values(value, secrets) if secrets and not _CORE_MASKS_SECRETS else value

        def say(line: str) -> None:
            if not self._task.no_log:
                display.display(masked(line))

        if checked.error_messages:
            message = checked.errors.msg
            if isinstance(checked.errors[0], UnsupportedError):
                message = f"Unsupported parameters for ({self._task.action}) module: {message}"
            return {"changed": False, "failed": True, "msg": masked(message)}
        mode = Mode(check=bool(self._task.check_mode), diff=bool(self._task.diff))
        result: Result = masked(self.entry.run(checked.validated_parameters, mode, say))
        for warning in result.pop("warnings"):
            display.warning(warning)
        return result


def _as_a_module_gets_them(arguments: dict[str, Any]) -> Any:
    """A trip through JSON drops Ansible's tags and turns dates and keys into text."""

    def spell(value: object) -> object:
        if isinstance(value, (datetime.date, datetime.time)):
            return value.isoformat()
        raise AnsibleActionFail(f"A module cannot be given a value of type {type(value).__name__}.")

    return json.loads(json.dumps(arguments, default=spell))


def _is_this_python(interpreter: str) -> bool:
    """Where nobody has chosen a Python, this one will do. Virtual environments share a binary, hence the directory."""
    if interpreter.startswith("auto"):
        return True
    same_directory = os.path.dirname(interpreter) == os.path.dirname(sys.executable)
    return same_directory and os.path.realpath(interpreter) == os.path.realpath(sys.executable)


@contextlib.contextmanager
def _environment(variables: Mapping[str, Any]) -> Iterator[None]:
    """Each task has a forked worker to itself, so only the next loop item could see these."""
    previous = {str(name): os.environ.get(str(name)) for name in variables}
    os.environ.update({str(name): str(value) for name, value in variables.items()})
    try:
        yield
    finally:
        for name, value in previous.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
