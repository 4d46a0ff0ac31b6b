"""Telling whether the process that started a task is still there."""

from __future__ import annotations

import os
import select
import sys
from contextlib import suppress
from pathlib import Path


def has_ended(pid: int) -> bool:
    """Tell whether a process on this machine has ended, whether or not its parent has taken note of that."""
    try:
        # Under become, it is another user's.
        with suppress(PermissionError):
            os.getpgid(pid)
    except ProcessLookupError:
        return True
    # Linux still answers for a zombie.
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")
    return False


def nobody_reads_output() -> bool:
    """Tell whether the other end of standard output has been closed, as it is when a connection has ended."""
    poller = select.poll()
    poller.register(sys.stdout.fileno(), select.POLLHUP)
    return any(events & (select.POLLHUP | select.POLLERR) for _descriptor, events in poller.poll(0))
