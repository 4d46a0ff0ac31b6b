"""The process in which a task's loop items run, where the forked worker cannot run them itself.

It reads one request from each line of its input. For each, it writes any lines of progress, and then the result.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import sys
import threading
from typing import Any

from ..module_utils._values.parallel import Once


def main() -> None:
    # Code and service models live to the end.
    gc.set_threshold(100_000)
    replies, sys.stdout = sys.stdout, sys.stderr
    lock, memory = threading.Lock(), Once[Any]()

    def send(**reply: Any) -> None:
        with lock:
            print(json.dumps(reply), file=replies, flush=True)

    for request in map(json.loads, sys.stdin):
        os.environ.clear()
        os.environ.update(request["environment"])
        os.chdir(request["directory"])
        entry = importlib.import_module(f"..modules.{request['module']}", __package__).ENTRY
        send(ended=entry.run(request["options"], request["input"], lambda line: send(said=line), memory=memory))
    # Nothing is left to do that is worth taking all objects apart for.
    os._exit(0)


if __name__ == "__main__":
    main()
