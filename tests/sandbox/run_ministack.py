"""Serve ministack on a loopback port, with its CloudFormation corrected where it differs from AWS."""

import gc
import importlib

from ministack import app

# Each wraps the handlers that those before it left.
CORRECTIONS = (
    "stack_iam",
    "stack_children",
    "stack_updates",
    "stack_failures",
    "stack_change_sets",
    "stack_settings",
    "stack_roles",
    "stack_requests",
    "stack_types",
    "stack_inert",
    "stack_durations",
    "stack_resets",
)

if __name__ == "__main__":
    for name in CORRECTIONS:
        importlib.import_module(name)
    gc.freeze()
    gc.set_threshold(50_000)
    app.main()
