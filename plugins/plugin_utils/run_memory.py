"""What one playbook run remembers between its tasks. It lives in Ansible's temporary directory, and goes with it."""

from __future__ import annotations

import fcntl
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import constants

DIRECTORY = Path(constants.DEFAULT_LOCAL_TMP, "steady.aws")  # type: ignore[attr-defined]

_REPORT = "report"


def start_report() -> None:
    _append(_REPORT, [])


def is_reported() -> bool:
    return (DIRECTORY / _REPORT).exists()


def keep(notes: Mapping[str, Sequence[Any]], task: Mapping[str, Any] | None) -> None:
    """Store a task's notes. `task` describes it for the report, where there is one."""
    if writes := notes.get("writes"):
        now = time.time()
        _append("writes", [{**write, "time": now + write["time"], "noted": now} for write in writes])
    if foreseen := notes.get("foreseen"):
        _append("foreseen", foreseen)
    if task is not None:
        shared = () if task["hidden"] else ("records", "permissions", "unmanaged")
        _append(_REPORT, [{**task, **{topic: notes[topic] for topic in shared if topic in notes}}])


def recent_writes(seconds: float) -> list[Any]:
    """Return those of the last `seconds`, oldest first, with their times counted from now."""
    now, writes = time.time(), []
    for line in reversed(_lines("writes")):
        write = json.loads(line)
        if write["noted"] < now - seconds:
            break
        writes.append({**write, "time": write["time"] - now})
    return writes[::-1]


def foreseen() -> list[Any]:
    return list(map(json.loads, _lines("foreseen")))


def reported_tasks() -> Iterator[Any]:
    return map(json.loads, _lines(_REPORT))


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
