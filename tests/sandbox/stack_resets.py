"""A reset ends the stack operations that are still running. They would go on in the emptied accounts."""

import asyncio

from ministack import app
from stack_hooks import instead_of

_running = set()
_reset = app._handle_admin_reset


@instead_of("_create_stack_task_in_region")
def an_operation_is_noted(original, *args, **named):
    others = asyncio.all_tasks()
    original(*args, **named)
    for operation in asyncio.all_tasks() - others:
        _running.add(operation)
        operation.add_done_callback(_running.discard)


async def _a_reset_ends_them(path, method, query):
    if path == "/_ministack/reset":
        for operation in _running:
            operation.cancel()
        await asyncio.gather(*_running, return_exceptions=True)
    return await _reset(path, method, query)


app._handle_admin_reset = _a_reset_ends_them
