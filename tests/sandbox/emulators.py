"""Starting, reaching and stopping the two emulators."""

import functools
import http.client
import os
import pickle
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from .realism import HOME_ACCOUNT
from .wire import Response

_MOTO_SERVICES = ("iam", "kms", "ec2")
_HOP_HEADERS = ("connection", "content-length", "date", "expect", "host", "server", "transfer-encoding")
_STARTUP_SECONDS = 120
_PICKLE_PROTOCOL = 5


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Emulators:
    def __init__(self, sandbox_url):
        self._home = tempfile.TemporaryDirectory(prefix="steady-aws-sandbox-")
        self._port, self._lock = free_port(), threading.Lock()
        self._log = Path(self._home.name, "log")
        environment = {
            "SANDBOX_URL": sandbox_url,
            "HOME": self._home.name,
            "TMPDIR": self._home.name,
            "AWS_EC2_METADATA_DISABLED": "true",
            "MOTO_IAM_LOAD_MANAGED_POLICIES": "true",
            "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
            "BIND_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(self._port),
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            "MINISTACK_ACCOUNT_ID": HOME_ACCOUNT,
            # ministack would otherwise tidy up containers on this machine.
            "DOCKER_HOST": f"unix://{self._home.name}/no-docker",
        }
        # ministack pins botocore, so tests of other versions name the Python that has the emulators.
        python, here = os.environ.get("SANDBOX_PYTHON", sys.executable), Path(__file__).parent
        with self._log.open("w") as log:
            start = functools.partial(subprocess.Popen, env=environment, stderr=log)
            self._moto = start([python, here / "run_moto.py"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._ministack = start([python, here / "run_ministack.py"], stdin=subprocess.DEVNULL, stdout=log)
        self._processes = (self._moto, self._ministack)
        try:
            self._await_start()
        except BaseException:
            self.stop()
            raise

    def _await_start(self):
        deadline = time.monotonic() + _STARTUP_SECONDS
        while True:
            try:
                return self.reset()
            except (ConnectionError, EOFError):
                if time.monotonic() > deadline or any(process.poll() is not None for process in self._processes):
                    raise RuntimeError(f"An emulator did not start:\n{self._log.read_text()}") from None
                time.sleep(0.1)

    def reset(self):
        _send(self._port, "POST", "/_ministack/reset")
        self._ask_moto(None)

    def forward(self, request, account):
        headers = {name: value for name, value in request.headers.items() if name not in _HOP_HEADERS}
        headers["x-moto-account-id"] = account
        headers["authorization"] = re.sub("Credential=[^/]+", f"Credential={account}", headers.get("authorization", ""))
        if request.service not in _MOTO_SERVICES and request.action != "sts:AssumeRole":
            return _send(self._port, request.method, request.path, request.body, headers)
        call = {**vars(request), "headers": headers, "account": account, "is_write": request.is_write}
        call["signature"] = request.headers.get("authorization", "")
        status, body, headers = self._ask_moto(call)
        return Response(status, body, {name: value for name, value in headers if name.lower() not in _HOP_HEADERS})

    def _ask_moto(self, call):
        """One call at a time, because moto's checks and writes are not atomic. None empties it."""
        with self._lock:
            pickle.dump(call, self._moto.stdin, _PICKLE_PROTOCOL)
            self._moto.stdin.flush()
            return pickle.load(self._moto.stdout)

    def stop(self):
        for process in self._processes:
            process.kill()
            process.communicate()
        self._home.cleanup()


def _send(port, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
    try:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        kept = {name: value for name, value in reply.getheaders() if name.lower() not in _HOP_HEADERS}
        if method == "HEAD":
            kept["Content-Length"] = reply.getheader("Content-Length", 0)
        return Response(reply.status, reply.read(), kept)
    finally:
        connection.close()
