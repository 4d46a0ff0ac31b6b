"""A stack operation that takes time. The endpoint adds the seconds to the request."""

import asyncio

from ministack.services.cloudformation import handlers
from ministack.services.cloudformation.helpers import _p
from stack_hooks import around, instead_of

# For the operation that the current request starts. ministack's handlers run one at a time.
_requested = {"seconds": 0.0}


@around("CreateStack", "UpdateStack", "ExecuteChangeSet", "DeleteStack")
def the_duration_is_noted(original, params):
    _requested["seconds"] = float(_p(params, "SandboxSeconds") or 0)
    try:
        return original(params)
    finally:
        _requested["seconds"] = 0.0


@instead_of("_deploy_stack_async")
def a_deployment_takes_its_time(original, *args, **named):
    return _delayed(original(*args, **named))


@instead_of("_delete_stack_async")
def a_delete_takes_its_time(original, name, stack_id, *args, **named):
    if _requested["seconds"]:
        handlers._resolve_stack(stack_id)["StackStatus"] = "DELETE_IN_PROGRESS"
    return _delayed(original(name, stack_id, *args, **named))


def _delayed(operation):
    async def after(seconds):
        await asyncio.sleep(seconds)
        await operation

    return after(_requested["seconds"]) if _requested["seconds"] else operation
