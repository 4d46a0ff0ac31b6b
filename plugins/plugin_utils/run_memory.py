"""What one playbook run remembers between its tasks. It lives in Ansible's temporary directory, and goes with it."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils._engine.journal.lines import JournalError
from ..module_utils._engine.journal.store import Journal
from ..module_utils._engine.output import TaskOutput
from ..module_utils._values import json_lines
from ..module_utils._values.sharing import SharingParser
from .report.shapes import Report, TaskRecord

DIRECTORY = Path(constants.DEFAULT_LOCAL_TMP, "steady.aws")  # type: ignore[attr-defined]
JOURNAL = Journal(DIRECTORY)

_TASKS = "tasks"
_CREATED = "created"
_DETAILS = "details"
_TOPICS = ("records", "permissions", "unmanaged", "audits", "guards", "warnings")
_LINES_AT_ONCE = 200


class ReportSettings:
    """The report's settings. The callback sets them in Ansible's main process, and each forked worker inherits them."""

    enabled = False
    files: Sequence[Path] = ()
    # Returns the report of the run so far.
    build: Callable[[], Report] | None = None


def make_directory() -> None:
    """Make the run's directory, for this user alone, since it holds the account's policies."""
    DIRECTORY.mkdir(mode=0o700, exist_ok=True)


def time_of_report() -> str:
    """Return when the run's report was first built. All that are built of the same tasks then have one checksum."""
    if not (times := list(json_lines.read(DIRECTORY / _CREATED))):
        times = [datetime.now(timezone.utc).isoformat(timespec="seconds")]
        with suppress(JournalError):
            _append(_CREATED, times)
    return str(times[0])


def begin(task: TaskRecord) -> None:
    """Note that a task has started. Until `keep` is called for it, the report counts it as cut off."""
    unfinished: TaskRecord = {
        **task,
        "finished": False,
        "changed": False,
        "failed": True,
        "msg": "",
        "job": None,
        "outcomes": [],
        "drifted": False,
        "has_drift_gaps": False,
    }
    _append(_TASKS, [unfinished] if ReportSettings.enabled else [])


def keep(output: TaskOutput, task: TaskRecord) -> None:
    """Store a task's output. Of one with no_log, only digests are kept."""
    if "journal" in output:
        JOURNAL.merge(output["journal"], time.time())
    if ReportSettings.enabled:
        records = output.get("records", ())
        findings: TaskRecord = {
            "outcomes": sorted({record["outcome"] for record in records}),
            "drifted": any(record.get("drift") for record in records),
            "has_drift_gaps": any(record.get("drift_gaps") for record in records),
        }
        if not task["hidden"]:
            _keep_details(task["attempt"], output)
        _append(_TASKS, [{**task, "finished": True, **findings}])


def keep_result_of_job(result: Mapping[str, Any], output: TaskOutput) -> None:
    """Complete the entry of a task that ran in the background. Only the first result that is collected counts."""
    for task in _latest_tasks():
        if task["job"] == result["ansible_job_id"]:
            keep(output, {**task, **outcome(result, task["hidden"]), "job": None})


def outcome(result: Mapping[str, Any], hidden: bool) -> TaskRecord:
    message = "" if hidden else str(result.get("msg", ""))
    return {"changed": bool(result.get("changed")), "failed": bool(result.get("failed")), "msg": message}


def reported_tasks() -> list[TaskRecord]:
    """Return the tasks for the report, each with the calls that it has `sent`."""
    sent: dict[str, list[Any]] = {}
    for write in JOURNAL.sent_writes():
        sent.setdefault(write.attempt, []).append(write)
    details: dict[str, Any] = {}
    parser = SharingParser()
    for attempt, topic, item in map(parser.parse, json_lines.read_lines(DIRECTORY / _DETAILS)):
        details.setdefault(attempt, {}).setdefault(topic, []).append(item)
    return [
        {
            **task,
            **(details.get(task["attempt"], {}) if task["finished"] else {}),
            "sent": sent.get(task["attempt"], []),
        }
        for task in _latest_tasks()
    ]


def _latest_tasks() -> list[TaskRecord]:
    """Under `until`, a task's last attempt stands for the earlier ones, apart from those that wrote."""
    attempts = list({task["attempt"]: task for task in json_lines.read(DIRECTORY / _TASKS)}.values())
    last = {task["invocation"]: task for task in attempts}
    return [task for task in attempts if last[task["invocation"]] is task or task["changed"] or not task["finished"]]


def _keep_details(attempt: str, output: Mapping[str, Any]) -> None:
    """Store what the report needs of a task's output, a line for each item. A large task's would fill memory as one."""
    lines = [(attempt, topic, item) for topic in _TOPICS for item in output.get(topic, ())]
    for start in range(0, len(lines), _LINES_AT_ONCE):
        _append(_DETAILS, lines[start : start + _LINES_AT_ONCE])


def _append(name: str, entries: Sequence[Any]) -> None:
    try:
        make_directory()
        if entries:
            json_lines.append(DIRECTORY / name, entries)
    except OSError as error:
        raise JournalError(DIRECTORY, error) from None
