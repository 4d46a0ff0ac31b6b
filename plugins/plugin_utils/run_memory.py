"""What one playbook run remembers between its tasks. It lives in Ansible's temporary directory, and goes with it."""

from __future__ import annotations

import fcntl
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import constants

DIRECTORY = Path(constants.DEFAULT_LOCAL_TMP, "steady.aws")  # type: ignore[attr-defined]

_REPORT = "report"


def start_report() -> None:
    _append(_REPORT, [])


def is_reported() -> bool:
    return (DIRECTORY / _REPORT).exists()


def keep(notes: Mapping[str, Sequence[Any]], task: Mapping[str, Any]) -> None:
    """Store a task's notes. Of one with no_log, only digests are kept."""
    if writes := notes.get("writes"):
        now = time.time()
        _append("writes", [{**write, "time": now + write["time"], "noted": now} for write in writes])
    if (foreseen := notes.get("foreseen")) and not task["hidden"]:
        # With kind and name in front, a task need not parse the lines of others.
        _append("foreseen", [(note["kind"], note["name"], note) for note in foreseen])
    if is_reported():
        _append(_REPORT, [{**task, **({} if task["hidden"] else _for_the_report(notes))}])


def keep_result_of_job(result: Mapping[str, Any], notes: Mapping[str, Sequence[Any]]) -> None:
    """Complete the entry of a task that ran in the background."""
    for task in reported_tasks():
        if task["job"] == result["ansible_job_id"]:
            keep(notes, {**task, **outcome(result, task["hidden"]), "job": None})


def outcome(result: Mapping[str, Any], hidden: bool) -> dict[str, Any]:
    message = "" if hidden else str(result.get("msg", ""))
    return {"changed": bool(result.get("changed")), "failed": bool(result.get("failed")), "msg": message}


def recent_writes(seconds: float) -> list[Any]:
    """Return those of the last `seconds`, oldest first, with their times counted from now."""
    now, writes = time.time(), []
    for line in reversed(_lines("writes")):
        write = json.loads(line)
        if write["noted"] < now - seconds:
            break
        writes.append({**write, "time": write["time"] - now})
    return writes[::-1]


def foreseen(role: str | None) -> list[Any]:
    """Return what check mode predicted. With `role`, other roles are left out."""
    starts = ('["policy"', '["role"' if role is None else f'["role", {json.dumps(role.lower())}')
    return [json.loads(line)[2] for line in _lines("foreseen") if line.startswith(starts)]


def reported_tasks() -> list[Any]:
    """A later attempt of a task, or the result of its job, stands for what came before, unless that wrote."""
    tasks = list(map(json.loads, _lines(_REPORT)))
    last = {task["invocation"]: task for task in tasks}
    return [task for task in tasks if last[task["invocation"]] is task or (task["changed"] and not task["job"])]


def _for_the_report(notes: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    return {topic: notes[topic] for topic in ("records", "permissions", "unmanaged") if topic in notes}


def _append(name: str, entries: Sequence[Any]) -> None:
    DIRECTORY.mkdir(exist_ok=True)
    with (DIRECTORY / name).open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.writelines(f"{json.dumps(entry)}\n" for entry in entries)


def _lines(name: str) -> list[str]:
    try:
        with (DIRECTORY / name).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return file.readlines()
    except FileNotFoundError:
        return []
