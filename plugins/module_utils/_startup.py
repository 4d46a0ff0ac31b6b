"""Every module imports this first, because it makes all its other imports cheaper.

Ansible sends a module as a zip file, whose sources Python compiles twice in every task. Where the module runs on the
controller, it is told where the collection is installed, and Python's cached bytecode of those same sources is used.
"""

from __future__ import annotations

import gc
import os
import sys

INSTALLED_AT = "STEADY_AWS_MODULE_UTILS"


def _prepare_module_process() -> None:
    # Code and service models live to the end. Looking through them for garbage takes a tenth of a task's time.
    gc.set_threshold(100_000)
    if installed := os.environ.get(INSTALLED_AT):
        sys.modules[__package__].__path__.insert(0, installed)


# The action plugins import the modules too, from where they are installed.
if not os.path.exists(__file__):
    _prepare_module_process()
