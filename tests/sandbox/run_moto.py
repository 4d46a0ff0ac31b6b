"""Answer the calls that arrive on standard input with moto, corrected where it differs from AWS."""

import contextlib
import functools
import gc
import html
import io
import os
import pickle
import re
import signal
import sys
from datetime import UTC, datetime

from moto.core import responses
from moto.core.base_backend import BackendDict
from moto.core.model_instances import reset_model_data
from moto.core.request import Request
from moto.ec2.responses import EC2Response
from moto.iam.models import iam_backends, mark_account_as_visited
from moto.iam.responses import IamResponse
from moto.kms.responses import KmsResponse
from moto.utilities.utils import get_partition
from moto_fixes.history import History

SERVICES = {"iam": IamResponse, "kms": KmsResponse, "ec2": EC2Response}
histories = {}

# moto would inspect the whole class at each call.
responses.method_names_from_class = functools.cache(responses.method_names_from_class)


def dispatch(call):
    environment = {
        **{f"HTTP_{name.upper().replace('-', '_')}": value for name, value in call["headers"].items()},
        "HTTP_HOST": f"{call['service']}.{call['region']}.amazonaws.com",
        "REQUEST_METHOD": call["method"],
        "PATH_INFO": "/",
        "CONTENT_TYPE": call["headers"].get("content-type", ""),
        "CONTENT_LENGTH": str(len(call["body"])),
        "wsgi.input": io.BytesIO(call["body"]),
        "wsgi.url_scheme": "https",
    }
    status, headers, body = SERVICES[call["service"]].dispatch(Request(environment))
    return status, body.encode() if isinstance(body, str) else body, list(headers.items())


def answer(call):
    if call is None:
        BackendDict.reset()
        reset_model_data()
        return histories.clear()
    iam = iam_backends[call["account"]][get_partition(call["region"])]
    if call["action"] == "sts:AssumeRole":
        role = iam.get_role(call["params"]["RoleArn"].rpartition("/")[2])
        role.last_used, role.last_used_region = datetime.fromtimestamp(call["time"], UTC), call["region"]
        return 200, b"", []
    if key := re.search(r"Credential=(AKIA\w+)", call["signature"]):
        mark_account_as_visited(call["account"], key[1], call["service"], call["region"])
    if call["service"] != "iam":
        return dispatch(call)
    history = histories.get(id(iam)) or histories.setdefault(id(iam), History(iam))
    with history.recording(call) if call["is_write"] else history.rewound(call["time"], call["lag"]):
        return dispatch(call)


def answer_or_explain(call):
    try:
        return answer(call)
    except Exception as failure:
        # Not a 500, which clients would send again and again.
        reason = html.escape(f"moto failed: {failure!r}")
        error = f"<Error><Code>SandboxFailure</Code><Message>{reason}</Message></Error>"
        return 400, f"<ErrorResponse>{error}</ErrorResponse>".encode(), []


if __name__ == "__main__":
    # Ctrl-C reaches the whole process group. This process ends when its input does.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(50_000)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(answer_or_explain(pickle.load(sys.stdin.buffer)), replies)
            replies.flush()
