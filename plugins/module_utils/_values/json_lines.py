"""Files of JSON lines that several processes append to."""

from __future__ import annotations

import fcntl
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from .errors import TaskError

# In seconds. Others hold a lock only while they read or append.
_LOCK_TIMEOUT = 60
_LOCK_POLL = 0.002


def append(path: Path, entries: Iterable[object]) -> None:
    """Add all of the entries, or none of them and raise OSError."""
    append_lines(path, map(json.dumps, entries))


def append_lines(path: Path, lines: Iterable[str]) -> None:
    """Do the same with lines of ASCII text."""
    pending = memoryview("".join(f"{line}\n" for line in lines).encode())
    with path.open("ab", buffering=0) as file:
        _lock(file, fcntl.LOCK_EX)
        size = path.stat().st_size
        try:
            while pending:
                pending = pending[file.write(pending) :]
        except BaseException:
            # Half a line, from a full disk or a timeout, would spoil the file for every later task.
            file.truncate(size)
            raise


def read_lines(path: Path, start: int = 0) -> list[str]:
    """Return the whole lines from the byte `start` on, unparsed. A file that does not exist has none."""
    try:
        with path.open(encoding="ascii") as file:
            _lock(file, fcntl.LOCK_SH)
            file.seek(start)
            # Ctrl-C can kill a writer in the middle of the last line.
            return [line for line in file if line.endswith("\n")]
    except FileNotFoundError:
        return []


def read(path: Path) -> list[Any]:
    return [json.loads(line) for line in read_lines(path)]


def _lock(file: IO[Any], mode: int) -> None:
    deadline = time.monotonic() + _LOCK_TIMEOUT
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(_LOCK_POLL)
    raise TaskError(f"Another process of this run has kept {file.name} locked for {_LOCK_TIMEOUT} s.")
