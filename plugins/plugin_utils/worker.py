"""Ansible's worker, the process that runs one task. It has a session of its own, and so outlives ansible-playbook."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import cast

from ..module_utils._values.processes import has_ended

_POLL_SECONDS = 0.05


def playbook_pid() -> int:
    """Return the id of ansible-playbook's process, even after that has ended."""
    return cast(int, _playbook().pid)


@contextmanager
def ending_with_playbook() -> Iterator[None]:
    """If ansible-playbook ends during the block, kill the worker and its connection, which stops a remote module."""
    playbook, is_over = _playbook(), threading.Event()

    def watch() -> None:
        while not is_over.is_set():
            # This returns the moment that the parent ends, unless a later worker has inherited its pipe.
            playbook.join(_POLL_SECONDS)
            if not playbook.is_alive() or has_ended(playbook_pid()):
                os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _playbook() -> BaseProcess:
    """A worker is started through multiprocessing, so it always has a parent."""
    return cast(BaseProcess, multiprocessing.parent_process())
