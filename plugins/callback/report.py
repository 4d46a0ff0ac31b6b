# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: report
type: aggregate
short_description: Report what a run changes in AWS, and what access it grants
version_added: 2.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Gathers every task of this collection, and prints a summary at the end of the run.
  - The JSON of a C(--check) run is a plan. Name it in C(steady_aws_approved_plan) to refuse all other writes.
  - A real run that leaves writes of its approved plan undone names them, and ends with exit status 1.
requirements:
  - List it in C(callbacks_enabled).
options:
  json_file:
    description: Where to write the report as JSON, with least-privilege policies for each account.
    type: path
    env:
      - name: STEADY_AWS_REPORT
    ini:
      - {section: steady_aws, key: report}
  markdown_file:
    description: Where to write the report as a page for a pull request.
    type: path
    env:
      - name: STEADY_AWS_REPORT_MARKDOWN
    ini:
      - {section: steady_aws, key: report_markdown}
  fail_on_change:
    description:
      - Whether a run in which this collection changes anything, or would, ends with exit status 10.
        Drift that C(detect_drift) finds counts too.
      - If a check can only not rule a change out, the status is 11.
    type: bool
    default: false
    env:
      - name: STEADY_AWS_FAIL_ON_CHANGE
    ini:
      - {section: steady_aws, key: fail_on_change}
  fail_on_unmanaged:
    description:
      - Whether a run ends with exit status 10 if C(report_unmanaged) finds anything that no task manages.
      - If it finds nothing, but could not list everything, the status is 11.
    type: bool
    default: false
    version_added: 3.0.0
    env:
      - name: STEADY_AWS_FAIL_ON_UNMANAGED
    ini:
      - {section: steady_aws, key: fail_on_unmanaged}
"""

EXAMPLES = r"""
# In ansible.cfg:
#
#   [defaults]
#   callbacks_enabled = steady.aws.report
#
#   [steady_aws]
#   report = plan.json
#   report_markdown = plan.md
"""

import atexit
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.callback import CallbackBase
from ansible.template import Templar

from ..module_utils._engine.output import ResourceRecord
from ..module_utils._kinds.registry import KINDS
from ..module_utils._task.entry import SIDE_CHANNEL
from ..module_utils._values.errors import TaskError
from ..module_utils._values.text import join_titles, printable
from ..plugin_utils import ansible_version, approved_plan, run_memory
from ..plugin_utils.report import document, markdown, summary
from ..plugin_utils.report.other_tasks import why_not_covered
from ..plugin_utils.report.shapes import OtherTask, Report, TaskRecord
from ..plugin_utils.variables import APPROVED_PLAN

_CHANGED = 10
_UNDETERMINED = 11
_FAILED = 1


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "steady.aws.report"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        self.disabled = ansible_version.IS_TOO_OLD
        self._failures: dict[tuple[str, str], ResourceRecord] = {}
        self._other_tasks: list[OtherTask] = []
        self._status = 0
        # The process that owes the report, from the start of the first play until it is written.
        self._owed_by: int | None = None
        run_memory.ReportSettings.enabled = True
        atexit.register(self._exit)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._owed_by = os.getpid()
        # A play also drops the hosts that have failed in earlier ones.
        run_memory.ReportSettings.build = lambda: self._build(sorted(set(play._removed_hosts)))
        run_memory.ReportSettings.files = [
            Path(path) for path in map(self._option, ("json_file", "markdown_file")) if path
        ]
        if not context.CLIARGS.get("check"):
            _load_approved_plan(play)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._note_if_not_covered(result)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._note_if_not_covered(result)
        for outcome in (result.result, *result.result.get("results", ())) if _is_of_interest(result.task) else ():
            if isinstance(outcome, Mapping) and outcome.get("finished") and "ansible_job_id" in outcome:
                run_memory.keep_result_of_job(outcome, outcome.get(SIDE_CHANNEL, {}))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.v2_runner_on_ok(result)
        if _is_ours(result.task):
            # Ansible's own message can quote the task's arguments.
            message = "It failed outside the module, such as at a variable or a timeout. See Ansible's output."
            failure = document.failure(result.task.get_name(), result.host.get_name(), message)
            self._failures[result.task._uuid, result.host.get_name()] = failure

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._report(stopped_hosts=sorted({*stats.failures, *stats.dark}))

    def _note_if_not_covered(self, result: Any) -> None:
        task = result.task
        action = str(task.resolved_action or task.action)
        if reason := why_not_covered(action, result.result):
            self._other_tasks.append(
                {"task": task.get_name(), "host": result.host.get_name(), "action": action, "reason": reason}
            )

    def _build(self, stopped_hosts: Sequence[str] = (), interrupted: bool = False) -> Report:
        tasks = run_memory.reported_tasks()
        failures = self._other_failures(tasks, stopped_hosts)
        if interrupted:
            message = "It was interrupted, so later tasks have not run."
            failures.append({**document.failure("", "", message), "title": "the run"})
        is_check = bool(context.CLIARGS.get("check"))
        plans = approved_plan.in_use()
        undone = [] if is_check else [record for plan in plans for record in plan.left_undone()]
        run = document.PlaybookRun(
            is_check,
            _selection(),
            failures,
            self._other_tasks,
            undone,
            [one.id for one in plans],
            run_memory.time_of_report(),
        )
        return document.build(tasks, run)

    def _report(self, stopped_hosts: Sequence[str] = (), interrupted: bool = False) -> None:
        self._owed_by = None
        # Ansible turns an exception here into a warning, and a run without its report must not pass.
        self._status = _FAILED
        report = self._build(stopped_hosts, interrupted)
        self._display.banner("AWS REPORT")
        self._display.display("\n".join(summary.for_the_terminal(report)) + "\n\n")
        try:
            self._write_files(report)
        except OSError as error:
            self._display.error(f"steady.aws.report could not write its file: {error}", wrap_text=False)
            return
        # Where the run has failed, Ansible's own status stands.
        on_change, on_unmanaged = map(self._option, ("fail_on_change", "fail_on_unmanaged"))
        self._status = 0 if stopped_hosts or interrupted else _exit_status(report, on_change, on_unmanaged)
        if on_unmanaged and not report["unmanaged"]:
            self._display.warning("STEADY_AWS_FAIL_ON_UNMANAGED has no effect, because no task set report_unmanaged.")
        if report["undone"] and self._status:
            titles = join_titles(list(dict.fromkeys(record["title"] for record in report["undone"])), KINDS.plurals)
            self._display.error(printable(f"The run has left reviewed writes to {titles} undone."), wrap_text=False)

    def _other_failures(self, tasks: Sequence[TaskRecord], stopped_hosts: Sequence[str]) -> list[ResourceRecord]:
        """Return a record for each failure that no task of this collection has recorded itself."""
        recorded = {(task["uuid"], task["host"]) for task in tasks if task["failed"]}
        failures = [failure for place, failure in self._failures.items() if place not in recorded]
        explained = {host for _task, host in (*recorded, *self._failures)}
        message = "A task of another collection failed, so later ones may not have run."
        unexplained = (host for host in stopped_hosts if host not in explained)
        return failures + [{**document.failure("", host, message), "title": f"host {host}"} for host in unexplained]

    def _option(self, name: str) -> Any:
        return self.get_option(name)  # type: ignore[no-untyped-call]

    def _write_files(self, report: Report) -> None:
        if path := self._option("json_file"):
            if approved_plan.is_in_use(path):
                self._display.warning(f"{path} is the approved plan, so this run's report does not replace it.")
            else:
                _write(Path(path), document.as_json(report))
        if path := self._option("markdown_file"):
            _write(Path(path), [markdown.page(report)])

    def _exit(self) -> None:
        """A callback has no say in the exit status. So this waits until all else is done, Ansible's clean-up too."""
        if self._owed_by == os.getpid():
            # After Ctrl-C or a fatal error, Ansible ends without its last callback.
            self._report(interrupted=True)
        if self._status:
            atexit.unregister(self._exit)
            atexit._run_exitfuncs()
            sys.stdout.flush()
            os._exit(self._status)


def _exit_status(report: Report, on_change: bool, on_unmanaged: bool) -> int:
    """`on_change` and `on_unmanaged` say what is to count as drift."""
    if report["undone"] or ((on_change or on_unmanaged) and report["failed"]):
        return _FAILED
    is_changed = report["drifted"] or (report["changed"] and not report["undetermined"])
    if (on_change and is_changed) or (on_unmanaged and document.count_unmanaged(report)):
        return _CHANGED
    may_be_changed = report["changed"] or report["drift_undetermined"]
    return _UNDETERMINED if (on_change and may_be_changed) or (on_unmanaged and report["unmanaged_gaps"]) else 0


def _selection() -> list[str]:
    """Return the command's options that leave out hosts or tasks."""
    given = context.CLIARGS
    tags = sorted(given.get("tags") or ())
    values = {
        "--limit": given.get("subset"),
        "--tags": "" if tags == ["all"] else ",".join(tags),
        "--skip-tags": ",".join(sorted(given.get("skip_tags") or ())),
        "--start-at-task": given.get("start_at_task"),
    }
    return [f"{option} {value}" for option, value in values.items() if value]


def _load_approved_plan(play: Any) -> None:
    """Load the plan that a play's variables name, so that it is missed even if all of its tasks are skipped."""
    variables = play.get_variable_manager().get_vars(play=play)
    # A value that needs a host, or a file that is no plan, is left to the tasks.
    with suppress(AnsibleError, TaskError, OSError):
        path = Templar(play.get_loader(), variables).template(variables.get(APPROVED_PLAN))
        if path and isinstance(path, str):
            approved_plan.load(approved_plan.path_of(path))


def _is_ours(task: Any) -> bool:
    return str(task.resolved_action).startswith("steady.aws.")


def _is_of_interest(task: Any) -> bool:
    return (_is_ours(task) and task.async_val) or str(task.resolved_action).endswith(".async_status")


def _write(path: Path, pieces: Iterable[str]) -> None:
    """Write in place, so that a file keeps its mode, and a link or a pipe stays one."""
    # A pipe that nobody reads then fails, where it would block for ever.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK, 0o666)
    os.set_blocking(descriptor, True)
    try:
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines(pieces)
    except BaseException:
        # Half a page could pass for a whole review.
        with suppress(OSError):
            os.truncate(path, 0)
        raise
