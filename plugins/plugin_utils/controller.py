"""Running a module's logic in the controller's own process, where that has the same outcome as the module."""

from __future__ import annotations

import contextlib
import datetime
import functools
import gc
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants, context
from ansible.errors import AnsibleActionFail
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.errors import UnsupportedError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils import _startup
from ..module_utils._aws import sdk
from ..module_utils._engine.journal.lines import JournalError
from ..module_utils._engine.journal.store import Journal
from ..module_utils._engine.model.resource import Result
from ..module_utils._engine.output import TaskOutput
from ..module_utils._task.entry import SIDE_CHANNEL, EntryPoint, TaskInput, preload_review
from ..module_utils._task.options import RULES, validated
from ..module_utils._values.clock import SYSTEM_CLOCK
from ..module_utils._values.errors import TaskError
from ..module_utils._values.parallel import Once
from ..module_utils._values.secrets import mask
from ..module_utils._values.time_limit import postpone_alarm
from . import ansible_version, approved_plan, run_memory, scope, variables, worker
from .report.shapes import TaskRecord
from .task_process import TaskProcess
from .variables import RUN_ON_CONTROLLER

_SUBPROCESS = "subprocess"
# These take effect only when a process starts.
_STARTUP_VARIABLES = ("PYTHON", "LD_", "DYLD_")

# How long after its timeout a task has to return its result, before Ansible ends it.
_TIME_TO_STOP = 30


display = Display()
# Each task has a forked worker to itself, so its loop items share this and nobody else does.
_MEMORY: Once[Any] = Once()


class ControllerAction(ActionBase):
    entry: ClassVar[EntryPoint]
    read_only: ClassVar[bool] = False
    # Set where a write does harm if several hosts make it at once.
    hosts_take_turns: ClassVar[bool] = False
    _supports_async = True

    def __init_subclass__(cls, *, entry: EntryPoint | None = None, services: tuple[str, ...] = ()) -> None:
        """This runs in the process that forks the workers, so all tasks inherit the parsed service models."""
        super().__init_subclass__()
        # Only the base of several plugins has none.
        if entry is None:
            return
        cls.entry = entry
        sdk.preload((*services, "sts"))
        if run_memory.ReportSettings.enabled or context.CLIARGS.get("diff"):
            preload_review()
        # Otherwise each worker's collector would touch all of that, and so copy it.
        gc.freeze()

    @functools.cached_property
    def scratch(self) -> Path:
        """A directory that goes when the task ends."""
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir=run_memory.DIRECTORY.parent)))

    @functools.cached_property
    def _invocation(self) -> str:
        """The same for all of `until`'s attempts, and another for each loop item."""
        return os.urandom(16).hex()

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Result:
        if ansible_version.IS_TOO_OLD:
            return {"failed": True, "msg": ansible_version.ADVICE}
        task_vars = task_vars or {}
        self._started = time.time()
        self._is_retry = hasattr(self, "_attempt_id")
        self._attempt_id = os.urandom(16).hex()
        self._cleanup = contextlib.ExitStack()
        vars(self).pop("scratch", None)
        postpone_alarm(_TIME_TO_STOP)
        if (
            asked := next(filter(os.environ.get, variables.OF_THE_REPORT), None)
        ) and not run_memory.ReportSettings.enabled:
            display.warning(f"{asked} has no effect, because steady.aws.report is not in callbacks_enabled.")

        with self._cleanup:
            return self._run_and_remember(task_vars)

    def _run_and_remember(self, task_vars: dict[str, Any]) -> Result:
        task = self._for_the_report(task_vars)
        output: TaskOutput = {}
        try:
            run_memory.begin(task)
            variables.refuse_near_misses(task_vars, os.environ)
            scope.require_own_connection(self._task, self._templar)
            result, output = self.attempt(task_vars)
        except TaskError as error:
            result = {"changed": False, **error.result()}
        ending: TaskRecord = {"job": result.get("ansible_job_id"), **run_memory.outcome(result, task["hidden"])}
        try:
            run_memory.keep(output, {**task, **ending})
        except JournalError as error:
            return result if result.get("failed") else {**result, **error.result()}
        return result

    def attempt(self, task_vars: dict[str, Any]) -> tuple[Result, TaskOutput]:
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)  # type: ignore[no-untyped-call]
        try:
            arguments, files = self.prepare(self._arguments())
            task_input = self._task_input(arguments, task_vars)
        except OSError as error:
            raise JournalError(run_memory.DIRECTORY, error) from None
        if not self._task.check_mode and not self.read_only:
            _require_report_writable()
        self._take_turn_if_unannounced(arguments, task_input)
        if obstacle := self._obstacle(task_vars, environment):
            display.vvv(f"steady.aws: running as a module, because {obstacle}")
            self._wait_for_other_hosts(arguments)
            return self._run_as_module(arguments, task_input, files, task_vars)
        is_apart = self._placement(task_vars) == _SUBPROCESS
        display.vvv(f"steady.aws: running on the controller{', in a subprocess' if is_apart else ''}")
        task_input.update({"check": bool(self._task.check_mode), "diff": bool(self._task.diff), "files": files})
        # A local module starts in the playbook's directory.
        with _environment(environment), contextlib.chdir(self._loader.get_basedir()):
            return self._run_here(_as_a_module_gets_them(arguments), task_input, is_apart)

    def prepare(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        """Return the arguments, and files of the controller that the logic is to find in options["files"]."""
        return arguments, {}

    @property
    def _is_local(self) -> bool:
        return bool(self._connection.transport == "local")

    @property
    def _shares_files(self) -> bool:
        """Whether the module can use the run's journal directly. Otherwise entries travel to it and back."""
        return self._is_local and not self._connection.become

    def turn(self, arguments: dict[str, Any]) -> str | None:
        """Name the lock under which hosts have to take turns, if there is one."""
        if not self.hosts_take_turns:
            return None
        return json.dumps(_as_a_module_gets_them(arguments), sort_keys=True)

    def _take_turn_if_unannounced(self, arguments: dict[str, Any], task_input: TaskInput) -> None:
        """A task that cannot tell other hosts what it is about to write keeps them out until it has, for a guard."""
        is_guarded = bool(task_input["guards"] or arguments.get("guard"))
        if is_guarded and not self.read_only and (self._task.no_log or not self._shares_files):
            self._cleanup.enter_context(run_memory.JOURNAL.turn("guarded", SYSTEM_CLOCK))

    def _wait_for_other_hosts(self, arguments: dict[str, Any]) -> None:
        """Modules without the journal cannot lock a resource, so their hosts take turns here."""
        turn = None if self._shares_files or self._task.check_mode else self.turn(arguments)
        if turn and self._task.async_val:
            display.warning(
                "An async task with become, or on a remote host, cannot take turns with the run's other tasks. If "
                "several write the same policy, one may undo another's change."
            )
        elif turn:
            self._cleanup.enter_context(run_memory.JOURNAL.locking([turn], SYSTEM_CLOCK))

    def _arguments(self) -> dict[str, Any]:
        """Return the task's arguments, with the nearest allowed_account_ids and all linked_accounts in scope."""
        arguments = dict(self._task.args)
        if arguments.get("allowed_account_ids") is None:
            for accounts in scope.inherited_values("allowed_account_ids", self._task, self._templar)[-1:]:
                arguments["allowed_account_ids"] = accounts
        if inherited := scope.inherited_values("linked_accounts", self._task, self._templar):
            lists = (one for one in (*inherited, arguments.get("linked_accounts")) if one is not None)
            arguments["linked_accounts"] = [arn for one in lists for arn in _as_list("linked_accounts", one)]
        return arguments

    def _task_input(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> TaskInput:
        is_part_of_check = bool(self._task.check_mode and context.CLIARGS.get("check"))
        task_input: TaskInput = {
            "attempt": self._attempt_id,
            "span": self._span(task_vars, is_part_of_check),
            "no_log": bool(self._task.no_log),
            "timeout": self._task.timeout,
            "reads_predictions": is_part_of_check,
            "leaves_predictions": is_part_of_check and not scope.is_always_checked(self._task, self._templar),
            "reported": run_memory.ReportSettings.enabled,
            "requires_plan": variables.is_plan_required(os.environ),
            "guards": _as_a_module_gets_them(scope.inherited_guards(self._task, self._templar, task_vars)),
        }
        if self._is_local:
            # Another host's clock may differ, so there the time counts from the module's start.
            task_input.update({"started": self._started, "playbook_pid": worker.playbook_pid()})
        else:
            task_input["is_remote"] = True
        if self._shares_files:
            task_input["journal"] = str(run_memory.DIRECTORY)
        path = self.approved_plan_path(task_vars)
        # A preview writes nothing, so no plan holds it.
        if path and not scope.is_preview(self._task, self._templar):
            plan = approved_plan.load(path)
            plan.require_younger_than(self._templar.template(task_vars.get(variables.PLAN_MAX_AGE)), path)
            task_input.update({"approved_index": str(plan.path), "approved_id": plan.id})
        return task_input

    def _span(self, task_vars: dict[str, Any], is_part_of_check: bool) -> str:
        """Name the tasks that can share a listing of the account, since nothing else of the run writes in between."""
        if self._is_retry:
            # `until` waits for somebody else's write.
            return self._attempt_id
        # With `serial`, a whole play comes between one batch of hosts and the next.
        batch = next(iter(task_vars.get("ansible_play_batch", ())), "")
        return "check" if is_part_of_check else f"{self._task._uuid} {batch}"

    def approved_plan_path(self, task_vars: dict[str, Any]) -> str | None:
        if variables.APPROVED_PLAN not in task_vars:
            return None
        path = self._templar.template(task_vars[variables.APPROVED_PLAN])
        # An empty value is most likely a variable that was not passed on, and must not turn the check off.
        if not path or not isinstance(path, str):
            raise TaskError(f"{variables.APPROVED_PLAN} is set, but names no file. Nothing was changed.")
        return approved_plan.path_of(path)

    def _for_the_report(self, task_vars: dict[str, Any]) -> TaskRecord:
        return {
            "task": self._task.get_name(),
            "uuid": self._task._uuid,
            "host": task_vars.get("inventory_hostname", ""),
            "invocation": self._invocation,
            "attempt": self._attempt_id,
            "check_mode": bool(self._task.check_mode),
            "preview": scope.is_preview(self._task, self._templar),
            "hidden": bool(self._task.no_log),
            "logs_writes": self._shares_files,
        }

    def _placement(self, task_vars: dict[str, Any]) -> bool | str:
        """Return True, False or "subprocess". On macOS, botocore can crash a forked worker."""
        default = _SUBPROCESS if sys.platform == "darwin" else True
        chosen = self._templar.template(task_vars.get(RUN_ON_CONTROLLER, default))
        try:
            return _SUBPROCESS if chosen == _SUBPROCESS else bool(boolean(chosen))
        except TypeError:
            raise TaskError(f"{RUN_ON_CONTROLLER} must be true, false or {_SUBPROCESS}.") from None

    def _obstacle(self, task_vars: dict[str, Any], environment: Mapping[str, Any]) -> str | None:
        if not self._placement(task_vars):
            return f"{RUN_ON_CONTROLLER} is false"
        if not self._is_local:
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

    def _run_as_module(
        self, arguments: dict[str, Any], task_input: TaskInput, files: dict[str, str], task_vars: dict[str, Any]
    ) -> tuple[Result, TaskOutput]:
        super().run(task_vars=task_vars)
        detach = bool(self._task.async_val) and not self._connection.has_native_async
        task_input["files"] = self._transferred(files)
        if "approved_index" in task_input and not self._shares_files:
            task_input["approved_index"] = self._transferred({"plan": task_input["approved_index"]}, "plan")["plan"]
        # The result of a detached task passes this plugin by. Only the report could still pick up its output.
        task_input["wants_output"] = not detach or task_input["reported"]
        if not self._shares_files:
            task_input["journal_copy"] = Journal(run_memory.DIRECTORY, span=task_input["span"]).copy(time.time())
        arguments = {**arguments, SIDE_CHANNEL: task_input}
        if not self._is_local:
            self._cleanup.enter_context(worker.ending_with_playbook())
        with self._sharing_bytecode():
            result: Result = self._execute_module(module_args=arguments, task_vars=task_vars, wrap_async=detach)
        result.pop("invocation", None)
        return result, result.pop(SIDE_CHANNEL, {})

    def _sharing_bytecode(self) -> contextlib.AbstractContextManager[None]:
        """Tell a local module where the collection is installed.

        A local module inherits this process's environment.
        """
        return _environment({_startup.INSTALLED_AT: Path(_startup.__file__).parent} if self._shares_files else {})

    def _transferred(self, files: dict[str, str], prefix: str = "file") -> dict[str, str]:
        if not files:
            return {}
        shell = self._connection._shell
        directory = shell.tmpdir or self._make_tmp_path()
        copies = {name: shell.join_path(directory, f"{prefix}-{index}") for index, name in enumerate(files)}
        for name, path in files.items():
            self._transfer_file(path, copies[name])  # type: ignore[no-untyped-call]
        self._fixup_perms2((directory, *copies.values()))  # type: ignore[no-untyped-call]
        return copies

    def _run_here(self, arguments: dict[str, Any], task_input: TaskInput, is_apart: bool) -> tuple[Result, TaskOutput]:
        checked = ArgumentSpecValidator(self.entry.argument_spec, **self.entry.rules).validate(arguments)
        for clash in checked._warnings:
            display.warning(f"Both option {clash['option']} and its alias {clash['alias']} are set.")
        if checked.error_messages:
            message = checked.errors.msg
            if isinstance(checked.errors[0], UnsupportedError):
                message = f"Unsupported parameters for ({self._task.action}) module: {message}"
            raise TaskError(mask(message, checked._no_log_values))
        # This worker ends with the task, and thousands of resources make few cycles.
        gc.set_threshold(100_000)
        hidden = self._task.no_log
        say = (lambda line: None) if hidden else display.display
        options = checked.validated_parameters
        if is_apart:
            result, output = TaskProcess.shared().run(
                type(self).__module__.rpartition(".")[2], options, task_input, say
            )
        else:
            result, output = self.entry.run(options, task_input, say, memory=_MEMORY)
        for warning in result.pop("warnings"):
            display.warning("A task with no_log has a warning." if hidden else warning)
        return result, output


def _as_list(option: str, value: object) -> list[Any]:
    listed: list[Any] = validated(option, {option: RULES[option]}, {option: value})[option]
    return listed


def _require_report_writable() -> None:
    """Stop a task before it makes a write that the report could not tell of."""
    for path in run_memory.ReportSettings.files:
        if approved_plan.is_in_use(str(path)):
            continue
        if path.is_dir():
            raise TaskError(f"The report cannot be written to {path}, which is a folder. Nothing was changed.")
        if path.exists():
            if not os.access(path, os.W_OK):
                raise TaskError(f"The report cannot be written to {path}, which is read-only. Nothing was changed.")
        elif not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise TaskError(
                f"The report cannot be written to {path}, because its folder does not exist or is not writable. "
                "Nothing was changed."
            )


def _as_a_module_gets_them(arguments: object) -> Any:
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
def _environment(values: Mapping[str, Any]) -> Iterator[None]:
    """Each task has a forked worker to itself, so only the next loop item could see these."""
    previous = {str(name): os.environ.get(str(name)) for name in values}
    os.environ.update({str(name): str(value) for name, value in values.items()})
    try:
        yield
    finally:
        for name, value in previous.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
