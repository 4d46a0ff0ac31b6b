"""The endpoint: it logs each call, applies the faults and permissions that a test chose, and passes the rest on."""

import os
import threading
import time
from dataclasses import dataclass
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import faults
from .emulators import Emulators
from .realism import Realism
from .wire import Request

READ_ONLY_KEY = "read-only"

# Parameters that need a second permission.
_ALSO_NEEDS = (
    ("cloudformation:*", "RoleARN", "iam:PassRole"),
    ("iam:AddRoleToInstanceProfile", "RoleName", "iam:PassRole"),
    ("ec2:*IamInstanceProfile*", "IamInstanceProfile.", "iam:PassRole"),
    ("iam:CreateRole", "Tags.", "iam:TagRole"),
    ("iam:CreatePolicy", "Tags.", "iam:TagPolicy"),
)


class WallClock:
    now = staticmethod(time.time)


@dataclass
class Rule:
    pattern: str
    effect: object
    skip: int
    times: float


class Sandbox:
    def __init__(self, port=0):
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.sandbox = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self._lock = threading.Lock()
        self._emulators = Emulators()
        self.reset()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        self._emulators.stop()

    def reset(self):
        """Empty every account."""
        self._emulators.reset()
        self.realism = Realism(WallClock)
        self.latency = 0
        self.heal()

    def heal(self):
        """Forget the faults, the permissions and the log."""
        self.rules, self.requests = [], []
        self.allowed = None

    def on(self, pattern, effect, skip=0, times=float("inf")):
        self.rules.append(Rule(pattern, effect, skip, times))

    @property
    def calls(self):
        return [request.action for request in self.requests]

    @property
    def writes(self):
        return [request.action for request in self.requests if request.is_write]

    def sent(self, action):
        return [request.params for request in self.requests if request.action == action]

    def settings(self):
        """Return the variables that point an AWS client at the sandbox, and nowhere else."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "sandbox",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }

    def environment(self):
        """Return this process's environment, with the sandbox in place of any real AWS settings."""
        return {**{k: v for k, v in os.environ.items() if not k.startswith("AWS_")}, **self.settings()}

    def handle(self, request):
        time.sleep(self.latency)
        effect = None
        with self._lock:
            self.requests.append(request)
            for rule in self.rules:
                if fnmatchcase(request.action, rule.pattern):
                    rule.skip -= 1
                    if rule.skip < 0 < rule.times and effect is None:
                        rule.times -= 1
                        effect = rule.effect
        return effect(request, lambda: self._proceed(request)) if effect else self._proceed(request)

    def _proceed(self, request):
        if request.access_key == READ_ONLY_KEY and request.is_write:
            return faults.deny(request)
        if self.allowed is not None and request.action != "sts:GetCallerIdentity":
            for action in _permissions_for(request):
                if not any(fnmatchcase(action, pattern) for pattern in self.allowed):
                    return faults.deny(request, action=action)
        account = self.realism.account(request)
        response = self.realism.handle(request, lambda request: self._emulators.forward(request, account))
        request.took_effect = request.is_write and response.ok
        return response


def _permissions_for(request):
    yield request.action
    for pattern, parameter, action in _ALSO_NEEDS:
        if fnmatchcase(request.action, pattern) and any(name.startswith(parameter) for name in request.params):
            yield action


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.sandbox.handle(Request(self.command, self.path, self.headers, body))
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        for name, value in {**response.headers, "Content-Length": len(response.body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _serve  # noqa: N815

    def log_message(self, *args):
        pass
