"""Running a task's logic in a Python of its own, which all of its loop items share. It ends with the worker."""

from __future__ import annotations

import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, cast

from ansible.errors import AnsibleActionFail

from ..module_utils._engine.model.resource import Result
from ..module_utils._engine.output import TaskOutput
from ..module_utils._task.entry import TaskInput
from ..module_utils._values.inputs import Options

# The directory that has ansible_collections in it.
_COLLECTIONS = Path(__file__).parents[5]


class TaskProcess:
    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            # Without -P, a file beside the playbook could pass for a library.
            [sys.executable, "-P", "-m", f"{__package__}.subprocess_main"],
            env={**os.environ, "PYTHONPATH": os.pathsep.join([str(_COLLECTIONS), *sys.path])},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )

    @classmethod
    @functools.cache
    def shared(cls) -> TaskProcess:
        """Return the one of this worker."""
        return cls()

    def run(
        self, module: str, options: Options, task_input: TaskInput, say: Callable[[str], None]
    ) -> tuple[Result, TaskOutput]:
        """Run a module's logic on validated options, in this process's current environment and directory."""
        place = {"environment": dict(os.environ), "directory": str(Path.cwd())}
        request = {"module": module, "options": options, "input": task_input, **place}
        try:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            for reply in map(json.loads, cast(IO[str], self._process.stdout)):
                if "ended" in reply:
                    result, output = reply["ended"]
                    return result, output
                say(reply["said"])
            self._errors.seek(0)
            raise AnsibleActionFail(f"The task's process has ended unexpectedly. {self._errors.read()[-2000:]}")
        except BaseException:
            # After Ansible's timeout, it must write nothing more, and the next item needs another.
            self._process.kill()
            self.shared.cache_clear()
            raise
