"""The endpoint: it logs each call, applies the faults and permissions that a test chose, and passes the rest on."""

import functools
import os
import sys
import threading
import time
from dataclasses import dataclass
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import faults
from .emulators import Emulators
from .evaluator import allows
from .permissions import Permissions
from .realism import Realism
from .wire import Request

READ_ONLY_KEY = "read-only"
_STACKS_KEY = "cloudformation-"
_LONGEST_CALL = 60

# Parameters that need a second permission.
_ALSO_NEEDS = (
    ("cloudformation:*", "RoleARN", "iam:PassRole"),
    ("cloudformation:*", "Tags.member.", "cloudformation:TagResource"),
    ("cloudformation:*", "StackPolicyDuringUpdateBody", "cloudformation:SetStackPolicy"),
    ("iam:AddRoleToInstanceProfile", "RoleName", "iam:PassRole"),
    ("ec2:*IamInstanceProfile*", "IamInstanceProfile.", "iam:PassRole"),
    ("iam:CreateRole", "Tags.", "iam:TagRole"),
    ("iam:CreatePolicy", "Tags.", "iam:TagPolicy"),
    ("iam:CreateInstanceProfile", "Tags.", "iam:TagInstanceProfile"),
    ("iam:CreateOpenIDConnectProvider", "Tags.", "iam:TagOpenIDConnectProvider"),
)


class WallClock:
    now = staticmethod(time.time)


@dataclass
class Rule:
    pattern: str
    effect: object
    skip: int
    times: float


class _Period:
    """The time between two resets. A task that is cut off leaves calls behind, which must not reach the next one."""

    def __init__(self):
        self.has_ended = False
        self._running = 0
        self._changed = threading.Condition()

    def run(self, serve, request):
        """Serve a call of this period, or drop it if the period has ended."""
        with self._changed:
            if self.has_ended:
                return None
            self._running += 1
        try:
            return serve(request)
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def end(self):
        """Let no further call start, and wait for those that have."""
        with self._changed:
            self.has_ended = True
            assert self._changed.wait_for(lambda: not self._running, _LONGEST_CALL), "An emulator hangs."


class Sandbox:
    stale = staticmethod(faults.stale)

    def __init__(self, port=0):
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.sandbox = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self._lock = threading.Lock()
        self._emulators = Emulators(self.url)
        self._period = _Period()
        self.reset()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        self._emulators.stop()

    def reset(self):
        """Empty every account. A call that arrived earlier has no effect on what follows."""
        ended, self._period = self._period, _Period()
        ended.end()
        self._emulators.reset()
        self.realism = Realism(WallClock)
        self.latency = 0
        # How many real seconds each operation on a stack takes, by a pattern of its name.
        self.stack_seconds = {}
        self.heal()

    def heal(self):
        """Forget the faults, the permissions and the log."""
        self.rules, self.requests = [], []
        self.allowed = self.policy = None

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
            "SANDBOX_PORT": str(self.port),
            "no_proxy": ",".join(filter(None, ("127.0.0.1", os.environ.get("no_proxy")))),
        }

    def environment(self):
        """Return this process's environment, with the sandbox in place of any real AWS settings."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "EC2_"))}
        return {**kept, **self.settings()}

    def handle(self, request):
        period = self._period
        if request.access_key.startswith(_STACKS_KEY):
            return period.run(self._serve_a_stack, request)
        if self.latency:
            time.sleep(self.latency)
        effect = None
        with self._lock:
            if period.has_ended:
                return None
            self.requests.append(request)
            for rule in self.rules:
                if fnmatchcase(request.action, rule.pattern):
                    rule.skip -= 1
                    if rule.skip < 0 < rule.times and effect is None:
                        rule.times -= 1
                        effect = rule.effect
        proceed = functools.partial(period.run, self._proceed, request)
        return effect(request, proceed) if effect else proceed()

    def _serve_a_stack(self, request):
        """CloudFormation's own calls to IAM are not logged, and meet no fault, permission or delay."""
        account = request.access_key.removeprefix(_STACKS_KEY)
        request.access_key, request.lag = account, 0
        forward = functools.partial(self._emulators.forward, account=account)
        return self.realism.handle(request, forward, waits_for_iam=True)

    def _proceed(self, request):
        if request.access_key == READ_ONLY_KEY and request.is_write:
            return faults.deny(request)
        if self.allowed is not None and request.action != "sts:GetCallerIdentity":
            for action in _permissions_for(request):
                if not any(fnmatchcase(action, pattern) for pattern in self.allowed):
                    return faults.deny(request, action=action)
        self._set_duration(request)
        account = self.realism.account(request)
        forward = functools.partial(self._emulators.forward, account=account)
        if self.policy is None:
            response = self.realism.handle(request, forward)
        else:
            response = self._enforce(request, account, forward)
        request.took_effect = request.is_write and response.ok
        return response

    def _set_duration(self, request):
        if self.stack_seconds and request.is_write and "StackName" in request.params:
            durations = (seconds for name, seconds in self.stack_seconds.items() if fnmatchcase(request.stack, name))
            request.set("SandboxSeconds", next(durations, 0))

    def _enforce(self, request, account, forward):
        def refusal(needs):
            for action, resource, context in needs:
                context = {"aws:PrincipalAccount": account, "aws:RequestedRegion": request.region, **context}
                if not allows(self.policy, action, resource, context=context):
                    return faults.deny(request, action=action, resource=resource)
            return None

        permissions = Permissions(request, account, self.realism.directory, forward)
        response = refusal(permissions.to_call()) or self.realism.handle(request, forward)
        return refusal(permissions.to_learn(response)) or response


def _permissions_for(request):
    yield request.action
    for pattern, parameter, action in _ALSO_NEEDS:
        if fnmatchcase(request.action, pattern) and any(name.startswith(parameter) for name in request.params):
            yield action
    if request.action == "cloudformation:DescribeStacks" and "StackName" not in request.params:
        yield "cloudformation:ListStacks"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """A client that has gone, as one that a test kills, is no fault of the sandbox."""
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        response = self.server.sandbox.handle(request)
        request.answered = time.monotonic()
        if response is None:
            self.close_connection = True
            return
        headers = {"Content-Length": len(response.body), **response.headers}
        if self.command != "HEAD":
            headers["Content-Length"] = len(response.body)
        lines = [f"HTTP/1.1 {response.status} ", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        self.wfile.write("\r\n".join(lines).encode("latin-1") + (b"" if self.command == "HEAD" else response.body))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _serve  # noqa: N815

    def log_message(self, *args):
        pass
