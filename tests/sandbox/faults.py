"""Things to do to a call. Each takes the request and a function that lets it proceed. None drops the connection."""

import json
import re
import threading
import time
from xml.etree import ElementTree


def error(code, message="injected", status=400):
    return lambda request, proceed: request.error(code, message, status)


def deny(request, proceed=None, action=None, resource=None):
    codes = {"ec2": "UnauthorizedOperation", "kms": "AccessDeniedException", "ssm": "AccessDeniedException"}
    codes |= {"sns": "AuthorizationError", "ecr": "AccessDeniedException", "secretsmanager": "AccessDeniedException"}
    message = f"User: {request.access_key} is not authorized to perform: {action or request.action}"
    message += f" on resource: {resource}" if resource else ""
    return request.error(codes.get(request.service, "AccessDenied"), message, 403)


def lose_reply(request, proceed):
    proceed()


def stale(seconds):
    """Answer an IAM read from the account as it was that long ago. Zero is the true state, whatever replica_lag is."""

    def effect(request, proceed):
        request.lag = seconds
        return proceed()

    return effect


def rate_limit(calls_per_second, now=time.monotonic):
    """Throttle the calls beyond this rate. A burst may be as large as one second's calls."""
    lock = threading.Lock()
    tokens, refilled = calls_per_second, now()

    def effect(request, proceed):
        nonlocal tokens, refilled
        with lock:
            tokens, refilled = min(tokens + (now() - refilled) * calls_per_second, calls_per_second), now()
            is_allowed = tokens >= 1
            tokens -= is_allowed
        return proceed() if is_allowed else throttle(request, proceed)

    return effect


def edit(pattern, replacement):
    def effect(request, proceed):
        response = proceed()
        response.body = re.sub(pattern.encode(), replacement.encode(), response.body)
        return response

    return effect


throttle = error("Throttling", "Rate exceeded")
fail = error("InternalFailure", "The request processing has failed", 500)


def garble(request, proceed):
    """Answer with a page of text, as a proxy may."""
    response = proceed()
    if response.ok:
        response.body = b"Welcome! <Please log in."
    return response


def without_fields(*names):
    """Leave these fields out of a reply, at any depth. Without a name, leave out all."""

    def is_dropped(name):
        return not names or name in names

    def effect(request, proceed):
        response = proceed()
        if response.ok and response.body.lstrip().startswith(b"{"):
            kept = json.loads(
                response.body, object_hook=lambda one: {k: v for k, v in one.items() if not is_dropped(k)}
            )
            response.body = json.dumps(kept).encode()
        elif response.ok and response.body:
            root = ElementTree.fromstring(response.body)
            for parent in list(root.iter()):
                parent[:] = [one for one in parent if one.tag.endswith("Result") or not is_dropped(_name_of(one))]
            response.body = ElementTree.tostring(root)
        return response

    return effect


def _name_of(element):
    return element.tag.rpartition("}")[2]
